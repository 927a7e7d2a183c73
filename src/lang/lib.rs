//! Text to model: the parsers of specs and hypotheses, and the checker, which lowers each notation.
//!
//! `syntax` parses, and `check` resolves names and types. Callers reach both through a [`Session`].

mod check;
mod diagnostics;
pub mod files;
mod session;
pub mod syntax;

pub use check::{BUILT_IN_TYPES, LoneCall, Symbol, SymbolKind};
pub use session::Session;
