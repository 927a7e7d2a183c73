//! The code of the model: expressions, and the posts that change the state.
//!
//! Most of OCL's library, associations, deletion and every fault of a spec are lowered to these
//! few constructs, so that each evaluator implements no more than them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use regex_automata::meta;
use regex_syntax::hir::{Hir, Look};

use super::hypothesis::GoalKind;
use super::{
    AttributeId, ClassId, DecisionId, DefId, Domain, Gate, Kind, MessageId, Milestone, Name,
    ObjectId, TransitionId, Value, Written,
};
use crate::source::Span;
use crate::spelling::Automaton;

/// A variable's place in the frame of the def or operation that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub usize);

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// There is none for code that the checker made up.
    pub written: Option<Arc<Written>>,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Constant(Value),
    Local(Slot),
    /// Evaluated on first use, in the state before the operation.
    Alias(usize),
    Sender,
    Result,
    /// An object of the initial state: `invalid` once the step that deleted it has ended.
    Named(ObjectId),
    Attribute(Box<Expr>, AttributeId, Time),
    AllInstances(ClassId),
    IsInstance(Box<Expr>, InstanceTest),
    /// Evaluates the whole expression in the state before the operation.
    Before(Box<Expr>),
    Call(DefId, Vec<Expr>, Time),
    Let(Slot, Box<Expr>, Box<Expr>),
    /// Like `Let`, but `invalid` if a value is. It applies the library's function of this name.
    Strict(&'static str, Vec<(Slot, Expr)>, Box<Expr>),
    If(Box<[Expr; 3]>),
    /// The right operand is skipped if the left one settles the result.
    Logic(Connective, Box<[Expr; 2]>),
    /// A Boolean whose outcome may cut sub-domains.
    Decision(DecisionId, Box<Expr>),
    Apply(Primitive, Vec<Expr>),
    Iterate(Box<Iteration>),
    /// Only the search for goals adds these, to a copy of the model.
    Probed(Box<Probed>),
}

/// An expression whose value is kept in a slot, for its own probes and those around it to read.
#[derive(Clone, Debug)]
pub struct Probed {
    pub inner: Expr,
    pub domain: Domain,
    pub slot: Slot,
    pub probes: Vec<Probe>,
    /// Is in demand while any probe that reads the slot is. At other times only `inner` is run.
    pub switch: ProbeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProbeId(pub usize);

/// A measure of how near a goal is, or else a variant: the value that a mutant has here.
#[derive(Clone, Debug)]
pub struct Probe {
    pub id: ProbeId,
    pub code: Expr,
    pub is_variant: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Time {
    /// The state that the enclosing expression reads.
    Current,
    Before,
    /// Like `Current`, for a read that the user did not write. It never draws a warning.
    Implied,
}

#[derive(Clone, Copy, Debug)]
pub enum InstanceTest {
    KindOf(ClassId),
    TypeOf(ClassId),
    Alive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connective {
    And,
    Or,
}

#[derive(Clone, Debug)]
pub struct Iteration {
    pub iterator: IteratorKind,
    pub source: Expr,
    pub element: Slot,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub enum IteratorKind {
    Select,
    /// Gives a collection of this kind. The checker vouches that the results suit it.
    Collect(Kind),
    /// `forAll` joins with `and`, `exists` with `or`.
    Join(Connective),
    SortedBy,
    /// The body gives a collection of successors. The result is in depth-first preorder.
    Closure,
    Fold {
        accumulator: Slot,
        initial: Expr,
    },
}

/// Unless noted, an `invalid` or `null` operand gives `invalid`. Positions count from 1.
#[derive(Clone, Debug)]
pub enum Primitive {
    /// These two accept anything.
    IsUndefined,
    IsInvalid,
    /// Accepts `null`.
    Equal,
    /// Gives `null` for `null`, as does `Xor`.
    Not,
    Xor,
    /// Turns `null` into an empty collection.
    OrEmpty(Kind),
    /// Whether a value is of the same sort as the sample. Only a closed expression can mix sorts.
    IsLike(Value),

    Add,
    Subtract,
    Multiply,
    Divide,
    Quotient,
    Remainder,
    Floor,
    /// These two take no negative Integer.
    BitAnd,
    PowerOfTwo,
    /// These two compare numbers or strings.
    AtMost,
    AtLeast,

    Concat,
    Length,
    /// From a first position to a last, both in the string.
    Substring,
    Find,
    StartsWith,
    EndsWith,
    Matches(Arc<Regex>),
    ToInteger,
    ToReal,
    ToUpperCase,
    ToLowerCase,
    ShowInteger,
    ShowReal,
    Characters,
    /// The UTF-8 of a string, as a Sequence of Integers.
    Utf8,

    /// The field names are sorted. Fields and elements may be `null`.
    Tuple(Arc<[Name]>),
    Field(Name),
    Collection(Kind),
    Range,
    /// Drops the repeats that the kind does not allow.
    Convert(Kind),
    /// Like `Convert`, where the checker vouches that there are no such repeats.
    Retag(Kind),
    /// The elements of two collections, as a Sequence.
    Join,
    /// The elements of each element, as a Sequence.
    Flatten,
    Reverse,
    Size,
    IsEmpty,
    First,
    At,
    /// The elements from a first position to a last, as far as there are any.
    Slice,
    Sum,
}

/// A pattern that must match a whole string.
#[derive(Debug)]
pub struct Regex {
    pub source: Name,
    pub matcher: meta::Regex,
    pub syntax: Hir,
    automaton: OnceLock<Option<Arc<Automaton>>>,
}

#[derive(Clone, Debug)]
pub enum Post {
    Sequence(Vec<Post>),
    Statement(Statement, Box<Post>),
    Let(Slot, Expr),
    /// An undefined condition has been ruled out by a `Require`, as for all that follow.
    If(Expr, Box<Post>, Box<Post>),
    ForAll {
        element: Slot,
        source: Expr,
        body: Box<Post>,
    },
    /// In it, the state before is the one that it starts in.
    Microstep(Box<Post>),
    /// Its messages keep their order, even where a loop around it leaves the order of its own free.
    InOrder(Box<Post>),
    Repeat(Box<Repeat>),
    /// It does nothing, and shows where a statechart's machine, which is this object, has come to.
    Mark(Milestone, Expr),
    /// It does nothing. Where the condition holds, both transitions are enabled.
    Overlap([TransitionId; 2], Expr),
    Measure(Box<Measure>),
    /// Makes an object whose attributes are still to be stored.
    Create(Slot, ClassId, Span),
    Destroy(Expr, ClassId),
    Store(Store),
    Return(Expr),
    Send(Send),
    Require(Requirement),
    /// A Boolean that the user wrote. If it is false, the picks are dropped; in an operation without
    /// picks, that is this fault. There is none inside an `or` or a `choose`.
    Condition(Gate, Option<Arc<FaultSite>>),
}

/// All that one equation, message or the like of the spec does. A mutant may leave it out.
#[derive(Clone, Copy, Debug)]
pub struct Statement {
    pub span: Span,
    pub kind: StatementKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementKind {
    Plain,
    /// A `forAll` that the user wrote.
    Loop,
    /// What the arrow of a transition leaves, or enters.
    Target,
    /// An `if` whose first branch resumes a state by its history, and whose second enters it afresh.
    Resumption,
    Take,
    Put,
}

/// Runs the body, and again for as long as the condition holds after it. Its decisions cut sub-domains.
#[derive(Clone, Debug)]
pub struct Repeat {
    pub body: Post,
    pub again: Expr,
    /// The fault that it is to go past the limit on rounds.
    pub endless: Arc<FaultSite>,
    /// In `elapse`: where the body puts the time that its round takes. The limit is for one instant.
    pub passed: Option<Slot>,
    /// Slots that the body sets at its top level, and whose values decide what a round does. Each is a
    /// Boolean, or one of a few numbers that picks alone choose among. Only speed depends on these.
    pub forks: Vec<Slot>,
    /// In a network or a race of timers: where the body puts the number of the move that it makes.
    pub chosen_move: Option<Slot>,
    /// The numbers of the moves that fire a timer.
    pub timer_moves: Range<usize>,
}

/// It does nothing. Each of its goals is met where the code has that value.
#[derive(Clone, Debug)]
pub struct Measure {
    pub kind: GoalKind,
    pub span: Span,
    pub code: Expr,
    pub wanted: Vec<(String, Value)>,
    /// The number of the claim that is broken where its goal is met.
    pub breaks: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Store {
    pub object: Expr,
    pub attribute: AttributeId,
    pub value: Expr,
    /// Where the equation stands, if it is one. Only equations draw warnings.
    pub equation: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct Send {
    pub receiver: Option<Expr>,
    pub message: MessageId,
    pub arguments: Vec<Expr>,
    pub span: Span,
}

/// It is a fault of the spec for the condition to be anything but true.
#[derive(Clone, Debug)]
pub struct Requirement {
    pub condition: Expr,
    pub site: Arc<FaultSite>,
    /// The value to show in the report.
    pub culprit: Option<Expr>,
    /// It is the limit on how often a step comes to a pick. A correct system may go past that.
    pub limits_picks: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FaultSite {
    pub span: Span,
    pub message: String,
    pub help: String,
}

impl Repeat {
    /// It takes no time, and makes no moves.
    pub fn new(body: Post, again: Expr, endless: Arc<FaultSite>) -> Self {
        Self {
            body,
            again,
            endless,
            passed: None,
            forks: Vec::new(),
            chosen_move: None,
            timer_moves: 0..0,
        }
    }

    pub fn fires_a_timer(&self, chosen_move: &Value) -> bool {
        let number = chosen_move.as_integer().and_then(|number| usize::try_from(number).ok());
        number.is_some_and(|number| self.timer_moves.contains(&number))
    }
}

impl FaultSite {
    pub fn new(span: Span, message: impl Into<String>, help: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { span, message: message.into(), help: help.into() })
    }
}

impl StatementKind {
    pub fn at(self, span: Span, body: Post) -> Post {
        Post::Statement(Statement { span, kind: self }, body.into())
    }
}

impl Iteration {
    /// If the body is `element.attribute = key`: the attribute, when it is read, and the key.
    pub fn as_lookup(
        &self,
        is_idle: &dyn Fn(&Probed) -> bool,
    ) -> Option<(AttributeId, Time, &Expr)> {
        fn bare<'e>(expr: &'e Expr, is_idle: &dyn Fn(&Probed) -> bool) -> &'e Expr {
            match &expr.kind {
                ExprKind::Probed(probed) if is_idle(probed) => bare(&probed.inner, is_idle),
                _ => expr,
            }
        }
        let ExprKind::Apply(Primitive::Equal, sides) = &bare(&self.body, is_idle).kind else {
            return None;
        };
        let is_element = |expr| matches!(bare(expr, is_idle).kind, ExprKind::Local(slot) if slot.0 == self.element.0);
        [(0, 1), (1, 0)].into_iter().find_map(|(read, other)| {
            let key = bare(&sides[other], is_idle);
            let is_plain =
                matches!(key.kind, ExprKind::Constant(_) | ExprKind::Local(_)) && !is_element(key);
            match &bare(&sides[read], is_idle).kind {
                ExprKind::Attribute(object, attribute, time) if is_plain && is_element(object) => {
                    Some((*attribute, *time, key))
                }
                _ => None,
            }
        })
    }
}

impl Probed {
    pub fn variant(&self, id: ProbeId) -> Option<&Expr> {
        self.probes.iter().find(|probe| probe.id == id).map(|probe| &probe.code)
    }
}

impl Connective {
    /// The operand that settles the result by itself.
    pub fn settling(self) -> bool {
        self == Self::Or
    }
}

impl Regex {
    pub fn new(source: &str) -> Result<Self, String> {
        let syntax = regex_syntax::parse(source).map_err(|error| match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            other => other.to_string(),
        })?;
        // The solver reads this tree too. Printed, it may mean something else: `(?:a+)?` gives `a+?`.
        let whole = Hir::concat(vec![Hir::look(Look::Start), syntax.clone(), Hir::look(Look::End)]);
        let matcher = meta::Builder::new().build_from_hir(&whole).map_err(|error| {
            match error.size_limit() {
                Some(bytes) => format!("it compiles to more than {bytes} bytes"),
                None => error.to_string(),
            }
        })?;
        Ok(Self { source: source.into(), matcher, syntax, automaton: OnceLock::new() })
    }

    /// There is none if it would be too large.
    pub fn automaton(&self) -> Option<Arc<Automaton>> {
        self.automaton.get_or_init(|| Automaton::matching(&self.syntax).map(Arc::new)).clone()
    }
}

impl PartialEq for Regex {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Eq for Regex {}

impl std::hash::Hash for Regex {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.source.hash(hasher);
    }
}

impl Expr {
    /// Calls `visit` on this expression and on each inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        let mut walk = |inner: &'a Self| inner.walk(visit);
        match &self.kind {
            ExprKind::Constant(_)
            | ExprKind::Local(_)
            | ExprKind::Alias(_)
            | ExprKind::Sender
            | ExprKind::Result
            | ExprKind::Named(_)
            | ExprKind::AllInstances(_) => {}
            ExprKind::Attribute(inner, ..)
            | ExprKind::IsInstance(inner, _)
            | ExprKind::Before(inner)
            | ExprKind::Decision(_, inner) => walk(inner),
            ExprKind::Call(_, operands, _) | ExprKind::Apply(_, operands) => {
                operands.iter().for_each(walk);
            }
            ExprKind::Let(_, value, body) => [&**value, body].into_iter().for_each(walk),
            ExprKind::Strict(_, bindings, body) => {
                bindings.iter().map(|binding| &binding.1).chain([&**body]).for_each(walk);
            }
            ExprKind::Probed(probed) => walk(&probed.inner),
            ExprKind::If(parts) => parts.iter().for_each(walk),
            ExprKind::Logic(_, operands) => operands.iter().for_each(walk),
            ExprKind::Iterate(iteration) => {
                walk(&iteration.source);
                if let IteratorKind::Fold { initial, .. } = &iteration.iterator {
                    walk(initial);
                }
                walk(&iteration.body);
            }
        }
    }
}

impl Post {
    pub const NOTHING: Self = Self::Sequence(Vec::new());

    /// Calls `visit` on this post and on each inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::Sequence(posts) => posts.iter().for_each(|post| post.walk(visit)),
            Self::If(_, then, otherwise) => {
                then.walk(visit);
                otherwise.walk(visit);
            }
            Self::ForAll { body, .. }
            | Self::Statement(_, body)
            | Self::Microstep(body)
            | Self::InOrder(body) => body.walk(visit),
            Self::Repeat(repeat) => repeat.body.walk(visit),
            Self::Let(..)
            | Self::Mark(..)
            | Self::Overlap(..)
            | Self::Measure(_)
            | Self::Create(..)
            | Self::Destroy(..)
            | Self::Store(_)
            | Self::Return(_)
            | Self::Send(_)
            | Self::Require(_)
            | Self::Condition(..) => {}
        }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Sequence(posts) if posts.iter().all(Self::is_nothing))
    }

    pub fn always_returns(&self) -> bool {
        match self {
            Self::Return(_) => true,
            Self::Sequence(posts) => posts.iter().any(Self::always_returns),
            Self::Statement(_, inner) | Self::Microstep(inner) | Self::InOrder(inner) => {
                inner.always_returns()
            }
            Self::If(_, then, otherwise) => then.always_returns() && otherwise.always_returns(),
            Self::Let(..)
            | Self::ForAll { .. }
            | Self::Repeat(_)
            | Self::Mark(..)
            | Self::Overlap(..)
            | Self::Measure(_)
            | Self::Create(..)
            | Self::Destroy(..)
            | Self::Store(_)
            | Self::Send(_)
            | Self::Require(_)
            | Self::Condition(..) => false,
        }
    }

    /// The expressions that this post evaluates itself.
    pub fn expressions(&self) -> Vec<&Expr> {
        match self {
            Self::Sequence(_)
            | Self::Statement(..)
            | Self::Create(..)
            | Self::Microstep(_)
            | Self::InOrder(_)
            | Self::Mark(..)
            | Self::Overlap(..)
            | Self::Measure(_) => Vec::new(),
            Self::Repeat(repeat) => vec![&repeat.again],
            Self::Let(_, expr)
            | Self::If(expr, ..)
            | Self::ForAll { source: expr, .. }
            | Self::Destroy(expr, _)
            | Self::Return(expr) => vec![expr],
            Self::Store(store) => vec![&store.object, &store.value],
            Self::Send(send) => send.receiver.iter().chain(&send.arguments).collect(),
            Self::Require(requirement) => vec![&requirement.condition],
            Self::Condition(gate, _) => vec![&gate.condition],
        }
    }
}
