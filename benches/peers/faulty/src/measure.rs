//! Finds the step at which each run of each tool first exposes each fault.

use std::time::Duration;

use peers::models::Model;
use peers::random;
use peers::replay::{Start, Tests};
use peers::suite::{Fallible, Suites};

/// A name, and the system that has the fault.
pub type Fault<Call> = (&'static str, Start<Call>);

pub struct Comparison {
    pub system: &'static str,
    pub faults: Vec<&'static str>,
    pub mbtgen: Vec<Run>,
    pub proptest: Vec<Run>,
}

/// One tool with one seed.
pub struct Run {
    pub steps: usize,
    pub generation_time: Duration,
    /// For each fault.
    pub first_failures: Vec<Option<usize>>,
}

impl Run {
    pub fn found_within(&self, steps: usize) -> usize {
        self.first_failures.iter().flatten().filter(|&&step| step <= steps).count()
    }
}

pub fn compare<M: Model>(suites: &Suites, faults: &[Fault<M::Call>]) -> Fallible<Comparison> {
    eprintln!("running both tools on the faulty {}", M::NAME);
    let run = |tests: Tests<M::Call>| Run {
        steps: tests.steps(),
        generation_time: tests.generation_time,
        first_failures: faults.iter().map(|fault| tests.first_failure(fault.1)).collect(),
    };
    Ok(Comparison {
        system: M::NAME,
        faults: faults.iter().map(|fault| fault.0).collect(),
        mbtgen: suites.read::<M>()?.into_iter().map(run).collect(),
        proptest: random::runs::<M>().map(run).collect(),
    })
}
