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
mod lane;
mod moves;
mod weights;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::goals::{Aim, GoalId};
use super::trail::{REACHED, Stepper};
pub use crowd::Crowd;
use knowledge::Discovery;
pub use knowledge::Knowledge;
use lane::Lane;
use mbtgen_core::inputs::Inputs;
use mbtgen_core::interpret::Call;
use mbtgen_core::options::Options;
use moves::Move;

/// It is fixed, so that the suite is the same on any number of cores.
pub const LANES: usize = 4;
const EXPLORED_STEPS_PER_OPERATION: usize = 40;
/// So many goals may share the steps of one. Pairs always do: they are mostly easy or impossible.
const MOST_SHARE: usize = 4;

pub struct Search<'a> {
    stepper: Stepper<'a>,
    options: Options<'a>,
    pub knowledge: Knowledge,
    rounds: u64,
}

impl<'a> Search<'a> {
    pub fn new(stepper: Stepper<'a>, options: Options<'a>) -> Self {
        Self {
            stepper,
            options,
            knowledge: Knowledge::new(stepper.catalogue, stepper.start()),
            rounds: 0,
        }
    }

    pub fn unmet(&self) -> Vec<GoalId> {
        self.stepper.catalogue.ids().filter(|id| self.knowledge.live.has(*id)).collect()
    }

    /// Learns what these sequences have to tell, each as a try at its goal.
    pub fn absorb(&mut self, sequences: Vec<(Option<GoalId>, Vec<Call>)>) {
        self.in_lanes(&sequences, |lane, (goal, calls)| {
            lane.target = *goal;
            let end =
                calls.iter().try_fold(lane.stepper.start(), |trail, call| lane.take(&trail, call));
            end.iter().for_each(|end| _ = lane.complete(end));
        });
    }

    /// Wanders for as long as that finds much that is new.
    pub fn explore(&mut self) {
        let steps = EXPLORED_STEPS_PER_OPERATION * self.stepper.catalogue.operations.len();
        loop {
            let known = self.knowledge.archive.len();
            self.in_lanes(&[(); LANES], |lane, ()| {
                while lane.steps < steps && !lane.is_done() {
                    let (steps, known) = (lane.steps, lane.knowledge.archive.len());
                    lane.steps += 1;
                    lane.explore();
                    lane.count(Move::Wander, steps, lane.knowledge.archive.len() > known);
                }
            });
            if self.knowledge.archive.len() <= known + known / 8
                || !self.knowledge.faults.is_empty()
                || self.stepper.budget.is_spent()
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
            let lead = self.knowledge.progress[id.0].leads.first()?;
            (catalogue[id].mutant().is_some() && lead.distance == REACHED)
                .then(|| lead.trail.paths.first().copied())?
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
            self.knowledge.progress[id.0].idle_steps * share(*id) < patience
                && self.is_in_sight(*id)
        });
        self.in_lanes(&hopeful, |lane, id| {
            let (start, mut best) = (lane.steps, f64::INFINITY);
            (lane.target, lane.is_at_length_limit) = (Some(*id), false);
            let mut idle_since = start;
            while !lane.is_done()
                && (lane.steps - idle_since) * share(*id) < steps.min(patience)
                && lane.steps - start < 8 * steps
            {
                let (steps_before, distance_before) = (lane.steps, lane.knowledge.distance(*id));
                lane.steps += 1;
                let made = lane.pursue(*id);
                let nearest = lane.knowledge.distance(*id);
                let is_met = !lane.knowledge.live.has(*id);
                lane.count(made, steps_before, is_met || nearest < distance_before);
                if nearest < best * 0.999 {
                    (best, idle_since) =
                        (nearest, if best.is_finite() { lane.steps } else { idle_since });
                }
            }
            let (steps, is_at_length_limit) = (lane.steps - idle_since, lane.is_at_length_limit);
            lane.learn(Discovery::Tried { goal: *id, steps, is_at_length_limit });
        });
        !hopeful.is_empty() && self.knowledge.faults.is_empty()
    }

    /// A goal behind a decision that no sequence has taken waits for that decision's own goal.
    fn is_in_sight(&self, id: GoalId) -> bool {
        let is_taken = |path: &super::goals::PathId| !self.knowledge.examples[path.0].is_empty();
        match &self.stepper.catalogue[id].aim {
            Aim::Pair(first, second) => is_taken(first) && is_taken(second),
            Aim::End | Aim::Accepted | Aim::Sends(_) => true,
            Aim::Measure(..) | Aim::Total(..) | Aim::Mutant(_) => {
                !self.knowledge.progress[id.0].leads.is_empty()
            }
        }
    }

    fn in_lanes<T: Sync, R: Send>(
        &mut self,
        tasks: &[T],
        work: impl Fn(&mut Lane<'_>, &T) -> R + Sync,
    ) -> Vec<R> {
        self.rounds += 1;
        let run = |index: usize| {
            let seed = self.options.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)
                ^ (self.rounds << 8)
                ^ index as u64;
            let inputs = Inputs {
                model: &self.stepper.catalogue.model,
                numbers: &self.stepper.catalogue.numbers,
                rng: fastrand::Rng::with_seed(seed),
                most_elements: self.options.bounds.collection,
            };
            let mut lane = Lane::new(&self.stepper, self.knowledge.clone(), inputs);
            // Neighbouring goals are often met together, so each lane takes them in runs.
            let run_length = (tasks.len() / (8 * LANES)).max(1);
            let own = tasks.chunks(run_length).skip(index).step_by(LANES).flatten();
            let outcomes = Vec::from_iter(own.map(|task| work(&mut lane, task)));
            for (made, tally) in lane.tallies {
                self.stepper.budget.tally(made.name(), tally);
            }
            (outcomes, lane.log)
        };
        let lanes = (0..LANES.min(tasks.len())).into_par_iter().with_max_len(1);
        let (outcomes, logs): (Vec<_>, Vec<_>) =
            self.stepper.budget.timed(self.stepper.phase, || lanes.map(run).collect());
        for discovery in logs.into_iter().flatten() {
            self.knowledge.learn(self.stepper.catalogue, discovery);
        }
        outcomes.into_iter().flatten().collect()
    }
}
