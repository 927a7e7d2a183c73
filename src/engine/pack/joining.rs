//! Joins witnesses into tests, greedily.
//!
//! A test starts as the longest witness that is left. It goes on with the last few steps of another,
//! wherever those meet their goal from here too. So `login ; pay` and `login ; logout` become
//! `login ; pay ; logout`.

use std::hash::BuildHasher;

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Plan, READABLE, Witness, usual_step_work};
use crate::reach::catalogue::{Aim, GoalId};
use crate::reach::judge::Judged;
use crate::reach::live::Live;
use crate::reach::search::WORKERS;
use crate::reach::trace::Stepper;
use mbtgen_core::budget::Share;
use mbtgen_core::interpret::{self, Call};
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{Decomposition, State};

/// A test grows past a readable length only where that saves so many steps.
const SAVING: usize = 8;
/// So many of a witness's last steps are tried as the next steps of a test, the fewest first.
const ENDINGS: [usize; 9] = [1, 2, 3, 4, 5, 6, 8, 11, 16];
/// The steps that are tried for each of those lengths, and the ways that are then compared.
const TRIED_STEPS: usize = 240;
const COMPARED: usize = 8;
/// So many witnesses are looked at for those tries.
const SCANNED: usize = 1_000;
/// With more witnesses than these, their endings are indexed by the state that they start in.
const INDEXED_FROM: usize = 1_000;
const HEAVY_STEP: u64 = 1_000;

struct Joiner<'a> {
    stepper: &'a Stepper<'a>,
    share: Share<'a>,
    /// The longest come first.
    witnesses: &'a [Witness],
    places: FxHashMap<GoalId, usize>,
    /// The places of the witnesses whose goals no test meets yet, and of some whose goals one does.
    open: Vec<usize>,
    unmet_goals: usize,
    /// By the hash of a state and a number of steps: the witnesses with an ending that starts there.
    endings: FxHashMap<(u64, usize), Vec<usize>>,
    /// For each worker: the goals of the witnesses, and no goals.
    unmet: Vec<Live>,
    idle: Vec<Live>,
    turn: usize,
}

/// Past the share, tests get no endings. Past the whole budget, only those of operations are made.
pub fn join(stepper: &Stepper<'_>, mut witnesses: Vec<Witness>, share: Share<'_>) -> Vec<Plan> {
    let catalogue = stepper.catalogue;
    witnesses.sort_by_key(|(goal, calls)| (std::cmp::Reverse(calls.len()), *goal));
    let goals = Vec::from_iter(witnesses.iter().map(|(goal, _)| *goal));
    let mut unmet = Live::none(catalogue);
    unmet.set(catalogue, &goals, true);
    let mut joiner = Joiner {
        stepper,
        share,
        witnesses: &witnesses,
        places: goals.iter().copied().zip(0..).collect(),
        open: (0..goals.len()).collect(),
        unmet_goals: goals.len(),
        endings: endings_by_state(stepper, &witnesses, share.share(15)),
        unmet: vec![unmet; WORKERS],
        idle: vec![Live::none(catalogue); WORKERS],
        turn: 0,
    };
    let mut plans = Vec::new();
    for witness in &witnesses {
        if !share.is_spent() {
            plans.extend(joiner.test_from(witness));
        }
    }
    let mut by_worth = Vec::from_iter(&witnesses);
    by_worth.sort_by_key(|(goal, _)| catalogue[*goal].kind);
    for witness in by_worth {
        if !stepper.budget.is_spent() || catalogue[witness.0].kind == GoalKind::Operations {
            plans.extend(joiner.test_from(witness));
        }
    }
    plans
}

fn endings_by_state(
    stepper: &Stepper<'_>,
    witnesses: &[Witness],
    share: Share<'_>,
) -> FxHashMap<(u64, usize), Vec<usize>> {
    let mut endings = FxHashMap::<_, Vec<_>>::default();
    if witnesses.len() < INDEXED_FROM {
        return endings;
    }
    let Stepper { plain, budget, phase, .. } = *stepper;
    let hashed = |state: State| (FxBuildHasher.hash_one(&state), state);
    let start = hashed(plain.initial.clone());
    // Most witnesses start alike.
    let mut steps = FxHashMap::<(u64, &Call), (u64, State)>::default();
    for (place, (_, calls)) in witnesses.iter().enumerate().take_while(|_| !share.is_spent()) {
        let (mut hash, mut state) = start.clone();
        for (index, call) in calls.iter().enumerate() {
            endings.entry((hash, calls.len() - index)).or_default().push(place);
            if index + 1 == calls.len() {
                break;
            }
            let after = steps.entry((hash, call)).or_insert_with(|| {
                let step = interpret::step(plain, &state, call, Decomposition::None);
                budget.charge_steps(phase, 1, step.as_ref().map_or(0, |step| step.work));
                hashed(step.map_or(state.clone(), |step| step.state))
            });
            (hash, state) = after.clone();
        }
    }
    endings
}

impl<'a> Joiner<'a> {
    fn is_open(&self, place: usize) -> bool {
        self.unmet[0].has(self.witnesses[place].0)
    }

    fn test_from(&mut self, (first, calls): &'a Witness) -> Option<Plan> {
        if !self.unmet[0].has(*first) {
            return None;
        }
        let (mut plan, mut run) = (Plan::default(), Judged::new(self.stepper.start()));
        let mut calls = &calls[..];
        while let Some((next, met)) = self.stepper.extend(&run, calls, &mut self.unmet[0]) {
            self.close(&met);
            run = next;
            plan.calls.extend_from_slice(calls);
            plan.goals.extend(met);
            let Some(more) = self.best_ending(&run) else { break };
            calls = more;
        }
        plan.goals.sort_by_key(|goal| goal != first);
        (!plan.goals.is_empty()).then_some(plan)
    }

    fn close(&mut self, met: &[GoalId]) {
        self.unmet.iter_mut().for_each(|unmet| unmet.set(self.stepper.catalogue, met, false));
        self.unmet_goals -= met.len();
        if self.open.len() > self.unmet_goals + self.unmet_goals / 8 {
            self.open = self.open.iter().copied().filter(|place| self.is_open(*place)).collect();
        }
    }

    fn best_ending(&mut self, run: &Judged) -> Option<&'a [Call]> {
        self.turn += 1;
        let per_goal = self.share.left() / self.unmet_goals.max(1) as u64;
        let affordable = per_goal / usual_step_work(self.stepper) / 2;
        // Among many witnesses, the index and a few tries find an ending that works.
        let wanted = if self.endings.is_empty() { TRIED_STEPS } else { TRIED_STEPS / 4 };
        let tried_steps = wanted.min(affordable as usize);
        // Light steps are not worth waking another thread for.
        let least_job = if usual_step_work(self.stepper) < HEAVY_STEP { usize::MAX } else { 1 };
        let compared = (COMPARED * tried_steps / TRIED_STEPS).max(1);
        let state = (!self.endings.is_empty()).then(|| FxBuildHasher.hash_one(&run.trace.state));
        let mut best: Option<(f64, &[Call])> = None;
        for count in ENDINGS {
            let is_settled =
                best.is_some_and(|(_, calls)| compared == 1 || count > calls.len() + 1);
            if is_settled || self.share.is_spent() {
                break;
            }
            let candidates = self.candidates(run, state, count, tried_steps / count);
            let mut endings = self.working(run, &candidates, (count, compared), least_job);
            endings.truncate(compared);
            if let ([only], 1) = (&endings[..], compared) {
                return Some(only);
            }
            let stepper = self.stepper;
            let shares =
                endings.par_chunks(COMPARED / WORKERS).zip(&mut self.unmet).with_min_len(least_job);
            let outcomes = shares.flat_map_iter(|(endings, unmet)| {
                let met =
                    |ending: &&'a [Call]| Some((*ending, stepper.extend(run, ending, unmet)?.1));
                Vec::from_iter(endings.iter().filter_map(met))
            });
            for (ending, met) in outcomes.collect::<Vec<_>>() {
                let worth = self.worth(&met) / count as f64;
                best = best.filter(|best| best.0 >= worth).or(Some((worth, ending)));
            }
        }
        best.map(|(_, calls)| calls)
    }

    /// The witnesses whose last steps are worth a try. First come those that start in this very state,
    /// and the mutants that are already infected.
    fn candidates(
        &self,
        run: &Judged,
        state: Option<u64>,
        count: usize,
        most: usize,
    ) -> Vec<usize> {
        let is_worthwhile = |place: &usize| {
            let (goal, calls) = &self.witnesses[*place];
            let may_follow = match (&self.stepper.catalogue[*goal].aim, &run.trace.write) {
                (Aim::Pair(first, _), Some(write)) if count == 1 => write.paths.contains(first),
                _ => true,
            };
            self.is_open(*place)
                && may_follow
                && count <= calls.len()
                && (run.trace.length + count <= READABLE || calls.len() >= count + SAVING)
        };
        let here = state.and_then(|state| self.endings.get(&(state, count)));
        let here = here.into_iter().flatten().copied().filter(is_worthwhile).take(most.max(2));
        let infected = run.diverged().filter_map(|goal| self.places.get(&goal).copied());
        let (earlier, later) =
            self.open.split_at((self.turn * TRIED_STEPS / count) % self.open.len().max(1));
        let others = infected.chain(later.iter().chain(earlier).copied().take(SCANNED));
        let mut all = IndexSet::<_, FxBuildHasher>::from_iter(here);
        all.extend(others.filter(is_worthwhile).take(most.saturating_sub(all.len())));
        all.into_iter().collect()
    }

    /// The endings that meet their own goals from here, those of the longest witnesses first.
    fn working(
        &mut self,
        run: &Judged,
        candidates: &[usize],
        (count, enough): (usize, usize),
        least_job: usize,
    ) -> Vec<&'a [Call]> {
        let (stepper, witnesses) = (self.stepper, self.witnesses);
        let ending = |place: usize| {
            let calls = &witnesses[place].1;
            &calls[calls.len() - count..]
        };
        let works = |only: &mut Live, place: usize| {
            let goal = witnesses[place].0;
            only.set(stepper.catalogue, &[goal], true);
            let met = stepper.extend(run, ending(place), only);
            only.set(stepper.catalogue, &[goal], false);
            met.is_some_and(|(_, met)| !met.is_empty())
        };
        // Where one is enough, the first that works ends the tries.
        let size = candidates.len().div_ceil(if enough == 1 { 1 } else { WORKERS }).max(1);
        let working =
            candidates.par_chunks(size).zip(&mut self.idle).with_min_len(least_job).flat_map_iter(
                |(places, only)| {
                    places.iter().copied().filter(|place| works(only, *place)).take(enough)
                },
            );
        let mut working: Vec<_> = working.collect();
        working.sort_unstable();
        IndexSet::<_, FxBuildHasher>::from_iter(working.into_iter().map(ending))
            .into_iter()
            .collect()
    }

    /// A goal that takes many steps by itself saves the more by being met here.
    fn worth(&self, met: &[GoalId]) -> f64 {
        let lengths = met.iter().map(|goal| self.witnesses[self.places[goal]].1.len());
        lengths.map(|length| (length * length) as f64).sum::<f64>().sqrt()
    }
}
