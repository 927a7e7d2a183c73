//! `--save`: adds sequences to a hypothesis file, as `tests` blocks.

use std::fs::File;
use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use rustc_hash::FxHashSet;

use super::{Outcome, output, print, print_diagnostics};
use mbtgen_core::diagnostic::{Diagnostic, counted, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::Name;
use mbtgen_core::source::Sources;
use mbtgen_lang::Session;
use mbtgen_lang::syntax::ast::Hypothesis;
use mbtgen_lang::{files, syntax};

/// What a hypothesis file declares.
#[derive(Default)]
pub struct Contents {
    /// Those of its `tests` blocks.
    pub names: FxHashSet<Name>,
    has_oracle: bool,
}

impl Contents {
    /// Errors in the text are left for the command that runs it.
    pub fn of(text: &str) -> Self {
        let mut sources = Sources::default();
        let mut contents = Self::default();
        let file = sources.add("", "", text);
        for hypothesis in syntax::parse_hypotheses(&sources, file).tree {
            match hypothesis {
                Hypothesis::Tests { name, .. } => _ = contents.names.insert(name.text),
                Hypothesis::Oracle { .. } => contents.has_oracle = true,
                Hypothesis::Pattern(_) => {}
            }
        }
        contents
    }
}

pub fn require_hypotheses(path: &Path) -> Outcome<()> {
    if mbtgen_lang::files::has_extension(path, "hyp") {
        return Ok(());
    }
    let error = super::load::about(path, "is not named like hypotheses");
    Err(error.help("tests are saved as blocks of a `.hyp` file").into())
}

/// Adds the blocks that the file lacks, each a name and a text, and leaves the rest of it as it is.
/// A new file starts with the `oracle` block.
pub fn save(
    session: &Session,
    path: &Path,
    mut blocks: Vec<(String, String)>,
    oracle: Option<String>,
    noun: &str,
) -> Outcome<()> {
    if blocks.is_empty() {
        return Ok(());
    }
    let _turn = wait_for_turn(path);
    let old = if path.exists() { files::read_text(path)? } else { String::new() };
    let contents = Contents::of(&old);
    blocks.retain(|(name, _)| !contents.names.contains(name.as_str()));
    if blocks.is_empty() {
        return print(|out| writeln!(out, "{} has these {noun}s already", path.display()));
    }
    let lint = match (contents.names.is_empty(), contents.has_oracle) {
        (true, true) => Some(
            "had no `tests` block, and so stood for the default suite; now it has only the saved tests",
        ),
        (false, false) if oracle.is_some() => {
            Some("lacks the `oracle` block of this run, so its tests compare answers otherwise")
        }
        _ => None,
    };
    let oracle = if contents.names.is_empty() && !contents.has_oracle { oracle } else { None };
    let added = Vec::from_iter(oracle.iter().chain(blocks.iter().map(|block| &block.1)).cloned());
    let gap = match old.chars().next_back() {
        None => "",
        Some('\n' | '\r') => "\n",
        Some(_) => "\n\n",
    };
    let line_end = ["\r\n", "\n", "\r"].into_iter().find(|end| old.contains(end)).unwrap_or("\n");
    append(path, &(gap.to_owned() + &added.join("\n")).replace('\n', line_end))?;
    if let Some(lint) = lint {
        print_diagnostics(session, &[super::load::about(path, lint).into_warning()]);
    }
    print(|out| writeln!(out, "added {} to {}", counted(blocks.len(), noun), path.display()))
}

/// Shards may save to one file at once. The lock is on the folder, since the file gets replaced.
fn wait_for_turn(path: &Path) -> Option<File> {
    let real = path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?;
    std::fs::create_dir_all(real.parent()?).ok()?;
    File::open(real.parent()?).ok().filter(|folder| folder.lock().is_ok())
}

/// In the file's own encoding, and whole or not at all.
fn append(path: &Path, text: &str) -> Outcome<()> {
    let mut bytes = Vec::new();
    if path.exists() {
        // Replacing a file would get round its being read-only.
        File::options()
            .append(true)
            .open(path)
            .map_err(|error| output::unwritable(path, &error))?;
        bytes = std::fs::read(path).map_err(|error| files::unreadable(path, &error))?;
    }
    match Encoding::for_bom(&bytes).map(|found| found.0) {
        Some(encoding) if encoding == UTF_16LE => {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes))
        }
        Some(encoding) if encoding == UTF_16BE => {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes))
        }
        _ => bytes.extend_from_slice(text.as_bytes()),
    }
    if bytes.len() as u64 > limits::FILE_BYTES {
        let shown = path.display();
        let most = grouped(limits::FILE_BYTES);
        let error =
            format!("`{shown}` would grow past the limit of {most} bytes, so nothing was added");
        return Err(Diagnostic::unplaced(error).help("save to another file").into());
    }
    output::replace(path, &bytes)
}
