//! What a run leaves behind: JSON, JUnit XML, and regressions in the hypothesis language.

use std::fmt::Write;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde_json::{Map, json};

use super::Tries;
use super::known::Difference;
use super::{Group, Outcome, Problem, Spec, Verdict, words};
use crate::drive::secrets::hidden_in_value;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Model, Name, spelled};
use mbtgen_suite::format::Json;

pub struct Record<'a> {
    pub system: &'a Name,
    pub environment: Map<String, Json>,
    pub outcomes: &'a [Outcome],
    pub groups: &'a [Group],
    pub time: Duration,
    /// How many goals the suite has left unreached.
    pub unreached: usize,
    /// The known differences that no test has shown.
    pub unshown: Vec<&'a Difference>,
    /// The figures of a walk.
    pub walk: Option<Json>,
}

impl Record<'_> {
    pub fn count(&self, verdict: Verdict) -> usize {
        self.outcomes.iter().filter(|outcome| outcome.verdict() == verdict).count()
    }

    /// Those of all races.
    pub fn tries(&self) -> Tries {
        self.outcomes.iter().fold(Tries::default(), |sum, outcome| Tries {
            all: sum.all + outcome.tries.all,
            overlapped: sum.overlapped + outcome.tries.overlapped,
        })
    }

    pub fn json(&self) -> String {
        let groups = self.groups.iter().enumerate();
        let causes =
            groups.flat_map(|(place, group)| group.tests.iter().map(move |test| (*test, place)));
        let causes: rustc_hash::FxHashMap<_, _> = causes.collect();
        let tests = self.outcomes.iter().enumerate().map(|(index, outcome)| {
            without_nulls(json!({
                "name": outcome.name,
                "verdict": outcome.verdict(),
                "set": outcome.set,
                "steps": outcome.steps,
                "seconds": seconds(outcome.time),
                "strayed": outcome.has_strayed.then_some(true),
                "tries": (outcome.tries.all > 0).then_some(outcome.tries.all),
                "overlapped": (outcome.tries.all > 0).then_some(outcome.tries.overlapped),
                "late_once": outcome.was_late_once.then_some(true),
                "message": outcome.problem.as_deref().map(message),
                "cause": causes.get(&index),
            }))
        });
        let causes = self.groups.iter().map(|Group { problem, tests, shrunk_from }| {
            without_nulls(json!({
                "verdict": problem.verdict,
                "summary": problem.summary,
                "tests": Vec::from_iter(tests.iter().map(|test| &self.outcomes[*test].name)),
                "shrunk_from": shrunk_from,
                "history": problem.history,
                "step": problem.step,
                "timeline": Some(&problem.timeline).filter(|rows| !rows.is_empty()),
                "stderr": problem.stderr,
                "wire": Some(&problem.wire).filter(|lines| !lines.is_empty()),
                "note": problem.note,
            }))
        });
        let record = without_nulls(json!({
            "format": "mbtgen-run/1",
            "system": self.system,
            "environment": self.environment,
            "summary": {
                "pass": self.count(Verdict::Pass),
                "fail": self.count(Verdict::Fail),
                "inconclusive": self.count(Verdict::Inconclusive),
                "known": self.count(Verdict::Known),
                "steps": self.outcomes.iter().map(|outcome| outcome.steps).sum::<usize>(),
                "seconds": seconds(self.time),
                "unreached": self.unreached,
                "never_accepted": super::never_accepted(self.outcomes),
            },
            "walk": self.walk,
            "unshown": Some(Vec::from_iter(self.unshown.iter().map(|entry| &entry.summary))).filter(|all| !all.is_empty()),
            "causes": Vec::from_iter(causes),
            "tests": Vec::from_iter(tests),
        }));
        format!("{record:#}\n")
    }

    /// An inconclusive test is an error, since a skipped one would look like a pass.
    pub fn junit(&self) -> Result<String, String> {
        let mut suite = TestSuite::new(words::printable(self.system));
        for (name, value) in &self.environment {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            suite.add_property((name.as_str(), words::printable(&value).as_str()));
        }
        let shrunk = self.groups.iter().filter(|group| group.shrunk_from.is_some());
        let shrunk: rustc_hash::FxHashMap<_, _> =
            shrunk.map(|group| (group.tests[0], &group.problem)).collect();
        for (index, outcome) in self.outcomes.iter().enumerate() {
            let status = outcome.problem.as_ref().map_or_else(TestCaseStatus::success, |problem| {
                if let Some(note) = &problem.note {
                    let mut status = TestCaseStatus::skipped();
                    status.set_message(format!("known: {note}")).set_description(message(problem));
                    return status;
                }
                let is_failure = problem.verdict == Verdict::Fail;
                let mut status = TestCaseStatus::non_success(if is_failure {
                    NonSuccessKind::Failure
                } else {
                    NonSuccessKind::Error
                });
                let shorter =
                    shrunk.get(&index).map(|shrunk| format!("\n\nshrunk:\n{}", shrunk.details()));
                status.set_type(if is_failure { "fail" } else { "inconclusive" });
                status
                    .set_message(&problem.summary)
                    .set_description(problem.details() + &shorter.unwrap_or_default());
                status
            });
            let mut case = TestCase::new(words::printable(&outcome.name), status);
            case.set_classname(words::printable(&format!("{}.{}", self.system, outcome.set)))
                .set_time(outcome.time);
            suite.add_test_case(case);
        }
        let mut report = Report::new("mbtgen");
        suite.set_time(self.time);
        report.set_time(self.time).add_test_suite(suite);
        report.to_string().map_err(|error| error.to_string())
    }
}

/// The name and the text of a `tests` block for each failure. The name follows from the calls.
pub fn regressions(spec: Spec<'_>, groups: &[Group]) -> Vec<(String, String)> {
    let failures = groups
        .iter()
        .map(|group| &group.problem)
        .filter(|problem| problem.verdict == Verdict::Fail && !holds_a_secret(spec.model, problem));
    let blocks = failures.filter_map(|problem| {
        let name = format!("regression {}", spec.model[problem.calls.last()?.operation].name);
        let (comment, test) =
            (words::printable(&problem.summary), (&problem.calls[..], problem.race.as_ref()));
        mbtgen_suite::regression::block(spec.model, &name, &comment, test)
    });
    blocks.collect()
}

/// Whether it is a failure in which the system has picked a value from the environment.
pub fn holds_a_secret(model: &Model, problem: &Problem) -> bool {
    let picks = problem.calls.iter().flat_map(|call| call.picks(model));
    problem.verdict == Verdict::Fail
        && picks.map(|pick| model.show(pick)).any(|pick| hidden_in_value(&pick) != pick)
}

/// The comment may be any text.
pub fn block(model: &Model, name: &str, comment: &str, calls: &[Call]) -> Option<(String, String)> {
    mbtgen_suite::regression::block(model, name, &words::printable(comment), (calls, None))
}

/// There is none if all is at its default.
pub fn oracle_block(model: &Model, rules: &Rules) -> Option<String> {
    let usual = Rules::default();
    let mut clauses = String::new();
    let ignored = Vec::from_iter(rules.ignored.iter().map(|id| spelled(&model[*id].name)));
    for (differs, clause) in [
        (
            rules.timeout_ms != usual.timeout_ms,
            format!("timeout: {}", words::duration(Duration::from_millis(rules.timeout_ms))),
        ),
        (!rules.fails_when_late, "late: inconclusive".to_owned()),
        (rules.tolerance != usual.tolerance, format!("tolerance: {}", rules.tolerance)),
        (!rules.keeps_order, "order: any".to_owned()),
        (rules.takes_any_reason, "reasons: any".to_owned()),
        (!ignored.is_empty(), format!("ignore: {}", ignored.join(", "))),
        (rules.is_clock_real, "clock: real".to_owned()),
        (rules.slack_ms != usual.slack_ms, format!("slack: {}ms", rules.slack_ms)),
        (rules.delivery_ms.is_some(), format!("delivery: {}ms", rules.delivery_ms.unwrap_or(0))),
        (rules.longest_ms != usual.longest_ms, format!("longest: {}ms", rules.longest_ms)),
    ] {
        if differs {
            _ = writeln!(clauses, "  {clause}");
        }
    }
    (!clauses.is_empty()).then(|| format!("oracle {{\n{clauses}}}\n"))
}

fn message(problem: &Problem) -> String {
    format!("{}\n{}", problem.summary, problem.details()).trim_end().to_owned()
}

pub fn seconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e6
}

fn without_nulls(mut object: Json) -> Json {
    if let Json::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
