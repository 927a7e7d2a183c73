//! Walks the system, run after run, or makes the calls that a fuzzer asks for.

use std::io::Write;
use std::time::{Duration, Instant};

use crate::System;
use crate::harness::Harness;
use crate::loaded::Loaded;
use crate::report;
use crate::watch::Progress;
use mbtgen_core::diagnostic::{counted, listed};
use mbtgen_core::interpret::Response;
use mbtgen_core::limits;
use mbtgen_walk::bytes;
use mbtgen_walk::trial::{Stop, Trial};
use mbtgen_walk::walker::{Tried, Walker};

/// It gives up once so many runs in a row have found no call to make.
const MOST_EMPTY_RUNS: usize = 20;

#[derive(Default)]
pub struct Summary {
    steps: u64,
    runs: u64,
    time: Duration,
    /// The runs with an answer or an assertion that could not be judged.
    unjudged: u64,
    /// The operations that the patterns have, and that no run had accepted.
    unaccepted: Vec<String>,
}

impl Summary {
    /// What was left out gets past the capture of a test's output, since the test passes all the same.
    pub fn print(&self) {
        let seconds = self.time.as_secs_f64();
        println!(
            "explored {} in {}, in {seconds:.3} s",
            counted(self.steps, "step"),
            counted(self.runs, "run")
        );
        let mut stderr = std::io::stderr();
        if self.unjudged > 0 {
            let runs = counted(self.unjudged, "run");
            _ = writeln!(
                stderr,
                "warning: {runs} could not be judged to the end without a solver; `mbtgen run --walk` has one"
            );
        }
        if !self.unaccepted.is_empty() {
            let names = listed(&Vec::from_iter(self.unaccepted.iter().map(String::as_str)), "or");
            _ = writeln!(stderr, "warning: exploring never had {names} accepted");
        }
    }
}

pub fn explore<S: System>(
    loaded: &Loaded,
    start: fn() -> S,
    (seed, steps): (u64, u64),
    progress: &Progress,
) -> Result<Summary, String> {
    let (model, options, began) = (&loaded.model, loaded.options(seed), Instant::now());
    let mut harness = Harness::new(loaded, start, progress);
    let mut trial = Trial::new((model, loaded.rules()), &loaded.blocks, options, &loaded.numbers);
    let mut walker = Walker::new(model, options, &loaded.numbers, seed)
        .obeying(&loaded.blocks)
        .starting_from(&loaded.starts)
        .keeping_off_rounding_borders(loaded.rules());
    let mut is_accepted = vec![false; model.operations.len()];
    let (mut summary, mut empty_runs) = (Summary::default(), 0);
    while harness.steps < steps {
        let first = harness.steps;
        summary.runs += 1;
        match run(&mut walker, &mut trial, &mut harness, steps, &mut is_accepted) {
            Ok(()) => summary.unjudged += u64::from(trial.follower.is_blind()),
            Err(End::Stop(Stop::Unjudged)) => summary.unjudged += 1,
            Err(End::Stop(Stop::ResetFailed(how))) => return Err(report::failed_reset(&how)),
            Err(End::SpecFault(fault)) => {
                return Err(report::spec_fault(loaded, &fault, trial.calls()));
            }
            Err(End::Stop(Stop::Failed(failure))) => {
                let step = harness.steps;
                progress.find(&failure, step);
                harness.begin_shrinking();
                let smallest = trial.shrink(&mut harness, *failure);
                return Err(report::failure(loaded, &smallest) + &report::origin(seed, step));
            }
        }
        empty_runs = if harness.steps == first { empty_runs + 1 } else { 0 };
        if empty_runs > MOST_EMPTY_RUNS * loaded.blocks.len() {
            return Err("nothing was explored: no first call was found that its `assume` and the pattern allow".to_owned());
        }
    }
    let unaccepted = model.operation_ids().filter(|id| !is_accepted[id.0] && walker.may_call(*id));
    let unaccepted = unaccepted.map(|id| model[id].name.to_string()).collect();
    Ok(Summary { steps: harness.steps, time: began.elapsed(), unaccepted, ..summary })
}

enum End {
    Stop(Stop),
    SpecFault(report::SpecFault),
}

/// From one reset to the next.
fn run<S: System>(
    walker: &mut Walker<'_>,
    trial: &mut Trial<'_>,
    harness: &mut Harness<'_, S>,
    most_steps: u64,
    is_accepted: &mut [bool],
) -> Result<(), End> {
    walker.reset();
    trial.reset(harness).map_err(End::Stop)?;
    while harness.steps < most_steps {
        let before = trial.follower.state().clone();
        let Some(Tried { subdomain, call, step, .. }) =
            walker.next(&before).map_err(End::SpecFault)?
        else {
            break;
        };
        if !trial.follower.is_safe(&call) {
            continue;
        }
        let (call, step) = trial.step(harness, call, step).map_err(End::Stop)?;
        is_accepted[call.operation.0] |= step.response != Response::Refused;
        walker.took((subdomain, call), subdomain, &step.response, [&before, &step.state]);
    }
    Ok(())
}

pub fn fuzz<S: System>(loaded: &Loaded, start: fn() -> S, input: &[u8]) -> Result<(), String> {
    let progress = Progress::default();
    let mut harness = Harness::new(loaded, start, &progress);
    let mut trial = Trial::new(
        (&loaded.model, loaded.rules()),
        &loaded.blocks,
        loaded.options(0),
        &loaded.numbers,
    );
    limits::with_deep_stack(|| {
        match trial.replay(&mut harness, &bytes::decode(&loaded.model, input)) {
            Ok(()) | Err(Stop::Unjudged) => Ok(()),
            Err(Stop::ResetFailed(how)) => Err(report::failed_reset(&how)),
            Err(Stop::Failed(failure)) => {
                harness.begin_shrinking();
                Err(report::failure(loaded, &trial.shrink(&mut harness, *failure)))
            }
        }
    })
}
