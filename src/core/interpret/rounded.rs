//! Runs a step as a system might that computes in binary64, with every error at its worst.
//!
//! The exact `0.1 + 0.2` is 0.3. Here it is a few units in the last place above 0.3, or below.

use dashu_base::Approximation;
use dashu_ratio::RBig;

use super::{Call, Faulty, Machine, Mode, Step};
use crate::model::{Decomposition, Model, Primitive, State, Value};

/// How far an inexact result is put off, as a share of the numbers that it comes from.
const ERROR: f64 = 2.0 * f64::EPSILON;

#[derive(Clone, Copy)]
pub enum Direction {
    Up,
    Down,
}

/// It checks no `assume` and no invariant, which need not hold to the last bit.
pub fn rounded_step(model: &Model, state: &State, call: &Call, way: Direction) -> Faulty<Step> {
    let mut machine = Machine::new(model, state, &call.arguments);
    machine.mode = Mode::Rounded(way);
    machine.step(call, Decomposition::None)
}

/// The result stays as it is if binary64 holds it and its operands, or if it is no arithmetic.
pub(super) fn rounded(
    primitive: &Primitive,
    operands: &[Value],
    result: Value,
    direction: Direction,
) -> Value {
    let is_inexact = |value: &Value| match value {
        Value::Fraction(number) => matches!(number.to_f64(), Approximation::Inexact(..)),
        _ => false,
    };
    let near = |value: &Value| value.as_rational().map_or(0.0, |number| number.to_f64().value());
    let is_neutral = |value: &Value, neutral: i32| *value == Value::integer(neutral);
    let size = match (primitive, operands) {
        (Primitive::Add | Primitive::Subtract, [a, b])
            if !is_neutral(a, 0) && !is_neutral(b, 0) =>
        {
            near(a).abs().max(near(b).abs())
        }
        (Primitive::Multiply | Primitive::Divide, [_, b]) if !is_neutral(b, 1) => {
            near(&result).abs()
        }
        _ => return result,
    };
    if result.is_invalid() || !operands.iter().chain([&result]).any(is_inexact) {
        return result;
    }
    let off = match direction {
        Direction::Up => near(&result) + size * ERROR,
        Direction::Down => near(&result) - size * ERROR,
    };
    RBig::try_from(off).map_or(result, Value::number)
}
