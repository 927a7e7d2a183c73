//! Asks the solver for arguments that turn a near miss into a hit.
//!
//! The earlier steps keep to the paths that they took, which keeps the terms small. From the step
//! that is to meet the goal, all paths are merged.

use std::sync::Arc;

use super::catalogue::{Aim, GoalId};
use super::formulas::{answers_differ, meets, states_differ};
use super::search::Knowledge;
use super::trace::{Stepper, Trace, footprint_of_differences};
use mbtgen_core::interpret;
use mbtgen_core::model::hypothesis::{Argument, VariableId};
use mbtgen_core::model::{Decomposition, Domain, Name, ProbeId, Value};
use mbtgen_core::options::Options;
use mbtgen_smt::fork::{Conditions, Fork, Forker};
use mbtgen_smt::picker::{NamedInput, Picker, StringPlaces, Used, concrete};
use mbtgen_smt::solver::{Answer, Path, Solver};
use mbtgen_smt::symbolic::{
    Algebra, Call, Chooser, Executor, Input, Merged, Note, Reach, Stop, Stopped, Symbolic, World,
};
use mbtgen_smt::term::{Term, Terms};

/// Which inputs are open: those of so many last steps, and whether only their numbers.
const OPENINGS: [(usize, bool); 3] = [(1, false), (16, true), (4, false)];
/// A collection that is larger than this stays as it is.
const MOST_ELEMENTS: usize = 8;

pub struct Solving<'s, 't> {
    pub stepper: &'t Stepper<'t>,
    pub options: Options<'s>,
    pub terms: &'t Terms,
    pub solver: &'s mut Solver<'t>,
    pub string_places: &'s StringPlaces<'t>,
}

/// A sequence with some of its inputs open.
#[derive(Default)]
struct Opened {
    path: Path,
    calls: Vec<Call>,
    /// Each with its value, and the condition that it is as it was.
    inputs: Vec<(NamedInput, Term)>,
    variables: Vec<(VariableId, Symbolic)>,
}

/// Takes the way that the witness takes.
struct Follower<'a> {
    terms: &'a Terms,
    path: &'a mut Path,
}

impl Solving<'_, '_> {
    /// The sequences to try for a goal, of which there is at most one.
    pub fn solve(
        &mut self,
        id: GoalId,
        knowledge: &Knowledge,
        entry: &Arc<Trace>,
    ) -> Option<Vec<interpret::Call>> {
        let (stepper, is_free) = (self.stepper, self.stepper.matcher.is_free);
        let mut steps: Vec<_> = entry.steps().into_iter().cloned().collect();
        steps.retain(|step| {
            !is_free
                || step.has_changed_state
                || step.mutant_state.is_some()
                || Arc::ptr_eq(step, entry)
        });
        let calls: Vec<_> = steps.iter().filter_map(|step| step.last.clone()).collect();
        let infected = steps.iter().position(|step| {
            step.mutant_state.as_ref().is_some_and(|mutant_state| mutant_state.0 == id)
        });
        let (Some(infected), Some((_, mutant_state))) = (infected, &entry.mutant_state) else {
            return self.in_each_opening(id, &calls, calls.len() - 1, true);
        };
        let apart = footprint_of_differences(stepper.plain, &entry.state, mutant_state);
        let mut readers = stepper
            .plain
            .operation_ids()
            .filter(|reader| stepper.catalogue.operations[reader.0].reads.overlaps(&apart));
        readers.by_ref().take(4).find_map(|reader| {
            let mut examples = stepper.catalogue.operations[reader.0]
                .paths
                .iter()
                .flat_map(|path| &**knowledge.examples[path.0]);
            let last = (entry.clone(), examples.next()?.1.call()?.clone());
            self.in_each_opening(id, &[&calls[..], &[last]].concat(), infected, false)
        })
    }

    fn in_each_opening(
        &mut self,
        id: GoalId,
        steps: &[(Arc<Trace>, interpret::Call)],
        merged_from: usize,
        may_only_infect: bool,
    ) -> Option<Vec<interpret::Call>> {
        let mut counts = Vec::new();
        let failures = self.solver.failures();
        OPENINGS.into_iter().find_map(|(count, only_numbers)| {
            // With more inputs open, it would only be harder.
            (self.solver.failures() == failures).then_some(())?;
            let open_from = steps.len().saturating_sub(count);
            let first = open_from.min(merged_from);
            let (mut opened, start) = (Opened::default(), &steps[first].0);
            for (index, (from, call)) in steps.iter().enumerate().skip(first) {
                let is_open = |domain: &Domain| {
                    index >= open_from
                        && (!only_numbers || index + 1 == steps.len() || is_numeric(domain))
                };
                let call = self.open(&mut opened, from, call, &is_open)?;
                opened.calls.push(call);
            }
            let count = opened.path.witness.len();
            (count > 0 && !counts.contains(&count) && steps.len() - merged_from <= OPENINGS[1].0)
                .then(|| counts.push(count))?;
            let wishes = self.run(id, &mut opened, start, merged_from - first)?;
            let mut wishes = wishes.into_iter().take(1 + usize::from(may_only_infect));
            wishes
                .any(|wish| matches!(self.solver.assume(&mut opened.path, wish), Answer::Yes(_)))
                .then_some(())?;
            self.keep_what_fits(&mut opened)?;
            let calls =
                opened.calls.iter().map(|call| concrete(call, self.terms, &opened.path.witness));
            Some(start.calls().into_iter().chain(calls).collect())
        })
    }

    fn open(
        &mut self,
        opened: &mut Opened,
        from: &Trace,
        call: &interpret::Call,
        is_open: &dyn Fn(&Domain) -> bool,
    ) -> Option<Call> {
        let operation = &self.stepper.catalogue.model[call.operation];
        let choice = from
            .position
            .iter()
            .flat_map(|at| &*at.choices)
            .find(|choice| choice.event.operation == call.operation);
        let mut place = |written: Option<&Argument>, name: &Name, domain: &Domain, old: Value| {
            let variable =
                if let Some(Argument::Variable(id)) = written { Some(*id) } else { None };
            if let Some(known) = opened.variables.iter().find(|known| Some(known.0) == variable) {
                return Some(known.1.clone());
            }
            let is_fixed =
                choice.zip(written).is_some_and(|(choice, written)| choice.fixes(written));
            let value = (is_open(domain) && !is_fixed)
                .then(|| self.input(opened, name, domain, &old))
                .flatten()
                .unwrap_or(Symbolic::Known(old));
            opened.variables.extend(variable.map(|id| (id, value.clone())));
            Some(value)
        };
        let sender = match call.sender.zip(operation.actor) {
            Some((sender, class)) => Some(place(
                choice.map(|choice| &choice.event.sender),
                &operation.name,
                &Domain::Class(class),
                Value::Object(sender),
            )?),
            None => None,
        };
        let arguments =
            operation.inputs().zip(&call.arguments).enumerate().map(|(index, (parameter, old))| {
                let written = choice.and_then(|choice| choice.event.arguments.get(index));
                Some((
                    place(written, &parameter.name, &parameter.domain, old.clone())?,
                    Term::FALSE,
                ))
            });
        Some(Call {
            operation: call.operation,
            sender,
            arguments: arguments.collect::<Option<_>>()?,
        })
    }

    /// An open input, with its old value in the witness.
    fn input(
        &mut self,
        opened: &mut Opened,
        name: &Name,
        domain: &Domain,
        old: &Value,
    ) -> Option<Symbolic> {
        let (terms, mut path) = (self.terms, opened.path.clone());
        let size = self.options.bounds.collection.max(old.items().len().min(MOST_ELEMENTS));
        let Input { value, leaves, demands, is_within_bound } =
            Input::new(self.stepper.plain, terms, domain, size, &mut |sort, range| {
                path.new_variable(terms, sort, range)
            });
        let (is_old, is_fit) = (
            Algebra::new(terms).identical(&value, &Symbolic::Known(old.clone())),
            terms.and(demands, is_within_bound),
        );
        let Answer::Yes(changes) = self.solver.ask(&path, terms.and(is_fit, is_old)) else {
            return None;
        };
        path.adopt(&changes);
        path.add(terms, is_fit);
        opened.path = path;
        opened.inputs.push((
            NamedInput { name: name.clone(), variable: None, leaves, is_pick: false },
            is_old,
        ));
        Some(value)
    }

    /// What meets the goal, and for a mutant, what at least makes its state differ.
    fn run(
        &mut self,
        id: GoalId,
        opened: &mut Opened,
        start: &Trace,
        merged_from: usize,
    ) -> Option<Vec<Term>> {
        let (terms, catalogue) = (self.terms, self.stepper.catalogue);
        let (goal, mut world) = (&catalogue[id], World::known(&start.state));
        for call in &opened.calls[..merged_from] {
            let mut follower = Follower { terms, path: &mut opened.path };
            let mut executor = Executor::new(
                self.stepper.plain,
                terms,
                self.options.bounds,
                &world,
                &mut follower,
            );
            (executor.checks_invariants, executor.most_terms) = (false, super::MOST_TERMS);
            executor.step(call, Decomposition::Paths).ok()?;
            world = executor.world;
        }
        self.assume_where(opened)?;
        let demand =
            catalogue.probes_for(Some(id).filter(|_| goal.mutant().is_none()).as_slice(), false);
        let (mut algebra, mut mutant_state, mut wishes) =
            (Algebra::new(terms), world.clone(), Vec::new());
        algebra.may_give_up = true;
        for call in &opened.calls[merged_from..] {
            let (usual, notes, _) =
                self.merged(&mut opened.path, &mut world, call, &demand, None)?;
            matches!(
                self.solver.assume(
                    &mut opened.path,
                    terms.all([usual.is_admitted, usual.is_assumed, usual.is_kept])
                ),
                Answer::Yes(_)
            )
            .then_some(())?;
            let Aim::Mutant(mutant) = &goal.aim else {
                return Some(vec![meets(terms, goal, &usual, &notes)]);
            };
            let variant = goal.operations.contains(&call.operation).then_some(mutant.variant);
            let (changed, _, crashes) =
                self.merged(&mut opened.path, &mut mutant_state, call, &[], variant)?;
            if !mutant.only_writes || variant.is_none() {
                wishes.push(terms.or(crashes, answers_differ(&mut algebra, &usual, &changed)));
            }
        }
        Some(vec![terms.any(wishes), states_differ(&mut algebra, &world, &mutant_state)])
    }

    fn assume_where(&mut self, opened: &mut Opened) -> Option<()> {
        let (terms, initial) = (self.terms, World::known(&self.stepper.plain.initial));
        for constraint in self.stepper.matcher.constraints() {
            let value = |id: &VariableId| {
                Some((opened.variables.iter().find(|known| known.0 == *id)?.1.clone(), Term::FALSE))
            };
            let Some(arguments) = constraint.variables.iter().map(value).collect() else {
                continue;
            };
            let mut follower = Follower { terms, path: &mut opened.path };
            let (holds, _) = Executor::new(
                self.stepper.plain,
                terms,
                self.options.bounds,
                &initial,
                &mut follower,
            )
            .formula(&constraint.code.0, arguments)
            .ok()?;
            matches!(
                self.solver.assume(&mut opened.path, Algebra::new(terms).truth(&holds).holds),
                Answer::Yes(_)
            )
            .then_some(())?;
        }
        Some(())
    }

    /// Also gives the condition for the step to end in a fault.
    fn merged(
        &mut self,
        path: &mut Path,
        world: &mut World,
        call: &Call,
        demand: &[bool],
        mutant: Option<ProbeId>,
    ) -> Option<(Merged, Vec<Note>, Term)> {
        let mut forker =
            Forker::new(self.terms, self.solver, Fork::first(Conditions::on(path.clone())));
        let mut executor = Executor::new(
            &self.stepper.catalogue.model,
            self.terms,
            self.options.bounds,
            world,
            &mut forker,
        );
        (executor.probing.demand, executor.probing.mutant) = (demand, mutant);
        executor.most_terms = super::MOST_TERMS;
        let merged = executor.merged_step(call).ok()?;
        let (after, notes, faults) = (executor.world, executor.probing.notes, executor.faults);
        forker
            .conditions
            .undecided
            .is_none()
            .then(|| (*path, *world) = (forker.conditions.path, after))?;
        Some((merged, notes, self.terms.any(faults)))
    }

    /// Each input keeps its value if it can, and else gets the simplest, whatever Z3's own model was.
    fn keep_what_fits(&mut self, Opened { path, inputs, .. }: &mut Opened) -> Option<()> {
        let mut picker =
            Picker { terms: self.terms, solver: self.solver, string_places: self.string_places };
        let (all, facts) =
            (Vec::from_iter(inputs.iter().map(|input| &input.0)), path.facts.clone());
        picker.keep_reals_plain(&all, &facts, path)?;
        for (input, is_old) in &*inputs {
            if picker.prefer(path, *is_old) {
                input.leaves.iter().for_each(|leaf| path.pin(self.terms, leaf.variable));
            } else {
                picker.pick(input, path, &mut Used::default());
            }
        }
        Some(())
    }
}

fn is_numeric(domain: &Domain) -> bool {
    domain.contains(&|part| matches!(part, Domain::Integer | Domain::Range(..) | Domain::Real))
        && !domain.contains(&|part| *part == Domain::String)
}

impl Chooser for Follower<'_> {
    fn choose(&mut self, options: &[(Term, Term)]) -> Stopped<usize> {
        let taken = options
            .iter()
            .position(|option| self.terms.all_hold(&[option.0], &self.path.witness))
            .ok_or(Stop::DeadEnd)?;
        self.path.add(self.terms, options[taken].0);
        Ok(taken)
    }

    fn reach(&mut self, condition: Term) -> Reach {
        if self.terms.all_hold(&[condition], &self.path.witness) {
            return Reach::Maybe;
        }
        self.path.add(self.terms, self.terms.not(condition));
        Reach::Never
    }

    fn exclude(&mut self, condition: Term) {
        self.reach(condition);
    }
}
