//! The calculator of `examples/calculator`.

use peers::answer::Answer;
use peers::models::calculator::Call;
use peers::replay::System;
use serde_json::json;

use super::calculator_example::{Calculator, Overflow, Register};

pub fn start() -> System<Call> {
    let mut calculator = Calculator::default();
    Box::new(move |call| match *call {
        Call::Add { x, y } => match Register::keyed_in(x).plus(Register::keyed_in(y)) {
            Ok(sum) => Answer::message_with("display", json!({ "value": sum.shown() })),
            Err(Overflow) => Answer::message("overflow"),
        },
        Call::MemoryPlus { x } => match calculator.add_to_memory(Register::keyed_in(x)) {
            Ok(()) => Answer::accepted(),
            Err(Overflow) => Answer::message("overflow"),
        },
        Call::Recall => Answer::returning(calculator.memory().shown()),
    })
}
