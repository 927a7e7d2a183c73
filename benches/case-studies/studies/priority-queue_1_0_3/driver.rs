//! Connects the generated tests to priority-queue's `PriorityQueue`.

use super::interface::*;
use priority_queue::PriorityQueue;

#[derive(Default)]
struct System(PriorityQueue<i64, i64>, PriorityQueue<i64, i64>);

pub fn start() -> impl Driver {
    System::default()
}

fn entry((item, priority): (i64, i64)) -> Entry {
    Entry { item, priority }
}

fn pairs(entries: Vec<Entry>) -> Vec<(i64, i64)> {
    entries.into_iter().map(|e| (e.item, e.priority)).collect()
}

impl Driver for System {
    fn push(&mut self, item: i64, p: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.push(item, p)))
    }

    fn push_increase(&mut self, item: i64, p: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.push_increase(item, p)))
    }

    fn push_decrease(&mut self, item: i64, p: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.push_decrease(item, p)))
    }

    fn change_priority(&mut self, item: i64, p: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.change_priority(&item, p)))
    }

    fn change_priority_by(&mut self, item: i64, delta: i64) -> Answer {
        self.0.change_priority_by(&item, |p| *p += delta);
        Ok(Reply::new())
    }

    fn remove(&mut self, item: i64) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.remove(&item).map(entry)))
    }

    fn pop(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.pop().map(entry)))
    }

    fn invert_all(&mut self) -> Answer {
        self.0.iter_mut().for_each(|(_, p)| *p = !*p);
        Ok(Reply::new())
    }

    fn extend(&mut self, entries: Vec<Entry>) -> Answer {
        self.0.extend(pairs(entries));
        Ok(Reply::new())
    }

    fn from_iter(&mut self, entries: Vec<Entry>) -> Answer {
        self.0 = pairs(entries).into_iter().collect();
        Ok(Reply::new())
    }

    fn from_vec(&mut self, entries: Vec<Entry>) -> Answer {
        self.0 = pairs(entries).into();
        Ok(Reply::new())
    }

    // Both releases leave the emptied queue with its old `len`: another bug, which `clear` hides.
    fn append(&mut self) -> Answer {
        self.0.append(&mut self.1);
        self.1.clear();
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.0.clear();
        Ok(Reply::new())
    }

    fn shrink_to_fit(&mut self) -> Answer {
        self.0.shrink_to_fit();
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

    fn peek(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.peek().map(|pair| *pair.1)))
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
        Ok(Reply::returning(self.0.iter().map(|(i, p)| (*i, *p)).collect()))
    }

    fn into_vec(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(self.0.clone().into_vec().into_iter().collect()))
    }

    fn sorted_priorities(&mut self) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.clone().into_sorted_iter().map(|pair| pair.1).collect()))
    }

    fn equals_other(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0 == self.1))
    }
}
