//! Calls that overlap or lose their answers: in traces, in tests and in walks.

use serde_json::json;

use crate::project::{Project, suite};
use crate::rust::{SERVE, TESTS, assert_clean};

const COUNTER: &str = "system Counter { n : Integer = 0 }
    operation add : Integer { post: n = n@pre + 1 and result = n }
    query read : Integer = n";
const HALL: &str = "system Hall { taken : Set(Integer) }
    operation book(seat : Integer) {
      pre: taken->excludes(seat) and taken->size() < 5
      post: taken = taken@pre->including(seat)
    }
    query count : Integer = taken->size()";

fn call(id: usize, op: &str) -> String {
    format!("{}\n", json!({"call": id, "op": op}))
}

fn returns(id: usize, result: usize) -> String {
    format!("{}\n", json!({"return": id, "saw": {"result": result}}))
}

#[test]
fn a_trace_holds_if_some_order_explains_it() {
    let project = Project::new(COUNTER, "");
    let judge = |lines: &[String]| project.talk(&["monitor", "--spec=x.spec"], &lines.concat());
    judge(&[call(1, "add"), call(2, "add"), returns(1, 2), returns(2, 1)]).exits(0);
    judge(&[call(1, "add"), call(2, "add"), returns(1, 1), returns(2, 1)])
        .exits(1)
        .says("no order of the calls explains their answers");
    judge(&[call(1, "add"), returns(1, 1), call(2, "read"), returns(2, 0)]).exits(1);
    judge(&[returns(1, 1)]).exits(2).says("no call 1 is under way");
}

#[test]
fn a_call_without_an_answer_takes_effect_late_or_never_but_only_once() {
    let project = Project::new(COUNTER, "");
    let lost = format!("{}\n", json!({"op": "add", "saw": {"unknown": "timeout"}}));
    for first in [lost, call(0, "add")] {
        for (reads, status) in [(&[0, 0][..], 0), (&[0, 1], 0), (&[1, 0], 1), (&[2], 1), (&[], 3)] {
            let rest = String::from_iter(reads.iter().map(|n| call(1, "read") + &returns(1, *n)));
            project.talk(&["monitor", "--spec=x.spec"], &(first.clone() + &rest)).exits(status);
        }
    }
}

#[test]
fn calls_on_different_keys_are_judged_apart() {
    let project = Project::new(include_str!("../../examples/counter/counter.spec"), "");
    // So many calls at once are past the limit of one part.
    let calls = (0..200).map(|id| {
        format!("{}\n", json!({"call": id, "op": "add", "args": {"key": id.to_string()}}))
    });
    let trace = String::from_iter(calls.chain((1..200).map(|id| returns(id, 1))));
    for (result, status) in [(1, 0), (2, 1)] {
        project
            .talk(&["monitor", "--spec=x.spec"], &(trace.clone() + &returns(0, result)))
            .exits(status);
    }
}

#[test]
fn each_of_several_traces_starts_anew() {
    let project = Project::new(COUNTER, "");
    project.write("good", call(1, "add") + &returns(1, 1));
    project.write("bad", call(1, "add") + &returns(1, 2));
    project.mbtgen(&["monitor", "--spec=x.spec", "good", "good"]).exits(0);
    project.mbtgen(&["monitor", "--spec=x.spec", "bad", "good"]).exits(1).says("bad");
}

#[test]
fn a_race_lists_the_answers_of_each_order() {
    let suite = suite(COUNTER, "tests t { pattern: add ; (add & add) ; read }");
    let race = &suite.tests()[0]["race"];
    assert_eq!((&race["start"], &race["clients"]), (&json!(1), &json!([1, 1])));
    let results = |order: usize| {
        [0, 1, 2].map(|step| race["orders"][order]["answers"][step]["expect"]["result"].clone())
    };
    assert_eq!(json!([results(0), results(1)]), json!([[2, 3, 3], [3, 2, 3]]));
}

#[test]
fn races_go_to_the_last_seat_and_the_model_passes_them() {
    let project = Project::new(HALL, "tests t { cover: races }");
    project.generate(&["--emit=json"]).exits(0);
    let suite = project.suite();
    let is_for_the_last_seat = |test: &serde_json::Value| {
        let [first, second] = [4, 5].map(|place| &test["steps"][place]);
        test["race"]["start"] == 4 && second["op"] == "book" && first["args"] != second["args"]
    };
    assert!(suite.tests().iter().any(is_for_the_last_seat));
    let driver = "--driver=mbtgen simulate --spec x.spec";
    for tests in [
        "--suite=generated-tests/x.json",
        "--spec=x.spec --hyp=x.hyp",
        "--spec=x.spec --walk=300 --clients=3",
    ] {
        project.shell(&format!("mbtgen run {tests} '{driver}'"), "").exits(0).says("overlapped");
    }
}

#[test]
fn a_driver_that_cannot_overlap_calls_never_passes_a_race() {
    let project = Project::new(COUNTER, "tests t { pattern: add & add }");
    let run = |driver: &str| {
        project
            .write("driver", format!("while read -r line; do case $line in\n{driver}\nesac; done"));
        project.mbtgen(&["run", "--spec=x.spec", "--hyp=x.hyp", "--driver=sh driver"]).exits(3)
    };
    run(r#"*reset*) echo {} ;; *) echo '{"error": "what?"}' ;;"#).says("cannot make calls at once");
    run(r#"*reset*) echo {} ;;
        *add*) echo '{"together": [[{"result": 1, "start": 1, "end": 2}], [{"result": 2, "start": 3, "end": 4}]]}' ;;
        *) echo '{"together": [[]]}' ;;"#)
    .says("the calls never overlapped");
}

#[test]
fn a_lost_update_of_a_rust_system_shows_in_cargo_test_and_in_run() {
    let driver = r#"use super::interface::*;
        use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
        struct Counter(AtomicI64);
        pub fn start() -> impl Driver { shared::sharing(Counter(0.into())) }
        #[test]
        #[ignore]
        fn never_overlaps() { <shared::races::Threads as shared::races::Scheduler>::repeat(|| false) }
        impl shared::Driver for Counter {
            fn add(&self) -> Answer<i64> {
                let old = self.0.load(SeqCst);
                std::thread::sleep(std::time::Duration::from_micros(200));
                if std::env::var("FAULT").is_ok() { self.0.store(old, SeqCst); }
                Ok(Reply::returning(self.0.fetch_add(1, SeqCst) + 1))
            }
            fn read(&self) -> Answer<i64> { Ok(Reply::returning(self.0.load(SeqCst))) }
        }"#;
    let project = Project::new(COUNTER, "tests t { pattern: add ; (add & add ; read) ; read }");
    project.generate(&[]).exits(0);
    assert_clean(&project);
    project.run_tests(TESTS).exits(101).says("implement `shared::Driver`");
    project.write("generated-tests/drivers/counter.rs", driver);
    project.run_tests(TESTS).exits(0).says("1 passed");
    project.shell("./tests.bin --ignored", "").exits(101).says("no race was tested");
    project.shell("FAULT=1 ./tests.bin", "").exits(101).says("no order of the calls");
    project.run("rustc", &["--edition=2024", "-Dwarnings", SERVE, "-o", "driver"], "").exits(0);
    let run = "mbtgen run --suite generated-tests/x.json --driver ./driver";
    project.shell(run, "").exits(0);
    project.shell(&format!("FAULT=1 {run}"), "").exits(1).says("no order explains");
}

#[test]
fn a_race_that_no_test_can_have_is_explained() {
    for (pattern, status, words) in [
        ("(add & add)*", 2, "a race stands outside repetition"),
        ("(add & add) ; (add & add)", 2, "a test has at most one race"),
        ("add{9} & add{9}", 3, "the orders are more than 720"),
    ] {
        let project = Project::new(COUNTER, &format!("tests t {{ pattern: {pattern} }}"));
        project.generate(&["--emit=json"]).exits(status).says(words);
    }
}

#[test]
fn a_deleted_object_stays_known_while_others_are_made() {
    let spec = "system Fs {}  class File { n : Integer = 0 }
        operation open : File { post: result = new File() }
        operation shut(f : File) { post: delete f }
        operation bump(f : File or deleted) : Integer { pre: f <> null  post: f.n += 1 and result = f.n }";
    let project = Project::new(spec, "");
    let on_file =
        |id: usize, op: &str| format!("{}\n", json!({"call": id, "op": op, "args": {"f": 7}}));
    let start = [
        call(0, "open"),
        returns(0, 7),
        call(1, "open"),
        on_file(2, "bump"),
        on_file(3, "shut"),
        returns(1, 8),
    ];
    let judge = |n| {
        project.talk(
            &["monitor", "--spec=x.spec"],
            &(start.concat() + &returns(2, n) + "{\"return\": 3, \"saw\": {}}"),
        )
    };
    judge(1).exits(0);
    judge(99).exits(1).says("handles: File 1 is 7");
}
