//! Writes a report, but only in the place of an earlier one of its kind.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::Outcome;
use super::output::{replace, temporary_beside, unwritable};
use mbtgen_core::diagnostic::Diagnostic;

/// The comment at the top of the page of a run.
pub const RUN_PAGE: &str = "A run of mbtgen";
/// So much of a file tells its kind.
const START_BYTES: u64 = 256;

#[derive(Clone, Copy)]
pub enum Report {
    Run,
    JUnit,
    Page,
    Verdicts,
}

/// A run may be long, so a report that could not be kept is found out before it.
pub fn require_own_files<'p>(
    inputs: impl IntoIterator<Item = &'p PathBuf>,
    reports: &[(Report, &Option<PathBuf>)],
) -> Outcome<()> {
    let real = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let mut taken = Vec::from_iter(inputs.into_iter().map(real));
    for (report, path) in reports {
        let Some(path) = path else { continue };
        if taken.contains(&real(path)) {
            return Err(refusal(path, "is named twice, and a report would replace it").into());
        }
        taken.push(real(path));
        report.require_room(path)?;
        if !is_stream(path) {
            temporary_beside(path).map_err(|error| unwritable(path, &error))?;
        }
    }
    Ok(())
}

impl Report {
    /// The file may have changed while the command ran.
    pub fn write(self, path: &Path, text: &str) -> Outcome<()> {
        self.require_room(path)?;
        match is_stream(path) {
            true => Ok(std::fs::write(path, text).map_err(|error| unwritable(path, &error))?),
            false => replace(path, text.as_bytes()),
        }
    }

    fn require_room(self, path: &Path) -> Outcome<()> {
        if is_stream(path) {
            return Ok(());
        } else if path.is_dir() {
            return Err(refusal(path, "is a folder, which a report does not replace").into());
        }
        let mut start = Vec::new();
        match File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) => Err(unwritable(path, &error).into()),
            Ok(_)
                if start.is_empty()
                    || packed(&start).starts_with(&packed(self.start().as_bytes())) =>
            {
                Ok(())
            }
            Ok(_) => {
                let why = format!(
                    "is not a {} that mbtgen wrote, so a report does not replace it",
                    self.noun()
                );
                Err(refusal(path, &why).into())
            }
        }
    }

    fn start(self) -> String {
        match self {
            Self::Run => r#"{ "format": "mbtgen-run/"#.to_owned(),
            Self::Verdicts => r#"{ "format": "mbtgen-verdicts/"#.to_owned(),
            Self::JUnit => {
                r#"<?xml version="1.0" encoding="UTF-8"?> <testsuites name="mbtgen""#.to_owned()
            }
            Self::Page => format!("<!doctype html> <!-- {RUN_PAGE} -->"),
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Run => "report of a run",
            Self::Verdicts => "report of verdicts",
            Self::JUnit => "JUnit report",
            Self::Page => "page of a run",
        }
    }
}

/// A device or a pipe has nothing to lose, and is written as it is.
fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|known| !known.is_file() && !known.is_dir())
}

/// Git or a formatter may have changed the blanks.
fn packed(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect()
}

fn refusal(path: &Path, why: &str) -> Diagnostic {
    super::load::about(path, why).help("give the report a file of its own")
}
