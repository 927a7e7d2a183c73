//! `mbtgen run`. The systems are specs too, served by `mbtgen simulate`.

use serde_json::Value as Json;

use crate::project::{Project, Run};

pub const LOCK: &str = "
system Lock { misses : Integer = 0  total : Integer = 0 }
message denied
message locked
message paid(total : Integer)
operation open(code : Integer) {
  pre: misses < 3
  post:
    if code = 4711 then
      misses = 0
    elsif misses@pre = 2 then
      misses = 3 and ^locked()
    else
      misses += 1 and ^denied()
    endif
}
operation pay(amount : Integer) { pre: amount > 0  post: total += amount and ^paid(total) }
query sum : Integer = total
";
const SHORT: &str = "tests t { regularity: length <= 4 }";

/// Runs the project's tests on a system that this spec describes.
pub fn against(project: &Project, system: &str, flags: &[&str]) -> Run {
    project.write("system.spec", system);
    let driver = format!("'{}' simulate --spec system.spec", env!("CARGO_BIN_EXE_mbtgen"));
    let inputs: &[_] = match flags.contains(&"--suite") {
        true => &[],
        false => &["--spec", "x.spec", "--hyp", "x.hyp"],
    };
    project.mbtgen(&[&["run", "--driver", &driver, "--json", "run.json"], inputs, flags].concat())
}

pub fn report(project: &Project) -> Json {
    serde_json::from_str(&project.read("run.json")).unwrap()
}

fn names(project: &Project) -> Vec<String> {
    let tests = report(project)["tests"].as_array().unwrap().clone();
    tests.iter().map(|test| test["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_correct_system_passes_and_the_report_records_the_environment() {
    let project = Project::new(LOCK, SHORT);
    against(&project, LOCK, &["--seed", "7"]).exits(0).says("0 failed, 0 inconclusive");
    project.generate(&["--emit", "json"]).exits(0);
    let (report, suite) = (report(&project), project.suite());
    assert_eq!(names(&project), suite.each("name"));
    assert_eq!(report["environment"]["spec_sha256"], suite.0["environment"]["spec_sha256"]);
    assert_eq!(report["environment"]["seed"], 7);
    assert!(report["environment"]["driver"].as_str().unwrap().contains("simulate"));
    assert!(report["environment"]["z3"].as_str().unwrap().contains('.'));
}

#[test]
fn failures_of_one_cause_are_shown_once_and_shrunk() {
    let project = Project::new(LOCK, "tests t { regularity: length = 4 }");
    let run = against(&project, &LOCK.replace("misses@pre = 2", "misses@pre = 3"), &[]).exits(1);
    insta::assert_snapshot!(run.out);
}

#[test]
fn arguments_shrink_to_the_border_of_the_fault() {
    let project =
        Project::new(LOCK, "tests t { pattern: open(9) ; pay(70000) ; open(4711) ; pay(900000) }");
    let faulty = LOCK.replace("total += amount", "total += amount.min(123456)");
    against(&project, &faulty, &[])
        .exits(1)
        .says("1. pay(amount: 123457)")
        .says("shrunk: from 4 steps");
    against(&project, &faulty, &["--no-shrink"]).exits(1).says("4. pay(amount: 900000)");
}

#[test]
fn two_faults_are_two_causes() {
    let project = Project::new(LOCK, SHORT);
    let faulty = LOCK.replace("^paid(total)", "^paid(amount)").replace("^locked()", "^denied()");
    against(&project, &faulty, &[])
        .exits(1)
        .says("`pay` answers with a wrong value")
        .says("`open` sends the wrong messages");
    assert_eq!(report(&project)["causes"].as_array().unwrap().len(), 2);
}

#[test]
fn a_saved_regression_fails_until_the_system_is_mended() {
    let project = Project::new(LOCK, &format!("{SHORT} oracle {{ timeout: 20s  ignore: denied }}"));
    let faulty = LOCK.replace("^paid(total)", "^paid(amount)");
    against(&project, &faulty, &["--save", "kept.hyp"]).exits(1).says("added 1 regression");
    against(&project, &faulty, &["--save", "kept.hyp"])
        .exits(1)
        .says("has these regressions already");
    let first = project.read("kept.hyp");
    against(&project, &LOCK.replace("^locked()", "true"), &["--save", "kept.hyp"]).exits(1);
    assert!(project.read("kept.hyp").starts_with(&first));
    insta::assert_snapshot!(project.read("kept.hyp"));
    project.write("x.hyp", project.read("kept.hyp"));
    against(&project, &faulty, &[]).exits(1).says("1 passed, 1 failed");
    against(&project, LOCK, &[]).exits(0).says("2 tests");
}

#[test]
fn a_saved_suite_runs_without_its_spec_and_shrinks_with_it() {
    let (project, suite) = (
        Project::new(LOCK, "tests t { pattern: sum ; pay(5) ; pay(6) }"),
        "generated-tests/x.json",
    );
    project.generate(&["--emit", "json"]).exits(0);
    let faulty = LOCK.replace("^paid(total)", "^paid(amount)");
    against(&project, LOCK, &["--suite", suite]).exits(0);
    against(&project, &faulty, &["--suite", suite])
        .exits(1)
        .says("3. pay(amount: 6)")
        .says("x.spec:17: ");
    against(&project, &faulty, &["--suite", suite, "--spec", "x.spec"])
        .exits(1)
        .says("2. pay(amount: 1)");
    let whole = project.read(suite);
    for (old, new, message) in [
        ("mbtgen-suite/1", "mbtgen-suite/9", "this mbtgen reads"),
        ("\"op\":\"sum\"", "\"op\":\"all\"", "step 1 of"),
        (
            "\"op\":\"sum\"",
            "\"op\":\"sum\",\"open\":{\"needs\":[\"var\",\"x1\"]}",
            "`x1` is not bound",
        ),
        ("\"op\":\"sum\"", "\"op\":\"sum\",\"open\":{\"if\":[\"+\",1]}", "wrong operands"),
        ("\"op\":\"sum\"", "\"op\":7", "at line"),
    ] {
        project.write("edited.json", whole.replace(old, new));
        against(&project, LOCK, &["--suite", "edited.json"]).exits(2).says(message);
    }
}

#[test]
fn shards_and_jobs_run_each_test_once() {
    let project = Project::new(LOCK, SHORT);
    against(&project, LOCK, &[]).exits(0);
    let mut all = names(&project);
    against(&project, LOCK, &["--jobs", "3"]).exits(0);
    assert_eq!(names(&project), all);
    let shards = ["1/3", "2/3", "3/3"].map(|shard| {
        against(&project, LOCK, &["--shard", shard]).exits(0);
        names(&project)
    });
    let mut together = shards.concat();
    together.sort();
    all.sort();
    assert_eq!(together, all);
    against(&project, LOCK, &["--filter", "locked"]).exits(0);
    all.retain(|name| name.contains("locked"));
    assert_eq!(names(&project).len(), all.len());
    against(&project, LOCK, &["--shard", "0/3"]).exits(2).says("K from 1 to N");
}

#[test]
fn a_run_of_no_test_is_no_pass() {
    let project = Project::new(LOCK, "tests t { pattern: sum }");
    against(&project, LOCK, &["--filter", "nothing"]).exits(3).says("no test ran");
    against(&project, LOCK, &["--shard", "2/2"]).exits(3).says("no test ran");
    project.write("x.hyp", "tests t { pattern: pay(0) } tests u { pattern: sum }");
    against(&project, LOCK, &[]).exits(3).says("yields no test");
}

#[test]
fn fail_fast_leaves_the_rest_inconclusive() {
    let project = Project::new(LOCK, SHORT);
    let faulty = LOCK.replace("^denied()", "true");
    against(&project, &faulty, &["--fail-fast"])
        .exits(1)
        .says(" 1 failed")
        .says("an earlier test failed");
}

#[test]
fn the_oracle_block_says_what_counts() {
    let spec = "system S {} message a message b(x : Real) message log operation f { post: ^a() and ^log() and ^b(1 / 3) }";
    let system =
        spec.replace("^a() and ^log() and ^b(1 / 3)", "^b(0.333) and ^a() and ^log() and ^log()");
    let clauses = ["tolerance: 0.001", "order: any", "ignore: log"];
    for left_out in 0..=3 {
        let kept = clauses.iter().enumerate().filter(|each| each.0 != left_out).map(|each| *each.1);
        let project = Project::new(
            spec,
            &format!("tests t {{ pattern: f }} oracle {{ {} }}", Vec::from_iter(kept).join(" ")),
        );
        project.generate(&["--emit", "json"]).exits(0);
        for flags in [&[][..], &["--suite", "generated-tests/x.json"], &["--walk", "3"]] {
            against(&project, &system, flags).exits(i32::from(left_out < 3));
        }
    }
}

#[test]
fn a_mutant_that_only_an_ignored_message_shows_is_not_covered() {
    let spec =
        "system S {} message log(x : Integer) operation f(x : Integer) { post: ^log(x + 1) }";
    let covered = |hypotheses: &str| {
        let goals = crate::project::suite(spec, hypotheses).0["goals"].as_array().unwrap().clone();
        goals.iter().filter(|goal| goal["kind"] == "mutants" && goal["status"] == "covered").count()
    };
    assert!(covered("oracle { timeout: 1s }") > 0);
    assert_eq!(covered("oracle { ignore: log }"), 0);
}

#[test]
fn mistakes_in_the_oracle_block_are_placed() {
    let hypotheses = "oracle {\n timeout: 0s\n late: never\n tolerance: -1\n order: any\n order: kept\n ignore: denid\n}\noracle { timeout: 30 }";
    insta::assert_snapshot!(Project::new(LOCK, hypotheses).generate(&[]).exits(2).err);
}

#[test]
fn reports_keep_any_text_as_text_and_replace_no_input() {
    let spec = "system S {} query text : String = '</failure>&]]>\\u{1b}[2J'";
    let project = Project::new(spec, "tests t { pattern: text }");
    let run =
        against(&project, "system S {} query text : String = ''", &["--junit", "out/run.xml"])
            .exits(1);
    let xml = project.read("out/run.xml");
    assert!(
        xml.contains("&lt;/failure&gt;&amp;]]&gt;") && xml.matches("</failure>").count() == 1,
        "{xml}"
    );
    assert!(xml.contains("name=\"spec_sha256\"") && !(xml + &run.out).contains('\u{1b}'));
    project.generate(&["--emit", "json"]).exits(0);
    for path in ["x.spec", "./run.json", "generated-tests/x.json", "generated-tests"] {
        against(&project, spec, &["--junit", path]).exits(2).says("a file of its own");
    }
    assert_eq!(project.read("x.spec"), spec);
}

#[test]
fn a_walk_replays_from_its_seed() {
    let project = Project::new(LOCK, "oracle {}");
    let logged = |seed: &str| {
        let driver = format!("tee log | '{}' simulate --spec x.spec", env!("CARGO_BIN_EXE_mbtgen"));
        project
            .mbtgen(&[
                "run", "--spec", "x.spec", "--walk", "500", "--seed", seed, "--driver", &driver,
            ])
            .exits(0)
            .says("500 steps");
        project.read("log")
    };
    assert_eq!(logged("1"), logged("1"));
    assert_ne!(logged("1"), logged("2"));
    against(&project, LOCK, &["--walk", "101", "--jobs", "2", "--shard", "1/2"])
        .exits(0)
        .says(" 51 steps");
}

#[test]
fn a_walk_gets_past_narrow_guards_and_long_counts() {
    let spec = "
system S { key : Integer = 90210  level : Integer = 0 }
message up
message top
operation unlock(x : Integer, text : String) {
  pre: 37 * x + 11 = key * 37 + 48 and text.matches('[A-C]{3}-[0-9]{4}') and level < 2
  post: level += 1 and key = key@pre * 3 and ^up()
}
operation climb { pre: level >= 2  post: level += 1 and (level = 60 implies ^top()) }
operation rest { post: level >= 2 implies level = 2 }
"
    .replace("level >= 2 implies", "level@pre >= 2 implies");
    let project = Project::new(&spec, "oracle {}");
    against(&project, &spec.replace("^top()", "^up()"), &["--walk", "6000", "--fail-fast"])
        .exits(1)
        .says("60. climb")
        .says("expected: sends top");
}

#[test]
fn a_walk_reports_a_fault_of_the_spec() {
    let spec = "system S { n : 0..20 = 0 } operation up { post: n += 1 }";
    let project = Project::new(spec, "oracle {}");
    against(&project, &spec.replace("0..20", "Integer"), &["--walk", "500"])
        .exits(2)
        .says("x.spec:1:")
        .says("shown by: up ; up");
}
