//! A run is not green unless the system has accepted each operation that it should be able to.
//!
//! Every answer of a system that is always `busy` may be allowed, and yet `pay` was never tested.

use std::collections::BTreeSet;

use super::test::Harness;
use super::{Outcome, Problem, Spec, TestRun, is_interrupted, words};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::Name;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_engine::cover::Status;
use mbtgen_engine::select;

/// The operations that some test was to have accepted, and that none has.
pub fn never_accepted(outcomes: &[Outcome]) -> BTreeSet<Name> {
    let accepted = BTreeSet::from_iter(outcomes.iter().flat_map(|outcome| &outcome.accepted));
    let missed = outcomes.iter().flat_map(|outcome| &outcome.missed);
    missed.filter(|name| !accepted.contains(name)).cloned().collect()
}

/// A test that was to have one of those accepted has not passed.
pub fn withhold_passes(outcomes: &mut [Outcome]) {
    let never = never_accepted(outcomes);
    let received =
        BTreeSet::from_iter(outcomes.iter().flat_map(|outcome| outcome.received.clone()));
    for outcome in outcomes.iter_mut().filter(|outcome| outcome.problem.is_none()) {
        if let Some(name) = outcome.undelivered.difference(&received).next() {
            let summary = format!(
                "`{name}` was due, and no answer of any test has brought one; `delivery` in the `oracle` block sets a time for that"
            );
            outcome.problem = Some(Problem::inconclusive(words::printable(&summary)).into());
        }
        if let Some(name) = outcome.missed.intersection(&never).next() {
            let summary = format!("`{name}` is refused in every try, as the system's picks allow");
            outcome.problem = Some(Problem::inconclusive(words::printable(&summary)).into());
        }
    }
}

impl TestRun<'_> {
    /// Runs a planned way to each operation that is not among the accepted ones, since a walk may
    /// just have been too short.
    pub(super) fn lead_to_the_rest(
        &self,
        spec: Spec<'_>,
        blocks: &[Block],
        accepted: &BTreeSet<Name>,
        ended: &dyn Fn(Outcome),
    ) {
        let model = spec.model;
        if model.operations.iter().all(|operation| accepted.contains(&operation.name)) {
            return;
        }
        let selection = select::ways_to_operations(model, spec.sources, blocks, spec.options);
        if let Some(fault) = selection.diagnostics.into_iter().find(Diagnostic::is_error) {
            let summary = format!("the spec has a fault: {}", fault.message);
            return ended(
                Problem { spec_fault: Some(fault), ..Problem::inconclusive(summary) }.into(),
            );
        }
        let mut harness = Harness::new(self, 0);
        let mut accepted = accepted.clone();
        for goal in &selection.goals {
            let Some(id) = goal.operation else { continue };
            let name = &model[id].name;
            if accepted.contains(name) || is_interrupted() {
                continue;
            }
            let test = goal.status.test().map(|test| &selection.tests[test]);
            let stored = test.and_then(|test| harness.stored(spec, &test.steps, &test.opened));
            let mut outcome = match (test.zip(stored), &goal.status) {
                (Some((test, steps)), _) => harness.confirmed(|harness| {
                    harness.test_with_retries(&steps, Some(&test.calls()), self.retries)
                }),
                (None, Status::Infeasible { .. } | Status::LeftOut) => continue,
                (None, _) => {
                    let summary = format!(
                        "no walk has had `{name}` accepted, no way to it was found, and it was not proved impossible"
                    );
                    Problem::inconclusive(words::printable(&summary)).into()
                }
            };
            accepted.extend(outcome.accepted.iter().cloned());
            super::known::recognise(self.known, &mut outcome);
            ended(outcome);
        }
    }
}
