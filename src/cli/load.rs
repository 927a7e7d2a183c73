//! Reads specs, their imports, hypotheses and templates, and has them checked.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use sha2::{Digest, Sha256};

use super::arguments::{Limits, Settings};
use super::{Outcome, Stop, require_no_errors};
use crate::check::Checker;
use crate::diagnostic::{Diagnostic, grouped};
use crate::emit::Templates;
use crate::model::hypothesis::Block;
use crate::source::{FileId, Span};
use crate::syntax::{self, ast};
use crate::{limits, prolog};

/// The files that something was read from. The first is the one that the user named.
pub struct Origin(Vec<FileId>);

impl Origin {
    pub fn name(&self, checker: &Checker) -> String {
        checker.sources.file(self.0[0]).stable_name.clone()
    }

    pub fn sha256(&self, checker: &Checker) -> String {
        let digest = self.0.iter().fold(Sha256::new(), |digest, file| {
            digest.chain_update(&checker.sources.file(*file).text)
        });
        digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

pub fn spec(checker: &mut Checker, path: &Path, settings: &Settings) -> Outcome<Origin> {
    if has_extension(path, "hyp") || has_extension(path, "pl") {
        return Err(Diagnostic::unplaced(format!(
            "`{}` is named like hypotheses, not a spec",
            path.display()
        ))
        .help("pass it with `--hyp`")
        .into());
    }
    let root = add_file(checker, path, &file_name(path))?;
    let mut reader = SpecReader {
        files: vec![root],
        seen: FxHashSet::from_iter(path.canonicalize()),
        declarations: Vec::new(),
        lacks_a_file: false,
    };
    reader.read(checker, root, path, Path::new(""));
    let overrides: Vec<_> =
        settings.set.iter().filter_map(|text| parse_override(checker, text)).collect();
    // Every name that the missing file declares would be an error too.
    if !reader.lacks_a_file {
        checker.spec(root, &reader.declarations, &overrides);
    }
    Ok(Origin(reader.files))
}

pub fn hypotheses(
    checker: &mut Checker,
    path: &Path,
    limits: &Limits,
) -> Outcome<(Vec<Block>, Origin)> {
    let file = add_file(checker, path, &file_name(path)).map_err(|error| {
        checker.report(*error);
        finish(checker).err().unwrap_or(Stop::Reported)
    })?;
    if has_extension(path, "pl") {
        // Its facts come from the model, which has to be whole.
        finish(checker)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        return Ok((
            prolog::hypotheses(checker, file, &stem, limits.max_inferences),
            Origin(vec![file]),
        ));
    }
    let written = checker.accept(syntax::parse_hypotheses(&checker.sources, file));
    // Without a system there is nothing to check them against.
    let blocks = if checker.model.classes.is_empty() {
        Vec::new()
    } else {
        checker.hypotheses(file, &written)
    };
    Ok((blocks, Origin(vec![file])))
}

/// Also prints what checking has found, and stops if there is an error.
pub fn hypotheses_or_default(
    checker: &mut Checker,
    path: Option<&Path>,
    limits: &Limits,
) -> Outcome<(Vec<Block>, Option<Origin>)> {
    let read = path.map(|path| hypotheses(checker, path, limits)).transpose()?;
    finish(checker)?;
    Ok(read.map_or_else(
        || (vec![default_block(checker)], None),
        |(blocks, origin)| (blocks, Some(origin)),
    ))
}

pub fn default_block(checker: &Checker) -> Block {
    Block::default_for(&checker.model, checker.system_span())
}

pub fn read_suite(path: &Path) -> Result<String, Box<Diagnostic>> {
    read_up_to(path, limits::SUITE_BYTES)
}

/// Prints what checking has found so far, and stops if there is an error.
pub fn finish(checker: &mut Checker) -> Outcome<()> {
    let diagnostics = checker.take_diagnostics();
    require_no_errors(checker, &diagnostics)
}

pub fn templates(folder: Option<&Path>) -> Outcome<Templates> {
    let mut overrides = Vec::new();
    if let Some(folder) = folder {
        let paths = std::fs::read_dir(folder).and_then(|entries| {
            entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>()
        });
        let mut paths = paths.map_err(|error| unreadable(folder, &error))?;
        paths.retain(|path| {
            path.extension().is_some_and(|extension| extension == "tera")
                && !file_name(path).starts_with('.')
        });
        paths.sort();
        for path in paths {
            overrides.push((file_name(&path), read_text(&path)?.replace("\r\n", "\n")));
        }
        Templates::require_an_override(folder, &overrides)?;
    }
    Ok(Templates::new(&overrides)?)
}

struct SpecReader {
    files: Vec<FileId>,
    seen: FxHashSet<PathBuf>,
    declarations: Vec<ast::Declaration>,
    lacks_a_file: bool,
}

impl SpecReader {
    /// `folder` leads from the first file to this one.
    fn read(&mut self, checker: &mut Checker, file: FileId, path: &Path, folder: &Path) {
        for declaration in checker.accept(syntax::parse_spec(&checker.sources, file)) {
            let ast::Declaration::Import(import) = declaration else {
                self.declarations.push(declaration);
                continue;
            };
            let (imported, relative) =
                (path.with_file_name(&*import.text), folder.join(&*import.text));
            if imported.canonicalize().is_ok_and(|real| !self.seen.insert(real)) {
                continue;
            }
            match add_file(
                checker,
                &imported,
                &relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            ) {
                Ok(file) => {
                    self.files.push(file);
                    self.read(checker, file, &imported, relative.parent().unwrap_or(folder));
                }
                Err(error) => {
                    self.lacks_a_file = true;
                    checker.report(Diagnostic { span: Some(import.span), ..*error });
                }
            }
        }
    }
}

fn parse_override(checker: &mut Checker, text: &str) -> Option<(ast::Ident, ast::Expr)> {
    let Some((name, value)) = text.split_once('=') else {
        checker.report(
            Diagnostic::unplaced(format!("`--set {text}` gives no value"))
                .help("write `--set Name=expr`"),
        );
        return None;
    };
    let name_file = checker.sources.add("--set", "--set", name.trim());
    let value_file = checker.sources.add(&format!("--set {}", name.trim()), "--set", value);
    let name = &checker.sources.file(name_file).text;
    let name = ast::Ident { text: name.as_str().into(), span: Span::new(name_file, 0..name.len()) };
    Some((name, checker.accept(syntax::parse_expression(&checker.sources, value_file))?))
}

pub fn add_file(
    checker: &mut Checker,
    path: &Path,
    stable_name: &str,
) -> Result<FileId, Box<Diagnostic>> {
    Ok(checker.sources.add(&path.to_string_lossy(), stable_name, &read_text(path)?))
}

pub fn read_text(path: &Path) -> Result<String, Box<Diagnostic>> {
    read_up_to(path, limits::FILE_BYTES)
}

fn read_up_to(path: &Path, most_bytes: u64) -> Result<String, Box<Diagnostic>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(most_bytes + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, &error))?;
    if bytes.len() as u64 > most_bytes {
        return Err(Diagnostic::unplaced(format!(
            "`{}` is past the limit of {} bytes",
            path.display(),
            grouped(most_bytes)
        ))
        .into());
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        let (line, column) = (
            before.split('\n').count(),
            before.chars().rev().take_while(|c| *c != '\n').count() + 1,
        );
        return Err(Diagnostic::unplaced(format!(
            "{}:{line}:{column}: this text is not UTF-8",
            path.display()
        ))
        .help("save the file as UTF-8")
        .into());
    }
    Ok(text.into_owned())
}

fn unreadable(path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::unplaced(format!("cannot read `{}`: {error}", path.display()))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
