//! Connects the generated tests to the bank in `examples/ebanking`.

#[path = "../../examples/ebanking/lib.rs"]
mod bank;

use super::interface::*;
use bank::{Bank, Error, Session};

/// The spec has one client, so one session serves.
struct System {
    bank: Bank,
    session: Session,
}

/// Gives each test a bank of its own, with the spec's customers and accounts.
pub fn start() -> impl Driver {
    let mut bank = Bank::default();
    bank.enrol("lucio", "good_pass", &[4711, 815, 2342]);
    bank.enrol("pedro", "s3cret", &[1001, 7007, 9119]);
    bank.open_account("CH-1", "lucio", 8000);
    bank.open_account("CH-2", "lucio", 150);
    bank.open_account("CH-3", "pedro", 900);
    let session = Session::default();
    System { bank, session }
}

/// The spec reports most of the bank's errors as messages.
fn answer(to: Actor, outcome: Result<Option<Message>, Error>) -> Answer {
    let message = match outcome {
        Ok(None) => return Ok(Reply::new()),
        Ok(Some(message)) => message,
        Err(Error::Forbidden) => return Err(Refused),
        Err(Error::UnknownUser) => Message::ErrorUserName,
        Err(Error::UserBlocked) => Message::ErrorUserBlocked,
        Err(Error::WrongPassword) => Message::ErrorPasswd,
        Err(Error::WrongAnswer) => Message::ErrorChallenge,
        Err(Error::PaymentRejected) => Message::ErrorPaymentCreation,
        Err(Error::BadBeneficiary) => Message::ErrorBeneficiary,
    };
    Ok(Reply::new().send(to, message))
}

impl Driver for System {
    fn login_user_name(&mut self, sender: Actor, name: &str) -> Answer {
        let outcome = self.bank.identify(&mut self.session, name);
        answer(sender, outcome.map(|()| None))
    }

    fn login_passwd(&mut self, sender: Actor, passwd: &str) -> Answer {
        let case = self.bank.check_password(&mut self.session, passwd);
        let challenge = |case| Message::SendChallengeNumber {
            case_number: case as i64,
        };
        answer(sender, case.map(challenge).map(Some))
    }

    fn login_challenge(&mut self, sender: Actor, number: i64) -> Answer {
        let outcome = self.bank.check_answer(&mut self.session, number);
        answer(sender, outcome.map(|()| Some(Message::LoginOk)))
    }

    fn create_payment(&mut self, sender: Actor, account: &str, amount: i64) -> Answer {
        let outcome = self.bank.draft_payment(&mut self.session, account, amount);
        answer(sender, outcome.map(|()| None))
    }

    fn give_details_beneficiary(&mut self, sender: Actor, account: &str) -> Answer {
        let left = self.bank.pay(&mut self.session, account);
        let receipt = |balance| Some(Message::PaymentDone { balance });
        answer(sender, left.map(receipt))
    }

    fn logout(&mut self, sender: Actor) -> Answer {
        answer(sender, self.session.close().map(|()| None))
    }

    fn balance(&mut self, _: Actor, account: &str) -> Answer<i64> {
        let balance = self.bank.balance(&self.session, account);
        balance.map(Reply::returning).map_err(|_| Refused)
    }
}
