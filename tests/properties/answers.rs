//! Every oracle gives the verdicts of `answers.json`: that of `mbtgen run`, and each generated one.
//!
//! Generated tests depend on no library, so each language compares answers with code of its own. This
//! corpus keeps them alike. A case is a [stored step](../../docs/suite-format.md) with the answer that
//! was `seen` and its `verdict`, in a group that has the settings of the `oracle`. A case is
//! `ill_typed` if no typed driver could give its answer. A new language adds one test here.

use serde::Deserialize;
use serde_json::json;

use crate::emitted::{PYTEST, run_emitted, stored_test, suite, templates};
use mbtgen_core::model::MessageOrder;
use mbtgen_emit::Format;
use mbtgen_suite::compare::Comparer;
use mbtgen_suite::format::{Json, Order, Suite};

#[derive(Deserialize)]
struct Corpus {
    signatures: Json,
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    oracle: Json,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    op: String,
    expect: Json,
    #[serde(flatten)]
    order: MessageOrder,
    seen: Json,
    verdict: Verdict,
    #[serde(default)]
    ill_typed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Pass,
    Fail,
}

fn corpus() -> Corpus {
    serde_json::from_str(include_str!("answers.json")).unwrap()
}

/// Each case is a test of one step, with an operation of its own name, so that a driver needs no state.
fn suite_of(signatures: &Json, group: &Group, answer: fn(&Case) -> &Json) -> Suite {
    let mut operations = json!({});
    let mut tests = Vec::new();
    for case in &group.cases {
        operations[&case.name] = signatures["operations"][&case.op].clone();
        let step = json!({
            "op": case.name, "args": {}, "expect": answer(case),
            "any_order": case.order.runs, "kept_order": case.order.cuts,
        });
        tests.push(stored_test(&case.name, &[step]));
    }
    let mut signatures = signatures.clone();
    signatures["operations"] = operations;
    suite(&signatures, &group.oracle, &tests)
}

/// A runner prints a line for each case, as cargo's does.
fn assert_verdicts(group: &Group, printed: &str) {
    for case in &group.cases {
        let word = match case.verdict {
            Verdict::Pass => "ok",
            Verdict::Fail => "FAILED",
        };
        let line = format!("test {} ... {word}\n", case.name);
        assert!(printed.contains(&line), "{printed}\nlacks the line: {line}");
    }
}

#[test]
fn the_comparer_gives_each_verdict() {
    let Corpus { signatures, groups } = corpus();
    for group in &groups {
        let Suite { head, tests } = suite_of(&signatures, group, |case| &case.expect);
        let comparer = Comparer { signatures: &head.signatures, tolerance: head.oracle.tolerance };
        for (case, test) in group.cases.iter().zip(&tests) {
            let step = &test.steps[0];
            let order = match head.oracle.order {
                Order::Kept => step.order.clone(),
                Order::Any => MessageOrder::any(case.expect["messages"].as_array().unwrap().len()),
            };
            let line = case.seen.to_string().into_bytes();
            let seen = mbtgen_run::answer::object(&line)
                .and_then(|fields| mbtgen_run::answer::read(&head, &step.op, fields, &line).0);
            let verdict = match seen {
                Ok(seen) if comparer.answers(&step.op, &step.expect, &order, &seen) => {
                    Verdict::Pass
                }
                Ok(_) | Err(_) => Verdict::Fail,
            };
            assert_eq!(verdict, case.verdict, "{}", case.name);
        }
    }
}

#[test]
fn generated_rust_gives_each_verdict() {
    // A suite that expects the seen answers has them as Rust, so a template makes the driver of it.
    const DRIVER: &str = "use super::interface::*;
        pub fn start() -> impl Driver {}
        impl Driver for () { {% for method in rust.methods %}
            {{ method.signature }} { {{ rust.tests[loop.index0].steps[0].expected }} }
        {% endfor %} }";
    let templates = templates(&[("driver.rs.tera".to_owned(), DRIVER.to_owned())]);
    let Corpus { signatures, groups } = corpus();
    for mut group in groups {
        group.cases.retain(|case| !case.ill_typed);
        let seen = suite_of(&signatures, &group, |case| &case.seen);
        let mut driver = Vec::new();
        let rendering = templates.prepare(&seen, "x", &[Format::Rust]);
        rendering.render("driver.rs.tera", &mut driver).map_err(|error| error.notes).unwrap();
        let files = [("drivers/s.rs", str::from_utf8(&driver).unwrap())];
        let expected = suite_of(&signatures, &group, |case| &case.expect);
        let script = "rustc --test --edition=2021 x.rs -o tests && RUST_BACKTRACE=0 ./tests";
        assert_verdicts(&group, &run_emitted(&expected, Format::Rust, &files, script).0);
    }
}

#[test]
fn generated_python_gives_each_verdict() {
    const RUNNER: &str = r#"
import json, mbtgen_driver, test_x
SEEN = json.load(open("seen.json", encoding="utf-8"))
mbtgen_driver.Session.answer = lambda _, request: SEEN.get(request.get("op"), {})
for name in SEEN:
    for system in test_x.system():
        try:
            getattr(test_x, "test_" + name)(system)
            print(f"test {name} ... ok")
        except SystemExit as failure:
            print(f"test {name} ... FAILED\n{failure}")
"#;
    let Corpus { signatures, groups } = corpus();
    for group in &groups {
        let seen = Json::from_iter(group.cases.iter().map(|case| (&case.name, case.seen.clone())));
        let seen = seen.to_string();
        let files = [("pytest.py", PYTEST), ("runner.py", RUNNER), ("seen.json", &seen)];
        let suite = suite_of(&signatures, group, |case| &case.expect);
        let script = "python3 -X utf8 runner.py";
        assert_verdicts(group, &run_emitted(&suite, Format::Pytest, &files, script).0);
    }
}
