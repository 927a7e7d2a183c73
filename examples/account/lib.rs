//! A bank account with an overdraft. `specs/account.spec` says what it must do.

const OVERDRAFT: i64 = 100;

#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    Closed,
    NotClosed,
    NotSettled,
    Overdrawn,
    OverLimit,
}

pub enum Account {
    Open { balance: i64 },
    Closed,
}

impl Default for Account {
    fn default() -> Self {
        Self::Open { balance: 0 }
    }
}

impl Account {
    /// Gives the new balance.
    pub fn pay_in(&mut self, amount: u32) -> Result<i64, Error> {
        let balance = self.balance_mut()?;
        *balance += i64::from(amount);
        Ok(*balance)
    }

    /// Gives the new balance.
    pub fn pay_out(&mut self, amount: u32) -> Result<i64, Error> {
        let balance = self.balance_mut()?;
        if balance.is_negative() {
            return Err(Error::Overdrawn);
        }
        let rest = *balance - i64::from(amount);
        if rest < -OVERDRAFT {
            return Err(Error::OverLimit);
        }
        *balance = rest;
        Ok(rest)
    }

    pub fn close(&mut self) -> Result<(), Error> {
        if *self.balance_mut()? != 0 {
            return Err(Error::NotSettled);
        }
        *self = Self::Closed;
        Ok(())
    }

    pub fn reopen(&mut self) -> Result<(), Error> {
        if !matches!(self, Self::Closed) {
            return Err(Error::NotClosed);
        }
        *self = Self::default();
        Ok(())
    }

    fn balance_mut(&mut self) -> Result<&mut i64, Error> {
        match self {
            Self::Open { balance } => Ok(balance),
            Self::Closed => Err(Error::Closed),
        }
    }
}
