//! Text to model: the parsers of specs and hypotheses, and the checker, which lowers each notation.
//!
//! `syntax` parses, `check` resolves names and types, and `lower` turns each further notation into
//! plain attributes and operations. `passes` has their order, and `hypothesis` checks a hypothesis file
//! against the model. Callers reach all that through a [`Session`].

mod check;
mod code;
mod diagnostics;
pub mod files;
mod hypothesis;
mod lower;
mod passes;
mod session;
pub mod syntax;
#[cfg(test)]
mod tests;

pub use check::{BUILT_IN_TYPES, LoneCall, Symbol, SymbolKind};
pub use session::Session;
