//! Makes calls on a system with the follower as the oracle, and shrinks a sequence that fails.

use indexmap::IndexSet;

use crate::drift::{Drift, computes_reals};
use crate::follower::may_reuse_a_handle_unseen;
use crate::follower::{Follower, Judgement};
use crate::script::Renaming;
use mbtgen_core::inputs::Inputs;
use mbtgen_core::inputs::awkward::fits_a_system;
use mbtgen_core::interpret::{self, Call, Response, Step};
use mbtgen_core::matcher::{Bindings, Matcher, Position};
use mbtgen_core::model::hypothesis::{Block, Observe, Oracle as Rules};
use mbtgen_core::model::{Decomposition, Model, State, Value};
use mbtgen_core::options::Options;
use mbtgen_core::shrink::{Judge, Pass, shrink};
use mbtgen_suite::format::Released;
use mbtgen_suite::handles::released_by;

/// So many sets of picks are tried for a step that shows what the model allows.
const PLANNED_PICKS: usize = 4;

/// The system under test. An error says what it did in place of answering.
pub trait Subject {
    fn reset(&mut self) -> Result<(), String>;

    /// The ignored messages are missing from the answer.
    fn call(&mut self, call: &Call) -> Result<Response, String>;

    /// From the next answer on, a new object may have the handle of one of these.
    fn release(&mut self, _: &Released) {}

    /// Shrinking stops once this holds.
    fn is_spent(&self) -> bool;

    /// Is told of each failure that is smaller than the last.
    fn has_shrunk(&mut self, _: &Failure) {}
}

#[derive(Clone)]
pub struct Failure {
    /// With the picks that explain the answers. The last is the one that fails.
    pub calls: Vec<Call>,
    /// Those before the last call.
    pub answers: Vec<Response>,
    /// One step that the model allows for the last call, if one is known.
    pub expected: Option<Step>,
    pub seen: Seen,
}

#[derive(Clone)]
pub enum Seen {
    Answer(Response),
    NoAnswer(String),
    /// The answer breaks the assertion at this place, in this way.
    Breach(Response, usize, String),
}

/// Why a run cannot go on.
pub enum Stop {
    Failed(Box<Failure>),
    /// The follower could not tell whether the answer to this call is right.
    Unjudged(Call),
    ResetFailed(String),
}

pub struct Trial<'a> {
    model: &'a Model,
    rules: &'a Rules,
    options: Options<'a>,
    matchers: Vec<Matcher<'a>>,
    /// The place of a block, and what a replay takes for the variables that its pattern reads early.
    pub guesses: Option<(usize, Bindings)>,
    computes_reals: bool,
    /// Some block adds queries to the calls of its pattern.
    observes: bool,
    pub follower: Follower<'a>,
    inputs: Inputs<'a>,
    calls: Vec<Call>,
    answers: Vec<Response>,
}

impl<'a> Trial<'a> {
    /// A replay keeps to the pattern of one of the blocks, if there are any.
    pub fn new(
        (model, rules): (&'a Model, &'a Rules),
        blocks: &[Block],
        options: Options<'a>,
        numbers: &'a IndexSet<Value>,
    ) -> Self {
        let matchers =
            blocks.iter().map(|block| Matcher::without_regularity(model, block, options));
        let rng = fastrand::Rng::with_seed(options.seed);
        Self {
            model,
            rules,
            options,
            matchers: matchers.collect(),
            guesses: None,
            computes_reals: computes_reals(model),
            observes: blocks.iter().any(|block| block.observe != Observe::None),
            follower: Follower::new(model, rules),
            inputs: Inputs { model, numbers, rng, most_elements: options.bounds.collection },
            calls: Vec::new(),
            answers: Vec::new(),
        }
    }

    /// Those of this run.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    pub fn answers(&self) -> &[Response] {
        &self.answers
    }

    pub fn reset(&mut self, subject: &mut dyn Subject) -> Result<(), Stop> {
        self.follower.reset();
        self.calls.clear();
        self.answers.clear();
        subject.reset().map_err(Stop::ResetFailed)
    }

    /// `planned` is the call's step from the follower's state. Gives the call with the picks that explain the
    /// answer, and that step.
    pub fn step(
        &mut self,
        subject: &mut dyn Subject,
        call: Call,
        planned: Step,
    ) -> Result<(&Call, Step), Stop> {
        let before = self.follower.state().clone();
        subject.release(&released_by(self.model, &before, &call));
        let seen = match subject.call(&call) {
            Err(how) => Seen::NoAnswer(how),
            Ok(answer) => match self.follower.judge(&call, planned, &answer, &mut self.inputs) {
                Judgement::Allowed(taken, step) => {
                    self.calls.push(taken);
                    self.answers.push(answer);
                    return Ok((&self.calls[self.calls.len() - 1], step));
                }
                Judgement::Unknown => return Err(Stop::Unjudged(call)),
                Judgement::Wrong
                    if may_reuse_a_handle_unseen(self.model, self.rules, &self.calls, &call) =>
                {
                    return Err(Stop::Unjudged(call));
                }
                Judgement::Wrong => Seen::Answer(answer),
                Judgement::Breaks(assertion, how) => Seen::Breach(answer, assertion, how),
            },
        };
        let (call, expected) = match self.planned(&before, call.clone(), Decomposition::Paths) {
            Some((call, step)) => (call, (!step.is_dropped).then_some(step)),
            None => (call, None),
        };
        let calls = [&self.calls[..], &[call]].concat();
        Err(Stop::Failed(Failure { calls, answers: self.answers.clone(), expected, seen }.into()))
    }

    /// There is none if no test may make the call. The step is dropped if no picks were found for it.
    fn planned(
        &mut self,
        state: &State,
        mut call: Call,
        splitting: Decomposition,
    ) -> Option<(Call, Step)> {
        let operation = &self.model[call.operation];
        let mut tries = 0;
        loop {
            let has_picks = !call.picks(self.model).contains(&Value::Null);
            if !has_picks || tries > 0 {
                call.arguments.truncate(operation.parameters.len());
                call.arguments.extend(self.inputs.picks(operation));
            }
            let step = interpret::step(self.model, state, &call, splitting).ok()?;
            tries += 1;
            if !step.is_dropped || tries > PLANNED_PICKS {
                return (step.is_dropped || step.response != Response::Unassumed)
                    .then_some((call, step));
            }
        }
    }

    /// Makes those of the calls that a test may make. Arguments follow what the system picks this time.
    pub fn replay(&mut self, subject: &mut dyn Subject, calls: &[Call]) -> Result<(), Stop> {
        let start = |(place, matcher): (usize, &Matcher<'_>)| {
            let guesses = self.guesses.as_ref().filter(|guesses| guesses.0 == place);
            (place, matcher.start_with(guesses.map_or(Vec::new(), |guesses| guesses.1.clone())))
        };
        let courses = self.matchers.iter().enumerate().map(start).collect();
        self.replay_along(subject, calls, courses)
    }

    /// For calls that are known to keep to a pattern.
    pub fn replay_solved(&mut self, subject: &mut dyn Subject, calls: &[Call]) -> Result<(), Stop> {
        self.guesses = None;
        let keeps_to_patterns = self.matchers.iter().all(|each| each.early_variables().is_empty());
        if keeps_to_patterns {
            self.replay(subject, calls)
        } else {
            self.replay_along(subject, calls, Vec::new())
        }
    }

    /// The courses are the places of the blocks, each with its start. Without any, any call will do.
    fn replay_along(
        &mut self,
        subject: &mut dyn Subject,
        calls: &[Call],
        mut courses: Vec<(usize, Position)>,
    ) -> Result<(), Stop> {
        let (model, is_free) = (self.model, courses.is_empty());
        self.reset(subject)?;
        let mut renaming = Renaming::default();
        let mut drift = Drift::none(&model.initial);
        for then in calls {
            let before = self.follower.state().clone();
            let renamed = renaming.applied(model, then);
            let Some((call, step)) = self.planned(&before, renamed, Decomposition::None) else {
                continue;
            };
            let onward = |matchers: &[Matcher<'_>], call: &Call, step: &Step| {
                let after = |(place, at): &(usize, _)| {
                    Some((
                        *place,
                        matchers[*place].after(at, call, &step.response, [&before, &step.state])?,
                    ))
                };
                Vec::from_iter(courses.iter().filter_map(after))
            };
            let is_observation = self.observes
                && model[call.operation].is_query
                && onward(&self.matchers, &call, &step).is_empty();
            let is_in_pattern = is_free
                || is_observation
                || match step.is_dropped {
                    true => courses
                        .iter()
                        .any(|(place, at)| self.matchers[*place].offers(at, call.operation)),
                    false => !onward(&self.matchers, &call, &step).is_empty(),
                };
            if !is_in_pattern
                || !self.follower.is_safe(&call)
                || !fits_a_system(model, call.operation, &step.response, [&before, &step.state])
            {
                continue;
            }
            if self.computes_reals && !step.is_dropped {
                let Some(after) = drift.after((model, self.rules), &before, (&call, &step)) else {
                    continue;
                };
                drift = after;
            }
            let (now, step) = self.step(subject, call, step)?;
            let now = now.clone();
            renaming.note(model, then, &now);
            if !is_observation {
                courses = onward(&self.matchers, &now, &step);
            }
        }
        Ok(())
    }

    /// It has to fail in the same operation, so that one fault does not hide another.
    pub fn shrink(&mut self, subject: &mut dyn Subject, failure: Failure) -> Failure {
        let (model, budget, calls) = (self.model, self.options.budget, failure.calls.clone());
        let passes =
            [&[Pass::JoinWaits], &Pass::FEWER_STEPS[..], &[Pass::PlainerArguments]].concat();
        let mut replays = Replays { trial: self, subject, best: failure };
        shrink(model, calls, &passes, &mut replays, budget);
        replays.best
    }
}

struct Replays<'t, 'a> {
    trial: &'t mut Trial<'a>,
    subject: &'t mut dyn Subject,
    best: Failure,
}

impl Judge for Replays<'_, '_> {
    fn still_fails(&mut self, calls: Vec<Call>) -> Option<Vec<Call>> {
        let Err(Stop::Failed(failure)) = self.trial.replay(self.subject, &calls) else {
            return None;
        };
        let last = |failure: &Failure| failure.calls.last().map(|call| call.operation);
        if last(&failure) != last(&self.best) || failure.calls == self.best.calls {
            return None;
        }
        self.best = *failure;
        self.subject.has_shrunk(&self.best);
        Some(self.best.calls.clone())
    }

    fn is_spent(&self) -> bool {
        self.subject.is_spent()
    }
}
