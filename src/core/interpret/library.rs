//! The commonest functions of OCL's library, run directly.
//!
//! Their definitions in OCL are the reference, and all that the other evaluators know. Those visit
//! each element with several evaluations, which is too slow for a cache of a thousand entries.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Machine, Mode, Probing, primitive};
use crate::limits;
use crate::model::{Collection, Items, Kind, Value};

/// Comparing so many elements takes about as long as one evaluation, and so does copying so many.
const COMPARED_PER_WORK: usize = 5;
const COPIED_PER_WORK: usize = 2;
/// An element with more inside it is left to the definition, which checks the limit on nesting.
const LIGHT: usize = 32;
/// In a collection of up to so many elements, the search hears of every comparison.
const FEW: usize = 8;

impl Machine<'_, '_> {
    /// What the definition gives, if this call is one that is run directly. No operand is `invalid`.
    pub(super) fn library(&mut self, name: &str, operands: &[Value]) -> Option<Value> {
        if let "min" | "max" = name {
            return self.extreme(name == "max", operands);
        }
        let [Value::Collection(source), arguments @ ..] = operands else { return None };
        let (kind, items) = (source.kind, &source.items);
        let of = |kind, items| Value::Collection(Collection { kind, items });
        Some(match (name, arguments) {
            ("notEmpty", []) => Value::Boolean(!items.is_empty()),
            ("last", []) => items.last()?.clone(),
            ("includes" | "includesKey", [item]) => {
                Value::Boolean(self.find(source, item).is_some())
            }
            ("excludes", [item]) => Value::Boolean(self.find(source, item).is_none()),
            ("indexOf", [item]) => Value::integer(self.find(source, item)? + 1),
            ("at", [key]) => value_of(&items[self.find(source, key)?]).clone(),
            ("getOrElse", [key, default]) => {
                self.find(source, key).map_or(default, |place| value_of(&items[place])).clone()
            }
            ("keys", []) => {
                self.work += items.len() / COPIED_PER_WORK;
                Value::of_distinct(Kind::Set, items.iter().map(|entry| key_of(entry).clone()))
            }
            ("values", []) => {
                self.work += items.len() / COPIED_PER_WORK;
                Value::of_distinct(Kind::Bag, items.iter().map(|entry| value_of(entry).clone()))
            }
            ("excluding", [item]) => of(kind, self.without(source, item)),
            // These give a Sequence, as `join` does. The call around them puts the kind back.
            ("including", [item]) if kind.is_unique() && self.find(source, item).is_some() => {
                of(Kind::Sequence, items.clone())
            }
            ("append", [item]) if kind.is_unique() => {
                let rest = self.without(source, item);
                of(Kind::Sequence, self.appended(&rest, item.clone())?)
            }
            ("including" | "append", [item]) => {
                of(Kind::Sequence, self.appended(items, item.clone())?)
            }
            ("including", [key, value]) => of(Kind::Sequence, self.with_entry(source, key, value)?),
            _ => return None,
        })
    }

    /// Of two Integers, or of a collection of them. A search has to hear of each comparison.
    fn extreme(&mut self, is_greatest: bool, operands: &[Value]) -> Option<Value> {
        let all = if let [only] = operands { only.items() } else { operands };
        if matches!(self.mode, Mode::Probed(_))
            || all.iter().any(|item| item.as_integer().is_none())
        {
            return None;
        }
        self.work += 2 + all.len() / COPIED_PER_WORK;
        let numbers = all.iter().filter_map(Value::as_integer);
        if is_greatest { numbers.max() } else { numbers.min() }.cloned().map(Value::Integer)
    }

    /// The place of the first such element, or in a Map that of the key.
    fn find(&mut self, source: &Collection, sought: &Value) -> Option<usize> {
        let items = &*source.items;
        let part: fn(&Value) -> &Value =
            if source.kind == Kind::Map { key_of } else { |item| item };
        let found = match source.kind {
            Kind::Map => position(items.iter().map(key_of), sought),
            _ => position(items.iter(), sought),
        };
        let visited = found.map_or(items.len(), |place| place + 1);
        self.work += 1 + visited * (1 + primitive::size(sought)) / COMPARED_PER_WORK;
        if let Mode::Probed(Probing { comparisons: Some(comparisons), .. }) = &mut self.mode
            && matches!(
                sought,
                Value::Integer(_) | Value::Fraction(_) | Value::String(_) | Value::Literal(_)
            )
        {
            let compared = |place: usize| [part(&items[place]).clone(), sought.clone()];
            if visited <= FEW {
                comparisons.extend((0..visited).map(compared));
            } else {
                let chance = (FxBuildHasher.hash_one(sought) >> 32) as usize;
                let hints = [0, chance % items.len(), items.len() - 1, visited - 1];
                comparisons.extend(hints.map(compared));
            }
        }
        found
    }

    fn without(&mut self, source: &Collection, sought: &Value) -> Items {
        let items = &source.items;
        let Some(place) = self.find(source, sought) else { return items.clone() };
        self.work += items.len() / COPIED_PER_WORK;
        let (earlier, later) = (&items[..place], &items[place + 1..]);
        if !source.kind.is_unique() && later.contains(sought) {
            return items.iter().filter(|item| *item != sought).cloned().collect();
        }
        match place {
            0 => items.sliced(1..items.len()),
            _ => earlier.iter().chain(later).cloned().collect(),
        }
    }

    fn appended(&mut self, items: &Items, item: Value) -> Option<Items> {
        primitive::room_after(LIGHT, &item).filter(|_| items.len() < limits::COLLECTION_SIZE)?;
        self.work += 4 + items.len().min(LIGHT) / COPIED_PER_WORK;
        Some(items.appended(item))
    }

    fn with_entry(&mut self, map: &Collection, key: &Value, value: &Value) -> Option<Items> {
        let entry = match map.items.first() {
            // The names of the fields are shared.
            Some(Value::Tuple(fields)) => Value::Tuple(
                [(fields[0].0.clone(), key.clone()), (fields[1].0.clone(), value.clone())].into(),
            ),
            _ => Value::entry(key.clone(), value.clone()),
        };
        let Some(place) = self.find(map, key) else { return self.appended(&map.items, entry) };
        // An equal key may be a Set in another order, and the old one stays.
        primitive::room_after(LIGHT, &entry)
            .filter(|_| key_of(&map.items[place]).is_identical(key))?;
        self.work += map.items.len() / COPIED_PER_WORK;
        let earlier = map.items[..place].iter().cloned();
        Some(earlier.chain([entry]).chain(map.items[place + 1..].iter().cloned()).collect())
    }
}

/// The sort of the value is told once, and not for each element.
fn position<'v>(mut items: impl Iterator<Item = &'v Value>, sought: &Value) -> Option<usize> {
    match sought {
        Value::Integer(number) => items.position(|item| item.as_integer() == Some(number)),
        Value::String(text) => items.position(|item| item.as_str() == Some(text)),
        _ => items.position(|item| item == sought),
    }
}

/// The fields of a tuple are sorted, so the key is the first.
fn key_of(entry: &Value) -> &Value {
    if let Value::Tuple(fields) = entry { &fields[0].1 } else { entry }
}

fn value_of(entry: &Value) -> &Value {
    if let Value::Tuple(fields) = entry { &fields[1].1 } else { entry }
}
