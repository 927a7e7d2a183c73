//! The file of `run --known`.

use std::io::Write;

use super::arguments::Run;
use super::{Outcome, load, print};
use mbtgen_core::diagnostic::counted;
use mbtgen_lang::Session;
use mbtgen_run::known::{self, Difference};

/// With `--accept`, the file need not be there yet.
pub fn read(session: &mut Session, arguments: &Run) -> Outcome<Vec<Difference>> {
    let Some(path) =
        arguments.known.as_ref().filter(|path| arguments.accept.is_none() || path.exists())
    else {
        return Ok(Vec::new());
    };
    let file = mbtgen_lang::files::add_file(session, path)?;
    Ok(known::read(&session.sources, file)?)
}

pub fn accept(arguments: &Run, outcomes: &[mbtgen_run::Outcome]) -> Outcome<()> {
    let Some((path, note)) = arguments.known.as_ref().zip(arguments.accept.as_ref()) else {
        return Ok(());
    };
    let entries = known::new_entries(outcomes, note);
    let file = std::fs::OpenOptions::new().create(true).append(true).open(path);
    file.and_then(|mut file| entries.iter().try_for_each(|entry| write!(file, "\n{entry}")))
        .map_err(|error| load::about(path, &format!("cannot be written: {error}")))?;
    print(|out| {
        writeln!(out, "added {} to {}", counted(entries.len(), "known difference"), path.display())
    })
}
