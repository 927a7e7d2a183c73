//! Tests a system that acts without a call: waits for its internal actions, sleeps on the real clock, and finds out
//! the state that it has started in.

mod solving;

use std::time::Duration;

use super::driver::Request;
use super::overlap::{Made, Overlap};
use super::test::Harness;
use super::{Problem, Spec, Verdict, is_interrupted, request, words};
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::interpret::Call;
use mbtgen_smt::oracle::Oracle;
use mbtgen_smt::term::Terms;
use mbtgen_suite::format::Answer;
use mbtgen_suite::read;
use mbtgen_walk::instants::{ClockUse, Instants};
use mbtgen_walk::overlap::{Awaited, History, Millis, likely_calls};
use mbtgen_walk::waits::milliseconds_of;

/// A failure that a stalled machine could explain has to show so many more times.
pub const CONFIRMATIONS: usize = 2;
/// Telling a stall from a fault gets only a part of the usual effort.
const HASTE: usize = 4;
/// A test polls so long for an action that has no `within`.
const PATIENCE_MS: Millis = 100;
/// The pauses between polls double, from 1 ms up to this.
const LONGEST_PAUSE_MS: Millis = 100;
/// A test ends with waits for at most so many things that are still due.
const MOST_SETTLED: usize = 8;
/// Of each query, so many calls are made to see the start.
const PROBES: usize = 4;

const UNSEEN_START: &str = "no query shows the state that the system has started in; add one that returns each attribute that is `= choose`";
const RESTLESS_START: &str =
    "the system may act before a query has shown the state that it has started in";

impl<'a> Harness<'a> {
    /// For a walk, just after the reset.
    pub fn fresh_overlap(&mut self, spec: Spec<'a>) -> Result<Overlap<'a>, Box<Problem>> {
        let terms = Terms::default();
        let mut oracle = Oracle::new(spec.model, spec.rules, &terms, spec.options.solving());
        let mut steps = Vec::new();
        if let Some(start) = spec.model.start_call() {
            self.probe((spec, &mut oracle), start, &mut steps)?;
            self.reveal_start((spec, &mut oracle), &mut steps)?;
        }
        Overlap::new(spec, steps.iter().map(|(request, answer)| (request, answer)), oracle.states())
    }

    /// Calls queries until the states that the system may be in can be listed, and adds them to the steps.
    pub fn reveal_start(
        &mut self,
        (spec, oracle): (Spec<'_>, &mut Oracle<'_>),
        steps: &mut Vec<(Request, Answer)>,
    ) -> Result<(), Box<Problem>> {
        let model = spec.model;
        if oracle.states().is_some() {
            return Ok(());
        }
        if !model.is_at_rest(oracle.state(), spec.rules) {
            return Err(Problem::inconclusive(RESTLESS_START).into());
        }
        let instants = Instants::new(model);
        let is_timeless =
            |id| !spec.rules.is_clock_real || instants.clock_use(id) == ClockUse::None;
        let mut queries = Vec::from_iter(
            model.operation_ids().filter(|id| model[*id].is_query && is_timeless(*id)),
        );
        queries.sort_by_key(|id| model[*id].parameters.len());
        for query in queries {
            for call in likely_calls(model, query, oracle.state(), &[]).into_iter().take(PROBES) {
                if oracle.states().is_none() && oracle.outlook(&call).is_safe {
                    self.probe((spec, oracle), call, steps)?;
                }
            }
        }
        oracle.states().map(drop).ok_or_else(|| Problem::inconclusive(UNSEEN_START).into())
    }

    fn probe(
        &mut self,
        (spec, oracle): (Spec<'_>, &mut Oracle<'_>),
        call: Call,
        steps: &mut Vec<(Request, Answer)>,
    ) -> Result<(), Box<Problem>> {
        let request = sendable(spec, &call)?;
        let seen = self
            .driver
            .step(&request)
            .map_err(|trouble| self.troubled(&request, Default::default(), trouble))?;
        let response = read::response(spec.model, call.operation, &seen);
        let judgement = oracle.judge(call, response.as_ref());
        self.judged((spec, oracle), judgement, (&request, &seen), None)?;
        steps.push((request, seen));
        Ok(())
    }

    /// For a step that no driver is sent: an internal action, or an `elapse` on the real clock.
    pub fn wait_for(&mut self, overlap: &mut Overlap<'_>, call: &Call) -> Result<(), Box<Problem>> {
        let model = overlap.spec.model;
        overlap.accepted.insert(model[call.operation].name.clone());
        if let Some(milliseconds) = milliseconds_of(model, call) {
            return self.sleep_until(self.driver.now().saturating_add(milliseconds + 1));
        }
        overlap.history.now = self.driver.now();
        overlap.history.awaiting(call).map_or(Ok(()), |awaited| self.watch(overlap, &awaited))
    }

    /// At the end of a test, sees whether the system does what it has yet to do.
    pub fn settle(&mut self, overlap: &mut Overlap<'_>) -> Result<(), Box<Problem>> {
        for _ in 0..MOST_SETTLED {
            overlap.history.now = self.driver.now();
            let latest = overlap.history.now + overlap.spec.rules.longest_ms;
            let Some(awaited) = overlap.history.unobserved().filter(|each| each.by <= Some(latest))
            else {
                break;
            };
            self.watch(overlap, &awaited)?;
        }
        self.see_nothing_happen(overlap)
    }

    /// Waits until the actions that were called off would have been due, and looks for their effects.
    fn see_nothing_happen(&mut self, overlap: &mut Overlap<'_>) -> Result<(), Box<Problem>> {
        let latest = self.driver.now() + overlap.spec.rules.longest_ms;
        for Awaited { by, polls, .. } in
            std::mem::take(&mut overlap.called_off).into_iter().rev().take(MOST_SETTLED)
        {
            let Some(by) = by.filter(|by| *by <= latest && !polls.is_empty()) else { continue };
            self.sleep_until(by + 1)?;
            for poll in &polls {
                let request = sendable(overlap.spec, poll)?;
                if overlap.is_safe(&request) {
                    self.step_in(overlap, &request)?;
                }
            }
        }
        Ok(())
    }

    /// Polls until it has happened. The last poll begins after its deadline.
    fn watch(&mut self, overlap: &mut Overlap<'_>, awaited: &Awaited) -> Result<(), Box<Problem>> {
        let deadline = awaited.by.unwrap_or(self.driver.now() + PATIENCE_MS);
        let Some(poll) = awaited.polls.first() else {
            return self.sleep_until(awaited.by.map_or(0, |by| by + 1));
        };
        let (request, mut pause) = (sendable(overlap.spec, poll)?, 1);
        loop {
            let began = self.driver.now();
            self.step_in(overlap, &request)?;
            overlap.history.now = began;
            if began > deadline || overlap.history.has_happened(awaited) {
                return Ok(());
            }
            self.sleep_until((self.driver.now() + pause).min(deadline + 1))?;
            pause = LONGEST_PAUSE_MS.min(2 * pause);
        }
    }

    fn sleep_until(&self, time: Millis) -> Result<(), Box<Problem>> {
        while let left @ 1.. = time.saturating_sub(self.driver.now()) {
            if is_interrupted() {
                return Err(Problem::inconclusive("mbtgen was interrupted").into());
            }
            std::thread::sleep(Duration::from_millis(left.min(LONGEST_PAUSE_MS)));
        }
        Ok(())
    }

    /// Judges all the calls so far.
    pub fn judge(&mut self, overlap: &mut Overlap<'_>) -> Result<(), Box<Problem>> {
        let mut problem = match overlap.judge() {
            Err(problem) if overlap.spec.model.acts_alone(overlap.spec.rules) => problem,
            other => return other,
        };
        if problem.verdict != Verdict::Fail
            && !(problem.is_undecided && solving::is_refuted(overlap))
        {
            return Err(problem);
        }
        let is_about_timing = could_be_a_stall(overlap);
        if let Some(plain) = self.wrong_answer(overlap, is_about_timing) {
            problem = plain;
        }
        problem.is_about_timing = is_about_timing;
        Err(problem)
    }

    /// The failure as that of one step, if the calls came one by one and have their answers.
    fn wrong_answer(
        &mut self,
        overlap: &mut Overlap<'_>,
        is_about_timing: bool,
    ) -> Option<Box<Problem>> {
        let (last, earlier) = overlap.calls.split_last()?;
        if overlap.calls.iter().any(|made| made.client.is_some() || made.answer.is_none()) {
            return None;
        }
        let (spec, call) = (overlap.spec, overlap.call_of(&last.request).ok()?);
        overlap.history.now = last.milliseconds[0];
        let mut expectation = match overlap.history.example(&call) {
            Some((call, step)) => self.expectation(spec, &call, step, false),
            None => Default::default(),
        };
        let proviso =
            if is_about_timing { ", at this time" } else { ", or what else the timing allows" };
        expectation.answers.iter_mut().for_each(|answer| *answer += proviso);
        let mut problem = self.wrong(&last.request, expectation, last.answer.as_ref()?);
        let timed = |words: &str, made: &Made| {
            format!("{words}   (at {} ms)", grouped(made.milliseconds[0]))
        };
        // Of polls with one answer, the last tells the most.
        let telling = earlier
            .chunk_by(|a, b| a.words == b.words && self.driver.is_query(&a.request.op))
            .filter_map(<[Made]>::last);
        problem.history = telling.map(|made| timed(&made.words, made)).collect();
        if let Some(step) = &mut problem.step {
            let whole =
                last.words.strip_prefix(&step.call).and_then(|rest| rest.strip_prefix(": "));
            step.seen = whole.map_or_else(|| step.seen.clone(), words::printable);
            step.call = timed(&step.call, last);
        }
        Some(problem)
    }

    /// Makes the calls of a walk again, one by one and with their pauses.
    pub fn fails_again(&mut self, spec: Spec<'a>, calls: &[Made]) -> bool {
        let mut again = || {
            self.reset()?;
            let (mut overlap, mut ended) = (self.fresh_overlap(spec)?, 0);
            for Made { request, milliseconds, .. } in calls {
                self.sleep_until(
                    self.driver.now()
                        + milliseconds[0].saturating_sub(ended)
                        + u64::from(milliseconds[0] > ended),
                )?;
                ended = milliseconds[1];
                if overlap.is_safe(request) {
                    self.step_in(&mut overlap, request)?;
                }
            }
            self.settle(&mut overlap)
        };
        again().is_err_and(|problem| problem.verdict == Verdict::Fail)
    }
}

/// Whether the answers would be right if the system had just been held up.
fn could_be_a_stall(overlap: &Overlap<'_>) -> bool {
    let Spec { model, rules, .. } = overlap.spec;
    let mut history =
        History::whole_from((model, rules), overlap.starts.clone()).hasty(HASTE).lenient();
    overlap.log.iter().cloned().for_each(|(now, told)| told.tell(&mut history, now));
    !matches!(history.verdict(), mbtgen_walk::overlap::Verdict::Fails(_))
        && !solving::has_an_impossible_answer(overlap)
}

pub fn sendable(spec: Spec<'_>, call: &Call) -> Result<Request, Box<Problem>> {
    request(spec.model, call)
        .map_err(|why| Problem::inconclusive(format!("a call cannot be sent: {why}")).into())
}
