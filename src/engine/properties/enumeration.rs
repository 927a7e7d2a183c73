//! On small finite specs, selection finds just the sub-domains and the faults that trying every
//! call finds.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::select;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret::{self, Response};
use mbtgen_core::model::{DecisionPath, Decomposition, Model, OperationId, State};
use mbtgen_testing::random_finite::{all_calls, random_spec};
use mbtgen_testing::{OPTIONS, compile, count_over_seeds};

const LENGTH: usize = 3;

type SubDomain = Vec<String>;

#[test]
fn selection_matches_brute_force() {
    let (subdomains, seeds) = count_over_seeds(60, compare);
    assert!(subdomains > 10 * seeds, "only {subdomains} sub-domains were compared");
}

fn compare(seed: u64) -> usize {
    let spec = random_spec(seed);
    let (clause, splitting) = match seed % 2 {
        0 => ("paths", Decomposition::Paths),
        _ => ("conditions", Decomposition::Conditions),
    };
    let hypotheses = format!("tests t {{ regularity: length <= {LENGTH}  decompose: {clause} }}");
    let (model, sources, blocks) = compile(&spec, &hypotheses);
    let selection = select::select(&model, &sources, &blocks, OPTIONS, &|_, _| {});
    let errors = selection.diagnostics.iter().filter(|each| each.is_error());
    let errors: Vec<&Diagnostic> = errors.collect();
    let is_undecided = selection.reductions.iter().any(|each| !each.undecided.is_empty());
    let case = format!("seed {seed}: {spec}\n{errors:?}");
    let Some(expected) = brute_force(&model, splitting) else {
        assert!(errors.iter().all(|error| !error.message.contains("internal")), "{case}");
        assert!(!errors.is_empty() || is_undecided, "a fault was missed, {case}");
        return 0;
    };
    assert!(errors.is_empty(), "{case}");
    let selected = selection.tests.iter().map(|test| {
        test.steps.iter().map(|step| event(step.call.operation, &step.decision_path)).collect()
    });
    let selected: BTreeSet<SubDomain> = selected.collect();
    assert_eq!(selected.len(), selection.tests.len(), "a sub-domain has two tests, {case}");
    assert_eq!(selected.difference(&expected).next(), None, "{case}");
    assert!(
        is_undecided || selected == expected,
        "{:?}, {case}",
        expected.difference(&selected).next()
    );
    selected.len()
}

fn event(operation: OperationId, decision_path: &DecisionPath) -> String {
    format!("{operation:?} {decision_path:?}")
}

/// There are no sub-domains if some sequence shows a fault of the spec.
fn brute_force(model: &Model, splitting: Decomposition) -> Option<BTreeSet<SubDomain>> {
    let (calls, mut all) = (all_calls(model), BTreeSet::new());
    let mut reached: Vec<(SubDomain, State)> = vec![(Vec::new(), model.initial.clone())];
    for _ in 0..LENGTH {
        let (mut longer, mut seen) = (Vec::new(), FxHashSet::default());
        for ((before, state), call) in
            reached.iter().flat_map(|at| calls.iter().map(move |call| (at, call)))
        {
            let step = interpret::step(model, state, call, splitting).ok()?;
            let subdomain = [&before[..], &[event(call.operation, &step.decision_path)]].concat();
            // The text tells apart Sets that differ in their order alone.
            if matches!(step.response, Response::Accepted(_))
                && seen.insert(format!("{subdomain:?} {:?}", step.state))
            {
                all.insert(subdomain.clone());
                longer.push((subdomain, step.state));
            }
        }
        reached = longer;
    }
    Some(all)
}
