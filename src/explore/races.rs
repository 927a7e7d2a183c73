//! Walks the system with several clients that call at once, and judges whether the answers are linearizable.

use std::io::Write;

use crate::System;
use crate::harness::{Harness, Timed};
use crate::loaded::Loaded;
use crate::report;
use crate::watch::Progress;
use mbtgen_core::diagnostic::{counted, grouped};
use mbtgen_core::interpret::{Call, Response};
use mbtgen_suite::describe_call;
use mbtgen_walk::overlap::{History, Moment, TURNS_PER_RACE, Verdict, Witness};
use mbtgen_walk::trial::Subject;
use mbtgen_walk::walker::Walker;

/// It gives up once so many runs in a row have found no call to make.
const MOST_EMPTY_RUNS: usize = 20;
/// A failure shows so many of the calls before it, the last.
const SHOWN_CALLS: usize = 20;

#[derive(Clone, Copy)]
pub struct Size {
    pub steps: u64,
    pub clients: usize,
}

#[derive(Default)]
pub struct Summary {
    races: u64,
    /// Those whose calls have overlapped, and were judged.
    overlapped: u64,
    /// Why the last run was left that could not be judged.
    doubt: Option<&'static str>,
}

/// From one reset to the next.
struct Run<'a> {
    loaded: &'a Loaded,
    history: History<'a>,
    made: Vec<Made>,
}

struct Made {
    call: Call,
    answer: Response,
    client: usize,
    moments: [Moment; 2],
}

impl Summary {
    pub fn print(&self) {
        println!(
            "the calls overlapped in {} of {}",
            grouped(self.overlapped),
            counted(self.races, "race")
        );
        if let Some(why) = self.doubt {
            _ = writeln!(std::io::stderr(), "warning: some races could not be judged, since {why}");
        }
    }
}

/// An error is the test's report.
pub fn explore<S: System>(
    loaded: &Loaded,
    start: fn() -> S,
    (seed, size): (u64, Size),
    progress: &Progress,
) -> Result<Summary, String> {
    let mut walker = Walker::new(&loaded.model, loaded.options(seed), &loaded.numbers, seed)
        .obeying(&loaded.blocks)
        .starting_from(&loaded.starts)
        .keeping_off_rounding_borders(loaded.rules());
    let mut harness = Harness::new(loaded, start, progress);
    let (mut summary, mut empty_runs) = (Summary::default(), 0);
    while harness.steps < size.steps && empty_runs <= MOST_EMPTY_RUNS * loaded.blocks.len() {
        harness.reset().map_err(|how| report::failed_reset(&how))?;
        walker.reset();
        let history = History::whole((&loaded.model, loaded.rules()));
        let mut run = Run { loaded, history, made: Vec::new() };
        run.go_on(&mut harness, &mut walker, size, &mut summary)?;
        empty_runs = if run.made.is_empty() { empty_runs + 1 } else { 0 };
    }
    if summary.overlapped == 0 {
        let why = summary.doubt.unwrap_or("no calls have overlapped; more cores or steps may help");
        return Err(format!(
            "inconclusive: no race was tested in {}, since {why}",
            counted(summary.races, "attempt")
        ));
    }
    Ok(summary)
}

impl Run<'_> {
    fn go_on<S: System>(
        &mut self,
        harness: &mut Harness<'_, S>,
        walker: &mut Walker<'_>,
        size: Size,
        summary: &mut Summary,
    ) -> Result<(), String> {
        for turn in 1.. {
            let count = if turn % TURNS_PER_RACE == 0 { size.clients } else { 1 };
            let calls = self.history.plan(walker, count);
            let calls = calls.map_err(|fault| {
                report::spec_fault(self.loaded, fault.diagnostic(), &self.calls())
            })?;
            let answers = match &calls[..] {
                _ if harness.steps >= size.steps => break,
                [] => break,
                [only] => vec![Timed { moments: [0, 1], answer: harness.call(only) }],
                _ => harness.together(&calls)?,
            };
            summary.races += u64::from(calls.len() > 1);
            let did_overlap = answers.iter().any(|timed| timed.moments[1] > timed.moments[0] + 1);
            self.note(&calls, answers)?;
            match self.history.verdict() {
                Verdict::Linearizable => summary.overlapped += u64::from(did_overlap),
                Verdict::Fails(witness) => return Err(self.failure(&witness)),
                Verdict::SpecFault(fault) => {
                    return Err(report::spec_fault(self.loaded, fault.diagnostic(), &self.calls()));
                }
                Verdict::Unknown(why) => {
                    summary.doubt = Some(why);
                    break;
                }
            }
        }
        Ok(())
    }

    fn note(&mut self, calls: &[Call], answers: Vec<Timed>) -> Result<(), String> {
        let first = self.made.len();
        for (client, (call, Timed { moments, answer })) in calls.iter().zip(answers).enumerate() {
            let answer = answer.map_err(|how| self.crash(first, calls, &how))?;
            let moments = moments.map(|moment| 2 * first + moment);
            self.made.push(Made { call: call.clone(), answer, client, moments });
        }
        self.made[first..].sort_by_key(|made| made.moments);
        let events = self.made[first..].iter().flat_map(|made| made.moments.map(|at| (at, made)));
        let mut events = Vec::from_iter(events);
        events.sort_by_key(|event| event.0);
        for (at, Made { call, answer, moments: [began, _], .. }) in events {
            if at == *began {
                self.history.begin(at, call.clone(), Some(answer.clone()));
            } else {
                self.history.end(*began, at);
            }
        }
        Ok(())
    }

    fn calls(&self) -> Vec<Call> {
        self.made.iter().map(|made| made.call.clone()).collect()
    }

    fn place_of(&self, at: Moment) -> usize {
        self.made.iter().position(|made| made.moments.contains(&at)).unwrap_or(0)
    }

    /// The calls before this place.
    fn lead(&self, end: usize) -> String {
        let model = &self.loaded.model;
        let line = |place: usize| {
            let Made { call, answer, .. } = &self.made[place];
            format!(
                "{:>8}. {}: {}\n",
                place + 1,
                describe_call(model, call),
                report::described(model, call, answer)
            )
        };
        (end.saturating_sub(SHOWN_CALLS)..end).map(line).collect()
    }

    fn failure(&self, witness: &Witness) -> String {
        let timeline = witness.timeline(
            &self.loaded.model,
            &|at| format!("{}.", self.place_of(at) + 1),
            &|at| Some(self.made[self.place_of(at)].client),
        );
        let lead = self.lead(self.place_of(witness.spans[0].began));
        format!(
            "no order of the calls explains their answers\n{lead}{}",
            timeline.lines().join("\n")
        )
    }

    fn crash(&self, place: usize, calls: &[Call], how: &str) -> String {
        let calls =
            Vec::from_iter(calls.iter().map(|call| describe_call(&self.loaded.model, call)));
        format!(
            "the system differs from its spec\n{}{:>8}. {}\n    seen: {how}",
            self.lead(place),
            place + 1,
            calls.join(" & ")
        )
    }
}
