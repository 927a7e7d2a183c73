//! `mbtgen score`: the goals that a suite meets, and the mutants that survive it.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::arguments::Score;
use super::goals::{counts, diff, place, stored};
use super::{Outcome, Status, load, print, report, require_no_errors};
use mbtgen_core::diagnostic::counted;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::hypothesis::{Block, GoalKind, Oracle};
use mbtgen_core::options::Options;
use mbtgen_engine::cover;
use mbtgen_engine::cover::Report;
use mbtgen_lang::Session;
use mbtgen_suite::{self as suite, describe_call, names};

pub fn run(session: &mut Session, arguments: &Score) -> Outcome {
    load::spec(session, &arguments.spec, &arguments.settings)?;
    let options = arguments.limits.options(&arguments.settings);
    let (blocks, _) =
        load::hypotheses_or_default(session, arguments.hyp.as_deref(), &arguments.limits)?;
    let mut oracle = blocks[0].oracle.clone();
    let (names, tests): (Vec<_>, Vec<_>) = match &arguments.suite {
        Some(path) => {
            let text = load::read_suite(path)?;
            let stored =
                suite::read::stored(&text).map(|suite| suite.head.oracle).unwrap_or_default();
            session.model.takes_any_reason = stored.any_reason;
            oracle = suite::read::rules(&session.model, &stored).into();
            saved_tests(session, path, &text)?.into_iter().unzip()
        }
        None => {
            let selection = report::select_with_progress(session, &blocks, options);
            require_no_errors(session, &selection.diagnostics)?;
            let calls = selection.tests.iter().map(suite::Test::calls).collect();
            (names::settle(&selection.tests), calls)
        }
    };
    let goals = goals_of(session, oracle, options, &tests)?;
    let steps: usize = tests.iter().map(Vec::len).sum();
    print(|out| match arguments.json {
        true => writeln!(
            out,
            "{:#}",
            json!({ "tests": tests.len(), "steps": steps, "goals": stored(&session.sources, &goals, &names) })
        ),
        false => {
            let tests = counted(tests.len(), "test");
            writeln!(out, "{tests}, of {} in all\n", counted(steps, "step"))?;
            counts(out, &goals, &["covered", "missed", "infeasible", "unreached"])?;
            goals.iter().try_for_each(|goal| shortfall(out, session, goal))
        }
    })?;
    let falls_short = goals
        .iter()
        .any(|goal| matches!(goal.status, cover::Status::Missed(_) | cover::Status::Unreached(_)));
    Ok(Status::inconclusive_if(steps == 0 || arguments.strict && falls_short))
}

/// What the tests make of the default suite's goals.
pub fn goals_of(
    session: &Session,
    oracle: Arc<Oracle>,
    options: Options,
    tests: &[Vec<Call>],
) -> Outcome<Vec<Report>> {
    let block = Block { oracle, ..load::default_block(session) };
    let score = || cover::score(&session.model, &session.sources, &block, options, tests);
    super::heartbeat::during(options.budget, score).map_err(|faults| {
        require_no_errors(session, &faults).err().unwrap_or(super::Stop::Reported)
    })
}

fn saved_tests(session: &Session, path: &Path, text: &str) -> Outcome<Vec<(String, Vec<Call>)>> {
    suite::read::tests(&session.model, text).map_err(|why| {
        let help =
            "score a suite against the spec, and the `--set` values, that it was written for";
        load::about(path, &why).help(help).into()
    })
}

/// Every mutant that survives, and every other goal that some test could have met.
fn shortfall(out: &mut dyn Write, session: &Session, goal: &Report) -> io::Result<()> {
    let outlook = match &goal.status {
        cover::Status::Missed(calls) => {
            let calls: Vec<_> =
                calls.iter().map(|call| describe_call(&session.model, call)).collect();
            let verb = if goal.edit.is_some() { "shown" } else { "met" };
            format!("{verb} by: {}", calls.join(" ; "))
        }
        cover::Status::Unreached(why) if goal.kind == GoalKind::Mutants => {
            format!("the search found no test that shows it: {why}")
        }
        _ => return Ok(()),
    };
    let fate = if goal.edit.is_some() { "survives" } else { "missed" };
    writeln!(out, "\n{}: {fate}: {}", place(&session.sources, goal.span), goal.what)?;
    goal.edit.iter().try_for_each(|edit| diff(out, &session.sources, edit))?;
    writeln!(out, "  {outlook}")
}
