//! Goals that a client has prepared in its copy of the model, for the instrumenter to attach.

use rustc_hash::FxHashMap;

use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{AttributeId, Measure, OperationId, StateId, TransitionId, Value};
use mbtgen_core::source::Span;

#[derive(Clone, Default)]
pub struct Wishes {
    /// What is to hold when a transition fires.
    pub at_transitions: FxHashMap<TransitionId, Vec<Wish>>,
    /// What is to hold when a call is refused.
    pub at_calls: Vec<(OperationId, Measure)>,
    pub slips: FxHashMap<SlipPlace, Vec<Slip>>,
    /// For each kind that has too many goals: how many were left out.
    pub omitted: indexmap::IndexMap<GoalKind, usize>,
}

/// A mutant that makes one more write to the machine.
#[derive(Clone)]
pub struct Slip {
    pub what: String,
    pub span: Span,
    pub attribute: AttributeId,
    /// Nothing is written while this is `null`.
    pub source: AttributeId,
    /// Without one, the source is copied.
    pub value: Option<Value>,
}

/// What a slip's write follows. A span is that of the arrow which leads there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SlipPlace {
    Transition(TransitionId),
    Entry(Span, StateId),
    TimerStart(Span, AttributeId),
}

impl Wishes {
    pub fn add_slips(&mut self, slips: Vec<(SlipPlace, Slip)>) {
        for (place, slip) in slips {
            self.slips.entry(place).or_default().push(slip);
        }
    }

    pub fn keep_at_most<T>(&mut self, most: usize, goals: &mut Vec<T>, kind: GoalKind) {
        if goals.len() > most {
            *self.omitted.entry(kind).or_default() += goals.len() - most;
            goals.truncate(most);
        }
    }
}

#[derive(Clone)]
pub struct Wish {
    pub kind: GoalKind,
    pub span: Span,
    pub condition: Condition,
    /// A goal for each of these values of the condition.
    pub values: Vec<(String, usize)>,
}

#[derive(Clone, Copy)]
pub enum Condition {
    /// The attribute has the number of the last transition, counted from 1.
    Follows(AttributeId),
    /// It is 0 if the attribute is true, and the machine is in the leaf if there is one.
    IsOnPath(AttributeId, Option<StateId>),
}
