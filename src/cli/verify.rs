//! `mbtgen verify`: decides what the spec says about itself, and analyses its statecharts.

use std::io::{self, Write};

use serde_json::json;

use super::arguments::Verify;
use super::reports::{self, Report};
use super::{Outcome, Status, charts, load, print, print_diagnostics, regressions};
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::interpret::{self, Call};
use mbtgen_core::model::assertion::Verdict;
use mbtgen_core::model::{Decomposition, Model};
use mbtgen_engine::analysis;
use mbtgen_engine::fsm;
use mbtgen_engine::fsm::{Fact, Survey};
use mbtgen_engine::verify::Kind;
use mbtgen_engine::verify::{self, Decision};
use mbtgen_lang::Session;
use mbtgen_run::records;
use mbtgen_suite::format::Json;
use mbtgen_suite::{self as suite, describe_picking};

/// Of the JSON report, which `monitor` writes too.
pub const FORMAT: &str = "mbtgen-verdicts/1";

/// A longer witness is shown by its two ends.
const SHOWN_STEPS: usize = 40;

/// Few questions are asked, and each matters.
const BUDGET_UNITS: u64 = 30;

pub fn run(session: &mut Session, arguments: &Verify) -> Outcome {
    let inputs = [Some(&arguments.spec), arguments.save.as_ref()];
    let outputs = [(Report::Verdicts, &arguments.json)];
    reports::require_own_files(inputs.into_iter().flatten(), &outputs)?;
    arguments.save.iter().try_for_each(|path| regressions::require_hypotheses(path))?;
    load::sound_spec(session, &arguments.spec, &arguments.settings)?;
    let (model, sources) = (&session.model, &session.sources);
    arguments.limits.budget_or(BUDGET_UNITS);
    let options = arguments.limits.options(&arguments.settings);
    let decide = || verify::decide(model, sources, options, arguments.depth.into());
    let decisions = super::heartbeat::during(options.budget, decide);
    let is_faulty = decisions.iter().any(|decision| {
        matches!(decision.kind, Kind::Invariant | Kind::Faults)
            && decision.verdict == Verdict::Fails
    });
    let survey =
        (!model.charts.is_empty() && !is_faulty).then(|| fsm::survey(model, sources, options));
    let mut diagnostics =
        Vec::from_iter(survey.iter().flat_map(|survey| analysis::findings(survey, sources)));
    diagnostics.extend(decisions.iter().flat_map(|decision| decision.errors.clone()));
    print_diagnostics(session, &diagnostics);
    let witnesses = decisions
        .iter()
        .filter(|decision| matches!(decision.kind, Kind::Property | Kind::Assertion))
        .filter_map(|Decision { name, verdict, witness, .. }| {
            let comment = format!("`{name}` {}", verdict.name());
            records::block(model, &format!("witness {name}"), &comment, witness.as_ref()?)
        });
    // Each is tried, so that nothing is lost for another's fault.
    let kept = [
        arguments
            .json
            .iter()
            .try_for_each(|path| Report::Verdicts.write(path, &record(session, &decisions))),
        print(|out| {
            if let Some(survey) = survey.as_ref().filter(|survey| survey.faults.is_empty()) {
                charts::summary(out, survey)?;
            }
            report(out, model, &decisions)
        }),
        arguments.save.iter().try_for_each(|path| {
            regressions::save(session, path, witnesses.clone().collect(), None, "test")
        }),
    ];
    kept.into_iter().collect::<Outcome<()>>()?;
    let has = |verdict| decisions.iter().any(|decision| decision.verdict == verdict);
    let is_open = has(Verdict::Unknown)
        || decisions.iter().any(|decision| decision.is_vacuous != Some(false));
    Ok(match has(Verdict::Fails) || diagnostics.iter().any(Diagnostic::is_error) {
        true => Status::Failed,
        false if is_open || survey.as_ref().is_some_and(has_open_parts) => Status::Inconclusive,
        false => Status::Well,
    })
}

fn has_open_parts(survey: &Survey) -> bool {
    let states = survey.model.states.iter().zip(&survey.states);
    let states = states.filter(|(state, _)| state.parent.is_some() && !state.is_history());
    let mut facts = states.map(|(_, fact)| fact).chain(&survey.transitions);
    facts.any(|fact| matches!(fact, Fact::Unknown(_)))
}

fn report(out: &mut dyn Write, model: &Model, decisions: &[Decision]) -> io::Result<()> {
    for Decision { name, verdict, reason, witness, .. } in decisions {
        writeln!(out, "{:8} {}: {reason}", verdict.name(), mbtgen_run::words::printable(name))?;
        let steps = replayed(model, witness.as_deref().unwrap_or_default());
        let mut lines = Vec::from_iter(steps.iter().zip(1..).map(|((call, response), number)| {
            let answer = response
                .iter()
                .map(|response| suite::describe_response(model, call, response))
                .collect::<String>();
            format!(
                "{number:>12}. {}{}",
                describe_picking(model, call),
                answer.replacen(" with []", "", usize::from(answer.starts_with(" with []")))
            )
        }));
        if lines.len() > SHOWN_STEPS {
            let hidden = SHOWN_STEPS / 2..lines.len() - SHOWN_STEPS / 2;
            lines.splice(
                hidden.clone(),
                [format!("{:14}… {}", "", counted(hidden.len(), "more step"))],
            );
        }
        lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
    }
    let counts = Verdict::ALL
        .map(|verdict| decisions.iter().filter(|decision| decision.verdict == verdict).count());
    writeln!(out, "\nholds: {}, fails: {}, unknown: {}", counts[0], counts[1], counts[2])
}

/// Each call with its answer, unless it is a fault. Invariants are not checked.
fn replayed<'c>(model: &Model, calls: &'c [Call]) -> Vec<(&'c Call, Option<interpret::Response>)> {
    if calls.is_empty() {
        return Vec::new();
    }
    let unchecked = Model { invariants: Vec::new(), ..model.clone() };
    let mut state = model.initial.clone();
    let response = |call| {
        let step = interpret::step(&unchecked, &state, call, Decomposition::None).ok()?;
        state = step.state;
        Some(step.response)
    };
    calls.iter().zip(calls.iter().map(response)).collect()
}

fn record(session: &Session, decisions: &[Decision]) -> String {
    let model = &session.model;
    let step = |(call, response): (&Call, Option<interpret::Response>)| {
        let mut step = json!(mbtgen_run::request(model, call).ok());
        let answer = response
            .and_then(|response| suite::answer(model, &model[call.operation], &response).ok());
        if let Some(fields) = step.as_object_mut()
            && let Some(answer) = answer
        {
            fields.insert("expect".into(), json!(answer));
        }
        step
    };
    let results = decisions.iter().map(|decision| {
        json!({
            "name": decision.name,
            "kind": decision.kind.name(),
            "line": (decision.kind != Kind::Faults).then(|| suite::line_name(&session.sources, decision.span)),
            "verdict": decision.verdict,
            "vacuous": decision.is_vacuous,
            "reason": decision.reason,
            "depth": decision.depth,
            "shortest": decision.is_shortest && !decision.is_bounded,
            "bounded": decision.is_bounded,
            "witness": Json::from_iter(replayed(model, decision.witness.as_deref().unwrap_or_default()).into_iter().map(step)),
        })
    });
    format!(
        "{:#}\n",
        json!({ "format": FORMAT, "system": model.system_name(), "results": Json::from_iter(results) })
    )
}
