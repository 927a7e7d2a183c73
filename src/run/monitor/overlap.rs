//! Judges the rest of a run, from its first call that overlaps another or loses its answer.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::line::{At, Line, Saw};
use super::{Entry, Finding, Monitor, Stop, Tell};
use mbtgen_core::interpret::{Call, Response, Sent};
use mbtgen_core::model::OperationId;
use mbtgen_core::model::assertion::Verdict;
use mbtgen_smt::oracle::Oracle;
use mbtgen_walk::instants::{ClockUse, Instants};
use mbtgen_walk::overlap::{self, History, Millis, Moment};

/// A call is judged with its answer, so later events wait for that. After so many, it is taken to be lost.
const MOST_WAITING: usize = 100_000;

const UNORDERED: &str = "calls overlap, answers are lost or the system acts without a call, so the order that it has to see is not known";
const UNLISTED: &str = "the order of events is open from here on, and the system has kept too many of its earlier picks to itself";
const TIMED: &str = "the spec has a clock, and where the order of events is open, `at` is judged only under `oracle { clock: real }`";
const UNTIMED: &str = "it allows every answer, but no line has an `at`, so no `within` is judged";
const LATE: &str = "a call has returned so long after it began that its answer was not judged";

pub struct Overlap<'m> {
    history: History<'m>,
    waiting: VecDeque<(Moment, Millis, Event)>,
    /// By id: when each call under way began, and its operation.
    under_way: FxHashMap<String, (Moment, OperationId)>,
}

enum Event {
    /// It has no answer until it has returned, and then none if that was lost.
    Call(Call, Option<Option<Response>>),
    /// Notifications that came with no answer, or with a refusal.
    Receipt(Vec<Sent>),
    /// Of the call that began then.
    Return(Moment),
}

/// A line may begin a call and the receipt of notifications, and end both.
const MOMENTS_PER_LINE: usize = 4;

fn starts_overlap(line: &Line) -> bool {
    match line {
        Line::Call { .. } | Line::Return { .. } => true,
        Line::Step { saw, .. } => matches!(**saw, Saw::Lost),
        Line::Blank | Line::Unread | Line::Reset => false,
    }
}

impl Overlap<'_> {
    /// Hands the events on whose calls have all returned, or with `is_last` all of them.
    fn hand_on(&mut self, is_last: bool) {
        while let Some((_, now, event)) = self.waiting.front() {
            if matches!(event, Event::Call(_, None))
                && !is_last
                && self.waiting.len() <= MOST_WAITING
            {
                break;
            }
            self.history.now = *now;
            match self.waiting.pop_front() {
                Some((at, _, Event::Call(call, seen))) => {
                    self.history.begin(at, call, seen.flatten())
                }
                Some((at, _, Event::Receipt(messages))) => self.history.begin_receipt(at, messages),
                Some((at, _, Event::Return(began))) => self.history.end(began, at),
                None => {}
            }
        }
    }
}

impl<'m> Monitor<'m> {
    /// Whether the checker of histories has to take over at this line.
    pub(super) fn leaves_the_order_open(&self, line: &Line, oracle: &Oracle<'_>) -> bool {
        let Self { model, rules, .. } = *self;
        // The solver goes on for as long as the start has not shown, and nothing can have happened unseen.
        let may_show_the_start = || {
            let Line::Step { call: Some(call), .. } = line else { return false };
            oracle.states().is_none()
                && model.is_at_rest(oracle.state(), rules)
                && (!rules.is_clock_real
                    || Instants::new(model).clock_use(call.operation) == ClockUse::None)
        };
        starts_overlap(line) || model.acts_alone(rules) && !may_show_the_start()
    }

    /// The real time of a line. It matters only if the system acts without a call.
    fn real_time(&mut self, at: Option<At>, number: usize) -> Result<Millis, Stop> {
        if self.model.acts_alone(self.rules) {
            let is_needed = *self.is_timed.get_or_insert(at.is_some())
                || self.model.clock.elapse.is_some() && self.rules.is_clock_real;
            if at.is_some() != is_needed {
                let why = "on the real clock each line has an `at`, and for a `within` either all lines of a run have or none";
                return Err(Stop::BadLine(number, why.to_owned()));
            }
            self.now += at.map_or(Ok(0), |at| self.gap_until(at))?;
        }
        Ok(self.now.min((Millis::MAX / 4).into()) as Millis)
    }

    fn note_receipt(&mut self, at: Moment, saw: Saw, tell: Tell<'_>) {
        let notifications = self.model.notifications(self.rules);
        match (saw, &mut self.overlap) {
            (Saw::Response(Response::Accepted(output)), _)
                if self.is_following
                    && output
                        .messages
                        .iter()
                        .any(|sent| !notifications.contains(&sent.message)) =>
            {
                self.lose_model(
                    Verdict::Fails,
                    "it sends this message only with the answer to a call".to_owned(),
                    tell,
                )
            }
            (Saw::Response(Response::Accepted(output)), Some(overlap))
                if !output.messages.is_empty() =>
            {
                let now = self.now as Millis;
                overlap.waiting.extend([
                    (at, now, Event::Receipt(output.messages)),
                    (at + 1, now, Event::Return(at)),
                ]);
            }
            (Saw::Impossible(why), _) if self.is_following => {
                self.lose_model(Verdict::Fails, why, tell)
            }
            (Saw::Nothing(why), _) if self.is_following => {
                self.lose_model(Verdict::Unknown, why, tell)
            }
            _ => {}
        }
    }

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
        let (now, bad) = (MOMENTS_PER_LINE * entry.number, |why| Stop::BadLine(entry.number, why));
        let (Line::Call { at, .. } | Line::Return { at, .. } | Line::Step { at, .. }) = line else {
            return Ok(());
        };
        let (time, is_live) =
            (self.real_time(at, entry.number)?, self.model.acts_alone(self.rules));
        if let Line::Call { call, .. } | Line::Step { call: Some(call), .. } = &line
            && self.model.is_unprompted(call.operation, self.rules)
        {
            return Err(bad(
                "on the real clock, `at` says the time, and no line has `elapse`".to_owned()
            ));
        }
        let mut aside = None;
        let Some(overlap) = &mut self.overlap else { return Ok(()) };
        let (mut is_timed, mut is_all_so_far) = (false, false);
        let returned = match line {
            Line::Call { id, at, call } => {
                if let Some((began, _)) =
                    overlap.under_way.insert(id.clone(), (now, call.operation))
                {
                    return Err(bad(format!(
                        "the call {id} of line {} has not returned yet",
                        began / MOMENTS_PER_LINE
                    )));
                }
                overlap.waiting.push_back((now, time, Event::Call(call, None)));
                (self.steps, is_timed) = (self.steps + 1, at.is_some());
                None
            }
            Line::Return { id, mut saw, .. } => {
                let (began, operation) = overlap
                    .under_way
                    .remove(&id)
                    .ok_or_else(|| bad(format!("no call {id} is under way")))?;
                if is_live
                    && saw.get("refused").is_some_and(|refused| *refused == true)
                    && let Some(messages) = saw.swap_remove_entry("messages")
                {
                    aside = Some(
                        self.reader
                            .saw(
                                None,
                                [messages].into_iter().collect(),
                                &entry.text,
                                Some(&mut self.handles),
                            )
                            .map_err(bad)?,
                    );
                }
                let handles = Some(&mut self.handles).filter(|table| !table.is_empty());
                Some((
                    began,
                    self.reader.saw(Some(operation), saw, &entry.text, handles).map_err(bad)?,
                ))
            }
            Line::Step { at, call: Some(call), earlier, saw } if earlier.is_none() || is_live => {
                aside = earlier.map(|earlier| *earlier);
                overlap.waiting.push_back((now, time, Event::Call(call, None)));
                (self.steps, is_timed) = (self.steps + 1, at.is_some());
                Some((now, *saw))
            }
            Line::Step { saw, .. } if is_live => {
                (aside, is_all_so_far) = (Some(*saw), true);
                None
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
        if is_timed
            && self.model.clock.elapse.is_some()
            && !self.rules.is_clock_real
            && self.is_following
        {
            self.lose_model(Verdict::Unknown, TIMED.to_owned(), tell);
        }
        if let Some(aside) = aside {
            self.note_receipt(if is_all_so_far { now } else { now + 1 }, aside, tell);
        }
        if let Some((began, saw)) = returned {
            self.note_return(began, (now + 3, time), saw, tell);
        }
        let Some(overlap) = &mut self.overlap else { return Ok(()) };
        if !self.is_following {
            overlap.waiting.clear();
            return Ok(());
        }
        if is_all_so_far {
            overlap.waiting.extend([
                (now + 2, time, Event::Receipt(Vec::new())),
                (now + 3, time, Event::Return(now + 2)),
            ]);
        }
        overlap.hand_on(false);
        if overlap.history.is_decided() { self.conclude_overlap(tell) } else { Ok(()) }
    }

    fn note_return(
        &mut self,
        began: Moment,
        (at, time): (Moment, Millis),
        saw: Saw,
        tell: Tell<'_>,
    ) {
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
            .map(|place| &mut waiting[place].2)
        {
            Ok(Event::Call(_, answer)) => {
                *answer = Some(seen);
                waiting.push_back((at, time, Event::Return(began)));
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
            overlap::Verdict::Linearizable
                if self.is_timed == Some(false)
                    && self.model.live.internal.iter().any(|each| each.within_ms.is_some()) =>
            {
                self.lose_model(Verdict::Unknown, UNTIMED.to_owned(), tell)
            }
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
                    reason: match self.is_timed {
                        Some(true) => "no order of the calls and of what it does on its own explains these answers at these times",
                        _ => "no order of the calls explains their answers",
                    }.to_owned(),
                    line: witness.spans[witness.culprit].ended.map(|at| at / MOMENTS_PER_LINE),
                    is_vacuous: false,
                    witness: Vec::new(),
                    timeline: witness
                        .timeline(
                            self.model,
                            &|at| format!("line {}", at / MOMENTS_PER_LINE),
                            &|_| None,
                        )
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
