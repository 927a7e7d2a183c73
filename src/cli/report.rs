//! Tells the user what was selected.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use mbtgen_core::diagnostic::{counted, grouped};
use mbtgen_core::model::Model;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;
use mbtgen_engine::select;
use mbtgen_engine::select::{Reduction, Selection};
use mbtgen_lang::Session;
use mbtgen_suite::shown::{Shown, shortened};
use mbtgen_suite::{describe_decisions, names};
use mbtgen_walk::waits::milliseconds_of;

/// The bar has so many cells for each block.
const BAR_UNITS: f64 = 1_000.0;

/// The bar shows only on a terminal.
pub fn select_with_progress(session: &Session, blocks: &[Block], options: Options) -> Selection {
    let template = "{spinner} [{bar:30}] {elapsed} {wide_msg}";
    let bar = progress_bar(template, blocks.len() as u64 * BAR_UNITS as u64, "");
    let progress = |reduction: &Reduction, fraction: f64| {
        if !bar.is_hidden() {
            let done = blocks.iter().take_while(|block| block.name != reduction.set).count();
            bar.set_position(((done as f64 + fraction) * BAR_UNITS) as u64);
            let tests = counted(reduction.tests, "test");
            bar.set_message(format!("{}: {tests}", reduction.set.escape_debug()));
        }
    };
    let select = || select::select(&session.model, &session.sources, blocks, options, &progress);
    let selection = super::heartbeat::during(options.budget, select);
    bar.finish_and_clear();
    selection
}

pub fn reductions(out: &mut dyn Write, sources: &Sources, selection: &Selection) -> io::Result<()> {
    let (covering, enumerating): (Vec<_>, Vec<_>) =
        selection.reductions.iter().partition(|each| each.has_goals);
    if !enumerating.is_empty() {
        subdomains(out, &enumerating)?;
    }
    if !covering.is_empty() {
        write!(out, "{}", if enumerating.is_empty() { "" } else { "\n" })?;
        super::goals::summary(out, sources, selection)?;
    }
    Ok(())
}

/// How long the tests take at least and at most, if the system acts without a call.
pub fn waiting(
    out: &mut dyn Write,
    model: &Model,
    rules: &Rules,
    selection: &Selection,
) -> io::Result<()> {
    let calls = || selection.tests.iter().flat_map(|test| &test.steps).map(|step| &step.call);
    let seconds = |milliseconds: u64| format!("{:.1} s", milliseconds as f64 / 1e3);
    let sleeps =
        calls().filter_map(|call| milliseconds_of(model, call)).filter(|_| rules.is_clock_real);
    if let sleep @ 1.. = sleeps.fold(0, u64::saturating_add) {
        writeln!(out, "the tests sleep for {} in all", seconds(sleep))?;
    }
    if let wait @ 1.. = calls().filter_map(|call| model.internal(call.operation)?.within_ms).sum() {
        writeln!(
            out,
            "the tests wait for internal actions, whose `within` comes to {} in all",
            seconds(wait)
        )?;
    }
    Ok(())
}

fn subdomains(out: &mut dyn Write, reductions: &[&Reduction]) -> io::Result<()> {
    let mut rows = vec![
        ["hypothesis", "sequences", "sub-domains", "infeasible", "undecided", "tests"]
            .map(str::to_owned)
            .to_vec(),
    ];
    for each in reductions {
        let sequences = match each.sequences {
            Some(count) if count < 1_000_000_000_000 => grouped(count),
            Some(count) => format!("{:.1e}", count as f64),
            None => "uncounted".to_owned(),
        };
        rows.push(vec![
            mbtgen_core::model::spelled(&each.set),
            sequences,
            grouped(each.subdomains),
            grouped(each.infeasible),
            grouped(each.undecided.len()),
            grouped(each.tests),
        ]);
    }
    table(out, &rows, 1)?;
    reductions.iter().filter(|each| each.is_past_timers).try_for_each(|each| {
        let set = mbtgen_core::model::spelled(&each.set);
        writeln!(out, "{set} leaves out the waits that fire more timers than `--max-timers`")
    })
}

/// So many columns are of words, and the others of numbers.
pub fn table(out: &mut dyn Write, rows: &[Vec<String>], word_columns: usize) -> io::Result<()> {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    for row in rows {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            if column < word_columns { format!("{cell:width$}") } else { format!("{cell:>width$}") }
        });
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  "))?;
    }
    Ok(())
}

pub fn list(out: &mut dyn Write, model: &Model, selection: &Selection) -> io::Result<()> {
    for (test, name) in selection.tests.iter().zip(names::settle(&selection.tests)) {
        writeln!(out, "{name}{}", if test.valid { "" } else { " (invalid)" })?;
        for shown in shortened(model, &test.steps) {
            match shown {
                Shown::Step(step) => {
                    writeln!(out, "  {}", step.event)?;
                    for condition in describe_decisions(model, &step.decision_path) {
                        writeln!(out, "    | {condition}")?;
                    }
                }
                Shown::Gap(gap) => writeln!(out, "  {gap}")?,
            }
        }
        writeln!(out)?;
    }
    for reduction in &selection.reductions {
        reduction.undecided.iter().try_for_each(|(what, why)| {
            writeln!(out, "undecided in {}: {what}\n  {why}\n", reduction.set)
        })?;
    }
    Ok(())
}

pub fn progress_bar(template: &str, length: u64, prefix: &'static str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(length).with_style(style.progress_chars("=> ")).with_prefix(prefix);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}
