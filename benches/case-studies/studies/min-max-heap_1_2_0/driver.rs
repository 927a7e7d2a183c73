//! Connects the generated tests to min-max-heap's `MinMaxHeap`.

use super::interface::*;
use min_max_heap::MinMaxHeap;

struct System(MinMaxHeap<i64>);

pub fn start() -> impl Driver {
    System(MinMaxHeap::new())
}

impl Driver for System {
    fn push(&mut self, item: i64) -> Answer {
        self.0.push(item);
        Ok(Reply::new())
    }

    fn pop_min(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.pop_min()))
    }

    fn pop_max(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.pop_max()))
    }

    fn push_pop_min(&mut self, item: i64) -> Answer<i64> {
        Ok(Reply::returning(self.0.push_pop_min(item)))
    }

    fn push_pop_max(&mut self, item: i64) -> Answer<i64> {
        Ok(Reply::returning(self.0.push_pop_max(item)))
    }

    fn replace_min(&mut self, item: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.replace_min(item)))
    }

    fn replace_max(&mut self, item: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.replace_max(item)))
    }

    fn extend(&mut self, list: Vec<i64>) -> Answer {
        self.0.extend(list);
        Ok(Reply::new())
    }

    fn from_vec(&mut self, list: Vec<i64>) -> Answer {
        self.0 = MinMaxHeap::from(list);
        Ok(Reply::new())
    }

    fn drain(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(self.0.drain().collect()))
    }

    fn drain_asc(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.drain_asc().collect()))
    }

    fn drain_desc(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.drain_desc().collect()))
    }

    fn clear(&mut self) -> Answer {
        self.0.clear();
        Ok(Reply::new())
    }

    fn reserve(&mut self, additional: i64) -> Answer {
        self.0.reserve(additional as usize);
        Ok(Reply::new())
    }

    fn shrink_to_fit(&mut self) -> Answer {
        self.0.shrink_to_fit();
        Ok(Reply::new())
    }

    fn clone_self(&mut self) -> Answer {
        self.0 = self.0.clone();
        Ok(Reply::new())
    }

    fn peek_min(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.peek_min().copied()))
    }

    fn peek_max(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.peek_max().copied()))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0.is_empty()))
    }

    fn iter(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(self.0.iter().copied().collect()))
    }

    fn into_vec(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(Unordered(self.0.clone().into_vec())))
    }

    fn into_vec_asc(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.clone().into_vec_asc()))
    }

    fn into_vec_desc(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.clone().into_vec_desc()))
    }
}
