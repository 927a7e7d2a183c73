//! Checks the invariants that a step may have broken.
//!
//! Most say that an attribute is of its type. The state before the step kept those, so only what is
//! new in the value is looked at. If that shows anything wrong, the invariant itself says what.

use super::{Faulty, Machine};
use crate::model::{AttributeId, Collection, Domain, Invariant, Value};

impl Machine<'_, '_> {
    pub(super) fn check_invariants(&mut self) -> Faulty<()> {
        if self.written.is_empty() {
            return Ok(());
        }
        let mut checker = None;
        for invariant in &self.model.invariants {
            if invariant.reads.overlaps(&self.written) {
                let checker =
                    checker.get_or_insert_with(|| Machine::new(self.model, &self.state, &[]));
                if !checker.plainly_keeps(invariant, self.before) {
                    checker.run(&invariant.check)?;
                }
            }
        }
        self.work += checker.map_or(0, |checker| checker.work);
        Ok(())
    }

    fn plainly_keeps(&mut self, invariant: &Invariant, before: &crate::model::State) -> bool {
        let Some(attribute) = invariant.type_of else { return false };
        let (model, after) = (self.model, self.before);
        let is_own = |read: &AttributeId| *read == attribute;
        let domain = &model[attribute].domain;
        if !invariant.reads.attributes.iter().all(is_own) || refers_to_objects(domain) {
            return false;
        }
        after.unshared(before).into_iter().all(|id| {
            let is_owner = after.object(id).is_some_and(|object| {
                object.alive && model.is_kind_of(object.class, model[attribute].owner)
            });
            let [new, old] = [after, before].map(|state| state.field(model, id, attribute));
            !is_owner || new.is_some_and(|new| self.conforms(new, old, domain))
        })
    }

    /// The old value is known to conform.
    fn conforms(&mut self, value: &Value, old: Option<&Value>, domain: &Domain) -> bool {
        self.work += 1;
        match (domain, value) {
            (_, Value::Invalid(_)) => false,
            (_, Value::Null) => domain.is_optional() && matches!(domain, Domain::Optional(_)),
            (Domain::Optional(inner), _) => self.conforms(value, old, inner),
            (Domain::Named(named), _) => {
                self.conforms(value, old, &named.base)
                    && named.predicate.is_none_or(|def| {
                        self.slots = vec![value.clone()];
                        self.holds(&self.model[def].body).unwrap_or(false)
                    })
            }
            (Domain::Range(low, high), _) => {
                value.as_integer().is_some_and(|number| low <= number && number <= high)
            }
            (Domain::Collection(_, element), _) => {
                let Value::Collection(Collection { items, .. }) = value else { return true };
                self.work += items.len() / 16;
                let new = items.new_since(old.map_or(&[], Value::items));
                new.iter().all(|item| self.conforms(item, None, element))
            }
            (Domain::Tuple(fields), _) => fields.iter().all(|(name, domain)| {
                value.field(name).is_some_and(|field| self.conforms(field, None, domain))
            }),
            (Domain::Class(_) | Domain::Unknown, _) => false,
            (
                Domain::Boolean | Domain::Integer | Domain::Real | Domain::String | Domain::Enum(_),
                _,
            ) => true,
        }
    }
}

/// An old reference may have lost its object.
fn refers_to_objects(domain: &Domain) -> bool {
    match domain {
        Domain::Class(_) => true,
        Domain::Optional(inner) | Domain::Collection(_, inner) => refers_to_objects(inner),
        Domain::Tuple(fields) => fields.iter().any(|(_, field)| refers_to_objects(field)),
        Domain::Named(named) => refers_to_objects(&named.base),
        _ => false,
    }
}
