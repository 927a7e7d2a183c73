//! The range map, with twelve keys and three values so that ranges often touch and coalesce.

use std::ops::RangeInclusive;

use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use super::Model;
use crate::answer::Answer;

const KEYS: usize = 12;

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "op", rename_all = "camelCase")]
pub enum Call {
    Insert { start: i64, end: i64, value: i64 },
    Remove { start: i64, end: i64 },
    Get { key: i64 },
    GetKeyValue { key: i64 },
    ContainsKey { key: i64 },
    Iter,
    Gaps { start: i64, end: i64 },
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Entry {
    pub start: i64,
    pub end: i64,
    pub value: i64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Gap {
    pub start: i64,
    pub end: i64,
}

/// The value of each key on its own.
#[derive(Clone, Debug, Default)]
pub struct Ranges([Option<i64>; KEYS]);

impl Ranges {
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
        let entry =
            |(start, end, value): (_, _, Option<_>)| Some(Entry { start, end, value: value? });
        self.runs(0, KEYS as i64).filter_map(entry)
    }

    fn fill(&mut self, start: i64, end: i64, value: Option<i64>) -> Answer {
        self.0[start as usize..end as usize].fill(value);
        Answer::accepted()
    }
}

impl Model for Ranges {
    type Call = Call;

    const NAME: &str = "rangemap";
    const SPEC: &str = "benches/case-studies/specs/range_map.spec";
    const LENGTHS: RangeInclusive<usize> = 1..=50;
    const OBSERVERS: &[Call] = &[Call::Iter];

    fn calls(&self) -> BoxedStrategy<Call> {
        let keys = || 0..KEYS as i64;
        let ranges = || (keys(), keys()).prop_map(|(a, b)| (a.min(b), a.max(b) + 1));
        prop_oneof![
            8 => (ranges(), 0..3_i64).prop_map(|((start, end), value)| Call::Insert { start, end, value }),
            3 => ranges().prop_map(|(start, end)| Call::Remove { start, end }),
            1 => keys().prop_map(|key| Call::Get { key }),
            1 => keys().prop_map(|key| Call::GetKeyValue { key }),
            1 => keys().prop_map(|key| Call::ContainsKey { key }),
            2 => ranges().prop_map(|(start, end)| Call::Gaps { start, end }),
        ].boxed()
    }

    fn answer(&mut self, call: &Call) -> Answer {
        match *call {
            Call::Insert { start, end, value } => self.fill(start, end, Some(value)),
            Call::Remove { start, end } => self.fill(start, end, None),
            Call::Get { key } => Answer::returning(self.0[key as usize]),
            Call::GetKeyValue { key } => Answer::returning(
                self.entries().find(|entry| (entry.start..entry.end).contains(&key)),
            ),
            Call::ContainsKey { key } => Answer::returning(self.0[key as usize].is_some()),
            Call::Iter => Answer::returning(Vec::from_iter(self.entries())),
            Call::Gaps { start, end } => {
                let gaps = self.runs(start, end).filter(|run| run.2.is_none());
                Answer::returning(Vec::from_iter(gaps.map(|(start, end, _)| Gap { start, end })))
            }
        }
    }
}
