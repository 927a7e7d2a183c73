//! Seeks faults of the spec over all inputs, at the states that the tests of goals pass.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::node::Aim;
use super::node::{Node, Planned};
use super::writer::Replayed;
use super::{Explorer, Halt, Halted};
use mbtgen_core::budget::Phase;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Model;
use mbtgen_core::model::hypothesis::{Block, Event, Letter, Observation, Pattern};
use mbtgen_core::model::{DecisionPath, OperationId, State};
use mbtgen_core::options::EFFORT_SHARE;
use mbtgen_smt::solver::Solver;
use mbtgen_smt::symbolic::{self, World};
use mbtgen_smt::term::Terms;

/// Faults are sought over all inputs in so many steps from the initial state, breadth first.
const SURVEYED_STEPS: usize = 100;
/// A survey may spend this part of the effort for each operation, and for a dozen more.
const SURVEY_SHARE: u64 = 60;
/// That is at most this percentage of the budget.
const BUDGET_PERCENT: u64 = 5;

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

    pub fn first_steps(&mut self, explorer: &mut Explorer<'a>, occurs: &[bool]) -> Halted<()> {
        let Explorer { model, terms, options, .. } = *explorer;
        let allowance = u64::from(options.effort) * (occurs.len() as u64 + 12) / SURVEY_SHARE;
        let allowance = allowance.min(options.budget.share(BUDGET_PERCENT).effort());
        let surveyor = || {
            Solver::thrifty(terms, options.effort.div_ceil(EFFORT_SHARE), allowance)
                .charged_to(options.budget, Phase::Partition)
        };
        self.solver = surveyor();
        self.solver.pause();
        let occurring = || model.operation_ids().filter(|id| occurs[id.0]);
        self.pickers = occurring().filter(|id| !model[*id].picks.is_empty()).collect();
        let mut level =
            vec![accepting(explorer, Pattern::repeat(Block::any(occurring(), model), 0, Some(3)))];
        explorer.meter.allowance = Some(SURVEYED_STEPS.max(occurs.len()));
        let mut outcome = Ok(());
        while !level.is_empty() && outcome.is_ok() {
            let mut next = Vec::new();
            outcome = level.iter().try_for_each(|node| self.expand(explorer, node, &mut next));
            level = next;
        }
        explorer.meter.allowance = None;
        self.solver = surveyor();
        self.solver.pause();
        explorer.forget_exploration();
        outcome.or_else(unless_enough)
    }

    /// Surveys each path where it is first taken.
    pub fn along(
        &mut self,
        explorer: &mut Explorer<'a>,
        calls: &[Call],
        steps: &[Replayed],
    ) -> Halted<()> {
        let mut before = &explorer.model.initial;
        for (index, (step, after)) in steps.iter().enumerate() {
            let operation = step.call.operation;
            if !step.response.is_refusal()
                && self.paths.insert((operation, step.decision_path.clone()))
            {
                self.step(explorer, &calls[..index], before, operation)?;
            }
            // What there is to pick may run out in any state.
            if !self.pickers.is_empty() && after != before {
                for operation in self.pickers.clone() {
                    self.step(explorer, &calls[..=index], after, operation)?;
                }
            }
            before = after;
        }
        Ok(())
    }

    /// Runs the operation on all its inputs, from the state that the calls lead to.
    fn step(
        &mut self,
        explorer: &mut Explorer<'a>,
        calls: &[Call],
        state: &State,
        operation: OperationId,
    ) -> Halted<()> {
        if self.solver.is_spent() {
            return Ok(());
        }
        let model = explorer.model;
        let mut node = accepting(
            explorer,
            Pattern::Letter(Letter::Event(Event::free(model, operation).into())).into(),
        );
        node.cursor.world = World::known(state).into();
        node.cursor.run = calls.iter().map(|call| planned(model, call).into()).collect();
        let outcome = self.expand(explorer, &node, &mut Vec::new());
        explorer.undecided.clear();
        outcome.or_else(unless_enough)
    }

    fn swap_solvers(&mut self, explorer: &mut Explorer<'a>) {
        std::mem::swap(&mut self.solver, &mut explorer.solver);
        self.solver.pause();
        explorer.solver.resume();
    }

    /// The explorer works with the survey's solver meanwhile.
    fn expand(
        &mut self,
        explorer: &mut Explorer<'a>,
        node: &Node,
        next: &mut Vec<Node>,
    ) -> Halted<()> {
        self.swap_solvers(explorer);
        let budget = explorer.options.budget;
        let outcome =
            budget.timed(Phase::Partition, || explorer.expand(node, next, &mut |_, _, _| Ok(())));
        self.swap_solvers(explorer);
        outcome
    }
}

/// The start of the pattern, where only what the model allows is of interest.
fn accepting(explorer: &Explorer<'_>, pattern: Arc<Pattern>) -> Node {
    let aim = Aim { if_allowed: Some(true), if_disallowed: None, then: None };
    Node { rest: pattern, aim, ..Node::root(explorer.model, explorer.block) }
}

fn planned(model: &Model, call: &Call) -> Planned {
    let event =
        Event { observation: Observation::Refused(None), ..Event::free(model, call.operation) };
    let call = symbolic::Call::known(call);
    let refusal = symbolic::Output::empty();
    Planned { event: Arc::new(event), call, decision_path: Vec::new(), output: None, refusal }
}

fn unless_enough(halt: Halt) -> Halted<()> {
    if let Halt::Enough = halt { Ok(()) } else { Err(halt) }
}
