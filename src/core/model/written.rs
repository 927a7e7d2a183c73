//! What the user wrote, kept beside the code that it became, so that goals and mutants can speak
//! in the spec's own words. Neither evaluator reads it.

use super::{Domain, Name};
use crate::source::Span;

#[derive(Debug)]
pub struct Written {
    pub span: Span,
    pub domain: Domain,
    pub form: Form,
}

#[derive(Debug)]
pub enum Form {
    /// A variable, an alias, an attribute, an object or a constant.
    Name,
    Binary(&'static str, [Operand; 2]),
    Not,
    Negative(Operand),
    /// An operation of the library, an iterator or a def.
    Call {
        name: Name,
        name_span: Span,
        receiver: Option<Operand>,
        arguments: Vec<Operand>,
    },
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// The span of its own `Written`.
    pub bare: Span,
    /// With its parentheses.
    pub grouped: Span,
}

impl Written {
    pub fn is_connective(&self) -> bool {
        matches!(self.form, Form::Binary("and" | "or" | "implies", _) | Form::Not)
    }
}
