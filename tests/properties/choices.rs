//! On small specs that choose, the oracle and the stored tests allow just the answers that trying
//! every pick finds.

use std::sync::Arc;

use fastrand::Rng;

use mbtgen_core::interpret::{self, Call, Output, Response};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Decomposition, Domain, Model, OperationId, PickKind, State, Value};
use mbtgen_run::script::Script;
use mbtgen_smt::open::Opener;
use mbtgen_smt::oracle::{Judgement, Oracle};
use mbtgen_smt::term::Terms;
use mbtgen_suite::compare::{Comparer, agree};
use mbtgen_suite::format::Step;
use mbtgen_suite::{self as suite, read};
use mbtgen_testing::{OPTIONS, compile, count_over_seeds};

const LENGTH: usize = 6;
const RUNS: usize = 12;

const STATE: &str = "
system S { n : Integer = 1  k : Integer = 2  flag : Boolean = false  u : Set(Integer) = Set{1, 2} }
class Item { key : Integer }
objects { first : Item(key = 1)  second : Item(key = 3) }
message said(value : Integer)
message all(values : Set(Integer))
message done
";

const GATES: &[&str] = &[
    "",
    "",
    "",
    "pre: a = n",
    "pre: a <> k",
    "pre: not flag",
    "pre: u->includes(a)",
    "assume: a <= k",
];

/// `$` stands for a value, and `#` for another effect. No condition can rule out every pick.
const EFFECTS: &[&str] = &[
    "n = $",
    "k = $",
    "(flag = ($ > 1))",
    "^said($)",
    "^said($ + 2 * k)",
    "^all(u->including($))",
    "^done()",
    "u->includes($)",
    "(if a = $ then # else # endif)",
    "(flag implies #)",
    "(# or #)",
    "(# or #)",
    "(choose x : 0..3 in n = x and ^said(x))",
    "(choose x : 0..3 where x <> n in k = x)",
    "(choose x : 1..3 in k = x and ^said(x mod 2))",
    "(choose x : 0..3 in ^said(x + n) and #)",
    "(choose item : Item in item.key = $ and n = first.key)",
    "Set{1, 2}->forAll(each | choose x : 0..1 in ^said(each * x) and k += x)",
];
const VALUES: &[&str] = &["a", "n", "k", "2", "(n + k) mod 4", "second.key"];

#[test]
fn verdicts_match_trying_every_pick() {
    let (wrong_answers, seeds) = count_over_seeds(25, |seed| compare(seed, random_spec));
    assert!(wrong_answers > 2 * seeds, "only {wrong_answers} wrong answers were judged");
}

/// The spec has three operations with one argument, from 0 to 3.
pub fn compare(seed: u64, random_spec: fn(&mut Rng) -> String) -> usize {
    let mut rng = Rng::with_seed(seed);
    let spec = random_spec(&mut rng);
    let (model, sources, _) = compile(&spec, "");
    let ignored = Vec::from_iter(
        (seed % 5 == 4 && model.messages.len() > 2).then_some(mbtgen_core::model::MessageId(2)),
    );
    let rules = Rules { keeps_order: seed % 3 != 2, ignored, ..Rules::default() };
    let (plan, terms) = (random_plan(&model, &mut rng), Terms::default());
    let opened = Opener::new(&model, &rules, &terms, OPTIONS.solving()).open(&plan, None, &[]);
    let steps = suite::stored_steps(&model, &sources, &rules, (&plan, &opened)).unwrap();
    let case = format!("seed {seed}: {spec}\n{}", serde_json::json!(steps));
    (0..RUNS).filter(|run| fails(&model, &rules, &steps, (&mut rng, run % 3 != 0), &case)).count()
}

/// Runs the test on a system that picks at random, and may give one answer that is made up.
fn fails(
    model: &Model,
    rules: &Rules,
    steps: &[Arc<Step>],
    (rng, may_lie): (&mut Rng, bool),
    case: &str,
) -> bool {
    let (signatures, terms) = (suite::signatures(model), Terms::default());
    let (mut script, mut oracle) =
        (Script::new(&signatures), Oracle::new(model, rules, &terms, OPTIONS.solving()));
    // The solver judges from the start, takes over from candidates, or is seldom needed.
    oracle.most_tries = *rng.choice(&[0, 12, oracle.most_tries]).unwrap();
    let (mut states, mut is_exact, mut history) = (vec![model.initial.clone()], true, Vec::new());
    for step in steps {
        is_exact &= step.open.as_ref().is_none_or(|open| !open.loose && !open.partial);
        let (may_go, args) = script.prepare(step).unwrap();
        if !may_go {
            return false;
        }
        let request = serde_json::json!({ "op": step.op, "args": args });
        let call = read::call(model, request.as_object().unwrap()).unwrap();
        let outcomes: Vec<_> =
            states.iter().flat_map(|state| outcomes(model, state, &call)).collect();
        let is_safe = outcomes.iter().all(|outcome| outcome.1.response != Response::Unassumed);
        assert!(
            is_safe && oracle.outlook(&call).is_safe,
            "an `assume` may be broken after {history:?}, {case}"
        );
        let mut seen = outcomes[rng.usize(..outcomes.len())].1.response.clone();
        if let Response::Accepted(output) = &mut seen {
            *output = output.observable(rules);
            for [start, end] in output.order.runs.clone() {
                rng.shuffle(&mut output.messages[start..end]);
            }
        }
        if may_lie && rng.u8(..4) == 0 {
            seen = altered(seen, rng);
        }
        let explaining = outcomes
            .into_iter()
            .filter(|outcome| agree(model, rules, call.operation, &outcome.1.response, &seen));
        states = Vec::from_iter(indexmap::IndexSet::<State>::from_iter(
            explaining.map(|outcome| outcome.1.state),
        ));
        let answer = suite::answer(model, &model[call.operation], &seen).unwrap();
        history.push(format!("{request} {}", serde_json::json!(answer)));
        match oracle.judge(call, Some(&seen)) {
            Judgement::Allowed(_) if !states.is_empty() => {}
            Judgement::Wrong(_) if states.is_empty() => {}
            _ => panic!("the oracle misjudges {history:#?}, {case}"),
        }
        let fit = script
            .fit(step, &answer, &Comparer { signatures: &signatures, tolerance: 0.0 })
            .unwrap();
        let is_partial = step.open.as_ref().is_some_and(|open| open.partial);
        assert!(
            fit.is_some() || is_partial || states.is_empty(),
            "a correct system fails {history:#?}, {case}"
        );
        assert!(
            fit.is_none() || !is_exact || !states.is_empty(),
            "a wrong system passes {history:#?}, {case}"
        );
        if states.is_empty() || fit.is_none() {
            return states.is_empty();
        }
    }
    false
}

pub fn altered(response: Response, rng: &mut Rng) -> Response {
    let Response::Accepted(mut output) = response else {
        return Response::Accepted(Output { result: Some(Value::integer(0)), ..Output::default() });
    };
    let mut numbers: Vec<_> = output
        .messages
        .iter_mut()
        .flat_map(|sent| &mut sent.arguments)
        .chain(&mut output.result)
        .collect();
    numbers.retain(|value| value.as_integer().is_some());
    match (rng.u8(..6), rng.choice(0..numbers.len())) {
        (0, _) | (3.., None) => return Response::Refused(Vec::new()),
        (1, _) => _ = output.messages.pop(),
        (2, _) => output.messages.reverse(),
        (_, Some(at)) => *numbers[at] = Value::integer(rng.u8(..5)),
    }
    Response::Accepted(output)
}

/// The step for each way to pick that the post allows.
pub fn outcomes(model: &Model, state: &State, call: &Call) -> Vec<(Call, interpret::Step)> {
    let calls = model[call.operation].picks.iter().fold(vec![call.clone()], |calls, pick| {
        let is_lazy = pick.kind.is_implied() && pick.input.domain != Domain::Boolean;
        let values = if is_lazy { vec![Value::Null] } else { values(&pick.input.domain) };
        let longer = |call: &Call, value: &Value| Call {
            arguments: call.arguments.iter().chain([value]).cloned().collect(),
            ..*call
        };
        calls.iter().flat_map(|call| values.iter().map(|value| longer(call, value))).collect()
    });
    let (operation, mut pending, mut all) = (&model[call.operation], calls, Vec::new());
    let mut seen = rustc_hash::FxHashSet::default();
    pending.reverse();
    while let Some(call) = pending.pop() {
        let step = interpret::step(model, state, &call, Decomposition::Paths).unwrap();
        let mut picks = operation.picks.iter().zip(call.picks(model));
        let asked = picks
            .position(|(pick, value)| *value == Value::Null && Some(pick.span) == step.last_filter);
        match asked {
            _ if !step.is_dropped => {
                let given = call
                    .arguments
                    .iter()
                    .map(|own| if *own == Value::Null { Value::integer(1) } else { own.clone() });
                all.push((Call { arguments: given.collect(), ..call }, step));
            }
            // Many picks mean the same move.
            Some(at)
                if operation.picks[at].kind != PickKind::Move
                    || seen.insert(format!(
                        "{:?}",
                        (&step.state, &step.response, &step.decision_path)
                    )) =>
            {
                let most = operation.picks[at].input.domain.cardinality(model).unwrap_or(32);
                pending.extend((1..=most).rev().map(|value| {
                    let mut call = call.clone();
                    call.arguments[operation.parameters.len() + at] = Value::integer(value);
                    call
                }));
            }
            _ => {}
        }
    }
    all
}

fn values(domain: &Domain) -> Vec<Value> {
    match domain {
        Domain::Boolean => [true, false].map(Value::Boolean).into(),
        Domain::Range(..) => (0..4).map(Value::integer).collect(),
        Domain::Collection(kind, _) => (0..4)
            .map(|bits| Value::collection(*kind, [bits / 2, bits % 2].map(Value::integer)))
            .collect(),
        _ => [1, 2].map(Value::integer).into(),
    }
}

fn random_plan(model: &Model, rng: &mut Rng) -> Vec<Arc<suite::Step>> {
    let mut state = model.initial.clone();
    let steps = (0..LENGTH).filter_map(|_| {
        let call = Call {
            operation: OperationId(rng.usize(..3)),
            sender: None,
            arguments: vec![Value::integer(rng.u8(..4))],
        };
        let (call, step) = rng
            .choice(outcomes(model, &state, &call))
            .filter(|each| each.1.response != Response::Unassumed)?;
        state = step.state;
        Some(suite::Step::new(model, call, step.response, step.decision_path).into())
    });
    steps.collect()
}

/// It has few enough picks for all to be tried.
pub fn random_spec(rng: &mut Rng) -> String {
    let spec = std::iter::repeat_with(|| any_spec(rng)).find(|spec| {
        ["choose", " or ", "forAll"].map(|word| spec.matches(word).count()).iter().sum::<usize>()
            <= 4
    });
    spec.unwrap()
}

fn any_spec(rng: &mut Rng) -> String {
    let operations = (0..3).map(|index| {
        let (gate, result) = (
            rng.choice(GATES).unwrap(),
            *rng.choice(&["result = 0", "result = n mod 4", "result <> k"]).unwrap(),
        );
        let post = [effect(rng, 2), effect(rng, 1)].join(" and ");
        format!("operation op{index}(a : 0..3) : 0..3 {{ {gate}  post: {post} and {result} }}\n")
    });
    STATE.to_owned() + &operations.collect::<String>()
}

fn effect(rng: &mut Rng, depth: usize) -> String {
    let options = EFFECTS.iter().filter(|each| depth > 0 || !each.contains('#'));
    let pieces = rng.choice(Vec::from_iter(options)).unwrap().chars().map(|c| match c {
        '$' => format!("({})", rng.choice(VALUES).unwrap()),
        '#' => effect(rng, depth - 1),
        _ => c.to_string(),
    });
    pieces.collect()
}
