//! Chooses the steps of a walk, one at a time.
//!
//! The *context* of a step is the sub-domain of the last step that changed the state. For each
//! context the walker keeps *arms*: calls that have taken some sub-domain there. Most steps replay an
//! arm, the rarer its sub-domain or those behind it the likelier. Others try new calls, and the solver
//! finds those that chance does not. A step that leads to a state with a rare feature is repeated.

mod calls;
mod weights;

use std::collections::VecDeque;
use std::hash::BuildHasher;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::drift::{Drift, computes_reals};
use mbtgen_core::features::feature_of;
use mbtgen_core::inputs::Inputs;
use mbtgen_core::interpret::{Call, Fault, Response, Step};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{DecisionPath, Domain, ExprKind, Model, OperationId, State, Value};
use mbtgen_core::options::Options;

const RECENT_VALUES: usize = 16;
const WRITERS: usize = 3;
/// A walk ends after so many steps without a change, and 4 more for each operation.
const STILL_STEPS: usize = 16;
/// A feature is rare until it has been met so often.
const RARE: u32 = 3;

/// What a walk can ask of a solver. Without one, it comes by calls and picks through chance alone.
pub trait Solving {
    /// Calls of the operation that take the sought paths from this state.
    fn calls(
        &self,
        state: &State,
        operation: OperationId,
        is_sought: &dyn Fn(&DecisionPath) -> bool,
    ) -> Solved;

    /// The call with picks that its post allows.
    fn with_picks(
        &self,
        state: &State,
        call: &Call,
        rng: &mut fastrand::Rng,
    ) -> Option<(Call, Step)>;
}

pub struct Solved {
    pub calls: Vec<Call>,
    /// The inputs had some say in the path.
    pub was_open: bool,
}

pub struct Walker<'a> {
    model: &'a Model,
    options: Options<'a>,
    inputs: Inputs<'a>,
    solver: Option<&'a dyn Solving>,
    /// The rules by which a rounding error could fail the system, if the spec computes Reals.
    rounding: Option<&'a Rules>,
    drift: Drift,
    subdomains: IndexMap<(OperationId, DecisionPath), SubDomain, FxBuildHasher>,
    /// The context after a reset. The others are in their sub-domains.
    start: Context,
    context: Option<usize>,
    features: FxHashMap<u64, u32>,
    /// Values that were sent or seen since the reset, the last first.
    recent: VecDeque<(&'a Domain, Value)>,
    /// The last calls that had arguments and changed the state.
    writers: VecDeque<Call>,
    /// The call for whose sake the last step has stored another value.
    reader: Option<Call>,
    comparisons: Vec<[Value; 2]>,
    /// The sub-domain and the call of the last step, and how often it is still to be repeated.
    last: Option<(usize, Call)>,
    repeats: usize,
    steps: usize,
    solvings: usize,
    /// Of this walk: the steps so far, those since the last change, and where it ends.
    length: usize,
    still: usize,
    end: usize,
}

#[derive(Default)]
struct SubDomain {
    count: u64,
    /// The system has taken it, and not only a plan.
    is_met: bool,
    /// Only the solver has found calls for it.
    is_narrow: bool,
    after: Context,
}

#[derive(Default)]
struct Context {
    arms: Vec<Arm>,
    visits: u64,
    /// Visits since the last new arm.
    idle: usize,
    /// The least score of its arms, as last worked out.
    promise: u64,
}

struct Arm {
    subdomain: usize,
    call: Call,
    misses: u64,
    changes_state: bool,
}

/// A call that has been run on the model.
pub struct Tried {
    pub subdomain: usize,
    pub call: Call,
    pub step: Step,
    drift: Option<Drift>,
}

/// The call shows a fault of the spec.
type Walking<T> = Result<T, (Call, Box<Fault>)>;

impl<'a> Walker<'a> {
    /// The numbers that the operations mention.
    pub fn numbers(model: &Model) -> IndexSet<Value> {
        let mut numbers = IndexSet::new();
        for expr in model.operations.iter().flat_map(|operation| operation.expressions()) {
            model.walk_with_defs(expr, &mut |part| {
                if let ExprKind::Constant(value @ (Value::Integer(_) | Value::Fraction(_))) =
                    &part.kind
                {
                    numbers.insert(value.clone());
                }
            });
        }
        numbers
    }

    pub fn new(
        model: &'a Model,
        options: Options<'a>,
        numbers: &'a IndexSet<Value>,
        seed: u64,
    ) -> Self {
        let inputs = Inputs {
            model,
            numbers,
            rng: fastrand::Rng::with_seed(seed),
            most_elements: options.bounds.collection,
        };
        let (subdomains, start, context, features, recent, writers, reader, comparisons, last) =
            Default::default();
        let (repeats, steps, solvings, length, still, end) = Default::default();
        Self {
            model,
            options,
            inputs,
            solver: None,
            rounding: None,
            drift: Drift::none(&model.initial),
            subdomains,
            start,
            context,
            features,
            recent,
            writers,
            reader,
            comparisons,
            last,
            repeats,
            steps,
            solvings,
            length,
            still,
            end,
        }
    }

    pub fn with_solver(self, solver: &'a dyn Solving) -> Self {
        Self { solver: Some(solver), ..self }
    }

    /// It makes no call whose answer a rounding error could change, by these rules.
    pub fn keeping_off_rounding_borders(self, rules: &'a Rules) -> Self {
        Self { rounding: computes_reals(self.model).then_some(rules), ..self }
    }

    pub fn subdomains(&self) -> impl Iterator<Item = (OperationId, DecisionPath)> {
        self.subdomains.iter().filter(|each| each.1.is_met).map(|each| each.0.clone())
    }

    pub fn reset(&mut self) {
        (self.context, self.last, self.repeats, self.length, self.still) = (None, None, 0, 0, 0);
        self.end = 32 << self.inputs.mostly_low(6);
        self.reader = None;
        self.drift = Drift::none(&self.model.initial);
        self.recent.clear();
        self.writers.clear();
    }

    /// A call, with some picks, and what the model makes of it. There is none if it is time to reset.
    pub fn next(&mut self, state: &State) -> Walking<Option<Tried>> {
        (self.steps, self.length, self.still) = (self.steps + 1, self.length + 1, self.still + 1);
        let is_still = self.still > STILL_STEPS + 4 * self.model.operations.len();
        if is_still
            || self.length > self.options.max_length
            || self.length > self.end && self.repeats == 0
        {
            return Ok(None);
        }
        self.visit(state)?;
        let mut found = match self.last.take() {
            _ if let Some(call) = self.reader.take() => self.attempt(state, call, false)?,
            Some((subdomain, call)) => self.repeat(state, subdomain, call)?,
            None => None,
        };
        for _ in 0..STILL_STEPS * self.model.operations.len() {
            let context = self.here();
            let (arms, idle) = (context.arms.len(), context.idle);
            found = match found {
                Some(_) => break,
                None if arms == 0 || self.inputs.below(2 + (idle / 16).min(30)) == 0 => {
                    self.explore(state)?
                }
                None => self.exploit(state)?,
            };
        }
        if let Some(drift) = found.as_mut().and_then(|tried| tried.drift.take()) {
            self.drift = drift;
        }
        Ok(found)
    }

    pub fn subdomain_is_met(&mut self, subdomain: usize) {
        self.subdomains[subdomain].is_met = true;
    }

    /// Moves on past a step. It has taken the sub-domain that it was tried in, unless the system picks.
    pub fn took(
        &mut self,
        (planned, call): (usize, &Call),
        taken: usize,
        response: &Response,
        [before, after]: [&State; 2],
    ) {
        self.subdomains[planned].count += u64::from(planned != taken);
        self.subdomains[taken].count += 1;
        let (has_changed, is_rare) = self.note_features(before, after);
        if let (true, Response::Accepted(output)) =
            (has_changed || !self.model[call.operation].picks.is_empty(), response)
        {
            let model = self.model;
            let operation = &self.model[call.operation];
            let sent = output
                .messages
                .iter()
                .flat_map(|sent| model[sent.message].parameters.iter().zip(&sent.arguments));
            let passed = operation.parameters.iter().zip(&call.arguments).chain(sent);
            let arguments = passed.map(|(parameter, value)| (&parameter.domain, value));
            for (domain, value) in
                arguments.chain(operation.result.iter().zip(&output.result)).take(RECENT_VALUES)
            {
                self.recent.truncate(RECENT_VALUES - 1);
                self.recent.push_front((domain, value.clone()));
            }
        }
        self.repeats = match self.repeats {
            _ if !has_changed => 0,
            0 if self.inputs.chance(weights::START_REPEATING) => 2 << self.inputs.below(8),
            left => left.saturating_sub(1).max(usize::from(is_rare)),
        };
        if has_changed {
            let arms = self.here().arms.iter_mut();
            arms.filter(|arm| arm.subdomain == planned).for_each(|arm| arm.changes_state = true);
            (self.context, self.still) = (Some(taken), 0);
        }
        self.end = self.end.max(if is_rare { self.length + 32 } else { 0 });
        self.last = (self.repeats > 0).then(|| (taken, call.clone()));
        if has_changed && !self.model[call.operation].parameters.is_empty() {
            self.writers.truncate(WRITERS - 1);
            self.writers.push_front(call.clone());
        }
    }

    fn here(&mut self) -> &mut Context {
        self.context.map_or(&mut self.start, |at| &mut self.subdomains[at].after)
    }

    fn arms(&self) -> &[Arm] {
        &self.context.map_or(&self.start, |at| &self.subdomains[at].after).arms
    }

    /// The lower, the more is to be gained.
    fn score(&self, arm: &Arm) -> u64 {
        let subdomain = &self.subdomains[arm.subdomain];
        let behind = if arm.changes_state {
            subdomain.after.promise + subdomain.after.promise / 4 + 1
        } else {
            u64::MAX
        };
        subdomain.count.min(behind) + arm.misses
    }

    fn visit(&mut self, state: &State) -> Walking<()> {
        let context = self.here();
        (context.visits, context.idle) = (context.visits + 1, context.idle + 1);
        let visits = context.visits;
        if visits < 16 || visits.is_multiple_of(16) {
            self.here().promise = self.arms().iter().map(|arm| self.score(arm)).min().unwrap_or(0);
        }
        if visits >= 16 && visits.is_power_of_two() && visits.ilog2().is_multiple_of(2) {
            let count = self.model.operations.len();
            let first = self.inputs.below(self.model.operations.len());
            (0..count).try_for_each(|offset| {
                self.solve(state, OperationId((first + offset) % count), None).map(drop)
            })?;
        }
        Ok(())
    }

    pub fn subdomain(&mut self, operation: OperationId, decision_path: &DecisionPath) -> usize {
        let known = self.subdomains.get_index_of(&Key(operation, decision_path));
        known.unwrap_or_else(|| {
            self.subdomains.insert_full((operation, decision_path.clone()), SubDomain::default()).0
        })
    }

    /// Whether the state has changed, and whether to one with a rare feature.
    fn note_features(&mut self, before: &State, after: &State) -> (bool, bool) {
        let (mut has_changed, mut is_rare) = (false, false);
        for id in before.unshared(after) {
            let [old, new] =
                [before, after].map(|state| state.object(id).filter(|object| object.alive));
            has_changed |= old.is_some() != new.is_some();
            let Some(new) = new else { continue };
            let is_changed =
                |place: &usize| old.is_none_or(|old| old.fields[*place] != new.fields[*place]);
            let changed = (0..new.fields.len())
                .filter(is_changed)
                .map(|place| (place, feature_of(&new.fields[place])));
            let birth = old.is_none().then(|| {
                (
                    usize::MAX,
                    feature_of(&Value::integer(after.instances(self.model, new.class).count())),
                )
            });
            for feature in changed.chain(birth) {
                let count =
                    self.features.entry(FxBuildHasher.hash_one((new.class, feature))).or_default();
                *count = count.saturating_add(1);
                (has_changed, is_rare) = (true, is_rare || *count <= RARE);
            }
        }
        (has_changed, is_rare)
    }
}

#[derive(Hash)]
struct Key<'a>(OperationId, &'a DecisionPath);

impl indexmap::Equivalent<(OperationId, DecisionPath)> for Key<'_> {
    fn equivalent(&self, key: &(OperationId, DecisionPath)) -> bool {
        (self.0, self.1) == (key.0, &key.1)
    }
}
