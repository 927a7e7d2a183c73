//! Runs a test again: after bad luck, after a missed deadline, and without the step that shows a known difference.

use std::sync::Arc;

use super::live::CONFIRMATIONS;
use super::test::{Harness, Stored};
use super::{Outcome, Spec, Verdict, known};
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::{Decomposition, Model};
use mbtgen_smt::open::Opener;
use mbtgen_smt::term::Terms;
use mbtgen_suite::format::Step;
use mbtgen_suite::replayed;
use mbtgen_walk::drift::{computes_reals, may_round_apart};

/// So many steps are left out of one test for known differences.
const MOST_LEFT_OUT: usize = 16;

impl Harness<'_> {
    /// Tries again for as long as the system's choices keep the test from what it is there for.
    pub fn test_with_retries(
        &mut self,
        steps: &[Arc<Step>],
        plan: Option<&[Call]>,
        retries: usize,
    ) -> Outcome {
        let mut outcome = self.test(steps, plan, Stored::Whole);
        for _ in 0..retries {
            let is_unlucky = match &outcome.problem {
                Some(problem) => problem.is_bad_luck,
                None => !outcome.missed.is_empty(),
            };
            if !is_unlucky {
                break;
            }
            let mut again = self.test(steps, plan, Stored::Whole);
            outcome.steps += again.steps;
            outcome.time += again.time;
            outcome.accepted.append(&mut again.accepted);
            outcome.missed.retain(|name| !outcome.accepted.contains(name));
            // Bad luck does not take back a pass.
            if outcome.problem.is_some() || again.problem.iter().all(|problem| !problem.is_bad_luck)
            {
                outcome.problem = again.problem;
                outcome.has_strayed = again.has_strayed;
            }
        }
        outcome
    }

    /// A failure that a stalled machine could explain counts only if it shows each time.
    pub fn confirmed(&mut self, test: impl Fn(&mut Self) -> Outcome) -> Outcome {
        let mut outcome = test(self);
        for _ in 0..CONFIRMATIONS {
            if outcome.problem.as_ref().is_some_and(|problem| problem.is_about_timing) {
                let again = test(self);
                let was_late_once = again.problem.is_none();
                outcome = Outcome {
                    steps: outcome.steps + again.steps,
                    time: outcome.time + again.time,
                    was_late_once,
                    ..again
                };
            }
        }
        outcome
    }

    /// For steps that are in no suite. They allow whatever the system may pick.
    pub fn stored_with_open_picks(
        &mut self,
        spec: Spec<'_>,
        steps: &[Arc<mbtgen_suite::Step>],
    ) -> Option<Vec<Arc<Step>>> {
        let terms = Terms::default();
        let mut opener = Opener::new(spec.model, spec.rules, &terms, spec.options.solving())
            .following_equal_values();
        let opened =
            if spec.model.has_picks() { opener.open(steps, None, &[]) } else { Vec::new() };
        self.stored(spec, steps, &opened)
    }

    /// For a test that a known difference has cut short. A problem of the rest takes the place of that.
    pub fn test_the_rest(&mut self, plan: &[Call], outcome: &mut Outcome) {
        let Some(spec) = self.spec else { return };
        let mut sent = outcome.problem.as_ref().map_or(0, |problem| problem.calls.len());
        let mut calls = plan.to_vec();
        for _ in 0..MOST_LEFT_OUT {
            if !(1..calls.len()).contains(&sent) {
                return;
            }
            calls.remove(sent - 1);
            calls = allowed(spec.model, calls);
            if computes_reals(spec.model) && may_round_apart(spec.model, spec.rules, &calls) {
                return;
            }
            let steps = Vec::from_iter(
                replayed(spec.model, &calls).into_iter().flatten().map(|(step, _)| step),
            );
            let Some(stored) =
                self.stored_with_open_picks(spec, &steps).filter(|stored| stored.len() >= sent)
            else {
                return;
            };
            let mut rest =
                self.confirmed(|harness| harness.test(&stored, Some(&calls), Stored::Whole));
            let is_known = known::recognise(self.known, &mut rest);
            (outcome.steps, outcome.time) = (outcome.steps + rest.steps, outcome.time + rest.time);
            outcome.accepted.append(&mut rest.accepted);
            outcome.known.append(&mut rest.known);
            match rest.problem {
                Some(problem) if is_known => sent = problem.calls.len(),
                Some(problem) if problem.verdict == Verdict::Fail => {
                    return outcome.problem = Some(problem);
                }
                _ => return,
            }
        }
    }
}

/// Without those that no test may make in their turn.
fn allowed(model: &Model, mut calls: Vec<Call>) -> Vec<Call> {
    let mut state = model.initial.clone();
    calls.retain(|call| {
        let step = interpret::step(model, &state, call, Decomposition::None).ok();
        step.filter(|step| step.response != Response::Unassumed)
            .map(|step| state = step.state)
            .is_some()
    });
    calls
}
