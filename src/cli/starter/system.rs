/// The system under test.
#[derive(Default)]
pub struct Wallet {
    pub balance: i64,
}

impl Wallet {
    pub fn deposit(&mut self, amount: i64) -> bool {
        let is_allowed = (1..=1000).contains(&amount);
        if is_allowed {
            self.balance += amount;
        }
        is_allowed
    }

    pub fn withdraw(&mut self, amount: i64) -> bool {
        let is_covered = amount <= self.balance;
        if is_covered {
            self.balance -= amount;
        }
        is_covered
    }
}
