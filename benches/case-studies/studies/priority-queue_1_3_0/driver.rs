//! Connects the generated tests to priority-queue's `DoublePriorityQueue`.

use super::interface::*;
use priority_queue::DoublePriorityQueue;

struct System(DoublePriorityQueue<i64, i64>);

pub fn start() -> impl Driver {
    System(DoublePriorityQueue::new())
}

fn entry((item, priority): (i64, i64)) -> Entry {
    Entry { item, priority }
}

impl System {
    fn sorted_priorities(&self) -> impl DoubleEndedIterator<Item = i64> {
        self.0.clone().into_sorted_iter().map(|pair| pair.1)
    }
}

impl Driver for System {
    fn push(&mut self, item: i64, priority: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.push(item, priority)))
    }

    fn push_increase(&mut self, item: i64, priority: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.push_increase(item, priority)))
    }

    fn push_decrease(&mut self, item: i64, priority: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.push_decrease(item, priority)))
    }

    fn change_priority(&mut self, item: i64, priority: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.change_priority(&item, priority)))
    }

    fn remove(&mut self, item: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.remove(&item).map(|pair| pair.1)))
    }

    fn pop_min(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.pop_min().map(entry)))
    }

    fn pop_max(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.pop_max().map(entry)))
    }

    fn clear(&mut self) -> Answer {
        self.0.clear();
        Ok(Reply::new())
    }

    fn peek_min(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.peek_min().map(|pair| *pair.1)))
    }

    fn peek_max(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.peek_max().map(|pair| *pair.1)))
    }

    fn get_priority(&mut self, item: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.get_priority(&item).copied()))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0.is_empty()))
    }

    fn iter(&mut self) -> Answer<Unordered<(i64, i64)>> {
        let pairs = self.0.iter().map(|(&item, &priority)| (item, priority));
        Ok(Reply::returning(pairs.collect()))
    }

    fn ascending(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.sorted_priorities().collect()))
    }

    fn descending(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.sorted_priorities().rev().collect()))
    }
}
