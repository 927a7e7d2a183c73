//! What the engine is given: goals, and a copy of the model with the probes that tell when they are met.

use dashu_ratio::RBig;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    AttributeId, DecisionId, DecisionPath, Footprint, MessageId, Model, OperationId, Outcome,
    ProbeId, Value,
};
use mbtgen_core::source::{Sources, Span};

/// The distance of a measure that was taken but has no value.
const FAR: f64 = 1e30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Default, PartialOrd, Ord)]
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
    /// If it is infeasible, some part of the spec never takes effect. It is no flaw that a lookup
    /// never has several matches, or that a border cannot be reached.
    pub is_about_code: bool,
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
    /// It may read what the model does not.
    pub reads_more: bool,
    pub edit: Edit,
}

/// How much of an attribute's value any answer can depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    None,
    Size,
    Whole,
}

/// A change to the text of the spec.
#[derive(Clone, Debug)]
pub struct Edit {
    pub span: Span,
    pub fragments: Vec<Fragment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fragment {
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

#[derive(Default)]
pub struct Catalogue {
    /// With probes, and after the spec's operations a query for each guard of the pattern.
    pub model: Model,
    pub goals: Vec<Goal>,
    pub uses: Vec<Use>,
    /// By probe: itself, and then the switches of the values that it reads.
    pub needs: Vec<SmallVec<[ProbeId; 4]>>,
    pub first_probe_in_defs: usize,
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
    /// By the number of a claim: the goal that a step breaks it.
    pub breaking: FxHashMap<usize, GoalId>,
    /// By attribute.
    pub templates: Vec<Template>,
    pub visibilities: Vec<Visibility>,
    /// For each kind that has too many goals: how many were not derived.
    pub omitted: indexmap::IndexMap<GoalKind, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PathId(pub usize);

/// A way through an operation, by the outcomes of its decisions.
#[derive(Clone)]
pub struct Path {
    pub operation: OperationId,
    pub outcomes: Vec<(DecisionId, bool)>,
    pub is_refusal: bool,
    pub reads: Footprint,
    pub writes: Footprint,
    /// Those of the reads that make pairs with another path's writes.
    pub data_reads: Footprint,
}

/// Which candidate invariants are worth guessing about an attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Template {
    /// Those that its type suggests: bounds for a number, cases for an enum, and so on.
    ByType,
    /// The same, and that in some case it equals one of these attributes.
    ByTypeOrEqualTo(Vec<AttributeId>),
    /// Each of its values is a case of its own, whatever its type.
    Cases,
    /// It counts down to 0 or is `null`, so bounds hold only while it runs.
    Countdown,
    /// Only that it never has some value.
    ExcludedValues,
    Nothing,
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

impl Catalogue {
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

    pub fn add_probe(&mut self, purpose: Use) -> ProbeId {
        let id = ProbeId(self.uses.len());
        self.uses.push(purpose);
        self.needs.push(SmallVec::from_slice(&[id]));
        id
    }

    pub fn add_goal(&mut self, goal: Goal) -> GoalId {
        let id = GoalId(self.goals.len());
        if let Some(Use::Goals(goals)) = goal.probe().map(|probe| &mut self.uses[probe.0]) {
            goals.push(id);
        }
        self.goals.push(goal);
        id
    }

    pub fn goals_of(&self, probe: ProbeId) -> &[GoalId] {
        match &self.uses[probe.0] {
            Use::Goals(goals) => goals,
            Use::Real | Use::Clearance | Use::Switch => &[],
        }
    }
}

impl std::ops::Index<GoalId> for Catalogue {
    type Output = Goal;

    fn index(&self, id: GoalId) -> &Goal {
        &self.goals[id.0]
    }
}

impl Goal {
    pub fn new(
        kind: GoalKind,
        what: String,
        span: Span,
        operations: Vec<OperationId>,
        aim: Aim,
    ) -> Self {
        let is_about_code = matches!(aim, Aim::Accepted | Aim::Sends(_));
        Self { kind, what, span, operations, aim, is_asked: true, is_in_pre: false, is_about_code }
    }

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
    pub fn exactly(number: i8) -> Self {
        Self::Between(Value::integer(number), Some(Value::integer(number)))
    }

    pub fn at_least(number: i8) -> Self {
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
        let text = |piece: &Fragment| match piece {
            Fragment::Kept(span) => sources.text(*span).to_owned(),
            Fragment::New(text) => text.clone(),
        };
        self.fragments.iter().map(text).collect()
    }
}

impl Path {
    pub fn is_taken(&self, decision_path: &DecisionPath, is_refused: bool) -> bool {
        let is_traced = |&(id, holds): &(DecisionId, bool)| {
            decision_path.contains(&(id, if holds { Outcome::True } else { Outcome::False }))
        };
        self.is_refusal == is_refused && self.outcomes.iter().all(is_traced)
    }
}
