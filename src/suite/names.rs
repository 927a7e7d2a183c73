//! Names tests for what they do. A name depends on the test's own events and decisions, never on
//! its place in the suite or on a line number, so it outlives changes elsewhere in the spec.

use std::sync::Arc;

use heck::ToSnakeCase;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use super::{Step, Test, describe_decisions};
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::{DecisionPath, Model, Value};
pub use mbtgen_core::namespace::Namespace;

/// With `fn `, a fingerprint and `() {`, a name of this length fits a line of 100 columns.
const LONGEST: usize = 82;
const LONGEST_VALUE: usize = 24;

/// What one step adds to a name.
pub struct Label {
    words: String,
    fingerprint: [u8; 32],
}

/// A name that may yet clash with another.
pub struct Draft {
    text: String,
    is_cut: bool,
    fingerprint: u32,
}

impl Label {
    pub fn new(
        model: &Model,
        call: &Call,
        response: &Response,
        decision_path: &DecisionPath,
    ) -> Self {
        let operation = &model[call.operation].name;
        let outcome = match response {
            Response::Accepted(output) => {
                output.messages.first().map(|sent| &*model[sent.message].name)
            }
            Response::Refused(reasons) if let Some(reason) = reasons.first() => {
                Some(&*model[reason.message].name)
            }
            Response::Refused(_) | Response::Unassumed => Some("refused"),
        };
        let words = snake(&format!("{operation} {}", outcome.unwrap_or_default()));
        let identity = format!(
            "{operation}\n{words}\n{}",
            describe_decisions(model, decision_path).join("\n")
        );
        Self {
            words: if words.is_empty() { "step".to_owned() } else { words },
            fingerprint: Sha256::digest(identity).into(),
        }
    }
}

impl Draft {
    /// The values are those that set this test apart from others of its sub-domain.
    pub fn new<'a>(
        model: &Model,
        set: &str,
        valid: bool,
        steps: impl IntoIterator<Item = &'a Arc<Step>>,
        values: &[(String, Value)],
    ) -> Self {
        let labels: Vec<_> = steps.into_iter().map(|step| &step.label).collect();
        let mut identity = Sha256::new_with_prefix(set);
        labels.iter().for_each(|label| identity.update(label.fingerprint));
        let runs = labels.chunk_by(|a, b| a.words == b.words).map(|run| match run.len() {
            1 => run[0].words.clone(),
            count => format!("{}_{count}_times", run[0].words),
        });
        let events = runs.collect::<Vec<_>>();
        let mut start = snake(set);
        let mut end = String::new();
        if !start.starts_with(unicode_ident::is_xid_start) {
            start = snake(&format!("tests {start}"));
        }
        if !valid {
            start += "_invalid";
        }
        for (index, (name, value)) in values.iter().enumerate() {
            identity.update(format!("\n{name} = {}", model.show(value)));
            let link = if index == 0 { "with" } else { "and" };
            let words = snake(&format!("{link} {name} {}", value_words(model, value)));
            end = format!("{end}_{words}");
        }
        // The last events say most about a test, so a long name loses its first ones.
        let mut room = LONGEST.saturating_sub(start.len() + end.len() + 1);
        let fitting = events.iter().rev().take_while(|event| {
            let fits = event.len() <= room;
            room = room.saturating_sub(event.len() + "_then_".len());
            fits
        });
        let dropped = events.len().saturating_sub(fitting.count().max(1));
        let middle = events[dropped..].join("_then_");
        let repeats_set = middle.strip_prefix(&start).is_some_and(|rest| rest.starts_with('_'));
        let mut text = if repeats_set { middle + &end } else { format!("{start}_{middle}{end}") };
        let is_cut = dropped > 0 || text.len() > LONGEST;
        text.truncate(text.floor_char_boundary(LONGEST));
        text.truncate(text.trim_end_matches('_').len());
        Self { text, is_cut, fingerprint: fingerprint(identity) }
    }

    /// Such a test is about all its steps, so a name that has only the last ones says so.
    pub fn for_goals<'a>(
        model: &Model,
        set: &str,
        steps: impl Iterator<Item = &'a Arc<Step>> + Clone,
        recipe: Option<&str>,
    ) -> Self {
        let named = |set: &str| Self::new(model, set, true, steps.clone(), &[]);
        match (named(set), recipe) {
            (whole, Some(recipe)) => {
                let start = Self::new(model, &format!("{set} {recipe}"), true, [], &[]);
                Self { text: start.text, is_cut: true, ..whole }
            }
            (whole, None) if whole.is_cut => named(&format!("{set} ending in")),
            (whole, None) => whole,
        }
    }
}

/// The final name of each test. No two are equal.
pub fn settle(tests: &[Test]) -> Vec<String> {
    let mut names: Vec<_> = tests.iter().map(|test| test.name.text.clone()).collect();
    let marked = |test: &Test, fingerprint: u32| format!("{}_{fingerprint:06x}", test.name.text);
    for (index, clashes) in clashing(&names).into_iter().enumerate() {
        if clashes || tests[index].name.is_cut {
            names[index] = marked(&tests[index], tests[index].name.fingerprint);
        }
    }
    // Alternatives that differ only in their arguments take the same decisions.
    for (index, _) in clashing(&names).into_iter().enumerate().filter(|each| each.1) {
        let identity = Sha256::new_with_prefix(&*tests[index].set);
        let steps = tests[index].steps.iter();
        let identity = steps.fold(identity, |all, step| all.chain_update(&step.event));
        names[index] = marked(&tests[index], fingerprint(identity));
    }
    let mut taken = Namespace::default();
    names.into_iter().map(|name| taken.claim(name, "_")).collect()
}

/// The words of any text, in lower case and joined by `_`. It may be empty, or start with a digit.
pub fn snake(text: &str) -> String {
    let plain: String =
        text.nfkc().map(|c| if unicode_ident::is_xid_continue(c) { c } else { ' ' }).collect();
    plain.to_snake_case().nfc().collect()
}

fn value_words(model: &Model, value: &Value) -> String {
    let mut words = match value {
        Value::Literal(id) => model[*id].name.to_string(),
        Value::String(text) if text.is_empty() => "empty".to_owned(),
        Value::String(text) => text.to_string(),
        Value::Invalid(_)
        | Value::Null
        | Value::Boolean(_)
        | Value::Integer(_)
        | Value::Fraction(_)
        | Value::Object(_)
        | Value::Tuple(_)
        | Value::Collection(_) => model.show(value).replace('-', " minus ").replace('.', " point "),
    };
    words.truncate(words.floor_char_boundary(LONGEST_VALUE));
    words
}

fn clashing(names: &[String]) -> Vec<bool> {
    let mut counts = FxHashMap::<&str, usize>::default();
    names.iter().for_each(|name| *counts.entry(name).or_default() += 1);
    names.iter().map(|name| counts[name.as_str()] > 1).collect()
}

fn fingerprint(identity: Sha256) -> u32 {
    let digest = identity.finalize();
    u32::from_be_bytes([0, digest[0], digest[1], digest[2]])
}
