//! The tests that are generated beside a suite's own, since cargo and pytest know no inconclusive run.
//!
//! One kind fails if the system never accepts an operation. The other is ignored or skipped, with a
//! reason that says what the suite cannot judge.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use mbtgen_core::diagnostic::counted;
use mbtgen_core::model::Name;
use mbtgen_suite::format::{Head, Step, Test};
use mbtgen_suite::names::{Namespace, snake};

/// So many of the shortest ways to an operation are tried.
const MOST_WAYS: usize = 3;

/// An operation that all tests could pass without, if the system picks so.
pub struct Acceptance<'a> {
    pub name: String,
    pub operation: &'a Name,
    /// The names of the tests to try.
    pub tests: Vec<&'a str>,
}

/// The names that the tests leave free.
pub fn free_names(tests: &[Test]) -> Namespace {
    let mut names = Namespace::default();
    tests.iter().for_each(|test| _ = names.claim(test.name.clone(), "_"));
    names
}

pub fn acceptances<'a>(tests: &'a [Test], names: &mut Namespace) -> Vec<Acceptance<'a>> {
    let (mut sure, mut ways) = (FxHashSet::default(), IndexMap::<&Name, Vec<_>>::new());
    for test in tests {
        let (mut is_reached, mut met) = (true, FxHashSet::default());
        for (place, step) in test.steps.iter().enumerate() {
            is_reached &= !may_stop_at(step);
            if is_reached && step.allowed().all(|answer| !answer.expect.is_refusal()) {
                sure.insert(&step.op);
            } else if !step.expect.is_refusal() && met.insert(&step.op) {
                ways.entry(&step.op).or_default().push((place, test.name.as_str()));
            }
            is_reached &= step.open.iter().all(|open| open.within.is_none());
        }
    }
    ways.retain(|operation, _| !sure.contains(operation));
    let acceptance = |(operation, mut ways): (&'a Name, Vec<(usize, &'a str)>)| {
        ways.sort_by_key(|way| way.0);
        Acceptance {
            name: names.claim(snake(&format!("system accepts {operation}")), "_"),
            operation,
            tests: ways.into_iter().take(MOST_WAYS).map(|way| way.1).collect(),
        }
    };
    ways.into_iter().map(acceptance).collect()
}

fn may_stop_at(step: &Step) -> bool {
    step.open.as_ref().is_some_and(|open| open.needs.is_some() || open.partial)
}

/// The name and the reason of an ignored test for each kind of gap, and for what is undecided.
pub fn shortfalls(
    head: &Head,
    gaps: impl Iterator<Item = String>,
    names: &mut Namespace,
) -> Vec<[String; 2]> {
    let mut counts = IndexMap::<String, usize>::new();
    gaps.for_each(|gap| *counts.entry(gap).or_default() += 1);
    let gaps =
        counts.iter().map(|(gap, count)| format!("{} cannot judge {gap}", counted(count, "test")));
    let mut reasons = Vec::from_iter(gaps);
    if let count @ 1.. = head.undecided.len() {
        reasons.push(format!("`mbtgen --list` names {count} undecided, which no test covers"));
    }
    reasons.into_iter().map(|reason| [names.claim("not_judged".to_owned(), "_"), reason]).collect()
}
