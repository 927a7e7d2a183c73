//! The states that the model reaches, breadth first, and the goals that each step between them meets.
//!
//! A parameter of a small type takes all its values. Any other takes those that the guards name.
//! A wait ends on the next deadline.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::goals::{GoalId, Live};
use super::trace::{Attempt, Stepper};
use mbtgen_core::finite::{calls_of, values_of};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    Activity, Domain, Expr, ExprKind, Model, OperationId, Parameter, SYSTEM, Slot, State, StateId,
    Value,
};
use mbtgen_core::options::Options;
use mbtgen_core::state_space::StateSpace;

/// The steps that it may take, for each that the search may try for one goal.
const STEPS_PER_SEARCHED: usize = 150;
/// After its last new goal, it goes on for so many times the steps that led there.
const PATIENCE: usize = 4;
/// A step counts once more for each so many evaluations, as those in a crowd of objects take.
const WORK_PER_STEP: usize = 2_000;
/// Of one operation, in one state.
const MOST_CALLS: usize = 256;
/// Where only some numbers are tried, a longer way is likely to count up what one step could add.
const DEEPEST_WITH_NUMBERS: usize = 10;

#[derive(Default)]
pub struct Graph {
    pub edges: Vec<Edge>,
    /// By node: its edges, and the edge that a shortest way from the start ends with.
    pub nodes: Vec<(Vec<usize>, Option<usize>)>,
    /// For each goal, the edges that meet it.
    pub meeting: IndexMap<GoalId, Vec<usize>, FxBuildHasher>,
    pub is_met_by_refusal: FxHashSet<GoalId>,
    /// Every state that the calls lead to has been left by every call.
    pub is_whole: bool,
    /// It is whole, and no test can make any other call.
    pub is_exact: bool,
    /// The last call shows a fault of the spec.
    pub fault: Option<Vec<Call>>,
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub call: Call,
    pub goals: Vec<GoalId>,
}

/// Calls that are worth a try in some states.
struct Trial {
    calls: Vec<Call>,
    /// Outside this state the calls are refused, or another trial has them.
    only_in: Option<StateId>,
}

impl Graph {
    /// Only the goals about states count. It is empty where the block does not suit a graph.
    pub fn explore(stepper: &Stepper<'_>, options: Options) -> Self {
        if !stepper.has_graph() {
            return Self::default();
        }
        let (catalogue, model) = (stepper.catalogue, stepper.plain);
        let mut goals = Vec::from_iter(catalogue.ids());
        goals.retain(|id| catalogue[*id].is_asked && catalogue[*id].kind.is_about_states());
        let (mut live, mut graph) =
            (Live::none(catalogue), Self { is_exact: true, ..Self::default() });
        live.set(catalogue, &goals, true);
        let needs_refusals = goals.iter().any(|id| catalogue[*id].kind == GoalKind::SneakPaths);
        let operations = model.operation_ids().filter(|id| stepper.matcher.scope.occurs[id.0]);
        let (waits, operations): (Vec<_>, Vec<_>) = operations.partition(|id| model.is_elapse(*id));
        graph.is_exact = waits.is_empty();
        let operations = operations.into_iter();
        let trials =
            operations.flat_map(|id| trials(model, id, needs_refusals, &mut graph.is_exact));
        let trials: Vec<_> = trials.collect();
        let is_sampled = |own: &Parameter| {
            matches!(own.domain.bare(), Domain::Integer | Domain::Range(..))
                && all_values(model, &own.domain).is_none()
        };
        let others = model.operation_ids().filter(|id| !model.is_elapse(*id));
        let has_numbers = others.flat_map(|id| &model[id].parameters).any(is_sampled);
        let mut space = StateSpace::new(model, stepper.start());
        let (mut steps, mut last_find) = (0, 0);
        graph.nodes.push((Vec::new(), None));
        for from in 0.. {
            let Some(trace) = space.get(from).cloned() else { break };
            if has_numbers && trace.length == DEEPEST_WITH_NUMBERS {
                return Self { is_exact: false, ..graph };
            }
            let (own, known) = (
                trials.iter().filter(|trial| trial.applies(model, &trace.state)),
                graph.meeting.len(),
            );
            let wait = waits.first().and_then(|id| to_next_deadline(model, *id, &trace.state));
            let calls = IndexSet::<_, FxBuildHasher>::from_iter(
                own.flat_map(|trial| &trial.calls).chain(&wait),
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
                let goals = Vec::from_iter(
                    taken.distances.iter().filter(|own| own.1 == 0.0).map(|own| own.0),
                );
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
                        graph.nodes.push((Vec::new(), Some(graph.edges.len())));
                    }
                    to = visit.node;
                }
                graph.add(Edge { from, to, call: call.clone(), goals });
            }
            last_find = if graph.meeting.len() > known { steps } else { last_find };
            let most = (PATIENCE * last_find + 2 * options.search)
                .min(STEPS_PER_SEARCHED * options.search);
            if steps > most && from + 1 < space.count() {
                return Self { is_exact: false, ..graph };
            }
        }
        Self { is_whole: true, ..graph }
    }

    fn add(&mut self, edge: Edge) {
        let id = self.edges.len();
        edge.goals.iter().for_each(|goal| self.meeting.entry(*goal).or_default().push(id));
        self.nodes[edge.from].0.push(id);
        self.edges.push(edge);
    }

    /// The edges of a shortest way from the start.
    pub fn way_to(&self, node: usize) -> Vec<usize> {
        let back =
            std::iter::successors(self.nodes[node].1, |edge| self.nodes[self.edges[*edge].from].1);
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

impl Trial {
    fn applies(&self, model: &Model, state: &State) -> bool {
        match self.only_in.map(|own| model[own].activity) {
            Some(Activity::Holds(attribute, literal)) => {
                matches!(state.field(model, SYSTEM, attribute), Some(Value::Literal(own)) if *own == literal)
            }
            _ => true,
        }
    }
}

fn to_next_deadline(model: &Model, operation: OperationId, state: &State) -> Option<Call> {
    let wait = model.deadlines(state).into_iter().next()?.clamp(1.into(), i64::MAX.into());
    Some(Call { operation, sender: None, arguments: vec![Value::Integer(wait)] })
}

fn trials(model: &Model, id: OperationId, needs_refusals: bool, is_exact: &mut bool) -> Vec<Trial> {
    let operation = &model[id];
    let senders = operation
        .actor
        .map_or(vec![Value::Null], |class| model.actors(class).map(Value::Object).collect());
    let mut trial = |guards: &[&Expr], only_in| {
        let mut code = guards.to_vec();
        code.extend(operation.pre.iter().chain(&operation.assume).map(|gate| &gate.condition));
        let choices = operation.parameters.iter().enumerate().map(|(slot, parameter)| {
            let all = all_values(model, &parameter.domain);
            *is_exact &= all.is_some();
            all.unwrap_or_else(|| samples(model, (Slot(slot), &parameter.domain), &code))
        });
        let calls = calls_of(id, &senders, &Vec::from_iter(choices), MOST_CALLS + 1);
        *is_exact &= calls.len() <= MOST_CALLS;
        Trial { calls, only_in }
    };
    let guards = || operation.offers.iter().flat_map(|offer| &offer.guards);
    let is_ruled_by_charts = !operation.offers.is_empty()
        && operation
            .offers
            .iter()
            .all(|own| own.machine.is_none() && !model[own.chart].ignores_unhandled);
    let mut trials = Vec::new();
    if is_ruled_by_charts {
        trials.extend(
            guards().map(|(own, guard)| trial(&Vec::from_iter(guard), Some(model[*own].source))),
        );
    }
    if !is_ruled_by_charts || needs_refusals {
        trials.push(trial(&Vec::from_iter(guards().filter_map(|each| each.1.as_ref())), None));
    }
    trials
}

fn all_values(model: &Model, domain: &Domain) -> Option<Vec<Value>> {
    values_of(model, domain).filter(|all| all.len() <= MOST_CALLS)
}

/// The suitable constants of the code that reads the slot, numbers with their neighbours; or a plain value.
fn samples(model: &Model, (slot, domain): (Slot, &Domain), code: &[&Expr]) -> Vec<Value> {
    let mut all = IndexSet::<_, FxBuildHasher>::default();
    for expr in code {
        let mut is_about_it = false;
        expr.walk(&mut |part| {
            is_about_it |= matches!(part.kind, ExprKind::Local(own) if own == slot)
        });
        if !is_about_it {
            continue;
        }
        model.walk_with_defs(expr, &mut |part| match &part.kind {
            ExprKind::Constant(Value::Integer(number)) if part.written.is_some() => {
                all.extend([0, 1, -1].map(|step: i8| Value::Integer(number + step)))
            }
            ExprKind::Constant(value) if part.written.is_some() => _ = all.insert(value.clone()),
            _ => {}
        });
    }
    all.retain(|value| domain.suits(value, model));
    let plain = plain_value(domain);
    all.extend((all.is_empty() && domain.suits(&plain, model)).then_some(plain));
    all.into_iter().collect()
}

pub fn plain_value(domain: &Domain) -> Value {
    match domain.bare() {
        Domain::Range(low, _) => Value::Integer(low.clone()),
        Domain::String => Value::string("a"),
        Domain::Collection(kind, _) => Value::of_distinct(*kind, []),
        _ => Value::integer(1),
    }
}
