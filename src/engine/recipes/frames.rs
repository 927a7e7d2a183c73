//! Checks that what must change nothing does not: a query, a refusal, an error, an operation with no post.
//!
//! Such steps follow each writer, and then the state is observed. A `contains` that marks its
//! key as used shows only for a key that is not the newest, so each also gets the oldest element.

use rustc_hash::FxHashSet;

use super::builder::{Builder, FEW};
use super::reveal::{scalars_of, twins_of};
use super::{Built, Job};
use crate::goals::describe;
use crate::reach::catalogue::PathId;
use crate::reach::trace::Trace;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{SYSTEM, SYSTEM_CLASS};

/// So many steps that change nothing follow one writer. The next writer gets the next ones.
const MOST_IDLE_STEPS: usize = 12;

pub fn jobs<'a>(builder: &Builder<'a>) -> Vec<Job<'a>> {
    let (model, paths) = (builder.model, &builder.stepper.catalogue.paths);
    let known = builder.known_paths().filter(|id| !model.is_elapse(paths[id.0].operation));
    let (mut idle, mut writing): (Vec<_>, Vec<_>) =
        known.partition(|id| paths[id.0].writes.is_empty());
    let mut seen = FxHashSet::default();
    writing.retain(|id| seen.insert((paths[id.0].operation, &paths[id.0].writes.attributes)));
    if writing.is_empty() || idle.is_empty() {
        return Vec::new();
    }
    let mut aimed = Vec::<Job<'a>>::new();
    for path in idle.iter().copied() {
        let has_a_subject = !model[paths[path.0].operation].parameters.is_empty();
        if has_a_subject && builder.parts.iter().any(|part| part.is_in(&paths[path.0].reads)) {
            aimed.push(Box::new(move |builder| Vec::from_iter(on_the_oldest(builder, path))));
        }
    }
    let mut following = Vec::<Job<'a>>::new();
    for writer in writing {
        let turn = Vec::from_iter(idle.iter().copied().take(MOST_IDLE_STEPS));
        idle.rotate_left(turn.len());
        following
            .push(Box::new(move |builder| Vec::from_iter(after_writer(builder, writer, &turn))));
    }
    super::in_turns(vec![aimed, following])
}

fn after_writer(builder: &mut Builder<'_>, writer: PathId, idle: &[PathId]) -> Option<Built> {
    let (model, paths) = (builder.model, &builder.stepper.catalogue.paths);
    let lead = builder.rich_lead(writer, FEW)?;
    let written = builder.take_path(&lead, writer, 4 * FEW)?;
    let mut trace = written.clone();
    for path in idle {
        trace = builder
            .take_path(&trace, *path, FEW)
            .filter(|next| !next.has_changed_state)
            .unwrap_or(trace);
    }
    if trace.length == written.length {
        return None;
    }
    let cells = written.write.iter().flat_map(|write| &write.cells).take(FEW);
    let twins = cells.flat_map(|cell| twins_of(model, &trace.state, *cell)).collect();
    let end = builder.reveal(trace.clone(), twins);
    let operation = &model[paths[writer.0].operation];
    let what =
        format!("steps that must change nothing follow {}", describe(model, &paths[writer.0]));
    let title = format!("frames after {}", operation.name);
    (end.length > trace.length).then(|| Built {
        title,
        trace: end,
        goals: vec![(what, operation.span)],
    })
}

fn on_the_oldest(builder: &mut Builder<'_>, path: PathId) -> Option<Built> {
    let (model, taken) = (builder.model, &builder.stepper.catalogue.paths[path.0]);
    let lead = builder.rich_lead(path, FEW)?;
    let read =
        taken.reads.attributes.iter().filter(|id| model[SYSTEM_CLASS].attributes.contains(id));
    let mut oldest =
        read.clone().filter_map(|id| lead.state.field(model, SYSTEM, *id)?.items().first());
    let named = scalars_of(oldest.next()?);
    let mut aim = |builder: &mut Builder<'_>, mut call: Call| {
        let domain = &model[call.operation].parameters[0].domain;
        let suited = Vec::from_iter(named.iter().filter(|value| domain.suits(value, model)));
        // A key stands before its value.
        if let Some(value) = suited.get(builder.draws.inputs.mostly_low(suited.len()) / 2) {
            call.arguments[0] = (*value).clone();
        }
        call
    };
    let is_idle = |trace: &Trace| trace.paths.contains(&path) && !trace.has_changed_state;
    let trace = builder
        .find_with(&lead, (taken.operation, 2 * FEW), &mut aim, &mut |step| is_idle(&step.trace))?;
    let twins =
        read.take(FEW).flat_map(|id| twins_of(model, &trace.state, (SYSTEM, Some(*id)))).collect();
    let end = builder.reveal(trace.clone(), twins);
    let operation = &model[taken.operation];
    let what = format!("{} changes nothing of the oldest element", describe(model, taken));
    let title = format!("frames of {}", operation.name);
    (end.length > trace.length).then(|| Built {
        title,
        trace: end,
        goals: vec![(what, operation.span)],
    })
}
