//! The calculator, with numbers that are small, anywhere, or on the border of an overflow.

use std::ops::RangeInclusive;

use proptest::prelude::*;
use serde::Deserialize;
use serde_json::json;

use super::Model;
use crate::answer::Answer;

const LARGEST: i64 = 99_999_999;

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "op", rename_all = "camelCase")]
pub enum Call {
    Add { x: i64, y: i64 },
    MemoryPlus { x: i64 },
    Recall,
}

#[derive(Clone, Debug, Default)]
pub struct Calculator {
    memory: i64,
}

fn addend_for(other: i64) -> impl Strategy<Value = i64> {
    let room = LARGEST - other;
    prop_oneof![0..100_i64, 0..=LARGEST, room..=LARGEST.min(room + 1)]
}

impl Model for Calculator {
    type Call = Call;

    const NAME: &str = "calculator";
    const SPEC: &str = "specs/calculator.spec";
    const LENGTHS: RangeInclusive<usize> = 1..=20;

    fn calls(&self) -> BoxedStrategy<Call> {
        let add_to = |x| addend_for(x).prop_map(move |y| Call::Add { x, y });
        prop_oneof![
            addend_for(0).prop_flat_map(add_to),
            addend_for(self.memory).prop_map(|x| Call::MemoryPlus { x }),
            Just(Call::Recall),
        ]
        .boxed()
    }

    fn answer(&mut self, call: &Call) -> Answer {
        match *call {
            Call::Add { x, y } if x + y <= LARGEST => {
                Answer::message_with("display", json!({ "value": x + y }))
            }
            Call::MemoryPlus { x } if self.memory + x <= LARGEST => {
                self.memory += x;
                Answer::accepted()
            }
            Call::Add { .. } | Call::MemoryPlus { .. } => Answer::message("overflow"),
            Call::Recall => Answer::returning(self.memory),
        }
    }
}
