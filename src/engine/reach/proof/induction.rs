//! Shows that no step from any state that keeps the invariants meets a goal.
//!
//! Each round of an `elapse` counts as a step, so a wait may fire any number of timers.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::invariants::Candidate;
use super::world::{Wait, any_state};
use super::{Manner, Open, Stepped, step};
use crate::reach::MOST_TERMS;
use crate::reach::catalogue::{Aim, Catalogue, Goal, GoalId, PathId};
use crate::reach::formulas::{open_call, takes, ways_to_meet};
use mbtgen_core::model::{AttributeId, ExprKind, Invariant, Model, OperationId, Post, Value};
use mbtgen_core::options::Bounds;
use mbtgen_smt::solver::{Answer, Path, Solver};
use mbtgen_smt::symbolic::{Algebra, Call, Executor, Sampler, Symbolic, World};
use mbtgen_smt::term::{Sort, Term, Terms};

/// Something that is assumed, with the words for it. Those without words are never left out.
pub(super) type Premise = (Option<String>, Term);

pub struct Induction<'a> {
    pub(super) catalogue: &'a Catalogue,
    pub(super) terms: &'a Terms,
    pub(super) solver: Solver<'a>,
    pub(super) bounds: Bounds,
    demand: Vec<bool>,
    has_pairs: bool,
    /// Those of the spec, without the queries for a pattern's guards.
    pub(super) operation_count: usize,
    pub(super) world: World,
    pub(super) sampler: Sampler,
    /// Has every variable of the world, and no facts.
    variables: Path,
    pub(super) invariants: Vec<Premise>,
    /// The state is one between two timers of an `elapse`, where the written invariants are not checked.
    is_waiting: Term,
    steps: FxHashMap<(Option<OperationId>, OperationId), Option<Rc<Case>>>,
}

/// A step from any state, or from the state after another step.
pub(super) struct Case {
    pub call: Call,
    pub stepped: Stepped,
    pub premises: Vec<Premise>,
    /// The invariants and the premises. There is none if they cannot all hold.
    pub path: Option<Path>,
    /// The same before the step is run: it holds of any call, whatever the system picks.
    pub called: Path,
    pub bare: OnceCell<Option<Stepped>>,
}

/// A step, and what it would have to do to meet a goal.
pub(super) type Way = (Rc<Case>, Vec<Premise>);

impl<'a> Induction<'a> {
    /// Only these goals may be asked about. The inferred invariants are assumed. The collections
    /// with these sizes are unrolled that far.
    pub fn new(
        catalogue: &'a Catalogue,
        plain: &Model,
        (solver, mut bounds): (Solver<'a>, Bounds),
        (goals, inferred): (&[GoalId], &[Candidate]),
        sizes: &[(AttributeId, usize)],
    ) -> Self {
        let (terms, mut variables) = (solver.terms(), Path::default());
        let waiting = plain.clock.elapse.map(|id| &catalogue.operations[id.0].writes);
        let is_waiting =
            waiting.map_or(Term::FALSE, |_| variables.new_variable(terms, Sort::Boolean, None));
        let wait = waiting.map(|writes| Wait { is_waiting, writes });
        bounds.depth = sizes.iter().map(|(_, size)| size + 1).fold(bounds.depth, usize::max);
        let mut sampler = Sampler::new(terms, &mut variables);
        let (world, demands) = any_state(
            plain,
            terms,
            (bounds.collection, sizes),
            wait,
            (&mut variables, &mut sampler),
        );
        let mut induction = Self {
            is_waiting,
            bounds,
            catalogue,
            terms,
            solver,
            demand: catalogue.probes_for(goals, true),
            has_pairs: goals.iter().any(|id| matches!(catalogue[*id].aim, Aim::Pair(..))),
            operation_count: plain.operations.len(),
            world,
            sampler,
            variables,
            invariants: vec![(None, demands)],
            steps: FxHashMap::default(),
        };
        let may_lapse =
            |invariant: &Invariant| waiting.is_some_and(|writes| invariant.reads.overlaps(writes));
        let written = plain.invariants.iter().map(|invariant| (invariant, may_lapse(invariant)));
        for (invariant, may_lapse) in written.chain(plain.assured.iter().map(|each| (each, false)))
        {
            let lapses = terms.and(is_waiting, Term::of(may_lapse));
            let holds = terms.or(induction.keeps(&invariant.check), lapses);
            induction.invariants.push((Some(invariant.title.clone()), holds));
        }
        let world = induction.world.clone();
        for candidate in inferred {
            let words = format!("{}, which every step keeps true", candidate.text);
            let holds = induction.may_hold(candidate, &world);
            induction.invariants.push((Some(words), holds));
        }
        induction
    }

    /// Runs code outside any step. The sampler goes on from where it was.
    pub(super) fn executing<T>(
        &self,
        (world, sampler): (&World, &mut Sampler),
        work: impl FnOnce(&mut Executor<'_>) -> T,
    ) -> T {
        let chooser = &mut Open { terms: self.terms, facts: None };
        let mut executor =
            Executor::new(&self.catalogue.model, self.terms, self.bounds, world, chooser);
        (executor.most_terms, executor.sampler) = (MOST_TERMS, Some(sampler.clone()));
        let outcome = work(&mut executor);
        *sampler = executor.sampler.expect("it keeps its sampler");
        outcome
    }

    /// A step that breaks an invariant is a fault of the spec, so no test goes on from one.
    fn keeps(&mut self, check: &Post) -> Term {
        let (terms, model) = (self.terms, &self.catalogue.model);
        let (check, subjects) = match check {
            Post::ForAll { source, body, .. } => {
                let ExprKind::AllInstances(class) = source.kind else { return Term::TRUE };
                let objects = self.world.objects.objects();
                let objects = objects.filter(|(_, object)| model.is_kind_of(object.class, class));
                (
                    &**body,
                    Vec::from_iter(objects.take(32).map(|(id, object)| (Some(id), object.alive))),
                )
            }
            check => (check, vec![(None, Term::TRUE)]),
        };
        let first_term = terms.count();
        let mut sampler = self.sampler.clone();
        let mut kept = Vec::new();
        for (id, is_alive) in subjects {
            let subject = id.map(|id| (Symbolic::Known(Value::Object(id)), Term::FALSE));
            let holds = self.executing((&self.world, &mut sampler), |executor| {
                executor.satisfies(check, Vec::from_iter(subject))
            });
            // It is no use to a proof if it makes every question too large.
            if terms.count() - first_term > MOST_TERMS / 4 {
                return Term::TRUE;
            }
            kept.push(terms.or(terms.not(is_alive), holds));
        }
        self.sampler = sampler;
        terms.all(kept)
    }

    pub(super) fn case(
        &mut self,
        earlier: Option<OperationId>,
        operation: OperationId,
    ) -> Option<Rc<Case>> {
        if let Some(known) = self.steps.get(&(earlier, operation)) {
            return known.clone();
        }
        let case = self.new_case(earlier, operation).map(Rc::new);
        self.steps.insert((earlier, operation), case.clone());
        case
    }

    /// Its collections are samples.
    fn open_call(
        &self,
        operation: OperationId,
        path: &mut Path,
        sampler: &mut Sampler,
    ) -> (Call, Term) {
        let (terms, model) = (self.terms, &self.catalogue.model);
        let (mut call, inputs) = open_call(model, terms, operation, self.bounds.collection, path);
        for (argument, _) in &mut call.arguments {
            *argument = sampler.sampled(terms, argument);
        }
        (call, terms.all(inputs.iter().map(|input| input.demands)))
    }

    fn new_case(&mut self, earlier: Option<OperationId>, operation: OperationId) -> Option<Case> {
        let (terms, model) = (self.terms, &self.catalogue.model);
        let first = match earlier {
            _ if self.solver.is_spent() => return None,
            Some(earlier) => Some(self.case(None, earlier)?),
            None => None,
        };
        let (world, mut sampler, mut path, mut premises) = match &first {
            Some(first) => {
                let Stepped { world, sampler, .. } = &first.stepped;
                (world, sampler.clone()?, first.path.clone()?, first.premises.clone())
            }
            None => (&self.world, self.sampler.clone(), self.variables.clone(), Vec::new()),
        };
        let (call, demands) = self.open_call(operation, &mut path, &mut sampler);
        let manner = Manner {
            demand: &self.demand,
            mutant: None,
            unknowns: Some(&mut path),
            takes_one_round: true,
            sampler: Some(sampler),
            records_reads: self.has_pairs && first.is_some(),
        };
        let stepped = step(self.catalogue, terms, self.bounds, world, &call, manner)?;
        let name = &model[operation].name;
        // A later round may have no time left to wait.
        let wait = call.arguments.first().map_or(&Symbolic::INVALID, |argument| &argument.0);
        let (is_assumed, may_start) = match Algebra::new(terms).whole_number(wait) {
            Some(wait) if model.is_elapse(operation) => {
                (terms.at_most(terms.integer(0), wait), Term::TRUE)
            }
            _ => (
                stepped.merged.is_assumed,
                terms.or(Term::of(first.is_some()), terms.not(self.is_waiting)),
            ),
        };
        let of_call = [
            (None, terms.and(may_start, demands)),
            (Some(format!("the types of the parameters of `{name}`")), stepped.merged.is_admitted),
            (Some(format!("the `assume` of `{name}`")), is_assumed),
        ];
        let of_outcome = [
            (Some(format!("the conditions on what `{name}` picks")), stepped.merged.is_kept),
            (
                Some(format!("no test has a step of `{name}` that shows a fault of the spec")),
                stepped.is_sound(terms),
            ),
        ];
        let invariants = self.invariants.iter().filter(|_| first.is_none());
        let is_called = terms.all(invariants.chain(&of_call).map(|premise| premise.1));
        let mut called = path.clone();
        let all = terms.and(is_called, terms.all(of_outcome.iter().map(|premise| premise.1)));
        let path = match self.solver.assume(&mut path, all) {
            Answer::Yes(_) => {
                called.witness.clone_from(&path.witness);
                called.add(terms, is_called);
                Some(path)
            }
            Answer::No => None,
            Answer::Unknown => return None,
        };
        premises.extend(of_call.into_iter().chain(of_outcome));
        Some(Case { call, stepped, premises, path, called, bare: OnceCell::new() })
    }

    /// Limits on work and size aside. There is no answer if the step is too large.
    pub fn is_free_of_faults(&mut self, operation: OperationId) -> Option<bool> {
        let (terms, model, mut path) = (self.terms, &self.catalogue.model, self.variables.clone());
        let mut sampler = self.sampler.clone();
        let (call, demands) = self.open_call(operation, &mut path, &mut sampler);
        let manner = Manner {
            unknowns: Some(&mut path),
            takes_one_round: true,
            sampler: Some(sampler),
            ..Manner::default()
        };
        let Stepped { merged, faults, doubt, sampler, .. } =
            step(self.catalogue, terms, self.bounds, &self.world, &call, manner)?;
        let is_waiting = terms.and_not(self.is_waiting, Term::of(model.is_elapse(operation)));
        let may_go_wrong = terms.any([faults, doubt, merged.may_stand_still]);
        let premises = terms.all(self.invariants.iter().map(|(_, holds)| *holds).chain([demands]));
        let fault = merged.shows_a_fault(terms, &model[operation], may_go_wrong);
        let seated = sampler?.seating(terms, &[fault, premises], self.bounds.collection, false);
        Some(
            !self
                .solver
                .is_possible(&path, terms.all([premises, terms.not(is_waiting), fault, seated])),
        )
    }

    pub fn is_spent(&self) -> bool {
        self.solver.is_spent()
    }

    pub fn proves(&mut self, goal: &Goal) -> bool {
        !self.is_spent() && self.refutations(goal).is_some()
    }

    /// Each way to the goal, if all have been shown impossible.
    pub(super) fn refutations(&mut self, goal: &Goal) -> Option<Vec<Way>> {
        let is_total = matches!(goal.aim, Aim::Total(..));
        match &goal.aim {
            Aim::End => return None,
            _ if is_total
                && goal.operations.iter().any(|id| self.catalogue.model.is_elapse(*id)) =>
            {
                return None;
            }
            Aim::Pair(first, second) => {
                let (case, claims) = self.pair(*first, *second)?;
                return Some(vec![self.refuted(case, claims, true)?]);
            }
            _ => {}
        }
        let mut refuted = Vec::new();
        for operation in &goal.operations {
            let case = self.case(None, *operation)?;
            let ways = ways_to_meet(self.terms, goal, &case.stepped.merged, &case.stepped.notes);
            let claims = match ways[..] {
                [[guard, hit]] => {
                    self.worded(&case, guard).into_iter().chain([(None, hit)]).collect()
                }
                _ => vec![(None, self.terms.any(ways.into_iter().map(|way| self.terms.all(way))))],
            };
            // A mutant may allow picks that the model does not, so it has to be judged on those too.
            let may_pick =
                goal.mutant().is_some() && !self.catalogue.model[*operation].picks.is_empty();
            // A total counts every element, and not one witness.
            let unmet = if may_pick { None } else { self.refuted(case.clone(), claims, !is_total) };
            refuted.push(unmet.or_else(|| self.without_effect(case, goal.mutant()?))?);
        }
        Some(refuted)
    }

    /// The way with the seating that it assumes, if it is impossible.
    fn refuted(
        &mut self,
        case: Rc<Case>,
        mut claims: Vec<Premise>,
        may_probe: bool,
    ) -> Option<Way> {
        let terms = self.terms;
        let Some(path) = &case.path else { return Some((case, claims)) };
        let claim = terms.all(claims.iter().map(|claim| claim.1));
        let about = [claim, terms.all(path.facts.iter().copied())];
        let sampler = case.stepped.sampler.as_ref()?;
        let seated = sampler.seating(terms, &about, self.bounds.collection, may_probe);
        claims.push((None, seated));
        matches!(self.solver.ask(path, terms.and(claim, seated)), Answer::No)
            .then_some((case, claims))
    }

    fn pair(&mut self, first: PathId, second: PathId) -> Option<Way> {
        let (terms, catalogue) = (self.terms, self.catalogue);
        let paths = [first, second].map(|path| &catalogue.paths[path.0]);
        let cases = [
            self.case(None, paths[0].operation)?,
            self.case(Some(paths[0].operation), paths[1].operation)?,
        ];
        let mut claims = Vec::new();
        for ((path, case), when) in paths.iter().zip(&cases).zip(["first", "then"]) {
            let pieces = takes(terms, catalogue, path, &case.stepped.merged, &case.stepped.notes);
            claims.extend(
                pieces.into_iter().map(|(words, term)| (Some(format!("{when}, {words}")), term)),
            );
        }
        // One round of an `elapse` is not all that it writes or reads.
        if !paths.iter().any(|path| catalogue.model.is_elapse(path.operation)) {
            let words = "the second step reads something that the first has changed".to_owned();
            claims.push((Some(words), self.reads_a_change(&cases[0].stepped, &cases[1].stepped)));
        }
        Some((cases[1].clone(), claims))
    }
}
