//! A proptest-state-machine model of min-max-heap's `MinMaxHeap`.

use std::ops::RangeInclusive;

use proptest::prelude::*;

use super::interface::*;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::Iter];

#[derive(Clone, Debug)]
pub enum Call {
    Push(i64),
    PopMin,
    PopMax,
    PushPopMin(i64),
    PushPopMax(i64),
    ReplaceMin(i64),
    ReplaceMax(i64),
    Extend(Vec<i64>),
    FromVec(Vec<i64>),
    Drain,
    DrainAsc,
    DrainDesc,
    Clear,
    Reserve(i64),
    ShrinkToFit,
    CloneSelf,
    PeekMin,
    PeekMax,
    Len,
    IsEmpty,
    Iter,
    IntoVec,
    IntoVecAsc,
    IntoVecDesc,
}

pub fn calls(_: &Model) -> BoxedStrategy<Call> {
    let item = || -20..20_i64;
    let list = || prop::collection::vec(item(), 0..10);
    prop_oneof![
        14 => item().prop_map(Call::Push),
        3 => Just(Call::PopMin),
        3 => Just(Call::PopMax),
        3 => item().prop_map(Call::PushPopMin),
        3 => item().prop_map(Call::PushPopMax),
        3 => item().prop_map(Call::ReplaceMin),
        3 => item().prop_map(Call::ReplaceMax),
        3 => list().prop_map(Call::Extend),
        1 => list().prop_map(Call::FromVec),
        1 => Just(Call::Drain),
        1 => Just(Call::DrainAsc),
        1 => Just(Call::DrainDesc),
        1 => Just(Call::Clear),
        1 => (0..=100_i64).prop_map(Call::Reserve),
        1 => Just(Call::ShrinkToFit),
        1 => Just(Call::CloneSelf),
        2 => Just(Call::PeekMin),
        2 => Just(Call::PeekMax),
        1 => Just(Call::Len),
        1 => Just(Call::IsEmpty),
        1 => Just(Call::Iter),
        1 => Just(Call::IntoVec),
        1 => Just(Call::IntoVecAsc),
        1 => Just(Call::IntoVecDesc),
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
    match call {
        Call::Push(item) => same!(push(*item)),
        Call::PopMin => same!(pop_min()),
        Call::PopMax => same!(pop_max()),
        Call::PushPopMin(item) => same!(push_pop_min(*item)),
        Call::PushPopMax(item) => same!(push_pop_max(*item)),
        Call::ReplaceMin(item) => same!(replace_min(*item)),
        Call::ReplaceMax(item) => same!(replace_max(*item)),
        Call::Extend(list) => same!(extend(list.clone())),
        Call::FromVec(list) => same!(from_vec(list.clone())),
        Call::Drain => same!(drain()),
        Call::DrainAsc => same!(drain_asc()),
        Call::DrainDesc => same!(drain_desc()),
        Call::Clear => same!(clear()),
        Call::Reserve(additional) => same!(reserve(*additional)),
        Call::ShrinkToFit => same!(shrink_to_fit()),
        Call::CloneSelf => same!(clone_self()),
        Call::PeekMin => same!(peek_min()),
        Call::PeekMax => same!(peek_max()),
        Call::Len => same!(len()),
        Call::IsEmpty => same!(is_empty()),
        Call::Iter => same!(iter()),
        Call::IntoVec => same!(into_vec()),
        Call::IntoVecAsc => same!(into_vec_asc()),
        Call::IntoVecDesc => same!(into_vec_desc()),
    }
}

/// The items in ascending order.
#[derive(Clone, Debug, Default)]
pub struct Model(Vec<i64>);

impl Model {
    fn add(&mut self, items: impl IntoIterator<Item = i64>) {
        self.0.extend(items);
        self.0.sort_unstable();
    }

    fn shift(&mut self) -> Option<i64> {
        (!self.0.is_empty()).then(|| self.0.remove(0))
    }
}

impl Driver for Model {
    fn push(&mut self, item: i64) -> Answer {
        self.add([item]);
        Ok(Reply::new())
    }

    fn pop_min(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.shift()))
    }

    fn pop_max(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.pop()))
    }

    fn push_pop_min(&mut self, item: i64) -> Answer<i64> {
        self.add([item]);
        Ok(Reply::returning(self.0.remove(0)))
    }

    fn push_pop_max(&mut self, item: i64) -> Answer<i64> {
        self.add([item]);
        Ok(Reply::returning(self.0.pop().unwrap_or(item)))
    }

    fn replace_min(&mut self, item: i64) -> Answer<Option<i64>> {
        let old = self.shift();
        self.add([item]);
        Ok(Reply::returning(old))
    }

    fn replace_max(&mut self, item: i64) -> Answer<Option<i64>> {
        let old = self.0.pop();
        self.add([item]);
        Ok(Reply::returning(old))
    }

    fn extend(&mut self, list: Vec<i64>) -> Answer {
        self.add(list);
        Ok(Reply::new())
    }

    fn from_vec(&mut self, list: Vec<i64>) -> Answer {
        self.0.clear();
        self.add(list);
        Ok(Reply::new())
    }

    fn drain(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(self.0.drain(..).collect()))
    }

    fn drain_asc(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(std::mem::take(&mut self.0)))
    }

    fn drain_desc(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.drain(..).rev().collect()))
    }

    fn clear(&mut self) -> Answer {
        self.0.clear();
        Ok(Reply::new())
    }

    fn reserve(&mut self, _: i64) -> Answer {
        Ok(Reply::new())
    }

    fn shrink_to_fit(&mut self) -> Answer {
        Ok(Reply::new())
    }

    fn clone_self(&mut self) -> Answer {
        Ok(Reply::new())
    }

    fn peek_min(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.first().copied()))
    }

    fn peek_max(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.last().copied()))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0.is_empty()))
    }

    fn iter(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(Unordered(self.0.clone())))
    }

    fn into_vec(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(Unordered(self.0.clone())))
    }

    fn into_vec_asc(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.clone()))
    }

    fn into_vec_desc(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.iter().rev().copied().collect()))
    }
}
