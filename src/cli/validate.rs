//! `mbtgen validate`: shows what assertions mean, for their authors to check.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use super::{Outcome, Status, load, print};
use mbtgen_core::assertion::timeline::{Player, describe};
use mbtgen_core::assertion::validation::{self, Kind, Search};
use mbtgen_core::assertion::{End, LIBRARY};
use mbtgen_core::diagnostic::{Diagnostic, counted, listed};
use mbtgen_core::model::assertion::{Assertion, Moment, Verdict};
use mbtgen_core::model::{Model, spelled};
use mbtgen_lang::Session;

#[derive(Args)]
pub struct Validate {
    /// The spec
    #[arg(long, value_name = "FILE", required_unless_present = "library")]
    spec: Option<PathBuf>,
    /// The assertion to show [default: all]
    name: Option<String>,
    /// Print the shortest scenario that tells the assertion from this one
    #[arg(long, value_name = "NAME", requires = "name")]
    against: Option<String>,
    /// Print the charts of the assertion library
    #[arg(long, exclusive = true)]
    library: bool,
    /// Give a constant of the spec another value
    #[arg(long, value_name = "NAME=EXPR")]
    set: Vec<String>,
}

pub fn run(session: &mut Session, arguments: &Validate) -> Outcome {
    let Some(path) = &arguments.spec else {
        return print(|out| write!(out, "{LIBRARY}")).map(|()| Status::Well);
    };
    let settings = super::arguments::Settings { set: arguments.set.clone(), seed: 0 };
    load::sound_spec(session, path, &settings)?;
    let model = &session.model;
    let all = &session.model.claims.assertions;
    if all.is_empty() {
        let error = Diagnostic::error(session.system_span(), "this spec has no assertion");
        return Err(error
            .help("add one: `assertion Reply: whenever request then response within 30s`")
            .into());
    }
    let named = |name: &String| {
        all.iter().find(|assertion| *assertion.name == **name).ok_or_else(|| {
            let names = Vec::from_iter(all.iter().map(|assertion| &*assertion.name));
            let error = Diagnostic::unplaced(format!("the spec has no assertion `{name}`"));
            Box::new(error.help(format!("it has {}", listed(&names, "and"))).suggest(name, names))
        })
    };
    let first = arguments.name.as_ref().map(named).transpose()?;
    let second = arguments.against.as_ref().map(named).transpose()?;
    let mut status = Status::Well;
    print(|out| {
        let is_whole = match first.zip(second) {
            Some(pair) => difference(out, model, pair.into())?,
            None => {
                let mut shown = first.map_or(&all[..], std::slice::from_ref).iter().enumerate();
                shown.try_fold(true, |is_whole, (place, assertion)| {
                    write!(out, "{}", if place == 0 { "" } else { "\n" })?;
                    Ok::<_, io::Error>(scenarios(out, model, assertion)? && is_whole)
                })?
            }
        };
        status = Status::inconclusive_if(!is_whole);
        Ok(())
    })?;
    Ok(status)
}

/// They are printed as they are written, so that an author can keep them. Says whether one fails.
fn scenarios(out: &mut dyn Write, model: &Model, assertion: &Assertion) -> io::Result<bool> {
    let all = validation::scenarios(model, &assertion.automaton);
    writeln!(out, "assertion {}: {} {{", spelled(&assertion.name), assertion.text)?;
    for kind in Kind::ALL {
        let of_kind = Vec::from_iter(all.iter().filter(|(found, _)| *found == kind));
        let lack = if of_kind.is_empty() { ": none was found" } else { "" };
        writeln!(out, "  -- {}{lack}", kind.name())?;
        for (_, timeline) in of_kind {
            let (verdict, why) = judged(model, assertion, timeline);
            let comment = why.map_or(String::new(), |why| format!("  -- {why}"));
            let scenario = describe(model, &assertion.automaton, timeline);
            writeln!(out, "  {:8} {scenario}{comment}", format!("{}:", verdict.name()))?;
        }
    }
    writeln!(out, "}}")?;
    Ok(all.iter().any(|(kind, _)| *kind == Kind::Failure))
}

fn judged(model: &Model, assertion: &Assertion, timeline: &[Moment]) -> (Verdict, Option<String>) {
    let runner = Player::new(model, &assertion.automaton).after(timeline).finished();
    let why = match &runner.end {
        Some(End::Failed { .. }) if assertion.pattern.is_some() => None,
        Some(End::Failed { .. }) => runner.failure(),
        Some(End::Undefined(_)) => Some("its chart has no value for something".to_owned()),
        Some(End::Blind(why)) => Some((*why).to_owned()),
        None if runner.is_vacuous() => Some("it is not triggered".to_owned()),
        None => (runner.verdict() == Verdict::Unknown).then(|| "it is still open".to_owned()),
    };
    (runner.verdict(), why)
}

/// Says whether that is decided.
fn difference(out: &mut dyn Write, model: &Model, pair: [&Assertion; 2]) -> io::Result<bool> {
    let [first, second] = pair.map(|assertion| &assertion.name);
    let automata = pair.map(|assertion| &*assertion.automaton);
    match validation::distinguish(model, automata) {
        Search::Found(timeline) => {
            writeln!(out, "{}", describe(model, automata[0], &timeline))?;
            for assertion in pair {
                let (verdict, why) = judged(model, assertion, &timeline);
                let why = why.map_or(String::new(), |why| format!(": {why}"));
                writeln!(out, "  {:8} {}{why}", verdict.name(), assertion.name)?;
            }
            Ok(true)
        }
        Search::Missed { is_exhausted: true, .. }
            if automata.iter().all(|automaton| validation::sees_only_names(model, automaton)) =>
        {
            writeln!(out, "`{first}` and `{second}` have the same verdict on every scenario")
                .map(|()| true)
        }
        Search::Missed { length, .. } => {
            let length = counted(length, "step");
            writeln!(
                out,
                "no scenario of up to {length} was found that tells `{first}` from `{second}`; only some waits and arguments were tried, so that is no proof"
            )?;
            Ok(false)
        }
    }
}
