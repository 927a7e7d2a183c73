//! Gives each collection a history: it is filled, drained, refilled and wrapped, it grows on after each way of
//! building it, and it is walked at random.

use std::sync::Arc;

use super::builder::{Builder, FEW};
use super::{Built, Job, in_turns};
use crate::reach::search::Crowd;
use crate::reach::trace::Trace;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Domain, Operation, OperationId, Value};
use mbtgen_core::options::Options;
use mbtgen_core::source::Span;
use mbtgen_walk::draws::Scale;
use mbtgen_walk::growth::Growing;
use mbtgen_walk::walker::{Tried, Walker, telling};

/// How often an operation works on an element of a large collection. Taking one out moves the most.
const CHANGING_ROUNDS: usize = 10;
const REMOVING_ROUNDS: usize = 30;
const LONGEST_WALK: usize = 60;
/// Walks get so many steps for each pair of things that can be varied: an operation, or one of its parameters.
const WALKED_STEPS_PER_PAIR: usize = 3;
/// The collection is filled so often, and the shortest way is kept.
const BEGINNINGS: usize = 4;
/// It is no power of two, for which a wrong mask would be right.
const SMALL_LIMIT: usize = 5;

pub fn jobs<'a>(builder: &Builder<'a>) -> Vec<Job<'a>> {
    let (model, summaries) = (builder.model, &builder.stepper.catalogue.operations);
    let mut actions = builder.operations();
    actions.retain(|id| !model[*id].is_query);
    // One with no post may well rebuild the collection, as `shrinkToFit` does.
    let works_on = |id: &OperationId, part: &Growing| {
        part.is_in(&summaries[id.0].writes)
            || model[*id].post.is_nothing() && model[*id].pre.is_none()
    };
    let (mut lists, mut churns) = (Vec::new(), Vec::<Job<'a>>::new());
    for part in builder.parts.iter().copied().filter(|_| builder.options.crowd > 1) {
        // A string that is only replaced has no history.
        let builds_up = |id: &OperationId| {
            part.is_in(&summaries[id.0].writes) && part.is_in(&summaries[id.0].reads)
        };
        if matches!(part, Growing::Attribute(id) if *model[id].domain.bare() == Domain::String)
            && !actions.iter().any(builds_up)
        {
            continue;
        }
        let mut jobs: Vec<Job<'a>> =
            vec![Box::new(move |builder| Vec::from_iter(cycle(builder, part)))];
        let workers = Vec::from_iter(actions.iter().copied().filter(|id| works_on(id, &part)));
        // If one adds and one takes out, the cycle has done it all.
        let takes_many = |id: &OperationId| takes_a_collection(&model[*id]);
        if workers.len() > 2 || workers.iter().any(takes_many) {
            for operation in workers {
                jobs.push(Box::new(move |builder| growing_on(builder, part, operation)));
                churns
                    .push(Box::new(move |builder| Vec::from_iter(churn(builder, part, operation))));
            }
        }
        lists.push(jobs);
    }
    actions.retain(|id| builder.parts.iter().any(|part| works_on(id, part)));
    let varied = actions.iter().map(|id| 1 + model[*id].parameters.len()).sum::<usize>();
    let steps = if lists.is_empty() { 0 } else { WALKED_STEPS_PER_PAIR * varied * varied };
    let walks = (0..steps.min(builder.options.max_steps) / LONGEST_WALK).map(|number| -> Job<'a> {
        Box::new(move |builder| Vec::from_iter(walk(builder, number)))
    });
    let lists = vec![in_turns(lists), churns, walks.collect()];
    if model.has_picks() { lists.into_iter().flatten().collect() } else { in_turns(lists) }
}

pub fn crowd_job<'a>(Crowd { name, calls }: Crowd) -> Job<'a> {
    Box::new(move |builder| {
        let Some(mut trace) = builder.take_all(&builder.stepper.start(), &calls) else {
            return Vec::new();
        };
        // The walk has looked only with queries, and there may be none.
        let is_shown = trace.call().is_some_and(|call| builder.model[call.operation].is_query);
        if let Some(part) = builder
            .parts
            .iter()
            .copied()
            .find(|part| *part.name(builder.model) == name && !is_shown)
        {
            trace = builder.reveal_part(trace, part);
        }
        vec![Built { title: format!("crowded {name}"), trace, goals: Vec::new() }]
    })
}

fn span_of(builder: &Builder<'_>, part: Growing) -> Span {
    match part {
        Growing::Attribute(id) => builder.model[id].span,
        Growing::Class(_) => builder.stepper.matcher.scope.span,
    }
}

fn cycle(builder: &mut Builder<'_>, part: Growing) -> Option<Built> {
    let (model, crowd) = (builder.model, builder.options.crowd);
    let fillings = (0..BEGINNINGS).map(|_| builder.fill(builder.stepper.start(), part, crowd));
    let worth = |trace: &Arc<Trace>| {
        (part.size(model, &trace.state).min(crowd), std::cmp::Reverse(trace.length))
    };
    let full = fillings.max_by_key(worth)?;
    let full = with_small_limit(builder, &full, part).unwrap_or(full);
    let size = part.size(model, &full.state).min(crowd);
    if size < 2 {
        return None;
    }
    let mut trace = query(builder, full, part, 0);
    for round in 1..=size + 1 {
        let Some(less) = shrink(builder, &trace, part) else { break };
        trace = query(builder, less, part, round);
        trace = builder.fill(trace, part, size);
    }
    trace = builder.reveal_part(trace, part);
    for _ in 0..2 * crowd {
        let Some(less) = shrink(builder, &trace, part) else { break };
        trace = less;
    }
    trace = query(builder, trace, part, 0);
    trace = builder.fill(trace, part, FEW);
    let name = part.name(model);
    let what = format!("`{name}` is filled, wrapped, drained and refilled, as far as it can be");
    let goals = vec![(what, span_of(builder, part))];
    Some(Built {
        title: format!("cycle of {name}"),
        trace: builder.reveal_part(trace, part),
        goals,
    })
}

/// A ring wraps soonest if it is small. So a number of an early step is made small, if that limits the size.
fn with_small_limit(
    builder: &mut Builder<'_>,
    full: &Arc<Trace>,
    part: Growing,
) -> Option<Arc<Trace>> {
    let (model, crowd) = (builder.model, builder.options.crowd);
    let mut beginning =
        full.steps().into_iter().take_while(|step| part.size(model, &step.state) == 0);
    beginning.find_map(|step| {
        let (from, call) = step.last.as_ref()?;
        let mut numbers = builder
            .draws
            .inputs
            .leaves(call)
            .into_iter()
            .filter(|leaf| leaf.value.as_integer().is_some());
        numbers.find_map(|leaf| {
            let limited = builder.draws.inputs.with(call, &leaf, Value::integer(SMALL_LIMIT));
            let begun = builder.take(from, &limited)?;
            let filled = builder.fill(begun, part, crowd);
            (FEW..crowd).contains(&part.size(model, &filled.state)).then_some(filled)
        })
    })
}

/// A step that takes out one element, or else as few as any.
fn shrink(builder: &mut Builder<'_>, from: &Arc<Trace>, part: Growing) -> Option<Arc<Trace>> {
    let (model, summaries) = (builder.model, &builder.stepper.catalogue.operations);
    let size = part.size(model, &from.state);
    let writers = builder.operations().into_iter().filter(|id| part.is_in(&summaries[id.0].writes));
    let mut best = None::<Arc<Trace>>;
    for writer in writers {
        let least = best.as_ref().map_or(0, |best| part.size(model, &best.state) + 1);
        best = builder
            .find(from, (writer, FEW), |next| {
                (least..size).contains(&part.size(model, &next.state))
            })
            .or(best);
    }
    best
}

/// The queries that read the part take turns.
fn query(builder: &mut Builder<'_>, from: Arc<Trace>, part: Growing, turn: usize) -> Arc<Trace> {
    let (model, summaries) = (builder.model, &builder.stepper.catalogue.operations);
    let mut queries = builder.operations();
    queries.retain(|id| model[*id].is_query && part.is_in(&summaries[id.0].reads));
    let Some(place) = turn.checked_rem(queries.len()) else { return from };
    builder.find(&from, (queries[place], FEW), |next| !next.is_refused).unwrap_or(from)
}

/// The operation builds the collection, by itself if it can, or else works on one that is there. Then more is added.
fn growing_on(builder: &mut Builder<'_>, part: Growing, operation: OperationId) -> Vec<Built> {
    let (model, crowd) = (builder.model, builder.options.crowd);
    let Some(path) = builder.accepted_paths(operation).first().copied() else { return Vec::new() };
    let example = builder.examples(path)[0].clone();
    let lead = builder.lead_of(&example);
    let (mut built, mut rounds) = (lead.clone(), 0);
    // It is repeated so often whatever the size, since a system may count the calls.
    while rounds < crowd + 1
        && part.size(model, &built.state) <= 2 * crowd
        && let Some(next) = builder.grow_by(&built, part, &[operation])
    {
        (built, rounds) = (next, rounds + 1);
    }
    let mut traces = Vec::new();
    if rounds > FEW {
        traces.push(builder.reveal_part(built, part));
    }
    let takes_many = takes_a_collection(&model[operation]);
    if takes_many || rounds <= FEW {
        let lead = if takes_many { lead } else { builder.fill(lead, part, FEW + 2) };
        let writes = !builder.stepper.catalogue.operations[operation.0].writes.is_empty();
        let has_elements =
            |call: &Call| call.arguments.iter().any(|value: &Value| value.items().len() >= FEW);
        let does_much = |next: &Trace| {
            !next.is_refused
                && (next.has_changed_state || !writes)
                && (!takes_many || next.call().is_some_and(has_elements))
        };
        if let Some(worked) = builder.find(&lead, (operation, 4 * FEW), does_much) {
            let size = part.size(model, &worked.state);
            // The operation itself might only build it anew.
            let grown = builder.fill_without(worked, part, size + FEW, Some(operation));
            traces.push(builder.reveal_part(grown, part));
        }
    }
    let (name, declared) = (part.name(model), &model[operation]);
    let mut what = Some(format!("`{name}` grows on after `{}`, as far as it can", declared.name));
    let built = |trace| Built {
        title: format!("{name} after {}", declared.name),
        trace,
        goals: Vec::from_iter(what.take().map(|what| (what, declared.span))),
    };
    traces.into_iter().map(built).collect()
}

fn takes_a_collection(operation: &Operation) -> bool {
    operation.parameters.iter().any(|each| matches!(each.domain.bare(), Domain::Collection(..)))
}

/// An operation that finds an element by its arguments, and takes it out or changes it, does so again and again
/// in a large collection. A heap or a tree then has to mend itself at many places.
fn churn(builder: &mut Builder<'_>, part: Growing, operation: OperationId) -> Option<Built> {
    let (model, summaries, size) =
        (builder.model, &builder.stepper.catalogue.operations, 2 * builder.options.crowd);
    if model[operation].parameters.is_empty() || takes_a_collection(&model[operation]) {
        return None;
    }
    let usual =
        std::mem::replace(&mut builder.draws.scale, Scale { reuse: 10, ..Scale::plain(2 * size) });
    let mut trace = builder.fill(builder.stepper.start(), part, size);
    let mut observers = builder.operations();
    observers.retain(|id| model[*id].is_query && part.is_in(&summaries[id.0].reads));
    let most = observers.iter().map(|id| telling(&model[*id])).max();
    observers.retain(|id| Some(telling(&model[*id])) == most);
    let (mut rounds, mut most_rounds) = (0, CHANGING_ROUNDS);
    while rounds < most_rounds && part.size(model, &trace.state) >= size {
        let before = part.size(model, &trace.state);
        let works_on_one = |next: &Trace| {
            next.has_changed_state && (before - 1..=before).contains(&part.size(model, &next.state))
        };
        let mut aim = |builder: &mut Builder<'_>, mut call: Call| {
            let first = &model[operation].parameters[0];
            if let Some(known) = builder.draws.known(&first.domain, &first.name, &trace.state) {
                call.arguments[0] = known;
            }
            call
        };
        let Some(worked) = builder.find_with(&trace, (operation, 4 * FEW), &mut aim, &mut |step| {
            works_on_one(&step.trace)
        }) else {
            break;
        };
        if part.size(model, &worked.state) < before {
            most_rounds = REMOVING_ROUNDS;
        }
        let observer = observers.get(rounds % observers.len().max(1));
        trace = observer
            .and_then(|id| builder.find(&worked, (*id, FEW), |next| !next.is_refused))
            .unwrap_or(worked);
        trace = builder.fill(trace, part, size);
        rounds += 1;
    }
    builder.draws.scale = usual;
    let (name, declared) = (part.name(model), &model[operation]);
    let goals = vec![(
        format!("`{}` works on many elements of a large `{name}`", declared.name),
        declared.span,
    )];
    let title = format!("{} in large {name}", declared.name);
    (rounds > FEW).then(|| Built { title, trace: builder.reveal_part(trace, part), goals })
}

/// One run of the explorer on the model.
fn walk(builder: &mut Builder<'_>, number: usize) -> Option<Built> {
    let (model, stepper) = (builder.model, builder.stepper);
    let options = Options { max_length: LONGEST_WALK, ..builder.options };
    let seed = builder.draws.inputs.rng.u64(..);
    let blocks = std::slice::from_ref(stepper.matcher.block());
    let mut walker = Walker::new(model, options, &stepper.catalogue.numbers, seed)
        .obeying(blocks)
        .with_plain_values();
    walker.reset();
    let mut trace = stepper.start();
    while let Ok(Some(Tried { subdomain, call, .. })) = walker.next(&trace.state) {
        let Some(taken) = builder.step(&trace, &call) else { continue };
        walker.took(
            (subdomain, taken.trace.call()?),
            subdomain,
            &taken.response,
            [&trace.state, &taken.trace.state],
        );
        trace = Arc::new(taken.trace);
    }
    stepper.budget.charge_work(stepper.phase, walker.work());
    let part = builder.parts[number % builder.parts.len()];
    let title = format!("walk {}", number + 1);
    Some(Built { title, trace: builder.reveal_part(trace, part), goals: Vec::new() })
}
