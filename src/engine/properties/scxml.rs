//! An imported SCXML document does what the recommendation's algorithm does.

use fastrand::Rng;

use super::charts::{count_infeasible_goals, count_paths};
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::{Decomposition, OperationId};
use mbtgen_testing::appendix_d::Interpreter;
use mbtgen_testing::random_chart::random_call;
use mbtgen_testing::random_scxml::{Document, imported, random_imported_spec};
use mbtgen_testing::{compile, count_over_seeds};

#[test]
fn imported_charts_follow_appendix_d() {
    let (logged, seeds) = count_over_seeds(300, |seed| {
        let mut rng = Rng::with_seed(seed);
        let document = Document::new(&mut rng);
        let (Some(mut reference), Some(spec)) =
            (Interpreter::interpret(&document), imported(&document))
        else {
            return 0;
        };
        let (model, case) = (compile(&spec, "").0, format!("seed {seed}:\n{spec}"));
        let answer = |state: &_, call: &Call| {
            let step = interpret::step(&model, state, call, Decomposition::Paths).expect(&case);
            let Response::Accepted(output) = step.response else { panic!("{case}") };
            (step.state, output)
        };
        let query = OperationId(model.operations.len() - 1);
        let look = Call { operation: query, sender: None, arguments: Vec::new() };
        let (mut state, mut logged) = (model.initial.clone(), 0);
        for _ in 0..40 {
            let active = answer(&state, &look).1.result.unwrap();
            let active = Vec::from_iter(active.items().iter().filter_map(|id| id.as_str()));
            let expected = reference.atomic_states().into_iter().map(|id| format!("S{id}"));
            assert_eq!(active, Vec::from_iter(expected), "{case}");
            let Some(call) = random_call(&model, &mut rng) else { break };
            if !reference.send(&model[call.operation].name) {
                break;
            }
            let (next, output) = answer(&state, &call);
            let texts = output.messages.iter().filter_map(|sent| sent.arguments[0].as_str());
            assert_eq!(Vec::from_iter(texts), reference.log, "{case}");
            (state, logged) = (next, logged + reference.log.len());
        }
        logged
    });
    assert!(logged > 20 * seeds, "only {logged} actions were compared");
}

#[test]
fn each_path_of_an_imported_chart_gets_one_test() {
    let (paths, seeds) =
        count_over_seeds(10, |seed| count_paths(&random_imported_spec(&mut Rng::with_seed(seed))));
    assert!(paths > 2 * seeds, "only {paths} paths were compared");
}

#[test]
fn no_walk_meets_an_infeasible_goal_of_an_imported_chart() {
    let (infeasible, seeds) = count_over_seeds(4, |seed| {
        let mut rng = Rng::with_seed(seed);
        let mut spec = random_imported_spec(&mut rng);
        // With a count that has no end, no graph is exact, and the proofs are by induction.
        if seed % 2 == 0 {
            spec = spec.replacen("n : Integer", "calls : Integer = 0  n : Integer", 1);
            spec += "operation count { post: calls += 1 }";
        }
        count_infeasible_goals(&spec, &mut rng)
    });
    assert!(infeasible > seeds, "only {infeasible} goals were infeasible");
}
