//! Tells the user what the analysis of the statecharts finds.

use std::io::{self, Write};

use super::report::table;
use mbtgen_core::diagnostic::{counted, grouped};
use mbtgen_core::model::{Chart, spelled};
use mbtgen_engine::analysis::matrix::{self, Cell, Matrix};
use mbtgen_engine::fsm::{Fact, Survey};

/// A matrix that is wider than this is listed state by state.
const WIDEST: usize = 110;
/// The states of such a list, and the events of each.
const LISTED: usize = 20;

pub fn summary(out: &mut dyn Write, survey: &Survey) -> io::Result<()> {
    let model = &survey.model;
    for chart in &model.charts {
        let states = model.within(chart.root).skip(1).filter(|state| !model[*state].is_history());
        let states = Vec::from_iter(states.map(|state| &survey.states[state.0]));
        let transitions = model.transitions.iter().zip(&survey.transitions);
        let transitions = transitions.filter(|(transition, fact)| {
            model.is_within(transition.source, chart.root)
                && !(chart.is_abstract && matches!(fact, Fact::Never(_)))
        });
        let transitions = Vec::from_iter(transitions.map(|(_, fact)| fact));
        let share = |all: &[&Fact], what| {
            let reached = all.iter().filter_map(|fact| fact.calls()).count();
            format!("{} of {}", grouped(reached), counted(all.len(), what))
        };
        let name = &model[chart.root].name;
        let [states, transitions] = [share(&states, "state"), share(&transitions, "transition")];
        writeln!(out, "`{name}`: {states} and {transitions} were reached")?;
        unspecified(out, &matrix::of(survey, chart), chart)?;
        writeln!(out)?;
    }
    Ok(())
}

fn unspecified(
    out: &mut dyn Write,
    Matrix { events, rows }: &Matrix,
    chart: &Chart,
) -> io::Result<()> {
    if rows.iter().flat_map(|row| &row.1).all(|cell| *cell == Cell::Specified) {
        return writeln!(out, "each of its events has a transition in each of its states");
    }
    let width = events.iter().map(|event| spelled(event).len() + 2).sum::<usize>();
    let open = if chart.is_abstract { "the search could not tell" } else { "only under a guard" };
    if width > WIDEST {
        return listing(out, events, rows, open);
    }
    let head = [String::new()].into_iter().chain(events.iter().map(|event| spelled(event)));
    let body = rows.iter().map(|(state, cells)| {
        let marks = cells.iter().map(|cell| ["-", "?", "x"][*cell as usize].to_owned());
        [spelled(state)].into_iter().chain(marks).collect()
    });
    table(out, &Vec::from_iter([head.collect()].into_iter().chain(body)), 1)?;
    writeln!(out, "x: has a transition; ?: {open}; -: unspecified")
}

fn listing(
    out: &mut dyn Write,
    events: &[mbtgen_core::model::Name],
    rows: &[(mbtgen_core::model::Name, Vec<Cell>)],
    open: &str,
) -> io::Result<()> {
    let rows =
        Vec::from_iter(rows.iter().filter(|row| row.1.iter().any(|cell| *cell != Cell::Specified)));
    writeln!(out, "events that are unspecified, or with `?` {open}:")?;
    for (state, cells) in rows.iter().take(LISTED) {
        let unspecified = events.iter().zip(cells).filter(|(_, cell)| **cell != Cell::Specified);
        let mut names = Vec::from_iter(
            unspecified.map(|(event, cell)| spelled(event) + ["", "?"][*cell as usize]),
        );
        let hidden = names.drain(LISTED.min(names.len())..).count();
        if hidden > 0 {
            names.push(format!("and {} more", grouped(hidden)));
        }
        writeln!(out, "  {}: {}", spelled(state), names.join(", "))?;
    }
    match rows.len().saturating_sub(LISTED) {
        0 => Ok(()),
        hidden => writeln!(out, "  … and {}", counted(hidden, "more state")),
    }
}
