//! On small histories, the checker says what trying every order says, whether it splits them or not.

use fastrand::Rng;

use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Decomposition, Model, OperationId, State, Value};
use mbtgen_testing::{compile, count_over_seeds};
use mbtgen_walk::overlap::{History, Verdict};

const CALLS: usize = 7;
const HISTORIES: usize = 60;

const STATE: &str =
    "system S { data : Map(Integer, Integer)  marks : Set(Integer)  n : Integer = 0 }
    message seen(value : Integer)";

/// Some touch one key, and some look as if they did.
const BODIES: &[&str] = &[
    "{ post: data = data@pre->including(a, b) and result = 0 }",
    "{ post: result = data->getOrElse(a, 9) }",
    "{ post: result = data->getOrElse(b, 9) }",
    "{ pre: data->getOrElse(a, 0) = b  post: data = data@pre->including(a, b + 1) and result = 1 }",
    "{ post: data = data@pre->including(a, data@pre->getOrElse(b, 5)) and result = 0 }",
    "{ post: data = data@pre->including(1 - a, 7) and result = 0 }",
    "{ post: result = data->size() }",
    "{ pre: marks->excludes(a)  post: marks = marks@pre->including(a) and result = 0 }",
    "{ pre: marks->includes(a)  post: marks = marks@pre->excluding(a) and result = 0 }",
    "{ pre: marks->includes(a)  post: ^seen(data->getOrElse(a, 9)) and result = 0 }",
    "{ post: n = n@pre + a and result = n }",
    "{ post: choose x : 0..1 in n = n@pre + x and result = a }",
    "{ post: choose x : 0..1 in data = data@pre->including(a, x) and result = x }",
    "{ pre: n < 2  post: data = data@pre->including(a, n) and result = 0 }",
];

struct Made {
    call: Call,
    began: usize,
    ended: usize,
    /// There is none if it was lost.
    seen: Option<Response>,
}

/// Each pick is 0 or 1.
fn step(model: &Model, state: &State, call: &Call, pick: i64) -> (State, Response) {
    let mut call = call.clone();
    call.arguments.extend(model[call.operation].picks.iter().map(|_| Value::integer(pick)));
    let mut step = interpret::step(model, state, &call, Decomposition::None).unwrap();
    if let Response::Accepted(output) = &mut step.response {
        output.source = None;
    }
    (step.state, step.response)
}

fn timed(call: Call, response: Response, turn: usize, random: &mut Rng) -> Made {
    let moment = |tick: usize| tick * CALLS + turn;
    let now = 2 * turn + 5;
    let (began, ended) = (moment(now - random.usize(1..5)), moment(now + random.usize(..4)));
    Made { call, began, ended, seen: (random.u8(..7) > 0).then_some(response) }
}

/// The calls take effect in turn, and some of them are then forgotten.
fn history(model: &Model, random: &mut Rng) -> Vec<Made> {
    let mut state = model.initial.clone();
    let make = |turn: usize| {
        let arguments = [(); 2].map(|()| Value::integer(random.i64(0..2))).to_vec();
        let operation = OperationId(random.usize(..model.operations.len()));
        let call = Call { operation, sender: None, arguments };
        let (next, response) = step(model, &state, &call, random.i64(0..2));
        if random.u8(..4) > 0 {
            state = next;
        }
        timed(call, response, turn, random)
    };
    (0..CALLS).map(make).collect()
}

fn has_an_order(model: &Model, state: &State, left: &[&Made]) -> bool {
    let can_be_first = |place: usize, pick: i64| {
        let (mut rest, first) = (left.to_vec(), left[place]);
        rest.remove(place);
        let (next, response) = step(model, state, &first.call, pick);
        rest.iter().all(|other| other.seen.is_none() || other.ended > first.began)
            && first.seen.as_ref().is_none_or(|seen| *seen == response)
            && has_an_order(model, &next, &rest)
    };
    left.iter().all(|made| made.seen.is_none())
        || (0..left.len()).any(|place| {
            let picks = 1 + model[left[place].call.operation].picks.len() as i64;
            (0..picks).any(|pick| can_be_first(place, pick))
        })
}

/// There is none if the checker cannot tell.
fn is_linearizable(mut history: History<'_>, calls: &[Made]) -> Option<bool> {
    let mut events =
        Vec::from_iter(calls.iter().flat_map(|made| [(made.began, made), (made.ended, made)]));
    events.sort_by_key(|event| event.0);
    for (at, made) in events {
        if at == made.began {
            history.begin(at, made.call.clone(), made.seen.clone());
        } else {
            history.end(made.began, at);
        }
    }
    match history.verdict() {
        Verdict::Linearizable => Some(true),
        Verdict::Fails(_) => Some(false),
        Verdict::Unknown(_) => None,
        Verdict::SpecFault(fault) => panic!("{}", fault.site.message),
    }
}

#[test]
fn a_history_is_linearizable_just_if_some_order_explains_it() {
    let (failures, seeds) = count_over_seeds(60, |seed| {
        let (mut random, mut spec) = (Rng::with_seed(seed), STATE.to_owned());
        for number in 0..random.usize(2..5) {
            let body = random.choice(BODIES).unwrap();
            spec += &format!("\noperation op{number}(a : Integer, b : Integer) : Integer {body}");
        }
        let (model, rules) = (compile(&spec, "").0, Rules::default());
        let fails = |round: &usize| {
            let calls = history(&model, &mut random);
            let expected = has_an_order(&model, &model.initial, &Vec::from_iter(&calls));
            let split = History::new((&model, &rules), vec![model.initial.clone()], &[]);
            let judged =
                [split, History::whole((&model, &rules))].map(|each| is_linearizable(each, &calls));
            assert_eq!(judged, [Some(expected); 2], "seed {seed}, history {round}\n{spec}");
            !expected
        };
        (0..HISTORIES).filter(fails).count()
    });
    assert!(failures > seeds, "only {failures} histories fail");
}

const BOXES: &str = "system S { total : Integer = 0 }  class Box { n : Integer = 0 }";

/// The first of each list lets a history be split by object.
const MAKERS: &[&str] = &[
    "{ post: result = new Box(n = 1) }",
    "{ pre: Box.allInstances()->size() < 2  post: result = new Box(n = 1) }",
    "{ post: total += 1 and result = new Box(n = total) }",
];
const USERS: &[&str] = &[
    "{ post: b.n += 1 and result = b.n }",
    "{ pre: b.n > 1  post: result = b.n@pre and delete b }",
    "{ post: result = b.n }",
    "{ post: result = b.n + total }",
    "{ post: result = Box.allInstances()->size() }",
];

/// The first operation makes a box. A handle is the turn of the call that has made it, and `boxes` has those so far.
fn step_on_boxes(
    model: &Model,
    (state, boxes): (&State, &[Value]),
    call: &Call,
    handle: Value,
) -> Option<(State, Vec<Value>, Response)> {
    let (mut call, mut boxes) = (call.clone(), boxes.to_vec());
    for argument in &mut call.arguments {
        *argument = Value::integer(1 + boxes.iter().position(|each| each == argument)?);
    }
    let (next, mut response) = step(model, state, &call, 0);
    if let (0, Response::Accepted(output)) = (call.operation.0, &mut response) {
        boxes.push(handle.clone());
        output.result = Some(handle);
    }
    (response != Response::Unassumed).then_some((next, boxes, response))
}

fn history_of_boxes(model: &Model, random: &mut Rng) -> Vec<Made> {
    let (mut state, mut boxes, mut calls) = (model.initial.clone(), Vec::new(), Vec::new());
    for turn in 0..CALLS {
        let used = random.choice(boxes.clone()).filter(|_| random.u8(..3) > 0);
        let operation =
            OperationId(used.as_ref().map_or(0, |_| random.usize(1..model.operations.len())));
        let call = Call { operation, sender: None, arguments: Vec::from_iter(used) };
        let taken = step_on_boxes(model, (&state, &boxes), &call, Value::integer(turn + 1));
        let Some((next, more, response)) = taken else { continue };
        if operation.0 == 0 || random.u8(..4) > 0 {
            (state, boxes) = (next, more);
        }
        calls.push(Made { seen: Some(response.clone()), ..timed(call, response, turn, random) });
    }
    calls
}

fn boxes_have_an_order(model: &Model, now: (&State, &[Value]), left: &[&Made]) -> bool {
    let can_be_first = |place: usize| {
        let (mut rest, first) = (left.to_vec(), left[place]);
        rest.remove(place);
        let taken = step_on_boxes(model, now, &first.call, Value::integer(first.began % CALLS + 1));
        taken.is_some_and(|(next, boxes, response)| {
            rest.iter().all(|other| other.ended > first.began)
                && first.seen == Some(response)
                && boxes_have_an_order(model, (&next, &boxes), &rest)
        })
    };
    left.is_empty() || (0..left.len()).any(can_be_first)
}

#[test]
fn so_is_one_whose_calls_make_and_delete_objects() {
    let (failures, seeds) = count_over_seeds(60, |seed| {
        let mut random = Rng::with_seed(seed);
        let mut spec = format!("{BOXES}\noperation make : Box {}", random.choice(MAKERS).unwrap());
        for number in 0..random.usize(1..4) {
            spec += &format!(
                "\noperation op{number}(b : Box) : Integer {}",
                random.choice(USERS).unwrap()
            );
        }
        let (model, rules) = (compile(&spec, "").0, Rules::default());
        let fails = |round: &usize| {
            let calls = history_of_boxes(&model, &mut random);
            let expected =
                boxes_have_an_order(&model, (&model.initial, &[]), &Vec::from_iter(&calls));
            let split = History::new((&model, &rules), vec![model.initial.clone()], &[Vec::new()]);
            let judged =
                [split, History::whole((&model, &rules))].map(|each| is_linearizable(each, &calls));
            // Where an order names a box that is gone, finding none proves nothing.
            let is_right = |verdict: &Option<bool>| verdict.unwrap_or(false) == expected;
            assert!(
                judged.iter().all(is_right),
                "seed {seed}, history {round}: {judged:?}\n{spec}"
            );
            judged == [Some(false); 2]
        };
        (0..HISTORIES).filter(fails).count()
    });
    assert!(failures > seeds, "only {failures} histories fail");
}

#[test]
fn calls_on_objects_that_they_make_are_judged_apart() {
    let spec = format!(
        "{BOXES}\noperation make : Box {}\noperation bump(b : Box) : Integer {}",
        MAKERS[0], USERS[0]
    );
    let (model, rules) =
        (mbtgen_core::limits::with_deep_stack(|| compile(&spec, "").0), Rules::default());
    // More calls are under way at once than one search can hold.
    let count = 200;
    let calls = (0..2 * count).map(|place| {
        let (turn, handle) = (place / count, Value::integer(place % count + 1));
        let result = Some(if turn == 0 { handle.clone() } else { Value::integer(2) });
        Made {
            call: Call {
                operation: OperationId(turn),
                sender: None,
                arguments: vec![handle; turn],
            },
            began: place + turn * count,
            ended: place + (turn + 1) * count,
            seen: Some(Response::Accepted(interpret::Output { result, ..Default::default() })),
        }
    });
    let split = History::new((&model, &rules), vec![model.initial.clone()], &[Vec::new()]);
    assert_eq!(is_linearizable(split, &Vec::from_iter(calls)), Some(true));
}
