//! The circular buffer as a `VecDeque`, with indices that are mostly within its capacity.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use proptest::prelude::*;
use serde::Deserialize;

use super::Model;
use crate::answer::Answer;

pub const CAPACITY: usize = 4;

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "op", rename_all = "camelCase")]
pub enum Call {
    PushBack { item: i64 },
    PushFront { item: i64 },
    PopBack,
    PopFront,
    Remove { index: usize },
    Swap { i: usize, j: usize },
    SwapRemoveBack { index: usize },
    SwapRemoveFront { index: usize },
    TruncateBack { len: usize },
    TruncateFront { len: usize },
    ExtendFromSlice { other: Vec<i64> },
    Clear,
    Front,
    Back,
    Get { index: usize },
    Len,
    IsEmpty,
    IsFull,
    Iter,
    IterRev,
    ToVec,
    Range { start: usize, end: usize },
}

#[derive(Clone, Debug, Default)]
pub struct Buffer(VecDeque<i64>);

impl Buffer {
    fn keep_front(&mut self, len: usize) -> Answer {
        self.0.truncate(len);
        Answer::accepted()
    }

    fn keep_back(&mut self, len: usize) -> Answer {
        self.0.drain(..self.0.len().saturating_sub(len));
        Answer::accepted()
    }

    fn extend(&mut self, items: &[i64]) -> Answer {
        self.0.extend(items);
        self.keep_back(CAPACITY)
    }
}

impl Model for Buffer {
    type Call = Call;

    const NAME: &str = "circular-buffer";
    const SPEC: &str = "benches/case-studies/specs/circular_buffer.spec";
    const LENGTHS: RangeInclusive<usize> = 1..=50;
    const OBSERVERS: &[Call] = &[Call::Iter];

    fn calls(&self) -> BoxedStrategy<Call> {
        use Call::*;
        let (items, indices) = (|| 0..100_i64, || 0..=CAPACITY);
        let len = self.0.len();
        let rare = &[Clear, Front, Back, Len, IsEmpty, IsFull, IterRev, ToVec];
        prop_oneof![
            4 => items().prop_map(|item| PushBack { item }),
            4 => items().prop_map(|item| PushFront { item }),
            2 => proptest::collection::vec(items(), 0..=CAPACITY + 1).prop_map(|other| ExtendFromSlice { other }),
            1 => Just(PopBack),
            1 => Just(PopFront),
            1 => indices().prop_map(|index| Remove { index }),
            1 => (0..len.max(1), 0..len.max(1)).prop_map(|(i, j)| Swap { i, j }),
            1 => indices().prop_map(|index| SwapRemoveBack { index }),
            1 => indices().prop_map(|index| SwapRemoveFront { index }),
            1 => indices().prop_map(|len| TruncateBack { len }),
            1 => indices().prop_map(|len| TruncateFront { len }),
            1 => indices().prop_map(|index| Get { index }),
            2 => (0..=len, 0..=len).prop_map(|(a, b)| Range { start: a.min(b), end: a.max(b) }),
            3 => proptest::sample::select(rare),
        ].boxed()
    }

    fn allows(&self, call: &Call) -> bool {
        match *call {
            Call::Swap { i, j } => i.max(j) < self.0.len(),
            _ => true,
        }
    }

    fn answer(&mut self, call: &Call) -> Answer {
        match *call {
            Call::PushBack { item } => self.extend(&[item]),
            Call::PushFront { item } => {
                self.0.push_front(item);
                self.keep_front(CAPACITY)
            }
            Call::PopBack => Answer::returning(self.0.pop_back()),
            Call::PopFront => Answer::returning(self.0.pop_front()),
            Call::Remove { index } => Answer::returning(self.0.remove(index)),
            Call::Swap { i, j } => {
                self.0.swap(i, j);
                Answer::accepted()
            }
            Call::SwapRemoveBack { index } => Answer::returning(self.0.swap_remove_back(index)),
            Call::SwapRemoveFront { index } => Answer::returning(self.0.swap_remove_front(index)),
            Call::TruncateBack { len } => self.keep_front(len),
            Call::TruncateFront { len } => self.keep_back(len),
            Call::ExtendFromSlice { ref other } => self.extend(other),
            Call::Clear => self.keep_front(0),
            Call::Front => Answer::returning(self.0.front()),
            Call::Back => Answer::returning(self.0.back()),
            Call::Get { index } => Answer::returning(self.0.get(index)),
            Call::Len => Answer::returning(self.0.len()),
            Call::IsEmpty => Answer::returning(self.0.is_empty()),
            Call::IsFull => Answer::returning(self.0.len() == CAPACITY),
            Call::Iter | Call::ToVec => Answer::returning(&self.0),
            Call::IterRev => Answer::returning(Vec::from_iter(self.0.iter().rev())),
            Call::Range { start, end } => {
                Answer::returning(Vec::from_iter(self.0.range(start..end)))
            }
        }
    }
}
