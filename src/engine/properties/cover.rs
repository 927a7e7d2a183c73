//! On random specs, what `cover` says of each goal is so: random walks meet none that is infeasible,
//! and each mutant, compiled from its own text, answers as the verdict on it says. Nor does the
//! prover refute any goal that the walks meet, when it is asked about just those.

use crate::cover::{Report, Status};
use crate::select;
use mbtgen_core::interpret::{self, Call, Response, Sent};
use mbtgen_core::model::{Decomposition, Model, Operation, Value};
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;
use mbtgen_suite::Test;
use mbtgen_testing::random_system::{random_spec, random_walks};
use mbtgen_testing::{OPTIONS, compile, count_over_seeds, try_compile};

const DEFAULT: &str = "tests t { cover: conditions, boundaries, pairs, mutants  select: both }";
/// Compiling is slow, so only every so many of the covered mutants are.
const COVERED_STRIDE: usize = 8;

#[test]
fn verdicts_on_goals_hold() {
    let (checked, seeds) = count_over_seeds(6, check);
    assert!(checked > 5 * seeds, "only {checked} verdicts were checked");
}

#[test]
fn the_prover_refutes_nothing_that_happens() {
    let (met, seeds) = count_over_seeds(60, audit);
    assert!(met > 10 * seeds, "only {met} goals were put to the prover");
}

fn audit(seed: u64) -> usize {
    let spec = random_spec(seed, seed.is_multiple_of(3));
    let (model, sources, blocks) = compile(&spec, DEFAULT);
    let (options, walks) = (Options { search: 40, seed, ..OPTIONS }, random_walks(&model, seed));
    let subject = (&model, &sources, &blocks[0]);
    let audit = super::audit::audit(subject, options, &walks.all, walks.has_a_fault);
    assert!(audit.false_proofs.is_empty(), "seed {seed}: {:#?}\n{spec}", audit.false_proofs);
    audit.met
}

fn check(seed: u64) -> usize {
    let spec = random_spec(seed, true);
    let (model, sources, blocks) = compile(&spec, DEFAULT);
    let options = Options { search: 60, seed, ..OPTIONS };
    let selection = select::select(&model, &sources, &blocks, options, &|_, _| {});
    let errors: Vec<_> = selection.diagnostics.iter().filter(|each| each.is_error()).collect();
    assert!(errors.iter().all(|error| !error.message.contains("internal")), "{spec}\n{errors:?}");
    let walks = random_walks(&model, seed).all;
    let met = super::audit::met_by(&model, &sources, &blocks[0], options, &walks);
    let tests: Vec<_> = selection.tests.iter().map(Test::calls).collect();
    let mut checked = 0;
    for (index, goal) in selection.goals.iter().enumerate() {
        let case = || format!("seed {seed}: {} at {:?}\n{spec}", goal.what, goal.span);
        let mutant = || mutant(&model, &spec, &sources, goal);
        match goal.status {
            Status::Covered(test) if index % COVERED_STRIDE == 0 => {
                let Some(mutant) = mutant() else { continue };
                let calls = &tests[test];
                assert!(
                    answers(&model, calls) != answers(&mutant, calls),
                    "it survives, {}",
                    case()
                );
            }
            Status::Infeasible { .. } => {
                assert!(!met.contains(&(goal.what.clone(), goal.span)), "it is met, {}", case());
                let shows = |mutant| walks.iter().any(|walk| tells_apart(&model, &mutant, walk));
                assert!(!mutant().is_some_and(shows), "it shows, {}", case());
            }
            _ => continue,
        }
        checked += 1;
    }
    checked
}

/// There is none for a change that only a comment describes, or one to a def, which is a mutant of
/// just one of the operations that call it.
fn mutant(model: &Model, spec: &str, sources: &Sources, goal: &Report) -> Option<Model> {
    let edit = goal.edit.as_ref()?;
    let (range, text) =
        (edit.span.start as usize..edit.span.end as usize, edit.replacement(sources));
    (!text.contains("/*") && range.start > spec.find("operation")?).then_some(())?;
    let mut changed = spec.to_owned();
    changed.replace_range(range, &text);
    let mutant = try_compile(&changed, "").ok()?.0;
    // The calls hold the model's picks, which a mutant has to take as they are.
    let picks = |model: &Model| {
        let of_operation =
            |operation: &Operation| Vec::from_iter(operation.picks.iter().map(|pick| pick.kind));
        Vec::from_iter(model.operations.iter().map(of_operation))
    };
    (picks(model) == picks(&mutant)).then_some(mutant)
}

/// A mutant that leaves a type has no answer from there on. A faulty system would go on unchecked.
fn tells_apart(model: &Model, mutant: &Model, calls: &[Call]) -> bool {
    answers(model, calls).iter().zip(answers(mutant, calls)).any(|(right, given)| *right != given)
}

/// The messages and the result of each accepted call, up to the first fault.
fn answers(model: &Model, calls: &[Call]) -> Vec<Option<(Vec<Sent>, Option<Value>)>> {
    let (mut state, mut answers) = (model.initial.clone(), Vec::new());
    for call in calls {
        let Ok(step) = interpret::step(model, &state, call, Decomposition::None) else { break };
        state = step.state;
        answers.push(match step.response {
            Response::Accepted(output) => Some((output.messages, output.result)),
            Response::Refused(_) | Response::Unassumed => None,
        });
    }
    answers
}
