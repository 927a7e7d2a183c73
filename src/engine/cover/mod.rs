//! The `cover` clause: as few steps as meet the goals.
//!
//! `reach` finds a witness for each goal, or proves that there is none. `pack` joins the witnesses
//! into tests. Where the search cannot follow a pattern, its first tests are enumerated instead,
//! and a greedy set cover chooses among them.

mod assertions;
pub(crate) mod choice;
mod exposure;
mod live;
mod races;
mod report;

use rustc_hash::FxHashSet;

use crate::fsm::{self, conformance};
use crate::goals;
use crate::pack::{self, Plan};
use crate::partition::{Enumerated, Halted, Partitioner, fault_diagnostics};
use crate::reach::trace::Stepper;
use crate::reach::trim::Trimmer;
use crate::reach::{Problem, Reached, Request, Strategy, in_parallel, reach};
use crate::recipes::{self, Recipes};
use crate::select::Job;
use choice::choose;
use mbtgen_core::budget::Phase;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Model;
use mbtgen_core::model::hypothesis::{Block, GoalKind};
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;
use mbtgen_suite::{Test, replayed};
use report::reports;
pub use report::{Report, Status};

/// The steps that enumerating may take, for each step that the search may try for one goal.
const ENUMERATED_PER_SEARCHED: usize = 10;

const UNACCEPTED: &str = "no test was found that accepts it, and it was not proved impossible: raise `--search`, or lead up to it in a `tests` block";
const UNPACKED: &str =
    "a test was found, but the budget ran out before it was added; `--budget` adds it";
/// Whatever the search has spent, these percentages of the budget are left to pack the tests, to judge
/// them and to write them.
const LEAST_PACKING_PERCENT: u64 = 30;
const JUDGING_PERCENT: u64 = 10;
const LEAST_WRITING_PERCENT: u64 = 15;
const EMPTY_PATTERN: &str = "the model allows no sequence of the pattern within its `regularity`";

/// Adds the block's tests to those of the partitioner.
pub(crate) fn cover(
    job: Job<'_>,
    block: &Block,
    partitioner: &mut Partitioner<'_>,
) -> Halted<Vec<Report>> {
    let first = partitioner.writer.tests.len();
    let mut reports = Vec::new();
    if block
        .cover
        .iter()
        .any(|kind| !matches!(kind, GoalKind::Conformance | GoalKind::Assertions | GoalKind::Races))
    {
        let meet = |problem: Problem<'_>| meet_goals(job, block, problem, partitioner);
        reports = fsm::with_problem(job.model, job.sources, block, job.options, meet)?;
    }
    let has_assertions = !job.model.claims.assertions.is_empty();
    if block.cover.contains(&GoalKind::Assertions) && has_assertions && !partitioner.has_faults() {
        reports.extend(assertions::exercise_all(job, block, partitioner, first)?);
    }
    if block.cover.contains(&GoalKind::Conformance) && !partitioner.has_faults() {
        reports.extend(conformance::add_tests(job, block, partitioner)?);
    }
    if block.cover.contains(&GoalKind::Races) && !partitioner.has_faults() {
        reports.extend(races::add_tests(job, block, partitioner)?);
    }
    partitioner.explorer.reduction.tests = partitioner.writer.tests.len() - first;
    for goal in reports.iter().filter(|goal| block.is_default && goal.unaccepted().is_some()) {
        partitioner
            .explorer
            .reduction
            .undecided
            .push((format!("whether {}", goal.what), UNACCEPTED));
    }
    Ok(reports)
}

fn meet_goals(
    job: Job<'_>,
    block: &Block,
    mut problem: Problem<'_>,
    partitioner: &mut Partitioner<'_>,
) -> Halted<Vec<Report>> {
    let is_free = problem.matcher.is_free;
    let can_follow = problem.matcher.can_follow();
    let wants_shortest = block.cover.contains(&GoalKind::One);
    let wants_only_one = block.cover.iter().all(|kind| *kind == GoalKind::One);
    if is_free {
        partitioner.survey_first_steps(&problem.matcher.scope.occurs)?;
    }
    let is_up_to_the_search = can_follow && !wants_shortest;
    let mut enumerated = Enumerated::default();
    if !(is_free && is_up_to_the_search) {
        let share = if is_up_to_the_search { 1 } else { ENUMERATED_PER_SEARCHED };
        let stops_at_one = wants_only_one || can_follow && wants_shortest;
        enumerated = partitioner.breadth_first(job.options.search * share, stops_at_one)?;
    }
    if partitioner.has_faults() {
        return Ok(Vec::new());
    }
    let is_settled = wants_only_one && (!enumerated.tests.is_empty() || enumerated.is_complete);
    let first = partitioner.writer.tests.len();
    let pool = Vec::from_iter(enumerated.tests.iter().map(Test::calls));
    let is_pattern_empty = is_settled && pool.is_empty();
    let so_far = partitioner.explorer.reduction.clone();
    let progress = &|fraction| (job.progress)(&so_far, fraction);
    let (mut plans, mut reports);
    if can_follow && !is_settled {
        let strategy = Strategy::Cover {
            trials: goals::trials(&problem),
            wants_crowds: wants_crowds(block, &problem),
        };
        let mut reached =
            reach(&problem, Request { seeds: pool, progress, ..Request::new(strategy) });
        plans = packed(job, block, &problem, &reached);
        let mut recipes = Recipes::default();
        if reached.faults().is_empty() {
            recipes = with_recipes(&problem, &mut reached, &mut plans);
        }
        for calls in reached.faults() {
            partitioner.explorer.findings.add_sequence(job.model, calls.clone());
        }
        let budget = job.options.budget;
        budget.top_up(budget.limit() / 100 * LEAST_WRITING_PERCENT);
        let unopened = plans.iter().filter(|plan| plan.opened.is_none());
        let steps = unopened.map(|plan| plan.calls.len() as u64).sum::<u64>();
        partitioner.writer.work_per_step = budget.left() / steps.max(1);
        for plan in &plans {
            partitioner.add_plan(plan)?;
        }
        reports = self::reports(&problem, &reached, &block.name, &plans, first);
        for report in &mut reports {
            if let Status::Missed(_) = report.status {
                report.status = Status::Unreached(UNPACKED.to_owned());
                report.is_cut_short = true;
            }
        }
        report::add_recipes(&mut reports, recipes, block, first);
    } else {
        problem.matcher.allow_everything();
        let chosen = choose(&problem.stepper(Phase::Packing), &pool, wants_only_one);
        let mut tests = Vec::from_iter(enumerated.tests.into_iter().map(Some));
        partitioner
            .writer
            .tests
            .extend(chosen.iter().filter_map(|(place, _)| tests[*place].take()));
        plans = Vec::from_iter(chosen.into_iter().map(|(_, plan)| plan));
        let settled = plans.iter().flat_map(|plan| plan.goals.clone()).collect();
        let reached =
            reach(&problem, Request { seeds: pool, settled, ..Request::new(Strategy::Prove) });
        reports = self::reports(&problem, &reached, &block.name, &plans, first);
    }
    for report in &mut reports {
        match &mut report.status {
            Status::Unreached(why) if is_pattern_empty => *why = EMPTY_PATTERN.to_owned(),
            Status::Covered(test) if let Some(step) = report.step => {
                report.step = step_in_test(
                    &plans[*test - first].calls[..=step],
                    &partitioner.writer.tests[*test],
                );
            }
            _ => report.step = None,
        }
    }
    Ok(reports)
}

fn wants_crowds(block: &Block, problem: &Problem<'_>) -> bool {
    problem.options.crowd > 1
        && problem.matcher.is_free
        && !problem.matcher.is_bounded_by_regularity()
        && (block.cover.contains(&GoalKind::Collections)
            || block.cover.contains(&GoalKind::Boundaries)
                && block.cover.contains(&GoalKind::Mutants))
}

/// Adds tests after the directed ones. They may meet goals that the search has missed.
fn with_recipes(
    problem: &Problem<'_>,
    reached: &mut Reached<'_>,
    plans: &mut Vec<Plan>,
) -> Recipes {
    let stepper = &problem.stepper(Phase::Recipes);
    let budget = stepper.budget;
    budget.top_up(budget.limit() / 100 * recipes::BUDGET_PERCENT);
    let crowds = std::mem::take(&mut reached.crowds);
    let directed = plans.len();
    let build = || recipes::add_tests(stepper, problem.options, reached.examples(), crowds, plans);
    let recipes = budget.timed(Phase::Recipes, build);
    add_chance_goals(stepper, reached, plans, directed);
    recipes
}

/// A tour of the state space if that meets every goal, and else the witnesses, joined.
fn packed(job: Job<'_>, block: &Block, problem: &Problem<'_>, reached: &Reached<'_>) -> Vec<Plan> {
    let stepper = &problem.stepper(Phase::Packing);
    let budget = stepper.budget;
    budget.top_up(budget.limit() / 100 * LEAST_PACKING_PERCENT);
    let open = |calls: &[Call], work_per_step| {
        let steps =
            Vec::from_iter(replayed(job.model, calls).into_iter().flatten().map(|step| step.0));
        mbtgen_smt::open::opened(
            job.model,
            &block.oracle,
            job.options,
            (&steps, &[]),
            work_per_step,
        )
    };
    let pack = || match fsm::toured(stepper, reached) {
        Some(tour) => tour,
        None if problem.model.has_picks() => {
            pack::pack_surely(stepper, reached.witnesses(), budget.share(60), open)
        }
        None => pack::pack(stepper, reached.witnesses(), budget.share(80)),
    };
    let mut plans = budget.timed(Phase::Packing, || in_parallel(pack));
    add_chance_goals(stepper, reached, &mut plans, 0);
    plans
}

/// A test may meet a goal that the search has not, by the way in which its steps were joined. The tests
/// before `first` have been judged already.
fn add_chance_goals(
    stepper: &Stepper<'_>,
    reached: &Reached<'_>,
    plans: &mut Vec<Plan>,
    first: usize,
) {
    let met = FxHashSet::from_iter(plans.iter().flat_map(|plan| plan.goals.iter().copied()));
    let mut open = Vec::from_iter(stepper.catalogue.asked());
    open.retain(|goal| !met.contains(goal) && reached.proof(*goal).is_none());
    let budget = stepper.budget;
    budget.top_up(budget.limit() / 100 * JUDGING_PERCENT);
    let mut judge = Trimmer::new(stepper);
    for plan in &mut plans[first..] {
        if open.is_empty() || budget.is_spent() {
            break;
        }
        let met = FxHashSet::from_iter(judge.met(&plan.calls, &open));
        plan.goals.extend(open.extract_if(.., |goal| met.contains(goal)));
    }
    if exposure::is_needed(stepper) && first < plans.len() {
        exposure::expose_mutants(stepper, reached, plans, first);
    }
}

/// Where the last of the planned calls stands in the test, which may have observers between them.
fn step_in_test(planned: &[Call], test: &Test) -> Option<usize> {
    let mut steps = test.steps.iter().enumerate();
    let mut place = None;
    for call in planned {
        place = steps.find(|(_, step)| step.call == *call).map(|(place, _)| place);
    }
    place
}

/// What the tests meet of the block's goals, whatever its pattern. For the rest, the search says
/// whether any test could.
pub fn score(
    model: &Model,
    sources: &Sources,
    block: &Block,
    options: Options,
    tests: &[Vec<Call>],
) -> Result<Vec<Report>, Vec<Diagnostic>> {
    if let Some(kind) =
        block.cover.iter().find(|kind| matches!(kind, GoalKind::Conformance | GoalKind::Races))
    {
        let error =
            Diagnostic::error(block.span, format!("`score` cannot judge `{}`", kind.name()));
        return Err(vec![error.help("score the block's other goals")]);
    }
    options.budget.renew();
    let job = Job { model, sources, options, progress: &|_, _| {} };
    let mut of_assertions = Vec::new();
    if block.cover.contains(&GoalKind::Assertions) {
        for assertion in &model.claims.assertions {
            let exercised =
                assertions::exercise(job, block, assertion, tests, assertions::Rest::OnlySeek);
            of_assertions.extend(exercised.reports);
        }
    }
    let score = |problem: Problem<'_>| score_goals(&problem, block, tests);
    let mut reports = fsm::with_problem(model, sources, block, options, score)?;
    reports.append(&mut of_assertions);
    Ok(reports)
}

fn score_goals(
    problem: &Problem<'_>,
    block: &Block,
    tests: &[Vec<Call>],
) -> Result<Vec<Report>, Vec<Diagnostic>> {
    let mut lenient = problem.matcher.clone();
    lenient.allow_everything();
    let mut plans = Vec::from_iter(tests.iter().map(|_| Plan::default()));
    for (place, plan) in
        choose(&Stepper { matcher: &lenient, ..problem.stepper(Phase::Packing) }, tests, false)
    {
        plans[place] = plan;
    }
    let seeds = tests.iter().take(problem.options.search / 10).cloned().collect();
    let strategy = Strategy::Cover { trials: None, wants_crowds: false };
    let reached = reach(problem, Request { seeds, ..Request::new(strategy) });
    let faults = fault_diagnostics(problem.model, reached.faults());
    if !faults.is_empty() {
        return Err(faults);
    }
    Ok(reports(problem, &reached, &block.name, &plans, 0))
}
