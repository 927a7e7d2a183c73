//! How loops and repetitions read in each language.

use serde_json::json;

use crate::{Format, Templates};
use mbtgen_suite::format::{FORMAT, Json, Suite};

/// One test of an operation `f(x)`, whose argument and result have this type.
fn suite(ty: &Json, arguments_and_results: impl IntoIterator<Item = [Json; 2]>) -> Suite {
    let steps = arguments_and_results.into_iter().map(|[x, result]| {
        let expect = json!({"messages": [], "result": result});
        json!({"op": "f", "args": {"x": x}, "expect": expect, "subdomain": ["ok"], "line": "s:1"})
    });
    let steps = Vec::from_iter(steps);
    let suite = json!({
        "format": FORMAT, "system": "S", "oracle": {},
        "environment": {
            "generator": "", "spec": "", "spec_sha256": "", "seed": 0, "max_collection": 0,
            "max_depth": 0, "effort": 0, "search": 0, "max_length": 0, "crowd": 0,
        },
        "signatures": {
            "operations": {"f": {"parameters": {"x": ty}, "result": ty, "query": false}},
            "messages": {}, "enums": {}, "actors": {}, "constants": {"Long": {"type": "String"}},
        },
        "initial": {"constants": {"Long": "c".repeat(50)}, "system": {}, "objects": {}},
        "tests": [{"name": "t", "set": "t", "valid": true, "formula": "", "steps": steps}],
    });
    mbtgen_suite::read::stored(&suite.to_string()).unwrap()
}

fn echoing(ty: &Json, values: impl IntoIterator<Item = impl Into<Json>>) -> Suite {
    suite(ty, values.into_iter().map(Into::into).map(|value: Json| [value.clone(), value]))
}

fn render(suite: &Suite, template: &str, overrides: &[(String, String)]) -> String {
    let templates = Templates::new("", overrides).map_err(|error| error.notes).unwrap();
    let rendering = templates.prepare(suite, "x", &[Format::Rust, Format::Pytest]);
    let mut text = Vec::new();
    rendering.render(template, &mut text).map_err(|error| error.notes).unwrap();
    String::from_utf8(text).unwrap()
}

#[track_caller]
fn assert_has(suite: &Suite, template: &str, code: &str) {
    let text = render(suite, template, &[]);
    assert!(text.contains(code), "no\n{code}\nin\n{text}");
}

const RUST: &str = "tests.rs.tera";
const PYTHON: &str = "tests.py.tera";

fn integer() -> Json {
    json!({"type": "Integer"})
}

fn string() -> Json {
    json!({"type": "String"})
}

#[test]
fn a_loop_stands_between_the_other_steps() {
    let rounds = (0..1000).map(|n| [1 + n, 999 - n]);
    let steps = [[5, 5]].into_iter().chain(rounds).chain([[6, 6]]);
    let suite = suite(&integer(), steps.map(|values| values.map(Json::from)));
    let rust = r#"
    step!(test.f(5) => Ok(Reply::returning(5)), "s:1");
    // Steps 2 to 1001:
    for i in 0..1000_i64 {
        // ok
        counting_step!(test.f(1 + i) => Ok(Reply::returning(999 - i)), "s:1",
            shown as "f({})", 1 + i);
    }
    // ok
    step!(test.f(6) => Ok(Reply::returning(6)), "s:1");
}"#;
    assert_has(&suite, RUST, rust);
    let python = r#"
    system.step(call("f", x=5), Reply(5), "s:1")
    # Steps 2 to 1001:
    for i in range(1000):
        # ok
        system.step(call("f", x=1 + i), Reply(999 - i), "s:1")
    # ok
    system.step(call("f", x=6), Reply(6), "s:1")
"#;
    assert_has(&suite, PYTHON, python);
}

#[test]
fn a_loop_declares_only_what_it_uses() {
    let constant = echoing(&integer(), [3; 20]);
    assert_has(&constant, RUST, "for _ in 0..20 {");
    assert_has(&constant, PYTHON, "for _ in range(20):");
    let answer_counts = suite(&integer(), (0..20).map(|n| [json!(3), json!(-2 * n)]));
    assert_has(&answer_counts, RUST, " step!(test.f(3) => Ok(Reply::returning(-2 * i)), ");
    assert!(!render(&answer_counts, RUST, &[]).contains("counting_step"));
}

#[test]
fn the_text_around_a_number_stays_text() {
    let suite = echoing(&string(), (1..9).map(|n| format!("{{i}}\\{n}\0}}")));
    assert_has(&suite, RUST, r#"test.f(&format!("{{i}}\\{}\0}}", 1 + i))"#);
    assert_has(&suite, RUST, r#"returning(format!("{{i}}\\{}\0}}", 1 + i))"#);
    assert_has(&suite, RUST, r#"shown as "f(\"{{i}}\\\\{}\\0}}\")", 1 + i);"#);
    assert_has(&suite, PYTHON, r#"x=f"{{i}}\\{1 + i}\u0000}}""#);
}

#[test]
fn wide_integers_count_in_their_own_type() {
    let range = |digits| json!({"type": "Range", "min": 0, "max": "9".repeat(digits)});
    assert_has(&echoing(&range(30), 1..9), RUST, "test.f(1 + i128::from(i))");
    let unbounded = echoing(&range(50), 1..9);
    assert_has(&unbounded, RUST, "test.f(BigInteger::from(1 + i128::from(i)))");
    assert_has(&unbounded, RUST, r#"shown as "f(BigInteger(\"{}\".into()))", 1 + i128::from(i)"#);
}

#[test]
fn a_long_run_of_one_character_is_a_repetition() {
    let framed = format!("{{{}>", "é".repeat(60));
    let suite = echoing(&string(), ["a".repeat(1000), framed]);
    assert_has(&suite, RUST, r#"f(&"a".repeat(1000)) => Ok(Reply::returning("a".repeat(1000)))"#);
    assert_has(&suite, RUST, r#"f(&format!("{{{}>", "é".repeat(60)))"#);
    assert_has(&suite, PYTHON, r#"x="a" * 1000)"#);
    assert_has(&suite, PYTHON, r#"x="{" + "é" * 60 + ">")"#);
}

#[test]
fn short_or_mixed_strings_and_constants_are_written_in_full() {
    for text in ["a".repeat(39), "ab".repeat(30), "a".repeat(29) + &"b".repeat(11)] {
        let suite = echoing(&string(), [text.clone()]);
        assert_has(&suite, RUST, &text);
        assert_has(&suite, PYTHON, &text);
        assert_has(&suite, "interface.rs.tera", &"c".repeat(50));
    }
}

#[test]
fn a_users_template_still_gets_every_step() {
    let template = "{% for step in rust.tests[0].steps %}{{ step.call }}{% endfor %} \
        {{ python.tests[0].steps | length }} {{ suite.tests[0].steps | length }}";
    let text = render(&echoing(&integer(), 1..9), RUST, &[(RUST.into(), template.into())]);
    assert_eq!(text, "f(1)f(2)f(3)f(4)f(5)f(6)f(7)f(8) 8 8");
}
