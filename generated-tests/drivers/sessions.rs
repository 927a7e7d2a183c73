//! Connects the generated tests to the bank in `examples/sessions`.

#[path = "../../examples/sessions/lib.rs"]
mod bank;

use super::interface::*;
use bank::{Bank, Error};

/// Gives each test a bank of its own, with the spec's customers and accounts.
pub fn start() -> impl Driver {
    let mut bank = Bank::default();
    bank.enrol("lucio", "good_pass", [4711, 815, 2342, 1291]);
    bank.enrol("pedro", "s3cret", [1001, 7007, 9119, 3553]);
    bank.open_account("CH-1", "lucio", 8000);
    bank.open_account("CH-2", "lucio", 150);
    bank.open_account("CH-3", "pedro", 900);
    bank
}

fn challenge(case: usize) -> Message {
    Message::Challenge { case: case as i64 }
}

/// The spec reports most of the bank's errors as messages.
fn report(outcome: Result<Vec<Message>, Error>) -> Answer {
    let messages = match outcome {
        Ok(messages) => messages,
        Err(Error::Forbidden) => return Err(Refused),
        Err(Error::BadLogin) => vec![Message::ErrorLogin],
        Err(Error::UserBlocked) => vec![Message::ErrorUserBlocked],
        Err(Error::WrongAnswer(Some(case))) => vec![Message::ErrorAnswer, challenge(case)],
        Err(Error::WrongAnswer(None)) => vec![Message::ErrorAnswer, Message::SessionClosed],
        Err(Error::PaymentRejected) => vec![Message::ErrorPayment],
    };
    Ok(messages.into_iter().fold(Reply::new(), Reply::emit))
}

impl Driver for Bank {
    fn login(&mut self, name: &str, password: &str) -> Answer {
        let opened = |(token, case)| vec![Message::SessionOpened { token }, challenge(case)];
        report(Bank::login(self, name, password).map(opened))
    }

    fn answer(&mut self, token: &str, code: i64) -> Answer {
        report(Bank::answer(self, token, code).map(|()| vec![Message::LoginOk]))
    }

    fn pay(&mut self, token: &str, source: &str, target: &str, amount: i64) -> Answer {
        let done = |(balance, receipt)| vec![Message::PaymentDone { balance, receipt }];
        report(Bank::pay(self, token, source, target, amount).map(done))
    }

    fn logout(&mut self, token: &str) -> Answer {
        report(Bank::logout(self, token).map(|()| Vec::new()))
    }

    fn balance(&mut self, token: &str, account: &str) -> Answer<i64> {
        let balance = Bank::balance(self, token, account);
        balance.map(Reply::returning).map_err(|_| Refused)
    }
}
