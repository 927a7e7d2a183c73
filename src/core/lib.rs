//! The operational model that every spec is lowered to, and the interpreter that gives it its meaning.
//!
//! Nothing here reads a file, starts a process or asks a solver.

pub mod alternatives;
pub mod assertion;
pub mod budget;
pub mod diagnostic;
pub mod features;
pub mod finite;
pub mod inputs;
pub mod interpret;
pub mod lexer;
pub mod limits;
pub mod matcher;
pub mod model;
pub mod namespace;
pub mod options;
pub mod regex;
pub mod shrink;
pub mod source;
pub mod spelling;
pub mod state_space;
