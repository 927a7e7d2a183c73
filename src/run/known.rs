//! The differences that a team knows of, and has accepted for now.

use serde::Deserialize;
use toml_writer::{ToTomlValue, TomlStringBuilder};

use super::{Outcome, Problem, Verdict};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::source::{FileId, Sources, Span};

/// It names a cause by what does not change when lines are added to the spec.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Difference {
    pub summary: String,
    /// The text of the spec's line.
    spec: Option<String>,
    /// The answer without its values.
    seen: Option<String>,
    pub note: String,
}

impl Difference {
    fn of(problem: &Problem, note: &str) -> Self {
        let spec =
            problem.step.as_ref().map(|step| step.text.clone()).filter(|text| !text.is_empty());
        Self {
            summary: problem.summary.clone(),
            spec,
            seen: problem.seen_shape.clone(),
            note: note.to_owned(),
        }
    }

    /// An entry that leaves a key out takes any value for it.
    fn covers(&self, other: &Self) -> bool {
        let words = |text: &Option<String>| {
            text.iter().flat_map(|text| text.split_whitespace()).collect::<String>()
        };
        let fits = |own: &Option<String>, other| own.is_none() || words(own) == words(other);
        self.summary == other.summary
            && fits(&self.spec, &other.spec)
            && fits(&self.seen, &other.seen)
    }

    fn entry(&self) -> String {
        let keys = [
            ("summary", Some(&self.summary)),
            ("spec", self.spec.as_ref()),
            ("seen", self.seen.as_ref()),
            ("note", Some(&self.note)),
        ];
        let line = |(key, text): (&str, Option<&String>)| {
            Some(format!("{key} = {}\n", TomlStringBuilder::new(text?).as_basic().to_toml_value()))
        };
        format!("[[known]]\n{}", String::from_iter(keys.into_iter().filter_map(line)))
    }
}

pub fn read(sources: &Sources, file: FileId) -> Result<Vec<Difference>, Box<Diagnostic>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Entries {
        #[serde(default)]
        known: Vec<toml::Spanned<Difference>>,
    }
    let text = &sources.file(file).text;
    let entries: Entries = toml::from_str(text).map_err(|error| {
        let bytes = error.span().unwrap_or(0..0);
        let span = Span::new(file, text.floor_char_boundary(bytes.start)..text.ceil_char_boundary(bytes.end));
        Diagnostic::error(span, format!("this is no list of known differences: {}", error.message()))
            .help("each entry is a `[[known]]` table with a `summary` and a `note`, and perhaps `spec` and `seen`")
    })?;
    if let Some(bare) = entries.known.iter().find(|entry| entry.get_ref().note.trim().is_empty()) {
        let error =
            Diagnostic::error(Span::new(file, bare.span()), "this entry has an empty `note`");
        return Err(error
            .help("say why the difference is accepted, or where it is tracked")
            .into());
    }
    Ok(entries.known.into_iter().map(toml::Spanned::into_inner).collect())
}

/// The place of the entry that covers a failure.
pub fn entry_for(known: &[Difference], problem: &Problem) -> Option<usize> {
    let seen = Difference::of(problem, "");
    known.iter().position(|entry| problem.verdict == Verdict::Fail && entry.covers(&seen))
}

/// Turns a failure that an entry covers into a known one, and says whether it was.
pub fn recognise(known: &[Difference], outcome: &mut Outcome) -> bool {
    let Some(problem) = &mut outcome.problem else { return false };
    let Some(place) = entry_for(known, problem) else { return false };
    (problem.verdict, problem.cause) = (Verdict::Known, format!("known difference {place}"));
    problem.note = Some(super::words::printable(&known[place].note));
    outcome.known.insert(place);
    true
}

/// An entry for each cause of a failure, as the tests have shown it before any shrinking.
pub fn new_entries(outcomes: &[Outcome], note: &str) -> Vec<String> {
    let problems = outcomes.iter().filter_map(|outcome| outcome.problem.as_deref());
    let entries = problems
        .filter(|problem| problem.verdict == Verdict::Fail)
        .map(|problem| Difference::of(problem, note).entry());
    indexmap::IndexSet::<String>::from_iter(entries).into_iter().collect()
}
