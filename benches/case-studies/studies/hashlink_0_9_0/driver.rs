//! Connects the generated tests to hashlink's `LruCache`.

use super::interface::*;
use hashlink::LruCache;

struct System(LruCache<i64, i64>);

pub fn start() -> impl Driver {
    System(LruCache::new(3))
}

fn entry((key, value): (i64, i64)) -> Entry {
    Entry { key, value }
}

impl Driver for System {
    fn insert(&mut self, key: i64, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.insert(key, value)))
    }

    fn get(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.get(&key).copied()))
    }

    fn remove(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.remove(&key)))
    }

    fn remove_lru(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.remove_lru().map(entry)))
    }

    fn set_capacity(&mut self, capacity: i64) -> Answer {
        self.0.set_capacity(capacity as usize);
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.0.clear();
        Ok(Reply::new())
    }

    fn peek(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.peek(&key).copied()))
    }

    fn contains_key(&mut self, key: i64) -> Answer<bool> {
        Ok(Reply::returning(self.0.contains_key(&key)))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0.is_empty()))
    }

    fn capacity(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.capacity() as i64))
    }

    fn iter(&mut self) -> Answer<Vec<Entry>> {
        let entries = self.0.iter().map(|(&key, &value)| Entry { key, value });
        Ok(Reply::returning(entries.collect()))
    }
}
