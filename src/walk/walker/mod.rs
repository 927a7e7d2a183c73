//! Chooses the steps of a walk, one at a time.
//!
//! A run goes from one reset to the next. It may start with a part of a solved test, and then mostly draws
//! its calls as `swarm` says. Where that does not get on, it steers by sub-domains.
//!
//! The *context* of a step is the sub-domain of the last step that changed the state. For each
//! context the walker keeps *arms*: calls that have taken some sub-domain there. Steering mostly replays an
//! arm, the rarer its sub-domain or those behind it the likelier. Or it tries new calls, and the solver
//! finds those that chance does not. A step that leads to a state with a rare feature is repeated.

mod calls;
mod swarm;

use std::collections::VecDeque;
use std::hash::BuildHasher;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::draws::{Draws, Scale};
use crate::drift::{Drift, computes_reals};
use crate::growth::Growing;
use crate::script::Renaming;
use crate::weights;
use mbtgen_core::features::feature_of;
use mbtgen_core::inputs::Inputs;
use mbtgen_core::interpret::{Call, Fault, Response, Step};
use mbtgen_core::matcher::{Bindings, Matcher, Position};
use mbtgen_core::model::hypothesis::{Block, Oracle as Rules};
use mbtgen_core::model::{DecisionPath, ExprKind, Model, Operation, OperationId, State, Value};
use mbtgen_core::options::Options;
pub use swarm::telling;
use swarm::{Growth, Swarm};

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
    draws: Draws<'a>,
    /// The blocks whose patterns the runs take turns with. Without any, a run may make any call.
    matchers: Vec<Matcher<'a>>,
    /// The place of this run's pattern, and where the run is in it. There is none if any call will do.
    course: Option<(usize, Position)>,
    /// This run's values of the variables that its pattern reads early.
    guesses: Bindings,
    may_be_awkward: bool,
    /// Solved tests, what is left of the one that this run starts with, and the last call taken from it.
    starts: &'a [Vec<Call>],
    start_left: &'a [Call],
    started_with: Option<&'a Call>,
    renaming: Renaming,
    /// There is none in a run that only steers by sub-domains.
    swarm: Option<Swarm>,
    growths: Vec<Growth>,
    /// By operation.
    may_write: Vec<bool>,
    rare_readers: Vec<Vec<OperationId>>,
    runs: usize,
    work: u64,
    solver: Option<&'a dyn Solving>,
    /// The rules by which a rounding error could fail the system, if the spec computes Reals.
    rounding: Option<&'a Rules>,
    drift: Drift,
    subdomains: IndexMap<(OperationId, DecisionPath), SubDomain, FxBuildHasher>,
    /// The context after a reset. The others are in their sub-domains.
    start: Context,
    context: Option<usize>,
    features: FxHashMap<u64, u32>,
    /// The last calls that had arguments and changed the state.
    writers: VecDeque<Call>,
    /// The call for whose sake the last step has stored another value.
    reader: Option<Call>,
    comparisons: Vec<[Value; 2]>,
    /// The sub-domain and the call of the last step, and how often it is still to be repeated.
    last: Option<(usize, Call)>,
    repeats: usize,
    /// The sub-domain of the last step that the system was given. The walker may have planned further.
    pub last_given: Option<usize>,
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
    /// How often it has shown a difference that is known.
    known_failures: usize,
    after: Context,
}

impl SubDomain {
    /// One failure may be due to a rare value, or to an earlier step.
    fn is_avoided(&self) -> bool {
        self.known_failures > 1
    }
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
        let (subdomains, start, context, features, writers, reader, comparisons, last) =
            Default::default();
        let growths = Growing::all(model).into_iter().map(|part| Growth {
            part,
            growers: Vec::new(),
            removers: Vec::new(),
        });
        let may_write = |operation: &Operation| !model.writes_of(&operation.post).is_empty();
        let (repeats, steps, solvings, length, still, end) = Default::default();
        Self {
            model,
            options,
            draws: Draws::new(inputs, Scale::plain(options.bounds.collection)),
            matchers: Vec::new(),
            course: None,
            guesses: Vec::new(),
            may_be_awkward: true,
            starts: &[],
            start_left: &[],
            started_with: None,
            renaming: Renaming::default(),
            swarm: None,
            growths: growths.collect(),
            may_write: model.operations.iter().map(may_write).collect(),
            rare_readers: swarm::rare_readers(model),
            runs: 0,
            work: 0,
            solver: None,
            rounding: None,
            drift: Drift::none(&model.initial),
            subdomains,
            start,
            context,
            features,
            writers,
            reader,
            comparisons,
            last,
            repeats,
            last_given: None,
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

    /// Its runs keep to the `pattern`, `where`, `select` and `values` of these blocks, in turn.
    pub fn obeying(self, blocks: &[Block]) -> Self {
        let matchers =
            blocks.iter().map(|block| Matcher::without_regularity(self.model, block, self.options));
        Self { matchers: matchers.collect(), ..self }
    }

    pub fn starting_from(self, starts: &'a [Vec<Call>]) -> Self {
        Self { starts, ..self }
    }

    pub fn with_plain_values(self) -> Self {
        Self { may_be_awkward: false, ..self }
    }

    /// The place of this run's block, and what the run takes for the variables that its pattern reads early.
    pub fn guesses(&self) -> Option<(usize, Bindings)> {
        self.course.as_ref().map(|(place, _)| (*place, self.guesses.clone()))
    }

    /// What its steps on the model have cost.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// Whether `took` needs the picks that the system has really made.
    pub fn follows_picks(&self) -> bool {
        self.started_with.is_some()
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
        self.reader = None;
        self.drift = Drift::none(&self.model.initial);
        self.draws.forget();
        self.writers.clear();
        let mut may_be_awkward = self.may_be_awkward;
        self.course = None;
        if let Some(place) = self.runs.checked_rem(self.matchers.len()) {
            self.guesses = self.guess_early_variables(place);
            let matcher = &self.matchers[place];
            may_be_awkward &= !matcher.block().keeps_values_plain;
            let allows_all = matcher.is_free
                && matcher.block().select_invalid
                && matcher.scope.occurs.iter().all(|occurs| *occurs);
            self.course = (!allows_all).then(|| (place, matcher.start_with(self.guesses.clone())));
        }
        self.runs += 1;
        self.end = self.draw_swarm(may_be_awkward);
        let is_early = self.is_early();
        let inputs = &mut self.draws.inputs;
        if !is_early && inputs.chance(weights::STEER_BY_SUBDOMAINS) {
            (self.swarm, self.end) = (None, 32 << inputs.mostly_low(6));
        }
        (self.start_left, self.started_with, self.renaming) = Default::default();
        if !is_early
            && inputs.chance(weights::START_FROM_A_TEST)
            && let Some(test) = inputs.pick(self.starts)
        {
            let length = test.len().min(self.options.max_length / 2);
            self.start_left = &test[..length - inputs.below(length)];
            self.end += self.start_left.len();
        }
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
        let mut found = self.starting_step(state)?;
        if found.is_none()
            && self.reader.is_none()
            && let Some(mut swarm) = self.swarm.take()
        {
            let step = self.swarm_step(&mut swarm, state);
            self.swarm = Some(swarm);
            found = step?;
        }
        if found.is_none() {
            found = self.steered_step(state)?;
        }
        if let Some(drift) = found.as_mut().and_then(|tried| tried.drift.take()) {
            self.drift = drift;
        }
        Ok(found)
    }

    /// The next call of the test that the run starts with. Its queries would only be made a second time.
    fn starting_step(&mut self, state: &State) -> Walking<Option<Tried>> {
        self.started_with = None;
        while let Some((call, rest)) = self.start_left.split_first() {
            self.start_left = rest;
            if self.model[call.operation].is_query && self.course.is_none() {
                continue;
            }
            let tried = self.attempt(state, self.renaming.applied(self.model, call), false)?;
            match tried {
                Some(_) => self.started_with = Some(call),
                None => self.start_left = &[],
            }
            return Ok(tried);
        }
        Ok(None)
    }

    fn offers(&self, operation: OperationId) -> bool {
        self.course.as_ref().is_none_or(|(place, at)| self.matchers[*place].offers(at, operation))
    }

    fn steered_step(&mut self, state: &State) -> Walking<Option<Tried>> {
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
                None if arms == 0 || self.draws.inputs.below(2 + (idle / 16).min(30)) == 0 => {
                    self.explore(state)?
                }
                None => self.exploit(state)?,
            };
        }
        Ok(found)
    }

    /// The last step that the system was given has shown a known difference, so later runs steer round such steps.
    pub fn avoid_the_last(&mut self) {
        if let Some(subdomain) = self.last_given.take() {
            self.subdomains[subdomain].known_failures += 1;
        }
    }

    pub fn avoided(&self) -> impl Iterator<Item = (OperationId, DecisionPath)> {
        self.subdomains.iter().filter(|each| each.1.is_avoided()).map(|each| each.0.clone())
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
        let operation = &self.model[call.operation];
        if has_changed || !operation.picks.is_empty() {
            self.draws.remember(call, response);
        }
        if let Some(then) = self.started_with {
            self.renaming.note(self.model, then, call);
        }
        if let Some((place, at)) = &self.course {
            match self.matchers[*place].after(at, call, response, [before, after]) {
                Some(next) => self.course = Some((*place, next)),
                // The system has picked its way out of the pattern.
                None => self.length = self.options.max_length,
            }
        }
        // A query with arguments may have changed something too.
        if let Some(swarm) = &mut self.swarm {
            swarm.writer = (!response.is_refusal()).then_some(call.operation);
            swarm.owes_a_query = !operation.is_query || !operation.parameters.is_empty();
        }
        let is_rare = is_rare && self.swarm.is_none();
        self.repeats = match self.repeats {
            _ if !has_changed || self.swarm.is_some() => 0,
            0 if self.draws.inputs.chance(weights::START_REPEATING) => {
                2 << self.draws.inputs.below(8)
            }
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
            let first = self.draws.inputs.below(self.model.operations.len());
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
