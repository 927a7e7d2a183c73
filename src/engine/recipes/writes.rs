//! Shows that a write has been made, where the mutants of the spec leave room for doubt.
//!
//! The spec has one statement with an `if` in its value, and code has one on each branch, so one of them may be
//! missing. The spec deletes an object everywhere at once, and code takes it out of each collection.
//! So on each such path the twin is the state in which one attribute has kept its value.

use std::sync::Arc;

use super::builder::{Builder, FEW};
use super::reveal::{Twin, hints_of};
use super::{Built, Job, in_turns};
use crate::goals::describe;
use crate::reach::catalogue::PathId;
use crate::reach::trace::Trace;
use mbtgen_core::interpret::Cell;
use mbtgen_core::model::{AttributeId, Domain, ExprKind, Model, Post, Role};

/// So many known sequences are tried for one after which the path changes the attribute.
const MOST_LEADS: usize = 40;
/// Of these, so many are tried for one after which the change shows.
const MOST_SHOWINGS: usize = 4;
const MOST_PATHS: usize = 6;

pub fn jobs<'a>(builder: &Builder<'a>) -> Vec<Job<'a>> {
    let (model, paths) = (builder.model, &builder.stepper.catalogue.paths);
    let mut lists = Vec::new();
    for operation in builder.operations() {
        let (mut deletes, mut conditional) = (false, Vec::new());
        model[operation].post.walk(&mut |post| match post {
            Post::Destroy(..) => deletes = true,
            Post::Store(store) => store.value.walk(&mut |part| {
                conditional.extend(matches!(part.kind, ExprKind::If(_)).then_some(store.attribute));
            }),
            _ => {}
        });
        let mut jobs = Vec::<Job<'a>>::new();
        for attribute in model.writes_of(&model[operation].post).attributes {
            let mut writing = builder.accepted_paths(operation);
            writing.retain(|path| paths[path.0].writes.attributes.contains(&attribute));
            let holds_elements = matches!(model[attribute].domain.bare(), Domain::Collection(..));
            let is_doubtful =
                writing.len() > 1 && conditional.contains(&attribute) || deletes && holds_elements;
            if is_doubtful && model[attribute].role == Role::Written {
                jobs.extend(writing.into_iter().take(MOST_PATHS).map(|path| -> Job<'a> {
                    Box::new(move |builder| Vec::from_iter(shown(builder, path, attribute)))
                }));
            }
        }
        lists.push(jobs);
    }
    in_turns(lists)
}

fn shown(builder: &mut Builder<'_>, path: PathId, attribute: AttributeId) -> Option<Built> {
    let (model, paths) = (builder.model, &builder.stepper.catalogue.paths);
    let mut leads =
        Vec::from_iter(builder.examples(path).iter().filter_map(|each| each.parent().cloned()));
    let writers =
        builder.known_paths().filter(|id| paths[id.0].writes.attributes.contains(&attribute));
    leads.extend(in_turns(writers.map(|id| builder.examples(id).to_vec()).collect()));
    leads.truncate(MOST_LEADS);
    leads.sort_by_key(|lead| lead.length);
    let mut showings = 0;
    for lead in leads {
        let lead = builder.without_idle_steps(&lead);
        let changes =
            |next: &Trace| next.paths.contains(&path) && changed_cell(next, attribute).is_some();
        let Some(trace) = builder.find(&lead, (paths[path.0].operation, 2 * FEW), changes) else {
            continue;
        };
        let twin = unwritten(model, &lead, &trace, changed_cell(&trace, attribute)?)?;
        let end = builder.reveal(trace.clone(), vec![twin]);
        if end.length > trace.length {
            let (operation, name) = (&model[paths[path.0].operation], &model[attribute].name);
            let what = format!("{} is seen to change `{name}`", describe(model, &paths[path.0]));
            let title = format!("{} changes {name}", operation.name);
            return Some(Built { title, trace: end, goals: vec![(what, operation.span)] });
        }
        showings += 1;
        if showings == MOST_SHOWINGS {
            break;
        }
    }
    None
}

fn changed_cell(trace: &Trace, attribute: AttributeId) -> Option<Cell> {
    let before = &trace.parent()?.state;
    let mut cells =
        trace.write.iter().filter(|_| trace.has_changed_state).flat_map(|write| &write.cells);
    cells
        .find(|(object, id)| {
            *id == Some(attribute) && before.is_alive(*object) && trace.state.is_alive(*object)
        })
        .copied()
}

/// It also has the objects that the step has deleted, since the old value may name them.
fn unwritten(
    model: &Model,
    before: &Arc<Trace>,
    after: &Trace,
    (object, attribute): Cell,
) -> Option<Twin> {
    let attribute = attribute?;
    let mut state = after.state.clone();
    for (id, old) in
        before.state.objects().filter(|(id, old)| old.alive && !after.state.is_alive(*id))
    {
        *state.object_mut(id) = old.clone();
    }
    let [old, new] =
        [&before.state, &after.state].map(|state| state.field(model, object, attribute));
    let (old, new) = (old?, new?);
    state.object_mut(object).fields[model[attribute].position] = old.clone();
    let gone = old.items().iter().find(|item| !new.items().contains(item));
    let come = new.items().iter().find(|item| !old.items().contains(item));
    let hints = match (gone, come) {
        (None, Some(come)) => hints_of(model, &after.state, come),
        _ => hints_of(model, &before.state, gone.unwrap_or(old)),
    };
    Some(Twin { state, hints, subject: Some((object, Some(attribute))) })
}
