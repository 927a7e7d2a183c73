//! One type for every error and warning, and its rendering for a terminal.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::source::{Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    pub span: Option<Span>,
    pub message: String,
    pub related: Vec<(Span, String)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    /// If it is about `CURSOR`: the words that may stand in its place.
    pub completions: Vec<String>,
}

/// A name that nothing has. Completion writes it at the cursor, to learn what could have been meant.
pub const CURSOR: &str = "mbtgen_cursor_0";

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self { span: Some(span), ..Self::unplaced(message) }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self::error(span, message).into_warning()
    }

    /// An error about the command or a whole file.
    pub fn unplaced(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            span: None,
            message: message.into(),
            related: Vec::new(),
            notes: Vec::new(),
            help: None,
            completions: Vec::new(),
        }
    }

    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    /// Offers the candidate nearest to a misspelt word, if any is near.
    pub fn suggest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        if word == CURSOR {
            let completions = candidates.into_iter().map(str::to_owned).collect();
            return Self { completions, ..self };
        }
        match nearest(word, candidates) {
            Some(near) if near.to_lowercase() == word.to_lowercase() => {
                self.help(format!("did you mean `{near}`? Letter case matters"))
            }
            Some(near) => self.help(format!("did you mean `{near}`?")),
            None => self,
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The text holds colour codes, which the stream that prints it may strip.
    pub fn render(&self, sources: &Sources) -> String {
        self.render_with(&Renderer::styled(), sources)
    }

    /// For text that does not pass through a stream that knows whether it is a terminal.
    pub fn render_plainly(&self, sources: &Sources) -> String {
        self.render_with(&Renderer::plain(), sources)
    }

    fn render_with(&self, renderer: &Renderer, sources: &Sources) -> String {
        let level = if self.is_error() { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message));
        let primary = self.span.map(|span| (span, AnnotationKind::Primary, None));
        let related = self.related.iter();
        let related = related.map(|(span, label)| (*span, AnnotationKind::Context, Some(label)));
        let marks: Vec<_> = primary.into_iter().chain(related).collect();
        for marks in marks.chunk_by(|a, b| a.0.file == b.0.file) {
            let spans = marks.iter().map(|mark| sources.lines_around(mark.0));
            let Some(shown) = spans.reduce(|a, b| a.min(b).to(a.max(b))) else { continue };
            let offset = shown.start as usize;
            let annotations = marks.iter().map(|(span, kind, label)| {
                kind.span(span.bytes().start - offset..span.bytes().end - offset).label(*label)
            });
            let snippet = Snippet::source(sources.text(shown))
                .path(&sources.file(shown.file).path)
                .line_start(sources.line(shown));
            group = group.element(snippet.annotations(annotations));
        }
        group = group.elements(self.notes.iter().map(|note| Level::NOTE.message(note)));
        group = group.elements(self.help.iter().map(|help| Level::HELP.message(help)));
        renderer.render(&[group])
    }
}

/// Two names that differ by one of these at the start of a word say the opposite of each other.
const OPPOSITES: &[[&str; 2]] = &[
    ["", "not"],
    ["", "non"],
    ["", "no"],
    ["", "un"],
    ["", "in"],
    ["", "im"],
    ["", "dis"],
    ["", "de"],
    ["is", "not"],
    ["in", "ex"],
    ["im", "ex"],
    ["in", "de"],
    ["en", "de"],
    ["en", "dis"],
    ["in", "out"],
    ["on", "off"],
    ["min", "max"],
    ["upper", "lower"],
    ["start", "stop"],
    ["starts", "ends"],
    ["first", "last"],
    ["ap", "pre"],
    ["asc", "desc"],
    ["select", "reject"],
];

fn are_opposites(a: &str, b: &str) -> bool {
    let folded = |name: &str| name.to_lowercase().replace('_', "");
    let turns_into = |name: &str, other: &str| {
        let starts_word = |at: &usize| {
            *at == 0 || name[..*at].ends_with('_') || name[*at..].starts_with(char::is_uppercase)
        };
        name.char_indices().map(|(at, _)| at).filter(starts_word).any(|at| {
            let (head, tail, other) = (folded(&name[..at]), folded(&name[at..]), folded(other));
            OPPOSITES.iter().flat_map(|&[x, y]| [(x, y), (y, x)]).any(|(old, new)| {
                tail.strip_prefix(old).is_some_and(|rest| format!("{head}{new}{rest}") == other)
            })
        })
    };
    turns_into(a, b) || turns_into(b, a)
}

/// It is never the word's opposite, which would be worse than no help.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = |text: &str| {
        text.chars().flat_map(char::to_lowercase).fold(0u64, |set, c| set | 1 << (c as u32 % 64))
    };
    let lowered = word.to_lowercase();
    let length = word.chars().count();
    let wanted = letters(word);
    let tolerance = if length < 3 { 0 } else { (length / 3).min(3) };
    let mut best: Option<(usize, &str)> = None;
    for candidate in
        candidates.into_iter().filter(|each| *each != word && each.len().abs_diff(word.len()) <= 6)
    {
        // Each letter that only one of them has takes an edit, which rules most out cheaply.
        let other = letters(candidate);
        let least = (wanted & !other).count_ones().max((other & !wanted).count_ones()) as usize;
        if least <= tolerance && best.is_none_or(|best| (least, candidate) < best) {
            let distance = strsim::osa_distance(&lowered, &candidate.to_lowercase());
            if distance <= tolerance && !are_opposites(word, candidate) {
                best = best.into_iter().chain([(distance, candidate)]).min();
            }
        }
    }
    best.map(|(_, candidate)| candidate)
}

/// "a", "a or b", "a, b or c".
pub fn listed<S: AsRef<str>>(items: &[S], conjunction: &str) -> String {
    match items {
        [] => String::new(),
        [only] => only.as_ref().to_owned(),
        [first @ .., last] => {
            let first: Vec<&str> = first.iter().map(AsRef::as_ref).collect();
            format!("{} {conjunction} {}", first.join(", "), last.as_ref())
        }
    }
}

/// "1 test", "2,678 tests".
pub fn counted(count: impl ToString, noun: &str) -> String {
    let digits = count.to_string();
    format!("{} {noun}{}", grouped(&digits), if digits == "1" { "" } else { "s" })
}

/// A whole number with commas between its thousands.
pub fn grouped(count: impl ToString) -> String {
    let digits = count.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn the_nearest_name_is_never_the_opposite() {
        for [word, opposite] in [
            ["isUndefined", "isDefined"],
            ["oclIsDefined", "oclIsUndefined"],
            ["isNotEmpty", "isEmpty"],
            ["excludesKey", "includesKey"],
            ["unlocked", "locked"],
            ["is_inactive", "is_active"],
            ["MIN_SIZE", "MAX_SIZE"],
            ["decrement", "increment"],
            ["checkOut", "checkIn"],
        ] {
            assert_eq!((nearest(word, [opposite]), nearest(opposite, [word])), (None, None));
        }
        for [word, meant] in [["strg", "Strng"], ["balnce", "balance"], ["Unlock", "unlock"]] {
            assert_eq!(nearest(word, [meant, "lock"]), Some(meant));
        }
    }
}
