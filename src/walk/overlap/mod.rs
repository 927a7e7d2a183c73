//! Judges a history whose calls overlap or have lost their answers, or whose system acts between them.
//!
//! A history is *linearizable* if its calls can be put in one order that the model allows, and in which a call that
//! returned before another began comes first. A call without an answer takes effect at any later time, or never.
//!
//! | part | its job |
//! | --- | --- |
//! | `situation` | takes one call in one state, with its picks and its handles |
//! | `background` | takes what the system does without a call, and lets real time pass |
//! | `search` | seeks an order |
//! | `sightings` | guesses which order to try first |
//! | `split` | finds the calls that cannot affect each other, which are judged apart |
//! | `witness` | cuts a failure down |
//! | `timeline` | lays it out, with a lane for each client |
//! | `plan`, `waiting` | choose the next calls of a walk, and the queries that show work in the background |

mod background;
mod level;
mod plan;
mod search;
mod sightings;
mod situation;
mod split;
mod timeline;
mod waiting;
mod witness;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use level::Beginning;
use mbtgen_core::interpret::{Call, Fault, Output, Response, Sent};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Model, State, Value};
pub use plan::TURNS_PER_RACE;
use search::{MOST_HELD, Search};
use situation::{Mover, Situation};
use split::{Part, Split};
pub use timeline::Timeline;
pub use waiting::{Awaited, likely_calls};
pub use witness::{Span, Witness};

/// The tries that a part gets in one turn. A hard part must not hide a failure in an easy one.
const TURN: usize = 2_000;

/// The place of an event in real time. No two events have the same.
pub type Moment = usize;

/// Real time, from the answer to the reset.
pub type Millis = u64;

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
    /// For a whole history: one situation that explained it when it was last found linearizable.
    found: Situation,
    /// The time of the next event. It matters only if the system acts without a call.
    pub now: Millis,
    most_held: usize,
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
        let mover = Mover::new(model, rules);
        // Two parts must not each suppose another start, or another time.
        let split = (states.len() == 1 && mover.life.is_none()).then(|| Split::of(model)).flatten();
        let start = |state| {
            let plain = Situation::new(state, handles.to_vec());
            mover.living().map_or_else(|| plain.clone(), |living| living.start(&plain))
        };
        let starts = Vec::from_iter(states.into_iter().map(start));
        Self {
            found: starts.first().cloned().unwrap_or_else(|| start(model.initial.clone())),
            mover,
            split,
            starts,
            now: 0,
            most_held: MOST_HELD,
            parts: IndexMap::default(),
            pending: FxHashMap::default(),
            end: None,
        }
    }

    /// From the initial state. It is never split, so that it can say which state the system may be in.
    pub fn whole((model, rules): (&'a Model, &'a Rules)) -> Self {
        Self::whole_from((model, rules), vec![model.initial.clone()])
    }

    /// From one of these states, in which each object has its own number for that of its handle.
    pub fn whole_from((model, rules): (&'a Model, &'a Rules), states: Vec<State>) -> Self {
        let first = states.first().unwrap_or(&model.initial);
        let handles = Vec::from_iter(
            model.handles.iter().map(|each| Vec::from_iter(1..=each.count(model, first))),
        );
        Self { split: None, ..Self::new((model, rules), states, &handles) }
    }

    /// It gives up sooner than usual, by this factor.
    pub fn hasty(self, factor: usize) -> Self {
        Self { most_held: self.most_held / factor, ..self }
    }

    pub fn is_strained(&self) -> bool {
        self.parts.values().any(Search::is_strained)
    }

    /// It allows what a correct system might do on a machine that stalls.
    pub fn lenient(mut self) -> Self {
        self.mover.life.iter_mut().for_each(background::Life::relent);
        if let Some(living) = self.mover.living() {
            self.starts = self.starts.iter().map(|start| living.start(start)).collect();
        }
        self
    }

    /// Events come in their order. `seen` is the answer that the call is going to get, if it gets any.
    pub fn begin(&mut self, at: Moment, call: Call, seen: Option<Response>) {
        self.begin_with(Beginning { call, seen, at, follows: None, restarts: false });
    }

    pub fn begin_with(&mut self, beginning: Beginning) {
        let seen = beginning.seen.as_ref();
        let brings_messages = self.mover.life.as_ref().is_some_and(|life| match seen {
            Some(seen) => !life.notifications_in(seen).is_empty(),
            None => !life.notifications.is_empty(),
        });
        if beginning.restarts && self.mover.life.is_some() {
            self.begin_part(beginning.clone(), level::Part::Restart);
        }
        let receipt = brings_messages.then(|| beginning.clone());
        self.begin_part(beginning, level::Part::Call);
        receipt.into_iter().for_each(|receipt| self.begin_part(receipt, level::Part::Receipt));
    }

    /// Notifications that came with no answer, or with a refusal. With none, it says that no more have come by now.
    /// It needs an `end` as a call does.
    pub fn begin_receipt(&mut self, at: Moment, messages: Vec<Sent>) {
        let model = self.mover.model;
        let Some(operation) =
            self.mover.life.as_ref().and_then(|life| model.unprompted(&life.rules).next())
        else {
            return;
        };
        let call = Call {
            operation,
            sender: None,
            arguments: vec![Value::Null; model[operation].parameters.len()],
        };
        let part = if messages.is_empty() { level::Part::Silence } else { level::Part::Receipt };
        let seen = Some(Response::Accepted(Output { messages, ..Output::default() }));
        self.begin_part(Beginning { call, seen, at, follows: None, restarts: false }, part);
    }

    fn begin_part(&mut self, beginning: Beginning, part: level::Part) {
        let Beginning { call, seen, at, .. } = &beginning;
        let entry = self.parts.entry(
            self.split.as_ref().map(|split| split.part_of(call, seen.as_ref())).unwrap_or_default(),
        );
        self.pending.extend(seen.is_some().then(|| (*at, entry.index())));
        let search = entry.or_insert_with(|| Search::new(&self.starts, self.most_held));
        search.begin(&self.mover, beginning, part, self.now);
    }

    pub fn end(&mut self, began: Moment, at: Moment) {
        if let Some(part) = self.pending.remove(&began).filter(|_| self.end.is_none()) {
            self.parts[part].end(began, at, self.now);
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
        let verdict = self.end.take().or_else(doubt).unwrap_or(Verdict::Linearizable);
        if let Some(found) = self.parts.values().next().and_then(Search::situation) {
            self.found = found.clone();
        }
        verdict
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
