//! Judges a system's answers against the model, one step after another.
//!
//! An answer is wrong only if no run of the model explains all the answers so far. While the state
//! is known, the interpreter says so. What the system has picked and not yet shown stays open, as
//! variables of the state, and then the solver does.

pub mod compare;
mod matching;
pub mod unfold;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::assertion::{Runner, Timing};
use crate::interpret::{self, Call, Fault, Faulty, Response, Step};
use crate::model::hypothesis::Oracle as Rules;
use crate::model::{Decomposition, Domain, Model, PickKind, State, Trace, Value};
use crate::solver::{Answer, Path, Solver};
use crate::symbolic::{self, Bounds, Symbolic, World};
use crate::term::{Term, Terms};
pub use matching::leeway;
use unfold::{Picks, Unfolded, unfold};

/// The bound on the collections that the system picks grows until they have so many elements in all.
const MOST_ELEMENTS: usize = 5_000;

pub struct Oracle<'t> {
    model: &'t Model,
    rules: &'t Rules,
    solver: Solver<'t>,
    bounds: Bounds,
    /// One state that explains the answers. It is the only one unless there is an `open` one.
    state: State,
    open: Option<World>,
    path: Path,
    calls: Vec<Call>,
    /// The picks that later answers may yet tell more about, by the place of their call.
    pending: Vec<(usize, Vec<Symbolic>)>,
    /// If there are any, one for each assertion. They see each step that is allowed.
    pub runners: Vec<Runner<'t>>,
}

pub enum Judgement {
    /// With the decisions of one run that explains it.
    Allowed(Trace),
    /// With one step that the model could have taken.
    Wrong(Box<Step>),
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

const TOO_LARGE: &str = "the step is too large to tell whether the spec allows the answer";
const PAST_EFFORT: &str =
    "the solver could not tell whether the spec allows the answer; `--effort` lets it try longer";
const PAST_BOUNDS: &str =
    "whether the spec allows the answer lies past `--max-collection` or `--max-depth`";
const UNASSUMED: &str = "the call breaks an `assume`, so the spec says nothing about it";
const TOO_LONG: &str = "the wait fires more timers than the limit for one `elapse`";
const UNORDERED: &str = "it watches messages whose order the `oracle` block leaves free";

impl<'t> Oracle<'t> {
    pub fn new(
        model: &'t Model,
        rules: &'t Rules,
        terms: &'t Terms,
        (bounds, effort): (Bounds, u32),
    ) -> Self {
        let (path, calls, pending, runners) = Default::default();
        let (solver, state) = (Solver::new(terms, effort), model.initial.clone());
        Self { model, rules, solver, bounds, state, open: None, path, calls, pending, runners }
    }

    pub fn watching_assertions(self) -> Self {
        Self { runners: crate::assertion::runners(self.model, self.rules), ..self }
    }

    /// Goes on where another oracle, whose state was known, has left off.
    pub fn resume(&mut self, state: State, runners: Vec<Runner<'t>>) {
        (self.state, self.runners) = (state, runners);
    }

    pub fn is_known(&self) -> bool {
        self.open.is_none()
    }

    /// For a caller that never asks for the calls.
    pub fn forget_calls(&mut self) {
        self.calls.clear();
        self.pending.clear();
    }

    pub fn reset(&mut self) {
        (self.state, self.open, self.path) = (self.model.initial.clone(), None, Path::default());
        self.forget_calls();
        if !self.runners.is_empty() {
            self.runners = crate::assertion::runners(self.model, self.rules);
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// How many unknowns the state has. Judging slows down with each.
    pub fn unknowns(&self) -> usize {
        let (terms, mut all) = (self.solver.terms(), FxHashSet::<Term>::default());
        let mut note = |term| {
            all.extend(terms.variables(term));
            term
        };
        self.open.iter().for_each(|world| _ = world.rewritten(terms, &mut note));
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
        self.open.is_none() && self.model[call.operation].picks.is_empty()
    }

    /// The call has no picks.
    pub fn outlook(&mut self, call: &Call) -> Outlook {
        if self.is_certain(call) {
            let step = interpret::step(self.model, &self.state, call, Decomposition::None);
            let is = |wanted| step.as_ref().is_ok_and(|step| step.response == wanted);
            let may_refuse = is(Response::Refused);
            return Outlook {
                is_safe: !is(Response::Unassumed),
                may_accept: !may_refuse,
                may_refuse,
            };
        }
        let Some((path, _, Unfolded { merged, .. })) = self.unfolded(call, self.bounds, None)
        else {
            return Outlook { is_safe: true, may_accept: true, may_refuse: true };
        };
        let terms = self.solver.terms();
        let mut may = |condition| self.solver.is_possible(&path, condition);
        Outlook {
            is_safe: !may(terms.not(terms.and(merged.is_admitted, merged.is_assumed))),
            may_accept: may(terms.or(merged.is_accepted, merged.pre_doubt)),
            may_refuse: may(terms.or(terms.not(merged.is_accepted), merged.pre_doubt)),
        }
    }

    /// The call has no picks. There is no `seen` for an answer that no step could give.
    pub fn judge(&mut self, call: Call, seen: Option<&Response>) -> Judgement {
        if self.is_certain(&call) {
            let step = interpret::step(self.model, &self.state, &call, Decomposition::Paths);
            return self.judge_certain(call, step, seen);
        }
        let largest = seen.map_or(0, largest_collection);
        let mut bounds = Bounds { collection: self.bounds.collection.max(largest), ..self.bounds };
        let picks = self.model[call.operation].picks.iter();
        let nesting = picks.map(|pick| unfold::nesting(&pick.input.domain)).max().unwrap_or(0);
        loop {
            let judgement = self.judge_within(&call, seen, bounds);
            bounds.collection = 4 * bounds.collection.max(1);
            let may_grow =
                nesting > 0 && bounds.collection.saturating_pow(nesting.max(2)) <= MOST_ELEMENTS;
            if !(may_grow && matches!(judgement, Judgement::Unknown(PAST_BOUNDS))) {
                return judgement;
            }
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
            Ok(step) if step.response == Response::Unassumed => {
                Judgement::Unknown(if step.rounds.is_empty() { UNASSUMED } else { TOO_LONG })
            }
            Ok(step) => match seen {
                Some(seen)
                    if compare::agree(self.model, self.rules, operation, &step.response, seen) =>
                {
                    self.show_certain(&step, seen);
                    self.state = step.state;
                    Judgement::Allowed(step.trace)
                }
                _ => Judgement::Wrong(step.into()),
            },
        }
    }

    fn judge_within(&mut self, call: &Call, seen: Option<&Response>, bounds: Bounds) -> Judgement {
        let result = match seen {
            Some(Response::Accepted(output)) => output.result.as_ref(),
            _ => None,
        };
        let Some((mut path, picks, step)) = self.unfolded(call, bounds, result) else {
            return Judgement::Unknown(TOO_LARGE);
        };
        let (terms, merged) = (self.solver.terms(), &step.merged);
        if self.solver.is_possible(&path, merged.pre_doubt) {
            return Judgement::Unknown(PAST_BOUNDS);
        }
        let explains = match seen {
            Some(Response::Accepted(output)) => {
                let operation = &self.model[call.operation];
                let matches = matching::outputs(
                    self.model,
                    self.rules,
                    terms,
                    operation,
                    &merged.output,
                    output,
                );
                let matches = terms.or(matches, merged.output.doubt);
                terms.all([merged.is_accepted, merged.is_kept, picks.is_typed, matches])
            }
            Some(_) => terms.not(merged.is_accepted),
            None => Term::FALSE,
        };
        match self.solver.assume(&mut path, explains) {
            Answer::No => return self.example(call, bounds),
            Answer::Unknown => return Judgement::Unknown(PAST_EFFORT),
            Answer::Yes(_) => {}
        }
        match self.solver.ask(&path, terms.and_not(picks.is_within_bound, step.doubt)) {
            Answer::Yes(changes) => path.adopt(&changes),
            Answer::No => return Judgement::Unknown(PAST_BOUNDS),
            Answer::Unknown => return Judgement::Unknown(PAST_EFFORT),
        }
        // The interpreter checks the invariants, which the merged step leaves out.
        let before = self.is_known().then(|| self.state.clone());
        let trace = match self.take(call, picks, path) {
            Ok(taken) => taken.trace,
            Err(fault) => return Judgement::Faulty(fault),
        };
        self.narrow(step.world, explains);
        let states =
            before.as_ref().filter(|_| self.open.is_none()).map(|before| [before, &self.state]);
        for (runner, seen) in self.runners.iter_mut().zip(seen.into_iter().cycle()) {
            if !self.rules.keeps_order && runner.minds_order_of(seen) {
                runner.give_up(UNORDERED);
            }
            runner.step(call, seen, Timing::Unknown, states);
        }
        Judgement::Allowed(trace)
    }

    /// The model knows when each message was sent. The answer knows their order, unless that is ignored.
    fn show_certain(&mut self, step: &Step, seen: &Response) {
        let is_whole = self.rules.keeps_order && self.rules.ignored.is_empty();
        let (response, states) =
            (if is_whole { seen } else { &step.response }, [&self.state, &step.state]);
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

    /// One thing that the model could have done.
    fn example(&mut self, call: &Call, mut bounds: Bounds) -> Judgement {
        for _ in 0..3 {
            let Some((mut path, picks, step)) = self.unfolded(call, bounds, None) else { break };
            let (terms, merged) = (self.solver.terms(), &step.merged);
            let is_legal = terms.and(picks.is_typed, merged.is_kept);
            if let Answer::No = self.solver.assume(&mut path, is_legal) {
                self.calls.push(call.clone());
                let site = self.model[call.operation].no_outcome();
                return Judgement::Faulty(Fault { site, culprit: None }.into());
            }
            let is_plain = terms.and_not(terms.and(is_legal, picks.is_within_bound), step.doubt);
            if let Answer::Yes(_) = self.solver.assume(&mut path, is_plain) {
                return match self.take(call, picks, path) {
                    Ok(step) if step.response == Response::Unassumed => {
                        Judgement::Unknown(UNASSUMED)
                    }
                    Ok(step) => Judgement::Wrong(step.into()),
                    Err(fault) => Judgement::Faulty(fault),
                };
            }
            bounds.collection = (4 * bounds.collection.max(1)).min(MOST_ELEMENTS.isqrt());
        }
        Judgement::Unknown(PAST_BOUNDS)
    }

    /// A result that is seen is the pick itself, unless rounding may have changed it.
    fn unfolded(
        &mut self,
        call: &Call,
        bounds: Bounds,
        result: Option<&Value>,
    ) -> Option<(Path, Picks, Unfolded)> {
        let (terms, operation, mut path) =
            (self.solver.terms(), &self.model[call.operation], self.path.clone());
        let picks =
            Picks::open(self.model, terms, operation, bounds.collection, &mut path, |pick| {
                let has_reals = pick.input.domain.contains(&|part| *part == Domain::Real);
                result.filter(|_| pick.kind == PickKind::Result && !has_reals).cloned()
            });
        let world = self.open.clone().unwrap_or_else(|| World::known(&self.state));
        let call = symbolic::Call::known(call).with_picks(&picks.values);
        let step = unfold(self.model, &mut self.solver, bounds, (&world, &self.path), &call)?;
        Some((path, picks, step))
    }

    /// Runs the call with the picks, and from the state, that the path's witness gives.
    fn take(&mut self, call: &Call, picks: Picks, path: Path) -> Faulty<Step> {
        let terms = self.solver.terms();
        let before = self.open.as_ref().map(|world| world.under(terms, &path.witness));
        let mut whole = call.clone();
        whole.arguments.extend(picks.values.iter().map(|pick| pick.under(terms, &path.witness)));
        self.pending.push((self.calls.len(), picks.values));
        self.calls.push(call.clone());
        self.path = path;
        interpret::step(
            self.model,
            before.as_ref().unwrap_or(&self.state),
            &whole,
            Decomposition::Paths,
        )
    }

    /// Puts in the value of each variable that the answer has left only one.
    fn narrow(&mut self, world: World, news: Term) {
        let (terms, mut pinned) = (self.solver.terms(), FxHashMap::default());
        for variable in terms.variables(news) {
            let value = terms.constant(terms.evaluate(*variable, &self.path.witness));
            if let Answer::No =
                self.solver.ask(&self.path, terms.not(terms.equal(*variable, value)))
            {
                pinned.insert(*variable, value);
                self.path.pin(terms, *variable);
            }
        }
        let world = world.rewritten(terms, &mut |term| terms.substitute(term, &mut pinned));
        self.state = world.under(terms, &self.path.witness);
        self.open = (!world.is_known()).then_some(world);
        if self.open.is_none() {
            let mut calls = std::mem::take(&mut self.calls);
            self.fill_in_picks(&mut calls);
            (self.calls, self.path, self.pending) = (calls, Path::default(), Vec::new());
        }
    }

    fn fill_in_picks(&self, calls: &mut [Call]) {
        for (index, picks) in &self.pending {
            let values =
                picks.iter().map(|pick| pick.under(self.solver.terms(), &self.path.witness));
            calls[*index].arguments.extend(values);
        }
    }
}

fn largest_collection(response: &Response) -> usize {
    let Response::Accepted(output) = response else { return 0 };
    let values = output.messages.iter().flat_map(|sent| &sent.arguments).chain(&output.result);
    values.map(unfold::largest_collection).max().unwrap_or(0)
}
