//! Judges the rest of a run, from its first call that overlaps another or loses its answer.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::line::{Line, Saw};
use super::{Entry, Finding, Monitor, Stop, Tell};
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::OperationId;
use mbtgen_core::model::assertion::Verdict;
use mbtgen_smt::oracle::Oracle;
use mbtgen_walk::overlap::{self, History, Moment};

/// A call is judged with its answer, so later events wait for that. After so many, it is taken to be lost.
const MOST_WAITING: usize = 100_000;

const UNORDERED: &str =
    "calls overlap or have lost their answers, so the order that it has to see is not known";
const UNLISTED: &str =
    "calls overlap, and the system has kept too many of its earlier picks to itself";
const TIMED: &str =
    "the spec has a clock, and `at` is not judged where calls overlap or lose their answers";
const LATE: &str = "a call has returned so long after it began that its answer was not judged";

pub struct Overlap<'m> {
    history: History<'m>,
    waiting: VecDeque<(Moment, Event)>,
    /// By id: when each call under way began, and its operation.
    under_way: FxHashMap<String, (Moment, OperationId)>,
}

enum Event {
    /// It has no answer until it has returned, and then none if that was lost.
    Call(Call, Option<Option<Response>>),
    /// Of the call that began then.
    Return(Moment),
}

/// A line has two moments, since one of a whole step is a call and its return.
fn moment(line: usize) -> Moment {
    2 * line
}

pub fn starts_overlap(line: &Line) -> bool {
    match line {
        Line::Call { .. } | Line::Return { .. } => true,
        Line::Step { saw, .. } => matches!(**saw, Saw::Lost),
        Line::Blank | Line::Unread | Line::Reset => false,
    }
}

impl Overlap<'_> {
    /// Hands the events on whose calls have all returned, or with `is_last` all of them.
    fn hand_on(&mut self, is_last: bool) {
        while let Some((_, event)) = self.waiting.front() {
            if matches!(event, Event::Call(_, None))
                && !is_last
                && self.waiting.len() <= MOST_WAITING
            {
                break;
            }
            match self.waiting.pop_front() {
                Some((at, Event::Call(call, seen))) => self.history.begin(at, call, seen.flatten()),
                Some((at, Event::Return(began))) => self.history.end(began, at),
                None => {}
            }
        }
    }
}

impl<'m> Monitor<'m> {
    pub(super) fn start_overlap(&mut self, oracle: &mut Oracle<'_>, tell: Tell<'_>) {
        oracle.runners.iter_mut().for_each(|runner| runner.give_up(UNORDERED));
        let states = oracle.states();
        if states.is_none() && self.is_following {
            self.lose_model(Verdict::Unknown, UNLISTED.to_owned(), tell);
        }
        let history = History::new(
            (self.model, self.rules),
            states.unwrap_or_default(),
            &self.handles.freeze(),
        );
        self.overlap =
            Some(Overlap { history, waiting: VecDeque::new(), under_way: FxHashMap::default() });
    }

    pub(super) fn overlapping(
        &mut self,
        line: Line,
        entry: &Entry,
        tell: Tell<'_>,
    ) -> Result<(), Stop> {
        let (now, bad) = (moment(entry.number), |why| Stop::BadLine(entry.number, why));
        let Some(overlap) = &mut self.overlap else { return Ok(()) };
        let mut is_timed = false;
        let returned = match line {
            Line::Call { id, at, call } => {
                if let Some((began, _)) =
                    overlap.under_way.insert(id.clone(), (now, call.operation))
                {
                    return Err(bad(format!(
                        "the call {id} of line {} has not returned yet",
                        began / 2
                    )));
                }
                overlap.waiting.push_back((now, Event::Call(call, None)));
                (self.steps, is_timed) = (self.steps + 1, at.is_some());
                None
            }
            Line::Return { id, saw } => {
                let (began, operation) = overlap
                    .under_way
                    .remove(&id)
                    .ok_or_else(|| bad(format!("no call {id} is under way")))?;
                let handles = Some(&mut self.handles).filter(|table| !table.is_empty());
                Some((
                    began,
                    self.reader.saw(Some(operation), saw, &entry.text, handles).map_err(bad)?,
                ))
            }
            Line::Step { at, call: Some(call), earlier: None, saw } => {
                overlap.waiting.push_back((now, Event::Call(call, None)));
                (self.steps, is_timed) = (self.steps + 1, at.is_some());
                Some((now, *saw))
            }
            Line::Step { saw, earlier, .. } => {
                is_timed = true;
                let is_silent = earlier.as_deref().unwrap_or(&saw).is_silence();
                if self.model.clock.elapse.is_none() && !is_silent && self.is_following {
                    self.lose_model(
                        Verdict::Fails,
                        "it sends no message without a call that it accepts".to_owned(),
                        tell,
                    );
                }
                None
            }
            Line::Blank | Line::Unread | Line::Reset => None,
        };
        if is_timed && self.model.clock.elapse.is_some() && self.is_following {
            self.lose_model(Verdict::Unknown, TIMED.to_owned(), tell);
        }
        if let Some((began, saw)) = returned {
            self.note_return(began, now + 1, saw, tell);
        }
        let Some(overlap) = &mut self.overlap else { return Ok(()) };
        if !self.is_following {
            overlap.waiting.clear();
            return Ok(());
        }
        overlap.hand_on(false);
        if overlap.history.is_decided() { self.conclude_overlap(tell) } else { Ok(()) }
    }

    fn note_return(&mut self, began: Moment, at: Moment, saw: Saw, tell: Tell<'_>) {
        let seen = match saw {
            _ if !self.is_following => return,
            Saw::Impossible(why) => return self.lose_model(Verdict::Fails, why, tell),
            Saw::Nothing(why) => {
                self.find(0, Verdict::Unknown, why, tell);
                None
            }
            Saw::Lost => None,
            Saw::Response(seen) => Some(seen),
        };
        self.answers += usize::from(seen.is_some());
        let Some(Overlap { waiting, .. }) = &mut self.overlap else { return };
        match waiting
            .binary_search_by_key(&began, |event| event.0)
            .map(|place| &mut waiting[place].1)
        {
            Ok(Event::Call(_, answer)) => {
                *answer = Some(seen);
                waiting.push_back((at, Event::Return(began)));
            }
            _ if seen.is_some() => self.find(0, Verdict::Unknown, LATE.to_owned(), tell),
            _ => {}
        }
    }

    /// At a reset or at the end of the trace. A call that has not returned is lost.
    pub(super) fn conclude_overlap(&mut self, tell: Tell<'_>) -> Result<(), Stop> {
        let Some(overlap) = self.overlap.as_mut().filter(|_| self.is_following) else {
            return Ok(());
        };
        overlap.hand_on(true);
        match overlap.history.verdict() {
            overlap::Verdict::Linearizable => {}
            overlap::Verdict::Unknown(why) => {
                self.lose_model(Verdict::Unknown, why.to_owned(), tell)
            }
            overlap::Verdict::SpecFault(fault) => {
                return Err(Stop::SpecFault(
                    self.recent.back().map_or(0, |entry| entry.number),
                    fault.diagnostic().into(),
                ));
            }
            overlap::Verdict::Fails(witness) => {
                self.is_following = false;
                let handles = self.handles.legend();
                let legend =
                    (!handles.is_empty()).then(|| format!("  handles: {}", handles.join(", ")));
                let finding = Finding {
                    verdict: Verdict::Fails,
                    reason: "no order of the calls explains their answers".to_owned(),
                    line: witness.spans[witness.culprit].ended.map(|at| at / 2),
                    is_vacuous: false,
                    witness: Vec::new(),
                    timeline: witness
                        .timeline(self.model, &|at| format!("line {}", at / 2), &|_| None)
                        .lines()
                        .into_iter()
                        .chain(legend)
                        .collect(),
                };
                self.keep(0, finding, tell);
            }
        }
        Ok(())
    }
}
