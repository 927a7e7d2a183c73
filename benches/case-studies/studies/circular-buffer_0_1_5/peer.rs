//! A proptest-state-machine model of circular-buffer's `CircularBuffer`.

use std::collections::VecDeque;
use std::mem::{replace, swap};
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
    TryPushBack(i64),
    TryPushFront(i64),
    PopBack,
    PopFront,
    Remove(i64),
    Swap(i64, i64),
    SwapRemoveBack(i64),
    SwapRemoveFront(i64),
    Replace(i64, i64),
    Drain(i64, i64),
    MakeContiguous,
    TruncateBack(i64),
    TruncateFront(i64),
    ExtendFromSlice(Vec<i64>),
    Extend(Vec<i64>),
    FromIter(Vec<i64>),
    Clear,
    CloneToOther,
    SwapWithOther,
    Front,
    Back,
    Get(i64),
    Len,
    IsEmpty,
    IsFull,
    Iter,
    IterRev,
    IntoIter,
    AsSlices,
    ToVec,
    Range(i64, i64),
    EqualsOther,
    EqualsSlice(Vec<i64>),
    CmpOther,
}

pub fn calls(model: &Model) -> BoxedStrategy<Call> {
    use Call::*;
    let (item, index) = (|| 0..10_i64, || 0..=CAPACITY);
    let items = || vec(item(), 0..=CAPACITY as usize + 1);
    let range = || (index(), index()).prop_map(|(a, b)| (a.min(b), a.max(b)));
    let contents = Just(Vec::from(model.items.clone()));
    prop_oneof![
        4 => item().prop_map(PushBack),
        4 => item().prop_map(PushFront),
        2 => item().prop_map(TryPushBack),
        2 => item().prop_map(TryPushFront),
        1 => Just(PopBack),
        1 => Just(PopFront),
        1 => index().prop_map(Remove),
        1 => (index(), index()).prop_map(|(i, j)| Swap(i, j)),
        1 => index().prop_map(SwapRemoveBack),
        1 => index().prop_map(SwapRemoveFront),
        1 => (index(), item()).prop_map(|(index, item)| Replace(index, item)),
        1 => range().prop_map(|(start, end)| Drain(start, end)),
        1 => Just(MakeContiguous),
        1 => index().prop_map(TruncateBack),
        1 => index().prop_map(TruncateFront),
        2 => items().prop_map(ExtendFromSlice),
        1 => items().prop_map(Extend),
        1 => items().prop_map(FromIter),
        1 => Just(CloneToOther),
        1 => Just(SwapWithOther),
        1 => index().prop_map(Get),
        1 => range().prop_map(|(start, end)| Range(start, end)),
        1 => Just(EqualsOther),
        1 => prop_oneof![items(), contents].prop_map(EqualsSlice),
        1 => Just(CmpOther),
        4 => select(&[Clear, Front, Back, Len, IsEmpty, IsFull, IterRev, IntoIter, AsSlices, ToVec]),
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
        Call::PushBack(item) => same!(push_back(item)),
        Call::PushFront(item) => same!(push_front(item)),
        Call::TryPushBack(item) => same!(try_push_back(item)),
        Call::TryPushFront(item) => same!(try_push_front(item)),
        Call::PopBack => same!(pop_back()),
        Call::PopFront => same!(pop_front()),
        Call::Remove(index) => same!(remove(index)),
        Call::Swap(i, j) => same!(swap(i, j)),
        Call::SwapRemoveBack(index) => same!(swap_remove_back(index)),
        Call::SwapRemoveFront(index) => same!(swap_remove_front(index)),
        Call::Replace(index, item) => same!(replace(index, item)),
        Call::Drain(start, end) => same!(drain(start, end)),
        Call::MakeContiguous => same!(make_contiguous()),
        Call::TruncateBack(len) => same!(truncate_back(len)),
        Call::TruncateFront(len) => same!(truncate_front(len)),
        Call::ExtendFromSlice(ref more) => same!(extend_from_slice(more.clone())),
        Call::Extend(ref more) => same!(extend(more.clone())),
        Call::FromIter(ref more) => same!(from_iter(more.clone())),
        Call::Clear => same!(clear()),
        Call::CloneToOther => same!(clone_to_other()),
        Call::SwapWithOther => same!(swap_with_other()),
        Call::Front => same!(front()),
        Call::Back => same!(back()),
        Call::Get(index) => same!(get(index)),
        Call::Len => same!(len()),
        Call::IsEmpty => same!(is_empty()),
        Call::IsFull => same!(is_full()),
        Call::Iter => same!(iter()),
        Call::IterRev => same!(iter_rev()),
        Call::IntoIter => same!(into_iter()),
        Call::AsSlices => same!(as_slices()),
        Call::ToVec => same!(to_vec()),
        Call::Range(start, end) => same!(range(start, end)),
        Call::EqualsOther => same!(equals_other()),
        Call::EqualsSlice(ref slice) => same!(equals_slice(slice.clone())),
        Call::CmpOther => same!(cmp_other()),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    items: VecDeque<i64>,
    other: VecDeque<i64>,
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

    fn try_insert(&mut self, index: usize, item: i64) -> Option<i64> {
        if self.items.len() as i64 == CAPACITY {
            return Some(item);
        }
        self.items.insert(index, item);
        None
    }

    fn span(&self, start: i64, end: i64) -> Result<std::ops::Range<usize>, Refused> {
        let is_inside = start <= end && end <= self.items.len() as i64;
        is_inside.then_some(start as usize..end as usize).ok_or(Refused)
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

    fn try_push_back(&mut self, item: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.try_insert(self.items.len(), item)))
    }

    fn try_push_front(&mut self, item: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.try_insert(0, item)))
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
        if i.max(j) >= self.items.len() as i64 {
            return Err(Refused);
        }
        self.items.swap(i as usize, j as usize);
        Ok(Reply::new())
    }

    fn swap_remove_back(&mut self, index: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.items.swap_remove_back(index as usize)))
    }

    fn swap_remove_front(&mut self, index: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.items.swap_remove_front(index as usize)))
    }

    fn replace(&mut self, index: i64, item: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.items.get_mut(index as usize).map(|old| replace(old, item))))
    }

    fn drain(&mut self, start: i64, end: i64) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.items.drain(self.span(start, end)?).collect()))
    }

    fn make_contiguous(&mut self) -> Answer<Vec<i64>> {
        self.iter()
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

    fn extend(&mut self, more: Vec<i64>) -> Answer {
        self.extend_from_slice(more)
    }

    fn from_iter(&mut self, more: Vec<i64>) -> Answer {
        self.items = more.into();
        self.keep_back(CAPACITY)
    }

    fn clear(&mut self) -> Answer {
        self.keep_front(0)
    }

    fn clone_to_other(&mut self) -> Answer {
        self.other = self.items.clone();
        Ok(Reply::new())
    }

    fn swap_with_other(&mut self) -> Answer {
        swap(&mut self.items, &mut self.other);
        Ok(Reply::new())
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

    fn into_iter(&mut self) -> Answer<Vec<i64>> {
        self.iter()
    }

    fn as_slices(&mut self) -> Answer<Vec<i64>> {
        self.iter()
    }

    fn to_vec(&mut self) -> Answer<Vec<i64>> {
        self.iter()
    }

    fn range(&mut self, start: i64, end: i64) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.items.range(self.span(start, end)?).copied().collect()))
    }

    fn equals_other(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.items == self.other))
    }

    fn equals_slice(&mut self, slice: Vec<i64>) -> Answer<bool> {
        Ok(Reply::returning(self.items == slice))
    }

    fn cmp_other(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.items.cmp(&self.other) as i64))
    }
}
