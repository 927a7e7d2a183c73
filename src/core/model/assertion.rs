//! Properties, and assertions as automata that watch events.

use std::sync::Arc;

use super::hypothesis::Block;
use super::{Expr, MessageId, Model, Name, OperationId, Parameter, Value};
use crate::source::Span;

/// What a spec says about itself, besides its invariants. It changes no step.
#[derive(Clone, Debug, Default)]
pub struct Claims {
    pub properties: Vec<Property>,
    pub assertions: Vec<Assertion>,
    /// Those of the spec's own assertion charts, and of the library's that it uses.
    pub examples: Vec<Assertion>,
}

#[derive(Clone, Debug)]
pub struct Property {
    pub name: Name,
    pub span: Span,
    pub claim: Claim,
}

#[derive(Clone, Debug)]
pub enum Claim {
    Possibly(Expr),
    /// With the left side of its `implies`, if it is one.
    Always(Expr, Option<Expr>),
    /// An `always` whose condition is true where `surely` is, and false where `perhaps` is not.
    Bracketed {
        surely: Expr,
        perhaps: Expr,
    },
    /// Not every pattern can be watched for.
    Scenario(Box<Block>, Option<Arc<Automaton>>),
}

#[derive(Clone, Debug)]
pub struct Assertion {
    pub name: Name,
    pub span: Span,
    /// On one line.
    pub text: String,
    pub automaton: Arc<Automaton>,
    /// For `never`.
    pub pattern: Option<Block>,
    pub scenarios: Vec<Scenario>,
}

#[derive(Clone, Debug)]
pub struct Scenario {
    pub span: Span,
    pub expected: Verdict,
    pub moments: Vec<Moment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Holds,
    Fails,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    Wait(u64),
    /// With the values of the source, and perhaps the result of an operation.
    Event(Source, Vec<Value>, Option<Value>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// It is accepted. Its values are its arguments and then its sender, or `null`.
    Operation(OperationId),
    /// Its values are its arguments and then its receiver, or `null`.
    Message(MessageId),
    /// Only patterns watch these two. An end has one value, which is the result.
    Refusal(OperationId),
    End(OperationId),
    /// It stands for any event, in the example of a chart.
    Symbol(usize),
}

/// It fails if any of its runs comes to an error.
///
/// The frame of its code has the variables, a Boolean for each flagged letter, and the event's values.
#[derive(Clone, Debug, Default)]
pub struct Automaton {
    /// There is a machine for each value of these.
    pub key: Vec<Parameter>,
    /// How many values that is, if they are few.
    pub key_count: Option<usize>,
    /// Each is `null` before the start.
    pub variables: Vec<Parameter>,
    pub timers: usize,
    pub letters: Vec<Letter>,
    /// Code may ask whether the event is one of the first so many letters.
    pub flags: usize,
    pub places: Vec<Place>,
    pub starts: Vec<Edge>,
    /// If this is a letter, no place is.
    pub trigger: Option<usize>,
    pub symbols: Vec<Name>,
    /// It is a pattern, which is about whole steps.
    pub follows_steps: bool,
    /// Its pattern has an `elapse` that cannot stand for several shorter ones.
    pub minds_whole_waits: bool,
    pub reads_state: bool,
    /// It reads the state where a message is sent, and means the state after the step.
    pub reads_ahead: bool,
}

/// A set of events.
#[derive(Clone, Debug, Default)]
pub struct Letter {
    pub forms: Vec<EventForm>,
}

#[derive(Clone, Debug)]
pub struct EventForm {
    pub source: Source,
    /// Its frame has the event's values.
    pub test: Option<Expr>,
    /// Which of those are the key. Without any, the event concerns every machine.
    pub key: Vec<usize>,
}

/// A leaf of the chart. It ignores an event that it has no edge for.
#[derive(Clone, Debug)]
pub struct Place {
    pub name: Name,
    pub kind: PlaceKind,
    /// The assertion is not vacuous once a run has been here.
    pub is_triggered: bool,
    /// By rank. Each that is enabled is taken, in the first rank that has any.
    pub edges: Vec<Edge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlaceKind {
    Plain,
    /// A trace that ends here has the verdict `unknown`.
    Pending,
    Final,
    Error,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub cause: Cause,
    pub rank: usize,
    pub guard: Option<Expr>,
    pub acts: Vec<Act>,
    pub target: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Start,
    Letter(usize),
    /// It fires once more than its delay has passed, so after the events of its deadline.
    Timer(usize),
}

#[derive(Clone, Debug)]
pub enum Act {
    /// All the values are worked out before any variable is set.
    Set(Vec<(usize, Expr)>),
    /// A delay of `null` starts nothing.
    Start(usize, Expr),
    Stop(usize),
}

impl Verdict {
    pub const ALL: [Self; 3] = [Self::Holds, Self::Fails, Self::Unknown];

    pub fn name(self) -> &'static str {
        match self {
            Self::Holds => "holds",
            Self::Fails => "fails",
            Self::Unknown => "unknown",
        }
    }
}

impl Source {
    /// For its values, without the actor.
    pub fn parameters(self, model: &Model) -> &[Parameter] {
        match self {
            Self::Operation(id) | Self::Refusal(id) => &model[id].parameters,
            Self::Message(id) => &model[id].parameters,
            Self::End(_) | Self::Symbol(_) => &[],
        }
    }
}

impl Automaton {
    /// Each with its letter.
    pub fn forms(&self) -> impl Iterator<Item = (usize, &EventForm)> {
        let letters = self.letters.iter().enumerate();
        letters.flat_map(|(id, letter)| letter.forms.iter().map(move |form| (id, form)))
    }

    pub fn watches(&self, source: Source) -> bool {
        self.forms().any(|(_, form)| form.source == source)
    }

    /// Without a trigger, it is never vacuous.
    pub fn has_trigger(&self) -> bool {
        self.trigger.is_some() || self.places.iter().any(|place| place.is_triggered)
    }

    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.starts.iter().chain(self.places.iter().flat_map(|place| &place.edges))
    }

    /// Where the event's values start in the frame.
    pub fn first_value(&self) -> usize {
        self.variables.len() + self.flags
    }
}
