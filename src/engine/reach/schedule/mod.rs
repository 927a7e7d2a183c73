//! Lets the search, the solver and the prover take turns, until each goal is settled or given up.
//!
//! Each turn gets a part of the work that is left, so none can starve the others. Seeking tests has the
//! first claim, and proofs get what it leaves.

mod proving;

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::catalogue::GoalId;
use super::claim::Claim;
use super::graph::Graph;
use super::proof::{self, Candidate, Induction, Inference, Proof};
use super::search::{Crowd, Search, WORKERS};
use super::solve::Solving;
use super::trace::{Stepper, Trace};
use mbtgen_core::budget::{Phase, Share, Tally};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Domain, Role};
use mbtgen_core::options::{EFFORT_SHARE, Options};
use mbtgen_smt::picker::StringPlaces;
use mbtgen_smt::solver::{KeptContext, Solver};
use mbtgen_smt::term::Terms;

/// Each goal gets so many steps in the first round, and twice as many in each of the next.
const FIRST_STEPS: usize = 24;
const MOST_STEPS: usize = 400;
const PROVING_ROUND: usize = 2;
/// After the search, induction gets the allowance of so many turns.
const LAST_PROVING_TURNS: u64 = 3;
/// After the proofs, a goal may have so many times the usual steps.
const PERSEVERANCE: usize = 4;
/// A goal goes to the solver with at most so many of its corpus entries.
const SOLVED_ENTRIES: usize = 3;
/// Fewer tasks than this are not worth a Z3 of their own.
const LEAST_TASKS: usize = 25;
/// Until loops have had their turn, the other moves make no longer traces than this.
const FIRST_HORIZON: usize = 40;
/// The percentage of the engine's work that goes to the rounds of search.
const SEEKING_PERCENT: u64 = 72;
/// A turn with less work than this is not worth starting.
const LEAST_TURN: u64 = 1_000_000;

pub struct Seeker<'a> {
    pub stepper: Stepper<'a>,
    pub options: Options<'a>,
    pub search: Search<'a>,
    /// What the phase at hand may spend.
    share: Share<'a>,
    /// The search has ended for lack of budget.
    pub is_cut_short: bool,
    /// The table of all states has been tried.
    has_tabulated: bool,
    pub proofs: FxHashMap<GoalId, Proof>,
    inference: Inference,
    contexts: Contexts,
    /// The goals that induction has had, with the present invariants.
    tried: FxHashSet<GoalId>,
    solved: FxHashMap<GoalId, Vec<Arc<Trace>>>,
    /// The solver gets this part of the allowance at its next turn. It shrinks unless most tries succeed.
    solving_share: u64,
    /// The goals that are not asked for are sought only while one that is asked for is open.
    stops_early: bool,
    /// Each is out of reach if the claim with this number is an invariant.
    claimed: Vec<(GoalId, usize)>,
    tell: &'a (dyn Fn(f64) + Sync),
}

/// A question for the solver.
struct Task {
    goal: GoalId,
    near_miss: Arc<Trace>,
    earlier_turns: usize,
}

impl<'a> Seeker<'a> {
    pub fn new(
        stepper: Stepper<'a>,
        options: Options<'a>,
        share: Share<'a>,
        tell: &'a (dyn Fn(f64) + Sync),
    ) -> Self {
        let options = Options { effort: options.effort.div_ceil(EFFORT_SHARE), ..options };
        Self {
            stepper,
            options,
            search: Search::new(stepper, options),
            share,
            is_cut_short: false,
            has_tabulated: false,
            proofs: FxHashMap::default(),
            inference: Inference::new(&stepper),
            contexts: Contexts::default(),
            tried: FxHashSet::default(),
            solved: FxHashMap::default(),
            solving_share: 3,
            stops_early: false,
            claimed: Vec::new(),
            tell,
        }
    }

    pub fn leave_out(&mut self, goals: &[GoalId]) {
        self.search.knowledge.live.set(self.stepper.catalogue, goals, false);
    }

    /// Seeks what the graph has left open. The search is spared if that is nothing.
    pub fn cover(
        &mut self,
        graph: &Graph,
        mut seeds: Vec<Vec<Call>>,
        wants_crowds: bool,
    ) -> Vec<Crowd> {
        let catalogue = self.stepper.catalogue;
        self.search.knowledge.faults.extend(graph.fault.clone());
        self.settle(&graph.infeasible, Proof::Exhaustion { states: graph.nodes.len() });
        let is_settled = |id| graph.meeting.contains_key(&id) || self.proofs.contains_key(&id);
        // A tour of the graph needs no witnesses, but a spec with picks gets no tour.
        let may_tour = !graph.nodes.is_empty() && !self.stepper.plain.has_picks();
        if may_tour && catalogue.asked().all(is_settled) || graph.fault.is_some() {
            return Vec::new();
        }
        let mut last_edges =
            Vec::from_iter(graph.meeting.iter().map(|(goal, edges)| (edges[0], *goal)));
        last_edges.dedup_by_key(|(edge, _)| *edge);
        seeds.extend(last_edges.into_iter().filter_map(|(_, goal)| graph.witness(goal)));
        self.learn_from(seeds);
        self.pursue();
        let wants_crowds = wants_crowds && !self.is_spent();
        self.search.allowance = self.share.left() / 3;
        let crowds =
            self.while_inferring(|search| if wants_crowds { search.crowds() } else { Vec::new() });
        if self.faults().is_empty() {
            self.induct(LAST_PROVING_TURNS, 70);
            self.exhaust(true);
            self.persevere();
        }
        crowds
    }

    /// What no proof has ruled out is likelier to be possible, so it is sought anew while that pays.
    fn persevere(&mut self) {
        self.search.perseverance = PERSEVERANCE;
        let asked = |search: &Search<'_>| {
            search.unmet().iter().filter(|id| self.stepper.catalogue[**id].is_asked).count()
        };
        while self.share.left() >= LEAST_TURN && self.search.knowledge.faults.is_empty() {
            let open = asked(&self.search);
            self.search.allowance = self.share.left() / 4;
            if open == 0 || !self.search.pursue(MOST_STEPS) || asked(&self.search) == open {
                break;
            }
        }
        self.search.perseverance = 1;
    }

    pub fn learn_from(&mut self, seeds: Vec<Vec<Call>>) {
        self.search.allowance = self.share.left() / 4;
        self.search.absorb(seeds.into_iter().map(|calls| (None, calls)).collect());
    }

    pub fn decide(&mut self, claims: &[Claim], lemmas: &[Claim], seeks_faults: bool) {
        let Stepper { plain, catalogue, .. } = self.stepper;
        self.stops_early = !seeks_faults;
        let mut candidates = Vec::new();
        for (number, claim) in claims.iter().chain(lemmas).enumerate() {
            if !claim.holds_at_first(plain) {
                continue;
            }
            candidates.push(Candidate { claim: Some(number), ..claim.candidate(plain) });
            if number < claims.len()
                && let Some(goal) = catalogue.breaking.get(&number)
            {
                self.claimed.push((*goal, number));
            }
        }
        self.inference.claim(candidates);
        if !self.is_content() {
            self.pursue();
        }
        self.prove_anew(None);
        // What is in doubt within the prover's narrow bounds may be proved within the user's.
        let collection = self.options.bounds.collection;
        let has_collections = plain.attributes.iter().any(|attribute| {
            attribute.role == Role::Written
                && attribute.domain.contains(&|part| matches!(part, Domain::Collection(..)))
        });
        let is_worth_it = has_collections && (seeks_faults || !self.claimed.is_empty());
        if is_worth_it && collection > proof::BOUNDS.collection {
            self.prove_anew(Some(collection));
        }
        if self.faults().is_empty() && !self.is_content() {
            self.exhaust(true);
        }
    }

    /// Infers invariants from all that is known now, for collections up to this size if one is given.
    fn prove_anew(&mut self, collection: Option<usize>) {
        if !self.faults().is_empty() || self.is_content() || self.is_spent() {
            return;
        }
        if let Some(collection) = collection {
            self.inference.widen(collection);
        }
        let allowance = self.allowance(40);
        self.stepper.budget.timed(Phase::Inference, || {
            self.contexts.of_worker(0, || {
                self.inference.update(
                    &self.stepper,
                    &self.search.knowledge,
                    self.options.effort,
                    allowance,
                )
            })
        });
        self.tried.clear();
        self.induct(1, 50);
    }

    fn is_spent(&self) -> bool {
        self.share.left() < LEAST_TURN
    }

    /// Lets all goals lead the search to faults, and spends nothing on proofs.
    pub fn seek_faults(&mut self) {
        self.search.allowance = self.share.left() / 4;
        self.search.explore();
        while self.faults().is_empty() && !self.is_spent() {
            self.search.allowance = self.share.left() / 2;
            if !self.search.pursue(MOST_STEPS) && !self.solve() {
                return;
            }
        }
    }

    fn is_content(&self) -> bool {
        self.stops_early
            && self.search.unmet().iter().all(|id| !self.stepper.catalogue[*id].is_asked)
    }

    pub fn rule_out_faults(&self) -> Option<Proof> {
        let Stepper { catalogue, plain, budget, .. } = self.stepper;
        if self.is_spent() {
            return None;
        }
        let is_inductive = || {
            let terms = &Terms::default();
            let solver = Solver::thrifty(terms, self.options.effort, self.allowance(50))
                .charged_to(budget, Phase::Induction);
            let mut induction = Induction::new(
                catalogue,
                plain,
                (solver, self.inference.bounds),
                (&[], &self.inference.invariants),
                &self.inference.sizes(),
            );
            plain.operation_ids().all(|id| induction.is_free_of_faults(id) == Some(true))
        };
        if budget.timed(Phase::Induction, || self.contexts.of_worker(0, is_inductive)) {
            return Some(Proof::Induction);
        }
        let states = self.visit_all_states(&[]).states;
        (states > 0).then_some(Proof::Exhaustion { states })
    }

    /// Rounds of search, each longer than the last, with turns of the prover and the solver between them.
    fn pursue(&mut self) {
        let whole = self.share;
        self.share = whole.share(SEEKING_PERCENT);
        if self.stepper.matcher.is_free {
            self.search.horizon = self.search.horizon.min(FIRST_HORIZON);
        }
        self.search.allowance = self.share.left() / 6;
        self.search.explore();
        let mut round = 0;
        while !self.is_spent() && self.round(round) {
            round += 1;
        }
        self.is_cut_short = self.is_spent();
        self.search.horizon = self.stepper.matcher.most_plain_steps;
        self.share = whole;
    }

    /// Says whether another round is worth it.
    fn round(&mut self, round: usize) -> bool {
        let unmet = self.search.unmet().len() as f64 / self.stepper.catalogue.goals.len() as f64;
        (self.tell)(0.9 - 0.9 * unmet.sqrt());
        let steps = (FIRST_STEPS << round.min(8)).min(MOST_STEPS);
        self.search.allowance = self.share.left() / 5;
        let before = self.standing();
        let is_hopeful = if round == PROVING_ROUND {
            self.while_inferring(|search| search.pursue(steps))
        } else {
            self.search.pursue(steps)
        };
        let searchs_yield = self.yield_since(before);
        if !self.faults().is_empty() || self.search.unmet().is_empty() || self.is_content() {
            return false;
        }
        if round == PROVING_ROUND {
            self.induct(1, 25);
        }
        if self.is_content() {
            return false;
        }
        let is_solvers_turn = round > PROVING_ROUND && round.is_multiple_of(3) || !is_hopeful;
        if !is_solvers_turn {
            return true;
        }
        // The solver may find one large argument that spares a loop.
        let mut has_solved = false;
        while let before = self.standing()
            && self.solve()
        {
            has_solved = true;
            if self.yield_since(before) <= searchs_yield {
                break;
            }
        }
        self.search.allowance = self.share.left() / 2;
        let has_leapt = self.search.leap();
        self.search.horizon = self.stepper.matcher.most_plain_steps;
        is_hopeful || has_solved || has_leapt
    }

    /// The open goals, and the work so far.
    fn standing(&self) -> (usize, u64) {
        (self.search.unmet().len(), self.stepper.budget.spent())
    }

    /// The goals that have been settled for each unit of work.
    fn yield_since(&self, (open, work): (usize, u64)) -> f64 {
        let now = self.standing();
        (open - now.0) as f64 / (now.1 - work + 1) as f64
    }

    /// Tries to prove each open goal infeasible.
    pub fn prove(&mut self, mut seeds: Vec<Vec<Call>>) {
        let catalogue = self.stepper.catalogue;
        self.leave_out(&Vec::from_iter(catalogue.ids().filter(|id| !catalogue[*id].is_asked)));
        let open = self.search.unmet();
        if open.iter().all(|id| *id == catalogue.end) {
            return;
        }
        // The seeds are run for their states alone, which is quicker with no goal to watch.
        self.leave_out(&open);
        seeds.truncate(self.options.search);
        self.learn_from(seeds);
        self.search.knowledge.live.set(catalogue, &open, true);
        self.while_inferring(|_| ());
        self.induct(LAST_PROVING_TURNS, 70);
        self.exhaust(false);
    }

    pub fn faults(&self) -> &[Vec<Call>] {
        &self.search.knowledge.faults
    }

    /// What one worker may spend on the solver at one turn, in the units of the effort. It is at most
    /// this percentage of the work that is left.
    pub fn allowance(&self, percent: u64) -> u64 {
        let dozens = self.stepper.plain.operations.len().div_ceil(12);
        let usual = u64::from(self.options.effort * EFFORT_SHARE) * (2 + dozens as u64) / 3;
        usual.min(self.share.share(percent).effort())
    }

    /// Gives the solver a near miss of each open goal. Says whether that met any goal.
    fn solve(&mut self) -> bool {
        if self.is_spent() {
            return false;
        }
        let unmet = self.search.unmet();
        let mut tasks = Vec::from_iter(unmet.iter().filter_map(|goal| self.task_for(*goal)));
        // The allowance may not last, so those go first that have had least, and that open the way to others.
        tasks.sort_by_key(|task| {
            (task.earlier_turns, self.stepper.catalogue[task.goal].kind, task.goal)
        });
        let workers = workers_for(tasks.len());
        let dealt = (0..workers.min(tasks.len()))
            .map(|worker| Vec::from_iter(tasks.iter().skip(worker).step_by(workers)));
        let stepper = &Stepper { phase: Phase::Solve, ..self.stepper };
        let (options, allowance) = (
            self.options,
            (self.allowance(100) / self.solving_share)
                .min(self.share.effort() / 4 / workers as u64),
        );
        let solve = |terms: &Terms, tasks: Vec<&Task>| {
            let solver = &mut Solver::thrifty(terms, options.effort, allowance)
                .charged_to(stepper.budget, Phase::Solve);
            let string_places = &StringPlaces::new(stepper.plain);
            let mut solving = Solving { stepper, options, terms, solver, string_places };
            let mut tried = Vec::new();
            for task in tasks {
                if solving.solver.is_spent() {
                    break;
                }
                let calls = solving.solve(task.goal, &self.search.knowledge, &task.near_miss);
                tried.push((task.goal, task.near_miss.clone(), calls));
            }
            tried
        };
        let tried =
            stepper.budget.timed(Phase::Solve, || self.contexts.in_workers(dealt.collect(), solve));
        let tries = tried.len() as u64;
        let mut found = Vec::new();
        for (goal, near_miss, calls) in tried {
            self.solved.entry(goal).or_default().push(near_miss);
            found.extend(calls.map(|calls| (Some(goal), calls)));
        }
        self.search.allowance = self.share.left() / 2;
        self.search.absorb(found);
        let wins = (unmet.len() - self.search.unmet().len()) as u64;
        self.stepper.budget.tally("solve: near miss", Tally { tries, steps: 0, wins });
        self.solving_share += match wins {
            0 => 4,
            _ if 2 * wins < tries => 1,
            _ => 0,
        };
        wins > 0
    }

    /// The nearest miss that changes the state by other paths than those that the solver has had.
    fn task_for(&self, goal: GoalId) -> Option<Task> {
        let done = self.solved.get(&goal).map_or(&[][..], Vec::as_slice);
        if done.len() >= SOLVED_ENTRIES {
            return None;
        }
        let shape = |trace: &Arc<Trace>| {
            let changes = trace.backwards().filter(|step| step.has_changed_state);
            Vec::from_iter(changes.map(|step| step.paths.clone()))
        };
        // The states at the end of a loop are too large for terms.
        let corpus = self.search.knowledge.progress[goal.0].corpus.iter();
        if corpus.len() == 0 && done.is_empty() {
            return Some(Task {
                goal,
                near_miss: self.search.untaken_call(goal)?,
                earlier_turns: 0,
            });
        }
        let mut corpus = corpus.filter(|entry| entry.trace.looped < FIRST_HORIZON);
        let entry =
            corpus.find(|entry| done.iter().all(|other| shape(other) != shape(&entry.trace)))?;
        Some(Task { goal, near_miss: entry.trace.clone(), earlier_turns: done.len() })
    }
}

/// Never three, which would leave one of two cores idle.
fn workers_for(tasks: usize) -> usize {
    1 << (tasks / LEAST_TASKS).clamp(1, WORKERS).ilog2()
}

/// Each worker has a Z3 of its own, so that no answer depends on which thread asked what before.
#[derive(Default)]
pub struct Contexts([Mutex<KeptContext>; WORKERS]);

impl Contexts {
    fn of_worker<T: Send + Sync>(
        &self,
        worker: usize,
        work: impl FnOnce() -> T + Send + Sync,
    ) -> T {
        self.0[worker].lock().unwrap_or_else(PoisonError::into_inner).enter(work)
    }

    fn in_workers<T: Send + Sync, R: Send + Sync>(
        &self,
        workers: Vec<T>,
        work: impl Fn(&Terms, T) -> Vec<R> + Sync,
    ) -> Vec<R> {
        let workers = workers.into_par_iter().enumerate().with_max_len(1);
        workers
            .flat_map_iter(|(worker, tasks)| {
                self.of_worker(worker, || work(&Terms::default(), tasks))
            })
            .collect()
    }
}
