//! Collects what the parsers and the checker find wrong, so that one mistake gives one message.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use crate::syntax::{Parsed, ast};
use mbtgen_core::diagnostic::Diagnostic;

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

    pub fn has_errors(&self) -> bool {
        self.failures > 0
    }
}
