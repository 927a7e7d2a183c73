//! The bank. Nine calls in ten suit the stage of the session, and they know its secrets and borders.

use std::ops::RangeInclusive;

use proptest::prelude::*;
use proptest::sample::select;
use serde::Deserialize;
use serde_json::json;

use super::Model;
use crate::answer::Answer;
use crate::suite::integer;

pub const USERS: [User; 2] = [
    User { name: "lucio", password: "good_pass", card: [4711, 815, 2342] },
    User { name: "pedro", password: "s3cret", card: [1001, 7007, 9119] },
];
pub const ACCOUNTS: [Account; 3] = [
    Account { number: "CH-1", holder: 0, opening_balance: 8000 },
    Account { number: "CH-2", holder: 0, opening_balance: 150 },
    Account { number: "CH-3", holder: 1, opening_balance: 900 },
];
const MAX_PASSWORDS: u32 = 3;
const MAX_CHALLENGES: u32 = 5;
const PAYMENT_LIMIT: i64 = 5000;

pub struct User {
    pub name: &'static str,
    pub password: &'static str,
    pub card: [i64; 3],
}

pub struct Account {
    pub number: &'static str,
    pub holder: usize,
    pub opening_balance: i64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "op", rename_all = "camelCase")]
pub enum Call {
    LoginUserName {
        name: String,
    },
    LoginPasswd {
        passwd: String,
    },
    LoginChallenge {
        #[serde(deserialize_with = "integer")]
        answer: i64,
    },
    CreatePayment {
        account: String,
        #[serde(deserialize_with = "integer")]
        amount: i64,
    },
    GiveDetailsBeneficiary {
        account: String,
    },
    Logout,
    Balance {
        account: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Anonymous,
    Named,
    Challenged,
    LoggedIn,
    Paying { source: usize, amount: i64 },
}

#[derive(Clone, Debug, Default)]
struct Standing {
    case: usize,
    wrong_passwords: u32,
    wrong_challenges: u32,
}

#[derive(Clone, Debug)]
pub struct Bank {
    stage: Stage,
    user: usize,
    standings: [Standing; 2],
    balances: [i64; 3],
}

impl Default for Bank {
    fn default() -> Self {
        let balances = ACCOUNTS.map(|account| account.opening_balance);
        Self { stage: Stage::Anonymous, user: 0, standings: Default::default(), balances }
    }
}

impl Standing {
    fn is_blocked(&self) -> bool {
        self.wrong_passwords == MAX_PASSWORDS || self.wrong_challenges == MAX_CHALLENGES
    }
}

impl Model for Bank {
    type Call = Call;

    const NAME: &str = "ebanking";
    const SPEC: &str = "specs/ebanking.spec";
    const LENGTHS: RangeInclusive<usize> = 10..=60;

    fn calls(&self) -> BoxedStrategy<Call> {
        let paying = Stage::Paying { source: 0, amount: 0 };
        let stages =
            vec![Stage::Anonymous, Stage::Named, Stage::Challenged, Stage::LoggedIn, paying];
        let bank = self.clone();
        prop_oneof![
            18 => self.calls_for(self.stage),
            1 => select(stages).prop_flat_map(move |stage| bank.calls_for(stage)),
            1 => Just(Call::Logout),
        ]
        .boxed()
    }

    fn answer(&mut self, call: &Call) -> Answer {
        match (call, self.stage) {
            (Call::LoginUserName { name }, Stage::Anonymous) => self.identify(name),
            (Call::LoginPasswd { passwd }, Stage::Named) => self.check_password(passwd),
            (Call::LoginChallenge { answer }, Stage::Challenged) => self.check_challenge(*answer),
            (Call::CreatePayment { account, amount }, Stage::LoggedIn) => {
                self.draft(account, *amount)
            }
            (Call::GiveDetailsBeneficiary { account }, Stage::Paying { source, amount }) => {
                self.pay(source, account, amount)
            }
            (Call::Balance { account }, Stage::LoggedIn | Stage::Paying { .. }) => {
                let balance = self.own_account(account).map(|own| self.balances[own]);
                balance.map_or_else(Answer::refused, Answer::returning)
            }
            (Call::Logout, stage) if stage != Stage::Anonymous => {
                self.stage = Stage::Anonymous;
                Answer::accepted()
            }
            _ => Answer::refused(),
        }
    }
}

fn find_account(number: &str) -> Option<usize> {
    ACCOUNTS.iter().position(|account| account.number == number)
}

fn any_account() -> impl Strategy<Value = String> {
    select(&["CH-1", "CH-2", "CH-3", "CH-9"]).prop_map(String::from)
}

/// The strategies.
impl Bank {
    fn calls_for(&self, stage: Stage) -> BoxedStrategy<Call> {
        let user = &USERS[self.user];
        let balance = || any_account().prop_map(|account| Call::Balance { account });
        match stage {
            Stage::Anonymous => select(&["lucio", "lucio", "pedro", "pedro", "nobody"])
                .prop_map(|name| Call::LoginUserName { name: name.into() })
                .boxed(),
            Stage::Named => prop_oneof![3 => Just(user.password), 2 => Just("wrong")]
                .prop_map(|passwd| Call::LoginPasswd { passwd: passwd.into() })
                .boxed(),
            Stage::Challenged => {
                let right = user.card[self.standings[self.user].case];
                prop_oneof![2 => Just(right), 1 => select(user.card.to_vec()), 2 => Just(0)]
                    .prop_map(|answer| Call::LoginChallenge { answer })
                    .boxed()
            }
            Stage::LoggedIn => {
                prop_oneof![5 => self.payments(), 2 => balance(), 1 => Just(Call::Logout)].boxed()
            }
            Stage::Paying { .. } => prop_oneof![
                5 => any_account().prop_map(|account| Call::GiveDetailsBeneficiary { account }),
                1 => balance(),
            ]
            .boxed(),
        }
    }

    fn payments(&self) -> BoxedStrategy<Call> {
        let own = ACCOUNTS.iter().filter(|account| account.holder == self.user);
        let own: Vec<_> = own.map(|account| account.number.to_owned()).collect();
        let balances = self.balances;
        let payments_from = move |account: String| {
            let balance = find_account(&account).map_or(0, |index| balances[index]);
            let borders = vec![0, 1, balance, balance + 1, PAYMENT_LIMIT, PAYMENT_LIMIT + 1];
            prop_oneof![1 => 1..150_i64, 2 => select(borders)]
                .prop_map(move |amount| Call::CreatePayment { account: account.clone(), amount })
        };
        prop_oneof![3 => select(own), 1 => any_account()].prop_flat_map(payments_from).boxed()
    }
}

/// The oracle.
impl Bank {
    fn identify(&mut self, name: &str) -> Answer {
        match USERS.iter().position(|user| user.name == name) {
            None => Answer::message("errorUserName"),
            Some(user) if self.standings[user].is_blocked() => Answer::message("errorUserBlocked"),
            Some(user) => {
                (self.user, self.stage) = (user, Stage::Named);
                Answer::accepted()
            }
        }
    }

    fn check_password(&mut self, password: &str) -> Answer {
        let standing = &mut self.standings[self.user];
        if password != USERS[self.user].password {
            standing.wrong_passwords += 1;
            return self.failed_login("errorPasswd");
        }
        standing.wrong_passwords = 0;
        self.stage = Stage::Challenged;
        Answer::message_with("sendChallengeNumber", json!({ "caseNumber": standing.case + 1 }))
    }

    fn check_challenge(&mut self, answer: i64) -> Answer {
        let (standing, card) = (&mut self.standings[self.user], USERS[self.user].card);
        if answer != card[standing.case] {
            standing.wrong_challenges += 1;
            return self.failed_login("errorChallenge");
        }
        standing.wrong_challenges = 0;
        standing.case = (standing.case + 1) % card.len();
        self.stage = Stage::LoggedIn;
        Answer::message("loginOk")
    }

    fn failed_login(&mut self, message: &str) -> Answer {
        if self.standings[self.user].is_blocked() {
            self.stage = Stage::Anonymous;
        }
        Answer::message(message)
    }

    fn draft(&mut self, account: &str, amount: i64) -> Answer {
        match self.own_account(account) {
            Some(source) if 0 < amount && amount <= PAYMENT_LIMIT.min(self.balances[source]) => {
                self.stage = Stage::Paying { source, amount };
                Answer::accepted()
            }
            _ => Answer::message("errorPaymentCreation"),
        }
    }

    fn pay(&mut self, source: usize, beneficiary: &str, amount: i64) -> Answer {
        let Some(target) = find_account(beneficiary).filter(|&target| target != source) else {
            return Answer::message("errorBeneficiary");
        };
        self.balances[source] -= amount;
        self.balances[target] += amount;
        self.stage = Stage::LoggedIn;
        Answer::message_with("paymentDone", json!({ "balance": self.balances[source] }))
    }

    fn own_account(&self, number: &str) -> Option<usize> {
        find_account(number).filter(|&index| ACCOUNTS[index].holder == self.user)
    }
}
