//! Judges a step with the solver, where what the system has picked is among many values.

use rustc_hash::FxHashMap;

use super::unfold::{self, Picks, Unfolded, unfold};
use super::{Judgement, Oracle, Outlook, UNASSUMED, candidates, matching};
use crate::solver::{Answer, Path};
use crate::symbolic::{self, World};
use crate::term::{Sort, Term};
use mbtgen_core::assertion::{Timing, plain_value};
use mbtgen_core::interpret::{self, Call, Fault, Faulty, Response, Step};
use mbtgen_core::model::{Decomposition, Domain, Outline, PickKind, Value};
use mbtgen_core::options::Bounds;

/// The bound on the collections that the system picks grows until they have so many elements in all.
const MOST_ELEMENTS: usize = 5_000;

const TOO_LARGE: &str = "the step is too large to tell whether the spec allows the answer";
const PAST_EFFORT: &str =
    "the solver could not tell whether the spec allows the answer; `--effort` lets it try longer";
const PAST_BOUNDS: &str = "whether the spec allows the answer lies past `--max-collection` or `--max-depth`, or past the limit on choices in one step";

impl Oracle<'_> {
    pub(super) fn outlook_by_solving(&mut self, call: &Call) -> Outlook {
        self.merge_candidates();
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

    pub(super) fn judge_by_solving(&mut self, call: Call, seen: Option<&Response>) -> Judgement {
        if self.allowance.is_some_and(|allowance| self.solver.spent() >= allowance) {
            return Judgement::Unknown(PAST_EFFORT);
        }
        self.merge_candidates();
        let largest = seen.map_or(0, largest_collection);
        let mut bounds = Bounds { collection: self.bounds.collection.max(largest), ..self.bounds };
        let picks = self.model[call.operation].picks.iter();
        let nesting = picks.map(|pick| unfold::nesting(&pick.input.domain)).max().unwrap_or(0);
        loop {
            let judgement = self.judge_within(&call, seen, bounds);
            bounds.collection = 4 * bounds.collection.max(1);
            let may_grow =
                nesting > 0 && bounds.collection.saturating_pow(nesting.max(2)) <= MOST_ELEMENTS;
            match judgement {
                Judgement::Unknown(TOO_LARGE | PAST_EFFORT | PAST_BOUNDS)
                    if self.is_outside_outline(&call, seen) =>
                {
                    return self.example(&call, self.bounds);
                }
                Judgement::Unknown(PAST_BOUNDS) if may_grow => {}
                judgement => return judgement,
            }
        }
    }

    fn merge_candidates(&mut self) {
        if self.open.is_some() || self.candidates.len() < 2 {
            return;
        }
        let terms = self.solver.terms();
        let last = self.candidates.len() - 1;
        let which = self.path.new_variable(terms, Sort::Integer, Some((0.into(), last.into())));
        self.path.adopt(&[(self.path.witness.len() - 1, Value::integer(0))]);
        self.open = Some(candidates::merged(terms, &self.candidates, which));
        self.which_candidate = Some(which);
    }

    /// Whether the answer is wrong for reasons that no bound and no effort could change.
    fn is_outside_outline(&mut self, call: &Call, seen: Option<&Response>) -> bool {
        let model = self.model;
        let outline = Outline::of(model, self.rules, &model[call.operation]);
        let is_inside = match seen {
            Some(Response::Accepted(output)) => {
                let names = output.messages.iter().map(|sent| &model[sent.message].name);
                outline.has_room_for(&Vec::from_iter(names))
            }
            Some(_) => outline.may_refuse,
            None => false,
        };
        !is_inside && self.is_surely_assumed(call)
    }

    /// The spec says nothing about a call that breaks an `assume`, so no answer to one is wrong.
    fn is_surely_assumed(&mut self, call: &Call) -> bool {
        let terms = self.solver.terms();
        let operation = &self.model[call.operation];
        if self.open.is_some() && operation.assume.is_some() {
            return self.unfolded(call, self.bounds, None).is_some_and(|(path, _, step)| {
                let is_safe = terms.and(step.merged.is_admitted, step.merged.is_assumed);
                !self.solver.is_possible(&path, terms.not(is_safe))
            });
        }
        let step =
            interpret::step(self.model, &self.state, &self.padded(call), Decomposition::None);
        step.is_ok_and(|step| step.is_dropped || step.response != Response::Unassumed)
    }

    /// The call with picks of the right types, which the post need not allow.
    fn padded(&self, call: &Call) -> Call {
        let picks = self.model[call.operation].picks.iter();
        let mut whole = call.clone();
        whole.arguments.extend(picks.map(|pick| plain_value(self.model, &pick.input.domain)));
        whole
    }

    fn judge_within(&mut self, call: &Call, seen: Option<&Response>, bounds: Bounds) -> Judgement {
        let result = match seen {
            Some(Response::Accepted(output)) => output.result.as_ref(),
            _ => None,
        };
        let Some((mut path, picks, step)) = self.unfolded(call, bounds, result) else {
            return Judgement::Unknown(TOO_LARGE);
        };
        let terms = self.solver.terms();
        let merged = &step.merged;
        if self.solver.is_possible(&path, merged.pre_doubt) {
            return Judgement::Unknown(PAST_BOUNDS);
        }
        let explains = match seen {
            Some(Response::Accepted(output)) => {
                let operation = &self.model[call.operation];
                let open = &merged.output;
                let matches =
                    matching::outputs(self.model, self.rules, terms, operation, open, output);
                let Some(matches) = matches else { return Judgement::Unknown(TOO_LARGE) };
                terms.all([merged.is_accepted, merged.is_kept, picks.is_typed, matches])
            }
            Some(Response::Refused(given)) => {
                let is_allowed = matching::reasons(
                    self.model,
                    self.rules,
                    terms,
                    &merged.refusal,
                    given.first(),
                );
                terms.and_not(is_allowed, merged.is_accepted)
            }
            Some(Response::Unassumed) | None => Term::FALSE,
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
        let decision_path = match self.take(call, picks, path) {
            Ok(taken) => taken.decision_path,
            Err(fault) => return Judgement::Faulty(fault),
        };
        self.narrow(step.world, explains);
        if let Some(seen) = seen {
            self.show_uncertain(call, seen, Timing::Unknown, before);
        }
        Judgement::Allowed(decision_path)
    }

    /// For an answer that no pick explains: one thing that the model could have done.
    fn example(&mut self, call: &Call, mut bounds: Bounds) -> Judgement {
        if self.allowance.is_some() {
            return Judgement::Wrong(None);
        }
        for _ in 0..3 {
            let Some((mut path, picks, step)) = self.unfolded(call, bounds, None) else { break };
            let terms = self.solver.terms();
            let merged = &step.merged;
            let is_legal = terms.and(picks.is_typed, merged.is_kept);
            if let Answer::No = self.solver.assume(&mut path, is_legal) {
                self.calls.push(call.clone());
                let site = self.model[call.operation].no_outcome();
                return Judgement::Faulty(Fault::at(site).into());
            }
            let is_plain = terms.and_not(terms.and(is_legal, picks.is_within_bound), step.doubt);
            if let Answer::Yes(_) = self.solver.assume(&mut path, is_plain) {
                return match self.take(call, picks, path) {
                    Ok(step) if step.response == Response::Unassumed => {
                        Judgement::Unknown(UNASSUMED)
                    }
                    Ok(step) => Judgement::Wrong(Some(step.into())),
                    Err(fault) => Judgement::Faulty(fault),
                };
            }
            bounds.collection = (4 * bounds.collection.max(1)).min(MOST_ELEMENTS.isqrt());
        }
        if !self.is_surely_assumed(call) {
            return Judgement::Unknown(UNASSUMED);
        }
        self.calls.push(self.padded(call));
        Judgement::Wrong(None)
    }

    /// A result that is seen is the pick itself, unless rounding may have changed it.
    fn unfolded(
        &mut self,
        call: &Call,
        bounds: Bounds,
        result: Option<&Value>,
    ) -> Option<(Path, Picks, Unfolded)> {
        let terms = self.solver.terms();
        let operation = &self.model[call.operation];
        let mut path = self.path.clone();
        let picks =
            Picks::open(self.model, terms, operation, bounds.collection, &mut path, |pick| {
                let has_reals = pick.input.domain.contains(&|part| *part == Domain::Real);
                if pick.kind == PickKind::Result && !has_reals { result.cloned() } else { None }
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
        let before = before.as_ref().unwrap_or(&self.state);
        interpret::step(self.model, before, &whole, Decomposition::Paths)
    }

    /// Puts in the value of each variable that the answer has left only one.
    fn narrow(&mut self, world: World, news: Term) {
        let terms = self.solver.terms();
        let mut pinned = FxHashMap::default();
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
            self.settle();
        }
    }
}

fn largest_collection(response: &Response) -> usize {
    let Response::Accepted(output) = response else { return 0 };
    let values = output.messages.iter().flat_map(|sent| &sent.arguments).chain(&output.result);
    values.map(unfold::largest_collection).max().unwrap_or(0)
}
