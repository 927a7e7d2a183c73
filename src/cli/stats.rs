//! `--stats`: where the work went.

use std::fmt::Write;

use mbtgen_core::budget::{Budget, Phase};
use mbtgen_core::diagnostic::grouped;

pub fn tables(budget: &Budget) -> String {
    let mut text = row(["phase", "steps", "effort", "seconds"].map(String::from));
    for phase in Phase::ALL {
        let usage = budget.usage(phase);
        let seconds = format!("{:.2}", usage.time.as_secs_f64());
        if usage.steps > 0 || usage.effort > 0 || seconds != "0.00" {
            text += &row([phase.name().into(), number(usage.steps), number(usage.effort), seconds]);
        }
    }
    _ = write!(text, "\n{}", row(["move", "tries", "wins", "steps"].map(String::from)));
    for (name, tally) in budget.moves() {
        if tally.tries > 0 {
            text +=
                &row([name.into(), number(tally.tries), number(tally.wins), number(tally.steps)]);
        }
    }
    text
}

fn row([name, first, second, third]: [String; 4]) -> String {
    format!("{name:<26}{first:>12}{second:>12}{third:>12}\n")
}

fn number(count: u64) -> String {
    grouped(count as usize)
}
