//! Turns what the system did into the protocol's answer, by the first rule that fits.

use super::data::{Data, Table};
use super::http::Stream;
use super::quote::{excerpt, plain};
use super::template::Scope;
use super::value::{self, Condition, Entries, Value};
use super::{Fault, Sender, convert};
use mbtgen_suite::format::{Answer, Fields, Message, Operation, Signatures, Type};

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
    /// Its reason is a table as a message is.
    Refused(Option<Value>),
    Error(Value),
    Unknown(Value),
}

/// A response, or how a command ended.
pub struct Seen {
    pub names: Vec<(&'static str, Data)>,
    pub is_success: bool,
    pub description: String,
    /// The rest of the response, if it is a stream.
    pub stream: Option<Stream>,
}

type Kept = Table;

impl Seen {
    pub fn new(names: Vec<(&'static str, Data)>, is_success: bool, description: String) -> Self {
        Self { names, is_success, description, stream: None }
    }

    /// The names for a body, or for an output.
    pub fn of_text(text: &str) -> Vec<(&'static str, Data)> {
        let mut names =
            vec![("text", text.into()), ("lines", text.lines().map(Data::from).collect())];
        names.extend(Data::parse(text).map(|json| ("json", json)));
        names
    }

    pub fn explain(&self, fault: Fault) -> Fault {
        fault.reworded(|why| format!("{}: {why}", self.description))
    }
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
    let (messages, result) = match &rule.meaning {
        Meaning::Accepted { messages, result } => (messages, result),
        Meaning::Refused(Some(reason)) => {
            let written = reason.data(scope)?.unwrap_or_default();
            let reason = message(&written, (signatures, &signatures.refusals), &None)?;
            return Ok((Answer::refused([reason]), kept));
        }
        Meaning::Refused(None) | Meaning::Error(_) | Meaning::Unknown(_) => {
            return Ok((Answer::refused([]), kept));
        }
    };
    let sent = sent(messages, scope, signatures, sender)?;
    let given = result.as_ref().map(|result| result.data(scope)).transpose()?.flatten();
    let result = operation.result.as_ref().map(|expected| {
        convert::from_system(given.as_ref(), expected, signatures)
            .map_err(|fault| fault.reworded(|why| format!("in the result, {why}")))
    });
    Ok((Answer::Accepted { messages: sent, result: result.transpose()? }, kept))
}

/// The messages for one line or event of a stream.
pub fn judge_part(
    rules: &[Rule],
    seen: &Seen,
    scope: &Scope,
    signatures: &Signatures,
    sender: &Sender,
) -> Result<Vec<Message>, Fault> {
    let (rule, groups) = first_to_fit(rules.iter(), seen, scope)?;
    let Meaning::Accepted { messages, .. } = &rule.meaning else { return Ok(Vec::new()) };
    sent(messages, &scope.with("match", &groups), signatures, sender)
}

fn sent(
    messages: &Value,
    scope: &Scope,
    signatures: &Signatures,
    sender: &Sender,
) -> Result<Vec<Message>, Fault> {
    let mut sent = Vec::new();
    messages.leaves(scope, &mut |leaf, scope| {
        let written = leaf.data(scope)?.unwrap_or_default();
        message(&written, (signatures, &signatures.messages), sender)
            .map(|message| sent.push(message))
    })?;
    Ok(sent)
}

/// Without rules, any success will do.
pub fn judge_reset(rules: &[Rule], seen: &Seen, scope: &Scope) -> Result<((), Kept), Fault> {
    if rules.is_empty() {
        if !seen.is_success {
            return Err(Fault::System("that is no success".to_owned()));
        }
        return Ok(((), Kept::default()));
    }
    let (rule, groups) = first_to_fit(rules.iter(), seen, scope)?;
    Ok(((), value::table(&rule.keep, &scope.with("match", &groups))?))
}

fn first_to_fit<'r>(
    rules: impl Iterator<Item = &'r Rule>,
    seen: &Seen,
    scope: &Scope,
) -> Result<(&'r Rule, Data), Fault> {
    for rule in rules {
        // Otherwise a rule that only looks at the body would pass a crash for an answer.
        if !seen.is_success && rule.condition.places().all(|place| place.name != "status") {
            continue;
        }
        let Some(groups) = rule.condition.test(scope)? else { continue };
        if let Meaning::Error(why) | Meaning::Unknown(why) = &rule.meaning {
            let why = why.text(&scope.with("match", &groups))?;
            let why = why.map(|why| plain(why.joined())).unwrap_or_default();
            return Err(if let Meaning::Error(_) = rule.meaning {
                Fault::Driver(why)
            } else {
                Fault::Lost(why)
            });
        }
        return Ok((rule, groups));
    }
    Err(Fault::System("no rule of `answers` fits that".to_owned()))
}

fn message(
    written: &Data,
    (signatures, declared): (&Signatures, &Fields<Fields<Type>>),
    sender: &Sender,
) -> Result<Message, Fault> {
    let name = &*written.field("name").map(Data::text).unwrap_or_default();
    let args = declared.get(name).into_iter().flatten().map(|(parameter, expected)| {
        let given = written.field("args").and_then(|args| args.field(parameter));
        let value = convert::from_system(given, expected, signatures);
        let placed = |why| format!("in `{parameter}` of `{name}`, {why}");
        Ok((parameter.clone(), value.map_err(|fault| fault.reworded(placed))?))
    });
    let to = match written.field("to") {
        None => sender.clone(),
        Some(Data::Null) => None,
        Some(Data::Text(actor)) if signatures.actors.contains_key(&**actor) => {
            Some(actor.as_str().into())
        }
        Some(other) => {
            let other = excerpt(other);
            return Err(Fault::System(format!("`{name}` goes to {other}, which is no actor")));
        }
    };
    Ok(Message { name: name.into(), to, args: args.collect::<Result<_, _>>()? })
}
