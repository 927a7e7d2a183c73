//! Walks the system, run after run, or makes the calls that a fuzzer asks for.

use std::io::Write;
use std::time::{Duration, Instant};

use crate::System;
use crate::harness::Harness;
use crate::loaded::Loaded;
use crate::report;
use crate::watch::Progress;
use mbtgen_core::assertion;
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::interpret::Call;
use mbtgen_core::limits;
use mbtgen_walk::bytes;
use mbtgen_walk::trial::{Stop, Trial};
use mbtgen_walk::walker::{Tried, Walker};

/// It gives up once so many runs in a row have found no call to make.
const MOST_EMPTY_RUNS: usize = 20;
/// The way to an operation is tried so often before the system's picks are taken to keep it off.
const TRIES_OF_A_WAY: usize = 64;

#[derive(Default)]
pub struct Summary {
    steps: u64,
    runs: u64,
    time: Duration,
    /// The runs that met one of the gaps, for which the generated file has its ignored tests.
    unjudged: u64,
}

impl Summary {
    /// What was left out gets past the capture of a test's output.
    pub fn print(&self) {
        let seconds = self.time.as_secs_f64();
        println!(
            "explored {} in {}, in {seconds:.3} s",
            counted(self.steps, "step"),
            counted(self.runs, "run")
        );
        if self.unjudged > 0 {
            let runs = counted(self.unjudged, "run");
            _ = writeln!(
                std::io::stderr(),
                "warning: {runs} could not be judged to the end; the ignored tests of this file say why"
            );
        }
    }
}

/// Why a run has not passed.
enum End {
    Stop(Stop),
    /// With the calls that show it.
    SpecFault(Box<Diagnostic>, Vec<Call>),
}

struct Exploration<'a, S> {
    loaded: &'a Loaded,
    seed: u64,
    progress: &'a Progress,
    harness: Harness<'a, S>,
    trial: Trial<'a>,
    /// By operation.
    is_accepted: Vec<bool>,
    summary: Summary,
}

pub fn explore<S: System>(
    loaded: &Loaded,
    start: fn() -> S,
    (seed, steps): (u64, u64),
    progress: &Progress,
) -> Result<Summary, String> {
    let (model, options, began) = (&loaded.model, loaded.options(seed), Instant::now());
    let mut walker = Walker::new(model, options, &loaded.numbers, seed)
        .obeying(&loaded.blocks)
        .starting_from(&loaded.starts)
        .keeping_off_rounding_borders(loaded.rules());
    let mut exploration = Exploration {
        loaded,
        seed,
        progress,
        harness: Harness::new(loaded, start, progress),
        trial: Trial::new((model, loaded.rules()), &loaded.blocks, options, &loaded.numbers),
        is_accepted: vec![false; model.operations.len()],
        summary: Summary::default(),
    };
    exploration.walk(&mut walker, steps)?;
    exploration.lead_to_the_rest()?;
    Ok(Summary { steps: exploration.harness.steps, time: began.elapsed(), ..exploration.summary })
}

impl<S: System> Exploration<'_, S> {
    fn walk(&mut self, walker: &mut Walker<'_>, steps: u64) -> Result<(), String> {
        let mut empty_runs = 0;
        while self.harness.steps < steps {
            let first = self.harness.steps;
            let end = self.run(walker, steps);
            self.conclude(end)?;
            empty_runs = if self.harness.steps == first { empty_runs + 1 } else { 0 };
            if empty_runs > MOST_EMPTY_RUNS * self.loaded.blocks.len() {
                return Err("nothing was explored: no first call was found that its `assume` and the pattern allow".to_owned());
            }
        }
        Ok(())
    }

    /// From one reset to the next.
    fn run(&mut self, walker: &mut Walker<'_>, most_steps: u64) -> Result<(), End> {
        let Self { trial, harness, loaded, .. } = self;
        walker.reset();
        trial.guesses = walker.guesses();
        trial.reset(harness).map_err(End::Stop)?;
        while harness.steps < most_steps {
            let before = trial.follower.state().clone();
            let next = walker.next(&before).map_err(|(call, fault)| {
                End::SpecFault(fault.diagnostic().into(), [trial.calls(), &[call]].concat())
            })?;
            let Some(Tried { subdomain, call, step, .. }) = next else { break };
            if !trial.follower.is_safe(&call) {
                continue;
            }
            let (call, step) = trial.step(harness, call, step).map_err(End::Stop)?;
            walker.took((subdomain, call), subdomain, &step.response, [&before, &step.state]);
            // Later steps could not be judged in full, and no ignored test would say so.
            let follower = &trial.follower;
            if !follower.is_sure() && loaded.gaps.operations.is_empty()
                || follower.blind_assertions().any(|place| !loaded.gaps.has_assertion(place))
            {
                break;
            }
        }
        Ok(())
    }

    /// Each answer of a system that is always `busy` may be allowed, and yet `pay` was never tested.
    fn lead_to_the_rest(&mut self) -> Result<(), String> {
        for way in &self.loaded.ways {
            let Some(last) = way.last() else { continue };
            for _ in 0..TRIES_OF_A_WAY {
                if self.is_accepted[last.operation.0] {
                    break;
                }
                let end = self.trial.replay_solved(&mut self.harness, way);
                self.conclude(end.map_err(End::Stop))?;
            }
            if !self.is_accepted[last.operation.0] {
                return Err(report::never_accepted(self.loaded, way));
            }
        }
        Ok(())
    }

    /// Takes note of a run. An error is the test's report.
    fn conclude(&mut self, end: Result<(), End>) -> Result<(), String> {
        let Self { trial, harness, loaded, summary, .. } = self;
        summary.runs += 1;
        for (call, answer) in trial.calls().iter().zip(trial.answers()) {
            self.is_accepted[call.operation.0] |= !answer.is_refusal();
        }
        let origin = report::origin(self.seed, harness.steps);
        match end {
            Ok(()) if let Some(span) = trial.follower.undefined_code() => {
                return Err(report::spec_fault(loaded, assertion::undefined(span), trial.calls()));
            }
            Ok(()) => {
                let mut blind = trial.follower.blind_assertions();
                summary.unjudged += u64::from(blind.any(|place| loaded.gaps.has_assertion(place)));
            }
            Err(End::Stop(Stop::Unjudged(call))) if loaded.gaps.operations.is_empty() => {
                return Err(report::unexplained(loaded, &call) + &origin);
            }
            Err(End::Stop(Stop::Unjudged(_))) => summary.unjudged += 1,
            Err(End::Stop(Stop::ResetFailed(how))) => return Err(report::failed_reset(&how)),
            Err(End::SpecFault(fault, calls)) => {
                return Err(report::spec_fault(loaded, *fault, &calls));
            }
            Err(End::Stop(Stop::Failed(failure))) => {
                self.progress.find(&failure, harness.steps);
                harness.begin_shrinking();
                return Err(report::failure(loaded, &trial.shrink(harness, *failure)) + &origin);
            }
        }
        Ok(())
    }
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
            Ok(()) | Err(Stop::Unjudged(_)) => Ok(()),
            Err(Stop::ResetFailed(how)) => Err(report::failed_reset(&how)),
            Err(Stop::Failed(failure)) => {
                harness.begin_shrinking();
                Err(report::failure(loaded, &trial.shrink(&mut harness, *failure)))
            }
        }
    })
}
