//! A line of progress now and then, where there is no terminal for a bar.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use mbtgen_core::budget::{Budget, Phase, WORK_PER_UNIT};

const INTERVAL: Duration = Duration::from_secs(15);

pub fn during<T>(budget: &Budget, work: impl FnOnce() -> T) -> T {
    if std::io::stderr().is_terminal() || !super::messages::are_for_people() {
        return work();
    }
    let (done, is_done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let beat = move || {
            let start = Instant::now();
            while is_done.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                _ = writeln!(std::io::stderr(), "{}", line(budget, start.elapsed()));
            }
        };
        // Without a thread there is only no progress.
        _ = std::thread::Builder::new().spawn_scoped(scope, beat);
        let outcome = work();
        drop(done);
        outcome
    })
}

fn line(budget: &Budget, elapsed: Duration) -> String {
    let busiest = Phase::ALL.into_iter().max_by_key(|phase| budget.usage(*phase).work);
    format!(
        "still working after {} s: {:.1} units of budget are spent, most on {}",
        elapsed.as_secs(),
        budget.spent() as f64 / WORK_PER_UNIT as f64,
        busiest.map_or("nothing", Phase::name)
    )
}
