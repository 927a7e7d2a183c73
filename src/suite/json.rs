//! Values as JSON, and back. An error is a sentence about the value.

use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use super::format::Json;
use mbtgen_core::diagnostic::listed;
use mbtgen_core::limits;
use mbtgen_core::model::{Domain, Kind, Model, Value};

/// Beyond this, a reader that holds numbers in binary64 would change an Integer.
const LARGEST_NUMBER: u64 = (1 << 53) - 1;

pub fn write(model: &Model, value: &Value, domain: &Domain) -> Result<Json, String> {
    let domain = domain.bare();
    Ok(match value {
        Value::Invalid(_) => return Err("JSON has no `invalid`".to_owned()),
        Value::Null => Json::Null,
        Value::Boolean(value) => (*value).into(),
        Value::Integer(value) if *domain == Domain::Real => real(&value.clone().into())?,
        Value::Integer(value) => integer(value),
        Value::Fraction(value) => real(value)?,
        Value::String(text) => (**text).into(),
        Value::Literal(id) => (*model[*id].name).into(),
        Value::Object(id) => model.object_names.get(id.0).map(|name| &**name).into(),
        Value::Tuple(_) if let Some(literal) = value.variant() => {
            let name = &*model[literal].name;
            match value.field(name).filter(|payload| **payload != Value::Null) {
                Some(payload) => {
                    let ty =
                        domain.variants().and_then(|variants| variants.payload(model, literal));
                    serde_json::json!({ name: write(model, payload, ty.unwrap_or(&Domain::Unknown))? })
                }
                None => name.into(),
            }
        }
        Value::Tuple(fields) => {
            let field =
                |name: &str, value, domain| Ok((name.to_owned(), write(model, value, domain)?));
            let written: Result<_, String> = match domain {
                Domain::Tuple(declared) => declared
                    .iter()
                    .map(|(name, ty)| field(name, value.field(name).unwrap_or(&Value::Null), ty))
                    .collect(),
                _ => {
                    fields.iter().map(|(name, part)| field(name, part, &Domain::Unknown)).collect()
                }
            };
            Json::Object(written?)
        }
        Value::Collection(collection) => {
            let element = domain.parts().first().copied().unwrap_or(&Domain::Unknown);
            let items = collection.items.iter().map(|item| match write(model, item, element)? {
                Json::Object(entry) if collection.kind == Kind::Map => {
                    Ok(entry.into_values().collect())
                }
                item => Ok(item),
            });
            Json::Array(items.collect::<Result<_, String>>()?)
        }
    })
}

pub fn integer(value: &IBig) -> Json {
    match i64::try_from(value) {
        Ok(small) if small.unsigned_abs() <= LARGEST_NUMBER => small.into(),
        _ => value.to_string().into(),
    }
}

pub fn real(value: &RBig) -> Result<Json, String> {
    let nearest = serde_json::Number::from_f64(value.to_f64().value());
    nearest
        .map(Json::Number)
        .ok_or_else(|| "a Real beyond ±1.8e308 does not fit a JSON number".to_owned())
}

/// An Integer is a whole number, or a string of digits.
pub fn whole(json: &Json) -> Option<IBig> {
    match json {
        Json::String(digits) if digits.len() <= limits::NUMBER_DIGITS => {
            let is_plain =
                digits.strip_prefix('-').unwrap_or(digits).bytes().all(|c| c.is_ascii_digit());
            if is_plain { digits.parse().ok() } else { None }
        }
        Json::Number(number) => number.as_i128().map(IBig::from).or_else(|| {
            let exact = number
                .as_f64()
                .filter(|each| each.fract() == 0.0 && each.abs() <= LARGEST_NUMBER as f64);
            exact.map(|whole| IBig::from(whole as i64))
        }),
        _ => None,
    }
}

/// A Real is a number. One of very many digits has been made a string, as such an Integer is.
pub fn approximate(json: &Json) -> Option<f64> {
    let large = whole(json).filter(|whole| i64::try_from(whole).is_err());
    json.as_f64().or(large.map(|whole| whole.to_f64().value()))
}

/// Ranges and predicates are left to the operation that takes the value.
pub fn read(model: &Model, json: &Json, domain: &Domain) -> Result<Value, String> {
    let mismatch = || format!("{} is not of type {}", excerpt(json), model.show_domain(domain));
    Ok(match (json, domain.bare()) {
        (Json::Null, _) if domain.is_optional() => Value::Null,
        (Json::Bool(value), Domain::Boolean) => Value::Boolean(*value),
        (_, Domain::Integer | Domain::Range(..)) if let Some(whole) = whole(json) => {
            Value::Integer(whole)
        }
        (Json::Number(number), Domain::Integer | Domain::Range(..))
            if number.as_f64().is_some_and(|large| large.abs() > LARGEST_NUMBER as f64) =>
        {
            return Err(format!("{number} is not exact: write it as a string of digits"));
        }
        (Json::Number(number), Domain::Real) => {
            Value::number(decimal(number).ok_or_else(mismatch)?)
        }
        (_, Domain::Real) if approximate(json).is_some() => {
            Value::Integer(whole(json).ok_or_else(mismatch)?)
        }
        (Json::String(text), Domain::String) => Value::string(text.as_str()),
        (Json::String(name), Domain::Enum(id)) => {
            Value::Literal(model.literal_named(*id, name).ok_or_else(|| {
                let literals: Vec<_> = model.literals[model[*id].literals.clone()]
                    .iter()
                    .map(|literal| format!("{:?}", literal.name))
                    .collect();
                format!("{}, which is {}", mismatch(), listed(&literals, "or"))
            })?)
        }
        (_, Domain::Tuple(_)) if let Some(variants) = domain.variants() => {
            let (name, payload) = match json {
                Json::String(name) => (name, None),
                Json::Object(only) if only.len() == 1 => only
                    .iter()
                    .map(|(name, payload)| (name, Some(payload)))
                    .next()
                    .ok_or_else(mismatch)?,
                _ => return Err(mismatch()),
            };
            let literal = model.literal_named(variants.id, name).ok_or_else(mismatch)?;
            let payload = match (payload, variants.payload(model, literal)) {
                (Some(payload), Some(domain)) => read(model, payload, domain)?,
                (None, None) => Value::Null,
                _ => return Err(mismatch()),
            };
            variants.value(model, literal, |_| payload)
        }
        (Json::Object(given), Domain::Tuple(fields)) if given.len() == fields.len() => {
            let fields = fields.iter().map(|(name, domain)| {
                Ok((name.clone(), read(model, given.get(&**name).ok_or_else(mismatch)?, domain)?))
            });
            Value::tuple(fields.collect::<Result<Vec<_>, String>>()?)
        }
        (Json::Array(items), Domain::Collection(kind, element)) => {
            let values = items.iter().map(|item| {
                match (kind, item.as_array().map(Vec::as_slice), &element.parts()[..]) {
                    (Kind::Map, Some([key, value]), [keys, values]) => {
                        Ok(Value::entry(read(model, key, keys)?, read(model, value, values)?))
                    }
                    (Kind::Map, ..) => {
                        Err(format!("{} is not a pair of a key and a value", excerpt(item)))
                    }
                    _ => read(model, item, element),
                }
            });
            let collection = Value::collection(*kind, values.collect::<Result<Vec<_>, _>>()?);
            if collection.items().len() < items.len() {
                return Err(format!("{}: it has repeats", mismatch()));
            }
            collection
        }
        (
            _,
            Domain::Unknown
            | Domain::Boolean
            | Domain::Integer
            | Domain::Range(..)
            | Domain::Real
            | Domain::String
            | Domain::Enum(_)
            | Domain::Class(_)
            | Domain::Optional(_)
            | Domain::Collection(..)
            | Domain::Tuple(_)
            | Domain::Named(_),
        ) => return Err(mismatch()),
    })
}

/// The shortest decimal that reads as this number, so that 0.1 is one tenth.
pub fn decimal(number: &serde_json::Number) -> Option<RBig> {
    let text = if number.is_f64() { number.as_f64()?.to_string() } else { number.to_string() };
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    Some(RBig::from_parts(
        format!("{whole}{fraction}").parse().ok()?,
        UBig::from(10u8).pow(fraction.len()),
    ))
}

pub fn excerpt(json: &Json) -> String {
    let text = json.to_string();
    if text.len() <= 80 { text } else { format!("{}…", &text[..text.floor_char_boundary(80)]) }
}
