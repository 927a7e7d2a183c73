//! Turns sequences whose arguments are known into tests, and seeks faults of the spec along them.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::findings::internal_error;
use super::node::{Node, Planned};
use super::{Halt, Halted, Partitioner};
use crate::reach::position::sightings;
use mbtgen_core::budget::Phase;
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::hypothesis::{Block, Event, Letter, Observation, Pattern};
use mbtgen_core::model::{DecisionPath, Decomposition, Name, OperationId, State};
use mbtgen_core::options::EFFORT_SHARE;
use mbtgen_smt::open::{Restriction, Sightings};
use mbtgen_smt::solver::Solver;
use mbtgen_smt::symbolic::{self, World};
use mbtgen_smt::term::Terms;
use mbtgen_suite::Test;
use mbtgen_suite::names::Draft;

/// Faults are sought over all inputs in so many steps from the initial state, breadth first.
const SURVEYED_STEPS: usize = 100;
/// A survey may spend this part of the effort for each operation, and for a dozen more.
const SURVEY_SHARE: u64 = 60;

/// Seeks faults of the spec over all inputs, at the states that given sequences pass.
pub struct FaultSurvey<'a> {
    /// It has no allowance unless any call of the block's operations could stand in a test.
    solver: Solver<'a>,
    /// Those that have been surveyed.
    paths: FxHashSet<(OperationId, DecisionPath)>,
    /// The operations with picks, which are surveyed in every new state.
    pickers: Vec<OperationId>,
}

impl<'a> FaultSurvey<'a> {
    pub fn none(terms: &'a Terms) -> Self {
        Self {
            solver: Solver::thrifty(terms, 1, 0),
            paths: FxHashSet::default(),
            pickers: Vec::new(),
        }
    }
}

impl Partitioner<'_> {
    pub fn add_sequence(&mut self, calls: &[Call], crowded: Option<Name>) -> Halted<()> {
        let (mut state, mut steps, mut formula) =
            (self.model.initial.clone(), Vec::new(), String::new());
        for (index, call) in calls.iter().enumerate() {
            let step = interpret::step(self.model, &state, call, Decomposition::Paths)
                .ok()
                .filter(|step| step.response != Response::Unassumed);
            let step = step.ok_or_else(|| {
                internal_error("the search took a step that the model does not allow")
            })?;
            if step.response != Response::Refused
                && self.fault_survey.paths.insert((call.operation, step.decision_path.clone()))
            {
                self.survey_step(&calls[..index], &state, call.operation)?;
            }
            let done = self.intern(call.clone(), step.response, step.decision_path);
            formula.extend(["<", &done.event, ">"]);
            // What there is to pick may run out in any state.
            for operation in
                self.fault_survey.pickers.clone().into_iter().filter(|_| step.state != state)
            {
                self.survey_step(&calls[..=index], &step.state, operation)?;
            }
            state = step.state;
            steps.push((done, state.clone()));
        }
        let (set, own) = (self.block.name.clone(), steps.iter().map(|step| &step.0));
        let name = Draft::for_goals(self.model, &set, own, crowded.as_deref());
        let observed = self.with_observers(steps.clone());
        let sightings = match self.model.has_picks() && !self.block.constraints.is_empty() {
            true => sightings(self.model, self.block, self.options, &steps, &observed),
            false => Sightings::new(),
        };
        let restrictions = Restriction::all(self.block, &sightings);
        let open = || self.replay.opener.open(&observed, None, &restrictions);
        let opened = self.options.budget.timed(Phase::Opening, open);
        let (formula, steps) = (formula + "T", observed);
        self.tests.push(Test { name, set, valid: true, formula, steps, crowded, opened });
        if self.tests.len() > self.options.max_tests { Err(self.too_many_tests()) } else { Ok(()) }
    }

    /// Runs the operation on all its inputs, from the state that the calls lead to. A pattern may
    /// rule inputs out, and then only the calls that it allows are tried.
    fn survey_step(&mut self, calls: &[Call], state: &State, operation: OperationId) -> Halted<()> {
        if self.fault_survey.solver.is_spent() {
            return Ok(());
        }
        let mut node = Node::root(self.model, self.block);
        node.place.world = World::known(state).into();
        node.place.run = calls.iter().map(|call| self.planned(call).into()).collect();
        node.rest =
            Pattern::Letter(Letter::Event(Event::free(self.model, operation).into())).into();
        (node.aim.if_allowed, node.aim.if_disallowed) = (Some(true), None);
        let outcome = self.survey(&node, &mut Vec::new());
        self.undecided.clear();
        outcome.or_else(unless_enough)
    }

    fn survey(&mut self, node: &Node, next: &mut Vec<Node>) -> Halted<()> {
        std::mem::swap(&mut self.solver, &mut self.fault_survey.solver);
        let budget = self.options.budget;
        let outcome =
            budget.timed(Phase::Partition, || self.expand(node, next, &mut |_, _, _| Ok(())));
        std::mem::swap(&mut self.solver, &mut self.fault_survey.solver);
        outcome
    }

    fn planned(&self, call: &Call) -> Planned {
        let event =
            Event { observation: Observation::Refused, ..Event::free(self.model, call.operation) };
        let call = symbolic::Call::known(call);
        Planned { event: Arc::new(event), call, decision_path: Vec::new(), output: None }
    }

    /// Finds the faults that only some inputs of two or three first steps show.
    pub fn survey_first_steps(&mut self, occurs: &[bool]) -> Halted<()> {
        let (terms, effort) = (self.terms, self.options.effort);
        let allowance = u64::from(effort) * (occurs.len() as u64 + 12) / SURVEY_SHARE;
        let budget = self.options.budget;
        let surveyor = || {
            Solver::thrifty(terms, effort.div_ceil(EFFORT_SHARE), allowance)
                .charged_to(budget, Phase::Partition)
        };
        self.fault_survey.solver = surveyor();
        let picks = |id: &OperationId| occurs[id.0] && !self.model[*id].picks.is_empty();
        self.fault_survey.pickers = self.model.operation_ids().filter(picks).collect();
        let any = Block::any(self.model.operation_ids().filter(|id| occurs[id.0]), self.model);
        let mut root =
            Node { rest: Pattern::repeat(any, 0, Some(3)), ..Node::root(self.model, self.block) };
        (root.aim.if_allowed, root.aim.if_disallowed) = (Some(true), None);
        let mut level = vec![root];
        self.meter.allowance = Some(SURVEYED_STEPS.max(occurs.len()));
        let mut outcome = Ok(());
        while !level.is_empty() && outcome.is_ok() {
            let mut next = Vec::new();
            outcome = level.iter().try_for_each(|node| self.survey(node, &mut next));
            level = next;
        }
        self.meter.allowance = None;
        self.fault_survey.solver = surveyor();
        self.forget_exploration();
        outcome.or_else(unless_enough)
    }
}

fn unless_enough(halt: Halt) -> Halted<()> {
    if let Halt::Enough = halt { Ok(()) } else { Err(halt) }
}
