//! The drivers that need no code: a TOML file maps operations to HTTP requests or to commands.
//! `docs/mapped-drivers.md` describes the file, whose meaning must stay as it is.

mod command;
mod convert;
mod data;
mod http;
mod mapping;
mod process;
mod quote;
mod read;
mod rules;
pub mod secrets;
mod template;
mod value;

use std::path::Path;
use std::sync::{Barrier, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rustc_hash::FxHashMap;
use serde_json::{Map, json};

use data::{Data, Table};
use mapping::{Exchange, Plan};
use mbtgen_core::diagnostic::nearest;
use mbtgen_core::model::Name;
use mbtgen_suite::format::{Answer, Json, Signatures};
use rules::Seen;
use template::Scope;

pub use mapping::Mapping;
pub use read::read;

/// Why a step has no answer. Text from outside gets into it only through `quote`.
pub enum Fault {
    /// The system did what no correct one does.
    System(String),
    /// The driver could not do its part, which says nothing of the system.
    Driver(String),
    /// The call may take effect at any later time, or never.
    Lost(String),
}

/// The actor that makes a call, if there is one.
type Sender = Option<Name>;

/// A way to reach the system.
trait Channel: Sync {
    type Request: Sync;
    /// Forgets the last test, and says whether that has also made the system new.
    fn begin(&mut self, scope: &Scope) -> Result<bool, Fault>;
    /// Makes the next `begin` start the system anew.
    fn give_up(&mut self) {}
    /// The placeholders that only this channel has.
    fn names(&self, sender: &Sender) -> Vec<(&'static str, Data)>;
    /// Several clients may call it at once. It gives `Lost` past the request's own timeout.
    fn send(&self, request: &Self::Request, sender: &Sender, scope: &Scope) -> Result<Seen, Fault>;
}

pub type Request = Map<String, Json>;
pub type Driver<'a> = Box<dyn FnMut(&Request) -> Json + 'a>;

/// `folder` holds the file. Dropping the driver stops whatever it has started.
pub fn driver<'a>(
    mapping: &'a Mapping,
    signatures: &'a Signatures,
    folder: &'a Path,
    job: u32,
) -> Driver<'a> {
    fn boxed<'a, C: Channel + 'a>(
        channel: C,
        plan: &'a Plan<C::Request>,
        signatures: &'a Signatures,
        settings: Vec<(&'static str, Data)>,
    ) -> Driver<'a> {
        let initial = None;
        let kept = Mutex::default();
        let mut session = Session { channel, plan, signatures, settings, initial, kept };
        Box::new(move |request| {
            in_protocol(match (request.get("reset"), request.get("together")) {
                (Some(initial), _) => session.reset(initial).map(|()| json!({})),
                (_, Some(lists)) => session.together(lists),
                _ => session.step(request).map(|answer| json!(answer)),
            })
        })
    }
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        Some((name.into_string().ok()?, Data::Text(value.into_string().ok()?)))
    });
    let settings = vec![
        ("env", variables.collect()),
        ("folder", Data::Text(folder.to_string_lossy().into_owned())),
        ("job", i64::from(job).into()),
        ("null", Data::Null),
    ];
    match mapping {
        Mapping::Http(site, plan) => {
            boxed(http::Client::new(site, folder, job), plan, signatures, settings)
        }
        Mapping::Command(plan) => boxed(command::Runner::new(folder), plan, signatures, settings),
    }
}

struct Session<'a, C: Channel> {
    channel: C,
    plan: &'a Plan<C::Request>,
    signatures: &'a Signatures,
    settings: Vec<(&'static str, Data)>,
    /// There is none until a reset has worked.
    initial: Option<Data>,
    kept: Mutex<FxHashMap<Sender, Table>>,
}

impl<C: Channel> Session<'_, C> {
    fn reset(&mut self, initial: &Json) -> Result<(), Fault> {
        self.initial = None;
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
                self.exchange(exchange, sender, &initial, Data::Null, |seen, scope| {
                    rules::judge_reset(&exchange.answers, seen, scope)
                })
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
            let mut answer = in_protocol(self.step(request).map(|answer| json!(answer)));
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

    /// Those that make calls in more than one list.
    fn shared_senders(&self, lists: &[Vec<Request>]) -> Vec<Sender> {
        let sender = |request: &Request| {
            let operation = self.signatures.operations.get(request.get("op")?.as_str()?)?;
            Some(convert::call(self.signatures, operation, request).ok()?.0)
        };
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

    fn step(&self, request: &Request) -> Result<Answer, Fault> {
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
        let exchange = plan.operations.get(name).ok_or_else(|| {
            Fault::Driver(format!("the driver's file has no `[operations.{name}]`"))
        })?;
        let (sender, args) = convert::call(signatures, operation, request)
            .map_err(|why| Fault::Driver(format!("`{name}` {why}")))?;
        let initial = self.initial.as_ref().ok_or_else(|| {
            Fault::Driver("a step needs a `reset` that has worked before it".to_owned())
        })?;
        self.exchange(exchange, &sender, initial, args, |seen, scope| {
            let rules = exchange.answers.iter().chain(&plan.answers);
            rules::judge(rules, seen, scope, signatures, operation, &sender)
        })
    }

    fn exchange<T>(
        &self,
        exchange: &Exchange<C::Request>,
        sender: &Sender,
        initial: &Data,
        args: Data,
        judge: impl FnOnce(&Seen, &Scope) -> Result<(T, Table), Fault>,
    ) -> Result<T, Fault> {
        let mut names = self.channel.names(sender);
        names.extend([
            ("kept", self.kept_for(sender)),
            ("from", sender.as_deref().map_or(Data::Null, Data::from)),
            ("args", args),
        ]);
        let scope = test_scope(&self.settings, initial).and(&names);
        let seen = match self.channel.send(&exchange.request, sender, &scope) {
            Err(Fault::Lost(description)) => {
                Seen { names: vec![("status", "timeout".into())], is_success: false, description }
            }
            seen => seen?,
        };
        let (answer, kept) =
            judge(&seen, &scope.and(&seen.names)).map_err(|fault| seen.explain(fault))?;
        locked(&self.kept).entry(sender.clone()).or_default().extend(kept);
        Ok(answer)
    }
}

fn in_protocol(answer: Result<Json, Fault>) -> Json {
    answer.unwrap_or_else(|fault| match fault {
        Fault::System(why) => json!({ "failed": why }),
        Fault::Driver(why) => json!({ "error": why }),
        Fault::Lost(why) => json!({ "unknown": why }),
    })
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What holds for a whole test.
fn test_scope<'a>(settings: &'a [(&'static str, Data)], initial: &'a Data) -> Scope<'a> {
    let constants = initial.field("constants").unwrap_or(&Data::Null);
    Scope::default().and(settings).with("initial", initial).with("constants", constants)
}

impl Fault {
    fn of_driver(self) -> Self {
        let (Self::System(why) | Self::Driver(why) | Self::Lost(why)) = self;
        Self::Driver(why)
    }

    fn reworded(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::System(why) => Self::System(reword(why)),
            Self::Driver(why) => Self::Driver(reword(why)),
            Self::Lost(why) => Self::Lost(reword(why)),
        }
    }
}
