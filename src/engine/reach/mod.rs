//! The reachability engine: goals and a budget in, and for each goal a witness, a proof or unknown out.
//!
//! ```text
//! system S { n : Integer = 0 }
//! operation add { post: n += 2 }
//! query sign : Integer = if n > 5 then 1 elsif n < 0 then -1 else 0 endif
//!
//! goal `n > 5` is true    witness: add ; add ; add ; sign
//! goal `n < 0` is true    proof: by induction, with the inferred invariant `n >= 0`
//! ```
//!
//! | part | its job |
//! | --- | --- |
//! | `catalogue`, `live` | hold the goals, and a copy of the model with a probe for each |
//! | `trace`, `judge` | run a sequence, with the branch distance of each goal |
//! | `graph` | visits a small state space breadth first |
//! | `search` | many-objective search, guided by branch distance and novelty |
//! | `solve` | asks the solver for the arguments that a near miss lacks |
//! | `proof` | Houdini over Daikon-style candidate invariants, then induction; or a table of every state |
//! | `schedule` | lets those take turns |
//!
//! A witness has run on the interpreter. A bound, or a spent budget, never makes a proof.

pub mod catalogue;
pub mod claim;
pub mod formulas;
pub mod graph;
pub mod judge;
pub mod live;
mod outcome;
mod proof;
mod rounding;
mod schedule;
pub mod search;
mod solve;
pub mod trace;
pub mod trim;

use std::sync::LazyLock;

pub use catalogue::Edit;
use catalogue::{Catalogue, GoalId};
use claim::Claim;
use graph::{Graph, Trials};
use mbtgen_core::budget::Phase;
use mbtgen_core::interpret::Call;
use mbtgen_core::matcher::Matcher;
use mbtgen_core::model::Model;
use mbtgen_core::options::Options;
pub use outcome::{Cause, Obstacle, Outcome, Reached};
pub use proof::{Proof, nulls};
use schedule::Seeker;
use trace::Stepper;

/// A step that takes more terms than this is left to the search: Z3 would make nothing of it.
pub const MOST_TERMS: usize = 20_000;
/// The percentage of the budget that it may spend. The rest is for what the caller makes of its answers.
const ENGINE_PERCENT: u64 = 70;

/// A model with its goals, and the sequences that may be used to meet them.
pub struct Problem<'a> {
    pub model: &'a Model,
    pub catalogue: Catalogue,
    pub matcher: Matcher<'a>,
    pub options: Options<'a>,
}

pub struct Request<'a> {
    pub strategy: Strategy<'a>,
    /// Sequences to learn from before any other is tried.
    pub seeds: Vec<Vec<Call>>,
    /// The caller has an answer to these already.
    pub settled: Vec<GoalId>,
    /// Is told what fraction of the work is done.
    pub progress: &'a (dyn Fn(f64) + Sync),
}

pub enum Strategy<'a> {
    /// For many goals, of which most can be met.
    Cover {
        /// With these, the states are visited breadth first before any search.
        trials: Option<Trials>,
        /// Also makes sequences that work on large collections.
        wants_crowds: bool,
    },
    /// For few goals, of which many are out of reach.
    FewGoals,
    /// Like `FewGoals`, without seeds. The goal of a claim is that it is broken.
    Decide {
        claims: &'a [Claim],
        /// They may help to prove the claims.
        lemmas: &'a [Claim],
        seeks_faults: bool,
    },
    /// The goals only lead the search to faults of the spec, and nothing is proved.
    SeekFaults,
    /// Nothing is sought. The seeds only suggest invariants.
    Prove,
}

impl Problem<'_> {
    /// Its steps are charged to this phase.
    pub fn stepper(&self, phase: Phase) -> Stepper<'_> {
        Stepper {
            plain: self.model,
            catalogue: &self.catalogue,
            matcher: &self.matcher,
            budget: self.options.budget,
            phase,
        }
    }
}

impl<'a> Request<'a> {
    pub fn new(strategy: Strategy<'a>) -> Self {
        Self { strategy, seeds: Vec::new(), settled: Vec::new(), progress: &|_| {} }
    }
}

pub fn reach<'a>(problem: &'a Problem<'a>, request: Request<'a>) -> Reached<'a> {
    let Request { strategy, seeds, settled, progress } = request;
    in_parallel(|| {
        let share = problem.options.budget.share(ENGINE_PERCENT);
        let stepper = problem.stepper(Phase::Search);
        let mut seeker = Seeker::new(stepper, problem.options, share, progress);
        let mut graph = Graph::default();
        let mut crowds = Vec::new();
        seeker.leave_out(&settled);
        match strategy {
            Strategy::Cover { trials, wants_crowds } => {
                // A tour needs the graph. Any other suite gets more from the table.
                let catalogue = &problem.catalogue;
                let is_tour = catalogue.asked().all(|id| catalogue[id].kind.is_about_states());
                if let Some(trials) = trials
                    && (is_tour || !seeker.tabulate())
                {
                    let work = share.left() / if is_tour { 1 } else { 4 };
                    let stepper = problem.stepper(Phase::StateSpace);
                    let explore = || Graph::explore(&stepper, problem.options, trials, work);
                    graph = stepper.budget.timed(Phase::StateSpace, explore);
                }
                crowds = seeker.cover(&graph, seeds, wants_crowds);
            }
            Strategy::FewGoals => {
                seeker.learn_from(seeds);
                seeker.decide(&[], &[], false);
            }
            Strategy::Decide { claims, lemmas, seeks_faults } => {
                seeker.decide(claims, lemmas, seeks_faults);
            }
            Strategy::SeekFaults => seeker.seek_faults(),
            Strategy::Prove => seeker.prove(seeds),
        }
        Reached { seeker, graph, crowds }
    })
}

static THREADS: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().stack_size(mbtgen_core::limits::stack_bytes()).build().ok()
});

/// Where no thread can be started, rayon does the work on this one.
pub fn in_parallel<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match &*THREADS {
        Some(threads) => threads.install(work),
        None => work(),
    }
}
