//! Runs each race under every schedule, so a failure comes back each time.

use counters::Counters;

use super::interface::shared::races::{Job, Scheduler};
use super::interface::*;

pub fn start() -> impl Driver {
    shared::sharing_on(Counters::default(), Shuttle)
}

struct Shuttle;

impl Scheduler for Shuttle {
    fn repeat(test: fn() -> bool) {
        shuttle::check_dfs(move || _ = test(), None);
    }

    fn together(clients: Vec<Job>) {
        for thread in Vec::from_iter(clients.into_iter().map(shuttle::thread::spawn)) {
            thread.join().unwrap();
        }
    }
}

impl shared::Driver for Counters {
    fn add(&self, key: &str) -> Answer<i64> {
        Ok(Reply::returning(Counters::add(self, key)))
    }

    fn read(&self, key: &str) -> Answer<i64> {
        Ok(Reply::returning(Counters::read(self, key)))
    }
}
