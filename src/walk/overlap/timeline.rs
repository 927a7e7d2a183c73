//! Lays a failure out, with a row for each event and a lane for each client.
//!
//! ```text
//!  ┬     book(7, 'ann')
//!  │ ┬   book(7, 'bob')
//!  ┴ │   book(7, 'ann') is accepted
//!    ┴   book(7, 'bob') is accepted   <- no order explains this
//! ```

use super::Moment;
use super::witness::Witness;
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::{Domain, Model, Role, SYSTEM, Value};
use mbtgen_suite::{describe_call, describe_response};

#[derive(Clone)]
pub struct Timeline {
    /// The state that it starts in, unless that is the initial one.
    pub before: Option<String>,
    pub rows: Vec<Row>,
    pub bars: Vec<Bar>,
}

#[derive(Clone)]
pub struct Row {
    pub label: String,
    pub text: String,
    /// It is the first return that no order explains.
    pub is_wrong: bool,
}

/// A call, from the row of its beginning to that of its return.
#[derive(Clone)]
pub struct Bar {
    pub lane: usize,
    pub first: usize,
    /// There is none if it is still under way at the end.
    pub last: Option<usize>,
    pub is_lost: bool,
}

impl Timeline {
    pub fn lines(&self) -> Vec<String> {
        let lanes = self.bars.iter().map(|bar| bar.lane + 1).max().unwrap_or(0);
        let line = |(place, row): (usize, &Row)| {
            let mut marks = vec![' '; lanes];
            for bar in self.bars.iter().filter(|bar| bar.first <= place) {
                marks[bar.lane] = match bar.last {
                    _ if bar.first == place => '┬',
                    Some(last) if last == place => '┴',
                    Some(last) if last < place => continue,
                    _ if bar.is_lost => '┊',
                    _ => '│',
                };
            }
            let marks = String::from_iter(marks.into_iter().flat_map(|mark| [mark, ' ']));
            let blame = if row.is_wrong { "   <- no order explains this" } else { "" };
            format!("{:>9} {marks} {}{blame}", row.label, row.text)
        };
        let before = self.before.iter().map(|state| format!("   before: {state}"));
        before.chain(self.rows.iter().enumerate().map(line)).collect()
    }

    /// Changes each text that has values in it.
    pub fn rewrite(&mut self, change: impl Fn(&str) -> String) {
        let texts = self.rows.iter_mut().map(|row| &mut row.text).chain(&mut self.before);
        texts.for_each(|text| *text = change(text));
    }
}

impl Witness {
    /// `label` names a moment, and `client` says whose a call is, if that is known.
    pub fn timeline(
        &self,
        model: &Model,
        label: &dyn Fn(Moment) -> String,
        client: &dyn Fn(Moment) -> Option<usize>,
    ) -> Timeline {
        let events = self.spans.iter().enumerate().flat_map(|(place, span)| {
            [Some((span.began, place)), span.ended.map(|at| (at, place))]
        });
        let mut events = Vec::from_iter(events.flatten());
        events.sort_unstable();
        let row_of = |at: Moment| events.partition_point(|event| event.0 < at);
        let mut bars = Vec::<Bar>::new();
        for span in &self.spans {
            let first = row_of(span.began);
            let is_free = |lane: &usize| {
                bars.iter()
                    .all(|bar| bar.lane != *lane || bar.last.is_some_and(|last| last < first))
            };
            let lane = client(span.began).into_iter().chain(0..).find(is_free).unwrap_or(0);
            bars.push(Bar {
                lane,
                first,
                last: span.ended.map(row_of),
                is_lost: span.seen.is_none(),
            });
        }
        let row = |(at, place): &(Moment, usize)| {
            let span = &self.spans[*place];
            let is_sent = model.internal(span.call.operation).is_none()
                && !(model.is_elapse(span.call.operation) && span.call.arguments[0] == Value::Null);
            let mut text =
                if is_sent { describe_call(model, &span.call) } else { "the system".to_owned() };
            match &span.seen {
                None => text += ", whose answer is lost",
                Some(Response::Accepted(output)) if !is_sent && output.messages.is_empty() => {
                    text += " has sent nothing more"
                }
                Some(seen) if *at != span.began => text += &answered(model, &span.call, seen),
                Some(seen) if span.ended.is_none() => {
                    text += &format!(", which later{}", answered(model, &span.call, seen))
                }
                Some(_) => {}
            }
            Row { label: label(*at), text, is_wrong: *place == self.culprit && *at != span.began }
        };
        Timeline { before: self.start(model), rows: events.iter().map(row).collect(), bars }
    }

    /// What differs from the initial state.
    fn start(&self, model: &Model) -> Option<String> {
        let Some(state) = &self.state else {
            return Some("earlier calls have left one of several states".to_owned());
        };
        let mut facts = Vec::new();
        for (id, object) in state.objects().filter(|(_, object)| object.alive) {
            let owner = if id == SYSTEM {
                String::new()
            } else {
                model.show_in(&Value::Object(id), &Domain::Unknown, state) + "."
            };
            for (attribute, value) in model[object.class].attributes.iter().zip(&object.fields) {
                if model[*attribute].role == Role::Written
                    && model.initial.field(model, id, *attribute) != Some(value)
                {
                    facts.push(format!(
                        "{owner}{} = {}",
                        model[*attribute].name,
                        model.show_in(value, &model[*attribute].domain, state)
                    ));
                }
            }
        }
        (!facts.is_empty()).then(|| facts.join(", "))
    }
}

fn answered(model: &Model, call: &Call, seen: &Response) -> String {
    let words = describe_response(model, call, seen);
    match words.strip_prefix(" with []") {
        Some("") => " is accepted".to_owned(),
        Some(result) => result.to_owned(),
        None if seen.is_refusal() => format!(" is{words}"),
        None => words.replacen(" with [", " sends [", 1),
    }
}
