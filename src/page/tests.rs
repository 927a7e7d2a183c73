//! The tests of a page, the requirements that they touch, and their verdicts.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use super::{Marks, Met};
use mbtgen_core::model::{Name, quoted};
use mbtgen_run::records::Record;
use mbtgen_run::{Outcome, Problem, words};
use mbtgen_suite::format::{Answer, Head, Json, Step, Suite, Test};
use mbtgen_suite::open::Expr;

/// Requirements and use cases, each with its mark.
#[derive(Default)]
pub struct Requirements {
    all: IndexMap<(&'static str, Name), usize>,
    /// A test touches those of each operation that it calls, and of each state that it enters.
    of_operations: FxHashMap<Name, Vec<usize>>,
    of_marks: FxHashMap<usize, Vec<usize>>,
}

impl Requirements {
    pub fn new(head: &Head, of_states: &[(Name, usize)], marks: &mut Marks) -> Self {
        let mut requirements = Self::default();
        let mut number = |kind: &'static str, name: &Name| {
            let mark = marks.number(format!("the {kind} {} is touched", quoted(name)), None);
            *requirements.all.entry((kind, name.clone())).or_insert(mark)
        };
        for (name, operation) in &head.signatures.operations {
            let required = operation.requirements.iter().map(|name| ("requirement", name));
            let all = required.chain(operation.use_cases.iter().map(|name| ("use case", name)));
            requirements
                .of_operations
                .insert(name.clone(), all.map(|(kind, name)| number(kind, name)).collect());
        }
        for (name, state) in of_states {
            requirements.of_marks.entry(*state).or_default().push(number("requirement", name));
        }
        requirements.all.sort_by_key(|key, _| key.0);
        requirements
    }

    /// Adds the requirements to the other marks of the test, in the order of the marks and then of the steps.
    fn with_those_of(&self, test: &Test, mut met: Vec<Met>) -> Vec<Met> {
        let after = |steps: usize, marks: Option<&Vec<usize>>| {
            Vec::from_iter(marks.into_iter().flatten().map(|mark| Met { mark: *mark, steps }))
        };
        met.extend(Vec::from_iter(
            met.iter().flat_map(|each| after(each.steps, self.of_marks.get(&each.mark))),
        ));
        for (place, step) in test.steps.iter().enumerate() {
            met.extend(after(place + 1, self.of_operations.get(&step.op)));
        }
        met.sort_unstable();
        met
    }

    /// One is only refused if no state has it, and no test has an operation with it accepted.
    pub fn shown(&self, suite: &Suite) -> Json {
        let steps = suite.tests.iter().flat_map(|test| &test.steps);
        let accepted = FxHashSet::from_iter(
            steps.filter(|step| !step.expect.is_refusal()).map(|step| &step.op),
        );
        let of_accepted = accepted.into_iter().filter_map(|name| self.of_operations.get(name));
        let met = FxHashSet::from_iter(of_accepted.chain(self.of_marks.values()).flatten());
        let shown = self.all.iter().map(|((kind, name), mark)| {
            json!({ "kind": kind, "name": name, "mark": mark, "onlyRefused": !met.contains(mark) })
        });
        shown.collect()
    }
}

/// The distinct steps, and the tests, which name them by their numbers.
pub fn listed(
    suite: &Suite,
    marks: Vec<Vec<Met>>,
    requirements: &Requirements,
    run: Option<&Record<'_>>,
) -> (Vec<Json>, Vec<Json>) {
    let outcomes = run.iter().flat_map(|run| run.outcomes);
    let mut outcomes =
        IndexMap::<_, _>::from_iter(outcomes.map(|outcome| (&*outcome.name, outcome)));
    let mut steps = IndexSet::new();
    let mut numbers = FxHashMap::default();
    let mut marks = marks.into_iter();
    let mut tests = Vec::new();
    let required = FxHashSet::from_iter(requirements.all.values());
    for test in &suite.tests {
        let mut met = requirements.with_those_of(test, marks.next().unwrap_or_default());
        let outcome = outcomes.swap_remove(&*test.name);
        let wrong = outcome.and_then(|outcome| wrong_step(outcome.problem.as_deref()?));
        let blamed = met.iter().filter(|each| {
            required.contains(&each.mark) && wrong.is_some_and(|step| each.steps == step + 1)
        });
        let blamed = Vec::from_iter(blamed.map(|each| each.mark));
        met.dedup_by_key(|each| each.mark);
        let needs = met.iter().filter(|each| required.contains(&each.mark));
        let needs = Json::from_iter(needs.map(|each| (each.mark.to_string(), each.steps)));
        let numbered = test.steps.iter().map(|shared| {
            *numbers.entry(Arc::as_ptr(shared)).or_insert_with(|| steps.insert_full(step(shared)).0)
        });

        tests.push(json!({ "name": test.name, "set": test.set, "steps": Vec::from_iter(numbered), "race": test.race.as_ref().map(|race| json!({ "start": race.start, "clients": race.clients })), "marks": Vec::from_iter(met.iter().map(|each| each.mark)), "needs": needs, "blamed": blamed, "outcome": outcome.map(shown_outcome) }));
    }
    // Walks are in no suite.
    tests.extend(outcomes.values().map(|walk| json!({ "name": walk.name, "set": walk.set, "steps": [], "marks": [], "needs": {}, "blamed": [], "outcome": shown_outcome(walk) })));
    (steps.into_iter().collect(), tests)
}

pub fn causes(run: &Record<'_>) -> Json {
    let causes = run.groups.iter().map(|group| {
        json!({
            "verdict": group.problem.verdict,
            "summary": group.problem.summary,
            "details": group.problem.details(),
            "timeline": timeline(&group.problem),
            "shrunk": group.shrunk_from.is_some(),
            "tests": Vec::from_iter(group.tests.iter().map(|test| &run.outcomes[*test].name)),
        })
    });
    json!({ "causes": Vec::from_iter(causes), "interrupted": mbtgen_run::is_interrupted(), "walks": run.walk.is_some() })
}

/// Its place among the test's steps.
fn wrong_step(problem: &Problem) -> Option<usize> {
    problem.step.as_ref()?;
    // The history of a live test has polls, and lacks the waits.
    let last_call = problem.calls.len().checked_sub(1).filter(|_| problem.is_wrong_answer);
    Some(last_call.unwrap_or(problem.history.len()))
}

fn shown_outcome(outcome: &Outcome) -> Json {
    let problem = outcome.problem.as_deref();
    let wrong = problem
        .and_then(|problem| Some(json!({ "step": wrong_step(problem)?, "details": problem.step })));
    json!({
        "verdict": outcome.verdict(),
        "steps": outcome.steps,
        "strayed": outcome.has_strayed,
        "summary": problem.map(|problem| &problem.summary),
        "details": problem.map(|problem| problem.details()),
        "wrong": wrong,
        "timeline": problem.and_then(timeline),
    })
}

fn timeline(problem: &Problem) -> Option<Json> {
    let timeline = problem.lanes.as_ref()?;
    let rows = timeline
        .rows
        .iter()
        .map(|row| json!({ "label": row.label, "text": row.text, "wrong": row.is_wrong }));
    let bars = timeline.bars.iter().map(|bar| json!({ "lane": bar.lane, "first": bar.first, "last": bar.last, "lost": bar.is_lost }));
    Some(
        json!({ "before": timeline.before, "rows": Vec::from_iter(rows), "bars": Vec::from_iter(bars) }),
    )
}

fn step(step: &Step) -> Json {
    let applied = |name, args| words::printable(&words::applied(name, args, &value));
    let (messages, result) = match &step.expect {
        Answer::Accepted { messages, result } => (&messages[..], result.as_ref()),
        Answer::Refused { .. } => (&[][..], None),
    };
    json!({
        "call": applied(&step.op, &step.args),
        "from": step.from,
        "refused": matches!(step.expect, Answer::Refused { .. }),
        "reasons": Vec::from_iter(step.expect.reasons().iter().map(|reason| applied(&reason.name, &reason.args))),
        "sends": Vec::from_iter(messages.iter().map(|sent| json!({ "message": applied(&sent.name, &sent.args), "to": sent.to }))),
        "returns": result.map(|result| words::printable(&value(result))),
        "others": step.open.as_ref().map_or(0, |open| open.or.len()),
        "conditions": step.subdomain,
        "line": step.line,
    })
}

/// What depends on the system's picks has no value yet.
fn value(json: &Json) -> String {
    let joined = |parts: Vec<String>| parts.join(",");
    match (json, Expr::in_hole(json)) {
        (_, Some(Ok(Expr::Variable(name)))) => format!("‹{name}›"),
        (_, Some(_)) => "‹computed›".to_owned(),
        (Json::Array(items), _) => format!("[{}]", joined(items.iter().map(value).collect())),
        (Json::Object(fields), _) => {
            let fields = fields.iter().map(|(name, field)| format!("{name}: {}", value(field)));
            format!("{{{}}}", joined(fields.collect()))
        }
        _ => json.to_string(),
    }
}
