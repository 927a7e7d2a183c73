//! Tests that work on large collections.
//!
//! A few elements meet every goal of a spec, but a system keeps them in a heap, a tree or a ring,
//! and faults in those show only with more. So each collection is filled, and then given calls whose
//! arguments meet its elements in ever new ways, with a look at it after each.

mod container;
mod relations;

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Search;
use super::worker::Worker;
use crate::reach::search::weights;
use crate::reach::trace::Trace;
use container::{Container, Table};
use mbtgen_core::interpret::{self, Call, Output, Response};
use mbtgen_core::model::{Decomposition, Name, OperationId, Value};
use relations::Relations;

/// A collection that cannot hold this many has no more to show than the goals do.
const LEAST_CROWD: usize = 4;
/// A collection gets so many steps for each element if every change of state is a change to it.
const STEPS_PER_ELEMENT: usize = 44;
/// Filling stops after so many tries in a row that add nothing.
const FILLING_TRIES: usize = 200;
const CANDIDATES: usize = 40;
/// A walk shows each way of meeting the elements once, and a fault may need more to be so. Where the
/// ways have taken so many tests, a second walk shows them in other states.
const TESTS_FOR_A_SECOND_WALK: usize = 6;
/// A call is worth a step if it is at least this new.
const LEAST_NOVELTY: f64 = 1.0;

#[derive(Clone)]
pub struct Crowd {
    /// That of the collection, or of the class.
    pub name: Name,
    pub calls: Vec<Call>,
}

struct Walk<'l, 'a> {
    worker: &'l mut Worker<'a>,
    container: &'l Container,
    size: usize,
    relations: Relations,
    /// Of the queries that tell most about the collection, those without parameters and those with.
    observers: [Vec<OperationId>; 2],
    observations: usize,
}

impl Search<'_> {
    pub fn crowds(&mut self) -> Vec<Crowd> {
        let stepper = &self.stepper.clone();
        let wanted = self.options.crowd;
        let containers = Container::all(stepper);
        let filled = self.in_workers(&Vec::from_iter(&containers), |worker, container| {
            let trace = fill(worker, container, &stepper.start(), wanted);
            (container.size(stepper.plain, &trace.state), *container, trace)
        });
        let (mut filled, mut seen) = (filled, FxHashSet::default());
        filled.sort_by_key(|(size, container, trace)| {
            (std::cmp::Reverse(*size.min(&wanted)), trace.length, container.name.clone())
        });
        // What the same operations fill is mostly one thing, seen from two ends.
        filled.retain(|(size, container, _)| {
            *size >= LEAST_CROWD.min(wanted) && seen.insert(&container.writers)
        });
        filled.truncate(2 + stepper.plain.operations.len().div_ceil(12));
        let tests = self.in_workers(&filled, |worker, (size, container, trace)| {
            let (writers, all) = (container.writers.len(), stepper.catalogue.writers.len());
            let steps = STEPS_PER_ELEMENT * wanted * writers * writers / (all * all);
            let size = *size.min(&wanted);
            let mut tests = Walk::new(worker, container, size, trace).tests(trace, steps);
            if tests.len() >= TESTS_FOR_A_SECOND_WALK {
                tests.extend(Walk::new(worker, container, size, trace).tests(trace, steps));
            }
            let tests = tests.into_iter();
            Vec::from_iter(tests.map(|calls| Crowd { name: container.name.clone(), calls }))
        });
        tests.into_iter().flatten().collect()
    }
}

/// Goes on until the collection has this size, or will grow no more.
fn fill(
    worker: &mut Worker<'_>,
    container: &Container,
    from: &Arc<Trace>,
    size: usize,
) -> Arc<Trace> {
    let (model, catalogue) = (worker.stepper.plain, worker.stepper.catalogue);
    let size_at = |trace: &Trace| container.size(model, &trace.state);
    let (mut trace, mut tries, mut fillers) = (from.clone(), 0, Vec::new());
    while size_at(&trace) < size && tries < FILLING_TRIES && !worker.is_done() {
        let writers = if !fillers.is_empty() && worker.inputs.chance(weights::FILL_AS_BEFORE) {
            &fillers
        } else {
            &container.writers
        };
        let Some(writer) = worker.inputs.pick(writers).copied() else { break };
        // The longer nothing helps, the more is done to prepare the ground.
        let preparations = worker.inputs.below(1 + (tries / 6).min(4));
        let prepared = (0..preparations).fold(trace.clone(), |trace, _| {
            worker.advance(&trace, &catalogue.operations[writer.0].suppliers).unwrap_or(trace)
        });
        match worker.advance(&prepared, &[writer]).filter(|next| size_at(next) > size_at(&trace)) {
            Some(next) => {
                fillers.extend(next.call().map(|call| call.operation));
                (trace, tries) = (without_idle_steps(worker, &trace, next, &size_at), 0);
            }
            None => tries += 1,
        }
    }
    trace
}

fn without_idle_steps(
    worker: &mut Worker<'_>,
    from: &Arc<Trace>,
    mut end: Arc<Trace>,
    size_at: &dyn Fn(&Trace) -> usize,
) -> Arc<Trace> {
    for index in (0..end.length - from.length - 1).rev() {
        let mut calls = end.calls().split_off(from.length);
        calls.remove(index);
        let shorter = calls.iter().try_fold(from.clone(), |trace, call| worker.take(&trace, call));
        let shorter = shorter.filter(|trace| trace.position.is_some());
        end = shorter.filter(|trace| size_at(trace) >= size_at(&end)).unwrap_or(end);
    }
    end
}

impl<'l, 'a> Walk<'l, 'a> {
    fn new(
        worker: &'l mut Worker<'a>,
        container: &'l Container,
        size: usize,
        full: &Arc<Trace>,
    ) -> Self {
        let (model, relations) = (worker.stepper.plain, Relations::learn(worker, container, full));
        let queries = container.users.iter().copied().filter(|id| model[*id].is_query);
        let shown: Vec<_> = queries.map(|id| (id, telling_call(worker, full, id).0)).collect();
        let most = shown.iter().map(|each| each.1).max().unwrap_or(0);
        let best = shown.iter().filter(|each| each.1 == most).map(|each| each.0);
        let observers = <[Vec<_>; 2]>::from(best.partition(|id| model[*id].parameters.is_empty()));
        Self { worker, container, size, relations, observers, observations: 0 }
    }

    fn tests(&mut self, full: &Arc<Trace>, mut steps: usize) -> Vec<Vec<Call>> {
        let length = crate::pack::READABLE.max(2 * full.length);
        let (mut tests, mut start) = (Vec::new(), full.clone());
        while (tests.is_empty() || steps >= 2 * start.length) && !self.worker.is_done() {
            let end = self.walk(start.clone(), length.min(steps.max(2 * start.length)));
            if end.length == start.length || !end.may_end() {
                break;
            }
            steps = steps.saturating_sub(end.length);
            tests.push(end.calls());
            let model = self.worker.stepper.plain;
            let other = fill(self.worker, self.container, &self.worker.stepper.start(), self.size);
            let is_as_good = self.container.size(model, &other.state) >= self.size
                && other.length <= full.length + 2;
            start = if is_as_good { other } else { full.clone() };
        }
        tests
    }

    fn walk(&mut self, mut trace: Arc<Trace>, length: usize) -> Arc<Trace> {
        let (model, mut is_observed) = (self.worker.stepper.plain, true);
        while trace.length + 3 <= length && !self.worker.is_done() {
            let mut from = trace.clone();
            if self.container.size(model, &from.state) + 1 < self.size {
                from = fill(self.worker, self.container, &from, self.size - 1);
            }
            let Some(next) = self
                .newest_step(&from)
                .filter(|next| next.length + 2 + usize::from(!is_observed) <= length)
            else {
                break;
            };
            // A call that should change nothing may have, and the next change could hide that.
            trace = match next.call().filter(|_| next.has_changed_state && !is_observed) {
                Some(call) => {
                    let observed = self.observed(from);
                    self.worker.take(&observed, call).unwrap_or(next)
                }
                None => next,
            };
            is_observed = trace.has_changed_state;
            trace = if is_observed { self.observed(trace) } else { trace };
        }
        if is_observed { trace } else { self.observed(trace) }
    }

    /// A query with parameters shows only a part, so it never takes the place of one that shows all.
    fn observed(&mut self, trace: Arc<Trace>) -> Arc<Trace> {
        self.observations += 1;
        let kinds =
            1 + usize::from(self.observers[0].is_empty() || self.observations.is_multiple_of(3));
        self.observers[..kinds].iter_mut().fold(trace, |trace, queries| {
            let seen = (0..queries.len()).find_map(|_| {
                queries.rotate_left(1);
                let (_, call) = telling_call(self.worker, &trace, queries[0]);
                self.worker.steer(&trace, call, &|next| !next.is_refused)
            });
            seen.unwrap_or(trace)
        })
    }

    fn newest_step(&mut self, from: &Arc<Trace>) -> Option<Arc<Trace>> {
        let (model, container) = (self.worker.stepper.plain, self.container);
        let (table, mut best) = (Table::of(model, container, &from.state), None);
        // The more parameters a call has, the more ways there are, and the rarer is each.
        let parameters = container.writers.iter().map(|id| model[*id].parameters.len()).max()?;
        for _ in 0..CANDIDATES * parameters.clamp(1, 3) {
            let operations = if self.worker.inputs.chance(weights::WRITE_TO_THE_CROWD) {
                &container.writers
            } else {
                &container.users
            };
            let operation = *self.worker.inputs.pick(operations)?;
            let call = self.worker.propose(from, operation, None);
            let call = self.relations.aimed(&mut self.worker.inputs, call, &table);
            let Some(next) = self.worker.take(from, &call) else { continue };
            let size = container.size(model, &next.state);
            let is_fit = next.position.is_some()
                && !next.is_refused
                && (next.has_changed_state || !call.arguments.is_empty())
                && (self.size.saturating_sub(3).min(table.rows)..=table.rows.max(self.size + 2))
                    .contains(&size);
            if is_fit {
                let features = self.relations.features(&self.worker.inputs, &next, &table, size);
                let (novelty, urgency) = self.relations.weigh(&features);
                if novelty >= LEAST_NOVELTY
                    && best.as_ref().is_none_or(|(best, _, _)| urgency > *best)
                {
                    best = Some((urgency, features, next));
                }
            }
        }
        let (_, features, next) = best?;
        self.relations.note(features);
        Some(next)
    }
}

/// A call of the query, and how much it tells: nothing, a value, or several elements.
fn telling_call(worker: &mut Worker<'_>, from: &Arc<Trace>, query: OperationId) -> (usize, Call) {
    let (model, mut best) = (worker.stepper.plain, (0, worker.propose(from, query, None)));
    for _ in 0..if model[query].parameters.is_empty() { 1 } else { CANDIDATES } {
        let call = worker.propose(from, query, None);
        let step = interpret::step(model, &from.state, &call, Decomposition::None);
        let told = match step.map(|step| step.response) {
            Ok(Response::Accepted(Output { result: Some(result), .. }))
                if !result.is_undefined() =>
            {
                1 + usize::from(longest(&result) > 1)
            }
            _ => 0,
        };
        best = if told > best.0 { (told, call) } else { best };
    }
    best
}

/// The size of the largest collection in the value.
fn longest(value: &Value) -> usize {
    match value {
        Value::Tuple(fields) => fields.iter().map(|field| longest(&field.1)).max().unwrap_or(0),
        other => other.items().len(),
    }
}
