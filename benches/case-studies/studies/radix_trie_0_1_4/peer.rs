//! A proptest-state-machine model of radix_trie's `Trie`.

use std::collections::BTreeMap;
use std::mem::replace;
use std::ops::RangeInclusive;

use proptest::prelude::*;

use super::interface::*;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::Iter];

#[derive(Clone, Debug)]
pub enum Call {
    Insert(String, i64),
    Remove(String),
    GetMut(String, i64),
    MapWithDefault(String, i64, i64),
    SubtrieInsert(String, String, i64),
    FromIter(Vec<Entry>),
    Get(String),
    GetAncestor(String),
    GetAncestorValue(String),
    GetRawDescendant(String),
    Subtrie(String),
    SubtrieLen(String),
    SubtrieGet(String, String),
    Len,
    IsEmpty,
    Iter,
    Keys,
    Values,
}

pub fn calls(model: &Model) -> BoxedStrategy<Call> {
    let key = || "[abc]{0,3}";
    let value = || 0..100_i64;
    let entry = || (key(), value()).prop_map(|(key, value)| Entry { key, value });
    let list = || prop::collection::vec(entry(), 0..6);
    let keys = Vec::from_iter(model.0.keys().cloned());
    let held =
        || if keys.is_empty() { key().boxed() } else { prop::sample::select(keys.clone()).boxed() };
    let likely = || prop_oneof![held(), key()];
    prop_oneof![
        12 => (key(), value()).prop_map(|(a, b)| Call::Insert(a, b)),
        5 => likely().prop_map(Call::Remove),
        2 => (likely(), value()).prop_map(|(a, b)| Call::GetMut(a, b)),
        3 => (key(), value(), value()).prop_map(|(a, b, c)| Call::MapWithDefault(a, b, c)),
        2 => (held(), key(), value()).prop_map(|(a, b, c)| Call::SubtrieInsert(a, b, c)),
        1 => list().prop_map(Call::FromIter),
        2 => likely().prop_map(Call::Get),
        2 => key().prop_map(Call::GetAncestor),
        1 => key().prop_map(Call::GetAncestorValue),
        2 => key().prop_map(Call::GetRawDescendant),
        1 => held().prop_map(Call::Subtrie),
        1 => held().prop_map(Call::SubtrieLen),
        1 => (held(), key()).prop_map(|(a, b)| Call::SubtrieGet(a, b)),
        1 => Just(Call::Len),
        1 => Just(Call::IsEmpty),
        1 => Just(Call::Iter),
        1 => Just(Call::Keys),
        1 => Just(Call::Values),
    ]
    .boxed()
}

pub fn allows(model: &Model, call: &Call) -> bool {
    match call {
        Call::SubtrieInsert(root, ..)
        | Call::SubtrieGet(root, _)
        | Call::Subtrie(root)
        | Call::SubtrieLen(root) => model.0.contains_key(root),
        _ => true,
    }
}

pub fn agree(model: &mut Model, system: &mut impl Driver, call: &Call) -> bool {
    macro_rules! same {
        ($method:ident($($argument:expr),*)) => {
            Driver::$method(model, $($argument),*) == Driver::$method(system, $($argument),*)
        };
    }
    match call {
        Call::Insert(key, value) => same!(insert(key, *value)),
        Call::Remove(key) => same!(remove(key)),
        Call::GetMut(key, value) => same!(get_mut(key, *value)),
        Call::MapWithDefault(key, mapped, fallback) => {
            same!(map_with_default(key, *mapped, *fallback))
        }
        Call::SubtrieInsert(root, key, value) => same!(subtrie_insert(root, key, *value)),
        Call::FromIter(list) => same!(from_iter(list.clone())),
        Call::Get(key) => same!(get(key)),
        Call::GetAncestor(key) => same!(get_ancestor(key)),
        Call::GetAncestorValue(key) => same!(get_ancestor_value(key)),
        Call::GetRawDescendant(key) => same!(get_raw_descendant(key)),
        Call::Subtrie(key) => same!(subtrie(key)),
        Call::SubtrieLen(key) => same!(subtrie_len(key)),
        Call::SubtrieGet(root, key) => same!(subtrie_get(root, key)),
        Call::Len => same!(len()),
        Call::IsEmpty => same!(is_empty()),
        Call::Iter => same!(iter()),
        Call::Keys => same!(keys()),
        Call::Values => same!(values()),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Model(BTreeMap<String, i64>);

impl Model {
    fn below(&self, prefix: &str) -> Unordered<(String, i64)> {
        self.0.clone().into_iter().filter(|(key, _)| key.starts_with(prefix)).collect()
    }

    fn ancestor(&self, key: &str) -> Option<Entry> {
        let (key, &value) = self.0.iter().rfind(|(prefix, _)| key.starts_with(*prefix))?;
        Some(Entry { key: key.clone(), value })
    }
}

impl Driver for Model {
    fn insert(&mut self, key: &str, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.insert(key.to_owned(), value)))
    }

    fn remove(&mut self, key: &str) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.remove(key)))
    }

    fn get_mut(&mut self, key: &str, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.get_mut(key).map(|held| replace(held, value))))
    }

    fn map_with_default(&mut self, key: &str, mapped: i64, fallback: i64) -> Answer {
        self.0.entry(key.to_owned()).and_modify(|held| *held = mapped).or_insert(fallback);
        Ok(Reply::new())
    }

    fn subtrie_insert(&mut self, root: &str, key: &str, value: i64) -> Answer<Option<i64>> {
        key.strip_prefix(root).ok_or(Refused)?;
        Ok(Reply::returning(self.0.insert(key.to_owned(), value)))
    }

    fn from_iter(&mut self, list: Vec<Entry>) -> Answer {
        self.0 = list.into_iter().map(|entry| (entry.key, entry.value)).collect();
        Ok(Reply::new())
    }

    fn get(&mut self, key: &str) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.get(key).copied()))
    }

    fn get_ancestor(&mut self, key: &str) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.ancestor(key)))
    }

    fn get_ancestor_value(&mut self, key: &str) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.ancestor(key).map(|entry| entry.value)))
    }

    fn get_raw_descendant(&mut self, key: &str) -> Answer<Unordered<(String, i64)>> {
        Ok(Reply::returning(self.below(key)))
    }

    fn subtrie(&mut self, key: &str) -> Answer<Unordered<(String, i64)>> {
        Ok(Reply::returning(self.below(key)))
    }

    fn subtrie_len(&mut self, key: &str) -> Answer<i64> {
        Ok(Reply::returning(self.below(key).0.len() as i64))
    }

    fn subtrie_get(&mut self, root: &str, key: &str) -> Answer<Option<i64>> {
        key.strip_prefix(root).ok_or(Refused)?;
        Ok(Reply::returning(self.0.get(key).copied()))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0.is_empty()))
    }

    fn iter(&mut self) -> Answer<Unordered<(String, i64)>> {
        Ok(Reply::returning(self.below("")))
    }

    fn keys(&mut self) -> Answer<Unordered<String>> {
        Ok(Reply::returning(self.0.keys().cloned().collect()))
    }

    fn values(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(self.0.values().copied().collect()))
    }
}
