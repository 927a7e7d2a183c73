//! Source files and positions in them.

use std::ops::Range;

/// The path of each piece of OCL that stands for a term of a Prolog hypothesis.
pub const PROLOG_PIECE: &str = "<Prolog>";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, bytes: Range<usize>) -> Self {
        Self { file, start: bytes.start as u32, end: bytes.end as u32 }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self { end: last.end.max(self.end), ..self }
    }

    /// The empty span just past this one.
    pub fn past(self) -> Self {
        Self { start: self.end.max(self.start), ..self }
    }

    pub fn bytes(self) -> Range<usize> {
        self.start as usize..self.end.max(self.start) as usize
    }
}

pub struct SourceFile {
    /// The path as the user gave it, for diagnostics.
    pub path: String,
    /// The name in generated files, which must not depend on the working directory.
    pub stable_name: String,
    pub text: String,
    line_starts: Vec<usize>,
}

#[derive(Default)]
pub struct Sources {
    files: Vec<SourceFile>,
}

/// Line ends become `\n`, so that hashes and output are the same however a file was saved.
pub fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

impl Sources {
    pub fn add(&mut self, path: &str, stable_name: &str, text: &str) -> FileId {
        let text = with_plain_line_ends(text);
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        let (path, stable_name) = (path.to_owned(), stable_name.to_owned());
        self.files.push(SourceFile { path, stable_name, text, line_starts });
        FileId(self.files.len() as u32 - 1)
    }

    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }

    pub fn text(&self, span: Span) -> &str {
        self.file(span.file).text.get(span.bytes()).unwrap_or_default()
    }

    /// The line on which the span starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        self.file(span.file).line_starts.partition_point(|&start| start <= span.start as usize)
    }

    /// What stands on the span's first line before it.
    pub fn line_before(&self, span: Span) -> &str {
        let start = self.file(span.file).line_starts[self.line(span) - 1];
        self.text(Span::new(span.file, start..span.start as usize))
    }

    /// The line from 1, and the column from 0 as JavaScript and editors count it, in UTF-16.
    pub fn utf16_position(&self, span: Span) -> [usize; 2] {
        [self.line(span), self.line_before(span).encode_utf16().count()]
    }

    /// The whole lines that the span touches.
    pub fn lines_around(&self, span: Span) -> Span {
        let file = self.file(span.file);
        let start = file.line_starts[self.line(span) - 1];
        let from = span.bytes().end;
        let end = file.text[from..].find('\n').map_or(file.text.len(), |length| from + length);
        Span::new(span.file, start..end)
    }
}

/// The parsers carry these spans as they are.
impl chumsky::span::Span for Span {
    type Context = FileId;
    type Offset = u32;

    fn new(file: FileId, range: Range<u32>) -> Self {
        Self { file, start: range.start, end: range.end }
    }

    fn context(&self) -> FileId {
        self.file
    }

    fn start(&self) -> u32 {
        self.start
    }

    fn end(&self) -> u32 {
        self.end
    }
}

pub fn file_name(path: &std::path::Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
