//! `mbtgen import`: what the specs of imported models do, and what is refused.

mod graphwalker;
mod mealy;
mod mermaid;
mod openapi;
mod scxml;

use serde_json::{Value as Json, json};

use crate::project::{Project, Run};

fn import(name: &str, text: &str) -> Run {
    let project = Project::empty();
    project.write(name, text);
    project.mbtgen(&["import", name])
}

#[track_caller]
fn spec_of(name: &str, text: &str) -> String {
    import(name, text).exits(0).out
}

#[track_caller]
fn refused(name: &str, text: &str, message: &str) -> Run {
    let run = import(name, text).exits(2).says(message);
    assert_eq!(run.out, "");
    run
}

#[track_caller]
fn answers(spec: &str, requests: impl IntoIterator<Item = Json>) -> Vec<Json> {
    let requests = Vec::from_iter(requests.into_iter().map(|request| request.to_string()));
    let run = Project::new(spec, "").talk(&["simulate", "--spec", "x.spec"], &requests.join("\n"));
    run.exits(0).out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The result of each request, or `refused`.
#[track_caller]
fn results(spec: &str, requests: impl IntoIterator<Item = Json>) -> Vec<String> {
    let result = |answer: &Json| match answer["result"].as_str() {
        Some(result) => result.to_owned(),
        None if answer.get("refused").is_some() => "refused".to_owned(),
        None => answer.to_string(),
    };
    answers(spec, requests).iter().map(result).collect()
}

fn call(operation: &str) -> Json {
    json!({ "op": operation, "args": {} })
}

/// No attribute is set twice, or is read without the `@pre` that it needs.
#[track_caller]
fn assert_posts_are_plain(spec: &str) {
    let run = Project::new(spec, "").mbtgen(&["check", "--spec", "x.spec"]).exits(0);
    for warning in ["is set twice", "is read before"] {
        assert!(!run.err.contains(warning), "{}\n{spec}", run.err);
    }
}

#[test]
fn a_file_of_no_known_format_is_refused() {
    refused("model.txt", "", "does not tell its format");
    refused("model.graphml", "<graphml/>", "convert --input model.graphml --format json");
    Project::empty().mbtgen(&["import", "gone.dot"]).exits(2).says("cannot read `gone.dot`");
    for name in ["empty.dot", "empty.json", "empty.scxml"] {
        refused(name, "", &format!("{name}:1:1"));
    }
}

#[test]
fn deep_nesting_is_refused() {
    let deep = 100_000;
    refused("x.dot", &format!("digraph {}", "{".repeat(deep)), "levels deep");
    refused("x.json", &format!(r#"{{"x": {}"#, "[".repeat(deep)), "recursion limit");
    let states = "<state>".repeat(deep) + &"</state>".repeat(deep);
    refused("x.scxml", &format!("<scxml>{states}</scxml>"), "levels deep");
    for (script, message) in
        [("(", "levels deep"), ("!", "levels deep"), ("1+", "operators"), ("[", "levels deep")]
    {
        let transition = format!("<transition cond='{}1'/>", script.repeat(deep));
        refused("x.scxml", &format!("<scxml><state>{transition}</state></scxml>"), message);
    }
}
