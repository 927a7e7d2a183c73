//! Speaks the driver protocol, and starts a new process whenever the last one cannot be trusted.

use std::ffi::OsString;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::answer::Aside;
use super::process::Process;
use super::trouble::{Trouble, TroubleKind};
use super::words::{duration, excerpt, printable};
use super::{Verdict, answer};
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::limits;
use mbtgen_core::model::Name;
use mbtgen_suite::format::{Answer, Fields, Head, Json, Late, Released, Unsent};
use mbtgen_suite::handles::Table;

const HOPELESS_RESETS: usize = 3;
/// Those of 2^53.
const LARGE_INTEGER_DIGITS: usize = 16;
const STDERR_LINES: usize = 20;
const WIRE_LINES: usize = 24;

pub struct Launch {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// What the first reset of a process may take.
    pub start_timeout: Duration,
}

pub struct Driver<'a> {
    launch: &'a Launch,
    head: &'a Head,
    pub job: usize,
    reset: Vec<u8>,
    process: Option<Process>,
    /// What the last process said before it was ended.
    last_words: Vec<u8>,
    failed_resets: usize,
    /// The driver has said so in its answer to the reset.
    pub is_pipelined: bool,
    /// Those that the system has shown since the reset. Requests and answers have numbers in their place.
    pub handles: Table,
    /// Whether it takes `together`, once it has been asked. An error is what it did instead.
    takes_together: Option<Result<(), String>>,
    /// When the reset was answered.
    origin: Instant,
    /// Of the last step that was made alone.
    pub passage: Passage,
    /// The last lines since the reset, if the driver tells them.
    pub wire: Vec<String>,
}

/// What a call has had beside its answer.
#[derive(Clone, Default)]
pub struct Passage {
    /// It has begun no sooner than the first, and has returned by the second. Both count from the reset.
    pub milliseconds: [u64; 2],
    pub aside: Aside,
}

/// The answer to one of several calls at once.
pub struct Timed {
    pub answer: Result<Answer, Trouble>,
    pub aside: Aside,
    /// Its start and its end, in microseconds.
    pub times: Option<[u64; 2]>,
}

#[derive(Clone, Serialize)]
pub struct Request {
    pub op: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Name>,
    pub args: Fields<Json>,
    /// From its answer on.
    #[serde(skip)]
    pub released: Released,
}

/// Why a process gave no line. Some come with what it wrote instead.
pub enum Silence {
    Late(Vec<u8>),
    Died(Option<ExitStatus>, Vec<u8>),
    Unasked(Vec<u8>),
    TooLong,
    Interrupted,
}

impl<'a> Driver<'a> {
    pub fn new(launch: &'a Launch, head: &'a Head, job: usize) -> Self {
        let reset = line(&serde_json::json!({ "reset": head.initial }));
        Self {
            launch,
            head,
            job,
            reset,
            process: None,
            last_words: Vec::new(),
            failed_resets: 0,
            takes_together: None,
            origin: Instant::now(),
            passage: Passage::default(),
            wire: Vec::new(),
            is_pipelined: false,
            handles: Table::new(&head.signatures),
        }
    }

    pub fn is_hopeless(&self) -> bool {
        self.failed_resets >= HOPELESS_RESETS
    }

    /// A process that has served a test gets replaced if it fails to reset.
    pub fn reset(&mut self) -> Result<(), Trouble> {
        self.wire.clear();
        self.handles = Table::new(&self.head.signatures);
        // After a wrong answer, the requests that were sent ahead may break an `assume`.
        if self.process.as_ref().is_some_and(Process::is_awaited) {
            self.end();
        }
        if let Some(process) = &mut self.process {
            process.take_stderr();
        }
        if self.process.is_some()
            && self.try_reset(Duration::from_millis(self.head.oracle.timeout_ms)).is_ok()
        {
            return Ok(());
        }
        let outcome = self.start().and_then(|()| self.try_reset(self.launch.start_timeout));
        self.failed_resets = if outcome.is_ok() { 0 } else { self.failed_resets + 1 };
        outcome
    }

    pub fn step(&mut self, request: &Request) -> Result<Answer, Trouble> {
        // The system has made its choice by the end of the reset.
        if self.head.signatures.unsent(&request.op) == Some(Unsent::Start) {
            return Ok(Answer::SILENT);
        }
        let began = self.now();
        let answer = self.send(request).and_then(|()| self.answer_to(request));
        self.passage.milliseconds = [began, self.now() + 1];
        answer
    }

    /// The whole milliseconds since the reset.
    pub fn now(&self) -> u64 {
        self.origin.elapsed().as_millis() as u64
    }

    pub fn is_query(&self, operation: &str) -> bool {
        self.head.signatures.operations.get(operation).is_some_and(|each| each.query)
    }

    fn take_note(&mut self, aside: &mut Aside, operation: &str) {
        // Polls with one answer would push out the rest.
        if !(self.is_query(operation) && self.wire.ends_with(&aside.wire)) {
            self.wire.append(&mut aside.wire);
        }
        self.wire.drain(..self.wire.len().saturating_sub(WIRE_LINES));
        let mut brought =
            Answer::Accepted { messages: std::mem::take(&mut aside.messages), result: None };
        self.handles.number(&self.head.signatures, "", &mut brought);
        if let Answer::Accepted { messages, .. } = brought {
            aside.messages = messages;
        }
    }

    /// Only a pipelined driver may be sent another before it has answered.
    pub fn send(&mut self, request: &Request) -> Result<(), Trouble> {
        self.send_line(&self.step_line(request)?)
    }

    /// Asks only once, with no call, so that a driver which dies of the request does not fail the system. The system
    /// needs a reset after it.
    pub fn require_together(&mut self) -> Result<(), Trouble> {
        if self.takes_together.is_none() {
            self.reset()?;
            self.takes_together =
                Some(self.together(&[Vec::new()]).map(drop).map_err(|trouble| trouble.to_string()));
        }
        let known = self.takes_together.clone().unwrap_or(Ok(()));
        known.map_err(|what| Trouble::inconclusive(TroubleKind::NotTogether, what))
    }

    /// The lists start at once. No handle is released.
    pub fn together(&mut self, lists: &[Vec<Request>]) -> Result<Vec<Vec<Timed>>, Trouble> {
        let step = |request| answer::object(&self.step_line(request)?);
        let steps = lists.iter().map(|list| list.iter().map(step).collect::<Result<Vec<_>, _>>());
        self.send_line(&line(
            &serde_json::json!({ "together": steps.collect::<Result<Vec<_>, _>>()? }),
        ))?;
        let longest = lists.iter().map(Vec::len).max().unwrap_or(0).max(1) as u32;
        let line =
            self.receive_line(Duration::from_millis(self.head.oracle.timeout_ms) * longest)?;
        let mut all = answer::read_together(self.head, lists, &line).inspect_err(|_| self.end())?;
        for (request, timed) in lists.iter().flatten().zip(all.iter_mut().flatten()) {
            self.take_note(&mut timed.aside, &request.op);
            timed
                .answer
                .iter_mut()
                .for_each(|answer| self.handles.number(&self.head.signatures, &request.op, answer));
        }
        Ok(all)
    }

    /// It is the first that has none yet. The ignored messages are dropped.
    pub fn answer_to(&mut self, request: &Request) -> Result<Answer, Trouble> {
        let line = self.receive_line(Duration::from_millis(self.head.oracle.timeout_ms))?;
        let fields = answer::object(&line).inspect_err(|_| self.end())?;
        let (answer, mut aside) = answer::read(self.head, &request.op, fields, &line);
        self.take_note(&mut aside, &request.op);
        self.passage.aside = aside;
        let mut answer = answer.inspect_err(|trouble| {
            // After a stray line, the answers may be out of step with the requests.
            if trouble.kind == TroubleKind::Unreadable {
                self.end();
            }
        })?;
        if !self.handles.is_empty() {
            self.handles.release(&request.released);
            self.handles.number(&self.head.signatures, &request.op, &mut answer);
        }
        Ok(answer)
    }

    fn step_line(&self, request: &Request) -> Result<Vec<u8>, Trouble> {
        let operation = self.head.signatures.operations.get(&request.op);
        let Some(operation) = operation.filter(|_| !self.handles.is_empty()) else {
            return Ok(self.typed_line(request));
        };
        let mut request = request.clone();
        self.handles.with_handles(&operation.parameters, &mut request.args).map_err(|why| {
            Trouble::inconclusive(TroubleKind::NoPath, format!("nothing, since {why}"))
        })?;
        Ok(self.typed_line(&request))
    }

    /// A large Integer is written as a string, so only the types tell it from one.
    fn typed_line(&self, request: &Request) -> Vec<u8> {
        let plain = line(request);
        if plain.split(|byte| !byte.is_ascii_digit()).all(|run| run.len() < LARGE_INTEGER_DIGITS) {
            return plain;
        }
        let operation = self.head.signatures.operations.get(&request.op);
        let mut typed = serde_json::json!(request);
        typed["parameters"] = serde_json::json!(operation.map(|operation| &operation.parameters));
        line(&typed)
    }

    /// The last lines since the last reset.
    pub fn stderr(&mut self) -> String {
        let running = self.process.as_mut().map(Process::take_stderr);
        let text =
            String::from_utf8_lossy(running.as_ref().unwrap_or(&self.last_words)).into_owned();
        let lines: Vec<_> = text.trim_end().lines().map(printable).collect();
        lines[lines.len().saturating_sub(STDERR_LINES)..].join("\n")
    }

    fn start(&mut self) -> Result<(), Trouble> {
        self.last_words.clear();
        let mut command = Command::new(&self.launch.command[0]);
        command.args(&self.launch.command[1..]).env("MBTGEN_JOB", self.job.to_string());
        let cannot = |error: std::io::Error| {
            Trouble::inconclusive(TroubleKind::NotStarted, error.to_string())
        };
        self.process = Some(Process::start(command).map_err(cannot)?);
        Ok(())
    }

    fn try_reset(&mut self, timeout: Duration) -> Result<(), Trouble> {
        let request = std::mem::take(&mut self.reset);
        let outcome = self
            .send_line(&request)
            .and_then(|()| answer::read_reset(&self.receive_line(timeout)?));
        self.reset = request;
        // A request cannot name an object before an answer has.
        self.is_pipelined = outcome.inspect_err(|_| self.end())? && self.handles.is_empty();
        self.origin = Instant::now();
        Ok(())
    }

    fn end(&mut self) {
        if let Some(mut process) = self.process.take() {
            self.last_words = process.take_stderr();
        }
    }

    fn send_line(&mut self, line: &[u8]) -> Result<(), Trouble> {
        let sent =
            self.process.as_mut().map_or(Err(Silence::Interrupted), |process| process.send(line));
        sent.map_err(|silence| self.ended_by(silence, Duration::ZERO))
    }

    fn receive_line(&mut self, timeout: Duration) -> Result<Vec<u8>, Trouble> {
        let line = self
            .process
            .as_mut()
            .map_or(Err(Silence::Interrupted), |process| process.receive(timeout));
        line.map_err(|silence| self.ended_by(silence, timeout))
    }

    fn ended_by(&mut self, silence: Silence, timeout: Duration) -> Trouble {
        self.end();
        let unfinished = |bytes: &[u8]| match bytes {
            [] => String::new(),
            _ => format!(", after half a line: {}", excerpt(bytes)),
        };
        match silence {
            Silence::Late(bytes) => Trouble {
                verdict: match self.head.oracle.late {
                    Late::Fail => Verdict::Fail,
                    Late::Inconclusive => Verdict::Inconclusive,
                },
                kind: TroubleKind::Late,
                what: format!("nothing within {}{}", duration(timeout), unfinished(&bytes)),
            },
            Silence::Died(status, bytes) => Trouble {
                verdict: Verdict::Fail,
                kind: TroubleKind::Died,
                what: status.map_or("it closed its output".to_owned(), |status| status.to_string())
                    + &unfinished(&bytes),
            },
            Silence::Unasked(bytes) => Trouble::inconclusive(
                TroubleKind::UnaskedOutput,
                format!("{}; anything but answers belongs on standard error", excerpt(&bytes)),
            ),
            Silence::TooLong => Trouble::inconclusive(
                TroubleKind::Unreadable,
                format!("a line past the limit of {} bytes", grouped(limits::ANSWER_BYTES)),
            ),
            Silence::Interrupted => {
                Trouble::inconclusive(TroubleKind::Interrupted, "nothing yet".to_owned())
            }
        }
    }
}

impl Drop for Driver<'_> {
    fn drop(&mut self) {
        if let Some(process) = self.process.take() {
            process.finish();
        }
    }
}

fn line(request: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(request).expect("a request has only strings for keys");
    line.push(b'\n');
    line
}
