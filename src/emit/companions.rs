//! The tests that are generated beside a suite's own, since cargo and pytest know no inconclusive run.
//!
//! One kind fails if the system never accepts an operation. The other is ignored or skipped, with a
//! reason that says what the suite cannot judge.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use serde::Serialize;
use tera::Value;

use mbtgen_core::diagnostic::counted;
use mbtgen_core::model::Name;
use mbtgen_suite::format::{Head, Step, Suite, Test};
use mbtgen_suite::names::{Namespace, snake};

/// So many of the shortest ways to an operation are tried.
const MOST_WAYS: usize = 3;
/// The gap of a test that is left out for its race.
pub const RACES: &str = "a race with picks or new objects, which `mbtgen run` tests";

pub const LIVE: &str =
    "internal actions, the real clock or a start that is not known, which `mbtgen run` tests";

/// With no test, and only the operations that a driver is sent.
pub fn for_drivers(suite: &Suite) -> Suite {
    let mut head = suite.head.clone();
    head.signatures.operations.retain(|_, operation| operation.unsent.is_none());
    Suite { head, tests: Vec::new() }
}

/// An operation that all tests could pass without, if the system picks so.
#[derive(Serialize)]
struct Acceptance<'a> {
    name: String,
    /// As the generated code calls it.
    operation: String,
    /// The names of the tests to try.
    tests: Vec<&'a str>,
}

/// A test that may have an operation accepted.
struct Way<'a> {
    steps_before: usize,
    test: &'a str,
}

/// Both kinds, for a template. `spell` gives the name that an operation has in the generated code.
pub fn fields(
    head: &Head,
    tests: &[&Test],
    gaps: Vec<String>,
    spell: impl Fn(&str) -> String,
) -> [(&'static str, Value); 2] {
    let mut names = Namespace::default();
    for test in tests {
        names.claim(test.name.clone(), "_");
    }
    let mut acceptances = Vec::new();
    for (operation, mut ways) in unsure_operations(tests) {
        ways.sort_by_key(|way| way.steps_before);
        acceptances.push(Acceptance {
            name: names.claim(snake(&format!("system accepts {operation}")), "_"),
            operation: spell(operation),
            tests: ways.iter().take(MOST_WAYS).map(|way| way.test).collect(),
        });
    }
    [
        ("acceptances", Value::from_serializable(&acceptances)),
        ("shortfalls", Value::from_serializable(&shortfalls(head, gaps, &mut names))),
    ]
}

/// Those that no test is sure to have accepted, each with the tests that may.
fn unsure_operations<'t>(tests: &[&'t Test]) -> IndexMap<&'t Name, Vec<Way<'t>>> {
    let mut sure = FxHashSet::default();
    let mut ways = IndexMap::<&Name, Vec<_>>::new();
    for test in tests {
        let mut is_reached = true;
        let mut met = FxHashSet::default();
        // What is accepted from a race on depends on its order.
        let in_turn = test.race.as_ref().map_or(test.steps.len(), |race| race.start);
        for (steps_before, step) in test.steps[..in_turn].iter().enumerate() {
            is_reached &= !may_stop_at(step);
            if is_reached && step.allowed().all(|answer| !answer.expect.is_refusal()) {
                sure.insert(&step.op);
            } else if !step.expect.is_refusal() && met.insert(&step.op) {
                ways.entry(&step.op).or_default().push(Way { steps_before, test: &test.name });
            }
            is_reached &= step.open.iter().all(|open| open.within.is_none());
        }
    }
    ways.retain(|operation, _| !sure.contains(operation));
    ways
}

fn may_stop_at(step: &Step) -> bool {
    step.open.as_ref().is_some_and(|open| open.needs.is_some() || open.partial)
}

/// The name and the reason of an ignored test for each kind of gap, and for what is undecided.
fn shortfalls(head: &Head, gaps: Vec<String>, names: &mut Namespace) -> Vec<[String; 2]> {
    let mut counts = IndexMap::<String, usize>::new();
    for gap in gaps {
        *counts.entry(gap).or_default() += 1;
    }
    let gaps =
        counts.iter().map(|(gap, count)| format!("{} cannot judge {gap}", counted(count, "test")));
    let mut reasons = Vec::from_iter(gaps);
    if let count @ 1.. = head.undecided.len() {
        reasons.push(format!("`mbtgen --list` names {count} undecided, which no test covers"));
    }
    reasons.into_iter().map(|reason| [names.claim("not_judged".to_owned(), "_"), reason]).collect()
}
