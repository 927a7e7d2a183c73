//! What `semantics: scxml` changes: the order of the posts of one event, and when a region is active.
//!
//! SCXML goes through the active leaves as they are written, and each looks outwards for a transition.
//! The posts run in the order in which they were found. So a transition has its *turn* at the first
//! leaf that finds none further inside, which may come before or after the transitions of other regions.

use rustc_hash::FxHashMap;

use super::Charts;
use super::selection::{Candidates, Selector};
use crate::code;
use mbtgen_core::model::{Expr, ExprKind, Model, Post, Slot, StateId, StateKind, Time, build};
use mbtgen_core::source::Span;

/// A point at which a post may run.
#[derive(Clone, Copy)]
pub struct Turn {
    /// Among the candidates.
    pub place: usize,
    /// A state around the leaf that finds the transition. Turns are in the order of these.
    pub finder: StateId,
    /// If the transition has several turns: where the selection says whether this is the one.
    pub flag: Option<usize>,
}

/// For candidates of which several may fire.
pub fn turns(model: &Model, candidates: &Candidates) -> Vec<Turn> {
    let mut turns = Vec::new();
    let mut flags = candidates.transitions.len() + 1..;
    for (place, (id, _)) in candidates.transitions.iter().enumerate() {
        let source = model[*id].source;
        if !may_run_with_inner_post(model, candidates, place) {
            turns.push(Turn { place, finder: source, flag: None });
            continue;
        }
        for finder in finders(model, candidates, source) {
            turns.push(Turn { place, finder, flag: flags.next() });
        }
    }
    turns
}

/// Two transitions that have targets are in conflict, if one lies inside the other's state.
fn may_run_with_inner_post(model: &Model, candidates: &Candidates, place: usize) -> bool {
    let outer = &model[candidates.transitions[place].0];
    let earlier = candidates.transitions[..place].iter().rev().map(|each| &model[each.0]);
    outer.post.is_some()
        && earlier.take_while(|each| model.is_within(each.source, outer.source)).any(|inner| {
            let mut between = model.around(inner.source).skip(1);
            inner.post.is_some()
                && (inner.domain.is_none() || outer.domain.is_none())
                && between.any(|state| {
                    model.is_within(state, outer.source) && model[state].kind == StateKind::Parallel
                })
        })
}

/// All that `finder` may give.
fn finders(model: &Model, candidates: &Candidates, state: StateId) -> Vec<StateId> {
    let outer = &model[state];
    let mut all = Vec::new();
    if outer.children.is_empty() {
        return vec![state];
    }
    for child in outer.children.iter().copied() {
        if candidates.has_any_within(child) {
            all.extend(finders(model, candidates, child));
        } else if outer.kind == StateKind::Parallel {
            all.push(child);
            break;
        } else if !all.contains(&state) {
            all.push(state);
        }
    }
    all
}

/// The number of a state around the first active leaf that finds no transition below `state`.
fn finder(
    model: &Model,
    machine: &Expr,
    caught: &FxHashMap<StateId, Expr>,
    state: StateId,
) -> Expr {
    let is_parallel = model[state].kind == StateKind::Parallel;
    let mut found = number(state, machine.span);
    for child in model[state].children.iter().rev().copied() {
        if let Some(is_caught) = caught.get(&child) {
            let holds_it = match is_parallel {
                true => is_caught.clone().negated(),
                false => model.is_in(machine.clone(), child, Time::Implied),
            };
            let inside = finder(model, machine, caught, child);
            found = build::conditional(holds_it, inside, found);
        } else if is_parallel {
            found = number(child, machine.span);
        }
    }
    found
}

impl Selector<'_> {
    /// Whether each turn that has a flag is the one. `caught` says of each state with candidates whether
    /// all its active leaves have found a transition in it.
    pub(super) fn turn_flags(
        &mut self,
        candidates: &Candidates,
        caught: &FxHashMap<StateId, Expr>,
        bindings: &mut Vec<(Slot, Expr)>,
    ) -> Vec<Expr> {
        let span = self.machine.span;
        let mut flags = Vec::new();
        let mut slots = FxHashMap::default();
        for turn in candidates.turns.iter().filter(|turn| turn.flag.is_some()) {
            let source = self.model[candidates.transitions[turn.place].0].source;
            let slot = *slots.entry(source).or_insert_with(|| {
                let slot = self.frame.slot();
                bindings.push((slot, finder(self.model, self.machine, caught, source)));
                slot
            });
            flags.push(build::local(slot, span).equals(number(turn.finder, span)));
        }
        flags
    }
}

impl Charts {
    /// Notes that this region of the state and all later ones are inactive. Without one, `isIn` goes by
    /// the state alone.
    pub(super) fn move_frontier(
        &self,
        state: StateId,
        region: Option<StateId>,
        machine: &Expr,
    ) -> Option<Post> {
        let frontier = self.frontiers.get(&state)?;
        let none = code::null(machine.span);
        let value = region.map_or(none, |region| number(region, machine.span));
        Some(build::store(machine.clone(), *frontier, value))
    }

    /// Unlike `Model::is_in`, this is also right while a transition fires.
    pub(super) fn is_entered(
        &self,
        model: &Model,
        machine: Expr,
        state: StateId,
        time: Time,
    ) -> Expr {
        let span = machine.span;
        let mut region = state;
        let mut test = model.is_in(machine.clone(), state, time);
        while let Some(parent) = model[region].parent
            && let Some(frontier) = self.frontiers.get(&parent)
        {
            let time = if time == Time::Before { time } else { Time::Implied };
            let first_inactive =
                Expr::new(span, ExprKind::Attribute(machine.clone().into(), *frontier, time));
            let is_before = first_inactive.clone().at_most(number(region, span)).negated();
            test = test.and(first_inactive.undefined().or(is_before));
            region = parent;
        }
        test
    }
}

fn number(state: StateId, span: Span) -> Expr {
    code::integer(state.0, span)
}
