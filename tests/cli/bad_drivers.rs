//! Drivers that misbehave. Each is a shell script.

use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::project::{Project, Run};
use crate::run::report;

const SPEC: &str =
    "system S {} message said(n : Integer) operation f(n : 1..5) : Integer { post: result = n }";
const FIVE: &str = "tests t { pattern: f(n)  exhaustive: n }";

/// Answers rightly, but runs `trouble` in place of the answer to `f(2)`.
fn script(trouble: &str) -> String {
    format!(
        r#"while read -r line; do case $line in
             *reset*) echo {{}};;
             *'"n":2'*) {trouble};;
             *) n=${{line##*:}}; echo "{{\"result\": ${{n%%\}}*}}}}";;
           esac; done"#
    )
}

fn run(project: &Project, driver: &str, flags: &[&str]) -> Run {
    let inputs = [
        "run",
        "--spec",
        "x.spec",
        "--hyp",
        "x.hyp",
        "--json",
        "run.json",
        "--no-shrink",
        "--driver",
        driver,
    ];
    project.mbtgen(&[&inputs, flags].concat())
}

fn verdicts(project: &Project) -> Vec<String> {
    let tests = report(project)["tests"].as_array().unwrap().clone();
    tests.iter().map(|test| test["verdict"].as_str().unwrap().to_owned()).collect()
}

/// Every process that opened the pipe for writing has ended once it can be read to its end.
fn all_ended(project: &Project) -> std::thread::JoinHandle<String> {
    project.run("mkfifo", &["alive"], "").exits(0);
    let path = project.path("alive");
    std::thread::spawn(move || std::fs::read_to_string(path).unwrap())
}

#[test]
fn each_trouble_gets_its_verdict_and_the_run_goes_on() {
    for (trouble, verdict, message) in [
        ("echo oops >&2; exit 7", "fail", "exit status: 7\n    spec: x.spec:1"),
        ("echo oops >&2; kill -s KILL $$", "fail", "stderr: oops"),
        ("printf '{\"resu'; exit", "fail", "after half a line: `{\"resu`"),
        ("sleep 600 & exit 3", "fail", "exit status: 3"),
        ("echo '{\"failed\": \"status 500\"}'", "fail", "seen: status 500"),
        ("echo '{\"result\": \"two\"}'", "fail", "seen: returns \"two\""),
        ("echo {}", "fail", "expected: returns 2"),
        (
            "echo '{\"refused\": true, \"messages\": [{\"name\": \"said\"}]}'",
            "fail",
            "a refusal sends nothing",
        ),
        ("echo '{\"error\": \"no database\"}'", "inconclusive", "seen: no database"),
        ("echo '{\"messages\": [{\"name\": \"sad\"}]}'", "inconclusive", "did you mean `said`?"),
        (
            "echo '{\"messages\": [{\"name\": \"said\", \"args\": {\"m\": 1}}]}'",
            "inconclusive",
            "no parameter `m`",
        ),
        ("echo '{\"value\": 2}'", "inconclusive", "has no `messages`, `result` or `refused`"),
        ("echo '[2]'", "inconclusive", "not a JSON object"),
        ("printf '\\377\\033[2J\\n'", "inconclusive", "\\u{1b}[2J`, which is not UTF-8"),
        ("yes '{\"result\": 2}'", "inconclusive", "more than one line"),
        ("yes | tr -d '\\n'", "inconclusive", "past the limit of 8,388,608 bytes"),
    ] {
        let project = Project::new(SPEC, FIVE);
        run(&project, &script(trouble), &[])
            .exits(if verdict == "fail" { 1 } else { 3 })
            .says(message);
        assert_eq!(verdicts(&project), ["pass", verdict, "pass", "pass", "pass"], "{trouble}");
    }
}

#[test]
fn silence_gets_the_verdict_that_the_oracle_block_gives_it() {
    for (trouble, late, status, message) in [
        ("printf '{'; sleep 600", "fail", 1, "nothing within 1s, after half a line: `{`"),
        ("yes flood >&2", "inconclusive", 3, "stderr: flood"),
        ("yes ''", "fail", 1, "nothing within 1s"),
    ] {
        let project = Project::new(
            SPEC,
            &format!("tests t {{ pattern: f(2) }} oracle {{ timeout: 1s  late: {late} }}"),
        );
        let run = run(&project, &script(trouble), &[]).exits(status).says(message);
        assert!(run.out.len() < 2_000);
    }
}

#[test]
fn answers_as_other_languages_write_them_are_read() {
    let spec = "system S {} operation f(n : 2..2) : Tuple(big : Integer, real : Real, text : String) {
      post: result = Tuple{big = 123456789012345678901234567890, real = 2, text = '1234567890123456789012'} }";
    for big in ["123456789012345678901234567890", "\"123456789012345678901234567890\""] {
        let line = format!(
            r#"{{"log": 1, "result": {{"text": "1234567890123456789012", "real": 2.00000000000000000001, "big": {big}}}}}"#
        );
        let trouble =
            format!("printf '\\n\\357\\273\\277%s\\r\\n' '{line}'; head -c 300000 /dev/zero >&2");
        run(&Project::new(spec, "tests t { pattern: f }"), &script(&trouble), &[]).exits(0);
        run(
            &Project::new(spec, "tests t { pattern: f }"),
            &script(&trouble.replace("67890}", "67891}").replace("67890\"", "67891\"")),
            &[],
        )
        .exits(1);
    }
}

#[test]
fn a_map_may_be_written_as_an_object() {
    let spec = "system S {} operation f(n : 2..2) : Map(Integer, Map(String, Integer)) { post: result = Map{1 <- Map{'a' <- 4}, 2 <- Map{}} }";
    for (inner, status) in [(r#"{"a": 4}"#, 0), (r#"[["a", 4]]"#, 0), (r#"{"a": 5}"#, 1)] {
        let answer = format!(r#"echo '{{"result": {{"2": {{}}, "1": {inner}}}}}'"#);
        run(&Project::new(spec, "tests t { pattern: f }"), &script(&answer), &[]).exits(status);
    }
}

#[test]
fn a_driver_that_cannot_reset_is_given_up() {
    for (driver, message) in [
        ("./missing-driver", "not found"),
        ("cat", "where a reset is answered with {}"),
        ("read line; echo '{\"error\": \"no database\"}'", "no database"),
        ("sleep 600", "`--start-timeout` gives it longer"),
    ] {
        let project = Project::new(SPEC, FIVE);
        let flags: &[_] =
            if driver.starts_with("sleep") { &["--start-timeout", "50ms"] } else { &[] };
        run(&project, driver, flags).exits(3).says(message).says("three times in a row");
        assert_eq!(verdicts(&project), ["inconclusive"; 5]);
        run(&project, driver, &[flags, &["--walk", "100"]].concat()).exits(3).says("0 passed");
    }
}

#[test]
fn a_driver_that_serves_one_test_is_started_again() {
    let project =
        Project::new(SPEC, "tests t { pattern: f(2) | f(2) ; f(2) refused | f(2) returns 2 }");
    run(&project, &script("echo '{\"result\": 2}'; exit"), &[]).exits(0).says("2 passed");
}

#[test]
fn no_child_outlives_a_run() {
    let project = Project::new(SPEC, FIVE);
    let reader = all_ended(&project);
    let driver = format!(
        "trap '' TERM; (echo here; sleep 600) > alive & {}; sleep 600",
        script("echo '{\"result\": 2}'")
    );
    run(&project, &driver, &[]).exits(0);
    assert_eq!(reader.join().unwrap(), "here\n");
}

#[test]
fn a_signal_ends_the_children_and_keeps_the_results_so_far() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let project = Project::new(SPEC, FIVE);
        let (reader, driver) =
            (all_ended(&project), script("(echo here; touch stuck; sleep 600) > alive"));
        let mut command = Command::new(env!("CARGO_BIN_EXE_mbtgen"));
        command.args([
            "run",
            "--spec",
            "x.spec",
            "--hyp",
            "x.hyp",
            "--json",
            "run.json",
            "--timeout",
            "1h",
            "--driver",
            &driver,
        ]);
        let mut child =
            command.current_dir(project.path("")).stdout(Stdio::null()).spawn().unwrap();
        while !project.path("stuck").exists() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(10));
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
        let status = child.wait().unwrap();
        assert_eq!(reader.join().unwrap(), "here\n");
        if signal != Signal::KILL {
            assert_eq!(status.code(), Some(3));
            assert_eq!(verdicts(&project)[..3], ["pass", "inconclusive", "inconclusive"]);
        }
    }
}

#[test]
fn an_ignored_hang_up_stays_ignored() {
    let project = Project::new(SPEC, FIVE);
    // The shell that runs the driver is a child of mbtgen.
    project.write("driver.sh", script("kill -HUP $PPID; sleep 0.3; echo '{\"result\": 2}'"));
    let run = "mbtgen run --spec x.spec --hyp x.hyp --driver '. ./driver.sh'";
    project.shell(&format!("trap '' HUP; {run}"), "").exits(0);
}

#[test]
fn a_signal_ends_a_run_that_is_stuck_in_the_solver() {
    let spec = "system S {} operation f : Integer {
        post: choose a : Integer in choose b : Integer in choose c : Integer in
          result = a * a * a + b * b * b + c * c * c
    }";
    let project = Project::new(spec, "tests t { pattern: f  decompose: none }");
    project.generate(&["--emit=json"]).exits(0);
    // No small cubes add up to 33, so only the signal can end this run.
    let driver =
        "read -r _; echo '{}'; read -r _; echo '{\"result\": 33}'; sleep 1; kill $PPID; cat";
    let inputs = ["run", "--spec=x.spec", "--suite=generated-tests/x.json", "--json=run.json"];
    project
        .mbtgen(&[&inputs[..], &["--effort=4000000", "--driver", driver]].concat())
        .exits(3)
        .says("mbtgen was interrupted");
    assert_eq!(verdicts(&project), ["inconclusive"]);
}
