//! Follows rounding errors from step to step, on two twins of the state: one errs upwards, one downwards.
//!
//! An error that is harmless where it arises can show later. `deposit(999.1) ; withdraw(999)` leaves 0.1
//! with the error of 999.1, which each `interest` then enlarges. And any error shows in a `toString`, or
//! where a Set is asked for a Real.

use mbtgen_core::interpret::{self, Call, Direction, Response, Step};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Decomposition, Domain, Model, State};
use mbtgen_suite::compare::agree;

#[derive(Clone)]
pub struct Drift {
    exact: State,
    up: State,
    down: State,
}

impl Drift {
    pub fn none(state: &State) -> Self {
        Self { exact: state.clone(), up: state.clone(), down: state.clone() }
    }

    /// There is none if a twin answers otherwise than the model does in this step from this state.
    pub fn after(
        &self,
        (model, rules): (&Model, &Rules),
        state: &State,
        (call, step): (&Call, &Step),
    ) -> Option<Self> {
        // A test keeps off the borders even for a system that is held to a stricter tolerance.
        let tolerance = rules.tolerance.max(Rules::default().tolerance);
        let rules = &Rules { tolerance, ..rules.clone() };
        let twin_after = |twin: &State, direction| {
            // After a pick that was not the planned one, the twins belong to another state.
            let before = if *state == self.exact { twin } else { state };
            let Ok(rounded) = interpret::rounded_step(model, before, call, direction) else {
                return Some(step.state.clone());
            };
            let seen = match rounded.response {
                // The oracle lets a Real pick miss its condition by the tolerance.
                Response::Unassumed if picks_a_real(model, call) => {
                    return Some(step.state.clone());
                }
                Response::Accepted(output) => Response::Accepted(output.observable(rules)),
                other => other,
            };
            agree(model, rules, call.operation, &step.response, &seen).then_some(rounded.state)
        };
        Some(Self {
            exact: step.state.clone(),
            up: twin_after(&self.up, Direction::Up)?,
            down: twin_after(&self.down, Direction::Down)?,
        })
    }
}

/// Whether a rounding error could change some answer to these calls.
pub fn may_round_apart(model: &Model, rules: &Rules, calls: &[Call]) -> bool {
    let mut drift = Drift::none(&model.initial);
    for call in calls {
        let state = drift.exact.clone();
        let Ok(step) = interpret::step(model, &state, call, Decomposition::None) else { break };
        match drift.after((model, rules), &state, (call, &step)) {
            Some(after) => drift = after,
            None => return true,
        }
    }
    false
}

pub fn computes_reals(model: &Model) -> bool {
    let mut has_reals = false;
    for expr in model.operations.iter().flat_map(|operation| operation.expressions()) {
        model.walk_with_defs(expr, &mut |part| {
            has_reals |=
                part.written.as_ref().is_some_and(|written| written.domain == Domain::Real);
        });
    }
    has_reals
}

fn picks_a_real(model: &Model, call: &Call) -> bool {
    let picks = &model[call.operation].picks;
    picks.iter().any(|pick| pick.input.domain.contains(&|part| *part == Domain::Real))
}
