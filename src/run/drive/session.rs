//! Answers the protocol's requests through a channel.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde_json::json;

use super::data::{Data, Table};
use super::http::Stream;
use super::mapping::{Exchange, Mapped, Plan, Stop};
use super::rules::{self, Rule, Seen};
use super::template::Scope;
use super::{Channel, Driver, Fault, Request, Sender, convert, locked, wire};
use mbtgen_core::diagnostic::nearest;
use mbtgen_core::model::Name;
use mbtgen_suite::format::{Answer, Json, Message, Signatures};

/// A restart begins after one of these pauses in turn, so that it falls into the other calls of a race at different points.
const PAUSES_IN_MICROSECONDS: [u64; 5] = [0, 300, 700, 1_500, 4_000];

/// With `shows_wire`, each answer says what was sent and received.
pub fn driver<'a, C: Channel + 'a>(
    channel: C,
    (plan, signatures): (&'a Plan<C::Request>, &'a Signatures),
    settings: Vec<(&'static str, Data)>,
    shows_wire: bool,
) -> Driver<'a> {
    let (initial, kept, streams, restarts) = Default::default();
    let mut session = Session {
        channel,
        plan,
        signatures,
        settings,
        shows_wire,
        initial,
        kept,
        streams,
        restarts,
    };
    Box::new(move |request| match (request.get("reset"), request.get("together")) {
        (Some(initial), _) => in_protocol(session.reset(initial).map(|()| json!({}))),
        (_, Some(lists)) => in_protocol(session.together(lists)),
        _ => session.answer(request),
    })
}

/// A stream, and the call that has opened it.
struct Open<'a> {
    stream: Stream,
    rules: &'a [Rule],
    operation: Name,
    sender: Sender,
    args: Data,
}

/// How many have begun, and how many of those have ended.
#[derive(Default)]
struct Restarts {
    begun: AtomicUsize,
    ended: AtomicUsize,
}

struct Session<'a, C: Channel> {
    channel: C,
    plan: &'a Plan<C::Request>,
    signatures: &'a Signatures,
    settings: Vec<(&'static str, Data)>,
    shows_wire: bool,
    /// There is none until a reset has worked.
    initial: Option<Data>,
    kept: Mutex<FxHashMap<Sender, Table>>,
    streams: Mutex<Vec<Open<'a>>>,
    restarts: Restarts,
}

impl<C: Channel> Session<'_, C> {
    fn reset(&mut self, initial: &Json) -> Result<(), Fault> {
        self.initial = None;
        locked(&self.streams).clear();
        let mut initial = Data::from(initial);
        if let Data::Table(parts) = &mut initial
            && let Some(Data::Table(constants)) = parts.get_mut("constants")
        {
            convert::all_for_system(constants, &self.signatures.constants);
        }
        loop {
            locked(&self.kept).clear();
            let nobody = [("kept", Data::Table(Table::new())), ("from", Data::Null)];
            let scope = test_scope(&self.settings, &initial).and(&nobody);
            let is_new = self.channel.begin(&scope).map_err(Fault::of_driver)?;
            let done = self.plan.reset.iter().try_for_each(|(sender, exchange)| {
                let judge =
                    |seen: &Seen, scope: &Scope| rules::judge_reset(&exchange.answers, seen, scope);
                self.exchange(exchange, (sender, Data::Null), &initial, &mut Vec::new(), judge)
                    .map(drop)
            });
            let Err(fault) = done else { break };
            // The last test may have left the server dying or broken, so a new one gets a try.
            self.channel.give_up();
            if is_new || matches!(fault, Fault::Driver(_)) {
                return Err(fault.of_driver());
            }
        }
        self.initial = Some(initial);
        Ok(())
    }

    /// Each list has a thread.
    fn together(&self, lists: &Json) -> Result<Json, Fault> {
        let lists: Vec<Vec<Request>> = serde_json::from_value(lists.clone())
            .map_err(|_| Fault::Driver("`together` is a list of lists of steps".to_owned()))?;
        let senders = self.shared_senders(&lists);
        let credentials = || {
            Vec::from_iter(
                senders.iter().map(|sender| (self.channel.names(sender), self.kept_for(sender))),
            )
        };
        let before = credentials();
        let (gate, origin) = (Barrier::new(lists.len()), Instant::now());
        let timed = |request| {
            let start = origin.elapsed().as_micros() as u64;
            let mut answer = self.answer(request);
            (answer["start"], answer["end"]) =
                (start.into(), (origin.elapsed().as_micros() as u64 + 1).into());
            answer
        };
        let answers = std::thread::scope(|scope| {
            let clients = Vec::from_iter(lists.iter().map(|list| {
                scope.spawn(|| {
                    gate.wait();
                    Json::from_iter(list.iter().map(timed))
                })
            }));
            clients.into_iter().map(|client| client.join().ok()).collect::<Option<Vec<_>>>()
        });
        if credentials() != before {
            // One of its calls may have gone out with a session that another had just begun or replaced.
            let why = "the cookies or kept values of a sender changed while it made calls at once";
            return Err(Fault::Driver(why.to_owned()));
        }
        Ok(
            json!({ "together": answers.ok_or_else(|| Fault::Driver("a client has stopped".to_owned()))? }),
        )
    }

    fn sender_of(&self, request: &Request) -> Option<Sender> {
        let operation = self.signatures.operations.get(request.get("op")?.as_str()?)?;
        Some(convert::call(self.signatures, operation, request).ok()?.0)
    }

    /// Those that make calls in more than one list.
    fn shared_senders(&self, lists: &[Vec<Request>]) -> Vec<Sender> {
        let sender = |request| self.sender_of(request);
        let lists =
            Vec::from_iter(lists.iter().map(|list| Vec::from_iter(list.iter().filter_map(sender))));
        let is_shared =
            |sender: &&Sender| lists.iter().filter(|list| list.contains(sender)).count() > 1;
        lists.iter().flatten().filter(is_shared).cloned().collect()
    }

    /// An actor sees what was kept for no actor, unless it has its own of that name.
    fn kept_for(&self, sender: &Sender) -> Data {
        let kept = locked(&self.kept);
        [&None, sender]
            .into_iter()
            .filter_map(|owner| kept.get(owner))
            .flat_map(Table::clone)
            .collect()
    }

    /// With all that the streams have brought by its end.
    fn answer(&self, request: &Request) -> Json {
        let (ended, mut lines) = (self.restarts.ended.load(SeqCst), Vec::new());
        let mapped = request.get("op").and_then(|name| self.plan.operations.get(name.as_str()?));
        let is_restart = matches!(mapped, Some(Mapped::Restart(_)));
        let mut outcome = self.step(request, &mut lines).map(|answer| json!(answer));
        if !is_restart
            && self.restarts.begun.load(SeqCst) != ended
            && let Err(Fault::System(why)) = outcome
        {
            outcome = Err(Fault::Lost(format!("the server was restarted meanwhile; {why}")));
        }
        let mut answer = match self.notifications(&mut lines) {
            Ok(brought) if brought.is_empty() => in_protocol(outcome),
            Ok(brought) => {
                let mut answer = in_protocol(outcome);
                let own = answer["messages"].as_array().cloned().unwrap_or_default();
                answer["messages"] =
                    own.into_iter().chain(brought.iter().map(|sent| json!(sent))).collect();
                answer
            }
            Err(fault) => in_protocol(outcome.and(Err(fault))),
        };
        if is_restart {
            answer["restarted"] = true.into();
        }
        let sender = self.sender_of(request).flatten();
        let mut held = self.channel.names(&sender);
        held.push(("kept", self.kept_for(&sender)));
        for key in ["failed", "error", "unknown"] {
            if let Some(Json::String(why)) = answer.get_mut(key) {
                *why = wire::without_credentials(std::mem::take(why), &held);
            }
        }
        if self.shows_wire {
            answer["wire"] =
                lines.into_iter().map(|line| wire::without_credentials(line, &held)).collect();
        }
        answer
    }

    fn notifications(&self, wire: &mut Vec<String>) -> Result<Vec<Message>, Fault> {
        let (Some(initial), mut messages) = (&self.initial, Vec::new()) else {
            return Ok(Vec::new());
        };
        for open in &*locked(&self.streams) {
            for part in open.stream.parts.try_iter() {
                let (seen, names) = (part?, self.names_of(&open.sender, open.args.clone()));
                wire.push(format!("  -> {}", seen.description));
                let scope = test_scope(&self.settings, initial).and(&names).and(&seen.names);
                let judged =
                    rules::judge_part(open.rules, &seen, &scope, self.signatures, &open.sender);
                messages.extend(judged.map_err(|fault| seen.explain(fault))?);
            }
        }
        Ok(messages)
    }

    fn restart(&self, stop: Stop, initial: &Data) -> Result<(), Fault> {
        let turn = self.restarts.begun.fetch_add(1, SeqCst) % PAUSES_IN_MICROSECONDS.len();
        std::thread::sleep(Duration::from_micros(PAUSES_IN_MICROSECONDS[turn]));
        let outcome = self.channel.restart(stop, &test_scope(&self.settings, initial));
        self.restarts.ended.fetch_add(1, SeqCst);
        outcome
    }

    fn step(&self, request: &Request, wire: &mut Vec<String>) -> Result<Answer, Fault> {
        let plan = self.plan;
        let signatures = self.signatures;
        let name = request.get("op").and_then(Json::as_str);
        let name = name.ok_or_else(|| {
            Fault::Driver("a request has a `reset`, or an `op` that is a string".to_owned())
        })?;
        let operation = signatures.operations.get(name).ok_or_else(|| {
            let near = nearest(name, signatures.operations.keys().map(|name| &**name));
            let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            Fault::Driver(format!("the spec has no operation `{name}`{hint}"))
        })?;
        let mapped = plan.operations.get(name).ok_or_else(|| {
            Fault::Driver(format!("the driver's file has no `[operations.{name}]`"))
        })?;
        let (sender, args) = convert::call(signatures, operation, request)
            .map_err(|why| Fault::Driver(format!("`{name}` {why}")))?;
        let initial = self.initial.as_ref().ok_or_else(|| {
            Fault::Driver("a step needs a `reset` that has worked before it".to_owned())
        })?;
        let exchange = match mapped {
            Mapped::Exchange(exchange) => exchange,
            Mapped::Restart(stop) => {
                wire.push("# the server is stopped, and started again".to_owned());
                return self.restart(*stop, initial).map(|()| Answer::SILENT);
            }
            Mapped::Close(opener) => {
                // Where the two operations have a parameter of one name, its values have to be equal.
                let is_named = |open: &Open<'_>| {
                    operation.parameters.keys().all(|name| {
                        open.args.field(name).is_none_or(|own| Some(own) == args.field(name))
                    })
                };
                locked(&self.streams).retain(|open| {
                    !(open.operation == *opener && open.sender == sender && is_named(open))
                });
                return Ok(Answer::SILENT);
            }
        };
        let (answer, stream) =
            self.exchange(exchange, (&sender, args.clone()), initial, wire, |seen, scope| {
                let rules = exchange.answers.iter().chain(&plan.answers);
                rules::judge(rules, seen, scope, signatures, operation, &sender)
            })?;
        let open =
            |stream| Open { stream, rules: &exchange.each, operation: name.into(), sender, args };
        locked(&self.streams).extend(stream.map(open));
        Ok(answer)
    }

    fn names_of(&self, sender: &Sender, args: Data) -> Vec<(&'static str, Data)> {
        let mut names = self.channel.names(sender);
        names.extend([
            ("kept", self.kept_for(sender)),
            ("from", sender.as_deref().map_or(Data::Null, Data::from)),
            ("args", args),
        ]);
        names
    }

    fn exchange<T>(
        &self,
        exchange: &Exchange<C::Request>,
        (sender, args): (&Sender, Data),
        initial: &Data,
        wire: &mut Vec<String>,
        judge: impl FnOnce(&Seen, &Scope) -> Result<(T, Table), Fault>,
    ) -> Result<(T, Option<Stream>), Fault> {
        let names = self.names_of(sender, args);
        let scope = test_scope(&self.settings, initial).and(&names);
        let seen = match self.channel.send(&exchange.request, sender, &scope, wire) {
            Err(Fault::Lost(description)) => {
                Seen::new(vec![("status", "timeout".into())], false, description)
            }
            seen => seen?,
        };
        let (answer, kept) =
            judge(&seen, &scope.and(&seen.names)).map_err(|fault| seen.explain(fault))?;
        locked(&self.kept).entry(sender.clone()).or_default().extend(kept);
        Ok((answer, seen.stream))
    }
}

fn in_protocol(answer: Result<Json, Fault>) -> Json {
    answer.unwrap_or_else(|fault| match fault {
        Fault::System(why) => json!({ "failed": why }),
        Fault::Driver(why) => json!({ "error": why }),
        Fault::Lost(why) => json!({ "unknown": why }),
    })
}

/// What holds for a whole test.
fn test_scope<'a>(settings: &'a [(&'static str, Data)], initial: &'a Data) -> Scope<'a> {
    let constants = initial.field("constants").unwrap_or(&Data::Null);
    Scope::default().and(settings).with("initial", initial).with("constants", constants)
}
