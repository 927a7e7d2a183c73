//! Finds picks that a post allows, and the calls for which there are none.

use rustc_hash::FxHashMap;

use super::Explorer;
use super::node::Node;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::inputs::Inputs;
use mbtgen_core::interpret::{self, Call, Fault, Faulty, Step};
use mbtgen_core::model::{Decomposition, Model, State};
use mbtgen_core::options::{Bounds, Options};
use mbtgen_smt::open::synthesis::Synthesis;
use mbtgen_smt::oracle::unfold::{Picks, unfold};
use mbtgen_smt::picker::{NamedInput, Picker, StringPlaces, Used};
use mbtgen_smt::solver::{Answer, Path, Solver};
use mbtgen_smt::symbolic::{self, World};
use mbtgen_smt::term::{Term, Terms};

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
        if let Some(found) = attempt(inputs.picks(operation))? {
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
            return Err(Fault::at(operation.no_outcome()).into());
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

impl Explorer<'_> {
    /// Reports inputs for which `pre` holds and no picks meet the post's conditions.
    pub(super) fn seek_no_outcome(&mut self, node: &Node, call: &symbolic::Call) {
        let (model, terms, operation) = (self.model, self.terms, &self.model[call.operation]);
        if !operation.may_drop_picks() || node.conditions.undecided.is_some() {
            return;
        }
        let (bounds, mut path, mut call) =
            (self.options.bounds, node.conditions.path.clone(), call.clone());
        call.arguments.truncate(operation.parameters.len());
        let picks = Picks::open(model, terms, operation, bounds.collection, &mut path, |_| None);
        let open = call.clone().with_picks(&picks.values);
        let Some(step) =
            unfold(model, &mut self.solver, bounds, (&node.cursor.world, &Path::default()), &open)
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
        let (may_have_some, is_exact) = mbtgen_smt::open::without(terms, goal, &unknowns);
        let mut without_any = path.clone();
        match self.solver.assume(&mut without_any, terms.not(may_have_some)) {
            Answer::Yes(_) => return self.report_no_outcome(node, &call, without_any),
            Answer::No if is_exact => return,
            Answer::No | Answer::Unknown => {}
        }
        let mut left = Term::TRUE;
        for round in 0..ROUNDS {
            let mut here = path.clone();
            match self.solver.assume(&mut here, left) {
                Answer::No => return,
                Answer::Unknown => break,
                Answer::Yes(_) => {}
            }
            let others = terms.variables(goal).iter().filter(|each| !unknowns.contains(each));
            let found: Vec<_> = others
                .map(|each| (*each, terms.constant(terms.evaluate(*each, &here.witness))))
                .collect();
            match self
                .solver
                .ask(&here, terms.substitute(goal, &mut FxHashMap::from_iter(found.clone())))
            {
                Answer::No => {
                    here.add(
                        terms,
                        terms.all(found.iter().map(|(each, value)| terms.equal(*each, *value))),
                    );
                    return self.report_no_outcome(node, &call, here);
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

    /// `exhaustive` and `where` shape the plan, but no test can make the system pick as planned.
    pub(super) fn warn_of_bounds_on_picks(&mut self, node: &Node) {
        let (terms, block) = (self.terms, self.block);
        let picks =
            || node.inputs.iter().filter(|input| input.is_pick).flat_map(|input| &input.leaves);
        let exhaustive = block.exhaustive.iter().map(|(id, span)| (*id, *span, "exhaustive"));
        let constrained = block
            .constraints
            .iter()
            .flat_map(|each| each.variables.iter().map(|id| (*id, each.code.0.span, "where")));
        for (id, span, clause) in exhaustive.chain(constrained).filter(|_| picks().next().is_some())
        {
            let mut is_picked = false;
            node.binding(id).iter().for_each(|(value, _)| {
                value.rewritten(terms, &mut |term| {
                    is_picked |= picks().any(|leaf| terms.mentions(term, leaf.variable));
                    term
                });
            });
            if is_picked {
                let name = &block.variables[id.0].name;
                let message = format!(
                    "the system picks `{name}`, so a test is inconclusive unless the pick suits `{clause}`"
                );
                let help = "to relate an input to a pick, write it as an expression in the pattern";
                self.findings.add_warning(span, Diagnostic::warning(span, message).help(help));
            }
        }
    }

    /// All the inputs on the path leave nothing to pick.
    fn report_no_outcome(&mut self, node: &Node, call: &symbolic::Call, path: Path) {
        let witness = self.simplest(node, path.clone(), None).unwrap_or(path.witness);
        let fault = Fault::at(self.model[call.operation].no_outcome());
        self.findings.keep_fault(self.calls(node, call, &witness), fault.into());
    }
}
