//! Turns models in other notations into specs.
//!
//! The reader of each format makes an `Outline`, in which guards and actions are still JavaScript.
//! Writing it infers the types of the variables, and gives the text of the spec.

mod graphwalker;
mod machine;
mod mermaid;
mod names;
pub mod openapi;
mod outline;
mod scanner;
mod script;
mod scxml;
mod write;

use std::ops::Range;

use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::source::{FileId, SourceFile, Sources, Span};

/// One line of a model may stand for many transitions, so the size of its file does not bound them.
const MOST_TRANSITIONS: usize = 100_000;
/// Elements, subgraphs or parts of a script inside one another.
const MOST_NESTING: usize = 64;
/// A name is written again for each transition that it is in.
const MOST_NAME_BYTES: usize = 1_000;

pub const CONVERTING_GRAPHML: &str = "GraphWalker turns it into JSON: `java -jar graphwalker-cli.jar convert --input model.graphml --format json > model.json`";

pub const EXTENSIONS: [(&str, Format); 8] = [
    ("json", Format::GraphWalker),
    ("dot", Format::Dot),
    ("gv", Format::Dot),
    ("scxml", Format::Scxml),
    ("xml", Format::Scxml),
    ("mmd", Format::Mermaid),
    ("mermaid", Format::Mermaid),
    ("md", Format::Mermaid),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    GraphWalker,
    Dot,
    Scxml,
    Mermaid,
}

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub file: FileId,
    pub sources: &'a Sources,
}

/// What only some formats take.
#[derive(Default)]
pub struct Extras<'a> {
    /// Further files of a GraphWalker model.
    pub files: &'a [FileId],
    /// Events that an SCXML chart gets from outside, though no transition has their whole name.
    pub events: &'a [String],
}

type Imported<T> = Result<T, Box<Diagnostic>>;

impl Format {
    pub fn translate(self, input: Input<'_>, extras: &Extras<'_>) -> Imported<String> {
        if self != Self::Mermaid && input.text().trim_start().starts_with("```") {
            let fence = input.span_at(input.text().find('`').unwrap_or(0));
            let error = Diagnostic::error(fence, "this is the fence of a block of Markdown");
            return Err(error.help("remove the first line and the last").into());
        }
        let outline = match self {
            Self::GraphWalker => graphwalker::read(input, extras.files)?,
            Self::Dot => machine::read(input)?,
            Self::Scxml => scxml::read(input, extras.events)?,
            Self::Mermaid => mermaid::read(input)?,
        };
        write::spec(input, &outline)
    }
}

impl<'a> Input<'a> {
    fn source(self) -> &'a SourceFile {
        self.sources.file(self.file)
    }

    fn text(self) -> &'a str {
        &self.source().text
    }

    fn span(self, bytes: Range<usize>) -> Span {
        Span::new(self.file, bytes)
    }

    /// The character that the byte belongs to.
    fn span_at(self, byte: usize) -> Span {
        let start = self.text().floor_char_boundary(byte);
        self.span(start..self.text().ceil_char_boundary(start + 1))
    }

    /// The byte at which a line starts, counted from 1.
    fn line_start(self, line: usize) -> usize {
        self.text().split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum()
    }

    /// The JSON parser keeps no positions, but a string that stands only once can be found.
    fn find_json_string(self, text: &str) -> Option<Span> {
        let file = self.text();
        let written = serde_json::to_string(text).ok()?;
        let start = file.find(&written).filter(|start| file.rfind(&written) == Some(*start))?;
        Some(self.span(start..start + written.len()))
    }

    /// Without a position, it names the file.
    fn error(self, span: Option<Span>, message: impl Into<String>) -> Diagnostic {
        match span {
            Some(span) => Diagnostic::error(span, message),
            None => Diagnostic::unplaced(format!("{}: {}", self.source().path, message.into())),
        }
    }
}

fn require_few_transitions(count: usize, span: Span) -> Imported<()> {
    if count <= MOST_TRANSITIONS {
        return Ok(());
    }
    let message = format!("this goes past the limit of {} transitions", grouped(MOST_TRANSITIONS));
    Err(Diagnostic::error(span, message).into())
}

fn too_long() -> String {
    format!("has a name of more than {} bytes", grouped(MOST_NAME_BYTES))
}

fn too_deep() -> String {
    format!("this is nested more than {MOST_NESTING} levels deep")
}
