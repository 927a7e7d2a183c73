//! Gathers what a page says about a suite beside its tests.

use super::generate::Generated;
use super::{Outcome, score};
use crate::page::{Coverage, Subject};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_engine::select::Selection;
use mbtgen_lang::Session;
use mbtgen_suite::Test;

pub fn coverage(
    session: &Session,
    generated: &Generated<'_>,
    blocks: &[Block],
    selection: &Selection,
) -> Outcome<Coverage> {
    let tests = Vec::from_iter(selection.tests.iter().map(Test::calls));
    // Every page holds its tests to the goals of the default suite, whatever chose them.
    let scored = generated.hypotheses.map(|_| scored(session, generated, &tests)).transpose()?;
    let goals = scored.as_ref().unwrap_or(&selection.goals);
    let subject = subject(session, generated);
    Ok(Coverage::new(&subject, &tests, goals).with_sets(&subject, blocks, selection))
}

pub fn coverage_of_saved(
    session: &Session,
    generated: &Generated<'_>,
    tests: &[Vec<Call>],
) -> Outcome<Coverage> {
    Ok(Coverage::new(&subject(session, generated), tests, &scored(session, generated, tests)?))
}

fn scored(
    session: &Session,
    generated: &Generated<'_>,
    tests: &[Vec<Call>],
) -> Outcome<Vec<mbtgen_engine::cover::Report>> {
    score::goals_of(session, generated.rules.clone().into(), generated.options, tests)
}

fn subject<'a>(session: &'a Session, generated: &'a Generated<'a>) -> Subject<'a> {
    let files =
        generated.spec.iter().chain(&generated.hypotheses).flat_map(|origin| origin.0.clone());
    Subject {
        model: &session.model,
        sources: &session.sources,
        files: files.collect(),
        options: generated.options,
    }
}
