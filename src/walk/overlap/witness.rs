//! The smallest part of a history that no order explains.
//!
//! It starts at the last return before which the state is beyond doubt. Calls that change nothing are left out if the
//! rest fails without them. No other call is, since the rest might then fail for the lack of it.

use std::collections::VecDeque;
use std::rc::Rc;

use indexmap::IndexMap;

use super::Moment;
use super::level::{Arrivals, Configuration, Entry, Level, count_of};
use super::search::Search;
use super::situation::Mover;
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::State;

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
    let culprit = search.levels[last].pending[0].began;
    // The calls that overlap the culprit are what a reader looks for, so a start before those comes first.
    let is_under_way =
        |place: &usize| search.levels[*place].pending.iter().any(|entry| entry.began == culprit);
    let begun = (earliest..=last).find(is_under_way).unwrap_or(last);
    // What happens in the background depends on all that came before.
    let starts = (earliest..=begun).rev().chain(begun + 1..=last).filter(|_| mover.life.is_none());
    for first in starts {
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
        search.lost.iter().any(|equal| {
            equal[0].call == lost.call && (equal[0].has_had_an_effect() || lost.began_ms > 0)
        })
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
