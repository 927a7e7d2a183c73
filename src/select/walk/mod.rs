//! Chooses the steps of a walk, one at a time.
//!
//! The *context* of a step is the sub-domain of the last step that changed the state. For each
//! context the walker keeps *arms*: calls that have taken some sub-domain there. Most steps replay an
//! arm, the rarer its sub-domain or those behind it the likelier. Others try new calls, and the solver
//! finds those that chance does not. A step that leads to a state with a rare trait is repeated.

mod solve;

use std::collections::VecDeque;
use std::hash::BuildHasher;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Options;
use super::cover::{Inputs, trait_of};
use crate::interpret::{self, Call, Fault, Response, Step};
use crate::model::{
    Decomposition, Domain, ExprKind, Model, ObjectId, OperationId, Parameter, State, Trace, Value,
};

const MOST_ARMS: usize = 256;
const RIVALS: usize = 3;
const RECENT_VALUES: usize = 16;
/// A walk ends after so many steps without a change, and 4 more for each operation.
const STILL_STEPS: usize = 16;
/// A trait is rare until it has been met so often.
const RARE: u32 = 3;
/// The solver gets a turn for each of so many steps, and one for each that it has put to use.
const STEPS_PER_SOLVING: usize = 10_000;
const FIRST_SOLVINGS_PER_OPERATION: usize = 12;

pub struct Walker<'a> {
    model: &'a Model,
    options: Options,
    inputs: Inputs<'a>,
    subdomains: IndexMap<(OperationId, Trace), SubDomain, FxBuildHasher>,
    /// The context after a reset. The others are in their sub-domains.
    start: Context,
    context: Option<usize>,
    traits: FxHashMap<u64, u32>,
    /// Values that were sent or seen since the reset, the last first.
    recent: VecDeque<(&'a Domain, Value)>,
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
struct Tried {
    subdomain: usize,
    call: Call,
    step: Step,
}

/// The call shows a fault of the spec.
type Walking<T> = Result<T, (Call, Box<Fault>)>;

impl<'a> Walker<'a> {
    /// The numbers that the operations mention.
    pub fn numbers(model: &Model) -> IndexSet<Value> {
        let mut numbers = IndexSet::new();
        for expr in model.operations.iter().flat_map(|operation| operation.expressions()) {
            model.walk_with_defs(expr, &mut |part| match &part.kind {
                ExprKind::Constant(value @ (Value::Integer(_) | Value::Fraction(_))) => {
                    _ = numbers.insert(value.clone())
                }
                _ => {}
            });
        }
        numbers
    }

    pub fn new(
        model: &'a Model,
        options: Options,
        numbers: &'a IndexSet<Value>,
        seed: u64,
    ) -> Self {
        let inputs = Inputs {
            model,
            numbers,
            rng: fastrand::Rng::with_seed(seed),
            most_elements: options.bounds.collection,
        };
        let (subdomains, start, context, traits, recent, comparisons, last) = Default::default();
        let (repeats, steps, solvings, length, still, end) = Default::default();
        Self {
            model,
            options,
            inputs,
            subdomains,
            start,
            context,
            traits,
            recent,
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

    pub fn subdomains(&self) -> impl Iterator<Item = (OperationId, Trace)> {
        self.subdomains.iter().filter(|each| each.1.is_met).map(|each| each.0.clone())
    }

    pub fn reset(&mut self) {
        (self.context, self.last, self.repeats, self.length, self.still) = (None, None, 0, 0, 0);
        self.end = 32 << self.inputs.mostly_low(6);
        self.recent.clear();
    }

    /// A call, with some picks, and what the model makes of it. There is none if it is time to reset.
    pub fn next(&mut self, state: &State) -> Walking<Option<(Call, Step)>> {
        (self.steps, self.length, self.still) = (self.steps + 1, self.length + 1, self.still + 1);
        let is_still = self.still > STILL_STEPS + 4 * self.model.operations.len();
        if is_still
            || self.length > self.options.max_length
            || self.length > self.end && self.repeats == 0
        {
            return Ok(None);
        }
        self.visit(state)?;
        let mut found = match self.last.take().filter(|_| self.repeats > 0) {
            Some((subdomain, call)) => self.repeat(state, subdomain, call)?,
            None => None,
        };
        for _ in 0..STILL_STEPS * self.model.operations.len() {
            let context = self.here();
            let (arms, idle) = (context.arms.len(), context.idle);
            found = match found {
                Some(_) => break,
                None if arms == 0 || self.inputs.below(2 + (idle / 8).min(14)) == 0 => {
                    self.explore(state)?
                }
                None => self.exploit(state)?,
            };
        }
        Ok(found.map(|Tried { subdomain, call, step }| {
            self.last = Some((subdomain, call.clone()));
            (call, step)
        }))
    }

    /// The system has answered the last call. It comes with a trace if that may not be the planned one.
    pub fn took(
        &mut self,
        trace: Option<&Trace>,
        response: &Response,
        [before, after]: [&State; 2],
    ) {
        let Some((planned, call)) = self.last.take() else { return };
        let taken = trace.map_or(planned, |trace| self.subdomain(call.operation, trace));
        self.subdomains[planned].count += u64::from(planned != taken);
        self.subdomains[taken].count += 1;
        self.subdomains[taken].is_met = true;
        let (has_changed, is_rare) = self.note_traits(before, after);
        if let (true, Response::Accepted(output)) = (has_changed || trace.is_some(), response) {
            let (model, operation) = (self.model, &self.model[call.operation]);
            let sent = output
                .messages
                .iter()
                .flat_map(|sent| model[sent.message].parameters.iter().zip(&sent.arguments));
            let own = operation
                .parameters
                .iter()
                .zip(&call.arguments)
                .chain(sent)
                .map(|(place, value)| (&place.domain, value));
            for (domain, value) in
                own.chain(operation.result.iter().zip(&output.result)).take(RECENT_VALUES)
            {
                self.recent.truncate(RECENT_VALUES - 1);
                self.recent.push_front((domain, value.clone()));
            }
        }
        self.repeats = match self.repeats {
            _ if !has_changed => 0,
            0 if self.inputs.chance(2) => 2 << self.inputs.below(8),
            left => left.saturating_sub(1).max(usize::from(is_rare)),
        };
        if has_changed {
            let arms = self.here().arms.iter_mut();
            arms.filter(|arm| arm.subdomain == planned).for_each(|arm| arm.changes_state = true);
            (self.context, self.still) = (Some(taken), 0);
        }
        self.end = self.end.max(if is_rare { self.length + 32 } else { 0 });
        self.last = Some((taken, call));
    }

    fn here(&mut self) -> &mut Context {
        self.context.map_or(&mut self.start, |at| &mut self.subdomains[at].after)
    }

    fn arms(&self) -> &[Arm] {
        &self.context.map_or(&self.start, |at| &self.subdomains[at].after).arms
    }

    /// The lower, the more is to be gained.
    fn score(&self, arm: &Arm) -> u64 {
        let own = &self.subdomains[arm.subdomain];
        let behind = if arm.changes_state {
            own.after.promise + own.after.promise / 4 + 1
        } else {
            u64::MAX
        };
        own.count.min(behind) + arm.misses
    }

    fn visit(&mut self, state: &State) -> Walking<()> {
        let context = self.here();
        (context.visits, context.idle) = (context.visits + 1, context.idle + 1);
        let visits = context.visits;
        if visits < 16 || visits % 16 == 0 {
            self.here().promise = self.arms().iter().map(|arm| self.score(arm)).min().unwrap_or(0);
        }
        if visits >= 16 && visits.is_power_of_two() && visits.ilog2() % 2 == 0 {
            let (count, first) =
                (self.model.operations.len(), self.inputs.below(self.model.operations.len()));
            (0..count).try_for_each(|offset| {
                self.solve(state, OperationId((first + offset) % count), None).map(drop)
            })?;
        }
        Ok(())
    }

    /// A call that the pre accepts no more is taken all the same, as it stands just past a limit.
    fn repeat(&mut self, state: &State, subdomain: usize, call: Call) -> Walking<Option<Tried>> {
        let mut tried = self.attempt(state, call, true)?;
        // A collection grows only by new elements.
        for _ in 0..2 {
            let is_off = |tried: &&Tried| {
                tried.subdomain != subdomain
                    && self.subdomains[tried.subdomain].count > self.subdomains[subdomain].count / 4
                    || tried.step.state == *state
            };
            let Some(call) =
                tried.as_ref().filter(is_off).map(|tried| self.inputs.perturbed(&tried.call))
            else {
                break;
            };
            tried = self
                .attempt(state, call, false)?
                .filter(|other| other.subdomain == subdomain)
                .or(tried);
        }
        Ok(tried)
    }

    fn explore(&mut self, state: &State) -> Walking<Option<Tried>> {
        let (model, operation) =
            (self.model, OperationId(self.inputs.below(self.model.operations.len())));
        let sender =
            model[operation].actor.map(|class| self.inputs.fresh(&Domain::Class(class), ""));
        let arguments = model[operation].parameters.iter().map(|parameter| {
            let recent =
                self.inputs.chance(40).then(|| self.known_value(state, parameter)).flatten();
            recent.unwrap_or_else(|| self.inputs.fresh(&parameter.domain, &parameter.name))
        });
        let mut arguments: Vec<_> = arguments.collect();
        arguments.extend(self.inputs.picks(&model[operation]));
        let sender = if let Some(Value::Object(actor)) = sender { Some(actor) } else { None };
        let (mut call, mut rarest) = (Some(Call { operation, sender, arguments }), None);
        for _ in 0..3 {
            let Some(own) = call else { break };
            let tried = self.attempt(state, own.clone(), true)?;
            call = self.inputs.tuned(&own, &self.comparisons);
            rarest = tried
                .into_iter()
                .chain(rarest)
                .min_by_key(|tried: &Tried| self.subdomains[tried.subdomain].count);
        }
        Ok(rarest)
    }

    fn exploit(&mut self, state: &State) -> Walking<Option<Tried>> {
        let count = self.arms().len();
        let rivals = [(); RIVALS].map(|()| self.inputs.below(count));
        let place =
            rivals.into_iter().min_by_key(|place| self.score(&self.arms()[*place])).unwrap_or(0);
        let (wanted, mut call) = (self.arms()[place].subdomain, self.arms()[place].call.clone());
        let has_arguments = !self.model[call.operation].parameters.is_empty();
        if (has_arguments || call.sender.is_some()) && self.inputs.chance(20) {
            let varied = match self.inputs.chance(50) {
                true => self.inputs.perturbed(&call),
                false => self.with_known_values(state, call.clone()),
            };
            if let Some(tried) =
                self.attempt(state, varied, false)?.filter(|tried| tried.subdomain == wanted)
            {
                self.here().arms[place].call = tried.call.clone();
                return Ok(Some(tried));
            }
        }
        let mut tried = self.attempt(state, call.clone(), false)?;
        let is_hit =
            |tried: &Option<Tried>| tried.as_ref().is_some_and(|tried| tried.subdomain == wanted);
        if is_hit(&tried) {
            return Ok(tried);
        }
        if has_arguments && self.inputs.chance(60) {
            call = self.with_known_values(state, call);
            for _ in 0..3 {
                let other = self.attempt(state, call.clone(), true)?;
                if is_hit(&other) {
                    (self.here().arms[place].call, self.subdomains[wanted].is_narrow) =
                        (call, false);
                    return Ok(other);
                }
                let Some(tuned) = self.inputs.tuned(&call, &self.comparisons) else { break };
                call = tuned;
            }
        }
        if self.subdomains[wanted].is_narrow {
            tried = self.solve(state, call.operation, Some(wanted))?.or(tried);
        }
        self.here().arms[place].misses += u64::from(!is_hit(&tried));
        Ok(tried)
    }

    /// Gives the call that takes the wanted sub-domain. The others that it finds become arms.
    fn solve(
        &mut self,
        state: &State,
        operation: OperationId,
        wanted: Option<usize>,
    ) -> Walking<Option<Tried>> {
        let turns = FIRST_SOLVINGS_PER_OPERATION * self.model.operations.len()
            + self.steps / STEPS_PER_SOLVING;
        if self.solvings >= turns || self.model[operation].parameters.is_empty() {
            return Ok(None);
        }
        let is_sought = |trace: &Trace| {
            let known = self.subdomains.get_index_of(&Key(operation, trace));
            wanted.map_or_else(
                || self.arms().iter().all(|arm| Some(arm.subdomain) != known),
                |wanted| known == Some(wanted),
            )
        };
        let (calls, was_open) =
            solve::calls(self.model, self.options, state, operation, &is_sought);
        let mut found = None;
        for call in calls {
            let known = self.subdomains.len();
            found =
                self.attempt(state, call, false)?.filter(|tried| Some(tried.subdomain) == wanted);
            self.subdomains.values_mut().skip(known).for_each(|new| new.is_narrow = true);
        }
        self.solvings += usize::from(was_open && found.is_none());
        Ok(found)
    }

    /// Runs the call on the model, and makes it an arm if its sub-domain has none here. There is
    /// nothing if no test may make it.
    fn attempt(&mut self, state: &State, mut call: Call, compares: bool) -> Walking<Option<Tried>> {
        let (model, operation) = (self.model, &self.model[call.operation]);
        let mut tries = 0;
        let step = loop {
            self.comparisons.clear();
            let step = match compares {
                true => interpret::comparing_step(
                    model,
                    state,
                    &call,
                    Decomposition::Conditions,
                    &mut self.comparisons,
                ),
                false => interpret::step(model, state, &call, Decomposition::Conditions),
            };
            match step {
                Err(fault) => return Err((call, fault)),
                Ok(step) if step.is_dropped && tries < 4 => {
                    call.arguments.truncate(operation.parameters.len())
                }
                Ok(step) if step.response == Response::Unassumed && !step.is_dropped => {
                    return Ok(None);
                }
                Ok(step) => break step,
            }
            call.arguments.extend(self.inputs.picks(operation));
            tries += 1;
        };
        let subdomain = self.subdomain(call.operation, &step.trace);
        let context = self.here();
        if context.arms.len() < MOST_ARMS
            && context.arms.iter().all(|arm| arm.subdomain != subdomain)
        {
            context.arms.push(Arm {
                subdomain,
                call: call.clone(),
                misses: 0,
                changes_state: false,
            });
            context.idle = 0;
        }
        Ok(Some(Tried { subdomain, call, step }))
    }

    fn subdomain(&mut self, operation: OperationId, trace: &Trace) -> usize {
        let known = self.subdomains.get_index_of(&Key(operation, trace));
        known.unwrap_or_else(|| {
            self.subdomains.insert_full((operation, trace.clone()), SubDomain::default()).0
        })
    }

    /// A value that the state holds, or that was sent or seen of late.
    fn known_value(&mut self, state: &State, parameter: &Parameter) -> Option<Value> {
        let value = if self.inputs.chance(50) {
            let id =
                ObjectId(if self.inputs.chance(30) { 0 } else { self.inputs.below(state.count()) });
            let fields = state
                .object(id)
                .filter(|object| object.alive)
                .map_or(&[][..], |object| &object.fields);
            let element = |field: &'_ Value, place: usize| {
                let item = field.items().get(place % field.items().len().max(1)).unwrap_or(field);
                item.field("key").unwrap_or(item).clone()
            };
            let (place, first) = (self.inputs.below(1 << 16), self.inputs.below(fields.len()));
            let mut values =
                fields[first..].iter().chain(&fields[..first]).map(|field| element(field, place));
            values.find(|value| parameter.domain.suits(value, self.model))
        } else {
            let alike = self.recent.iter().filter(|each| *each.0 == parameter.domain);
            alike.clone().nth(self.inputs.mostly_low(alike.count())).map(|each| each.1.clone())
        };
        value.filter(is_sendable)
    }

    /// The call with some arguments replaced by known values.
    fn with_known_values(&mut self, state: &State, mut call: Call) -> Call {
        for (argument, parameter) in
            call.arguments.iter_mut().zip(&self.model[call.operation].parameters)
        {
            if let Some(known) =
                self.inputs.chance(60).then(|| self.known_value(state, parameter)).flatten()
            {
                *argument = known;
            }
        }
        call
    }

    /// Whether the state has changed, and whether to one with a rare trait.
    fn note_traits(&mut self, before: &State, after: &State) -> (bool, bool) {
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
                .map(|place| (place, trait_of(&new.fields[place])));
            let birth = old.is_none().then(|| {
                (
                    usize::MAX,
                    trait_of(&Value::integer(after.instances(self.model, new.class).count())),
                )
            });
            for own in changed.chain(birth) {
                let count =
                    self.traits.entry(FxBuildHasher.hash_one((new.class, own))).or_default();
                *count = count.saturating_add(1);
                (has_changed, is_rare) = (true, is_rare || *count <= RARE);
            }
        }
        (has_changed, is_rare)
    }
}

/// A Real that came of arithmetic may have no short decimal form.
fn is_sendable(value: &Value) -> bool {
    match value {
        Value::Fraction(number) => {
            super::cover::fitted((**number).clone(), &Domain::Real).as_ref() == Some(value)
        }
        Value::Tuple(fields) => fields.iter().all(|field| is_sendable(&field.1)),
        _ => value.items().iter().all(is_sendable),
    }
}

#[derive(Hash)]
struct Key<'a>(OperationId, &'a Trace);

impl indexmap::Equivalent<(OperationId, Trace)> for Key<'_> {
    fn equivalent(&self, key: &(OperationId, Trace)) -> bool {
        (self.0, self.1) == (key.0, &key.1)
    }
}
