//! A drinks machine with three taps. Of the orders that its spec allows, it always takes one: it pours
//! before it gives change, and it refills from the last tap to the first.

const MOST_COINS: u8 = 3;
const CUPS_IN_A_TAP: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tap {
    Water,
    Tea,
    Coffee,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    CoinRejected,
    Change(u8),
    CoinsMissing(u8),
    SoldOut,
    Poured(Tap),
    Refilled(Tap),
}

pub struct Machine {
    coins: u8,
    cups: [u8; 3],
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            coins: 0,
            cups: [CUPS_IN_A_TAP; 3],
        }
    }
}

impl Machine {
    pub fn offer_coin(&mut self) -> Option<Event> {
        if self.coins >= MOST_COINS {
            return Some(Event::CoinRejected);
        }
        self.coins += 1;
        None
    }

    pub fn refund(&mut self) -> Option<Event> {
        let coins = std::mem::take(&mut self.coins);
        (coins > 0).then_some(Event::Change(coins))
    }

    pub fn sell(&mut self, tap: Tap) -> Vec<Event> {
        let price = if tap == Tap::Coffee { 2 } else { 1 };
        if self.cups[tap as usize] == 0 {
            return vec![Event::SoldOut];
        }
        if self.coins < price {
            return vec![Event::CoinsMissing(price - self.coins)];
        }
        self.coins -= price;
        self.cups[tap as usize] -= 1;
        [Event::Poured(tap)]
            .into_iter()
            .chain(self.refund())
            .collect()
    }

    pub fn service(&mut self) -> Vec<Event> {
        let mut refilled = Vec::new();
        for tap in [Tap::Coffee, Tap::Tea, Tap::Water] {
            let cups = &mut self.cups[tap as usize];
            if *cups == 0 {
                *cups = CUPS_IN_A_TAP;
                refilled.push(Event::Refilled(tap));
            }
        }
        refilled
    }
}
