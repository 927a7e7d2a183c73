//! Runs a test with a race, several times, and shrinks one that fails.

use std::sync::Arc;
use std::time::Instant;

use super::driver::Request;
use super::overlap::{self, Event, Given, Together};
use super::test::{Expectation, Harness, Stored, Trial};
use super::{Outcome, Problem, Tries, Verdict, is_interrupted, words};
use mbtgen_core::interpret::Call;
use mbtgen_core::shrink::{Judge, Pass, shrink};
use mbtgen_smt::term::Terms;
use mbtgen_suite::compare::Comparer;
use mbtgen_suite::format::{Json, Step};
use mbtgen_suite::race::{Order, Race};
use mbtgen_suite::replayed;

/// While no try has overlapped, it goes on for so many times the tries that were asked for.
const PATIENCE: usize = 20;
/// Once one has, for so many times.
const PATIENCE_AFTER_AN_OVERLAP: usize = 3;
/// Shrinking one failure stops after so many steps on the system.
const MOST_STEPS: usize = 20_000;

/// A test's steps, and which of them race.
type Racing<'t> = (&'t [Arc<Step>], &'t Race);

impl<'a> Harness<'a> {
    /// Tries until the calls have overlapped so often. The outcome has no name.
    pub fn race(&mut self, test: Racing<'_>, plan: Option<&[Call]>, wanted: usize) -> Outcome {
        let mut outcome = Outcome::default();
        if self.spec.is_none() && test.1.orders.is_empty() {
            return Problem::inconclusive(
                "the stored test cannot judge its race; `--spec` lets the model judge",
            )
            .into();
        }
        if let Err(problem) = self.require_together() {
            return (*problem).into();
        }
        let (start, mut bad_luck) = (Instant::now(), None);
        let patience = |tries: Tries| {
            wanted * if tries.overlapped == 0 { PATIENCE } else { PATIENCE_AFTER_AN_OVERLAP }
        };
        while outcome.tries.overlapped < wanted
            && outcome.tries.all < patience(outcome.tries)
            && outcome.problem.is_none()
            && !is_interrupted()
        {
            let terms = Terms::default();
            let mut trial = self.trial(test.0, Stored::Whole, &terms);
            let ended = self.try_race(&mut trial, test, outcome.tries.all);
            outcome.steps += trial.sent;
            outcome.tries.all += 1;
            outcome.tries.overlapped += usize::from(*ended.as_ref().unwrap_or(&trial.did_overlap));
            let has_raced = trial.has_raced;
            let problem = self.concluded(&mut trial, ended.map(drop), plan);
            outcome.accepted.append(&mut trial.accepted);
            match problem {
                Some(problem) if problem.is_bad_luck && !has_raced => bad_luck = Some(problem),
                Some(mut problem) if has_raced => {
                    if let Some(plan) = plan.filter(|_| problem.verdict == Verdict::Fail) {
                        (problem.calls, problem.race) =
                            (plan[..trial.sent].to_vec(), Some(test.1.clone()));
                    }
                    outcome.problem = Some(problem);
                }
                other => outcome.problem = other,
            }
        }
        if outcome.problem.is_none() && outcome.tries.overlapped == 0 {
            let summary = format!(
                "the calls never overlapped in {} tries, so no race was tested",
                outcome.tries.all
            );
            outcome.problem = bad_luck.or(Some(Problem::inconclusive(summary).into()));
        }
        Outcome { time: start.elapsed(), ..outcome }
    }

    /// Says whether the calls have overlapped, and their answers were judged.
    fn try_race<'t>(
        &mut self,
        trial: &mut Trial<'t>,
        (steps, race): Racing<'_>,
        round: usize,
    ) -> Result<bool, Box<Problem>>
    where
        'a: 't,
    {
        self.reset()?;
        steps[..race.start].iter().try_for_each(|step| self.step(trial, step))?;
        // A driver may start its lists one after the other, so each gets its turn to be first.
        let mut places = race.lists();
        let count = places.len();
        places.rotate_left(round % count);
        if let Some(spec) = self.spec {
            self.leave_the_order_open(spec, trial)?;
        }
        if let Some(step) = steps[race.start..race.end()]
            .iter()
            .find(|step| self.head.signatures.unsent(&step.op).is_some())
        {
            let summary = format!("`{}` is no call, so no client of a race can make it", step.op);
            return Err(Problem::inconclusive(words::printable(&summary)).into());
        }
        let mut lists = Vec::new();
        for place in &places {
            let mut list = Vec::new();
            for step in &steps[place.clone()] {
                let is_first = list.is_empty();
                if !is_first && trial.script.prepare(step).is_err() {
                    let summary = format!(
                        "`{}` cannot take a value that an answer of the same race gives, since a driver gets all the calls at once",
                        step.op
                    );
                    return Err(Problem::inconclusive(words::printable(&summary)).into());
                }
                list.push(
                    self.request_in_overlap(trial, step, is_first)
                        .ok_or_else(|| self.unsendable(step))?,
                );
            }
            lists.push(list);
        }
        (trial.sent, trial.has_raced) = (race.end(), true);
        let together = self.together(&lists)?;
        let did_overlap = together.did_overlap;
        trial.did_overlap = did_overlap;
        let Some(spec) = self.spec else {
            let Together { answers, events, .. } = together;
            let indices = places.iter().cloned().flatten();
            let mut made = Vec::from_iter(
                indices.zip(lists.into_iter().flatten().zip(answers.into_iter().flatten())),
            );
            made.sort_by_key(|(index, _)| *index);
            let events = events
                .iter()
                .flatten()
                .map(|(client, place, returns)| (places[*client].start, *place, *returns));
            let is_judged = self.judge_by_orders(
                trial,
                (steps, race),
                made.into_iter().map(|each| each.1).collect(),
                &Vec::from_iter(events),
            )?;
            return Ok(did_overlap && is_judged);
        };
        let overlap = trial.overlap(spec)?;
        overlap.note_together(&lists, &together)?;
        self.judge(overlap)?;
        let answers = together.answers;
        for (index, answer) in places.into_iter().flatten().zip(answers.iter().flatten()) {
            trial.bind(self.head, &steps[index], answer.as_ref());
        }
        steps[race.end()..].iter().try_for_each(|step| self.step(trial, step))?;
        Ok(did_overlap && answers.iter().flatten().any(Option::is_some))
    }

    /// Makes the rest of the steps, and says whether no answer was lost. An event has the index of its list's first step.
    fn judge_by_orders(
        &mut self,
        trial: &mut Trial<'_>,
        (steps, race): Racing<'_>,
        mut made: Vec<(Request, Given)>,
        events: &[Event],
    ) -> Result<bool, Box<Problem>> {
        for step in &steps[race.end()..] {
            let request =
                self.request_in_overlap(trial, step, false).ok_or_else(|| self.unsendable(step))?;
            trial.sent += 1;
            let answer = overlap::given(self.driver.step(&request))
                .map_err(|trouble| self.troubled(&request, Expectation::default(), trouble))?;
            made.push((request, answer));
        }
        let Some(answers) =
            made.iter().map(|(_, answer)| answer.as_ref()).collect::<Option<Vec<_>>>()
        else {
            return Ok(false);
        };
        let moment = |index: usize, returns| {
            events.iter().position(|event| (event.0 + event.1, event.2) == (index, returns))
        };
        let is_in_time = |order: &&Order| {
            let is_too_late = |first: usize, later: &usize| {
                moment(*later, true)
                    .zip(moment(first, false))
                    .is_some_and(|(end, start)| end < start)
            };
            order.steps.iter().enumerate().all(|(place, first)| {
                !order.steps[place + 1..].iter().any(|later| is_too_late(*first, later))
            })
        };
        let comparer =
            Comparer { signatures: &self.head.signatures, tolerance: self.head.oracle.tolerance };
        let misfit = |order: &Order| {
            (0..made.len()).find(|at| {
                !comparer.answers(
                    &made[*at].0.op,
                    &order.answers[*at].expect,
                    &order.answers[*at].order,
                    answers[*at],
                )
            })
        };
        let number = |index: &usize| (index + 1).to_string();
        let mut timeline = Vec::new();
        for (index, (request, answer)) in (race.start..).zip(&made) {
            let client = race.lists().iter().position(|list| list.contains(&index));
            let client =
                client.map(|client| format!("client {}: ", client + 1)).unwrap_or_default();
            timeline.push(format!(
                "{:>8}. {client}{}",
                number(&index),
                overlap::in_words(request, answer.as_ref())
            ));
        }
        for order in race.orders.iter().filter(is_in_time) {
            let Some(at) = misfit(order) else {
                trial.accepted.extend(
                    made.iter()
                        .zip(answers)
                        .filter(|(_, answer)| !answer.is_refusal())
                        .map(|(each, _)| each.0.op.clone()),
                );
                return Ok(true);
            };
            let (steps, expected) = (
                Vec::from_iter(order.steps.iter().map(number)).join(", "),
                words::answer(&order.answers[at].expect, &Json::to_string),
            );
            timeline.push(format!(
                "expected: in the order {steps}, step {} {expected}",
                number(&(race.start + at))
            ));
        }
        let names = Vec::from_iter(
            steps[race.start..race.end()].iter().map(|step| format!("`{}`", step.op)),
        );
        let summary = words::printable(&format!(
            "no order explains the answers when {} race",
            names.join(", ")
        ));
        Err(Problem { verdict: Verdict::Fail, timeline, ..Problem::inconclusive(summary) }.into())
    }

    /// Drops steps before the race. There is none if nothing smaller fails.
    pub fn shrink_race(&mut self, problem: &Problem, race: &Race, tries: usize) -> Option<Problem> {
        let spec = self.spec.filter(|_| race.start > 0)?;
        let mut trials =
            Trials { harness: self, best: problem.clone(), race: race.clone(), tries, steps: 0 };
        // The shrinker keeps its last call, so the first of the race stands for all from there on.
        let calls = problem.calls[..=race.start].to_vec();
        shrink(spec.model, calls, &Pass::FEWER_STEPS, &mut trials, spec.options.budget);
        Some(trials.best).filter(|best| best.calls != problem.calls)
    }
}

struct Trials<'h, 'a> {
    harness: &'h mut Harness<'a>,
    best: Problem,
    race: Race,
    tries: usize,
    steps: usize,
}

impl Judge for Trials<'_, '_> {
    fn is_spent(&self) -> bool {
        self.steps >= MOST_STEPS
            || self.best.is_late
            || is_interrupted()
            || self.harness.driver.is_hopeless()
    }

    /// A race need not show each time, so a candidate gets as many tries as a test.
    fn still_fails(&mut self, lead: Vec<Call>) -> Option<Vec<Call>> {
        let spec = self.harness.spec?;
        let race = Race { start: lead.len() - 1, orders: Vec::new(), ..self.race.clone() };
        let calls = [&lead[..], &self.best.calls[self.race.start + 1..]].concat();
        race.safe_length(spec.model, &calls).filter(|length| *length == calls.len())?;
        let steps = Vec::from_iter(replayed(spec.model, &calls)?.into_iter().map(|(step, _)| step));
        let stored = self.harness.stored_with_open_picks(spec, &steps)?;
        let outcome = self.harness.race((&stored, &race), Some(&calls), self.tries);
        self.steps += outcome.steps;
        self.best = *outcome.problem.filter(|problem| problem.race.is_some())?;
        self.race = race;
        Some(lead)
    }
}
