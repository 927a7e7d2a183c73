//! Adds the tests of `cover: races`, which `recipes/races.rs` builds from what a search has found.

use super::{Report, Status};
use crate::fsm;
use crate::partition::{Halted, Partitioner};
use crate::reach::{Problem, Request, Strategy, reach};
use crate::recipes::{BUDGET_PERCENT, races};
use crate::select::Job;
use mbtgen_core::budget::Phase;
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::model::hypothesis::{Block, GoalKind};

const NO_STATE: &str =
    "no state was found in which both can be taken, and it was not proved that there is none";

pub(super) fn add_tests(
    job: Job<'_>,
    block: &Block,
    partitioner: &mut Partitioner<'_>,
) -> Halted<Vec<Report>> {
    // Their witnesses stand where a decision is about to turn.
    let borders = Block {
        cover: vec![GoalKind::Operations, GoalKind::Conditions, GoalKind::Boundaries],
        ..block.clone()
    };
    let find = |problem: Problem<'_>| {
        let reached =
            reach(&problem, Request::new(Strategy::Cover { trials: None, wants_crowds: false }));
        let witnesses = Vec::from_iter(reached.witnesses().into_iter().map(|(_, calls)| calls));
        let stepper = &problem.stepper(Phase::Recipes);
        stepper.budget.top_up(stepper.budget.limit() / 100 * BUDGET_PERCENT);
        (
            races::races(stepper, problem.options, reached.examples(), &witnesses),
            reached.faults().to_vec(),
        )
    };
    let (found, faults) = fsm::with_problem(job.model, job.sources, &borders, job.options, find);
    for calls in faults {
        partitioner.explorer.findings.add_sequence(job.model, calls);
    }
    let report =
        |what, span, status| Report::unsought(&block.name, GoalKind::Races, what, span, status);
    let mut reports = Vec::new();
    for (plan, what, span) in found.tests {
        reports.push(report(what, span, Status::Covered(partitioner.writer.tests.len())));
        partitioner.add_plan(&plan)?;
    }
    reports.extend(
        found
            .unreached
            .into_iter()
            .map(|(what, span)| report(what, span, Status::Unreached(NO_STATE.to_owned()))),
    );
    if found.trimmed > 0 {
        reports.push(report(
            format!("up to {} more of this kind", grouped(found.trimmed)),
            block.span,
            Status::Trimmed,
        ));
    }
    Ok(reports)
}
