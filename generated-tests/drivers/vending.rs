//! Connects the generated tests to the machine in `examples/vending`.

#[path = "../../examples/vending/lib.rs"]
mod machine;

use super::interface::*;
use machine::{Button, Machine};

pub fn start() -> impl Driver {
    Machine::default()
}

impl Driver for Machine {
    fn insert_coin(&mut self) -> Answer {
        self.take_coin();
        Ok(Reply::new().emit(Message::AcceptCoin))
    }

    fn select_drink(&mut self, drink: Drink) -> Answer {
        let button = match drink {
            Drink::Water => Button::Water,
            Drink::Coke => Button::Coke,
        };
        let sold = Reply::new().emit(Message::GiveDrink { drink });
        Ok(match self.press(button).map(i64::from) {
            None => Reply::new().emit(Message::NotEnoughMoney),
            Some(0) => sold,
            Some(amount) => sold.emit(Message::GiveChange { amount }),
        })
    }
}
