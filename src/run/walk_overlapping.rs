//! A walk in which calls overlap, or in which an answer has been lost.

use std::time::Instant;

use super::driver::Request;
use super::overlap::{self, Given, Overlap, Together};
use super::test::Harness;
use super::{Outcome, Problem, Spec, TestRun, is_interrupted, request};
use mbtgen_suite::format::Answer;
use mbtgen_walk::overlap::TURNS_PER_RACE;
use mbtgen_walk::walker::Walker;

/// A walk ends after so many lost answers, since each makes the rest harder to judge.
const MOST_LOST: usize = 8;

/// The steps so far, and those from the first whose answer was lost.
type Loss<'r> = (&'r [(Request, Answer)], Vec<(Request, Given)>);

struct Walk<'a> {
    spec: Spec<'a>,
    overlap: Overlap<'a>,
    outcome: Outcome,
    lost: usize,
}

impl TestRun<'_> {
    /// From a loss or else from a reset, up to the next reset, in at most so many steps in all.
    pub(super) fn walk_overlapping(
        &self,
        harness: &mut Harness<'_>,
        (spec, walker): (Spec<'_>, &mut Walker<'_>),
        loss: Option<Loss<'_>>,
        most: usize,
    ) -> Outcome {
        let start = Instant::now();
        let mut walk = match Walk::start(harness, (spec, walker), loss) {
            Ok(walk) => walk,
            Err(problem) => return (*problem).into(),
        };
        let problem = match walk.go_on(harness, walker, self.clients, most) {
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
        Outcome { time: start.elapsed(), accepted: walk.overlap.accepted, problem, ..walk.outcome }
    }
}

impl<'a> Walk<'a> {
    fn start(
        harness: &mut Harness<'_>,
        (spec, walker): (Spec<'a>, &mut Walker<'_>),
        loss: Option<Loss<'_>>,
    ) -> Result<Self, Box<Problem>> {
        let earlier =
            loss.iter().flat_map(|loss| loss.0).map(|(request, answer)| (request, answer));
        let mut walk = Self {
            spec,
            overlap: Overlap::new(spec, earlier)?,
            outcome: Outcome::default(),
            lost: 0,
        };
        match loss {
            Some((earlier, later)) => {
                for (request, answer) in &later {
                    walk.overlap.note(request, answer.as_ref())?;
                    walk.lost += usize::from(answer.is_none());
                }
                walk.overlap.judge()?;
                walk.outcome.steps = earlier.len() + later.len();
            }
            None => {
                harness.require_together()?;
                harness.reset()?;
                walker.reset();
            }
        }
        Ok(walk)
    }

    fn go_on(
        &mut self,
        harness: &mut Harness<'_>,
        walker: &mut Walker<'_>,
        clients: usize,
        most: usize,
    ) -> Result<(), Box<Problem>> {
        for turn in 1.. {
            let count = if turn % TURNS_PER_RACE == 0 { clients } else { 1 };
            if self.lost >= MOST_LOST || is_interrupted() {
                break;
            }
            let requests = self.plan(walker, count.min(most - self.outcome.steps))?;
            self.outcome.steps += requests.len();
            match &requests[..] {
                [] => break,
                [only] => {
                    self.lost += usize::from(harness.step_in(&mut self.overlap, only)?.is_none())
                }
                _ => {
                    let lists = Vec::from_iter(requests.into_iter().map(|request| vec![request]));
                    let Together { answers, events, did_overlap } = harness.together(&lists)?;
                    self.outcome.tries.all += 1;
                    self.outcome.tries.overlapped += usize::from(did_overlap);
                    self.lost += answers.iter().flatten().filter(|answer| answer.is_none()).count();
                    self.overlap.note_together(&lists, &answers, events)?;
                    self.overlap.judge()?;
                }
            }
        }
        Ok(())
    }

    fn plan(&mut self, walker: &mut Walker<'_>, most: usize) -> Result<Vec<Request>, Box<Problem>> {
        let calls =
            self.overlap.history.plan(walker, most).map_err(|fault| overlap::spec_fault(&fault))?;
        let unsendable =
            |why| Problem::inconclusive(format!("a call cannot be sent: {why}")).into();
        calls.iter().map(|call| request(self.spec.model, call).map_err(unsendable)).collect()
    }
}
