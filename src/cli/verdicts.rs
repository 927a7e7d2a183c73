//! Tells the user how a run is going, and how it went.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use indicatif::ProgressBar;

use super::arguments::Run;
use super::report::progress_bar;
use mbtgen_core::diagnostic::{counted, grouped, listed};
use mbtgen_run::Tries;
use mbtgen_run::records::Record;
use mbtgen_run::{self as run, Group, Outcome, Verdict};

const SHOWN_CAUSES: usize = 20;
const SHOWN_TESTS: usize = 3;

/// It shows only on a terminal.
pub struct Progress {
    bar: ProgressBar,
    counts_steps: bool,
    failures: AtomicUsize,
}

impl Progress {
    pub fn new(walked_steps: Option<usize>, tests: usize) -> Self {
        let template = "{spinner} [{bar:30}] {human_pos}/{human_len} {prefix} {elapsed} {wide_msg}";
        let unit = if walked_steps.is_some() { "steps" } else { "tests" };
        let bar = progress_bar(template, walked_steps.unwrap_or(tests) as u64, unit);
        Self { bar, counts_steps: walked_steps.is_some(), failures: AtomicUsize::new(0) }
    }

    pub fn advance(&self, outcome: &Outcome) {
        self.bar.inc(if self.counts_steps { outcome.steps as u64 } else { 1 });
        if outcome.verdict() == Verdict::Fail {
            let failures = 1 + self.failures.fetch_add(1, Ordering::Relaxed);
            self.bar.set_message(format!("{} failed", grouped(failures)));
        }
    }

    pub fn shrinking(&self) {
        self.bar.set_message("shrinking");
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

pub fn report(
    out: &mut dyn Write,
    record: &Record<'_>,
    arguments: &Run,
    has_spec: bool,
) -> io::Result<()> {
    record.groups.iter().take(SHOWN_CAUSES).try_for_each(|group| cause(out, record, group))?;
    if let Some(hidden @ 1..) = record.groups.len().checked_sub(SHOWN_CAUSES) {
        writeln!(out, "… and {}, which `--json` lists\n", counted(hidden, "more cause"))?;
    }
    if record.outcomes.is_empty() {
        let why = match (arguments.filter.is_empty(), arguments.shard) {
            _ if run::is_interrupted() => "mbtgen was interrupted",
            (false, None) => "no name holds the text of `--filter`",
            (_, Some(_)) => "none falls to this shard",
            (true, None) => "the suite has none",
        };
        return writeln!(out, "no test ran, since {why}");
    }
    let steps = counted(record.outcomes.iter().map(|outcome| outcome.steps).sum::<usize>(), "step");
    let [passed, failed, inconclusive] =
        [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive].map(|verdict| record.count(verdict));
    let known = match record.count(Verdict::Known) {
        0 => String::new(),
        count => format!(", {} with a known difference", grouped(count)),
    };
    let all = counted(record.outcomes.len(), if record.walk.is_some() { "walk" } else { "test" });
    writeln!(
        out,
        "{all}, {steps}: {} passed, {} failed, {} inconclusive{known}",
        grouped(passed),
        grouped(failed),
        grouped(inconclusive)
    )?;
    if let Some(walk) = &record.walk {
        let subdomains = counted(&walk["subdomains"], "sub-domain");
        writeln!(out, "the steps took {subdomains}, from `--seed {}`", arguments.settings.seed)?;
        if walk["avoided"] != 0 {
            writeln!(
                out,
                "they steered round {} for known differences",
                counted(&walk["avoided"], "sub-domain")
            )?;
        }
    }
    match record.tries() {
        Tries { all: 0, .. } if arguments.clients == 1 => {}
        Tries { overlapped: 0, .. } => writeln!(out, "no calls overlapped, so no race was tested")?,
        Tries { all, overlapped } => writeln!(
            out,
            "the calls overlapped in {} of {} tries",
            grouped(overlapped),
            grouped(all)
        )?,
    }
    let strayed =
        record.outcomes.iter().filter(|outcome| outcome.has_strayed && outcome.problem.is_none());
    if let count @ 1.. = strayed.clone().count() {
        writeln!(
            out,
            "in {} that passed, the system took another legal branch than the one planned:",
            counted(count, "test")
        )?;
        strayed
            .take(SHOWN_TESTS)
            .try_for_each(|outcome| writeln!(out, "  {}", outcome.name.escape_debug()))?;
    }
    if let count @ 1.. = record.outcomes.iter().filter(|outcome| outcome.was_late_once).count() {
        writeln!(
            out,
            "{} missed a deadline and passed when tried again, which a busy machine could explain",
            counted(count, "test")
        )?;
    }
    for entry in &record.unshown {
        let text = run::words::printable(&format!("{} ({})", entry.summary, entry.note));
        writeln!(out, "this known difference did not show, and may be mended: {text}")?;
    }
    let never = run::never_accepted(record.outcomes);
    if !never.is_empty() && failed == 0 {
        let names = Vec::from_iter(never.iter().map(|name| format!("`{}`", name.escape_debug())));
        writeln!(out, "the system never accepted {}", listed(&names, "or"))?;
    }
    if record.unreached > 0 {
        let hint = if arguments.strict { "" } else { ", and `--strict` exits 3 for that" };
        let goals = counted(record.unreached, "goal");
        writeln!(out, "the suite leaves {goals} unreached: `mbtgen explain` says why{hint}")?;
    }
    match (failed, has_spec, &arguments.save) {
        _ if run::is_interrupted() => {
            writeln!(out, "mbtgen was interrupted, so the run is not whole")
        }
        (1.., false, _) => writeln!(out, "with `--spec` too, failures are shrunk"),
        (1.., true, None) => writeln!(out, "`--save regressions.hyp` keeps each failure as a test"),
        _ => Ok(()),
    }
}

fn cause(out: &mut dyn Write, record: &Record<'_>, group: &Group) -> io::Result<()> {
    let Group { problem, tests, shrunk_from } = group;
    if let Some(note) = &problem.note {
        return writeln!(
            out,
            "known: {}, in {}\n    note: {note}\n",
            problem.summary,
            counted(tests.len(), if record.walk.is_some() { "walk" } else { "test" })
        );
    }
    let verdict = if problem.verdict == Verdict::Fail { "fail" } else { "inconclusive" };
    writeln!(out, "{verdict}: {}", problem.summary)?;
    problem.details().lines().try_for_each(|line| writeln!(out, "{line}"))?;
    match shrunk_from {
        Some(steps) if *steps > problem.calls.len() => {
            writeln!(out, "  shrunk: from {}", counted(steps, "step"))?
        }
        Some(_) => writeln!(out, "  shrunk: to plainer values")?,
        None => {}
    }
    for (place, test) in tests.iter().take(SHOWN_TESTS).enumerate() {
        let label = if place == 0 { "in:" } else { "" };
        writeln!(out, "{label:>9} {}", record.outcomes[*test].name.escape_debug())?;
    }
    if let Some(more @ 1..) = tests.len().checked_sub(SHOWN_TESTS) {
        writeln!(out, "          and {} more", grouped(more))?;
    }
    writeln!(out)
}
