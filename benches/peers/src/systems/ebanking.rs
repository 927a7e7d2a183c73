//! The bank of `examples/ebanking`.

use peers::answer::Answer;
use peers::models::ebanking::{ACCOUNTS, Call, USERS};
use peers::replay::System;
use serde_json::json;

use super::ebanking_example::{Bank, Error, Session};

pub fn start() -> System<Call> {
    let (mut bank, mut session) = (Bank::default(), Session::default());
    for user in USERS {
        bank.enrol(user.name, user.password, &user.card);
    }
    for account in ACCOUNTS {
        bank.open_account(account.number, USERS[account.holder].name, account.opening_balance);
    }
    Box::new(move |call| perform(&mut bank, &mut session, call).unwrap_or_else(report))
}

fn perform(bank: &mut Bank, session: &mut Session, call: &Call) -> Result<Answer, Error> {
    let accepted = |()| Answer::accepted();
    match call {
        Call::LoginUserName { name } => bank.identify(session, name).map(accepted),
        Call::LoginPasswd { passwd } => {
            let case = bank.check_password(session, passwd)?;
            Ok(Answer::message_with("sendChallengeNumber", json!({ "caseNumber": case })))
        }
        Call::LoginChallenge { answer } => {
            bank.check_answer(session, *answer).map(|()| Answer::message("loginOk"))
        }
        Call::CreatePayment { account, amount } => {
            bank.draft_payment(session, account, *amount).map(accepted)
        }
        Call::GiveDetailsBeneficiary { account } => {
            let balance = bank.pay(session, account)?;
            Ok(Answer::message_with("paymentDone", json!({ "balance": balance })))
        }
        Call::Logout => session.close().map(accepted),
        Call::Balance { account } => bank.balance(session, account).map(Answer::returning),
    }
}

fn report(error: Error) -> Answer {
    match error {
        Error::Forbidden => Answer::refused(),
        Error::UnknownUser => Answer::message("errorUserName"),
        Error::UserBlocked => Answer::message("errorUserBlocked"),
        Error::WrongPassword => Answer::message("errorPasswd"),
        Error::WrongAnswer => Answer::message("errorChallenge"),
        Error::PaymentRejected => Answer::message("errorPaymentCreation"),
        Error::BadBeneficiary => Answer::message("errorBeneficiary"),
    }
}
