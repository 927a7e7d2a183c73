//! A reference model and strategies for heapless's `Deque`, for proptest-state-machine.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use super::interface::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::Iter()];

/// Declares `Call`, and `agree`, which makes a call on both sides.
macro_rules! transitions {
    ($($call:ident => $method:ident($($arg:ident: $type:ty),*),)*) => {
        #[derive(Clone, Debug)]
        pub enum Call {
            $($call($($type),*),)*
        }

        pub fn agree(model: &mut Model, system: &mut impl Driver, call: &Call) -> bool {
            match call {
                $(Call::$call($($arg),*) => {
                    model.$method($($arg.to_owned()),*)
                        == system.$method($($arg.to_owned()),*)
                })*
            }
        }
    };
}

transitions! {
    PushBack => push_back(item: i64),
    PushFront => push_front(item: i64),
    PopBack => pop_back(),
    PopFront => pop_front(),
    PopBackIf => pop_back_if(limit: i64),
    PopFrontIf => pop_front_if(limit: i64),
    Retain => retain(limit: i64),
    Replace => replace(index: i64, item: i64),
    Swap => swap(i: i64, j: i64),
    SwapRemoveBack => swap_remove_back(index: i64),
    SwapRemoveFront => swap_remove_front(index: i64),
    MakeContiguous => make_contiguous(),
    Truncate => truncate(len: i64),
    Extend => extend(more: Vec<i64>),
    Clear => clear(),
    Front => front(),
    Back => back(),
    Get => get(index: i64),
    Len => len(),
    IsEmpty => is_empty(),
    IsFull => is_full(),
    Iter => iter(),
    IterRev => iter_rev(),
    AsSlices => as_slices(),
    Cloned => cloned(),
}

pub fn calls(model: &Model) -> BoxedStrategy<Call> {
    use Call::*;
    let item = || 0..100_i64;
    let index = || 0..=model.0.len() as i64 + 1;
    let queries =
        vec![Front(), Back(), Len(), IsEmpty(), IsFull(), IterRev(), AsSlices(), Cloned()];
    prop_oneof![
        8 => item().prop_map(PushBack),
        8 => item().prop_map(PushFront),
        2 => Just(PopBack()),
        2 => Just(PopFront()),
        1 => item().prop_map(PopBackIf),
        1 => item().prop_map(PopFrontIf),
        1 => item().prop_map(Retain),
        2 => (index(), item()).prop_map(|(index, item)| Replace(index, item)),
        2 => (index(), index()).prop_map(|(i, j)| Swap(i, j)),
        1 => index().prop_map(SwapRemoveBack),
        1 => index().prop_map(SwapRemoveFront),
        2 => Just(MakeContiguous()),
        1 => index().prop_map(Truncate),
        2 => vec(item(), 0..=model.room()).prop_map(Extend),
        1 => Just(Clear()),
        2 => index().prop_map(Get),
        8 => select(queries),
    ]
    .boxed()
}

pub fn allows(model: &Model, call: &Call) -> bool {
    !matches!(call, Call::Extend(more) if more.len() > model.room())
}

#[derive(Clone, Debug, Default)]
pub struct Model(VecDeque<i64>);

impl Model {
    fn room(&self) -> usize {
        constants::CAPACITY as usize - self.0.len()
    }
}

fn returning<T>(value: T) -> Answer<T> {
    Ok(Reply::returning(value))
}

impl Driver for Model {
    fn push_back(&mut self, item: i64) -> Answer<Option<i64>> {
        if self.room() == 0 {
            return returning(Some(item));
        }
        self.0.push_back(item);
        returning(None)
    }

    fn push_front(&mut self, item: i64) -> Answer<Option<i64>> {
        if self.room() == 0 {
            return returning(Some(item));
        }
        self.0.push_front(item);
        returning(None)
    }

    fn pop_back(&mut self) -> Answer<Option<i64>> {
        returning(self.0.pop_back())
    }

    fn pop_front(&mut self) -> Answer<Option<i64>> {
        returning(self.0.pop_front())
    }

    fn pop_back_if(&mut self, limit: i64) -> Answer<Option<i64>> {
        returning(self.0.pop_back_if(|item| *item < limit))
    }

    fn pop_front_if(&mut self, limit: i64) -> Answer<Option<i64>> {
        returning(self.0.pop_front_if(|item| *item < limit))
    }

    fn retain(&mut self, limit: i64) -> Answer {
        self.0.retain(|item| *item < limit);
        Ok(Reply::new())
    }

    fn replace(&mut self, index: i64, item: i64) -> Answer<Option<i64>> {
        returning(self.0.get_mut(index as usize).map(|slot| std::mem::replace(slot, item)))
    }

    fn swap(&mut self, i: i64, j: i64) -> Answer {
        if i.max(j) as usize >= self.0.len() {
            return Err(Refused);
        }
        self.0.swap(i as usize, j as usize);
        Ok(Reply::new())
    }

    fn swap_remove_back(&mut self, index: i64) -> Answer<Option<i64>> {
        returning(self.0.swap_remove_back(index as usize))
    }

    fn swap_remove_front(&mut self, index: i64) -> Answer<Option<i64>> {
        returning(self.0.swap_remove_front(index as usize))
    }

    fn make_contiguous(&mut self) -> Answer<Vec<i64>> {
        self.iter()
    }

    fn truncate(&mut self, len: i64) -> Answer {
        self.0.truncate(len as usize);
        Ok(Reply::new())
    }

    fn extend(&mut self, more: Vec<i64>) -> Answer {
        self.0.extend(more);
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.0.clear();
        Ok(Reply::new())
    }

    fn front(&mut self) -> Answer<Option<i64>> {
        returning(self.0.front().copied())
    }

    fn back(&mut self) -> Answer<Option<i64>> {
        returning(self.0.back().copied())
    }

    fn get(&mut self, index: i64) -> Answer<Option<i64>> {
        returning(self.0.get(index as usize).copied())
    }

    fn len(&mut self) -> Answer<i64> {
        returning(self.0.len() as i64)
    }

    fn is_empty(&mut self) -> Answer<bool> {
        returning(self.0.is_empty())
    }

    fn is_full(&mut self) -> Answer<bool> {
        returning(self.room() == 0)
    }

    fn iter(&mut self) -> Answer<Vec<i64>> {
        returning(self.0.iter().copied().collect())
    }

    fn iter_rev(&mut self) -> Answer<Vec<i64>> {
        returning(self.0.iter().rev().copied().collect())
    }

    fn as_slices(&mut self) -> Answer<Vec<i64>> {
        self.iter()
    }

    fn cloned(&mut self) -> Answer<Vec<i64>> {
        self.iter()
    }
}
