//! What was written, with names unresolved.

use std::sync::Arc;

use dashu_int::IBig;
use dashu_ratio::RBig;

use mbtgen_core::source::Span;

pub type Name = Arc<str>;

#[derive(Clone, Debug)]
pub struct Ident {
    pub text: Name,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Declaration {
    Import(Ident),
    Class(Class),
    Constant(Definition),
    Enum { name: Ident, literals: Vec<Ident> },
    Type(NamedType),
    Association { name: Ident, ends: Vec<Binding> },
    Message { name: Ident, parameters: Vec<Binding> },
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
    pub methods: Vec<Method>,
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

/// `name [: Type] [= expr]`: an attribute, parameter, alias, variable or field.
#[derive(Clone, Debug)]
pub struct Binding {
    pub name: Ident,
    pub annotation: Option<Type>,
    pub value: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Choice {
    pub variable: Binding,
    pub condition: Option<Expr>,
    pub body: Expr,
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
    Pre(Expr),
    Sync(Sync),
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
    Watcher(Box<WatcherItem>),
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
pub enum WatcherItem {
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

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Named(Ident),
    Range(Box<Expr>, Box<Expr>),
    /// `Set(T)`, `Map(K, V)` and the like.
    Applied(Ident, Vec<Type>),
    Tuple(Vec<Binding>),
    /// `T[least..most]`, where no `most` is `*`.
    Counted {
        element: Box<Type>,
        least: IBig,
        most: Option<IBig>,
    },
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Boolean(bool),
    Integer(IBig),
    Real(RBig),
    String(Name),
    Null,
    Invalid,
    SelfValue,
    Sender,
    Result,
    EnumLiteral(Ident, Ident),
    Group(Box<Expr>),
    Member(Box<Member>),
    /// `(…)@pre`: the whole expression in the state before.
    AtPre(Box<Expr>),
    Unary(UnaryOperator, Box<Expr>),
    Binary(BinaryOperator, Box<Expr>, Box<Expr>),
    If {
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    Let(Vec<Binding>, Box<Expr>),
    Choose(Box<Choice>),
    /// Each item is an element, or the two ends of a range.
    Collection {
        kind: Ident,
        element: Option<Box<Type>>,
        items: Vec<(Expr, Option<Expr>)>,
    },
    Map(Vec<(Expr, Expr)>),
    Tuple(Vec<Binding>),
    Send {
        receiver: Option<Box<Expr>>,
        message: Ident,
        arguments: Vec<Expr>,
    },
    New {
        class: Ident,
        fields: Vec<(Ident, Expr)>,
    },
    /// The argument of `oclIsKindOf` and the like.
    Type(Box<Type>),
}

/// `name`, `source.name` or `source->name`, each with or without `@pre` and arguments.
#[derive(Clone, Debug)]
pub struct Member {
    pub source: Option<Expr>,
    pub arrow: bool,
    pub name: Ident,
    pub at_pre: bool,
    pub arguments: Option<Arguments>,
}

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub binders: Binders,
    pub values: Vec<Expr>,
}

/// What stands before the `|` of an iterator.
#[derive(Clone, Debug, Default)]
pub struct Binders {
    pub variables: Vec<Binding>,
    /// The `v` of `k <- v`.
    pub map_value: Option<Ident>,
    pub accumulator: Option<Box<Binding>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Not,
    Minus,
    Plus,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Times,
    Divide,
    Div,
    Mod,
    Plus,
    Minus,
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    Equal,
    NotEqual,
    AddTo,
    TakeFrom,
    And,
    Or,
    Xor,
    Implies,
}

impl BinaryOperator {
    /// The comparison that holds just where this one fails.
    pub fn opposite(self) -> Option<Self> {
        Some(match self {
            Self::Less => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Greater => Self::LessOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            _ => return None,
        })
    }

    pub fn spelling(self) -> &'static str {
        match self {
            Self::Times => "*",
            Self::Divide => "/",
            Self::Div => "div",
            Self::Mod => "mod",
            Self::Plus => "+",
            Self::Minus => "-",
            Self::Less => "<",
            Self::Greater => ">",
            Self::LessOrEqual => "<=",
            Self::GreaterOrEqual => ">=",
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::AddTo => "+=",
            Self::TakeFrom => "-=",
            Self::And => "and",
            Self::Or => "or",
            Self::Xor => "xor",
            Self::Implies => "implies",
        }
    }
}

impl Expr {
    pub fn of_name(name: Ident) -> Self {
        let (span, (source, arrow, at_pre, arguments)) = (name.span, Default::default());
        Self {
            kind: ExprKind::Member(Member { source, arrow, name, at_pre, arguments }.into()),
            span,
        }
    }

    /// The name, if the expression is nothing else.
    pub fn as_name(&self) -> Option<&Ident> {
        let ExprKind::Member(member) = &self.kind else { return None };
        let bare = member.source.is_none() && member.arguments.is_none() && !member.at_pre;
        bare.then_some(&member.name)
    }

    pub fn ungrouped(&self) -> &Self {
        match &self.kind {
            ExprKind::Group(inner) => inner.ungrouped(),
            _ => self,
        }
    }

    /// The operands of `a and b and c`. Parentheses are not opened.
    pub fn chained_by(&self, operator: BinaryOperator) -> Vec<&Self> {
        let (mut rest, mut operands) = (self, Vec::new());
        while let ExprKind::Binary(found, left, right) = &rest.kind
            && *found == operator
        {
            operands.push(&**right);
            rest = left;
        }
        operands.push(rest);
        operands.reverse();
        operands
    }
}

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
    Ignore(Vec<Ident>),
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
    Refused,
    Accepted { messages: Option<Messages>, result: Option<Box<Expr>> },
}

#[derive(Clone, Debug)]
pub enum Messages {
    Among(Call),
    Exactly(Vec<Call>),
}
