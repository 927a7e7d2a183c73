//! Visits every state that the model can reach, if there are few enough.
//!
//! The inputs of each step stay open, and the solver lists the states that they can lead to.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Manner, Stepped, step};
use crate::reach::catalogue::{Aim, Catalogue, GoalId, PathId};
use crate::reach::formulas::{answers_differ, meets, open_call, settled, states_differ, takes};
use mbtgen_core::budget::Phase;
use mbtgen_core::interpret::{self, Call};
use mbtgen_core::model::{Model, OperationId, State, Value};
use mbtgen_core::options::{Bounds, Options};
use mbtgen_core::state_space::StateKey;
use mbtgen_smt::picker::concrete;
use mbtgen_smt::solver::{Answer, Path, Solver};
use mbtgen_smt::symbolic::{self, Algebra, World};
use mbtgen_smt::term::{Term, Terms};

/// A step that leads to more states than this is taken to lead to endless ones.
const MOST_SUCCESSORS: usize = 40;
/// All the mutants together may visit so many times the states that one search may.
const MUTANT_ALLOWANCE: usize = 2;
/// On average. States that take more are mostly those of a collection that grows without end.
const WORK_PER_STATE: usize = 400;
/// What the solver may spend in each state, on average. More means that there are far too many.
const EFFORT_PER_OPERATION: u64 = 4;

#[derive(Default)]
pub struct Exhausted {
    pub states: usize,
    pub infeasible: Vec<GoalId>,
    /// Sequences that may well meet a goal.
    pub found: Vec<(Option<GoalId>, Vec<Call>)>,
}

struct Explorer<'a> {
    catalogue: &'a Catalogue,
    plain: &'a Model,
    /// Those of the pattern.
    operations: &'a [OperationId],
    terms: &'a Terms,
    solver: Solver<'a>,
    bounds: Bounds,
    /// The states that it may still visit, and the evaluations that it may still make in them.
    allowance: usize,
    work: usize,
}

/// The states of the model and perhaps of a mutant, and how they were reached.
struct Visit {
    states: Vec<State>,
    way: Option<(usize, Call)>,
}

#[derive(Default)]
struct Graph {
    visits: Vec<Visit>,
    places: FxHashMap<Vec<StateKey>, usize>,
}

pub fn exhaust(
    catalogue: &Catalogue,
    plain: &Model,
    options: Options,
    (goals, most_effort): (&[GoalId], u64),
) -> Exhausted {
    let terms = &Terms::default();
    let bounds = Bounds { collection: options.bounds.collection, ..super::BOUNDS };
    let mut explorer = Explorer {
        catalogue,
        plain,
        operations: &catalogue[catalogue.end].operations,
        terms,
        solver: Solver::thrifty(terms, options.effort, 2 * u64::from(options.effort))
            .at_most(most_effort)
            .charged_to(options.budget, Phase::Exhaustion),
        bounds,
        allowance: options.search,
        work: WORK_PER_STATE * options.search,
    };
    let mut exhausted = Exhausted::default();
    let Some(possible) = explorer.possible_goals(goals, &mut exhausted) else { return exhausted };
    explorer.allowance = MUTANT_ALLOWANCE * options.search;
    for id in goals.iter().copied() {
        if !possible.contains(&id)
            || catalogue[id].mutant().is_some()
                && explorer.is_equivalent(id, &mut exhausted).is_some()
        {
            exhausted.infeasible.push(id);
        }
    }
    exhausted
}

impl Explorer<'_> {
    fn enter_state(&mut self) -> Option<()> {
        self.solver.allow_more(EFFORT_PER_OPERATION * self.operations.len() as u64);
        self.allowance = self.allowance.checked_sub(1).filter(|_| !self.solver.is_spent())?;
        Some(())
    }

    /// There is no answer unless every state was visited.
    fn possible_goals(
        &mut self,
        goals: &[GoalId],
        exhausted: &mut Exhausted,
    ) -> Option<FxHashSet<GoalId>> {
        let (terms, catalogue) = (self.terms, self.catalogue);
        let demand = catalogue.probes_for(goals, true);
        let (mut graph, mut possible) =
            (Graph::new(self.plain, 1), FxHashSet::from_iter([catalogue.end]));
        let (mut entered, mut left) =
            (FxHashMap::<usize, FxHashSet<PathId>>::default(), Vec::new());
        for at in 0.. {
            let Some(state) = graph.visits.get(at).map(|visit| visit.states[0].clone()) else {
                break;
            };
            self.enter_state()?;
            let world = World::known(&state);
            for operation in self.operations.iter().copied() {
                let Some((call, path, stepped)) = self.open_step(&world, operation, &demand)?
                else {
                    continue;
                };
                for id in goals.iter().copied().filter(|id| {
                    catalogue[*id].operations.contains(&operation)
                        && !matches!(catalogue[*id].aim, Aim::Pair(..))
                }) {
                    let answer = if possible.contains(&id) {
                        continue;
                    } else {
                        self.ask(
                            &path,
                            meets(terms, &catalogue[id], &stepped.merged, &stepped.notes),
                        )
                    };
                    possible.extend((!matches!(answer, Ok(None))).then_some(id));
                    exhausted.found.extend(answer.ok().flatten().map(|witness| {
                        (Some(id), graph.calls(at, concrete(&call, terms, &witness)))
                    }));
                }
                for (id, is_taken) in self.ways_through(operation, &stepped) {
                    let worlds = [(&world, &stepped.world)];
                    let calls = self.calls_to_each_state(&path, is_taken, &call, &worlds)?;
                    left.extend(id.filter(|_| !calls.is_empty()).map(|id| (at, id)));
                    for call in calls {
                        let after = interpret::mutant_step(
                            self.plain,
                            &state,
                            &call,
                            &[],
                            mbtgen_core::limits::STEP_WORK / 8,
                        )
                        .0
                        .ok()?
                        .state;
                        let to = graph.add(self.plain, vec![after], Some((at, call)));
                        entered.entry(to).or_default().extend(id);
                    }
                }
            }
        }
        for (at, second) in left {
            possible.extend(
                entered
                    .get(&at)
                    .into_iter()
                    .flatten()
                    .filter_map(|first| catalogue.pairs.get(&(*first, second))),
            );
        }
        exhausted.states = graph.visits.len();
        Some(possible)
    }

    /// Each path with its condition. Where there are too many to list, a step may also take none.
    fn ways_through(
        &self,
        operation: OperationId,
        stepped: &Stepped,
    ) -> Vec<(Option<PathId>, Term)> {
        let (terms, catalogue) = (self.terms, self.catalogue);
        let mut ways = Vec::from_iter(catalogue.operations[operation.0].paths.iter().map(|id| {
            let path = &catalogue.paths[id.0];
            let pieces = takes(terms, catalogue, path, &stepped.merged, &stepped.notes);
            (Some(*id), terms.all(pieces.into_iter().map(|piece| piece.1)))
        }));
        ways.push((None, terms.not(terms.any(ways.iter().map(|way| way.1)))));
        ways
    }

    /// Visits every pair of states that the same calls lead the model and the mutant to.
    fn is_equivalent(&mut self, id: GoalId, exhausted: &mut Exhausted) -> Option<()> {
        let (terms, goal, mut graph) = (self.terms, &self.catalogue[id], Graph::new(self.plain, 2));
        let mutant = goal.mutant()?;
        for at in 0.. {
            let Some(states) = graph.visits.get(at).map(|visit| visit.states.clone()) else {
                break;
            };
            self.enter_state()?;
            self.work = self.work.checked_sub(StateKey::of(self.plain, &states[1]).size() / 4)?;
            let worlds = [&states[0], &states[1]].map(World::known);
            for operation in self.operations.iter().copied().filter(|operation| {
                !states[0].is_identical(&states[1])
                    || !self.plain[*operation].is_query
                    || self.plain[*operation]
                        .result
                        .iter()
                        .any(mbtgen_core::model::Domain::has_handles)
                    || goal.operations.contains(operation)
            }) {
                let Some((call, path, usual)) = self.open_step(&worlds[0], operation, &[])? else {
                    continue;
                };
                let variant = goal.operations.contains(&operation).then_some(mutant.variant);
                let run = |mutant| {
                    step(
                        self.catalogue,
                        terms,
                        self.bounds,
                        &worlds[1],
                        &call,
                        Manner { mutant, ..Manner::default() },
                    )
                };
                let (changed, mut algebra) = (run(variant)?, Algebra::new(terms));
                let unchanged = if mutant.only_writes { Some(run(None)?) } else { None };
                let differs = answers_differ(
                    &mut algebra,
                    &usual.merged,
                    &unchanged.as_ref().unwrap_or(&changed).merged,
                );
                if let Some(witness) = self
                    .ask(&path, terms.any([differs, changed.faults, changed.doubt, algebra.doubt]))
                    .ok()?
                {
                    exhausted
                        .found
                        .push((Some(id), graph.calls(at, concrete(&call, terms, &witness))));
                    return None;
                }
                for call in self.calls_to_each_state(
                    &path,
                    Term::TRUE,
                    &call,
                    &[(&worlds[0], &usual.world), (&worlds[1], &changed.world)],
                )? {
                    let after = |state, variant| {
                        Some(
                            interpret::mutant_step(
                                &self.catalogue.model,
                                state,
                                &call,
                                self.catalogue.switches(variant),
                                mbtgen_core::limits::STEP_WORK / 8,
                            )
                            .0
                            .ok()?
                            .state,
                        )
                    };
                    graph.add(
                        self.plain,
                        vec![after(&states[0], None)?, after(&states[1], variant)?],
                        Some((at, call.clone())),
                    );
                }
            }
        }
        Some(())
    }

    /// The inner answer is empty if no test may call the operation here.
    fn open_step(
        &mut self,
        world: &World,
        operation: OperationId,
        demand: &[bool],
    ) -> Option<Option<(symbolic::Call, Path, Stepped)>> {
        let (terms, mut path) = (self.terms, Path::default());
        let (call, inputs) =
            open_call(self.plain, terms, operation, self.bounds.collection, &mut path);
        let stepped = step(
            self.catalogue,
            terms,
            self.bounds,
            world,
            &call,
            Manner { demand, ..Manner::default() },
        )?;
        self.work = self.work.checked_sub(stepped.work)?;
        let merged = &stepped.merged;
        // An `assume` that is undefined does not hold, and is a fault all the same.
        let is_faulty = merged.shows_a_fault(terms, &self.plain[operation], stepped.faults);
        let is_taken = terms.all([merged.is_admitted, merged.is_assumed, merged.is_kept]);
        let legal = inputs.iter().map(|input| input.demands).chain([terms.or(is_taken, is_faulty)]);
        let is_cut = terms.any(
            inputs
                .iter()
                .map(|input| terms.not(input.is_within_bound))
                .chain([stepped.doubt, is_faulty]),
        );
        match self.solver.assume(&mut path, terms.all(legal)) {
            Answer::No => Some(None),
            Answer::Yes(_) if matches!(self.solver.ask(&path, is_cut), Answer::No) => {
                Some(Some((call, path, stepped)))
            }
            Answer::Yes(_) | Answer::Unknown => None,
        }
    }

    /// Each pair is a world before the step and after it.
    fn calls_to_each_state(
        &mut self,
        path: &Path,
        mut wish: Term,
        call: &symbolic::Call,
        worlds: &[(&World, &World)],
    ) -> Option<Vec<Call>> {
        let (terms, mut calls) = (self.terms, Vec::new());
        while let Some(witness) = self.ask(path, wish).ok()? {
            (calls.len() < MOST_SUCCESSORS).then(|| calls.push(concrete(call, terms, &witness)))?;
            let mut algebra = Algebra::new(terms);
            let differences = worlds.iter().map(|(before, after)| {
                states_differ(&mut algebra, after, &settled(terms, after, before, &witness))
            });
            wish = terms.and(wish, terms.any(differences.collect::<Vec<_>>()));
        }
        Some(calls)
    }

    /// A witness, or none if there is none. It is an error that the solver cannot tell.
    fn ask(&mut self, path: &Path, wish: Term) -> Result<Option<Vec<Value>>, ()> {
        let mut path = path.clone();
        match self.solver.assume(&mut path, wish) {
            Answer::Yes(_) => Ok(Some(path.witness)),
            Answer::No => Ok(None),
            Answer::Unknown => Err(()),
        }
    }
}

impl Graph {
    fn new(model: &Model, copies: usize) -> Self {
        let mut graph = Self::default();
        graph.add(model, vec![model.initial.clone(); copies], None);
        graph
    }

    fn add(&mut self, model: &Model, states: Vec<State>, way: Option<(usize, Call)>) -> usize {
        let key = states.iter().map(|state| StateKey::of(model, state)).collect();
        let place = *self.places.entry(key).or_insert(self.visits.len());
        self.visits.extend((place == self.visits.len()).then_some(Visit { states, way }));
        place
    }

    fn calls(&self, at: usize, last: Call) -> Vec<Call> {
        let ways = std::iter::successors(self.visits[at].way.as_ref(), |way| {
            self.visits[way.0].way.as_ref()
        });
        let mut calls: Vec<_> =
            std::iter::once(last).chain(ways.map(|way| way.1.clone())).collect();
        calls.reverse();
        calls
    }
}
