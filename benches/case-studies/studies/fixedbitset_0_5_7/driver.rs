//! Connects the generated tests to fixedbitset's `FixedBitSet`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::interface::*;
use fixedbitset::FixedBitSet;

#[derive(Default)]
struct System {
    bits: FixedBitSet,
    other: FixedBitSet,
}

pub fn start() -> impl Driver {
    System::default()
}

fn returning<T>(value: T) -> Answer<T> {
    Ok(Reply::returning(value))
}

/// A documented panic is a refusal.
fn guarded<T>(call: impl FnOnce() -> Answer<T>) -> Answer<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(Refused))
}

impl Driver for System {
    fn with_capacity(&mut self, size: i64) -> Answer {
        self.bits = FixedBitSet::with_capacity(size as usize);
        Ok(Reply::new())
    }

    fn grow(&mut self, size: i64) -> Answer {
        self.bits.grow(size as usize);
        Ok(Reply::new())
    }

    fn grow_and_insert(&mut self, bit: i64) -> Answer {
        self.bits.grow_and_insert(bit as usize);
        Ok(Reply::new())
    }

    fn put(&mut self, bit: i64) -> Answer<bool> {
        guarded(|| returning(self.bits.put(bit as usize)))
    }

    fn set(&mut self, bit: i64, enabled: bool) -> Answer {
        guarded(|| {
            self.bits.set(bit as usize, enabled);
            Ok(Reply::new())
        })
    }

    fn toggle(&mut self, bit: i64) -> Answer {
        guarded(|| {
            self.bits.toggle(bit as usize);
            Ok(Reply::new())
        })
    }

    fn set_range(&mut self, start: i64, end: i64, enabled: bool) -> Answer {
        guarded(|| {
            self.bits.set_range(start as usize..end as usize, enabled);
            Ok(Reply::new())
        })
    }

    fn toggle_range(&mut self, start: i64, end: i64) -> Answer {
        guarded(|| {
            self.bits.toggle_range(start as usize..end as usize);
            Ok(Reply::new())
        })
    }

    fn clear(&mut self) -> Answer {
        self.bits.clear();
        Ok(Reply::new())
    }

    fn swap_with_other(&mut self) -> Answer {
        std::mem::swap(&mut self.bits, &mut self.other);
        Ok(Reply::new())
    }

    fn union_with(&mut self) -> Answer {
        self.bits.union_with(&self.other);
        Ok(Reply::new())
    }

    fn intersect_with(&mut self) -> Answer {
        self.bits.intersect_with(&self.other);
        Ok(Reply::new())
    }

    fn difference_with(&mut self) -> Answer {
        self.bits.difference_with(&self.other);
        Ok(Reply::new())
    }

    fn symmetric_difference_with(&mut self) -> Answer {
        self.bits.symmetric_difference_with(&self.other);
        Ok(Reply::new())
    }

    fn len(&mut self) -> Answer<i64> {
        returning(self.bits.len() as i64)
    }

    fn is_clear(&mut self) -> Answer<bool> {
        returning(self.bits.is_clear())
    }

    fn is_full(&mut self) -> Answer<bool> {
        returning(self.bits.is_full())
    }

    fn contains(&mut self, bit: i64) -> Answer<bool> {
        returning(self.bits.contains(bit as usize))
    }

    fn count_ones(&mut self, start: i64, end: i64) -> Answer<i64> {
        guarded(|| returning(self.bits.count_ones(start as usize..end as usize) as i64))
    }

    fn contains_any_in_range(&mut self, start: i64, end: i64) -> Answer<bool> {
        guarded(|| returning(self.bits.contains_any_in_range(start as usize..end as usize)))
    }

    fn minimum(&mut self) -> Answer<Option<i64>> {
        returning(self.bits.minimum().map(|bit| bit as i64))
    }

    fn maximum(&mut self) -> Answer<Option<i64>> {
        returning(self.bits.maximum().map(|bit| bit as i64))
    }

    fn ones(&mut self) -> Answer<Vec<i64>> {
        returning(self.bits.ones().map(|bit| bit as i64).collect())
    }

    fn zeroes(&mut self) -> Answer<Vec<i64>> {
        returning(self.bits.zeroes().map(|bit| bit as i64).collect())
    }

    fn union_count(&mut self) -> Answer<i64> {
        returning(self.bits.union_count(&self.other) as i64)
    }

    fn intersection_count(&mut self) -> Answer<i64> {
        returning(self.bits.intersection_count(&self.other) as i64)
    }

    fn difference_count(&mut self) -> Answer<i64> {
        returning(self.bits.difference_count(&self.other) as i64)
    }

    fn symmetric_difference_count(&mut self) -> Answer<i64> {
        returning(self.bits.symmetric_difference_count(&self.other) as i64)
    }

    fn is_subset(&mut self) -> Answer<bool> {
        returning(self.bits.is_subset(&self.other))
    }

    fn is_disjoint(&mut self) -> Answer<bool> {
        returning(self.bits.is_disjoint(&self.other))
    }
}
