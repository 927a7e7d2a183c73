//! The generated Rust compiles, passes rustfmt and clippy, and shares its support code.

use crate::project::{Project, VENDING};

pub const TESTS: &str = "generated-tests/x.rs";
pub const SERVE: &str = "generated-tests/x/serve.rs";
const EVERY_STEP: &str = "tests t { pattern: any  select: both  observe: end  boundaries: all }";

#[track_caller]
fn check_clean(spec: &str) {
    let project = Project::new(spec, EVERY_STEP);
    project.generate(&[]).exits(0);
    assert_clean(&project);
}

#[track_caller]
pub fn assert_clean(project: &Project) {
    let folders = ["generated-tests/x", "generated-tests/mbtgen_support"];
    for file in folders.iter().flat_map(|folder| project.path(folder).read_dir().unwrap()) {
        let file = file.unwrap().path();
        project.run("rustfmt", &["--check", "--edition=2024", file.to_str().unwrap()], "").exits(0);
    }
    for edition in ["--edition=2021", "--edition=2024"] {
        project.run("rustfmt", &["--check", edition, TESTS, SERVE], "").exits(0);
        for (kind, file) in [("--test", TESTS), ("--crate-type=bin", SERVE)] {
            let arguments = [kind, "--emit=metadata", "--deny=warnings", edition, file];
            project.run("clippy-driver", &arguments, "").exits(0);
        }
    }
}

#[test]
fn the_smallest_spec_is_clean() {
    check_clean("system S {} operation f");
    check_clean("system S {} operation größe");
}

#[test]
fn every_type_is_clean() {
    check_clean(
        "system S {}
        enum Mode { fast, slow }
        type Point = Tuple(x : Real, y : Real)
        const Pi : Real = 3.14159
        const Greeting : String = 'hello'
        const Usual : Mode = Mode::slow
        actor Client {}  objects { one : Client  two : Client }
        message moved(to : Point, trail : Sequence(Point), by : Map(String, Set(Mode)), note : String[0..1])
        operation move(to : Point, by : Map(String, Set(Mode)), note : String[0..1], quick : Boolean) from Client {
          post: sender^moved(to, Sequence{to, Tuple{x = Pi, y = -1 / 3}}, by, note)
        }
        operation wide(n : -99999999999999999999..99999999999999999999) : Integer { post: result = n * n * n }
        operation least(n : Integer) : Integer { pre: n < -9223372036854775807  post: result = n }
        query nested : Tuple(inner : Tuple(all : Bag(Integer)), none : Mode[0..1]) =
          Tuple{inner = Tuple{all = Bag{1, 1}}, none = null}",
    );
}

#[test]
fn awkward_names_and_text_are_clean() {
    check_clean(
        r##"system _'my system/../2' {}
        enum Option { Self, some, Some, _'1st', _'+', größe }
        type Result = Tuple(type : Integer, _'self' : String, fooBar : Integer, foo_bar : Integer)
        const _'max value' : Integer = 1
        actor Driver {}  objects { crate : Driver }
        message match(fn : Option, super : Result)
        message _'SYN+ACK(V,V,0)'
        operation loop(async : Option, _'sender' : String, gen : Result) from Driver {
          description: '*/ ends a comment\n```\n- and "quotes" {braces} \\ \u202e {{ tera }} <b>'
          pre: _'sender' <> '"\n */ \\ {} \u202e'
          post: sender^match(async, gen) and ^_'SYN+ACK(V,V,0)'()
        }
        operation _'new' : String { post: result = '"#);} \\ \r {0}' }
        enum B { b }  enum Json { text }  enum Future { now }  type Wire = Tuple(object : Json)
        message _'object'(_'object' : Wire, _'message' : B)
        operation answer(answer : B, args : Wire, request : Future, block_on : Integer)
        operation drop operation clone operation driver operation fooBar operation foo_bar
        operation überweisen(betrag : Real)  operation 支払う  operation _'?'"##,
    );
}

#[test]
fn the_oracle_hypotheses_are_clean() {
    let spec = "system S {} message a message b(n : Real) operation f { post: ^a() and ^b(1) }";
    let project = Project::new(
        spec,
        &format!("oracle {{ tolerance: 0  order: any  ignore: a, b }} {EVERY_STEP}"),
    );
    project.generate(&[]).exits(0);
    assert_clean(&project);
}

#[test]
fn signatures_of_every_width_are_formatted() {
    let operations = (30..75).map(|width| {
        let name = "n".repeat(width);
        format!(
            "operation {name}(a : Integer)  operation m{name} : Boolean {{ post: result = true }}\n"
        )
    });
    let messages =
        "message short(a : Integer) message long(first_field : Integer, second_field : Integer)";
    check_clean(&format!("system S {{}} {messages} {}", operations.collect::<String>()));
}

#[test]
fn suites_share_support_code_that_depends_on_none_of_them() {
    let project = Project::new("system S {} operation f", "tests t { pattern: f }");
    project.write(
        "y.spec",
        "system T {} message log operation g : Real { post: choose k : 0..9 in result = k }",
    );
    project.write(
        "y.hyp",
        "oracle { tolerance: 0.5  order: any  ignore: log } tests t { pattern: g }",
    );
    project.generate(&[]).exits(0);
    let other = ["--spec=y.spec", "--hyp=y.hyp", "--seed=7"];
    project
        .mbtgen(&other)
        .exits(0)
        .says("unchanged generated-tests/mbtgen_support/oracle.rs")
        .says("unchanged generated-tests/mbtgen_support/protocol.rs");
    project.generate(&["--check"]).exits(0);
    project.write("generated-tests/both.rs", "#[path = \"x.rs\"] mod x; #[path = \"y.rs\"] mod y;");
    let both = [
        "--test",
        "--emit=metadata",
        "--deny=warnings",
        "--edition=2021",
        "generated-tests/both.rs",
    ];
    project.run("clippy-driver", &both, "").exits(0);
}

#[test]
fn a_suites_own_copies_of_the_support_code_are_removed_unless_they_are_the_users() {
    let project = Project::new("system S {} operation f", "tests t { pattern: f }");
    project.generate(&[]).exits(0);
    let [copy, of_another_suite, users] =
        ["x/oracle.rs", "y/oracle.rs", "x/open.rs"].map(|name| format!("generated-tests/{name}"));
    project.write(&copy, "// @generated by mbtgen. Edits will be lost.");
    project.write(&of_another_suite, project.read(&copy));
    project.write(&users, "// By hand.");
    project.generate(&["--check"]).exits(1).says(&format!("unused {copy}"));
    project.generate(&[]).exits(0).says(&format!("removed {copy}"));
    project.generate(&["--check"]).exits(0);
    assert!(!project.path(&copy).exists());
    assert!(project.path(&of_another_suite).exists() && project.path(&users).exists());
}

#[test]
fn a_repetition_is_a_loop_that_reports_the_step_and_the_values_of_its_round() {
    const DRIVER: &str = r#"use super::interface::*;
        pub fn start() -> impl Driver { 0_i64 }
        impl Driver for i64 {
            fn put(&mut self, _: i64, _: &str) -> Answer<i64> {
                *self = (*self + 1).min(CAPACITY);
                Ok(Reply::returning(*self))
            }
        }"#;
    let spec = "system S { size : Integer = 0 }
        operation put(key : Integer, name : String) : Integer {
          post: size = size@pre + 1 and result = size
        }";
    let puts = Vec::from_iter((1..=20).map(|n| format!("put({}, '{{key{n}}}')", 10 * n)));
    let project = Project::new(spec, &format!("tests t {{ pattern: {} }}", puts.join(" ; ")));
    project.generate(&["--list"]).exits(0).says("returns 2\n  … 17 more events …\n  put(200, ");
    project.generate(&[]).exits(0);
    assert!(project.read(TESTS).contains("for i in 0..20_i64 {"));
    assert_clean(&project);

    project.write("generated-tests/drivers/s.rs", DRIVER.replace("CAPACITY", "20"));
    project.run_tests(TESTS).exits(0);
    project.write("generated-tests/drivers/s.rs", DRIVER.replace("CAPACITY", "16"));
    let report = "16. put(160, \"{key16}\"): returns 16\n      17. put(170, \"{key17}\")\n";
    project.run_tests(TESTS).exits(101).says(report).says("expected: returns 17");
}

#[test]
fn the_skeleton_fails_until_it_is_filled_in() {
    let project = Project::new(VENDING, "tests t { pattern: insertCoin }");
    project.generate(&[]).exits(0);
    project.run_tests(TESTS).exits(101).says("connect this operation").says("seen: a panic");
}

#[test]
fn a_renamed_operation_is_a_compile_error_in_the_driver() {
    let project = Project::new(VENDING, "tests t { pattern: any }");
    project.generate(&[]).exits(0);
    project.write("x.spec", VENDING.replace("insertCoin", "pay"));
    project.generate(&[]).exits(0);
    project.run_tests(TESTS).exits(1).says("drivers/vending.rs").says("missing `pay`");
}
