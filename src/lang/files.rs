//! Reads text files, hypotheses, and a spec with all that it imports.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;

use crate::Session;
use crate::syntax::{self, ast};
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::source::{FileId, Span, file_name};

/// Gives a file's text. An editor's differs from what is on disk.
pub type Open<'a> = &'a dyn Fn(&Path) -> Result<String, Box<Diagnostic>>;

/// A spec that has been parsed, and not yet checked.
pub struct ReadSpec {
    /// The first is the one that imports the others.
    pub files: Vec<FileId>,
    /// By their real paths.
    seen: IndexMap<PathBuf, FileId>,
    declarations: Vec<ast::Declaration>,
    lacks_a_file: bool,
}

impl ReadSpec {
    pub fn new(session: &mut Session, path: &Path, open: Open) -> Result<Self, Box<Diagnostic>> {
        let root = session.sources.add(&path.to_string_lossy(), &file_name(path), &open(path)?);
        let mut spec = Self {
            files: vec![root],
            seen: IndexMap::from([(real(path), root)]),
            declarations: Vec::new(),
            lacks_a_file: false,
        };
        spec.read(session, root, (path, Path::new("")), open);
        Ok(spec)
    }

    /// `overrides` replace the values of constants.
    pub fn check(&self, session: &mut Session, overrides: &[(ast::Ident, ast::Expr)]) {
        // Every name that the missing file declares would be an error too.
        if !self.lacks_a_file {
            session.spec(self.files[0], &self.declarations, overrides);
        }
    }

    /// Each file, with its real path.
    pub fn paths(&self) -> Vec<(FileId, PathBuf)> {
        self.seen.iter().map(|(path, file)| (*file, path.clone())).collect()
    }

    /// `folder` leads from the first file to this one.
    fn read(
        &mut self,
        session: &mut Session,
        file: FileId,
        (path, folder): (&Path, &Path),
        open: Open,
    ) {
        for declaration in session.accept(syntax::parse_spec(&session.sources, file)) {
            let ast::Declaration::Import(import) = declaration else {
                self.declarations.push(declaration);
                continue;
            };
            let imported = path.with_file_name(&*import.text);
            let relative = folder.join(&*import.text);
            let real = real(&imported);
            if self.seen.contains_key(&real) {
                continue;
            }
            match open(&imported) {
                Ok(text) => {
                    let name = relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
                    let file = session.sources.add(&imported.to_string_lossy(), &name, &text);
                    self.files.push(file);
                    self.seen.insert(real, file);
                    let folder = relative.parent().unwrap_or(folder);
                    self.read(session, file, (&imported, folder), open);
                }
                Err(error) => {
                    self.lacks_a_file = true;
                    session.report(Diagnostic { span: Some(import.span), ..*error });
                }
            }
        }
    }
}

/// The one path of a file, without links and `..`. An editor's file need not be on disk.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        let mut real = PathBuf::new();
        for component in Path::new(".").join(path).components() {
            if component == Component::ParentDir {
                real.pop();
            } else {
                real.push(component);
                real = real.canonicalize().unwrap_or(real);
            }
        }
        real
    })
}

pub fn check_hypotheses(session: &mut Session, file: FileId) -> Vec<Block> {
    let written = session.accept(syntax::parse_hypotheses(&session.sources, file));
    // Without a system there is nothing to check them against.
    if session.model.classes.is_empty() { Vec::new() } else { session.hypotheses(file, &written) }
}

pub fn add_file(session: &mut Session, path: &Path) -> Result<FileId, Box<Diagnostic>> {
    Ok(session.sources.add(&path.to_string_lossy(), &file_name(path), &read_text(path)?))
}

pub fn read_text(path: &Path) -> Result<String, Box<Diagnostic>> {
    read_up_to(path, limits::FILE_BYTES)
}

pub fn read_up_to(path: &Path, most_bytes: u64) -> Result<String, Box<Diagnostic>> {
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
        let before = &text[..text.find(char::REPLACEMENT_CHARACTER).unwrap_or(text.len())];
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

pub fn unreadable(path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::unplaced(format!("cannot read `{}`: {error}", path.display()))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Reads `Name=expr`, as `--set` takes it.
pub fn parse_override(session: &mut Session, text: &str) -> Option<(ast::Ident, ast::Expr)> {
    let Some((name, value)) = text.split_once('=') else {
        let error = Diagnostic::unplaced(format!("`--set {text}` gives no value"));
        session.report(error.help("write `--set Name=expr`"));
        return None;
    };
    let name_file = session.sources.add("--set", "--set", name.trim());
    let value_file = session.sources.add(&format!("--set {}", name.trim()), "--set", value);
    let name = &session.sources.file(name_file).text;
    let name = ast::Ident { text: name.as_str().into(), span: Span::new(name_file, 0..name.len()) };
    Some((name, session.accept(syntax::parse_expression(&session.sources, value_file))?))
}
