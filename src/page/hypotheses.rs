//! The hypotheses under which a pass means "correct", in sentences, and what each took from the exhaustive set.

use std::time::Duration;

use rustc_hash::FxHashSet;
use serde_json::json;

use super::Subject;
use mbtgen_core::alternatives::count_sequences;
use mbtgen_core::diagnostic::{counted, grouped, listed};
use mbtgen_core::lexer::one_line;
use mbtgen_core::model::hypothesis::{
    Block, Boundaries, GoalKind, Interval, Letter, Observe, Pattern, Phrases, Regularity,
    VariableId,
};
use mbtgen_core::model::{Decomposition, Model};
use mbtgen_engine::select::{Reduction, Selection};
use mbtgen_run::words;
use mbtgen_suite::format::{Head, Json, Order, Unsent};

const ENDLESS: &str = "∞";

/// What holds for every set of tests.
pub fn of_the_oracle(head: &Head) -> Vec<String> {
    let oracle = &head.oracle;
    let bounds = &head.environment;
    let ignored = Vec::from_iter(oracle.ignore.iter().map(|name| format!("`{name}`")));
    let all = [
        Some("The spec says what is wanted.".to_owned()),
        Some("The driver starts each test in the spec's initial state, passes each call on, and reports all that the system does.".to_owned()),
        Some("The system's answers depend only on the calls so far, except where the spec lets it choose; there, what it chose stands for all that it might choose.".to_owned()),
        Some(format!("Under `mbtgen run`, a right answer comes within {}.", words::duration(Duration::from_millis(oracle.timeout_ms)))),
        Some(format!("Reals within the tolerance {:e} of each other are equal.", oracle.tolerance)),
        (oracle.order == Order::Any).then(|| "The order of one step's messages does not matter.".to_owned()),
        (!ignored.is_empty()).then(|| format!("It does not matter whether the system sends {}.", listed(&ignored, "or"))),
        Some(format!("No fault needs an argument with more than {}.", counted(bounds.max_collection, "element"))),
        bounds.max_timers.map(|most| format!("No fault needs a wait that fires more than {}.", counted(most, "timer"))),
    ];
    all.into_iter().flatten().chain(of_a_live_system(head)).collect()
}

fn of_a_live_system(head: &Head) -> Vec<String> {
    let time = |milliseconds| words::duration(Duration::from_millis(milliseconds));
    let mut all = Vec::new();
    for (name, operation) in &head.signatures.operations {
        all.extend(operation.unsent.map(|unsent| match (unsent, operation.within_ms) {
            (Unsent::Start, _) => "The system may start with any value for an attribute that is `= choose`, and one such value stands for all.".to_owned(),
            (Unsent::Sleep, _) => "The system runs on the real clock, from the answer to the reset on. A call happens at some instant between its request and its answer.".to_owned(),
            (Unsent::Internal, None) => format!("The system may take `{name}` whenever it is enabled, or never."),
            (Unsent::Internal, Some(within)) => format!("The system may take `{name}` whenever it is enabled, and has to once it has been so for {}.", time(within)),
        }));
    }
    if let Some(live) = head.oracle.live {
        all.push(format!("The system's clock may be off by {}. A deadline counts as missed only if that shows three times in a row.", time(live.slack_ms)));
        all.push(match live.delivery_ms {
            Some(delivery) => format!(
                "A message that is sent without a call comes with an answer within {}.",
                time(delivery)
            ),
            None => {
                "A message that is sent without a call may come with any later answer.".to_owned()
            }
        });
    }
    all
}

/// A row for each hypothesis: its name, what it states, and how much is left after it.
pub fn set(
    subject: &Subject<'_>,
    parts: &[Block],
    reduction: &Reduction,
    selection: &Selection,
) -> Json {
    let model = subject.model;
    let block = &parts[0];
    let mut stages = Vec::new();
    let mut add = |name: &str, states: String, left: String, unit: &str| {
        let unit = if left == "1" { unit.trim_end_matches('s') } else { unit };
        stages.push(json!({ "name": name, "states": states, "left": left, "unit": unit }));
    };
    let operations = counted(model.operations.len(), "operation");
    let everything = format!(
        "The spec has {operations}. A complete test set would have every sequence of them, with every input."
    );
    add("exhaustive", everything, ENDLESS.to_owned(), "sequences");
    let unbounded = Vec::from_iter(
        parts.iter().map(|part| Block { regularity: Regularity::default(), ..part.clone() }),
    );
    if let Some(only) = narrowing(subject, parts) {
        add("pattern", only, sequences(&unbounded), "sequences");
    }
    if let Some(bounds) = regularity(model, &block.regularity) {
        let assumed = format!("If the sequences with {bounds} work, then all do.");
        add("regularity", assumed, sequences(parts), "sequences");
    }
    if reduction.has_goals {
        let goals = Vec::from_iter(selection.goals.iter().filter(|goal| goal.set == reduction.set));
        let count =
            |status| grouped(goals.iter().filter(|goal| goal.status.name() == status).count());
        let figures = ["covered", "infeasible", "unreached"]
            .map(|status| format!("{} {status}", count(status)));
        let aim = format!("{} Goals: {}.", covering(block), figures.join(", "));
        add("cover", aim, grouped(goals.len()), "goals");
        let most = counted(block.cover_length(subject.options.max_length), "step");
        add(
            "tests",
            format!(
                "Few short tests meet the goals together; the search for them stops at {most}, unless it is for a tour."
            ),
            grouped(reduction.tests),
            "tests",
        );
    } else {
        let figures = format!(
            "Branches proved infeasible: {}; undecided: {}.",
            grouped(reduction.infeasible),
            grouped(reduction.undecided.len())
        );
        let assumed = format!("{} {figures}", uniformity(block));
        add("uniformity", assumed, grouped(reduction.subdomains), "sub-domains");
        add("tests", choice_of_tests(block), grouped(reduction.tests), "tests");
    }
    json!({ "name": reduction.set, "at": subject.place(block.span), "stages": stages })
}

/// There is none if any sequence of any operations may be tested.
fn narrowing(subject: &Subject<'_>, parts: &[Block]) -> Option<String> {
    let (model, block) = (subject.model, &parts[0]);
    let mut named = FxHashSet::default();
    for letter in parts.iter().flat_map(|part| part.pattern.letters()) {
        match letter {
            Letter::Event(event) => _ = named.insert(event.operation),
            Letter::Not(_) => named.extend(model.operation_ids()),
            Letter::Guard(_) | Letter::Both(_) => {}
        }
    }
    let left_out = model.operation_ids().filter(|id| !named.contains(id)).map(|id| &model[id]);
    let (queries, others): (Vec<_>, Vec<_>) = left_out.partition(|operation| operation.is_query);
    let source = match block.pattern_span {
        Some(span) => Some(format!("`{}`", one_line(subject.sources.text(span)))),
        None if block.phrases.pattern == Phrases::OF_PROLOG.pattern => {
            Some(block.phrases.pattern.to_owned())
        }
        None => None,
    };
    let mut sentences = vec![match source {
        Some(source) => format!("Only the sequences of {source} are tested, and nothing is said of others."),
        None if queries.is_empty() && others.is_empty() => return None,
        None => "The block has no pattern, so it takes every sequence of the operations that are not queries.".to_owned(),
    }];
    if !queries.is_empty() {
        let names =
            listed(&Vec::from_iter(queries.iter().map(|query| format!("`{}`", query.name))), "and");
        sentences.push(match block.observe {
            Observe::None => format!("Queries are left out: {names}."),
            _ => format!("Queries are only added to observe: {names}."),
        });
    }
    Some(sentences.join(" "))
}

fn sequences(parts: &[Block]) -> String {
    let is_bounded =
        |part: &Block| part.regularity.length.most.is_some() || !part.regularity.counts.is_empty();
    if parts.iter().any(|part| !is_bounded(part) && is_endless(&part.pattern)) {
        return ENDLESS.to_owned();
    }
    let total =
        parts.iter().try_fold(0u128, |total, part| total.checked_add(count_sequences(part)?));
    total.map_or("uncounted".to_owned(), grouped)
}

fn is_endless(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Empty | Pattern::Letter(Letter::Event(_) | Letter::Guard(_)) => false,
        Pattern::Repeat(body, _, most) => most.is_none() || is_endless(body),
        Pattern::Either(parts) | Pattern::Letter(Letter::Both(parts)) => {
            parts.iter().any(|part| is_endless(part))
        }
        Pattern::Sequence(a, b) | Pattern::Interleave(a, b) => is_endless(a) || is_endless(b),
        Pattern::Scope(_, body) | Pattern::Letter(Letter::Not(body)) => is_endless(body),
    }
}

fn regularity(model: &Model, regularity: &Regularity) -> Option<String> {
    let range = |interval: &Interval| match (interval.least, interval.most) {
        (0, None) => None,
        (0, Some(most)) => Some(format!("at most {}", counted(most, "call"))),
        (least, None) => Some(format!("at least {}", counted(least, "call"))),
        (least, Some(most)) if least == most => Some(counted(most, "call")),
        (least, Some(most)) => Some(format!("{least} to {}", counted(most, "call"))),
    };
    let counts = regularity
        .counts
        .iter()
        .filter_map(|(id, count)| Some(format!("{} of `{}`", range(count)?, model[*id].name)));
    let all = Vec::from_iter(range(&regularity.length).into_iter().chain(counts));
    (!all.is_empty()).then(|| listed(&all, "and"))
}

fn covering(block: &Block) -> String {
    let kinds = Vec::from_iter(block.cover.iter().map(|kind| format!("`{}`", kind.name())));
    let mut text =
        format!("Any fault shows in a test that meets some goal of {}.", listed(&kinds, "or"));
    if block.cover.contains(&GoalKind::Conformance) {
        text += &format!(
            " The system has at most {} more than the model's smallest machine.",
            counted(block.extra_states, "state")
        );
    }
    text
}

fn uniformity(block: &Block) -> String {
    let mut text = match block.decomposition {
        Decomposition::None => "If a sequence works for one choice of inputs, it works for all.",
        Decomposition::Paths => "Inputs that take the same path through the spec either all work or all fail.",
        Decomposition::Conditions => "Inputs that give each condition of the spec the same value either all work or all fail.",
    }.to_owned();
    let constraints =
        Vec::from_iter(block.constraints.iter().map(|constraint| format!("`{}`", constraint.text)));
    if !constraints.is_empty() {
        text += &format!(" Only inputs with {} count.", listed(&constraints, "and"));
    }
    if !block.uniform.is_empty() {
        text += &format!(
            " One value of {} stands for all.",
            variables(block, block.uniform.iter().map(|(variable, _)| *variable))
        );
    }
    if !block.exhaustive.is_empty() {
        text += &format!(
            " Every value of {} is tested.",
            variables(block, block.exhaustive.iter().map(|(variable, _)| *variable))
        );
    }
    text
}

fn choice_of_tests(block: &Block) -> String {
    let borders = match &block.boundaries {
        Boundaries::All => ", and more on its borders".to_owned(),
        Boundaries::Of(none) if none.is_empty() => String::new(),
        Boundaries::Of(some) => {
            format!(", and more on the borders of {}", variables(block, some.iter().copied()))
        }
    };
    let selected = match (block.select_valid, block.select_invalid) {
        (true, true) => "What the spec rules out is tested too.",
        (true, false) => "What the spec rules out is not tested, unless the pattern asks for it.",
        (false, _) => "Only what the spec rules out is tested.",
    };
    let observed = match block.observe {
        Observe::None => "A wrong state shows in the answers of the test's own steps.",
        Observe::End => "A wrong state shows in the answers, or in the queries at the test's end.",
        Observe::Each => "A wrong state shows in the answers, or in the queries after each step.",
    };
    format!("One for each sub-domain{borders}. {selected} {observed}")
}

fn variables(block: &Block, ids: impl Iterator<Item = VariableId>) -> String {
    listed(&Vec::from_iter(ids.map(|id| format!("`{}`", block.variables[id.0].name))), "and")
}
