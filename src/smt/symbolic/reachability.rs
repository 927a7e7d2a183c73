//! Works out a `closure` over a few objects where the order of its result does not matter.
//!
//! That order is the one of a depth-first walk, which on open references has to follow every simple
//! path. Which objects are reached at all takes only one round over the edges for each object.

use indexmap::IndexMap;

use super::value::{List, Shape, Symbolic};
use super::{Executor, Stopped};
use crate::term::Term;
use mbtgen_core::model::{
    Attribute, Domain, Expr, ExprKind, Iteration, IteratorKind, Kind, ObjectId, Primitive, Value,
};

const MOST_OBJECTS: usize = 12;

/// Objects, each with the condition for it to be among them.
type Members = IndexMap<ObjectId, Term>;

/// Whether the function of the library gives the same in any order of its operands' elements.
/// `is_moot` says that the order of its own result does not matter.
pub(super) fn ignores_order(function: &str, is_moot: bool) -> bool {
    match function {
        "includes" | "excludes" | "includesAll" | "excludesAll" | "notEmpty" => true,
        "union" | "intersection" => is_moot,
        _ => false,
    }
}

/// Whether the code gives the same elements in any order of those of its first part.
pub(super) fn only_carries_order(code: &ExprKind) -> bool {
    use Primitive as P;
    match code {
        ExprKind::Apply(P::Retag(kind) | P::Convert(kind) | P::OrEmpty(kind), _) => {
            *kind != Kind::Map
        }
        ExprKind::Apply(P::Flatten, _) => true,
        ExprKind::Iterate(iteration) => {
            matches!(iteration.iterator, IteratorKind::Select | IteratorKind::Collect(_))
        }
        _ => false,
    }
}

impl Executor<'_> {
    /// There is nothing if the walk has to be followed. A proof does without the value instead, since
    /// a step that is too large proves nothing at all, not even what the closure has no part in.
    pub(super) fn closure_in_short(
        &mut self,
        iteration: &Iteration,
        source: &List,
        is_order_moot: bool,
    ) -> Stopped<Option<Symbolic>> {
        if is_order_moot
            && let Some(value) = self.reachable(iteration, source.kind, &source.items)?
        {
            return Ok(Some(value));
        }
        if self.sampler.is_none() || !self.reads_open_references(&iteration.body) {
            return Ok(None);
        }
        self.cut(Term::TRUE);
        Ok(Some(Symbolic::INVALID))
    }

    fn reads_open_references(&self, body: &Expr) -> bool {
        let mut is_open = false;
        self.model.walk_with_defs(body, &mut |part| {
            let ExprKind::Attribute(_, attribute, _) = part.kind else { return };
            let Attribute { owner, position, domain, .. } = &self.model[attribute];
            let mut objects = self.before.objects.objects().map(|(_, object)| object);
            is_open |= matches!(domain.bare(), Domain::Collection(..))
                && objects.any(|object| {
                    self.model.is_kind_of(object.class, *owner)
                        && object.fields[*position].known().is_none()
                });
        });
        is_open
    }

    /// There is nothing unless the body only navigates, among a few objects.
    fn reachable(
        &mut self,
        iteration: &Iteration,
        kind: Kind,
        items: &[(Term, Symbolic)],
    ) -> Stopped<Option<Symbolic>> {
        let terms = self.terms;
        let mut only_navigates = true;
        iteration.body.walk(&mut |part| {
            only_navigates &= matches!(
                part.kind,
                ExprKind::Local(_)
                    | ExprKind::Attribute(..)
                    | ExprKind::Apply(Primitive::OrEmpty(_), _)
            );
        });
        let Some(mut reached) = self.members(items).filter(|_| only_navigates) else {
            return Ok(None);
        };
        // For each object in `reached`: where its body is undefined, and the objects that it leads to.
        let mut edges = Vec::new();
        while let Some((&id, _)) = reached.get_index(edges.len()) {
            let object = Symbolic::Known(Value::Object(id));
            let Some(next) = self.body(iteration, Term::TRUE, &object)? else { return Ok(None) };
            let Shape::List(list) = &self.algebra.open(&next).shape else { return Ok(None) };
            let Some(targets) = self.members(&list.items) else { return Ok(None) };
            for target in targets.keys() {
                reached.entry(*target).or_insert(Term::FALSE);
            }
            if list.goes_on != Term::FALSE || reached.len() > MOST_OBJECTS {
                return Ok(None);
            }
            edges.push((self.algebra.undefined(&next), targets));
        }
        for _ in 1..reached.len() {
            for (from, (is_undefined, targets)) in edges.iter().enumerate() {
                self.charge(targets.len())?;
                let goes_on = terms.and_not(reached[from], *is_undefined);
                for (target, is_edge) in targets {
                    if reached.get_index_of(target) != Some(from) {
                        reached[target] = terms.or(reached[target], terms.and(goes_on, *is_edge));
                    }
                }
            }
        }
        let failures = reached.values().zip(&edges).map(|(is_in, edge)| terms.and(*is_in, edge.0));
        let fails = terms.any(failures);
        let items =
            reached.into_iter().map(|(id, is_in)| (is_in, Symbolic::Known(Value::Object(id))));
        let kind = if kind.is_ordered() { Kind::OrderedSet } else { Kind::Set };
        Ok(Some(self.algebra.spoilt(fails, self.algebra.list(kind, items))))
    }

    /// There are none if an item may be anything but an object.
    fn members(&self, items: &[(Term, Symbolic)]) -> Option<Members> {
        let terms = self.terms;
        let mut members = Members::new();
        for (guard, item) in items {
            let objects = self.algebra.objects(item);
            if objects.is_empty() || terms.and(*guard, item.null()) != Term::FALSE {
                return None;
            }
            for (way, id) in objects {
                let is_in = members.entry(id).or_insert(Term::FALSE);
                *is_in = terms.or(*is_in, terms.and(*guard, way));
            }
        }
        Some(members)
    }
}
