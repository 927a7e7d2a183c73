//! The goals for faults that a spec has no part for: library calls, arguments, frames, collections and values.

use serde_json::{Value as Json, json};

use crate::project::{Project, Suite, suite};

const LIST: &str = "
system List { items : Sequence(Integer)  label : String = '' }
operation add(x : Integer) { post: items = items@pre->append(x) }
operation take : Integer {
  pre: items->notEmpty()
  post: result = items@pre->first() and items = items@pre->tail()
}
operation name(text : String) { post: label = text }
query has(x : Integer) : Boolean = items->includes(x)
query all : Sequence(Integer) = items
query shown : String = label
";

fn covering(spec: &str, clauses: &str) -> Suite {
    suite(spec, &format!("tests t {{ pattern: any*  {clauses} }}"))
}

fn steps_of(test: &Json) -> &[Json] {
    test["steps"].as_array().unwrap()
}

fn sent(suite: &Suite, parameter: &str) -> Vec<Json> {
    suite.steps().filter_map(|step| step["args"].get(parameter).cloned()).collect()
}

#[test]
fn an_awkward_value_is_sent_in_its_own_test_and_then_observed() {
    let suite = covering(LIST, "cover: default");
    for (parameter, value) in [
        ("x", json!(2_147_483_648_u64)),
        ("x", json!("-9223372036854775808")),
        ("text", json!("a😀b")),
    ] {
        let sends_it = |step: &Json| step["args"][parameter] == value && step["op"] != "has";
        let tests =
            Vec::from_iter(suite.tests().iter().filter(|test| steps_of(test).iter().any(sends_it)));
        let [test] = tests[..] else { panic!("{value} is in {} tests", tests.len()) };
        let later = steps_of(test).iter().skip_while(|step| !sends_it(step)).skip(1);
        let shows_it = |step: &Json| {
            step["args"][parameter] == value
                || step["expect"].to_string().contains(&value.to_string())
        };
        assert!(later.clone().any(shows_it), "{test}");
    }
}

#[test]
fn one_clause_keeps_the_values_plain() {
    let suite = covering(LIST, "cover: default  values: plain");
    assert!(suite.integers("x").iter().all(|number| number.abs() < 32_767));
    assert!(sent(&suite, "text").iter().all(|text| text.as_str().unwrap().is_ascii()));
}

#[test]
fn no_sum_of_awkward_values_leaves_64_bits() {
    let spec = "system S { sum : Integer = 0 }
                operation add(x : Integer) : Integer { post: sum = sum@pre + x and result = sum }";
    let suite = covering(spec, "cover: values");
    let results = Vec::from_iter(suite.steps().map(|step| step["expect"]["result"].to_string()));
    assert!(results.iter().all(|sum| sum.trim_matches('"').parse::<i64>().is_ok()), "{results:?}");
    assert!(results.iter().any(|sum| sum.len() > 18), "{results:?}");
}

#[test]
fn max_steps_trims_only_what_comes_after_the_directed_tests() {
    let project = Project::new(LIST, "tests t { pattern: any*  cover: default }");
    project.generate(&["--emit=json"]).exits(0);
    let whole = project.suite();
    project.generate(&["--emit=json", "--max-steps=120"]).exits(0).says("trimmed: some tests of");
    let trimmed = project.suite();
    assert!(trimmed.steps().count() <= 120 && whole.steps().count() > 120);
    project.generate(&["--emit=json", "--max-steps=1"]).exits(0);
    let directed = project.suite();
    assert_eq!(directed.tests(), &whole.tests()[..directed.tests().len()]);
    assert!(directed.steps().count() > 10);
}

#[test]
fn a_query_of_the_oldest_element_is_followed_by_a_look_at_the_order() {
    let suite = covering(LIST, "cover: frames");
    let shows_it = |test: &Json| {
        let steps = Vec::from_iter(steps_of(test).iter().skip_while(|step| step["op"] != "add"));
        let added = steps.iter().take_while(|step| step["op"] == "add").count();
        let asks = |step: &Json| step["op"] == "has" && step["args"] == steps[0]["args"];
        added > 1
            && steps.len() > added + 1
            && asks(steps[added])
            && steps[added + 1]["op"] != "has"
    };
    assert!(suite.tests().iter().any(shows_it));
}

#[test]
fn a_ring_is_made_small_enough_to_wrap() {
    let spec = "
        system Ring { room : Integer = 0  items : Sequence(Integer) }
        operation make(n : 1..1000) { assume: room = 0  post: room = n }
        operation put(x : Integer) { pre: items->size() < room  post: items = items@pre->append(x) }
        operation take : Integer {
          pre: items->notEmpty()
          post: result = items@pre->first() and items = items@pre->tail()
        }";
    let suite = covering(spec, "cover: collections");
    let wraps = |test: &Json| {
        let room = steps_of(test)[0]["args"]["n"].as_u64().unwrap_or(0) as usize;
        room > 2 && steps_of(test).iter().filter(|step| step["op"] == "put").count() > 2 * room
    };
    assert!(suite.tests().iter().any(wraps));
}

#[test]
fn two_arguments_are_equal_and_in_each_order() {
    let suite = covering(
        "system S {} query sum(a : 0..99, b : 0..99) : Integer = a + b",
        "cover: arguments",
    );
    let gap =
        |step: &Json| step["args"]["b"].as_i64().unwrap() - step["args"]["a"].as_i64().unwrap();
    let gaps = Vec::from_iter(suite.steps().map(gap));
    assert!([0, 1, -1, 2, -2].iter().all(|gap| gaps.contains(gap)), "{gaps:?}");
}

#[test]
fn a_pattern_gets_near_misses_only_for_the_argument_that_it_judges() {
    let spec = "system S {}
                def isSlug(text : String) : Boolean = text.matches('[a-z]+(-[a-z]+)*')
                query fits(slug : String, note : String) : Boolean = isSlug(slug)";
    let suite = covering(spec, "cover: decisions, library");
    let has = |parameter, is_such: &dyn Fn(&str) -> bool| {
        sent(&suite, parameter).iter().any(|text| is_such(text.as_str().unwrap()))
    };
    assert!(has("slug", &|slug| slug.contains("--")) && has("slug", &|slug| slug.ends_with('-')));
    assert!(!has("note", &|note| note.contains("--")));
}

#[test]
fn a_division_gets_a_negative_dividend_with_a_remainder() {
    let suite =
        covering("system S {} query tens(n : Integer) : Integer = n div 10", "cover: library");
    assert!(suite.integers("n").iter().any(|n| *n < 0 && n % 10 != 0));
}

#[test]
fn the_clock_stands_on_both_sides_of_a_stored_expiry() {
    let spec = "system S { expiries : Map(Integer, Integer) }
                operation grant(key : Integer) { post: expiries = expiries@pre->including(key, now + 1h) }
                query holds(key : Integer) : Boolean = expiries->includesKey(key) and now < expiries->at(key)";
    let suite = covering(spec, "cover: library");
    for (wait, holds) in [(3_599_999, true), (3_600_000, false)] {
        let is_on_border = |steps: &[Json]| {
            let waits = steps[1]["args"].as_object().unwrap().values().any(|value| *value == wait);
            steps[0]["op"] == "grant"
                && waits
                && steps[2]["args"] == steps[0]["args"]
                && steps[2]["expect"]["result"] == holds
        };
        assert!(
            suite.tests().iter().any(|test| steps_of(test).windows(3).any(is_on_border)),
            "{wait}"
        );
    }
}
