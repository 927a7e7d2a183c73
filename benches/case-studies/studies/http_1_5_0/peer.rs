//! A proptest-state-machine model of http's `HeaderMap`.

use std::collections::BTreeMap;
use std::mem::{replace, take};
use std::ops::RangeInclusive;

use proptest::prelude::*;

use super::interface::*;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::Iter];

#[derive(Clone, Debug)]
pub enum Call {
    Insert(String, i64),
    Append(String, i64),
    Remove(String),
    GetMut(String, i64),
    Extend(Vec<Header>),
    FromIter(Vec<Header>),
    Drain,
    Clear,
    Reserve(i64),
    CloneSelf,
    EntryOrInsert(String, i64),
    OccupiedInsert(String, i64),
    OccupiedInsertMult(String, i64),
    OccupiedAppend(String, i64),
    OccupiedRemove(String),
    OccupiedRemoveEntryMult(String),
    Get(String),
    GetAll(String),
    GetAllRev(String),
    ContainsKey(String),
    Len,
    KeysLen,
    IsEmpty,
    Keys,
    Values,
    Iter,
    IntoIter,
}

pub fn calls(_: &Model) -> BoxedStrategy<Call> {
    let name = || {
        prop::sample::select(
            &["host", "Host", "accept", "set-cookie", "x-a", "X-A", "x-b", "x-request-id"][..],
        )
        .prop_map(String::from)
    };
    let value = || 0..100_i64;
    let header = || (name(), value()).prop_map(|(name, value)| Header { name, value });
    let list = || prop::collection::vec(header(), 0..6);
    prop_oneof![
        6 => (name(), value()).prop_map(|(a, b)| Call::Insert(a, b)),
        10 => (name(), value()).prop_map(|(a, b)| Call::Append(a, b)),
        3 => name().prop_map(Call::Remove),
        2 => (name(), value()).prop_map(|(a, b)| Call::GetMut(a, b)),
        2 => list().prop_map(Call::Extend),
        1 => list().prop_map(Call::FromIter),
        1 => Just(Call::Drain),
        1 => Just(Call::Clear),
        1 => (0..=100_i64).prop_map(Call::Reserve),
        1 => Just(Call::CloneSelf),
        2 => (name(), value()).prop_map(|(a, b)| Call::EntryOrInsert(a, b)),
        2 => (name(), value()).prop_map(|(a, b)| Call::OccupiedInsert(a, b)),
        2 => (name(), value()).prop_map(|(a, b)| Call::OccupiedInsertMult(a, b)),
        2 => (name(), value()).prop_map(|(a, b)| Call::OccupiedAppend(a, b)),
        2 => name().prop_map(Call::OccupiedRemove),
        2 => name().prop_map(Call::OccupiedRemoveEntryMult),
        1 => name().prop_map(Call::Get),
        1 => name().prop_map(Call::GetAll),
        1 => name().prop_map(Call::GetAllRev),
        1 => name().prop_map(Call::ContainsKey),
        1 => Just(Call::Len),
        1 => Just(Call::KeysLen),
        1 => Just(Call::IsEmpty),
        1 => Just(Call::Keys),
        1 => Just(Call::Values),
        1 => Just(Call::Iter),
        1 => Just(Call::IntoIter),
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
        Call::Insert(name, value) => same!(insert(name, *value)),
        Call::Append(name, value) => same!(append(name, *value)),
        Call::Remove(name) => same!(remove(name)),
        Call::GetMut(name, value) => same!(get_mut(name, *value)),
        Call::Extend(list) => same!(extend(list.clone())),
        Call::FromIter(list) => same!(from_iter(list.clone())),
        Call::Drain => same!(drain()),
        Call::Clear => same!(clear()),
        Call::Reserve(additional) => same!(reserve(*additional)),
        Call::CloneSelf => same!(clone_self()),
        Call::EntryOrInsert(name, value) => same!(entry_or_insert(name, *value)),
        Call::OccupiedInsert(name, value) => same!(occupied_insert(name, *value)),
        Call::OccupiedInsertMult(name, value) => same!(occupied_insert_mult(name, *value)),
        Call::OccupiedAppend(name, value) => same!(occupied_append(name, *value)),
        Call::OccupiedRemove(name) => same!(occupied_remove(name)),
        Call::OccupiedRemoveEntryMult(name) => same!(occupied_remove_entry_mult(name)),
        Call::Get(name) => same!(get(name)),
        Call::GetAll(name) => same!(get_all(name)),
        Call::GetAllRev(name) => same!(get_all_rev(name)),
        Call::ContainsKey(name) => same!(contains_key(name)),
        Call::Len => same!(len()),
        Call::KeysLen => same!(keys_len()),
        Call::IsEmpty => same!(is_empty()),
        Call::Keys => same!(keys()),
        Call::Values => same!(values()),
        Call::Iter => same!(iter()),
        Call::IntoIter => same!(into_iter()),
    }
}

/// The values of each name, which is in lower case.
#[derive(Clone, Debug, Default)]
pub struct Model(BTreeMap<String, Vec<i64>>);

impl Model {
    fn list(&mut self, name: &str) -> Result<&mut Vec<i64>, Refused> {
        self.0.get_mut(&name.to_lowercase()).ok_or(Refused)
    }
}

impl Driver for Model {
    fn insert(&mut self, name: &str, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.insert(name.to_lowercase(), vec![value]).map(|old| old[0])))
    }

    fn append(&mut self, name: &str, value: i64) -> Answer<bool> {
        let list = self.0.entry(name.to_lowercase()).or_default();
        list.push(value);
        Ok(Reply::returning(list.len() > 1))
    }

    fn remove(&mut self, name: &str) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.remove(&name.to_lowercase()).map(|old| old[0])))
    }

    fn get_mut(&mut self, name: &str, value: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.list(name).ok().map(|list| replace(&mut list[0], value))))
    }

    fn extend(&mut self, list: Vec<Header>) -> Answer {
        for header in list {
            self.append(&header.name, header.value)?;
        }
        Ok(Reply::new())
    }

    fn from_iter(&mut self, list: Vec<Header>) -> Answer {
        self.0.clear();
        self.extend(list)?;
        Ok(Reply::new())
    }

    fn drain(&mut self) -> Answer<Unordered<(String, Vec<i64>)>> {
        Ok(Reply::returning(take(&mut self.0).into_iter().collect()))
    }

    fn clear(&mut self) -> Answer {
        self.0.clear();
        Ok(Reply::new())
    }

    fn reserve(&mut self, _: i64) -> Answer {
        Ok(Reply::new())
    }

    fn clone_self(&mut self) -> Answer {
        Ok(Reply::new())
    }

    fn entry_or_insert(&mut self, name: &str, value: i64) -> Answer<i64> {
        Ok(Reply::returning(self.0.entry(name.to_lowercase()).or_insert(vec![value])[0]))
    }

    fn occupied_insert(&mut self, name: &str, value: i64) -> Answer<i64> {
        Ok(Reply::returning(replace(self.list(name)?, vec![value])[0]))
    }

    fn occupied_insert_mult(&mut self, name: &str, value: i64) -> Answer<Vec<i64>> {
        Ok(Reply::returning(replace(self.list(name)?, vec![value])))
    }

    fn occupied_append(&mut self, name: &str, value: i64) -> Answer {
        self.list(name)?.push(value);
        Ok(Reply::new())
    }

    fn occupied_remove(&mut self, name: &str) -> Answer<i64> {
        Ok(Reply::returning(self.0.remove(&name.to_lowercase()).ok_or(Refused)?[0]))
    }

    fn occupied_remove_entry_mult(&mut self, name: &str) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.0.remove(&name.to_lowercase()).ok_or(Refused)?))
    }

    fn get(&mut self, name: &str) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.list(name).ok().map(|list| list[0])))
    }

    fn get_all(&mut self, name: &str) -> Answer<Vec<i64>> {
        Ok(Reply::returning(self.list(name).cloned().unwrap_or_default()))
    }

    fn get_all_rev(&mut self, name: &str) -> Answer<Vec<i64>> {
        let list = self.list(name).cloned().unwrap_or_default();
        Ok(Reply::returning(list.into_iter().rev().collect()))
    }

    fn contains_key(&mut self, name: &str) -> Answer<bool> {
        Ok(Reply::returning(self.list(name).is_ok()))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.values().flatten().count() as i64))
    }

    fn keys_len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0.is_empty()))
    }

    fn keys(&mut self) -> Answer<Unordered<String>> {
        Ok(Reply::returning(self.0.keys().cloned().collect()))
    }

    fn values(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(self.0.values().flatten().copied().collect()))
    }

    fn iter(&mut self) -> Answer<Unordered<(String, Vec<i64>)>> {
        Ok(Reply::returning(self.0.clone().into_iter().collect()))
    }

    fn into_iter(&mut self) -> Answer<Unordered<(String, Vec<i64>)>> {
        Ok(Reply::returning(self.0.clone().into_iter().collect()))
    }
}
