//! The calls with which the states of a chart are visited.
//!
//! A parameter of a small type takes all its values. Any other takes those that the guards name.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::charts::{likeliest_sneaks, sneaks_per_offer};
use crate::reach::Problem;
use crate::reach::graph::{Trial, Trials};
use mbtgen_core::finite::{calls_of, values_of};
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    Activity, AttributeId, Domain, Expr, ExprKind, Model, OperationId, Parameter, Slot, StateId,
    Value,
};

/// Of one operation, in one state.
const MOST_CALLS: usize = 256;
/// Where only some numbers are tried, a longer way is likely to count up what one step could add.
const DEEPEST_WITH_NUMBERS: usize = 10;

/// For the goals about states. There are none unless the state alone says which steps may follow, and what they meet.
pub fn trials(Problem { model, catalogue, matcher, .. }: &Problem<'_>) -> Option<Trials> {
    // Where timers race, the graph follows one of their orders.
    let is_followed = |id: OperationId| {
        model[id].picks.is_empty() || model.is_elapse(id) && model[id].only_orders_moves()
    };
    let suits_a_graph = !model.charts.is_empty()
        && matcher.scope.kinds.iter().any(|kind| kind.is_about_states())
        && matcher.is_free
        && matcher.bounds_only_length()
        && model.operation_ids().all(is_followed)
        && catalogue.real_borders.is_empty();
    if !suits_a_graph {
        return None;
    }
    let goals =
        Vec::from_iter(catalogue.asked().filter(|id| catalogue[*id].kind.is_about_states()));
    let needs_refusals = goals.iter().any(|id| catalogue[*id].kind == GoalKind::SneakPaths);
    let sneaks = if needs_refusals { sneaks_per_offer(model, matcher.scope.most_goals) } else { 0 };
    let is_sampled = |parameter: &Parameter| {
        matches!(parameter.domain.bare(), Domain::Integer | Domain::Range(..))
            && all_values(model, &parameter.domain).is_none()
    };
    let mut trials =
        Trials { goals, calls: Vec::new(), wait: None, are_all_calls: true, deepest: None };
    for id in model.operation_ids() {
        if model.is_elapse(id) {
            if matcher.scope.occurs[id.0] {
                trials.wait = Some(id);
                trials.are_all_calls = false;
            }
            continue;
        }
        if matcher.scope.occurs[id.0] {
            trials.calls.extend(trials_of(model, id, sneaks, &mut trials.are_all_calls));
        }
        if model[id].parameters.iter().any(is_sampled) {
            trials.deepest = Some(DEEPEST_WITH_NUMBERS);
        }
    }
    Some(trials)
}

fn being_in(model: &Model, state: StateId) -> Option<(AttributeId, Value)> {
    match model[state].activity {
        Activity::Holds(attribute, literal) => Some((attribute, Value::Literal(literal))),
        Activity::Always | Activity::Meets(_) => None,
    }
}

fn trials_of(
    model: &Model,
    id: OperationId,
    sneaks_per_offer: usize,
    is_exact: &mut bool,
) -> Vec<Trial> {
    let operation = &model[id];
    let senders = operation
        .actor
        .map_or(vec![Value::Null], |class| model.actors(class).map(Value::Object).collect());
    let mut trial = |guards: &[&Expr], only_where| {
        let mut code = guards.to_vec();
        code.extend(operation.pre.iter().chain(&operation.assume).map(|gate| &gate.condition));
        let choices = operation.parameters.iter().enumerate().map(|(slot, parameter)| {
            let all = all_values(model, &parameter.domain);
            *is_exact &= all.is_some();
            all.unwrap_or_else(|| samples(model, (Slot(slot), &parameter.domain), &code))
        });
        let calls = calls_of(id, &senders, &Vec::from_iter(choices), MOST_CALLS + 1);
        *is_exact &= calls.len() <= MOST_CALLS;
        Trial { calls, only_where }
    };
    let guards = || operation.offers.iter().flat_map(|offer| &offer.guards);
    let is_ruled_by_charts = !operation.offers.is_empty()
        && operation
            .offers
            .iter()
            .all(|offer| offer.machine.is_none() && !model[offer.chart].ignores_unhandled);
    let mut trials = Vec::new();
    if is_ruled_by_charts {
        trials.extend(
            guards().map(|(id, guard)| {
                trial(&Vec::from_iter(guard), being_in(model, model[*id].source))
            }),
        );
    }
    let all_guards = Vec::from_iter(guards().filter_map(|each| each.1.as_ref()));
    if !is_ruled_by_charts || sneaks_per_offer == usize::MAX {
        trials.push(trial(&all_guards, None));
    } else if sneaks_per_offer > 0 {
        for offer in &operation.offers {
            let leaves = likeliest_sneaks(model, id, offer, sneaks_per_offer).into_iter();
            trials.extend(leaves.map(|leaf| trial(&all_guards, being_in(model, leaf))));
        }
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
            is_about_it |= matches!(part.kind, ExprKind::Local(read) if read == slot)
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
    if all.is_empty() && domain.suits(&plain, model) {
        all.insert(plain);
    }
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
