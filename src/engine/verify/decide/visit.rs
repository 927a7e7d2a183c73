//! Explicit-state model checking: visits the states breadth first, where each operation has few
//! enough calls to try them all.

use rustc_hash::FxHashSet;

use super::{Grounds, Question, WORK_PER_STEP};
use crate::reach::Proof;
use mbtgen_core::budget::{Budget, Phase};
use mbtgen_core::finite::{all_calls, values_of, with_next_row};
use mbtgen_core::interpret::{self, Call, Response, Step};
use mbtgen_core::model::{Decomposition, Model, Pick, State, Value};
use mbtgen_core::state_space::{StateKey, StateSpace};

const MOST_CALLS: usize = 5_000;

struct Visitor<'a> {
    model: &'a Model,
    calls: Vec<Call>,
    questions: &'a mut [Question],
    space: StateSpace<'a, State, Call>,
    steps: usize,
    most_steps: usize,
    /// In some state, a call had nothing to pick.
    lacks_an_outcome: bool,
}

pub fn all_states(model: &Model, budget: &Budget, questions: &mut [Question], most_steps: usize) {
    up_to_length(model, budget, questions, most_steps, usize::MAX)
}

pub fn up_to_length(
    model: &Model,
    budget: &Budget,
    questions: &mut [Question],
    most_steps: usize,
    longest: usize,
) {
    let first_picks = |pick: &Pick| match pick.kind.orders_actions() || pick.numbers_an_option() {
        true => Some(vec![Value::Null]),
        false => values_of(model, &pick.input.domain),
    };
    let Some(calls) = all_calls(model, model.operation_ids(), first_picks, MOST_CALLS) else {
        return;
    };
    let space = StateSpace::new(model, model.initial.clone());
    let most_steps = most_steps.min((budget.left() / 2) as usize / WORK_PER_STEP);
    let mut visitor =
        Visitor { model, calls, questions, space, steps: 0, most_steps, lacks_an_outcome: false };
    budget.timed(Phase::StateSpace, || visitor.visit_levels(longest));
    budget.charge_steps(Phase::StateSpace, visitor.steps, visitor.steps * WORK_PER_STEP / 2);
}

impl Visitor<'_> {
    fn visit_levels(&mut self, longest: usize) {
        let mut level = 0..1;
        for length in 1..=longest {
            for node in level.clone() {
                if !self.leave(node, length) {
                    return;
                }
            }
            level = level.end..self.space.count();
            for question in self.questions.iter_mut() {
                let is_about_faults = question.is_broken.is_none();
                if !question.wants(length) || self.lacks_an_outcome && is_about_faults {
                    continue;
                }
                question.finding.depth = question.finding.depth.max(length);
                if level.is_empty() && question.is_open() {
                    let proof = Proof::Exhaustion { states: self.space.count() };
                    question.finding.proof = Some(Grounds::Engine(proof));
                }
            }
            if level.is_empty() {
                return;
            }
        }
    }

    /// Makes every call from the node, as step number `length`. Gives `false` once the visit is to stop.
    fn leave(&mut self, node: usize, length: usize) -> bool {
        let model = self.model;
        let Some(state) = self.space.get(node).cloned() else { return false };
        let (mut dropped, mut taken) = (FxHashSet::default(), FxHashSet::default());
        let mut untried = Vec::from_iter(self.calls.iter().rev().cloned());
        let mut midway = FxHashSet::default();
        while let Some(call) = untried.pop() {
            if self.steps > self.most_steps
                || !self.questions.iter().any(|question| question.wants(length))
            {
                return false;
            }
            let step = interpret::step(model, &state, &call, Decomposition::None).ok();
            self.steps += 1 + step.as_ref().map_or(0, |step| step.work / WORK_PER_STEP);
            untried.extend(with_next_row(model, &call, step.as_ref()));
            let Some(step) = step else {
                let way = || {
                    [self.space.way_to(node), vec![completed(model, call.clone(), false)]].concat()
                };
                for question in self.questions.iter_mut() {
                    if question.wants(length) && question.is_broken.is_none() {
                        question.offer(model, &way());
                    }
                }
                continue;
            };
            if let Some(longer) = with_next_move(model, &call, &step) {
                // Many picks mean the same move, and many orders come to the same place.
                if midway.insert((completed(model, call, true), StateKey::of(model, &step.state))) {
                    untried.extend(longer.into_iter().rev());
                }
                continue;
            }
            if model.has_picks() {
                let seen = if step.is_dropped { &mut dropped } else { &mut taken };
                seen.insert(call.without_picks(model));
            }
            if matches!(step.response, Response::Accepted(_)) && !step.state.is_identical(&state) {
                self.arrive(&step.state, node, completed(model, call, false), length);
            }
        }
        self.lacks_an_outcome |= !dropped.is_subset(&taken);
        self.steps <= self.most_steps
    }

    fn arrive(&mut self, state: &State, from: usize, call: Call, length: usize) {
        let visit = self.space.offer(state, from, call, state.clone());
        self.steps += visit.size / WORK_PER_STEP;
        if !visit.is_new {
            return;
        }
        for question in self.questions.iter_mut() {
            if question.wants(length) && question.is_met_in(self.model, state) {
                question.offer(self.model, &self.space.way_to(visit.node));
            }
        }
    }
}

/// The picks of moves are too many to combine, so each gets its values only once a step asks for it.
fn with_next_move(model: &Model, call: &Call, step: &Step) -> Option<Vec<Call>> {
    if !step.is_dropped {
        return None;
    }
    let operation = &model[call.operation];
    let asked = step.last_filter?;
    let place = operation.picks.iter().zip(call.picks(model)).position(|(pick, value)| {
        pick.kind.orders_actions() && pick.span == asked && *value == Value::Null
    })?;
    let with = |value| {
        let mut call = call.clone();
        call.arguments[operation.parameters.len() + place] = value;
        call
    };
    Some(values_of(model, &operation.picks[place].input.domain)?.into_iter().map(with).collect())
}

/// Gives the picks of moves their first value: all, or those that have none.
fn completed(model: &Model, mut call: Call, is_for_all: bool) -> Call {
    let operation = &model[call.operation];
    for (pick, value) in
        operation.picks.iter().zip(&mut call.arguments[operation.parameters.len()..])
    {
        if pick.kind.orders_actions() && is_for_all
            || pick.kind.is_implied() && *value == Value::Null
        {
            *value = Value::integer(1);
        }
    }
    call
}
