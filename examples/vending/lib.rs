//! A drink vending machine. `specs/vending.spec` says what it must do.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Button {
    Water,
    Coke,
}

#[derive(Default)]
pub struct Machine {
    credit: u32,
}

impl Machine {
    pub fn take_coin(&mut self) {
        self.credit += 1;
    }

    /// Sells the drink and gives the coins that are left over, unless the credit is too low.
    pub fn press(&mut self, button: Button) -> Option<u32> {
        let price = match button {
            Button::Water => 1,
            Button::Coke => 2,
        };
        let change = self.credit.checked_sub(price)?;
        self.credit = 0;
        Some(change)
    }
}
