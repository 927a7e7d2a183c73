//! Guesses the order of calls from the answers that show their arguments.
//!
//! If a later `get` answers `'ba'`, then `append('b')` is worth trying before `append('a')`. A wrong guess only costs
//! time, since the search tries the other orders too.

use std::collections::VecDeque;
use std::rc::Rc;

use super::Moment;
use super::level::Entry;
use mbtgen_core::interpret::Response;
use mbtgen_core::model::Value;

/// An answer is searched for the arguments of so many calls, the latest.
const MOST_WATCHED: usize = 128;

/// The return of an answer, the place of a plain value in it, and the place within that if it is a String.
pub type Sighting = (Moment, usize, usize);

/// The calls whose arguments no answer has shown yet.
#[derive(Default)]
pub struct Unseen(VecDeque<Rc<Entry>>);

impl Unseen {
    pub fn watch(&mut self, entry: &Rc<Entry>) {
        if entry.may_be_shown() {
            self.0.push_back(entry.clone());
            self.0.drain(..self.0.len().saturating_sub(MOST_WATCHED));
        }
    }

    /// The reader has just returned.
    pub fn look_at(&mut self, reader: &Entry, now: Moment) {
        let Some(Response::Accepted(output)) = &reader.seen else { return };
        let sent = output.messages.iter().flat_map(|sent| &sent.arguments);
        let shown = plain_parts(output.result.iter().chain(sent));
        self.0.retain(|writer| {
            // An argument that the reader has too, such as a key, tells nothing.
            let arguments = writer.call.arguments.iter();
            let own = arguments.filter(|argument| !reader.call.arguments.contains(argument));
            let place =
                plain_parts(own).into_iter().filter_map(|part| place_of(part, &shown)).max();
            writer.sighting.set(place.map(|(value, within)| (now, value, within)));
            place.is_none()
        });
    }
}

fn plain_parts<'v>(values: impl Iterator<Item = &'v Value>) -> Vec<&'v Value> {
    let mut parts = Vec::new();
    values.for_each(|value| add_plain_parts(value, &mut parts));
    parts
}

fn add_plain_parts<'v>(value: &'v Value, parts: &mut Vec<&'v Value>) {
    match value {
        Value::Tuple(fields) => fields.iter().for_each(|field| add_plain_parts(&field.1, parts)),
        Value::Collection(all) => all.items.iter().for_each(|item| add_plain_parts(item, parts)),
        _ => parts.push(value),
    }
}

fn place_of(part: &Value, shown: &[&Value]) -> Option<(usize, usize)> {
    shown.iter().enumerate().find_map(|(place, value)| match (part, value) {
        (Value::String(piece), Value::String(text)) => Some((place, text.find(&**piece)?)),
        _ => (part == *value).then_some((place, 0)),
    })
}
