//! The transitions of one chart that an event fires, by SCXML's rules, as an expression.
//!
//! An inner transition goes before an outer one, and an earlier before a later. Where at most one can
//! fire, the expression is its number, or 0. Otherwise it has a Boolean for each, and then one for any.
//! The flags of the turns follow those.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::scxml::{self, Turn};
use crate::check::frame::Frame;
use crate::code;
use mbtgen_core::model::{
    ChartId, Expr, Kind, Model, Parameter, Post, Primitive, Slot, StateId, StateKind, Time,
    TransitionId, build,
};
use mbtgen_core::source::Span;

/// A guard is held against so many before it, to see whether they overlap.
const RIVALS: usize = 32;

/// A trigger's parameters, with the slots of its arguments.
pub type Arguments<'a> = &'a [(Parameter, Slot)];

pub struct Candidates {
    pub chart: ChartId,
    /// Inner ones come first. Each has its guard.
    pub transitions: Vec<(TransitionId, Option<Expr>)>,
    pub is_exclusive: bool,
    /// Under `semantics: scxml`, where their posts may run if several fire.
    pub turns: Vec<Turn>,
    /// For each state that has some of them, in it or inside it: the places of its own.
    by_state: IndexMap<StateId, Vec<usize>>,
    span: Span,
}

/// Builds the selection of one machine. It checks nothing, and needs the frame only for slots.
pub struct Selector<'a> {
    pub model: &'a Model,
    pub frame: &'a mut Frame,
    /// A local, or the system.
    pub machine: &'a Expr,
}

/// A selection under way, of candidates that are not exclusive.
#[derive(Default)]
struct Selecting {
    bindings: Vec<(Slot, Expr)>,
    fired: Vec<Expr>,
    /// Whether every active leaf of the state has found a transition in it that is enabled, which keeps
    /// the event from the states around it.
    caught: FxHashMap<StateId, Expr>,
}

impl Candidates {
    /// The transitions are in the order of their priority, each with its guard.
    pub fn new(
        model: &Model,
        chart: ChartId,
        transitions: Vec<(TransitionId, Option<Expr>)>,
        span: Span,
    ) -> Self {
        let mut by_state = IndexMap::<_, Vec<_>>::new();
        for (place, (id, _)) in transitions.iter().enumerate() {
            let source = model[*id].source;
            model.around(source).for_each(|state| _ = by_state.entry(state).or_default());
            by_state[&source].push(place);
        }
        let may_fire_several = |state: &StateId| {
            let regions = model[*state].children.iter().filter(|each| by_state.contains_key(*each));
            let has_outer = || model.around(*state).any(|outer| !by_state[&outer].is_empty());
            model[*state].kind == StateKind::Parallel
                && (regions.clone().count() > 1 || regions.count() == 1 && has_outer())
        };
        let is_exclusive = !by_state.keys().any(may_fire_several);
        let turns = Vec::new();
        let mut candidates = Self { chart, transitions, is_exclusive, turns, by_state, span };
        if !is_exclusive && model[chart].follows_scxml {
            candidates.turns = scxml::turns(model, &candidates);
        }
        candidates
    }

    fn children_among(&self, model: &Model, state: StateId) -> Vec<StateId> {
        let inside = self.by_state.keys().filter(|each| model[**each].parent == Some(state));
        inside.copied().collect()
    }

    /// A last transition without a guard is meant for all else, and overlaps none.
    pub fn overlaps(&self, model: &Model, machine: &Expr) -> Post {
        let mut posts = Vec::new();
        for (state, places) in &self.by_state {
            let rivals = Vec::from_iter(places.iter().map(|place| &self.transitions[*place]));
            for (index, (second, guard)) in rivals.iter().enumerate() {
                for (first, earlier) in &rivals[index.saturating_sub(RIVALS)..index] {
                    if earlier.is_none() || guard.is_some() {
                        let is_active = model.is_in(machine.clone(), *state, Time::Implied);
                        let both =
                            code::both(code::both(is_active, earlier.clone()), guard.clone());
                        posts.push(Post::Overlap([*first, *second], both));
                    }
                }
            }
        }
        Post::Sequence(posts)
    }

    pub fn has_any_within(&self, state: StateId) -> bool {
        self.by_state.contains_key(&state)
    }

    /// `selected` is the value of the selection.
    pub fn takes(&self, selected: &Expr, place: usize) -> Expr {
        let primitive = if self.is_exclusive { Primitive::Equal } else { Primitive::At };
        selected.clone().against(primitive, self.number(place + 1))
    }

    pub fn takes_any(&self, selected: &Expr) -> Expr {
        match self.is_exclusive {
            true => self.number(1).at_most(selected.clone()),
            false => self.takes(selected, self.transitions.len()),
        }
    }

    pub fn none(&self) -> Expr {
        match self.is_exclusive {
            true => self.number(0),
            false => {
                let flags = self.turns.iter().filter_map(|turn| turn.flag).count();
                self.listed(vec![self.truth(false); self.transitions.len() + 1 + flags])
            }
        }
    }

    fn number(&self, number: usize) -> Expr {
        code::integer(number, self.span)
    }

    fn truth(&self, holds: bool) -> Expr {
        code::boolean(holds, self.span)
    }

    fn listed(&self, all: Vec<Expr>) -> Expr {
        build::apply(Primitive::Collection(Kind::Sequence), all, self.span)
    }
}

impl Selector<'_> {
    pub fn selection(mut self, candidates: &Candidates) -> Expr {
        let root = self.model[candidates.chart].root;
        if candidates.is_exclusive {
            return self.first_enabled(candidates, root);
        }
        let mut selecting = Selecting::default();
        self.bind_enabled(candidates, root, &mut selecting);
        let Selecting { mut bindings, mut fired, caught } = selecting;
        let any = build::any(fired.iter().cloned()).unwrap_or(candidates.truth(false));
        fired.push(any);
        fired.extend(self.turn_flags(candidates, &caught, &mut bindings));
        let all = candidates.listed(fired);
        code::bind_all(bindings, all)
    }

    /// For a state that is active.
    fn first_enabled(&mut self, candidates: &Candidates, state: StateId) -> Expr {
        let places = &candidates.by_state[&state];
        let outer = places.iter().rfold(candidates.none(), |otherwise, place| {
            let number = candidates.number(place + 1);
            match &candidates.transitions[*place].1 {
                Some(guard) => build::conditional(guard.clone(), number, otherwise),
                None => number,
            }
        });
        let children = candidates.children_among(self.model, state);
        let inner = children.iter().rfold(candidates.none(), |otherwise, child| {
            let inside = self.first_enabled(candidates, *child);
            let is_active = self.model.is_in(self.machine.clone(), *child, Time::Implied);
            build::conditional(is_active, inside, otherwise)
        });
        if children.is_empty() || places.is_empty() {
            return if children.is_empty() { outer } else { inner };
        }
        let slot = self.frame.slot();
        let found = build::local(slot, candidates.span);
        build::bind(slot, inner, build::conditional(candidates.takes_any(&found), found, outer))
    }

    /// Adds whether each transition in the state fires. Returns whether the state has caught the event.
    fn bind_enabled(
        &mut self,
        candidates: &Candidates,
        state: StateId,
        selecting: &mut Selecting,
    ) -> Expr {
        let children = candidates.children_among(self.model, state);
        let inner = children.iter().map(|child| self.bind_enabled(candidates, *child, selecting));
        let inner = Vec::from_iter(inner);
        let is_caught = match self.model[state].kind {
            StateKind::Parallel if children.len() < self.model[state].children.len() => None,
            StateKind::Parallel => build::all(inner),
            StateKind::Plain | StateKind::Final | StateKind::History { .. } => build::any(inner),
        };
        let Selecting { bindings, fired, caught } = selecting;
        let mut bind = |frame: &mut Frame, value: Expr| {
            let slot = frame.slot();
            bindings.push((slot, value));
            build::local(slot, candidates.span)
        };
        let mut is_caught = is_caught.unwrap_or(candidates.truth(false));
        for place in candidates.by_state[&state].iter().copied() {
            let (id, guard) = &candidates.transitions[place];
            let is_active = self.model.is_in(self.machine.clone(), state, Time::Implied);
            let holds = guard.clone().map_or(candidates.truth(true), |guard| {
                build::conditional(guard, candidates.truth(true), candidates.truth(false))
            });
            is_caught = bind(self.frame, is_caught);
            let is_offered = is_active.and(is_caught.clone().negated());
            let is_enabled =
                bind(self.frame, build::conditional(is_offered, holds, candidates.truth(false)));
            let rivals = candidates.transitions.iter().zip(fired.iter());
            let rivals = rivals.filter(|(other, _)| are_in_conflict(self.model, other.0, *id));
            fired.push(match build::any(rivals.map(|rival| rival.1.clone())) {
                Some(is_preempted) => {
                    bind(self.frame, is_enabled.clone().and(is_preempted.negated()))
                }
                None => is_enabled.clone(),
            });
            is_caught = is_caught.or(is_enabled);
        }
        caught.insert(state, is_caught.clone());
        is_caught
    }
}

/// Whether both may be enabled, and would then leave the same state.
fn are_in_conflict(model: &Model, earlier: TransitionId, later: TransitionId) -> bool {
    let [first, second] = [earlier, later].map(|id| &model[id]);
    let (Some(a), Some(b)) = (first.domain, second.domain) else { return false };
    let is_inner = first.source != second.source && model.is_within(first.source, second.source);
    (is_inner || model.are_orthogonal(first.source, second.source))
        && (model.is_within(a, b) || model.is_within(b, a))
}
