//! A bank that hands out session tokens and asks for random cases of a card.
//! `specs/sessions.spec` says what it must do.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

const PASSWORD_TRIES: u32 = 3;
const ANSWER_TRIES: u32 = 3;
const SESSION_LIMIT: usize = 2;
const PAYMENT_LIMIT: i64 = 5000;
const CASES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The token is of no use for this request, or the bank is full.
    Forbidden,
    BadLogin,
    UserBlocked,
    /// With the next case to read off the card, unless the session is closed.
    WrongAnswer(Option<usize>),
    PaymentRejected,
}

#[derive(Default)]
pub struct Bank {
    customers: HashMap<String, Customer>,
    accounts: HashMap<String, Account>,
    sessions: HashMap<String, Session>,
    receipts: i64,
}

struct Customer {
    password: String,
    card: [i64; CASES],
    misses: u32,
}

struct Account {
    owner: String,
    balance: i64,
}

struct Session {
    user: String,
    /// The place on the card that is asked for, and the tries that are left.
    challenge: Option<(usize, u32)>,
}

fn random() -> u64 {
    RandomState::new().hash_one(())
}

impl Bank {
    pub fn enrol(&mut self, name: &str, password: &str, card: [i64; CASES]) {
        let customer = Customer {
            password: password.to_owned(),
            card,
            misses: 0,
        };
        self.customers.insert(name.to_owned(), customer);
    }

    pub fn open_account(&mut self, number: &str, owner: &str, balance: i64) {
        let owner = owner.to_owned();
        self.accounts
            .insert(number.to_owned(), Account { owner, balance });
    }

    /// Gives the token, and the case of the card, counted from 1, that the customer must read off.
    pub fn login(&mut self, name: &str, password: &str) -> Result<(String, usize), Error> {
        if self.sessions.len() >= SESSION_LIMIT {
            return Err(Error::Forbidden);
        }
        let customer = self.customers.get_mut(name).ok_or(Error::BadLogin)?;
        if customer.misses >= PASSWORD_TRIES {
            return Err(Error::UserBlocked);
        }
        if customer.password != password {
            customer.misses += 1;
            return Err(Error::BadLogin);
        }
        customer.misses = 0;
        let (token, place) = (format!("{:016x}", random()), random() as usize % CASES);
        let session = Session {
            user: name.to_owned(),
            challenge: Some((place, ANSWER_TRIES)),
        };
        self.sessions.insert(token.clone(), session);
        Ok((token, place + 1))
    }

    pub fn answer(&mut self, token: &str, code: i64) -> Result<(), Error> {
        let session = self.sessions.get_mut(token).ok_or(Error::Forbidden)?;
        let (place, tries) = session.challenge.ok_or(Error::Forbidden)?;
        if self.customers[&session.user].card[place] == code {
            session.challenge = None;
            return Ok(());
        }
        if tries == 1 {
            self.sessions.remove(token);
            return Err(Error::WrongAnswer(None));
        }
        let next = (place + 1 + random() as usize % (CASES - 1)) % CASES;
        session.challenge = Some((next, tries - 1));
        Err(Error::WrongAnswer(Some(next + 1)))
    }

    /// Gives what is left in the account that paid, and the number of the receipt.
    pub fn pay(
        &mut self,
        token: &str,
        from: &str,
        to: &str,
        amount: i64,
    ) -> Result<(i64, i64), Error> {
        let user = self.user(token)?.to_owned();
        if from == to || !(1..=PAYMENT_LIMIT).contains(&amount) {
            return Err(Error::PaymentRejected);
        }
        match self.accounts.get_disjoint_mut([from, to]) {
            [Some(payer), Some(payee)] if payer.owner == user && amount <= payer.balance => {
                payer.balance -= amount;
                payee.balance += amount;
                self.receipts += 1;
                Ok((payer.balance, self.receipts))
            }
            _ => Err(Error::PaymentRejected),
        }
    }

    pub fn logout(&mut self, token: &str) -> Result<(), Error> {
        let closed = self.sessions.remove(token);
        closed.map(drop).ok_or(Error::Forbidden)
    }

    pub fn balance(&self, token: &str, number: &str) -> Result<i64, Error> {
        let user = self.user(token)?;
        let own = self.accounts.get(number).filter(|each| each.owner == user);
        own.map(|account| account.balance).ok_or(Error::Forbidden)
    }

    fn user(&self, token: &str) -> Result<&str, Error> {
        let session = self.sessions.get(token);
        let verified = session.filter(|session| session.challenge.is_none());
        Ok(&verified.ok_or(Error::Forbidden)?.user)
    }
}
