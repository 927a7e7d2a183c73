//! Runs the exploring on a thread of its own, and gives it up if the system hangs.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::loaded::Loaded;
use crate::report;
use mbtgen_core::interpret::Call;
use mbtgen_core::limits;
use mbtgen_walk::trial::Failure;

const GLANCE: Duration = Duration::from_millis(20);
/// A slow system is shrunk for no longer than this.
const MOST_SHRINKING_TIME: Duration = Duration::from_secs(60);

/// What the exploring thread lets the watching one see.
#[derive(Default)]
pub struct Progress {
    /// Counts each entry into the system and each return, so it is odd while the system is at work.
    crossings: AtomicU64,
    calls: Mutex<Vec<Call>>,
    smallest: Mutex<Option<Failure>>,
    /// When the first failure was found, and at which step.
    found: OnceLock<(Instant, u64)>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Progress {
    pub fn in_system<T>(&self, work: impl FnOnce() -> T) -> T {
        self.crossings.fetch_add(1, Relaxed);
        let outcome = work();
        self.crossings.fetch_add(1, Relaxed);
        outcome
    }

    pub fn reset(&self) {
        locked(&self.calls).clear();
    }

    pub fn note(&self, call: &Call) {
        locked(&self.calls).push(call.clone());
    }

    pub fn find(&self, failure: &Failure, step: u64) {
        self.found.get_or_init(|| (Instant::now(), step));
        self.keep(failure);
    }

    pub fn keep(&self, failure: &Failure) {
        *locked(&self.smallest) = Some(failure.clone());
    }

    pub fn has_shrunk_for_long(&self) -> bool {
        self.found.get().is_some_and(|(time, _)| time.elapsed() > MOST_SHRINKING_TIME)
    }
}

/// A thread that hangs is left behind, and ends with the process.
pub fn watched<Summary: Send + 'static>(
    loaded: &'static Loaded,
    seed: u64,
    explore: impl FnOnce(&Progress) -> Result<Summary, String> + Send + 'static,
) -> Result<Summary, String> {
    let progress = Arc::new(Progress::default());
    let (sender, receiver) = channel();
    let shared = progress.clone();
    let work = move || sender.send(limits::with_deep_stack(|| explore(&shared)));
    let thread = std::thread::Builder::new().name("explorer".to_owned()).spawn(work);
    thread.map_err(|error| format!("cannot start a thread: {error}"))?;
    let timeout = Duration::from_millis(loaded.rules().timeout_ms);
    let (mut crossings, mut since) = (0, Instant::now());
    loop {
        match receiver.recv_timeout(GLANCE) {
            Ok(outcome) => return outcome,
            Err(RecvTimeoutError::Disconnected) => {
                return Err("the explorer has panicked".to_owned());
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        let now = progress.crossings.load(Relaxed);
        if now != crossings || now.is_multiple_of(2) {
            (crossings, since) = (now, Instant::now());
        } else if since.elapsed() >= timeout {
            // A smaller candidate may hang where the failure did not.
            return Err(match (&*locked(&progress.smallest), progress.found.get()) {
                (Some(failure), Some((_, step))) => {
                    report::failure(loaded, failure) + &report::origin(seed, *step)
                }
                _ => report::hang(loaded, &locked(&progress.calls), seed),
            });
        }
    }
}
