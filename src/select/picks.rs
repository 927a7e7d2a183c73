//! Finds picks that a post allows, and the calls for which there are none.

use rustc_hash::FxHashMap;

use super::cover::Inputs;
use super::node::{NamedInput, Node};
use super::open::synthesis::Synthesis;
use super::values::{Picker, StringPlaces, Used};
use super::{Options, Selector};
use crate::interpret::{self, Call, Fault, Faulty, Step};
use crate::model::{Decomposition, Model, State};
use crate::oracle::unfold::{Picks, unfold};
use crate::solver::{Answer, Path, Solver};
use crate::symbolic::{self, Bounds, World};
use crate::term::{Term, Terms};

const RANDOM_TRIES: usize = 30;
/// So many ways to pick are sought, each for the inputs that the others leave without one.
const ROUNDS: usize = 24;

/// Runs a call that has no picks yet with some that the post allows, at random if that finds any.
/// There is no step if the solver finds none either, and cannot prove that there is none.
pub fn step_with_picks(
    model: &Model,
    state: &State,
    call: &Call,
    (options, splitting): (Options, Decomposition),
    rng: &mut fastrand::Rng,
) -> Faulty<Option<(Call, Step)>> {
    let operation = &model[call.operation];
    let attempt = |picks: Vec<_>| {
        let whole = Call { arguments: [&call.arguments[..], &picks].concat(), ..*call };
        let step = interpret::step(model, state, &whole, splitting)?;
        Ok((!step.is_dropped).then_some((whole, step)))
    };
    let (numbers, most_elements) = (&Default::default(), options.bounds.collection);
    let mut inputs = Inputs { model, numbers, rng: rng.fork(), most_elements };
    for _ in 0..RANDOM_TRIES {
        if let Some(found) =
            attempt(operation.picks.iter().map(|pick| inputs.picked(pick)).collect())?
        {
            return Ok(Some(found));
        }
    }
    let (terms, world) = (&Terms::default(), World::known(state));
    let (solver, string_places) =
        (&mut Solver::new(terms, options.effort), &StringPlaces::new(model));
    for collection in [most_elements, 16, 64] {
        let (bounds, mut path) = (Bounds { collection, ..options.bounds }, Path::default());
        let picks = Picks::open(model, terms, operation, collection, &mut path, |_| None);
        let open = symbolic::Call::known(call).with_picks(&picks.values);
        let Some(step) = unfold(model, solver, bounds, (&world, &Path::default()), &open) else {
            break;
        };
        if let Answer::No = solver.assume(&mut path, terms.and(picks.is_typed, step.merged.is_kept))
        {
            return Err(Fault { site: operation.no_outcome(), culprit: None }.into());
        }
        if let Answer::Yes(_) =
            solver.assume(&mut path, terms.and_not(picks.is_within_bound, step.doubt))
        {
            let mut picker = Picker { terms, solver, string_places };
            for (pick, leaves) in operation.picks.iter().zip(picks.leaves) {
                let input = NamedInput {
                    name: pick.input.name.clone(),
                    variable: None,
                    leaves,
                    is_pick: true,
                };
                picker.pick(&input, &mut path, &mut Used::default());
            }
            return attempt(
                picks.values.iter().map(|pick| pick.under(terms, &path.witness)).collect(),
            );
        }
    }
    Ok(None)
}

impl Selector<'_> {
    /// Reports inputs for which `pre` holds and no picks meet the post's conditions.
    pub(super) fn seek_no_outcome(&mut self, node: &Node, call: &symbolic::Call) {
        let (model, terms, operation) = (self.model, self.terms, &self.model[call.operation]);
        if operation.picks.is_empty() || node.conditions.undecided.is_some() {
            return;
        }
        let (bounds, mut path, mut call) =
            (self.options.bounds, node.conditions.path.clone(), call.clone());
        call.arguments.truncate(operation.parameters.len());
        let picks = Picks::open(model, terms, operation, bounds.collection, &mut path, |_| None);
        let open = call.clone().with_picks(&picks.values);
        let Some(step) =
            unfold(model, &mut self.solver, bounds, (&node.place.world, &Path::default()), &open)
        else {
            return;
        };
        let merged = step.merged;
        let is_due = terms.and_not(
            terms.all([merged.is_admitted, merged.is_assumed, merged.is_accepted]),
            merged.pre_doubt,
        );
        if !matches!(self.solver.assume(&mut path, is_due), Answer::Yes(_)) {
            return;
        }
        let goal = terms.and(picks.is_typed, merged.is_kept);
        let unknowns: Vec<_> = picks.leaves.iter().flatten().map(|leaf| leaf.variable).collect();
        let mut left = Term::TRUE;
        for round in 0..ROUNDS {
            let mut here = path.clone();
            match self.solver.assume(&mut here, left) {
                Answer::No => return,
                Answer::Unknown => break,
                Answer::Yes(_) => {}
            }
            let others = terms.variables(goal).iter().filter(|each| !unknowns.contains(each));
            let mut pins: FxHashMap<_, _> = others
                .map(|each| (*each, terms.constant(terms.evaluate(*each, &here.witness))))
                .collect();
            match self.solver.ask(&here, terms.substitute(goal, &mut pins)) {
                Answer::No => {
                    return self.report_no_outcome(node, &call, (path, goal, &unknowns), here);
                }
                Answer::Unknown => break,
                Answer::Yes(changes) => here.adopt(&changes),
            }
            let may_use = |_, term| unknowns.iter().all(|each| !terms.mentions(term, *each));
            let goal = terms.conjuncts(&goal).to_vec();
            let mut synthesis = Synthesis {
                solver: &mut self.solver,
                path: &path,
                goal,
                unknowns: &unknowns,
                may_use: &may_use,
            };
            let found =
                unknowns.iter().map(|each| terms.constant(terms.evaluate(*each, &here.witness)));
            let first = synthesis.generalised(&here.witness, found.collect());
            let cases = if round == 0 { synthesis.completed(first).0 } else { vec![first] };
            left = terms.and_not(left, terms.any(cases.iter().map(|case| case.works)));
        }
        if self.solver.most_terms().is_none() {
            self.findings.add_doubt_of_outcome(operation);
        }
    }

    /// The simplest inputs are shown if they too leave nothing to pick.
    fn report_no_outcome(
        &mut self,
        node: &Node,
        call: &symbolic::Call,
        (path, goal, unknowns): (Path, Term, &[Term]),
        found: Path,
    ) {
        let terms = self.terms;
        let mut narrowed = path;
        let others = || terms.variables(goal).iter().filter(|each| !unknowns.contains(each));
        narrowed.witness = found.witness.clone();
        let (has_some, is_exact) = super::open::without(terms, goal, unknowns);
        if is_exact && terms.all_hold(&[terms.not(has_some)], &found.witness) {
            narrowed.add(terms, terms.not(has_some));
        } else {
            let pins = others().map(|each| {
                terms.equal(*each, terms.constant(terms.evaluate(*each, &found.witness)))
            });
            narrowed.add(terms, terms.all(pins));
        }
        let witness = self.simplest(node, narrowed, None).unwrap_or(found.witness);
        let fault = Fault { site: self.model[call.operation].no_outcome(), culprit: None };
        self.findings.keep_fault(self.calls(node, call, &witness), fault.into());
    }
}
