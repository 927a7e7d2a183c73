//! What the search for an order keeps: an entry for each call, and a level for each return.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::sightings::Sighting;
use super::situation::Situation;
use super::{Millis, Moment};
use mbtgen_core::interpret::{Call, Response};

/// A bit for each call under way.
pub type Slots = u128;
/// By kind of lost call: how many there are, or how many have taken effect. The rest are 0.
pub type Counts = Rc<[u32]>;

/// An answer may tell of several things, each of which has happened at some time during its call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Call,
    /// The notifications that it has brought were taken from the outbox.
    Receipt,
    /// No more notifications had come by then.
    Silence,
    /// The system was stopped, and started again.
    Restart,
}

/// What is known of a call when it begins.
#[derive(Clone)]
pub struct Beginning {
    pub call: Call,
    /// The answer that it is going to get, if it gets any.
    pub seen: Option<Response>,
    pub at: Moment,
    /// For a call that takes effect after an earlier one, whose return may be given later since its time is not known.
    pub follows: Option<Moment>,
    pub restarts: bool,
}

pub struct Entry {
    pub part: Part,
    pub began_ms: Millis,
    pub call: Call,
    pub seen: Option<Response>,
    pub began: Moment,
    pub ended: Cell<Option<Moment>>,
    /// The beginning of a call that comes first, though the two seem to overlap.
    pub follows: Option<Moment>,
    pub slot: Slots,
    pub is_idle: bool,
    pub sighting: Cell<Option<Sighting>>,
    pub targets: RefCell<FxHashMap<Situation, Rc<[Situation]>>>,
}

#[derive(Clone)]
pub struct Configuration {
    pub situation: Situation,
    pub done: Slots,
    pub used: Counts,
}

pub struct Level {
    /// The first is the one that returns.
    pub pending: Vec<Rc<Entry>>,
    pub lost: Counts,
    /// The time of the return.
    pub until: Millis,
    /// The places among `pending` in the order in which they are tried.
    pub turns: Vec<usize>,
    /// The situations are without their deadlines.
    pub seen: FxHashMap<(Slots, Situation), Vec<Leeway>>,
    /// Each with the place of its next move: among `turns`, then among the kinds of lost calls, and last an internal action.
    pub todo: Vec<(Configuration, usize)>,
    /// For a system that acts alone, these wait until nothing else is left: first the moves of lost calls,
    pub postponed: Vec<(Configuration, Move)>,
    /// and then the moves that have been tried at only a few of their instants.
    pub unrefined: Vec<(Configuration, Move)>,
    pub held: usize,
    pub arrivals: Arrivals,
}

/// What a configuration has left, of its lost calls and of its time.
pub struct Leeway {
    pub used: Counts,
    pub deadlines: Box<[Millis]>,
}

#[derive(Clone, Copy)]
pub enum Move {
    /// By its place among `pending`, and then among the kinds of lost calls.
    Call(usize),
    Internal,
}

/// What the configurations that have come to a level have in common.
#[derive(Default)]
pub enum Arrivals {
    #[default]
    None,
    /// With every call that one of them has done, and the fewest lost calls that one has used.
    Alike(Configuration),
    Unlike,
}

impl Entry {
    /// Whether a later answer could show its arguments.
    pub fn may_be_shown(&self) -> bool {
        !self.is_idle && !self.call.arguments.is_empty()
    }

    /// Whether it has changed any state in which it was tried.
    pub fn has_had_an_effect(&self) -> bool {
        !self.is_idle
            && self
                .targets
                .borrow()
                .iter()
                .any(|(from, targets)| targets.iter().any(|target| target != from))
    }
}

impl Level {
    pub fn new(pending: Vec<Rc<Entry>>, lost: Counts) -> Self {
        // A call that no answer shows has likely been overwritten, and the others tend to keep the order of their starts.
        let mut turns = Vec::from_iter(0..pending.len());
        turns.sort_by_key(|place| (pending[*place].sighting.get(), pending[*place].began));
        Self {
            pending,
            lost,
            until: 0,
            turns,
            seen: FxHashMap::default(),
            todo: Vec::new(),
            postponed: Vec::new(),
            unrefined: Vec::new(),
            held: 0,
            arrivals: Arrivals::None,
        }
    }

    pub fn is_done(&self) -> bool {
        self.todo.is_empty() && self.postponed.is_empty() && self.unrefined.is_empty()
    }

    pub fn may_take(&self, entry: &Entry, done: Slots) -> bool {
        let waits_for =
            |began| self.pending.iter().any(|other| other.began == began && done & other.slot == 0);
        done & entry.slot == 0 && !entry.follows.is_some_and(waits_for)
    }
}

impl Leeway {
    /// One that has used fewer lost calls, and has later deadlines, can do all that the other can.
    pub fn covers(&self, other: &Self) -> bool {
        is_within(&self.used, &other.used)
            && self.deadlines.iter().zip(&other.deadlines).all(|(own, other)| own >= other)
    }
}

impl Arrivals {
    pub fn note(&mut self, new: &Configuration) {
        match self {
            Self::None => *self = Self::Alike(new.clone()),
            Self::Alike(known) if known.situation == new.situation => {
                known.done |= new.done;
                if !is_within(&known.used, &new.used) {
                    known.used =
                        known.used.iter().zip(&*new.used).map(|(a, b)| *a.min(b)).collect();
                }
            }
            _ => *self = Self::Unlike,
        }
    }
}

pub fn count_of(counts: &[u32], kind: usize) -> u32 {
    counts.get(kind).copied().unwrap_or(0)
}

fn is_within(counts: &[u32], most: &[u32]) -> bool {
    counts.iter().enumerate().all(|(kind, count)| *count <= count_of(most, kind))
}

pub fn with_one_more(counts: &[u32], kind: usize) -> Counts {
    (0..counts.len().max(kind + 1))
        .map(|each| count_of(counts, each) + u32::from(each == kind))
        .collect()
}
