//! The drivers that need no code: a TOML file maps operations to HTTP requests or to commands.
//! `docs/mapped-drivers.md` describes the file, whose meaning must stay as it is.

mod command;
mod convert;
mod data;
mod filter;
mod http;
mod mapping;
mod process;
mod quote;
mod read;
mod rules;
pub mod secrets;
mod session;
mod template;
mod value;
mod wire;

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Map;

use data::Data;
use mapping::Stop;
use mbtgen_core::model::Name;
use mbtgen_suite::format::{Json, Signatures};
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
    /// Several clients may call it at once. It gives `Lost` past the request's own timeout. It adds lines to the wire.
    fn send(
        &self,
        request: &Self::Request,
        sender: &Sender,
        scope: &Scope,
        wire: &mut Vec<String>,
    ) -> Result<Seen, Fault>;
    fn restart(&self, _: Stop, _: &Scope) -> Result<(), Fault> {
        Err(Fault::Driver("there is no server to restart".to_owned()))
    }
}

pub type Request = Map<String, Json>;
pub type Driver<'a> = Box<dyn FnMut(&Request) -> Json + 'a>;

/// `folder` holds the file. There is a `job` if `run` has started it. Dropping the driver stops whatever it has started.
pub fn driver<'a>(
    mapping: &'a Mapping,
    signatures: &'a Signatures,
    folder: &'a Path,
    job: Option<u32>,
) -> Driver<'a> {
    let (shows_wire, job) = (job.is_some(), job.unwrap_or(0));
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
        Mapping::Http(site, plan) => session::driver(
            http::Client::new(site, folder, job),
            (plan, signatures),
            settings,
            shows_wire,
        ),
        Mapping::Command(plan) => {
            session::driver(command::Runner::new(folder), (plan, signatures), settings, shows_wire)
        }
    }
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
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
