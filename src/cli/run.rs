//! `mbtgen run`: tests a system through its driver.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Map, json};

use super::arguments::{self, Shard};
use super::generate::{self, Generated};
use super::reports::{self, RUN_PAGE, Report};
use super::{Outcome, Status, known, load, page, print, print_diagnostics, regressions, verdicts};
use crate::page::Coverage;
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::hypothesis::{Block, Oracle};
use mbtgen_engine::verify::ProvedAssertions;
use mbtgen_lang::Session;
use mbtgen_run::records::{self, Record};
use mbtgen_run::{self as run, Group, Launch, Spec, TestRun, Verdict, interruption};
use mbtgen_suite::format::{GoalStatus, Json, Suite};
use mbtgen_suite::read;

/// The first reset of a process may take so long, unless a step may take longer.
const START_TIMEOUT: Duration = Duration::from_secs(5);

/// What is to be run.
struct Material {
    suite: Suite,
    /// With the spec: the oracle's hypotheses, and the calls of each test.
    modelled: Option<(Arc<Oracle>, Vec<Vec<Call>>)>,
    /// There are none for a saved suite.
    blocks: Vec<Block>,
    /// Whether selection left something undecided or untested.
    falls_short: bool,
    /// With the spec, if a page is to be written.
    coverage: Option<Coverage>,
}

/// Writes what a run has found, wherever the user has asked for it.
struct Reporter<'a> {
    session: &'a Session,
    arguments: &'a arguments::Run,
    suite: &'a Suite,
    spec: Option<Spec<'a>>,
    known: &'a [run::known::Difference],
    falls_short: bool,
    coverage: Cell<Option<Coverage>>,
    start: Instant,
}

pub fn run(session: &mut Session, arguments: &arguments::Run) -> Outcome {
    require_own_outputs(arguments)?;
    let Material { mut suite, modelled, blocks, falls_short, coverage } =
        material(session, arguments)?;
    if modelled.is_none() && suite.head.oracle.live.is_some() {
        let error = Diagnostic::unplaced(
            "the system of this suite acts without a call, so only its model can judge the answers",
        );
        return Err(error.help("pass the spec too, with `--spec`").into());
    }
    let known = known::read(session, arguments)?;
    suite.head.oracle.timeout_ms =
        arguments.timeout.map_or(suite.head.oracle.timeout_ms, |time| time.as_millis() as u64);
    let (command, kept_file) = command(session, arguments, &suite)?;
    let start_timeout = arguments
        .start_timeout
        .unwrap_or(START_TIMEOUT.max(Duration::from_millis(suite.head.oracle.timeout_ms)));
    let plan = |index: usize| modelled.as_ref().map(|each| &each.1[index][..]);
    let tests = suite.tests.iter().enumerate().map(|(index, test)| (test, plan(index)));
    let tests = tests.filter(|test| {
        arguments.filter.is_empty()
            || arguments.filter.iter().any(|text| test.0.name.contains(text))
    });
    let Shard { place, count } = arguments.shard.unwrap_or(Shard { place: 1, count: 1 });
    let tests: Vec<_> = tests.skip(place - 1).step_by(count).collect();
    let options = arguments.limits.options(&arguments.settings);
    let (model, sources) = (&session.model, &session.sources);
    let rules = modelled.as_ref().map(|each| &*each.0);
    let proved = rules.map(|rules| ProvedAssertions::new(model, sources, rules, options));
    let spec = rules.zip(proved.as_ref());
    let spec = spec.map(|(rules, proved)| Spec { model, sources, rules, options, proved });
    let walk = arguments.walk.map(|steps| (steps as usize + count - place) / count);
    let bar = verdicts::Progress::new(walk, tests.len());
    let run = TestRun {
        head: &suite.head,
        launch: Launch { command, start_timeout },
        spec,
        jobs: arguments.jobs.into(),
        fails_fast: arguments.fail_fast,
        retries: arguments.retries.into(),
        tries: arguments.tries.into(),
        clients: arguments.clients.into(),
        known: &known,
        progress: &|outcome| bar.advance(outcome),
        ended: Default::default(),
    };
    let coverage = Cell::new(coverage);
    let start = Instant::now();
    let reporter = Reporter {
        session,
        arguments,
        suite: &suite,
        spec,
        known: &known,
        falls_short,
        coverage,
        start,
    };
    let walk = walk.zip(spec).filter(|walk| walk.0 > 0);
    let seed = options.seed ^ (place as u64 - 1) << 48;
    let work = || match walk {
        Some((steps, spec)) => run.walk(spec, &blocks, steps, seed),
        None => run.tests(&tests),
    };
    // The shards of a walk take turns with the numbers, since CI merges their reports by name.
    let take_outcomes = || match walk {
        Some(_) => run.take_walks((place..).step_by(count)),
        None => run.take_outcomes(&tests),
    };
    let report = |outcomes: &[run::Outcome], groups: &[Group]| {
        bar.clear();
        let figures = walk.map(|(steps, _)| {
            let ended = run.ended();
            let seconds = records::seconds(ended.model_time);
            json!({ "steps": steps, "subdomains": ended.subdomains.len(), "avoided": ended.avoided.len(), "model_seconds": seconds })
        });
        reporter.report(outcomes, groups, figures)
    };
    let kept_file = Cell::new(kept_file);
    let give_up = |outcomes: &[run::Outcome]| {
        drop(kept_file.take());
        super::status_of(session, report(outcomes, &run.groups(outcomes, false))) as i32
    };
    interruption::listen(Status::Inconclusive as i32);
    interruption::unless_stuck(work, || give_up(&take_outcomes()));
    let outcomes = take_outcomes();
    bar.shrinking();
    let shrink = || run.groups(&outcomes, !arguments.no_shrink);
    report(&outcomes, &interruption::unless_stuck(shrink, || give_up(&outcomes)))
}

impl Reporter<'_> {
    fn report(&self, outcomes: &[run::Outcome], groups: &[Group], walk: Option<Json>) -> Outcome {
        let Self { session, arguments, suite, spec, .. } = *self;
        let unreached = suite.head.goals.iter().filter(|goal| goal.status == GoalStatus::Unreached);
        let is_shown = |place: &usize| outcomes.iter().any(|outcome| outcome.known.contains(place));
        let record = Record {
            unshown: (0..self.known.len())
                .filter(|place| !is_shown(place))
                .map(|place| &self.known[place])
                .collect(),
            system: &suite.head.system,
            environment: environment(arguments, suite),
            outcomes,
            groups,
            time: self.start.elapsed(),
            unreached: unreached.count(),
            walk,
        };
        // Each is tried, so that nothing is lost for another's fault.
        let kept = [
            arguments.json.iter().try_for_each(|path| Report::Run.write(path, &record.json())),
            arguments.junit.iter().try_for_each(|path| {
                Report::JUnit.write(path, &record.junit().map_err(Diagnostic::unplaced)?)
            }),
            arguments.html.iter().try_for_each(|path| {
                let page = crate::page::html(suite, self.coverage.take(), Some(&record), RUN_PAGE);
                Report::Page.write(path, &page)
            }),
            print(|out| verdicts::report(out, &record, arguments, spec.is_some())),
            known::accept(arguments, outcomes),
            arguments.save.iter().zip(spec).try_for_each(|(path, spec)| {
                if groups.iter().any(|group| records::holds_a_secret(spec.model, &group.problem)) {
                    let why =
                        "a failure whose steps hold a value from the environment is not saved";
                    print_diagnostics(session, &[Diagnostic::unplaced(why).into_warning()]);
                }
                let blocks = records::regressions(spec, groups);
                regressions::save(
                    session,
                    path,
                    blocks,
                    records::oracle_block(spec.model, spec.rules),
                    "regression",
                )
            }),
        ];
        kept.into_iter().collect::<Outcome<()>>()?;
        let faults: Vec<_> =
            groups.iter().filter_map(|group| group.problem.spec_fault.clone()).collect();
        print_diagnostics(session, &faults);
        let falls_short = self.falls_short || arguments.strict && record.unreached > 0;
        let has_no_race = arguments.clients > 1 && record.tries().overlapped == 0;
        // A run in which every test ends in a known difference has shown nothing to be right.
        let has_judged = record.count(Verdict::Pass) > 0
            || outcomes.iter().any(|outcome| !outcome.accepted.is_empty());
        let is_whole = has_judged
            && !falls_short
            && !has_no_race
            && !run::is_interrupted()
            && !outcomes.is_empty();
        Ok(match (record.count(Verdict::Fail), record.count(Verdict::Inconclusive)) {
            _ if !faults.is_empty() => Status::Wrong,
            (0, 0) if is_whole => Status::Well,
            (0, _) => Status::Inconclusive,
            _ => Status::Failed,
        })
    }
}

fn material(session: &mut Session, arguments: &arguments::Run) -> Outcome<Material> {
    let origin = arguments.spec.as_ref();
    let origin = origin.map(|path| load::spec(session, path, &arguments.settings)).transpose()?;
    let Some(path) = &arguments.suite else {
        let (blocks, hypotheses) =
            load::hypotheses_or_default(session, arguments.hyp.as_deref(), &arguments.limits)?;
        let rules = blocks[0].oracle.clone();
        let options = arguments.limits.options(&arguments.settings);
        let selected: &[Block] = if arguments.walk.is_some() { &[] } else { &blocks };
        let selection = generate::select(session, selected, options)?;
        let falls_short = generate::falls_short(&selection, false);
        print(|out| super::report::waiting(out, &session.model, &rules, &selection))?;
        let calls = selection.tests.iter().map(|test| test.calls()).collect();
        let generated = Generated {
            spec: origin.as_ref(),
            hypotheses: hypotheses.as_ref(),
            rules: &rules,
            options,
        };
        let coverage = (arguments.html.is_some() && arguments.walk.is_none())
            .then(|| page::coverage(session, &generated, &blocks, &selection))
            .transpose()?;
        let suite = generated.stored(session, selection)?;
        return Ok(Material {
            suite,
            modelled: Some((rules, calls)),
            blocks,
            falls_short,
            coverage,
        });
    };
    load::finish(session)?;
    let text = load::read_suite(path)?;
    let wrong = |why: String| load::about(path, &why);
    let suite = read::stored(&text).map_err(wrong)?;
    for test in &suite.tests {
        run::script::validate(&suite.head, test).map_err(wrong)?;
    }
    session.model.takes_any_reason = suite.head.oracle.any_reason;
    let modelled = origin.as_ref().map(|_| {
        let calls = read::tests(&session.model, &text)?.into_iter().map(|test| test.1);
        Ok((Arc::new(read::rules(&session.model, &suite.head.oracle)), Vec::from_iter(calls)))
    });
    let modelled = modelled.transpose().map_err(wrong)?;
    let mut coverage = None;
    if arguments.html.is_some()
        && let Some((rules, calls)) = &modelled
    {
        let options = arguments.limits.options(&arguments.settings);
        let generated = Generated { spec: origin.as_ref(), hypotheses: None, rules, options };
        coverage = Some(page::coverage_of_saved(session, &generated, calls)?);
    }
    let falls_short = !suite.head.undecided.is_empty();
    if falls_short {
        let subdomains = counted(suite.head.undecided.len(), "sub-domain");
        let message = format!("the suite leaves {subdomains} undecided, and so untested");
        let first =
            run::words::printable(&format!("the first is: {}", suite.head.undecided[0].what));
        print_diagnostics(session, &[Diagnostic::unplaced(message).note(first).into_warning()]);
    }
    Ok(Material { suite, modelled, blocks: Vec::new(), falls_short, coverage })
}

/// A mapping in TOML is served by mbtgen itself, which gets the types in a file that has to be kept.
fn command(
    session: &mut Session,
    arguments: &arguments::Run,
    suite: &Suite,
) -> Outcome<(Vec<OsString>, Option<tempfile::NamedTempFile>)> {
    let driver = &arguments.driver;
    let path = Path::new(&arguments.driver);
    let is_one_word = !driver.to_string_lossy().contains(char::is_whitespace);
    if !mbtgen_lang::files::has_extension(path, "toml") || !(is_one_word || path.exists()) {
        return Ok((vec!["/bin/sh".into(), "-c".into(), driver.clone()], None));
    }
    super::drive::check(session, path, &suite.head.signatures)?;
    let mut head = json!(suite.head);
    (head["tests"], head["goals"]) = (json!([]), json!([]));
    let prepared = || {
        let file = tempfile::Builder::new().prefix("mbtgen-").suffix(".json").tempfile()?;
        std::fs::write(&file, head.to_string())?;
        let program = std::env::current_exe()?.into();
        let mut command = vec![program, "drive".into(), "--suite".into(), file.path().into()];
        command.extend(["--".into(), driver.clone()]);
        Ok((command, Some(file)))
    };
    Ok(prepared().map_err(|error: std::io::Error| {
        Diagnostic::unplaced(format!("cannot prepare the driver: {error}"))
    })?)
}

fn require_own_outputs(arguments: &arguments::Run) -> Outcome<()> {
    let driver = Some(arguments.driver.clone().into());
    let inputs = [
        &arguments.spec,
        &arguments.hyp,
        &arguments.suite,
        &arguments.save,
        &arguments.known,
        &driver,
    ];
    let reports = [
        (Report::Run, &arguments.json),
        (Report::JUnit, &arguments.junit),
        (Report::Page, &arguments.html),
    ];
    reports::require_own_files(inputs.into_iter().flatten(), &reports)?;
    arguments.save.iter().try_for_each(|path| regressions::require_hypotheses(path))
}

fn environment(arguments: &arguments::Run, suite: &Suite) -> Map<String, Json> {
    let mut all = Map::new();
    let of_run = json!({
        "runner": generate::GENERATOR,
        "z3": mbtgen_smt::solver::version(),
        "os": std::env::consts::OS,
        "arch": std::env::consts::ARCH,
        "driver": arguments.driver.to_string_lossy(),
        "suite": arguments.suite.as_ref().map(|path| path.to_string_lossy()),
        "set": Some(&arguments.settings.set).filter(|set| !set.is_empty()),
        "filter": Some(&arguments.filter).filter(|filter| !filter.is_empty()),
        "shard": arguments.shard.map(|shard| format!("{}/{}", shard.place, shard.count)),
        "jobs": arguments.jobs,
        "timeout_ms": suite.head.oracle.timeout_ms,
    });
    for part in [json!(suite.head.environment), of_run] {
        if let Json::Object(fields) = part {
            all.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
        }
    }
    all
}
