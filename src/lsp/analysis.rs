//! One document, checked together with the spec that it belongs to.

use std::path::{Path, PathBuf};

use lsp_types::{DiagnosticSeverity, Position, Range};
use serde_json::{Value as Json, json};

use super::{Documents, project};
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::source::{FileId, Span};
use mbtgen_lang::Session;
use mbtgen_lang::files::{self, Open, ReadSpec};

/// An editor with more would only be slow.
const MOST_DIAGNOSTICS: usize = 1_000;

pub struct Analysis<'a> {
    documents: &'a Documents,
    pub session: Session,
    pub file: FileId,
    /// The checker has only their text, which not every path is.
    paths: Vec<(FileId, PathBuf)>,
    /// Only hypotheses have any.
    pub blocks: Vec<Block>,
    pub found: Vec<Diagnostic>,
}

impl<'a> Analysis<'a> {
    /// `text` stands for that of the open document at `path`.
    pub fn new(documents: &'a Documents, path: &Path, text: &str) -> Self {
        let open = |wanted: &Path| match files::real(wanted) {
            real if real == path => Ok(text.to_owned()),
            real if let Some(document) = documents.get(&real) => Ok(document.text.clone()),
            // A pipe would keep the server waiting, and `/dev/stdin` is the editor's.
            _ if wanted.exists() && !wanted.is_file() => {
                Err(Diagnostic::unplaced(format!("`{}` is not a file", wanted.display())).into())
            }
            _ => files::read_text(wanted),
        };
        if text.len() as u64 > limits::FILE_BYTES {
            let mut analysis = Self::empty(documents);
            analysis.file = analysis.session.sources.add(&path.to_string_lossy(), "", "");
            analysis.found.push(Diagnostic::unplaced(format!(
                "this file is past the limit of {} bytes",
                grouped(limits::FILE_BYTES)
            )));
            return analysis;
        }
        if documents[path].is_hypotheses {
            return Self::of_hypotheses(documents, path, text, &open);
        }
        let alone =
            Self::of_spec(documents, path, path, &open).unwrap_or_else(|| Self::empty(documents));
        if !alone.session.has_errors() {
            return alone;
        }
        // A file that is only a part has its errors because the rest is missing.
        let importers = project::neighbours(path)
            .into_iter()
            .filter(|root| open(root).is_ok_and(|text| text.contains("import")));
        let wholes = importers.filter_map(|root| Self::of_spec(documents, &root, path, &open));
        [alone]
            .into_iter()
            .chain(wholes)
            .min_by_key(|analysis| analysis.found.iter().filter(|found| found.is_error()).count())
            .unwrap_or_else(|| Self::empty(documents))
    }

    fn empty(documents: &'a Documents) -> Self {
        let mut session = Session::default();
        session.uses = Some(Default::default());
        let (file, paths, blocks, found) = Default::default();
        Self { documents, session, file, paths, blocks, found }
    }

    /// There is none unless the spec at `root` has the file at `path`.
    fn of_spec(documents: &'a Documents, root: &Path, path: &Path, open: Open) -> Option<Self> {
        let mut analysis = Self::empty(documents);
        let spec = ReadSpec::new(&mut analysis.session, root, open).ok()?;
        analysis.paths = spec.paths();
        analysis.file = analysis.paths.iter().find(|(_, real)| real == path)?.0;
        spec.check(&mut analysis.session, &[]);
        analysis.found = analysis.session.take_diagnostics();
        Some(analysis)
    }

    fn of_hypotheses(documents: &'a Documents, path: &Path, text: &str, open: Open) -> Self {
        let mut analysis = Self::empty(documents);
        let unnamed = || {
            Diagnostic::unplaced(
                "no spec was found for these hypotheses, so only their syntax is checked",
            )
            .into_warning()
            .into()
        };
        let spec = project::spec_of_hypotheses(path, text, open).ok_or_else(unnamed);
        match spec.and_then(|spec| ReadSpec::new(&mut analysis.session, &spec, open)) {
            Ok(spec) => {
                analysis.paths = spec.paths();
                spec.check(&mut analysis.session, &[]);
            }
            Err(error) => analysis
                .session
                .report(error.help("name it in a comment, as in `-- spec: ../wallet.spec`")),
        }
        analysis.file = analysis.session.sources.add(&path.to_string_lossy(), "", text);
        analysis.paths.push((analysis.file, path.to_owned()));
        analysis.blocks = files::check_hypotheses(&mut analysis.session, analysis.file);
        analysis.found = analysis.session.take_diagnostics();
        analysis
    }

    /// Of the errors in other files, the first stands at the top of this one.
    pub fn diagnostics(&self) -> Vec<Json> {
        let (here, others): (Vec<_>, Vec<_>) = self
            .found
            .iter()
            .partition(|found| found.span.is_none_or(|span| span.file == self.file));
        let elsewhere = others.iter().find(|found| found.is_error()).and_then(|first| {
            let span = first.span?;
            let name = &self.session.sources.file(span.file).stable_name;
            Some(
                Diagnostic::unplaced(format!("`{name}` has an error: {}", first.message))
                    .related(span, "here"),
            )
        });
        let shown = elsewhere.iter().chain(here).take(MOST_DIAGNOSTICS);
        shown.map(|found| self.translated(found)).collect()
    }

    fn translated(&self, diagnostic: &Diagnostic) -> Json {
        let notes = diagnostic.notes.iter().map(|note| format!("\nnote: {note}"));
        let help = diagnostic.help.iter().map(|help| format!("\nhelp: {help}"));
        let related = diagnostic.related.iter().filter_map(|(span, message)| {
            Some(json!({ "location": self.location(*span)?, "message": message }))
        });
        let severity = match diagnostic.is_error() {
            true => DiagnosticSeverity::ERROR,
            false => DiagnosticSeverity::WARNING,
        };
        let message = [diagnostic.message.clone()].into_iter().chain(notes).chain(help);
        json!({
            "range": diagnostic.span.map_or_else(Range::default, |span| self.range(span)),
            "severity": severity,
            "source": "mbtgen",
            "message": String::from_iter(message),
            "relatedInformation": Vec::from_iter(related),
        })
    }

    /// The protocol counts lines from 0.
    pub fn range(&self, span: Span) -> Range {
        let position = |span| {
            let [line, column] = self.session.sources.utf16_position(span);
            Position::new(line as u32 - 1, column as u32)
        };
        Range::new(position(span), position(span.past()))
    }

    pub fn location(&self, span: Span) -> Option<Json> {
        let (_, path) = self.paths.iter().find(|(file, _)| *file == span.file)?;
        Some(json!({ "uri": project::uri_of(self.documents, path)?, "range": self.range(span) }))
    }
}

/// `text` has `\n` for its line ends. A position past the end of a line is at its end.
pub fn offset(text: &str, position: Position) -> usize {
    let start: usize = text.split_inclusive('\n').take(position.line as usize).map(str::len).sum();
    let line = text[start..].split_once('\n').map_or(&text[start..], |(line, _)| line);
    let mut units = 0;
    let past = line.char_indices().find(|(_, c)| {
        units += c.len_utf16();
        units > position.character as usize
    });
    start + past.map_or(line.len(), |(at, _)| at)
}
