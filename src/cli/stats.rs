//! `--stats`: where the work went.

use mbtgen_core::budget::{Budget, Phase, WORK_PER_UNIT};
use mbtgen_core::diagnostic::grouped;

pub fn tables(budget: &Budget) -> String {
    let mut phases = Vec::new();
    for phase in Phase::ALL {
        let usage = budget.usage(phase);
        let units = format!("{:.2}", usage.work as f64 / WORK_PER_UNIT as f64);
        let seconds = format!("{:.2}", usage.time.as_secs_f64());
        if usage.work > 0 || seconds != "0.00" {
            phases.push(row(
                phase.name(),
                &[&number(usage.steps), &number(usage.effort), &units, &seconds],
            ));
        }
    }
    let mut moves = Vec::new();
    for (name, tally) in budget.moves() {
        if tally.tries > 0 {
            moves.push(row(
                name,
                &[&number(tally.tries), &number(tally.wins), &number(tally.steps)],
            ));
        }
    }
    let tables = [
        (row("phase", &["steps", "effort", "budget", "seconds"]), phases),
        (row("move", &["tries", "wins", "steps"]), moves),
    ];
    let filled = tables.into_iter().filter(|(_, rows)| !rows.is_empty());
    Vec::from_iter(filled.map(|(head, rows)| head + &rows.concat())).join("\n")
}

fn row(name: &str, cells: &[&str]) -> String {
    let cells = String::from_iter(cells.iter().map(|cell| format!("{cell:>12}")));
    format!("{name:<26}{cells}\n")
}

fn number(count: u64) -> String {
    grouped(count as usize)
}
