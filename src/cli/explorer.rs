//! `--emit explore`: what the exploring test holds, and the copy of its library that a project may keep.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::generate::Generated;
use mbtgen_core::diagnostic::{Diagnostic, listed};
use mbtgen_core::model::Model;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::source::FileId;
use mbtgen_emit::{Artifact, Content, Exploring, Walk};
use mbtgen_engine::cover::{Report, Status};
use mbtgen_engine::select::{Selection, ways_to_operations};
use mbtgen_lang::Session;
use mbtgen_lang::files::has_extension;
use mbtgen_run::records::oracle_block;
use mbtgen_suite::Step;
use mbtgen_walk::bytes;
use mbtgen_walk::gaps::Gaps;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Where `init` puts the library, within the folder of the tests.
pub const LIBRARY_FOLDER: &str = "mbtgen_support/crates";
/// Those that a walk spends its time in.
const HOT_CRATES: [&str; 4] = ["mbtgen-core", "mbtgen-walk", "mbtgen-explore", "dashu-int"];

/// The path and the text of each file of the library. A build from packaged crates has none.
const LIBRARY: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// Also gives the warnings about what it will leave out.
pub fn exploring(
    session: &Session,
    generated: &Generated<'_>,
    (blocks, selection): (&[Block], &Selection),
    settings: &[String],
) -> (Exploring, Vec<Diagnostic>) {
    let model = &session.model;
    let file = |id: &FileId| {
        let file = session.sources.file(*id);
        [file.stable_name.clone(), file.text.clone()]
    };
    let mut hypotheses = generated.hypotheses.map(|origin| file(&origin.0[0]));
    let mut warnings = Vec::new();
    if let Some([name, _]) = hypotheses.take_if(|[name, _]| has_extension(Path::new(name), "pl")) {
        let message = "exploring has no Prolog, so it may call any operation";
        warnings.push(
            Diagnostic::unplaced(message).help("write the pattern in a `.hyp` file").into_warning(),
        );
        hypotheses = oracle_block(model, generated.rules).map(|text| [name, text]);
    }
    let (ways, unreached) = ways(session, blocks, generated);
    let gaps = [unjudged(model, generated), unreached].concat();
    let sentences = gaps.iter().map(|gap| gap.message.clone()).collect();
    warnings.extend(gaps);
    let exploring = Exploring {
        version: VERSION,
        files: generated.spec.iter().flat_map(|origin| &origin.0).map(file).collect(),
        hypotheses,
        settings: settings.to_vec(),
        starts: selection.starts().iter().map(|calls| bytes::encode(model, calls)).collect(),
        ways,
        gaps: sentences,
    };
    (exploring, warnings)
}

/// For pytest, whose exploring test is in the folder `tests` and reads the spec when it runs.
pub fn walk<'a>(
    tests: &Path,
    spec: &Path,
    hypotheses: Option<&Path>,
    settings: &'a [String],
) -> Walk<'a> {
    let relative = |path: &Path| {
        let path = resolved(path);
        pathdiff::diff_paths(&path, resolved(tests)).unwrap_or(path).to_string_lossy().into_owned()
    };
    Walk { spec: relative(spec), hypotheses: hypotheses.map(relative), settings }
}

/// Absolute, and with no link among its folders. It need not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let existing = path
        .ancestors()
        .filter(|folder| folder.is_dir())
        .find_map(|folder| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?)));
    existing.unwrap_or(path)
}

/// A warning for the answers, and for each assertion, that exploring may be unable to judge.
fn unjudged(model: &Model, generated: &Generated<'_>) -> Vec<Diagnostic> {
    let Gaps { operations, assertions } = Gaps::of(model, generated.rules);
    let mut warnings = Vec::new();
    if let Some(first) = operations.first() {
        let names = listed(&Vec::from_iter(operations.iter().map(|id| &*model[*id].name)), "or");
        let gap = format!(
            "after {names}, exploring cannot tell a wrong answer from a pick that does not show"
        );
        let warning = Diagnostic::warning(model[*first].span, gap);
        warnings.push(warning.help("`mbtgen run --walk` can, with its solver"));
    }
    for (place, why) in assertions {
        let assertion = &model.claims.assertions[place];
        let gap = format!("exploring may be unable to judge `{}`: {why}", assertion.name);
        let warning = Diagnostic::warning(assertion.span, gap);
        warnings.push(warning.help("`mbtgen verify` decides whether the model keeps it"));
    }
    warnings
}

/// For each operation, the calls that get it accepted, or else a warning unless there provably are none.
fn ways(
    session: &Session,
    blocks: &[Block],
    generated: &Generated<'_>,
) -> (Vec<Vec<u8>>, Vec<Diagnostic>) {
    let model = &session.model;
    let selection = ways_to_operations(model, &session.sources, blocks, generated.options);
    let (mut ways, mut warnings) = (Vec::new(), Vec::new());
    for id in model.operation_ids() {
        let is_accepted = |step: &Step| step.call.operation == id && !step.response.is_refusal();
        let starts = selection.tests.iter().filter_map(|test| {
            let last = test.steps.iter().position(|step| is_accepted(step))?;
            Some(test.calls()[..=last].to_vec())
        });
        let is_open = |goal: &Report| {
            goal.operation == Some(id)
                && !matches!(goal.status, Status::Infeasible { .. } | Status::LeftOut)
        };
        if let Some(calls) = starts.min_by_key(Vec::len) {
            ways.push(bytes::encode(model, &calls));
        } else if selection.goals.iter().any(is_open) {
            let gap = format!(
                "exploring may never have `{}` accepted: no way to it was found, and it was not proved impossible",
                model[id].name
            );
            let warning = Diagnostic::warning(model[id].span, gap);
            warnings.push(warning.help("raise `--budget`, or write a pattern that leads there"));
        }
    }
    (ways, warnings)
}

/// The files of the library, within the folder of the tests.
pub fn library() -> impl Iterator<Item = Artifact> {
    LIBRARY.iter().map(|(path, text)| {
        let comment = match Path::new(path).extension().and_then(OsStr::to_str) {
            Some("rs") => "//",
            Some("spec") => "--",
            _ => "#",
        };
        let content = Content::Text(format!(
            "{comment} {}. Edits will be lost.\n{text}",
            super::output::MARK
        ));
        Artifact { path: Path::new(LIBRARY_FOLDER).join(path), content, is_skeleton: false }
    })
}

/// What a crate's `Cargo.toml` needs, if its tests are in this folder.
pub fn manifest_lines(tests: &str) -> String {
    let source = match LIBRARY.is_empty() {
        true => format!("\"={VERSION}\""),
        false => format!("{{ path = \"{tests}/{LIBRARY_FOLDER}/explore\" }}"),
    };
    // More optimisation would slow the first build by more than it gains.
    let quick = "debug = false, incremental = false";
    let optimised =
        HOT_CRATES.map(|name| format!("{name} = {{ opt-level = 1, {quick} }}\n")).concat();
    let profile = format!("[profile.test.package]\n{optimised}mbtgen-lang = {{ {quick} }}\n");
    format!("[dev-dependencies]\nmbtgen-explore = {source}\n\n{profile}")
}
