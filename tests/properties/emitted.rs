//! The generated Rust and Python give each expression of an open step the value that it has.

use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use serde_json::json;

use mbtgen_core::model::Regex;
use mbtgen_emit::{Content, Format, Templates};
use mbtgen_suite::format::{FORMAT, Json, Suite};
use mbtgen_suite::open::{Expr, Sort};
use mbtgen_suite::read;

const RUST_DRIVER: &str = "use super::interface::*;
    pub fn start() -> impl Driver {}
    impl Driver for () { fn f(&mut self) -> Answer { Ok(Reply::new()) } }";
const PYTHON_DRIVER: &str =
    "import mbtgen_driver\nclass SDriver(mbtgen_driver.Driver):\n def f(self): pass";
/// The little of pytest that a suite uses, so that `cargo test` needs no Python package.
pub const PYTEST: &str = "import sys
def fixture(function): return function
def fail(why, pytrace): sys.exit(why)
skip = sys.exit";

pub fn suite(signatures: &Json, oracle: &Json, tests: &[Json]) -> Suite {
    let suite = json!({
        "format": FORMAT, "system": "S", "oracle": oracle,
        "environment": {
            "generator": "", "spec": "", "spec_sha256": "", "seed": 0, "max_collection": 0,
            "max_depth": 0, "effort": 0, "search": 0, "max_length": 0, "crowd": 0,
        },
        "signatures": signatures,
        "initial": {"constants": {}, "system": {}, "objects": {}},
        "tests": tests,
    });
    read::stored(&suite.to_string()).unwrap()
}

pub fn stored_test(name: &str, steps: &[Json]) -> Json {
    json!({"name": name, "set": "t", "valid": true, "formula": "", "steps": steps})
}

pub fn templates(overrides: &[(String, String)]) -> Templates {
    Templates::new(include_str!("../../drivers/python/mbtgen_driver.py"), overrides).ok().unwrap()
}

/// Writes the suite under the stem `x` and then the other files, and runs a line of `sh` beside them.
/// Gives what that printed, and whether it exited well.
pub fn run_emitted(
    suite: &Suite,
    format: Format,
    others: &[(&str, &str)],
    script: &str,
) -> (String, bool) {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &Path, text: &[u8]| {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(name), text).unwrap()
    };
    let templates = templates(&[]);
    let rendering = templates.prepare(suite, "x", &[format]);
    for artifact in &rendering.artifacts {
        let Content::Template(template) = &artifact.content else { unreachable!() };
        let mut text = Vec::new();
        rendering.render(template, &mut text).map_err(|error| error.notes).unwrap();
        write(&artifact.path, &text);
    }
    for (name, text) in others {
        write(name.as_ref(), text.as_bytes());
    }
    let done = Command::new("sh").args(["-c", script]).current_dir(&folder).output().unwrap();
    (String::from_utf8([done.stdout, done.stderr].concat()).unwrap(), done.status.success())
}

/// What each language printed, and whether it exited well, on a test whose steps have these `open`s.
fn run(opens: &[Json]) -> [(String, bool); 2] {
    let step = |open| json!({"op": "f", "args": {}, "expect": {"messages": []}, "open": open});
    let steps: Vec<_> = opens.iter().map(step).collect();
    let signatures = json!({
        "operations": {"f": {"parameters": {}, "query": false}},
        "messages": {}, "enums": {}, "actors": {}, "constants": {},
    });
    let suite = suite(&signatures, &json!({}), &[stored_test("t", &steps)]);
    let rust = "clippy-driver --test --edition=2024 --deny=warnings x.rs -o tests && ./tests";
    let python =
        "python3 -W error -c 'import test_x\nfor system in test_x.system(): test_x.test_t(system)'";
    let python_files = [("driver_s.py", PYTHON_DRIVER), ("pytest.py", PYTEST)];
    [
        run_emitted(&suite, Format::Rust, &[("drivers/s.rs", RUST_DRIVER)], rust),
        run_emitted(&suite, Format::Pytest, &python_files, python),
    ]
}

fn assert_all_hold(opens: &[Json]) {
    for (printed, is_well) in run(opens) {
        assert!(is_well && !printed.contains("inconclusive"), "{printed}");
    }
}

#[test]
fn each_function_is_total() {
    let real = |a: i64, b: i64| json!(["/", ["real", a], ["real", b]]);
    let large = json!(["integer", "85070591730234615847396907784232501249"]);
    let cases = json!([
        [["div", -7, 2], -3],
        [["div", 7, -2], -3],
        [["div", -7, -2], 3],
        [["div", 7, 0], 0],
        [["*", i64::MAX, i64::MAX], large],
        [["-", ["+", large, large], large], large],
        [["if", true, 3_000_000_000_i64, 0], 3_000_000_000_i64],
        [["floor", real(-7, 2)], -4],
        [["floor", real(7, 2)], 3],
        [real(7, 0), ["real", 0]],
        [["+", real(1, 2), real(1, 4)], real(3, 4)],
        [["real", ["size", "ab"]], real(2, 1)],
        [["size", "é😀e\u{301}"], 4],
        [["concat", "\"\\", "{'}\n"], "\"\\{'}\n"],
        [["substring", "é😀bc", 1, 2], "😀b"],
        [["substring", "abc", 1, large], "bc"],
        [["substring", "abc", -1, 9], ""],
        [["substring", "abc", 1, -1], ""],
        [["substring", "abc", large, 1], ""],
        [["find", "é😀bb", "b"], 2],
        [["find", "a", "b"], -1],
        [["find", "", ""], 0],
        [["startsWith", "ab", "a"], true],
        [["startsWith", "ab", "b"], false],
        [["endsWith", "ab", "b"], true],
        [["endsWith", "ab", "a"], false],
        [["fromDigits", "007"], 7],
        [["fromDigits", ""], -1],
        [["fromDigits", "+1"], -1],
        [["fromDigits", "٣"], -1],
        [["fromDigits", "1_0"], -1],
        [["fromDigits", "1\n"], -1],
        [["toDigits", 0], "0"],
        [["toDigits", -1], ""],
        [["toDigits", 120], "120"],
        [["toUpperCase", "größe"], "GRÖSSE"],
        [["toLowerCase", "ΟΔΟΣ"], "οδος"],
        [["<", "\u{ffff}", "😀"], true],
        [["<=", "a", "B"], false],
        [["<>", 1, 1], false],
    ]);
    let cases = cases.as_array().unwrap().iter();
    assert_all_hold(&cases.map(|it| json!({"if": ["=", it[0], it[1]]})).collect::<Vec<_>>());
}

/// Each part of an expression also has a name of its own, whose definition needs no parentheses.
#[test]
fn nesting_keeps_the_meaning() {
    let functions = "not and or if = <> <= < + - * / div floor real concat size substring find \
        startsWith endsWith fromDigits toDigits toUpperCase toLowerCase";
    let functions: Vec<_> = functions.split(' ').collect();
    let leaves = json!([true, false, -3, 0, 2, 7, "", "12", "aB", ["real", -5], ["real", 2]]);
    for seed in mbtgen_testing::seeds(1) {
        let (mut rng, mut opens) = (Rng::with_seed(seed), Vec::new());
        let leaves = leaves.as_array().unwrap().iter();
        let mut known: Vec<_> = leaves.map(|leaf| [leaf.clone(), leaf.clone()]).collect();
        while opens.len() < 300 {
            let function = json!(rng.choice(&functions));
            let found = (0..300).find_map(|_| {
                let parts: Vec<_> = (0..rng.u8(1..4)).flat_map(|_| rng.choice(&known)).collect();
                let [nested, flat] = [0, 1].map(|form| {
                    let operands = parts.iter().map(|part| part[form].clone());
                    [function.clone()].into_iter().chain(operands).collect::<Json>()
                });
                let sort: Sort = Expr::try_from(nested.clone()).ok()?.sort(&|_| None).ok()?;
                (nested.to_string().len() < 120).then_some((nested, flat, sort))
            });
            let Some((nested, flat, sort)) = found else { continue };
            let name = format!("value{}", opens.len());
            let before = json!([{"name": name, "type": sort, "value": flat}]);
            opens.push(json!({"before": before, "if": ["=", nested, ["var", name]]}));
            known.push([nested, json!(["var", name])]);
        }
        assert_all_hold(&opens);
    }
}

#[test]
fn patterns_match_as_in_the_regex_crate() {
    let patterns = r"|a [0-9a-f]{2} \d+ \w* (?i)k+ (?-u:\w)+ .* (?s).* [^\s\S] (a|ab)(b|)* (a?){2,3}
        (a*)*b (a+-?)+ a{2,}? (?x)a#b [\pL&&[^a]] a$\n? ^a*$ (?m)(^a$\s)* (?mR)(?s:.^)* (?mR)(?s:$.)*
        .\b.* .\B.* .(?-u:\b).* .*\<.* .*\>. .\b{start-half}.* .\b{end-half}.* (\b|a){3} ['\x22\\]";
    let texts = [
        "",
        "a",
        "aa",
        "ab",
        "abb",
        "aaaa",
        "a\n",
        "a\na\n",
        "\r\n",
        "\n\r",
        "0f",
        "٣",
        "\u{212a}",
        "aé",
        "a-",
        "-a",
        "--",
        "é",
        "\\",
        "\"",
        "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!",
    ];
    let open = |pattern: &str| {
        let matcher = Regex::new(pattern).unwrap().matcher;
        let each =
            texts.map(|text| json!(["=", ["matches", text, pattern], matcher.is_match(text)]));
        json!({"if": ([&[json!("and")], &each[..]].concat())})
    };
    assert_all_hold(&patterns.split_whitespace().map(open).collect::<Vec<_>>());
}

#[test]
fn a_false_condition_fails_the_test_unless_the_step_is_partial_or_needs_it() {
    let (before, wrong) =
        (json!([{"name": "n1", "type": "Integer", "value": 5}]), json!(["<", ["var", "n1"], 2]));
    let says = |open: Json, rust_passes, text: &str| {
        let [rust, python] = run(&[json!({"before": before}), open]);
        assert!(rust.1 == rust_passes && rust.0.contains(text), "{}", rust.0);
        assert!(python.0.contains(text), "{}", python.0);
    };
    let failure = "if: n1 < 2, which is ";
    says(json!({"if": wrong, "or": [{"expect": {"refused": true}}]}), false, failure);
    let unmet = "inconclusive at step 2: the next step needs n1 < 2\n   where: n1 = 5";
    says(json!({"needs": wrong}), true, unmet);
    says(json!({"if": wrong, "partial": true}), true, "inconclusive at step 2: the test cannot");
}

#[test]
fn an_overflow_is_inconclusive_in_rust() {
    let cube = json!(["*", ["*", i64::MAX, i64::MAX], i64::MAX]);
    let [rust, python] = run(&[json!({"if": ["<", 0, cube]})]);
    assert!(rust.1 && rust.0.contains("t is inconclusive at step 1"), "{}", rust.0);
    assert_eq!(python, (String::new(), true));
}
