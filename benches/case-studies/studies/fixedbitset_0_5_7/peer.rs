//! A reference model and strategies for fixedbitset's `FixedBitSet`, for proptest-state-machine.

use std::collections::BTreeSet;
use std::ops::Range;
use std::ops::RangeInclusive;

use super::interface::*;
use proptest::prelude::*;
use proptest::sample::select;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::Ones()];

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
    WithCapacity => with_capacity(size: i64),
    Grow => grow(size: i64),
    GrowAndInsert => grow_and_insert(bit: i64),
    Put => put(bit: i64),
    Set => set(bit: i64, enabled: bool),
    Toggle => toggle(bit: i64),
    SetRange => set_range(start: i64, end: i64, enabled: bool),
    ToggleRange => toggle_range(start: i64, end: i64),
    Clear => clear(),
    SwapWithOther => swap_with_other(),
    UnionWith => union_with(),
    IntersectWith => intersect_with(),
    DifferenceWith => difference_with(),
    SymmetricDifferenceWith => symmetric_difference_with(),
    Len => len(),
    IsClear => is_clear(),
    IsFull => is_full(),
    Contains => contains(bit: i64),
    CountOnes => count_ones(start: i64, end: i64),
    ContainsAnyInRange => contains_any_in_range(start: i64, end: i64),
    Minimum => minimum(),
    Maximum => maximum(),
    Ones => ones(),
    Zeroes => zeroes(),
    UnionCount => union_count(),
    IntersectionCount => intersection_count(),
    DifferenceCount => difference_count(),
    SymmetricDifferenceCount => symmetric_difference_count(),
    IsSubset => is_subset(),
    IsDisjoint => is_disjoint(),
}

pub fn calls(model: &Model) -> BoxedStrategy<Call> {
    use Call::*;
    let size = || 0..=constants::MOST_BITS;
    let bit = || 0..=model.length + 1;
    let ordered = || (bit(), bit()).prop_map(|(a, b)| (a.min(b), a.max(b)));
    let range = || prop_oneof![9 => ordered(), 1 => (bit(), bit())];
    let on_two = vec![UnionWith(), IntersectWith(), DifferenceWith(), SymmetricDifferenceWith()];
    let queries = vec![Len(), IsClear(), IsFull(), Minimum(), Maximum(), Zeroes()];
    let counts =
        vec![UnionCount(), IntersectionCount(), DifferenceCount(), SymmetricDifferenceCount()];
    prop_oneof![
        1 => size().prop_map(WithCapacity),
        2 => size().prop_map(Grow),
        3 => (0..constants::MOST_BITS).prop_map(GrowAndInsert),
        4 => bit().prop_map(Put),
        3 => (bit(), any::<bool>()).prop_map(|(bit, enabled)| Set(bit, enabled)),
        3 => bit().prop_map(Toggle),
        3 => (range(), any::<bool>()).prop_map(|((start, end), on)| SetRange(start, end, on)),
        3 => range().prop_map(|(start, end)| ToggleRange(start, end)),
        1 => Just(Clear()),
        3 => Just(SwapWithOther()),
        4 => select(on_two),
        1 => bit().prop_map(Contains),
        1 => range().prop_map(|(start, end)| CountOnes(start, end)),
        1 => range().prop_map(|(start, end)| ContainsAnyInRange(start, end)),
        6 => select(queries),
        4 => select(counts),
        2 => select(vec![IsSubset(), IsDisjoint()]),
    ]
    .boxed()
}

pub fn allows(_: &Model, _: &Call) -> bool {
    true
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    length: i64,
    bits: BTreeSet<i64>,
    other_length: i64,
    other: BTreeSet<i64>,
}

impl Model {
    fn range(&self, start: i64, end: i64) -> Result<Range<i64>, Refused> {
        if start <= end && end <= self.length { Ok(start..end) } else { Err(Refused) }
    }
}

fn returning<T>(value: T) -> Answer<T> {
    Ok(Reply::returning(value))
}

impl Driver for Model {
    fn with_capacity(&mut self, size: i64) -> Answer {
        self.length = size;
        self.clear()
    }

    fn grow(&mut self, size: i64) -> Answer {
        self.length = self.length.max(size);
        Ok(Reply::new())
    }

    fn grow_and_insert(&mut self, bit: i64) -> Answer {
        self.bits.insert(bit);
        self.grow(bit + 1)
    }

    fn put(&mut self, bit: i64) -> Answer<bool> {
        self.range(bit, bit + 1)?;
        returning(!self.bits.insert(bit))
    }

    fn set(&mut self, bit: i64, enabled: bool) -> Answer {
        self.set_range(bit, bit + 1, enabled)
    }

    fn toggle(&mut self, bit: i64) -> Answer {
        self.toggle_range(bit, bit + 1)
    }

    fn set_range(&mut self, start: i64, end: i64, enabled: bool) -> Answer {
        let range = self.range(start, end)?;
        if enabled {
            self.bits.extend(range);
        } else {
            self.bits.retain(|bit| !range.contains(bit));
        }
        Ok(Reply::new())
    }

    fn toggle_range(&mut self, start: i64, end: i64) -> Answer {
        self.bits = &self.bits ^ &self.range(start, end)?.collect();
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.bits.clear();
        Ok(Reply::new())
    }

    fn swap_with_other(&mut self) -> Answer {
        std::mem::swap(&mut self.length, &mut self.other_length);
        std::mem::swap(&mut self.bits, &mut self.other);
        Ok(Reply::new())
    }

    fn union_with(&mut self) -> Answer {
        self.bits = &self.bits | &self.other;
        self.grow(self.other_length)
    }

    fn intersect_with(&mut self) -> Answer {
        self.bits = &self.bits & &self.other;
        Ok(Reply::new())
    }

    fn difference_with(&mut self) -> Answer {
        self.bits = &self.bits - &self.other;
        Ok(Reply::new())
    }

    fn symmetric_difference_with(&mut self) -> Answer {
        self.bits = &self.bits ^ &self.other;
        self.grow(self.other_length)
    }

    fn len(&mut self) -> Answer<i64> {
        returning(self.length)
    }

    fn is_clear(&mut self) -> Answer<bool> {
        returning(self.bits.is_empty())
    }

    fn is_full(&mut self) -> Answer<bool> {
        returning(self.bits.len() as i64 == self.length)
    }

    fn contains(&mut self, bit: i64) -> Answer<bool> {
        returning(self.bits.contains(&bit))
    }

    fn count_ones(&mut self, start: i64, end: i64) -> Answer<i64> {
        returning(self.bits.range(self.range(start, end)?).count() as i64)
    }

    fn contains_any_in_range(&mut self, start: i64, end: i64) -> Answer<bool> {
        returning(self.range(start, end)?.any(|bit| self.bits.contains(&bit)))
    }

    fn minimum(&mut self) -> Answer<Option<i64>> {
        returning(self.bits.first().copied())
    }

    fn maximum(&mut self) -> Answer<Option<i64>> {
        returning(self.bits.last().copied())
    }

    fn ones(&mut self) -> Answer<Vec<i64>> {
        returning(self.bits.iter().copied().collect())
    }

    fn zeroes(&mut self) -> Answer<Vec<i64>> {
        returning((0..self.length).filter(|bit| !self.bits.contains(bit)).collect())
    }

    fn union_count(&mut self) -> Answer<i64> {
        returning(self.bits.union(&self.other).count() as i64)
    }

    fn intersection_count(&mut self) -> Answer<i64> {
        returning(self.bits.intersection(&self.other).count() as i64)
    }

    fn difference_count(&mut self) -> Answer<i64> {
        returning(self.bits.difference(&self.other).count() as i64)
    }

    fn symmetric_difference_count(&mut self) -> Answer<i64> {
        returning(self.bits.symmetric_difference(&self.other).count() as i64)
    }

    fn is_subset(&mut self) -> Answer<bool> {
        returning(self.bits.is_subset(&self.other))
    }

    fn is_disjoint(&mut self) -> Answer<bool> {
        returning(self.bits.is_disjoint(&self.other))
    }
}
