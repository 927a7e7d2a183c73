//! A compiled statechart does what the manual says, and the strategies keep their word.

use std::collections::{BTreeSet, VecDeque};
use std::fmt::Write;

use fastrand::Rng;

use crate::cover::Status;
use crate::fsm::conformance::mealy::Mealy;
use crate::fsm::conformance::suite;
use crate::select::{self, Selection};
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::{Decomposition, Model, OperationId, Value};
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;
use mbtgen_testing::random_chart::{Chart, OPERATIONS, all_calls, random_call};
use mbtgen_testing::{OPTIONS, compile, count_over_seeds, try_compile};

fn selected(
    spec: &str,
    clauses: &str,
) -> (Model, Sources, mbtgen_core::model::hypothesis::Block, Selection) {
    let (model, sources, mut blocks) = compile(spec, &format!("tests t {{ {clauses} }}"));
    let selection =
        select::select(&model, &sources, &blocks, Options { search: 100, ..OPTIONS }, &|_, _| {});
    let is_internal =
        |error: &&mbtgen_core::diagnostic::Diagnostic| error.message.contains("internal");
    assert_eq!(selection.diagnostics.iter().find(is_internal), None, "{spec}");
    (model, sources, blocks.remove(0), selection)
}

#[test]
fn charts_follow_the_rules_of_the_manual() {
    let (accepted, seeds) = count_over_seeds(150, |seed| {
        let mut rng = Rng::with_seed(seed);
        let chart = Chart::new(&mut rng, seed % 2 == 0);
        let (spec, case) = (chart.spec(), format!("seed {seed}:\n{}", chart.spec()));
        let (Some(mut machine), Ok((model, ..))) = (chart.start(), try_compile(&spec, "")) else {
            assert!(
                chart.start().is_none()
                    && try_compile(&spec, "").is_err_and(|error| error.contains("come to rest")),
                "{case}"
            );
            return 0;
        };
        let (mut state, mut accepted) = (model.initial.clone(), 0);
        let look =
            Call { operation: OperationId(OPERATIONS.len()), sender: None, arguments: Vec::new() };
        for _ in 0..40 {
            let Response::Accepted(seen) =
                interpret::step(&model, &state, &look, Decomposition::None).unwrap().response
            else {
                unreachable!()
            };
            assert_eq!(
                Vec::from_iter(seen.result.unwrap().items().iter().map(Value::is_true)),
                chart.configuration(&machine),
                "{case}"
            );
            let call = random_call(&model, &mut rng).unwrap();
            let expected = chart.step(
                &mut machine,
                OPERATIONS[call.operation.0],
                u8::from(call.arguments[0] == Value::integer(1)),
            );
            let step = interpret::step(&model, &state, &call, Decomposition::Paths);
            assert_eq!(
                step.as_ref().ok().map(|step| !step.response.is_refusal()),
                expected,
                "{case}"
            );
            let Ok(step) = step else { break };
            if let Response::Accepted(output) = &step.response {
                assert_eq!(
                    Vec::from_iter(
                        output.messages.iter().filter_map(|sent| sent.arguments[0].as_str())
                    ),
                    machine.log,
                    "{case}"
                );
                accepted += 1;
            }
            state = step.state;
        }
        accepted
    });
    assert!(accepted > 10 * seeds, "only {accepted} steps were compared");
}

/// Each test is also replayed, which holds the executor to the interpreter.
pub fn count_paths(spec: &str) -> usize {
    let (model, _, _, selection) = selected(spec, "pattern: any{2}");
    let calls = all_calls(&model);
    let mut ends = vec![(String::new(), model.initial.clone())];
    for _ in 0..2 {
        let steps = ends.iter().flat_map(|end| {
            calls.iter().map(|call| {
                (
                    &end.0,
                    call.operation,
                    interpret::step(&model, &end.1, call, Decomposition::Paths),
                )
            })
        });
        let steps = Vec::from_iter(steps);
        if steps.iter().any(|step| step.2.is_err()) {
            assert!(
                selection.tests.is_empty() || !selection.reductions[0].undecided.is_empty(),
                "{spec}"
            );
            return 0;
        }
        let accepted = steps
            .into_iter()
            .map(|(path, id, step)| (path, id, step.unwrap()))
            .filter(|step| !step.2.response.is_refusal());
        ends = accepted
            .map(|(path, id, step)| (format!("{path}{id:?}{:?}", step.decision_path), step.state))
            .collect();
    }
    let paths = BTreeSet::from_iter(ends.into_iter().map(|end| end.0));
    assert_eq!(selection.tests.len(), paths.len(), "{spec}");
    paths.len()
}

#[test]
fn each_path_of_a_chart_gets_one_test() {
    let (paths, seeds) = count_over_seeds(20, |seed| {
        let chart = Chart::new(&mut Rng::with_seed(seed), true);
        let Some(spec) = chart.start().map(|_| chart.spec()) else { return 0 };
        count_paths(&spec)
    });
    assert!(paths > 2 * seeds, "only {paths} paths were compared");
}

/// Random walks meet none of them, and the tests meet all that are said to be covered.
pub fn count_infeasible_goals(spec: &str, rng: &mut Rng) -> usize {
    let (model, sources, block, selection) =
        selected(spec, "cover: states, transitions, transitionPairs, sneakPaths");
    let walks = Vec::from_iter(
        (0..40).map(|_| Vec::from_iter((0..15).filter_map(|_| random_call(&model, rng)))),
    );
    let met = super::audit::met_by(&model, &sources, &block, OPTIONS, &walks);
    let never = Vec::from_iter(
        selection.goals.iter().filter(|goal| matches!(goal.status, Status::Infeasible { .. })),
    );
    assert_eq!(
        never
            .iter()
            .find(|goal| met.contains(&(goal.what.clone(), goal.span)))
            .map(|goal| &goal.what),
        None,
        "{spec}"
    );
    let tests = Vec::from_iter(selection.tests.iter().map(|test| test.calls()));
    let covered = selection.goals.iter().filter(|goal| goal.status.test().is_some());
    assert_eq!(
        super::audit::met_by(&model, &sources, &block, OPTIONS, &tests).len(),
        covered.count(),
        "{spec}"
    );
    never.len()
}

#[test]
fn no_walk_meets_a_goal_about_states_that_is_infeasible() {
    let (infeasible, seeds) = count_over_seeds(6, |seed| {
        let mut rng = Rng::with_seed(seed);
        let chart = std::iter::repeat_with(|| Chart::new(&mut rng, seed % 3 == 0))
            .find(|chart| chart.start().is_some() && chart.spec().len() < 2_500);
        // With an Integer, no graph is exact, and the proofs are by induction.
        let spec = chart
            .unwrap()
            .spec()
            .replace("k : 0..1", if seed % 2 == 0 { "k : Integer" } else { "k : 0..1" });
        count_infeasible_goals(&spec, &mut rng)
    });
    assert!(infeasible > seeds, "only {infeasible} goals were infeasible");
}

/// All its states can be reached, and they are numbered breadth first.
fn random_machine(rng: &mut Rng, states: usize, inputs: usize) -> Mealy {
    let (mut machine, mut named) = (Mealy::default(), 1);
    while machine.states() < named {
        let row = (0..inputs).map(|_| {
            let to = if named < states && rng.bool() { named } else { rng.usize(..named) };
            named = named.max(to + 1);
            (to, usize::from(rng.u8(..3) == 0))
        });
        machine.rows.push(row.collect());
    }
    machine
}

#[test]
fn no_tour_is_shorter() {
    let (steps, seeds) = count_over_seeds(25, |seed| {
        let (machine, mut spec) = (
            random_machine(&mut Rng::with_seed(seed), 6, 2),
            "system S {} operation i0 operation i1 statechart C {".to_owned(),
        );
        for (state, row) in machine.rows.iter().enumerate() {
            _ = writeln!(
                spec,
                "state S{state} {{ on i0 -> S{}  on i1 -> S{} }}",
                row[0].0, row[1].0
            );
        }
        let tests = selected(&(spec + "}"), "cover: transitions").3.tests;
        let (mut pending, mut seen) = (VecDeque::from([(0, 0u32, 0)]), BTreeSet::new());
        let least = loop {
            let (state, taken, cost) = pending.pop_front().unwrap();
            if taken.count_ones() as usize == 2 * machine.states() {
                break cost;
            }
            let moves = (0..2)
                .map(|input| (machine.next(state, input), taken | 1 << (2 * state + input)))
                .chain([(0, taken)]);
            pending.extend(
                moves
                    .filter(|state| seen.insert(*state))
                    .map(|(state, taken)| (state, taken, cost + 1)),
            );
        };
        assert_eq!(
            tests.iter().map(|test| test.steps.len() + 1).sum::<usize>() - 1,
            least,
            "{machine:?}"
        );
        least
    });
    assert!(steps > 5 * seeds, "the tours had only {steps} steps");
}

/// A machine whose transitions are filled in as the tests come to them.
type Partial = Vec<Vec<Option<(usize, usize)>>>;

/// Tries every machine of so many states. `None` among the steps starts a test.
fn some_wrong_machine_passes(
    model: &Mealy,
    wrong: &mut Partial,
    steps: &[Option<usize>],
    [ours, theirs]: [usize; 2],
    used: usize,
) -> bool {
    let Some((step, rest)) = steps.split_first() else { return can_differ(model, wrong) };
    let Some(input) = *step else {
        return some_wrong_machine_passes(model, wrong, rest, [0, 0], used);
    };
    let (next, output) = model.rows[ours][input];
    if let Some(known) = wrong[theirs][input] {
        return known.1 == output
            && some_wrong_machine_passes(model, wrong, rest, [next, known.0], used);
    }
    let passes = (0..wrong.len().min(used + 1)).any(|to| {
        wrong[theirs][input] = Some((to, output));
        some_wrong_machine_passes(model, wrong, rest, [next, to], used.max(to + 1))
    });
    wrong[theirs][input] = None;
    passes
}

fn can_differ(model: &Mealy, wrong: &Partial) -> bool {
    let (mut pending, mut seen) = (vec![(0, 0)], BTreeSet::new());
    while let Some((ours, theirs)) = pending.pop() {
        for (right, other) in model.rows[ours].iter().zip(&wrong[theirs]) {
            let Some(other) = other.filter(|other| other.1 == right.1) else { return true };
            pending.extend(Some((right.0, other.0)).filter(|pair| seen.insert(*pair)));
        }
    }
    false
}

#[test]
fn conformance_exposes_every_wrong_machine() {
    let (beyond, seeds) = count_over_seeds(300, |seed| {
        let (extra, inputs) = (seed as usize % 3, 2 + usize::from(seed % 5 == 0));
        let machine =
            random_machine(&mut Rng::with_seed(seed), 7 - extra - inputs, inputs).minimized();
        let tests = suite::complete(&machine, extra, 20 + seed as usize % 20);
        assert!(tests.iter().all(|test| test.len() <= 20 + seed as usize % 20), "seed {seed}");
        let steps = Vec::from_iter(
            tests.iter().flat_map(|test| [None].into_iter().chain(test.iter().copied().map(Some))),
        );
        let is_missed = |extra| {
            some_wrong_machine_passes(
                &machine,
                &mut vec![vec![None; inputs]; machine.states() + extra],
                &steps,
                [0, 0],
                1,
            )
        };
        assert!(
            !is_missed(extra),
            "seed {seed}: {machine:?} with {extra} more states passes {tests:?}"
        );
        usize::from(is_missed(extra + 1))
    });
    assert!(beyond * 2 > seeds, "the search for wrong machines found only {beyond} past the bound");
}
