//! `mbtgen drive`: a driver that a TOML file describes.

use std::path::{Path, PathBuf};

use clap::Args;

use super::arguments::Settings;
use super::serve::serve;
use super::{Outcome, Status, Stop, load, print_diagnostics};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_lang::Session;
use mbtgen_run::drive::{self, Mapping};
use mbtgen_suite::format::Signatures;
use mbtgen_suite::{self as suite, read};

#[derive(Args)]
pub struct Drive {
    /// The TOML file
    file: PathBuf,
    /// The spec, which gives the types
    #[arg(long, value_name = "FILE", required_unless_present = "suite")]
    spec: Option<PathBuf>,
    /// A JSON suite, which gives the types in place of the spec
    #[arg(long, value_name = "FILE", conflicts_with_all = ["spec", "set"])]
    suite: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(session: &mut Session, arguments: &Drive) -> Outcome {
    let signatures = signatures(session, arguments)?;
    let job = std::env::var("MBTGEN_JOB").ok().and_then(|job| job.parse().ok());
    // A job was started by `run`, which has shown the warnings.
    let (mapping, folder) = mapping(session, &arguments.file, &signatures, job.is_none())?;
    let mut driver = drive::driver(&mapping, &signatures, &folder, job);
    serve(|request| Ok(driver(request)))?;
    Ok(Status::Well)
}

/// Prints what is wrong with a driver's file, and stops if there is an error.
pub fn check(session: &mut Session, path: &Path, signatures: &Signatures) -> Outcome<()> {
    mapping(session, path, signatures, true).map(drop)
}

fn signatures(session: &mut Session, arguments: &Drive) -> Outcome<Signatures> {
    if let Some(path) = &arguments.suite {
        let suite =
            read::stored(&load::read_suite(path)?).map_err(|why| load::about(path, &why))?;
        return Ok(suite.head.signatures);
    }
    if let Some(path) = &arguments.spec {
        load::spec(session, path, &arguments.settings)?;
    }
    load::finish(session)?;
    Ok(suite::signatures(&session.model))
}

/// Also gives the folder that holds the file.
fn mapping(
    session: &mut Session,
    path: &Path,
    signatures: &Signatures,
    warns: bool,
) -> Outcome<(Mapping, PathBuf)> {
    let file = mbtgen_lang::files::add_file(session, path)?;
    let mut folder = std::path::absolute(path).map_err(|error| {
        Diagnostic::unplaced(format!("cannot find the folder of `{}`: {error}", path.display()))
    })?;
    folder.pop();
    let (mapping, mut diagnostics) = drive::read(&session.sources, file, &folder, signatures);
    diagnostics.retain(|diagnostic| warns || diagnostic.is_error());
    print_diagnostics(session, &diagnostics);
    Ok((mapping.ok_or(Stop::Reported)?, folder))
}
