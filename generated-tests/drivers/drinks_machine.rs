//! Connects the generated tests to the machine in `examples/drinks-machine`.

#[path = "../../examples/drinks-machine/lib.rs"]
mod machine;

use super::interface::*;
use machine::{Button, Machine, Sale, Tray};

pub fn start() -> impl Driver {
    Machine::default()
}

impl Driver for Machine {
    fn insert(&mut self, coin: Coin) -> Answer {
        if self.offer_coin(coin == Coin::Genuine) {
            Ok(Reply::new())
        } else {
            Ok(Reply::new().emit(Message::RejectCoin))
        }
    }

    fn cancel(&mut self) -> Answer {
        match self.refund().into() {
            0 => Err(Refused),
            count => Ok(Reply::new().emit(Message::ReturnCoins { count })),
        }
    }

    fn press(&mut self, drink: Drink) -> Answer {
        let button = match drink {
            Drink::Tea => Button::Tea,
            Drink::Coffee => Button::Coffee,
        };
        match self.choose(button).ok_or(Refused)? {
            Sale::Short { missing } => {
                let count = missing.into();
                Ok(Reply::new().emit(Message::AskForCoins { count }))
            }
            Sale::Poured { drink, change } => {
                let drink = match drink {
                    Button::Tea => Drink::Tea,
                    Button::Coffee => Drink::Coffee,
                };
                let reply = match change.into() {
                    0 => Reply::new(),
                    count => Reply::new().emit(Message::ReturnCoins { count }),
                };
                Ok(reply.emit(Message::Pour { drink }))
            }
        }
    }

    fn take_cup(&mut self) -> Answer {
        Ok(match self.clear_tray().ok_or(Refused)? {
            Tray::OutOfCups => Reply::new().emit(Message::ShowSoldOut),
            _ => Reply::new(),
        })
    }

    fn refill(&mut self) -> Answer {
        self.load_cups().then(Reply::new).ok_or(Refused)
    }
}
