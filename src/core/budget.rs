//! The work that one question may take, and an account of where it went.
//!
//! Work is counted and not timed, so it is the same on every machine. Its unit is one evaluation by
//! the interpreter. Keeping something large costs work too, which bounds memory.
//!
//! Threads add to the counts in any order. So that output stays deterministic, a phase asks what is
//! left only while no other thread is at work, and deals that out to its workers beforehand.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// The unit of `--budget`. It takes one core about a second.
pub const WORK_PER_UNIT: u64 = 55_000_000;
pub const USUAL_UNITS: u64 = 10;
/// What a step costs besides its evaluations.
pub const WORK_PER_STEP: u64 = 60;
/// A unit of the solver's effort takes about as long as so many evaluations.
pub const WORK_PER_EFFORT: u64 = 16_000;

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
    /// Building tests to recipes.
    Recipes,
    /// Making tests follow what the system picks.
    Opening,
}

/// What one phase has used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub steps: u64,
    pub effort: u64,
    /// That of the steps, of the effort and of all else.
    pub work: u64,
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
    /// The work for one question: a block of hypotheses, a claim, a survey.
    limit: u64,
    /// The question at hand may go on until all the work so far comes to this.
    ends_at: AtomicU64,
    accounts: [Account; Phase::ALL.len()],
    moves: Mutex<BTreeMap<&'static str, Tally>>,
}

/// A part of what was left of a budget, so that one phase leaves something for the next.
#[derive(Clone, Copy)]
pub struct Share<'b> {
    budget: &'b Budget,
    ends_at: u64,
}

/// The work that one task has been dealt. It counts what its own thread books, so the task must not
/// wait for others, whose work the thread might take on meanwhile.
#[derive(Clone, Copy)]
pub struct Allowance {
    ends_at: u64,
    stays_on_its_thread: PhantomData<*const ()>,
}

thread_local! {
    static WORK_OF_THREAD: Cell<u64> = const { Cell::new(0) };
}

#[derive(Debug)]
struct Account {
    work: AtomicU64,
    steps: AtomicU64,
    effort: AtomicU64,
    nanoseconds: AtomicU64,
}

impl Phase {
    pub const ALL: [Self; 12] = [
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
        Self::Recipes,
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
            Self::Recipes => "recipes",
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
                work: AtomicU64::new(0),
                steps: AtomicU64::new(0),
                effort: AtomicU64::new(0),
                nanoseconds: AtomicU64::new(0),
            }
        }; Phase::ALL.len()];
        Self { limit, ends_at: AtomicU64::new(limit), accounts, moves: Mutex::new(BTreeMap::new()) }
    }

    pub const fn unlimited() -> Self {
        Self::of(u64::MAX / 4)
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// How many times the usual budget it is, from 1 to 100. Limits on goals grow with that.
    pub fn multiple(&self) -> usize {
        (self.limit / (USUAL_UNITS * WORK_PER_UNIT)).clamp(1, 100) as usize
    }

    /// Starts on the next question, whatever the last one has left.
    pub fn renew(&self) {
        self.ends_at.store(self.spent() + self.limit, Relaxed);
    }

    /// For work whose results have earned more. No more than the limit is ever left.
    pub fn extend(&self, work: u64) {
        self.top_up((self.left() + work).min(self.limit));
    }

    /// Leaves at least this much, for work that cannot be done without.
    pub fn top_up(&self, work: u64) {
        self.ends_at.fetch_max(self.spent() + work, Relaxed);
    }

    /// Steps that made so many evaluations in all. Gives what that has cost.
    pub fn charge_steps(&self, phase: Phase, steps: usize, evaluations: usize) -> u64 {
        let work = steps as u64 * WORK_PER_STEP + evaluations as u64;
        self.accounts[phase as usize].steps.fetch_add(steps as u64, Relaxed);
        self.charge_work(phase, work);
        work
    }

    pub fn charge_effort(&self, phase: Phase, effort: u64) {
        self.accounts[phase as usize].effort.fetch_add(effort, Relaxed);
        self.charge_work(phase, effort * WORK_PER_EFFORT);
    }

    pub fn charge_work(&self, phase: Phase, work: u64) {
        self.accounts[phase as usize].work.fetch_add(work, Relaxed);
        WORK_OF_THREAD.set(WORK_OF_THREAD.get() + work);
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

    pub fn spent(&self) -> u64 {
        self.accounts.iter().map(|account| account.work.load(Relaxed)).sum()
    }

    pub fn left(&self) -> u64 {
        self.ends_at.load(Relaxed).saturating_sub(self.spent())
    }

    pub fn is_spent(&self) -> bool {
        self.left() == 0
    }

    pub fn share(&self, percent: u64) -> Share<'_> {
        Share { budget: self, ends_at: self.spent() + self.left() / 100 * percent }
    }

    pub fn usage(&self, phase: Phase) -> Usage {
        let account = &self.accounts[phase as usize];
        Usage {
            steps: account.steps.load(Relaxed),
            effort: account.effort.load(Relaxed),
            work: account.work.load(Relaxed),
            time: Duration::from_nanos(account.nanoseconds.load(Relaxed)),
        }
    }

    pub fn moves(&self) -> BTreeMap<&'static str, Tally> {
        self.moves.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Share<'_> {
    pub fn left(self) -> u64 {
        self.ends_at.saturating_sub(self.budget.spent())
    }

    pub fn is_spent(self) -> bool {
        self.left() == 0
    }

    pub fn share(self, percent: u64) -> Self {
        Self { ends_at: self.budget.spent() + self.left() / 100 * percent, ..self }
    }

    /// What is left, in the units of the solver's effort.
    pub fn effort(self) -> u64 {
        self.left() / WORK_PER_EFFORT
    }
}

impl Allowance {
    pub fn of(work: u64) -> Self {
        Self {
            ends_at: WORK_OF_THREAD.get().saturating_add(work),
            stays_on_its_thread: PhantomData,
        }
    }

    pub fn left(self) -> u64 {
        self.ends_at.saturating_sub(WORK_OF_THREAD.get())
    }

    pub fn is_spent(self) -> bool {
        self.left() == 0
    }
}

impl Tally {
    pub fn add(&mut self, more: Self) {
        self.tries += more.tries;
        self.steps += more.steps;
        self.wins += more.wins;
    }
}
