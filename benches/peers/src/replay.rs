//! Applies tests to a system and counts the steps. A step is a call or a reset.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use crate::answer::Answer;

/// A step that takes longer is taken never to end.
const PATIENCE: Duration = Duration::from_secs(5);

pub type System<Call> = Box<dyn FnMut(&Call) -> Answer>;
pub type Start<Call> = fn() -> System<Call>;

pub struct Step<Call> {
    pub call: Call,
    pub expected: Answer,
}

/// A step never ended, and its thread spins until the process exits.
pub struct Endless;

/// What one tool generated from one seed.
pub struct Tests<Call> {
    pub sequences: Arc<[Vec<Step<Call>>]>,
    pub generation_time: Duration,
}

impl<Call: Send + Sync + 'static> Tests<Call> {
    pub fn steps(&self) -> usize {
        self.sequences.iter().map(|sequence| 1 + sequence.len()).sum()
    }

    /// The number of the first step that answers wrongly or panics.
    pub fn first_failure(&self, start: Start<Call>) -> Result<Option<usize>, Endless> {
        let begun = Arc::new(AtomicUsize::new(0));
        let (verdict, verdicts) = channel();
        let (sequences, counter) = (self.sequences.clone(), begun.clone());
        thread::spawn(move || {
            let all_pass = || sequences.iter().all(|steps| passes(start, steps, &counter));
            verdict.send(catch_unwind(AssertUnwindSafe(all_pass)).unwrap_or(false))
        });
        loop {
            let before = begun.load(Relaxed);
            match verdicts.recv_timeout(PATIENCE) {
                Ok(true) => return Ok(None),
                Ok(false) => return Ok(Some(begun.load(Relaxed))),
                Err(_) if begun.load(Relaxed) > before => {}
                Err(_) => return Err(Endless),
            }
        }
    }
}

fn passes<Call>(start: Start<Call>, steps: &[Step<Call>], begun: &AtomicUsize) -> bool {
    begun.fetch_add(1, Relaxed);
    let mut system = start();
    steps.iter().all(|step| {
        begun.fetch_add(1, Relaxed);
        system(&step.call) == step.expected
    })
}
