//! One Rust driver serves the generated tests and the driver protocol, be it `async` or not.

use serde_json::{Value as Json, json};

use crate::project::Project;
use crate::rust::{SERVE, TESTS};

const SPEC: &str = "system S {}
    const Limit : Integer = 3
    enum Mode { fast, _'very slow' }
    type Point = Tuple(x : Real, atRest : Boolean)
    type Huge = -1000000000000000000000000000000000000000000..0
    actor Client {}  objects { webClient : Client }
    message echoed(allModes : Map(String, Set(Mode)), note : String[0..1], huge : Huge)
    operation echo(at : Point, allModes : Map(String, Set(Mode)), note : String[0..1], huge : Huge)
      : Point from Client {
      post: sender^echoed(allModes, note, huge) and result = at
    }
    operation half(n : Integer) : Integer[0..1] {
      pre: n >= 0
      post: result = if n = 0 then null else n div 2 endif
    }";

const DRIVER: &str = r#"use super::interface::*;
    struct System;
    pub fn start() -> impl Driver {
        println!("starting");
        System
    }
    impl Driver for System {
        fn echo(&mut self, sender: Actor, at: Point, all_modes: Unordered<(String, Unordered<Mode>)>,
                note: Option<String>, huge: BigInteger) -> Answer<Point> {
            let at = if at.x.0 == 7.0 { Point { x: Real(f64::NAN), ..at } } else { at };
            Ok(Reply::returning(at).send(sender, Message::Echoed { all_modes, note, huge }))
        }
        fn half(&mut self, n: i64) -> Answer<Option<i64>> {
            print!("no line end");
            std::process::Command::new("sh").args(["-c", "cat; echo child"]).status().unwrap();
            assert!(n != 1313, "unlucky {n}");
            if n < 0 { Err(Refused) } else { Ok(Reply::returning((n != 0).then_some(n / 2))) }
        }
    }"#;

fn served(driver: &str) -> Project {
    let project = Project::new(SPEC, "tests t { pattern: any  select: both }");
    project.generate(&[]).exits(0);
    project.write("generated-tests/drivers/s.rs", driver);
    project.run("rustc", &["--edition=2024", SERVE, "-o", "driver"], "").exits(0);
    project
}

/// Each request must get the answer that stands beside it. Gives the standard error.
#[track_caller]
fn converse(project: &Project, exchanges: &[(&str, Json)]) -> String {
    let requests: String = exchanges.iter().map(|each| format!("{}\r\n\n", each.0)).collect();
    let run = project.run(project.path("driver"), &[], &requests).exits(0);
    let answers: Vec<Json> = run.out.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert_eq!(answers, exchanges.iter().map(|each| each.1.clone()).collect::<Vec<_>>());
    run.err
}

fn echo(x: &str, modes: &str, rest: &str) -> String {
    let args = format!(r#"{{"at": {{"x": {x}, "atRest": true}}, "allModes": {modes}, {rest}}}"#);
    format!(r#"{{"op": "echo", "from": "webClient", "args": {args}}}"#)
}

fn half(n: &str) -> String {
    format!(r#"{{"op": "half", "args": {{"n": {n}}}}}"#)
}

#[test]
fn values_of_every_type_cross_unchanged_and_printing_does_no_harm() {
    let huge = format!("-{}", "9".repeat(41));
    let rest = format!(r#""note": "é\"\\\/\n\u0000\ud83d\ude00😀", "huge": "{huge}""#);
    let echoed = |x: f64, args| {
        let messages = json!([{"name": "echoed", "to": "webClient", "args": args}]);
        json!({"messages": messages, "result": {"x": x, "atRest": true}})
    };
    let (modes, note) = (json!([["a", ["very slow", "fast"]]]), "é\"\\/\n\0😀😀");
    let all = json!({"allModes": modes, "note": note, "huge": huge});
    let least = json!({"allModes": [], "note": null, "huge": -1});
    let exchanges = [
        ("\u{feff}{\"reset\": {\"constants\": {\"Limit\": 3}}}", json!({})),
        (&*echo("-1.5e-300", &modes.to_string(), &rest), echoed(-1.5e-300, all)),
        (&echo("2", "[]", r#""huge": -1"#), echoed(2.0, least)),
        (&half("\"18014398509481984\""), json!({"messages": [], "result": "9007199254740992"})),
        (&half("0"), json!({"messages": [], "result": null})),
        (&half("-1"), json!({"refused": true})),
    ];
    let project = served(DRIVER);
    let printed = converse(&project, &exchanges);
    assert!(["starting", "no line end", "child"].iter().all(|text| printed.contains(text)));
}

#[test]
fn a_wrong_request_is_an_error_and_a_panic_is_a_failure() {
    let error = |why: &str| json!({"error": why});
    let reset = (r#"{"reset": {}}"#, json!({}));
    let other_limit = "the driver has Limit = 3, not 4: generate it again with the same `--set`";
    let exchanges = [
        (&*half("1"), error("a `reset` must come first")),
        (r#"{"reset": {"constants": {"Limit": 4}}}"#, error(other_limit)),
        reset.clone(),
        (r#"{"op": "half",}"#, error("the request is not JSON, at column 15")),
        (&"[".repeat(100_000), error("the request is not JSON, at column 501")),
        ("{}", error("`op` is missing")),
        (r#"{"op": "third"}"#, error("the driver has no operation `third`")),
        (r#"{"op": "half"}"#, error("`n` is missing")),
        (r#"{"op": "echo"}"#, error("`from` is missing")),
        (&half("1, \"m\": 2"), error("the driver does not know `m`")),
        (&half("0.5"), error("in `n`, 0.5 is not an Integer")),
        (&half("9223372036854775808"), error("in `n`, 9223372036854775808 is not an i64")),
        (
            &echo("1", r#"[["a", ["slow"]]]"#, r#""huge": 0"#),
            error("in `allModes`, \"slow\" is not a literal of Mode"),
        ),
        (&half("1313"), json!({"failed": "a panic: unlucky 1313"})),
        reset,
        (&echo("7", "[]", r#""huge": 0"#), json!({"failed": "a panic: NaN is not a Real"})),
    ];
    converse(&served(DRIVER), &exchanges);
}

#[test]
fn an_async_driver_needs_no_runtime() {
    // The future is woken from another thread.
    let pause = "async fn pause() {
        let mut is_started = false;
        std::future::poll_fn(|context| {
            if std::mem::replace(&mut is_started, true) { return std::task::Poll::Ready(()) }
            let waker = context.waker().clone();
            std::thread::spawn(move || waker.wake());
            std::task::Poll::Pending
        }).await
    }";
    let driver = DRIVER
        .replace("        System\n", "asynchronous::blocking(System)")
        .replace("impl Driver for", "impl asynchronous::Driver for")
        .replace("  fn ", "async fn ")
        .replace("print!(\"no line end\")", "pause().await")
        + pause;
    let project = served(&driver);
    project.run_tests(TESTS).exits(0).says(" 0 failed");
    let answer = json!({"messages": [], "result": 4});
    converse(&project, &[(r#"{"reset": {}}"#, json!({})), (&half("9"), answer)]);
    project.write("generated-tests/drivers/s.rs", driver.replace("n < 0", "n <= 0"));
    project.run_tests(TESTS).exits(101).says("seen: refused");
}
