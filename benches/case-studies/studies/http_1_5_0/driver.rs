//! Connects the generated tests to http's `HeaderMap`.

use std::collections::BTreeMap;
use std::mem::replace;

use super::interface::*;
use http::header::{Entry, HeaderMap, HeaderName, OccupiedEntry};

struct System(HeaderMap<i64>);

pub fn start() -> impl Driver {
    System(HeaderMap::default())
}

impl System {
    fn occupied(&mut self, name: &str) -> Result<OccupiedEntry<'_, i64>, Refused> {
        match self.0.entry(parsed(name)) {
            Entry::Occupied(entry) => Ok(entry),
            Entry::Vacant(_) => Err(Refused),
        }
    }
}

fn parsed(name: &str) -> HeaderName {
    name.parse().expect("a Name is a header's name")
}

fn pair(header: Header) -> (HeaderName, i64) {
    (parsed(&header.name), header.value)
}

/// A value without a name belongs to the name before it.
fn grouped(
    items: impl Iterator<Item = (Option<HeaderName>, i64)>,
) -> Unordered<(String, Vec<i64>)> {
    let mut groups = BTreeMap::<String, Vec<i64>>::new();
    let mut current = String::new();
    for (name, value) in items {
        if let Some(name) = name {
            current = name.to_string();
        }
        groups.entry(current.clone()).or_default().push(value);
    }
    groups.into_iter().collect()
}

impl Driver for System {
    fn insert(&mut self, name: &str, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.insert(parsed(name), value)))
    }

    fn append(&mut self, name: &str, value: i64) -> Answer<bool> {
        Ok(Reply::returning(self.0.append(parsed(name), value)))
    }

    fn remove(&mut self, name: &str) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.remove(name)))
    }

    fn get_mut(&mut self, name: &str, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.get_mut(name).map(|held| replace(held, value))))
    }

    fn extend(&mut self, list: Vec<Header>) -> Answer {
        self.0.extend(list.into_iter().map(pair));
        Ok(Reply::new())
    }

    fn from_iter(&mut self, list: Vec<Header>) -> Answer {
        self.0 = list.into_iter().map(pair).collect();
        Ok(Reply::new())
    }

    fn drain(&mut self) -> Answer<Unordered<(String, Vec<i64>)>> {
        Ok(Reply::returning(grouped(self.0.drain())))
    }

    fn clear(&mut self) -> Answer {
        self.0.clear();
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

    fn entry_or_insert(&mut self, name: &str, value: i64) -> Answer<i64> {
        Ok(Reply::returning(*self.0.entry(parsed(name)).or_insert(value)))
    }

    fn occupied_insert(&mut self, name: &str, value: i64) -> Answer<i64> {
        Ok(Reply::returning(self.occupied(name)?.insert(value)))
    }

    fn occupied_insert_mult(&mut self, name: &str, value: i64) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.occupied(name)?.insert_mult(value).collect()))
    }

    fn occupied_append(&mut self, name: &str, value: i64) -> Answer {
        self.occupied(name)?.append(value);
        Ok(Reply::new())
    }

    fn occupied_remove(&mut self, name: &str) -> Answer<i64> {
        Ok(Reply::returning(self.occupied(name)?.remove()))
    }

    fn occupied_remove_entry_mult(&mut self, name: &str) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.occupied(name)?.remove_entry_mult().1.collect()))
    }

    fn get(&mut self, name: &str) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.get(name).copied()))
    }

    fn get_all(&mut self, name: &str) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.get_all(name).iter().copied().collect()))
    }

    fn get_all_rev(&mut self, name: &str) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.get_all(name).iter().rev().copied().collect()))
    }

    fn contains_key(&mut self, name: &str) -> Answer<bool> {
        Ok(Reply::returning(self.0.contains_key(name)))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.len() as i64))
    }

    fn keys_len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.keys_len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0.is_empty()))
    }

    fn keys(&mut self) -> Answer<Unordered<String>> {
        Ok(Reply::returning(self.0.keys().map(HeaderName::to_string).collect()))
    }

    fn values(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(self.0.values().copied().collect()))
    }

    fn iter(&mut self) -> Answer<Unordered<(String, Vec<i64>)>> {
        Ok(Reply::returning(grouped(
            self.0.iter().map(|(name, &value)| (Some(name.clone()), value)),
        )))
    }

    fn into_iter(&mut self) -> Answer<Unordered<(String, Vec<i64>)>> {
        Ok(Reply::returning(grouped(self.0.clone().into_iter())))
    }
}
