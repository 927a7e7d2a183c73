//! The places and methods of a spec, as a drawing needs them. What they do is in the operations' code.

use indexmap::IndexSet;

use super::{AttributeId, ClassId, Name, OperationId};
use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct Net {
    /// Each with its initial marking, if that is written.
    pub places: Vec<(AttributeId, Option<Span>)>,
    pub methods: Vec<Method>,
    /// The operations that synchronise methods, with their `sync` clauses.
    pub contexts: Vec<(OperationId, Vec<Span>)>,
    /// Who calls the method of this number.
    pub calls: IndexSet<(Caller, usize)>,
}

#[derive(Clone, Debug)]
pub struct Method {
    pub owner: ClassId,
    pub name: Name,
    pub span: Span,
    pub parameters: Vec<Name>,
    /// Each with the span of its token.
    pub arcs: Vec<(ArcKind, AttributeId, Span)>,
    pub guards: Vec<Span>,
    pub syncs: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArcKind {
    Take,
    Test,
    Put,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    Operation(OperationId),
    Method(usize),
}
