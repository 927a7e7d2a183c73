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
    "{ pre: n < 2  post: data = data@pre->including(a, n) and result = 0 }",
];

struct Made {
    call: Call,
    began: usize,
    ended: usize,
    /// There is none if it was lost.
    seen: Option<Response>,
}

fn step(model: &Model, state: &State, call: &Call) -> (State, Response) {
    let mut step = interpret::step(model, state, call, Decomposition::None).unwrap();
    if let Response::Accepted(output) = &mut step.response {
        output.source = None;
    }
    (step.state, step.response)
}

/// The calls take effect in turn, and some of them are then forgotten.
fn history(model: &Model, random: &mut Rng) -> Vec<Made> {
    let mut state = model.initial.clone();
    let make = |turn: usize| {
        let arguments = [(); 2].map(|()| Value::integer(random.i64(0..2))).to_vec();
        let operation = OperationId(random.usize(..model.operations.len()));
        let call = Call { operation, sender: None, arguments };
        let (next, response) = step(model, &state, &call);
        if random.u8(..4) > 0 {
            state = next;
        }
        let moment = |tick: usize| tick * CALLS + turn;
        let now = 2 * turn + 5;
        let (began, ended) = (moment(now - random.usize(1..5)), moment(now + random.usize(..4)));
        Made { call, began, ended, seen: (random.u8(..7) > 0).then_some(response) }
    };
    (0..CALLS).map(make).collect()
}

fn has_an_order(model: &Model, state: &State, left: &[&Made]) -> bool {
    let can_be_first = |place: usize| {
        let (mut rest, first) = (left.to_vec(), left[place]);
        rest.remove(place);
        let (next, response) = step(model, state, &first.call);
        rest.iter().all(|other| other.seen.is_none() || other.ended > first.began)
            && first.seen.as_ref().is_none_or(|seen| *seen == response)
            && has_an_order(model, &next, &rest)
    };
    left.iter().all(|made| made.seen.is_none()) || (0..left.len()).any(can_be_first)
}

fn is_linearizable(mut history: History<'_>, calls: &[Made]) -> bool {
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
        Verdict::Linearizable => true,
        Verdict::Fails(_) => false,
        _ => panic!("a small history is not judged"),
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
            assert_eq!(judged, [expected; 2], "seed {seed}, history {round}\n{spec}");
            !expected
        };
        (0..HISTORIES).filter(fails).count()
    });
    assert!(failures > seeds, "only {failures} histories fail");
}
