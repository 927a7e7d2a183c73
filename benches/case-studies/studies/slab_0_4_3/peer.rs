//! A proptest-state-machine model of slab's `Slab`.

use std::collections::BTreeMap;
use std::mem::{replace, take};
use std::ops::RangeInclusive;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::interface::*;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::Iter];

#[derive(Clone, Debug)]
pub enum Call {
    Insert(i64),
    VacantEntryInsert(i64),
    Remove(i64),
    Replace(i64, i64),
    Swap(i64, i64),
    RetainBelow(i64),
    Drain,
    FromIter(Vec<Entry>),
    Clear,
    ShrinkToFit,
    Reserve(i64),
    CloneSelf,
    CompactRefusing,
    Get(i64),
    Contains(i64),
    KeyOf(i64),
    Len,
    IsEmpty,
    Iter,
    IterRev,
    IntoIter,
}

pub fn calls(_: &Model) -> BoxedStrategy<Call> {
    use Call::*;
    let key = || 0..12_i64;
    let value = || 0..100_i64;
    let entry = (key(), value()).prop_map(|(key, value)| Entry { key, value });
    prop_oneof![
        10 => value().prop_map(Insert),
        4 => value().prop_map(VacantEntryInsert),
        6 => key().prop_map(Remove),
        2 => (key(), value()).prop_map(|(key, value)| Replace(key, value)),
        2 => (key(), key()).prop_map(|(a, b)| Swap(a, b)),
        1 => value().prop_map(RetainBelow),
        1 => vec(entry, 0..8).prop_map(FromIter),
        1 => Just(ShrinkToFit),
        1 => (0..=100_i64).prop_map(Reserve),
        1 => Just(CloneSelf),
        1 => Just(CompactRefusing),
        1 => key().prop_map(Get),
        1 => key().prop_map(Contains),
        1 => key().prop_map(KeyOf),
        3 => select(&[Drain, Clear, Len, IsEmpty, IterRev, IntoIter]),
    ]
    .boxed()
}

pub fn allows(_: &Model, call: &Call) -> bool {
    !matches!(call, Call::Swap(a, b) if a == b)
}

pub fn agree(model: &mut Model, system: &mut impl Driver, call: &Call) -> bool {
    macro_rules! same {
        ($method:ident($($argument:expr),*)) => {
            Driver::$method(model, $($argument),*) == Driver::$method(system, $($argument),*)
        };
    }
    match *call {
        Call::Insert(value) => model.adopt(system.insert(value), value),
        Call::VacantEntryInsert(value) => model.adopt(system.vacant_entry_insert(value), value),
        Call::Remove(key) => same!(remove(key)),
        Call::Replace(key, value) => same!(replace(key, value)),
        Call::Swap(a, b) => same!(swap(a, b)),
        Call::RetainBelow(limit) => same!(retain_below(limit)),
        Call::Drain => same!(drain()),
        Call::FromIter(ref entries) => same!(from_iter(entries.clone())),
        Call::Clear => same!(clear()),
        Call::ShrinkToFit => same!(shrink_to_fit()),
        Call::Reserve(additional) => same!(reserve(additional)),
        Call::CloneSelf => same!(clone_self()),
        Call::CompactRefusing => same!(compact_refusing()),
        Call::Get(key) => same!(get(key)),
        Call::Contains(key) => same!(contains(key)),
        Call::KeyOf(key) => same!(key_of(key)),
        Call::Len => same!(len()),
        Call::IsEmpty => same!(is_empty()),
        Call::Iter => same!(iter()),
        Call::IterRev => same!(iter_rev()),
        Call::IntoIter => same!(into_iter()),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    slots: BTreeMap<i64, i64>,
}

impl Model {
    /// The system picks the key, and any that is free is right.
    fn adopt(&mut self, key: Answer<i64>, value: i64) -> bool {
        key.is_ok_and(|key| self.slots.insert(key.result, value).is_none())
    }
}

impl Driver for Model {
    fn insert(&mut self, value: i64) -> Answer<i64> {
        let key = (0..).find(|key| !self.slots.contains_key(key)).expect("some key is free");
        self.slots.insert(key, value);
        Ok(Reply::returning(key))
    }

    fn vacant_entry_insert(&mut self, value: i64) -> Answer<i64> {
        self.insert(value)
    }

    fn remove(&mut self, key: i64) -> Answer<i64> {
        self.slots.remove(&key).map(Reply::returning).ok_or(Refused)
    }

    fn replace(&mut self, key: i64, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.slots.get_mut(&key).map(|old| replace(old, value))))
    }

    fn swap(&mut self, a: i64, b: i64) -> Answer<bool> {
        let (Some(&at_a), Some(&at_b)) = (self.slots.get(&a), self.slots.get(&b)) else {
            return Ok(Reply::returning(false));
        };
        self.slots.extend([(a, at_b), (b, at_a)]);
        Ok(Reply::returning(true))
    }

    fn retain_below(&mut self, limit: i64) -> Answer {
        self.slots.retain(|_, value| *value < limit);
        Ok(Reply::new())
    }

    fn drain(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(take(&mut self.slots).into_values().collect()))
    }

    fn from_iter(&mut self, entries: Vec<Entry>) -> Answer {
        self.slots = entries.iter().map(|entry| (entry.key, entry.value)).collect();
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.slots.clear();
        Ok(Reply::new())
    }

    fn shrink_to_fit(&mut self) -> Answer {
        Ok(Reply::new())
    }

    fn reserve(&mut self, _: i64) -> Answer {
        Ok(Reply::new())
    }

    fn clone_self(&mut self) -> Answer {
        Ok(Reply::new())
    }

    fn compact_refusing(&mut self) -> Answer {
        Ok(Reply::new())
    }

    fn get(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.slots.get(&key).copied()))
    }

    fn contains(&mut self, key: i64) -> Answer<bool> {
        Ok(Reply::returning(self.slots.contains_key(&key)))
    }

    fn key_of(&mut self, key: i64) -> Answer<i64> {
        self.slots.get(&key).map(|_| Reply::returning(key)).ok_or(Refused)
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.slots.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.slots.is_empty()))
    }

    fn iter(&mut self) -> Answer<Unordered<(i64, i64)>> {
        Ok(Reply::returning(self.slots.clone().into_iter().collect()))
    }

    fn iter_rev(&mut self) -> Answer<Unordered<(i64, i64)>> {
        self.iter()
    }

    fn into_iter(&mut self) -> Answer<Unordered<(i64, i64)>> {
        self.iter()
    }
}
