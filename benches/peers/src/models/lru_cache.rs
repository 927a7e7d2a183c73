//! The LRU cache, with five keys so that most lookups hit.

use std::ops::RangeInclusive;

use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use super::Model;
use crate::answer::Answer;

pub const INITIAL_CAPACITY: usize = 3;

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "op", rename_all = "camelCase")]
pub enum Call {
    Insert { key: i64, value: i64 },
    Get { key: i64 },
    Remove { key: i64 },
    RemoveLru,
    SetCapacity { capacity: usize },
    Clear,
    Peek { key: i64 },
    ContainsKey { key: i64 },
    Len,
    IsEmpty,
    Capacity,
    Iter,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Entry {
    pub key: i64,
    pub value: i64,
}

#[derive(Clone, Debug)]
pub struct Cache {
    capacity: usize,
    /// From the least recently used to the most.
    entries: Vec<Entry>,
}

impl Default for Cache {
    fn default() -> Self {
        Self { capacity: INITIAL_CAPACITY, entries: Vec::new() }
    }
}

impl Cache {
    fn peek(&self, key: i64) -> Option<i64> {
        self.entries.iter().find(|entry| entry.key == key).map(|entry| entry.value)
    }

    fn remove(&mut self, key: i64) -> Option<i64> {
        let value = self.peek(key);
        self.entries.retain(|entry| entry.key != key);
        value
    }

    fn insert(&mut self, key: i64, value: i64) -> Option<i64> {
        let old = self.remove(key);
        self.entries.push(Entry { key, value });
        self.evict();
        old
    }

    fn evict(&mut self) {
        self.entries.drain(..self.entries.len().saturating_sub(self.capacity));
    }
}

impl Model for Cache {
    type Call = Call;

    const NAME: &str = "hashlink";
    const SPEC: &str = "benches/case-studies/specs/lru_cache.spec";
    const LENGTHS: RangeInclusive<usize> = 1..=50;
    const OBSERVERS: &[Call] = &[Call::Iter];

    fn calls(&self) -> BoxedStrategy<Call> {
        let keys = || 0..5_i64;
        prop_oneof![
            10 => (keys(), 0..100_i64).prop_map(|(key, value)| Call::Insert { key, value }),
            3 => keys().prop_map(|key| Call::Get { key }),
            2 => keys().prop_map(|key| Call::Peek { key }),
            2 => keys().prop_map(|key| Call::ContainsKey { key }),
            2 => keys().prop_map(|key| Call::Remove { key }),
            1 => Just(Call::RemoveLru),
            1 => (0..=8_usize).prop_map(|capacity| Call::SetCapacity { capacity }),
            2 => proptest::sample::select(&[Call::Clear, Call::Len, Call::IsEmpty, Call::Capacity]),
        ]
        .boxed()
    }

    fn answer(&mut self, call: &Call) -> Answer {
        match *call {
            Call::Insert { key, value } => Answer::returning(self.insert(key, value)),
            Call::Get { key } => {
                Answer::returning(self.peek(key).and_then(|value| self.insert(key, value)))
            }
            Call::Remove { key } => Answer::returning(self.remove(key)),
            Call::RemoveLru => {
                Answer::returning((!self.entries.is_empty()).then(|| self.entries.remove(0)))
            }
            Call::SetCapacity { capacity } => {
                self.capacity = capacity;
                self.evict();
                Answer::accepted()
            }
            Call::Clear => {
                self.entries.clear();
                Answer::accepted()
            }
            Call::Peek { key } => Answer::returning(self.peek(key)),
            Call::ContainsKey { key } => Answer::returning(self.peek(key).is_some()),
            Call::Len => Answer::returning(self.entries.len()),
            Call::IsEmpty => Answer::returning(self.entries.is_empty()),
            Call::Capacity => Answer::returning(self.capacity),
            Call::Iter => Answer::returning(&self.entries),
        }
    }
}
