//! Calls the user's system, and turns its panics into words.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Once, mpsc};

use crate::loaded::Loaded;
use crate::watch::Progress;
use crate::{Client, Datum, Message, Reply, Request, System};
use mbtgen_core::interpret::{Call, Output, Response, Sent};
use mbtgen_core::model::{MessageId, ObjectId, Value};
use mbtgen_suite::format::Released;
use mbtgen_walk::trial::{Failure, Subject};

/// Shrinking stops after so many steps.
const MOST_SHRINKING_STEPS: u64 = 200_000;

thread_local! {
    /// While this is set, a panic is noted and not printed. Shrinking may cause thousands.
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: RefCell<String> = const { RefCell::new(String::new()) };
}

pub struct Harness<'a, S> {
    loaded: &'a Loaded,
    start: fn() -> S,
    system: Option<S>,
    progress: &'a Progress,
    pub steps: u64,
    shrinks_until: u64,
}

impl<'a, S> Harness<'a, S> {
    pub fn new(loaded: &'a Loaded, start: fn() -> S, progress: &'a Progress) -> Self {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let usual = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| match IS_QUIET.get() {
                true => {
                    let place =
                        panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
                    let message = panic.payload_as_str().unwrap_or("it has no message");
                    LAST_PANIC.set(format!("a panic{place}: {message}"));
                }
                false => usual(panic),
            }));
        });
        Self { loaded, start, system: None, progress, steps: 0, shrinks_until: 0 }
    }

    pub fn begin_shrinking(&mut self) {
        self.shrinks_until = self.steps + MOST_SHRINKING_STEPS;
    }

    fn guarded<T>(progress: &Progress, work: impl FnOnce() -> T) -> Result<T, String> {
        progress.in_system(|| caught(work))
    }

    fn request(&mut self, call: &Call) -> Request<'a> {
        let model = &self.loaded.model;
        let operation = &model[call.operation];
        let arguments = operation.parameters.iter().zip(&call.arguments);
        let arguments = Vec::from_iter(
            arguments.map(|(parameter, value)| Datum::of(model, value, &parameter.domain)),
        );
        self.steps += 1;
        self.progress.note(call);
        Request {
            operation: &operation.name,
            sender: call.sender.map(|actor| &*model.object_names[actor.0]),
            arguments: arguments.into_iter(),
        }
    }

    fn response(&self, call: &Call, answer: Result<Reply, Datum>) -> Result<Response, String> {
        match answer {
            Ok(reply) => self.acceptance(call, reply),
            Err(reason) => self.refusal(reason),
        }
    }

    fn arguments(&self, message: MessageId, given: Vec<Datum>) -> Result<Vec<Value>, String> {
        let model = &self.loaded.model;
        let typed = given.into_iter().zip(&model[message].parameters);
        typed.map(|(datum, parameter)| datum.into_value(model, &parameter.domain)).collect()
    }

    fn refusal(&self, reason: Datum) -> Result<Response, String> {
        let model = &self.loaded.model;
        let mut reasons = Vec::new();
        if let Datum::Variant(name, given) = reason
            && let Some(message) = model.reason_ids().find(|id| model[*id].name == name)
        {
            reasons.push(Sent {
                message,
                receiver: None,
                arguments: self.arguments(message, given)?,
            });
        }
        Ok(Response::Refused(reasons))
    }

    fn acceptance(
        &self,
        call: &Call,
        Reply { result, messages }: Reply,
    ) -> Result<Response, String> {
        let model = &self.loaded.model;
        let result =
            model[call.operation].result.as_ref().map(|domain| result.into_value(model, domain));
        let mut output = Output { result: result.transpose()?, ..Output::default() };
        for Message { name, receiver, arguments } in messages {
            let message = model.message_ids().find(|id| *model[*id].name == *name);
            let message =
                message.ok_or_else(|| format!("the message `{name}`, which the spec lacks"))?;
            if self.loaded.rules().ignored.contains(&message) {
                continue;
            }
            let receiver = match receiver {
                Some(Datum::Text(name)) => {
                    model.object_names.iter().rposition(|each| *each == name).map(ObjectId)
                }
                _ => None,
            };
            output.messages.push(Sent {
                message,
                receiver,
                arguments: self.arguments(message, arguments)?,
            });
        }
        Ok(Response::Accepted(output))
    }

    /// A system that has failed may well panic again as it is dropped.
    fn end(&mut self) -> Result<(), String> {
        let old = self.system.take();
        Self::guarded(self.progress, || drop(old))
    }
}

/// A call of a race. Its two moments are among those of all its calls, from 0.
pub struct Timed {
    pub moments: [usize; 2],
    pub answer: Result<Response, String>,
}

impl<S: System> Harness<'_, S> {
    /// Makes each call on a thread. An error says why the system cannot.
    pub fn together(&mut self, calls: &[Call]) -> Result<Vec<Timed>, &'static str> {
        let clock = Arc::new(AtomicUsize::new(0));
        let (mut clients, mut answers) = (Vec::<Client>::new(), Vec::new());
        for call in calls {
            let Request { operation, sender, arguments } = self.request(call);
            let (operation, sender) = (operation.to_owned(), sender.map(str::to_owned));
            let (clock, (outlet, answer)) = (clock.clone(), mpsc::channel());
            answers.push(answer);
            clients.push(Box::new(move |system| {
                let request =
                    Request { operation: &operation, sender: sender.as_deref(), arguments };
                let began = clock.fetch_add(1, SeqCst);
                let answer = caught(|| system.perform(request));
                _ = outlet.send(([began, clock.fetch_add(1, SeqCst)], answer));
            }));
        }
        let system = self.system.as_mut().expect("a run starts with a reset");
        self.progress.in_system(|| system.together(clients))?;
        let timed = |(call, answer): (&Call, mpsc::Receiver<(_, Result<_, String>)>)| {
            let (moments, answer) = answer.try_recv().map_err(|_| "a client has not been run")?;
            Ok(Timed { moments, answer: answer.and_then(|answer| self.response(call, answer)) })
        };
        calls.iter().zip(answers).map(timed).collect()
    }
}

fn caught<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    IS_QUIET.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    IS_QUIET.set(false);
    outcome.map_err(|_| {
        Some(LAST_PANIC.take()).filter(|text| !text.is_empty()).unwrap_or("a panic".to_owned())
    })
}

impl<S: System> Subject for Harness<'_, S> {
    fn reset(&mut self) -> Result<(), String> {
        let ended = self.end();
        if self.shrinks_until == 0 {
            ended?;
        }
        self.progress.reset();
        self.system = Some(Self::guarded(self.progress, self.start)?);
        Ok(())
    }

    fn call(&mut self, call: &Call) -> Result<Response, String> {
        let request = self.request(call);
        let system = self.system.as_mut().expect("a run starts with a reset");
        let answer = Self::guarded(self.progress, || system.perform(request))?;
        self.response(call, answer)
    }

    fn release(&mut self, released: &Released) {
        if let Some(system) = &mut self.system {
            released.iter().for_each(|(class, numbers)| system.release(class, numbers));
        }
    }

    fn is_spent(&self) -> bool {
        self.steps >= self.shrinks_until || self.progress.has_shrunk_for_long()
    }

    fn has_shrunk(&mut self, failure: &Failure) {
        self.progress.keep(failure);
    }
}

impl<S> Drop for Harness<'_, S> {
    fn drop(&mut self) {
        _ = self.end();
    }
}
