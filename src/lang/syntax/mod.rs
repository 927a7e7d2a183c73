//! The trees of both languages, and the parsers that build them.
//!
//! A parser always returns a tree. What it could not read is left out and reported, and the names
//! in the part it skipped are noted, so that the checker does not call them unknown as well.

mod assertion;
pub mod ast;
mod chart;
mod depth;
mod expression;
pub mod foreign;
mod hypothesis;
mod net;
mod parser;
mod pattern;
mod phrase;
mod spec;

use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::source::{FileId, Sources, Span};

pub use phrase::{Phrase, Wording};

pub struct Parsed<T> {
    pub tree: T,
    pub errors: Vec<Diagnostic>,
    /// The names in the text that was skipped after an error.
    pub skipped_names: Vec<ast::Name>,
}

pub fn parse_spec(sources: &Sources, file: FileId) -> Parsed<Vec<ast::Declaration>> {
    parser::parse::<spec::Spec>(sources, file)
}

pub fn parse_hypotheses(sources: &Sources, file: FileId) -> Parsed<Vec<ast::Hypothesis>> {
    parser::parse::<hypothesis::Hypotheses>(sources, file)
}

pub fn parse_expression(sources: &Sources, file: FileId) -> Parsed<Option<ast::Expr>> {
    parser::parse::<expression::Expression>(sources, file)
}

pub fn parse_pattern(sources: &Sources, file: FileId) -> Parsed<Option<ast::Pattern>> {
    parser::parse::<pattern::Alone>(sources, file)
}

/// An argument in the phrase of an assertion.
pub fn parse_value(sources: &Sources, span: Span) -> Parsed<Option<ast::Expr>> {
    parser::parse_part::<expression::Expression>(sources, span)
}

pub fn parse_events(sources: &Sources, span: Span) -> Parsed<Vec<Vec<ast::EventForm>>> {
    parser::parse_part::<assertion::Events>(sources, span)
}
