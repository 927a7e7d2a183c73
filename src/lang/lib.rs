//! Text to model: the parsers of specs and hypotheses, and the checker, which lowers each notation.

pub mod check;
pub mod files;
pub mod syntax;
