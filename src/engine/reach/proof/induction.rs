//! Shows that no step from any state that keeps the invariants meets a goal.
//!
//! Each round of an `elapse` counts as a step, so a wait may fire any number of timers.

use std::cell::OnceCell;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::invariants::Candidate;
use super::world::{Wait, any_state};
use super::{Manner, Open, Stepped, step};
use crate::reach::catalogue::{Aim, Catalogue, Goal, GoalId, Mutant, PathId};
use crate::reach::formulas::{answers_differ, open_call, states_differ, takes, ways_to_meet};
use mbtgen_core::model::{ExprKind, Invariant, OperationId, Post, Value};
use mbtgen_core::options::Bounds;
use mbtgen_smt::solver::{Answer, Path, Solver};
use mbtgen_smt::symbolic::{Algebra, Call, Executor, Symbolic, World};
use mbtgen_smt::term::{Sort, Term, Terms};

/// Something that is assumed, with the words for it. Those without words are never left out.
type Premise = (Option<String>, Term);

pub struct Induction<'a> {
    catalogue: &'a Catalogue,
    terms: &'a Terms,
    solver: Solver<'a>,
    bounds: Bounds,
    demand: Vec<bool>,
    world: World,
    /// Has every variable of the world, and no facts.
    variables: Path,
    invariants: Vec<Premise>,
    /// The state is one between two timers of an `elapse`, where the written invariants are not checked.
    is_waiting: Term,
    steps: FxHashMap<(Option<OperationId>, OperationId), Option<Rc<Case>>>,
}

/// A step from any state, or from the state after another step.
struct Case {
    call: Call,
    stepped: Stepped,
    premises: Vec<Premise>,
    /// The invariants and the premises. There is none if they cannot all hold.
    path: Option<Path>,
    /// The same step with no probes, and no unknowns for what is in doubt.
    bare: OnceCell<Option<Stepped>>,
}

impl<'a> Induction<'a> {
    /// Only these goals may be asked about.
    pub fn new(
        catalogue: &'a Catalogue,
        plain: &mbtgen_core::model::Model,
        (solver, bounds): (Solver<'a>, Bounds),
        goals: &[GoalId],
    ) -> Self {
        let (terms, mut variables) = (solver.terms(), Path::default());
        let waiting = plain.clock.elapse.map(|id| &catalogue.operations[id.0].writes);
        let is_waiting =
            waiting.map_or(Term::FALSE, |_| variables.new_variable(terms, Sort::Boolean, None));
        let wait = waiting.map(|writes| Wait { is_waiting, writes });
        let (world, demands) = any_state(plain, terms, bounds.collection, wait, &mut variables);
        let mut induction = Self {
            is_waiting,
            bounds,
            catalogue,
            terms,
            solver,
            demand: catalogue.probes_for(goals, true),
            world,
            variables,
            invariants: vec![(None, demands)],
            steps: FxHashMap::default(),
        };
        let may_lapse =
            |invariant: &Invariant| waiting.is_some_and(|writes| invariant.reads.overlaps(writes));
        let written = plain.invariants.iter().map(|invariant| (invariant, may_lapse(invariant)));
        let written = written.chain(plain.assured.iter().map(|invariant| (invariant, false))).map(
            |(invariant, may_lapse)| {
                let lapses = terms.and(is_waiting, Term::of(may_lapse));
                (Some(invariant.title.clone()), terms.or(induction.keeps(&invariant.check), lapses))
            },
        );
        induction.invariants.extend(written.collect::<Vec<_>>());
        induction
    }

    /// A step that breaks an invariant is a fault of the spec, so no test goes on from one.
    fn keeps(&self, check: &Post) -> Term {
        let (terms, model) = (self.terms, &self.catalogue.model);
        let satisfies = |check: &Post, subject: Vec<_>| {
            Executor::new(model, terms, self.bounds, &self.world, &mut Open { terms, facts: None })
                .satisfies(check, subject)
        };
        let Post::ForAll { source, body, .. } = check else { return satisfies(check, Vec::new()) };
        let ExprKind::AllInstances(class) = source.kind else { return Term::TRUE };
        let objects = self
            .world
            .objects
            .objects()
            .filter(|(_, object)| model.is_kind_of(object.class, class));
        terms.all(objects.take(32).map(|(id, object)| {
            terms.or(
                terms.not(object.alive),
                satisfies(body, vec![(Symbolic::Known(Value::Object(id)), Term::FALSE)]),
            )
        }))
    }

    /// That the candidate surely holds of every object, or else that it may.
    fn holds(&self, candidate: &Candidate, world: &World, is_sure: bool) -> Term {
        let (terms, model) = (self.terms, &self.catalogue.model);
        let objects = world
            .objects
            .objects()
            .filter(|(_, object)| model.is_kind_of(object.class, candidate.class));
        let each = objects.map(|(id, object)| {
            let subject = vec![(Symbolic::Known(Value::Object(id)), Term::FALSE)];
            let value =
                Executor::new(model, terms, self.bounds, world, &mut Open { terms, facts: None })
                    .formula(&candidate.condition, subject);
            let (holds, doubt) = value.map_or((Term::FALSE, Term::TRUE), |(value, doubt)| {
                (Algebra::new(terms).truth(&value).holds, doubt)
            });
            terms.or(
                terms.not(object.alive),
                if is_sure { terms.and_not(holds, doubt) } else { terms.or(holds, doubt) },
            )
        });
        // A step may also have changed, or made, an object that is not among these.
        let doubts = candidate
            .attributes
            .iter()
            .map(|id| world.doubt_of(Some(*id)))
            .chain([world.doubt_of(None)]);
        terms.and_not(
            terms.all(each.collect::<Vec<_>>()),
            if is_sure { terms.any(doubts) } else { Term::FALSE },
        )
    }

    /// The most candidates that all steps together keep true. They must hold in the initial state.
    pub fn inductive(
        &mut self,
        mut candidates: Vec<Candidate>,
        operations: impl Iterator<Item = OperationId>,
    ) -> Vec<Candidate> {
        let terms = self.terms;
        candidates.retain(|candidate| {
            candidate.attributes.iter().all(|id| self.world.doubt_of(Some(*id)) == Term::FALSE)
        });
        let before: Vec<_> =
            candidates.iter().map(|candidate| self.holds(candidate, &self.world, false)).collect();
        let (mut is_kept, mut duties) = (vec![true; candidates.len()], Vec::new());
        for operation in operations {
            let writes = &self.catalogue.operations[operation.0].writes;
            let touched: Vec<_> = (0..candidates.len())
                .filter(|at| {
                    candidates[*at].attributes.iter().any(|id| writes.attributes.contains(id))
                        || candidates[*at].counts_objects && !writes.classes.is_empty()
                })
                .collect();
            match (!touched.is_empty()).then(|| self.case(None, operation)) {
                None => {}
                Some(None) => touched.iter().for_each(|at| is_kept[*at] = false),
                Some(Some(case)) => {
                    let after = touched
                        .into_iter()
                        .map(|at| (at, self.holds(&candidates[at], &case.stepped.world, true)));
                    duties.extend(case.path.clone().map(|path| (path, after.collect::<Vec<_>>())));
                }
            }
        }
        while let Some(broken) = duties.iter().find_map(|(path, after)| {
            let (mut path, mut open) = (path.clone(), after.clone());
            open.retain(|(at, after)| is_kept[*at] && *after != before[*at]);
            let assumed =
                terms.all((0..before.len()).filter(|at| is_kept[*at]).map(|at| before[at]));
            let is_broken = terms.not(terms.all(open.iter().map(|each| each.1)));
            match self.solver.assume(&mut path, terms.and(assumed, is_broken)) {
                Answer::No => return None,
                Answer::Yes(_) => open.retain(|each| !terms.all_hold(&[each.1], &path.witness)),
                Answer::Unknown => {}
            }
            Some(open)
        }) {
            broken.iter().for_each(|each| is_kept[each.0] = false);
        }
        candidates.into_iter().zip(is_kept).filter(|each| each.1).map(|each| each.0).collect()
    }

    pub fn assume(&mut self, inferred: &[Candidate]) {
        let premises = inferred.iter().map(|each| {
            (
                Some(format!("{}, which every step keeps true", each.text)),
                self.holds(each, &self.world, false),
            )
        });
        self.invariants.extend(premises.collect::<Vec<_>>());
        self.steps.clear();
    }

    fn case(&mut self, earlier: Option<OperationId>, operation: OperationId) -> Option<Rc<Case>> {
        if let Some(known) = self.steps.get(&(earlier, operation)) {
            return known.clone();
        }
        let case = self.new_case(earlier, operation).map(Rc::new);
        self.steps.insert((earlier, operation), case.clone());
        case
    }

    fn new_case(&mut self, earlier: Option<OperationId>, operation: OperationId) -> Option<Case> {
        let (terms, model) = (self.terms, &self.catalogue.model);
        let first = match earlier {
            Some(earlier) => Some(self.case(None, earlier)?),
            None => None,
        };
        let (world, mut path, mut premises) = match &first {
            Some(first) => (&first.stepped.world, first.path.clone()?, first.premises.clone()),
            None => (&self.world, self.variables.clone(), Vec::new()),
        };
        let (call, inputs) = open_call(model, terms, operation, self.bounds.collection, &mut path);
        let stepped = step(
            self.catalogue,
            terms,
            self.bounds,
            world,
            &call,
            Manner {
                demand: &self.demand,
                mutant: None,
                unknowns: Some(&mut path),
                takes_one_round: true,
            },
        )?;
        let name = &model[operation].name;
        // A later round may have no time left to wait.
        let (is_assumed, may_start) = match Algebra::new(terms)
            .whole_number(call.arguments.first().map_or(&Symbolic::INVALID, |argument| &argument.0))
        {
            Some(wait) if model.is_elapse(operation) => {
                (terms.at_most(terms.integer(0), wait), Term::TRUE)
            }
            _ => (
                stepped.merged.is_assumed,
                terms.or(Term::of(first.is_some()), terms.not(self.is_waiting)),
            ),
        };
        let of_step = [
            (None, terms.and(may_start, terms.all(inputs.iter().map(|input| input.demands)))),
            (Some(format!("the types of the parameters of `{name}`")), stepped.merged.is_admitted),
            (Some(format!("the `assume` of `{name}`")), is_assumed),
            (Some(format!("the conditions on what `{name}` picks")), stepped.merged.is_kept),
            (
                Some(format!("no test has a step of `{name}` that shows a fault of the spec")),
                stepped.is_sound(terms),
            ),
        ];
        let all = self
            .invariants
            .iter()
            .filter(|_| first.is_none())
            .chain(&of_step)
            .map(|premise| premise.1);
        let path = match self.solver.assume(&mut path, terms.all(all)) {
            Answer::Yes(_) => Some(path),
            Answer::No => None,
            Answer::Unknown => return None,
        };
        premises.extend(of_step);
        Some(Case { call, stepped, premises, path, bare: OnceCell::new() })
    }

    /// Limits on work and size aside. There is no answer if the step is too large.
    pub fn is_free_of_faults(&mut self, operation: OperationId) -> Option<bool> {
        let (terms, model, mut path) = (self.terms, &self.catalogue.model, self.variables.clone());
        let (call, inputs) = open_call(model, terms, operation, self.bounds.collection, &mut path);
        let manner =
            Manner { unknowns: Some(&mut path), takes_one_round: true, ..Manner::default() };
        let Stepped { merged, faults, doubt, .. } =
            step(self.catalogue, terms, self.bounds, &self.world, &call, manner)?;
        let is_waiting = terms.and_not(self.is_waiting, Term::of(model.is_elapse(operation)));
        let may_go_wrong = terms.any([faults, doubt, merged.may_stand_still]);
        let premises = self
            .invariants
            .iter()
            .map(|(_, holds)| *holds)
            .chain(inputs.iter().map(|input| input.demands));
        let wish =
            [terms.not(is_waiting), merged.shows_a_fault(terms, &model[operation], may_go_wrong)];
        Some(!self.solver.is_possible(&path, terms.all(premises.chain(wish))))
    }

    pub fn proves(&mut self, goal: &Goal) -> bool {
        !self.solver.is_spent() && self.refutations(goal).is_some()
    }

    /// The fewest premises that rule the goal out, in the words of the spec.
    pub fn reasons(&mut self, goal: &Goal) -> Vec<String> {
        let (terms, mut reasons) = (self.terms, IndexSet::new());
        for (case, claims) in self.refutations(goal).into_iter().flatten() {
            let mut core = [&self.invariants[..], &case.premises, &claims].concat();
            let variables = Path { facts: Vec::new(), witness: vec![Value::Null; 0] };
            let blank = case.path.as_ref().map_or(variables, |path| Path {
                facts: Vec::new(),
                witness: path.witness.clone(),
            });
            // What is inferred goes first, so that what the user wrote stays where either would do.
            for index in (0..self.invariants.len()).rev().chain(self.invariants.len()..core.len()) {
                let kept = std::mem::replace(&mut core[index].1, Term::TRUE);
                let is_idle = kept == Term::TRUE
                    || core[index].0.is_some()
                        && case.path.is_some()
                        && matches!(
                            self.solver.ask(&blank, terms.all(core.iter().map(|each| each.1))),
                            Answer::No
                        );
                core[index].1 = if is_idle { Term::TRUE } else { kept };
            }
            reasons.extend(
                core.into_iter().filter(|each| each.1 != Term::TRUE).filter_map(|each| each.0),
            );
        }
        reasons.into_iter().collect()
    }

    /// For each way to the goal, a step and what it would take, which has been shown impossible.
    fn refutations(&mut self, goal: &Goal) -> Option<Vec<(Rc<Case>, Vec<Premise>)>> {
        let mut all = Vec::new();
        match &goal.aim {
            Aim::End => return None,
            Aim::Total(..)
                if goal.operations.iter().any(|id| self.catalogue.model.is_elapse(*id)) =>
            {
                return None;
            }
            Aim::Pair(first, second) => all.push(self.pair(*first, *second)?),
            _ => {
                for operation in &goal.operations {
                    let case = self.case(None, *operation)?;
                    let ways =
                        ways_to_meet(self.terms, goal, &case.stepped.merged, &case.stepped.notes);
                    let claims = match ways[..] {
                        [[guard, hit]] => {
                            self.worded(&case, guard).into_iter().chain([(None, hit)]).collect()
                        }
                        _ => vec![(
                            None,
                            self.terms.any(ways.into_iter().map(|way| self.terms.all(way))),
                        )],
                    };
                    all.push((case, claims));
                }
            }
        }
        let refuted = all.into_iter().map(|(case, claims)| {
            if self.is_impossible(&case, &claims) {
                return Some((case, claims));
            }
            let claims = vec![(None, self.has_an_effect(&case, goal.mutant()?)?)];
            self.is_impossible(&case, &claims).then_some((case, claims))
        });
        refuted.collect()
    }

    fn is_impossible(&mut self, case: &Case, claims: &[Premise]) -> bool {
        let all = self.terms.all(claims.iter().map(|claim| claim.1));
        case.path.as_ref().is_none_or(|path| matches!(self.solver.ask(path, all), Answer::No))
    }

    fn pair(&mut self, first: PathId, second: PathId) -> Option<(Rc<Case>, Vec<Premise>)> {
        let (terms, catalogue) = (self.terms, self.catalogue);
        let paths = [first, second].map(|path| &catalogue.paths[path.0]);
        let cases = [
            self.case(None, paths[0].operation)?,
            self.case(Some(paths[0].operation), paths[1].operation)?,
        ];
        let each =
            paths.iter().zip(&cases).zip(["first", "then"]).flat_map(|((path, case), when)| {
                let claims =
                    takes(terms, catalogue, path, &case.stepped.merged, &case.stepped.notes);
                claims
                    .into_iter()
                    .map(move |(words, term)| (Some(format!("{when}, {words}")), term))
            });
        Some((cases[1].clone(), each.collect()))
    }

    /// The guard of a note, as the outcomes of the decisions that lead to it.
    fn worded(&self, case: &Case, guard: Term) -> Vec<Premise> {
        let (terms, algebra) = (self.terms, Algebra::new(self.terms));
        let (mut rest, mut premises) = (terms.conjuncts(&guard).to_vec(), Vec::new());
        for note in &case.stepped.notes {
            let Some(((id, _), value)) = self
                .catalogue
                .decision_probes
                .iter()
                .find(|each| *each.1 == note.probe)
                .zip(note.value.as_ref())
            else {
                continue;
            };
            let (truth, wording) = (algebra.truth(value), &self.catalogue.model[*id].wording);
            for (outcome, words) in [
                (truth.holds, &wording.written),
                (truth.fails, &wording.denied),
                (terms.not(truth.holds), &wording.denied),
            ] {
                if terms.conjuncts(&outcome).iter().all(|part| rest.contains(part)) {
                    rest.retain(|part| !terms.conjuncts(&outcome).contains(part));
                    premises.push((Some(format!("on the way there, `{words}`")), outcome));
                }
            }
        }
        premises.push((
            Some("the conditions to its left, which short circuit has passed".to_owned()),
            terms.all(rest),
        ));
        premises
    }

    /// That the mutant's step may differ from the model's, in its answer or in the state after it.
    fn has_an_effect(&mut self, case: &Case, mutant: &Mutant) -> Option<Term> {
        let (terms, mut algebra) = (self.terms, Algebra::new(self.terms));
        let (catalogue, world, bounds) = (self.catalogue, self.world.clone(), self.bounds);
        let run = |mutant| {
            step(
                catalogue,
                terms,
                bounds,
                &world,
                &case.call,
                Manner { mutant, takes_one_round: true, ..Manner::default() },
            )
        };
        let usual = case.bare.get_or_init(|| run(None)).as_ref()?;
        // Where the step itself may be in doubt, so is the mutant's.
        self.is_impossible(case, &[(None, usual.doubt)]).then_some(())?;
        let changed = run(Some(mutant.variant))?;
        let answers = if mutant.only_writes {
            Term::FALSE
        } else {
            terms.or(changed.faults, answers_differ(&mut algebra, &usual.merged, &changed.merged))
        };
        let states = states_differ(&mut algebra, &usual.world, &changed.world);
        Some(terms.any([answers, states, usual.doubt, changed.doubt, algebra.doubt]))
    }
}
