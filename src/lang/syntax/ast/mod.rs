//! What was written, with names unresolved.

mod expression;
mod hypothesis;
mod spec;

use std::sync::Arc;

pub use expression::*;
pub use hypothesis::*;
use mbtgen_core::source::Span;
pub use spec::*;

pub type Name = Arc<str>;

#[derive(Clone, Debug)]
pub struct Ident {
    pub text: Name,
    pub span: Span,
}
