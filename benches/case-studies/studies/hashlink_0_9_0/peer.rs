//! A proptest-state-machine model of hashlink's `LruCache`.

use std::ops::RangeInclusive;

use proptest::prelude::*;
use proptest::sample::select;

use super::interface::*;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::Iter];

#[derive(Clone, Debug)]
pub enum Call {
    Insert(i64, i64),
    Get(i64),
    Remove(i64),
    RemoveLru,
    SetCapacity(i64),
    Clear,
    Peek(i64),
    ContainsKey(i64),
    Len,
    IsEmpty,
    Capacity,
    Iter,
}

/// There are five keys, so that most lookups hit.
pub fn calls(_: &Model) -> BoxedStrategy<Call> {
    let key = || 0..5_i64;
    prop_oneof![
        10 => (key(), 0..100_i64).prop_map(|(key, value)| Call::Insert(key, value)),
        3 => key().prop_map(Call::Get),
        2 => key().prop_map(Call::Peek),
        2 => key().prop_map(Call::ContainsKey),
        2 => key().prop_map(Call::Remove),
        1 => Just(Call::RemoveLru),
        1 => (0..=8_i64).prop_map(Call::SetCapacity),
        2 => select(&[Call::Clear, Call::Len, Call::IsEmpty, Call::Capacity]),
    ]
    .boxed()
}

pub fn allows(_: &Model, _: &Call) -> bool {
    true
}

pub fn agree(model: &mut Model, system: &mut impl Driver, call: &Call) -> bool {
    macro_rules! same {
        ($method:ident($($argument:expr),*)) => {
            Driver::$method(model, $($argument),*) == Driver::$method(system, $($argument),*)
        };
    }
    match *call {
        Call::Insert(key, value) => same!(insert(key, value)),
        Call::Get(key) => same!(get(key)),
        Call::Remove(key) => same!(remove(key)),
        Call::RemoveLru => same!(remove_lru()),
        Call::SetCapacity(capacity) => same!(set_capacity(capacity)),
        Call::Clear => same!(clear()),
        Call::Peek(key) => same!(peek(key)),
        Call::ContainsKey(key) => same!(contains_key(key)),
        Call::Len => same!(len()),
        Call::IsEmpty => same!(is_empty()),
        Call::Capacity => same!(capacity()),
        Call::Iter => same!(iter()),
    }
}

#[derive(Clone, Debug)]
pub struct Model {
    capacity: usize,
    /// From the least recently used to the most.
    entries: Vec<Entry>,
}

impl Default for Model {
    fn default() -> Self {
        Self { capacity: 3, entries: Vec::new() }
    }
}

impl Model {
    fn find(&self, key: i64) -> Option<i64> {
        self.entries.iter().find(|entry| entry.key == key).map(|entry| entry.value)
    }

    fn take(&mut self, key: i64) -> Option<i64> {
        let value = self.find(key);
        self.entries.retain(|entry| entry.key != key);
        value
    }

    fn store(&mut self, key: i64, value: i64) -> Option<i64> {
        let old = self.take(key);
        self.entries.push(Entry { key, value });
        self.evict();
        old
    }

    fn evict(&mut self) {
        self.entries.drain(..self.entries.len().saturating_sub(self.capacity));
    }
}

impl Driver for Model {
    fn insert(&mut self, key: i64, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.store(key, value)))
    }

    fn get(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.find(key).and_then(|value| self.store(key, value))))
    }

    fn remove(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.take(key)))
    }

    fn remove_lru(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning((!self.entries.is_empty()).then(|| self.entries.remove(0))))
    }

    fn set_capacity(&mut self, capacity: i64) -> Answer {
        self.capacity = capacity as usize;
        self.evict();
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.entries.clear();
        Ok(Reply::new())
    }

    fn peek(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.find(key)))
    }

    fn contains_key(&mut self, key: i64) -> Answer<bool> {
        Ok(Reply::returning(self.find(key).is_some()))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.entries.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.entries.is_empty()))
    }

    fn capacity(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.capacity as i64))
    }

    fn iter(&mut self) -> Answer<Vec<Entry>> {
        Ok(Reply::returning(self.entries.clone()))
    }
}
