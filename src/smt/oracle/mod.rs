//! Judges a system's answers against the model, one step after another.
//!
//! An answer is wrong only if no run of the model explains all the answers so far. While the state
//! is known, or is one of a few `candidates`, the interpreter says so. Otherwise what the system has
//! picked and not yet shown stays open, as variables of the state, and then the solver does.

mod candidates;
mod matching;
mod orders;
mod solving;
pub mod unfold;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::solver::{Path, Solver};
use crate::symbolic::{Symbolic, World};
use crate::term::{Term, Terms};
use candidates::Candidate;
pub use matching::leeway;
use mbtgen_core::assertion::{Runner, Timing};
use mbtgen_core::budget::{Budget, Phase, WORK_PER_EFFORT};
use mbtgen_core::interpret::{self, Call, Fault, Faulty, Response, Step};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{DecisionPath, Decomposition, Model, State};
use mbtgen_core::options::Bounds;
use mbtgen_suite::compare;
use orders::Orders;

/// Where trying every pick from every candidate takes more steps than these, the solver takes over.
const MOST_TRIES: usize = 4_096;

pub struct Oracle<'t> {
    model: &'t Model,
    rules: &'t Rules,
    solver: Solver<'t>,
    bounds: Bounds,
    pub most_tries: usize,
    /// The effort that it may spend in all, if it is only asked whether answers are wrong.
    allowance: Option<u64>,
    /// One state that explains the answers. It is the only one unless there are `candidates`, or
    /// an `open` one.
    state: State,
    /// All such states, or else those from which the `open` one started.
    candidates: Vec<Candidate>,
    /// For an `open` state that started from candidates: the place of the real one.
    which_candidate: Option<Term>,
    open: Option<World>,
    orders: Orders,
    path: Path,
    calls: Vec<Call>,
    /// The picks that later answers may yet tell more about, by the place of their call.
    pending: Vec<(usize, Vec<Symbolic>)>,
    /// If there are any, one for each assertion. They see each step that is allowed.
    pub runners: Vec<Runner<'t>>,
}

pub enum Judgement {
    /// With the decisions of one run that explains it.
    Allowed(DecisionPath),
    /// With one step that the model could have taken, if the bounds let one be found.
    Wrong(Option<Box<Step>>),
    Unknown(&'static str),
    Faulty(Box<Fault>),
}

/// What the model may do with a call, over all the states that explain the answers.
pub struct Outlook {
    /// No `assume` and no parameter's type can be broken.
    pub is_safe: bool,
    pub may_accept: bool,
    pub may_refuse: bool,
}

const UNASSUMED: &str = "the call breaks an `assume`, or has an argument that no test may send, so the spec says nothing about it";
const TOO_LONG: &str = "the wait fires more timers than the limit for one `elapse`";
const UNORDERED: &str = "it watches messages whose order the `oracle` block leaves free";

impl<'t> Oracle<'t> {
    pub fn new(
        model: &'t Model,
        rules: &'t Rules,
        terms: &'t Terms,
        (bounds, effort): (Bounds, u32),
    ) -> Self {
        Self {
            model,
            rules,
            solver: Solver::new(terms, effort),
            bounds,
            most_tries: MOST_TRIES,
            allowance: None,
            state: model.initial.clone(),
            candidates: Vec::new(),
            which_candidate: None,
            open: None,
            orders: Orders::default(),
            path: Path::default(),
            calls: Vec::new(),
            pending: Vec::new(),
            runners: Vec::new(),
        }
    }

    /// It says what else the model could have done only where that costs nothing, and past the allowance
    /// it leaves unknown whatever needs the solver.
    pub fn only_rejecting(self, allowance: u64, (budget, phase): (&'t Budget, Phase)) -> Self {
        Self { allowance: Some(allowance), solver: self.solver.charged_to(budget, phase), ..self }
    }

    pub fn watching_assertions(self) -> Self {
        Self { runners: mbtgen_core::assertion::runners(self.model, self.rules), ..self }
    }

    /// Goes on where another oracle, whose state was known, has left off.
    pub fn resume(&mut self, state: State, runners: Vec<Runner<'t>>) {
        self.state = state;
        self.runners = runners;
    }

    pub fn is_known(&self) -> bool {
        self.open.is_none() && self.candidates.is_empty()
    }

    /// For a caller that never asks for the calls.
    pub fn forget_calls(&mut self) {
        self.calls.clear();
        self.pending.clear();
        self.candidates.iter_mut().for_each(Candidate::forget_picks);
    }

    pub fn reset(&mut self) {
        self.state = self.model.initial.clone();
        self.open = None;
        self.path = Path::default();
        (self.candidates, self.which_candidate) = (Vec::new(), None);
        self.forget_calls();
        if !self.runners.is_empty() {
            self.runners = mbtgen_core::assertion::runners(self.model, self.rules);
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// All that explain the answers, unless they cannot be listed.
    pub fn states(&self) -> Option<Vec<State>> {
        self.open
            .is_none()
            .then(|| self.listed_states().into_iter().map(|each| each.state).collect())
    }

    /// How many unknowns the state has. Judging slows down with each.
    pub fn unknowns(&self) -> usize {
        let terms = self.solver.terms();
        let mut all = FxHashSet::<Term>::default();
        let mut note = |term| {
            all.extend(terms.variables(term));
            term
        };
        if let Some(world) = &self.open {
            world.rewritten(terms, &mut note);
        }
        all.len()
    }

    /// The calls so far, with picks that explain the answers. One that was judged wrong is the last.
    pub fn calls(&self) -> Vec<Call> {
        let mut calls = self.calls.clone();
        self.fill_in_picks(&mut calls);
        calls
    }

    /// Whether the interpreter's step from `state` is the only one that the model can take.
    pub fn is_certain(&self, call: &Call) -> bool {
        self.is_known() && self.model[call.operation].picks.is_empty()
    }

    /// The call has no picks.
    pub fn outlook(&mut self, call: &Call) -> Outlook {
        if self.is_certain(call) {
            let step = interpret::step(self.model, &self.state, call, Decomposition::None);
            let may_refuse = step.as_ref().is_ok_and(|step| step.response.is_refusal());
            let is_safe = !step.is_ok_and(|step| step.response == Response::Unassumed);
            return Outlook { is_safe, may_accept: !may_refuse, may_refuse };
        }
        let candidates = self.listed_states();
        let Some(moves) = self.moves(&candidates, call) else {
            return self.outlook_by_solving(call);
        };

        Outlook {
            is_safe: moves.iter().all(|each| each.step.response != Response::Unassumed),
            may_accept: moves.iter().any(|each| !each.step.response.is_refusal()),
            may_refuse: moves.iter().any(|each| each.step.response.is_refusal()),
        }
    }

    /// The call has no picks. There is no `seen` for an answer that no step could give.
    pub fn judge(&mut self, call: Call, seen: Option<&Response>) -> Judgement {
        if self.is_certain(&call) {
            let step = interpret::step(self.model, &self.state, &call, Decomposition::Paths);
            return self.judge_certain(call, step, seen);
        }
        match self.judge_by_trying(&call, seen) {
            Some(judgement) => judgement,
            None => self.judge_by_solving(call, seen),
        }
    }

    /// For a caller that has run the step already.
    pub fn judge_certain(
        &mut self,
        call: Call,
        step: Faulty<Step>,
        seen: Option<&Response>,
    ) -> Judgement {
        let operation = call.operation;
        self.calls.push(call);
        match step {
            Err(fault) => Judgement::Faulty(fault),
            Ok(step) if step.response == Response::Unassumed => unassumed(&step),
            Ok(step) => match seen {
                Some(seen)
                    if compare::agree(self.model, self.rules, operation, &step.response, seen) =>
                {
                    self.show_certain(&step, seen);
                    self.state = step.state;
                    Judgement::Allowed(step.decision_path)
                }
                _ => Judgement::Wrong(Some(step.into())),
            },
        }
    }

    /// The model knows when each message was sent. The answer knows their order, unless that is ignored.
    fn show_certain(&mut self, step: &Step, seen: &Response) {
        let is_whole = self.rules.keeps_order && self.rules.ignored.is_empty();
        let response = if is_whole { seen } else { &step.response };
        let states = [&self.state, &step.state];
        for (runner, call) in self.runners.iter_mut().zip(self.calls.last().into_iter().cycle()) {
            if !self.rules.keeps_order
                && runner.minds_order_of(seen)
                && !runner.sees_alike(seen, response)
            {
                runner.give_up(UNORDERED);
            }
            runner.step(call, response, Timing::Rounds(&step.rounds), Some(states));
        }
    }

    /// The same for a step that the system had a say in. There is a state `before` if it was known.
    fn show_uncertain(
        &mut self,
        call: &Call,
        seen: &Response,
        timing: Timing<'_>,
        before: Option<State>,
    ) {
        let states = match &before {
            Some(before) if self.is_known() => Some([before, &self.state]),
            _ => None,
        };
        for runner in &mut self.runners {
            if !self.rules.keeps_order && runner.minds_order_of(seen) {
                runner.give_up(UNORDERED);
            }
            runner.step(call, seen, timing, states);
        }
    }

    /// All the states that explain the answers, unless the state is open.
    fn listed_states(&self) -> Vec<Candidate> {
        match self.is_known() {
            true => vec![Candidate::new(self.state.clone())],
            false => self.candidates.clone(),
        }
    }

    fn moves<'c>(
        &mut self,
        from: &'c [Candidate],
        call: &Call,
    ) -> Option<Vec<candidates::Move<'c>>> {
        if self.open.is_some() {
            return None;
        }
        if !self.model[call.operation].only_orders_moves() {
            return candidates::moves(self.model, from, call, self.most_tries);
        }
        let most_work = self.allowance.map_or(u64::MAX, |effort| effort * WORK_PER_EFFORT);
        let mut moves = Vec::new();
        for candidate in from {
            if from.len() + moves.len() > self.most_tries || self.orders.work > most_work {
                return None;
            }
            let endings = self.orders.endings(self.model, &candidate.state, call)?;
            if endings.is_empty() {
                return None;
            }
            for (whole, step) in &*endings {
                moves.push(candidate.moving(whole.picks(self.model).to_vec(), step.clone()));
            }
        }
        Some(moves)
    }

    /// Tries every pick from every candidate. There is no judgement if they are too many.
    fn judge_by_trying(&mut self, call: &Call, seen: Option<&Response>) -> Option<Judgement> {
        let candidates = self.listed_states();
        let place = self.calls.len();
        let moves = self.moves(&candidates, call)?;
        if let Some(unsafe_move) =
            moves.iter().find(|each| each.step.response == Response::Unassumed)
        {
            return Some(unassumed(&unsafe_move.step));
        }
        let mut agreements = FxHashMap::default();
        let (explaining, mut others): (Vec<_>, Vec<_>) = moves.into_iter().partition(|each| {
            let expected = &each.step.response;
            *agreements.entry(expected.clone()).or_insert_with(|| {
                seen.is_some_and(|seen| {
                    compare::agree(self.model, self.rules, call.operation, expected, seen)
                })
            })
        });
        let (Some(seen), Some(first)) = (seen, explaining.first()) else {
            let example = others.swap_remove(0);
            self.calls.push(call.clone());
            self.candidates = vec![example.target(place)];
            self.settle();
            return Some(Judgement::Wrong(Some(example.step.into())));
        };
        let targets = candidates::distinct(explaining.iter().map(|each| each.target(place)))?;
        let before = self.is_known().then(|| self.state.clone());
        self.calls.push(call.clone());
        self.state = targets[0].state.clone();
        self.candidates = targets;
        if self.candidates.len() == 1 {
            self.settle();
        }
        let is_timed = self.rules.keeps_order
            && self.rules.ignored.is_empty()
            && explaining.iter().all(|each| each.step.rounds == first.step.rounds);
        let timing = if is_timed { Timing::Rounds(&first.step.rounds) } else { Timing::Unknown };
        self.show_uncertain(call, seen, timing, before);
        Some(Judgement::Allowed(first.step.decision_path.clone()))
    }

    /// Once one state is left, no later answer can tell more about the picks so far.
    fn settle(&mut self) {
        let mut calls = std::mem::take(&mut self.calls);
        self.fill_in_picks(&mut calls);
        self.calls = calls;
        (self.path, self.pending) = (Path::default(), Vec::new());
        (self.candidates, self.which_candidate) = (Vec::new(), None);
    }

    fn fill_in_picks(&self, calls: &mut [Call]) {
        let terms = self.solver.terms();
        let witness = &self.path.witness;
        let which = self.which_candidate.map(|which| terms.evaluate(which, witness));
        let place = which.and_then(|which| usize::try_from(which.as_integer()?).ok());
        if let Some(candidate) = self.candidates.get(place.unwrap_or(0)) {
            candidate.fill_in_picks(calls);
        }
        for (index, picks) in &self.pending {
            calls[*index].arguments.extend(picks.iter().map(|pick| pick.under(terms, witness)));
        }
    }
}

fn unassumed(step: &Step) -> Judgement {
    Judgement::Unknown(if step.rounds.is_empty() { UNASSUMED } else { TOO_LONG })
}
