//! A driver's file, once it is read and checked.

use super::rules::Rule;
use super::{Sender, command, http};
use mbtgen_core::model::Name;
use mbtgen_suite::format::Fields;

pub enum Mapping {
    Http(Box<http::Site>, Plan<http::Request>),
    Command(Plan<command::Call>),
}

pub struct Plan<R> {
    pub reset: Vec<(Sender, Exchange<R>)>,
    pub operations: Fields<Mapped<R>>,
    /// Tried for each operation after its own.
    pub answers: Vec<Rule>,
}

pub enum Mapped<R> {
    Exchange(Exchange<R>),
    /// Stops the server, and starts it again on the same data.
    Restart(Stop),
    /// Ends the streams that this operation has opened for the sender.
    Close(Name),
}

#[derive(Clone, Copy)]
pub enum Stop {
    Kill,
    /// With SIGTERM first.
    Ask,
}

pub struct Exchange<R> {
    pub request: R,
    /// For each line or event, if the response is a stream.
    pub each: Vec<Rule>,
    pub answers: Vec<Rule>,
}
