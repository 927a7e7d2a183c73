//! Finds the state diagram in a file, and cuts it into statements as Mermaid does.

use crate::import::{Imported, Input};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::source::Span;

/// Markdown's fences, and that of Azure's wikis.
const FENCES: [&str; 3] = ["```", "~~~", ":::"];

/// What follows the header, each statement with its place. In Markdown, it ends with its block.
pub fn statements(input: Input<'_>) -> Imported<Vec<(&str, Span)>> {
    let text = input.text();
    let place_of = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        input.span(start..start + part.len())
    };
    // The diagram may stand in a block quote.
    let mut lines = text.lines().map(|line| line.trim_start_matches(['>', ' ', '\t']).trim());
    let is_header = |line: &&str| matches!(cut(line)[..], ["stateDiagram" | "stateDiagram-v2"]);
    lines.find(is_header).ok_or_else(|| {
        input
            .error(None, "there is no state diagram of Mermaid here")
            .help("it starts with a line `stateDiagram-v2`")
    })?;
    if let Some(second) = lines.clone().find(is_header) {
        return Err(Diagnostic::error(place_of(second), "this is a second state diagram")
            .help("put each in a file of its own")
            .into());
    }
    let mut all = Vec::new();
    while let Some(line) = lines.next() {
        if FENCES.iter().any(|fence| line.starts_with(fence)) {
            break;
        } else if line.starts_with("%%{") && !line.contains("}%%") {
            lines.find(|line| line.contains("}%%")).ok_or_else(|| {
                Diagnostic::error(place_of(line), "this `%%{` is never closed by `}%%`")
            })?;
        }
        all.extend(cut(line).into_iter().map(|statement| (statement, place_of(statement))));
    }
    Ok(all)
}

/// The statements of a line, without its comment. A brace is a statement of its own.
fn cut(line: &str) -> Vec<&str> {
    let mut all = Vec::new();
    let last_arrow = line.rfind("-->");
    let (mut start, mut end) = (0, line.len());
    let (mut is_quoted, mut is_label) = (false, false);
    for (at, character) in line.char_indices() {
        let (before, rest) = (&line[start..at], &line[at..]);
        let starts_a_word = before.is_empty() || before.ends_with(char::is_whitespace);
        match character {
            // In a label it is mostly meant as text, unless an arrow follows.
            ';' if is_label && rest != ";" && last_arrow.is_none_or(|arrow| arrow < at) => {}
            ';' if !is_quoted && !ends_in_an_entity(before) => {
                all.push(before);
                (start, is_label) = (at + 1, false);
            }
            _ if is_label => {}
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            ':' => is_label = is_lone_colon(line, at),
            '{' | '}' => {
                all.extend([before, &rest[..1]]);
                start = at + 1;
            }
            _ if rest.starts_with("%%") || character == '#' && starts_a_word => {
                end = at;
                break;
            }
            _ => {}
        }
    }
    all.push(&line[start..end]);
    all.into_iter().map(str::trim).filter(|statement| !statement.is_empty()).collect()
}

/// Three in a row give a state a style.
pub fn is_lone_colon(line: &str, at: usize) -> bool {
    !line[at + 1..].starts_with(':') && !line[..at].ends_with(':')
}

/// As in `#amp` or `&#35`.
fn ends_in_an_entity(text: &str) -> bool {
    let stem = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    stem.len() < text.len() && stem.ends_with(['#', '&'])
}
