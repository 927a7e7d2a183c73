//! Seeks a sequence of calls for each goal, by many-objective search in the manner of MIO.
//!
//! Each goal keeps a small corpus of the sequences that came nearest to it by branch distance, and
//! changes them by the moves of `moves`. For the goal `balance > 100`, `deposit(7) ; check` is 94 away,
//! and the move that repeats a step makes it `deposit(7) ; deposit(7) ; check`, which is 87 away.
//! Every step counts for all goals at once. An archive keeps the shortest way to each novelty feature,
//! as a place to start from. What this leaves goes to the solver, and to the prover.

mod calls;
mod crowd;
mod knowledge;
mod leap;
mod moves;
mod weights;
mod worker;

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::catalogue::{Aim, GoalId};
use super::trace::{REACHED, Stepper, Trace};
pub use crowd::Crowd;
pub use knowledge::{Discovery, Knowledge};
use mbtgen_core::budget::Allowance;
use mbtgen_core::inputs::Inputs;
use mbtgen_core::interpret::Call;
use mbtgen_core::options::Options;
use moves::Move;
use worker::Worker;

/// It is fixed, so that the suite is the same on any number of cores.
pub const WORKERS: usize = 4;
const EXPLORED_STEPS_PER_OPERATION: usize = 40;
/// So many goals may share the steps of one. Pairs always do: they are mostly easy or impossible.
const MOST_SHARE: usize = 4;
/// A branch that no test takes holds up all the goals behind it, so it is sought so many times as long.
const PATIENCE_FOR_CODE: usize = 10;
/// Most tasks need little, so one may take so many times its even share of the work that is left.
const FAIR_SHARES: u64 = 8;

pub struct Search<'a> {
    stepper: Stepper<'a>,
    options: Options<'a>,
    pub knowledge: Knowledge,
    /// The work that it may still do. Its owner sets this before each turn.
    pub allowance: u64,
    /// No trace gets more steps than these outside its loops.
    pub horizon: usize,
    /// Each goal may have so many times the usual steps.
    pub perseverance: usize,
    rounds: u64,
}

impl<'a> Search<'a> {
    pub fn new(stepper: Stepper<'a>, options: Options<'a>) -> Self {
        Self {
            stepper,
            options,
            knowledge: Knowledge::new(stepper.catalogue, stepper.start()),
            allowance: 0,
            horizon: stepper.matcher.most_plain_steps,
            perseverance: 1,
            rounds: 0,
        }
    }

    pub fn unmet(&self) -> Vec<GoalId> {
        self.stepper.catalogue.ids().filter(|id| self.knowledge.live.has(*id)).collect()
    }

    /// Learns what these sequences have to tell, each as a try at its goal.
    pub fn absorb(&mut self, sequences: Vec<(Option<GoalId>, Vec<Call>)>) {
        self.in_workers(&sequences, |worker, (goal, calls)| {
            worker.aim_at(*goal);
            if worker.allowance.is_spent() {
                return;
            }
            let end = calls
                .iter()
                .try_fold(worker.stepper.start(), |trace, call| worker.take(&trace, call));
            end.iter().for_each(|end| _ = worker.complete(end));
        });
    }

    /// Wanders for as long as that finds much that is new.
    pub fn explore(&mut self) {
        let steps = EXPLORED_STEPS_PER_OPERATION * self.stepper.catalogue.operations.len();
        loop {
            let known = self.knowledge.archive.len();
            self.in_workers(&[(); WORKERS], |worker, ()| {
                while worker.steps < steps && !worker.is_done() {
                    let (steps, known) = (worker.steps, worker.knowledge.archive.len());
                    worker.steps += 1;
                    worker.explore();
                    worker.count(Move::Wander, steps, worker.knowledge.archive.len() > known);
                }
            });
            if self.knowledge.archive.len() <= known + known / 8
                || !self.knowledge.faults.is_empty()
                || self.allowance == 0
            {
                return;
            }
        }
    }

    /// Gives each goal that is still hopeful so many steps. Says whether there was any.
    pub fn pursue(&mut self, steps: usize) -> bool {
        let (catalogue, patience) = (self.stepper.catalogue, self.options.search);
        let mut hopeful = self.unmet();
        let waiting_place = |id: GoalId| {
            let entry = self.knowledge.progress[id.0].corpus.first()?;
            (catalogue[id].mutant().is_some() && entry.distance == REACHED)
                .then(|| entry.trace.paths.first().copied())?
        };
        let mut waiting = FxHashMap::<_, usize>::default();
        hopeful.iter().for_each(|id| *waiting.entry(waiting_place(*id)).or_default() += 1);
        // Mutants on one path that no step has infected yet gain from one another's steps.
        let share = |id: GoalId| match (&catalogue[id].aim, waiting_place(id)) {
            (Aim::Pair(..), _) => MOST_SHARE,
            (_, None) => 1,
            (_, place) => waiting[&place].min(MOST_SHARE),
        };
        let shares: FxHashMap<_, _> = hopeful.iter().map(|id| (*id, share(*id))).collect();
        let share = |id: GoalId| shares[&id];
        hopeful.retain(|id| {
            self.knowledge.progress[id.0].idle_steps * share(*id) < self.patience(*id)
                && self.is_in_sight(*id)
        });
        self.in_workers(&hopeful, |worker, id| {
            let (start, mut best) = (worker.steps, f64::INFINITY);
            worker.aim_at(Some(*id));
            worker.is_at_length_limit = false;
            let mut idle_since = start;
            while !worker.is_done()
                && (worker.steps - idle_since) * share(*id) < steps.min(patience)
                && worker.steps - start < 8 * steps
            {
                let (steps_before, distance_before) =
                    (worker.steps, worker.knowledge.distance(*id));
                worker.steps += 1;
                let made = worker.pursue(*id);
                let nearest = worker.knowledge.distance(*id);
                let is_met = !worker.knowledge.live.has(*id);
                worker.count(made, steps_before, is_met || nearest < distance_before);
                if nearest < best * 0.999 {
                    (best, idle_since) =
                        (nearest, if best.is_finite() { worker.steps } else { idle_since });
                }
            }
            let (steps, is_at_length_limit) =
                (worker.steps - idle_since, worker.is_at_length_limit);
            worker.learn(Discovery::Tried { goal: *id, steps, is_at_length_limit });
        });
        !hopeful.is_empty() && self.knowledge.faults.is_empty()
    }

    /// Whether the search would go on with the goal, if it had the budget.
    pub fn is_hopeful(&self, id: GoalId) -> bool {
        self.knowledge.progress[id.0].idle_steps * MOST_SHARE < self.options.search
    }

    /// For the goal that an operation is accepted, where chance has not even met its `assume` or the
    /// conditions on its picks: some first call of it, for the solver to mend.
    pub fn untaken_call(&self, goal: GoalId) -> Option<Arc<Trace>> {
        let goal = &self.stepper.catalogue[goal];
        let operation = *goal.operations.first().filter(|_| matches!(goal.aim, Aim::Accepted))?;
        let mut worker = Worker::new(&self.stepper, self.knowledge.clone(), self.inputs(0));
        let start = self.stepper.start();
        let call = worker.propose(&start, operation, None);
        Some(Arc::new(Trace { last: Some((start.clone(), call)), length: 1, ..(*start).clone() }))
    }

    fn inputs(&self, worker: usize) -> Inputs<'a> {
        let seed = self.options.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)
            ^ (self.rounds << 8)
            ^ worker as u64;
        Inputs {
            model: &self.stepper.catalogue.model,
            numbers: &self.stepper.catalogue.numbers,
            rng: fastrand::Rng::with_seed(seed),
            most_elements: self.options.bounds.collection,
        }
    }

    /// How many steps that bring it no nearer a goal may have.
    fn patience(&self, id: GoalId) -> usize {
        let is_about_code = self.stepper.catalogue[id].is_about_code;
        self.options.search * if is_about_code { PATIENCE_FOR_CODE } else { self.perseverance }
    }

    /// A goal behind a decision that no sequence has taken waits for that decision's own goal.
    fn is_in_sight(&self, id: GoalId) -> bool {
        let is_taken =
            |path: &super::catalogue::PathId| !self.knowledge.examples[path.0].is_empty();
        match &self.stepper.catalogue[id].aim {
            Aim::Pair(first, second) => is_taken(first) && is_taken(second),
            Aim::End | Aim::Accepted | Aim::Sends(_) => true,
            Aim::Measure(..) | Aim::Total(..) | Aim::Mutant(_) => {
                !self.knowledge.progress[id.0].corpus.is_empty()
            }
        }
    }

    fn in_workers<T: Sync, R: Send>(
        &mut self,
        tasks: &[T],
        work: impl Fn(&mut Worker<'_>, &T) -> R + Sync,
    ) -> Vec<R> {
        self.rounds += 1;
        let workers = WORKERS.min(tasks.len());
        let share = self.allowance / workers.max(1) as u64;
        let run = |index: usize| {
            let mut worker = Worker::new(&self.stepper, self.knowledge.clone(), self.inputs(index));
            // Neighbouring goals are often met together, so each worker takes them in runs.
            let run_length = (tasks.len() / (8 * WORKERS)).max(1);
            let dealt = tasks.chunks(run_length).skip(index).step_by(WORKERS).flatten();
            let dealt = Vec::from_iter(dealt);
            let whole = Allowance::of(share);
            worker.horizon = self.horizon;
            let mut outcomes = Vec::new();
            for (done, task) in dealt.iter().enumerate() {
                let fair = whole.left() / (dealt.len() - done) as u64;
                worker.allowance =
                    Allowance::of(whole.left().min(fair.saturating_mul(FAIR_SHARES)));
                outcomes.push(work(&mut worker, task));
            }
            for (made, tally) in worker.tallies {
                self.stepper.budget.tally(made.name(), tally);
            }
            (outcomes, (worker.log, share - whole.left()))
        };
        let workers = (0..workers).into_par_iter().with_max_len(1);
        let (outcomes, logs): (Vec<_>, Vec<_>) =
            self.stepper.budget.timed(self.stepper.phase, || workers.map(run).collect());
        for (log, work) in logs {
            log.into_iter().for_each(|found| self.knowledge.learn(self.stepper.catalogue, found));
            self.allowance -= work;
        }
        // What the division has left over is no allowance.
        if self.allowance < WORKERS as u64 {
            self.allowance = 0;
        }
        outcomes.into_iter().flatten().collect()
    }
}
