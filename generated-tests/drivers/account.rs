//! Connects the generated tests to the account in `examples/account`.

#[path = "../../examples/account/lib.rs"]
mod account;

use super::interface::*;
use account::Account;

pub fn start() -> impl Driver {
    Account::default()
}

impl Driver for Account {
    fn deposit(&mut self, amount: i64) -> Answer<i64> {
        let balance = self.pay_in(amount.try_into().unwrap());
        balance.map(Reply::returning).or(Err(Refused))
    }

    fn withdraw(&mut self, amount: i64) -> Answer<i64> {
        let balance = self.pay_out(amount.try_into().unwrap());
        balance.map(Reply::returning).or(Err(Refused))
    }

    fn close(&mut self) -> Answer {
        Account::close(self).or(Err(Refused))?;
        Ok(Reply::new())
    }

    fn reopen(&mut self) -> Answer {
        Account::reopen(self).or(Err(Refused))?;
        Ok(Reply::new())
    }
}
