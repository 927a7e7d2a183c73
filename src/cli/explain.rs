//! `mbtgen explain`: why a goal has no test, and why a test exists.

use std::io::{self, Write};

use super::arguments::Explain;
use super::goals::{diff, place};
use super::{Outcome, Status, load, print, report, require_no_errors};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::options::Options;
use mbtgen_engine::cover;
use mbtgen_engine::cover::Report;
use mbtgen_engine::select::Selection;
use mbtgen_lang::Session;
use mbtgen_suite::{describe_decisions, names};

pub fn run(session: &mut Session, arguments: &Explain) -> Outcome {
    load::spec(session, &arguments.spec, &arguments.settings)?;
    let (blocks, _) =
        load::hypotheses_or_default(session, arguments.hyp.as_deref(), &arguments.limits)?;
    let options = Options { explains: true, ..arguments.limits.options(&arguments.settings) };
    let selection = report::select_with_progress(session, &blocks, options);
    require_no_errors(session, &selection.diagnostics)?;
    let names = names::settle(&selection.tests);
    let subject = arguments.subject.as_deref();
    if let Some(index) = names.iter().position(|name| Some(&**name) == subject) {
        return print(|out| test(out, session, &selection, index, &names[index]))
            .map(|()| Status::Well);
    }
    let is_meant = |goal: &&Report| match subject {
        None => goal.status.test().is_none(),
        Some(subject) => {
            let place = place(&session.sources, goal.span);
            let is_at = place
                .strip_suffix(subject)
                .is_some_and(|rest| subject.contains(':') || rest.ends_with(':'));
            is_at
                || subject.parse::<usize>().is_err()
                    && (goal.what.contains(subject)
                        || [goal.kind.name(), goal.status.name(), &goal.set].contains(&subject))
        }
    };
    let meant: Vec<_> = selection.goals.iter().filter(is_meant).collect();
    if meant.is_empty()
        && let Some(subject) = subject
    {
        let error = Diagnostic::unplaced(format!("`{subject}` names no test and no goal"));
        let help = "give the name of a test, a line of the spec, a kind or a status of goals, or some words of a goal";
        return Err(error.help(help).suggest(subject, names.iter().map(String::as_str)).into());
    }
    print(|out| match (&meant[..], &selection.goals[..]) {
        (_, []) => writeln!(
            out,
            "these hypotheses have no `cover` clause, and so no goals; name a test to explain it"
        ),
        ([], _) => writeln!(out, "every goal is covered"),
        _ => meant.iter().try_for_each(|each| goal(out, session, each, &names)),
    })?;
    Ok(Status::Well)
}

fn goal(out: &mut dyn Write, session: &Session, goal: &Report, names: &[String]) -> io::Result<()> {
    writeln!(out, "{}", heading(session, goal))?;
    goal.edit.iter().try_for_each(|edit| diff(out, &session.sources, edit))?;
    match &goal.status {
        cover::Status::Covered(test) => writeln!(out, "  covered by {}", names[*test])?,
        cover::Status::Infeasible { proof, reasons } => {
            let given = if reasons.is_empty() { "" } else { ", given" };
            writeln!(out, "  infeasible: {proof}{given}")?;
            reasons.iter().try_for_each(|reason| writeln!(out, "    * {reason}"))?;
        }
        other => writeln!(out, "  {}: {}", other.name(), other.why().unwrap_or_default())?,
    }
    writeln!(out)
}

fn test(
    out: &mut dyn Write,
    session: &Session,
    selection: &Selection,
    index: usize,
    name: &str,
) -> io::Result<()> {
    let test = &selection.tests[index];
    let covered: Vec<_> =
        selection.goals.iter().filter(|goal| goal.status.test() == Some(index)).collect();
    match (&test.recipe, &covered[..]) {
        (Some(_), _) => {
            writeln!(
                out,
                "{name} is built to a recipe, for faults that the spec has no part for:"
            )?;
            for goal in covered.iter().filter(|goal| goal.step.is_none()) {
                writeln!(out, "  {}", heading(session, goal))?;
            }
        }
        (_, []) => writeln!(
            out,
            "{name} stands for all inputs of `{}` that take these decisions:",
            test.set
        )?,
        _ => {
            writeln!(out, "{name} is there for the goals of `{}` that follow each step:", test.set)?
        }
    }
    for (number, step) in test.steps.iter().enumerate() {
        writeln!(out, "{:>4}. {}", number + 1, step.event)?;
        if covered.is_empty() && test.recipe.is_none() {
            describe_decisions(&session.model, &step.decision_path)
                .iter()
                .try_for_each(|condition| writeln!(out, "        {condition}"))?;
        }
        for goal in covered.iter().filter(|goal| goal.step == Some(number)) {
            writeln!(out, "        {}", heading(session, goal))?;
        }
    }
    Ok(())
}

fn heading(session: &Session, goal: &Report) -> String {
    format!("{}: {}: {}", place(&session.sources, goal.span), goal.kind.name(), goal.what)
}
