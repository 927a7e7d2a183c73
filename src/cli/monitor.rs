//! `mbtgen monitor`: judges a recorded trace.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use serde_json::json;

use super::arguments::{Limits, Settings};
use super::reports::{self, Report};
use super::{Outcome, Status, load, print};
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::model::Model;
use mbtgen_core::model::assertion::Verdict;
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_lang::Session;
use mbtgen_run::monitor::{self, Finding, Reader, Stop, Stream};
use mbtgen_run::{answer, words};
use mbtgen_suite::format::Json;

#[derive(Args)]
pub struct Monitor {
    /// The spec
    #[arg(long, value_name = "FILE")]
    spec: PathBuf,
    /// The traces, in JSON Lines; `-` for standard input
    #[arg(default_value = "-", value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// Hypotheses whose `oracle` block says how answers are compared
    #[arg(long, value_name = "FILE")]
    hyp: Option<PathBuf>,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Start the clock at the first `at`, as for timestamps of a calendar
    #[arg(long)]
    relative: bool,
    /// What a number in `at` counts
    #[arg(long, value_enum, default_value_t = Unit::Ms)]
    unit: Unit,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Unit {
    S,
    Ms,
    Us,
    Ns,
}

pub fn run(session: &mut Session, arguments: &Monitor) -> Outcome {
    let inputs = [&arguments.spec].into_iter().chain(&arguments.traces).chain(&arguments.hyp);
    reports::require_own_files(inputs, &[(Report::Verdicts, &arguments.json)])?;
    load::spec(session, &arguments.spec, &arguments.settings)?;
    let (blocks, _) =
        load::hypotheses_or_default(session, arguments.hyp.as_deref(), &arguments.limits)?;
    let model = Arc::new(monitor::with_instants(&session.model));
    // A trace has done its waiting.
    let rules = &Rules { longest_ms: u64::MAX, ..(*blocks[0].oracle).clone() };
    let unit = match arguments.unit {
        Unit::S => 1e3,
        Unit::Ms => 1.0,
        Unit::Us => 1e-3,
        Unit::Ns => 1e-6,
    };
    let reader = Arc::new(Reader::new(model.clone(), rules, unit));
    let (mut judged, mut printed) = (Vec::new(), Ok(()));
    for path in &arguments.traces {
        judged.push(judge((&reader, rules), path, arguments, &mut printed)?);
    }
    arguments
        .json
        .iter()
        .try_for_each(|path| Report::Verdicts.write(path, &record(&model, &judged)))?;
    let steps = counted(judged.iter().map(|trace| trace.steps).sum::<usize>(), "step");
    let traces = if judged.len() > 1 {
        format!(" in {}", counted(judged.len(), "trace"))
    } else {
        String::new()
    };
    printed.and(print(|out| writeln!(out, "\njudged {steps}{traces}")))?;

    let has = |verdict| {
        judged.iter().flat_map(|trace| &trace.findings).any(|finding| finding.verdict == verdict)
    };
    Ok(match (has(Verdict::Fails), has(Verdict::Unknown)) {
        (true, _) => Status::Failed,
        (_, true) => Status::Inconclusive,
        _ => Status::Well,
    })
}

struct Judged {
    name: String,
    steps: usize,
    findings: Vec<Finding>,
}

/// Prints each finding as it is made. A failure to print is kept until the report has been written.
fn judge(
    (reader, rules): (&Arc<Reader>, &Rules),
    path: &Path,
    arguments: &Monitor,
    printed: &mut Outcome<()>,
) -> Outcome<Judged> {
    let (name, input) = open(path);
    let model = &*reader.model;
    let mut stream = input
        .and_then(|input| Stream::new(input, reader.clone()))
        .map_err(|error| Diagnostic::unplaced(format!("cannot read `{name}`: {error}")))?;
    let options = arguments.limits.options(&arguments.settings);
    let mut monitor = monitor::Monitor::new(reader, rules, options, arguments.relative);
    let trace = if arguments.traces.len() > 1 { format!("{name}: ") } else { String::new() };
    let findings = monitor.judge(
        &mut stream,
        &mut |place, Finding { verdict, reason, line, timeline, .. }| {
            let line = line.map_or(String::new(), |number| format!("in line {number}, "));
            let text =
                words::printable(&format!("{trace}{}: {line}{reason}", name_of(model, place)));
            let timeline =
                String::from_iter(timeline.iter().map(|row| words::printable(row) + "\n"));
            *printed = std::mem::replace(printed, Ok(()))
                .and(print(|out| write!(out, "{:8} {text}\n{timeline}", verdict.name())));
        },
    );
    let findings = findings.map_err(|stop| match stop {
        Stop::BadLine(number, why) => Diagnostic::unplaced(words::printable(&format!("{name}:{number}: {why}")))
            .help("each line is like {\"op\": \"…\", \"args\": {…}, \"saw\": {\"messages\": […]}}, and may have an \"at\""),
        Stop::SpecFault(number, error) => error.note(format!("shown by {name}:{number}")),
    })?;
    Ok(Judged { name, steps: monitor.steps, findings })
}

fn open(path: &Path) -> (String, std::io::Result<Box<dyn Read + Send>>) {
    match path.as_os_str() == "-" {
        true => ("standard input".to_owned(), Ok(Box::new(std::io::stdin()))),
        false => {
            (path.display().to_string(), std::fs::File::open(path).map(|file| Box::new(file) as _))
        }
    }
}

fn name_of(model: &Model, place: usize) -> &str {
    place.checked_sub(1).map_or(monitor::MODEL, |index| &model.claims.assertions[index].name)
}

fn record(model: &Model, judged: &[Judged]) -> String {
    let steps = judged.iter().map(|trace| trace.steps).sum::<usize>();
    let findings = judged
        .iter()
        .flat_map(|trace| trace.findings.iter().enumerate().map(move |each| (trace, each)));
    let results = findings.map(|(trace, (place, finding))| { json!({
            "trace": trace.name,
            "name": name_of(model, place),
            "kind": if place == 0 { "model" } else { "assertion" },
            "verdict": finding.verdict,
            "vacuous": finding.is_vacuous,
            "reason": finding.reason,
            "trace_line": finding.line,
            "timeline": finding.timeline,
            "witness": Json::from_iter(finding.witness.iter().filter_map(|text| answer::object(text).ok())),
        })
    });
    let record = json!({ "format": super::verify::FORMAT, "system": model.system_name(), "steps": steps, "results": Json::from_iter(results) });
    format!("{record:#}\n")
}
