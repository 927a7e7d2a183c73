//! Reasons, payloads, bytes and handles, from the spec to a verdict.

use crate::project::{Project, suite};
use crate::rust::{SERVE, TESTS, assert_clean};

const FILES: &str = include_str!("../drivers/files.spec");
const DOOR: &str = "system Door { locked : Boolean = true }
    refusal isLocked
    refusal tooWide(by : Integer)
    operation unlock { post: not locked }
    operation enter(width : 0..100) {
      pre: not locked else isLocked
      pre: width <= 80 else tooWide(width - 80)
    }";

fn with_spec(spec: &str) -> Project {
    Project::new(spec, "tests all { cover: default  select: both }")
}

#[test]
fn a_rust_driver_passes_with_real_values_and_each_seeded_fault_shows() {
    let project = with_spec(FILES);
    project.generate(&[]).exits(0);
    assert_clean(&project);
    project.write("generated-tests/drivers/files.rs", include_str!("../drivers/files.rs"));
    let run = project.run_tests(TESTS).exits(0);
    assert!(!run.err.contains("documented"), "an expected panic is quiet: {}", run.err);
    for fault in ["argument", "handle", "reason", "object", "order", "bits"] {
        project
            .shell(&format!("FAULT={fault} ./tests.bin"), "")
            .exits(101)
            .says("the system differs from its spec");
    }
    project.run("rustc", &["--edition=2024", "-Dwarnings", SERVE, "-o", "driver"], "").exits(0);
    project.mbtgen(&["run", "--suite=generated-tests/x.json", "--driver=./driver"]).exits(0);
    // Shrinking drops the first file, though the second then has another number.
    project.write("late.hyp", "tests t { pattern: open ; open ; File::lock(2) ; File::write(2, Sequence{1, 2, 3}) refused }");
    project
        .mbtgen(&["run", "--spec=x.spec", "--hyp=late.hyp", "--driver=FAULT=order ./driver"])
        .exits(1)
        .says("2. File::lock(self: 1)");
    project.mbtgen(&["run", "--spec=x.spec", "--walk=2000", "--driver=./driver"]).exits(0);
    project
        .mbtgen(&["run", "--spec=x.spec", "--walk=2000", "--driver=FAULT=handle ./driver"])
        .exits(1)
        .says("       2. open(folder: 1)\nexpected: returns 2")
        .says("handles: Folder 1 is \"home\"");
}

#[test]
fn any_reason_that_applies_will_do_only_where_the_oracle_says_so() {
    let driver = "use super::interface::*;
        struct Door(bool);
        pub fn start() -> impl Driver { Door(true) }
        impl Driver for Door {
            fn unlock(&mut self) -> Answer { self.0 = false; Ok(Reply::new()) }
            fn enter(&mut self, width: i64) -> Answer {
                if width > 80 { return Err(Refusal::TooWide { by: width - 80 }); }
                if self.0 { Err(Refusal::IsLocked) } else { Ok(Reply::new()) }
            }
        }";
    for (reasons, status) in [("any", 0), ("first", 101)] {
        let hypotheses = format!(
            "oracle {{ reasons: {reasons} }} tests t {{ pattern: enter(90) refused ; unlock ; enter(90) refused }}"
        );
        let project = Project::new(DOOR, &hypotheses);
        project.generate(&[]).exits(0);
        project.write("generated-tests/drivers/door.rs", driver);
        project.run_tests(TESTS).exits(status);
    }
}

#[test]
fn a_pattern_names_a_reason_and_its_arguments() {
    let suite = suite(DOOR, "tests t { pattern: unlock? ; enter refused with tooWide(7) }");
    assert_eq!(suite.integers("width"), [87]);
    assert_eq!(
        suite.steps().last().unwrap()["expect"]["reason"],
        serde_json::json!({"name": "tooWide", "args": {"by": 7}})
    );
}

#[test]
fn only_a_suite_that_the_first_release_would_misjudge_has_the_second_format() {
    let cases = [
        ("system S {} query f(a : Bytes, n : U64) : Boolean = a < a", 1),
        ("system S {} enum V { a, b(n : U8) } query f : Boolean = V::b(1).is(V::a)", 1),
        ("system S {} enum V { a, b(n : U8) } query f : V = V::b(1)", 2),
        ("system S {} class A {} operation f : A { post: result = new A() }", 2),
        (DOOR, 2),
    ];
    for (spec, version) in cases {
        let project = Project::new(spec, "tests t { cover: operations  select: both }");
        project.generate(&["--emit=json"]).exits(0);
        assert!(
            project.read("generated-tests/x.json").contains(&format!("\"mbtgen-suite/{version}\"")),
            "{spec}"
        );
    }
}

#[test]
fn a_trace_has_the_handles_of_the_system_which_may_be_used_again() {
    let open = r#"{"op": "open", "args": {"folder": "home"}, "saw": {"result": "a7", "messages": [{"name": "opened", "args": {"file": "a7", "folder": "home"}}]}}"#;
    let close = r#"{"op": "close", "args": {"file": "a7"}, "saw": {"messages": []}}"#;
    let again = |reason| {
        format!(
            r#"{{"op": "close", "args": {{"file": "a7"}}, "saw": {{"refused": true, "reason": {{"name": "{reason}"}}}}}}"#
        )
    };
    let project = with_spec(FILES);
    let judged = |lines: &[&str]| project.talk(&["monitor", "--spec=x.spec"], &lines.join("\n"));
    judged(&[open, close, &again("badDescriptor"), open, close]).exits(0);
    judged(&[open, close, &again("readOnly")]).exits(1);
    judged(&[open, open]).exits(1);
    judged(&[close]).exits(2).says("no answer has shown the File \"a7\"");
}

#[test]
fn verify_and_step_take_objects_and_show_reasons() {
    let project = with_spec(&format!(
        "{FILES} invariant Short for File: data->size() <= 2  invariant Other for File: data <> Sequence{{1, 2}}"
    ));
    project
        .mbtgen(&["verify", "--spec=x.spec"])
        .exits(1)
        .says("holds    Short")
        .says("2. File::write(1, Sequence{1, 2})");
    project
        .talk(
            &["step", "--spec=x.spec"],
            "open(home)\nFile::write(1, 'abc'.toBytes())\nFile::read(1)\n",
        )
        .exits(0)
        .says("refused with tooLong(2)")
        .says("returns Content::empty");
}

#[test]
fn the_prolog_export_and_prolog_hypotheses_have_reasons_variants_and_handles() {
    let project = with_spec(FILES);
    project.write("x.pl", project.mbtgen(&["export", "--spec=x.spec", "--to=prolog"]).exits(0).out);
    let goal = "valid([ev(open(1), _), ev('File::write'(1, [3, 5]), []), ev('File::read'(1), returns(C)), \
        ev('File::write'(1, [1, 2, 3]), refused(R)), ev(clear(one([file = 1])), []), ev(close(1), [])], A), \
        valid([ev(open(1), _), ev(close(1), []), ev(close(1), refused(readOnly))], B), print([C, R, A, B])";
    let run = project.run("swipl", &["-q", "-g", goal, "-t", "halt", "x.pl"], "").exits(0);
    assert_eq!(run.out, "[long([all=[3,5],hash=18446744073709551366]),tooLong(2),true,false]");

    project.write("h.pl", "tests([ev(open(1), _), ev(clear(one([file = 1])), []), ev('File::write'(1, _), refused(tooLong(_)))]).");
    project.mbtgen(&["--spec=x.spec", "--hyp=h.pl", "--emit=json", "--out=."]).exits(0);
    assert!(project.read("h.json").contains("refused with tooLong"));

    project.write("h.pl", project.read("h.pl") + "\noracle(reasons(any)).");
    project.mbtgen(&["--spec=x.spec", "--hyp=h.pl", "--emit=json", "--out=."]).exits(0);
    let suite: serde_json::Value = serde_json::from_str(&project.read("h.json")).unwrap();
    assert_eq!(suite["oracle"]["any_reason"], true);
}

#[test]
fn posts_set_what_they_describe() {
    let spec = "system S { lit : Boolean = true  n : Integer = 0  log : Sequence(Integer) = Sequence{1}  owner : String[0..1] = 'a' }
        operation off { post: not lit and 5 = n and log->isEmpty() and owner.oclIsUndefined() }
        operation on { post: lit }
        query state : String = lit.toString() + n.toString() + log->size().toString() + owner.isDefined().toString()";
    let suite = suite(spec, "tests t { pattern: state ; off ; state ; on ; state }");
    let results =
        Vec::from_iter(suite.steps().filter_map(|step| step["expect"]["result"].as_str()));
    assert_eq!(results, ["true01true", "false50false", "true50false"]);
}

#[test]
fn a_condition_after_a_result_that_the_system_picks_sets_nothing() {
    let project = with_spec(
        "system S { ready : Boolean = false }
        operation probe : Boolean { post: result implies ready }
        query isIdle : Boolean { post: if ready then not result else result endif }",
    );
    let judged = |line| project.talk(&["monitor", "--spec=x.spec"], line);
    judged(r#"{"op": "probe", "saw": {"result": false}}"#).exits(0);
    judged(r#"{"op": "probe", "saw": {"result": true}}"#).exits(1);
    judged(r#"{"op": "isIdle", "saw": {"result": true}}"#).exits(0);
    judged(r#"{"op": "isIdle", "saw": {"result": false}}"#).exits(1);
}

#[test]
fn charts_and_assertions_name_the_operations_of_a_class() {
    let project = with_spec(
        "system S {}
        class C { operation ping  operation done }
        objects { c : C }
        statechart X { state A { on C::ping -> B } state B { on C::done -> A } }
        assertion Ordered: C::done only after C::ping",
    );
    project.mbtgen(&["verify", "--spec=x.spec"]).exits(0).says("holds    Ordered");
}

#[test]
fn a_read_after_a_delete_is_not_taken_for_the_old_value() {
    let project = with_spec("system S { jobs : Sequence(Job) }  class Job {}
        operation add : Job { post: result = new Job() and jobs = jobs@pre->append(result) }
        operation replace(old : Job) : Job { post: delete old and result = new Job() and jobs = jobs->append(result) }");
    assert_eq!(project.mbtgen(&["check", "--spec=x.spec"]).exits(0).err, "");
}

#[test]
fn a_form_of_rust_or_of_ocl_gets_an_error_that_shows_ours() {
    let cases = [
        ("operation f : Result<Integer, String>", "`pre: condition else notFound`"),
        ("operation f(x : Option<Integer>)", "write `T[0..1]`"),
        ("operation f(x : Vec<u8>)", "`Bytes`"),
        ("operation f(x : &str)", "without `&`"),
        ("operation f -> Integer", "follows a colon"),
        ("query f(a : Integer) : Integer = a & 3", "`a.bitAnd(b)`"),
        ("query f(a : Integer) : Integer = a << 3", "`a.shiftLeft(n)`"),
        ("query f(a : Integer[0..1]) : Boolean = a = None", "write `null`"),
        ("enum V { a, b(Integer) }", "`name : Type`"),
        ("enum V { a, b(x : V) }", "cannot hold itself"),
        ("type O = Integer[0..1] operation f(x : O[0..1])", "an enum with a payload"),
        ("operation f { pre: false else nope }", "`refusal nope`"),
        ("associationclass Job between", "declare a `class` for the link"),
        ("class A {} context A def: n : Integer = 2", "write a function"),
        ("operation f(x : Integer or deleted)", "only an object can have been deleted"),
        (
            "class A {} operation f : Set(A) { post: let a = new A() in let b = new A() in result = Set{a, b} }",
            "which handle is whose",
        ),
    ];
    for (text, help) in cases {
        with_spec(&format!("system S {{}} {text}"))
            .mbtgen(&["check", "--spec=x.spec"])
            .exits(2)
            .says(help);
    }
}

#[test]
fn bits_bytes_and_places_have_their_values() {
    let cases = [
        ("0xf0.bitAnd(0x3c)", "48"),
        ("0xf0.bitOr(0x3c)", "252"),
        ("0xf0.bitXor(0x3c)", "204"),
        ("3.shiftLeft(64).shiftRight(63)", "6"),
        ("1.shiftLeft(-1)", "invalid"),
        ("OrderedSet{1, 2, 3}->insertAt(3, 1)", "OrderedSet{2, 3, 1}"),
        ("OrderedSet{1, 2}->insertAt(2, 7)", "OrderedSet{1, 7, 2}"),
        ("''.indexOf('')", "0"),
        ("'a€'.toBytes()", "Sequence{97, 226, 130, 172}"),
        ("Sequence{1, 9} < Sequence{2} and Sequence{1} < Sequence{1, 0}", "true"),
    ];
    for (expression, value) in cases {
        assert_eq!(
            Project::empty().mbtgen(&["eval", expression]).out.lines().next(),
            Some(value),
            "{expression}"
        );
    }
}
