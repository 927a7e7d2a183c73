//! Explores a system inside `cargo test`, with its [mbtgen] spec as the oracle. It needs no solver.
//!
//! `mbtgen --spec x.spec --emit rust,explore` writes the one test that uses this crate. That test holds a
//! [`Spec`], and wraps your driver as a [`System`]. Nothing here need be called by hand.
//!
//! | variable of the environment | sets |
//! | --- | --- |
//! | `MBTGEN_SEED` | the seed |
//! | `MBTGEN_STEPS` | the steps, 100,000 by default |
//! | `MBTGEN_CLIENTS` | how many clients call at once in a race, 2 by default |
//! | `MBTGEN_CORPUS` | a folder, to which the solved tests are written as seeds for a fuzzer |
//!
//! [mbtgen]: https://crates.io/crates/mbtgen

mod datum;
mod harness;
mod loaded;
mod races;
mod report;
mod runs;
mod watch;

use std::sync::OnceLock;

pub use datum::{Data, Datum};
use loaded::Loaded;

const USUAL_STEPS: u64 = 100_000;
/// A race starts threads, so it gets only a part of the steps.
const STEPS_PER_RACING_STEP: u64 = 5;
const CLIENTS: std::ops::RangeInclusive<u64> = 2..=16;

/// What a generated test knows of the system.
pub struct Spec {
    sources: Sources,
    loaded: OnceLock<Loaded>,
}

/// The inputs of the command that generated the test.
pub struct Sources {
    /// The version of mbtgen that wrote the test.
    pub version: &'static str,
    /// The name and the text of the spec, and then of each file that it imports.
    pub files: &'static [(&'static str, &'static str)],
    pub hypotheses: Option<(&'static str, &'static str)>,
    /// Each as `--set` takes it.
    pub settings: &'static [&'static str],
    pub seed: u64,
    /// The solved tests, as the bytes that [`Spec::fuzz`] takes, in hexadecimal.
    pub starts: &'static [&'static str],
    /// In the same form, calls whose last the system has to be able to accept.
    pub ways: &'static [&'static str],
}

/// A system under test. Operations, actors and messages are known by their names in the spec.
pub trait System {
    /// If it refuses, the error is the reason as a [`Datum::Variant`], or [`Datum::Null`] for none.
    fn perform(&mut self, request: Request<'_>) -> Result<Reply, Datum>;

    /// The objects of the class that have these numbers are deleted, so a new one may have the handle of one.
    fn release(&mut self, _class: &str, _numbers: &[usize]) {}

    /// Runs the clients at once, each with its own way to this system. An error says why it cannot.
    fn together(&mut self, _clients: Vec<Client>) -> Result<(), &'static str> {
        Err("the system cannot make calls at once")
    }
}

/// What one client of a race does.
pub type Client = Box<dyn FnOnce(&mut dyn System) + Send>;

pub struct Request<'a> {
    pub operation: &'a str,
    pub sender: Option<&'a str>,
    pub arguments: std::vec::IntoIter<Datum>,
}

pub struct Reply {
    pub result: Datum,
    pub messages: Vec<Message>,
}

pub struct Message {
    pub name: &'static str,
    pub receiver: Option<Datum>,
    pub arguments: Vec<Datum>,
}

impl Request<'_> {
    pub fn argument<T: Data>(&mut self) -> T {
        T::from_datum(self.arguments.next().unwrap_or(Datum::Null))
    }

    pub fn sender<T: Data>(&self) -> T {
        T::from_datum(self.sender.map_or(Datum::Null, |name| Datum::Text(name.into())))
    }
}

impl Spec {
    pub const fn new(sources: Sources) -> Self {
        Self { sources, loaded: OnceLock::new() }
    }

    /// Walks systems that `start` gives. They all live on one thread, which is not the caller's.
    ///
    /// # Panics
    ///
    /// If a system answers wrongly, panics or hangs. The message has the fewest steps that show it.
    /// Also if the verdict is inconclusive, since cargo has only passes and failures.
    #[track_caller]
    pub fn explore<S: System + 'static>(&'static self, start: fn() -> S) {
        let loaded = self.loaded();
        if let Some(folder) = std::env::var_os("MBTGEN_CORPUS")
            && let Err(error) = loaded.write_corpus(folder.as_ref())
        {
            panic!("cannot write the corpus to `{}`: {error}", folder.display());
        }
        let (seed, steps) = self.seed_and_steps();
        let explore =
            move |progress: &watch::Progress| runs::explore(loaded, start, (seed, steps), progress);
        match watch::watched(loaded, seed, explore) {
            Ok(summary) => summary.print(),
            Err(report) => panic!("{report}"),
        }
    }

    /// As [`Spec::explore`], with several clients that call at once. Their answers have to be linearizable.
    ///
    /// # Panics
    ///
    /// Also if no calls have overlapped.
    #[track_caller]
    pub fn explore_races<S: System + 'static>(&'static self, start: fn() -> S) {
        let (loaded, (seed, steps)) = (self.loaded(), self.seed_and_steps());
        let clients = number_from("MBTGEN_CLIENTS").unwrap_or(*CLIENTS.start());
        assert!(
            CLIENTS.contains(&clients),
            "MBTGEN_CLIENTS is {clients}, and has to be in {CLIENTS:?}"
        );
        let size =
            races::Size { steps: steps.div_ceil(STEPS_PER_RACING_STEP), clients: clients as usize };
        let explore =
            move |progress: &watch::Progress| races::explore(loaded, start, (seed, size), progress);
        match watch::watched(loaded, seed, explore) {
            Ok(summary) => summary.print(),
            Err(report) => panic!("{report}"),
        }
    }

    #[track_caller]
    fn seed_and_steps(&self) -> (u64, u64) {
        (
            number_from("MBTGEN_SEED").unwrap_or(self.sources.seed),
            number_from("MBTGEN_STEPS").unwrap_or(USUAL_STEPS),
        )
    }

    /// Makes the calls that the bytes stand for, on a new system. Any bytes will do.
    ///
    /// # Panics
    ///
    /// If the system answers wrongly or panics.
    #[track_caller]
    pub fn fuzz<S: System>(&self, start: fn() -> S, bytes: &[u8]) {
        if let Err(report) = runs::fuzz(self.loaded(), start, bytes) {
            panic!("{report}");
        }
    }

    #[track_caller]
    fn loaded(&self) -> &Loaded {
        self.loaded.get_or_init(|| Loaded::new(&self.sources).unwrap_or_else(|why| panic!("{why}")))
    }
}

#[track_caller]
fn number_from(variable: &str) -> Option<u64> {
    let text = std::env::var_os(variable).filter(|text| !text.is_empty())?;
    let number = text.to_str().and_then(|text| text.trim().replace('_', "").parse().ok());
    assert!(number.is_some(), "{variable} is `{}`, and has to be a whole number", text.display());
    number
}
