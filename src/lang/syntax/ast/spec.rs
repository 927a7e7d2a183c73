//! The declarations of a spec, in all its notations.

use super::{Binding, Call, Expr, Ident, Name, Pattern, Type};
use mbtgen_core::source::Span;

#[derive(Clone, Debug)]
pub enum Declaration {
    Import(Ident),
    Class(Class),
    Constant(Definition),
    Enum { name: Ident, literals: Vec<Literal> },
    Type(NamedType),
    Association { name: Ident, ends: Vec<Binding> },
    Message { name: Ident, parameters: Vec<Binding> },
    Refusal { name: Ident, parameters: Vec<Binding> },
    Objects(Vec<Object>),
    Def(Definition),
    Effect(Definition),
    Invariant(Invariant),
    Operation(Operation),
    Property { name: Ident, claim: Claim },
    Signal { name: Ident, parameters: Vec<Binding>, is_external: bool },
    Channel { name: Ident, parameters: Vec<Binding> },
    Chart(Chart),
    States { name: Ident, states: Vec<State> },
    Assertion(Assertion),
    AssertionChart(AssertionChart),
}

#[derive(Clone, Debug)]
pub struct Literal {
    pub name: Ident,
    pub payload: Vec<Binding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    System,
    Class,
    Actor,
}

#[derive(Clone, Debug)]
pub struct Class {
    pub kind: ClassKind,
    pub name: Ident,
    pub base: Option<Ident>,
    pub attributes: Vec<Binding>,
    /// Where the names of the attributes that are places stand.
    pub places: Vec<Span>,
    /// The attributes that are `= choose`, each with its `where`.
    pub chosen: Vec<(Ident, Option<Expr>)>,
    pub methods: Vec<Method>,
    pub operations: Vec<Operation>,
}

#[derive(Clone, Debug)]
pub struct Method {
    pub name: Ident,
    pub parameters: Vec<Binding>,
    pub clauses: Vec<MethodClause>,
    /// Each of its clauses could be read.
    pub is_whole: bool,
}

#[derive(Clone, Debug)]
pub enum MethodClause {
    /// At least one, and all of one kind.
    Arcs(Vec<TokenArc>),
    Guard(Expr),
    Sync(Sync),
    Post(Expr),
}

#[derive(Clone, Debug)]
pub struct TokenArc {
    pub kind: mbtgen_core::model::ArcKind,
    pub place: Ident,
    pub token: Expr,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Sync {
    pub kind: SyncKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum SyncKind {
    /// Of a method, or a message.
    Call(Expr),
    Guard(Expr),
    Joined(Joint, Vec<Sync>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joint {
    Together,
    InTurn,
    Either,
}

/// A constant, def or effect.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: Ident,
    pub parameters: Vec<Binding>,
    pub annotation: Option<Type>,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct NamedType {
    pub name: Ident,
    pub base: Type,
    pub predicate: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub name: Ident,
    pub class: Ident,
    pub fields: Vec<(Ident, Expr)>,
}

#[derive(Clone, Debug)]
pub struct Invariant {
    pub name: Ident,
    pub class: Option<Ident>,
    pub condition: Expr,
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub is_query: bool,
    pub is_internal: bool,
    /// The class whose objects it is called on.
    pub class: Option<Ident>,
    /// It is written with `context`, so it may add clauses to one that is declared elsewhere.
    pub is_in_context: bool,
    pub name: Ident,
    pub parameters: Vec<Binding>,
    pub result: Option<Type>,
    pub actor: Option<Ident>,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug)]
pub enum Clause {
    Description(Name),
    UseCases(Vec<Name>),
    Requirements(Vec<Name>),
    Aliases(Vec<Binding>),
    Messages(Vec<Ident>),
    Assume(Expr),
    /// With the reason for refusing.
    Pre(Expr, Option<super::Call>),
    Sync(Sync),
    Within(Expr),
    Post(Expr),
    /// The `= expr` of a query.
    Body(Expr),
    Unreadable,
}

#[derive(Clone, Debug)]
pub struct Chart {
    pub name: Ident,
    pub class: Option<Ident>,
    pub items: Vec<StateItem>,
}

#[derive(Clone, Debug)]
pub enum StateItem {
    State(State),
    Transition(Box<Transition>),
    Entry(Expr),
    Exit(Expr),
    Invariant(Expr),
    /// Also where a history state leads while it has no memory.
    Initial(Vec<Ident>),
    Unhandled(Ident),
    Semantics(Ident),
    Requirements(Vec<Name>),
    Automaton(Box<AutomatonItem>),
    Unreadable,
}

#[derive(Clone, Debug)]
pub struct State {
    pub kind: StateKind,
    pub name: Ident,
    pub items: Vec<StateItem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateKind {
    State,
    Region,
    Final,
    History {
        is_deep: bool,
    },
    /// Only an assertion chart has these two.
    Pending,
    Error,
}

#[derive(Clone, Debug)]
pub struct Transition {
    pub trigger: Trigger,
    /// Of the trigger.
    pub span: Span,
    pub guard: Option<Expr>,
    pub is_local: bool,
    pub targets: Vec<Ident>,
    /// Of the arrow with its targets.
    pub arrow: Option<Span>,
    pub post: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum Trigger {
    On(Ident, Option<Vec<Ident>>),
    /// `on Sequence->at(place)`, in an assertion chart.
    At(Ident, Expr),
    Always,
    After(Expr),
    Send(Ident, Vec<Expr>),
    Receive(Ident, Option<Vec<Ident>>),
    Step,
}

#[derive(Clone, Debug)]
pub enum Claim {
    Possibly(Expr),
    Always(Expr),
    Scenario(Pattern),
}

#[derive(Clone, Debug)]
pub struct Assertion {
    pub name: Ident,
    pub demand: Demand,
    /// Of the demand.
    pub span: Span,
    pub scenarios: Vec<Scenario>,
}

#[derive(Clone, Debug)]
pub enum Demand {
    Never(Pattern),
    /// It is read once the charts are known.
    Phrase,
}

#[derive(Clone, Debug)]
pub struct AssertionChart {
    pub name: Ident,
    pub parameters: Vec<Binding>,
    pub items: Vec<StateItem>,
}

/// What only an assertion chart has.
#[derive(Clone, Debug)]
pub enum AutomatonItem {
    Phrase(Ident),
    Trigger(Ident),
    Variable(Binding),
    Example(Assertion),
}

/// An operation or a message, as an assertion names it.
#[derive(Clone, Debug)]
pub struct EventForm {
    pub call: Call,
    pub except: Vec<Ident>,
    /// The sender or the receiver.
    pub actor: Option<Ident>,
    pub guard: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Scenario {
    pub verdict: Ident,
    pub moments: Vec<Moment>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Moment {
    Wait(Expr),
    Event { event: Box<EventForm>, result: Option<Expr>, is_refused: bool },
}
