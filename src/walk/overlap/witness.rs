//! The smallest part of a history that no order explains, and its timeline.
//!
//! It starts at the last return before which the state is beyond doubt. Calls that change nothing are left out if the
//! rest fails without them. No other call is, since the rest might then fail for the lack of it.

use std::collections::VecDeque;
use std::rc::Rc;

use indexmap::IndexMap;

use super::Moment;
use super::search::{Arrivals, Configuration, Entry, Level, Search, count_of};
use super::situation::Mover;
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::{Domain, Model, Role, SYSTEM, State, Value};
use mbtgen_suite::{describe_call, describe_response};

/// It goes back by at most so many returns, and shows at most so many lost calls.
const MOST_RETURNS: usize = 40;
const MOST_LOST: usize = 10;
/// For each part of the history that is tried.
const TRIES: usize = 20_000;

pub struct Witness {
    /// Before its calls. There is none if it could be one of several.
    pub state: Option<State>,
    /// In the order in which they began.
    pub spans: Vec<Span>,
    /// The place of the call whose return is the first that no order explains.
    pub culprit: usize,
}

pub struct Span {
    pub call: Call,
    /// There is none if the answer was lost.
    pub seen: Option<Response>,
    pub began: Moment,
    /// There is none if it is still under way at the end.
    pub ended: Option<Moment>,
}

/// For a search that has found no order.
pub(super) fn of(search: &Search, mover: &Mover<'_>) -> Witness {
    let is_reached = |level: &Level| !matches!(level.arrivals, Arrivals::None);
    let last =
        search.levels.iter().rposition(is_reached).expect("the start has come to the first level");
    let earliest = last.saturating_sub(MOST_RETURNS);
    let from = |first: usize, dropped: &[Moment]| {
        let is_kept = |entry: &&Rc<Entry>| !dropped.contains(&entry.began);
        let levels = search.levels.range(first..=last).filter(|level| is_kept(&&level.pending[0]));
        VecDeque::from_iter(levels.map(|level| {
            Level::new(level.pending.iter().filter(is_kept).cloned().collect(), level.lost.clone())
        }))
    };
    for first in (earliest..=last).rev() {
        let Arrivals::Alike(known) = &search.levels[first].arrivals else { continue };
        let done = search.levels[first].pending.iter().filter(|entry| known.done & entry.slot != 0);
        if done.clone().any(|entry| entry.has_had_an_effect()) {
            continue;
        }
        let start = Configuration { done: 0, ..known.clone() };
        let fails = |dropped: &[Moment]| {
            search.fails_anew(mover, start.clone(), from(first, dropped), TRIES)
        };
        let mut dropped = Vec::from_iter(done.map(|entry| entry.began));
        let culprit = search.levels[last].pending[0].began;
        if dropped.contains(&culprit) || !fails(&dropped) {
            continue;
        }
        let entries = search.levels.range(first..=last).flat_map(|level| &level.pending);
        for entry in entries.filter(|entry| !entry.has_had_an_effect() && entry.began != culprit) {
            if !dropped.contains(&entry.began) && fails(&[&dropped[..], &[entry.began]].concat()) {
                dropped.push(entry.began);
            }
        }
        let state = Some(start.situation.state().clone());
        return Witness { state, ..shown(search, &from(first, &dropped), &start.used) };
    }
    shown(search, &from(earliest.max(last.saturating_sub(MOST_RETURNS / 4)), &[]), &[])
}

fn shown(search: &Search, levels: &VecDeque<Level>, used: &[u32]) -> Witness {
    let last = &levels[levels.len() - 1];
    let (culprit, end) = (last.pending[0].began, last.pending[0].ended.get());
    let lost = last.lost.iter().enumerate().flat_map(|(kind, count)| {
        &search.lost[kind][count_of(used, kind) as usize..*count as usize]
    });
    let has_had_an_effect = |lost: &&Rc<Entry>| {
        search.lost.iter().any(|equal| equal[0].call == lost.call && equal[0].has_had_an_effect())
    };
    let mut lost = Vec::from_iter(lost.filter(has_had_an_effect));
    lost.sort_by_key(|entry| std::cmp::Reverse(entry.began));
    let entries =
        levels.iter().flat_map(|level| &level.pending).chain(lost.into_iter().take(MOST_LOST));
    let mut entries = IndexMap::<_, _>::from_iter(entries.map(|entry| (entry.began, entry)));
    entries.sort_keys();
    let span = |entry: &&Rc<Entry>| Span {
        call: entry.call.clone(),
        seen: entry.seen.clone(),
        began: entry.began,
        ended: entry.ended.get().filter(|at| Some(*at) <= end),
    };
    Witness {
        state: None,
        culprit: entries.get_index_of(&culprit).unwrap_or(0),
        spans: entries.values().map(span).collect(),
    }
}

impl Witness {
    /// A row for each event, and a lane for each client. `label` names a moment, and `client` says whose a call is,
    /// if that is known.
    ///
    /// ```text
    ///  ┬     book(7, 'ann')
    ///  │ ┬   book(7, 'bob')
    ///  ┴ │   book(7, 'ann') is accepted
    ///    ┴   book(7, 'bob') is accepted   <- no order explains this
    /// ```
    pub fn timeline(
        &self,
        model: &Model,
        label: &dyn Fn(Moment) -> String,
        client: &dyn Fn(Moment) -> Option<usize>,
    ) -> Vec<String> {
        let mut lanes = Vec::new();
        for span in &self.spans {
            let is_taken = |lane: &usize| {
                self.spans.iter().zip(&lanes).any(|(other, taken)| {
                    taken == lane && other.ended.is_none_or(|end| end > span.began)
                })
            };
            let wanted = client(span.began).into_iter().chain(0..);
            lanes.extend(Vec::from_iter(wanted.filter(|lane| !is_taken(lane)).take(1)));
        }
        let events = self.spans.iter().enumerate().flat_map(|(place, span)| {
            [Some((span.began, place)), span.ended.map(|at| (at, place))]
        });
        let mut events = Vec::from_iter(events.flatten());
        events.sort_unstable();
        let mut rows = Vec::from_iter(self.start(model));
        for (at, place) in events {
            let mut marks = vec![' '; lanes.iter().max().map_or(0, |last| last + 1)];
            for (span, lane) in self.spans.iter().zip(&lanes) {
                if span.began < at && span.ended.is_none_or(|end| at < end) {
                    marks[*lane] = if span.seen.is_some() { '│' } else { '┊' };
                }
            }
            let span = &self.spans[place];
            marks[lanes[place]] = if at == span.began { '┬' } else { '┴' };
            let mut text = describe_call(model, &span.call);
            match &span.seen {
                None => text += ", whose answer is lost",
                Some(seen) if at != span.began => text += &answered(model, &span.call, seen),
                Some(seen) if span.ended.is_none() => {
                    text += &format!(", which later{}", answered(model, &span.call, seen))
                }
                Some(_) => {}
            }
            if place == self.culprit && at != span.began {
                text += "   <- no order explains this";
            }
            let marks = String::from_iter(marks.into_iter().flat_map(|mark| [mark, ' ']));
            rows.push(format!("{:>9} {marks} {text}", label(at)));
        }
        rows
    }

    /// What differs from the initial state.
    fn start(&self, model: &Model) -> Option<String> {
        let Some(state) = &self.state else {
            return Some("   before: earlier calls have left one of several states".to_owned());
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
        (!facts.is_empty()).then(|| format!("   before: {}", facts.join(", ")))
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
