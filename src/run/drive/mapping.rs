//! A driver's file, once it is read and checked.

use super::rules::Rule;
use super::{Sender, command, http};
use mbtgen_suite::format::Fields;

pub enum Mapping {
    Http(Box<http::Site>, Plan<http::Request>),
    Command(Plan<command::Call>),
}

pub struct Plan<R> {
    pub reset: Vec<(Sender, Exchange<R>)>,
    pub operations: Fields<Exchange<R>>,
    /// Tried for each operation after its own.
    pub answers: Vec<Rule>,
}

pub struct Exchange<R> {
    pub request: R,
    pub answers: Vec<Rule>,
}
