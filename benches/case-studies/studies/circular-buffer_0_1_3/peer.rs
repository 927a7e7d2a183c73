//! A proptest-state-machine model of circular-buffer's `CircularBuffer`.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::interface::*;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::Iter];

const CAPACITY: i64 = constants::CAPACITY;

#[derive(Clone, Debug)]
pub enum Call {
    PushBack(i64),
    PushFront(i64),
    PopBack,
    PopFront,
    Remove(i64),
    Swap(i64, i64),
    SwapRemoveBack(i64),
    SwapRemoveFront(i64),
    TruncateBack(i64),
    TruncateFront(i64),
    ExtendFromSlice(Vec<i64>),
    Clear,
    Front,
    Back,
    Get(i64),
    Len,
    IsEmpty,
    IsFull,
    Iter,
    IterRev,
    ToVec,
    Range(i64, i64),
}

/// Indices are mostly within the capacity.
pub fn calls(model: &Model) -> BoxedStrategy<Call> {
    use Call::*;
    let (item, index) = (|| 0..100_i64, || 0..=CAPACITY);
    let len = model.items.len() as i64;
    prop_oneof![
        4 => item().prop_map(PushBack),
        4 => item().prop_map(PushFront),
        2 => vec(item(), 0..=CAPACITY as usize + 1).prop_map(ExtendFromSlice),
        1 => Just(PopBack),
        1 => Just(PopFront),
        1 => index().prop_map(Remove),
        1 => (0..len.max(1), 0..len.max(1)).prop_map(|(i, j)| Swap(i, j)),
        1 => index().prop_map(SwapRemoveBack),
        1 => index().prop_map(SwapRemoveFront),
        1 => index().prop_map(TruncateBack),
        1 => index().prop_map(TruncateFront),
        1 => index().prop_map(Get),
        2 => (0..=len, 0..=len).prop_map(|(a, b)| Range(a.min(b), a.max(b))),
        3 => select(&[Clear, Front, Back, Len, IsEmpty, IsFull, IterRev, ToVec]),
    ]
    .boxed()
}

pub fn allows(model: &Model, call: &Call) -> bool {
    match *call {
        Call::Swap(i, j) => i.max(j) < model.items.len() as i64,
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
        Call::PushBack(item) => same!(push_back(item)),
        Call::PushFront(item) => same!(push_front(item)),
        Call::PopBack => same!(pop_back()),
        Call::PopFront => same!(pop_front()),
        Call::Remove(index) => same!(remove(index)),
        Call::Swap(i, j) => same!(swap(i, j)),
        Call::SwapRemoveBack(index) => same!(swap_remove_back(index)),
        Call::SwapRemoveFront(index) => same!(swap_remove_front(index)),
        Call::TruncateBack(len) => same!(truncate_back(len)),
        Call::TruncateFront(len) => same!(truncate_front(len)),
        Call::ExtendFromSlice(ref more) => same!(extend_from_slice(more.clone())),
        Call::Clear => same!(clear()),
        Call::Front => same!(front()),
        Call::Back => same!(back()),
        Call::Get(index) => same!(get(index)),
        Call::Len => same!(len()),
        Call::IsEmpty => same!(is_empty()),
        Call::IsFull => same!(is_full()),
        Call::Iter => same!(iter()),
        Call::IterRev => same!(iter_rev()),
        Call::ToVec => same!(to_vec()),
        Call::Range(start, end) => same!(range(start, end)),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    items: VecDeque<i64>,
}

impl Model {
    fn keep_front(&mut self, len: i64) -> Answer {
        self.items.truncate(len as usize);
        Ok(Reply::new())
    }

    fn keep_back(&mut self, len: i64) -> Answer {
        self.items.drain(..self.items.len().saturating_sub(len as usize));
        Ok(Reply::new())
    }
}

impl Driver for Model {
    fn push_back(&mut self, item: i64) -> Answer {
        self.items.push_back(item);
        self.keep_back(CAPACITY)
    }

    fn push_front(&mut self, item: i64) -> Answer {
        self.items.push_front(item);
        self.keep_front(CAPACITY)
    }

    fn pop_back(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.items.pop_back()))
    }

    fn pop_front(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.items.pop_front()))
    }

    fn remove(&mut self, index: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.items.remove(index as usize)))
    }

    fn swap(&mut self, i: i64, j: i64) -> Answer {
        self.items.swap(i as usize, j as usize);
        Ok(Reply::new())
    }

    fn swap_remove_back(&mut self, index: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.items.swap_remove_back(index as usize)))
    }

    fn swap_remove_front(&mut self, index: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.items.swap_remove_front(index as usize)))
    }

    fn truncate_back(&mut self, len: i64) -> Answer {
        self.keep_front(len)
    }

    fn truncate_front(&mut self, len: i64) -> Answer {
        self.keep_back(len)
    }

    fn extend_from_slice(&mut self, more: Vec<i64>) -> Answer {
        self.items.extend(more);
        self.keep_back(CAPACITY)
    }

    fn clear(&mut self) -> Answer {
        self.keep_front(0)
    }

    fn front(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.items.front().copied()))
    }

    fn back(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.items.back().copied()))
    }

    fn get(&mut self, index: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.items.get(index as usize).copied()))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.items.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.items.is_empty()))
    }

    fn is_full(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.items.len() as i64 == CAPACITY))
    }

    fn iter(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.items.iter().copied().collect()))
    }

    fn iter_rev(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.items.iter().rev().copied().collect()))
    }

    fn to_vec(&mut self) -> Answer<Vec<i64>> {
        self.iter()
    }

    fn range(&mut self, start: i64, end: i64) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.items.range(start as usize..end as usize).copied().collect()))
    }
}
