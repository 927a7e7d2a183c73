//! `mbtgen simulate`: the model as a system that speaks the driver protocol.

use std::io::{BufRead, Read};

use serde_json::{Map, json};

use super::arguments::Simulate;
use super::{Outcome, Status, load, print, print_diagnostics};
use crate::check::Checker;
use crate::diagnostic::{Diagnostic, grouped, listed, nearest};
use crate::interpret::{self, Call, Response};
use crate::limits;
use crate::model::{Decomposition, Model, ObjectId, Operation, State, Value};
use crate::suite::format::Json;
use crate::suite::{self, describe_call};

struct Simulator<'a> {
    checker: &'a Checker,
    state: State,
    status: Status,
}

pub fn run(checker: &mut Checker, arguments: &Simulate) -> Outcome {
    load::spec(checker, &arguments.spec, &arguments.settings)?;
    load::finish(checker)?;
    let mut simulator =
        Simulator { checker, state: checker.model.initial.clone(), status: Status::Well };
    let (mut input, mut line) = (std::io::stdin().lock(), Vec::new());
    let unreadable = |error| Diagnostic::unplaced(format!("cannot read standard input: {error}"));
    while input
        .by_ref()
        .take(limits::FILE_BYTES + 1)
        .read_until(b'\n', &mut line)
        .map_err(unreadable)?
        > 0
    {
        let answer = if line.len() as u64 > limits::FILE_BYTES {
            if !line.ends_with(b"\n") {
                input.skip_until(b'\n').map_err(unreadable)?;
            }
            Some(Err(format!(
                "the request is past the limit of {} bytes",
                grouped(limits::FILE_BYTES)
            )))
        } else {
            match encoding_rs::UTF_8.decode_with_bom_removal(&line) {
                (_, true) => Some(Err("the request is not UTF-8".to_owned())),
                (text, false) => (!text.trim().is_empty()).then(|| simulator.answer(&text)),
            }
        };
        if let Some(answer) = answer {
            print(|out| writeln!(out, "{}", answer.unwrap_or_else(|why| json!({ "error": why }))))?;
        }
        line.clear();
    }
    Ok(simulator.status)
}

impl Simulator<'_> {
    fn answer(&mut self, line: &str) -> Result<Json, String> {
        let model = &self.checker.model;
        let request: Map<_, _> = serde_json::from_str(line)
            .map_err(|error| format!("the request is not a JSON object: {error}"))?;
        if let Some(initial) = request.get("reset") {
            require_same_constants(model, initial)?;
            self.state = model.initial.clone();
            return Ok(json!({}));
        }
        let call = call(model, &request)?;
        match interpret::step(model, &self.state, &call, Decomposition::None) {
            Ok(step) if step.response == Response::Unassumed => Err(format!(
                "{} breaks an `assume` or a parameter's type, so the spec gives no answer",
                describe_call(model, &call)
            )),
            Ok(step) => {
                let answer = suite::answer(model, &model[call.operation], &step.response)?;
                self.state = step.state;
                Ok(json!(answer))
            }
            Err(fault) => {
                print_diagnostics(
                    self.checker,
                    &[fault.diagnostic().note(format!(
                        "shown by {} in the current state",
                        describe_call(model, &call)
                    ))],
                );
                self.status = Status::Wrong;
                Err(format!("a fault of the spec: {}", fault.site.message))
            }
        }
    }
}

/// A suite that was made with other constants would fail for no fault of its own.
fn require_same_constants(model: &Model, initial: &Json) -> Result<(), String> {
    for (name, own) in &suite::initial(model)?.constants {
        let (domain, value) = &model.constants[name];
        if let Some(given) = initial["constants"].get(&**name)
            && given != own
            && suite::json::read(model, given, domain).as_ref() != Ok(value)
        {
            return Err(format!(
                "the reset has {name} = {given}, but the spec has {own}: pass the same `--set`"
            ));
        }
    }
    Ok(())
}

fn call(model: &Model, request: &Map<String, Json>) -> Result<Call, String> {
    let name = request
        .get("op")
        .and_then(Json::as_str)
        .ok_or("a request has a `reset`, or an `op` that is a string")?;
    let found = model.operation_ids().find(|id| &*model[*id].name == name);
    let operation = found.ok_or_else(|| {
        unknown("the spec has no operation", name, model.operations.iter().map(|each| &*each.name))
    })?;
    let given = match request.get("args") {
        None | Some(Json::Null) => &Map::new(),
        Some(given) => {
            given.as_object().ok_or("`args` is an object, with a field for each parameter")?
        }
    };
    let parameters = || model[operation].parameters.iter();
    if let Some(extra) =
        given.keys().find(|key| parameters().all(|parameter| *parameter.name != ***key))
    {
        return Err(unknown(
            &format!("`{name}` has no parameter"),
            extra,
            parameters().map(|parameter| &*parameter.name),
        ));
    }
    let arguments = parameters().map(|parameter| match given.get(&*parameter.name) {
        Some(json) => suite::json::read(model, json, &parameter.domain)
            .map_err(|why| format!("in the argument `{}`, {why}", parameter.name)),
        None if parameter.domain.is_optional() => Ok(Value::Null),
        None => Err(format!("`{name}` lacks the argument `{}`", parameter.name)),
    });
    Ok(Call {
        operation,
        arguments: arguments.collect::<Result<_, _>>()?,
        sender: sender(
            model,
            &model[operation],
            request.get("from").filter(|from| !from.is_null()),
        )?,
    })
}

/// A lone actor need not be named.
fn sender(
    model: &Model,
    operation: &Operation,
    from: Option<&Json>,
) -> Result<Option<ObjectId>, String> {
    let actors: Vec<_> =
        operation.actor.into_iter().flat_map(|class| model.actors(class)).collect();
    let name = |actor: &ObjectId| Json::from(&*model.object_names[actor.0]);
    match from {
        None if operation.actor.is_none() => Ok(None),
        None if actors.len() == 1 => Ok(Some(actors[0])),
        Some(from) if let Some(actor) = actors.iter().find(|actor| name(actor) == *from) => {
            Ok(Some(*actor))
        }
        _ if actors.is_empty() => Err(format!("no actor sends `{}`", operation.name)),
        _ => Err(format!(
            "the `from` of `{}` is {}",
            operation.name,
            listed(&actors.iter().map(|actor| name(actor).to_string()).collect::<Vec<_>>(), "or")
        )),
    }
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let hint = nearest(name, known).map(|near| format!("; did you mean `{near}`?"));
    format!("{what} `{name}`{}", hint.unwrap_or_default())
}
