//! Rules out goals of a network whose states of rest are few, though the orders of its moves are not.
//!
//! Every call is made from every state, in every order of moves. A goal is infeasible if its probe
//! never has the value that it wants.

use rustc_hash::FxHashSet;

use crate::reach::catalogue::{Aim, GoalId};
use crate::reach::live::Live;
use crate::reach::trace::Stepper;
use mbtgen_core::finite::all_calls;
use mbtgen_core::interpret::{self, Call, Probing, Response};
use mbtgen_core::model::{Model, Value};
use mbtgen_core::state_space::StateKey;

const MOST_CALLS: usize = 200;

/// The goals that no step meets, and the number of states. There is nothing for other models, or if the
/// work runs out.
pub fn visit_network(
    stepper: &Stepper<'_>,
    goals: &[GoalId],
    mut work: u64,
) -> Option<(Vec<GoalId>, usize)> {
    let Stepper { catalogue, plain, budget, phase, .. } = *stepper;
    let mut unmet = goals.to_vec();
    unmet.retain(|id| catalogue[*id].is_asked && matches!(catalogue[*id].aim, Aim::Measure(..)));
    let calls = calls_of_network(plain).filter(|_| !unmet.is_empty())?;
    let mut live = Live::none(catalogue);
    live.set(catalogue, &unmet, true);
    let mut seen = FxHashSet::from_iter([StateKey::of(plain, &plain.initial)]);
    let mut pending = vec![plain.initial.clone()];
    while let Some(state) = pending.pop() {
        for call in &calls {
            let mut probing = Probing { demand: live.demand(call.operation), ..Probing::default() };
            let found = interpret::interleavings(
                &catalogue.model,
                (&state, call),
                &mut probing,
                work as usize,
            );
            let spent = budget.charge_steps(phase, 1, found.work + probing.probe_work);
            work = work.checked_sub(spent).filter(|_| found.is_complete)?;
            let notes = FxHashSet::from_iter(probing.notes);
            unmet.retain(|goal| match &catalogue[*goal].aim {
                Aim::Measure(probe, wanted) => {
                    !notes.iter().any(|note| note.0 == *probe && wanted.distance(&note.1) == 0.0)
                }
                _ => false,
            });
            if unmet.is_empty() {
                return None;
            }
            for (_, step) in found.steps {
                let is_accepted = matches!(step.response, Response::Accepted(_));
                if is_accepted && seen.insert(StateKey::of(plain, &step.state)) {
                    pending.push(step.state);
                }
            }
        }
    }
    Some((unmet, seen.len()))
}

/// Without their picks.
fn calls_of_network(model: &Model) -> Option<Vec<Call>> {
    let is_network = model.has_picks()
        && model.operations.iter().all(|each| each.picks.is_empty() || each.only_orders_moves());
    if !is_network {
        return None;
    }
    let calls = all_calls(model, model.operation_ids(), |_| Some(vec![Value::Null]), MOST_CALLS)?;
    Some(calls.iter().map(|call| call.without_picks(model)).collect())
}
