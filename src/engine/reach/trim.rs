//! Makes a test shorter and its values plainer, while it still meets its goals.
//!
//! The passes are those of the one shrinker. This is their judge: it keeps the run before each call of
//! the best sequence, so a candidate is run only from where it differs.

use super::catalogue::GoalId;
use super::judge::Judged;
use super::live::Live;
use super::trace::Stepper;
use mbtgen_core::budget::Allowance;
use mbtgen_core::interpret::Call;
use mbtgen_core::shrink::{Judge, Pass, shrink};

/// Shrinking one test stops after so many steps, since its cost grows with the square of the length.
const MOST_STEPS: usize = 5_000;
/// Copying so many calls into a candidate costs about as much as a step.
const CALLS_PER_STEP: usize = 32;
const SUSPECTS: usize = 3;

pub struct Trimmer<'a> {
    stepper: &'a Stepper<'a>,
    live: Live,
    steps: usize,
    /// What shrinking one test may cost, and what is left of that.
    most_work: u64,
    allowance: Allowance,
    best: Vec<Stage>,
}

/// One call of a sequence.
struct Stage {
    before: Judged,
    call: Call,
    /// Those that no earlier call has met.
    met: Vec<GoalId>,
}

impl<'a> Trimmer<'a> {
    pub fn new(stepper: &'a Stepper<'a>) -> Self {
        Self {
            stepper,
            live: Live::none(stepper.catalogue),
            steps: 0,
            most_work: u64::MAX,
            allowance: Allowance::of(0),
            best: Vec::new(),
        }
    }

    pub fn spending_at_most(self, most_work: u64) -> Self {
        Self { most_work, ..self }
    }

    pub fn met(&mut self, calls: &[Call], goals: &[GoalId]) -> Vec<GoalId> {
        self.met_from(&Judged::new(self.stepper.start()), calls, goals)
    }

    /// None is met if no test may end with the calls.
    fn met_from(&mut self, run: &Judged, calls: &[Call], goals: &[GoalId]) -> Vec<GoalId> {
        self.steps += calls.len();
        self.live.set(self.stepper.catalogue, goals, true);
        let extended = self.stepper.extend(run, calls, &mut self.live);
        self.live.set(self.stepper.catalogue, goals, false);
        extended.map_or(Vec::new(), |(_, met)| met)
    }

    /// Runs the calls until they have met the goals and a test may end. There are no stages if that never
    /// comes, or if a goal is still open after the call whose index `due` gives it for.
    fn stages<'g>(
        &mut self,
        mut run: Judged,
        calls: &[Call],
        goals: &[GoalId],
        due: impl Fn(usize) -> &'g [GoalId],
    ) -> Option<Vec<Stage>> {
        let catalogue = self.stepper.catalogue;
        self.live.set(catalogue, goals, true);
        let mut left = goals.iter().filter(|goal| **goal != catalogue.end).count();
        let mut stages = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            if left == 0 && run.trace.may_end() {
                break;
            }
            self.steps += 1;
            let mut met = Vec::new();
            let next = self.stepper.advance(&run, call, &mut self.live, &mut met);
            let Some(next) = next.filter(|_| !due(index).iter().any(|goal| self.live.has(*goal)))
            else {
                self.live.set(catalogue, goals, false);
                return None;
            };
            left -= met.len();
            stages.push(Stage {
                before: std::mem::replace(&mut run, next),
                call: call.clone(),
                met,
            });
        }
        self.live.set(catalogue, goals, false);
        (left == 0 && run.trace.may_end()).then_some(stages)
    }

    /// Each goal with the index of the step that meets it.
    pub fn steps_that_meet(&mut self, calls: &[Call], goals: &[GoalId]) -> Vec<(GoalId, usize)> {
        let met = self.met(calls, goals);
        let stages = self.stages(Judged::new(self.stepper.start()), calls, &met, |_| &[]);
        let mut steps = Vec::new();
        for (index, stage) in stages.iter().flatten().enumerate() {
            steps.extend(stage.met.iter().map(|goal| (*goal, index)));
        }
        let end = self.stepper.catalogue.end;
        if met.contains(&end) {
            steps.push((end, calls.len() - 1));
        }
        steps
    }

    /// Lets a call with picks take the place of an earlier one of its operation. No test can make the
    /// system pick what was sent before, as `request ; enter(7) ; request` needs if it is to pick 7.
    /// But in `request ; enter(7)`, the argument can follow the pick. There is none if no call moves.
    pub fn picks_first(&mut self, calls: &[Call], goals: &[GoalId]) -> Option<Vec<Call>> {
        let mut calls = self.fewer_steps(calls.to_vec(), goals);
        let length = calls.len();
        for later in (1..calls.len()).rev() {
            let operation = calls[later].operation;
            if self.stepper.plain[operation].picks.is_empty() || self.steps >= MOST_STEPS {
                continue;
            }
            let earlier = calls[..later].iter().rposition(|call| call.operation == operation);
            let Some(earlier) = earlier else { continue };
            let mut fewer = calls.clone();
            fewer[earlier] = fewer.remove(later);
            if self.met(&fewer, goals).len() == goals.len() {
                calls = fewer;
            }
        }
        (calls.len() < length).then_some(calls)
    }

    pub fn fewer_steps(&mut self, calls: Vec<Call>, goals: &[GoalId]) -> Vec<Call> {
        self.shrunk(calls, goals, &[Pass::DropLoops, Pass::DropStretches])
    }

    pub fn plainer_values(&mut self, calls: Vec<Call>, goals: &[GoalId]) -> Vec<Call> {
        self.shrunk(calls, goals, &[Pass::DistinctNumbers])
    }

    fn shrunk(&mut self, mut calls: Vec<Call>, goals: &[GoalId], passes: &[Pass]) -> Vec<Call> {
        let Stepper { plain, budget, .. } = *self.stepper;
        self.allowance = Allowance::of(self.most_work);
        let Some(stages) = self.stages(Judged::new(self.stepper.start()), &calls, goals, |_| &[])
        else {
            return calls;
        };
        calls.truncate(stages.len());
        self.best = stages;
        self.steps = 0;
        shrink(plain, calls, passes, self, budget)
    }

    /// The stages of a candidate from `start` on, where it begins to differ from the best sequence.
    fn stages_of_candidate(
        &mut self,
        best: &[Stage],
        calls: &[Call],
        start: usize,
    ) -> Option<Vec<Stage>> {
        let dropped = best.len() - calls.len();
        let (old, new) = (&best[start..], &calls[start..]);
        let run = &old.first()?.before;
        let goals = Vec::from_iter(old.iter().flat_map(|stage| &stage.met).copied());
        // Judging few goals is cheap, and most candidates fail on those that the dropped steps met.
        let lost = old[..dropped].iter().flat_map(|stage| &stage.met);
        let suspects = Vec::from_iter(lost.take(SUSPECTS).copied());
        if !suspects.is_empty()
            && goals.len() > SUSPECTS
            && self.met_from(run, new, &suspects).len() < suspects.len()
        {
            return None;
        }
        // Any other goal may be met no later than it was, which ends most candidates early.
        self.stages(run.clone(), new, &goals, |index| &old[index + dropped].met)
    }
}

impl Judge for Trimmer<'_> {
    fn still_fails(&mut self, mut calls: Vec<Call>) -> Option<Vec<Call>> {
        self.steps += calls.len() / CALLS_PER_STEP;
        let best = std::mem::take(&mut self.best);
        let start =
            best.iter().zip(&calls).take_while(|(stage, call)| stage.call == **call).count();
        let stages = self.stages_of_candidate(&best, &calls, start);
        self.best = best;
        self.best.splice(start.., stages?);
        calls.truncate(self.best.len());
        Some(calls)
    }

    fn is_spent(&self) -> bool {
        self.steps >= MOST_STEPS || self.allowance.is_spent()
    }

    fn booked_steps(&self) -> Option<usize> {
        Some(self.steps)
    }
}
