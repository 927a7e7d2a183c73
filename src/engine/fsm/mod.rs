//! State-based strategies: what they add to a model, and the tours of its finite machines.

pub mod conformance;
mod flow;
mod ghosts;
mod inferred;
mod leftovers;
mod slips;
mod survey;
mod tour;

use std::borrow::Cow;

use super::goals::{self, Wishes, plain_value};
use super::pack::{self, Plan};
use super::reach::trace::Stepper;
use super::reach::trim::Trimmer;
use super::reach::{Problem, Reached};
pub use inferred::with_transitions;
use mbtgen_core::interpret::Call;
use mbtgen_core::limits;
use mbtgen_core::matcher::Matcher;
use mbtgen_core::model::hypothesis::{Block, GoalKind};
use mbtgen_core::model::{Domain, Model, Value};
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;
pub use survey::{Fact, Survey, survey};

/// Does some work on the block's goals, in the model that they are sought in.
pub fn with_problem<T>(
    model: &Model,
    sources: &Sources,
    block: &Block,
    options: Options,
    work: impl FnOnce(Problem<'_>) -> T,
) -> T {
    let (model, wishes) = prepared(model, sources, &block.cover, options);
    let matcher = Matcher::new(&model, block, options);
    work(goals::problem_with_charts(&model, sources, matcher, options, &wishes).0)
}

/// The model that the goals are sought in. It answers every call as the given one does.
fn prepared<'m>(
    model: &'m Model,
    sources: &Sources,
    kinds: &[GoalKind],
    options: Options,
) -> (Cow<'m, Model>, Wishes) {
    let [pairs, trips] =
        [GoalKind::TransitionPairs, GoalKind::RoundTrips].map(|kind| kinds.contains(&kind));
    let is_abstract = model.charts.iter().any(|chart| chart.is_abstract);
    let (mut prepared, mut wishes) = (Cow::Borrowed(model), Wishes::default());
    let inferred = inferred_transitions(model);
    if inferred > limits::NAMED_GOALS {
        let needs_them = |kind: &&GoalKind| kind.is_about_states() && **kind != GoalKind::States;
        wishes.omitted.extend(kinds.iter().find(needs_them).map(|kind| (*kind, inferred)));
        return (prepared, wishes);
    }
    if is_abstract && kinds.iter().any(|kind| kind.is_about_states()) {
        prepared = Cow::Owned(inferred::with_transitions(model));
    }
    if (pairs || trips) && !model.charts.is_empty() {
        let facts = (trips || is_abstract).then(|| survey(model, sources, options).transitions);
        let fact = |id: mbtgen_core::model::TransitionId| facts.as_ref().map(|facts| &facts[id.0]);
        let (all, copy) = (Vec::from_iter(prepared.transition_ids()), prepared.to_mut());
        if pairs {
            let possible =
                all.iter().copied().filter(|id| !matches!(fact(*id), Some(Fact::Never(_))));
            ghosts::add_pairs(copy, &Vec::from_iter(possible), &mut wishes);
        }
        if trips {
            let seen = all.iter().copied().filter(|id| matches!(fact(*id), Some(Fact::Seen(_))));
            ghosts::add_round_trips(copy, &Vec::from_iter(seen), &mut wishes);
        }
    }
    let [sneaks, mutants] =
        [GoalKind::SneakPaths, GoalKind::Mutants].map(|kind| kinds.contains(&kind));
    if (sneaks || mutants) && !model.clock.timers.is_empty() {
        let stopped = leftovers::add_stopped_timers(prepared.to_mut(), &mut wishes);
        if mutants {
            slips::add_timer_slips(model, &stopped, options, &mut wishes);
        }
    }
    if sneaks && leftovers::losses(model).next().is_some() {
        leftovers::add_stale_calls(prepared.to_mut(), &mut wishes);
    }
    if mutants {
        slips::add_resuming_slips(&mut prepared, options, &mut wishes);
    }
    (prepared, wishes)
}

/// Any operation might lead from any abstract state to any other.
fn inferred_transitions(model: &Model) -> usize {
    let charts = model.charts.iter().filter(|chart| chart.is_abstract);
    charts.map(|chart| model.leaves(chart.root).count().pow(2) * model.operations.len()).sum()
}

/// There are tests if all goals are about states, and the graph meets all that the search has met.
pub(crate) fn toured(stepper: &Stepper<'_>, reached: &Reached<'_>) -> Option<Vec<Plan>> {
    let graph = &reached.graph;
    let mut asked = stepper.catalogue.goals.iter().filter(|goal| goal.is_asked);
    let is_about_states = asked.all(|goal| goal.kind.is_about_states());
    // A system that picks otherwise than planned would miss the rest of a tour.
    if graph.nodes.is_empty()
        || stepper.plain.has_picks()
        || !is_about_states
        || !reached.faults().is_empty()
        || reached.witnesses().iter().any(|(goal, _)| !graph.meeting.contains_key(goal))
    {
        return None;
    }
    let tour = graph.tour(stepper.matcher.most_steps);
    // A tour of a part of the graph cannot leave that part, and so may start over too often.
    let witnesses = graph.meeting.keys().filter_map(|goal| Some((*goal, graph.witness(*goal)?)));
    let packed = (!graph.is_whole)
        .then(|| pack::pack(stepper, witnesses.collect(), stepper.budget.share(80)));
    let cost = |plans: &Vec<Plan>| plans.iter().map(|plan| plan.calls.len() + 1).sum::<usize>();
    let (mut plans, mut judge) =
        ([tour].into_iter().chain(packed).min_by_key(cost)?, Trimmer::new(stepper));
    for plan in &mut plans {
        let varied = with_other_values(stepper.plain, &plan.calls);
        if varied != plan.calls && judge.met(&varied, &plan.goals).len() == plan.goals.len() {
            plan.calls = varied;
        }
    }
    Some(plans)
}

/// Equal arguments would hide a system that mixes them up, so the graph's plain values are counted up.
fn with_other_values(model: &Model, calls: &[Call]) -> Vec<Call> {
    let (mut calls, mut counts) = (calls.to_vec(), 1..);
    for call in &mut calls {
        for (value, parameter) in call.arguments.iter_mut().zip(&model[call.operation].parameters) {
            let is_plain = plain_value(&parameter.domain) == *value;
            match parameter.domain {
                Domain::Integer if is_plain => *value = Value::integer(counts.next().unwrap_or(1)),
                Domain::String if is_plain => {
                    *value =
                        Value::string(format!("{}{}", parameter.name, counts.next().unwrap_or(1)))
                }
                _ => {}
            }
        }
    }
    calls
}
