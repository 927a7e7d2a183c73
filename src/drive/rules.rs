//! Turns what the system did into the protocol's answer, by the first rule that fits.

use serde_json::Map;

use super::template::Scope;
use super::value::{self, Condition, Entries, Value};
use super::{Fault, Sender, convert};
use crate::suite::format::{Answer, Json, Message, Operation, Signatures};

/// So much of a response or of an output is shown with a fault.
const SHOWN_BYTES: usize = 400;

pub struct Rule {
    pub condition: Condition,
    pub keep: Entries,
    pub meaning: Meaning,
}

pub enum Meaning {
    /// Each leaf of the messages is a table with a `name`, its `args` and perhaps a `to`.
    Accepted {
        messages: Value,
        result: Option<Value>,
    },
    Refused,
    Error(Value),
}

/// A response, or how a command ended.
pub struct Seen {
    pub names: Vec<(&'static str, Json)>,
    pub is_success: bool,
    pub description: String,
}

type Kept = Map<String, Json>;

impl Seen {
    pub fn new(status: i32, is_success: bool, text: &str, description: String) -> Self {
        let mut names = vec![
            ("status", status.into()),
            ("text", text.into()),
            ("lines", text.lines().collect()),
        ];
        names.extend(serde_json::from_str(text).ok().map(|json| ("json", json)));
        Self { names, is_success, description }
    }

    pub fn explain(&self, fault: Fault) -> Fault {
        fault.reworded(|why| format!("{}: {why}", self.description))
    }
}

/// The start of a text, on one line and in quotes.
pub fn shown(text: &str) -> String {
    let end = text.floor_char_boundary(SHOWN_BYTES);
    format!("`{}{}`", escaped(&text[..end]), if end < text.len() { "…" } else { "" })
}

fn escaped(text: &str) -> String {
    let escape = |each: char| match each.is_control() {
        true => each.escape_debug().to_string(),
        false => each.to_string(),
    };
    text.chars().map(escape).collect()
}

pub fn judge<'r>(
    rules: impl Iterator<Item = &'r Rule>,
    seen: &Seen,
    scope: &Scope,
    signatures: &Signatures,
    operation: &Operation,
    sender: &Sender,
) -> Result<(Answer, Kept), Fault> {
    let (rule, groups) = first_to_fit(rules, seen, scope)?;
    let scope = &scope.with("match", &groups);
    let kept = value::table(&rule.keep, scope)?;
    let Meaning::Accepted { messages, result } = &rule.meaning else {
        return Ok((Answer::Refused { refused: true }, kept));
    };
    let mut sent = Vec::new();
    messages.leaves(scope, &mut |leaf, scope| {
        let written = leaf.json(scope)?.unwrap_or_default();
        message(&written, signatures, sender).map(|message| sent.push(message))
    })?;
    let given = result.as_ref().map(|result| result.json(scope)).transpose()?.flatten();
    let result = operation.result.as_ref().map(|expected| {
        convert::from_system(given.as_ref(), expected, signatures)
            .map_err(|fault| fault.reworded(|why| format!("in the result, {why}")))
    });
    Ok((Answer::Accepted { messages: sent, result: result.transpose()? }, kept))
}

/// Without rules, any success will do.
pub fn judge_reset(rules: &[Rule], seen: &Seen, scope: &Scope) -> Result<((), Kept), Fault> {
    if rules.is_empty() {
        let failure = || Fault::System("that is no success".to_owned());
        return seen.is_success.then(Default::default).ok_or_else(failure);
    }
    let (rule, groups) = first_to_fit(rules.iter(), seen, scope)?;
    Ok(((), value::table(&rule.keep, &scope.with("match", &groups))?))
}

fn first_to_fit<'r>(
    rules: impl Iterator<Item = &'r Rule>,
    seen: &Seen,
    scope: &Scope,
) -> Result<(&'r Rule, Json), Fault> {
    for rule in rules {
        // Otherwise a rule that only looks at the body would pass a crash for an answer.
        if !seen.is_success && rule.condition.places().all(|place| place.name != "status") {
            continue;
        }
        let Some(groups) = rule.condition.test(scope)? else { continue };
        if let Meaning::Error(why) = &rule.meaning {
            let why = why.text(&scope.with("match", &groups))?;
            return Err(Fault::Driver(why.map(|why| escaped(&why.joined())).unwrap_or_default()));
        }
        return Ok((rule, groups));
    }
    Err(Fault::System("no rule of `answers` fits that".to_owned()))
}

fn message(written: &Json, signatures: &Signatures, sender: &Sender) -> Result<Message, Fault> {
    let name = written["name"].as_str().unwrap_or_default();
    let args = signatures.messages.get(name).into_iter().flatten().map(|(parameter, expected)| {
        let value = convert::from_system(written["args"].get(&**parameter), expected, signatures);
        let placed = |why| format!("in `{parameter}` of `{name}`, {why}");
        Ok((parameter.clone(), value.map_err(|fault| fault.reworded(placed))?))
    });
    let to = match written.get("to") {
        None => sender.clone(),
        Some(Json::Null) => None,
        Some(Json::String(actor)) if signatures.actors.contains_key(&**actor) => {
            Some(actor.as_str().into())
        }
        Some(other) => {
            return Err(Fault::System(format!("`{name}` goes to {other}, which is no actor")));
        }
    };
    Ok(Message { name: name.into(), to, args: args.collect::<Result<_, _>>()? })
}
