//! Connects the generated tests to the bank in `examples/bank-net`.

#[path = "../../examples/bank-net/lib.rs"]
mod bank;

use super::interface::*;
use bank::Bank;

pub fn start() -> impl Driver {
    Bank::default()
}

impl Driver for Bank {
    fn add_money(&mut self, holder: Holder, amount: i64) -> Answer {
        self.deposit(holder as usize, amount as u32)
            .ok_or(Refused)?;
        Ok(Reply::new())
    }

    fn withdraw(&mut self, holder: Holder, code: i64, amount: i64) -> Answer {
        self.withdraw(holder as usize, code as u8, amount as u32)
            .ok_or(Refused)?;
        Ok(Reply::new().emit(Message::PayOut { amount }))
    }

    fn transfer(&mut self, from: Holder, code: i64, to: Holder, amount: i64) -> Answer {
        self.transfer(from as usize, code as u8, to as usize, amount as u32)
            .ok_or(Refused)?;
        Ok(Reply::new())
    }

    fn change_pin(&mut self, holder: Holder, old: i64, fresh: i64) -> Answer {
        self.change_pin(holder as usize, old as u8, fresh as u8)
            .ok_or(Refused)?;
        Ok(Reply::new())
    }

    fn balance_of(&mut self, holder: Holder, code: i64) -> Answer<i64> {
        Ok(Reply::returning(
            self.balance(holder as usize, code as u8)
                .ok_or(Refused)?
                .into(),
        ))
    }
}
