//! Where the spec compares two structures, makes them equal by different histories, and unequal in one place.
//!
//! A ring that has wrapped has to equal one that has not. Random steps with only two values to choose from
//! soon make two collections equal, so such sequences are drawn until each writer has stood in one.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::builder::{Builder, FEW};
use super::reveal::{disturbed, twins_of};
use super::{Built, Job};
use crate::reach::trace::Trace;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{
    AttributeId, Domain, Expr, ExprKind, OperationId, Primitive, SYSTEM, State, Value,
};
use mbtgen_walk::draws::Scale;
use mbtgen_walk::growth::Growing;

const WALKS: usize = 2;
const COMPARISONS: usize = 8;
const HISTORIES: usize = 150;
const LONGEST_HISTORY: usize = 8;
const MOST_EQUAL_HISTORIES: usize = 8;

/// One side of a comparison.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Attribute(AttributeId),
    Parameter(usize),
}

pub fn jobs<'a>(builder: &Builder<'a>) -> Vec<Job<'a>> {
    let mut jobs = Vec::<Job<'a>>::new();
    for operation in builder.operations() {
        let declared = &builder.model[operation];
        let mut compared = IndexSet::new();
        for expr in declared.expressions() {
            expr.walk(&mut |part| {
                if let ExprKind::Apply(Primitive::Equal, sides) = &part.kind {
                    let side = |place: usize| side(&sides[place], declared.parameters.len());
                    compared.extend(side(0).zip(side(1)));
                }
            });
        }
        for sides in compared {
            match sides {
                (Side::Attribute(left), Side::Attribute(right)) if left != right => {
                    jobs.push(Box::new(move |builder| {
                        of_attributes(builder, operation, [left, right])
                    }));
                }
                (Side::Attribute(id), Side::Parameter(place))
                | (Side::Parameter(place), Side::Attribute(id)) => {
                    jobs.push(Box::new(move |builder| {
                        Vec::from_iter(of_argument(builder, operation, id, place))
                    }));
                }
                _ => {}
            }
        }
    }
    jobs
}

/// There is none unless it is a collection or a tuple that is named outright.
fn side(expr: &Expr, parameters: usize) -> Option<Side> {
    let is_structure =
        |domain: &Domain| matches!(domain.bare(), Domain::Collection(..) | Domain::Tuple(_));
    expr.written.as_ref().filter(|written| is_structure(&written.domain))?;
    match &expr.kind {
        ExprKind::Attribute(object, id, _) if matches!(object.kind, ExprKind::Named(SYSTEM)) => {
            Some(Side::Attribute(*id))
        }
        ExprKind::Local(slot) if slot.0 < parameters => Some(Side::Parameter(slot.0)),
        _ => None,
    }
}

fn of_attributes(
    builder: &mut Builder<'_>,
    reader: OperationId,
    sides: [AttributeId; 2],
) -> Vec<Built> {
    let model = builder.model;
    let are_equal = |state: &State| {
        let [left, right] = sides.map(|id| state.field(model, SYSTEM, id));
        left == right
            && left
                .is_some_and(|value| !value.items().is_empty() || matches!(value, Value::Tuple(_)))
    };
    let histories = equal_histories(builder, sides, &are_equal);
    let [left, right] = sides.map(|id| &model[id].name);
    let mut ends = IndexMap::new();
    for (writer, trace) in &histories {
        ends.insert(
            format!("`{left}` equals `{right}` after `{}`", model[*writer].name),
            trace.clone(),
        );
    }
    // The fields of the last element that went in are changed one by one.
    for trace in histories.values().take(FEW) {
        let calls = trace.calls();
        let Some(last) = calls.iter().rposition(|call| !call.arguments.is_empty()) else {
            continue;
        };
        for leaf in builder.draws.inputs.leaves(&calls[last]) {
            let is_scalar = !matches!(leaf.value, Value::Tuple(_) | Value::Collection(_));
            let Some(other) = disturbed(model, &leaf.value, leaf.domain).filter(|_| is_scalar)
            else {
                continue;
            };
            let mut changed = calls.clone();
            changed[last] = builder.draws.inputs.with(&calls[last], &leaf, other);
            if let Some(end) = builder
                .take_all(&builder.stepper.start(), &changed)
                .filter(|end| !are_equal(&end.state))
            {
                ends.entry(format!("`{left}` and `{right}` differ only by a `{}`", leaf.name))
                    .or_insert(end);
            }
        }
    }
    let compared = |(what, end): (String, Arc<Trace>)| {
        let trace = builder.find(&end, (reader, FEW), |next| !next.is_refused)?;
        let title = format!("{} {left} against {right}", model[reader].name);
        Some(Built {
            title,
            trace: builder.reveal_step(trace),
            goals: vec![(what, model[reader].span)],
        })
    };
    let mut tests = Vec::from_iter(ends.into_iter().filter_map(compared));
    tests.extend((0..WALKS).filter_map(|_| walk(builder, reader, sides, &are_equal)));
    tests
}

/// Random steps with values that all differ, so that comparing the wrong elements shows. Between them are
/// those that make the two equal at a stroke, as a copy does, and those that keep them so, as a swap does.
fn walk(
    builder: &mut Builder<'_>,
    reader: OperationId,
    sides: [AttributeId; 2],
    are_equal: &dyn Fn(&State) -> bool,
) -> Option<Built> {
    let writers = writers_of(builder, &sides);
    let mut trace =
        builder.fill(builder.stepper.start(), Growing::Attribute(sides[0]), builder.options.crowd);
    // One side is mostly the copy, which few operations write.
    let movers = sides.map(|side| writers_of(builder, &[side])).into_iter().min_by_key(Vec::len)?;
    let (model, mut comparisons) = (builder.model, 0);
    let size =
        |state: &State| sides.map(|id| Growing::Attribute(id).size(model, state)).into_iter().max();
    for _ in 0..COMPARISONS {
        for _ in 0..FEW - 1 {
            let writer = *builder.draws.inputs.pick(&writers)?;
            let least = size(&trace.state).map(|size| size.saturating_sub(1));
            let keeps_most = |next: &Trace| next.has_changed_state && size(&next.state) >= least;
            trace = builder.find(&trace, (writer, 2), keeps_most).unwrap_or(trace);
        }
        let mut others = movers.clone();
        for _ in 0..2 {
            builder.draws.inputs.rng.shuffle(&mut others);
            let Some(equal) = others
                .iter()
                .find_map(|id| builder.find(&trace, (*id, 1), |next| are_equal(&next.state)))
            else {
                break;
            };
            others.retain(|id| equal.call().is_none_or(|call| call.operation != *id));
            trace = builder.find(&equal, (reader, FEW), |next| !next.is_refused)?;
            comparisons += 1;
        }
    }
    let [left, right] = sides.map(|id| &builder.model[id].name);
    let title = format!("{} {left} against {right}", builder.model[reader].name);
    (comparisons > 0).then_some(Built { title, trace, goals: Vec::new() })
}

fn writers_of(builder: &Builder<'_>, sides: &[AttributeId]) -> Vec<OperationId> {
    let summaries = &builder.stepper.catalogue.operations;
    let mut writers = builder.operations();
    writers.retain(|id| sides.iter().any(|side| summaries[id.0].writes.attributes.contains(side)));
    writers
}

/// For each writer: a short sequence in which it changes the state, and that leaves the two equal.
fn equal_histories(
    builder: &mut Builder<'_>,
    sides: [AttributeId; 2],
    are_equal: &dyn Fn(&State) -> bool,
) -> IndexMap<OperationId, Arc<Trace>> {
    let writers = writers_of(builder, &sides);
    let narrow = Scale { spread: 2, elements: 2, reuse: 90, ..Scale::plain(1) };
    let usual = std::mem::replace(&mut builder.draws.scale, narrow);
    let mut histories = IndexMap::new();
    for _ in 0..HISTORIES {
        let mut trace = builder.stepper.start();
        builder.draws.forget();
        for _ in 0..LONGEST_HISTORY {
            let Some(writer) = builder.draws.inputs.pick(&writers).copied() else { break };
            trace =
                builder.find(&trace, (writer, 2), |next| next.has_changed_state).unwrap_or(trace);
            let mut made =
                trace.backwards().filter_map(|step| step.call()).map(|call| call.operation);
            if are_equal(&trace.state)
                && let Some(new) = made.find(|writer| !histories.contains_key(writer))
            {
                histories.insert(new, trace.clone());
            }
        }
        if histories.len() >= writers.len().min(MOST_EQUAL_HISTORIES) {
            break;
        }
    }
    builder.draws.scale = usual;
    histories
}

fn of_argument(
    builder: &mut Builder<'_>,
    reader: OperationId,
    attribute: AttributeId,
    place: usize,
) -> Option<Built> {
    let model = builder.model;
    let lead = builder.rich_lead(*builder.accepted_paths(reader).first()?, FEW)?;
    let lead = builder.fill(lead, Growing::Attribute(attribute), FEW);
    let equal = lead.state.field(model, SYSTEM, attribute)?;
    let twins = twins_of(model, &lead.state, (SYSTEM, Some(attribute)));
    let others = twins.iter().filter_map(|twin| twin.state.field(model, SYSTEM, attribute));
    let mut trace = lead.clone();
    for value in others
        .chain([equal])
        .filter(|value| model[reader].parameters[place].domain.suits(value, model))
    {
        let mut with_it = |_: &mut Builder<'_>, mut call: Call| {
            call.arguments[place] = value.clone();
            call
        };
        trace =
            builder.find_with(&trace, (reader, FEW), &mut with_it, &mut |_| true).unwrap_or(trace);
    }
    let (name, parameter) = (&model[attribute].name, &model[reader].parameters[place].name);
    let what = format!("`{parameter}` equals `{name}`, and differs from it in one place");
    let title = format!("{} {parameter} against {name}", model[reader].name);
    (trace.length > lead.length).then(|| Built {
        title,
        trace,
        goals: vec![(what, model[reader].span)],
    })
}
