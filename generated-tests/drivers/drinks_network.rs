//! Connects the generated tests to the machine in `examples/drinks-network`.

#[path = "../../examples/drinks-network/lib.rs"]
mod machine;

use super::interface::*;
use machine::{Event, Machine, Tap};

pub fn start() -> impl Driver {
    Machine::default()
}

fn drink(tap: Tap) -> Drink {
    match tap {
        Tap::Water => Drink::Water,
        Tap::Tea => Drink::Tea,
        Tap::Coffee => Drink::Coffee,
    }
}

fn report(events: impl IntoIterator<Item = Event>) -> Answer {
    let messages = events.into_iter().map(|event| match event {
        Event::CoinRejected => Message::RejectCoin,
        Event::Change(count) => Message::ReturnCoins {
            count: count.into(),
        },
        Event::CoinsMissing(count) => Message::AskForCoins {
            count: count.into(),
        },
        Event::SoldOut => Message::ShowSoldOut,
        Event::Poured(tap) => Message::Pour { drink: drink(tap) },
        Event::Refilled(tap) => Message::Refilled { drink: drink(tap) },
    });
    Ok(messages.fold(Reply::new(), Reply::emit))
}

impl Driver for Machine {
    fn insert(&mut self) -> Answer {
        report(self.offer_coin())
    }

    fn cancel(&mut self) -> Answer {
        report([self.refund().ok_or(Refused)?])
    }

    fn press(&mut self, drink: Drink) -> Answer {
        report(self.sell(match drink {
            Drink::Water => Tap::Water,
            Drink::Tea => Tap::Tea,
            Drink::Coffee => Tap::Coffee,
        }))
    }

    fn visit(&mut self) -> Answer {
        report(self.service())
    }
}
