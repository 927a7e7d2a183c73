//! The exported Prolog program judges tests as the interpreter does: the suites of the examples, and
//! runs of random specs with right and wrong answers.

use std::cell::RefCell;
use std::fmt::Write;
use std::process::Command;
use std::rc::Rc;

use fastrand::Rng;
use indexmap::IndexSet;
use scryer_prolog::{OutputStreamConfig, StreamConfig};

use super::choices::{self, altered, outcomes};
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Decomposition, Model, OperationId, Trigger, Value};
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;
use mbtgen_engine::select;
use mbtgen_prolog::{Term, engine, export, facts};
use mbtgen_suite::compare::agree;
use mbtgen_testing::random_chart::{Chart, random_call};
use mbtgen_testing::random_ocl::{Grammar, PRELUDE, TYPES};
use mbtgen_testing::random_scxml::random_imported_spec;
use mbtgen_testing::{OPTIONS, compile, count_over_seeds, random_finite};

const DEFAULT: &str = "tests t { cover: conditions, boundaries  select: both }";
/// The search for more would take a minute without optimisation.
const FOR_A_NETWORK: &str = "tests t { cover: operations, messages }";
/// Each spec, with the hypotheses that ship with it.
const EXAMPLES: [(&str, &[&str]); 18] = [
    ("specs/account", &["account"]),
    ("specs/bank_net", &[]),
    ("specs/calculator", &["calculator"]),
    ("specs/circuit_breaker", &["circuit_breaker"]),
    ("specs/drinks_machine", &["drinks_machine"]),
    ("specs/drinks_network", &[]),
    ("specs/ebanking", &["login", "payments"]),
    ("specs/sessions", &["sessions"]),
    ("specs/stack", &["stack"]),
    ("specs/stock", &["stock"]),
    ("specs/traffic_light", &["traffic_light"]),
    ("specs/transactions", &[]),
    ("specs/vending", &["vending"]),
    ("specs/vending_net", &["vending"]),
    ("benches/case-studies/studies/circular-buffer_0_1_3/model", &[]),
    ("benches/case-studies/studies/priority-queue_1_3_0/model", &[]),
    ("benches/case-studies/studies/hashlink_0_9_0/model", &[]),
    ("benches/case-studies/studies/rangemap_0_1_8/model", &[]),
];
/// Scryer is slow without optimisation, so it gets about so many cases of each program.
const SCRYER_CASES: usize = 8;
const JUDGE: &str = "
verdict_of(Events, Verdict) :-
    catch(valid(Events, Verdict), error(Why, _), functor(Why, Verdict, _)), !.
verdict_of(_, no_answer).
judge_all :- asked(Events), verdict_of(Events, Verdict), write(Verdict), nl, fail.
judge_all.
";

/// Events, and what `valid/2` is to say of them.
type Case = (Vec<Term>, &'static str);

#[test]
fn the_examples_suites_are_valid_in_prolog() {
    let read = |path: String| {
        std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    };
    limits::with_deep_stack(|| {
        for (name, own) in EXAMPLES {
            let spec = read(format!("{name}.spec"));
            let own = own.iter().map(|each| read(format!("hypotheses/{each}.hyp")));
            let default = if name.ends_with("network") { FOR_A_NETWORK } else { DEFAULT };
            let cases = own.chain([default.to_owned()]).flat_map(|each| suite(&spec, &each));
            let ((model, sources, _), cases) = (compile(&spec, ""), Vec::from_iter(cases));
            assert_eq!(decided(&model, &sources, &cases, true, name), cases.len(), "{name}");
        }
    })
}

#[test]
fn random_expressions_have_their_value_in_prolog() {
    const EXPRESSIONS: usize = 60;
    let (agreed, seeds) = count_over_seeds(10, |seed| {
        let mut grammar = Grammar::new(seed);
        let mut spec = format!("system S {{}} {PRELUDE}");
        let mut parameters = Vec::new();
        for (index, (letter, ty)) in TYPES.iter().enumerate() {
            _ = writeln!(spec, "const c{index} : {ty} = {}", grammar.literal(*letter));
            parameters.push(format!("p{index} : {ty}"));
            grammar.atoms.push((*letter, format!("p{index}")));
        }
        let parameters = parameters.join(", ");
        for index in 0..EXPRESSIONS {
            let (letter, ty) = grammar.pick(&TYPES);
            let value = grammar.expression(letter, 3);
            _ = writeln!(
                spec,
                "query q{index}({parameters}) : {ty} {{ aliases: own = {value}
                  pre: own.oclIsInvalid() or not own.oclIsUndefined()  post: result = own }}"
            );
        }
        let (model, sources, _) = compile(&spec, "");
        let arguments = (0..TYPES.len()).map(|at| model.constants[&*format!("c{at}")].1.clone());
        let arguments: Vec<_> = arguments.collect();
        let cases = model.operation_ids().map(|operation| {
            let call = Call { operation, sender: None, arguments: arguments.clone() };
            run(&model, std::iter::once(call), None)
        });
        decided(&model, &sources, &Vec::from_iter(cases), seed == 0, &spec)
    });
    assert!(agreed * 10 > seeds * EXPRESSIONS * 9, "only {agreed} values were compared");
}

#[test]
fn runs_of_random_specs_get_their_verdict_in_prolog() {
    const RUNS: usize = 30;
    let (agreed, seeds) = count_over_seeds(20, |seed| {
        let (mut rng, chooses) = (Rng::with_seed(seed), seed % 2 == 0);
        let spec =
            if chooses { choices::random_spec(&mut rng) } else { random_finite::random_spec(seed) };
        let (model, sources, _) = compile(&spec, "");
        let call = |at: usize| Call {
            operation: OperationId(at / 4),
            sender: None,
            arguments: vec![Value::integer(at as u8 % 4)],
        };
        let calls = if chooses {
            Vec::from_iter((0..12).map(call))
        } else {
            random_finite::all_calls(&model)
        };
        let cases = (0..RUNS).map(|_| {
            let own = Vec::from_iter((0..5).map(|_| calls[rng.usize(..calls.len())].clone()));
            run(&model, own.into_iter(), Some(&mut rng))
        });
        decided(&model, &sources, &Vec::from_iter(cases), seed < 2, &spec)
    });
    assert!(agreed * 10 > seeds * RUNS * 7, "only {agreed} verdicts were compared");
}

#[test]
fn runs_of_random_charts_get_their_verdict_in_prolog() {
    const RUNS: usize = 8;
    let (agreed, seeds) = count_over_seeds(10, |seed| {
        let mut rng = Rng::with_seed(seed);
        let chart =
            std::iter::repeat_with(|| Chart::new(&mut rng, true)).find(|own| own.start().is_some());
        let spec =
            if seed % 3 == 0 { random_imported_spec(&mut rng) } else { chart.unwrap().spec() };
        let (model, sources, _) = compile(&spec, "");
        let cases = (0..RUNS).map(|_| {
            let own = Vec::from_iter((0..8).filter_map(|_| random_call(&model, &mut rng)));
            run(&model, own.into_iter(), Some(&mut rng))
        });
        decided(&model, &sources, &Vec::from_iter(cases), false, &spec)
    });
    assert_eq!(agreed, seeds * RUNS);
}

/// Each test is true. With the gate of its last step turned round, it is false.
fn suite(spec: &str, hypotheses: &str) -> Vec<Case> {
    let (model, sources, blocks) = compile(spec, hypotheses);
    let options = Options { search: 30, ..OPTIONS };
    let selection = select::select(&model, &sources, &blocks, options, &|_, _| {});
    assert!(!selection.tests.is_empty(), "{hypotheses}");
    let chooses = model.operations.iter().any(|each| !each.picks.is_empty());
    let mut cases = Vec::new();
    for test in &selection.tests {
        let events = test.steps.iter().map(|step| event(&model, &step.call, &step.response));
        let mut events: Vec<_> = events.collect();
        cases.push((events.clone(), "true"));
        if !chooses && let Some(Term::Compound(_, last)) = events.last_mut() {
            let refused = Term::atom("refused");
            last[1] = if last[1] == refused { Term::Variable("_".into()) } else { refused };
            cases.push((events, "false"));
        }
    }
    cases
}

/// With chance, the system picks at random, and may give an answer that is made up.
fn run(model: &Model, calls: impl Iterator<Item = Call>, mut chance: Option<&mut Rng>) -> Case {
    let (mut states, mut events) = (IndexSet::from([model.initial.clone()]), Vec::new());
    let rules = Rules { keeps_order: true, ..Rules::default() };
    for call in calls {
        let is_fault = |state| interpret::step(model, state, &call, Decomposition::Paths).is_err();
        if model[call.operation].picks.is_empty() && states.iter().any(is_fault) {
            events.push(event(model, &call, &Response::Refused(Vec::new())));
            return (events, "fault_of_the_spec");
        }
        let steps = states.iter().flat_map(|state| outcomes(model, state, &call));
        let steps: Vec<_> = steps.map(|outcome| outcome.1).collect();
        if steps.iter().any(|step| step.response == Response::Unassumed) {
            continue;
        }
        let mut seen = steps[0].response.clone();
        if let Some(rng) = &mut chance {
            seen = steps[rng.usize(..steps.len())].response.clone();
            if rng.u8(..8) == 0 && (!seen.is_refusal() || model[call.operation].result.is_some()) {
                seen = altered(seen, rng);
            }
        }
        events.push(event(model, &call, &seen));
        let explains =
            |step: &interpret::Step| agree(model, &rules, call.operation, &step.response, &seen);
        states = steps.into_iter().filter(explains).map(|step| step.state).collect();
        if states.is_empty() {
            return (events, "false");
        }
    }
    (events, "true")
}

fn event(model: &Model, call: &Call, response: &Response) -> Term {
    let value = |own: &Value| facts::value(model, own);
    let addressed = |actor: Option<_>, term| match actor {
        Some(id) => Term::new(":", [value(&Value::Object(id)), term]),
        None => term,
    };
    let outputs = match response {
        Response::Accepted(output) => {
            let messages = Term::list(output.messages.iter().map(|sent| {
                let bare = Term::new(&model[sent.message].name, sent.arguments.iter().map(value));
                addressed(sent.receiver, bare)
            }));
            match &output.result {
                Some(result) => Term::new("returns", [messages, value(result)]),
                None => messages,
            }
        }
        _ => Term::atom("refused"),
    };
    let operation = &model[call.operation];
    let arguments = call.arguments.iter().take(operation.parameters.len()).map(value);
    Term::new("ev", [addressed(call.sender, Term::new(&operation.name, arguments)), outputs])
}

/// Counts the cases whose verdict is not `unknown`. No verdict may be wrong.
fn decided(
    model: &Model,
    sources: &Sources,
    cases: &[Case],
    asks_scryer: bool,
    about: &str,
) -> usize {
    let program = export::program(model, sources) + JUDGE;
    let ask = |system: fn(&str) -> String, cases: Vec<&Case>| {
        let asked = cases.iter().map(|case| format!("asked({}).\n", Term::List(case.0.clone())));
        let output = system(&(program.clone() + &asked.collect::<String>()));
        assert_eq!(output.lines().count(), cases.len(), "{output}\n{about}");
        for (verdict, (events, expected)) in output.lines().zip(cases) {
            assert!(
                verdict == *expected || verdict == "unknown",
                "{about}\n{}\nis {verdict}, not {expected}",
                Term::List(events.clone())
            );
        }
        output.lines().filter(|verdict| *verdict != "unknown").count()
    };
    let by_swi = ask(swi, cases.iter().collect());
    if asks_scryer {
        // An odd stride takes true and false cases alike.
        let some = cases.iter().step_by((cases.len() / SCRYER_CASES) | 1);
        // It takes seconds for a step of a network. The start of a valid run is valid too.
        let is_network = model.transitions.iter().any(|own| own.trigger == Trigger::Move);
        let starts = some
            .clone()
            .filter(|own| own.1 == "true")
            .take(2)
            .map(|own| (own.0[..own.0.len().min(2)].to_vec(), own.1));
        let starts = Vec::from_iter(starts);
        assert!(
            ask(scryer, if is_network { starts.iter().collect() } else { some.collect() }) > 0,
            "{about}"
        );
    }
    by_swi
}

fn swi(program: &str) -> String {
    let file = tempfile::Builder::new().suffix(".pl").tempfile().unwrap();
    std::fs::write(file.path(), program).unwrap();
    let mut command = Command::new("swipl");
    command.args(["-q", "-g", "judge_all", "-t", "halt"]).arg(file.path());
    let output = command.output().expect("these tests need SWI-Prolog's `swipl`");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    String::from_utf8(output.stdout).unwrap()
}

fn scryer(program: &str) -> String {
    let output = Rc::new(RefCell::new(String::new()));
    let kept = output.clone();
    let callback = OutputStreamConfig::callback(Box::new(move |written| {
        std::io::Read::read_to_string(written, &mut kept.borrow_mut()).unwrap();
    }));
    let mut machine = engine::machine(StreamConfig::in_memory().with_user_output(callback));
    machine.consult_module_string("user", program);
    machine.run_query("judge_all, flush_output.").next();
    output.take()
}
