//! Connects the generated tests to heapless's `Deque`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::interface::*;
use heapless::Deque;

struct System(Deque<i64, { constants::CAPACITY as usize }>);

pub fn start() -> impl Driver {
    System(Deque::new())
}

fn returning<T>(value: T) -> Answer<T> {
    Ok(Reply::returning(value))
}

/// A documented panic is a refusal.
fn guarded<T>(call: impl FnOnce() -> Answer<T>) -> Answer<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(Refused))
}

impl Driver for System {
    fn push_back(&mut self, item: i64) -> Answer<Option<i64>> {
        returning(self.0.push_back(item).err())
    }

    fn push_front(&mut self, item: i64) -> Answer<Option<i64>> {
        returning(self.0.push_front(item).err())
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
        guarded(|| {
            self.0.swap(i as usize, j as usize);
            Ok(Reply::new())
        })
    }

    fn swap_remove_back(&mut self, index: i64) -> Answer<Option<i64>> {
        returning(self.0.swap_remove_back(index as usize))
    }

    fn swap_remove_front(&mut self, index: i64) -> Answer<Option<i64>> {
        returning(self.0.swap_remove_front(index as usize))
    }

    fn make_contiguous(&mut self) -> Answer<Vec<i64>> {
        returning(self.0.make_contiguous().to_vec())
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
        returning(self.0.is_full())
    }

    fn iter(&mut self) -> Answer<Vec<i64>> {
        returning(self.0.iter().copied().collect())
    }

    fn iter_rev(&mut self) -> Answer<Vec<i64>> {
        returning(self.0.iter().rev().copied().collect())
    }

    fn as_slices(&mut self) -> Answer<Vec<i64>> {
        let (front, back) = self.0.as_slices();
        returning([front, back].concat())
    }

    fn cloned(&mut self) -> Answer<Vec<i64>> {
        returning(self.0.clone().into_iter().collect())
    }
}
