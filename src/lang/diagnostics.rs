//! Collects what the parsers and the checker find wrong, so that one mistake gives one message.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use crate::syntax::{Parsed, ast};
use mbtgen_core::diagnostic::{Diagnostic, listed};

#[derive(Default)]
pub struct Diagnostics {
    /// A set, because code that is checked at each of its uses would repeat its errors.
    pub reported: IndexSet<Diagnostic>,
    /// Counts errors, and uses of what has one. Code is not run if it rose while checking it.
    pub failures: usize,
    /// Names that may be declared in text that had an error.
    pub skipped_names: FxHashSet<ast::Name>,
}

impl Diagnostics {
    pub fn accept<T>(&mut self, parsed: Parsed<T>) -> T {
        parsed.errors.into_iter().for_each(|error| self.report(error));
        self.skipped_names.extend(parsed.skipped_names);
        parsed.tree
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.failures += usize::from(diagnostic.is_error());
        self.reported.insert(diagnostic);
    }

    /// The name may have been declared in text that the parser skipped, and then this is silent.
    pub fn report_unknown(&mut self, name: &ast::Ident, error: Diagnostic) {
        if self.skipped_names.contains(&name.text) {
            self.failures += 1;
        } else {
            self.report(error);
        }
    }

    /// The meaning of a keyword. After an error it is the first option's, so that checking can go on.
    pub fn one_of<T: Copy, const N: usize>(
        &mut self,
        word: &ast::Ident,
        options: [(&str, T); N],
    ) -> T {
        if let Some((_, meaning)) = options.iter().find(|(name, _)| *name == &*word.text) {
            return *meaning;
        }
        let names = options.map(|(name, _)| name);
        let expected = listed(&names.map(|name| format!("`{name}`")), "or");
        let message = format!("expected {expected}, found `{}`", word.text);
        self.report(Diagnostic::error(word.span, message).suggest(&word.text, names));
        options[0].1
    }

    pub fn has_errors(&self) -> bool {
        self.failures > 0
    }
}
