//! Follows hidden choices among few values without the solver, by keeping each state that explains
//! the answers so far. This is the subset construction, run on the fly.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::symbolic::{Algebra, Symbolic, World};
use crate::term::{Term, Terms};
use mbtgen_core::finite::{allowed_steps, first_values, with_every_pick};
use mbtgen_core::interpret::{Call, Step};
use mbtgen_core::model::{Model, Object, State, Value};

/// One state that explains the answers, and the picks that lead to it.
#[derive(Clone)]
pub struct Candidate {
    pub state: State,
    picks: Option<Rc<Picked>>,
}

/// The picks of one call, and of those before it.
struct Picked {
    /// The place of the call.
    place: usize,
    values: Vec<Value>,
    earlier: Option<Rc<Picked>>,
}

/// One step that the model can take from a candidate.
pub struct Move<'c> {
    from: &'c Candidate,
    picks: Vec<Value>,
    pub step: Step,
}

impl Candidate {
    pub fn new(state: State) -> Self {
        Self { state, picks: None }
    }

    pub fn moving(&self, picks: Vec<Value>, step: Step) -> Move<'_> {
        Move { from: self, picks, step }
    }

    pub fn forget_picks(&mut self) {
        self.picks = None;
    }

    pub fn fill_in_picks(&self, calls: &mut [Call]) {
        for picked in std::iter::successors(self.picks.as_ref(), |picked| picked.earlier.as_ref()) {
            calls[picked.place].arguments.extend_from_slice(&picked.values);
        }
    }
}

impl Move<'_> {
    /// The call is the one at this place.
    pub fn target(&self, place: usize) -> Candidate {
        let earlier = self.from.picks.clone();
        let picks = match self.picks.is_empty() {
            true => earlier,
            false => Some(Picked { place, values: self.picks.clone(), earlier }.into()),
        };
        Candidate { state: self.step.state.clone(), picks }
    }
}

/// Every step of the call from every candidate. There are none if that takes more than so many
/// tries, or shows a fault of the spec: it is for the solver to say whether the answer leads there.
pub fn moves<'c>(
    model: &Model,
    candidates: &'c [Candidate],
    call: &Call,
    mut tries: usize,
) -> Option<Vec<Move<'c>>> {
    let choices = model[call.operation].picks.iter().map(|pick| first_values(model, pick));
    let choices = choices.collect::<Option<Vec<_>>>()?;
    let calls = with_every_pick(call, &choices, tries / candidates.len())?;
    let mut moves = Vec::new();
    for from in candidates {
        let steps = allowed_steps(model, &from.state, &calls, &mut tries)?;
        if steps.is_empty() {
            return None;
        }
        moves.extend(steps.into_iter().map(|(picks, step)| from.moving(picks, step)));
    }
    Some(moves)
}

/// Each state once. There are none if they differ in their objects, so that `merged` could not
/// make one world of them.
pub fn distinct(all: impl Iterator<Item = Candidate>) -> Option<Vec<Candidate>> {
    let mut kept = Vec::<Candidate>::new();
    let mut equal = FxHashMap::<State, Vec<usize>>::default();
    for candidate in all {
        let classes =
            |state: &State| Vec::from_iter(state.objects().map(|(_, object)| object.class));
        if kept.first().is_some_and(|first| classes(&first.state) != classes(&candidate.state)) {
            return None;
        }
        let alike = equal.entry(candidate.state.clone()).or_default();
        if !alike.iter().any(|place| kept[*place].state.is_identical(&candidate.state)) {
            alike.push(kept.len());
            kept.push(candidate);
        }
    }
    Some(kept)
}

/// The world that is the candidate whose place is the value of `which`.
pub fn merged(terms: &Terms, candidates: &[Candidate], which: Term) -> World {
    let first = &candidates[0].state;
    let mut world = World::known(first);
    for (id, Object { fields, .. }) in first.objects() {
        let mut versions = Vec::new();
        for (place, candidate) in candidates.iter().enumerate() {
            let is_it = terms.equal(which, terms.integer(place));
            versions.extend(candidate.state.object(id).map(|version| (is_it, version)));
        }
        let object = world.objects.object_mut(id);
        if versions.iter().any(|(_, version)| version.alive != versions[0].1.alive) {
            versions.retain(|(_, version)| version.alive);
            object.alive = terms.any(versions.iter().map(|(is_it, _)| *is_it));
        }
        if object.alive == Term::FALSE {
            continue;
        }
        for place in 0..fields.len() {
            let values = versions
                .iter()
                .map(|(is_it, version)| (*is_it, Symbolic::Known(version.fields[place].clone())));
            object.fields[place] = Algebra::new(terms).one_of(&Vec::from_iter(values));
        }
    }
    world
}
