//! Runs both tools on the mutants of the examples, and prints the tables.

mod measure;
mod mutants;
mod report;

use peers::models;
use peers::suite::{Fallible, Suites};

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
    report::faults_found(&examples);
    report::missed_faults(&examples);
    report::generation_times(&examples);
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
