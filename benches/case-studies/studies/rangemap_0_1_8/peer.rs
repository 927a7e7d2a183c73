//! A proptest-state-machine model of rangemap's `RangeMap`.

use std::ops::RangeInclusive;

use proptest::prelude::*;

use super::interface::*;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::Iter];

const KEYS: i64 = 12;

#[derive(Clone, Debug)]
pub enum Call {
    Insert(i64, i64, i64),
    Remove(i64, i64),
    Get(i64),
    GetKeyValue(i64),
    ContainsKey(i64),
    Iter,
    Gaps(i64, i64),
}

/// There are few keys and three values, so that ranges often touch and coalesce.
pub fn calls(_: &Model) -> BoxedStrategy<Call> {
    let key = || 0..KEYS;
    let range = || (key(), key()).prop_map(|(a, b)| (a.min(b), a.max(b) + 1));
    prop_oneof![
        8 => (range(), 0..3_i64).prop_map(|((start, end), value)| Call::Insert(start, end, value)),
        3 => range().prop_map(|(start, end)| Call::Remove(start, end)),
        1 => key().prop_map(Call::Get),
        1 => key().prop_map(Call::GetKeyValue),
        1 => key().prop_map(Call::ContainsKey),
        2 => range().prop_map(|(start, end)| Call::Gaps(start, end)),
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
        Call::Insert(start, end, value) => same!(insert(start, end, value)),
        Call::Remove(start, end) => same!(remove(start, end)),
        Call::Get(key) => same!(get(key)),
        Call::GetKeyValue(key) => same!(get_key_value(key)),
        Call::ContainsKey(key) => same!(contains_key(key)),
        Call::Iter => same!(iter()),
        Call::Gaps(start, end) => same!(gaps(start, end)),
    }
}

/// The value of each key on its own.
#[derive(Clone, Debug, Default)]
pub struct Model([Option<i64>; KEYS as usize]);

impl Model {
    /// The longest runs of keys within the bounds that have the same value, or none.
    fn runs(&self, start: i64, end: i64) -> impl Iterator<Item = (i64, i64, Option<i64>)> {
        let runs = self.0[start as usize..end as usize].chunk_by(|a, b| a == b);
        runs.scan(start, |next, run| {
            let start = *next;
            *next += run.len() as i64;
            Some((start, *next, run[0]))
        })
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        self.runs(0, KEYS)
            .filter_map(|(start, end, value)| Some(Entry { start, end, value: value? }))
    }
}

impl Driver for Model {
    fn insert(&mut self, start: i64, end: i64, value: i64) -> Answer {
        self.0[start as usize..end as usize].fill(Some(value));
        Ok(Reply::new())
    }

    fn remove(&mut self, start: i64, end: i64) -> Answer {
        self.0[start as usize..end as usize].fill(None);
        Ok(Reply::new())
    }

    fn get(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0[key as usize]))
    }

    fn get_key_value(&mut self, key: i64) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.entries().find(|entry| (entry.start..entry.end).contains(&key))))
    }

    fn contains_key(&mut self, key: i64) -> Answer<bool> {
        Ok(Reply::returning(self.0[key as usize].is_some()))
    }

    fn iter(&mut self) -> Answer<Vec<Entry>> {
        Ok(Reply::returning(self.entries().collect()))
    }

    fn gaps(&mut self, start: i64, end: i64) -> Answer<Vec<Gap>> {
        let gaps = self.runs(start, end).filter(|run| run.2.is_none());
        Ok(Reply::returning(gaps.map(|(start, end, _)| Gap { start, end }).collect()))
    }
}
