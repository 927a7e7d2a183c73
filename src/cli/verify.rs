//! `mbtgen verify`: the analysis of the statecharts.

use super::arguments::Verify;
use super::{Outcome, Status, charts, load, print, require_no_errors};
use crate::analysis;
use crate::check::Checker;
use crate::diagnostic::Diagnostic;
use crate::select::cover::{self, Fact};

pub fn run(checker: &mut Checker, arguments: &Verify) -> Outcome {
    load::spec(checker, &arguments.spec, &arguments.settings)?;
    load::finish(checker)?;
    let model = &checker.model;
    if model.charts.is_empty() {
        let error = Diagnostic::not_supported_yet(
            checker.system_span(),
            "verifying a spec without statecharts",
        );
        return Err(error.help("`mbtgen check` seeks its faults").into());
    }
    let survey =
        cover::survey(model, &checker.sources, arguments.limits.options(&arguments.settings));
    if require_no_errors(checker, &analysis::findings(&survey, &checker.sources)).is_err() {
        return Ok(Status::Failed);
    }
    print(|out| {
        charts::summary(out, &survey)?;
        writeln!(
            out,
            "invariants and properties are not decided yet; the search met no fault of the spec"
        )
    })?;
    let states = model
        .states
        .iter()
        .zip(&survey.states)
        .filter(|own| own.0.parent.is_some() && !own.0.is_history());
    let is_open = states
        .map(|own| own.1)
        .chain(&survey.transitions)
        .any(|fact| matches!(fact, Fact::Unknown(_)));
    Ok(if is_open || checker.has_properties || !model.invariants.is_empty() {
        Status::Inconclusive
    } else {
        Status::Well
    })
}
