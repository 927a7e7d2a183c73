//! Connects the generated tests to the machine in `examples/vending-tokio`.

use tokio::runtime::Builder;
use vending_tokio::{Input, Output, Panel};

use super::interface::*;

struct System(Panel);

/// Each test has a runtime of its own, so no task outlives it.
pub fn start() -> impl Driver {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let system = runtime.block_on(async { System(Panel::switch_on()) });
    asynchronous::blocking_on(system, move |operation| runtime.block_on(operation))
}

impl asynchronous::Driver for System {
    async fn insert_coin(&mut self) -> Answer {
        self.enter(Input::Coin).await
    }

    async fn select_drink(&mut self, drink: Drink) -> Answer {
        match drink {
            Drink::Water => self.enter(Input::Water).await,
            Drink::Coke => self.enter(Input::Coke).await,
        }
    }
}

impl System {
    async fn enter(&self, input: Input) -> Answer {
        let outputs = self.0.enter(input).await.expect("the controller stopped");
        let messages = outputs.into_iter().map(message);
        Ok(messages.fold(Reply::new(), Reply::emit))
    }
}

fn message(output: Output) -> Message {
    let give = |drink| Message::GiveDrink { drink };
    match output {
        Output::Credited => Message::AcceptCoin,
        Output::CreditTooLow => Message::NotEnoughMoney,
        Output::Water => give(Drink::Water),
        Output::Coke => give(Drink::Coke),
        Output::Coins(count) => Message::GiveChange {
            amount: count.into(),
        },
    }
}
