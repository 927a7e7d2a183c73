//! Prints the comparisons as Markdown tables.

use std::borrow::Borrow;

use peers::random::MOST_STEPS;

use crate::measure::{Comparison, Run};

const BUDGETS: [usize; 3] = [1_000, 10_000, MOST_STEPS];

pub fn faults_found(examples: &[Comparison]) {
    let columns =
        ["system", "faults", "steps of the suite", "mbtgen", "proptest, in as many steps"];
    let budgets = BUDGETS.map(|steps| format!("in {}", grouped(steps)));
    header("Seeded faults found", &[&columns.map(String::from)[..], &budgets].concat());
    for example in examples {
        let found = |steps| spread(example.proptest.iter().map(|run| run.found_within(steps)));
        let mut cells = vec![
            example.system.to_owned(),
            example.faults.len().to_string(),
            spread(example.mbtgen.iter().map(|run| run.steps)),
            spread(example.mbtgen.iter().map(|run| run.found_within(run.steps))),
            found(suite_length(example)),
        ];
        cells.extend(BUDGETS.map(found));
        row(&cells);
    }
}

pub fn missed_faults(examples: &[Comparison]) {
    let columns =
        ["system", "fault", "mbtgen's seeds that find it", "proptest's seeds that find it"];
    header("Seeded faults that a suite of mbtgen misses", &columns);
    for example in examples {
        for (fault, name) in example.faults.iter().enumerate() {
            if example.mbtgen.iter().any(|run| run.first_failures[fault].is_none()) {
                row(&[
                    example.system.to_owned(),
                    format!("`{}`", name.replace('|', "\\|")),
                    finders(&example.mbtgen, fault, usize::MAX),
                    finders(&example.proptest, fault, MOST_STEPS),
                ]);
            }
        }
    }
}

pub fn generation_times(comparisons: &[Comparison]) {
    let proptest = format!("proptest, {} steps", grouped(MOST_STEPS));
    header("Generation time", &["system", "mbtgen, one suite", &proptest]);
    let time = |runs: &[Run]| {
        format!("{:.2} s", median(runs.iter().map(|run| run.generation_time)).as_secs_f64())
    };
    for comparison in comparisons {
        row(&[comparison.system.to_owned(), time(&comparison.mbtgen), time(&comparison.proptest)]);
    }
}

fn suite_length(comparison: &Comparison) -> usize {
    median(comparison.mbtgen.iter().map(|run| run.steps))
}

fn finders(runs: &[Run], fault: usize, steps: usize) -> String {
    let finds = |run: &&Run| run.first_failures[fault].is_some_and(|step| step <= steps);
    format!("{} of {}", runs.iter().filter(finds).count(), runs.len())
}

fn median<T: Ord>(values: impl Iterator<Item = T>) -> T {
    let mut values = Vec::from_iter(values);
    values.sort();
    values.swap_remove(values.len() / 2)
}

/// The median, and the range if there is one.
fn spread(values: impl Iterator<Item = usize> + Clone) -> String {
    let middle = grouped(median(values.clone()));
    match (values.clone().min(), values.max()) {
        (Some(low), Some(high)) if low < high => {
            format!("{middle} ({}–{})", grouped(low), grouped(high))
        }
        _ => middle,
    }
}

fn grouped(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

fn header(title: &str, columns: &[impl Borrow<str>]) {
    println!("\n### {title}\n");
    row(columns);
    row(&vec!["---"; columns.len()]);
}

fn row(cells: &[impl Borrow<str>]) {
    println!("| {} |", cells.join(" | "));
}
