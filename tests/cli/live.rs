//! Internal actions, the real clock and a start that is not known. `tests/drivers/test_live.py` has real systems.

use serde_json::{Value as Json, json};

use crate::project::{Project, Run, suite};

const JOBS: &str = include_str!("../../examples/jobs/jobs.spec");
const CACHE: &str = "system Cache { until : Integer = 0 }
    operation put { post: until = now + 1s }
    query has : Boolean = now < until";
const REAL: &str = "oracle { clock: real  slack: 40ms }";
const TICKETS: &str = "system Tickets { last : Integer = choose where last >= 5 }
    operation take : Integer { post: last += 1 and result = last }
    query peek : Integer = last";

fn monitor(project: &Project, flags: &[&str], lines: &[Json]) -> Run {
    let trace = String::from_iter(lines.iter().map(|line| format!("{line}\n")));
    project.talk(&[&["monitor", "--spec=x.spec", "--hyp=x.hyp"], flags].concat(), &trace)
}

fn step(at: impl Into<Json>, op: &str, result: impl Into<Json>) -> Json {
    let (at, result) = (at.into(), result.into());
    let args =
        if ["submit", "cancel", "status"].contains(&op) { json!({"id": 2}) } else { json!({}) };
    json!({"at": at, "op": op, "args": args, "saw": {"messages": [], "result": result}})
}

#[test]
fn an_internal_action_comes_at_any_time_until_its_deadline_and_once() {
    let project = Project::new(JOBS, "oracle { slack: 10ms }");
    for (later, status) in [
        (vec![step(1, "status", "done"), step(2, "sum", 2)], 0),
        (vec![step(290, "status", "queued"), step(291, "sum", 2)], 0),
        (vec![step(400, "status", "queued")], 1),
        (vec![step(1, "status", "done"), step(2, "status", "queued")], 1),
        (vec![step(400, "sum", 4)], 1),
        (vec![step(5, "cancel", ()), step(900, "sum", 0)], 0),
        (vec![step(5, "cancel", ()), step(900, "sum", 2)], 1),
    ] {
        monitor(&project, &[], &[vec![step(0, "submit", ())], later].concat()).exits(status);
    }
    monitor(&project, &[], &[json!({"op": "finish", "args": {"id": 1}, "saw": {}})])
        .exits(2)
        .says("`finish` is no call");
}

#[test]
fn a_notification_comes_with_any_later_answer_but_once() {
    let spec = "system Post { letters : 0..9 = 0 }
        message delivered
        operation send { assume: letters < 9  post: letters += 1 }
        internal deliver { pre: letters > 0  post: letters -= 1 and ^delivered() }
        query ping : Boolean = true";
    let project = Project::new(spec, "oracle {}");
    let ping = |count| json!({"op": "ping", "saw": {"result": true, "messages": vec![json!({"name": "delivered"}); count]}});
    let send = json!({"op": "send", "saw": {"messages": []}});
    monitor(&project, &[], &[send.clone(), ping(0), ping(1), ping(0)]).exits(0);
    monitor(&project, &[], &[send.clone(), ping(1), ping(1)]).exits(1);
    monitor(&project, &[], &[ping(1), send]).exits(1);
}

#[test]
fn an_answer_may_bring_an_old_notification_with_the_one_that_it_causes() {
    let spec = "system Post { letters : 0..9 = 0 }
        message delivered
        operation send { assume: letters < 9  post: letters += 1 }
        internal deliver { within: 100ms  pre: letters > 0  post: letters -= 1 and ^delivered() }";
    let project = Project::new(spec, "oracle { delivery: 100ms }");
    let send = |at: i32, count| json!({"at": at, "op": "send", "saw": {"messages": vec![json!({"name": "delivered"}); count]}});
    for (count, status) in [(0, 1), (1, 0), (2, 0), (3, 1)] {
        monitor(&project, &[], &[send(0, 0), send(5_000, count)]).exits(status);
    }
}

#[test]
fn notifications_that_never_come_are_refuted_however_they_might_have_been_spaced() {
    let spec = "system Post { letters : Integer = 0 }
        message delivered
        operation send { post: letters += 1 }
        internal deliver { within: 1s  pre: letters > 0  post: letters -= 1 and ^delivered() }
        query ping : Boolean = true";
    let sends = (0..10).map(|at| step(at, "send", ()));
    let lines = Vec::from_iter(sends.chain((1..60).map(|turn| step(50 * turn, "ping", true))));
    monitor(&Project::new(spec, "oracle { delivery: 1s }"), &[], &lines).exits(1);
}

#[test]
fn on_the_real_clock_either_answer_is_right_within_the_slack() {
    let project = Project::new(CACHE, REAL);
    for (at, has, status) in
        [(800, true, 0), (800, false, 1), (1_020, true, 0), (980, false, 0), (1_200, true, 1)]
    {
        monitor(&project, &[], &[step(0, "put", ()), step(at, "has", has)]).exits(status);
    }
    // What has expired stays so.
    monitor(&project, &[], &[step(0, "put", ()), step(990, "has", false), step(995, "has", true)])
        .exits(1);
}

#[test]
fn a_trace_has_its_times_as_logs_write_them() {
    let project = Project::new(CACHE, "oracle {}");
    for (flags, [put, before, after]) in [
        (&[][..], [json!(0.25), json!(999.5), json!("1000.75")]),
        (&["--unit=s"], [json!(0.001), json!(1.0), json!(1.001)]),
        (
            &["--unit=ns", "--relative"],
            [
                json!(1_700_000_000_000_000_000u64),
                json!(1_700_000_000_999_000_000u64),
                json!(1_700_000_001_000_000_000u64),
            ],
        ),
        (
            &[],
            [
                json!("2026-12-31T23:59:59.500Z"),
                json!("2027-01-01 01:00:00.499+01:00"),
                json!("2027-01-01T00:00:00.500000Z"),
            ],
        ),
    ] {
        let first = step(put, "put", ());
        monitor(
            &project,
            flags,
            &[first.clone(), step(before.clone(), "has", true), step(after, "has", false)],
        )
        .exits(0);
        monitor(&project, flags, &[first, step(before, "has", false)]).exits(1);
    }
    monitor(&project, &[], &[step("yesterday", "put", ())])
        .exits(2)
        .says("neither a number from 0 up nor a time");
}

#[test]
fn the_system_may_start_with_any_value_that_the_spec_allows() {
    let project = Project::new(TICKETS, "oracle {}");
    let takes = |all: &[i32]| {
        Vec::from_iter(all.iter().map(|n| json!({"op": "take", "saw": {"result": n}})))
    };
    monitor(&project, &[], &takes(&[71, 72])).exits(0);
    monitor(&project, &[], &takes(&[71, 73])).exits(1);
    monitor(&project, &[], &takes(&[5])).exits(1);
}

#[cfg(unix)]
#[test]
fn a_run_finds_out_the_start_and_judges_by_it() {
    let project = Project::new(TICKETS, "");
    let known = TICKETS.replace("choose where last >= 5", "40");
    for (system, status) in
        [(known.clone(), 0), (known.replace("+= 1", "+= 2"), 1), (known.replace("40", "4"), 1)]
    {
        project.write("system.spec", system);
        for flags in ["", "--walk 100"] {
            let command = format!(
                "mbtgen run --spec x.spec --driver 'mbtgen simulate --spec system.spec' {flags}"
            );
            project.shell(&command, "").exits(status);
        }
    }
}

#[test]
fn verify_covers_internal_actions_and_every_start() {
    let verify = |spec: String| Project::new(&spec, "").mbtgen(&["verify", "--spec=x.spec"]);
    verify(format!("{JOBS}\nproperty idle: always total = 0")).exits(1).says("finish");
    verify(format!("{JOBS}\nproperty grows: always total >= 0")).exits(0);
    verify(format!("{TICKETS}\nproperty high: always last >= 5")).exits(0);
    verify(format!("{TICKETS}\nproperty higher: always last >= 6")).exits(1);
}

#[test]
fn a_suite_marks_what_no_driver_is_sent() {
    let jobs = suite(JOBS, "tests t { pattern: submit(1) ; finish(1) ; sum }").0;
    assert_eq!(jobs["format"], "mbtgen-suite/2");
    let finish = &jobs["signatures"]["operations"]["finish"];
    assert_eq!((&finish["unsent"], &finish["within_ms"]), (&json!("internal"), &json!(300)));
}

#[test]
fn tests_stand_outside_the_slack_and_generating_says_how_long_they_sleep() {
    let project = Project::new(CACHE, REAL);
    project.generate(&["--emit=json"]).exits(0).says("the tests sleep for");
    // The time from a `put` to each later `has`.
    let mut waits = Vec::new();
    for test in project.suite().tests() {
        let mut since = None;
        for step in test["steps"].as_array().unwrap() {
            match step["op"].as_str().unwrap() {
                "put" => since = Some(0),
                "elapse" => since = since.map(|ms| ms + step["args"]["ms"].as_i64().unwrap()),
                _ => waits.extend(since),
            }
        }
    }
    assert!(waits.iter().all(|wait| (wait - 1_000).abs() > 40), "{waits:?}");
    assert!(waits.iter().any(|wait| (800..1_000).contains(wait)), "{waits:?}");
    assert!(waits.iter().any(|wait| (1_000..1_200).contains(wait)), "{waits:?}");
}

#[test]
fn a_wait_that_the_pattern_spells_out_stays() {
    let suite = suite(CACHE, &format!("{REAL} tests t {{ pattern: put ; elapse(990) ; has }}"));
    assert_eq!(suite.integers("ms"), [990]);
}

#[test]
fn a_line_of_a_time_alone_says_that_nothing_more_has_come() {
    let spec = "system Door {} message alarm operation open
        statechart Chart { state Shut { on open -> Open } state Open { after 150ms / ^alarm() } }";
    let project = Project::new(spec, "oracle { clock: real  slack: 20ms  delivery: 200ms }");
    let by = |at: i32, count| json!({"at": at, "saw": {"messages": vec![json!({"name": "alarm"}); count]}});
    for (later, status) in [(by(300, 0), 0), (by(9_000, 0), 1), (by(9_000, 1), 0), (by(50, 1), 1)] {
        monitor(&project, &[], &[step(0, "open", ()), later]).exits(status);
    }
}

#[test]
fn generated_code_says_that_it_cannot_judge() {
    for target in ["--emit=rust", "--emit=pytest"] {
        Project::new(JOBS, "tests t { pattern: submit(1) ; finish(1) }")
            .generate(&[target])
            .says("generated code cannot judge internal actions");
    }
}

#[test]
fn a_wrong_internal_action_is_explained() {
    for (action, message) in [
        ("internal a : Integer { post: result = 1 }", "an internal action has no result"),
        (
            "internal a(k : Integer) { post: n = k }",
            "the values of `k` for which this action is enabled cannot be listed",
        ),
        ("refusal no internal a { pre: n > 0 else no }", "an internal action is never refused"),
        ("operation a { within: 1s }", "only an internal action has a `within`"),
    ] {
        Project::new(&format!("system S {{ n : Integer = 0 }} {action}"), "")
            .mbtgen(&["check", "--spec=x.spec"])
            .exits(2)
            .says(message);
    }
}
