//! Runs the scenarios that authors have written beside their assertions.

use super::{Decision, Kind};
use mbtgen_core::assertion::timeline::Player;
use mbtgen_core::assertion::{End, undefined};
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::model::Model;
use mbtgen_core::model::assertion::{Assertion, Scenario, Verdict};

pub fn of_assertions(model: &Model) -> impl Iterator<Item = Decision> {
    let all = model.claims.assertions.iter().filter(|assertion| !assertion.scenarios.is_empty());
    all.map(|assertion| decision(model, Kind::Scenarios, std::slice::from_ref(assertion)))
}

pub fn of_charts(model: &Model) -> impl Iterator<Item = Decision> {
    let charts = model.claims.examples.chunk_by(|a, b| a.name == b.name);
    charts
        .filter(|all| all.iter().any(|example| !example.scenarios.is_empty()))
        .map(|all| decision(model, Kind::Examples, all))
}

fn decision(model: &Model, kind: Kind, assertions: &[Assertion]) -> Decision {
    let all = assertions.iter().flat_map(|assertion| {
        assertion.scenarios.iter().map(move |scenario| (assertion, scenario))
    });
    let errors = Vec::from_iter(
        all.clone().filter_map(|(assertion, scenario)| mismatch(model, assertion, scenario)),
    );
    let count = counted(all.count(), "scenario");
    let (verdict, reason) = match errors.len() {
        0 => (Verdict::Holds, format!("as expected in {count}")),
        wrong => (Verdict::Fails, format!("not as expected in {wrong} of {count}")),
    };
    let name = format!("the {} of `{}`", kind.name(), assertions[0].name);
    let span = assertions[0].span;
    Decision {
        name,
        kind,
        span,
        verdict,
        reason,
        is_vacuous: Some(false),
        witness: None,
        is_shortest: false,
        is_bounded: false,
        depth: None,
        errors,
    }
}

fn mismatch(model: &Model, assertion: &Assertion, scenario: &Scenario) -> Option<Diagnostic> {
    let runner = Player::new(model, &assertion.automaton).after(&scenario.moments).finished();
    let verdict = runner.verdict();
    let expected = scenario.expected;
    let why = match &runner.end {
        Some(End::Undefined(span)) => {
            return Some(undefined(*span).related(scenario.span, "in this scenario"));
        }
        _ if verdict == expected => return None,
        Some(End::Blind(why)) => (*why).to_owned(),
        Some(End::Failed { .. }) => runner.failure()?,
        None if verdict == Verdict::Unknown => "it is still open when the scenario ends".to_owned(),
        None if runner.is_vacuous() => "it is never triggered".to_owned(),
        None => "it comes to no error, and nothing is open at the end".to_owned(),
    };
    let (verdict, expected) = (verdict.name(), expected.name());
    let message = format!("this scenario has the verdict `{verdict}`, and not `{expected}`");
    let help =
        "correct the assertion or the scenario; `mbtgen validate` shows what the assertion means";
    Some(Diagnostic::error(scenario.span, message).note(why).help(help))
}
