//! Tells the user what became of the goals.

use std::io::{self, Write};
use std::sync::Arc;

use indexmap::IndexSet;

use super::report::table;
use mbtgen_core::diagnostic::{Diagnostic, counted, grouped, listed};
use mbtgen_core::interpret::Response;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::spelled;
use mbtgen_core::source::{Sources, Span};
use mbtgen_engine::cover::{Report, Status};
use mbtgen_engine::reach::Edit;
use mbtgen_engine::select::Selection;
use mbtgen_suite::format::GoalStatus;
use mbtgen_suite::{Step, format};

/// Generating names so many unreached goals.
const LISTED: usize = 10;

pub fn place(sources: &Sources, span: Span) -> String {
    format!("{}:{}", sources.file(span.file).path, sources.line(span))
}

/// A row for each kind of goal of each block, with a column for each status that is named.
pub fn counts(out: &mut dyn Write, goals: &[Report], statuses: &[&str]) -> io::Result<()> {
    let mut rows = vec![Vec::from_iter(
        ["hypothesis", "goal"].iter().chain(statuses).map(|title| (*title).to_owned()),
    )];
    for alike in goals.chunk_by(|a, b| (&a.set, a.kind) == (&b.set, b.kind)) {
        let counts = statuses.iter().map(|status| {
            grouped(alike.iter().filter(|goal| goal.status.name() == *status).count())
        });
        let names = [spelled(&alike[0].set), alike[0].kind.name().to_owned()];
        rows.push(names.into_iter().chain(counts).collect());
    }
    table(out, &rows, 2)
}

pub fn summary(out: &mut dyn Write, sources: &Sources, selection: &Selection) -> io::Result<()> {
    counts(out, &selection.goals, &["covered", "infeasible", "unreached"])?;
    for reduction in selection.reductions.iter().filter(|reduction| reduction.has_goals) {
        let tests = selection.tests.iter().filter(|test| test.set == reduction.set);
        let steps = counted(tests.map(|test| test.steps.len()).sum::<usize>(), "step");
        let tests = counted(reduction.tests, "test");
        writeln!(out, "`{}` has {tests}, of {steps} in all", reduction.set)?;
    }
    let left_out =
        selection.goals.iter().filter(|goal| matches!(goal.status, Status::LeftOut)).count();
    if left_out > 0 {
        writeln!(
            out,
            "left out: {} that only a refusal was seen to meet; `select: both` takes them in",
            counted(left_out, "goal")
        )?;
    }
    let trimmed = selection.goals.iter().filter(|goal| matches!(goal.status, Status::Trimmed));
    let kinds = IndexSet::<_>::from_iter(trimmed.map(|goal| goal.kind.name()));
    if !kinds.is_empty() {
        let kinds = listed(&Vec::from_iter(kinds), "and");
        writeln!(
            out,
            "trimmed: some tests of {kinds}; a larger `--max-steps` or `--budget` keeps them"
        )?;
    }
    if let cut @ 1.. = selection.goals.iter().filter(|goal| goal.is_cut_short).count() {
        writeln!(
            out,
            "the budget ran out: a larger `--budget` may settle {} of the unreached goals",
            grouped(cut)
        )?;
    }
    let unreached: Vec<_> =
        selection.goals.iter().filter(|goal| matches!(goal.status, Status::Unreached(_))).collect();
    let (shown, hidden) = unreached.split_at(unreached.len().min(LISTED));
    for alike in shown.chunk_by(|a, b| a.status.why() == b.status.why()) {
        writeln!(out, "\nunreached, as {}", alike[0].status.why().unwrap_or_default())?;
        alike
            .iter()
            .try_for_each(|goal| writeln!(out, "  {}: {}", place(sources, goal.span), goal.what))?;
    }
    if !hidden.is_empty() {
        writeln!(
            out,
            "  … and {} more, which `mbtgen explain` and the JSON suite name",
            grouped(hidden.len())
        )?;
    }
    Ok(())
}

pub fn dead_code(goals: &[Report]) -> Vec<Diagnostic> {
    let warning = |goal: &Report| {
        let mut warning =
            Diagnostic::warning(goal.span, format!("it never happens that {}", goal.what));
        if let Status::Infeasible { proof, reasons } = &goal.status {
            warning.notes.push(proof.clone());
            warning.notes.extend(reasons.iter().map(|reason| format!("this rests on: {reason}")));
        }
        warning.help("remove the dead part, or correct what keeps it from happening")
    };
    goals.iter().filter(|goal| goal.is_dead_code).map(warning).collect()
}

/// Such tests would pass on a system that does nothing.
pub fn blindness(selection: &Selection) -> Option<Diagnostic> {
    let is_silent = |step: &Arc<Step>| matches!(&step.response, Response::Accepted(output) if output.result.is_none() && output.messages.is_empty());
    let goal = selection
        .goals
        .iter()
        .find(|goal| goal.kind == GoalKind::Mutants && goal.status.test().is_none())?;
    selection.tests.iter().flat_map(|test| &test.steps).all(is_silent).then(|| {
        Diagnostic::warning(goal.span, "no test can see this change, nor any other: no step has a result, a message or a refusal")
            .help("add a query, so that the state shows")
    })
}

/// The names are those of the tests.
pub fn stored(sources: &Sources, goals: &[Report], names: &[String]) -> Vec<format::Goal> {
    let stored = |goal: &Report| {
        Some(format::Goal {
            kind: goal.kind.name().into(),
            what: goal.what.clone(),
            status: match goal.status {
                Status::Covered(_) => GoalStatus::Covered,
                Status::Infeasible { .. } => GoalStatus::Infeasible,
                Status::Unreached(_) => GoalStatus::Unreached,
                Status::Missed(_) => GoalStatus::Missed,
                Status::LeftOut | Status::Trimmed => return None,
            },
            tests: Vec::from_iter(goal.status.test().map(|index| names[index].clone())),
            set: goal.set.clone(),
            line: mbtgen_suite::line_name(sources, goal.span),
            why: goal.status.why().map(str::to_owned),
        })
    };
    goals.iter().filter_map(stored).collect()
}

pub fn diff(out: &mut dyn Write, sources: &Sources, edit: &Edit) -> io::Result<()> {
    let [before, after] = edit.lines(sources);
    before.lines().try_for_each(|line| writeln!(out, "  - {line}"))?;
    after.lines().try_for_each(|line| writeln!(out, "  + {line}"))
}
