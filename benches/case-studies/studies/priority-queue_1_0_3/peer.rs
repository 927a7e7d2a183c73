//! A proptest-state-machine model of priority-queue's `PriorityQueue`.

use std::collections::BTreeMap;
use std::mem::{replace, swap};
use std::ops::RangeInclusive;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::interface::*;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::SortedPriorities];

#[derive(Clone, Debug)]
pub enum Call {
    Push(i64, i64),
    PushIncrease(i64, i64),
    PushDecrease(i64, i64),
    ChangePriority(i64, i64),
    ChangePriorityBy(i64, i64),
    Remove(i64),
    Pop,
    InvertAll,
    Extend(Vec<Entry>),
    FromIter(Vec<Entry>),
    FromVec(Vec<Entry>),
    Append,
    Clear,
    ShrinkToFit,
    CloneToOther,
    SwapWithOther,
    Peek,
    GetPriority(i64),
    Len,
    IsEmpty,
    Iter,
    IntoVec,
    SortedPriorities,
    EqualsOther,
}

pub fn calls(_: &Model) -> BoxedStrategy<Call> {
    use Call::*;
    let item = || 0..16_i64;
    let pair = || (item(), 0..100_i64);
    let entries = || vec(pair().prop_map(|(item, priority)| Entry { item, priority }), 0..8);
    prop_oneof![
        10 => pair().prop_map(|(item, priority)| Push(item, priority)),
        2 => pair().prop_map(|(item, priority)| PushIncrease(item, priority)),
        2 => pair().prop_map(|(item, priority)| PushDecrease(item, priority)),
        3 => pair().prop_map(|(item, priority)| ChangePriority(item, priority)),
        2 => (item(), -100..=100_i64).prop_map(|(item, delta)| ChangePriorityBy(item, delta)),
        2 => item().prop_map(Remove),
        2 => Just(Pop),
        1 => Just(InvertAll),
        2 => entries().prop_map(Extend),
        1 => entries().prop_map(FromIter),
        1 => entries().prop_map(FromVec),
        1 => Just(Append),
        1 => Just(CloneToOther),
        1 => Just(SwapWithOther),
        1 => item().prop_map(GetPriority),
        4 => select(&[Clear, ShrinkToFit, Peek, Len, IsEmpty, Iter, IntoVec, EqualsOther]),
    ]
    .boxed()
}

pub fn allows(model: &Model, call: &Call) -> bool {
    let is_compatible = |(item, priority)| model.queue.get(item).is_none_or(|own| own == priority);
    match call {
        Call::Pop => model.is_untied(model.highest()),
        Call::FromIter(entries) | Call::FromVec(entries) => map_of(entries).len() == entries.len(),
        Call::Append => model.other.iter().all(is_compatible),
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
        Call::ChangePriorityBy(item, delta) => same!(change_priority_by(item, delta)),
        Call::Remove(item) => same!(remove(item)),
        Call::Pop => same!(pop()),
        Call::InvertAll => same!(invert_all()),
        Call::Extend(ref entries) => same!(extend(entries.clone())),
        Call::FromIter(ref entries) => same!(from_iter(entries.clone())),
        Call::FromVec(ref entries) => same!(from_vec(entries.clone())),
        Call::Append => same!(append()),
        Call::Clear => same!(clear()),
        Call::ShrinkToFit => same!(shrink_to_fit()),
        Call::CloneToOther => same!(clone_to_other()),
        Call::SwapWithOther => same!(swap_with_other()),
        Call::Peek => same!(peek()),
        Call::GetPriority(item) => same!(get_priority(item)),
        Call::Len => same!(len()),
        Call::IsEmpty => same!(is_empty()),
        Call::Iter => same!(iter()),
        Call::IntoVec => same!(into_vec()),
        Call::SortedPriorities => same!(sorted_priorities()),
        Call::EqualsOther => same!(equals_other()),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    queue: BTreeMap<i64, i64>,
    other: BTreeMap<i64, i64>,
}

fn map_of(entries: &[Entry]) -> BTreeMap<i64, i64> {
    entries.iter().map(|entry| (entry.item, entry.priority)).collect()
}

impl Model {
    fn highest(&self) -> Option<i64> {
        self.queue.values().copied().max()
    }

    fn sorted(&self) -> Vec<i64> {
        let mut priorities = Vec::from_iter(self.queue.values().copied());
        priorities.sort_unstable();
        priorities
    }

    fn is_untied(&self, priority: Option<i64>) -> bool {
        self.queue.values().filter(|&&other| Some(other) == priority).count() < 2
    }

    fn take(&mut self, priority: Option<i64>) -> Option<Entry> {
        let (&item, &priority) = self.queue.iter().find(|pair| Some(*pair.1) == priority)?;
        self.queue.remove(&item);
        Some(Entry { item, priority })
    }

    fn push_if(&mut self, item: i64, priority: i64, beats: fn(&i64, &i64) -> bool) -> Option<i64> {
        match self.queue.get(&item) {
            Some(old) if !beats(&priority, old) => Some(priority),
            _ => self.queue.insert(item, priority),
        }
    }
}

impl Driver for Model {
    fn push(&mut self, item: i64, priority: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.queue.insert(item, priority)))
    }

    fn push_increase(&mut self, item: i64, priority: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.push_if(item, priority, i64::gt)))
    }

    fn push_decrease(&mut self, item: i64, priority: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.push_if(item, priority, i64::lt)))
    }

    fn change_priority(&mut self, item: i64, priority: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.queue.get_mut(&item).map(|old| replace(old, priority))))
    }

    fn change_priority_by(&mut self, item: i64, delta: i64) -> Answer {
        self.queue.entry(item).and_modify(|priority| *priority += delta);
        Ok(Reply::new())
    }

    fn remove(&mut self, item: i64) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.queue.remove(&item).map(|priority| Entry { item, priority })))
    }

    fn pop(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.take(self.highest())))
    }

    fn invert_all(&mut self) -> Answer {
        self.queue.values_mut().for_each(|priority| *priority = !*priority);
        Ok(Reply::new())
    }

    fn extend(&mut self, entries: Vec<Entry>) -> Answer {
        self.queue.extend(map_of(&entries));
        Ok(Reply::new())
    }

    fn from_iter(&mut self, entries: Vec<Entry>) -> Answer {
        self.queue = map_of(&entries);
        Ok(Reply::new())
    }

    fn from_vec(&mut self, entries: Vec<Entry>) -> Answer {
        self.from_iter(entries)
    }

    fn append(&mut self) -> Answer {
        self.queue.append(&mut self.other);
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.queue.clear();
        Ok(Reply::new())
    }

    fn shrink_to_fit(&mut self) -> Answer {
        Ok(Reply::new())
    }

    fn clone_to_other(&mut self) -> Answer {
        self.other = self.queue.clone();
        Ok(Reply::new())
    }

    fn swap_with_other(&mut self) -> Answer {
        swap(&mut self.queue, &mut self.other);
        Ok(Reply::new())
    }

    fn peek(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.highest()))
    }

    fn get_priority(&mut self, item: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.queue.get(&item).copied()))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.queue.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.queue.is_empty()))
    }

    fn iter(&mut self) -> Answer<Unordered<(i64, i64)>> {
        Ok(Reply::returning(self.queue.clone().into_iter().collect()))
    }

    fn into_vec(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(self.queue.keys().copied().collect()))
    }

    fn sorted_priorities(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.sorted().into_iter().rev().collect()))
    }

    fn equals_other(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.queue == self.other))
    }
}
