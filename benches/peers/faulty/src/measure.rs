//! Finds the step at which each run of each tool first exposes each fault.

use std::time::Duration;

use peers::models::Model;
use peers::random;
use peers::replay::{Endless, Start, Tests};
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
    let mut faults = faults.to_vec();
    loop {
        let run = |tests| run(tests, &faults);
        let mbtgen: Result<_, _> = suites.read::<M>()?.into_iter().map(run).collect();
        let both = mbtgen
            .and_then(|runs| Ok((runs, random::runs::<M>().map(run).collect::<Result<_, _>>()?)));
        match both {
            Ok((mbtgen, proptest)) => {
                let faults = faults.iter().map(|fault| fault.0).collect();
                return Ok(Comparison { system: M::NAME, faults, mbtgen, proptest });
            }
            // Each further run of it would leave one more thread spinning.
            Err(endless) => {
                eprintln!("leaving out a fault that never ends: {}", faults.remove(endless).0)
            }
        }
    }
}

/// The error is the index of a fault that never ends.
fn run<Call: Send + Sync + 'static>(
    tests: Tests<Call>,
    faults: &[Fault<Call>],
) -> Result<Run, usize> {
    let first_failure =
        |index: usize| tests.first_failure(faults[index].1).map_err(|Endless| index);
    let first_failures = (0..faults.len()).map(first_failure).collect::<Result<_, _>>()?;
    Ok(Run { steps: tests.steps(), generation_time: tests.generation_time, first_failures })
}
