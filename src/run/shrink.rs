//! Makes a failing test as short and as plain as still fails on the system.
//!
//! Each candidate is first run on the model, which rules out those that no test may make and gives
//! the others their expected answers.

use super::test::{Harness, Stored};
use super::trouble::TroubleKind;
use super::walk::request;
use super::{Problem, Spec, Verdict, is_interrupted};
use crate::driver::Request;
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::Model;
use mbtgen_core::shrink::{Judge, Pass, shrink};
use mbtgen_smt::open::Opener;
use mbtgen_smt::term::Terms;
use mbtgen_suite::format::Released;
use mbtgen_suite::{read, replayed};
use mbtgen_walk::drift::{computes_reals, may_round_apart};
use mbtgen_walk::trial::{Stop, Subject, Trial};
use mbtgen_walk::walker::Walker;

/// Shrinking one failure stops after so many steps on the system, or so much waiting in vain.
const MOST_STEPS: usize = 20_000;
const MOST_RUNS: usize = 600;
const MOST_WAITING_MS: u64 = 10_000;
/// A fault may show for only some picks of the system, so such a candidate is run so often.
const TRIES_WITH_PICKS: usize = 4;

/// Runs the candidates of the shrinker on the system.
struct Trials<'b, 'a, 't> {
    harness: &'b mut Harness<'a>,
    spec: Spec<'a>,
    opener: Opener<'t>,
    has_reals: bool,
    /// For the next call.
    released: Released,
    best: Problem,
    steps: usize,
    runs: usize,
    waited_ms: u64,
}

impl Harness<'_> {
    /// There is none if nothing smaller fails.
    pub fn shrink(&mut self, problem: &Problem) -> Option<Problem> {
        if problem.verdict != Verdict::Fail || problem.calls.is_empty() {
            return None;
        }
        let spec = self.spec?;
        let terms = Terms::default();
        let mut trials = Trials {
            waited_ms: if problem.is_late { self.head.oracle.timeout_ms } else { 0 },
            harness: self,
            spec,
            opener: Opener::new(spec.model, spec.rules, &terms, spec.options.solving())
                .following_equal_values(),
            has_reals: computes_reals(spec.model),
            best: problem.clone(),
            released: Released::new(),
            steps: 0,
            runs: 0,
        };
        if !spec.model.acts_alone(spec.rules)
            && problem.calls.iter().any(|call| has_written_picks(spec.model, call))
            && let Some(calls) = trials.following_picks()
        {
            trials.still_fails(calls);
        }
        let passes = [&Pass::FEWER_STEPS[..], &[Pass::PlainerArguments]].concat();
        shrink(spec.model, trials.best.calls.clone(), &passes, &mut trials, spec.options.budget);
        Some(trials.best).filter(|best| best.calls != problem.calls)
    }
}

fn has_written_picks(model: &Model, call: &Call) -> bool {
    model[call.operation].picks.iter().any(|pick| !pick.kind.is_implied())
}

impl Trials<'_, '_, '_> {
    /// With a step left out, the system picks other ids for the rest, and a planned test would stray. The
    /// explorer's shrinker needs no plan. It has no solver, so the oracle has to confirm what it finds.
    fn following_picks(&mut self) -> Option<Vec<Call>> {
        let (Spec { model, rules, options, .. }, calls) = (self.spec, self.best.calls.clone());
        let numbers = Walker::numbers(model);
        let mut trial = Trial::new((model, rules), &[], options, &numbers);
        let Err(Stop::Failed(failure)) = trial.replay(self, &calls) else { return None };
        let smallest = trial.shrink(self, *failure);
        (self.steps, self.runs) = (0, 0);
        Some(smallest.calls)
    }
}

impl Subject for Trials<'_, '_, '_> {
    fn reset(&mut self) -> Result<(), String> {
        self.runs += 1;
        self.harness.driver.reset().map_err(|trouble| trouble.what)
    }

    fn call(&mut self, call: &Call) -> Result<Response, String> {
        self.steps += 1;
        let released = std::mem::take(&mut self.released);
        let request = Request { released, ..request(self.spec.model, call)? };
        let seen = self.harness.driver.step(&request).map_err(|trouble| {
            self.waited_ms += if trouble.kind == TroubleKind::Late {
                self.harness.head.oracle.timeout_ms
            } else {
                0
            };
            trouble.what
        })?;
        read::response(self.spec.model, call.operation, &seen)
            .ok_or_else(|| "an answer of another type".to_owned())
    }

    fn release(&mut self, released: &Released) {
        self.released.clone_from(released);
    }

    fn is_spent(&self) -> bool {
        Judge::is_spent(self)
    }
}

impl Judge for Trials<'_, '_, '_> {
    fn is_spent(&self) -> bool {
        self.steps >= MOST_STEPS
            || self.runs >= MOST_RUNS
            || self.waited_ms > MOST_WAITING_MS
            || is_interrupted()
            || self.harness.driver.is_hopeless()
    }

    /// It has to fail in the same operation, so that one fault does not hide another.
    fn still_fails(&mut self, calls: Vec<Call>) -> Option<Vec<Call>> {
        let Spec { model, rules, .. } = self.spec;
        // A shorter wait would end just where the fault begins to show, and then fail only now and then.
        let is_new_wait =
            |call: &Call| model.is_elapse(call.operation) && !self.best.calls.contains(call);
        if rules.is_clock_real && calls.iter().any(is_new_wait) {
            return None;
        }
        let steps = Vec::from_iter(replayed(model, &calls)?.into_iter().map(|(step, _)| step));
        if self.has_reals && may_round_apart(model, rules, &calls) {
            return None;
        }
        // The oracle follows a chart's or a net's choices much more quickly than they can be written out.
        let has_written_picks = calls.iter().any(|call| has_written_picks(model, call));
        let has_picks = calls.iter().any(|call| !model[call.operation].picks.is_empty());
        let opened =
            if has_written_picks { self.opener.open(&steps, None, &[]) } else { Vec::new() };
        let stored = self.harness.stored(self.spec, &steps, &opened)?;
        let kind = if has_picks && !has_written_picks { Stored::Example } else { Stored::Whole };
        let last = |problem: &Problem| problem.calls.last().map(|call| call.operation);
        for _ in 0..if has_picks { TRIES_WITH_PICKS } else { 1 } {
            let outcome = self.harness.test(&stored, Some(&calls), kind);
            self.steps += outcome.steps;
            self.runs += 1;
            if model.acts_alone(rules) {
                self.waited_ms += outcome.time.as_millis() as u64;
            }
            let Some(problem) = outcome.problem else { continue };
            self.waited_ms += if problem.is_late { self.harness.head.oracle.timeout_ms } else { 0 };
            let is_alike = last(&problem) == last(&self.best)
                && problem.is_about_timing == self.best.is_about_timing;
            if problem.verdict == Verdict::Fail
                && is_alike
                && super::known::entry_for(self.harness.known, &problem).is_none()
            {
                self.best = *problem;
                return Some(self.best.calls.clone());
            }
        }
        None
    }
}
