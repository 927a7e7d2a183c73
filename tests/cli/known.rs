//! `run --known`, on a model that stands in for a system with faults.

use crate::project::{Project, Run};

const SPEC: &str = "system Pair { a : 0..3 = 0  b : 0..3 = 0 }
    operation setA(n : 0..3) { post: a = n }
    operation setB(n : 0..3) { post: b = n }
    query getA : Integer = a
    query getB : Integer = b";
const BOTH: &str = "tests both { pattern: setA(3) ; setB(3) ; getA ; getB }";

fn wrong(spec: &str, attribute: &str) -> String {
    spec.replace(&format!("Integer = {attribute}"), &format!("Integer = {attribute}.min(2)"))
}

fn run(project: &Project, system: &str, flags: &str) -> Run {
    project.write("system.spec", system);
    let driver = "--driver 'mbtgen simulate --spec system.spec'";
    project.shell(&format!("mbtgen run --spec x.spec {driver} --known known.toml {flags}"), "")
}

/// With an entry for `getA`.
fn project() -> Project {
    let project = Project::new(SPEC, BOTH);
    run(&project, &wrong(SPEC, "a"), "--hyp x.hyp --accept 'it stops at \"2\"'")
        .says("added 1 known difference");
    project
}

#[test]
fn a_known_difference_is_reported_apart_and_does_not_fail() {
    let project = project();
    run(&project, &wrong(SPEC, "a"), "--hyp x.hyp --json report.json")
        .exits(0)
        .says("it stops at \"2\"");
    assert!(project.read("report.json").contains("\"known\""));
    // An entry does not hang on the number of its line.
    project.write("x.spec", format!("\n\n{SPEC}"));
    run(&project, &wrong(SPEC, "a"), "--hyp x.hyp").exits(0);
}

#[test]
fn it_hides_no_other_fault_in_the_rest_of_its_test() {
    let system = wrong(&wrong(SPEC, "a"), "b");
    run(&project(), &system, "--hyp x.hyp").exits(1).says("fail: `getB`");
}

#[test]
fn a_walk_goes_on_past_it() {
    let project = project();
    run(&project, &wrong(SPEC, "a"), "--walk 2000 --json report.json").exits(0);
    let report: serde_json::Value = serde_json::from_str(&project.read("report.json")).unwrap();
    assert!(report["summary"]["steps"].as_u64() >= Some(2_000), "{report}");
    run(&project, &wrong(&wrong(SPEC, "a"), "b"), "--walk 2000").exits(1).says("fail: `getB`");
}

#[test]
fn an_entry_that_no_longer_shows_is_pointed_out() {
    run(&project(), SPEC, "--hyp x.hyp").exits(0).says("did not show");
}

#[test]
fn an_entry_needs_its_note() {
    let project = Project::new(SPEC, "");
    project.write("known.toml", "[[known]]\nsummary = 'x'\nnote = ' '\n");
    run(&project, SPEC, "").exits(2).says("this entry has an empty `note`").says("known.toml:1");
}
