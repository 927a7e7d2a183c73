//! A reference model and strategies for roaring's `RoaringBitmap`, for proptest-state-machine.

use std::collections::BTreeSet;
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
    Insert => insert(value: i64),
    InsertRange => insert_range(first: i64, last: i64),
    TryPush => try_push(value: i64),
    Extend => extend(more: Vec<i64>),
    Remove => remove(value: i64),
    RemoveRange => remove_range(first: i64, last: i64),
    RemoveSmallest => remove_smallest(n: i64),
    RemoveBiggest => remove_biggest(n: i64),
    Clear => clear(),
    Optimize => optimize(),
    SwapWithOther => swap_with_other(),
    UnionWith => union_with(),
    IntersectWith => intersect_with(),
    DifferenceWith => difference_with(),
    SymmetricDifferenceWith => symmetric_difference_with(),
    Contains => contains(value: i64),
    ContainsRange => contains_range(first: i64, last: i64),
    RangeCardinality => range_cardinality(first: i64, last: i64),
    Len => len(),
    IsEmpty => is_empty(),
    Min => min(),
    Max => max(),
    Rank => rank(value: i64),
    Select => select(n: i64),
    Iter => iter(),
    IterRev => iter_rev(),
    IsSubset => is_subset(),
    IsDisjoint => is_disjoint(),
    IntersectionLen => intersection_len(),
    EqualsOther => equals_other(),
}

const GREATEST: i64 = u32::MAX as i64;

/// Small values, those around the end of the first container, and the greatest.
fn value() -> impl Strategy<Value = i64> {
    prop_oneof![4 => 0..64_i64, 1 => 65_520..65_552_i64, 1 => GREATEST - 16..=GREATEST]
}

fn short_range() -> impl Strategy<Value = (i64, i64)> {
    (value(), -1..20_i64).prop_map(|(first, more)| (first, (first + more).clamp(0, GREATEST)))
}

pub fn calls(model: &Model) -> BoxedStrategy<Call> {
    use Call::*;
    let range = || prop_oneof![3 => short_range(), 1 => (value(), value())];
    let count = || 0..=model.values.len() as i64 + 1;
    let on_two = vec![UnionWith(), IntersectWith(), DifferenceWith(), SymmetricDifferenceWith()];
    let queries = vec![Len(), IsEmpty(), Min(), Max(), IterRev()];
    let comparisons = vec![IsSubset(), IsDisjoint(), IntersectionLen(), EqualsOther()];
    prop_oneof![
        8 => value().prop_map(Insert),
        6 => short_range().prop_map(|(first, last)| InsertRange(first, last)),
        2 => value().prop_map(TryPush),
        2 => vec(value(), 0..8).prop_map(Extend),
        3 => value().prop_map(Remove),
        2 => range().prop_map(|(first, last)| RemoveRange(first, last)),
        1 => count().prop_map(RemoveSmallest),
        1 => count().prop_map(RemoveBiggest),
        1 => Just(Clear()),
        2 => Just(Optimize()),
        3 => Just(SwapWithOther()),
        4 => select(on_two),
        1 => value().prop_map(Contains),
        1 => range().prop_map(|(first, last)| ContainsRange(first, last)),
        1 => range().prop_map(|(first, last)| RangeCardinality(first, last)),
        1 => value().prop_map(Rank),
        1 => count().prop_map(Select),
        5 => select(queries),
        4 => select(comparisons),
    ]
    .boxed()
}

pub fn allows(_: &Model, call: &Call) -> bool {
    !matches!(call, Call::InsertRange(first, last) if last - first >= constants::LONGEST_INSERT)
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    values: BTreeSet<i64>,
    other: BTreeSet<i64>,
}

impl Model {
    fn count(&self, first: i64, last: i64) -> i64 {
        self.values.range(first..).take_while(|&&value| value <= last).count() as i64
    }
}

fn returning<T>(value: T) -> Answer<T> {
    Ok(Reply::returning(value))
}

impl Driver for Model {
    fn insert(&mut self, value: i64) -> Answer<bool> {
        returning(self.values.insert(value))
    }

    fn insert_range(&mut self, first: i64, last: i64) -> Answer<i64> {
        returning((first..=last).filter(|&value| self.values.insert(value)).count() as i64)
    }

    fn try_push(&mut self, value: i64) -> Answer<bool> {
        returning(self.values.last() < Some(&value) && self.values.insert(value))
    }

    fn extend(&mut self, more: Vec<i64>) -> Answer {
        self.values.extend(more);
        Ok(Reply::new())
    }

    fn remove(&mut self, value: i64) -> Answer<bool> {
        returning(self.values.remove(&value))
    }

    fn remove_range(&mut self, first: i64, last: i64) -> Answer<i64> {
        let count = self.count(first, last);
        self.values.retain(|value| !(first..=last).contains(value));
        returning(count)
    }

    fn remove_smallest(&mut self, n: i64) -> Answer {
        self.values = self.values.iter().skip(n as usize).copied().collect();
        Ok(Reply::new())
    }

    fn remove_biggest(&mut self, n: i64) -> Answer {
        self.values = self.values.iter().rev().skip(n as usize).copied().collect();
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.values.clear();
        Ok(Reply::new())
    }

    fn optimize(&mut self) -> Answer {
        Ok(Reply::new())
    }

    fn swap_with_other(&mut self) -> Answer {
        std::mem::swap(&mut self.values, &mut self.other);
        Ok(Reply::new())
    }

    fn union_with(&mut self) -> Answer {
        self.values = &self.values | &self.other;
        Ok(Reply::new())
    }

    fn intersect_with(&mut self) -> Answer {
        self.values = &self.values & &self.other;
        Ok(Reply::new())
    }

    fn difference_with(&mut self) -> Answer {
        self.values = &self.values - &self.other;
        Ok(Reply::new())
    }

    fn symmetric_difference_with(&mut self) -> Answer {
        self.values = &self.values ^ &self.other;
        Ok(Reply::new())
    }

    fn contains(&mut self, value: i64) -> Answer<bool> {
        returning(self.values.contains(&value))
    }

    fn contains_range(&mut self, first: i64, last: i64) -> Answer<bool> {
        returning((first..=last).all(|value| self.values.contains(&value)))
    }

    fn range_cardinality(&mut self, first: i64, last: i64) -> Answer<i64> {
        returning(self.count(first, last))
    }

    fn len(&mut self) -> Answer<i64> {
        returning(self.values.len() as i64)
    }

    fn is_empty(&mut self) -> Answer<bool> {
        returning(self.values.is_empty())
    }

    fn min(&mut self) -> Answer<Option<i64>> {
        returning(self.values.first().copied())
    }

    fn max(&mut self) -> Answer<Option<i64>> {
        returning(self.values.last().copied())
    }

    fn rank(&mut self, value: i64) -> Answer<i64> {
        returning(self.count(0, value))
    }

    fn select(&mut self, n: i64) -> Answer<Option<i64>> {
        returning(self.values.iter().nth(n as usize).copied())
    }

    fn iter(&mut self) -> Answer<Vec<i64>> {
        returning(self.values.iter().copied().collect())
    }

    fn iter_rev(&mut self) -> Answer<Vec<i64>> {
        returning(self.values.iter().rev().copied().collect())
    }

    fn is_subset(&mut self) -> Answer<bool> {
        returning(self.values.is_subset(&self.other))
    }

    fn is_disjoint(&mut self) -> Answer<bool> {
        returning(self.values.is_disjoint(&self.other))
    }

    fn intersection_len(&mut self) -> Answer<i64> {
        returning(self.values.intersection(&self.other).count() as i64)
    }

    fn equals_other(&mut self) -> Answer<bool> {
        returning(self.values == self.other)
    }
}
