//! `mbtgen monitor`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::Value as Json;

use crate::project::{Project, ROOT, Run};

const SERVER: &str = "system Server {}
operation request(id : Integer)
message response(id : Integer)
statechart C {
  state Idle { on request -> Busy }
  state Busy { after 2s -> Idle / ^response(1) }
}
assertion Reply: whenever request(id) then response(id) within 3s";

const REQUEST: &str = r#""op": "request", "args": {"id": 1}"#;
const ANSWERED: &str = r#""saw": {"messages": [{"name": "response", "args": {"id": 1}}]}"#;

fn monitor(lines: &[String], flags: &[&str]) -> Run {
    let trace = lines.iter().map(|own| format!("{{{own}}}\n")).collect::<String>();
    Project::new(SERVER, "").talk(&[&["monitor", "--spec=x.spec"], flags].concat(), &trace)
}

fn request(at: u64) -> String {
    format!(r#"{REQUEST}, "at": {at}, "saw": {{}}"#)
}

fn wait(ms: u64, saw: &str) -> String {
    format!(r#""op": "elapse", "args": {{"ms": {ms}}}, {saw}"#)
}

#[test]
fn a_message_counts_as_sent_at_its_timers_deadline_unless_the_trace_gives_its_time() {
    monitor(&[request(0), wait(60_000, ANSWERED)], &[]).exits(0).says("holds    Reply");
    monitor(&[request(5), format!(r#""at": 3005, {ANSWERED}"#)], &[]).exits(0);
    let late = monitor(&[request(5), format!(r#""at": 3006, {ANSWERED}"#)], &[]).exits(1);
    late.says("fails    Reply: in line 2, it comes to `Late` at 3005ms, for id = 1")
        .says("holds    the model");
    let with_next_call = format!(r#"{REQUEST}, "at": 9000, {ANSWERED}"#);
    monitor(&[request(0), with_next_call], &[])
        .exits(3)
        .says("holds    the model")
        .says("unknown  Reply: it is still open");
}

#[test]
fn timers_may_show_late_with_any_call_or_at_once_and_a_crash_always_fails() {
    let spec = "system S { delay : Integer = 0 } operation go operation stop operation quick message ring
      statechart C {
        state Idle { on go -> Waiting / choose k : 1..5 in delay = k * 1000  on quick -> Waiting / delay = 0 }
        state Waiting { on stop -> Idle  after delay -> Idle / ^ring() }
      }";
    let ring = r#""messages": [{"name": "ring"}]"#;
    for (first, second, status) in [
        ("go", format!(r#""at": 6000, "op": "go", "saw": {{{ring}}}"#), 0),
        ("go", format!(r#""at": 6000, "op": "stop", "saw": {{"refused": true, {ring}}}"#), 0),
        ("go", format!(r#""at": 999, "op": "go", "saw": {{{ring}}}"#), 1),
        ("quick", format!(r#""at": 0, "saw": {{{ring}}}"#), 0),
        ("go", r#""at": 0, "saw": {"failed": "a crash"}"#.to_owned(), 1),
    ] {
        let trace = format!("{{\"op\": \"{first}\", \"saw\": {{}}}}\n{{{second}}}");
        Project::new(spec, "").talk(&["monitor", "--spec=x.spec"], &trace).exits(status);
    }
}

#[test]
fn assertions_go_on_once_the_model_has_failed() {
    let silent = wait(2_500, r#""saw": {}"#);
    let run = monitor(&[request(0), silent.clone(), silent.clone()], &[]).exits(1);
    run.says("fails    the model: in line 2")
        .says("the model has it with [response(1)]")
        .says("fails    Reply: in line 3");
    monitor(&[request(0), silent.clone(), wait(100, ANSWERED)], &[])
        .exits(1)
        .says("holds    Reply");
    monitor(&[request(0), silent, wait(9_000, ANSWERED)], &[])
        .exits(1)
        .says("unknown  Reply: in line 3, it is not known when");
}

#[test]
fn a_trace_that_shows_nothing_is_not_green() {
    monitor(&[], &[]).exits(3).says("the trace has no step");
    monitor(&[wait(5, r#""saw": {}"#)], &[]).exits(0).says("vacuous");
    monitor(&[request(0), r#""reset": {}"#.to_owned(), request(0), wait(2_000, ANSWERED)], &[])
        .exits(3)
        .says("holds    the model");
    monitor(
        &[request(1_700_000_000_000), format!(r#""at": 1700000009000, {ANSWERED}"#)],
        &["--relative"],
    )
    .exits(1)
    .says("`Late` at 3s");
}

#[test]
fn a_bad_line_is_named_by_its_number() {
    for (line, why) in [
        (r#""op": "requst", "saw": {}"#, "did you mean `request`?"),
        (r#""op": "request", "args": {"id": "x"}, "saw": {}"#, "in the argument `id`"),
        (REQUEST, "it has no `saw`"),
        (r#""at": 4"#, "`at` is 4, but the time is 7 already"),
        (r#""at": "soon""#, "neither a number from 0 up nor a time"),
        (r#""op": "elapse", "args": {"ms": 0}"#, "at least 1 millisecond"),
        (r#""at": 9, "saw": {"messages": [{"name": "other"}]}"#, "`other`"),
        (r#""at": 9, "opp": "request", "args": {}"#, "it has no `op`"),
        (r#""at": 9, "saw": {"refused": true}"#, "but no `op`"),
        ("oops", "which is not JSON"),
    ] {
        monitor(&[request(7), line.to_owned()], &[]).exits(2).says("standard input:2: ").says(why);
    }
}

#[test]
fn the_trace_of_the_manual_is_judged_however_it_is_saved() {
    let trace = include_str!("../../docs/monitor.md")
        .split("```")
        .nth(1)
        .unwrap()
        .trim_start_matches("json\n");
    let (project, spec) = (Project::empty(), format!("--spec={ROOT}/specs/circuit_breaker.spec"));
    project.write("trace.jsonl", format!("\u{feff}{}\r\n", trace.replace('\n', "\r\n")));
    project
        .mbtgen(&["monitor", &spec, "trace.jsonl", "--json=out.json"])
        .exits(0)
        .says("judged 4 steps");
    let wide = "\u{feff}".encode_utf16().chain(trace.encode_utf16()).flat_map(u16::to_le_bytes);
    project.write("wide.jsonl", Vec::from_iter(wide));
    project.mbtgen(&["monitor", &spec, "wide.jsonl"]).exits(0).says("judged 4 steps");
    let report: Json = serde_json::from_str(&project.read("out.json")).unwrap();
    assert_eq!(
        (&report["results"][1]["verdict"], &report["results"][1]["vacuous"]),
        (&"holds".into(), &true.into())
    );
    project
        .mbtgen(&["monitor", &spec, "trace.jsonl", "--json=trace.jsonl"])
        .exits(2)
        .says("named twice");
}

#[test]
fn a_failure_is_told_while_the_pipe_is_still_open() {
    let project = Project::new(SERVER, "");
    let mut command = Command::new(env!("CARGO_BIN_EXE_mbtgen"));
    command.args(["monitor", "--spec"]).arg(project.path("x.spec"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut first) = (child.stdin.take().unwrap(), String::new());
    writeln!(input, r#"{{{REQUEST}, "saw": {{"refused": true}}}}"#).unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut first).unwrap();
    assert!(first.starts_with("fails    the model: in line 1"), "{first}");
    drop(input);
    assert_eq!(child.wait().unwrap().code(), Some(1));
}
