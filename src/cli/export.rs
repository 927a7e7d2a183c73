//! `mbtgen export`: the model in another notation.

use super::arguments::Export;
use super::{Outcome, Status, load, print, print_diagnostics, prolog};
use crate::cli::arguments::Notation;
use mbtgen_convert::diagram::{Drawer, Subject, dot, mermaid};
use mbtgen_core::diagnostic::{Diagnostic, grouped, listed};
use mbtgen_core::model::{Model, Trigger};
use mbtgen_engine::fsm;
use mbtgen_lang::Session;

const CLASSES: &str = "classes";
const NET: &str = "net";

pub fn run(session: &mut Session, arguments: &Export) -> Outcome {
    load::sound_spec(session, &arguments.spec, &arguments.settings)?;
    let text = match arguments.to {
        Notation::Prolog if arguments.only.is_some() => {
            return Err(
                Diagnostic::unplaced("`--only` picks a diagram, and a program has none").into()
            );
        }
        Notation::Prolog => prolog::program(session)?,
        notation => {
            let subjects = subjects(&session.model, arguments.only.as_deref())?;
            let drawer = Drawer {
                model: &with_abstract_transitions(session, arguments),
                sources: &session.sources,
            };
            if matches!(notation, Notation::Mermaid) {
                print_diagnostics(
                    session,
                    &Vec::from_iter(
                        subjects.iter().filter_map(|subject| too_long(&drawer, *subject)),
                    ),
                );
            }
            match notation {
                Notation::Dot => dot::graph(&drawer, &subjects),
                _ if arguments.only.is_some() => mermaid::diagram(&drawer, subjects[0]),
                _ => mermaid::markdown(&drawer, &subjects),
            }
        }
    };
    print(|out| out.write_all(text.as_bytes()))?;
    Ok(Status::Well)
}

fn too_long(drawer: &Drawer<'_>, subject: Subject) -> Option<Diagnostic> {
    let length = mermaid::diagram(drawer, subject).encode_utf16().count();
    let [own, most] = [length, mermaid::MOST_CHARACTERS].map(grouped);
    let message = format!(
        "the diagram `{}` has {own} characters, and Mermaid draws none past {most}",
        drawer.title(subject)
    );
    let help = "raise Mermaid's `maxTextSize`, or export with `--to dot`";
    (length > mermaid::MOST_CHARACTERS)
        .then(|| Diagnostic::unplaced(message).into_warning().help(help))
}

fn subjects(model: &Model, only: Option<&str>) -> Outcome<Vec<Subject>> {
    let charts = model.chart_ids().map(|id| (&*model[model[id].root].name, Subject::Chart(id)));
    let has_net = !(model.net.places.is_empty() && model.net.methods.is_empty());
    let all = Vec::from_iter(
        charts.chain(has_net.then_some((NET, Subject::Net))).chain([(CLASSES, Subject::Classes)]),
    );
    let Some(name) = only else { return Ok(all.into_iter().map(|(_, diagram)| diagram).collect()) };
    let found = all.iter().find(|(title, _)| *title == name).ok_or_else(|| {
        let names = Vec::from_iter(all.iter().map(|(title, _)| format!("`{title}`")));
        Diagnostic::unplaced(format!("there is no diagram `{name}`"))
            .help(format!("pick {}", listed(&names, "or")))
    })?;
    Ok(vec![found.1])
}

/// Those that the search has seen to fire, without the queries.
fn with_abstract_transitions(session: &Session, arguments: &Export) -> Model {
    let plain = &session.model;
    if plain.charts.iter().all(|chart| !chart.is_abstract) {
        return plain.clone();
    }
    let survey =
        fsm::survey(plain, &session.sources, arguments.limits.options(&arguments.settings));
    let inferred =
        survey.model.transitions.iter().zip(&survey.transitions).skip(plain.transitions.len());
    let seen = inferred.filter(|(transition, fact)| {
        fact.calls().is_some()
            && !matches!(transition.trigger, Trigger::Operation(id) if plain[id].is_query)
    });
    let transitions =
        plain.transitions.iter().chain(seen.map(|(transition, _)| transition)).cloned().collect();
    Model { transitions, ..plain.clone() }
}
