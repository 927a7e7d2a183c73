//! Reads calls, and saved suites, against a model.

use serde_json::Map;

use super::format::{self, Answer, FORMAT, Head, Json, SECOND_FORMAT, Suite, Test};
use mbtgen_core::diagnostic::{listed, nearest};
use mbtgen_core::interpret::{self, Call, Output, Response};
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{
    Decomposition, Domain, MessageId, Model, ObjectId, Operation, OperationId, State, Value,
};

/// A saved suite, as it is. An error goes on from the name of the file.
pub fn stored(text: &str) -> Result<Suite, String> {
    #[derive(serde::Deserialize)]
    struct Version {
        format: Option<Json>,
    }
    #[derive(serde::Deserialize)]
    struct Tests {
        tests: Vec<Test>,
    }
    fn part<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
        serde_json::from_str(text).map_err(|error| match error.is_data() {
            true => format!("is not a suite: {error}"),
            false => format!("is not JSON: {error}"),
        })
    }
    require_known_format(part::<Version>(text)?.format.as_ref())?;
    Ok(Suite { head: part::<Head>(text)?, tests: part::<Tests>(text)?.tests })
}

fn require_known_format(format: Option<&Json>) -> Result<(), String> {
    match format.filter(|format| *format != FORMAT && *format != SECOND_FORMAT) {
        Some(other) => Err(format!(
            "has the format {other}, and this mbtgen reads \"{FORMAT}\" and \"{SECOND_FORMAT}\""
        )),
        None => Ok(()),
    }
}

/// The name and the calls of each test. An error goes on from the name of the file.
pub fn tests(model: &Model, text: &str) -> Result<Vec<(String, Vec<Call>)>, String> {
    let suite: Json =
        serde_json::from_str(text).map_err(|error| format!("is not JSON: {error}"))?;
    require_known_format(suite.get("format"))?;
    require_same_constants(model, &suite["initial"])
        .map_err(|why| format!("is of other constants: {why}"))?;
    let initial = serde_json::json!(super::initial(model)?);

    for (part, agrees) in
        [("system", has_attributes as fn(&Json, &Json) -> bool), ("objects", has_objects)]
    {
        if suite["initial"].get(part).is_some_and(|given| !agrees(given, &initial[part])) {
            return Err(format!("starts from another state than the spec, in `initial.{part}`"));
        }
    }
    let rules = rules(model, &serde_json::from_value(suite["oracle"].clone()).unwrap_or_default());
    let tests = suite["tests"].as_array().ok_or("has no array of `tests`")?.iter().enumerate().map(
        |(index, test)| {
            let name =
                test["name"].as_str().map_or_else(|| format!("test {}", index + 1), str::to_owned);
            let steps = test["steps"].as_array().ok_or(format!("has no `steps` in `{name}`"))?;
            let mut state = model.initial.clone();
            let calls = steps.iter().enumerate().map(|(index, step)| {
                replay(model, &rules, &mut state, step).map_err(|why| {
                    format!("does not fit the spec at step {} of `{name}`: {why}", index + 1)
                })
            });
            let calls = calls.collect::<Result<_, _>>()?;
            Ok((name, calls))
        },
    );
    tests.collect()
}

/// It may have more. Release 0.1.0 also stored those that only serve to run a step, and their names
/// depend on how the spec was compiled.
fn has_attributes(given: &Json, wanted: &Json) -> bool {
    wanted.as_object().into_iter().flatten().all(|(name, value)| given.get(name) == Some(value))
}

fn has_objects(given: &Json, wanted: &Json) -> bool {
    let (Some(given), Some(wanted)) = (given.as_object(), wanted.as_object()) else { return false };
    let has_object = |(name, wanted): (_, &Json)| {
        given.get(name).is_some_and(|given| {
            given["class"] == wanted["class"]
                && has_attributes(&given["attributes"], &wanted["attributes"])
        })
    };
    given.len() == wanted.len() && wanted.iter().all(has_object)
}

/// A step that expects something else than the model's answer would fail a correct system.
fn replay(model: &Model, rules: &Rules, state: &mut State, step: &Json) -> Result<Call, String> {
    let mut request = step.as_object().ok_or("it is not an object")?.clone();
    request.extend(step["plan"].get("args").map(|args| ("args".to_owned(), args.clone())));
    let mut call = call(model, &request)?;
    for (index, pick) in model[call.operation].picks.iter().enumerate() {
        let json =
            step["plan"]["picks"].get(index).ok_or("its `plan` lacks what the system picks")?;
        call.arguments.push(super::json::read(model, json, &pick.input.domain)?);
    }
    let done = interpret::step(model, state, &call, Decomposition::None)
        .map_err(|fault| format!("it shows a fault of the spec: {}", fault.site.message))?;
    if done.response == Response::Unassumed {
        return Err("it breaks an `assume` or a parameter's type".to_owned());
    }
    let expected =
        step.get("expect").ok_or("it has no `expect`, and so would pass on any system")?;
    let response = match &done.response {
        Response::Accepted(output) => Response::Accepted(output.observable(rules)),
        other => other.clone(),
    };
    if step.get("open").is_none()
        && !is_expected(model, &model[call.operation], &response, expected)
    {
        return Err(format!(
            "the spec answers {}",
            serde_json::json!(super::answer(model, &model[call.operation], &response)?)
        ));
    }
    *state = done.state;
    Ok(call)
}

fn is_expected(model: &Model, operation: &Operation, response: &Response, expected: &Json) -> bool {
    let output = match response {
        Response::Accepted(output) => output,
        Response::Refused(reasons) => {
            let stored = serde_json::from_value(expected.clone()).ok();
            let stored = stored.and_then(|stored| response_with(model, None, &stored));
            // A step may ask for less than the spec does.
            return matches!(stored, Some(Response::Refused(asked)) if asked.is_empty() || !reasons.is_empty() && reasons.iter().all(|each| asked.iter().any(|asked| asked.message == each.message && is_same(model, asked, each))));
        }
        Response::Unassumed => return false,
    };
    let is_value = |json: &Json, value: &Value, domain| {
        super::json::write(model, value, domain).is_ok_and(|written| written == *json)
            || super::json::read(model, json, domain).is_ok_and(|read| read == *value)
    };
    let messages = expected["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let is_sent = |(at, sent): (usize, &interpret::Sent)| {
        let message = &model[sent.message];
        messages[output.order.run_of(at)].iter().any(|json| {
            let mut arguments = message.parameters.iter().zip(&sent.arguments);
            json["name"] == *message.name
                && json["to"].as_str() == sent.receiver.map(|actor| &*model.object_names[actor.0])
                && arguments.all(|(parameter, value)| {
                    is_value(&json["args"][&*parameter.name], value, &parameter.domain)
                })
        })
    };
    expected["refused"] != true
        && (operation.result.is_some() || expected["result"].is_null())
        && output
            .result
            .iter()
            .zip(&operation.result)
            .all(|(value, domain)| is_value(&expected["result"], value, domain))
        && messages.len() == output.messages.len()
        && output.messages.iter().enumerate().all(is_sent)
}

/// As JSON has them, since a Real is stored rounded.
fn is_same(model: &Model, a: &interpret::Sent, b: &interpret::Sent) -> bool {
    let stored = |sent: &interpret::Sent| {
        super::arguments(model, &model[sent.message].parameters, &sent.arguments)
    };
    stored(a) == stored(b)
}

/// A suite that was made with other constants would fail for no fault of its own.
pub fn require_same_constants(model: &Model, initial: &Json) -> Result<(), String> {
    for (name, in_spec) in &super::initial(model)?.constants {
        let (domain, value) = &model.constants[name];
        if let Some(given) = initial["constants"].get(&**name)
            && given != in_spec
            && super::json::read(model, given, domain).as_ref() != Ok(value)
        {
            return Err(format!(
                "it has {name} = {given}, but the spec has {in_spec}: pass the same `--set`"
            ));
        }
    }
    Ok(())
}

pub fn call(model: &Model, request: &Map<String, Json>) -> Result<Call, String> {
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
        let known = parameters().map(|parameter| &*parameter.name);
        return Err(unknown(&format!("`{name}` has no parameter"), extra, known));
    }
    let arguments = parameters().map(|parameter| match given.get(&*parameter.name) {
        Some(json) => super::json::read(model, json, &parameter.domain)
            .map_err(|why| format!("in the argument `{}`, {why}", parameter.name)),
        None if parameter.domain.is_optional() => Ok(Value::Null),
        None => Err(format!("`{name}` lacks the argument `{}`", parameter.name)),
    });
    let arguments = arguments.collect::<Result<_, _>>()?;
    let from = request.get("from").filter(|from| !from.is_null());
    Ok(Call { operation, arguments, sender: sender(model, &model[operation], from)? })
}

/// There is none if some value is not of its type, so that no step of the model could give it.
pub fn response(model: &Model, operation: OperationId, answer: &Answer) -> Option<Response> {
    response_with(model, model[operation].result.as_ref(), answer)
}

/// `domain` is that of the result.
pub fn response_with(model: &Model, domain: Option<&Domain>, answer: &Answer) -> Option<Response> {
    let value = |json: Option<&Json>, domain| {
        super::json::read(model, json.unwrap_or(&Json::Null), domain).ok()
    };
    let sent = |given: &format::Message, is_reason: bool| {
        let is_it = |each: &mbtgen_core::model::Message| {
            each.name == given.name && each.is_reason == is_reason
        };
        let message = MessageId(model.messages.iter().position(is_it)?);
        let receiver = match &given.to {
            Some(name) => Some(ObjectId(model.object_names.iter().rposition(|each| each == name)?)),
            None => None,
        };
        let arguments = model[message]
            .parameters
            .iter()
            .map(|each| value(given.args.get(&each.name), &each.domain));
        Some(interpret::Sent { message, receiver, arguments: arguments.collect::<Option<_>>()? })
    };
    let Answer::Accepted { messages, result } = answer else {
        // A reason that the spec does not have is as good as none.
        let reasons = answer.reasons().into_iter().filter_map(|reason| sent(reason, true));
        return Some(Response::Refused(reasons.collect()));
    };
    let messages = messages.iter().map(|given| sent(given, false));
    let result = match domain {
        Some(domain) => Some(value(result.as_ref(), domain)?),
        None => None,
    };
    Some(Response::Accepted(Output {
        messages: messages.collect::<Option<_>>()?,
        result,
        ..Output::default()
    }))
}

pub fn rules(model: &Model, stored: &format::Oracle) -> Rules {
    let ignored = model.message_ids().filter(|id| stored.ignore.contains(&model[*id].name));
    let (live, usual) = (stored.live, Rules::default());
    Rules {
        is_clock_real: live.is_some_and(|live| live.real_clock),
        slack_ms: live.map_or(usual.slack_ms, |live| live.slack_ms.min(limits::TIMEOUT_MS)),
        delivery_ms: live.and_then(|live| Some(live.delivery_ms?.min(limits::TIMEOUT_MS))),
        longest_ms: live
            .map_or(usual.longest_ms, |live| live.longest_ms.clamp(1, limits::TIMEOUT_MS)),
        timeout_ms: stored.timeout_ms,
        fails_when_late: stored.late == format::Late::Fail,
        tolerance: stored.tolerance,
        keeps_order: stored.order == format::Order::Kept,
        takes_any_reason: stored.any_reason,
        ignored: ignored.collect(),
    }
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

pub fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let hint = nearest(name, known).map(|near| format!("; did you mean `{near}`?"));
    format!("{what} `{name}`{}", hint.unwrap_or_default())
}
