//! `--emit explore`: what the exploring test holds, and the copy of its library that a project may keep.

use std::ffi::OsStr;
use std::path::Path;

use super::generate::Generated;
use mbtgen_core::diagnostic::{Diagnostic, listed};
use mbtgen_core::matcher::Matcher;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::source::FileId;
use mbtgen_emit::{Artifact, Content, Exploring};
use mbtgen_engine::select::Selection;
use mbtgen_lang::Session;
use mbtgen_lang::files::has_extension;
use mbtgen_run::records::oracle_block;
use mbtgen_walk::follower::follows_exactly;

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
    } else {
        warnings.extend(unfollowed_patterns(session, blocks, generated));
    }
    let inexact =
        model.operations.iter().filter(|each| !follows_exactly(model, each, generated.rules));
    let inexact = Vec::from_iter(inexact);
    let mut gaps = Vec::new();
    if let Some(first) = inexact.first() {
        let names = listed(&Vec::from_iter(inexact.iter().map(|each| &*each.name)), "or");
        let gap = format!(
            "after {names}, exploring cannot tell a wrong answer from a pick that does not show"
        );
        warnings.push(
            Diagnostic::warning(first.span, &gap).help("`mbtgen run --walk` can, with its solver"),
        );
        gaps.push(gap);
    }
    let exploring = Exploring {
        version: VERSION,
        files: generated.spec.iter().flat_map(|origin| &origin.0).map(file).collect(),
        hypotheses,
        settings: settings.to_vec(),
        starts: selection
            .starts()
            .iter()
            .map(|calls| mbtgen_walk::bytes::encode(model, calls))
            .collect(),
        gaps,
    };
    (exploring, warnings)
}

/// A warning for each block whose pattern no walk can keep to.
pub fn unfollowed_patterns(
    session: &Session,
    blocks: &[Block],
    generated: &Generated<'_>,
) -> Vec<Diagnostic> {
    let is_followed = |block: &&Block| {
        Matcher::new(&session.model, block, generated.options).can_follow_pattern()
    };
    let outcome = match blocks.iter().any(|block| is_followed(&block)) {
        true => "so it leaves this block out",
        false => "so it may call any operation",
    };
    let warning = |block: &Block| {
        let message = format!("a walk cannot follow the pattern of `{}`, {outcome}", block.name);
        Diagnostic::warning(block.span, message).help(
            "it follows no `and` or `not`, and no argument that reads a variable of a later event",
        )
    };
    blocks.iter().filter(|block| !is_followed(block)).map(warning).collect()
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
