//! The tests of a page, the requirements that they touch, and their verdicts.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::Marks;
use mbtgen_core::model::{Name, quoted};
use mbtgen_run::records::Record;
use mbtgen_run::{Outcome, words};
use mbtgen_suite::format::{Answer, Head, Json, Step, Suite};
use mbtgen_suite::open::Expr;

/// Requirements and use cases, each with its mark.
#[derive(Default)]
pub struct Requirements {
    all: IndexMap<(&'static str, Name), usize>,
    /// A test touches those of each operation that it has accepted, and of each state that it enters.
    of_operations: FxHashMap<Name, Vec<usize>>,
    of_marks: FxHashMap<usize, Vec<usize>>,
}

impl Requirements {
    pub fn new(head: &Head, of_states: &[(Name, usize)], marks: &mut Marks) -> Self {
        let mut own = Self::default();
        let mut number = |kind: &'static str, name: &Name| {
            let mark = marks.number(format!("the {kind} {} is touched", quoted(name)), None);
            *own.all.entry((kind, name.clone())).or_insert(mark)
        };
        for (name, operation) in &head.signatures.operations {
            let requirements = operation.requirements.iter().map(|name| ("requirement", name));
            let all = requirements.chain(operation.use_cases.iter().map(|name| ("use case", name)));
            own.of_operations
                .insert(name.clone(), all.map(|(kind, name)| number(kind, name)).collect());
        }
        for (name, state) in of_states {
            own.of_marks.entry(*state).or_default().push(number("requirement", name));
        }
        own.all.sort_by_key(|key, _| key.0);
        own
    }

    pub fn shown(&self) -> Json {
        self.all
            .iter()
            .map(|((kind, name), mark)| json!({ "kind": kind, "name": name, "mark": mark }))
            .collect()
    }
}

/// The distinct steps, and the tests, which name them by their numbers.
pub fn listed(
    suite: &Suite,
    marks: Vec<Vec<usize>>,
    requirements: &Requirements,
    run: Option<&Record<'_>>,
) -> (Vec<Json>, Vec<Json>) {
    let outcomes = run.iter().flat_map(|run| run.outcomes);
    let mut outcomes = IndexMap::<_, _>::from_iter(outcomes.map(|own| (&*own.name, own)));
    let (mut steps, mut numbers, mut marks) =
        (IndexSet::new(), FxHashMap::default(), marks.into_iter());
    let mut tests = Vec::new();
    for test in &suite.tests {
        let mut own = marks.next().unwrap_or_default();
        own.extend(Vec::from_iter(
            own.iter().filter_map(|mark| requirements.of_marks.get(mark)).flatten().copied(),
        ));
        let accepted =
            test.steps.iter().filter(|step| matches!(step.expect, Answer::Accepted { .. }));
        own.extend(accepted.filter_map(|step| requirements.of_operations.get(&step.op)).flatten());
        own.sort_unstable();
        own.dedup();
        let numbered = test.steps.iter().map(|own| {
            *numbers.entry(Arc::as_ptr(own)).or_insert_with(|| steps.insert_full(step(own)).0)
        });
        let outcome = outcomes.swap_remove(&*test.name).map(outcome);
        tests.push(json!({ "name": test.name, "set": test.set, "steps": Vec::from_iter(numbered), "marks": own, "outcome": outcome }));
    }
    // Walks are in no suite.
    tests.extend(outcomes.values().map(|own| json!({ "name": own.name, "set": own.set, "steps": [], "marks": [], "outcome": outcome(own) })));
    (steps.into_iter().collect(), tests)
}

pub fn causes(run: &Record<'_>) -> Json {
    let causes = run.groups.iter().map(|group| {
        json!({
            "verdict": group.problem.verdict,
            "summary": group.problem.summary,
            "details": group.problem.details(),
            "shrunk": group.shrunk_from.is_some(),
            "tests": Vec::from_iter(group.tests.iter().map(|test| &run.outcomes[*test].name)),
        })
    });
    json!({ "causes": Vec::from_iter(causes), "interrupted": mbtgen_run::is_interrupted() })
}

fn outcome(outcome: &Outcome) -> Json {
    let problem = outcome.problem.as_deref();
    let wrong = problem.and_then(|own| {
        Some(json!({ "step": own.history.len(), "seen": own.step.as_ref()?.seen }))
    });
    json!({
        "verdict": outcome.verdict(),
        "steps": outcome.steps,
        "strayed": outcome.has_strayed,
        "summary": problem.map(|own| &own.summary),
        "details": problem.map(|own| own.details()),
        "wrong": wrong,
    })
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
        "sends": Vec::from_iter(messages.iter().map(|own| json!({ "message": applied(&own.name, &own.args), "to": own.to }))),
        "returns": result.map(|own| words::printable(&value(own))),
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
            format!(
                "{{{}}}",
                joined(
                    fields.iter().map(|(name, own)| format!("{name}: {}", value(own))).collect()
                )
            )
        }
        _ => json.to_string(),
    }
}
