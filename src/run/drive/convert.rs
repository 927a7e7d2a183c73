//! Values as the protocol writes them and as systems do, by the types of the spec.

use dashu_int::IBig;
use serde_json::json;

use super::data::{Data, Table};
use super::quote::excerpt;
use super::{Fault, Request, Sender, value};
use mbtgen_core::diagnostic::listed;
use mbtgen_core::limits;
use mbtgen_suite::format::{Fields, Json, Operation, Signatures, Type};
use mbtgen_suite::json::integer;

/// From here on, binary64 cannot tell neighbouring Integers apart.
const INEXACT: f64 = (1u64 << 53) as f64;

/// The sender and the arguments. An error goes on from the name of the operation.
pub fn call(
    signatures: &Signatures,
    operation: &Operation,
    request: &Request,
) -> Result<(Sender, Data), String> {
    let mut args = match request.get("args").map(Data::from) {
        Some(Data::Table(args)) => args,
        _ => Table::new(),
    };
    for (name, expected) in &operation.parameters {
        if !args.contains_key(&**name) && !matches!(expected, Type::Optional { .. }) {
            return Err(format!("lacks the argument `{name}`"));
        }
        args.entry(name.to_string()).or_default();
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
    Ok((sender, Data::Table(args)))
}

pub fn all_for_system(values: &mut Table, types: &Fields<Type>) {
    for (name, value) in values {
        types.get(&**name).into_iter().for_each(|ty| for_system(value, ty));
    }
}

/// Systems take an Integer as a number even if it is large, and a Map as an object if they can.
fn for_system(data: &mut Data, ty: &Type) {
    match (&mut *data, ty) {
        (_, Type::Optional { of }) => for_system(data, of),
        (Data::Text(digits), Type::Integer | Type::Range { .. }) => {
            if let Ok(whole) = digits.parse::<IBig>() {
                *data = Data::Number(whole.to_string());
            }
        }
        (Data::Table(values), Type::Tuple { fields, .. }) => all_for_system(values, fields),
        (Data::Table(only), Type::Variants { variants, .. }) => {
            for (name, payload) in only {
                if let (Some(fields), Data::Table(values)) = (variants.get(&**name), payload) {
                    all_for_system(values, fields);
                }
            }
        }
        (Data::List(pairs), Type::Map { key, value }) => {
            let mut object = Table::new();
            for pair in pairs {
                if let Data::List(parts) = pair
                    && let [k, v] = &mut parts[..]
                {
                    for_system(k, key);
                    for_system(v, value);
                    object.insert(k.text(), v.clone());
                }
            }
            if matches!(
                **key,
                Type::String | Type::Enum { .. } | Type::Integer | Type::Range { .. }
            ) {
                *data = Data::Table(object);
            }
        }
        (Data::List(items), _) if let Some(of) = ty.element() => {
            items.iter_mut().for_each(|item| for_system(item, of));
        }
        _ => {}
    }
}

/// Ranges and repeats are left to whoever judges the answer.
pub fn from_system(
    given: Option<&Data>,
    expected: &Type,
    signatures: &Signatures,
) -> Result<Json, Fault> {
    let data = match (given, expected) {
        (None | Some(Data::Null), Type::Optional { .. }) => return Ok(Json::Null),
        (None, _) => return Err(Fault::System("there is no value".to_owned())),
        (Some(data), _) => data,
    };
    let convert = |data: &Data, expected: &Type| from_system(Some(data), expected, signatures);
    let mismatch =
        || Fault::System(format!("{} is not {}", excerpt(data), described(expected, signatures)));
    let too_large = || Fault::Driver(format!("{} is too large to be read exactly", excerpt(data)));
    let is_scalar = matches!(data, Data::Text(_) | Data::Number(_) | Data::Boolean(_));
    let text = if is_scalar { data.text() } else { String::new() };
    match (data, expected) {
        (_, Type::Optional { of }) => convert(data, of),
        (_, Type::Boolean) => text.trim().parse().map(Json::Bool).map_err(|_| mismatch()),
        (Data::Number(_), Type::Integer | Type::Range { .. }) if text.contains(['.', 'e', 'E']) => {
            match text.parse::<f64>().ok().filter(|_| is_whole(&text)).ok_or_else(mismatch)? {
                whole if whole.abs() < INEXACT => Ok((whole as i64).into()),
                _ => Err(too_large()),
            }
        }
        (_, Type::Integer | Type::Range { .. }) if text.len() > limits::NUMBER_DIGITS => {
            Err(Fault::Driver(format!("{} is past the limit on digits", excerpt(data))))
        }
        (_, Type::Integer | Type::Range { .. }) => {
            let whole = text.trim().parse::<IBig>().ok().filter(|_| !text.contains('_'));
            whole.map(|whole| integer(&whole)).ok_or_else(mismatch)
        }
        (_, Type::Real) => match text.trim().parse::<f64>() {
            Ok(real) if real.is_finite() => Ok(real.into()),
            // It is no word, such as `NaN` or `inf`.
            Ok(_) if text.contains(|each: char| each.is_ascii_digit()) => Err(too_large()),
            _ => Err(mismatch()),
        },
        (_, Type::String) if is_scalar => Ok(text.into()),
        (_, Type::Enum { name }) => {
            let mut literals = signatures.enums.get(name).into_iter().flatten();
            let literal = literals.find(|literal| ***literal == text || ***literal == *text.trim());
            literal.map(|literal| json!(literal)).ok_or_else(mismatch)
        }
        (Data::Text(handle), Type::Handle { .. }) => Ok(handle.as_str().into()),
        (Data::Number(_), Type::Handle { .. }) => convert(data, &Type::Integer),
        (Data::Text(name), Type::Variants { variants, .. })
            if variants.get(name.trim()).is_some_and(Fields::is_empty) =>
        {
            Ok(name.trim().into())
        }
        (Data::Table(only), Type::Variants { variants, .. })
            if only.len() == 1
                && let Some((name, payload)) = only.first()
                && let Some(fields) = variants.get(&**name).filter(|fields| !fields.is_empty()) =>
        {
            Ok(
                json!({ name: convert(payload, &Type::Tuple { name: None, fields: fields.clone() })? }),
            )
        }
        (Data::Table(values), Type::Tuple { fields, .. }) => {
            let fields = fields.iter().map(|(name, expected)| {
                let value = from_system(values.get(&**name), expected, signatures);
                let placed = |why| format!("in the field `{name}`, {why}");
                Ok((name.to_string(), value.map_err(|fault| fault.reworded(placed))?))
            });
            fields.collect()
        }
        (Data::Table(_) | Data::List(_), Type::Map { key, value }) => {
            let pair = |pair: &Data| match pair {
                Data::List(parts) if let [k, v] = &parts[..] => {
                    Ok(json!([convert(k, key)?, convert(v, value)?]))
                }
                _ => Err(mismatch()),
            };
            value::items(data.clone())?.iter().map(pair).collect()
        }
        (Data::List(items), _) if let Some(of) = expected.element() => {
            items.iter().map(|item| convert(item, of)).collect()
        }
        _ => Err(mismatch()),
    }
}

/// Looks at the digits of a JSON number, since binary64 rounds a small fraction away.
fn is_whole(number: &str) -> bool {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let Some(last) = digits.rfind(|digit| matches!(digit, '1'..='9')) else { return true };
    let point = exponent.parse::<f64>().map(|shift| whole.len() as f64 + shift);
    point.is_ok_and(|point| (last as f64) < point)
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
        Type::Variants { name, .. } => format!("a variant of `{name}`"),
        Type::Handle { class } => format!("a handle of `{class}`"),
        Type::Tuple { .. } => "a Tuple".to_owned(),
        Type::Sequence { .. } | Type::OrderedSet { .. } | Type::Set { .. } | Type::Bag { .. } => {
            "a collection".to_owned()
        }
    }
}
