//! `mbtgen drive`, against mocks. `tests/drivers` has the real systems, and the servers that it starts.

#[cfg(unix)]
mod command;
mod file;
mod http;
mod mappings;
mod secrets;
mod standards;

use serde_json::{Value as Json, json};

use crate::project::{Project, Run};

const SPEC: &str = "
system Shop {}
const Limit : Integer = 3
enum Colour { red, darkBlue }
type Item = Tuple(id : Integer, colour : Colour, note : String[0..1])
actor Client {}
objects { ann : Client  bob : Client }
message done
message got(n : Integer, note : String[0..1])
operation say(text : String) from Client {}
operation send(tags : Sequence(String), note : String[0..1], n : Integer, fast : Boolean, prices : Map(String, Integer)) {}
query echo(text : String) : String = text
query number(text : String) : Integer = 0
query items(text : String) : Sequence(Item) = Sequence{}
query rates(text : String) : Map(Integer, Real) = Map{}
";

/// Text that means something to a shell, a URL, a header, JSON or a template.
const AWKWARD: [&str; 9] = [
    "a/../b",
    "?x=1&y#z",
    "%2F+ 100%",
    "a\r\nInjected: 1",
    "{args.text} {{",
    "é 日本",
    "\"'\\",
    "$(echo x); *",
    "...",
];

fn reset() -> Json {
    json!({"reset": {"constants": {"Limit": 3}, "system": {}, "objects": {}}})
}

fn call(op: &str, text: &str) -> Json {
    json!({"op": op, "args": {"text": text}})
}

fn say(from: &str, text: &str) -> Json {
    json!({"op": "say", "from": from, "args": {"text": text}})
}

fn returning(result: impl Into<Json>) -> Json {
    json!({"messages": [], "result": result.into()})
}

fn talk(file: impl AsRef<[u8]>, variables: &[&str], requests: &[Json]) -> Run {
    let project = Project::new(SPEC, "");
    project.write("my drivers/x.toml", file);
    let input: String = requests.iter().map(|request| format!("{request}\n")).collect();
    let command = [env!("CARGO_BIN_EXE_mbtgen"), "drive", "my drivers/x.toml", "--spec", "x.spec"];
    project.run("env", &[variables, &command].concat(), &input)
}

fn lines(run: Run) -> Vec<Json> {
    run.exits(0).out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The answers to these requests, after a reset that works.
#[track_caller]
fn answers(file: &str, requests: &[Json]) -> Vec<Json> {
    let mut answers = lines(talk(file, &[], &[&[reset()], requests].concat()));
    assert_eq!(answers.remove(0), json!({}));
    assert_eq!(answers.len(), requests.len());
    answers
}

/// `kind` is `failed` or `error`.
#[track_caller]
fn assert_is(answer: &Json, kind: &str, words: &str) {
    assert!(answer[kind].as_str().is_some_and(|why| why.contains(words)), "{answer}");
}
