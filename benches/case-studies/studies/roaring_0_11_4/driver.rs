//! Connects the generated tests to roaring's `RoaringBitmap`.

use std::ops::RangeInclusive;

use super::interface::*;
use roaring::RoaringBitmap;

#[derive(Default)]
struct System {
    values: RoaringBitmap,
    other: RoaringBitmap,
}

pub fn start() -> impl Driver {
    System::default()
}

fn returning<T>(value: T) -> Answer<T> {
    Ok(Reply::returning(value))
}

fn range(first: i64, last: i64) -> RangeInclusive<u32> {
    first as u32..=last as u32
}

impl Driver for System {
    fn insert(&mut self, value: i64) -> Answer<bool> {
        returning(self.values.insert(value as u32))
    }

    fn insert_range(&mut self, first: i64, last: i64) -> Answer<i64> {
        returning(self.values.insert_range(range(first, last)) as i64)
    }

    fn try_push(&mut self, value: i64) -> Answer<bool> {
        returning(self.values.try_push(value as u32).is_ok())
    }

    fn extend(&mut self, more: Vec<i64>) -> Answer {
        self.values.extend(more.into_iter().map(|value| value as u32));
        Ok(Reply::new())
    }

    fn remove(&mut self, value: i64) -> Answer<bool> {
        returning(self.values.remove(value as u32))
    }

    fn remove_range(&mut self, first: i64, last: i64) -> Answer<i64> {
        returning(self.values.remove_range(range(first, last)) as i64)
    }

    fn remove_smallest(&mut self, n: i64) -> Answer {
        self.values.remove_smallest(n as u64);
        Ok(Reply::new())
    }

    fn remove_biggest(&mut self, n: i64) -> Answer {
        self.values.remove_biggest(n as u64);
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.values.clear();
        Ok(Reply::new())
    }

    fn optimize(&mut self) -> Answer {
        self.values.optimize();
        Ok(Reply::new())
    }

    fn swap_with_other(&mut self) -> Answer {
        std::mem::swap(&mut self.values, &mut self.other);
        Ok(Reply::new())
    }

    fn union_with(&mut self) -> Answer {
        self.values |= &self.other;
        Ok(Reply::new())
    }

    fn intersect_with(&mut self) -> Answer {
        self.values &= &self.other;
        Ok(Reply::new())
    }

    fn difference_with(&mut self) -> Answer {
        self.values -= &self.other;
        Ok(Reply::new())
    }

    fn symmetric_difference_with(&mut self) -> Answer {
        self.values ^= &self.other;
        Ok(Reply::new())
    }

    fn contains(&mut self, value: i64) -> Answer<bool> {
        returning(self.values.contains(value as u32))
    }

    fn contains_range(&mut self, first: i64, last: i64) -> Answer<bool> {
        returning(self.values.contains_range(range(first, last)))
    }

    fn range_cardinality(&mut self, first: i64, last: i64) -> Answer<i64> {
        returning(self.values.range_cardinality(range(first, last)) as i64)
    }

    fn len(&mut self) -> Answer<i64> {
        returning(self.values.len() as i64)
    }

    fn is_empty(&mut self) -> Answer<bool> {
        returning(self.values.is_empty())
    }

    fn min(&mut self) -> Answer<Option<i64>> {
        returning(self.values.min().map(i64::from))
    }

    fn max(&mut self) -> Answer<Option<i64>> {
        returning(self.values.max().map(i64::from))
    }

    fn rank(&mut self, value: i64) -> Answer<i64> {
        returning(self.values.rank(value as u32) as i64)
    }

    fn select(&mut self, n: i64) -> Answer<Option<i64>> {
        returning(self.values.select(n as u32).map(i64::from))
    }

    fn iter(&mut self) -> Answer<Vec<i64>> {
        returning(self.values.iter().map(i64::from).collect())
    }

    fn iter_rev(&mut self) -> Answer<Vec<i64>> {
        returning(self.values.iter().rev().map(i64::from).collect())
    }

    fn is_subset(&mut self) -> Answer<bool> {
        returning(self.values.is_subset(&self.other))
    }

    fn is_disjoint(&mut self) -> Answer<bool> {
        returning(self.values.is_disjoint(&self.other))
    }

    fn intersection_len(&mut self) -> Answer<i64> {
        returning(self.values.intersection_len(&self.other) as i64)
    }

    fn equals_other(&mut self) -> Answer<bool> {
        returning(self.values == self.other)
    }
}
