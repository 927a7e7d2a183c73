//! Values as the protocol writes them and as systems do, by the types of the spec.

use dashu_int::IBig;
use serde_json::{Map, json};

use super::template::as_text;
use super::{Fault, Request, Sender, value};
use crate::diagnostic::listed;
use crate::limits;
use crate::suite::format::{Fields, Json, Operation, Signatures, Type};
use crate::suite::json::{excerpt, integer};

/// From here on, binary64 cannot tell neighbouring Integers apart.
const INEXACT: f64 = (1u64 << 53) as f64;

/// The sender and the arguments. An error goes on from the name of the operation.
pub fn call(
    signatures: &Signatures,
    operation: &Operation,
    request: &Request,
) -> Result<(Sender, Json), String> {
    let mut args = request.get("args").and_then(Json::as_object).cloned().unwrap_or_default();
    for (name, expected) in &operation.parameters {
        if !args.contains_key(&**name) && !matches!(expected, Type::Optional { .. }) {
            return Err(format!("lacks the argument `{name}`"));
        }
        args.entry(&**name).or_insert(Json::Null);
    }
    all_for_system(&mut args, &operation.parameters);
    let sender = match (request.get("from").and_then(Json::as_str), &operation.from) {
        (Some(actor), _) if signatures.actors.contains_key(actor) => Some(actor.into()),
        (Some(other), _) => return Err(format!("is from `{other}`, which is no actor")),
        (None, None) => None,
        (None, Some(class)) => {
            let actors: Vec<_> = signatures.actors.iter().filter(|each| each.1 == class).collect();
            let [(lone, _)] = actors[..] else { return Err("lacks its `from`".to_owned()) };
            Some(lone.clone())
        }
    };
    Ok((sender, args.into()))
}

pub fn all_for_system(values: &mut Map<String, Json>, types: &Fields<Type>) {
    for (name, value) in values {
        types.get(&**name).into_iter().for_each(|own| for_system(value, own));
    }
}

/// Systems take an Integer as a number even if it is large, and a Map as an object if they can.
fn for_system(json: &mut Json, own: &Type) {
    match (&mut *json, own) {
        (_, Type::Optional { of }) => for_system(json, of),
        (Json::String(digits), Type::Integer | Type::Range { .. }) => {
            if let Some(number) = digits.parse().ok().and_then(serde_json::Number::from_i128) {
                *json = number.into();
            }
        }
        (Json::Object(values), Type::Tuple { fields, .. }) => all_for_system(values, fields),
        (Json::Array(pairs), Type::Map { key, value }) => {
            for pair in pairs.iter_mut().filter_map(Json::as_array_mut) {
                pair.iter_mut().zip([key, value]).for_each(|(part, own)| for_system(part, own));
            }
            if matches!(
                **key,
                Type::String | Type::Enum { .. } | Type::Integer | Type::Range { .. }
            ) {
                *json = pairs.iter().map(|pair| (as_text(&pair[0]), pair[1].clone())).collect();
            }
        }
        (Json::Array(items), _) if let Some(of) = element(own) => {
            items.iter_mut().for_each(|item| for_system(item, of));
        }
        _ => {}
    }
}

/// That of any collection but a Map.
pub fn element(collection: &Type) -> Option<&Type> {
    match collection {
        Type::Sequence { of } | Type::OrderedSet { of } | Type::Set { of } | Type::Bag { of } => {
            Some(of)
        }
        _ => None,
    }
}

/// Ranges and repeats are left to whoever judges the answer.
pub fn from_system(
    given: Option<&Json>,
    expected: &Type,
    signatures: &Signatures,
) -> Result<Json, Fault> {
    let json = match (given, expected) {
        (None | Some(Json::Null), Type::Optional { .. }) => return Ok(Json::Null),
        (None, _) => return Err(Fault::System("there is no value".to_owned())),
        (Some(json), _) => json,
    };
    let convert = |json: &Json, expected: &Type| from_system(Some(json), expected, signatures);
    let mismatch =
        || Fault::System(format!("{} is not {}", excerpt(json), described(expected, signatures)));
    let is_scalar = json.is_string() || json.is_number() || json.is_boolean();
    let text = if is_scalar { as_text(json) } else { String::new() };
    match (json, expected) {
        (_, Type::Optional { of }) => convert(json, of),
        (_, Type::Boolean) => text.trim().parse().map(Json::Bool).map_err(|_| mismatch()),
        (Json::Number(number), Type::Integer | Type::Range { .. }) if number.is_f64() => {
            match number.as_f64().filter(|whole| whole.fract() == 0.0).ok_or_else(mismatch)? {
                whole if whole.abs() < INEXACT => Ok((whole as i64).into()),
                _ => Err(Fault::Driver(format!("{number} is too large to be read exactly"))),
            }
        }
        (_, Type::Integer | Type::Range { .. }) if text.len() > limits::NUMBER_DIGITS => {
            Err(Fault::Driver(format!("{} is past the limit on digits", excerpt(json))))
        }
        (_, Type::Integer | Type::Range { .. }) => {
            let whole = text.trim().parse::<IBig>().ok().filter(|_| !text.contains('_'));
            whole.map(|whole| integer(&whole)).ok_or_else(mismatch)
        }
        (_, Type::Real) => {
            let number = text.trim().parse().ok().and_then(serde_json::Number::from_f64);
            number.map(Json::Number).ok_or_else(mismatch)
        }
        (_, Type::String) if is_scalar => Ok(text.into()),
        (_, Type::Enum { name }) => {
            let mut literals = signatures.enums.get(name).into_iter().flatten();
            let literal = literals.find(|literal| ***literal == text || ***literal == *text.trim());
            literal.map(|literal| json!(literal)).ok_or_else(mismatch)
        }
        (Json::Object(values), Type::Tuple { fields, .. }) => {
            let fields = fields.iter().map(|(name, expected)| {
                let value = from_system(values.get(&**name), expected, signatures);
                let placed = |why| format!("in the field `{name}`, {why}");
                Ok((name.to_string(), value.map_err(|fault| fault.reworded(placed))?))
            });
            fields.collect()
        }
        (Json::Object(_) | Json::Array(_), Type::Map { key, value }) => {
            let pair = |pair: &Json| match pair.as_array().map(Vec::as_slice) {
                Some([k, v]) => Ok(json!([convert(k, key)?, convert(v, value)?])),
                _ => Err(mismatch()),
            };
            value::items(json.clone())?.iter().map(pair).collect()
        }
        (Json::Array(items), _) if let Some(of) = element(expected) => {
            items.iter().map(|item| convert(item, of)).collect()
        }
        _ => Err(mismatch()),
    }
}

pub fn described(expected: &Type, signatures: &Signatures) -> String {
    match expected {
        Type::Boolean => "a Boolean".to_owned(),
        Type::Integer | Type::Range { .. } => "an Integer".to_owned(),
        Type::Real => "a Real".to_owned(),
        Type::String => "a String".to_owned(),
        Type::Enum { name } => {
            let literals = signatures.enums.get(name).into_iter().flatten();
            listed(&literals.map(|literal| format!("`{literal}`")).collect::<Vec<_>>(), "or")
        }
        Type::Optional { of } => described(of, signatures),
        Type::Map { .. } => "a Map".to_owned(),
        Type::Tuple { .. } => "a Tuple".to_owned(),
        _ => "a collection".to_owned(),
    }
}
