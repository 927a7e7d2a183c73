//! Connects the generated tests to circular-buffer's `CircularBuffer`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::interface::*;
use circular_buffer::CircularBuffer;

type Buffer = CircularBuffer<{ constants::CAPACITY as usize }, i64>;

struct System(Buffer, Buffer);

pub fn start() -> impl Driver {
    System(Buffer::new(), Buffer::new())
}

/// A documented panic is a refusal.
fn guard<T>(call: impl FnOnce() -> Answer<T>) -> Answer<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(Refused))
}

impl Driver for System {
    fn push_back(&mut self, item: i64) -> Answer {
        self.0.push_back(item);
        Ok(Reply::new())
    }

    fn push_front(&mut self, item: i64) -> Answer {
        self.0.push_front(item);
        Ok(Reply::new())
    }

    fn try_push_back(&mut self, item: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.try_push_back(item).err()))
    }

    fn try_push_front(&mut self, item: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.try_push_front(item).err()))
    }

    fn pop_back(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.pop_back()))
    }

    fn pop_front(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.pop_front()))
    }

    fn remove(&mut self, index: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.remove(index as usize)))
    }

    fn swap(&mut self, i: i64, j: i64) -> Answer {
        guard(|| {
            self.0.swap(i as usize, j as usize);
            Ok(Reply::new())
        })
    }

    fn swap_remove_back(&mut self, index: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.swap_remove_back(index as usize)))
    }

    fn swap_remove_front(&mut self, index: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.swap_remove_front(index as usize)))
    }

    fn replace(&mut self, index: i64, item: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(
            self.0.get_mut(index as usize).map(|slot| std::mem::replace(slot, item)),
        ))
    }

    fn drain(&mut self, start: i64, end: i64) -> Answer<Vec<i64>> {
        guard(|| Ok(Reply::returning(self.0.drain(start as usize..end as usize).collect())))
    }

    fn make_contiguous(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.make_contiguous().to_vec()))
    }

    fn truncate_back(&mut self, len: i64) -> Answer {
        self.0.truncate_back(len as usize);
        Ok(Reply::new())
    }

    fn truncate_front(&mut self, len: i64) -> Answer {
        self.0.truncate_front(len as usize);
        Ok(Reply::new())
    }

    fn extend_from_slice(&mut self, more: Vec<i64>) -> Answer {
        self.0.extend_from_slice(&more);
        Ok(Reply::new())
    }

    fn extend(&mut self, more: Vec<i64>) -> Answer {
        self.0.extend(more);
        Ok(Reply::new())
    }

    fn from_iter(&mut self, more: Vec<i64>) -> Answer {
        self.0 = more.into_iter().collect();
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.0.clear();
        Ok(Reply::new())
    }

    fn clone_to_other(&mut self) -> Answer {
        self.1 = self.0.clone();
        Ok(Reply::new())
    }

    fn swap_with_other(&mut self) -> Answer {
        std::mem::swap(&mut self.0, &mut self.1);
        Ok(Reply::new())
    }

    fn front(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.front().copied()))
    }

    fn back(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.back().copied()))
    }

    fn get(&mut self, index: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.get(index as usize).copied()))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0.is_empty()))
    }

    fn is_full(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0.is_full()))
    }

    fn iter(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.iter().copied().collect()))
    }

    fn iter_rev(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.iter().rev().copied().collect()))
    }

    fn into_iter(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.clone().into_iter().collect()))
    }

    fn as_slices(&mut self) -> Answer<Vec<i64>> {
        let (a, b) = self.0.as_slices();
        Ok(Reply::returning([a, b].concat()))
    }

    fn to_vec(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.to_vec()))
    }

    fn range(&mut self, start: i64, end: i64) -> Answer<Vec<i64>> {
        guard(|| {
            Ok(Reply::returning(self.0.range(start as usize..end as usize).copied().collect()))
        })
    }

    fn equals_other(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0 == self.1))
    }

    fn equals_slice(&mut self, slice: Vec<i64>) -> Answer<bool> {
        Ok(Reply::returning(self.0 == slice[..]))
    }

    fn cmp_other(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.cmp(&self.1) as i64))
    }
}
