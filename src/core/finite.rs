//! Lists all values of a finite type, and all calls over them.

use crate::interpret::{self, Call, Step};
use crate::model::{Decomposition, Domain, LiteralId, Model, OperationId, Pick, State, Value};

/// A type with more values than this is not gone through.
const MOST_VALUES: usize = 1_000;

/// There are none if they are too many. Some may yet fail their type's predicate.
pub fn values_of(model: &Model, domain: &Domain) -> Option<Vec<Value>> {
    domain.cardinality(model).filter(|count| *count <= MOST_VALUES)?;
    Some(match domain.unnamed() {
        Domain::Boolean => [false, true].map(Value::Boolean).into(),
        Domain::Range(low, high) => {
            let all = std::iter::successors(Some(low.clone()), |number| Some(number + 1u8));
            all.take_while(|number| number <= high).map(Value::Integer).collect()
        }
        Domain::Enum(id) => {
            model[*id].literals.clone().map(|number| Value::Literal(LiteralId(number))).collect()
        }
        Domain::Class(class) => model.actors(*class).map(Value::Object).collect(),
        Domain::Optional(inner) => [vec![Value::Null], values_of(model, inner)?].concat(),
        Domain::Tuple(_) if let Some(variants) = domain.variants() => {
            let mut all = Vec::new();
            for literal in variants.literals(model) {
                let payloads = match variants.payload(model, literal) {
                    Some(payload) => values_of(model, payload)?,
                    None => vec![Value::Null],
                };
                all.extend(
                    payloads.into_iter().map(|payload| variants.value(model, literal, |_| payload)),
                );
            }
            all
        }
        Domain::Tuple(fields) => {
            let each = fields
                .iter()
                .map(|field| values_of(model, &field.1))
                .collect::<Option<Vec<_>>>()?;
            let named =
                |values| Value::tuple(fields.iter().map(|field| field.0.clone()).zip(values));
            combinations(&each, usize::MAX).into_iter().map(named).collect()
        }
        _ => return None,
    })
}

/// Every call of the operations, unless they are more than so many. `picks_of` gives the values that a
/// pick is to be tried with, and nothing if they are too many.
pub fn all_calls(
    model: &Model,
    operations: impl Iterator<Item = OperationId>,
    picks_of: impl Fn(&Pick) -> Option<Vec<Value>>,
    most: usize,
) -> Option<Vec<Call>> {
    let mut calls = Vec::new();
    for id in operations {
        let senders = match model[id].actor {
            Some(class) => model.actors(class).map(Value::Object).collect(),
            None => vec![Value::Null],
        };
        let arguments = model[id].parameters.iter().map(|each| values_of(model, &each.domain));
        let choices = arguments.chain(model[id].picks.iter().map(&picks_of));
        calls.extend(calls_of(id, &senders, &choices.collect::<Option<Vec<_>>>()?, most + 1));
        if calls.len() > most {
            return None;
        }
    }
    Some(calls)
}

/// At most so many. `choices` has the values of each parameter.
pub fn calls_of(
    operation: OperationId,
    senders: &[Value],
    choices: &[Vec<Value>],
    most: usize,
) -> Vec<Call> {
    let all = combinations(&[&[senders.to_vec()], choices].concat(), most).into_iter();
    let call = |mut arguments: Vec<Value>| {
        let sender = if let Value::Object(id) = arguments.remove(0) { Some(id) } else { None };
        Call { operation, sender, arguments }
    };
    all.map(call).collect()
}

fn combinations(choices: &[Vec<Value>], most: usize) -> Vec<Vec<Value>> {
    choices.iter().fold(vec![Vec::new()], |starts, values| {
        let longer = starts.iter().flat_map(|start| {
            values.iter().map(|value| [start, std::slice::from_ref(value)].concat())
        });
        longer.take(most).collect()
    })
}

/// The values to try a pick with at first. A numbered option gets its values only once a step asks for
/// one, and the orders of actions are too many.
pub fn first_values(model: &Model, pick: &Pick) -> Option<Vec<Value>> {
    if pick.kind.orders_actions() {
        None
    } else if pick.numbers_an_option() {
        Some(vec![Value::Null])
    } else {
        values_of(model, &pick.input.domain)
    }
}

/// The call with each combination of these values for its picks, unless they are more than so many.
pub fn with_every_pick(call: &Call, choices: &[Vec<Value>], most: usize) -> Option<Vec<Call>> {
    let count = choices.iter().try_fold(1, |count: usize, values| count.checked_mul(values.len()));
    count.filter(|count| *count <= most)?;
    let whole =
        |picks: Vec<Value>| Call { arguments: [&call.arguments[..], &picks].concat(), ..*call };
    Some(combinations(choices, most).into_iter().map(whole).collect())
}

/// The steps of those calls whose picks the post allows, each with its picks. There is nothing if that
/// takes more tries than are left, or shows a fault of the spec.
pub fn allowed_steps(
    model: &Model,
    state: &State,
    calls: &[Call],
    tries: &mut usize,
) -> Option<Vec<(Vec<Value>, Step)>> {
    let mut untried = Vec::from_iter(calls.iter().rev().cloned());
    let mut steps = Vec::new();
    while let Some(call) = untried.pop() {
        *tries = tries.checked_sub(1)?;
        let step = interpret::step(model, state, &call, Decomposition::Paths).ok()?;
        untried.extend(with_next_row(model, &call, Some(&step)));
        if !step.is_dropped {
            steps.push((with_a_row(model, &call), step));
        }
    }
    Some(steps)
}

/// The picks of the call, with the first row where the step asked for none.
fn with_a_row(model: &Model, call: &Call) -> Vec<Value> {
    let picks = model[call.operation].picks.iter().zip(call.picks(model));
    let filled = picks.map(|(pick, value)| match value {
        Value::Null if pick.numbers_an_option() => Value::integer(1),
        value => value.clone(),
    });
    filled.collect()
}

/// Numbered options are tried from the first on, until there is no further one.
pub fn with_next_row(model: &Model, call: &Call, step: Option<&Step>) -> Option<Call> {
    let (operation, picks) = (&model[call.operation], call.picks(model));
    let place = operation.picks.iter().position(Pick::numbers_an_option)?;
    let mut moves =
        operation.picks.iter().zip(picks).filter(|(pick, _)| pick.kind.orders_actions());
    let is_missing = step.is_some_and(|step| {
        step.is_dropped && step.last_filter == Some(operation.picks[place].span)
    });
    let next = match (&picks[place], is_missing) {
        _ if moves.any(|(_, value)| *value != Value::Null) => return None,
        (Value::Null, true) => 1.into(),
        (Value::Integer(last), false) => last + 1u8,
        _ => return None,
    };
    let mut call = call.clone();
    call.arguments[operation.parameters.len() + place] = Value::Integer(next);
    Some(call)
}
