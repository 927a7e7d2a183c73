//! Tests that are built to a recipe, for the faults that a spec has no part for.
//!
//! The spec of a queue has no index that wraps, no 32 bits and no cache that a query might disturb, so no
//! mutant of it asks for a test of those. A recipe does: fill, drain and refill; send 2^31; query and then
//! look again. It starts from sequences that the search has found, and ends where its effect shows.
//!
//! | kind in `cover` | recipes |
//! | --- | --- |
//! | `collections` | `collections`, and the crowds of the search |
//! | `frames` | `frames`, `writes` |
//! | `values` | `values` |
//! | `library` | `patterns`, `deadlines` |
//! | `arguments` | `arguments`, `equality` |

mod arguments;
mod builder;
mod collections;
mod deadlines;
mod equality;
mod frames;
mod patterns;
pub mod races;
mod reveal;
mod values;
mod writes;

use std::collections::VecDeque;
use std::sync::Arc;

use crate::pack::Plan;
use crate::reach::search::Crowd;
use crate::reach::trace::{Stepper, Trace};
use builder::Builder;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::options::Options;
use mbtgen_core::source::Span;
use mbtgen_suite::{Opened, replayed};

/// The percentage of the budget that it may spend.
pub const BUDGET_PERCENT: u64 = 25;
/// A longer test is a loop to a distant limit, and does not count against the steps of the block.
const LONGEST_COUNTED: usize = 1_000;
/// A step that the system has a say in may take this part of the work that is left.
const OPENED_STEPS: u64 = 400;

/// Steps that change nothing and might not run are left out, and the rest is judged again, at most so often.
const MOST_REOPENINGS: usize = 1;

#[derive(Default)]
pub struct Recipes {
    /// Each with the place of its test among the plans.
    pub goals: Vec<(usize, Goal)>,
    /// For each kind: how many of its jobs there was no room for.
    pub trimmed: Vec<(GoalKind, usize)>,
}

/// What a test does.
pub struct Goal {
    pub kind: GoalKind,
    pub what: String,
    pub span: Span,
}

struct Built {
    /// It goes into the name of the test.
    title: String,
    trace: Arc<Trace>,
    goals: Vec<(String, Span)>,
}

/// Builds some tests, or finds that the model allows none.
type Job<'a> = Box<dyn FnOnce(&mut Builder<'a>) -> Vec<Built> + 'a>;

type Jobs<'a> = fn(&Builder<'a>) -> Vec<Job<'a>>;

/// The jobs of one kind, and its part of the steps.
struct Queue<'a> {
    kind: GoalKind,
    jobs: VecDeque<Job<'a>>,
    share: usize,
    steps: usize,
    trimmed: usize,
    tests: Vec<(Plan, Vec<(String, Span)>)>,
}

/// The kinds take turns until the block has its steps, or the budget is spent.
pub fn add_tests<'a>(
    stepper: &'a Stepper<'a>,
    options: Options<'a>,
    examples: impl Iterator<Item = Arc<Trace>>,
    crowds: Vec<Crowd>,
    plans: &mut Vec<Plan>,
) -> Recipes {
    let scope = &stepper.matcher.scope;
    if crowds.is_empty()
        && !scope.kinds.iter().any(|kind| kind.is_recipe() || *kind == GoalKind::Library)
    {
        return Recipes::default();
    }
    let lengths =
        plans.iter().map(|plan| plan.calls.len()).filter(|length| *length <= LONGEST_COUNTED);
    let mut room = options.max_steps.saturating_sub(lengths.sum());
    let mut builder = Builder::new(stepper, options, examples, plans);
    let kinds: [(_, _, Jobs<'a>); 5] = [
        (GoalKind::Library, 2, |builder| {
            in_turns(vec![patterns::jobs(builder), deadlines::jobs(builder)])
        }),
        (GoalKind::Arguments, 1, arguments::jobs),
        (GoalKind::Frames, 2, |builder| {
            in_turns(vec![frames::jobs(builder), writes::jobs(builder)])
        }),
        (GoalKind::Collections, 7, collections::jobs),
        (GoalKind::Values, 2, values::jobs),
    ];
    let mut queues = kinds.map(|(kind, share, jobs)| {
        let jobs = if scope.asks(kind) { jobs(&builder).into() } else { VecDeque::new() };
        Queue { kind, jobs, share, steps: 0, trimmed: 0, tests: Vec::new() }
    });
    for queue in queues.iter_mut().filter(|queue| queue.kind == GoalKind::Collections) {
        let crowds = crowds.iter().cloned().map(collections::crowd_job).collect();
        let lists = vec![std::mem::take(&mut queue.jobs).into(), crowds];
        // With many picked elements, working out what each step allows takes the whole budget.
        queue.jobs = if stepper.plain.has_picks() {
            lists.into_iter().flatten().collect()
        } else {
            in_turns(lists).into()
        };
    }
    while room > 0 && !builder.is_spent() {
        let waiting = queues.iter_mut().filter(|queue| !queue.jobs.is_empty());
        let Some(queue) = waiting.min_by_key(|queue| queue.steps * 100 / queue.share) else {
            break;
        };
        let job = queue.jobs.pop_front().expect("only queues with jobs wait");
        // An awkward value is to stay in its own test.
        builder.draws.forget();
        for built in job(&mut builder) {
            let Some((plan, goals)) = planned(&builder, built) else { continue };
            if plan.calls.len() > room {
                (queue.trimmed, room) = (queue.trimmed + 1, 0);
                break;
            }
            room -= plan.calls.len();
            queue.steps += plan.calls.len();
            queue.tests.push((plan, goals));
        }
    }
    let mut recipes = Recipes::default();
    for Queue { kind, jobs, trimmed, tests, .. } in queues {
        for (plan, goals) in tests {
            recipes.goals.extend(
                goals.into_iter().map(|(what, span)| (plans.len(), Goal { kind, what, span })),
            );
            plans.push(plan);
        }
        recipes.trimmed.extend(Some((kind, trimmed + jobs.len())).filter(|(_, count)| *count > 0));
    }
    recipes
}

/// The test as far as it is sure to run, whatever the system picks. It keeps its goals only if it keeps its end.
fn planned(
    builder: &Builder<'_>,
    Built { title, trace, mut goals }: Built,
) -> Option<(Plan, Vec<(String, Span)>)> {
    let Stepper { plain, matcher, .. } = *builder.stepper;
    let mut steps = trace.steps();
    let mut opened = None;
    for round in (0..=MOST_REOPENINGS).filter(|_| plain.has_picks()) {
        let calls = Vec::from_iter(steps.iter().filter_map(|step| step.call().cloned()));
        let replayed = Vec::from_iter(replayed(plain, &calls)?.into_iter().map(|(step, _)| step));
        let work = builder.work_left() / OPENED_STEPS;
        let mut all = mbtgen_smt::open::opened(
            plain,
            matcher.rules(),
            builder.options,
            (&replayed, &[]),
            work,
        );
        let is_unsure = |(call, opened): (&Call, &Option<Opened>)| {
            let is_loose = |step: &Opened| step.open.loose || step.open.partial;
            let may_be_loose =
                plain[call.operation].is_query && builder.loosely_judged.contains(&call.operation);
            opened.as_ref().is_some_and(|step| {
                step.is_risky || step.needs_luck || is_loose(step) && !may_be_loose
            })
        };
        let unsure = Vec::from_iter(calls.iter().zip(&all).map(is_unsure));
        let first = unsure.iter().position(|is_unsure| *is_unsure);
        let can_be_left_out =
            |place: usize| unsure[place] && !steps[place].has_changed_state && matcher.is_free;
        if round < MOST_REOPENINGS && first.is_some_and(can_be_left_out) && !builder.is_spent() {
            steps = Vec::from_iter(
                (0..steps.len()).filter(|place| !can_be_left_out(*place)).map(|place| steps[place]),
            );
            continue;
        }
        steps.truncate(first.unwrap_or(steps.len()));
        all.truncate(steps.len());
        opened = Some(all);
        break;
    }
    steps.truncate(1 + steps.iter().rposition(|step| step.may_end())?);
    opened.iter_mut().for_each(|opened| opened.truncate(steps.len()));
    if steps[steps.len() - 1].length < trace.length {
        goals.clear();
    }
    let calls = Vec::from_iter(steps.iter().filter_map(|step| step.call().cloned()));
    Some((Plan { calls, recipe: Some(title.into()), opened, ..Plan::default() }, goals))
}

/// The first of each list, then the second of each, and so on. So trimming takes from all alike.
fn in_turns<T>(lists: Vec<Vec<T>>) -> Vec<T> {
    let numbered = lists.into_iter().flat_map(|list| list.into_iter().enumerate());
    let mut all = Vec::from_iter(numbered);
    all.sort_by_key(|(round, _)| *round);
    all.into_iter().map(|(_, item)| item).collect()
}
