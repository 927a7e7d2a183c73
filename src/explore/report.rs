//! The words for what went wrong.

use crate::loaded::Loaded;
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::Model;
use mbtgen_core::source::Span;
use mbtgen_suite::shown::shown_by;
use mbtgen_suite::{Step, describe_call, describe_response, line_name, line_text, regression};
use mbtgen_walk::trial::{Failure, Seen};

pub fn failure(loaded: &Loaded, Failure { calls, answers, expected, seen }: &Failure) -> String {
    let model = &loaded.model;
    let last = &calls[calls.len() - 1];
    let operation = &model[last.operation];
    let mut report = "the system differs from its spec\n".to_owned();
    for (place, (call, answer)) in calls.iter().zip(answers).enumerate() {
        report += &format!(
            "{:>8}. {}: {}\n",
            place + 1,
            describe_call(model, call),
            described(model, call, answer)
        );
    }
    report += &format!("{:>8}. {}\n", calls.len(), describe_call(model, last));
    let mut source = operation.span;
    let mut wanted = "what the spec lets the system pick".to_owned();
    if let Some(step) = expected {
        wanted = described(model, last, &step.response);
        if model.has_picks() {
            wanted += ", or what else the spec lets the system pick";
        }
        source = Step::new(model, last.clone(), step.response.clone(), step.decision_path.clone())
            .source(model);
    }
    let seen = match seen {
        Seen::Answer(answer) => described(model, last, answer),
        Seen::NoAnswer(how) => how.clone(),
        Seen::Breach(answer, assertion, how) => {
            let assertion = &model.claims.assertions[*assertion];
            (wanted, source) =
                (format!("an answer that keeps `{}`", assertion.name), assertion.span);
            format!("{}; {how}", described(model, last, answer))
        }
    };
    report +=
        &format!("expected: {wanted}\n    seen: {seen}\n    spec: {}\n", quoted(loaded, source));
    report + &test_to_paste(model, calls)
}

pub fn hang(loaded: &Loaded, calls: &[Call], seed: u64) -> String {
    let model = &loaded.model;
    let mut report = "the system hangs\n".to_owned();
    for (place, call) in calls.iter().enumerate() {
        report += &format!("{:>8}. {}\n", place + 1, describe_call(model, call));
    }
    let what = if calls.is_empty() { "no new system" } else { "nothing" };
    report += &format!(
        "    seen: {what} within {} ms, the `timeout` of the oracle\n",
        grouped(loaded.rules().timeout_ms)
    );
    report + &test_to_paste(model, calls) + &format!("\nMBTGEN_SEED={seed} repeats it")
}

pub fn origin(seed: u64, step: u64) -> String {
    format!("\nfound at step {step}; MBTGEN_SEED={seed} repeats it")
}

pub fn failed_reset(how: &str) -> String {
    format!("the system could not be started or dropped: {how}")
}

pub fn spec_fault(loaded: &Loaded, fault: Diagnostic, calls: &[Call]) -> String {
    let diagnostic = fault.note(shown_by(&loaded.model, calls));
    format!("the spec has a fault\n{}", diagnostic.render_plainly(&loaded.sources))
}

pub fn unexplained(loaded: &Loaded, call: &Call) -> String {
    format!(
        "inconclusive: no pick was found that explains the answer to {}, and there are too many to try all\n\
         `mbtgen run --walk` judges such answers with its solver",
        describe_call(&loaded.model, call)
    )
}

/// The operation is that of the last call.
pub fn never_accepted(loaded: &Loaded, way: &[Call]) -> String {
    let model = &loaded.model;
    let name = way.last().map_or("", |call| &model[call.operation].name);
    let calls = Vec::from_iter(way.iter().map(|call| describe_call(model, call)));
    format!(
        "inconclusive: the system never accepted `{name}`, so what it does then is not tested\n\
         each answer was allowed, but its picks also kept it off this way there: {}",
        calls.join(" ; ")
    )
}

fn test_to_paste(model: &Model, calls: &[Call]) -> String {
    let Some(last) = calls.last() else { return String::new() };
    let name = format!("regression {}", model[last.operation].name);
    match regression::block(model, &name, "Found by exploring.", (calls, None)) {
        Some((_, block)) => format!("\nto keep it as a test, add this to a .hyp file:\n\n{block}"),
        None => String::new(),
    }
}

pub fn described(model: &Model, call: &Call, answer: &Response) -> String {
    let words = describe_response(model, call, answer);
    match words.strip_prefix(" with []") {
        Some("") => "accepted, with no message".to_owned(),
        Some(result) => result.trim_start().to_owned(),
        None => words.trim_start().replacen("with [", "sends [", 1),
    }
}

fn quoted(loaded: &Loaded, span: Span) -> String {
    format!("{}: {}", line_name(&loaded.sources, span), line_text(&loaded.sources, span))
}
