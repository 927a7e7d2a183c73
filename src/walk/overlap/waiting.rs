//! Tells a runner what the system is yet to do in the background, and which query would show it.
//!
//! All of this goes by one explanation of the answers so far. It steers the test, and judges nothing.

use super::background::Living;
use super::situation::{Moves, Situation};
use super::{History, Millis};
use mbtgen_core::assertion::plain_value;
use mbtgen_core::finite::calls_of;
use mbtgen_core::interpret::{self, Call, Response, Step};
use mbtgen_core::model::{
    Action, Decomposition, Domain, MessageId, Model, OperationId, Role, State, Value,
};

/// At most so many actions are supposed in a row, and so many states are looked at that they lead to.
const MOST_SUPPOSED: usize = 64;
/// Of each query, so many calls are tried, with so many values for each parameter.
const MOST_POLLS: usize = 64;
const MOST_VALUES: usize = 12;

pub struct Awaited {
    /// There is none if it is a notification that is awaited.
    identity: Option<Call>,
    /// There is none if it may never happen.
    pub by: Option<Millis>,
    /// Queries that would show it, with the numbers of their handles.
    pub polls: Vec<Call>,
}

impl History<'_> {
    /// Where the system is likely to be by now: it has done what was due, and no more.
    pub(super) fn likely(&self) -> Situation {
        let Some(living) = self.mover.living() else { return self.found.clone() };
        let (mut likely, moves) = (self.by_now(living), &mut Moves::default());
        for _ in 0..MOST_SUPPOSED {
            let overdue = likely
                .background()
                .due
                .iter()
                .filter(|due| due.by < self.now)
                .min_by_key(|due| due.by);
            let after = overdue.and_then(|due| {
                let action = living
                    .actions(&likely, moves)
                    .into_iter()
                    .find(|each| each.identity == due.identity)?;
                living.act(&likely, &action, due.by, moves).ok()?.pop()
            });
            let Some(after) = after else { break };
            likely = after;
        }
        likely
    }

    fn by_now(&self, living: Living<'_, '_>) -> Situation {
        let later = living.advanced(&self.found, self.now, &mut Moves::default());
        later.ok().and_then(|mut all| all.pop()).unwrap_or_else(|| self.found.clone())
    }

    /// The likely one, and some that internal actions lead to from there.
    pub(super) fn likely_ones(&self, living: Living<'_, '_>) -> Vec<Situation> {
        let (mut all, mut next, moves) = (vec![self.likely()], 0, &mut Moves::default());
        while let Some(from) = all.get(next).filter(|_| all.len() < MOST_SUPPOSED).cloned() {
            for action in living.actions(&from, moves) {
                for after in living.act(&from, &action, self.now, moves).unwrap_or_default() {
                    if all.iter().all(|known| known.state() != after.state()) {
                        all.push(after);
                    }
                }
            }
            next += 1;
        }
        all
    }

    /// One step that the model allows for the call by now, with the notifications that it would have to bring.
    pub fn example(&self, call: &Call) -> Option<(Call, Step)> {
        let (model, likely) = (self.mover.model, self.likely());
        let call = self.mover.with_some_picks(likely.with_numbers(model, call)?);
        let mut step = interpret::step(model, likely.state(), &call, Decomposition::Paths).ok()?;
        let overdue = likely
            .background()
            .outbox
            .iter()
            .filter(|posted| posted.by.is_some_and(|by| by < self.now));
        match &mut step.response {
            Response::Accepted(output) => {
                output.messages.extend(overdue.map(|posted| posted.message.clone()))
            }
            Response::Refused(_) => {}
            Response::Unassumed => return None,
        }
        Some((call, step))
    }

    /// There is none if the action is not enabled, as when it has been taken.
    pub fn awaiting(&self, call: &Call) -> Option<Awaited> {
        let (living, likely) = (self.mover.living()?, self.likely());
        let action = living
            .actions(&likely, &mut Moves::default())
            .into_iter()
            .find(|each| each.call == *call)?;
        awaited(living, &likely, action, self.now)
    }

    /// The first thing that has a deadline, that no answer has shown yet, and that a query could.
    pub fn unobserved(&self) -> Option<Awaited> {
        let living = self.mover.living()?;
        let now = self.by_now(living);
        let actions = living.actions(&now, &mut Moves::default()).into_iter();
        let actions = actions.filter_map(|action| awaited(living, &now, action, self.now));
        let posted = now.background().outbox.iter().filter(|posted| posted.by.is_some());
        let posted = posted.take(1).map(|posted| Awaited {
            identity: None,
            by: posted.by,
            polls: polls(living, [&now, &now], &[], true),
        });
        actions
            .chain(posted)
            .filter(|each| each.by.is_some() && !each.polls.is_empty())
            .min_by_key(|each| each.by)
    }

    /// The actions with a deadline that the call would disable. A faulty system may take them all the same.
    pub fn called_off_by(&self, call: &Call) -> Vec<Awaited> {
        let (model, likely) = (self.mover.model, self.likely());
        let (Some(living), Some((_, after))) = (self.mover.living(), self.example(call)) else {
            return Vec::new();
        };
        let is_disabled = |action: &Action| {
            interpret::step(model, &after.state, &action.call, Decomposition::None)
                .is_ok_and(|step| step.response == Response::Unassumed)
        };
        let is_due = |action: &Action| {
            likely.background().due.iter().any(|due| due.identity == action.identity)
        };
        let actions = living.actions(&likely, &mut Moves::default()).into_iter();
        actions
            .filter(|action| is_due(action) && is_disabled(action))
            .filter_map(|action| awaited(living, &likely, action, self.now))
            .collect()
    }

    pub fn has_happened(&self, awaited: &Awaited) -> bool {
        let (Some(living), likely) = (self.mover.living(), self.likely()) else { return true };
        let Some(identity) = &awaited.identity else {
            return self.found.background().outbox.is_empty();
        };
        let mut actions = living.actions(&likely, &mut Moves::default()).into_iter();
        !actions
            .any(|each| each.identity == *identity && self.mover.is_assumed(&likely, &each.call))
    }

    /// The notifications that have been sent, and that no answer has brought.
    pub fn undelivered(&self) -> impl Iterator<Item = MessageId> {
        self.found.background().outbox.iter().map(|posted| posted.message.message)
    }
}

fn awaited(
    living: Living<'_, '_>,
    from: &Situation,
    action: Action,
    now: Millis,
) -> Option<Awaited> {
    let after = living.act(from, &action, now, &mut Moves::default()).ok()?.pop()?;
    let sends = after.background().outbox.len() > from.background().outbox.len();
    let due = from.background().due.iter().find(|due| due.identity == action.identity);
    Some(Awaited {
        by: due.map(|due| due.by),
        polls: polls(living, [from, &after], &action.call.arguments, sends),
        identity: Some(action.identity),
    })
}

/// Of each query, a call that tells the two apart. Or else, with `sends`, any that could bring a notification.
fn polls(living: Living<'_, '_>, both: [&Situation; 2], hints: &[Value], sends: bool) -> Vec<Call> {
    let model = living.mover.model;
    let queries =
        model.operation_ids().filter(|id| model[*id].is_query && model[*id].picks.is_empty());
    let (mut telling, mut carrier) = (Vec::new(), None);
    for query in queries {
        for call in likely_calls(model, query, both[0].state(), hints) {
            let answers = both.map(|each| {
                Some(
                    interpret::step(model, each.state(), &call, Decomposition::None).ok()?.response,
                )
            });
            match answers {
                [None | Some(Response::Unassumed), _] | [_, None | Some(Response::Unassumed)] => {}
                [before, after] if before != after => {
                    telling.extend(both[0].with_handles(model, &call));
                    break;
                }
                [_, after] if sends && matches!(after, Some(Response::Accepted(_))) => {
                    carrier = carrier.or_else(|| both[0].with_handles(model, &call));
                }
                _ => {}
            }
        }
    }
    if telling.is_empty() { Vec::from_iter(carrier) } else { telling }
}

/// Calls of the operation whose arguments are among the hints, or in the state.
pub fn likely_calls(
    model: &Model,
    operation: OperationId,
    state: &State,
    hints: &[Value],
) -> Vec<Call> {
    let mut known = indexmap::IndexSet::<Value>::from_iter(hints.iter().cloned());
    for (_, object) in state.objects().filter(|(_, object)| object.alive) {
        let written = model[object.class]
            .attributes
            .iter()
            .zip(&object.fields)
            .filter(|(id, _)| model[**id].role == Role::Written);
        written.for_each(|(_, value)| add_parts(value, &mut known));
    }
    let values = |domain: &Domain| match domain.handle() {
        Some(handle) => model.sendable_handles(handle, state),
        None if domain.has_handles() => Vec::new(),
        None => {
            let suiting = known.iter().filter(|value| domain.suits(value, model)).take(MOST_VALUES);
            suiting.cloned().chain([plain_value(model, domain)]).collect()
        }
    };
    let senders = match model[operation].actor {
        Some(class) => model.actors(class).map(Value::Object).collect(),
        None => vec![Value::Null],
    };
    let choices =
        Vec::from_iter(model[operation].parameters.iter().map(|each| values(&each.domain)));
    calls_of(operation, &senders, &choices, MOST_POLLS)
}

fn add_parts(value: &Value, parts: &mut indexmap::IndexSet<Value>) {
    match value {
        Value::Tuple(fields) => fields.iter().for_each(|(_, field)| add_parts(field, parts)),
        Value::Collection(all) => {
            all.items.iter().take(MOST_VALUES).for_each(|item| add_parts(item, parts))
        }
        Value::Integer(_) | Value::String(_) | Value::Literal(_) => _ = parts.insert(value.clone()),
        _ => {}
    }
}
