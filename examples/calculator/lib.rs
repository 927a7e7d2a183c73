//! A pocket calculator that adds digit by digit. `specs/calculator.spec` says what it must do.

/// Eight decimal digits, the least significant first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Register([u8; 8]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overflow;

#[derive(Default)]
pub struct Calculator {
    memory: Register,
}

impl Register {
    /// Digits beyond the eighth are lost.
    pub fn keyed_in(mut number: i64) -> Self {
        Self(std::array::from_fn(|_| {
            let digit = number % 10;
            number /= 10;
            digit as u8
        }))
    }

    pub fn shown(self) -> i64 {
        let digits = self.0.into_iter().rev();
        digits.fold(0, |number, digit| number * 10 + i64::from(digit))
    }

    pub fn plus(mut self, other: Self) -> Result<Self, Overflow> {
        let mut carry = 0;
        for (digit, added) in self.0.iter_mut().zip(other.0) {
            let sum = *digit + added + carry;
            (carry, *digit) = (sum / 10, sum % 10);
        }
        if carry == 0 { Ok(self) } else { Err(Overflow) }
    }
}

impl Calculator {
    pub fn add_to_memory(&mut self, number: Register) -> Result<(), Overflow> {
        self.memory = self.memory.plus(number)?;
        Ok(())
    }

    pub fn memory(&self) -> Register {
        self.memory
    }
}
