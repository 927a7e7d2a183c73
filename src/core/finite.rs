//! Lists all values of a finite type, and all calls over them.

use crate::interpret::{Call, Step};
use crate::model::{Domain, LiteralId, Model, OperationId, Pick, Value};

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
