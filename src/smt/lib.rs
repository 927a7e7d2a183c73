//! The model on unknown values: terms, symbolic execution, and the only calls into Z3.

#[cfg(test)]
mod evaluators_agree;
pub mod fork;
pub mod open;
pub mod oracle;
pub mod picker;
pub mod solver;
pub mod symbolic;
pub mod term;
