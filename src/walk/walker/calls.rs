//! The ways in which the walker comes by a call.

use super::{Arm, Key, Solved, Tried, Walker, Walking};
use crate::drift::Drift;
use crate::growth::bulk_of;
use crate::weights;
use mbtgen_core::budget::WORK_PER_STEP;
use mbtgen_core::inputs::awkward::fits_a_system;
use mbtgen_core::interpret::{self, Call, Probing, Response, Step};
use mbtgen_core::matcher::Bindings;
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{DecisionPath, Decomposition, OperationId, State};

const MOST_ARMS: usize = 256;
/// A step on large values is left out if it takes more evaluations than these.
const MOST_WORK: usize = 200_000;
/// A state counts as piled up once it has grown by so many objects, elements and characters.
const PILED_UP: usize = 100;
const RIVALS: usize = 3;
/// The solver gets a turn for each of so many steps, and one for each that it has put to use.
const STEPS_PER_SOLVING: usize = 10_000;
const FIRST_SOLVINGS_PER_OPERATION: usize = 12;
/// Values for a pattern's early variables are drawn so often, until its `where` holds.
const GUESSES: usize = 64;

impl Walker<'_> {
    /// In `put(n + 1) ; get(n)`, the first call needs `n`. A solved test may hold a value that chance misses.
    pub(super) fn guess_early_variables(&mut self, place: usize) -> Bindings {
        let (model, matcher) = (self.model, &self.matchers[place]);
        let early = matcher.early_variables();
        let mut guesses = Vec::new();
        for _ in 0..if early.is_empty() { 0 } else { GUESSES } {
            guesses.clear();
            for id in &early {
                let variable = &matcher.block().variables[id.0];
                let inputs = &mut self.draws.inputs;
                let solved = inputs
                    .pick(self.starts)
                    .and_then(|test| inputs.pick(test))
                    .and_then(|call| inputs.pick(&call.arguments))
                    .filter(|value| variable.domain.suits(value, model));
                let value = match solved {
                    Some(value) if inputs.chance(50) => value.clone(),
                    _ => self.draws.value(&variable.domain, &variable.name, &model.initial),
                };
                guesses.push((*id, value));
            }
            if matcher.meets_where(&guesses) {
                break;
            }
        }
        guesses
    }

    /// A call that the pre accepts no more is taken all the same, as it stands just past a limit.
    pub(super) fn repeat(
        &mut self,
        state: &State,
        subdomain: usize,
        call: Call,
    ) -> Walking<Option<Tried>> {
        let mut tried = self.attempt(state, call, true)?;
        // A collection grows only by new elements.
        for _ in 0..2 {
            let is_off = |tried: &&Tried| {
                tried.subdomain != subdomain
                    && self.subdomains[tried.subdomain].count > self.subdomains[subdomain].count / 4
                    || tried.step.state == *state
            };
            let Some(call) =
                tried.as_ref().filter(is_off).map(|tried| self.draws.inputs.perturbed(&tried.call))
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

    pub(super) fn explore(&mut self, state: &State) -> Walking<Option<Tried>> {
        let offered = self.course.as_ref().map_or(&[][..], |(_, at)| &at.choices);
        let operation = match self.draws.inputs.pick(offered) {
            Some(choice) => choice.event.operation,
            None => OperationId(self.draws.inputs.below(self.model.operations.len())),
        };
        let mut call = Some(self.draws.call(operation, state));
        let mut rarest = None;
        for _ in 0..3 {
            let Some(candidate) = call else { break };
            let tried = self.attempt(state, candidate.clone(), true)?;
            // What the call compares may have come in as the argument of an earlier one.
            if let Some(writer) = self.writers.get(self.draws.inputs.mostly_low(self.writers.len()))
                && self.draws.inputs.chance(weights::TUNE_AN_EARLIER_WRITER)
                && let Some(writer) = self.draws.inputs.tuned(writer, &self.comparisons)
            {
                self.reader = Some(candidate);
                return self.attempt(state, writer, false);
            }
            call = self.draws.inputs.tuned(&candidate, &self.comparisons);
            rarest = tried
                .into_iter()
                .chain(rarest)
                .min_by_key(|tried: &Tried| self.subdomains[tried.subdomain].count);
        }
        Ok(rarest)
    }

    pub(super) fn exploit(&mut self, state: &State) -> Walking<Option<Tried>> {
        let count = self.arms().len();
        let rivals = [(); RIVALS].map(|()| self.draws.inputs.below(count));
        let place =
            rivals.into_iter().min_by_key(|place| self.score(&self.arms()[*place])).unwrap_or(0);
        let wanted = self.arms()[place].subdomain;
        let mut call = self.arms()[place].call.clone();
        let has_arguments = !self.model[call.operation].parameters.is_empty();
        if (has_arguments || call.sender.is_some())
            && self.draws.inputs.chance(weights::VARY_AN_ARM)
        {
            let varied = match self.draws.inputs.chance(weights::VARY_BY_PERTURBING) {
                true => self.draws.inputs.perturbed(&call),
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
        // An arm that mostly misses needs another state, and not other arguments.
        let Arm { misses, .. } = self.arms()[place];
        let is_hopeful = misses <= 16 + self.subdomains[wanted].count / 8;
        if has_arguments
            && self.draws.inputs.chance(if is_hopeful {
                weights::STEER_A_HOPEFUL_ARM
            } else {
                weights::STEER_AN_ARM_THAT_MOSTLY_MISSES
            })
        {
            call = self.with_known_values(state, call);
            for _ in 0..3 {
                let other = self.attempt(state, call.clone(), true)?;
                if is_hit(&other) {
                    (self.here().arms[place].call, self.subdomains[wanted].is_narrow) =
                        (call, false);
                    return Ok(other);
                }
                let Some(tuned) = self.draws.inputs.tuned(&call, &self.comparisons) else { break };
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
    pub(super) fn solve(
        &mut self,
        state: &State,
        operation: OperationId,
        wanted: Option<usize>,
    ) -> Walking<Option<Tried>> {
        let Some(solver) = self.solver else { return Ok(None) };
        let turns = FIRST_SOLVINGS_PER_OPERATION * self.model.operations.len()
            + self.steps / STEPS_PER_SOLVING;
        if self.solvings >= turns || self.model[operation].parameters.is_empty() {
            return Ok(None);
        }
        let is_sought = |decision_path: &DecisionPath| {
            let known = self.subdomains.get_index_of(&Key(operation, decision_path));
            wanted.map_or_else(
                || self.arms().iter().all(|arm| Some(arm.subdomain) != known),
                |wanted| known == Some(wanted),
            )
        };
        let Solved { calls, was_open } = solver.calls(state, operation, &is_sought);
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
    pub(super) fn attempt(
        &mut self,
        state: &State,
        mut call: Call,
        compares: bool,
    ) -> Walking<Option<Tried>> {
        let model = self.model;
        let operation = &self.model[call.operation];
        if let Some((place, at)) = &self.course {
            let matcher = &self.matchers[*place];
            if !matcher.offers(at, call.operation) && !matcher.block().select_invalid {
                return Ok(None);
            }
            let choices = at.choices.iter().filter(|each| each.event.operation == call.operation);
            if let Some(choice) = self.draws.inputs.pick(&Vec::from_iter(choices)) {
                matcher.conform(choice, &mut call, state);
            }
        }
        let most_rounds = self.options.bounds.timers + 1;
        let mut tries = 0;
        let step = loop {
            self.comparisons.clear();
            let step = if compares || model.is_elapse(call.operation) {
                let probing = Probing {
                    comparisons: compares.then_some(&mut self.comparisons),
                    most_timers: Some(most_rounds),
                    ..Probing::default()
                };
                interpret::watched_step(model, state, &call, Decomposition::Conditions, probing)
            } else {
                interpret::step(model, state, &call, Decomposition::Conditions)
            };
            self.work += WORK_PER_STEP + step.as_ref().map_or(0, |step| step.work as u64);
            match step {
                // A large value may lead past a limit, and that is no fault of the spec.
                Err(fault) if fault.is_past_a_limit && self.draws.scale.goes_far() => {
                    return Ok(None);
                }
                // Nor is what the run itself has piled up. It would only get worse, so the run ends.
                Err(fault)
                    if fault.is_past_a_limit
                        && bulk_of(state) > bulk_of(&model.initial) + PILED_UP =>
                {
                    self.length = self.options.max_length;
                    return Ok(None);
                }
                Err(fault) => return Err((call, fault)),
                Ok(step) if step.is_dropped && tries < 4 => {
                    call.arguments.truncate(operation.parameters.len())
                }
                Ok(step) if step.response == Response::Unassumed && !step.is_dropped => {
                    return Ok(None);
                }
                Ok(step) if step.rounds.len() > most_rounds => return Ok(None),
                Ok(step) => break step,
            }
            call.arguments.extend(self.draws.picks(call.operation, state));
            tries += 1;
        };
        if step.work > MOST_WORK && self.draws.scale.goes_far()
            || !fits_a_system(model, call.operation, &step.response, [state, &step.state])
        {
            return Ok(None);
        }
        if let Some((place, at)) = self.course.as_ref().filter(|_| !step.is_dropped)
            && self.matchers[*place]
                .after(at, &call, &step.response, [state, &step.state])
                .is_none()
        {
            return Ok(None);
        }
        let mut drift = None;
        if let Some(rules) = self.rounding {
            let Some(after) = self.drift_after(rules, state, &call, &step) else { return Ok(None) };
            drift = Some(after);
        }
        let subdomain = self.subdomain(call.operation, &step.decision_path);
        if self.subdomains[subdomain].is_avoided() {
            return Ok(None);
        }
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
        Ok(Some(Tried { subdomain, call, step, drift }))
    }

    /// There is none if a rounding error could change the call's answer.
    fn drift_after(
        &mut self,
        rules: &Rules,
        state: &State,
        call: &Call,
        step: &Step,
    ) -> Option<Drift> {
        if !step.is_dropped {
            return self.drift.after((self.model, rules), state, (call, step));
        }
        let open = call.without_picks(self.model);
        match self
            .solver
            .and_then(|solver| solver.with_picks(state, &open, &mut self.draws.inputs.rng))
        {
            Some((call, step)) => self.drift.after((self.model, rules), state, (&call, &step)),
            // The oracle will say what is wrong with the call.
            None => Some(self.drift.clone()),
        }
    }

    /// The call with some arguments replaced by known values.
    fn with_known_values(&mut self, state: &State, mut call: Call) -> Call {
        for (argument, parameter) in
            call.arguments.iter_mut().zip(&self.model[call.operation].parameters)
        {
            if self.draws.inputs.chance(weights::REPLACE_AN_ARGUMENT)
                && let Some(known) = self.draws.known(&parameter.domain, &parameter.name, state)
            {
                *argument = known;
            }
        }
        call
    }
}
