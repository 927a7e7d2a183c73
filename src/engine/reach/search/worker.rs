//! One strand of the search: it takes steps, and learns from each of them.
//!
//! A worker works on its own copy of what is known, and logs what it finds. The logs are merged in a
//! fixed order, so the outcome does not depend on how many threads there are.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::knowledge::{CORPUS_SIZE, CorpusEntry, Discovery, EXAMPLES, Knowledge};
use super::moves::Move;
use super::weights;
use crate::reach::catalogue::GoalId;
use crate::reach::judge::{Judged, Sight};
use crate::reach::live::Live;
use crate::reach::trace::{Attempt, INFECTED, REACHED, Stepper, Taken, Trace};
use mbtgen_core::budget::{Allowance, Tally, WORK_PER_STEP};
use mbtgen_core::features::{SMALL, feature_of};
use mbtgen_core::inputs::Inputs;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Value;

/// A goal that is not the target gets so many costly looks in each round.
const SIDE_LOOKS: u8 = 6;
/// The probes of other goals than the target may cost so many times the steps themselves.
const PROBE_WORK_PER_WORK: i64 = 2;
/// A step that meets a goal earns the probes of so many more.
const PROBED_STEPS_PER_GOAL: i64 = 8;
/// What it costs to keep a state, for each element of the collections that its step has changed.
const WORK_PER_KEPT_ELEMENT: usize = 16;

pub struct Worker<'a> {
    pub stepper: &'a Stepper<'a>,
    pub knowledge: Knowledge,
    pub log: Vec<Discovery>,
    pub inputs: Inputs<'a>,
    target: Option<GoalId>,
    pub allowance: Allowance,
    /// No trace gets more steps than these outside its loops.
    pub horizon: usize,
    pub steps: usize,
    /// Of the last step: how near it came to the target, and what it compared.
    pub distance: f64,
    pub comparisons: Vec<[Value; 2]>,
    pub is_at_length_limit: bool,
    pub is_completing: bool,
    pub tallies: FxHashMap<Move, Tally>,
    looks: FxHashMap<GoalId, u8>,
    no_goals: Live,
    pub only_target: Live,
    /// While this is below 0, a step is measured for the target alone.
    probe_credit: i64,
}

impl<'a> Worker<'a> {
    pub fn new(stepper: &'a Stepper<'a>, knowledge: Knowledge, inputs: Inputs<'a>) -> Self {
        Self {
            stepper,
            knowledge,
            log: Vec::new(),
            inputs,
            target: None,
            steps: 0,
            distance: f64::INFINITY,
            comparisons: Vec::new(),
            is_at_length_limit: false,
            is_completing: false,
            tallies: FxHashMap::default(),
            looks: FxHashMap::default(),
            no_goals: Live::none(stepper.catalogue),
            only_target: Live::none(stepper.catalogue),
            probe_credit: 0,
            allowance: Allowance::of(0),
            horizon: stepper.matcher.most_plain_steps,
        }
    }

    pub fn aim_at(&mut self, target: Option<GoalId>) {
        let catalogue = self.stepper.catalogue;
        self.only_target.set(catalogue, self.target.as_slice(), false);
        self.only_target.set(catalogue, target.as_slice(), true);
        self.target = target;
    }

    pub fn learn(&mut self, discovery: Discovery) {
        self.log.push(discovery.clone());
        self.knowledge.learn(self.stepper.catalogue, discovery);
    }

    /// Books a move that began when the worker had taken so many steps.
    pub fn count(&mut self, made: Move, steps_before: usize, has_won: bool) {
        let steps = (self.steps - steps_before) as u64;
        self.tallies.entry(made).or_default().add(Tally { tries: 1, steps, wins: has_won.into() });
    }

    pub fn is_done(&self) -> bool {
        self.target.is_some_and(|goal| !self.knowledge.live.has(goal))
            || !self.knowledge.faults.is_empty()
            || self.allowance.is_spent()
    }

    /// The sequence with one more step, whether or not the block allows that step.
    pub fn take(&mut self, from: &Arc<Trace>, call: &Call) -> Option<Arc<Trace>> {
        (self.steps, self.distance) = (self.steps + 1, f64::INFINITY);
        let plain_steps = from.length - from.looped;
        self.is_at_length_limit |= plain_steps >= self.stepper.matcher.most_plain_steps;
        from.position.as_ref().filter(|_| plain_steps < self.horizon)?;
        let attempt = self.measured(from, call);
        let mut taken = match attempt {
            Attempt::Taken(taken) => taken,
            Attempt::Unfit => return None,
            Attempt::Faulty => {
                let is_offered = from
                    .position
                    .as_ref()
                    .is_some_and(|at| self.stepper.matcher.offers(at, call.operation));
                if is_offered && from.length < self.stepper.matcher.most_steps {
                    self.learn(Discovery::Fault([from.calls(), vec![call.clone()]].concat()));
                }
                return None;
            }
        };
        let discoveries = self.log.len();
        let shown = self.follow_target(from, &mut taken);
        let (trace, mut distance) = (Arc::new(taken.trace.clone()), f64::INFINITY);
        let comparisons = std::mem::take(&mut self.comparisons);
        for (goal, of_goal) in std::mem::take(&mut taken.distances) {
            let is_mutant = self.stepper.catalogue[goal].mutant().is_some();
            distance = if Some(goal) == self.target { of_goal } else { distance };
            match (of_goal, is_mutant) {
                (INFECTED, true) if self.allowance.is_spent() => {}
                (0.0, _) => self.meet(goal, &trace),
                (INFECTED, true) if Some(goal) == self.target => self.note(
                    goal,
                    &trace,
                    if trace.mutant_state.is_some() { INFECTED } else { REACHED },
                ),
                (INFECTED, true) => self.follow_infection(goal, from, &trace, &taken),
                _ => self.note(goal, &trace, of_goal),
            }
        }
        shown.into_iter().for_each(|goal| self.meet(goal, &trace));
        if trace.may_end() && self.knowledge.live.has(self.stepper.catalogue.end) {
            self.learn(Discovery::Met(self.stepper.catalogue.end, trace.clone()));
        }
        self.remember(&trace);
        if self.log.len() > discoveries {
            let work = WORK_PER_KEPT_ELEMENT * self.changed_elements(&trace);
            self.stepper.budget.charge_work(self.stepper.phase, work as u64);
        }
        (self.distance, self.comparisons) = (distance, comparisons);
        Some(trace)
    }

    /// A step may pass thousands of probes, so they are all evaluated only for as long as that pays,
    /// and where the step brings the target nearer.
    fn measured(&mut self, from: &Arc<Trace>, call: &Call) -> Attempt {
        let stepper = self.stepper;
        self.comparisons.clear();
        if self.is_completing {
            return stepper.step(from, call, &self.no_goals, Some(&mut self.comparisons));
        }
        if let Some(target) = self.target.filter(|_| self.probe_credit < 0) {
            let attempt = stepper.step(from, call, &self.only_target, Some(&mut self.comparisons));
            let Attempt::Taken(taken) = &attempt else { return attempt };
            self.probe_credit += PROBE_WORK_PER_WORK * (taken.work as i64 + WORK_PER_STEP as i64);
            let nearest = self.knowledge.distance(target);
            if taken.distance_of(target).is_none_or(|distance| distance >= nearest) {
                return attempt;
            }
            self.comparisons.clear();
        }
        let attempt = stepper.step(from, call, &self.knowledge.live, Some(&mut self.comparisons));
        if let Attempt::Taken(taken) = &attempt {
            let (work, probe_work) = (taken.work as i64, taken.probe_work as i64);
            let earned = taken.met().take(1).count() as i64 * PROBED_STEPS_PER_GOAL * probe_work;
            let credit = PROBE_WORK_PER_WORK * (work + WORK_PER_STEP as i64) + earned - probe_work;
            self.probe_credit = (self.probe_credit + credit).max(-probe_work);
        }
        attempt
    }

    fn changed_elements(&self, trace: &Trace) -> usize {
        let cells = trace.write.iter().filter(|_| trace.has_changed_state).flat_map(|w| &w.cells);
        let values = cells.filter_map(|(object, attribute)| {
            trace.state.field(self.stepper.plain, *object, (*attribute)?)
        });
        values.map(mbtgen_core::interpret::primitive::size).sum()
    }

    /// Runs the target beside the model, if it is a mutant. Gives it back if it shows.
    fn follow_target(&mut self, from: &Trace, taken: &mut Taken) -> Option<GoalId> {
        let goal = self.target.filter(|goal| {
            self.stepper.catalogue[*goal].mutant().is_some() && !self.is_completing
        })?;
        let diverged = from
            .mutant_state
            .as_ref()
            .filter(|mutant_state| mutant_state.0 == goal)
            .map(|mutant_state| &mutant_state.1);
        let state =
            diverged.or((taken.distance_of(goal) == Some(INFECTED)).then_some(&from.state))?;
        match self.stepper.sight(goal, state, taken) {
            Sight::Shows => return Some(goal),
            Sight::Hides(state) => taken.trace.mutant_state = state.map(|state| (goal, state.0)),
        }
        None
    }

    fn follow_infection(&mut self, goal: GoalId, from: &Trace, trace: &Arc<Trace>, taken: &Taken) {
        if !self.knowledge.live.has(goal) || !self.may_look(goal) {
            return;
        }
        match self.stepper.sight(goal, &from.state, taken) {
            Sight::Shows => self.meet(goal, trace),
            Sight::Hides(Some((state, _))) => self.note(
                goal,
                &Arc::new(Trace { mutant_state: Some((goal, state)), ..(**trace).clone() }),
                INFECTED,
            ),
            Sight::Hides(None) => self.note(goal, trace, REACHED),
        }
    }

    fn may_look(&mut self, goal: GoalId) -> bool {
        let looks = self.looks.entry(goal).or_default();
        *looks = looks.saturating_add(1);
        *looks <= SIDE_LOOKS || Some(goal) == self.target
    }

    fn meet(&mut self, goal: GoalId, trace: &Arc<Trace>) {
        let (stepper, progress) = (self.stepper, &self.knowledge.progress[goal.0]);
        if !self.knowledge.live.has(goal) {
            return;
        }
        let is_of_guard =
            trace.call().is_some_and(|call| call.operation.0 >= stepper.plain.operations.len());
        if !stepper.catalogue[goal].is_asked
            && (is_of_guard || trace.position.is_some() || trace.is_refused)
        {
            return self.learn(Discovery::Met(goal, trace.clone()));
        }
        if trace.position.is_none() {
            if trace.is_refused
                && !progress.is_met_by_refusal
                && trace
                    .call()
                    .is_some_and(|call| !stepper.matcher.scope.may_be_refused[call.operation.0])
            {
                self.learn(Discovery::MetByRefusal(goal));
            }
            return self.note(goal, trace, REACHED);
        }
        let Some(whole) =
            (trace.may_end() || self.may_look(goal)).then(|| self.complete(trace)).flatten()
        else {
            return self.note(goal, trace, f64::MIN_POSITIVE);
        };
        // An earlier step may have infected the mutant too, and so have changed what this one does.
        // A loop is too long to be run again for each mutant, and packing judges it anyway.
        if stepper.catalogue[goal].mutant().is_some() && whole.looped == 0 {
            self.no_goals.set(stepper.catalogue, &[goal], true);
            let judged =
                stepper.extend(&Judged::new(stepper.start()), &whole.calls(), &mut self.no_goals);
            self.no_goals.set(stepper.catalogue, &[goal], false);
            if judged.is_none_or(|(_, met)| met.is_empty()) {
                return;
            }
        }
        self.learn(Discovery::Met(goal, whole));
    }

    pub fn note(&mut self, goal: GoalId, trace: &Arc<Trace>, distance: f64) {
        let corpus = &self.knowledge.progress[goal.0].corpus;
        let is_worth_keeping = match corpus.first() {
            None => true,
            Some(best)
                if distance < best.distance
                    || distance == best.distance && trace.length < best.trace.length =>
            {
                true
            }
            Some(best) => {
                let is_short = trace.length <= 2 * best.trace.length + 8;
                let has_room = corpus.len() < CORPUS_SIZE
                    || corpus.last().is_some_and(|worst| distance <= worst.distance);
                let is_new = || {
                    corpus.iter().all(|entry| {
                        entry.trace.call() != trace.call() || entry.trace.length != trace.length
                    })
                };
                has_room
                    && is_short
                    && self.inputs.chance(if Some(goal) == self.target {
                        weights::KEEP_A_MISS_OF_THE_TARGET
                    } else {
                        weights::KEEP_ANOTHER_MISS
                    })
                    && is_new()
            }
        };
        if is_worth_keeping && self.knowledge.live.has(goal) {
            self.learn(Discovery::Near(goal, CorpusEntry { trace: trace.clone(), distance }));
        }
    }

    fn remember(&mut self, trace: &Arc<Trace>) {
        let (Some((from, call)), true) = (&trace.last, trace.position.is_some()) else { return };
        let earlier = from.write.as_ref().map(|write| &write.paths);
        let place = (FxBuildHasher.hash_one((call, earlier)) >> 40) as usize % EXAMPLES;
        for path in &trace.paths {
            let known = self.knowledge.examples[path.0]
                .iter()
                .find(|example| example.0 == place)
                .map(|example| example.1.length);
            if known.is_none_or(|known| {
                trace.length < known
                    || trace.length <= known + 3 && self.inputs.chance(weights::REPLACE_AN_EXAMPLE)
            }) {
                self.learn(Discovery::Example(*path, place, trace.clone()));
            }
        }
        let cells =
            trace.write.iter().filter(|_| trace.has_changed_state).flat_map(|write| &write.cells);
        let values = cells.map(|(object, attribute)| {
            let value = attribute
                .and_then(|attribute| trace.state.field(self.stepper.plain, *object, attribute));
            let (identity, rank) =
                (object.0.min(self.stepper.plain.initial.count() + 2), value.map(feature_of));
            FxBuildHasher.hash_one((attribute, rank, identity % SMALL))
        });
        let onward = trace
            .position
            .iter()
            .filter(|_| !self.stepper.matcher.is_free)
            .map(|at| FxBuildHasher.hash_one(at.choices.first().map(|choice| &choice.rest)));
        let order =
            trace.has_changed_state.then(|| FxBuildHasher.hash_one((earlier, &trace.paths)));
        for key in values.chain(onward).chain(order).collect::<Vec<_>>() {
            if self.knowledge.archive.get(&key).is_none_or(|known| trace.length < known.length) {
                self.learn(Discovery::Feature(key, trace.clone()));
            }
        }
    }
}
