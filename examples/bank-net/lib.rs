//! A bank with two accounts. `specs/bank_net.spec` says what it must do.

const CEILING: u32 = 20;

#[derive(Clone, Copy)]
struct Account {
    cents: u32,
    pin: u8,
}

pub struct Bank {
    accounts: [Account; 2],
}

impl Default for Bank {
    fn default() -> Self {
        Self {
            accounts: [1, 2].map(|pin| Account { cents: 0, pin }),
        }
    }
}

impl Bank {
    pub fn balance(&self, number: usize, pin: u8) -> Option<u32> {
        let account = self.accounts[number];
        (account.pin == pin).then_some(account.cents)
    }

    pub fn deposit(&mut self, number: usize, cents: u32) -> Option<()> {
        let sum = self.accounts[number].cents + cents;
        (sum <= CEILING).then(|| self.accounts[number].cents = sum)
    }

    pub fn withdraw(&mut self, number: usize, pin: u8, cents: u32) -> Option<()> {
        self.accounts[number].cents = self.balance(number, pin)?.checked_sub(cents)?;
        Some(())
    }

    pub fn transfer(&mut self, from: usize, pin: u8, to: usize, cents: u32) -> Option<()> {
        if from == to {
            return None;
        }
        let before = self.accounts;
        self.withdraw(from, pin, cents)?;
        self.deposit(to, cents).or_else(|| {
            self.accounts = before;
            None
        })
    }

    pub fn change_pin(&mut self, number: usize, old: u8, fresh: u8) -> Option<()> {
        self.balance(number, old)?;
        self.accounts[number].pin = fresh;
        Some(())
    }
}
