//! A proptest-state-machine model of lru's `LruCache`.

use std::mem::replace;
use std::ops::RangeInclusive;

use proptest::prelude::*;

use super::interface::*;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::Iter];

#[derive(Clone, Debug)]
pub enum Call {
    Create(i64),
    Unbounded,
    CloneSelf,
    Put(i64, i64),
    Push(i64, i64),
    Get(i64),
    GetKeyValue(i64),
    GetMut(i64, i64),
    PeekMut(i64, i64),
    GetOrInsert(i64, i64),
    TryGetOrInsert(i64, Option<i64>),
    Pop(i64),
    PopEntry(i64),
    PopLru,
    PopMru,
    Promote(i64),
    Demote(i64),
    Resize(i64),
    Clear,
    Peek(i64),
    PeekLru,
    PeekMru,
    Contains(i64),
    Len,
    IsEmpty,
    Cap,
    Iter,
    IterRev,
}

pub fn calls(_: &Model) -> BoxedStrategy<Call> {
    let key = || 0..10_i64;
    let value = || 0..100_i64;
    let capacity = || 1..=16_i64;
    prop_oneof![
        1 => capacity().prop_map(Call::Create),
        1 => Just(Call::Unbounded),
        1 => Just(Call::CloneSelf),
        10 => (key(), value()).prop_map(|(a, b)| Call::Put(a, b)),
        6 => (key(), value()).prop_map(|(a, b)| Call::Push(a, b)),
        3 => key().prop_map(Call::Get),
        2 => key().prop_map(Call::GetKeyValue),
        2 => (key(), value()).prop_map(|(a, b)| Call::GetMut(a, b)),
        2 => (key(), value()).prop_map(|(a, b)| Call::PeekMut(a, b)),
        3 => (key(), value()).prop_map(|(a, b)| Call::GetOrInsert(a, b)),
        3 => (key(), prop::option::of(value())).prop_map(|(a, b)| Call::TryGetOrInsert(a, b)),
        2 => key().prop_map(Call::Pop),
        1 => key().prop_map(Call::PopEntry),
        1 => Just(Call::PopLru),
        1 => Just(Call::PopMru),
        2 => key().prop_map(Call::Promote),
        2 => key().prop_map(Call::Demote),
        2 => capacity().prop_map(Call::Resize),
        1 => Just(Call::Clear),
        1 => key().prop_map(Call::Peek),
        1 => Just(Call::PeekLru),
        1 => Just(Call::PeekMru),
        1 => key().prop_map(Call::Contains),
        1 => Just(Call::Len),
        1 => Just(Call::IsEmpty),
        1 => Just(Call::Cap),
        1 => Just(Call::Iter),
        1 => Just(Call::IterRev),
    ]
    .boxed()
}

pub fn allows(_: &Model, _: &Call) -> bool {
    true
}

pub fn agree(model: &mut Model, system: &mut impl Driver, call: &Call) -> bool {
    macro_rules! same {
        ($method:ident($($argument:expr),*)) => {
            Driver::$method(model, $($argument),*) == Driver::$method(system, $($argument),*)
        };
    }
    match call {
        Call::Create(capacity) => same!(create(*capacity)),
        Call::Unbounded => same!(unbounded()),
        Call::CloneSelf => same!(clone_self()),
        Call::Put(key, value) => same!(put(*key, *value)),
        Call::Push(key, value) => same!(push(*key, *value)),
        Call::Get(key) => same!(get(*key)),
        Call::GetKeyValue(key) => same!(get_key_value(*key)),
        Call::GetMut(key, value) => same!(get_mut(*key, *value)),
        Call::PeekMut(key, value) => same!(peek_mut(*key, *value)),
        Call::GetOrInsert(key, value) => same!(get_or_insert(*key, *value)),
        Call::TryGetOrInsert(key, value) => same!(try_get_or_insert(*key, *value)),
        Call::Pop(key) => same!(pop(*key)),
        Call::PopEntry(key) => same!(pop_entry(*key)),
        Call::PopLru => same!(pop_lru()),
        Call::PopMru => same!(pop_mru()),
        Call::Promote(key) => same!(promote(*key)),
        Call::Demote(key) => same!(demote(*key)),
        Call::Resize(capacity) => same!(resize(*capacity)),
        Call::Clear => same!(clear()),
        Call::Peek(key) => same!(peek(*key)),
        Call::PeekLru => same!(peek_lru()),
        Call::PeekMru => same!(peek_mru()),
        Call::Contains(key) => same!(contains(*key)),
        Call::Len => same!(len()),
        Call::IsEmpty => same!(is_empty()),
        Call::Cap => same!(cap()),
        Call::Iter => same!(iter()),
        Call::IterRev => same!(iter_rev()),
    }
}

#[derive(Clone, Debug)]
pub struct Model {
    limit: Option<usize>,
    /// From the least recently used to the most.
    entries: Vec<Entry>,
}

impl Default for Model {
    fn default() -> Self {
        Self { limit: Some(3), entries: Vec::new() }
    }
}

impl Model {
    fn find(&mut self, key: i64) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|entry| entry.key == key)
    }

    fn take(&mut self, key: i64) -> Option<Entry> {
        let index = self.entries.iter().position(|entry| entry.key == key)?;
        Some(self.entries.remove(index))
    }

    fn touch(&mut self, key: i64) -> Option<&mut Entry> {
        let entry = self.take(key)?;
        self.entries.push(entry);
        self.entries.last_mut()
    }

    /// Returns the entry that had to go.
    fn store(&mut self, key: i64, value: i64) -> Option<Entry> {
        let old = self.take(key);
        self.entries.push(Entry { key, value });
        let is_over = self.limit.is_some_and(|limit| self.entries.len() > limit);
        if is_over { Some(self.entries.remove(0)) } else { old }
    }

    fn fetch(&mut self, key: i64, fallback: Option<i64>) -> Option<i64> {
        let value = self.find(key).map(|entry| entry.value).or(fallback)?;
        self.store(key, value);
        Some(value)
    }
}

impl Driver for Model {
    fn create(&mut self, capacity: i64) -> Answer {
        *self = Self { limit: Some(capacity as usize), entries: Vec::new() };
        Ok(Reply::new())
    }

    fn unbounded(&mut self) -> Answer {
        *self = Self { limit: None, entries: Vec::new() };
        Ok(Reply::new())
    }

    fn clone_self(&mut self) -> Answer {
        Ok(Reply::new())
    }

    fn put(&mut self, key: i64, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(
            self.store(key, value).filter(|old| old.key == key).map(|old| old.value),
        ))
    }

    fn push(&mut self, key: i64, value: i64) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.store(key, value)))
    }

    fn get(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.fetch(key, None)))
    }

    fn get_key_value(&mut self, key: i64) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.touch(key).cloned()))
    }

    fn get_mut(&mut self, key: i64, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.touch(key).map(|entry| replace(&mut entry.value, value))))
    }

    fn peek_mut(&mut self, key: i64, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.find(key).map(|entry| replace(&mut entry.value, value))))
    }

    fn get_or_insert(&mut self, key: i64, value: i64) -> Answer<i64> {
        Ok(Reply::returning(self.fetch(key, Some(value)).unwrap_or(value)))
    }

    fn try_get_or_insert(&mut self, key: i64, value: Option<i64>) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.fetch(key, value)))
    }

    fn pop(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.take(key).map(|entry| entry.value)))
    }

    fn pop_entry(&mut self, key: i64) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.take(key)))
    }

    fn pop_lru(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning((!self.entries.is_empty()).then(|| self.entries.remove(0))))
    }

    fn pop_mru(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.entries.pop()))
    }

    fn promote(&mut self, key: i64) -> Answer<bool> {
        Ok(Reply::returning(self.touch(key).is_some()))
    }

    fn demote(&mut self, key: i64) -> Answer<bool> {
        Ok(Reply::returning(self.take(key).map(|entry| self.entries.insert(0, entry)).is_some()))
    }

    fn resize(&mut self, capacity: i64) -> Answer {
        self.limit = Some(capacity as usize);
        self.entries.drain(..self.entries.len().saturating_sub(capacity as usize));
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.entries.clear();
        Ok(Reply::new())
    }

    fn peek(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.find(key).map(|entry| entry.value)))
    }

    fn peek_lru(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.entries.first().cloned()))
    }

    fn peek_mru(&mut self) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.entries.last().cloned()))
    }

    fn contains(&mut self, key: i64) -> Answer<bool> {
        Ok(Reply::returning(self.find(key).is_some()))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.entries.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.entries.is_empty()))
    }

    fn cap(&mut self) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.limit.map(|limit| limit as i64)))
    }

    fn iter(&mut self) -> Answer<Vec<Entry>> {
        Ok(Reply::returning(self.entries.iter().rev().cloned().collect()))
    }

    fn iter_rev(&mut self) -> Answer<Vec<Entry>> {
        Ok(Reply::returning(self.entries.clone()))
    }
}
