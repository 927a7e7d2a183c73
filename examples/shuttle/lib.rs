//! Counters that threads share. A real crate would take shuttle's `Mutex` only in its tests.

use std::collections::BTreeMap;

use shuttle::sync::Mutex;

#[derive(Default)]
pub struct Counters(Mutex<BTreeMap<String, i64>>);

impl Counters {
    pub fn add(&self, key: &str) -> i64 {
        let mut counts = self.0.lock().unwrap();
        let count = counts.get(key).unwrap_or(&0) + 1;
        if cfg!(feature = "fault") {
            drop(counts);
            counts = self.0.lock().unwrap();
        }
        counts.insert(key.to_owned(), count);
        count
    }

    pub fn read(&self, key: &str) -> i64 {
        self.0.lock().unwrap().get(key).copied().unwrap_or(0)
    }
}
