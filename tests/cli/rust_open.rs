//! The generated Rust passes a system whatever it picks, and fails one that picks what it may not.

use crate::project::{Project, Run};
use crate::rust::{TESTS, assert_clean};

const PICKS: &str = include_str!("../drivers/picks.rs");
const SESSIONS: &str = include_str!("../../examples/sessions/lib.rs");

/// The systems pick at random, so one run proves little, and a fault may show at any of several steps.
fn runs(project: &Project, tests: &str) -> impl Iterator<Item = Run> {
    let again = std::iter::repeat_with(|| project.run(project.path("tests.bin"), &[], ""));
    std::iter::once(project.run_tests(tests)).chain(again).take(100)
}

#[track_caller]
fn always_passes(runs: impl Iterator<Item = Run>) {
    for run in runs {
        assert!(!run.err.contains("inconclusive"), "{}", run.err);
        run.exits(0);
    }
}

#[track_caller]
fn comes_to_fail(runs: impl Iterator<Item = Run>, report: &str) -> Run {
    let mut last = None;
    for run in runs.filter(|run| run.status != Some(0)) {
        if last.insert(run.exits(101)).out.contains(report) {
            break;
        }
    }
    last.expect("no run has failed").says(report)
}

#[track_caller]
fn seeded(source: &str, right: &str, wrong: &str) -> String {
    assert_eq!(source.matches(right).count(), 1, "{right}");
    source.replace(right, wrong)
}

#[test]
fn picks_of_every_kind_are_bound_and_judged() {
    let hypotheses = include_str!("../drivers/picks.hyp");
    let project = Project::new(include_str!("../drivers/picks.spec"), hypotheses);
    project.generate(&[]).exits(0);
    assert_clean(&project);
    let run = |driver: &str| {
        project.write("generated-tests/drivers/picks.rs", driver);
        runs(&project, TESTS)
    };
    always_passes(run(PICKS));
    let faults = [
        ("{letters}-", "{letters}x-", "if: matches("),
        ("as f64 / 7.0", "as f64 / 3.0", ". split()\nexpected"),
        ("Some(between(-9, 9))", "Some(10)", "      or: "),
        ("n / 2", "n.div_euclid(2)", ". numbers()\nexpected"),
        ("Head { colour: self.colour }", "Head { colour: Colour::Red }", ". toss()\nexpected"),
        (".send(Actor::Left, a)", ".emit(a)", ". deal(Left)\nexpected"),
    ];
    for (right, wrong, report) in faults {
        comes_to_fail(run(&seeded(PICKS, right, wrong)), report).says("   where: ");
    }
}

#[test]
fn the_session_tests_fail_on_faulty_banks_only() {
    let project = Project::empty();
    let files = [
        "sessions.rs",
        "sessions/interface.rs",
        "mbtgen_support/oracle.rs",
        "mbtgen_support/open.rs",
    ];
    let files = files.map(|file| format!("generated-tests/{file}"));
    project.copy(&files.each_ref().map(String::as_str));
    project.copy(&["generated-tests/drivers/sessions.rs"]);
    let run = |bank: &str| {
        project.write("examples/sessions/lib.rs", bank);
        runs(&project, &files[0])
    };
    always_passes(run(SESSIONS));
    let faults = [
        ("format!(\"{:016x}\", random())", "format!(\"{:016x}\", 7)", "token1 != token2"),
        ("% (CASES - 1)", "% CASES", "case1 != case2, which is false"),
        ("card[place] == code", "card[0] == code", "expected: sends LoginOk"),
    ];
    for (right, wrong, report) in faults {
        comes_to_fail(run(&seeded(SESSIONS, right, wrong)), report);
    }
}

#[test]
fn a_pick_that_leaves_no_path_is_inconclusive() {
    let spec = "system S { n : Integer = 0 }
        operation pick : 0..1 { post: choose k : 0..1 in n = k and result = k }
        operation use { assume: n = 1 }";
    let project = Project::new(spec, "tests t { pattern: pick ; use }");
    project.generate(&[]).exits(0);
    let driver = "use super::interface::*;
        pub fn start() -> impl Driver {}
        impl Driver for () {
            fn pick(&mut self) -> Answer<i64> { Ok(Reply::returning(0)) }
            fn r#use(&mut self) -> Answer { unreachable!() }
        }";
    project.write("generated-tests/drivers/s.rs", driver);
    project
        .run_tests(TESTS)
        .exits(101)
        .says("t_pick_then_use is inconclusive at step 2")
        .says("system_accepts_use ... FAILED");
}
