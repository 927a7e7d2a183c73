//! Finds objects by the value of an attribute, which is most of what large models do.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Machine;
use crate::model::{Collection, ExprKind, Iteration, Primitive, Value};

/// Fewer objects than this are not worth a way of their own.
const MANY: usize = 16;
/// Of the comparisons of one lookup, a watcher gets so many.
const SAMPLES: usize = 3;

impl Machine<'_, '_> {
    /// What `select` gives. There is nothing if it is no plain lookup, or may meet an undefined value.
    pub(super) fn look_up(&mut self, iteration: &Iteration, source: &Collection) -> Option<Value> {
        let items = Some(&*source.items).filter(|items| items.len() >= MANY)?;
        let (attribute, time, key) = iteration.as_lookup(&|watched| self.is_idle(watched))?;
        let key = match &key.kind {
            ExprKind::Constant(key) => key.clone(),
            ExprKind::Local(slot) => self.slots[self.base + slot.0].clone(),
            _ => return None,
        };
        let (state, position) = (self.view(time).clone(), self.model[attribute].position);
        let field = |item: &Value| match item {
            Value::Object(id) => {
                state.object(*id)?.fields.get(position).filter(|field| !field.is_invalid())
            }
            _ => None,
        };
        let mut found = Vec::new();
        for item in Some(items).filter(|_| !key.is_invalid())? {
            if *field(item)? == key {
                found.push(item.clone());
            }
        }
        self.work += items.len();
        self.note_reads(items, attribute);
        let first = FxBuildHasher.hash_one(&key) >> 32;
        let samples = (0..SAMPLES).map(|turn| &items[(first as usize + turn * 7) % items.len()]);
        for item in samples.chain(found.first()) {
            self.note_comparison(&Primitive::Equal, &[field(item)?.clone(), key.clone()]);
        }
        Some(Value::of_distinct(source.kind, found))
    }
}
