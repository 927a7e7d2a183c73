//! Sends awkward values.
//!
//! Each takes the place of one part of a call that is known to work. What it writes is then observed.
//! A test has one class of values, so a driver that cannot carry them loses no other.

use std::sync::Arc;

use super::builder::{Builder, FEW};
use super::reveal::{Twin, disturbed};
use super::{Built, Job, in_turns};
use crate::reach::catalogue::PathId;
use crate::reach::trace::{Taken, Trace};
use mbtgen_core::inputs::awkward::{self, Class};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Domain, Model, Name, OperationId, Value};

/// So many values of a class are sent though they leave the path, as all wrong passwords do.
const MOST_STRAYS: usize = 2;
/// A class takes at most so many tests, where each value needs the lead anew.
const MOST_TESTS: usize = 2;

/// A number or a string within the arguments of an operation, by the name of its parameter or field.
#[derive(Clone)]
pub struct Place {
    operation: OperationId,
    /// The position of the parameter that holds it.
    pub parameter: usize,
    pub name: Name,
    pub domain: Domain,
}

pub fn jobs<'a>(builder: &Builder<'a>) -> Vec<Job<'a>> {
    let mut operations = builder.operations();
    operations.sort_by_key(|id| builder.model[*id].is_query);
    let mut lists = Vec::new();
    for place in in_turns(operations.into_iter().map(|id| places(builder.model, id)).collect()) {
        let mut classes = awkward::classes(&place.domain);
        // Each place starts with another class, so that trimming leaves some of each.
        let turn = lists.len() % classes.len().max(1);
        classes.rotate_left(turn);
        let job = |class: Class| -> Job<'a> {
            let place = place.clone();
            Box::new(move |builder| {
                let Some(path) = builder.accepted_paths(place.operation).first().copied() else {
                    return Vec::new();
                };
                sending(builder, &place, (path, None), &class, MOST_STRAYS)
            })
        };
        lists.push(classes.into_iter().map(job).collect());
    }
    in_turns(lists)
}

pub fn places(model: &Model, operation: OperationId) -> Vec<Place> {
    let mut places = Vec::new();
    for (parameter, declared) in model[operation].parameters.iter().enumerate() {
        let mut pending = vec![(&declared.name, &declared.domain)];
        while let Some((name, domain)) = pending.pop() {
            match domain.bare() {
                Domain::Tuple(fields) => {
                    pending.extend(fields.iter().rev().map(|(name, field)| (name, field)))
                }
                Domain::Collection(_, element) => pending.push((name, element)),
                _ => places.push(Place {
                    operation,
                    parameter,
                    name: name.clone(),
                    domain: domain.clone(),
                }),
            }
        }
    }
    places
}

/// The tests that send the class's values. They start as the example does, or else as the path's shortest.
pub fn sending(
    builder: &mut Builder<'_>,
    place: &Place,
    (path, example): (PathId, Option<Arc<Trace>>),
    class: &Class,
    mut strays: usize,
) -> Vec<Built> {
    let example = example.unwrap_or_else(|| builder.examples(path)[0].clone());
    let mut lead = builder.lead_of(&example);
    let Some(usual) = example.call() else { return Vec::new() };
    // A position or a count that is cut to 32 bits changes nothing about an empty list.
    let reads = &builder.stepper.catalogue.paths[path.0].reads;
    if !example.has_changed_state
        && builder
            .parts
            .iter()
            .any(|part| part.is_in(reads) && part.size(builder.model, &lead.state) == 0)
    {
        let rich = builder.enrich(lead.clone(), place.operation, FEW - 1);
        lead = if builder.take(&rich, usual).is_some_and(|next| next.paths.contains(&path)) {
            rich
        } else {
            lead
        };
    }
    let mut traces = vec![lead.clone()];
    for value in &class.values {
        let from = traces[traces.len() - 1].clone();
        let stays = |taken: &Taken| taken.trace.paths.contains(&path);
        let mut sent = send(builder, &from, place, (usual, value), &stays);
        if sent.is_none() && from.length > lead.length && traces.len() < MOST_TESTS {
            sent = send(builder, &lead, place, (usual, value), &stays);
            traces.extend(sent.is_some().then(|| lead.clone()));
        }
        if sent.is_none() && strays > 0 {
            sent = send(builder, &from, place, (usual, value), &|_| true);
            strays -= usize::from(sent.is_some());
        }
        if let Some(sent) = sent {
            *traces.last_mut().expect("there is one") = observed(builder, sent, place, value);
        }
    }
    traces.retain(|trace| trace.length > lead.length);
    let operation = &builder.model[place.operation];
    let mut what = Some(format!("`{}` of `{}` takes {}", place.name, operation.name, class.name));
    let title = format!("{} {} {}", operation.name, place.name, class.name);
    let built = |trace| Built {
        title: title.clone(),
        trace,
        goals: Vec::from_iter(what.take().map(|what| (what, operation.span))),
    };
    traces.into_iter().map(built).collect()
}

/// The other arguments are those of the usual call, unless the step is as wished only with new ones.
fn send(
    builder: &mut Builder<'_>,
    from: &Arc<Trace>,
    place: &Place,
    (usual, value): (&Call, &Value),
    is_wished: &dyn Fn(&Taken) -> bool,
) -> Option<Arc<Trace>> {
    for round in 0..2 * FEW {
        let call =
            if round == 0 { usual.clone() } else { builder.propose(from, place.operation, round) };
        let Some(call) = with_value(builder, &call, place, value) else { continue };
        if let Some(taken) = builder.step(from, &call).filter(is_wished) {
            return Some(Arc::new(taken.trace));
        }
    }
    None
}

/// There is none if the call has no such place, as when its collection is empty.
fn with_value(builder: &Builder<'_>, call: &Call, place: &Place, value: &Value) -> Option<Call> {
    let inputs = &builder.draws.inputs;
    let sent = inputs.leaves(&call.without_picks(builder.model));
    let leaf =
        sent.into_iter().rfind(|leaf| *leaf.name == *place.name && *leaf.domain == place.domain)?;
    Some(inputs.with(call, &leaf, value.clone()))
}

/// The twin has had the step with a neighbour of the value, or else has not had it.
fn observed(
    builder: &mut Builder<'_>,
    trace: Arc<Trace>,
    place: &Place,
    value: &Value,
) -> Arc<Trace> {
    let Some((from, call)) = trace.last.as_ref().filter(|_| trace.has_changed_state) else {
        return trace;
    };
    let other = match value.as_integer() {
        // The next number may not fit.
        Some(number) if number.signum() == 1.into() => Some(Value::Integer(number - 1u8)),
        _ => disturbed(builder.model, value, &place.domain),
    };
    let other = other.and_then(|other| with_value(builder, call, place, &other));
    let other =
        other.and_then(|call| builder.take(from, &call)).filter(|other| other.state != trace.state);
    let state = other.as_ref().unwrap_or(from).state.clone();
    let names = builder.model[call.operation].parameters.iter().map(|each| Some(each.name.clone()));
    let mut hints = Vec::from_iter(names.zip(call.arguments.iter().cloned()));
    hints.push((Some(place.name.clone()), value.clone()));
    let end = builder.reveal(trace.clone(), vec![Twin { state, hints, subject: None }]);
    match builder.parts.first().copied() {
        // A capacity may not show at all, and still lay out the collection.
        Some(part)
            if end.length == trace.length && matches!(place.domain.bare(), Domain::Range(..)) =>
        {
            let size = part.size(builder.model, &end.state);
            let filled = builder.fill(end, part, size + 2);
            builder.reveal_part(filled, part)
        }
        _ => end,
    }
}
