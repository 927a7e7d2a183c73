//! TOML's tables, lists and plain values, with an error for each that is not what it should be.

use toml::Spanned;
use toml::de::{DeString, DeValue};

use super::Reader;
use mbtgen_core::diagnostic::{Diagnostic, listed, nearest};
use mbtgen_core::source::Span;

/// More candidates than this are not listed.
const LISTED: usize = 24;

pub type Node<'t> = Spanned<DeValue<'t>>;
pub type Key<'t> = Spanned<DeString<'t>>;

pub struct Table<'t> {
    pub node: &'t Node<'t>,
    /// It has an error that may be why a key is missing.
    pub is_faulty: bool,
}

impl<'t> Table<'t> {
    pub fn get(&self, key: &str) -> Option<&'t Node<'t>> {
        self.node.get_ref().get(key)
    }
}

impl Reader<'_> {
    pub fn span<T>(&self, at: &Spanned<T>) -> Span {
        Span::new(self.file, at.span())
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    pub fn error<T>(&mut self, at: &Spanned<T>, message: impl Into<String>) {
        self.report(Diagnostic::error(self.span(at), message));
    }

    pub fn unknown<T>(
        &mut self,
        at: &Spanned<T>,
        message: String,
        word: &str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) {
        self.report(with_candidates(Diagnostic::error(self.span(at), message), word, known));
    }

    pub fn mismatch(&mut self, node: &Node, expected: &str) {
        let found = match node.get_ref() {
            DeValue::String(_) => "a string",
            DeValue::Integer(_) | DeValue::Float(_) => "a number",
            DeValue::Boolean(_) => "a Boolean",
            DeValue::Datetime(_) => "a date",
            DeValue::Array(_) => "a list",
            DeValue::Table(_) => "a table",
        };
        self.error(node, format!("expected {expected}, but this is {found}"));
    }

    fn expect<'t, T>(
        &mut self,
        node: Option<&'t Node<'t>>,
        expected: &str,
        get: impl FnOnce(&'t DeValue<'t>) -> Option<T>,
    ) -> Option<T> {
        let found = get(node?.get_ref());
        if found.is_none() {
            self.mismatch(node?, expected);
        }
        found
    }

    pub fn entries<'t>(&mut self, node: Option<&'t Node<'t>>) -> Vec<(&'t Key<'t>, &'t Node<'t>)> {
        self.expect(node, "a table", DeValue::as_table).into_iter().flatten().collect()
    }

    pub fn list<'t>(&mut self, node: Option<&'t Node<'t>>) -> Vec<&'t Node<'t>> {
        self.expect(node, "a list", DeValue::as_array).into_iter().flatten().collect()
    }

    pub fn string<'t>(&mut self, node: &'t Node<'t>) -> Option<&'t str> {
        self.expect(Some(node), "a string", DeValue::as_str)
    }

    pub fn flag(&mut self, table: &Table, key: &str) -> Option<bool> {
        self.expect(table.get(key), "`true` or `false`", DeValue::as_bool)
    }

    pub fn word<T, const N: usize>(
        &mut self,
        table: &Table,
        key: &str,
        words: [(&str, T); N],
    ) -> Option<T> {
        let node = table.get(key)?;
        let (word, known) = (self.string(node)?, words.each_ref().map(|each| each.0));
        let found = words.into_iter().find(|each| each.0 == word);
        if found.is_none() {
            self.unknown(node, format!("`{key}` cannot be `{word}`"), word, known);
        }
        found.map(|each| each.1)
    }

    /// One with no other keys than these.
    pub fn table<'t>(&mut self, node: &'t Node<'t>, keys: &[&str]) -> Table<'t> {
        let before = self.diagnostics.len();
        for (key, _) in self.entries(Some(node)) {
            if !keys.contains(&&**key.get_ref()) {
                self.unknown(key, format!("there is no key `{key}` here"), key.get_ref(), keys);
            }
        }
        Table { node, is_faulty: self.diagnostics.len() > before }
    }

    pub fn required<'t>(&mut self, table: &Table<'t>, key: &str) -> Option<&'t Node<'t>> {
        if table.get(key).is_none() && !table.is_faulty {
            self.error(table.node, format!("this lacks `{key}`"));
        }
        table.get(key)
    }

    pub fn at_most_one(&mut self, table: &Table, keys: &[&str]) {
        let mut given = keys.iter().filter_map(|key| Some((key, table.get(key)?)));
        if let (Some((first, _)), Some((second, node))) = (given.next(), given.next()) {
            self.error(node, format!("`{second}` cannot go with `{first}`"));
        }
    }
}

/// Offers the nearest of the known words, or else all of them.
pub fn with_candidates(
    error: Diagnostic,
    word: &str,
    known: impl IntoIterator<Item = impl AsRef<str>>,
) -> Diagnostic {
    let known: Vec<_> = known.into_iter().collect();
    let known = || known.iter().map(AsRef::as_ref);
    let quoted: Vec<_> = known().map(|name| format!("`{name}`")).collect();
    if nearest(word, known()).is_none() && (1..=LISTED).contains(&quoted.len()) {
        return error.help(format!("it can be {}", listed(&quoted, "or")));
    }
    error.suggest(word, known())
}
