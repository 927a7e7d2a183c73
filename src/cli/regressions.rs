//! `--save`: adds sequences to a hypothesis file, as `tests` blocks.

use std::path::Path;

use super::{Outcome, output, print};
use crate::diagnostic::{Diagnostic, counted};

pub fn require_hypotheses(path: &Path) -> Outcome<()> {
    if path.extension().is_some_and(|extension| extension == "hyp") {
        return Ok(());
    }
    let error = Diagnostic::unplaced(format!("`{}` is not named like hypotheses", path.display()));
    Err(error.help("tests are saved as blocks of a `.hyp` file").into())
}

/// Adds the blocks that the file lacks, each a name and a text, and leaves the rest of it as it is.
/// A new file starts with the `oracle` block.
pub fn save(
    path: &Path,
    mut blocks: Vec<(String, String)>,
    oracle: Option<String>,
    noun: &str,
) -> Outcome<()> {
    let old = if path.exists() { crate::files::read_text(path)? } else { String::new() };
    let count = blocks.len();
    blocks.retain(|(name, _)| !old.contains(name));
    if !blocks.is_empty() {
        let oracle = oracle.filter(|_| old.trim().is_empty());
        let added = oracle
            .iter()
            .chain(blocks.iter().map(|block| &block.1))
            .fold(String::new(), |all, block| all + "\n" + block);
        let added = if old.is_empty() {
            added.trim_start().to_owned()
        } else if old.ends_with('\n') {
            added
        } else {
            format!("\n{added}")
        };
        output::append(
            path,
            &if old.contains("\r\n") { added.replace('\n', "\r\n") } else { added },
        )?;
    }
    print(|out| match (count, blocks.len()) {
        (0, _) => Ok(()),
        (_, 0) => writeln!(out, "{} has these {noun}s already", path.display()),
        (_, new) => writeln!(out, "added {} to {}", counted(new, noun), path.display()),
    })
}
