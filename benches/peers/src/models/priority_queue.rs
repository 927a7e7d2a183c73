//! The double-ended priority queue, with sixteen items and more pushes than pops, so that it grows.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use super::Model;
use crate::answer::Answer;

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "op", rename_all = "camelCase")]
pub enum Call {
    Push { item: i64, priority: i64 },
    PushIncrease { item: i64, priority: i64 },
    PushDecrease { item: i64, priority: i64 },
    ChangePriority { item: i64, priority: i64 },
    Remove { item: i64 },
    PopMin,
    PopMax,
    Clear,
    PeekMin,
    PeekMax,
    GetPriority { item: i64 },
    Len,
    IsEmpty,
    Iter,
    Ascending,
    Descending,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Entry {
    pub item: i64,
    pub priority: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Queue {
    priorities: BTreeMap<i64, i64>,
}

impl Queue {
    fn lowest(&self) -> Option<i64> {
        self.priorities.values().copied().min()
    }

    fn highest(&self) -> Option<i64> {
        self.priorities.values().copied().max()
    }

    fn ascending(&self) -> Vec<i64> {
        let mut priorities: Vec<_> = self.priorities.values().copied().collect();
        priorities.sort_unstable();
        priorities
    }

    fn is_untied(&self, priority: Option<i64>) -> bool {
        self.priorities.values().filter(|&&other| Some(other) == priority).count() < 2
    }

    fn pop(&mut self, priority: Option<i64>) -> Option<Entry> {
        let (&item, &priority) = self.priorities.iter().find(|pair| Some(*pair.1) == priority)?;
        self.priorities.remove(&item);
        Some(Entry { item, priority })
    }

    fn push_if(&mut self, item: i64, priority: i64, beats: fn(&i64, &i64) -> bool) -> Option<i64> {
        match self.priorities.get(&item) {
            Some(old) if !beats(&priority, old) => Some(priority),
            _ => self.priorities.insert(item, priority),
        }
    }
}

impl Model for Queue {
    type Call = Call;

    const NAME: &str = "priority-queue";
    const SPEC: &str = "benches/case-studies/specs/double_priority_queue.spec";
    const LENGTHS: RangeInclusive<usize> = 1..=50;
    const OBSERVERS: &[Call] = &[Call::Ascending, Call::Descending];

    fn calls(&self) -> BoxedStrategy<Call> {
        let items = || 0..16_i64;
        let pairs = || (items(), 0..100_i64);
        let rare =
            &[Call::Clear, Call::PeekMin, Call::PeekMax, Call::Len, Call::IsEmpty, Call::Iter];
        prop_oneof![
            8 => pairs().prop_map(|(item, priority)| Call::Push { item, priority }),
            2 => pairs().prop_map(|(item, priority)| Call::PushIncrease { item, priority }),
            2 => pairs().prop_map(|(item, priority)| Call::PushDecrease { item, priority }),
            3 => pairs().prop_map(|(item, priority)| Call::ChangePriority { item, priority }),
            2 => items().prop_map(|item| Call::Remove { item }),
            1 => Just(Call::PopMin),
            1 => Just(Call::PopMax),
            1 => items().prop_map(|item| Call::GetPriority { item }),
            2 => proptest::sample::select(rare),
        ]
        .boxed()
    }

    fn allows(&self, call: &Call) -> bool {
        match call {
            Call::PopMin => self.is_untied(self.lowest()),
            Call::PopMax => self.is_untied(self.highest()),
            _ => true,
        }
    }

    fn answer(&mut self, call: &Call) -> Answer {
        match *call {
            Call::Push { item, priority } => {
                Answer::returning(self.priorities.insert(item, priority))
            }
            Call::PushIncrease { item, priority } => {
                Answer::returning(self.push_if(item, priority, i64::gt))
            }
            Call::PushDecrease { item, priority } => {
                Answer::returning(self.push_if(item, priority, i64::lt))
            }
            Call::ChangePriority { item, priority } => {
                let stored = self.priorities.get_mut(&item);
                Answer::returning(stored.map(|stored| std::mem::replace(stored, priority)))
            }
            Call::Remove { item } => Answer::returning(self.priorities.remove(&item)),
            Call::PopMin => Answer::returning(self.pop(self.lowest())),
            Call::PopMax => Answer::returning(self.pop(self.highest())),
            Call::Clear => {
                self.priorities.clear();
                Answer::accepted()
            }
            Call::PeekMin => Answer::returning(self.lowest()),
            Call::PeekMax => Answer::returning(self.highest()),
            Call::GetPriority { item } => Answer::returning(self.priorities.get(&item)),
            Call::Len => Answer::returning(self.priorities.len()),
            Call::IsEmpty => Answer::returning(self.priorities.is_empty()),
            Call::Iter => Answer::returning(Vec::from_iter(&self.priorities)).in_any_order(),
            Call::Ascending => Answer::returning(self.ascending()),
            Call::Descending => Answer::returning(Vec::from_iter(self.ascending().iter().rev())),
        }
    }

    fn is_unordered(call: &Call) -> bool {
        matches!(call, Call::Iter)
    }
}
