//! Follows how rounding errors grow from step to step.
//!
//! An error that is harmless where it arises can be multiplied later: `deposit(999.1) ; withdraw(999)`
//! leaves 0.1 with the error of 999.1, and each `interest` then enlarges it. So the calls also run on a
//! twin of the state, whose Reals are put off by a little more than binary64 would.

use dashu_base::Approximation;
use dashu_ratio::RBig;

use crate::interpret::{self, Call, Response, Step};
use crate::model::hypothesis::Oracle as Rules;
use crate::model::{Kind, Model, State, Value};
use crate::oracle::compare::agree;

/// How far a Real that binary64 cannot hold is put off, as a share of its size.
const NUDGE: f64 = 4.0 * f64::EPSILON;

#[derive(Clone)]
pub struct Drift {
    exact: State,
    twin: State,
}

impl Drift {
    pub fn none(state: &State) -> Self {
        Self { exact: state.clone(), twin: state.clone() }
    }

    /// There is none if the errors so far would show in the step's answer.
    pub fn after(
        &self,
        (model, rules): (&Model, &Rules),
        state: &State,
        (call, step): (&Call, &Step),
    ) -> Option<Self> {
        // After a pick that was not the planned one, the twin belongs to another state.
        let before = if *state == self.exact { &self.twin } else { state };
        // As a mutant's, the twin's step need not keep the invariants to the last bit.
        let mut twin = match interpret::mutant_step(model, before, call, &[], step.work) {
            Ok(twin_step) if twin_step.response != Response::Unassumed => {
                let seen = match twin_step.response {
                    Response::Accepted(output) => Response::Accepted(output.observable(rules)),
                    other => other,
                };
                if !agree(model, rules, call.operation, &step.response, &seen) {
                    return None;
                }
                twin_step.state
            }
            _ => step.state.clone(),
        };
        for id in twin.unshared(before) {
            for (position, field) in twin.object_mut(id).fields.iter_mut().enumerate() {
                // Fields get different shares, or their errors would cancel in a difference.
                *field = nudged(field, NUDGE * (1 + position % 4) as f64);
            }
        }
        Some(Self { exact: step.state.clone(), twin })
    }
}

/// The elements of a Set and the keys of a Map stay, since they are looked up and not computed with.
fn nudged(value: &Value, share: f64) -> Value {
    match value {
        Value::Fraction(number) => match number.to_f64() {
            Approximation::Inexact(near, _) => RBig::try_from(near + near.abs() * share)
                .map_or_else(|_| value.clone(), Value::number),
            Approximation::Exact(_) => value.clone(),
        },
        Value::Tuple(fields) => Value::tuple(fields.iter().map(|(name, field)| {
            let field = if &**name == "key" { field.clone() } else { nudged(field, share) };
            (name.clone(), field)
        })),
        Value::Collection(collection) if matches!(collection.kind, Kind::Sequence | Kind::Map) => {
            let items = collection.items.iter().map(|item| nudged(item, share));
            Value::of_distinct(collection.kind, items)
        }
        _ => value.clone(),
    }
}
