//! Connects the generated tests to the calculator in `examples/calculator`.

#[path = "../../examples/calculator/lib.rs"]
mod calculator;

use super::interface::*;
use calculator::{Calculator, Overflow, Register};

pub fn start() -> impl Driver {
    Calculator::default()
}

impl Driver for Calculator {
    fn add(&mut self, x: i64, y: i64) -> Answer {
        let sum = Register::keyed_in(x).plus(Register::keyed_in(y));
        Ok(Reply::new().emit(match sum {
            Ok(sum) => Message::Display { value: sum.shown() },
            Err(Overflow) => Message::Overflow,
        }))
    }

    fn memory_plus(&mut self, x: i64) -> Answer {
        Ok(match self.add_to_memory(Register::keyed_in(x)) {
            Ok(()) => Reply::new(),
            Err(Overflow) => Reply::new().emit(Message::Overflow),
        })
    }

    fn recall(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.memory().shown()))
    }
}
