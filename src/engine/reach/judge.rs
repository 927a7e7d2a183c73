//! Says exactly which goals a sequence of calls meets.

use std::sync::Arc;

use super::catalogue::{GoalId, Mutant};
use super::live::Live;
use super::trace::{Attempt, INFECTED, Stepper, Taken, Trace, footprint_of_differences};
use mbtgen_core::interpret::{self, Call, Faulty, Response, Step};
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Decomposition, Footprint, Model, ProbeId, State, Value};
use mbtgen_suite::compare::agree;

/// A Real has to differ by this much, times its size, to count: well over the oracle's tolerance.
const VISIBLE: f64 = 1e-6;

/// A sequence so far, with the mutants whose state is no longer the model's.
#[derive(Clone)]
pub struct Judged {
    pub trace: Arc<Trace>,
    diverged: Vec<(GoalId, Arc<(State, Footprint)>)>,
}

pub enum Sight {
    /// The mutant answers otherwise, or cannot answer at all.
    Shows,
    /// It answers as the model does. This is its state if that differs, and where it does.
    Hides(Option<(State, Footprint)>),
}

impl Judged {
    pub fn new(trace: Arc<Trace>) -> Self {
        Self { trace, diverged: Vec::new() }
    }

    pub fn diverged(&self) -> impl Iterator<Item = GoalId> {
        self.diverged.iter().map(|each| each.0)
    }
}

impl Stepper<'_> {
    /// Takes the goals that the step meets out of `live`, and adds them to `met`.
    pub fn advance(
        &self,
        run: &Judged,
        call: &Call,
        live: &mut Live,
        met: &mut Vec<GoalId>,
    ) -> Option<Judged> {
        let Attempt::Taken(taken) = self.step(&run.trace, call, live, None) else { return None };
        taken.trace.position.as_ref()?;
        let (first, mut diverged) = (met.len(), Vec::new());
        met.extend(taken.met());
        let is_infected = |goal: GoalId| {
            taken.distance_of(goal) == Some(INFECTED) && self.catalogue[goal].mutant().is_some()
        };
        let mut follow = |goal, state: &State| match self.sight(goal, state, &taken) {
            Sight::Shows => met.push(goal),
            Sight::Hides(state) => diverged.extend(state.map(|state| (goal, Arc::new(state)))),
        };
        let mut untouched = Vec::new();
        for (goal, divergence) in run.diverged.iter().filter(|(goal, _)| live.has(*goal)) {
            let (state, apart) = &**divergence;
            if taken.trace.has_changed_state || apart.overlaps(&taken.read) || is_infected(*goal) {
                follow(*goal, state);
            } else {
                untouched.push((*goal, divergence.clone()));
            }
        }
        for &(goal, distance) in &taken.distances {
            if distance == INFECTED
                && self.catalogue[goal].mutant().is_some()
                && run.diverged.iter().all(|each| each.0 != goal)
            {
                follow(goal, &run.trace.state);
            }
        }
        diverged.append(&mut untouched);
        live.set(self.catalogue, &met[first..], false);
        Some(Judged { trace: taken.trace.into(), diverged })
    }

    /// The live goals that the calls meet, if a test may end with them. `live` is left as it was.
    pub fn extend(
        &self,
        run: &Judged,
        calls: &[Call],
        live: &mut Live,
    ) -> Option<(Judged, Vec<GoalId>)> {
        let mut met = Vec::new();
        let end = calls
            .iter()
            .try_fold(run.clone(), |run, call| self.advance(&run, call, live, &mut met));
        live.set(self.catalogue, &met, true);
        met.extend(Some(self.catalogue.end).filter(|end| live.has(*end)));
        end.filter(|run| run.trace.may_end()).map(|run| (run, met))
    }

    /// What the mutant, from its own state, makes of the call that the model has just taken.
    pub fn sight(&self, goal: GoalId, state: &State, taken: &Taken) -> Sight {
        let Some(call) = taken.trace.call() else { return Sight::Hides(None) };
        let mutant = self.mutant_of(goal, call);
        let run = |variant| self.mutant_step(state, call, variant, taken.work);
        let Ok(mut step) =
            run(mutant.filter(|mutant| !mutant.only_writes).map(|mutant| mutant.variant))
        else {
            return Sight::Shows;
        };
        if step.is_dropped {
            // It has got past the `pre`, so it does not refuse, whatever else it might pick.
            let is_refused = taken.response.is_refusal();
            return if is_refused { Sight::Shows } else { Sight::Hides(None) };
        }
        if !self.looks_alike(call, &taken.response, &step.response) {
            let is_explained = self.other_picks_explain(taken, &step.response);
            return if is_explained { Sight::Hides(None) } else { Sight::Shows };
        }
        if let Some(mutant) =
            mutant.filter(|mutant| mutant.only_writes && step.response.is_refusal())
        {
            step = run(Some(mutant.variant)).ok().filter(|step| !step.is_dropped).unwrap_or(step);
        }
        let apart = footprint_of_differences(self.plain, &taken.trace.state, &step.state);
        Sight::Hides((!apart.is_empty()).then_some((step.state, apart)))
    }

    /// What a test would see of the mutant. There is nothing if it fails by itself, or gets past a
    /// `pre` that stops the model with nothing to pick.
    pub fn mutants_answers(&self, goal: GoalId, calls: &[Call]) -> Option<Vec<(Call, Response)>> {
        let (mut state, mut usual_state) = (self.plain.initial.clone(), self.plain.initial.clone());
        let observable = |answer: &Response| match answer {
            Response::Accepted(output) => {
                Response::Accepted(output.observable(self.matcher.rules()))
            }
            other => other.clone(),
        };
        let mut answers = Vec::new();
        for call in calls {
            let mutant = self.mutant_of(goal, call);
            let usual = self.mutant_step(&usual_state, call, None, limits::STEP_WORK / 80).ok()?;
            let run = |variant| self.mutant_step(&state, call, variant, usual.work);
            let mut step =
                run(mutant.filter(|mutant| !mutant.only_writes).map(|mutant| mutant.variant))
                    .ok()?;
            let seen = match &step.response {
                Response::Unassumed if usual.response.is_refusal() => return None,
                // As in `sight`, a mutant with nothing to pick is taken to do as the model does.
                Response::Unassumed if step.is_dropped && !usual.is_dropped => {
                    step = usual.clone();
                    observable(&step.response)
                }
                Response::Unassumed => break,
                answer => observable(answer),
            };
            if let Some(mutant) = mutant.filter(|mutant| mutant.only_writes && seen.is_refusal()) {
                step =
                    run(Some(mutant.variant)).ok().filter(|step| !step.is_dropped).unwrap_or(step);
            }
            answers.push((call.without_picks(self.plain), seen));
            (state, usual_state) = (step.state, usual.state);
        }
        Some(answers)
    }

    pub(super) fn mutant_of(&self, goal: GoalId, call: &Call) -> Option<&Mutant> {
        let goal = &self.catalogue[goal];
        goal.mutant().filter(|_| goal.operations.contains(&call.operation))
    }

    pub(super) fn mutant_step(
        &self,
        state: &State,
        call: &Call,
        variant: Option<ProbeId>,
        work: usize,
    ) -> Faulty<Step> {
        let is_probed = variant.is_some() || call.operation.0 >= self.plain.operations.len();
        let model = if is_probed { &self.catalogue.model } else { self.plain };
        let (step, work) =
            interpret::mutant_step(model, state, call, self.catalogue.switches(variant), work);
        self.budget.charge_steps(self.phase, 1, work);
        step
    }

    /// Whether the model gives the answer too, with a pick flipped or taken from that answer.
    fn other_picks_explain(&self, taken: &Taken, seen: &Response) -> bool {
        let (Some((from, call)), Response::Accepted(output)) = (&taken.trace.last, seen) else {
            return false;
        };
        let operation = &self.catalogue.model[call.operation];
        let shown = output.messages.iter().flat_map(|sent| &sent.arguments).chain(&output.result);
        let booleans = [true, false].map(Value::Boolean);
        operation.picks.iter().enumerate().any(|(index, pick)| {
            let mut values = shown
                .clone()
                .chain(&booleans)
                .filter(|value| pick.input.domain.suits(value, self.plain));
            values.any(|value| {
                let mut other = call.clone();
                other.arguments[operation.parameters.len() + index] = value.clone();
                self.budget.charge_steps(self.phase, 1, taken.work);
                let step = interpret::step(self.plain, &from.state, &other, Decomposition::None);
                step.is_ok_and(|step| self.looks_alike(call, &step.response, seen))
            })
        })
    }

    fn looks_alike(&self, call: &Call, expected: &Response, seen: &Response) -> bool {
        look_alike(&self.catalogue.model, self.matcher.rules(), call, expected, seen)
    }
}

/// Whether the oracle might take one answer for the other.
pub fn look_alike(
    model: &Model,
    rules: &Rules,
    call: &Call,
    expected: &Response,
    seen: &Response,
) -> bool {
    let rules = &Rules { tolerance: VISIBLE.max(2.0 * rules.tolerance), ..rules.clone() };
    match seen {
        Response::Accepted(output) if !rules.ignored.is_empty() => agree(
            model,
            rules,
            call.operation,
            expected,
            &Response::Accepted(output.observable(rules)),
        ),
        _ => agree(model, rules, call.operation, expected, seen),
    }
}
