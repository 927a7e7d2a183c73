//! `cover: assertions`. Each assertion is woven into a copy of the model, where its patterns are goals.

use super::ENUMERATED_PER_SEARCHED;
use super::choice::choose;
use super::report::{Report, Status, reports};
use crate::goals;
use crate::pack::{Plan, pack};
use crate::partition::{Halted, Partitioner};
use crate::reach::trace::Stepper;
use crate::reach::{Request, Strategy, in_parallel, reach};
use crate::select::Job;
use mbtgen_core::assertion::{Purpose, Runner, Woven};
use mbtgen_core::budget::Phase;
use mbtgen_core::interpret::Call;
use mbtgen_core::matcher::Matcher;
use mbtgen_core::model::assertion::Assertion;
use mbtgen_core::model::hypothesis::{Block, GoalKind};
use mbtgen_suite::Test;

/// What to do about the goals that the given tests leave.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    AddTests,
    OnlySeek,
    OnlyProve,
}

#[derive(Default)]
pub struct Exercised {
    /// A test is named by its place among the given ones, which the added ones follow.
    pub reports: Vec<Report>,
    pub added: Vec<Vec<Call>>,
}

/// The block's tests start at `first`. Those that it has so far meet what they can.
pub fn exercise_all(
    job: Job<'_>,
    block: &Block,
    partitioner: &mut Partitioner<'_>,
    first: usize,
) -> Halted<Vec<Report>> {
    let mut rest = Rest::AddTests;
    // Where the search cannot follow the pattern, tests are taken from its first ones.
    let mut pool: Vec<Option<Test>> = Vec::new();
    if !Matcher::new(job.model, block, job.options).can_follow() {
        let enumerated =
            partitioner.breadth_first(job.options.search * ENUMERATED_PER_SEARCHED, false)?;
        pool.extend(enumerated.tests.into_iter().map(Some));
        rest = Rest::OnlyProve;
    }
    let mut all = Vec::new();
    for assertion in &job.model.claims.assertions {
        let left_in_pool = Vec::from_iter((0..pool.len()).filter(|place| pool[*place].is_some()));
        let count = partitioner.writer.tests.len() - first;
        let given = partitioner.writer.tests[first..].iter().chain(pool.iter().flatten());
        let given = Vec::from_iter(given.map(Test::calls));
        let Exercised { mut reports, added } = exercise(job, block, assertion, &given, rest);
        for calls in &added {
            partitioner.add_sequence(calls)?;
        }
        let mut taken = Vec::new();
        for report in &mut reports {
            let Status::Covered(test) = &mut report.status else { continue };
            if let Some(place) = test.checked_sub(count).and_then(|index| left_in_pool.get(index)) {
                if let Some(from_pool) = pool[*place].take() {
                    partitioner.writer.tests.push(from_pool);
                    taken.push(*place);
                }
                *test =
                    count + taken.iter().position(|other| other == place).expect("it was taken");
            }
            *test += first;
        }
        all.append(&mut reports);
    }
    Ok(all)
}

pub fn exercise(
    job: Job<'_>,
    block: &Block,
    assertion: &Assertion,
    tests: &[Vec<Call>],
    rest: Rest,
) -> Exercised {
    let Job { model, sources, options, .. } = job;
    if Runner::new(model, &assertion.automaton).end.is_some() {
        return Exercised::default();
    }
    options.budget.renew();
    let woven = Woven::new(model, &assertion.automaton, assertion.span, Purpose::Goals(assertion));
    let block = Block { cover: vec![GoalKind::Assertions], ..block.clone() };
    let mut matcher = Matcher::new(&woven.model, &block, options);
    let mut lenient = matcher.clone();
    lenient.allow_everything();
    matcher.ignores_faults = true;
    let matcher = if rest == Rest::OnlyProve { lenient.clone() } else { matcher };
    let problem = goals::problem(&woven.model, sources, matcher, options);
    let stepper = problem.stepper(Phase::Packing);

    // In the woven model a test has one run for each way in which the assertion may follow it.
    let (mut owners, mut runs) = (Vec::new(), Vec::new());
    for (place, calls) in tests.iter().enumerate() {
        for run in woven.guesses(calls) {
            owners.push(place);
            runs.push(run);
        }
    }
    let mut plans = Vec::from_iter(tests.iter().map(|_| Plan::default()));
    for (run, plan) in choose(&Stepper { matcher: &lenient, ..stepper }, &runs, false) {
        plans[owners[run]].goals.extend(plan.goals);
    }
    let met = Vec::from_iter(plans.iter().flat_map(|plan| plan.goals.clone()));

    let strategy = match rest {
        Rest::OnlyProve => Strategy::Prove,
        Rest::AddTests | Rest::OnlySeek => {
            runs.truncate(options.search / 10);
            Strategy::FewGoals
        }
    };
    let reached =
        reach(&problem, Request { seeds: runs, settled: met.clone(), ..Request::new(strategy) });
    let failure = problem.catalogue.breaking.get(&0).copied();
    if rest == Rest::AddTests {
        let mut witnesses = reached.witnesses();
        witnesses.retain(|(goal, _)| !met.contains(goal));
        // A test ends where an assertion fails, so a failure is not packed with what could come after it.
        let failures = Vec::from_iter(witnesses.extract_if(.., |(goal, _)| Some(*goal) == failure));
        for witnesses in [witnesses, failures] {
            plans.extend(in_parallel(|| pack(&stepper, witnesses, options.budget.share(50))));
        }
    }

    let mut reports = reports(&problem, &reached, &block.name, &plans, 0);
    // It is for the model to rule a failure out, so that is no gap in the suite.
    reports.retain(|report| {
        report.goal != failure || failure.is_none() || report.status.test().is_some()
    });
    for report in &mut reports {
        report.step = None;
        report.is_dead_code = false;
        match &mut report.status {
            Status::Missed(calls) => *calls = woven.plain(calls),
            // They would speak of the copy's hidden attributes.
            Status::Infeasible { reasons, .. } => reasons.clear(),
            Status::Covered(_) | Status::Unreached(_) | Status::LeftOut | Status::Trimmed => {}
        }
    }
    let added = plans[tests.len()..].iter().map(|plan| woven.plain(&plan.calls)).collect();
    Exercised { reports, added }
}
