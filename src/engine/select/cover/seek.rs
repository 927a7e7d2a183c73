//! Lets the search, the solver and the prover take turns, until each goal is settled or given up.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::goals::{Aim, GoalId};
use super::machines::Graph;
use super::proof::{self, Candidate, Induction, Inference, Proof};
use super::search::{Crowd, LANES, Search};
use super::solve::Solving;
use super::trail::{Stepper, Trail};
use crate::select::values::StringPlaces;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Domain, Role};
use mbtgen_core::options::{EFFORT_SHARE, Options};
use mbtgen_smt::solver::{self, Solver};
use mbtgen_smt::term::Terms;

/// Each goal gets so many steps in the first round, and twice as many in each of the next.
const FIRST_STEPS: usize = 24;
const MOST_STEPS: usize = 400;
const PROVING_ROUND: usize = 2;
/// A goal goes to the solver with at most so many of its leads.
const SOLVED_LEADS: usize = 3;
/// Fewer tasks than this are not worth a Z3 of their own.
const LEAST_TASKS: usize = 10;

pub struct Seeker<'a> {
    pub stepper: &'a Stepper<'a>,
    pub options: Options,
    pub search: Search<'a>,
    pub proofs: FxHashMap<GoalId, Proof>,
    pub is_pattern_empty: bool,
    inference: Inference,
    /// The goals that induction has had, with the present invariants.
    tried: FxHashSet<GoalId>,
    solved: FxHashMap<GoalId, Vec<Arc<Trail>>>,
    /// The solver gets this part of the allowance at its next turn. It shrinks, and fast if in vain.
    solving_share: u64,
    /// The goals that are not asked for are sought only while one that is asked for is open.
    stops_early: bool,
    /// Each is out of reach if the guess with this text is an invariant.
    claimed: Vec<(GoalId, String)>,
    tell: &'a (dyn Fn(f64) + Sync),
}

impl<'a> Seeker<'a> {
    pub fn new(stepper: &'a Stepper<'a>, options: Options, tell: &'a (dyn Fn(f64) + Sync)) -> Self {
        let options = Options { effort: options.effort.div_ceil(EFFORT_SHARE), ..options };
        let ((proofs, tried, solved), inference) = (Default::default(), Inference::new(stepper));
        Self {
            stepper,
            options,
            search: Search::new(stepper, options),
            proofs,
            is_pattern_empty: false,
            inference,
            tried,
            solved,
            solving_share: 3,
            stops_early: false,
            claimed: Vec::new(),
            tell,
        }
    }

    /// Seeks what the graph has left open. The search is spared if that is nothing.
    pub fn seek_beyond(
        &mut self,
        graph: &Graph,
        mut seeds: Vec<Vec<Call>>,
        wants_crowds: bool,
    ) -> Vec<Crowd> {
        let catalogue = self.stepper.catalogue;
        self.search.knowledge.faults.extend(graph.fault.clone());
        let mut open = Vec::from_iter(
            catalogue.ids().filter(|id| catalogue[*id].is_asked && !graph.meeting.contains_key(id)),
        );
        if graph.is_exact {
            let is_ruled_out = |id: &mut GoalId| {
                catalogue[*id].kind.is_about_states() && !graph.is_met_by_refusal.contains(id)
            };
            let never = Vec::from_iter(open.extract_if(.., is_ruled_out));
            self.settle(&never, &Proof::Exhaustion { states: graph.nodes.len() });
        }
        if open.is_empty() && !graph.nodes.is_empty() || graph.fault.is_some() {
            return Vec::new();
        }
        let mut last_edges =
            Vec::from_iter(graph.meeting.iter().map(|(goal, edges)| (edges[0], *goal)));
        last_edges.dedup_by_key(|own| own.0);
        seeds.extend(last_edges.into_iter().filter_map(|(_, goal)| graph.witness(goal)));
        self.seek(seeds, wants_crowds)
    }

    pub fn seek(&mut self, seeds: Vec<Vec<Call>>, wants_crowds: bool) -> Vec<Crowd> {
        self.search.absorb(seeds.into_iter().map(|calls| (None, calls)).collect());
        self.pursue();
        let crowds =
            self.while_inferring(|search| if wants_crowds { search.crowds() } else { Vec::new() });
        if self.faults().is_empty() {
            self.induct();
            self.exhaust(true);
        }
        crowds
    }

    /// For few goals, of which many are out of reach. The guesses hold in the initial state.
    pub fn seek_only_asked(
        &mut self,
        guesses: Vec<(Candidate, Option<GoalId>)>,
        seeks_faults: bool,
    ) {
        self.stops_early = !seeks_faults;
        self.claimed = guesses
            .iter()
            .filter_map(|(guess, goal)| Some(((*goal)?, guess.text.clone())))
            .collect();
        self.inference.claim(guesses.into_iter().map(|own| own.0).collect());
        if !self.is_content() {
            self.pursue();
        }
        let collection = self.options.bounds.collection;
        let has_collections = self.stepper.plain.attributes.iter().any(|own| {
            own.role == Role::Written
                && own.domain.contains(&|part| matches!(part, Domain::Collection(..)))
        });
        let wider =
            (has_collections && (seeks_faults || !self.claimed.is_empty())).then_some(collection);
        for wider in
            [None].into_iter().chain(wider.filter(|own| *own > proof::BOUNDS.collection).map(Some))
        {
            if !self.faults().is_empty() || self.is_content() {
                return;
            }
            wider.into_iter().for_each(|collection| self.inference.widen(collection));
            let (effort, allowance) = (self.options.effort, self.allowance());
            self.inference.update(self.stepper, &self.search.knowledge, effort, allowance);
            self.tried.clear();
            self.induct();
        }
        self.exhaust(true);
    }

    /// Lets all goals lead the search to faults, and spends nothing on proofs.
    pub fn seek_faults(&mut self) {
        self.search.explore();
        while self.faults().is_empty() && (self.search.pursue(MOST_STEPS) || self.solve()) {}
    }

    fn is_content(&self) -> bool {
        self.stops_early
            && self.search.unmet().iter().all(|id| !self.stepper.catalogue[*id].is_asked)
    }

    pub fn rules_out_faults(&self) -> bool {
        let (Stepper { catalogue, plain, .. }, (effort, allowance)) =
            (*self.stepper, (self.options.effort, self.allowance()));
        let (inferred, bounds) = (&self.inference.invariants, self.inference.bounds);
        solver::in_new_context(|| {
            let terms = &Terms::default();
            let mut induction = Induction::new(
                catalogue,
                plain,
                (Solver::thrifty(terms, effort, allowance), bounds),
                &[],
            );
            induction.assume(inferred);
            plain.operation_ids().all(|id| induction.is_free_of_faults(id) == Some(true))
        })
    }

    fn pursue(&mut self) {
        self.search.explore();
        for round in 0.. {
            let unmet = self.search.unmet().len();
            (self.tell)(
                0.9 - 0.9 * (unmet as f64 / self.stepper.catalogue.goals.len() as f64).sqrt(),
            );
            let pursue = |search: &mut Search<'a>| {
                search.pursue((FIRST_STEPS << round.min(8)).min(MOST_STEPS))
            };
            let is_hopeful = if round == PROVING_ROUND {
                self.while_inferring(pursue)
            } else {
                pursue(&mut self.search)
            };
            if !self.faults().is_empty() || self.search.unmet().is_empty() || self.is_content() {
                return;
            }
            if round == PROVING_ROUND {
                self.induct();
            }
            if self.is_content() {
                return;
            }
            let is_solved =
                (round > PROVING_ROUND && round % 3 == 0 || !is_hopeful) && self.solve();
            if !is_hopeful && !is_solved {
                return;
            }
        }
    }

    /// For tests that were not sought: tries to prove infeasible all that they do not meet.
    pub fn prove_unmet(&mut self, met: &[GoalId], sequences: &[Vec<Call>]) {
        let catalogue = self.stepper.catalogue;
        let settled: Vec<_> = catalogue
            .ids()
            .filter(|id| !catalogue[*id].is_asked)
            .chain(met.iter().copied())
            .collect();
        self.search.knowledge.live.set(catalogue, &settled, false);
        let unmet = self.search.unmet();
        if unmet.iter().any(|id| *id != catalogue.end) {
            self.search.knowledge.live.set(catalogue, &unmet, false);
            self.search.absorb(
                sequences
                    .iter()
                    .take(self.options.search)
                    .map(|calls| (None, calls.clone()))
                    .collect(),
            );
            self.search.knowledge.live.set(catalogue, &unmet, true);
            self.while_inferring(|_| ());
            self.induct();
            self.exhaust(false);
        }
    }

    pub fn faults(&self) -> &[Vec<Call>] {
        &self.search.knowledge.faults
    }

    pub fn witnesses(&self) -> Vec<(GoalId, Vec<Call>)> {
        let asked = self
            .stepper
            .catalogue
            .ids()
            .filter(|id| self.stepper.catalogue[*id].is_asked && self.faults().is_empty());
        asked
            .filter_map(|id| {
                Some((id, self.search.knowledge.progress[id.0].witness.as_ref()?.calls()))
            })
            .collect()
    }

    /// What one lane may spend on the solver at one turn, in the units of the effort.
    fn allowance(&self) -> u64 {
        let dozens = self.stepper.plain.operations.len().div_ceil(12);
        u64::from(self.options.effort * EFFORT_SHARE) * (2 + dozens as u64) / 3
    }

    /// Says whether that led anywhere.
    fn solve(&mut self) -> bool {
        let (stepper, options, knowledge) = (self.stepper, self.options, &self.search.knowledge);
        let unmet = self.search.unmet();
        let tasks = unmet.iter().filter_map(|id| {
            let done = self.solved.get(id).map_or(&[][..], Vec::as_slice);
            let shape = |trail: &Arc<Trail>| {
                let changes = trail.backwards().filter(|step| step.has_changed_state);
                Vec::from_iter(changes.map(|step| step.paths.clone()))
            };
            let lead = knowledge.progress[id.0].leads.iter().find(|lead| {
                done.len() < SOLVED_LEADS
                    && done.iter().all(|other| shape(other) != shape(&lead.trail))
            })?;
            Some((done.len(), stepper.catalogue[*id].kind, *id, lead.trail.clone()))
        });
        // The allowance may not last, so those go first that have had least, and that open the way to others.
        let mut tasks: Vec<_> = tasks.collect();
        tasks.sort_by_key(|task| (task.0, task.1, task.2));
        let lanes = lanes_for(tasks.len());
        let dealt = Vec::from_iter(
            (0..lanes.min(tasks.len()))
                .map(|lane| Vec::from_iter(tasks.iter().skip(lane).step_by(lanes))),
        );
        let allowance = self.allowance() / self.solving_share;
        let tried = in_solver_lanes(dealt, |terms, tasks| {
            let solver = &mut Solver::thrifty(terms, options.effort, allowance);
            let string_places = &StringPlaces::new(stepper.plain);
            let mut solving = Solving { stepper, options, terms, solver, string_places };
            let tried = tasks.into_iter().map_while(|(.., id, lead)| {
                (!solving.solver.is_spent())
                    .then(|| (*id, lead.clone(), solving.solve(*id, knowledge, lead)))
            });
            tried.collect()
        });
        let mut found = Vec::new();
        for (id, lead, calls) in tried {
            self.solved.entry(id).or_default().push(lead);
            found.extend(calls.map(|calls| (Some(id), calls)));
        }
        self.search.absorb(found);
        let is_fruitful = self.search.unmet().len() < unmet.len();
        self.solving_share += if is_fruitful { 1 } else { 4 };
        is_fruitful
    }

    /// The unmet goals that induction might refute.
    fn refutable(&self) -> Vec<GoalId> {
        // A mutant that has been seen to change the state is beyond it.
        let has_an_effect = |id: GoalId| {
            let leads = &self.search.knowledge.progress[id.0].leads;
            leads.iter().flat_map(|lead| &lead.trail.shadow).any(|shadow| shadow.0 == id)
        };
        let mut goals = self.search.unmet();
        // So is one that may pick what the model does not.
        let Stepper { catalogue, .. } = self.stepper;
        let may_pick = |id: GoalId| {
            catalogue[id].mutant().is_some()
                && catalogue[id]
                    .operations
                    .iter()
                    .any(|own| !catalogue.model[*own].picks.is_empty())
        };
        goals.retain(|id| catalogue[*id].is_asked || !self.stops_early && self.claimed.is_empty());
        goals.retain(|id| *id != catalogue.end && !has_an_effect(*id) && !may_pick(*id));
        goals
    }

    /// Inferring invariants is work for one core, so the search may go on beside it.
    fn while_inferring<T: Send>(&mut self, work: impl FnOnce(&mut Search<'a>) -> T + Send) -> T {
        let (effort, allowance) = (self.options.effort, self.allowance());
        let known = (!self.refutable().is_empty()).then(|| self.search.knowledge.clone());
        let (has_grown, outcome) = rayon::join(
            || {
                known.is_some_and(|known| {
                    self.inference.update(self.stepper, &known, effort, allowance)
                })
            },
            || work(&mut self.search),
        );
        if has_grown {
            self.tried.clear();
        }
        outcome
    }

    fn induct(&mut self) {
        let is_invariant =
            |text: &String| self.inference.invariants.iter().any(|own| own.text == *text);
        let kept = self.claimed.iter().filter(|own| is_invariant(&own.1)).map(|own| own.0);
        self.settle(&Vec::from_iter(kept), &Proof::Induction);
        let (catalogue, mut goals) = (self.stepper.catalogue, self.refutable());
        goals.retain(|id| self.tried.insert(*id));
        let proved = self.by_induction(&goals, self.allowance(), |induction, id| {
            induction.proves(&catalogue[id]).then_some(id)
        });
        self.settle(&proved, &Proof::Induction);
    }

    pub fn by_induction<T: Send + Sync>(
        &self,
        goals: &[GoalId],
        allowance: u64,
        work: impl Fn(&mut Induction<'_>, GoalId) -> Option<T> + Sync,
    ) -> Vec<T> {
        let (Stepper { catalogue, plain, .. }, effort, inferred) =
            (*self.stepper, self.options.effort, &self.inference.invariants);
        let (mut goals, bounds) = (goals.to_vec(), self.inference.bounds);
        goals.sort_by_key(|id| match catalogue[*id].aim {
            Aim::Pair(first, _) => Some(catalogue.paths[first.0].operation),
            _ => catalogue[*id].operations.first().copied(),
        });
        let lanes = goals.chunks(goals.len().div_ceil(lanes_for(goals.len())).max(1)).collect();
        in_solver_lanes(lanes, |terms, goals| {
            let solver = Solver::thrifty(terms, effort, allowance);
            let mut induction = Induction::new(catalogue, plain, (solver, bounds), goals);
            induction.assume(inferred);
            goals.iter().filter_map(|id| work(&mut induction, *id)).collect()
        })
    }

    fn exhaust(&mut self, takes_finds: bool) {
        let (Stepper { catalogue, plain, .. }, options) = (*self.stepper, self.options);
        let mut goals = self.search.unmet();
        // From a state of its own, a mutant may pick what the model does not.
        let has_picks = plain.has_picks();
        goals.retain(|id| {
            catalogue[*id].is_asked && !(has_picks && catalogue[*id].mutant().is_some())
        });
        if !goals.is_empty() {
            let exhausted =
                solver::in_new_context(|| proof::exhaust(catalogue, plain, options, &goals));
            self.settle(&exhausted.infeasible, &Proof::Exhaustion { states: exhausted.states });
            self.search.absorb(if takes_finds { exhausted.found } else { Vec::new() });
        }
    }

    fn settle(&mut self, goals: &[GoalId], proof: &Proof) {
        self.search.knowledge.live.set(self.stepper.catalogue, goals, false);
        self.proofs.extend(goals.iter().map(|id| (*id, proof.clone())));
    }
}

/// Never three, which would leave one of two cores idle.
fn lanes_for(tasks: usize) -> usize {
    1 << (tasks / LEAST_TASKS).clamp(1, LANES).ilog2()
}

/// Each lane has a Z3 of its own, so that no answer depends on which thread asked what before.
fn in_solver_lanes<T: Send + Sync, R: Send + Sync>(
    lanes: Vec<T>,
    work: impl Fn(&Terms, T) -> Vec<R> + Sync,
) -> Vec<R> {
    let lanes = lanes.into_par_iter().with_max_len(1);
    lanes.flat_map_iter(|tasks| solver::in_new_context(|| work(&Terms::default(), tasks))).collect()
}
