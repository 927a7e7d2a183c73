//! Keeps the names of generated code and of imported specs apart.

use rustc_hash::FxHashMap;

/// Hands out each name once, and numbers those that are asked for again: `a`, `a_2`, `a_3`.
#[derive(Default)]
pub struct Namespace {
    /// Each name that is taken, with the last number that was tried after it.
    claims: FxHashMap<String, usize>,
}

impl Namespace {
    pub fn without<'a>(taken: impl IntoIterator<Item = &'a str>) -> Self {
        Self { claims: taken.into_iter().map(|name| (name.to_owned(), 1)).collect() }
    }

    pub fn claim(&mut self, wanted: impl Into<String>, separator: &str) -> String {
        let wanted = wanted.into();
        let mut name = wanted.clone();
        while self.claims.contains_key(&name) {
            let count = self.claims.entry(wanted.clone()).or_default();
            *count += 1;
            name = format!("{wanted}{separator}{count}");
        }
        self.claims.insert(name.clone(), 1);
        name
    }
}
