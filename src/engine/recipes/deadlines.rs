//! Waits until just before a time that a step has stored, and until that very time.
//!
//! A spec may compare `now` with an expiry in each of several operations. The twin's clock is on the other
//! side of that border, so the test ends in a step whose answer depends on it.

use std::sync::Arc;

use dashu_int::IBig;

use super::builder::Builder;
use super::reveal::{Twin, hints_of, scalars_of};
use super::{Built, Job};
use crate::goals::describe;
use crate::reach::catalogue::PathId;
use crate::reach::trace::Trace;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Role, SYSTEM, Value};

/// So many numbers that a step stores are tried as times.
const MOST_TIMES: usize = 4;

pub fn jobs<'a>(builder: &Builder<'a>) -> Vec<Job<'a>> {
    let (model, paths) = (builder.model, &builder.stepper.catalogue.paths);
    let Some(now) = model.clock.now else { return Vec::new() };
    let may_store_a_time = |id: &PathId| {
        let path = &paths[id.0];
        !model.is_elapse(path.operation)
            && !path.writes.is_empty()
            && path.reads.attributes.contains(&now)
    };
    let job = |path| -> Job<'a> {
        Box::new(move |builder| {
            let stored = builder.examples(path)[0].clone();
            let mut tests = around_deadline(builder, path, stored.clone(), "").unwrap_or_default();
            // On the real clock, two calls in a row store times that the slack does not tell apart.
            if builder.stepper.matcher.rules().is_clock_real
                && let Some(renewed) = repeated_later(builder, &stored)
            {
                tests.extend(
                    around_deadline(builder, path, renewed, " again").into_iter().flatten().take(1),
                );
            }
            tests
        })
    };
    builder.known_paths().filter(may_store_a_time).map(job).collect()
}

fn repeated_later(builder: &mut Builder<'_>, stored: &Arc<Trace>) -> Option<Arc<Trace>> {
    let operation = builder.model.clock.elapse?;
    let arguments =
        [vec![Value::integer(1)], builder.draws.picks(operation, &stored.state)].concat();
    let calls = [Call { operation, sender: None, arguments }, stored.call()?.clone()];
    builder.take_all(stored, &calls).filter(|renewed| renewed.has_changed_state)
}

/// `stored` ends in a step on the path.
fn around_deadline(
    builder: &mut Builder<'_>,
    path: PathId,
    stored: Arc<Trace>,
    again: &str,
) -> Option<Vec<Built>> {
    let (model, taken) = (builder.model, &builder.stepper.catalogue.paths[path.0]);
    let (clock, elapse) = (model.clock.now?, model.clock.elapse?);
    let now = stored.state.field(model, SYSTEM, clock)?.as_integer()?.clone();
    let mut times = Vec::new();
    for (object, attribute) in &stored.write.as_ref()?.cells {
        let Some(attribute) = attribute.filter(|id| model[*id].role == Role::Written) else {
            continue;
        };
        let Some(value) = stored.state.field(model, *object, attribute) else { continue };
        let element = value.items().last().unwrap_or(value);
        let about = if *object == SYSTEM { element } else { &Value::Object(*object) };
        let later = scalars_of(element).into_iter().filter_map(|each| each.as_integer().cloned());
        times.extend(
            later
                .filter(|time| *time > &now + 1u8)
                .map(|time| (time, hints_of(model, &stored.state, about))),
        );
    }
    // An expiry is mostly larger than the ids and counts beside it.
    times.sort_by(|a, b| b.0.cmp(&a.0));
    let operation = &model[taken.operation];
    let mut tests = Vec::new();
    for (time, hints) in times.into_iter().take(MOST_TIMES) {
        // The border lies before or after the time, as the spec has `<` or `<=`.
        for (offset, twin_offset, words) in
            [(-1, 0, "just before"), (0, -1, "at"), (0, 1, "at"), (1, 0, "just after")]
        {
            let wait = Value::Integer(&time + IBig::from(offset) - &now);
            let mut arguments = vec![wait];
            arguments.extend(builder.draws.picks(elapse, &stored.state));
            let Some(waited) =
                builder.take(&stored, &Call { operation: elapse, sender: None, arguments })
            else {
                continue;
            };
            let mut state = waited.state.clone();
            state.object_mut(SYSTEM).fields[model[clock].position] =
                Value::Integer(&time + IBig::from(twin_offset));
            let twin = Twin { state, hints: hints.clone(), subject: None };
            let trace = builder.reveal_by_each_reader(waited.clone(), &twin, clock);
            if trace.length > waited.length {
                let what = format!(
                    "the clock is {words} the time that {} stores{again}",
                    describe(model, taken)
                );
                let title = format!("{words} the time of {}{again}", operation.name);
                tests.push(Built { title, trace, goals: vec![(what, operation.span)] });
            }
        }
        if !tests.is_empty() {
            break;
        }
    }
    Some(tests)
}
