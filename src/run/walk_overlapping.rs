//! A walk in which calls overlap, in which an answer has been lost, or whose system acts without a call.

use std::time::Instant;

use super::driver::{Passage, Request};
use super::live::{CONFIRMATIONS, sendable};
use super::overlap::{self, Given, Overlap};
use super::test::Harness;
use super::{Outcome, Problem, Spec, TestRun, Verdict, is_interrupted};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::State;
use mbtgen_suite::format::Answer;
use mbtgen_walk::overlap::{Millis, TURNS_PER_RACE};
use mbtgen_walk::waits::milliseconds_of;
use mbtgen_walk::walker::Walker;

/// A walk ends after so many lost answers, since each makes the rest harder to judge.
const MOST_LOST: usize = 8;
/// On the real clock, each step earns the walks of a job so much time for sleeping.
const SLEEP_PER_STEP_MS: Millis = 30;

/// A walk so far, up to and past an answer that was lost.
pub struct Loss<'r> {
    pub earlier: &'r [(Request, Answer)],
    /// Those that the earlier steps may have led to, if they can be listed.
    pub states: Option<Vec<State>>,
    /// From the first whose answer was lost.
    pub later: Vec<(Request, Given)>,
}

struct Walk<'a> {
    overlap: Overlap<'a>,
    outcome: Outcome,
    lost: usize,
}

impl TestRun<'_> {
    /// From a loss or else from a reset, up to the next reset, in at most so many steps in all.
    pub(super) fn walk_overlapping<'h>(
        &self,
        harness: &mut Harness<'h>,
        (spec, walker): (Spec<'h>, &mut Walker<'_>),
        loss: Option<Loss<'_>>,
        most: usize,
    ) -> Outcome {
        let start = Instant::now();
        let started = match loss {
            Some(loss) => Walk::after(spec, loss),
            None => Walk::from_a_reset(harness, (spec, walker), self.clients),
        };
        let mut walk = match started {
            Ok(walk) => walk,
            Err(problem) => return (*problem).into(),
        };
        let mut problem = match walk.go_on(harness, walker, self.clients, most) {
            Err(problem) => Some(harness.completed_in(&walk.overlap, problem)),
            Ok(()) if walk.outcome.steps == 0 => Some(
                Problem::inconclusive("no call was found that is sure to meet its `assume`").into(),
            ),
            // The last walk may have had room for only a step or two.
            Ok(()) if walk.lost == walk.outcome.steps && walk.lost >= MOST_LOST => {
                Some(Problem::inconclusive(overlap::NO_ANSWER).into())
            }
            Ok(()) => overlap::unjudged_assertion(spec),
        };
        if let Some(problem) = problem.as_mut().filter(|problem| problem.is_about_timing)
            && !(0..CONFIRMATIONS).all(|_| harness.fails_again(spec, &walk.overlap.calls))
        {
            problem.verdict = Verdict::Inconclusive;
            problem.cause += " once";
            problem.summary +=
                ", but not when the calls are made again, so a busy machine could explain that";
        }
        let accepted = std::mem::take(&mut walk.overlap.accepted);
        let (received, undelivered) = walk.overlap.notifications();
        Outcome { time: start.elapsed(), accepted, received, undelivered, problem, ..walk.outcome }
    }
}

impl<'a> Walk<'a> {
    fn from_a_reset(
        harness: &mut Harness<'a>,
        (spec, walker): (Spec<'a>, &mut Walker<'_>),
        clients: usize,
    ) -> Result<Self, Box<Problem>> {
        if clients > 1 {
            harness.require_together()?;
        }
        harness.reset()?;
        walker.reset();
        let overlap = harness.fresh_overlap(spec)?;
        overlap.history.pass_the_start(walker).map_err(|fault| overlap::spec_fault(&fault))?;
        Ok(Self { overlap, outcome: Outcome::default(), lost: 0 })
    }

    fn after(
        spec: Spec<'a>,
        Loss { earlier, states, later }: Loss<'_>,
    ) -> Result<Self, Box<Problem>> {
        let mut overlap =
            Overlap::new(spec, earlier.iter().map(|(request, answer)| (request, answer)), states)?;
        for (request, answer) in &later {
            overlap.note(request, answer.as_ref(), &Passage::default())?;
        }
        overlap.judge()?;
        let lost = later.iter().filter(|(_, answer)| answer.is_none()).count();
        Ok(Self {
            overlap,
            outcome: Outcome { steps: earlier.len() + later.len(), ..Outcome::default() },
            lost,
        })
    }

    fn go_on(
        &mut self,
        harness: &mut Harness<'_>,
        walker: &mut Walker<'_>,
        clients: usize,
        most: usize,
    ) -> Result<(), Box<Problem>> {
        let spec = self.overlap.spec;
        for turn in 1.. {
            let count = if turn % TURNS_PER_RACE == 0 { clients } else { 1 };
            if self.overlap.history.is_strained() && spec.model.acts_alone(spec.rules) {
                break;
            }
            if self.lost >= MOST_LOST || is_interrupted() {
                return Ok(());
            }
            self.overlap.history.now = harness.driver.now();
            let calls = self.overlap.history.plan(walker, count.min(most - self.outcome.steps));
            let calls = calls.map_err(|fault| overlap::spec_fault(&fault))?;
            self.outcome.steps += calls.len();
            harness.sleep_earned += SLEEP_PER_STEP_MS;
            match &calls[..] {
                [] => break,
                [only] if spec.model.is_unprompted(only.operation, spec.rules) => {
                    self.wait_for(harness, only)?
                }
                [only] => {
                    let answer = harness.step_in(&mut self.overlap, &sendable(spec, only)?)?;
                    self.lost += usize::from(answer.is_none());
                }
                _ => {
                    let lists = calls.iter().map(|call| Ok(vec![sendable(spec, call)?]));
                    let lists = lists.collect::<Result<Vec<_>, Box<Problem>>>()?;
                    let together = harness.together(&lists)?;
                    self.outcome.tries.all += 1;
                    self.outcome.tries.overlapped += usize::from(together.did_overlap);
                    self.lost +=
                        together.answers.iter().flatten().filter(|answer| answer.is_none()).count();
                    self.overlap.note_together(&lists, &together)?;
                    harness.judge(&mut self.overlap)?;
                }
            }
        }
        harness.settle(&mut self.overlap)
    }

    /// A sleep that has not been earned is left out.
    fn wait_for(&mut self, harness: &mut Harness<'_>, call: &Call) -> Result<(), Box<Problem>> {
        let sleep = milliseconds_of(self.overlap.spec.model, call).unwrap_or(0);
        let Some(left) = harness.sleep_earned.checked_sub(sleep) else { return Ok(()) };
        harness.sleep_earned = left;
        harness.wait_for(&mut self.overlap, call)
    }
}
