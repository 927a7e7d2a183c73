//! One self-contained HTML page about a suite and its run.
//!
//! All that the user wrote goes into the page as JSON, which the script in `assets` shows as text.

mod coverage;
mod hypotheses;
mod tests;

use indexmap::IndexSet;
use regex::Regex;
use rustc_hash::FxHashMap;
use serde_json::json;

pub use coverage::Coverage;
use mbtgen_core::model::Model;
use mbtgen_core::options::Options;
use mbtgen_core::source::{FileId, Sources, Span};
use mbtgen_run::records::Record;
use mbtgen_suite::format::{Json, Suite};

const STYLE: &str = include_str!("assets/page.css");
/// Each module stands after those that it imports.
const SCRIPT: &str = concat!(
    include_str!("assets/data.js"),
    include_str!("assets/navigation.js"),
    include_str!("assets/dom.js"),
    include_str!("assets/overview.js"),
    include_str!("assets/goals.js"),
    include_str!("assets/source.js"),
    include_str!("assets/sequence.js"),
    include_str!("assets/timeline.js"),
    include_str!("assets/test.js"),
    include_str!("assets/tests.js"),
    include_str!("assets/layout.js"),
    include_str!("assets/drawing.js"),
    include_str!("assets/charts.js"),
    include_str!("assets/requirements.js"),
    include_str!("assets/main.js"),
);

/// What the tests were made from.
pub struct Subject<'a> {
    pub model: &'a Model,
    pub sources: &'a Sources,
    /// Those that the page shows.
    pub files: Vec<FileId>,
    pub options: Options<'a>,
}

/// What tests may be picked by: an outcome of a decision, a transition, a state or a requirement.
/// Each is a sentence that goes on from "tests in which", and its place if two may read alike.
#[derive(Default)]
struct Marks(IndexSet<(String, Option<Span>)>);

/// A mark that a test has, once it has come through so many steps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Met {
    mark: usize,
    steps: usize,
}

/// `comment` is the page's first, and mbtgen's own text.
pub fn html(
    suite: &Suite,
    coverage: Option<Coverage>,
    run: Option<&Record<'_>>,
    comment: &str,
) -> String {
    let Coverage { shown, mut marks, marks_of_tests, state_requirements } =
        coverage.unwrap_or_default();
    let requirements = tests::Requirements::new(&suite.head, &state_requirements, &mut marks);
    let (steps, tests) = tests::listed(suite, marks_of_tests, &requirements, run);
    let data = json!({
        "system": suite.head.system,
        "environment": run.map_or_else(|| json!(suite.head.environment), |run| json!(run.environment)),
        "assumptions": hypotheses::of_the_oracle(&suite.head),
        "undecided": suite.head.undecided,
        "steps": steps,
        "tests": tests,
        "requirements": requirements.shown(suite),
        "marks": marks.shown(),
        "coverage": shown,
        "run": run.map(tests::causes),
    });
    // Without a `<`, no text can end the element that holds it.
    let data = data.to_string().replace('<', "\\u003c");
    let import = Regex::new(r"(?m)^import [^;]*;").expect("the pattern is a constant");
    let script = import.replace_all(SCRIPT, "");
    format!(
        r#"<!doctype html>
<!-- {comment} -->
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>mbtgen</title>
<style>
{STYLE}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">{data}</script>
<script type="module">
{script}</script>
</body>
</html>
"#
    )
}

impl Marks {
    /// A link names a mark by its key, so that it finds the same one or none once the suite has changed.
    fn shown(&self) -> Json {
        let mut uses = FxHashMap::<&str, usize>::default();
        self.0.iter().for_each(|(words, _)| *uses.entry(words).or_default() += 1);
        let shown = self.0.iter().map(|(words, place)| {
            let place = place.filter(|_| uses[&**words] > 1);
            json!({ "words": words, "suffix": place.map_or(String::new(), |span| format!("@{}", span.start)) })
        });
        shown.collect()
    }

    fn number(&mut self, words: String, place: Option<Span>) -> usize {
        self.0.insert_full((words, place)).0
    }
}

impl Subject<'_> {
    /// What has no place in the files shown is `null`.
    fn place(&self, span: Span) -> Json {
        let point = |span| self.sources.utf16_position(span);
        let file = self.files.iter().position(|file| *file == span.file);
        file.map_or(
            Json::Null,
            |file| json!({ "file": file, "start": point(span), "end": point(span.past()) }),
        )
    }
}
