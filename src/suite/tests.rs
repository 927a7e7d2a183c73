//! Which steps make a loop, and how a list of steps is shortened.

use std::sync::Arc;

use serde_json::json;

use crate::counter::Counter;
use crate::format::{Json, Step};
use crate::loops::{self, Loop};
use crate::shown::{Shown, without_middle_rounds};

/// Each operation takes one argument `x`, of the type that it is named for.
fn find(steps: impl IntoIterator<Item = Json>) -> Vec<Loop> {
    let integer = json!({"type": "Integer"});
    let taking = |ty: Json| json!({"parameters": {"x": ty}, "result": integer, "query": false});
    let entry = json!({"type": "Tuple", "fields": {"#": {"type": "Optional", "of": integer}}});
    let signatures = json!({
        "operations": {
            "integer": taking(integer.clone()),
            "real": taking(json!({"type": "Real"})),
            "string": taking(json!({"type": "String"})),
            "enum": taking(json!({"type": "Enum", "name": "E"})),
            "sequence": taking(json!({"type": "Sequence", "of": integer})),
            "map": taking(json!({"type": "Map", "key": {"type": "String"}, "value": entry})),
        },
        "messages": {"left": {"n": integer}}, "enums": {}, "actors": {}, "constants": {},
    });
    let steps = steps.into_iter().map(|step| serde_json::from_value(step).unwrap());
    let steps: Vec<Arc<Step>> = steps.collect();
    loops::find(&serde_json::from_value(signatures).unwrap(), &steps)
}

fn call(operation: &str, argument: impl Into<Json>) -> Json {
    json!({"op": operation, "args": {"x": argument.into()}, "expect": {"refused": true}})
}

fn with(mut step: Json, field: &str, value: Json) -> Json {
    step[field] = value;
    step
}

/// The start, the length of the body and the rounds of each loop.
fn shapes(steps: impl IntoIterator<Item = Json>) -> Vec<[usize; 3]> {
    find(steps).iter().map(|found| [found.start, found.body.len(), found.rounds]).collect()
}

#[test]
fn a_loop_has_at_least_eight_rounds() {
    assert!(shapes((0..7).map(|n| call("integer", n))).is_empty());
    assert_eq!(shapes((0..8).map(|n| call("integer", n))), [[0, 1, 8]]);
}

#[test]
fn the_body_is_the_shortest_block_of_up_to_four_steps() {
    let blocks = |length| (0..10 * length).map(move |n| call("real", f64::from(n % length)));
    for length in 1..=4 {
        assert_eq!(shapes(blocks(length)), [[0, length as usize, 10]]);
    }
    assert!(shapes(blocks(5)).is_empty());
    assert_eq!(shapes((0..10_000).map(|n| call("integer", n))), [[0, 1, 10_000]]);
}

#[test]
fn a_loop_ends_where_the_progression_does() {
    let numbers = [50].into_iter().chain(0..10).chain([77]).chain((0..9).map(|n| 100 - 3 * n));
    assert_eq!(shapes(numbers.map(|n| call("integer", n))), [[1, 1, 10], [12, 1, 9]]);
    assert!(shapes((0..40).map(|n| call("integer", n * n))).is_empty());
}

#[test]
fn only_a_loop_with_a_counter_counts() {
    assert!(!find((0..8).map(|_| call("integer", 1)))[0].counts);
    assert!(find((0..8).map(|n| call("integer", n)))[0].counts);
}

#[test]
fn results_messages_and_parts_of_values_count() {
    let step = |n: i64| {
        let expect = json!({"messages": [{"name": "left", "args": {"n": 99 - n}}], "result": n});
        with(call("map", json!([[format!("k{n}"), {"#": 2 * n}]])), "expect", expect)
    };
    assert_eq!(shapes((0..20).map(step)), [[0, 1, 20]]);
}

#[test]
fn a_string_counts_by_the_number_in_which_it_differs() {
    let loops = find((8..120).map(|n| call("string", format!("é7-{n}.9é"))));
    let counter = Counter { first: 8, stride: 1, prefix: "é7-", suffix: ".9é" };
    assert_eq!(loops[0].rounds, 112);
    assert_eq!(Counter::in_place_of(&loops[0].body[0].args["x"]), Some(counter));
}

#[test]
fn leading_zeros_are_text() {
    let steps = (0..100).map(|n| call("string", format!("k{n:03}")));
    assert_eq!(shapes(steps), [[0, 1, 10], [10, 1, 90]]);
}

#[test]
fn other_differences_make_no_loop() {
    let cases: [fn(usize) -> Json; 10] = [
        |n| call("real", n as f64),
        |n| call("enum", format!("level{n}")),
        |n| call("string", format!("{n}-{n}")),
        |n| call("string", ('à'..).nth(n).unwrap().to_string()),
        |n| call("sequence", vec![0; n]),
        |n| with(call("integer", 0), "from", json!(format!("user{n}"))),
        |n| with(call("integer", 0), "line", json!(format!("x.spec:{n}"))),
        |n| with(call("integer", 0), "subdomain", json!([n.to_string()])),
        |_| with(call("integer", 0), "open", json!({"partial": true})),
        |n| call("unknown", n),
    ];
    for (index, step) in cases.into_iter().enumerate() {
        assert!(shapes((0..20).map(step)).is_empty(), "case {index}");
    }
}

#[test]
fn a_loop_ends_before_its_distance_outgrows_an_i64() {
    let integer = |n: i128| call("integer", n.to_string());
    let rising = (0..16).map(|n| integer(i128::from(i64::MIN) + (n << 60)));
    assert_eq!(shapes(rising), [[0, 1, 8], [8, 1, 8]]);
    assert_eq!(shapes((0..9).map(|n| integer(-n << 60))), [[0, 1, 8]]);
    assert_eq!(shapes((0..9).map(|n| integer(i128::MAX - n))), [[0, 1, 9]]);
}

#[test]
fn a_shortened_loop_keeps_its_first_two_rounds_and_its_last() {
    let rounds = (0..10).flat_map(|n| [call("integer", n), call("string", "a")]);
    let loops = find([call("real", 0.5)].into_iter().chain(rounds).chain([call("real", 0.5)]));
    let indices = Vec::from_iter(0..22);
    let mut expected = Vec::from([&0, &1, &2, &3, &4, &19, &20, &21].map(Shown::Step));
    expected.insert(5, Shown::Gap("… 14 more events …".to_owned()));
    assert_eq!(without_middle_rounds(&indices, &loops), expected);
}
