//! The bank as a JSON API on loopback, with a session cookie for each visitor.
//!
//! Usage: `ebanking-server --port N [--fault NAME]`. A fault is a bug for the tests to find.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use cookie::Cookie;
use ebanking::{Bank, Error, Session};
use serde::Deserialize;
use serde_json::json;

const USAGE: &str = "usage: ebanking-server --port N \
    [--fault logout-is-ignored|unknown-user-panics|pays-without-a-lock]";

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    LogoutIsIgnored,
    UnknownUserPanics,
    PaysWithoutALock,
}

#[derive(Clone)]
struct Site {
    data: Arc<Mutex<Data>>,
    fault: Option<Fault>,
}

#[derive(Default)]
struct Data {
    bank: Bank,
    sessions: HashMap<String, Session>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (port, fault) = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--port", port] => (port, None),
        ["--port", port, "--fault", "logout-is-ignored"] => (port, Some(Fault::LogoutIsIgnored)),
        ["--port", port, "--fault", "unknown-user-panics"] => {
            (port, Some(Fault::UnknownUserPanics))
        }
        ["--port", port, "--fault", "pays-without-a-lock"] => (port, Some(Fault::PaysWithoutALock)),
        _ => return Err(USAGE.into()),
    };
    let data = Arc::default();
    let routes = Router::new()
        .route("/test/reset", post(reset))
        .route("/login/name", post(name))
        .route("/login/password", post(password))
        .route("/login/challenge", post(challenge))
        .route("/logout", post(logout))
        .route("/payment", post(draft))
        .route("/payment/beneficiary", post(pay))
        .route("/balance", get(balance))
        .with_state(Site { data, fault });
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port.parse()?)).await?;
    Ok(axum::serve(listener, routes).await?)
}

impl Site {
    /// Acts in the visitor's session. A visitor without one gets a new one.
    fn visit<T: IntoResponse>(
        &self,
        headers: &HeaderMap,
        act: impl FnOnce(&mut Bank, &mut Session) -> Result<T, Error>,
    ) -> Response {
        let Data { bank, sessions } = &mut *self.data.lock().expect("no request has panicked");
        let cookies = headers.get(COOKIE).and_then(|all| all.to_str().ok());
        let id = Cookie::split_parse(cookies.unwrap_or_default())
            .flatten()
            .find(|cookie| cookie.name() == "session" && sessions.contains_key(cookie.value()))
            .map_or_else(new_session_id, |cookie| cookie.value().to_owned());
        let cookie = format!("session={id}; Path=/; HttpOnly; SameSite=Strict");
        let outcome = act(bank, sessions.entry(id).or_default());
        ([(SET_COOKIE, cookie)], outcome.map_err(failure)).into_response()
    }
}

fn new_session_id() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    format!("{:032x}", u128::from_le_bytes(bytes))
}

fn failure(error: Error) -> impl IntoResponse {
    let (status, code) = match error {
        Error::Forbidden => (StatusCode::FORBIDDEN, "forbidden"),
        Error::UnknownUser => (StatusCode::UNAUTHORIZED, "unknown-user"),
        Error::UserBlocked => (StatusCode::UNAUTHORIZED, "blocked"),
        Error::WrongPassword => (StatusCode::UNAUTHORIZED, "wrong-password"),
        Error::WrongAnswer => (StatusCode::UNAUTHORIZED, "wrong-answer"),
        Error::PaymentRejected => (StatusCode::UNPROCESSABLE_ENTITY, "rejected"),
        Error::BadBeneficiary => (StatusCode::UNPROCESSABLE_ENTITY, "bad-beneficiary"),
    };
    (status, Json(json!({ "error": code })))
}

#[derive(Deserialize)]
struct Fixture {
    customers: Vec<Customer>,
    accounts: Vec<Account>,
}

#[derive(Deserialize)]
struct Customer {
    name: String,
    password: String,
    card: Vec<i64>,
}

#[derive(Deserialize)]
struct Account {
    number: String,
    owner: String,
    balance: i64,
}

/// Replaces all data. A real bank would have this route only in its test builds.
async fn reset(State(site): State<Site>, Json(fixture): Json<Fixture>) -> StatusCode {
    let mut data = Data::default();
    for each in &fixture.customers {
        data.bank.enrol(&each.name, &each.password, &each.card);
    }
    for each in &fixture.accounts {
        data.bank
            .open_account(&each.number, &each.owner, each.balance);
    }
    *site.data.lock().expect("no request has panicked") = data;
    StatusCode::NO_CONTENT
}

#[derive(Deserialize)]
struct Name {
    name: String,
}

async fn name(State(site): State<Site>, headers: HeaderMap, Json(given): Json<Name>) -> Response {
    site.visit(&headers, |bank, session| {
        let outcome = bank.identify(session, &given.name);
        if site.fault == Some(Fault::UnknownUserPanics) && outcome == Err(Error::UnknownUser) {
            panic!("no row for the user {:?}", given.name);
        }
        outcome
    })
}

#[derive(Deserialize)]
struct Password {
    password: String,
}

async fn password(
    State(site): State<Site>,
    headers: HeaderMap,
    Json(given): Json<Password>,
) -> Response {
    site.visit(&headers, |bank, session| {
        let case = bank.check_password(session, &given.password)?;
        Ok(Json(json!({ "challenge": { "case": case } })))
    })
}

#[derive(Deserialize)]
struct Answer {
    answer: i64,
}

async fn challenge(
    State(site): State<Site>,
    headers: HeaderMap,
    Json(given): Json<Answer>,
) -> Response {
    site.visit(&headers, |bank, session| {
        bank.check_answer(session, given.answer)
    })
}

async fn logout(State(site): State<Site>, headers: HeaderMap) -> Response {
    site.visit(&headers, |_, session| match site.fault {
        Some(Fault::LogoutIsIgnored) => Ok(()),
        _ => session.close(),
    })
}

#[derive(Deserialize)]
struct Payment {
    account: String,
    amount: i64,
}

async fn draft(
    State(site): State<Site>,
    headers: HeaderMap,
    Json(given): Json<Payment>,
) -> Response {
    site.visit(&headers, |bank, session| {
        bank.draft_payment(session, &given.account, given.amount)?;
        Ok(StatusCode::CREATED)
    })
}

#[derive(Deserialize)]
struct Number {
    account: String,
}

async fn pay(State(site): State<Site>, headers: HeaderMap, Json(given): Json<Number>) -> Response {
    let mut checked = None;
    if site.fault == Some(Fault::PaysWithoutALock) {
        // It reads the draft, lets other requests in, and then debits what it has read.
        site.visit(&headers, |_, session| {
            checked = Some(session.clone());
            Ok(())
        });
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    site.visit(&headers, |bank, session| {
        if let Some(checked) = checked {
            *session = checked;
        }
        let left = bank.pay(session, &given.account)?;
        Ok(Json(json!({ "balance": left })))
    })
}

async fn balance(
    State(site): State<Site>,
    headers: HeaderMap,
    Query(given): Query<Number>,
) -> Response {
    site.visit(&headers, |bank, session| {
        let balance = bank.balance(session, &given.account)?;
        Ok(Json(json!({ "balance": balance })))
    })
}
