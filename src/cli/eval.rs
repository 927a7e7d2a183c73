//! `mbtgen eval`: the value of an expression in the initial state.

use super::arguments::Eval;
use super::{Outcome, Status, Stop, load, print};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret;
use mbtgen_core::model::Value;
use mbtgen_lang::Session;
use mbtgen_lang::syntax;
use mbtgen_suite::json;

pub fn run(session: &mut Session, arguments: &Eval) -> Outcome {
    match &arguments.spec {
        Some(path) => _ = load::spec(session, path, &arguments.settings)?,
        None if arguments.settings.set.is_empty() => {}
        None => {
            let why = "`--set` changes a constant of a spec, and there is no `--spec`";
            return Err(Diagnostic::unplaced(why).into());
        }
    }
    load::finish(session)?;
    let file = session.sources.add("expression", "expression", &arguments.expression);
    let written = session.accept(syntax::parse_expression(&session.sources, file));
    let checked = written.map(|expr| session.lone_expression(&expr, &[]));
    load::finish(session)?;
    let ((code, domain), model) = (checked.ok_or(Stop::Reported)?, &session.model);
    let value = interpret::evaluate(model, &model.initial, &code, &[])
        .map_err(|fault| fault.diagnostic())?;
    let text = if arguments.json {
        let unwritable = |why| match &value {
            Value::Invalid(cause) if let Some((span, reason)) = cause.0 => {
                Diagnostic::error(code.span, why).related(span, reason.explanation())
            }
            _ => Diagnostic::error(code.span, why),
        };
        json::write(model, &value, &domain).map_err(unwritable)?.to_string()
    } else {
        model.show_in(&value, &domain, &model.initial)
    };
    print(|out| writeln!(out, "{text}"))?;
    Ok(Status::Well)
}
