//! The vending machine, with more coins than presses so that change is due.

use std::ops::RangeInclusive;

use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Model;
use crate::answer::Answer;

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "op", rename_all = "camelCase")]
pub enum Call {
    InsertCoin,
    SelectDrink { drink: Drink },
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Drink {
    Water,
    Coke,
}

#[derive(Clone, Debug, Default)]
pub struct Machine {
    coins: i64,
}

impl Model for Machine {
    type Call = Call;

    const NAME: &str = "vending";
    const SPEC: &str = "specs/vending.spec";
    const LENGTHS: RangeInclusive<usize> = 1..=20;

    fn calls(&self) -> BoxedStrategy<Call> {
        prop_oneof![
            3 => Just(Call::InsertCoin),
            1 => Just(Call::SelectDrink { drink: Drink::Water }),
            1 => Just(Call::SelectDrink { drink: Drink::Coke }),
        ]
        .boxed()
    }

    fn answer(&mut self, call: &Call) -> Answer {
        let Call::SelectDrink { drink } = call else {
            self.coins += 1;
            return Answer::message("acceptCoin");
        };
        let price = match drink {
            Drink::Water => 1,
            Drink::Coke => 2,
        };
        let change = self.coins - price;
        if change < 0 {
            return Answer::message("notEnoughMoney");
        }
        self.coins = 0;
        let sold = Answer::message_with("giveDrink", json!({ "drink": drink }));
        if change > 0 { sold.and("giveChange", json!({ "amount": change })) } else { sold }
    }
}
