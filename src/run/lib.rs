//! Runs tests on a system, through a driver, and gives each its verdict.

mod acceptance;
pub mod answer;
mod calendar;
pub mod drive;
mod driver;
mod guard;
pub mod interruption;
pub mod known;
mod live;
pub mod monitor;
mod overlap;
#[cfg(unix)]
mod process;
#[cfg(not(unix))]
#[path = "no_process.rs"]
mod process;
mod race;
pub mod records;
mod repeat;
pub mod script;
mod shrink;
mod test;
mod trouble;
mod walk;
mod walk_overlapping;
pub mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use serde::Serialize;

pub use acceptance::never_accepted;
pub use driver::Launch;
pub use interruption::is_interrupted;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret::Call;
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{DecisionPath, Model, Name, OperationId};
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;
use mbtgen_engine::verify::ProvedAssertions;
use mbtgen_suite::format::{self, Head};
use mbtgen_suite::race::Race;
use mbtgen_walk::overlap::Timeline;
use test::Harness;
pub use walk::request;

/// So many causes are shrunk, those of the most tests first.
const SHRUNK_CAUSES: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
    /// It is a failure that the file of known differences lists.
    Known,
}

pub struct TestRun<'a> {
    pub head: &'a Head,
    pub launch: Launch,
    /// A saved suite has none.
    pub spec: Option<Spec<'a>>,
    pub jobs: usize,
    pub fails_fast: bool,
    /// How often a test is run again when the system's choices keep it from its end.
    pub retries: usize,
    /// How often the calls of each race are to overlap.
    pub tries: usize,
    /// How many clients of a walk may call at once.
    pub clients: usize,
    pub known: &'a [known::Difference],
    /// Hears of each test as it ends.
    pub progress: &'a (dyn Fn(&Outcome) + Sync),
    /// All jobs add to it, so that it can be reported though one of them is stuck.
    pub ended: Mutex<Ended>,
}

/// The tests or the walks that have ended.
#[derive(Default)]
pub struct Ended {
    /// A test is kept under its index, and a walk under its job and its place in that job.
    outcomes: BTreeMap<(usize, usize), Outcome>,
    /// Those that walks have taken.
    pub subdomains: FxHashSet<(OperationId, DecisionPath)>,
    /// Those that they have steered round, for a known difference.
    pub avoided: FxHashSet<(OperationId, DecisionPath)>,
    /// What choosing the steps of walks and judging the answers took, without the driver's part.
    pub model_time: Duration,
}

/// With the model, a test comes with the calls that it was planned with.
pub type PlannedTest<'a> = (&'a format::Test, Option<&'a [Call]>);

#[derive(Clone, Copy)]
pub struct Spec<'a> {
    pub model: &'a Model,
    pub sources: &'a Sources,
    pub rules: &'a Rules,
    pub options: Options<'a>,
    pub proved: &'a ProvedAssertions<'a>,
}

#[derive(Default)]
pub struct Outcome {
    pub name: String,
    pub set: String,
    /// Those that were sent.
    pub steps: usize,
    pub time: Duration,
    /// It passed, though the system took another legal branch than the one planned.
    pub has_strayed: bool,
    /// The operations that the system has rightly accepted.
    pub accepted: BTreeSet<Name>,
    /// Those that it was to accept, and has kept from that by its choices.
    pub missed: BTreeSet<Name>,
    pub tries: Tries,
    /// The notifications that have come, and those that were due to be sent and have not.
    pub received: BTreeSet<Name>,
    pub undelivered: BTreeSet<Name>,
    /// It missed a deadline, and then passed when it was tried again.
    pub was_late_once: bool,
    /// The places of the known differences that it has shown.
    pub known: BTreeSet<usize>,
    pub problem: Option<Box<Problem>>,
}

/// How often calls were made at once, and how often they did overlap.
#[derive(Clone, Copy, Default)]
pub struct Tries {
    pub all: usize,
    pub overlapped: usize,
}

/// Why a test did not pass.
#[derive(Clone)]
pub struct Problem {
    pub verdict: Verdict,
    pub summary: String,
    /// Equal for the problems that are taken to have one cause.
    pub cause: String,
    /// The steps that went well.
    pub history: Vec<String>,
    /// There is none if no step went wrong.
    pub step: Option<WrongStep>,
    /// The tail of the driver's standard error.
    pub stderr: String,
    /// What the driver has sent to the system and received, in the last steps.
    pub wire: Vec<String>,
    /// What the numbers of objects in the steps stand for.
    pub handles: Vec<String>,
    /// With the model: the calls up to the wrong one.
    pub calls: Vec<Call>,
    /// Which of those were made at once.
    pub race: Option<Race>,
    /// In the place of a wrong step, if calls overlap or have lost their answers.
    pub timeline: Vec<String>,
    /// The same for drawing, if the model has judged.
    pub lanes: Option<Timeline>,
    /// The run ended before the test's turn.
    pub was_not_run: bool,
    pub is_late: bool,
    /// The system gave an answer, and the spec does not allow it.
    pub is_wrong_answer: bool,
    /// It comes of a legal choice of the system, so another try may pass.
    pub is_bad_luck: bool,
    pub spec_fault: Option<Diagnostic>,
    /// The search for an order has given up.
    pub is_undecided: bool,
    /// A machine that stalls could explain it.
    pub is_about_timing: bool,
    /// The wrong answer without its values.
    pub seen_shape: Option<String>,
    /// That of the known difference.
    pub note: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct WrongStep {
    pub call: String,
    /// Any of these would have been right.
    pub expected: Vec<String>,
    pub seen: String,
    pub line: String,
    pub text: String,
}

/// The tests that did not pass for one cause.
pub struct Group {
    pub problem: Problem,
    /// By their places among the outcomes. The problem is the first one's.
    pub tests: Vec<usize>,
    /// How many steps the first test had to its failure, if the problem is a shrunk one.
    pub shrunk_from: Option<usize>,
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        self.problem.as_ref().map_or(Verdict::Pass, |problem| problem.verdict)
    }
}

impl From<Problem> for Outcome {
    fn from(problem: Problem) -> Self {
        Self { problem: Some(problem.into()), ..Self::default() }
    }
}

impl Problem {
    fn inconclusive(summary: impl Into<String>) -> Self {
        let summary = summary.into();
        Self {
            verdict: Verdict::Inconclusive,
            cause: summary.clone(),
            summary,
            history: Vec::new(),
            step: None,
            stderr: String::new(),
            calls: Vec::new(),
            handles: Vec::new(),
            race: None,
            timeline: Vec::new(),
            lanes: None,
            was_not_run: false,
            is_late: false,
            is_wrong_answer: false,
            is_bad_luck: false,
            spec_fault: None,
            wire: Vec::new(),
            is_undecided: false,
            is_about_timing: false,
            seen_shape: None,
            note: None,
        }
    }
}

impl TestRun<'_> {
    pub fn ended(&self) -> MutexGuard<'_, Ended> {
        self.ended.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn tests(&self, tests: &[PlannedTest<'_>]) {
        let next = AtomicUsize::new(0);
        let has_failed = AtomicBool::new(false);
        let is_over = || is_interrupted() || self.fails_fast && has_failed.load(Ordering::Relaxed);
        self.in_jobs(tests.len(), |harness| {
            while !is_over() && !harness.driver.is_hopeless() {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some((test, plan)) = tests.get(index) else { break };
                let mut outcome = harness.confirmed(|harness| match &test.race {
                    Some(race) => harness.race((&test.steps, race), *plan, self.tries),
                    None => harness.test_with_retries(&test.steps, *plan, self.retries),
                });
                if known::recognise(self.known, &mut outcome)
                    && let Some(plan) = plan.filter(|_| test.race.is_none())
                {
                    harness.test_the_rest(plan, &mut outcome);
                }
                if outcome.problem.is_none() && self.spec.is_none() {
                    outcome.problem = test.gaps().first().map(|gap| {
                        let summary = format!(
                            "the stored test cannot judge {gap}; `--spec` lets the model judge"
                        );
                        Problem::inconclusive(words::printable(&summary)).into()
                    });
                }
                has_failed.fetch_or(outcome.verdict() == Verdict::Fail, Ordering::Relaxed);
                (self.progress)(&outcome);
                self.ended().outcomes.insert((index, 0), outcome);
            }
        });
    }

    /// One for each test, whether or not it has ended.
    pub fn take_outcomes(&self, tests: &[PlannedTest<'_>]) -> Vec<Outcome> {
        let mut ended = std::mem::take(&mut self.ended().outcomes);
        let has_failed = ended.values().any(|outcome| outcome.verdict() == Verdict::Fail);
        let why = match (is_interrupted(), self.fails_fast && has_failed) {
            (true, _) => "not run, since mbtgen was interrupted",
            (_, true) => "not run, since an earlier test failed",
            _ => "not run, since the driver failed to reset three times in a row",
        };
        let mut outcomes = Vec::with_capacity(tests.len());
        for (index, (test, _)) in tests.iter().enumerate() {
            let outcome = ended.remove(&(index, 0));
            let outcome = outcome.unwrap_or_else(|| {
                Problem { was_not_run: true, ..Problem::inconclusive(why) }.into()
            });
            outcomes.push(Outcome {
                name: test.name.clone(),
                set: test.set.to_string(),
                ..outcome
            });
        }
        acceptance::withhold_passes(&mut outcomes);
        outcomes
    }

    /// Failures come first, and the causes of the most tests first among them.
    pub fn groups(&self, outcomes: &[Outcome], shrinks: bool) -> Vec<Group> {
        let problems = outcomes.iter().enumerate().filter_map(|(index, outcome)| {
            Some(Group {
                problem: (**outcome.problem.as_ref()?).clone(),
                tests: vec![index],
                shrunk_from: None,
            })
        });
        let mut groups = merged(problems);
        let mut harness = Harness::new(self, 0);
        for group in groups.iter_mut().take(SHRUNK_CAUSES) {
            let mut shrink = |problem: &Problem| match &problem.race {
                Some(race) => harness.shrink_race(problem, race, self.tries),
                None => harness.shrink(problem),
            };
            if shrinks
                && group.problem.verdict == Verdict::Fail
                && let Some(shrunk) = shrink(&group.problem)
            {
                group.shrunk_from = Some(group.problem.calls.len());
                group.problem = shrunk;
            }
        }
        merged(groups.into_iter())
    }

    fn in_jobs<'s>(&'s self, most: usize, work: impl Fn(&mut Harness<'s>) + Sync) {
        let work = |job| work(&mut Harness::new(self, job));
        std::thread::scope(|scope| {
            // The work of a thread that cannot be started is done on this one.
            let mut own_jobs = vec![0];
            for job in 1..self.jobs.min(most) {
                let thread = std::thread::Builder::new().stack_size(limits::stack_bytes());
                if thread.spawn_scoped(scope, move || work(job)).is_err() {
                    own_jobs.push(job);
                }
            }
            own_jobs.into_iter().for_each(work);
        })
    }
}

/// Each cause is shown by its shortest problem.
fn merged(groups: impl Iterator<Item = Group>) -> Vec<Group> {
    let mut causes = IndexMap::<String, Group>::new();
    for mut group in groups {
        let Some(known) = causes.get_mut(&group.problem.cause) else {
            causes.insert(group.problem.cause.clone(), group);
            continue;
        };
        if group.problem.history.len() < known.problem.history.len() {
            std::mem::swap(known, &mut group);
        }
        known.tests.append(&mut group.tests);
    }
    let mut groups: Vec<_> = causes.into_values().collect();
    groups.iter_mut().for_each(|group| group.tests[1..].sort_unstable());
    groups.sort_by_key(|group| {
        let problem = &group.problem;
        let most_tests_first = std::cmp::Reverse(group.tests.len());
        (
            problem.verdict != Verdict::Fail,
            problem.verdict == Verdict::Known,
            problem.was_not_run,
            most_tests_first,
        )
    });
    groups
}
