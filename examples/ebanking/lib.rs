//! An online bank with a login in two steps. `specs/ebanking.spec` says what it must do.

use std::collections::HashMap;

const PASSWORD_TRIES: u32 = 3;
const CHALLENGE_TRIES: u32 = 5;
const PAYMENT_LIMIT: i64 = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The request makes no sense at this point of the session.
    Forbidden,
    UnknownUser,
    UserBlocked,
    WrongPassword,
    WrongAnswer,
    PaymentRejected,
    BadBeneficiary,
}

#[derive(Default)]
pub struct Bank {
    customers: HashMap<String, Customer>,
    accounts: HashMap<String, Account>,
}

/// One visitor's progress through the site.
#[derive(Clone, Default)]
pub struct Session(Phase);

#[derive(Clone, Default)]
enum Phase {
    #[default]
    Anonymous,
    AwaitingPassword(String),
    AwaitingAnswer(String),
    Inside {
        user: String,
        draft: Option<Draft>,
    },
}

#[derive(Clone)]
struct Draft {
    source: String,
    amount: i64,
}

struct Customer {
    password: String,
    card: Vec<i64>,
    /// The place on the card that the next challenge asks for.
    cursor: usize,
    password_misses: u32,
    challenge_misses: u32,
}

struct Account {
    owner: String,
    balance: i64,
}

impl Customer {
    fn is_blocked(&self) -> bool {
        self.password_misses >= PASSWORD_TRIES || self.challenge_misses >= CHALLENGE_TRIES
    }
}

impl Bank {
    pub fn enrol(&mut self, name: &str, password: &str, card: &[i64]) {
        let customer = Customer {
            password: password.to_owned(),
            card: card.to_vec(),
            cursor: 0,
            password_misses: 0,
            challenge_misses: 0,
        };
        self.customers.insert(name.to_owned(), customer);
    }

    pub fn open_account(&mut self, number: &str, owner: &str, balance: i64) {
        let owner = owner.to_owned();
        self.accounts
            .insert(number.to_owned(), Account { owner, balance });
    }

    pub fn identify(&self, session: &mut Session, name: &str) -> Result<(), Error> {
        let Phase::Anonymous = session.0 else {
            return Err(Error::Forbidden);
        };
        let customer = self.customers.get(name).ok_or(Error::UnknownUser)?;
        if customer.is_blocked() {
            return Err(Error::UserBlocked);
        }
        session.0 = Phase::AwaitingPassword(name.to_owned());
        Ok(())
    }

    /// Gives the case of the card, counted from 1, that the customer must read off next.
    pub fn check_password(&mut self, session: &mut Session, given: &str) -> Result<usize, Error> {
        let Phase::AwaitingPassword(user) = &session.0 else {
            return Err(Error::Forbidden);
        };
        let customer = self.customers.get_mut(user).ok_or(Error::UnknownUser)?;
        if customer.password != given {
            customer.password_misses += 1;
            if customer.is_blocked() {
                session.0 = Phase::Anonymous;
            }
            return Err(Error::WrongPassword);
        }
        customer.password_misses = 0;
        session.0 = Phase::AwaitingAnswer(user.clone());
        Ok(customer.cursor + 1)
    }

    pub fn check_answer(&mut self, session: &mut Session, answer: i64) -> Result<(), Error> {
        let Phase::AwaitingAnswer(user) = &session.0 else {
            return Err(Error::Forbidden);
        };
        let customer = self.customers.get_mut(user).ok_or(Error::UnknownUser)?;
        if customer.card.get(customer.cursor) != Some(&answer) {
            customer.challenge_misses += 1;
            if customer.is_blocked() {
                session.0 = Phase::Anonymous;
            }
            return Err(Error::WrongAnswer);
        }
        customer.challenge_misses = 0;
        customer.cursor = (customer.cursor + 1) % customer.card.len();
        let user = user.clone();
        session.0 = Phase::Inside { user, draft: None };
        Ok(())
    }

    pub fn draft_payment(
        &self,
        session: &mut Session,
        from: &str,
        amount: i64,
    ) -> Result<(), Error> {
        let Phase::Inside {
            user,
            draft: draft @ None,
        } = &mut session.0
        else {
            return Err(Error::Forbidden);
        };
        let balance = self.own_balance(user, from).ok_or(Error::PaymentRejected)?;
        if !(1..=PAYMENT_LIMIT).contains(&amount) || amount > balance {
            return Err(Error::PaymentRejected);
        }
        let source = from.to_owned();
        *draft = Some(Draft { source, amount });
        Ok(())
    }

    /// Pays the drafted amount, and gives what is left in the account that it came from.
    pub fn pay(&mut self, session: &mut Session, to: &str) -> Result<i64, Error> {
        let Phase::Inside { draft, .. } = &mut session.0 else {
            return Err(Error::Forbidden);
        };
        let Draft { source, amount } = draft.as_ref().ok_or(Error::Forbidden)?;
        if source == to {
            return Err(Error::BadBeneficiary);
        }
        let [Some(payer), Some(payee)] = self.accounts.get_disjoint_mut([source.as_str(), to])
        else {
            return Err(Error::BadBeneficiary);
        };
        payer.balance -= amount;
        payee.balance += amount;
        *draft = None;
        Ok(payer.balance)
    }

    pub fn balance(&self, session: &Session, account: &str) -> Result<i64, Error> {
        let Phase::Inside { user, .. } = &session.0 else {
            return Err(Error::Forbidden);
        };
        self.own_balance(user, account).ok_or(Error::Forbidden)
    }

    fn own_balance(&self, user: &str, number: &str) -> Option<i64> {
        let account = self.accounts.get(number)?;
        (account.owner == user).then_some(account.balance)
    }
}

impl Session {
    pub fn close(&mut self) -> Result<(), Error> {
        match std::mem::take(&mut self.0) {
            Phase::Anonymous => Err(Error::Forbidden),
            _ => Ok(()),
        }
    }
}
