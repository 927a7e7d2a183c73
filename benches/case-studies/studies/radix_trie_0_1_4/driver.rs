//! Connects the generated tests to radix_trie's `Trie`.

use std::mem::replace;

use super::interface::*;
use radix_trie::{SubTrie, Trie, TrieCommon};

struct System(Trie<String, i64>);

pub fn start() -> impl Driver {
    System(Trie::new())
}

fn pair((key, &value): (&String, &i64)) -> (String, i64) {
    (key.clone(), value)
}

fn contents(subtrie: Option<SubTrie<String, i64>>) -> Unordered<(String, i64)> {
    subtrie.iter().flat_map(|subtrie| subtrie.iter().map(pair)).collect()
}

fn root_entry(subtrie: SubTrie<String, i64>) -> Entry {
    let key = subtrie.key().expect("an ancestor has a key").clone();
    Entry { key, value: *subtrie.value().expect("an ancestor has a value") }
}

impl Driver for System {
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
        self.0.map_with_default(key.to_owned(), |held| *held = mapped, fallback);
        Ok(Reply::new())
    }

    fn subtrie_insert(&mut self, root: &str, key: &str, value: i64) -> Answer<Option<i64>> {
        let mut subtrie = self.0.subtrie_mut(root).expect("a key has a subtrie");
        Ok(Reply::returning(subtrie.insert(key.to_owned(), value).map_err(|()| Refused)?))
    }

    fn from_iter(&mut self, list: Vec<Entry>) -> Answer {
        self.0 = list.into_iter().map(|entry| (entry.key, entry.value)).collect();
        Ok(Reply::new())
    }

    fn get(&mut self, key: &str) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.get(key).copied()))
    }

    fn get_ancestor(&mut self, key: &str) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.get_ancestor(key).map(root_entry)))
    }

    fn get_ancestor_value(&mut self, key: &str) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.get_ancestor_value(key).copied()))
    }

    fn get_raw_descendant(&mut self, key: &str) -> Answer<Unordered<(String, i64)>> {
        Ok(Reply::returning(contents(self.0.get_raw_descendant(key))))
    }

    fn subtrie(&mut self, key: &str) -> Answer<Unordered<(String, i64)>> {
        Ok(Reply::returning(contents(self.0.subtrie(key))))
    }

    fn subtrie_len(&mut self, key: &str) -> Answer<i64> {
        Ok(Reply::returning(self.0.subtrie(key).expect("a key has a subtrie").len() as i64))
    }

    fn subtrie_get(&mut self, root: &str, key: &str) -> Answer<Option<i64>> {
        let subtrie = self.0.subtrie(root).expect("a key has a subtrie");
        Ok(Reply::returning(subtrie.get(key).map_err(|()| Refused)?.copied()))
    }

    fn len(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.len() as i64))
    }

    fn is_empty(&mut self) -> Answer<bool> {
        Ok(Reply::returning(self.0.is_empty()))
    }

    fn iter(&mut self) -> Answer<Unordered<(String, i64)>> {
        Ok(Reply::returning(self.0.iter().map(pair).collect()))
    }

    fn keys(&mut self) -> Answer<Unordered<String>> {
        Ok(Reply::returning(self.0.keys().cloned().collect()))
    }

    fn values(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(self.0.values().copied().collect()))
    }
}
