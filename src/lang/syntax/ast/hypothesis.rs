//! A hypothesis file. Properties and assertions of a spec use its patterns too.

use super::{BinaryOperator, Expr, Ident};
use mbtgen_core::source::Span;

#[derive(Clone, Debug)]
pub enum Hypothesis {
    Pattern(NamedPattern),
    Tests { name: Ident, clauses: Vec<(Span, TestsClause)> },
    Oracle { span: Span, clauses: Vec<(Span, OracleClause)> },
}

#[derive(Clone, Debug)]
pub enum OracleClause {
    Timeout(Expr),
    Late(Ident),
    Tolerance(Expr),
    Order(Ident),
    Reasons(Ident),
    Ignore(Vec<Ident>),
    Clock(Ident),
    Slack(Expr),
    Delivery(Expr),
    Longest(Expr),
}

#[derive(Clone, Debug)]
pub struct NamedPattern {
    pub name: Ident,
    pub parameters: Vec<Ident>,
    pub body: Pattern,
}

#[derive(Clone, Debug)]
pub enum TestsClause {
    Pattern(Pattern),
    Where(Expr),
    Regularity(Vec<Bound>),
    Decompose(Ident),
    Uniform(Vec<Ident>),
    Exhaustive(Vec<Ident>),
    Boundaries(Vec<Ident>),
    Select(Ident),
    Observe(Ident),
    Values(Ident),
    Cover(Vec<Call>),
    Unreadable,
}

/// `length <= n`, or `count(operation) <= n`.
#[derive(Clone, Debug)]
pub struct Bound {
    pub operation: Option<Ident>,
    pub comparison: BinaryOperator,
    pub limit: Expr,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PatternKind {
    /// An event, or the use of a named pattern.
    Event(Box<Event>),
    Guard(Box<Expr>),
    Either(Vec<Pattern>),
    Interleave(Vec<Pattern>),
    /// The sides run at once.
    Race(Vec<Pattern>),
    Both(Vec<Pattern>),
    Sequence(Vec<Pattern>),
    Not(Box<Pattern>),
    Repeat {
        body: Box<Pattern>,
        least: Box<Expr>,
        most: Option<Box<Expr>>,
    },
}

#[derive(Clone, Debug)]
pub struct Event {
    pub call: Call,
    /// The operations that `any except` leaves out.
    pub except: Vec<Ident>,
    pub sender: Option<Ident>,
    pub observation: Observation,
}

/// An operation or a message in a pattern. Without arguments, they are free.
#[derive(Clone, Debug)]
pub struct Call {
    pub name: Ident,
    pub arguments: Option<Vec<Expr>>,
}

#[derive(Clone, Debug)]
pub enum Observation {
    /// Perhaps with a reason.
    Refused(Option<Call>),
    Accepted {
        messages: Option<Messages>,
        result: Option<Box<Expr>>,
    },
}

#[derive(Clone, Debug)]
pub enum Messages {
    Among(Call),
    Exactly(Vec<Call>),
}
