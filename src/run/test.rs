//! Runs one test. The stored steps are its oracle, unless the model is at hand and has picks or assertions.

mod problems;
mod unordered;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use indexmap::IndexMap;

use super::driver::{Driver, Request};
use super::known::Difference;
use super::overlap::{self, Overlap};
use super::script::Script;
use super::trouble::{Trouble, TroubleKind};
use super::words::Shape;
use super::{Outcome, Problem, Spec, TestRun, Verdict, words};
use crate::drive::secrets::hidden_in_value;
use mbtgen_core::assertion::End;
use mbtgen_core::interpret::{self, Call};
use mbtgen_core::model::{Decomposition, Name};
use mbtgen_engine::partition::fault_diagnostics;
use mbtgen_engine::partition::picks::step_with_picks;
use mbtgen_smt::oracle::Oracle;
use mbtgen_smt::term::Terms;
use mbtgen_suite::compare::Comparer;
use mbtgen_suite::format::{Answer, Head, Json, Step, Unsent};
use mbtgen_suite::handles;
use mbtgen_suite::open::Break;
use mbtgen_suite::read;
use mbtgen_suite::shown::shown_by;
use mbtgen_walk::drift::{computes_reals, may_round_apart};
use mbtgen_walk::follower::may_reuse_a_handle_unseen;

/// One job: a driver, and what is needed to judge its answers.
pub struct Harness<'a> {
    pub driver: Driver<'a>,
    pub head: &'a Head,
    pub spec: Option<Spec<'a>>,
    pub known: &'a [Difference],
    /// The lines of the spec that the suite's own steps do not name.
    pub more_lines: IndexMap<String, String>,
    /// A walk has lost one, so the next ones plan no step ahead and can go on from a loss.
    pub loses_answers: bool,
    /// The milliseconds that its walks may yet sleep.
    pub sleep_earned: u64,
}

/// What a step ought to have given.
#[derive(Default)]
pub struct Expectation {
    pub answers: Vec<String>,
    /// There is none if no one answer stands for those that are allowed.
    pub shape: Option<Shape>,
    pub line: String,
}

/// What the stored steps of a test say of the answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stored {
    /// They list those that the spec allows.
    Whole,
    /// They show one run of the model, so only the oracle can judge.
    Example,
}

/// One test under way.
pub struct Trial<'a> {
    stored: Stored,
    pub script: Script<'a>,
    oracle: Option<(Spec<'a>, Oracle<'a>)>,
    /// It judges in the place of the oracle and the stored steps, once calls have overlapped or an answer was lost.
    overlap: Option<Overlap<'a>>,
    history: Vec<(Request, Answer)>,
    pub accepted: BTreeSet<Name>,
    pub sent: usize,
    lost: usize,
    has_strayed: bool,
    pub has_raced: bool,
    pub did_overlap: bool,
}

impl<'a> Trial<'a> {
    pub fn overlap(&mut self, spec: Spec<'a>) -> Result<&mut Overlap<'a>, Box<Problem>> {
        let earlier = self.history.iter().map(|(request, answer)| (request, answer));
        let overlap = self.overlap.take().map_or_else(
            || Overlap::new(spec, earlier, self.oracle.as_ref().and_then(|each| each.1.states())),
            Ok,
        )?;
        Ok(self.overlap.insert(overlap))
    }

    /// Gives the names of an open step their values, for the arguments of later steps.
    pub fn bind(&mut self, head: &Head, step: &Step, answer: Option<&Answer>) {
        let comparer = Comparer { signatures: &head.signatures, tolerance: head.oracle.tolerance };
        // A name that gets no value ends the test where it is used.
        _ = self.script.fit(step, answer.unwrap_or(&Answer::refused([])), &comparer);
        _ = self.script.conclude(step);
    }
}

impl<'a> Harness<'a> {
    pub fn new(run: &'a TestRun<'a>, job: usize) -> Self {
        let driver = Driver::new(&run.launch, run.head, job);
        Self {
            driver,
            head: run.head,
            spec: run.spec,
            known: run.known,
            more_lines: IndexMap::new(),
            loses_answers: false,
            sleep_earned: 0,
        }
    }

    pub fn trial<'t>(&self, steps: &[Arc<Step>], stored: Stored, terms: &'t Terms) -> Trial<'t>
    where
        'a: 't,
    {
        let spec = self.spec.filter(|spec| {
            stored == Stored::Example
                || spec.model.live.start.is_some()
                || !spec.model.claims.assertions.is_empty()
                || steps.iter().any(|step| step.open.is_some())
        });
        let oracle = spec.map(|spec| {
            let oracle = Oracle::new(spec.model, spec.rules, terms, spec.options.solving());
            (spec, oracle.watching_assertions())
        });
        Trial {
            stored,
            script: Script::new(&self.head.signatures),
            oracle,
            overlap: None,
            history: Vec::new(),
            accepted: BTreeSet::new(),
            sent: 0,
            lost: 0,
            has_strayed: false,
            has_raced: false,
            did_overlap: false,
        }
    }

    /// The problem of a test that has ended in this way, if it has any.
    pub fn concluded(
        &mut self,
        trial: &mut Trial<'_>,
        ended: Result<(), Box<Problem>>,
        plan: Option<&[Call]>,
    ) -> Option<Box<Problem>> {
        if let Some(overlap) = &mut trial.overlap {
            trial.accepted.append(&mut overlap.accepted);
        }
        match (ended, &trial.overlap) {
            (Ok(()), _) if trial.lost == trial.sent => Some(
                Problem { is_bad_luck: true, ..Problem::inconclusive(overlap::NO_ANSWER) }.into(),
            ),
            (Ok(()), Some(_)) => overlap::unjudged_assertion(self.spec?),
            (Ok(()), None) => {
                trial.oracle.as_ref().and_then(|(spec, oracle)| unjudged_assertion(*spec, oracle))
            }
            (Err(mut problem), Some(overlap)) => {
                if overlap.spec.model.acts_alone(overlap.spec.rules) {
                    problem.calls = plan.map_or(Vec::new(), |plan| plan[..trial.sent].to_vec());
                }
                Some(self.completed_in(overlap, problem))
            }
            (Err(mut problem), None) => {
                let planned = || plan.map_or(Vec::new(), |plan| plan[..trial.sent].to_vec());
                let calls = trial.oracle.as_ref().map_or_else(planned, |oracle| oracle.1.calls());
                problem.calls.splice(0..0, calls);
                let history =
                    trial.history.iter().map(|(request, seen)| (words::call(request), seen));
                Some(self.completed(problem, history))
            }
        }
    }

    /// The outcome has no name.
    pub fn test(&mut self, steps: &[Arc<Step>], plan: Option<&[Call]>, stored: Stored) -> Outcome {
        let start = Instant::now();
        let terms = Terms::default();
        let mut trial = self.trial(steps, stored, &terms);
        let ended = self
            .reset()
            .and_then(|()| steps.iter().try_for_each(|step| self.step(&mut trial, step)))
            .and_then(|()| trial.overlap.iter_mut().try_for_each(|overlap| self.settle(overlap)));
        let problem = self.concluded(&mut trial, ended, plan);
        let accepted = trial.accepted;
        let (received, undelivered) = trial.overlap.map(Overlap::notifications).unwrap_or_default();
        let mut missed = BTreeSet::new();
        if problem.iter().all(|problem| problem.is_bad_luck) {
            let is_missed =
                |step: &&Arc<Step>| !step.expect.is_refusal() && !accepted.contains(&step.op);
            missed.extend(steps.iter().filter(is_missed).map(|step| step.op.clone()));
        }
        Outcome {
            steps: trial.sent,
            time: start.elapsed(),
            has_strayed: trial.has_strayed,
            accepted,
            missed,
            received,
            undelivered,
            problem,
            ..Outcome::default()
        }
    }

    pub fn reset(&mut self) -> Result<(), Box<Problem>> {
        self.driver.reset().map_err(|trouble| {
            let kind = trouble.kind;
            let hint =
                if kind == TroubleKind::Late { "; `--start-timeout` gives it longer" } else { "" };
            let summary = format!("the reset failed, since {trouble}{hint}");
            Problem { cause: format!("reset: {kind}"), ..Problem::inconclusive(summary) }.into()
        })
    }

    pub fn completed<'s>(
        &mut self,
        mut problem: Box<Problem>,
        history: impl Iterator<Item = (String, &'s Answer)>,
    ) -> Box<Problem> {
        problem.history = history
            .map(|(call, seen)| format!("{call}: {}", words::answer(seen, &Json::to_string)))
            .collect();
        self.add_surroundings(&mut problem);
        if let Some(spec) = self.spec {
            excuse_rounding(spec, &mut problem);
            excuse_hidden_deletion(spec, &mut problem);
        }
        problem
    }

    pub fn step<'t>(&mut self, trial: &mut Trial<'t>, step: &Step) -> Result<(), Box<Problem>>
    where
        'a: 't,
    {
        if let Some(spec) = self.spec.filter(|spec| spec.model.acts_alone(spec.rules))
            && self.head.signatures.unsent(&step.op) != Some(Unsent::Start)
        {
            self.leave_the_order_open(spec, trial)?;
        }
        if trial.overlap.is_some() {
            return self.step_in_overlap(trial, step);
        }
        let broken =
            |why| Box::new(Problem::inconclusive(format!("the stored test cannot go on: {why}")));
        let (mut may_go, args) = trial.script.prepare(step).map_err(broken)?;
        let released = step.released.clone();
        let mut request = Request { op: step.op.clone(), from: step.from.clone(), args, released };
        let mut call = None;
        if let Some((spec, oracle)) = &mut trial.oracle {
            call = serde_json::json!(request)
                .as_object()
                .and_then(|fields| read::call(spec.model, fields).ok());
            if let Some(call) = &call {
                request.released = handles::released_by(spec.model, oracle.state(), call);
            }
            may_go = call.as_ref().map(|call| oracle.outlook(call)).is_some_and(|outlook| {
                let is_refusal = step.expect.is_refusal();
                outlook.is_safe && if is_refusal { outlook.may_refuse } else { outlook.may_accept }
            });
        }
        let expectation = |script: &Script<'_>| Expectation {
            answers: script.expected(step),
            shape: Some(Shape::of(&step.expect)),
            line: step.line.clone(),
        };
        if !may_go {
            let trouble = Trouble::inconclusive(
                TroubleKind::NoPath,
                "nothing, since the step was not sent".to_owned(),
            );
            return Err(self.troubled(&request, expectation(&trial.script), trouble));
        }
        trial.sent += 1;
        let seen = match self.driver.step(&request) {
            Err(trouble) if trouble.kind == TroubleKind::Lost => {
                return self.lose_answer(trial, (step, &request), trouble);
            }
            seen => seen,
        };
        let seen = seen.map_err(|trouble| {
            let mut problem = self.troubled(&request, expectation(&trial.script), trouble);
            if let (Some((spec, oracle)), Some(call)) = (&trial.oracle, &call) {
                problem.calls.extend(with_picks(*spec, oracle, call));
            }
            problem
        })?;
        let comparer =
            Comparer { signatures: &self.head.signatures, tolerance: self.head.oracle.tolerance };
        let fit = trial.script.fit(step, &seen, &comparer).map_err(broken)?;
        let is_partial = step.open.as_ref().is_some_and(|open| {
            open.partial && open.outline.iter().all(|outline| seen.is_in(outline))
        });
        let (broken_assertion, is_within) = trial.script.conclude(step).map_err(broken)?;
        match (trial.oracle.as_mut().zip(call), fit) {
            (Some(((spec, oracle), call)), _) => {
                let response = read::response(spec.model, call.operation, &seen);
                let judgement = oracle.judge(call, response.as_ref());
                let is_listed = trial.stored == Stored::Whole && !is_partial;
                let stored = (fit.is_none() && is_listed).then(|| expectation(&trial.script));
                self.judged((*spec, oracle), judgement, (&request, &seen), stored)?;
            }
            (None, Some(_)) => {
                if let Some(Break { assertion, line, .. }) = broken_assertion {
                    return Err(self.failed_assertion((assertion, line), "", &request, &seen));
                }
            }
            (None, None) if is_partial => {
                let trouble = Trouble::inconclusive(
                    TroubleKind::AnswerUnlisted,
                    words::answer(&seen, &Json::to_string),
                );
                return Err(self.troubled(&request, expectation(&trial.script), trouble));
            }
            (None, None) => return Err(self.wrong(&request, expectation(&trial.script), &seen)),
        }
        if !seen.is_refusal() {
            trial.accepted.insert(request.op.clone());
        }
        if !is_within {
            let trouble = Trouble::inconclusive(
                TroubleKind::PickOutsideTest,
                words::answer(&seen, &Json::to_string),
            );
            let expectation = Expectation { line: step.line.clone(), ..Expectation::default() };
            return Err(self.troubled(&request, expectation, trouble));
        }
        trial.has_strayed |= fit.is_some_and(|place| place > 0);
        trial.history.push((request, seen));
        Ok(())
    }
}

/// A wrong answer is no fault of the system if a rounding error could explain it.
fn excuse_rounding(spec: Spec<'_>, problem: &mut Problem) {
    if problem.is_wrong_answer
        && spec.rules.allows_binary64()
        && computes_reals(spec.model)
        && may_round_apart(spec.model, spec.rules, &problem.calls)
    {
        problem.verdict = Verdict::Inconclusive;
        problem.cause += " on a rounding border";
        problem.summary += ", but a rounding error could explain that; `tolerance: 0` says that the system makes none";
    }
}

/// The system may have deleted another object than the oracle supposes, and have used its handle again.
fn excuse_hidden_deletion(Spec { model, rules, .. }: Spec<'_>, problem: &mut Problem) {
    let Some((last, earlier)) = problem.calls.split_last().filter(|_| problem.is_wrong_answer)
    else {
        return;
    };
    if may_reuse_a_handle_unseen(model, rules, earlier, last) {
        problem.verdict = Verdict::Inconclusive;
        problem.cause += " after a hidden deletion";
        problem.summary +=
            ", but the handle of an object that a hidden pick has deleted could explain that";
    }
}

/// For a test that has come to its end. An assertion that all runs of the model meet needs no watching.
pub fn unjudged_assertion(spec: Spec<'_>, oracle: &Oracle<'_>) -> Option<Box<Problem>> {
    oracle.runners.iter().enumerate().find_map(|(place, runner)| match runner.end {
        Some(End::Blind(why)) if !spec.proved.has(place) => {
            let name = &spec.model.claims.assertions[place].name;
            let summary = format!("the assertion `{name}` cannot be judged, since {why}");
            Some(Problem::inconclusive(words::printable(&summary)).into())
        }
        _ => None,
    })
}

pub fn spec_fault(spec: Spec<'_>, fault: &interpret::Fault, calls: &[Call]) -> Box<Problem> {
    // Picks that the system has kept to itself may not lead to the fault a second time.
    let shortened = fault_diagnostics(spec.model, &[calls.to_vec()]).pop();
    let mut diagnostic =
        shortened.unwrap_or_else(|| fault.diagnostic().note(shown_by(spec.model, calls)));
    for note in &mut diagnostic.notes {
        *note = hidden_in_value(note);
    }
    Problem {
        spec_fault: Some(diagnostic),
        ..Problem::inconclusive(format!("the spec has a fault: {}", fault.site.message))
    }
    .into()
}

/// For a call that got no answer: picks that the system could have made.
pub fn with_picks(spec: Spec<'_>, oracle: &Oracle<'_>, call: &Call) -> Option<Call> {
    let how = (spec.options, Decomposition::None);
    let rng = &mut fastrand::Rng::with_seed(0);
    Some(step_with_picks(spec.model, oracle.state(), call, how, rng).ok()??.0)
}
