//! Calls, answers and what a driver wrote, as a person reads them.

use std::time::Duration;

use super::driver::Request;
use super::{Problem, WrongStep};
use crate::drive::secrets::hidden_in_value;
use mbtgen_core::model::{Name, Start, spelled, spelled_operation};
use mbtgen_suite::format::{Answer, Fields, Json};

/// A longer line is cut.
const LINE_CHARACTERS: usize = 2_000;
const EXCERPT_CHARACTERS: usize = 120;
/// Of a longer history, the middle is left out.
const SHOWN_STEPS: usize = 60;

pub fn call(request: &Request) -> String {
    if *request.op == *Start::NAME {
        return "(start)".to_owned();
    }
    let from = request.from.as_ref().map(|actor| format!(" from {}", spelled(actor)));
    printable(&(applied(&request.op, &request.args, &Json::to_string) + &from.unwrap_or_default()))
}

pub fn answer(answer: &Answer, value: &dyn Fn(&Json) -> String) -> String {
    let Answer::Accepted { messages, result } = answer else {
        let reasons =
            answer.reasons().into_iter().map(|reason| applied(&reason.name, &reason.args, value));
        return match Vec::from_iter(reasons) {
            none if none.is_empty() => "refused".to_owned(),
            reasons => printable(&format!("refused with {}", reasons.join(" or "))),
        };
    };
    let sent = messages.iter().map(|message| {
        let to = message.to.as_ref().map(|actor| format!(" to {}", spelled(actor)));
        format!("sends {}{}", applied(&message.name, &message.args, value), to.unwrap_or_default())
    });
    let returned =
        result.iter().map(|result| format!("returns {}", hidden_in_value(&value(result))));
    match Vec::from_iter(returned.chain(sent)) {
        none if none.is_empty() => "accepted, with no message".to_owned(),
        parts => printable(&parts.join(", ")),
    }
}

/// The answer without its values.
#[derive(PartialEq, Eq)]
pub enum Shape {
    /// With the name of its first reason.
    Refused(Option<Name>),
    /// With the names of its messages. A name that repeats is there once.
    Accepted(Vec<Name>),
}

impl Shape {
    pub fn of(answer: &Answer) -> Self {
        match answer {
            Answer::Refused { reason, .. } => {
                Self::Refused(reason.as_ref().map(|reason| reason.name.clone()))
            }
            Answer::Accepted { messages, .. } => {
                let mut names = Vec::from_iter(messages.iter().map(|message| message.name.clone()));
                names.dedup();
                Self::Accepted(names)
            }
        }
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Refused(None) => out.write_str("refused"),
            Self::Refused(Some(reason)) => write!(out, "refused with {reason}"),
            Self::Accepted(names) => write!(out, "[{}]", names.join(", ")),
        }
    }
}

pub fn applied(name: &Name, args: &Fields<Json>, value: &dyn Fn(&Json) -> String) -> String {
    let named = |(name, json): (&Name, _)| {
        let name = if &**name == "self" { name.to_string() } else { spelled(name) };
        format!("{name}: {}", hidden_in_value(&value(json)))
    };
    match Vec::from_iter(args.iter().map(named)) {
        none if none.is_empty() => spelled_operation(name),
        args => format!("{}({})", spelled_operation(name), args.join(", ")),
    }
}

/// One line, in which nothing can steer a terminal or upset XML.
pub fn printable(text: &str) -> String {
    cut(text, LINE_CHARACTERS)
}

pub fn excerpt(bytes: &[u8]) -> String {
    let start = &bytes[..bytes.len().min(4 * EXCERPT_CHARACTERS + 4)];
    format!("`{}`", cut(String::from_utf8_lossy(start).trim(), EXCERPT_CHARACTERS))
}

fn cut(text: &str, most: usize) -> String {
    let mut line = String::new();
    for c in text.chars().take(most) {
        let is_hidden = c.is_control() && c != '\t'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
        if is_hidden { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line + if text.chars().nth(most).is_some() { "…" } else { "" }
}

pub fn duration(time: Duration) -> String {
    match time.as_millis() {
        whole if whole % 1_000 == 0 => format!("{}s", whole / 1_000),
        milliseconds => format!("{milliseconds}ms"),
    }
}

impl Problem {
    /// The steps, the difference and the driver's last words. It may be empty.
    pub fn details(&self) -> String {
        let numbered = |(index, step): (usize, &String)| format!("{:>8}. {step}", index + 1);
        let mut lines: Vec<_> = self.history.iter().enumerate().map(numbered).collect();
        if lines.len() > SHOWN_STEPS {
            let hidden = SHOWN_STEPS / 2..lines.len() - SHOWN_STEPS / 2;
            lines.splice(hidden.clone(), [format!("          … {} more", hidden.len())]);
        }
        lines.extend(self.timeline.iter().cloned());
        if let Some(WrongStep { call, expected, seen, line, text }) = &self.step {
            lines.push(numbered((self.history.len(), call)));
            let labels = std::iter::once("expected").chain(std::iter::repeat("or"));
            lines.extend(labels.zip(expected).map(|(label, each)| format!("{label:>8}: {each}")));
            lines.push(format!("    seen: {seen}"));
            if !line.is_empty() {
                lines.push(printable(&format!("    spec: {line}: {text}")));
            }
        }
        if !self.handles.is_empty() {
            lines.push(printable(&format!(" handles: {}", self.handles.join(", "))));
        }
        let note = Vec::from_iter(self.note.as_deref());
        let wire = Vec::from_iter(self.wire.iter().map(String::as_str));
        for (label, own) in
            [("wire:", wire), ("stderr:", self.stderr.lines().collect()), ("note:", note)]
        {
            let labels = std::iter::once(label).chain(std::iter::repeat(""));
            lines.extend(labels.zip(own).map(|(label, line)| format!("{label:>9} {line}")));
        }
        lines.join("\n")
    }
}
