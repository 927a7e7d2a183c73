//! Hypotheses in Prolog. The answers of `tests/1` become `tests` blocks, which are checked and
//! solved as those of a `.hyp` file are.

mod answer;
mod blocks;
mod canonical;
pub mod engine;
pub mod export;
pub mod facts;
mod ocl;
mod problem;
pub mod term;
mod text;

use std::fmt::Write;

use answer::Reader;
use blocks::{Builder, Gathered, ident};
use engine::{Engine, Job};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::model::{Domain, Model};
use mbtgen_core::source::{FileId, Sources, Span};
use mbtgen_lang::Session;
use mbtgen_lang::syntax::ast::OracleClause;
use problem::{Words, shown};
pub use term::Term;
use text::Text;

/// What a file has said: the answers of `tests/1`, and those of `oracle/1`.
type Said = (Gathered, Vec<Term>);

/// The blocks all have this name. The checker gets the errors.
pub fn hypotheses(session: &mut Session, file: FileId, name: &str, inferences: u64) -> Vec<Block> {
    let text = Text::new(&session.sources, file);
    let (gathered, oracle) = match consult(&session.model, &session.sources, &text, inferences) {
        Ok(said) => said,
        Err(errors) => {
            errors.into_iter().for_each(|error| session.report(error));
            return Vec::new();
        }
    };
    let (errors, origins, parsed) = Default::default();
    let mut builder =
        Builder { sources: &mut session.sources, text: &text, errors, origins, parsed };
    let written = gathered.blocks(&mut builder);
    let oracle = Vec::from_iter(oracle.iter().filter_map(|each| oracle_clause(&mut builder, each)));
    let Builder { errors, origins, .. } = builder;
    errors.into_iter().for_each(|error| session.report(error));
    let blocks = session.prolog_hypotheses(&ident(name, text.tests()), &written, &oracle);
    for mut found in session.take_diagnostics() {
        if let Some((piece, origin)) = found.span.and_then(|span| origins.get_key_value(&span.file))
        {
            found.related.retain(|related| !origins.contains_key(&related.0.file));
            found.notes.push(format!("in OCL, this is `{}`", session.sources.file(*piece).text));
            found.span = Some(*origin);
        }
        session.report(found);
    }
    blocks
}

fn consult(
    model: &Model,
    sources: &Sources,
    text: &Text,
    inferences: u64,
) -> Result<Said, Vec<Diagnostic>> {
    let mut engine = Engine::start(&job(model, sources, text, inferences))
        .map_err(|error| vec![Diagnostic::unplaced(format!("cannot start Prolog: {error}"))])?;
    let senders =
        model.operations.iter().map(|each| each.actor.map_or(Domain::Unknown, Domain::Class));
    let senders: Vec<_> = senders.collect();
    let words = Words { text, sources, inferences };
    let mut reader = Reader::new(model, text, &senders);
    let mut said = Said::default();
    let mut errors = Vec::new();
    let mut answers = 0;
    let mut events = 0;
    let last_error = loop {
        let report = match engine.report() {
            Ok(report) => report,
            Err(how) => break Some(words.stopped(&how)),
        };
        match report.parts() {
            ("problem", [site, ball]) => errors.push(words.problem(site, ball)),
            ("oracle", [clause]) => said.1.push(clause.clone()),
            ("answer", [sequence, notes, names, residue]) => {
                events += sequence.items().len();
                match reader.read([sequence, notes, names, residue].map(Term::items)) {
                    Ok(answer) => said.0.add(answer),
                    Err(error) => break Some(*error),
                }
            }
            ("stopped", [why]) => break Some(words.stopped(why.parts().0)),
            _ => break None,
        }
        answers += 1;
        if answers > limits::PROLOG_ANSWERS || events > limits::PROLOG_EVENTS {
            break Some(words.stopped(if events > limits::PROLOG_EVENTS {
                "events"
            } else {
                "answers"
            }));
        }
    };
    errors.extend(last_error);
    let idle = reader.has_applied.iter().filter(|each| !each.1).map(|(site, _)| {
        Diagnostic::error(
            text.site(site),
            "this is about a variable that no event has as an argument",
        )
        .help("check the variable's spelling")
    });
    if errors.is_empty() {
        errors.extend(idle);
    }
    if errors.is_empty() { Ok(said) } else { Err(errors) }
}

fn job(model: &Model, sources: &Sources, text: &Text, inferences: u64) -> Job {
    let mut terms = format!("limits({inferences}, {}).\n", limits::TEST_EVENTS);
    for fact in facts::facts(model) {
        _ = writeln!(terms, "{}.", Term::new("fact", [fact]));
    }
    for (index, span) in text.clauses().enumerate() {
        _ = writeln!(terms, "clause({index}, {}).", term::quoted(sources.text(span), '"'));
    }
    Job { terms, seconds: seconds(inferences) }
}

fn seconds(inferences: u64) -> u64 {
    (inferences / limits::PROLOG_INFERENCES_PER_SECOND).max(limits::PROLOG_SECONDS)
}

fn oracle_clause(builder: &mut Builder<'_>, written: &Term) -> Option<(Span, OracleClause)> {
    let (name, arguments) = written.parts();
    let span = builder.text.term(name, arguments.len(), &[]);
    let mut duration = |ms| builder.expression(&format!("{ms}ms"), span);
    let clause = match (name, arguments) {
        ("timeout", [Term::Number(ms)]) => OracleClause::Timeout(duration(ms)),
        ("slack", [Term::Number(ms)]) => OracleClause::Slack(duration(ms)),
        ("delivery", [Term::Number(ms)]) => OracleClause::Delivery(duration(ms)),
        ("longest", [Term::Number(ms)]) => OracleClause::Longest(duration(ms)),
        ("tolerance", [Term::Number(part)]) => {
            OracleClause::Tolerance(builder.expression(part, span))
        }
        ("late", [Term::Atom(word)]) => OracleClause::Late(ident(word, span)),
        ("order", [Term::Atom(word)]) => OracleClause::Order(ident(word, span)),
        ("reasons", [Term::Atom(word)]) => OracleClause::Reasons(ident(word, span)),
        ("clock", [Term::Atom(word)]) => OracleClause::Clock(ident(word, span)),
        ("ignore", [Term::Atom(message)]) => OracleClause::Ignore(vec![ident(message, span)]),
        _ => {
            let error =
                Diagnostic::error(span, format!("the oracle has no clause `{}`", shown(written)));
            let help = "write a clause of the `oracle` block as a term, as in `order(any)`, `ignore(Message)` or `timeout(Milliseconds)`";
            builder.errors.push(error.help(help));
            return None;
        }
    };
    Some((span, clause))
}
