//! Which tests a block yields, and with which values.

use serde_json::json;

use crate::project::{CALCULATOR, EBANKING, Project, VENDING, suite};

/// A spec whose one operation sends `hit` when the condition holds.
fn guarded(parameters: &str, condition: &str) -> String {
    format!(
        "system S {{}} message hit operation f({parameters}) {{ post: ({condition}) implies ^hit() }}"
    )
}

#[track_caller]
fn check_solved(parameters: &str, condition: &str, arguments: serde_json::Value) {
    let suite = suite(&guarded(parameters, condition), "tests t { pattern: f with hit }");
    assert_eq!(Vec::from_iter(suite.steps().map(|step| &step["args"])), [&arguments]);
}

#[test]
fn each_path_is_one_test() {
    let suite = suite(EBANKING, "tests login { pattern: loginUserName(name) ; loginPasswd }");
    assert_eq!(
        suite.shapes(),
        ["loginUserName loginPasswd/errorPasswd", "loginUserName loginPasswd/sendChallengeNumber"]
    );
}

#[test]
fn decompositions_cut_ever_finer() {
    let spec = guarded("a : Integer, b : Integer", "a > 0 and b > 0 or a = b");
    let count =
        |how| suite(&spec, &format!("tests t {{ pattern: f  decompose: {how} }}")).tests().len();
    assert_eq!(["none", "paths", "conditions"].map(count), [1, 2, 4]);
}

#[test]
fn an_early_input_is_picked_for_a_late_branch() {
    let suite =
        suite(CALCULATOR, "tests t { pattern: memoryPlus(x) ; memoryPlus(9) ; recall returns 50 }");
    assert_eq!(suite.integers("x"), [9, 41]);
}

#[test]
fn inputs_of_every_type_are_solved_to_the_simplest_values() {
    check_solved("a : Integer, b : Integer", "a + b > 0", json!({ "a": 1, "b": 2 }));
    check_solved("a : Integer", "a * a = 169 and a < 0", json!({ "a": -13 }));
    check_solved("a : Integer", "a div 3 = -2 and a mod 3 = -1", json!({ "a": -7 }));
    check_solved("r : Real", "r * 4 = 1", json!({ "r": 0.25 }));
    check_solved("o : Integer[0..1]", "o = null", json!({ "o": null }));
    check_solved("s : String", r"s + '!' = 'é\\u{41}😀!'", json!({ "s": r"é\u{41}😀" }));
    check_solved(
        "s : String",
        r"s.matches('x[0-9]{2}') and s.substring(2, 3).toInteger() = 42",
        json!({ "s": "x42" }),
    );
    check_solved(
        "q : Sequence(Integer)",
        "q->size() = 3 and q->sum() = 9",
        json!({ "q": [1, 2, 6] }),
    );
    check_solved("m : Map(Integer, Integer)", "m->getOrElse(5, 0) = 8", json!({ "m": [[5, 8]] }));
    check_solved(
        "t : Tuple(x : 3..9, y : Boolean)",
        "not t.y",
        json!({ "t": { "x": 3, "y": false } }),
    );
}

#[test]
fn objects_are_made_found_and_deleted() {
    let spec = "system S {} class Note { id : Integer } message missing
        operation add(id : Integer) { post: new Note(id = id) }
        operation drop(key : Integer) {
          aliases: note = Note.allInstances()->any(id = key)
          post: if note.isDefined() then delete note else ^missing() endif
        }";
    assert_eq!(
        suite(spec, "tests t { pattern: add ; drop ; drop }").shapes(),
        ["add drop drop/missing", "add drop/missing drop", "add drop/missing drop/missing"]
    );
}

#[test]
fn boundaries_stand_on_both_sides_and_at_the_ends_of_ranges() {
    let spec = guarded("n : 0..100", "n >= 18 and n < 65");
    let suite = suite(&spec, "tests t { pattern: f(n)  boundaries: n }");
    assert_eq!(suite.integers("n"), [0, 1, 17, 18, 64, 65, 100]);
}

#[test]
fn exhaustive_takes_each_value_and_uniform_one() {
    let every = suite(
        CALCULATOR,
        "tests t { pattern: add(x, _)  where: x mod 3 = 1 and x < 9  exhaustive: x }",
    );
    assert_eq!(every.integers("x"), [1, 4, 7]);
    let one = suite(VENDING, "tests t { pattern: insertCoin{0,3} ; selectDrink(d)  uniform: d }");
    assert!(
        one.steps()
            .filter(|step| step["op"] == "selectDrink")
            .all(|step| step["args"]["drink"] == "water")
    );
    assert_eq!(one.tests().len(), 4);
}

#[test]
fn operators_spell_out_alternatives_that_merge() {
    let spec = "system S {} operation a operation b operation c";
    let shapes = |pattern| suite(spec, &format!("tests t {{ pattern: {pattern} }}")).shapes();
    assert_eq!(shapes("a ; b | a ; b | c?"), ["a b", "c"]);
    assert_eq!(shapes("(a ; b) || c"), ["a b c", "a c b", "c a b"]);
    assert_eq!(shapes("any except (a, b) ; a{1,2}"), ["c a", "c a a"]);
    assert_eq!(shapes("(a | b)+  regularity: length = 2, count(a) >= 1"), ["a a", "a b", "b a"]);
}

#[test]
fn an_invalid_test_expects_what_the_model_does_instead() {
    let suite = suite(
        VENDING,
        "tests t { pattern: insertCoin ; selectDrink with giveDrink  select: invalid }",
    );
    assert_eq!(suite.shapes(), ["insertCoin/acceptCoin selectDrink/notEnoughMoney"]);
    assert_eq!(suite.tests()[0]["valid"], false);
}

#[test]
fn the_branches_of_a_conjunction_share_their_formula() {
    let suite =
        suite(EBANKING, "tests t { pattern: loginUserName('pedro') ; (logout and not balance) }");
    assert_eq!(suite.shapes(), ["loginUserName balance/refused", "loginUserName logout"]);
    assert_eq!(suite.each("formula")[0], suite.each("formula")[1]);
    assert!(suite.tests().iter().all(|test| test["valid"] == true));
}

#[test]
fn an_observation_binds_what_was_seen() {
    let suite = suite(
        CALCULATOR,
        "tests t { pattern: add(20, 22) with display(sum) ; memoryPlus(sum)  observe: each }",
    );
    assert_eq!(suite.shapes(), ["add/display recall memoryPlus recall"]);
    assert_eq!(suite.steps().last().unwrap()["expect"]["result"], 42);
}

#[test]
fn no_test_breaks_an_assume() {
    let spec = "system S {} operation f(n : Integer) { assume: n > 10  pre: n > 20 }";
    let suite = suite(spec, "tests t { pattern: f  select: both }");
    assert_eq!(suite.integers("n"), [11, 21]);
}

#[test]
fn what_lies_past_a_bound_is_undecided_and_not_infeasible() {
    let project =
        Project::new(&guarded("q : Sequence(Integer)", "q->size() > 5"), "tests t { pattern: f }");
    project.generate(&[]).exits(3).says("--max-collection");
    assert_eq!(project.suite().0["undecided"].as_array().unwrap().len(), 1);
    project.generate(&["--max-collection", "6"]).exits(0);
    assert_eq!(project.suite().shapes(), ["f", "f/hit"]);
}

#[test]
fn what_the_solver_gives_up_on_is_undecided() {
    let cubes = "a > 0 and b > 0 and c > 0 and a * a * a + b * b * b = c * c * c";
    let spec = guarded("a : Integer, b : Integer, c : Integer", cubes);
    Project::new(&spec, "tests t { pattern: f }")
        .generate(&["--effort", "20"])
        .exits(3)
        .says("--effort");
}

#[test]
fn too_many_tests_stop_the_run_and_name_the_hypothesis() {
    let project = Project::new(VENDING, "tests wide { regularity: length <= 40 }");
    project.generate(&["--max-tests", "50"]).exits(2).says("`wide`").says("length <= 40");
    assert!(!project.path("generated-tests").exists());
}

#[test]
fn list_prints_events_and_path_conditions_and_writes_nothing() {
    let project = Project::new(VENDING, "tests buy { pattern: insertCoin ; selectDrink }");
    insta::assert_snapshot!(project.generate(&["--list"]).exits(0).out);
    assert!(!project.path("generated-tests").exists());
}

#[test]
fn names_outlive_changes_elsewhere_in_the_spec() {
    let hypotheses = "tests t { pattern: (loginUserName | loginPasswd | logout){1,6} }";
    let changed = format!("message first\n\noperation other {{ pre: 1 < 2 }}\n{EBANKING}")
        .replace("5000", "70");
    assert_eq!(suite(EBANKING, hypotheses).each("name"), suite(&changed, hypotheses).each("name"));
}

#[test]
fn a_variable_is_bounded_only_by_the_events_of_its_alternative() {
    let spec =
        format!("{} operation g(n : 1..3)", guarded("n : Integer[0..1]", "n = null or n > 5"));
    for pattern in ["g(x) | f(x)", "f(x) | g(x)"] {
        let suite =
            suite(&spec, &format!("tests t {{ pattern: {pattern}  decompose: conditions }}"));
        assert_eq!(suite.shapes(), ["f", "f/hit", "f/hit", "g"]);
    }
}

#[test]
fn a_border_past_a_bound_is_undecided_and_a_bound_is_no_border() {
    let hypotheses = "tests t { pattern: f with hit  boundaries: all }";
    let project = Project::new(&guarded("q : Sequence(Integer)", "q->size() <= 10"), hypotheses);
    project.generate(&[]).exits(3).says("a border of `q`");
    let count = "def count(n : Integer) : Integer = if n = 0 then 0 else 1 + count(n - 1) endif";
    let spec = format!(
        "system S {{}} {count} message hit(n : Integer) operation f(n : 0..100) {{ post: ^hit(count(n)) }}"
    );
    let project = Project::new(&spec, hypotheses);
    project.generate(&[]).exits(3).says("--max-depth");
    assert_eq!(project.suite().integers("n"), [0, 1]);
    project.mbtgen(&["check", "--spec", "x.spec"]).exits(0).says("within `--max-depth 32`");
}

#[test]
fn real_borders_are_a_thousandth_away() {
    let suite =
        suite(&guarded("r : Real", "r < 100"), "tests t { pattern: f with hit  boundaries: all }");
    assert!(suite.steps().any(|step| step["args"]["r"] == 99.999));
}

#[test]
fn strings_of_a_pattern_are_counted_up() {
    let spec =
        "system S { all : Set(String) } type Code = String where self.matches('[0-9]{3}-[0-9]{2}')
        operation add(c : Code) { pre: all->excludes(c)  post: all->includes(c) }";
    let suite = suite(spec, "tests t { pattern: add{3} }");
    assert_eq!(
        Vec::from_iter(suite.steps().map(|step| &step["args"]["c"])),
        ["000-00", "000-01", "000-02"]
    );
}

#[test]
fn a_product_of_unknowns_is_solved_by_cases() {
    check_solved(
        "price : Real, count : 2..5",
        "price * count = 10",
        json!({ "price": 2.0, "count": 5 }),
    );
}

#[test]
fn uniform_keeps_the_valid_test() {
    let suite = suite(
        &guarded("n : Integer", "n > 10"),
        "tests t { pattern: f(n) with hit  uniform: n  select: both }",
    );
    assert_eq!(suite.shapes(), ["f/hit"]);
}
