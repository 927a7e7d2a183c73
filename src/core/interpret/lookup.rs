//! Finds objects by the value of an attribute, which is most of what large models do.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Machine, Mode, Probing};
use crate::model::{AttributeId, Collection, ExprKind, Iteration, Time, Value};

/// Fewer objects than this are not worth a way of their own.
const MANY: usize = 16;

impl Machine<'_, '_> {
    /// What `select` gives. There is nothing if it is no plain lookup, or may meet an undefined value.
    pub(super) fn look_up(&mut self, iteration: &Iteration, source: &Collection) -> Option<Value> {
        let items = Some(&*source.items).filter(|items| items.len() >= MANY)?;
        let is_searching = matches!(self.mode, Mode::Probed(Probing { comparisons: Some(_), .. }));
        let (attribute, time, key) =
            iteration.as_lookup(&|probed| is_searching || self.is_idle(probed))?;
        let key = match &key.kind {
            ExprKind::Constant(key) => key.clone(),
            ExprKind::Local(slot) => self.slots[self.base + slot.0].clone(),
            _ => return None,
        };
        let found = match self.model.fixed.index(source, attribute) {
            _ if key.is_invalid() => return None,
            Some(index) => index.get(&key).cloned().unwrap_or_default(),
            None => self.scan(items, attribute, time, &key)?,
        };
        self.work += items.len();
        self.note_reads(items, attribute);
        if is_searching {
            // A search needs only hints, and takes them from the ends, the match and a few others.
            let chance = (FxBuildHasher.hash_one(&key) >> 32) as usize;
            let around = found.iter().take(1).flat_map(|at| [at + items.len() - 1, at + 1, *at]);
            for place in
                [0, items.len() - 1, chance, chance / items.len()].into_iter().chain(around)
            {
                self.body(iteration, &items[place % items.len()]).ok()?;
            }
        }
        Some(Value::of_distinct(source.kind, found.into_iter().map(|place| items[place].clone())))
    }

    fn scan(
        &self,
        items: &[Value],
        attribute: AttributeId,
        time: Time,
        key: &Value,
    ) -> Option<Vec<usize>> {
        let state = self.view(time);
        let mut found = Vec::new();
        for (place, item) in items.iter().enumerate() {
            let Value::Object(id) = item else { return None };
            if state.field(self.model, *id, attribute).filter(|field| !field.is_invalid())? == key {
                found.push(place);
            }
        }
        Some(found)
    }
}
