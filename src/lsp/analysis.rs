//! One document, checked together with the spec that it belongs to.

use std::path::Path;

use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity, Location, Position, Range};

use super::{Documents, project};
use crate::check::Checker;
use crate::diagnostic::{Diagnostic, grouped};
use crate::files::{self, Open, ReadSpec};
use crate::limits;
use crate::model::hypothesis::Block;
use crate::source::{FileId, Span};

/// An editor with more would only be slow.
const MOST_DIAGNOSTICS: usize = 1_000;

pub struct Analysis<'a> {
    documents: &'a Documents,
    pub checker: Checker,
    pub file: FileId,
    /// Only hypotheses have any.
    pub blocks: Vec<Block>,
    pub found: Vec<Diagnostic>,
}

impl<'a> Analysis<'a> {
    /// `text` stands for that of the open document at `path`.
    pub fn new(documents: &'a Documents, path: &Path, text: &str) -> Self {
        let open = |wanted: &Path| match project::real(wanted) {
            real if real == path => Ok(text.to_owned()),
            real => documents
                .get(&real)
                .map_or_else(|| files::read_text(wanted), |own| Ok(own.text.clone())),
        };
        if text.len() as u64 > limits::FILE_BYTES {
            let mut own = Self::empty(documents);
            own.file = own.checker.sources.add(&path.to_string_lossy(), "", "");
            own.found.push(Diagnostic::unplaced(format!(
                "this file is past the limit of {} bytes",
                grouped(limits::FILE_BYTES)
            )));
            return own;
        }
        if documents[path].is_hypotheses {
            return Self::of_hypotheses(documents, path, text, &open);
        }
        let alone =
            Self::of_spec(documents, path, path, &open).unwrap_or_else(|| Self::empty(documents));
        if !alone.checker.has_errors() {
            return alone;
        }
        // A file that is only a part has its errors because the rest is missing.
        let importers = project::neighbours(path)
            .into_iter()
            .filter(|own| open(own).is_ok_and(|text| text.contains("import")));
        let wholes = importers.filter_map(|root| Self::of_spec(documents, &root, path, &open));
        [alone]
            .into_iter()
            .chain(wholes)
            .min_by_key(|own| own.found.iter().filter(|own| own.is_error()).count())
            .unwrap_or_else(|| Self::empty(documents))
    }

    fn empty(documents: &'a Documents) -> Self {
        let mut checker = Checker::default();
        checker.uses = Some(Default::default());
        Self { documents, checker, file: FileId::default(), blocks: Vec::new(), found: Vec::new() }
    }

    /// There is none unless the spec at `root` has the file at `path`.
    fn of_spec(documents: &'a Documents, root: &Path, path: &Path, open: Open) -> Option<Self> {
        let mut own = Self::empty(documents);
        let spec = ReadSpec::new(&mut own.checker, root, open).ok()?;
        let is_wanted =
            |id: &&FileId| project::real(own.checker.sources.file(**id).path.as_ref()) == path;
        own.file = if root == path { spec.files[0] } else { *spec.files.iter().find(is_wanted)? };
        spec.check(&mut own.checker, &[]);
        own.found = own.checker.take_diagnostics();
        Some(own)
    }

    fn of_hypotheses(documents: &'a Documents, path: &Path, text: &str, open: Open) -> Self {
        let mut own = Self::empty(documents);
        let unnamed = || {
            Diagnostic::unplaced(
                "no spec was found for these hypotheses, so only their syntax is checked",
            )
            .into_warning()
            .into()
        };
        let spec = project::spec_of_hypotheses(path, text, open).ok_or_else(unnamed);
        match spec.and_then(|spec| ReadSpec::new(&mut own.checker, &spec, open)) {
            Ok(spec) => spec.check(&mut own.checker, &[]),
            Err(error) => own
                .checker
                .report(error.help("name it in a comment, as in `-- spec: ../wallet.spec`")),
        }
        own.file = own.checker.sources.add(&path.to_string_lossy(), "", text);
        own.blocks = files::check_hypotheses(&mut own.checker, own.file);
        own.found = own.checker.take_diagnostics();
        own
    }

    /// Of the errors in other files, the first stands at the top of this one.
    pub fn diagnostics(&self) -> Vec<lsp_types::Diagnostic> {
        let (own, others): (Vec<_>, Vec<_>) =
            self.found.iter().partition(|own| own.span.is_none_or(|span| span.file == self.file));
        let elsewhere = others.iter().find(|own| own.is_error()).and_then(|first| {
            let span = first.span?;
            let name = &self.checker.sources.file(span.file).stable_name;
            Some(
                Diagnostic::unplaced(format!("`{name}` has an error: {}", first.message))
                    .related(span, "here"),
            )
        });
        elsewhere.iter().chain(own).take(MOST_DIAGNOSTICS).map(|own| self.translated(own)).collect()
    }

    fn translated(&self, diagnostic: &Diagnostic) -> lsp_types::Diagnostic {
        let notes = diagnostic.notes.iter().map(|note| format!("\nnote: {note}"));
        let help = diagnostic.help.iter().map(|help| format!("\nhelp: {help}"));
        let related = diagnostic.related.iter().filter_map(|(span, message)| {
            Some(DiagnosticRelatedInformation {
                location: self.location(*span)?,
                message: message.clone(),
            })
        });
        lsp_types::Diagnostic {
            range: diagnostic.span.map_or_else(Range::default, |span| self.range(span)),
            severity: Some(if diagnostic.is_error() {
                DiagnosticSeverity::ERROR
            } else {
                DiagnosticSeverity::WARNING
            }),
            source: Some("mbtgen".to_owned()),
            message: [diagnostic.message.clone()].into_iter().chain(notes).chain(help).collect(),
            related_information: Some(related.collect()),
            ..Default::default()
        }
    }

    /// The protocol counts lines from 0.
    pub fn range(&self, span: Span) -> Range {
        let position = |span| {
            let [line, column] = self.checker.sources.utf16_position(span);
            Position::new(line as u32 - 1, column as u32)
        };
        Range::new(position(span), position(span.past()))
    }

    pub fn location(&self, span: Span) -> Option<Location> {
        let path = project::real(self.checker.sources.file(span.file).path.as_ref());
        let uri = self
            .documents
            .get(&path)
            .map(|own| own.uri.clone())
            .or_else(|| project::uri_of(&path))?;
        Some(Location::new(uri, self.range(span)))
    }
}

/// `text` has `\n` for its line ends. A position past the end of a line is at its end.
pub fn offset(text: &str, position: Position) -> usize {
    let start: usize = text.split_inclusive('\n').take(position.line as usize).map(str::len).sum();
    let (line, mut units) = (text[start..].split('\n').next().unwrap_or_default(), 0);
    let past = line.char_indices().find(|(_, c)| {
        units += c.len_utf16();
        units > position.character as usize
    });
    start + past.map_or(line.len(), |own| own.0)
}
