//! Reads specs, their imports, hypotheses and templates, and has them checked.

use std::path::Path;

use sha2::{Digest, Sha256};

use super::arguments::{Limits, Settings};
use super::{Outcome, Stop, prolog, require_no_errors};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::source::{FileId, file_name};
use mbtgen_emit::Templates;
use mbtgen_lang::Session;
use mbtgen_lang::files::{
    ReadSpec, add_file, check_hypotheses, has_extension, parse_override, read_text, read_up_to,
    unreadable,
};

const PYTHON_HELPER: &str = include_str!("../../drivers/python/mbtgen_driver.py");

/// The files that something was read from. The first is the one that the user named.
pub struct Origin(pub Vec<FileId>);

impl Origin {
    pub fn name(&self, session: &Session) -> String {
        session.sources.file(self.0[0]).stable_name.clone()
    }

    pub fn sha256(&self, session: &Session) -> String {
        let digest = self.0.iter().fold(Sha256::new(), |digest, file| {
            digest.chain_update(&session.sources.file(*file).text)
        });
        digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

pub fn spec(session: &mut Session, path: &Path, settings: &Settings) -> Outcome<Origin> {
    if has_extension(path, "hyp") || has_extension(path, "pl") {
        let error = about(path, "is named like hypotheses, not a spec");
        return Err(error.help("pass it with `--hyp`").into());
    }
    let spec = ReadSpec::new(session, path, &read_text)?;
    let overrides: Vec<_> =
        settings.set.iter().filter_map(|text| parse_override(session, text)).collect();
    spec.check(session, &overrides);
    Ok(Origin(spec.files))
}

/// For a command that reads no hypotheses. It stops at the spec's errors.
pub fn sound_spec(session: &mut Session, path: &Path, settings: &Settings) -> Outcome<()> {
    spec(session, path, settings)?;
    finish(session)
}

pub fn hypotheses(
    session: &mut Session,
    path: &Path,
    limits: &Limits,
) -> Outcome<(Vec<Block>, Origin)> {
    let file = add_file(session, path).map_err(|error| {
        session.report(*error);
        finish(session).err().unwrap_or(Stop::Reported)
    })?;
    if has_extension(path, "pl") {
        // Its facts come from the model, which has to be whole.
        finish(session)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let blocks = prolog::hypotheses(session, file, &stem, limits.max_inferences)?;
        return Ok((blocks, Origin(vec![file])));
    }
    Ok((check_hypotheses(session, file), Origin(vec![file])))
}

/// Also prints what checking has found, and stops if there is an error.
pub fn hypotheses_or_default(
    session: &mut Session,
    path: Option<&Path>,
    limits: &Limits,
) -> Outcome<(Vec<Block>, Option<Origin>)> {
    let read = path.map(|path| hypotheses(session, path, limits)).transpose()?;
    finish(session)?;
    let (blocks, origin) = read.unzip();
    Ok((blocks.unwrap_or_else(|| vec![default_block(session)]), origin))
}

pub fn default_block(session: &Session) -> Block {
    Block::default_for(&session.model, session.system_span())
}

pub fn read_suite(path: &Path) -> Result<String, Box<Diagnostic>> {
    read_up_to(path, limits::SUITE_BYTES)
}

/// Prints what checking has found so far, and stops if there is an error.
pub fn finish(session: &mut Session) -> Outcome<()> {
    let diagnostics = session.take_diagnostics();
    require_no_errors(session, &diagnostics)
}

pub fn templates(folder: Option<&Path>) -> Outcome<Templates> {
    let mut overrides = Vec::new();
    if let Some(folder) = folder {
        let paths = std::fs::read_dir(folder).and_then(|entries| {
            entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>()
        });
        let mut paths = paths.map_err(|error| unreadable(folder, &error))?;
        paths.retain(|path| has_extension(path, "tera") && !file_name(path).starts_with('.'));
        paths.sort();
        for path in paths {
            let name = file_name(&path.with_extension("tera"));
            overrides.push((name, read_text(&path)?.replace("\r\n", "\n")));
        }
        Templates::require_an_override(folder, &overrides)?;
    }
    Ok(Templates::new(PYTHON_HELPER, &overrides)?)
}

/// An error whose subject is a file.
pub fn about(path: &Path, what: &str) -> Diagnostic {
    Diagnostic::unplaced(format!("`{}` {what}", path.display()))
}
