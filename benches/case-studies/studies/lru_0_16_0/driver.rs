//! Connects the generated tests to lru's `LruCache`.

use std::mem::replace;
use std::num::NonZeroUsize;

use super::interface::*;
use lru::LruCache;

struct System(LruCache<i64, i64>);

pub fn start() -> impl Driver {
    System(LruCache::new(size(3)))
}

fn size(capacity: i64) -> NonZeroUsize {
    NonZeroUsize::new(capacity as usize).expect("a Size is positive")
}

fn entry((key, value): (i64, i64)) -> Entry {
    Entry { key, value }
}

fn copied((&key, &value): (&i64, &i64)) -> Entry {
    Entry { key, value }
}

impl Driver for System {
    fn create(&mut self, capacity: i64) -> Answer {
        self.0 = LruCache::new(size(capacity));
        Ok(Reply::new())
    }

    fn unbounded(&mut self) -> Answer {
        self.0 = LruCache::unbounded();
        Ok(Reply::new())
    }

    fn clone_self(&mut self) -> Answer {
        self.0 = self.0.clone();
        Ok(Reply::new())
    }

    fn put(&mut self, key: i64, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.put(key, value)))
    }

    fn push(&mut self, key: i64, value: i64) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.push(key, value).map(entry)))
    }

    fn get(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.get(&key).copied()))
    }

    fn get_key_value(&mut self, key: i64) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.get_key_value(&key).map(copied)))
    }

    fn get_mut(&mut self, key: i64, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.get_mut(&key).map(|held| replace(held, value))))
    }

    fn peek_mut(&mut self, key: i64, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.peek_mut(&key).map(|held| replace(held, value))))
    }

    fn get_or_insert(&mut self, key: i64, value: i64) -> Answer<i64> {
        Ok(Reply::returning(*self.0.get_or_insert(key, || value)))
    }

    fn try_get_or_insert(&mut self, key: i64, value: Option<i64>) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.try_get_or_insert(key, || value.ok_or(())).ok().copied()))
    }

    fn pop(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.pop(&key)))
    }

    fn pop_entry(&mut self, key: i64) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.pop_entry(&key).map(entry)))
    }

    fn pop_lru(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.pop_lru().map(entry)))
    }

    fn pop_mru(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.pop_mru().map(entry)))
    }

    fn promote(&mut self, key: i64) -> Answer<bool> {
        Ok(Reply::returning(self.0.promote(&key)))
    }

    fn demote(&mut self, key: i64) -> Answer<bool> {
        Ok(Reply::returning(self.0.demote(&key)))
    }

    fn resize(&mut self, capacity: i64) -> Answer {
        self.0.resize(size(capacity));
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.0.clear();
        Ok(Reply::new())
    }

    fn peek(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.peek(&key).copied()))
    }

    fn peek_lru(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.peek_lru().map(copied)))
    }

    fn peek_mru(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.peek_mru().map(copied)))
    }

    fn contains(&mut self, key: i64) -> Answer<bool> {
        Ok(Reply::returning(self.0.contains(&key)))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0.is_empty()))
    }

    fn cap(&mut self) -> Answer<Option<i64>> {
        let cap = self.0.cap();
        Ok(Reply::returning((cap != NonZeroUsize::MAX).then_some(cap.get() as i64)))
    }

    fn iter(&mut self) -> Answer<Vec<Entry>> {
        Ok(Reply::returning(self.0.iter().map(copied).collect()))
    }

    fn iter_rev(&mut self) -> Answer<Vec<Entry>> {
        Ok(Reply::returning(self.0.iter().rev().map(copied).collect()))
    }
}
