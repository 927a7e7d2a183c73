//! Judges a history whose calls overlap, or have lost their answers.
//!
//! A history is *linearizable* if its calls can be put in one order that the model allows, and in which a call that
//! returned before another began comes first. A call without an answer takes effect at any later time, or never.
//!
//! | part | its job |
//! | --- | --- |
//! | `situation` | takes one call in one state, with its picks and its handles |
//! | `search` | seeks an order |
//! | `split` | finds the calls that cannot affect each other, which are judged apart |
//! | `witness` | cuts a failure down, and draws it as a timeline |

mod search;
mod situation;
mod split;
mod witness;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use mbtgen_core::interpret::{Call, Fault, Response};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Model, State};
use search::Search;
use situation::{Mover, Situation};
use split::{Part, Split};
pub use witness::{Span, Witness};

/// The tries that a part gets in one turn. A hard part must not hide a failure in an easy one.
const TURN: usize = 2_000;
/// Calls are not made at once if their orders lead through more states.
const MOST_REHEARSED: usize = 2_000;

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
        let part = self.split.as_ref().map(|split| split.part_of(&call)).unwrap_or_default();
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
            self.take_turn(part);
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
                self.take_turn(*part);
                self.parts[*part].is_busy()
            });
        }
        let doubt = || self.parts.values().find_map(Search::doubt).map(Verdict::Unknown);
        self.end.take().or_else(doubt).unwrap_or(Verdict::Linearizable)
    }

    fn take_turn(&mut self, part: usize) {
        if self.end.is_none() {
            self.end = match self.parts[part].work(&self.mover, TURN) {
                Err(fault) => Some(Verdict::SpecFault(fault)),
                Ok(witness) => witness.map(Verdict::Fails),
            };
        }
    }

    /// For a whole history that is linearizable: one state that explains it.
    pub fn state(&self) -> &State {
        let found = self.parts.values().next().and_then(Search::situation);
        found.unwrap_or(&self.starts[0]).state()
    }

    /// For such a history: the call, whose objects have their numbers in `state`, with those of their handles.
    pub fn with_handles(&self, call: &Call) -> Option<Call> {
        let found = self.parts.values().next().and_then(Search::situation);
        found.unwrap_or(&self.starts[0]).with_handles(self.mover.model, call)
    }

    /// For such a history: whether each call is sure to meet its `assume` if they are made at once, whichever state
    /// the system is in.
    pub fn is_safe(&mut self, calls: &[Call]) -> bool {
        let mut operations = calls.iter().map(|call| &self.mover.model[call.operation]);
        if operations.all(|each| each.assume.is_none() && each.object_parameters().next().is_none())
        {
            return true;
        }
        let all = match self.parts.values_mut().next() {
            Some(search) => search.all_situations(&self.mover),
            None => Some(self.starts.clone()),
        };
        let Some(all) = all else { return false };
        // Each with a bit for each call that has been taken.
        let mut reached = IndexSet::<(u64, Situation), FxBuildHasher>::from_iter(
            all.into_iter().map(|each| (0, each)),
        );
        let mut next = 0;
        while let Some((taken, from)) = reached.get_index(next).cloned() {
            for (place, call) in
                calls.iter().enumerate().filter(|(place, _)| taken & 1 << place == 0)
            {
                if !self.mover.is_assumed(&from, call) || reached.len() > MOST_REHEARSED {
                    return false;
                }
                if taken.count_ones() as usize + 1 < calls.len() {
                    let Some(moves) = self
                        .mover
                        .moves(&from, call, None)
                        .ok()
                        .filter(|moves| moves.doubt.is_none())
                    else {
                        return false;
                    };
                    reached.extend(
                        moves.targets.into_iter().map(|target| (taken | 1 << place, target)),
                    );
                }
            }
            next += 1;
        }
        true
    }
}
