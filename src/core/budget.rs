//! The work that a command may do, and an account of where it went.
//!
//! Work is counted and not timed, so it is the same on every machine. Threads add to the counts in
//! any order. So that output stays deterministic, a phase asks whether the budget is spent only
//! while no other thread is at work.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A unit of the solver's effort takes about as long as so many steps of the interpreter.
const STEPS_PER_EFFORT: u64 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Symbolic execution of a pattern, which cuts its inputs into sub-domains.
    Partition,
    /// Visiting concrete states breadth first.
    StateSpace,
    Search,
    /// Asking the solver for the arguments that a near miss lacks.
    Solve,
    Inference,
    Induction,
    /// Visiting every state with open inputs, for a proof.
    Exhaustion,
    BoundedModelChecking,
    /// Joining witnesses into tests, and judging what those meet.
    Packing,
    Shrinking,
    /// Making tests follow what the system picks.
    Opening,
}

/// What one phase has used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub steps: u64,
    pub effort: u64,
    /// It is only reported, and decides nothing.
    pub time: Duration,
}

/// How one move of the search, or one pass of the shrinker, has fared.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub tries: u64,
    pub steps: u64,
    pub wins: u64,
}

#[derive(Debug)]
pub struct Budget {
    /// In steps of the interpreter.
    limit: u64,
    accounts: [Account; Phase::ALL.len()],
    moves: Mutex<BTreeMap<&'static str, Tally>>,
}

#[derive(Debug)]
struct Account {
    steps: AtomicU64,
    effort: AtomicU64,
    nanoseconds: AtomicU64,
}

impl Phase {
    pub const ALL: [Self; 11] = [
        Self::Partition,
        Self::StateSpace,
        Self::Search,
        Self::Solve,
        Self::Inference,
        Self::Induction,
        Self::Exhaustion,
        Self::BoundedModelChecking,
        Self::Packing,
        Self::Shrinking,
        Self::Opening,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Partition => "partition",
            Self::StateSpace => "state space",
            Self::Search => "search",
            Self::Solve => "solve",
            Self::Inference => "inference",
            Self::Induction => "induction",
            Self::Exhaustion => "exhaustion",
            Self::BoundedModelChecking => "bounded model checking",
            Self::Packing => "packing",
            Self::Shrinking => "shrinking",
            Self::Opening => "opening",
        }
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::unlimited()
    }
}

impl Budget {
    pub const fn of(limit: u64) -> Self {
        let accounts = [const {
            Account {
                steps: AtomicU64::new(0),
                effort: AtomicU64::new(0),
                nanoseconds: AtomicU64::new(0),
            }
        }; Phase::ALL.len()];
        Self { limit, accounts, moves: Mutex::new(BTreeMap::new()) }
    }

    pub const fn unlimited() -> Self {
        Self::of(u64::MAX)
    }

    pub fn charge_steps(&self, phase: Phase, steps: usize) {
        self.accounts[phase as usize].steps.fetch_add(steps as u64, Relaxed);
    }

    pub fn charge_effort(&self, phase: Phase, effort: u64) {
        self.accounts[phase as usize].effort.fetch_add(effort, Relaxed);
    }

    pub fn timed<T>(&self, phase: Phase, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let outcome = work();
        let nanoseconds = start.elapsed().as_nanos() as u64;
        self.accounts[phase as usize].nanoseconds.fetch_add(nanoseconds, Relaxed);
        outcome
    }

    pub fn tally(&self, name: &'static str, more: Tally) {
        let mut moves = self.moves.lock().unwrap_or_else(PoisonError::into_inner);
        moves.entry(name).or_default().add(more);
    }

    pub fn is_spent(&self) -> bool {
        let mut work = 0;
        for phase in Phase::ALL {
            let usage = self.usage(phase);
            work += usage.steps + usage.effort * STEPS_PER_EFFORT;
        }
        work >= self.limit
    }

    pub fn usage(&self, phase: Phase) -> Usage {
        let account = &self.accounts[phase as usize];
        Usage {
            steps: account.steps.load(Relaxed),
            effort: account.effort.load(Relaxed),
            time: Duration::from_nanos(account.nanoseconds.load(Relaxed)),
        }
    }

    pub fn moves(&self) -> BTreeMap<&'static str, Tally> {
        self.moves.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Tally {
    pub fn add(&mut self, more: Self) {
        self.tries += more.tries;
        self.steps += more.steps;
        self.wins += more.wins;
    }
}
