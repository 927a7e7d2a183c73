//! A proptest-state-machine model of priority-queue's `DoublePriorityQueue`.

use std::collections::BTreeMap;
use std::mem::replace;
use std::ops::RangeInclusive;

use proptest::prelude::*;
use proptest::sample::select;

use super::interface::*;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::Ascending, Call::Descending];

#[derive(Clone, Debug)]
pub enum Call {
    Push(i64, i64),
    PushIncrease(i64, i64),
    PushDecrease(i64, i64),
    ChangePriority(i64, i64),
    Remove(i64),
    PopMin,
    PopMax,
    Clear,
    PeekMin,
    PeekMax,
    GetPriority(i64),
    Len,
    IsEmpty,
    Iter,
    Ascending,
    Descending,
}

/// There are sixteen items, and more pushes than pops, so that the queue grows.
pub fn calls(_: &Model) -> BoxedStrategy<Call> {
    let item = || 0..16_i64;
    let pair = || (item(), 0..100_i64);
    let rare = &[Call::Clear, Call::PeekMin, Call::PeekMax, Call::Len, Call::IsEmpty, Call::Iter];
    prop_oneof![
        8 => pair().prop_map(|(item, priority)| Call::Push(item, priority)),
        2 => pair().prop_map(|(item, priority)| Call::PushIncrease(item, priority)),
        2 => pair().prop_map(|(item, priority)| Call::PushDecrease(item, priority)),
        3 => pair().prop_map(|(item, priority)| Call::ChangePriority(item, priority)),
        2 => item().prop_map(Call::Remove),
        1 => Just(Call::PopMin),
        1 => Just(Call::PopMax),
        1 => item().prop_map(Call::GetPriority),
        2 => select(rare),
    ]
    .boxed()
}

pub fn allows(model: &Model, call: &Call) -> bool {
    match call {
        Call::PopMin => model.is_untied(model.lowest()),
        Call::PopMax => model.is_untied(model.highest()),
        _ => true,
    }
}

pub fn agree(model: &mut Model, system: &mut impl Driver, call: &Call) -> bool {
    macro_rules! same {
        ($method:ident($($argument:expr),*)) => {
            Driver::$method(model, $($argument),*) == Driver::$method(system, $($argument),*)
        };
    }
    match *call {
        Call::Push(item, priority) => same!(push(item, priority)),
        Call::PushIncrease(item, priority) => same!(push_increase(item, priority)),
        Call::PushDecrease(item, priority) => same!(push_decrease(item, priority)),
        Call::ChangePriority(item, priority) => same!(change_priority(item, priority)),
        Call::Remove(item) => same!(remove(item)),
        Call::PopMin => same!(pop_min()),
        Call::PopMax => same!(pop_max()),
        Call::Clear => same!(clear()),
        Call::PeekMin => same!(peek_min()),
        Call::PeekMax => same!(peek_max()),
        Call::GetPriority(item) => same!(get_priority(item)),
        Call::Len => same!(len()),
        Call::IsEmpty => same!(is_empty()),
        Call::Iter => same!(iter()),
        Call::Ascending => same!(ascending()),
        Call::Descending => same!(descending()),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    priorities: BTreeMap<i64, i64>,
}

impl Model {
    fn lowest(&self) -> Option<i64> {
        self.priorities.values().copied().min()
    }

    fn highest(&self) -> Option<i64> {
        self.priorities.values().copied().max()
    }

    fn sorted(&self) -> Vec<i64> {
        let mut priorities = Vec::from_iter(self.priorities.values().copied());
        priorities.sort_unstable();
        priorities
    }

    fn is_untied(&self, priority: Option<i64>) -> bool {
        self.priorities.values().filter(|&&other| Some(other) == priority).count() < 2
    }

    fn take(&mut self, priority: Option<i64>) -> Option<Entry> {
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

impl Driver for Model {
    fn push(&mut self, item: i64, priority: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.priorities.insert(item, priority)))
    }

    fn push_increase(&mut self, item: i64, priority: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.push_if(item, priority, i64::gt)))
    }

    fn push_decrease(&mut self, item: i64, priority: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.push_if(item, priority, i64::lt)))
    }

    fn change_priority(&mut self, item: i64, priority: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.priorities.get_mut(&item).map(|old| replace(old, priority))))
    }

    fn remove(&mut self, item: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.priorities.remove(&item)))
    }

    fn pop_min(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.take(self.lowest())))
    }

    fn pop_max(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.take(self.highest())))
    }

    fn clear(&mut self) -> Answer {
        self.priorities.clear();
        Ok(Reply::new())
    }

    fn peek_min(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.lowest()))
    }

    fn peek_max(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.highest()))
    }

    fn get_priority(&mut self, item: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.priorities.get(&item).copied()))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.priorities.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.priorities.is_empty()))
    }

    fn iter(&mut self) -> Answer<Unordered<(i64, i64)>> {
        Ok(Reply::returning(self.priorities.clone().into_iter().collect()))
    }

    fn ascending(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.sorted()))
    }

    fn descending(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.sorted().into_iter().rev().collect()))
    }
}
