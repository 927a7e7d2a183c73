//! Judges a history whose calls overlap, or have lost their answers.
//!
//! A history is *linearizable* if its calls can be put in one order that the model allows, and in which a call that
//! returned before another began comes first. A call without an answer takes effect at any later time, or never.
//!
//! | part | its job |
//! | --- | --- |
//! | `situation` | takes one call in one state, with its picks and its handles |
//! | `search` | seeks an order |
//! | `sightings` | guesses which order to try first |
//! | `split` | finds the calls that cannot affect each other, which are judged apart |
//! | `witness` | cuts a failure down |
//! | `timeline` | lays it out, with a lane for each client |
//! | `plan` | chooses the next calls of a walk |

mod plan;
mod search;
mod sightings;
mod situation;
mod split;
mod timeline;
mod witness;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use mbtgen_core::interpret::{Call, Fault, Response};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Model, State};
pub use plan::TURNS_PER_RACE;
use search::Search;
use situation::{Mover, Situation};
use split::{Part, Split};
pub use timeline::Timeline;
pub use witness::{Span, Witness};

/// The tries that a part gets in one turn. A hard part must not hide a failure in an easy one.
const TURN: usize = 2_000;

/// The place of an event in real time. No two events have the same.
pub type Moment = usize;

pub enum Verdict {
    Linearizable,
    Fails(Box<Witness>),
    Unknown(&'static str),
    SpecFault(Box<Fault>),
}

pub struct History<'a> {
    mover: Mover<'a>,
    split: Option<Split>,
    starts: Vec<Situation>,
    parts: IndexMap<Part, Search, FxBuildHasher>,
    /// The part of each call that is yet to return, by its beginning.
    pending: FxHashMap<Moment, usize>,
    /// A failure, or a fault of the spec.
    end: Option<Verdict>,
}

impl<'a> History<'a> {
    /// It starts in one of these states. Calls and answers have a number for each handle, which stays the same if
    /// the system uses the handle again. `handles` has those of the objects so far, by class.
    pub fn new(
        (model, rules): (&'a Model, &'a Rules),
        states: Vec<State>,
        handles: &[Vec<usize>],
    ) -> Self {
        Self {
            mover: Mover::new(model, rules),
            // Two parts must not each suppose another start.
            split: (states.len() == 1).then(|| Split::of(model)).flatten(),
            starts: states
                .into_iter()
                .map(|state| Situation::new(state, handles.to_vec()))
                .collect(),
            parts: IndexMap::default(),
            pending: FxHashMap::default(),
            end: None,
        }
    }

    /// From the initial state. It is never split, so that it can say which state the system may be in.
    pub fn whole((model, rules): (&'a Model, &'a Rules)) -> Self {
        let named = model
            .handles
            .iter()
            .map(|handles| Vec::from_iter(1..=handles.count(model, &model.initial)));
        Self {
            split: None,
            ..Self::new((model, rules), vec![model.initial.clone()], &Vec::from_iter(named))
        }
    }

    /// Events come in their order. `seen` is the answer that the call is going to get, if it gets any.
    pub fn begin(&mut self, at: Moment, call: Call, seen: Option<Response>) {
        self.begin_after(None, at, call, seen);
    }

    /// For a call that takes effect after an earlier one, whose return may be given later since its time is not known.
    pub fn begin_after(
        &mut self,
        earlier: Option<Moment>,
        at: Moment,
        call: Call,
        seen: Option<Response>,
    ) {
        let part = self
            .split
            .as_ref()
            .map(|split| split.part_of(&call, seen.as_ref()))
            .unwrap_or_default();
        let entry = self.parts.entry(part);
        self.pending.extend(seen.is_some().then(|| (at, entry.index())));
        entry.or_insert_with(|| Search::new(&self.starts)).begin(
            &self.mover,
            (at, earlier),
            call,
            seen,
        );
    }

    pub fn end(&mut self, began: Moment, at: Moment) {
        if let Some(part) = self.pending.remove(&began).filter(|_| self.end.is_none()) {
            self.parts[part].end(began, at);
            self.take_turn(part, false);
        }
    }

    /// Whether more events can change the verdict no more.
    pub fn is_decided(&self) -> bool {
        self.end.is_some()
    }

    /// On the events so far. A failure is given only once.
    pub fn verdict(&mut self) -> Verdict {
        let mut busy = Vec::from_iter(0..self.parts.len());
        while !busy.is_empty() && self.end.is_none() {
            busy.retain(|part| {
                self.take_turn(*part, true);
                self.parts[*part].is_busy()
            });
        }
        let doubt = || self.parts.values().find_map(Search::doubt).map(Verdict::Unknown);
        self.end.take().or_else(doubt).unwrap_or(Verdict::Linearizable)
    }

    fn take_turn(&mut self, part: usize, is_last: bool) {
        if self.end.is_none() {
            self.end = match self.parts[part].work(&self.mover, TURN, is_last) {
                Err(fault) => Some(Verdict::SpecFault(fault)),
                Ok(witness) => witness.map(Verdict::Fails),
            };
        }
    }
}
