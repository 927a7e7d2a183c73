//! Judges a recorded trace against the model and the assertions, one line after another.
//!
//! Once the model has failed, the assertions go on with what the trace itself says.

mod line;
mod overlap;
mod stream;

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use mbtgen_core::assertion::timeline::duration;
use mbtgen_core::assertion::{End, Runner, Timing};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret::{self, Call, Output, Response, Sent};
use mbtgen_core::model::assertion::{Source, Verdict};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Decomposition, MessageId, Model, OperationId, Post, Value};
use mbtgen_core::options::Options;
use mbtgen_smt::oracle::{Judgement, Oracle};
use mbtgen_smt::term::Terms;
use mbtgen_suite::handles::Table;
use mbtgen_suite::{describe_call, describe_response};

pub use line::Reader;
use line::{At, Line, Saw};
pub use stream::{Entry, Stream};

pub const MODEL: &str = "the model";
/// A failure is shown with so many lines.
const KEPT_LINES: usize = 20;
/// The solver starts anew after so many terms, if it can, and gives up after ten times as many.
const MOST_TERMS: usize = 100_000;
const UNCLEAR: &str =
    "a timer or the call may have sent these messages; give those of timers a line of their own";
const MISSED: &str = "a line does not say which of its events happened";

/// Hears of each finding as it is made, with its place.
type Tell<'t> = &'t mut dyn FnMut(usize, &Finding);

/// About the model, or one assertion.
#[derive(Clone)]
pub struct Finding {
    pub verdict: Verdict,
    pub reason: String,
    pub line: Option<usize>,
    pub is_vacuous: bool,
    /// The last lines up to the one that decides it.
    pub witness: Vec<Vec<u8>>,
    /// In their place, if calls overlap.
    pub timeline: Vec<String>,
}

/// Why the trace cannot be judged any further.
pub enum Stop {
    BadLine(usize, String),
    SpecFault(usize, Box<Diagnostic>),
}

pub struct Monitor<'m> {
    model: &'m Model,
    rules: &'m Rules,
    options: Options<'m>,
    /// The model's comes first. There is none for what is still being judged.
    findings: Vec<Option<Finding>>,
    /// By assertion, for the runs before the last reset.
    was_open: Vec<bool>,
    was_triggered: Vec<bool>,
    recent: VecDeque<Entry>,
    pub steps: usize,
    now: u128,
    /// The `at` that is the model's 0. There is none while it waits for a first.
    origin: Option<u128>,
    starts_at_first: bool,
    /// Whether the lines of this run have an `at`, where the system acts without a call.
    is_timed: Option<bool>,
    is_following: bool,
    senders: FxHashSet<(OperationId, MessageId)>,
    reader: &'m Reader,
    handles: Table,
    /// The steps whose answers are known.
    answers: usize,
    /// It takes the place of the oracle, up to the next reset.
    overlap: Option<overlap::Overlap<'m>>,
}

/// The model to judge by. Its `elapse` also takes a wait of 0, for timers that are due at once.
pub fn with_instants(model: &Model) -> Model {
    let mut model = model.clone();
    model.clock.elapse.into_iter().for_each(|id| model[id].assume = None);
    model
}

impl<'m> Monitor<'m> {
    pub fn new(
        reader: &'m Reader,
        rules: &'m Rules,
        options: Options<'m>,
        starts_at_first: bool,
    ) -> Self {
        let model = &*reader.model;
        let count = model.claims.assertions.len();
        let mut senders = FxHashSet::default();
        for id in model.operation_ids() {
            model[id].post.walk(&mut |post| {
                senders.extend(if let Post::Send(send) = post {
                    Some((id, send.message))
                } else {
                    None
                })
            });
        }

        Self {
            handles: Table::new(&reader.signatures),
            reader,
            model,
            rules,
            options,
            findings: vec![None; count + 1],
            was_open: vec![false; count],
            was_triggered: vec![false; count],
            recent: VecDeque::new(),
            steps: 0,
            answers: 0,
            overlap: None,
            now: 0,
            origin: None,
            is_timed: None,
            starts_at_first,
            is_following: true,
            senders,
        }
    }

    /// The last findings are those of the trace's end.
    pub fn judge(
        &mut self,
        entries: &mut dyn Iterator<Item = Entry>,
        tell: Tell<'_>,
    ) -> Result<Vec<Finding>, Stop> {
        let mut state = self.model.initial.clone();
        let mut runners = mbtgen_core::assertion::runners(self.model, self.rules);
        let mut is_first = true;
        'trace: loop {
            let terms = Terms::default();
            let mut oracle = Oracle::new(self.model, self.rules, &terms, self.options.solving());
            oracle.resume(state, runners);
            if std::mem::take(&mut is_first) {
                self.take_the_start(&mut oracle, tell)?;
            }
            while terms.count() < MOST_TERMS || !oracle.is_known() && self.is_following {
                let Some(entry) = entries.next() else {
                    self.conclude_overlap(tell)?;
                    self.end_run(&oracle.runners);
                    break 'trace;
                };
                self.entry(entry, &mut oracle, tell)?;
                if terms.count() > 10 * MOST_TERMS && self.is_following {
                    let why =
                        "the system has kept more of its picks to itself than can be followed";
                    self.lose_model(Verdict::Unknown, why.to_owned(), tell);
                }
            }
            let heirs = mbtgen_core::assertion::runners(self.model, self.rules).into_iter();
            state = oracle.state().clone();
            runners =
                heirs.zip(oracle.runners).map(|(heir, runner)| heir.succeeding(runner)).collect();
        }
        Ok(Vec::from_iter((0..self.findings.len()).map(|place| {
            self.findings[place].take().unwrap_or_else(|| {
                let finding = self.at_the_end(place);
                tell(place, &finding);
                finding
            })
        })))
    }

    fn at_the_end(&self, place: usize) -> Finding {
        let is_vacuous =
            place.checked_sub(1).is_some_and(|assertion| !self.was_triggered[assertion]);
        let (verdict, reason) = match place.checked_sub(1) {
            _ if self.steps == 0 => (Verdict::Unknown, "the trace has no step"),
            None if self.answers == 0 => (Verdict::Unknown, "no call has a known answer"),
            None => (Verdict::Holds, "it allows every answer"),
            Some(assertion) if self.was_open[assertion] => {
                (Verdict::Unknown, "it is still open where the trace ends")
            }
            Some(_) if is_vacuous => (Verdict::Holds, "vacuous, since it is never triggered"),
            Some(_) => (Verdict::Holds, "it is met each time"),
        };
        Finding {
            verdict,
            reason: reason.to_owned(),
            line: None,
            is_vacuous,
            witness: Vec::new(),
            timeline: Vec::new(),
        }
    }

    fn end_run(&mut self, runners: &[Runner<'_>]) {
        for (place, runner) in runners.iter().enumerate() {
            self.was_open[place] |= runner.verdict() == Verdict::Unknown;
            self.was_triggered[place] |= !runner.is_vacuous();
        }
    }

    fn entry(
        &mut self,
        mut entry: Entry,
        oracle: &mut Oracle<'_>,
        tell: Tell<'_>,
    ) -> Result<(), Stop> {
        let number = entry.number;
        let line = match std::mem::replace(&mut entry.line, Ok(Line::Blank)) {
            Ok(Line::Unread) => {
                let state = self.overlap.is_none().then(|| oracle.state());
                self.reader.read(&entry.text, Some((&mut self.handles, state)))
            }
            line => line,
        };
        match line.map_err(|why| Stop::BadLine(number, why))? {
            Line::Blank | Line::Unread => return Ok(()),
            Line::Reset => {
                self.conclude_overlap(tell)?;
                self.overlap = None;
                self.handles = Table::new(&self.reader.signatures);
                self.end_run(&oracle.runners);
                oracle.reset();
                self.recent.clear();
                self.now = 0;
                self.is_following = true;
                (self.origin, self.is_timed) = (None, None);
                self.take_the_start(oracle, tell)?;
            }
            line if self.overlap.is_some() || self.leaves_the_order_open(&line, oracle) => {
                // Only its number is shown.
                self.recent.clear();
                self.recent.push_back(Entry { number, text: Vec::new(), line: Ok(Line::Blank) });
                if self.overlap.is_none() {
                    self.start_overlap(oracle, tell);
                }
                self.overlapping(line, &entry, tell)?;
            }
            Line::Call { .. } | Line::Return { .. } => unreachable!("these overlap"),
            Line::Step { at, call, earlier, saw } => {
                self.answers += 1;
                self.recent.drain(..self.recent.len().saturating_sub(KEPT_LINES - 1));
                self.recent.push_back(entry);
                self.steps += 1;
                self.timed_step(at, call, (earlier.map(|output| *output), *saw), oracle, tell)?;
            }
        }
        for (place, runner) in (1..).zip(&oracle.runners).filter(|(_, runner)| runner.end.is_some())
        {
            match &runner.end {
                _ if self.findings[place]
                    .as_ref()
                    .is_some_and(|found| found.verdict == Verdict::Fails) => {}
                Some(End::Undefined(span)) => {
                    return Err(Stop::SpecFault(
                        number,
                        mbtgen_core::assertion::undefined(*span).into(),
                    ));
                }
                Some(End::Blind(why)) => {
                    self.find(place, Verdict::Unknown, (*why).to_owned(), tell)
                }
                _ => self.find(place, Verdict::Fails, runner.failure().unwrap_or_default(), tell),
            }
        }
        Ok(())
    }

    fn timed_step(
        &mut self,
        at: Option<At>,
        call: Option<Call>,
        (earlier, mut saw): (Option<Saw>, Saw),
        oracle: &mut Oracle<'_>,
        tell: Tell<'_>,
    ) -> Result<(), Stop> {
        let gap = at.map_or(Ok(0), |at| self.gap_until(at))?;
        // The checker of histories is going to take over, and moves the clock itself.
        if self.rules.is_clock_real
            && let Some(call) = call.clone()
        {
            self.now += gap;
            return self.step(call, saw, oracle, tell);
        }
        let wait = self.model.clock.elapse.map(|operation| Call {
            operation,
            sender: None,
            arguments: vec![Value::integer(gap)],
        });
        self.now += gap;
        let Some(call) = call else {
            // A timer without delay may send its messages before any time has passed.
            let wait = if gap > 0 || !saw.is_silence() { wait } else { None };
            return self.unprompted(wait, saw, oracle, tell);
        };
        match (wait, earlier.filter(|output| !output.is_silence())) {
            (Some(wait), Some(earlier)) => self.step(wait, earlier, oracle, tell)?,
            (None, Some(earlier)) => self.unprompted(None, earlier, oracle, tell)?,
            (Some(wait), None) if gap > 0 => {
                let earlier = self.sent_in(&wait, &call, &mut saw, oracle);
                self.step(wait, earlier, oracle, tell)?;
            }
            (_, None) => {}
        }
        let waited = call.arguments.first().filter(|_| self.model.is_elapse(call.operation));
        self.now += waited.and_then(|ms| u128::try_from(ms.as_integer()?).ok()).unwrap_or(0);
        self.step(call, saw, oracle, tell)
    }

    fn take_the_start(&mut self, oracle: &mut Oracle<'_>, tell: Tell<'_>) -> Result<(), Stop> {
        let silence = || Saw::Response(Response::Accepted(Output::default()));
        self.model.start_call().map_or(Ok(()), |start| self.step(start, silence(), oracle, tell))
    }

    fn gap_until(&mut self, At { milliseconds: at, is_of_a_calendar }: At) -> Result<u128, Stop> {
        let first =
            if self.starts_at_first || is_of_a_calendar { at.saturating_sub(self.now) } else { 0 };
        let now = *self.origin.get_or_insert(first) + self.now;
        let number = self.recent.back().map_or(0, |entry| entry.number);
        at.checked_sub(now).ok_or_else(|| {
            Stop::BadLine(number, format!("`at` is {at}, but the time is {now} already"))
        })
    }

    /// A system that looks at its clock only when it is called sends what is due first, with that call.
    fn sent_in(&self, wait: &Call, call: &Call, saw: &mut Saw, oracle: &Oracle<'_>) -> Saw {
        let model = self.model;
        let mut earlier = Output::default();
        let may_send =
            |call: &Call, sent: &Sent| self.senders.contains(&(call.operation, sent.message));
        if let Saw::Response(Response::Accepted(seen)) = saw
            && seen.messages.first().is_some_and(|first| may_send(wait, first))
        {
            let timed = seen.messages.iter().take_while(|sent| may_send(wait, sent));
            let step = (self.is_following && oracle.is_certain(wait))
                .then(|| interpret::step(model, oracle.state(), wait, Decomposition::None));
            let count = match step {
                Some(Ok(interpret::Step { response: Response::Accepted(due), .. })) => {
                    timed.take(due.observable(self.rules).messages.len()).count()
                }
                _ if timed.clone().any(|sent| may_send(call, sent)) => {
                    return Saw::Nothing(UNCLEAR.to_owned());
                }
                _ => timed.count(),
            };
            earlier.messages = seen.messages.drain(..count).collect();
        }
        Saw::Response(Response::Accepted(earlier))
    }

    /// The messages of a line without a call came at its time.
    fn unprompted(
        &mut self,
        wait: Option<Call>,
        saw: Saw,
        oracle: &mut Oracle<'_>,
        tell: Tell<'_>,
    ) -> Result<(), Stop> {
        let messages = match (&saw, wait) {
            (Saw::Response(seen), Some(wait)) => {
                let mut runners = std::mem::take(&mut oracle.runners);
                let before = oracle.is_known().then(|| oracle.state().clone());
                let seen = seen.clone();
                self.step(wait.clone(), saw, oracle, tell)?;
                let states = match &before {
                    Some(before) if self.is_following && oracle.is_known() => {
                        Some([before, oracle.state()])
                    }
                    _ => None,
                };
                runners
                    .iter_mut()
                    .for_each(|runner| runner.step(&wait, &seen, Timing::AtTheEnd, states));
                oracle.runners = runners;
                return Ok(());
            }
            (_, Some(wait)) => return self.step(wait, saw, oracle, tell),
            (Saw::Response(Response::Accepted(output)), None) => &output.messages[..],
            (Saw::Response(_) | Saw::Lost, None) => &[],
            (Saw::Impossible(why) | Saw::Nothing(why), None) => {
                let verdict =
                    if let Saw::Impossible(_) = saw { Verdict::Fails } else { Verdict::Unknown };
                self.lose_model(verdict, why.clone(), tell);
                return Ok(());
            }
        };
        if self.is_following
            && let Some(first) = messages.first()
        {
            let reason = format!("it sends no `{}` without a call", self.model[first.message].name);
            self.lose_model(Verdict::Fails, reason, tell);
        }
        oracle
            .runners
            .iter_mut()
            .for_each(|runner| runner.messages(messages, 0..messages.len(), &self.model.initial));
        Ok(())
    }

    fn step(
        &mut self,
        call: Call,
        saw: Saw,
        oracle: &mut Oracle<'_>,
        tell: Tell<'_>,
    ) -> Result<(), Stop> {
        let model = self.model;
        let is_wait = self.model.is_elapse(call.operation);
        let (verdict, why, seen) = match saw {
            Saw::Impossible(why) => (Verdict::Fails, why, None),
            Saw::Nothing(why) => (Verdict::Unknown, why, None),
            Saw::Lost => unreachable!("a lost answer starts an overlap"),
            Saw::Response(seen) if !self.is_following => {
                (Verdict::Unknown, String::new(), Some(seen))
            }
            Saw::Response(seen) => {
                let judgement = oracle.judge(call.clone(), Some(&seen));
                oracle.forget_calls();
                match judgement {
                    Judgement::Allowed(_) => return Ok(()),
                    Judgement::Faulty(fault) => {
                        return Err(Stop::SpecFault(
                            self.recent.back().map_or(0, |entry| entry.number),
                            fault.diagnostic().into(),
                        ));
                    }
                    Judgement::Unknown(why) => (Verdict::Unknown, why.to_owned(), Some(seen)),
                    Judgement::Wrong(example) => {
                        let what = if is_wait {
                            format!("the wait until {}", duration(self.now))
                        } else {
                            describe_call(model, &call)
                        };
                        let got = describe_response(model, &call, &seen);
                        let due =
                            example.map(|step| describe_response(model, &call, &step.response));
                        let instead = match due {
                            None => "which no pick of the system explains".to_owned(),
                            Some(due) if model.has_picks() => format!(
                                "and the model has it{due}, or what else it lets the system pick"
                            ),
                            Some(due) => format!("and the model has it{due}"),
                        };
                        (
                            Verdict::Fails,
                            format!("the trace has {what}{got}, {instead}"),
                            Some(seen),
                        )
                    }
                }
            }
        };
        if self.is_following {
            self.lose_model(verdict, why, tell);
        }
        for runner in &mut oracle.runners {
            let is_own =
                |source: Source| !matches!(source, Source::Operation(id) if id != call.operation);
            if seen.is_none() && runner.automaton().forms().any(|(_, form)| is_own(form.source)) {
                runner.give_up(MISSED);
            }
            let silence = Response::Accepted(Output::default());
            runner.step(&call, seen.as_ref().unwrap_or(&silence), Timing::Unknown, None);
        }
        Ok(())
    }

    fn lose_model(&mut self, verdict: Verdict, reason: String, tell: Tell<'_>) {
        self.is_following = false;
        self.find(0, verdict, reason, tell);
    }

    fn find(&mut self, place: usize, verdict: Verdict, reason: String, tell: Tell<'_>) {
        if self.counts(place, verdict) {
            let line = self.recent.back().map(|entry| entry.number);
            let witness = self.recent.iter().map(|entry| entry.text.clone()).collect();
            self.keep(
                place,
                Finding { verdict, reason, line, is_vacuous: false, witness, timeline: Vec::new() },
                tell,
            );
        }
    }

    fn keep(&mut self, place: usize, finding: Finding, tell: Tell<'_>) {
        if self.counts(place, finding.verdict) {
            tell(place, self.findings[place].insert(finding));
        }
    }

    /// The first failure counts, or else the first doubt.
    fn counts(&self, place: usize, verdict: Verdict) -> bool {
        self.findings[place]
            .as_ref()
            .is_none_or(|found| found.verdict == Verdict::Unknown && verdict == Verdict::Fails)
    }
}
