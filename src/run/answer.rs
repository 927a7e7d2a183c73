//! Reads the line that a driver answers with.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde_json::Map;

use super::driver::{Request, Timed};
use super::trouble::{Trouble, TroubleKind};
use super::words::{excerpt, printable};
use mbtgen_core::model::Name;
use mbtgen_suite::format::{Answer, Fields, Head, Json, Message, Signatures, Type};
use mbtgen_suite::json;
use mbtgen_suite::read::unknown;

/// Matches each string and each number of a JSON text. A whole number that may not fit 64 bits is the group.
static TOKENS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?s-u)"(?:[^"\\]|\\.)*"|-?\d+[.eE][-+\d.eE]*|(-?\d{19,})"#).ok()
});

/// Says whether the driver takes requests before it has answered the earlier ones.
pub fn read_reset(line: &[u8]) -> Result<bool, Trouble> {
    let fields = object(line).and_then(without_trouble)?;
    match fields.contains_key("reset") || fields.get("refused") == Some(&Json::Bool(true)) {
        true => Err(unreadable(format!("{}, where a reset is answered with {{}}", excerpt(line)))),
        false => Ok(fields.get("pipelined") == Some(&Json::Bool(true))),
    }
}

/// What an answer tells beside the outcome of its call.
#[derive(Clone, Default)]
pub struct Aside {
    /// The notifications that came with a refusal, or with an answer that is lost.
    pub messages: Vec<Message>,
    /// The system was stopped and started again.
    pub has_restarted: bool,
    /// What was sent and received, in lines.
    pub wire: Vec<String>,
}

pub fn read(
    head: &Head,
    operation: &str,
    mut fields: Map<String, Json>,
    line: &[u8],
) -> (Result<Answer, Trouble>, Aside) {
    let known = (&head.signatures, &*head.oracle.ignore);
    let mut aside = Aside::default();
    if let Some(Json::Array(lines)) = fields.swap_remove("wire") {
        aside.wire.extend(lines.iter().filter_map(Json::as_str).map(printable));
    }
    aside.has_restarted = fields.swap_remove("restarted") == Some(Json::Bool(true));
    let has_none_of_its_own =
        fields.get("refused") == Some(&Json::Bool(true)) || fields.contains_key("unknown");
    if head.oracle.live.is_some()
        && has_none_of_its_own
        && let Some(messages) = fields.swap_remove_entry("messages")
    {
        match of_fields(known, "", Map::from_iter([messages]), line) {
            Ok(Answer::Accepted { messages, .. }) => aside.messages = messages,
            other => return (other, aside),
        }
    }
    (of_fields(known, operation, fields, line), aside)
}

pub(crate) fn read_together(
    head: &Head,
    lists: &[Vec<Request>],
    line: &[u8],
) -> Result<Vec<Vec<Timed>>, Trouble> {
    let given = object(line).and_then(without_trouble)?.swap_remove("together");
    let given =
        given.and_then(|given| serde_json::from_value::<Vec<Vec<Map<String, Json>>>>(given).ok());
    let given = given.filter(|given| given.iter().map(Vec::len).eq(lists.iter().map(Vec::len)));
    let given = given.ok_or_else(|| {
        unreadable(format!(
            "{}, which has no `together` with an answer for each step",
            excerpt(line)
        ))
    })?;
    let timed = |(request, mut fields): (&Request, Map<String, Json>)| {
        let [start, end] =
            ["start", "end"].map(|name| fields.swap_remove(name).and_then(|time| time.as_f64()));
        let times = start
            .zip(end)
            .filter(|(start, end)| start <= end)
            .map(|(start, end)| [start.floor() as u64, end.ceil() as u64]);
        let (answer, aside) = read(head, &request.op, fields, line);
        Timed { answer, aside, times }
    };
    Ok(lists
        .iter()
        .zip(given)
        .map(|(list, answers)| list.iter().zip(answers).map(timed).collect())
        .collect())
}

/// The messages of `ignored` are left out. The line is for errors to quote.
pub fn of_fields(
    (signatures, ignored): (&Signatures, &[Name]),
    operation: &str,
    fields: Map<String, Json>,
    line: &[u8],
) -> Result<Answer, Trouble> {
    let mut fields = without_trouble(fields)?;
    let is_known = |name: &str| fields.contains_key(name);
    if !fields.is_empty()
        && !["refused", "messages", "result", "error", "failed"].into_iter().any(is_known)
    {
        if let Some(why) = fields.get("unknown").and_then(Json::as_str) {
            return Err(Trouble::inconclusive(TroubleKind::Lost, printable(why)));
        }
        return Err(unreadable(format!(
            "{}, which has no `messages`, `result` or `refused`",
            excerpt(line)
        )));
    }
    let mut messages = match fields.swap_remove("messages") {
        None | Some(Json::Null) => Vec::new(),
        Some(Json::Array(all)) => {
            all.into_iter().map(|each| message(signatures, each)).collect::<Result<_, _>>()?
        }
        Some(other) => {
            return Err(unreadable(format!(
                "`messages` is {}, not an array",
                json::excerpt(&other)
            )));
        }
    };
    messages.retain(|message| !ignored.contains(&message.name));
    match (fields.get("refused"), messages.first()) {
        (Some(Json::Bool(true)), None) => {
            Ok(Answer::refused(reason(signatures, fields.get("reason"))))
        }
        (Some(Json::Bool(true)), Some(first)) => Err(Trouble::fail(
            TroubleKind::RefusalWithMessages,
            format!("refused, but sends {}", first.name),
        )),
        (None | Some(Json::Null | Json::Bool(false)), _) => {
            let mut result = fields.swap_remove("result");
            let ty = signatures.operations.get(operation).and_then(|each| each.result.as_ref());
            if let (Some(ty), Some(result)) = (ty, &mut result) {
                with_maps_as_pairs(ty, result);
            }
            Ok(Answer::Accepted { messages, result })
        }
        (Some(other), _) => {
            Err(unreadable(format!("`refused` is {}, not true or false", json::excerpt(other))))
        }
    }
}

pub fn object(line: &[u8]) -> Result<Map<String, Json>, Trouble> {
    // Many languages write a large integer as a number, whose digits a string keeps.
    let has_large =
        line.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).any(|run| run.len() >= 19);
    let exact = match &*TOKENS {
        Some(tokens) if has_large => {
            tokens.replace_all(line, |token: &Captures<'_>| match token.get(1) {
                Some(digits) => [b"\"", digits.as_bytes(), b"\""].concat(),
                None => token[0].to_vec(),
            })
        }
        _ => line.into(),
    };
    let (text, is_malformed) = encoding_rs::UTF_8.decode_with_bom_removal(&exact);
    Ok(match serde_json::from_str(&text) {
        _ if is_malformed => {
            return Err(unreadable(format!("{}, which is not UTF-8", excerpt(line))));
        }
        Ok(Json::Object(fields)) => fields,
        Ok(_) => return Err(unreadable(format!("{}, which is not a JSON object", excerpt(line)))),
        Err(error) => {
            return Err(unreadable(format!("{}, which is not JSON: {error}", excerpt(line))));
        }
    })
}

fn without_trouble(fields: Map<String, Json>) -> Result<Map<String, Json>, Trouble> {
    let why = |name| {
        let why = fields.get(name).filter(|why| !why.is_null())?;
        Some(why.as_str().map_or_else(|| json::excerpt(why), printable))
    };
    match (why("failed"), why("error")) {
        (Some(what), _) => Err(Trouble::fail(TroubleKind::SystemFailed, what)),
        (_, Some(what)) => Err(Trouble::inconclusive(TroubleKind::DriverFailed, what)),
        (None, None) => Ok(fields),
    }
}

fn message(signatures: &Signatures, mut given: Json) -> Result<Message, Trouble> {
    let known = &signatures.messages;
    let malformed = |given: &Json| {
        unreadable(format!(
            "the message {} is not like {{\"name\": \"…\", \"to\": \"…\", \"args\": {{…}}}}",
            json::excerpt(given)
        ))
    };
    let name = given["name"].as_str().ok_or_else(|| malformed(&given))?;
    let (name, parameters) = known.get_key_value(name).ok_or_else(|| {
        let what = unknown("it names", &printable(name), known.keys().map(|each| &**each));
        Trouble::inconclusive(TroubleKind::UnknownMessage, what)
    })?;
    if !(given["to"].is_null() || given["to"].is_string())
        || !(given["args"].is_null() || given["args"].is_object())
    {
        return Err(malformed(&given));
    }
    let mut args = Fields::new();
    for (key, mut value) in given["args"].as_object_mut().map(std::mem::take).unwrap_or_default() {
        let (key, ty) = parameters.get_key_value(key.as_str()).ok_or_else(|| {
            let known = parameters.keys().map(|each| &**each);
            unreadable(unknown(&format!("`{name}` has no parameter"), &printable(&key), known))
        })?;
        with_maps_as_pairs(ty, &mut value);
        args.insert(key.clone(), value);
    }
    Ok(Message { name: name.clone(), to: given["to"].as_str().map(Into::into), args })
}

/// One that the spec lacks is kept, so that a report can show it. A spec without reasons looks at none.
fn reason(signatures: &Signatures, given: Option<&Json>) -> Option<Message> {
    let given = given.filter(|_| !signatures.refusals.is_empty())?;
    let name = given.as_str().or(given["name"].as_str())?;
    let args = given["args"].as_object().into_iter().flatten();
    let mut args = Fields::from_iter(args.map(|(key, value)| (key.as_str().into(), value.clone())));
    for (key, ty) in signatures.refusals.get(name).into_iter().flatten() {
        args.get_mut(key).into_iter().for_each(|value| with_maps_as_pairs(ty, value));
    }
    Some(Message { name: name.into(), to: None, args })
}

/// Many languages write a Map as an object.
fn with_maps_as_pairs(ty: &Type, json: &mut Json) {
    if let (Type::Map { .. }, Json::Object(entries)) = (ty, &mut *json) {
        let entries = std::mem::take(entries).into_iter();
        *json = entries.map(|(key, value)| Json::from([key.into(), value])).collect();
    }
    if ty.parts().iter().any(|part| part.contains(&|each| matches!(each, Type::Map { .. }))) {
        ty.parts_of(json).into_iter().for_each(|(ty, part)| with_maps_as_pairs(ty, part));
    }
}

fn unreadable(what: String) -> Trouble {
    Trouble::inconclusive(TroubleKind::Unreadable, what)
}
