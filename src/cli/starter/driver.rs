//! Connects the generated tests to the system. This file is yours: mbtgen keeps it.

use super::interface::*;
use wallet::Wallet;

/// Gives each test a system of its own, in the spec's initial state.
pub fn start() -> impl Driver {
    Wallet::default()
}

impl Driver for Wallet {
    fn deposit(&mut self, amount: i64) -> Answer {
        match Wallet::deposit(self, amount) {
            true => Ok(Reply::new()),
            false => Err(Refused),
        }
    }

    fn withdraw(&mut self, amount: i64) -> Answer {
        match Wallet::withdraw(self, amount) {
            true => Ok(Reply::new()),
            false => Ok(Reply::new().emit(Message::Declined)),
        }
    }

    fn balance(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.balance))
    }
}
