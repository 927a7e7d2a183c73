//! Runs tests on a system, through a driver, and gives each its verdict.

pub mod answer;
mod driver;
#[cfg(unix)]
mod process;
#[cfg(not(unix))]
#[path = "no_process.rs"]
mod process;
pub mod records;
pub mod script;
mod shrink;
mod test;
mod walk;
pub mod words;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use indexmap::IndexMap;
use serde::Serialize;

use crate::diagnostic::Diagnostic;
use crate::interpret::Call;
use crate::limits;
use crate::model::Model;
use crate::model::hypothesis::Oracle as Rules;
use crate::select::Options;
use crate::source::Sources;
use crate::suite::format::{self, Head};
pub use driver::Launch;
use test::Bench;
pub use walk::request;

/// So many causes are shrunk, those of the most tests first.
const SHRUNK_CAUSES: usize = 10;

/// Set on Ctrl-C. It cuts the steps under way short.
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
}

pub struct Run<'a> {
    pub head: &'a Head,
    pub launch: Launch,
    /// A saved suite has none.
    pub spec: Option<Spec<'a>>,
    pub jobs: usize,
    pub fails_fast: bool,
    /// How often a test is run again when a choice of the system leaves it no path.
    pub retries: usize,
    /// Hears of each test as it ends.
    pub progress: &'a (dyn Fn(&Outcome) + Sync),
}

#[derive(Clone, Copy)]
pub struct Spec<'a> {
    pub model: &'a Model,
    pub sources: &'a Sources,
    pub rules: &'a Rules,
    pub options: Options,
}

pub struct Outcome {
    pub name: String,
    pub set: String,
    /// Those that were sent.
    pub steps: usize,
    pub time: Duration,
    /// It passed, though the system took another legal branch than the one planned.
    pub has_strayed: bool,
    pub problem: Option<Box<Problem>>,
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
    /// With the model: the calls up to the wrong one.
    pub calls: Vec<Call>,
    pub is_late: bool,
    pub spec_fault: Option<Diagnostic>,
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

pub fn interrupt() {
    IS_INTERRUPTED.store(true, Ordering::Relaxed);
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        self.problem.as_ref().map_or(Verdict::Pass, |problem| problem.verdict)
    }
}

impl Problem {
    fn inconclusive(summary: impl Into<String>) -> Self {
        let (summary, (history, step, stderr, calls, is_late, spec_fault)) =
            (summary.into(), Default::default());
        let (verdict, cause) = (Verdict::Inconclusive, String::clone(&summary));
        Self { verdict, summary, cause, history, step, stderr, calls, is_late, spec_fault }
    }
}

impl Run<'_> {
    /// With the model, each test comes with the calls that it was planned with.
    pub fn tests(&self, tests: &[(&format::Test, Option<&[Call]>)]) -> Vec<Outcome> {
        let (next, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let is_over = || is_interrupted() || self.fails_fast && has_failed.load(Ordering::Relaxed);
        let done = self.in_jobs(tests.len(), |bench| {
            let mut done = Vec::new();
            while !is_over() && !bench.driver.is_hopeless() {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some((test, plan)) = tests.get(index) else { break };
                let outcome = Outcome {
                    name: test.name.clone(),
                    set: test.set.to_string(),
                    ..bench.test_with_retries(&test.steps, *plan, self.retries)
                };
                has_failed.fetch_or(outcome.verdict() == Verdict::Fail, Ordering::Relaxed);
                (self.progress)(&outcome);
                done.push((index, outcome));
            }
            done
        });
        let mut done: IndexMap<_, _> = done.into_iter().flatten().collect();
        let why = match (is_interrupted(), is_over()) {
            (true, _) => "not run, since mbtgen was interrupted",
            (_, true) => "not run, since an earlier test failed",
            _ => "not run, since the driver failed to reset three times in a row",
        };
        let outcomes = tests.iter().enumerate().map(|(index, (test, _))| {
            done.swap_remove(&index).unwrap_or_else(|| Outcome {
                name: test.name.clone(),
                set: test.set.to_string(),
                steps: 0,
                time: Duration::ZERO,
                has_strayed: false,
                problem: Some(Problem::inconclusive(why).into()),
            })
        });
        outcomes.collect()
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
        let mut bench = Bench::new(self, 0);
        for group in groups.iter_mut().filter(|_| shrinks).take(SHRUNK_CAUSES) {
            if let Some(shrunk) = bench.shrink(&group.problem) {
                group.shrunk_from = Some(group.problem.calls.len());
                group.problem = shrunk;
            }
        }
        merged(groups.into_iter())
    }

    fn in_jobs<T: Send>(&self, most: usize, work: impl Fn(&mut Bench<'_>) -> T + Sync) -> Vec<T> {
        let work = |job| work(&mut Bench::new(self, job));
        std::thread::scope(|scope| {
            let others = (1..self.jobs.min(most)).map(|job| {
                let thread = std::thread::Builder::new().stack_size(limits::stack_bytes());
                (job, thread.spawn_scoped(scope, move || work(job)))
            });
            let others: Vec<_> = others.collect();
            // The work of a thread that cannot be started is done on this one.
            let rest = others.into_iter().map(|(job, thread)| match thread {
                Ok(thread) => {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                }
                Err(_) => work(job),
            });
            std::iter::once(work(0)).chain(rest).collect()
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
        (
            problem.verdict != Verdict::Fail,
            problem.cause.starts_with("not run"),
            std::cmp::Reverse(group.tests.len()),
        )
    });
    groups
}
