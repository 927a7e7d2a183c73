//! The machine of `examples/vending`.

use peers::answer::Answer;
use peers::models::vending::{Call, Drink};
use peers::replay::System;
use serde_json::json;

use super::vending_example::{Button, Machine};

pub fn start() -> System<Call> {
    let mut machine = Machine::default();
    Box::new(move |call| {
        let Call::SelectDrink { drink } = call else {
            machine.take_coin();
            return Answer::message("acceptCoin");
        };
        let button = match drink {
            Drink::Water => Button::Water,
            Drink::Coke => Button::Coke,
        };
        let sold = Answer::message_with("giveDrink", json!({ "drink": drink }));
        match machine.press(button) {
            None => Answer::message("notEnoughMoney"),
            Some(0) => sold,
            Some(amount) => sold.and("giveChange", json!({ "amount": amount })),
        }
    })
}
