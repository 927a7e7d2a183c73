//! Writes diagnostics to standard error, for people or for programs.

use std::io::Write;
use std::sync::OnceLock;

use serde_json::{Value as Json, json};

use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::source::{Sources, Span};
use mbtgen_lang::Session;

/// More would push the first, which matter most, off the screen.
const SHOWN_DIAGNOSTICS: usize = 100;

static FORMAT: OnceLock<Format> = OnceLock::new();

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
}

pub fn choose(format: Format) {
    FORMAT.get_or_init(|| format);
}

pub fn are_for_people() -> bool {
    !matches!(FORMAT.get(), Some(Format::Json))
}

pub fn print_diagnostics(session: &Session, diagnostics: &[Diagnostic]) {
    // There is nowhere left to report that standard error is closed.
    _ = match FORMAT.get() {
        Some(Format::Json) => for_programs(&session.sources, diagnostics),
        _ => for_people(&session.sources, diagnostics),
    };
}

fn for_people(sources: &Sources, diagnostics: &[Diagnostic]) -> std::io::Result<()> {
    let mut shown: Vec<_> = diagnostics.iter().collect();
    if shown.len() > SHOWN_DIAGNOSTICS {
        shown.sort_by_key(|diagnostic| !diagnostic.is_error());
    }
    let hidden = shown.split_off(shown.len().min(SHOWN_DIAGNOSTICS));
    let mut stream = anstream::stderr().lock();
    shown.iter().try_for_each(|diagnostic| writeln!(stream, "{}\n", diagnostic.render(sources)))?;
    if !hidden.is_empty() {
        writeln!(stream, "… and {}", counted(hidden.len(), "more diagnostic"))?;
    }
    Ok(())
}

fn for_programs(sources: &Sources, diagnostics: &[Diagnostic]) -> std::io::Result<()> {
    let mut stream = std::io::stderr().lock();
    diagnostics.iter().try_for_each(|diagnostic| {
        let related = diagnostic.related.iter();
        let related = related
            .map(|(span, message)| json!({ "message": message, "at": place(sources, *span) }));
        let line = json!({
            "severity": if diagnostic.is_error() { "error" } else { "warning" },
            "message": diagnostic.message,
            "at": diagnostic.span.map(|span| place(sources, span)),
            "related": Vec::from_iter(related),
            "notes": diagnostic.notes,
            "help": diagnostic.help,
        });
        stream.write_all(format!("{line}\n").as_bytes())
    })
}

fn place(sources: &Sources, span: Span) -> Json {
    let column = |span| sources.line_before(span).chars().count() + 1;
    json!({
        "file": sources.file(span.file).path,
        "line": sources.line(span),
        "column": column(span),
        "end_line": sources.line(span.past()),
        "end_column": column(span.past()),
    })
}
