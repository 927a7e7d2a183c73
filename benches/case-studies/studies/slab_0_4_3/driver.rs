//! Connects the generated tests to slab's `Slab`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::interface::*;
use slab::Slab;

struct System(Slab<i64>);

pub fn start() -> impl Driver {
    System(Slab::new())
}

/// A documented panic is a refusal.
fn guard<T>(call: impl FnOnce() -> Answer<T>) -> Answer<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(Refused))
}

fn pair((key, value): (usize, &i64)) -> (i64, i64) {
    (key as i64, *value)
}

impl Driver for System {
    fn insert(&mut self, value: i64) -> Answer<i64> {
        Ok(Reply::returning(self.0.insert(value) as i64))
    }

    fn vacant_entry_insert(&mut self, value: i64) -> Answer<i64> {
        let entry = self.0.vacant_entry();
        let key = entry.key();
        entry.insert(value);
        Ok(Reply::returning(key as i64))
    }

    fn remove(&mut self, key: i64) -> Answer<i64> {
        guard(|| Ok(Reply::returning(self.0.remove(key as usize))))
    }

    fn replace(&mut self, key: i64, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(
            self.0.get_mut(key as usize).map(|slot| std::mem::replace(slot, value)),
        ))
    }

    fn swap(&mut self, a: i64, b: i64) -> Answer<bool> {
        // Another bug, in both releases: a key past the last slot panics, and should give `None`.
        if !self.0.contains(a.max(b) as usize) {
            return Ok(Reply::returning(false));
        }
        Ok(Reply::returning(
            self.0.get2_mut(a as usize, b as usize).map(|(a, b)| std::mem::swap(a, b)).is_some(),
        ))
    }

    fn retain_below(&mut self, limit: i64) -> Answer {
        self.0.retain(|_, value| *value < limit);
        Ok(Reply::new())
    }

    fn drain(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(self.0.drain().collect()))
    }

    fn from_iter(&mut self, entries: Vec<Entry>) -> Answer {
        self.0 = entries.iter().map(|e| (e.key as usize, e.value)).collect();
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

    fn reserve(&mut self, additional: i64) -> Answer {
        self.0.reserve(additional as usize);
        Ok(Reply::new())
    }

    fn clone_self(&mut self) -> Answer {
        self.0 = self.0.clone();
        Ok(Reply::new())
    }

    fn compact_refusing(&mut self) -> Answer {
        self.0.compact(|_, _, _| false);
        Ok(Reply::new())
    }

    fn get(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.get(key as usize).copied()))
    }

    fn contains(&mut self, key: i64) -> Answer<bool> {
        Ok(Reply::returning(self.0.contains(key as usize)))
    }

    fn key_of(&mut self, key: i64) -> Answer<i64> {
        guard(|| Ok(Reply::returning(self.0.key_of(&self.0[key as usize]) as i64)))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0.is_empty()))
    }

    fn iter(&mut self) -> Answer<Unordered<(i64, i64)>> {
        Ok(Reply::returning(self.0.iter().map(pair).collect()))
    }

    fn iter_rev(&mut self) -> Answer<Unordered<(i64, i64)>> {
        Ok(Reply::returning(self.0.iter().rev().map(pair).collect()))
    }

    fn into_iter(&mut self) -> Answer<Unordered<(i64, i64)>> {
        Ok(Reply::returning(self.0.clone().into_iter().map(|(k, v)| pair((k, &v))).collect()))
    }
}
