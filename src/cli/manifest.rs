//! Adds what exploring needs to the `Cargo.toml` of a user's crate, and keeps its comments and its order.

use std::path::{Path, PathBuf};
use std::process::Command;

use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::Outcome;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_lang::files::read_text;

/// The new text of each manifest that lacks some of these lines. Nothing is written.
pub fn with_lines(manifest: &Path, lines: &str) -> Outcome<Vec<(PathBuf, String)>> {
    let mut own: DocumentMut = lines.parse().expect("mbtgen's lines are TOML");
    let root = workspace_root(manifest)?;
    let mut additions = Vec::new();
    // Cargo reads profiles only in the root of a workspace.
    if root.canonicalize().ok() != manifest.canonicalize().ok() {
        let mut of_root = DocumentMut::new();
        of_root.extend(own.remove_entry("profile"));
        additions.push((root, of_root));
    }
    additions.insert(0, (manifest.to_owned(), own));
    let mut changed = Vec::new();
    for (path, lines) in additions {
        let old = read_text(&path)?;
        let refusal = |why: String| {
            let message =
                format!("`{}` cannot be added to, so nothing was written", path.display());
            Diagnostic::unplaced(message).note(why)
        };
        let mut document: DocumentMut = old.parse().map_err(|error| refusal(format!("{error}")))?;
        if add_missing(document.as_table_mut(), lines.as_table()).map_err(refusal)? {
            let new = document.to_string().replace("\r\n", "\n");
            changed
                .push((path, if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new }));
        }
    }
    Ok(changed)
}

fn workspace_root(manifest: &Path) -> Outcome<PathBuf> {
    let cargo = std::env::var_os("CARGO").unwrap_or("cargo".into());
    let output = Command::new(cargo)
        .args(["locate-project", "--workspace", "--message-format=plain", "--manifest-path"])
        .arg(manifest)
        .output();
    let why = match output {
        Ok(output) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).trim_end().into());
        }
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim_end().to_owned(),
        Err(error) => format!("cargo cannot be run: {error}"),
    };
    let message =
        format!("the workspace of `{}` was not found, so nothing was written", manifest.display());
    Err(Diagnostic::unplaced(message).note(why).into())
}

/// Whether anything was missing. What the user has set stays.
fn add_missing(existing: &mut dyn TableLike, wanted: &Table) -> Result<bool, String> {
    let mut has_added = false;
    for (key, item) in wanted {
        match item.as_table() {
            Some(inner) => {
                let mut empty = Table::new();
                empty.set_implicit(true);
                if !existing.contains_key(key) {
                    existing.insert(key, Item::Table(empty));
                }
                let table = existing.get_mut(key).and_then(Item::as_table_like_mut);
                has_added |= add_missing(table.ok_or(format!("its `{key}` is no table"))?, inner)?;
            }
            None if existing.contains_key(key) => {}
            None => {
                existing.insert(key, item.clone());
                has_added = true;
            }
        }
    }
    Ok(has_added)
}
