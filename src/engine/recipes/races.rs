//! `cover: races`: two calls at once, in a state where they bear on each other, and then what shows their effect.
//!
//! Two kinds of pairs are sought. One is any two paths of which one writes what the other reads or writes. The other is
//! a call that turns a decision of another, as the last free seat does. The search has been to each such border
//! already, so the last steps of its witnesses are tried against each other.

use std::sync::Arc;

use indexmap::IndexMap;

use super::builder::{Builder, FEW};
use super::reveal::{scalars_of, twins_of};
use crate::goals::describe;
use crate::pack::Plan;
use crate::reach::catalogue::PathId;
use crate::reach::trace::{Stepper, Trace};
use mbtgen_core::interpret::{self, Call, Response, Step};
use mbtgen_core::model::{DecisionPath, Decomposition, Model, OperationId, State};
use mbtgen_core::options::Options;
use mbtgen_core::source::Span;
use mbtgen_suite::race::Race;

/// So many calls of the second path are tried against each of the first.
const TRIES: usize = 12;
/// Of the steps that end a witness, so many are tried against the change before them.
const LAST_STEPS: usize = 2;

#[derive(Default)]
pub struct Races {
    /// Each with what it does.
    pub tests: Vec<(Plan, String, Span)>,
    /// The pairs of paths for which no state was found in which both can be taken.
    pub unreached: Vec<(String, Span)>,
    /// How many there was no room or no budget for.
    pub trimmed: usize,
}

/// Pairs of one shape are taken to test the same.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    /// For each call: its operation, whether it changes anything, and its decisions when it comes first and second.
    sides: [(OperationId, bool, [DecisionPath; 2]); 2],
    does_order_show: bool,
}

struct Finder<'a> {
    builder: Builder<'a>,
    /// The shortest of each shape: it ends in the two calls.
    found: IndexMap<Shape, Arc<Trace>>,
}

pub fn races<'a>(
    stepper: &'a Stepper<'a>,
    options: Options<'a>,
    examples: impl Iterator<Item = Arc<Trace>>,
    witnesses: &[Vec<Call>],
) -> Races {
    let plans = Vec::from_iter(
        witnesses.iter().map(|calls| Plan { calls: calls.clone(), ..Plan::default() }),
    );
    let mut finder = Finder {
        builder: Builder::new(stepper, options, examples, &plans),
        found: IndexMap::new(),
    };
    let mut races = Races::default();
    witnesses.iter().for_each(|calls| finder.try_the_end_of(calls));
    let (model, paths) = (stepper.plain, &stepper.catalogue.paths);
    let known = Vec::from_iter(
        finder.builder.known_paths().filter(|id| can_race(model, paths[id.0].operation)),
    );
    let disturbs = |a: PathId, b: PathId| {
        paths[a.0].writes.overlaps(&paths[b.0].reads)
            || paths[a.0].writes.overlaps(&paths[b.0].writes)
    };
    for (place, a) in known.iter().copied().enumerate() {
        for b in known[place..].iter().copied().filter(|b| disturbs(a, *b) || disturbs(*b, a)) {
            if finder.builder.is_spent() {
                races.trimmed += 1;
                continue;
            }
            finder.try_after_the_other(a, b);
            finder.try_after_the_other(b, a);
            if !finder.try_paths(a, b) && !finder.try_paths(b, a) {
                let [first, second] = [a, b].map(|path| describe(model, &paths[path.0]));
                races.unreached.push((
                    format!("{first} races with {second}"),
                    model[paths[a.0].operation].span,
                ));
            }
        }
    }
    let Finder { mut builder, found } = finder;
    let mut found = Vec::from_iter(found);
    found.sort_by_key(|(shape, trace)| {
        (!shape.turns_a_decision(), !shape.does_order_show, trace.length)
    });
    let mut room = options.max_steps;
    for (shape, trace) in found {
        let test = (trace.length <= room && !builder.is_spent())
            .then(|| observed(&mut builder, &shape, trace))
            .flatten();
        match test {
            Some(test) => {
                room = room.saturating_sub(test.0.calls.len());
                races.tests.push(test);
            }
            None => races.trimmed += 1,
        }
    }
    races
}

fn can_race(model: &Model, operation: OperationId) -> bool {
    !model.is_elapse(operation) && !model.is_start(operation) && model.internal(operation).is_none()
}

impl Shape {
    fn turns_a_decision(&self) -> bool {
        self.sides.iter().any(|(.., [first, second])| first != second)
    }
}

impl Finder<'_> {
    fn try_the_end_of(&mut self, calls: &[Call]) {
        let Some(mut end) = self.builder.take_all(&self.builder.stepper.start(), calls) else {
            return;
        };
        for _ in 0..LAST_STEPS {
            let Some((before, second)) = end.last.clone() else { return };
            if let Some((lead, first)) = self.builder.without_idle_steps(&before).last.clone() {
                self.try_calls(&lead, &first, &second);
            }
            end = before;
        }
    }

    /// A `purge` has nothing to do until a `submit` has been, though it takes the same path.
    fn try_after_the_other(&mut self, a: PathId, b: PathId) {
        let [first, second] = [a, b].map(|path| self.builder.examples(path)[0].clone());
        if !first.has_changed_state
            && let Some((first, again)) = first.call().zip(second.call())
        {
            self.try_calls(&second, first, again);
        }
    }

    /// Says whether it has found a state in which both can be taken.
    fn try_paths(&mut self, a: PathId, b: PathId) -> bool {
        let (model, mut is_found) = (self.builder.model, false);
        let operation = self.builder.stepper.catalogue.paths[b.0].operation;
        for example in self.builder.examples(a).to_vec() {
            let (lead, Some(first)) = (self.builder.lead_of(&example), example.call()) else {
                continue;
            };
            for round in 0..TRIES {
                let mut second = self.builder.propose(&lead, operation, round);
                // Calls get in each other's way where they name the same thing, so some arguments are made equal.
                let parameters =
                    model[operation].parameters.iter().zip(&mut second.arguments).enumerate();
                for (_, (parameter, argument)) in parameters
                    .filter(|(place, _)| round % 2 == 0 && (round % 4 == 2 || *place == 0))
                {
                    let others = model[first.operation].parameters.iter().zip(&first.arguments);
                    let namesake = others.clone().find(|(other, _)| other.name == parameter.name);
                    let alike = namesake
                        .into_iter()
                        .chain(others)
                        .find(|(other, _)| other.domain == parameter.domain);
                    *argument = alike.map_or(&*argument, |(_, value)| value).clone();
                }
                let taken =
                    self.builder.take(&lead, &second).filter(|trace| trace.paths.contains(&b));
                is_found |= taken
                    .and_then(|trace| trace.call().cloned())
                    .is_some_and(|second| self.try_calls(&lead, first, &second));
            }
            if is_found {
                break;
            }
        }
        is_found
    }

    /// Says whether a test may make both after the lead, in either order.
    fn try_calls(&mut self, lead: &Arc<Trace>, a: &Call, b: &Call) -> bool {
        let model = self.builder.model;
        let in_order = |first, second| {
            let step = step(model, &lead.state, first)?;
            Some([self::step(model, &step.state, second)?, step])
        };
        let (Some([b_second, a_first]), Some([a_second, b_first])) =
            (in_order(a, b), in_order(b, a))
        else {
            return false;
        };
        if a_first.state == lead.state && b_first.state == lead.state
            || ![a, b].iter().all(|call| can_race(model, call.operation))
        {
            return true;
        }
        let does_order_show = a_first.response != a_second.response
            || b_first.response != b_second.response
            || a_second.state != b_second.state;
        let mut shape = Shape {
            sides: [
                (
                    a.operation,
                    a_first.state != lead.state,
                    [a_first.decision_path, a_second.decision_path],
                ),
                (
                    b.operation,
                    b_first.state != lead.state,
                    [b_first.decision_path, b_second.decision_path],
                ),
            ],
            does_order_show,
        };
        if !self.found.contains_key(&shape) {
            shape.sides.reverse();
        }
        if self.found.get(&shape).is_some_and(|known| known.length <= lead.length + 2) {
            return true;
        }
        let trace = self.builder.take_all(lead, &[a.clone(), b.clone()]);
        trace.map(|trace| self.found.insert(shape, trace)).is_some()
    }
}

/// Picks that do not suit this order leave the state as it is.
fn step(model: &Model, state: &State, call: &Call) -> Option<Step> {
    let step = interpret::step(model, state, call, Decomposition::Conditions).ok()?;
    match step.is_dropped {
        true => Some(Step { state: state.clone(), ..step }),
        false => Some(step).filter(|step| step.response != Response::Unassumed),
    }
}

/// Adds the steps that show each part of the state that one of the two calls has changed.
fn observed(
    builder: &mut Builder<'_>,
    shape: &Shape,
    trace: Arc<Trace>,
) -> Option<(Plan, String, Span)> {
    let model = builder.model;
    let both = [trace.parent()?, &trace];
    let [a, b] = [both[0].call()?, both[1].call()?];
    let changed = both
        .iter()
        .filter(|step| step.has_changed_state)
        .flat_map(|step| &step.write)
        .flat_map(|write| write.cells.iter().take(FEW));
    let mut twins = Vec::from_iter(changed.flat_map(|cell| twins_of(model, &trace.state, *cell)));
    // A system that has lost one of the two updates is in one of these states.
    let lead = &both[0].parent()?.state;
    for call in [a, b] {
        let state = step(model, lead, call)?.state;
        let hints = [a, b]
            .iter()
            .flat_map(|call| &call.arguments)
            .flat_map(scalars_of)
            .map(|value| (None, value))
            .collect();
        twins.extend((state != trace.state).then_some(super::reveal::Twin {
            state,
            hints,
            subject: None,
        }));
    }
    let [first, second] = [a, b].map(|call| &model[call.operation].name);
    let (title, span) = (format!("{first} races with {second}"), model[a.operation].span);
    let mut what = format!("`{first}` races with `{second}`");
    let turned = shape
        .sides
        .iter()
        .find_map(|(.., [early, late])| early.iter().zip(late).find(|(a, b)| a != b));
    match turned {
        Some(((decision, _), _)) => {
            what += &format!(", where the order decides `{}`", model[*decision].wording.written)
        }
        None if shape.does_order_show => what += ", where the order shows",
        None => {}
    }
    let race = Race { start: trace.length - 2, clients: vec![1, 1], orders: Vec::new() };
    let end = builder.reveal(trace.clone(), twins);
    let mut calls = Vec::from_iter(end.steps().iter().filter_map(|step| step.call().cloned()));
    calls.truncate(race.safe_length(model, &calls)?);
    if calls.len() == race.end() {
        // What was to show the effect may suit only one of the orders.
        let is_plain = |id: &OperationId| {
            model[*id].is_query
                && model[*id].inputs().next().is_none()
                && model[*id].actor.is_none()
        };
        let queries = model.operation_ids().filter(is_plain).take(FEW);
        calls.extend(queries.map(|operation| Call {
            operation,
            sender: None,
            arguments: Vec::new(),
        }));
        calls.truncate(race.safe_length(model, &calls)?);
    }
    Some((
        Plan { calls, recipe: Some(title.into()), race: Some(race), ..Plan::default() },
        what,
        span,
    ))
}
