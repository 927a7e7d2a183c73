//! Nets fire as the multiset rules say, and the oracle allows just the orders that a network can take.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::choices::{compare, outcomes};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Model, ObjectId, OperationId, State, Value};
use mbtgen_testing::{compile, count_over_seeds};

/// How many of the tokens 0 and 1 each of two objects has.
type Marking = [u8; 4];

const NET: &str = "system S {} message said(value : Integer)
class Box {
  place p : 0..1
  method take(x : Integer) { take: p(x) }
  method test(x : Integer) { test: p(x) }
  method put(x : Integer) { put: p(x) }
  method flip { take: p(x)  put: p(1 - x)  post: ^said(x) }
  method pair { take: p(x)  test: p(x) }
}
def at(n : Integer) : Box = if n mod 2 = 0 then first else second endif
";

enum Sync {
    /// A method, whether it is of the object that the argument names or of the first, and its token.
    Call(&'static str, bool, u8),
    Joined(char, Box<[Sync; 2]>),
}

impl Sync {
    fn random(rng: &mut Rng, depth: usize) -> Self {
        if depth == 0 || rng.u8(..5) == 0 {
            let method =
                rng.choice(["take", "take", "test", "put", "put", "flip", "pair"]).unwrap();
            return Self::Call(method, rng.bool(), rng.u8(..2));
        }
        let parts = [(); 2].map(|()| Self::random(rng, depth - 1));
        Self::Joined(rng.choice([';', ';', '&', '&', '|']).unwrap(), parts.into())
    }

    fn text(&self) -> String {
        match self {
            Self::Call(method, is_named, token) => {
                let object = if *is_named { "at(a)" } else { "first" };
                let token = if ["flip", "pair"].contains(method) {
                    String::new()
                } else {
                    token.to_string()
                };
                format!("{object}.{method}({token})")
            }
            Self::Joined(joint, parts) => {
                format!("({} {joint} {})", parts[0].text(), parts[1].text())
            }
        }
    }

    /// The markings that it may leave. The shared tokens can only be tested.
    fn fire(&self, argument: usize, own: Marking, shared: Marking) -> BTreeSet<Marking> {
        match self {
            Self::Call(method, is_named, token) => {
                let start = if *is_named { 2 * (argument % 2) } else { 0 };
                let with = |taken: Option<usize>, tested: Option<usize>, put: Option<usize>| {
                    let mut left = own;
                    if let Some(at) = taken {
                        left[start + at] = left[start + at].checked_sub(1)?;
                    }
                    let is_there =
                        tested.is_none_or(|at| left[start + at] + shared[start + at] > 0);
                    put.into_iter().for_each(|at| left[start + at] += 1);
                    is_there.then_some(left)
                };
                let token = Some(usize::from(*token));
                match *method {
                    "take" => with(token, None, None).into_iter().collect(),
                    "test" => with(None, token, None).into_iter().collect(),
                    "put" => with(None, None, token).into_iter().collect(),
                    "flip" => (0..2).filter_map(|x| with(Some(x), None, Some(1 - x))).collect(),
                    _ => (0..2).filter_map(|x| with(Some(x), Some(x), None)).collect(),
                }
            }
            Self::Joined('|', parts) => {
                parts.iter().flat_map(|part| part.fire(argument, own, shared)).collect()
            }
            Self::Joined(';', parts) => {
                let between = parts[0].fire(argument, own, shared).into_iter();
                between.flat_map(|left| parts[1].fire(argument, left, shared)).collect()
            }
            Self::Joined(_, parts) => {
                let mut all = BTreeSet::new();
                for (left, rest) in splits(own) {
                    for (right, common) in splits(rest) {
                        let shared = sum(shared, common);
                        let seconds = parts[1].fire(argument, right, shared);
                        for first in parts[0].fire(argument, left, shared) {
                            all.extend(
                                seconds.iter().map(|second| sum(sum(first, *second), common)),
                            );
                        }
                    }
                }
                all
            }
        }
    }
}

fn sum(a: Marking, b: Marking) -> Marking {
    std::array::from_fn(|at| a[at] + b[at])
}

fn splits(whole: Marking) -> Vec<(Marking, Marking)> {
    (0..4).fold(vec![([0; 4], whole)], |all, at| {
        let moved = |(mut part, mut rest): (Marking, Marking), count| {
            (part[at], rest[at]) = (count, whole[at] - count);
            (part, rest)
        };
        all.into_iter()
            .flat_map(|own| (0..=whole[at]).map(move |count| moved(own, count)))
            .collect()
    })
}

fn marking(state: &State) -> Marking {
    std::array::from_fn(|at| {
        let tokens = state.object(ObjectId(1 + at / 2)).unwrap().fields[0].items();
        tokens.iter().filter(|own| **own == Value::integer(at % 2)).count() as u8
    })
}

pub fn random_net(rng: &mut Rng, depth: usize) -> String {
    net_with(rng, depth).0
}

fn net_with(rng: &mut Rng, depth: usize) -> (String, [Sync; 3]) {
    let [first, second] =
        [(); 2].map(|()| rng.choice(["", "0", "1, 0", "0, 0", "1, 0, 1"]).unwrap());
    let syncs = [(); 3].map(|()| Sync::random(rng, depth));
    let operations = syncs
        .iter()
        .enumerate()
        .map(|(at, own)| format!("operation op{at}(a : 0..3) {{ sync: {} }}\n", own.text()));
    let objects = format!(
        "objects {{ first : Box(p = Bag{{{first}}})  second : Box(p = Bag{{{second}}}) }}\n"
    );
    (format!("{NET}{objects}{}", String::from_iter(operations)), syncs)
}

#[test]
fn nets_fire_as_the_rules_for_multisets_say() {
    let (refusals, seeds) = count_over_seeds(60, |seed| {
        let (spec, syncs) = net_with(&mut Rng::with_seed(seed), 3);
        let (model, mut refusals) = (compile(&spec, "").0, 0);
        for (number, argument) in (0..3).flat_map(|number| [(number, 0), (number, 1)]) {
            let arguments = vec![Value::integer(argument)];
            let call = Call { operation: OperationId(number), sender: None, arguments };
            let steps = outcomes(&model, &model.initial, &call).into_iter().map(|own| own.1);
            let found = BTreeSet::from_iter(
                steps.filter(|own| !own.response.is_refusal()).map(|own| marking(&own.state)),
            );
            let wanted = syncs[number].fire(argument, marking(&model.initial), [0; 4]);
            assert_eq!(found, wanted, "op{number}({argument}) of seed {seed}: {spec}");
            refusals += usize::from(found.is_empty());
        }
        refusals
    });
    assert!(
        (seeds..5 * seeds).contains(&refusals),
        "{refusals} of {} calls were refused",
        6 * seeds
    );
}

#[test]
fn verdicts_on_nets_match_trying_every_firing() {
    let (wrong_answers, seeds) =
        count_over_seeds(8, |seed| compare(seed, |rng| random_net(rng, 2)));
    assert!(wrong_answers > seeds, "only {wrong_answers} wrong answers were judged");
}

/// Each machine is started by an operation, and makes two moves at the most.
pub fn random_network(rng: &mut Rng) -> String {
    let mut spec = "system S { n : Integer = 0 } class Item { key : Integer }
        message said(value : Integer) channel c(value : Integer)
        operation op0(a : 0..3) operation op1(a : 0..3) operation op2(a : 0..3)\n"
        .to_owned();
    let posts = [
        "n = (n@pre + 1) mod 3",
        "n = 0",
        "^said(n)",
        "^said($)",
        "true",
        "new Item(key = n)",
        "^said(Item.allInstances().key->sum())",
    ];
    for machine in 0..3 {
        let mut state = |name: &str, next: &str, forced: Option<&str>| {
            let trigger = forced
                .unwrap_or_else(|| rng.choice(["step", "step", "on c!(n)", "on c?(v)"]).unwrap());
            let guard = rng.choice(["", "", "", "[n <> 1]", "[n < 2]"]).unwrap();
            let value =
                if trigger.contains('?') { "v".to_owned() } else { (3 + machine).to_string() };
            let post = rng.choice(posts).unwrap().replace('$', &value);
            format!("state {name} {{ {trigger} {guard} -> {next} / {post}  on op2 [a = {machine}] -> Idle }}").replace("op2 [", "op2(a) [")
        };
        let first = state("First", "Second", ["on c!(n)", "on c?(v)"].get(machine).copied());
        let second = state("Second", "Idle", (machine < 2).then_some("step"));
        let start = format!("on op{}(a) [a > 0] -> First", rng.u8(..2));
        spec += &format!("statechart M{machine} {{ state Idle {{ {start} }} {first} {second} }}\n");
    }
    spec
}

#[test]
fn verdicts_on_networks_match_trying_every_order() {
    let (wrong_answers, seeds) = count_over_seeds(8, |seed| compare(seed, random_network));
    assert!(wrong_answers > seeds, "only {wrong_answers} wrong answers were judged");
}

/// What each call answers, and where it leads.
fn answers(
    model: &Model,
    state: &State,
    operation: usize,
    drink: Option<usize>,
) -> (String, State) {
    let arguments =
        drink.map(|own| Value::Literal(mbtgen_core::model::LiteralId(own))).into_iter().collect();
    let call = Call { operation: OperationId(operation), sender: None, arguments };
    let mut all = Vec::from_iter(outcomes(model, state, &call).into_iter().map(|own| {
        let answer = mbtgen_suite::answer(model, &model[call.operation], &own.1.response).unwrap();
        (serde_json::json!(answer).to_string(), own.1.state)
    }));
    all.dedup();
    assert_eq!(all.len(), 1, "{all:?}");
    all.remove(0)
}

#[test]
fn the_vending_net_and_its_schemas_allow_the_same_behaviours_up_to_length_8() {
    mbtgen_core::limits::with_deep_stack(compare_vending_machines)
}

fn compare_vending_machines() {
    let specs =
        [include_str!("../../specs/vending.spec"), include_str!("../../specs/vending_net.spec")];
    let [schemas, net] = specs.map(|own| compile(own, "").0);
    let mut level = vec![(schemas.initial.clone(), net.initial.clone())];
    for _ in 0..8 {
        let calls = level
            .iter()
            .flat_map(|own| [(0, None), (1, Some(0)), (1, Some(1))].map(|call| (own, call)));
        let next = calls.map(|(states, (operation, drink))| {
            let (wanted, found) = (
                answers(&schemas, &states.0, operation, drink),
                answers(&net, &states.1, operation, drink),
            );
            assert_eq!(wanted.0, found.0);
            (wanted.1, found.1)
        });
        level = Vec::from_iter(indexmap::IndexSet::<_>::from_iter(next));
    }
    assert_eq!(level.len(), 9, "eight calls leave 0 to 8 coins");
}
