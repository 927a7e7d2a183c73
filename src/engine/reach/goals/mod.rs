//! The goals of a model, and a copy of the model with the probes that tell when they are met.

mod charts;
mod instrument;
mod live;
mod measures;
mod mutants;
mod paths;
mod wishes;

use dashu_ratio::RBig;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use instrument::Instrumenter;
pub use live::Live;
use mbtgen_core::lexer::one_line;
use mbtgen_core::model::hypothesis::{Formula, GoalKind};
use mbtgen_core::model::{
    DecisionId, Domain, Footprint, MessageId, Milestone, Model, OperationId, ProbeId, TransitionId,
    Value,
};
use mbtgen_core::source::{Sources, Span};
pub use paths::{Path, PathId};
pub use wishes::{Condition, Wish, Wishes};

/// So many bytes of an expression stand in the wording of a goal.
const QUOTED_BYTES: usize = 80;
/// The distance of a measure that was taken but has no value.
const FAR: f64 = 1e30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GoalId(pub usize);

pub struct Goal {
    pub kind: GoalKind,
    pub what: String,
    pub span: Span,
    /// Those whose steps may meet it.
    pub operations: Vec<OperationId>,
    pub aim: Aim,
    /// A goal that was not asked for only leads the search towards others.
    pub is_asked: bool,
    pub is_in_pre: bool,
}

pub enum Aim {
    /// The end of the pattern.
    End,
    Accepted,
    Sends(MessageId),
    Measure(ProbeId, Wanted),
    /// The sum of all that the probe measures in one step.
    Total(ProbeId, Wanted),
    /// The second path reads what the first wrote, with no change of state between them.
    Pair(PathId, PathId),
    Mutant(Mutant),
}

#[derive(Clone)]
pub enum Wanted {
    Is(bool),
    /// From a least number to a greatest, if there is one.
    Between(Value, Option<Value>),
}

pub struct Mutant {
    pub variant: ProbeId,
    /// It refuses what the model refuses, but changes the state as if it had not.
    pub only_writes: bool,
    pub edit: Edit,
}

/// A change to the text of the spec.
#[derive(Clone, Debug)]
pub struct Edit {
    pub span: Span,
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Kept(Span),
    New(String),
}

/// What a probe's notes are for.
pub enum Use {
    Goals(SmallVec<[GoalId; 3]>),
    /// A Real, which a system may be unable to hold exactly.
    Real,
    /// How far a Real is from a border at which a rounding error would show.
    Clearance,
    /// It has no code, and only says that a value is to be kept for other probes.
    Switch,
}

pub struct Catalogue {
    /// With probes, and after the spec's operations a query for each guard of the pattern.
    pub model: Model,
    pub goals: Vec<Goal>,
    pub uses: Vec<Use>,
    /// By probe: itself, and then the switches of the values that it reads.
    needs: Vec<SmallVec<[ProbeId; 4]>>,
    first_probe_in_defs: usize,
    pub decision_probes: FxHashMap<DecisionId, ProbeId>,
    pub paths: Vec<Path>,
    pub pairs: FxHashMap<(PathId, PathId), GoalId>,
    pub operations: Vec<Summary>,
    /// The operations that may change the state.
    pub writers: Vec<OperationId>,
    pub end: GoalId,
    /// The numbers that the code mentions.
    pub numbers: indexmap::IndexSet<Value>,
    /// The comparisons and roundings of computed Reals.
    pub real_borders: Vec<Span>,
    pub milestones: FxHashMap<Milestone, GoalId>,
    /// By the number of a claim: the goal that a step breaks it.
    pub breaking: FxHashMap<usize, GoalId>,
    pub overlaps: indexmap::IndexMap<[TransitionId; 2], GoalId>,
}

#[derive(Default)]
pub struct Summary {
    pub paths: Vec<PathId>,
    pub reads: Footprint,
    pub writes: Footprint,
    /// The operations that write something that this one reads.
    pub suppliers: Vec<OperationId>,
    /// Those that need no probe.
    pub plain_goals: Vec<GoalId>,
}

/// What of the model a block is about.
#[derive(Clone)]
pub struct Scope {
    pub kinds: Vec<GoalKind>,
    /// By operation: whether the pattern has it, and whether a test may have it refused.
    pub occurs: Vec<bool>,
    pub may_be_refused: Vec<bool>,
    /// Each with the types of its variables.
    pub guards: Vec<(Formula, Vec<Domain>)>,
    pub span: Span,
    pub wishes: Wishes,
}

impl Catalogue {
    pub fn new(model: &Model, sources: &Sources, scope: &Scope) -> Self {
        let mut catalogue = Instrumenter::run(model, sources, scope);
        catalogue.add_paths();
        catalogue.add_plain_goals(model, scope);
        if scope.asks(GoalKind::Pairs) {
            catalogue.add_pairs(scope);
        }
        catalogue
    }

    pub fn ids(&self) -> impl Iterator<Item = GoalId> + use<> {
        (0..self.goals.len()).map(GoalId)
    }

    pub fn asked(&self) -> impl Iterator<Item = GoalId> {
        self.ids().filter(|id| self[*id].is_asked)
    }

    /// What the interpreter needs to run as the mutant with this variant, or as the model.
    pub fn switches(&self, variant: Option<ProbeId>) -> &[ProbeId] {
        variant.map_or(&[], |variant| &self.needs[variant.0])
    }

    /// By probe: whether the executor has to evaluate it for these goals, or to tell the paths apart.
    pub fn probes_for(&self, goals: &[GoalId], with_decisions: bool) -> Vec<bool> {
        let mut is_needed = vec![false; self.uses.len()];
        let decisions = self.decision_probes.values().copied().filter(|_| with_decisions);
        for probe in goals.iter().filter_map(|id| self[*id].probe()).chain(decisions) {
            is_needed[probe.0] = true;
        }
        is_needed
    }

    fn add_probe(&mut self, purpose: Use) -> ProbeId {
        let id = ProbeId(self.uses.len());
        self.uses.push(purpose);
        self.needs.push(SmallVec::from_slice(&[id]));
        id
    }

    fn add(
        &mut self,
        kind: GoalKind,
        what: String,
        span: Span,
        operations: Vec<OperationId>,
        aim: Aim,
    ) -> GoalId {
        self.goals.push(Goal {
            kind,
            what,
            span,
            operations,
            aim,
            is_asked: true,
            is_in_pre: false,
        });
        GoalId(self.goals.len() - 1)
    }

    fn add_plain_goals(&mut self, model: &Model, scope: &Scope) {
        let (mut requirements, mut messages) = (
            indexmap::IndexMap::<_, Vec<_>>::new(),
            indexmap::IndexMap::<_, (Span, Vec<_>)>::new(),
        );
        let (first, all) = (
            self.goals.len(),
            Vec::from_iter(model.operation_ids().filter(|id| scope.occurs[id.0])),
        );
        for id in all.iter().copied() {
            let operation = &model[id];
            let goal = self.add(
                GoalKind::Operations,
                format!("`{}` is accepted", operation.name),
                operation.span,
                vec![id],
                Aim::Accepted,
            );
            // An operation that has no other goal, such as `idle`, is still called.
            self.goals[goal.0].is_asked =
                scope.asks(GoalKind::Operations) || scope.asks(GoalKind::Mutants);
            operation
                .documentation
                .requirements
                .iter()
                .for_each(|name| requirements.entry(name).or_default().push(id));
            operation.post.walk(&mut |post| {
                if let mbtgen_core::model::Post::Send(send) = post {
                    messages.entry(send.message).or_insert((send.span, Vec::new())).1.push(id);
                }
            });
        }
        for (name, operations) in
            requirements.into_iter().filter(|_| scope.asks(GoalKind::Requirements))
        {
            let (what, span) = (
                format!("an operation of {} is accepted", mbtgen_core::model::quoted(name)),
                model[operations[0]].span,
            );
            self.add(GoalKind::Requirements, what, span, operations, Aim::Accepted);
        }
        let is_whole = model.operation_ids().all(|id| scope.occurs[id.0]);
        for id in
            (0..model.messages.len()).map(MessageId).filter(|_| scope.asks(GoalKind::Messages))
        {
            let unsent = is_whole.then(|| (model[id].span, Vec::new()));
            if let Some((span, mut senders)) = messages.swap_remove(&id).or(unsent) {
                senders.dedup();
                self.add(
                    GoalKind::Messages,
                    format!("`{}` is sent", model[id].name),
                    span,
                    senders,
                    Aim::Sends(id),
                );
            }
        }
        for goal in self.ids().skip(first) {
            self.goals[goal.0]
                .operations
                .iter()
                .for_each(|id| self.operations[id.0].plain_goals.push(goal));
        }
        self.end = self.add(
            GoalKind::One,
            "the pattern reaches its end".to_owned(),
            scope.span,
            all,
            Aim::End,
        );
        self.goals[self.end.0].is_asked = scope.asks(GoalKind::One);
    }
}

impl std::ops::Index<GoalId> for Catalogue {
    type Output = Goal;

    fn index(&self, id: GoalId) -> &Goal {
        &self.goals[id.0]
    }
}

impl Scope {
    /// Conditions are no good without the decisions that they make up.
    fn asks(&self, kind: GoalKind) -> bool {
        self.kinds.contains(&kind)
            || kind == GoalKind::Decisions && self.kinds.contains(&GoalKind::Conditions)
    }
}

impl Goal {
    pub fn probe(&self) -> Option<ProbeId> {
        match &self.aim {
            Aim::Measure(probe, _) | Aim::Total(probe, _) => Some(*probe),
            Aim::Mutant(mutant) => Some(mutant.variant),
            Aim::End | Aim::Accepted | Aim::Sends(_) | Aim::Pair(..) => None,
        }
    }

    pub fn mutant(&self) -> Option<&Mutant> {
        if let Aim::Mutant(mutant) = &self.aim { Some(mutant) } else { None }
    }
}

impl Wanted {
    fn exactly(number: i8) -> Self {
        Self::Between(Value::integer(number), Some(Value::integer(number)))
    }

    fn at_least(number: i8) -> Self {
        Self::Between(Value::integer(number), None)
    }

    /// It is 0 only for a value that is wanted.
    pub fn distance(&self, seen: &Value) -> f64 {
        let gap = |bound: &Value| match (bound, seen) {
            (Value::Integer(bound), Value::Integer(seen)) => (bound - seen).to_f64().value().abs(),
            _ => (bound.as_rational().unwrap_or(RBig::ZERO)
                - seen.as_rational().unwrap_or(RBig::ZERO))
            .to_f64()
            .value()
            .abs()
            .max(f64::MIN_POSITIVE),
        };
        match self {
            Self::Is(wanted) => f64::from(*seen != Value::Boolean(*wanted)),
            Self::Between(least, most) => match seen.compare(least) {
                None => FAR,
                Some(order) if order.is_lt() => gap(least).min(FAR),
                Some(_) => most
                    .iter()
                    .find(|most| seen.compare(most).is_some_and(|order| order.is_gt()))
                    .map_or(0.0, |most| gap(most).min(FAR)),
            },
        }
    }
}

impl Edit {
    /// The lines of the spec that it changes, as they are and as they would be.
    pub fn lines(&self, sources: &Sources) -> [String; 2] {
        let lines = sources.lines_around(self.span);
        let (before, after) =
            (sources.line_before(self.span), sources.text(self.span.past().to(lines)));
        [sources.text(lines).to_owned(), format!("{before}{}{after}", self.replacement(sources))]
    }

    pub fn replacement(&self, sources: &Sources) -> String {
        let text = |piece: &Piece| match piece {
            Piece::Kept(span) => sources.text(*span).to_owned(),
            Piece::New(text) => text.clone(),
        };
        self.pieces.iter().map(text).collect()
    }
}

/// The text on one line, and cut short if it is long.
fn excerpt(sources: &Sources, span: Span) -> String {
    let text = sources.text(span);
    if text.len() <= 4 * QUOTED_BYTES {
        abridged(one_line(text))
    } else {
        let start = &text[..text.floor_char_boundary(QUOTED_BYTES)];
        start.split_whitespace().collect::<Vec<_>>().join(" ") + "…"
    }
}

fn abridged(mut text: String) -> String {
    if text.len() > QUOTED_BYTES {
        text.truncate(text.floor_char_boundary(QUOTED_BYTES));
        text.push('…');
    }
    text
}
