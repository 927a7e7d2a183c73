//! A drinks machine. `specs/drinks_machine.spec` says what it must do.
//!
//! The spec's signals stay inside the system, so plain calls may stand for them.

const ESCROW_SIZE: u32 = 3;
const CUPS: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Button {
    Tea,
    Coffee,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Sale {
    Poured { drink: Button, change: u32 },
    Short { missing: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tray {
    Ready,
    Occupied,
    OutOfCups,
}

pub struct Machine {
    escrow: u32,
    cups: u32,
    tray: Tray,
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            escrow: 0,
            cups: CUPS,
            tray: Tray::Ready,
        }
    }
}

impl Machine {
    /// Tells whether the coin was kept.
    pub fn offer_coin(&mut self, is_genuine: bool) -> bool {
        let keeps = is_genuine && self.escrow < ESCROW_SIZE;
        self.escrow += u32::from(keeps);
        keeps
    }

    /// Gives back the coins that it holds.
    pub fn refund(&mut self) -> u32 {
        std::mem::take(&mut self.escrow)
    }

    /// The buttons are dead unless the tray is ready.
    pub fn choose(&mut self, drink: Button) -> Option<Sale> {
        if self.tray != Tray::Ready {
            return None;
        }
        let price = match drink {
            Button::Tea => 1,
            Button::Coffee => 2,
        };
        if self.escrow < price {
            let missing = price - self.escrow;
            return Some(Sale::Short { missing });
        }
        let change = self.refund() - price;
        self.cups -= 1;
        self.tray = Tray::Occupied;
        Some(Sale::Poured { drink, change })
    }

    /// Gives the state that the tray is left in, if there was a cup to take.
    pub fn clear_tray(&mut self) -> Option<Tray> {
        if self.tray != Tray::Occupied {
            return None;
        }
        self.tray = match self.cups {
            0 => Tray::OutOfCups,
            _ => Tray::Ready,
        };
        Some(self.tray)
    }

    /// Tells whether the cups were loaded: the door opens only once they have run out.
    pub fn load_cups(&mut self) -> bool {
        if self.tray != Tray::OutOfCups {
            return false;
        }
        self.cups = CUPS;
        self.tray = Tray::Ready;
        true
    }
}
