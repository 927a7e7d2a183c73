//! The states that the model reaches, breadth first, and the goals that each step between them meets.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::catalogue::GoalId;
use super::live::Live;
use super::trace::{Attempt, Stepper};
use mbtgen_core::budget::Allowance;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::AttributeId;
use mbtgen_core::model::{Model, OperationId, SYSTEM, State, Value};
use mbtgen_core::options::Options;
use mbtgen_core::state_space::StateSpace;

/// The steps that it may take, for each that the search may try for one goal.
const STEPS_PER_SEARCHED: usize = 150;
/// After its last new goal, it goes on for so many times the steps that led there.
const PATIENCE: usize = 4;
/// A step counts once more for each so many evaluations, as those in a crowd of objects take.
const WORK_PER_STEP: usize = 2_000;
#[derive(Default)]
pub struct Graph {
    pub edges: Vec<Edge>,
    pub nodes: Vec<Node>,
    /// For each goal, the edges that meet it.
    pub meeting: IndexMap<GoalId, Vec<usize>, FxBuildHasher>,
    /// Those that an exact graph shows no test to meet.
    pub infeasible: Vec<GoalId>,
    is_met_by_refusal: FxHashSet<GoalId>,
    /// Every state that the calls lead to has been left by every call.
    pub is_whole: bool,
    /// It is whole, and no test can make any other call.
    is_exact: bool,
    /// The last call shows a fault of the spec.
    pub fault: Option<Vec<Call>>,
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub call: Call,
    pub goals: Vec<GoalId>,
}

#[derive(Default)]
pub struct Node {
    pub edges: Vec<usize>,
    /// The edge that a shortest way from the start ends with.
    arrival: Option<usize>,
}

/// The calls to make in each state, and the goals that they are for.
pub struct Trials {
    pub goals: Vec<GoalId>,
    pub calls: Vec<Trial>,
    /// The operation that lets time pass. It is called with the time to the next deadline.
    pub wait: Option<OperationId>,
    /// No test can make any other call.
    pub are_all_calls: bool,
    pub deepest: Option<usize>,
}

pub struct Trial {
    pub calls: Vec<Call>,
    /// Unless the system's attribute has this value, the calls are refused, or another trial has them.
    pub only_where: Option<(AttributeId, Value)>,
}

impl Trial {
    fn applies(&self, model: &Model, state: &State) -> bool {
        self.only_where
            .as_ref()
            .is_none_or(|(attribute, value)| state.field(model, SYSTEM, *attribute) == Some(value))
    }
}

impl Graph {
    pub fn explore(stepper: &Stepper<'_>, options: Options, trials: Trials, work: u64) -> Self {
        let allowance = Allowance::of(work);
        let model = stepper.plain;
        let mut live = Live::none(stepper.catalogue);
        live.set(stepper.catalogue, &trials.goals, true);
        let mut graph = Self {
            is_exact: trials.are_all_calls,
            nodes: vec![Node::default()],
            ..Self::default()
        };
        let mut space = StateSpace::new(model, stepper.start());
        let (mut steps, mut last_find) = (0, 0);
        for from in 0.. {
            let Some(trace) = space.get(from).cloned() else { break };
            if Some(trace.length) == trials.deepest {
                return Self { is_exact: false, ..graph };
            }
            let known = graph.meeting.len();
            let applying = trials.calls.iter().filter(|trial| trial.applies(model, &trace.state));
            let wait = trials.wait.and_then(|id| to_next_deadline(model, id, &trace.state));
            let calls = IndexSet::<_, FxBuildHasher>::from_iter(
                applying.flat_map(|trial| &trial.calls).chain(&wait),
            );
            steps += calls.len();
            for call in calls {
                let taken = match stepper.step(&trace, call, &live, None) {
                    Attempt::Taken(taken) => taken,
                    Attempt::Unfit => continue,
                    Attempt::Faulty => {
                        let calls = [trace.calls(), vec![call.clone()]].concat();
                        return Self { fault: Some(calls), is_exact: false, ..graph };
                    }
                };
                steps += taken.work / WORK_PER_STEP;
                let goals = Vec::from_iter(taken.met());
                if taken.trace.position.is_none() {
                    // The block forbids it: it is refused, or the test would be too long.
                    graph.is_exact &= taken.trace.is_refused;
                    graph.is_met_by_refusal.extend(goals);
                    continue;
                }
                let mut to = from;
                if taken.trace.has_changed_state {
                    let trace = Arc::new(taken.trace);
                    let visit = space.offer(&trace.state, from, (), trace.clone());
                    if visit.is_new {
                        graph
                            .nodes
                            .push(Node { edges: Vec::new(), arrival: Some(graph.edges.len()) });
                    }
                    to = visit.node;
                }
                graph.add(Edge { from, to, call: call.clone(), goals });
            }
            last_find = if graph.meeting.len() > known { steps } else { last_find };
            let most = (PATIENCE * last_find + 2 * options.search)
                .min(STEPS_PER_SEARCHED * options.search);
            if (steps > most || allowance.is_spent()) && from + 1 < space.count() {
                return Self { is_exact: false, ..graph };
            }
        }
        if graph.is_exact {
            let is_met = |id: &GoalId| {
                graph.meeting.contains_key(id) || graph.is_met_by_refusal.contains(id)
            };
            graph.infeasible = trials.goals.into_iter().filter(|id| !is_met(id)).collect();
        }
        Self { is_whole: true, ..graph }
    }

    fn add(&mut self, edge: Edge) {
        let id = self.edges.len();
        for goal in &edge.goals {
            self.meeting.entry(*goal).or_default().push(id);
        }
        self.nodes[edge.from].edges.push(id);
        self.edges.push(edge);
    }

    /// The edges of a shortest way from the start.
    pub fn way_to(&self, node: usize) -> Vec<usize> {
        let back = std::iter::successors(self.nodes[node].arrival, |edge| {
            self.nodes[self.edges[*edge].from].arrival
        });
        let mut way: Vec<_> = back.collect();
        way.reverse();
        way
    }

    pub fn calls(&self, edges: &[usize]) -> Vec<Call> {
        edges.iter().map(|edge| self.edges[*edge].call.clone()).collect()
    }

    /// A shortest sequence that meets the goal.
    pub fn witness(&self, goal: GoalId) -> Option<Vec<Call>> {
        let last = *self.meeting.get(&goal)?.first()?;
        Some(self.calls(&[self.way_to(self.edges[last].from), vec![last]].concat()))
    }
}

fn to_next_deadline(model: &Model, operation: OperationId, state: &State) -> Option<Call> {
    let wait = model.deadlines(state).into_iter().next()?.clamp(1.into(), i64::MAX.into());
    let first_moves = model[operation].picks.iter().map(|_| Value::integer(1));
    let arguments = [Value::Integer(wait)].into_iter().chain(first_moves).collect();
    Some(Call { operation, sender: None, arguments })
}
