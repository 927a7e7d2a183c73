//! Runs both tools on the mutants of the examples and on the buggy crates, and prints the tables.

mod measure;
mod mutants;
mod report;

use peers::suite::{Fallible, Suites};
use peers::{models, systems};

use measure::compare;

fn main() -> Fallible<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [folder, seeds] = &arguments[..] else {
        return Err("usage: faulty FOLDER SEEDS".into());
    };
    let suites = Suites { folder: folder.into(), seeds: seeds.parse()? };
    silence_panics_of_systems();
    let examples = [
        compare::<models::ebanking::Bank>(&suites, mutants::EBANKING)?,
        compare::<models::vending::Machine>(&suites, mutants::VENDING)?,
        compare::<models::calculator::Calculator>(&suites, mutants::CALCULATOR)?,
    ];
    let crates = [
        compare::<models::lru_cache::Cache>(&suites, &[("bug", systems::lru_cache::start)])?,
        compare::<models::priority_queue::Queue>(
            &suites,
            &[("bug", systems::priority_queue::start)],
        )?,
        compare::<models::range_map::Ranges>(&suites, &[("bug", systems::range_map::start)])?,
        compare::<models::circular_buffer::Buffer>(
            &suites,
            &[("bug", systems::circular_buffer::start)],
        )?,
    ];
    report::faults_found(&examples);
    report::missed_faults(&examples);
    report::steps_to_failure(&crates);
    report::generation_times(examples.iter().chain(&crates));
    Ok(())
}

/// The systems run on other threads, and their panics are verdicts.
fn silence_panics_of_systems() {
    let (main, report) = (std::thread::current().id(), std::panic::take_hook());
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().id() == main {
            report(panic);
        }
    }));
}
