//! The `cover` clause: as few steps as meet the goals.
//!
//! `search` finds a sequence for each goal, with `solve` for narrow conditions. `proof` shows that
//! others have none. `plan` packs the sequences into tests, and `judge` has the last word on what a
//! test meets, by running the model and its mutants.

mod assertions;
pub(crate) mod conformance;
pub mod decide;
mod formulas;
mod goals;
mod judge;
mod machines;
mod plan;
mod position;
mod proof;
mod report;
mod rounding;
mod search;
mod seek;
mod shrink;
mod solve;
mod trail;

use std::sync::LazyLock;

use rayon::prelude::*;

use super::{Halt, Halted, Selector};
pub use goals::Edit;
use goals::{Catalogue, GoalId};
use machines::Graph;
pub use machines::{Fact, Survey, survey, with_transitions};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Model;
use mbtgen_core::model::hypothesis::{Block, GoalKind};
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;
use mbtgen_suite::Test;
use plan::Plan;
use position::Matcher;
pub(super) use position::sightings;
#[cfg(test)]
pub use proof::audit;
pub use proof::nulls;
pub use report::{Report, Status};
use seek::Seeker;
use shrink::Shrinker;
use trail::Stepper;

/// The steps that enumerating may take, for each step that the search may try for one goal.
const ENUMERATED_PER_SEARCHED: usize = 10;
/// A step that takes more terms than this is left to the search: Z3 would make nothing of it.
const MOST_TERMS: usize = 20_000;

const UNACCEPTED: &str = "no test was found that accepts it, and it was not proved impossible: raise `--search`, or lead up to it in a `tests` block";

static THREADS: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().stack_size(mbtgen_core::limits::stack_bytes()).build().ok()
});

/// Where no thread can be started, rayon does the work on this one.
fn in_parallel<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match &*THREADS {
        Some(threads) => threads.install(work),
        None => work(),
    }
}

impl Selector<'_> {
    pub(super) fn cover(&mut self, sources: &Sources) -> Halted<Vec<Report>> {
        let (block, first, mut reports) = (self.block, self.tests.len(), Vec::new());
        if block
            .cover
            .iter()
            .any(|kind| !matches!(kind, GoalKind::Conformance | GoalKind::Assertions))
        {
            machines::require_few_goals(self.model, block).map_err(Halt::Error)?;
            let (model, wishes) =
                machines::prepared(self.model, sources, &block.cover, self.options);
            reports = self.meet_goals(&model, sources, &wishes)?;
        }
        let has_assertions = !self.model.claims.assertions.is_empty();
        if block.cover.contains(&GoalKind::Assertions)
            && has_assertions
            && !self.findings.has_faults()
        {
            reports.extend(self.exercise_assertions(sources, first)?);
        }
        if block.cover.contains(&GoalKind::Conformance) && !self.findings.has_faults() {
            reports.extend(self.conformance(block.extra_states)?);
        }
        self.reduction.tests = self.tests.len() - first;
        for goal in reports.iter().filter(|goal| block.is_default && goal.unaccepted().is_some()) {
            self.reduction.undecided.push((format!("whether {}", goal.what), UNACCEPTED));
        }
        Ok(reports)
    }

    fn meet_goals(
        &mut self,
        model: &Model,
        sources: &Sources,
        wishes: &machines::Wishes,
    ) -> Halted<Vec<Report>> {
        let (block, options) = (self.block, self.options);
        let mut matcher = Matcher::new(model, block, options, wishes);
        let (can_follow, is_only_one) =
            (matcher.can_follow(), block.cover.iter().all(|kind| *kind == GoalKind::One));
        let catalogue = Catalogue::new(model, sources, &matcher.scope);
        if matcher.is_free {
            self.survey_first_steps(&matcher.scope.occurs)?;
        }
        let wants_shortest = block.cover.contains(&GoalKind::One);
        let allowance = options.search
            * if can_follow && !wants_shortest { 1 } else { ENUMERATED_PER_SEARCHED };
        let enumerated = match matcher.is_free && can_follow && !wants_shortest {
            true => super::breadth::Enumerated::default(),
            false => self.breadth_first(allowance, is_only_one || can_follow && wants_shortest)?,
        };
        if self.findings.has_faults() {
            return Ok(Vec::new());
        }
        let is_settled = is_only_one && (!enumerated.tests.is_empty() || enumerated.is_complete);
        let chooses_among_tests = !can_follow || is_settled;
        if chooses_among_tests {
            matcher.allow_everything();
        }
        let stepper = Stepper { plain: model, catalogue: &catalogue, matcher: &matcher };
        let pool: Vec<Vec<Call>> = enumerated.tests.iter().map(Test::calls).collect();
        let (progress, reduction) = (self.progress, self.reduction.clone());
        let tell = |fraction| progress(&reduction, fraction);
        let mut seeker = Seeker::new(&stepper, options, &tell);
        let first = self.tests.len();
        let plans = if chooses_among_tests {
            let chosen = in_parallel(|| choose(&stepper, &pool, is_only_one));
            in_parallel(|| {
                seeker.prove_unmet(
                    &chosen.iter().flat_map(|each| each.1.goals.clone()).collect::<Vec<_>>(),
                    &pool,
                )
            });
            seeker.is_pattern_empty = is_settled && pool.is_empty();
            let mut tests: Vec<_> = enumerated.tests.into_iter().map(Some).collect();
            self.tests.extend(chosen.iter().filter_map(|each| tests[each.0].take()));
            chosen.into_iter().map(|each| each.1).collect()
        } else {
            let wants_crowds = options.crowd > 1
                && matcher.is_free
                && !matcher.is_bounded_by_regularity()
                && [GoalKind::Boundaries, GoalKind::Mutants]
                    .iter()
                    .all(|kind| block.cover.contains(kind));
            let plans = in_parallel(|| {
                let graph = Graph::explore(&stepper, options);
                let crowds = seeker.seek_beyond(&graph, pool, wants_crowds);
                if let Some(plans) = machines::toured(&graph, &seeker) {
                    return plans;
                }
                match model.has_picks() {
                    true => plan::pack_surely(&stepper, seeker.witnesses(), crowds, |calls| {
                        super::open::risks(self.model, &block.oracle, options.solving(), calls)
                    }),
                    false => plan::pack(&stepper, seeker.witnesses(), crowds),
                }
            });
            for calls in seeker.faults() {
                self.findings.add_sequence(self.model, calls.clone());
            }
            plans
                .iter()
                .try_for_each(|plan| self.add_sequence(&plan.calls, plan.crowded.clone()))?;
            plans
        };
        let mut reports = in_parallel(|| report::reports(&mut seeker, &block.name, &plans, first));
        for report in &mut reports {
            let test = report.status.test().map(|test| (&plans[test - first], &self.tests[test]));
            report.step = report.step.zip(test).and_then(|(step, (plan, test))| {
                let mut steps = test.steps.iter().enumerate();
                // The test may have observers between the steps of the plan.
                let find = |call: &Call| steps.find(|step| step.1.call == *call).map(|step| step.0);
                plan.calls[..=step].iter().map(find).fold(None, |_, found| found)
            });
        }
        Ok(reports)
    }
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
    if block.cover.contains(&GoalKind::Conformance) {
        let error = Diagnostic::error(block.span, "`score` cannot judge `conformance`");
        return Err(vec![error.help("score the block's other goals")]);
    }
    machines::require_few_goals(model, block).map_err(|error| vec![*error])?;
    let assertions =
        model.claims.assertions.iter().filter(|_| block.cover.contains(&GoalKind::Assertions));
    let how = (model, sources, block, options);
    let assertions = assertions
        .flat_map(|own| assertions::exercise(how, own, tests, assertions::Rest::OnlySeek).0);
    let assertions = Vec::from_iter(assertions);
    let (model, wishes) = &machines::prepared(model, sources, &block.cover, options);
    let mut matcher = Matcher::new(model, block, options, wishes);
    let catalogue = Catalogue::new(model, sources, &matcher.scope);
    let free = Matcher::new(model, block, options, wishes);
    matcher.allow_everything();
    in_parallel(|| {
        let chosen = choose(
            &Stepper { plain: model, catalogue: &catalogue, matcher: &matcher },
            tests,
            false,
        );
        let mut plans: Vec<_> = tests.iter().map(|_| Plan::default()).collect();
        chosen.into_iter().for_each(|(index, plan)| plans[index] = plan);
        let stepper = Stepper { plain: model, catalogue: &catalogue, matcher: &free };
        let mut seeker = Seeker::new(&stepper, options, &|_| {});
        seeker.seek(tests.iter().take(options.search / 10).cloned().collect(), false);
        match super::fault_diagnostics(model, seeker.faults()) {
            none if none.is_empty() => Ok(report::reports(&mut seeker, &block.name, &plans, 0)
                .into_iter()
                .chain(assertions)
                .collect()),
            faults => Err(faults),
        }
    })
}

/// The words and the place of each goal that some test meets.
#[cfg(test)]
pub fn met_by(
    model: &Model,
    sources: &Sources,
    block: &Block,
    options: Options,
    tests: &[Vec<Call>],
) -> Vec<(String, mbtgen_core::source::Span)> {
    let (model, wishes) = &machines::prepared(model, sources, &block.cover, options);
    let mut matcher = Matcher::new(model, block, options, wishes);
    let catalogue = &Catalogue::new(model, sources, &matcher.scope);
    matcher.allow_everything();
    let stepper = Stepper { plain: model, catalogue, matcher: &matcher };
    let plans = in_parallel(|| choose(&stepper, tests, false));
    let goals = plans.iter().flat_map(|plan| &plan.1.goals).map(|id| &catalogue[*id]);
    goals.map(|goal| (goal.what.clone(), goal.span)).collect()
}

/// Picks, again and again, the test that meets the most goals that are left for its length.
fn choose(stepper: &Stepper<'_>, tests: &[Vec<Call>], keeps_all: bool) -> Vec<(usize, Plan)> {
    let catalogue = stepper.catalogue;
    let mut left: Vec<GoalId> = catalogue.ids().filter(|id| catalogue[*id].is_asked).collect();
    if keeps_all {
        return tests
            .iter()
            .map(|calls| Plan { calls: calls.clone(), goals: left.clone(), crowded: None })
            .enumerate()
            .collect();
    }
    // In a large pool, a goal that many tests meet need not be judged on all the others too.
    let (mut met, mut counts) = (Vec::new(), vec![0; catalogue.goals.len()]);
    for batch in tests.chunks(64) {
        let first = met.len();
        met.par_extend(
            batch
                .par_iter()
                .map_init(|| Shrinker::new(stepper), |judge, calls| judge.met(calls, &left)),
        );
        met[first..].iter().flatten().for_each(|id| counts[id.0] += 1);
        left.retain(|id| counts[id.0] < 256);
    }
    let mut chosen = Vec::new();
    let worth = |met: &[Vec<GoalId>], index: usize| {
        (
            met[index].len() * 1_000 / (tests[index].len() + 1),
            met[index].len(),
            std::cmp::Reverse(index),
        )
    };
    while let Some(best) = (0..tests.len())
        .max_by_key(|index| worth(&met, *index))
        .filter(|best| !met[*best].is_empty())
    {
        let goals = std::mem::take(&mut met[best]);
        let taken = rustc_hash::FxHashSet::from_iter(&goals);
        met.iter_mut().for_each(|others| others.retain(|id| !taken.contains(id)));
        chosen.push(Plan { calls: tests[best].clone(), goals, crowded: None });
    }
    plan::drop_redundant(stepper, &mut chosen);
    let mut chosen: Vec<_> = chosen
        .into_iter()
        .filter_map(|plan| Some((tests.iter().position(|calls| *calls == plan.calls)?, plan)))
        .collect();
    chosen.sort_by_key(|each| each.0);
    chosen
}
