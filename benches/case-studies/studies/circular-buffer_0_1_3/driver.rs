//! Connects the generated tests to circular-buffer's `CircularBuffer`.

use super::interface::*;
use circular_buffer::CircularBuffer;

struct System(CircularBuffer<{ constants::CAPACITY as usize }, i64>);

pub fn start() -> impl Driver {
    System(CircularBuffer::new())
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
        self.0.swap(i as usize, j as usize);
        Ok(Reply::new())
    }

    fn swap_remove_back(&mut self, index: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.swap_remove_back(index as usize)))
    }

    fn swap_remove_front(&mut self, index: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.swap_remove_front(index as usize)))
    }

    fn truncate_back(&mut self, len: i64) -> Answer {
        self.0.truncate_back(len as usize);
        Ok(Reply::new())
    }

    fn truncate_front(&mut self, len: i64) -> Answer {
        self.0.truncate_front(len as usize);
        Ok(Reply::new())
    }

    fn extend_from_slice(&mut self, other: Vec<i64>) -> Answer {
        self.0.extend_from_slice(&other);
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.0.clear();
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

    fn to_vec(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.to_vec()))
    }

    fn range(&mut self, start: i64, end: i64) -> Answer<Vec<i64>> {
        let items = self.0.range(start as usize..end as usize);
        Ok(Reply::returning(items.copied().collect()))
    }
}
