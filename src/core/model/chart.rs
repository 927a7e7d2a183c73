//! The statecharts as they were written, for goals, analyses and diagrams.
//!
//! What a chart does is in the posts of the operations. No evaluator reads this.

use super::{
    AttributeId, ChartId, ClassId, DefId, Expr, ExprKind, LiteralId, Model, Name, OperationId,
    Slot, StateId, Time, TransitionId, Value, build,
};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Chart {
    /// It has the chart's name.
    pub root: StateId,
    /// Each object of this class has a machine of its own.
    pub owner: ClassId,
    /// Its states are given by conditions, and it has no transitions until they are sought.
    pub is_abstract: bool,
    pub ignores_unhandled: bool,
    /// It has `semantics: scxml`.
    pub follows_scxml: bool,
}

/// States are numbered as they are written, so those inside one follow it without a gap.
#[derive(Clone, Debug)]
pub struct ChartState {
    pub name: Name,
    pub span: Span,
    pub chart: ChartId,
    pub kind: StateKind,
    pub parent: Option<StateId>,
    /// Without the history states.
    pub children: Vec<StateId>,
    /// The number of the first state that is not inside this one.
    pub end: usize,
    /// Where entering it leads, if not to the first child. For a history: while it has no memory.
    pub initial: Vec<StateId>,
    pub activity: Activity,
    pub entry: Vec<Span>,
    pub exit: Vec<Span>,
    pub invariants: Vec<Span>,
    pub requirements: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateKind {
    /// One child is active at a time, if it has any.
    Plain,
    /// Its children are regions, which are all active.
    Parallel,
    Final,
    History {
        is_deep: bool,
    },
}

/// How to tell that a machine is in a state.
#[derive(Clone, Copy, Debug)]
pub enum Activity {
    Always,
    Holds(AttributeId, LiteralId),
    Meets(DefId),
}

#[derive(Clone, Debug)]
pub struct Transition {
    /// Of the trigger.
    pub span: Span,
    pub source: StateId,
    pub trigger: Trigger,
    pub guard: Option<Span>,
    /// An internal transition has none.
    pub targets: Vec<StateId>,
    /// It leaves all that is active inside this state. An internal transition has none.
    pub domain: Option<StateId>,
    pub arrow: Option<Span>,
    pub post: Option<Span>,
    /// On one line, without the post.
    pub title: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Trigger {
    Operation(OperationId),
    Signal(Name),
    Always,
    /// Each `after` is a trigger of its own.
    After(TransitionId),
    /// A `step`, a send or a receive.
    Move,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Milestone {
    Takes(TransitionId),
    Enters(StateId),
}

/// The transitions that one chart has for an operation, with their guards in its frame.
#[derive(Clone, Debug)]
pub struct Offer {
    pub chart: ChartId,
    /// The slot in which the guards find their object, unless the machine is the system's.
    pub machine: Option<Slot>,
    pub guards: Vec<(TransitionId, Option<Expr>)>,
}

impl Model {
    pub fn chart_ids(&self) -> impl Iterator<Item = ChartId> + use<> {
        (0..self.charts.len()).map(ChartId)
    }

    pub fn transition_ids(&self) -> impl Iterator<Item = TransitionId> + use<> {
        (0..self.transitions.len()).map(TransitionId)
    }

    /// The state, and then each one around it.
    pub fn around(&self, state: StateId) -> impl Iterator<Item = StateId> {
        std::iter::successors(Some(state), |state| self[*state].parent)
    }

    /// The state, and then each one inside it, history states included.
    pub fn within(&self, state: StateId) -> impl DoubleEndedIterator<Item = StateId> + use<> {
        (state.0..self[state].end).map(StateId)
    }

    /// A state is within itself.
    pub fn is_within(&self, state: StateId, outer: StateId) -> bool {
        (outer.0..self[outer].end).contains(&state.0)
    }

    pub fn leaves(&self, state: StateId) -> impl Iterator<Item = StateId> {
        self.within(state)
            .filter(|each| self[*each].children.is_empty() && !self[*each].is_history())
    }

    /// Whether the two lie in different regions of one state.
    pub fn are_orthogonal(&self, a: StateId, b: StateId) -> bool {
        let common = self.around(a).find(|outer| self.is_within(b, *outer));
        common.is_some_and(|outer| {
            outer != a && outer != b && self[outer].kind == StateKind::Parallel
        })
    }

    pub fn is_in(&self, machine: Expr, state: StateId, time: Time) -> Expr {
        let span = machine.span;
        match self[state].activity {
            Activity::Always => machine.defined(),
            Activity::Holds(attribute, literal) => {
                Expr::new(span, ExprKind::Attribute(machine.into(), attribute, time))
                    .equals(build::constant(Value::Literal(literal), span))
            }
            Activity::Meets(def) => Expr::new(span, ExprKind::Call(def, vec![machine], time)),
        }
    }

    /// The children that are entered next, on the way from inside `state` to the targets, each with the
    /// targets that lie inside it. A history state among the targets counts as having no memory.
    pub fn entered_children(
        &self,
        state: StateId,
        targets: &[StateId],
    ) -> Vec<(StateId, Vec<StateId>)> {
        let parent = &self[state];
        let mut targets = if targets.is_empty() { &parent.initial } else { targets };
        if let Some(history) = self.history_among(state, targets) {
            targets = &self[history].initial;
        }
        let inside = |child: &StateId| {
            let inside = targets.iter().filter(|each| self.is_within(**each, *child));
            (*child, Vec::from_iter(inside.copied().filter(|each| each != child)))
        };
        if parent.kind == StateKind::Parallel {
            return parent.children.iter().map(inside).collect();
        }
        let is_aimed_at =
            |child: &&StateId| targets.iter().any(|each| self.is_within(*each, **child));
        let child = parent.children.iter().find(is_aimed_at).or(parent.children.first());
        Vec::from_iter(child.map(inside))
    }

    pub fn history_among(&self, parent: StateId, targets: &[StateId]) -> Option<StateId> {
        let is_its_history =
            |id: &StateId| self[*id].is_history() && self[*id].parent == Some(parent);
        targets.iter().copied().find(is_its_history)
    }

    /// All that is entered inside `state`, where no history has a memory.
    pub fn entered(&self, state: StateId, targets: &[StateId]) -> Vec<StateId> {
        let children = self.entered_children(state, targets).into_iter();
        children
            .flat_map(|(child, aims)| [vec![child], self.entered(child, &aims)].concat())
            .collect()
    }

    /// All that a transition can enter, whatever the history states remember.
    pub fn may_enter(&self, transition: TransitionId) -> Vec<StateId> {
        let Transition { domain: Some(domain), targets, .. } = &self[transition] else {
            return Vec::new();
        };
        let mut entered = self.entered(*domain, targets);
        let defaults = entered.iter().chain([domain]).flat_map(|each| &self[*each].initial);
        let histories = targets.iter().chain(defaults).filter(|each| self[**each].is_history());
        for parent in Vec::from_iter(histories.filter_map(|each| self[*each].parent)) {
            entered.extend(self.within(parent).skip(1).filter(|each| !self[*each].is_history()));
        }
        entered.sort();
        entered.dedup();
        entered
    }
}

impl ChartState {
    pub fn is_history(&self) -> bool {
        matches!(self.kind, StateKind::History { .. })
    }
}
