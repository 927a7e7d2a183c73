//! Hypotheses, checked against a model.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{
    Decomposition, Domain, Expr, MessageId, MessageOrder, Model, Name, OperationId, Value,
};
use crate::source::Span;

/// One `tests` block. Neighbours of one name are the parts of one set of tests.
#[derive(Clone, Debug)]
pub struct Block {
    pub name: Name,
    pub span: Span,
    pub pattern: Arc<Pattern>,
    /// Where the pattern is written, if it is.
    pub pattern_span: Option<Span>,
    pub variables: Vec<Variable>,
    /// The conjuncts of `where`.
    pub constraints: Vec<Formula>,
    pub regularity: Regularity,
    pub decomposition: Decomposition,
    pub uniform: Vec<(VariableId, Span)>,
    pub exhaustive: Vec<(VariableId, Span)>,
    pub boundaries: Boundaries,
    pub select_valid: bool,
    pub select_invalid: bool,
    pub observe: Observe,
    /// Without any, the block yields a test for each sub-domain.
    pub cover: Vec<GoalKind>,
    /// The `k` of `conformance(k)`.
    pub extra_states: usize,
    /// Neither its tests nor its walks send awkward values.
    pub keeps_values_plain: bool,
    pub oracle: Arc<Oracle>,
    pub phrases: &'static Phrases,
    /// No hypothesis of the user's stands behind it, so it has to accept each operation.
    pub is_default: bool,
}

/// How answers are compared. All the blocks of a file share it.
#[derive(Clone, Debug, PartialEq)]
pub struct Oracle {
    pub timeout_ms: u64,
    pub fails_when_late: bool,
    pub tolerance: f64,
    pub keeps_order: bool,
    /// The model has the same flag, and its steps heed it.
    pub takes_any_reason: bool,
    pub ignored: Vec<MessageId>,
    /// The runner sleeps for an `elapse`, and does not send it.
    pub is_clock_real: bool,
    /// How far the system's clock may be off.
    pub slack_ms: u64,
    /// How long a message that is sent without a call may take to come. Without it, it may take for ever.
    pub delivery_ms: Option<u64>,
    /// The most that one `elapse` may sleep. The model's `assume` says the same.
    pub longest_ms: u64,
}

impl Oracle {
    /// A stricter tolerance than the usual one says that the system computes more exactly.
    pub fn allows_binary64(&self) -> bool {
        self.tolerance >= Self::default().tolerance
    }

    /// The orders that count as right for so many messages, given those that the model allows.
    pub fn order(&self, of_model: MessageOrder, count: usize) -> MessageOrder {
        if self.keeps_order { of_model } else { MessageOrder::any(count) }
    }
}

impl Default for Oracle {
    fn default() -> Self {
        Self {
            timeout_ms: 30_000,
            fails_when_late: true,
            tolerance: 1e-9,
            keeps_order: true,
            takes_any_reason: false,
            ignored: Vec::new(),
            is_clock_real: false,
            slack_ms: 50,
            delivery_ms: None,
            longest_ms: 10_000,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum GoalKind {
    One,
    Operations,
    Messages,
    Requirements,
    Decisions,
    Conditions,
    Boundaries,
    Pairs,
    Mutants,
    Library,
    Arguments,
    Frames,
    Collections,
    Values,
    Races,
    Assertions,
    States,
    Transitions,
    TransitionPairs,
    RoundTrips,
    SneakPaths,
    Conformance,
    /// Only the analysis of statecharts asks for these.
    Overlaps,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(pub usize);

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    /// Holds the values of every place where it stands, since an alternative may lack some places.
    pub domain: Domain,
    /// The types of all the places where it stands.
    pub uses: Vec<Domain>,
}

#[derive(Clone, Debug, Default)]
pub struct Regularity {
    pub length: Interval,
    pub counts: Vec<(OperationId, Interval)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    pub least: usize,
    pub most: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum Boundaries {
    All,
    Of(Vec<VariableId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observe {
    None,
    End,
    Each,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// The empty list of events.
    Empty,
    Letter(Letter),
    Either(Vec<Arc<Pattern>>),
    Sequence(Arc<Pattern>, Arc<Pattern>),
    Interleave(Arc<Pattern>, Arc<Pattern>),
    Repeat(Arc<Pattern>, usize, Option<usize>),
    /// A use of a named pattern, whose own variables are new each time it starts.
    Scope(Vec<VariableId>, Arc<Pattern>),
}

/// One element of an alternative.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Letter {
    Event(Arc<Event>),
    Guard(Formula),
    /// These two end an alternative.
    Both(Vec<Arc<Pattern>>),
    Not(Arc<Pattern>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub operation: OperationId,
    pub arguments: Vec<Argument>,
    pub sender: Argument,
    pub observation: Observation,
    /// Its side of a `&`, from 1. It is 0 outside any.
    pub client: usize,
    pub span: Unequal<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    Free,
    Variable(VariableId),
    Value(Value),
    Formula(Formula),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Observation {
    /// Perhaps for this reason.
    Refused(Option<Expected>),
    Accepted {
        messages: Messages,
        result: Argument,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Messages {
    Any,
    Among(Expected),
    Exactly(Vec<Expected>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expected {
    pub message: MessageId,
    pub arguments: Vec<Argument>,
}

/// An expression over the state and some variables, which fill the first slots of its frame.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Formula {
    pub text: Name,
    pub variables: Vec<VariableId>,
    pub code: Unequal<Arc<Expr>>,
}

/// A part that equality ignores, so that alternatives that read the same merge.
#[derive(Clone, Debug)]
pub struct Unequal<T>(pub T);

impl<T> PartialEq for Unequal<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Unequal<T> {}

impl<T> Hash for Unequal<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// How messages speak of a block's clauses, in the language that it was written in.
#[derive(Debug)]
pub struct Phrases {
    pub pattern: &'static str,
    pub constraint: &'static str,
    pub select_valid: &'static str,
    pub select_invalid: &'static str,
    pub decompose_paths: &'static str,
    pub has_no_sequence: &'static str,
    pub never_holds: &'static str,
    /// How to give the variable of this name an end.
    pub bound: fn(&str) -> String,
}

impl Phrases {
    const OF_BLOCKS: Self = Self {
        pattern: "the pattern",
        constraint: "where",
        select_valid: "select `valid` or `both`",
        select_invalid: "select: both",
        decompose_paths: "decompose: paths",
        has_no_sequence: "its pattern has no sequence of events within its `regularity`",
        never_holds: "its `where` never holds, or the model allows all that its `not` denies",
        bound: |name| {
            format!(
                "bound it with `where`, as in `where: Set{{…}}->includes({name})`, or use `boundaries: {name}`"
            )
        },
    };

    pub const OF_PROLOG: Self = Self {
        pattern: "the Prolog file's answers",
        constraint: "constrain/1",
        select_valid: "ask for `valid(L, true)`",
        select_invalid: "valid(L, false)",
        decompose_paths: "decompose(paths)",
        has_no_sequence: "`tests/1` has no answer with an event in it",
        never_holds: "its constraints never hold",
        bound: |_| {
            "bound it, as in `constrain(between(1, 9, X))`, or use `boundaries(X)`".to_owned()
        },
    };
}

impl Block {
    /// With every clause at its default.
    pub fn new(name: Name, span: Span, pattern: Arc<Pattern>) -> Self {
        Self {
            name,
            span,
            pattern,
            pattern_span: None,
            variables: Vec::new(),
            constraints: Vec::new(),
            regularity: Regularity::default(),
            decomposition: Decomposition::Paths,
            uniform: Vec::new(),
            exhaustive: Vec::new(),
            boundaries: Boundaries::Of(Vec::new()),
            select_valid: true,
            select_invalid: false,
            observe: Observe::None,
            cover: Vec::new(),
            extra_states: 0,
            keeps_values_plain: false,
            oracle: Arc::default(),
            phrases: &Phrases::OF_BLOCKS,
            is_default: false,
        }
    }

    /// The most steps of a test under `cover`.
    pub fn cover_length(&self, unless_bounded: usize) -> usize {
        let length = &self.regularity.length;
        let needed = || unless_bounded.max(self.pattern.shortest()).max(length.least);
        length.most.unwrap_or_else(needed).min(crate::limits::TEST_EVENTS)
    }

    /// One call of any of the operations.
    pub fn any(operations: impl Iterator<Item = OperationId>, model: &Model) -> Arc<Pattern> {
        let events = operations
            .map(|id| Pattern::Letter(Letter::Event(Event::free(model, id).into())).into());
        Pattern::Either(events.collect()).into()
    }

    /// The strongest hypotheses that need no knowledge of the system.
    pub fn default_for(model: &Model, span: Span) -> Self {
        Self {
            span,
            pattern: Pattern::repeat(Self::any(model.operation_ids(), model), 0, None),
            select_invalid: true,
            is_default: true,
            cover: GoalKind::DEFAULT.into(),
            ..Self::all_sequences(model, 0)
        }
    }

    /// Every sequence of so many operations, queries included.
    pub fn all_sequences(model: &Model, length: usize) -> Self {
        Self::new(
            "all".into(),
            Span::default(),
            Pattern::repeat(Self::any(model.operation_ids(), model), length, Some(length)),
        )
    }
}

impl GoalKind {
    pub const ALL: [Self; 22] = [
        Self::One,
        Self::Operations,
        Self::Messages,
        Self::Requirements,
        Self::Decisions,
        Self::Conditions,
        Self::Boundaries,
        Self::Pairs,
        Self::Mutants,
        Self::Library,
        Self::Arguments,
        Self::Frames,
        Self::Collections,
        Self::Values,
        Self::Races,
        Self::Assertions,
        Self::States,
        Self::Transitions,
        Self::TransitionPairs,
        Self::RoundTrips,
        Self::SneakPaths,
        Self::Conformance,
    ];

    /// Those of the default suite.
    pub const DEFAULT: [Self; 12] = [
        Self::Conditions,
        Self::Boundaries,
        Self::Pairs,
        Self::Mutants,
        Self::Library,
        Self::Arguments,
        Self::Frames,
        Self::Collections,
        Self::Values,
        Self::Assertions,
        Self::Transitions,
        Self::SneakPaths,
    ];

    /// Its tests are built to a recipe, and not sought.
    pub fn is_recipe(self) -> bool {
        matches!(self, Self::Arguments | Self::Frames | Self::Collections | Self::Values)
    }

    pub fn is_about_states(self) -> bool {
        self >= Self::States
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::One => "one",
            Self::Operations => "operations",
            Self::Messages => "messages",
            Self::Requirements => "requirements",
            Self::Decisions => "decisions",
            Self::Conditions => "conditions",
            Self::Boundaries => "boundaries",
            Self::Pairs => "pairs",
            Self::Mutants => "mutants",
            Self::Library => "library",
            Self::Arguments => "arguments",
            Self::Frames => "frames",
            Self::Collections => "collections",
            Self::Values => "values",
            Self::Races => "races",
            Self::Assertions => "assertions",
            Self::States => "states",
            Self::Transitions => "transitions",
            Self::TransitionPairs => "transitionPairs",
            Self::RoundTrips => "roundTrips",
            Self::SneakPaths => "sneakPaths",
            Self::Conformance => "conformance",
            Self::Overlaps => "overlaps",
        }
    }
}

impl Interval {
    pub fn contains(self, count: usize) -> bool {
        count >= self.least && self.most.is_none_or(|most| count <= most)
    }
}

impl Event {
    /// Any call of the operation that the model accepts.
    pub fn free(model: &Model, operation: OperationId) -> Self {
        Self {
            operation,
            arguments: vec![Argument::Free; model[operation].parameters.len()],
            sender: Argument::Free,
            observation: Observation::Accepted { messages: Messages::Any, result: Argument::Free },
            client: 0,
            span: Unequal(model[operation].span),
        }
    }

    /// Every place where a variable may stand.
    pub fn arguments_mut(&mut self) -> Vec<&mut Argument> {
        let mut all: Vec<_> = self.arguments.iter_mut().chain([&mut self.sender]).collect();
        match &mut self.observation {
            Observation::Accepted { messages, result } => {
                let expected = match messages {
                    Messages::Any => &mut [],
                    Messages::Among(expected) => std::slice::from_mut(expected),
                    Messages::Exactly(expected) => expected.as_mut_slice(),
                };
                all.extend(expected.iter_mut().flat_map(|expected| &mut expected.arguments));
                all.push(result);
            }
            Observation::Refused(reason) => {
                all.extend(reason.iter_mut().flat_map(|reason| &mut reason.arguments));
            }
        }
        all
    }
}

impl Pattern {
    /// Its events, guards and `not`s.
    pub fn letters(&self) -> Vec<&Letter> {
        let (mut letters, mut pending) = (Vec::new(), vec![self]);
        while let Some(pattern) = pending.pop() {
            match pattern {
                Self::Empty => {}
                Self::Repeat(body, ..) | Self::Scope(_, body) => pending.push(body),
                Self::Either(parts) | Self::Letter(Letter::Both(parts)) => {
                    pending.extend(parts.iter().map(|part| &**part))
                }
                Self::Sequence(a, b) | Self::Interleave(a, b) => pending.extend([&**a, &**b]),
                Self::Letter(letter) => letters.push(letter),
            }
        }
        letters
    }

    pub fn sequence(first: Arc<Self>, second: Arc<Self>) -> Arc<Self> {
        match (&*first, &*second) {
            (Self::Empty, _) => second,
            (_, Self::Empty) => first,
            _ => Self::Sequence(first, second).into(),
        }
    }

    pub fn interleave(left: Arc<Self>, right: Arc<Self>) -> Arc<Self> {
        match (&*left, &*right) {
            (Self::Empty, _) => right,
            (_, Self::Empty) => left,
            _ => Self::Interleave(left, right).into(),
        }
    }

    pub fn repeat(body: Arc<Self>, least: usize, most: Option<usize>) -> Arc<Self> {
        match (least, most) {
            (_, Some(0)) => Self::Empty.into(),
            (1, Some(1)) => body,
            _ => Self::Repeat(body, least, most).into(),
        }
    }

    pub fn each_letter(&self, visit: &mut impl FnMut(&Letter)) {
        if let Self::Letter(letter) = self {
            visit(letter);
        }
        match self {
            Self::Empty | Self::Letter(Letter::Event(_) | Letter::Guard(_)) => {}
            Self::Either(parts) | Self::Letter(Letter::Both(parts)) => {
                parts.iter().for_each(|part| part.each_letter(visit))
            }
            Self::Sequence(a, b) | Self::Interleave(a, b) => {
                [a, b].iter().for_each(|part| part.each_letter(visit))
            }
            Self::Repeat(body, ..) | Self::Scope(_, body) | Self::Letter(Letter::Not(body)) => {
                body.each_letter(visit)
            }
        }
    }

    /// Whether the pattern allows the empty list.
    pub fn may_end(&self) -> bool {
        match self {
            Self::Empty => true,
            Self::Letter(_) => false,
            Self::Either(options) => options.iter().any(|option| option.may_end()),
            Self::Sequence(a, b) | Self::Interleave(a, b) => a.may_end() && b.may_end(),
            Self::Repeat(body, least, _) => *least == 0 || body.may_end(),
            Self::Scope(_, body) => body.may_end(),
        }
    }

    pub fn is_endless(&self) -> bool {
        match self {
            Self::Empty | Self::Letter(Letter::Event(_) | Letter::Guard(_)) => false,
            Self::Either(parts) | Self::Letter(Letter::Both(parts)) => {
                parts.iter().any(|part| part.is_endless())
            }
            Self::Sequence(a, b) | Self::Interleave(a, b) => a.is_endless() || b.is_endless(),
            Self::Repeat(body, _, most) => most.is_none() || body.is_endless(),
            Self::Scope(_, body) | Self::Letter(Letter::Not(body)) => body.is_endless(),
        }
    }

    /// The fewest events in any alternative.
    pub fn shortest(&self) -> usize {
        match self {
            Self::Empty | Self::Letter(Letter::Guard(_)) => 0,
            Self::Letter(Letter::Event(_) | Letter::Not(_)) => 1,
            Self::Letter(Letter::Both(branches)) => {
                branches.iter().map(|branch| branch.shortest()).max().unwrap_or(0)
            }
            Self::Either(options) => {
                options.iter().map(|option| option.shortest()).min().unwrap_or(usize::MAX)
            }
            Self::Sequence(a, b) | Self::Interleave(a, b) => {
                a.shortest().saturating_add(b.shortest())
            }
            Self::Repeat(body, least, _) => body.shortest().saturating_mul(*least),
            Self::Scope(_, body) => body.shortest(),
        }
    }
}
