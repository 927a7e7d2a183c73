//! The primitives, on concrete values.

use std::mem::discriminant;

use dashu_base::BitTest;
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use super::Excess;
use crate::limits;
use crate::model::{Collection, Kind, Primitive, Value, Why, decimal};
use crate::source::Span;

enum Failure {
    Invalid(Why),
    Past(Excess),
}

impl From<Why> for Failure {
    fn from(why: Why) -> Self {
        Self::Invalid(why)
    }
}

type Applied = Result<Value, Failure>;

#[inline]
pub fn apply(primitive: &Primitive, operands: &[Value], span: Span) -> Result<Value, Excess> {
    use {Primitive as P, Value as V};
    let is_small = |number: &IBig| number.bit_len() < limits::INTEGER_BITS;
    // The commonest cases need none of the checks.
    Ok(V::Boolean(match (primitive, operands) {
        (P::IsUndefined, [a]) => a.is_undefined(),
        (P::IsInvalid, [a]) => a.is_invalid(),
        (P::Not, [V::Boolean(a)]) => !a,
        (P::Equal, [a, b]) if !a.is_invalid() && !b.is_invalid() => a == b,
        (P::AtMost, [V::Integer(a), V::Integer(b)]) => a <= b,
        (P::AtLeast, [V::Integer(a), V::Integer(b)]) => a >= b,
        (P::Add, [V::Integer(a), V::Integer(b)]) if is_small(a) && is_small(b) => {
            return Ok(V::Integer(a + b));
        }
        (P::Subtract, [V::Integer(a), V::Integer(b)]) if is_small(a) && is_small(b) => {
            return Ok(V::Integer(a - b));
        }
        (P::OrEmpty(_), [collection @ V::Collection(_)]) => return Ok(collection.clone()),
        (P::Size, [V::Collection(collection)]) => return Ok(V::integer(collection.items.len())),
        (P::IsEmpty, [V::Collection(collection)]) => collection.items.is_empty(),
        (P::Field(name), [tuple]) if let Some(field) = tuple.field(name) => {
            return Ok(field.clone());
        }
        _ => return checked(primitive, operands, span),
    }))
}

fn checked(primitive: &Primitive, operands: &[Value], span: Span) -> Result<Value, Excess> {
    if let Some(invalid) = operands.iter().find(|operand| operand.is_invalid()) {
        return Ok(invalid.clone());
    }
    match on_valid(primitive, operands) {
        Ok(value) if is_too_large(&value) => {
            Err(if value.as_rational().is_some() { Excess::Integer } else { Excess::Size })
        }
        Ok(value) => Ok(value),
        Err(Failure::Invalid(why)) => Ok(Value::invalid(span, why)),
        Err(Failure::Past(excess)) => Err(excess),
    }
}

/// Roughly the elements or words that applying a primitive has visited.
pub fn cost(primitive: &Primitive, operands: &[Value], result: &Value) -> usize {
    match primitive {
        Primitive::Size | Primitive::IsEmpty | Primitive::First | Primitive::At => 0,
        Primitive::OrEmpty(_) | Primitive::Retag(_) | Primitive::Field(_) => 0,
        Primitive::IsUndefined | Primitive::IsInvalid | Primitive::Tuple(_) => 0,
        Primitive::Slice => size(result) / 2,
        Primitive::Length => size(&operands[0]) / 8,
        // These only copy bytes, or scan them.
        Primitive::Concat | Primitive::Substring | Primitive::Find => {
            operands.iter().chain([result]).map(size).sum::<usize>() / 4
        }
        _ => operands.iter().chain([result]).map(size).sum(),
    }
}

pub fn size(value: &Value) -> usize {
    match value {
        Value::Collection(collection) => collection.items.len(),
        Value::String(text) => text.len() / 8,
        Value::Integer(value) => value.bit_len() / 64,
        Value::Invalid(_)
        | Value::Null
        | Value::Boolean(_)
        | Value::Fraction(_)
        | Value::Literal(_)
        | Value::Object(_)
        | Value::Tuple(_) => 0,
    }
}

/// What is left of the room once all that is inside the value has taken its share, if it fits.
pub fn room_after(room: usize, value: &Value) -> Option<usize> {
    let room = room.checked_sub(size(value))?;
    match value {
        Value::Collection(collection) => collection.items.iter().try_fold(room, room_after),
        Value::Tuple(fields) => {
            fields.iter().try_fold(room, |room, field| room_after(room.checked_sub(1)?, &field.1))
        }
        Value::Invalid(_)
        | Value::Null
        | Value::Boolean(_)
        | Value::Integer(_)
        | Value::Fraction(_)
        | Value::String(_)
        | Value::Literal(_)
        | Value::Object(_) => Some(room),
    }
}

fn is_too_large(value: &Value) -> bool {
    match value {
        Value::Integer(value) => value.bit_len() > limits::INTEGER_BITS,
        Value::Fraction(value) => {
            value.numerator().bit_len().max(value.denominator().bit_len()) > limits::INTEGER_BITS
        }
        Value::String(text) => text.len() > limits::COLLECTION_SIZE,
        Value::Collection(collection) => collection.items.len() > limits::COLLECTION_SIZE,
        Value::Invalid(_)
        | Value::Null
        | Value::Boolean(_)
        | Value::Literal(_)
        | Value::Object(_)
        | Value::Tuple(_) => false,
    }
}

fn on_valid(primitive: &Primitive, operands: &[Value]) -> Applied {
    use Primitive as P;
    use Value::{Boolean, Integer, Null};
    Ok(match (primitive, operands) {
        (P::Xor, [Boolean(a), Boolean(b)]) => Boolean(a != b),
        (P::Not | P::Xor, _) => Null,
        (P::OrEmpty(kind), [Null]) => Value::of_distinct(*kind, []),
        (P::OrEmpty(_), [collection]) => collection.clone(),
        (P::Tuple(names), fields) => {
            Value::Tuple(names.iter().cloned().zip(fields.iter().cloned()).collect())
        }
        (P::Collection(kind), items) => Value::collection(*kind, items.iter().cloned()),
        _ if operands.contains(&Null) => return Err(Why::Null.into()),
        (P::IsLike(sample), [value]) => Boolean(discriminant(sample) == discriminant(value)),
        (P::Field(_), _) => return Err(Why::OtherClass.into()),
        (P::AtMost, [a, b]) | (P::AtLeast, [b, a]) => {
            Boolean(a.compare(b).ok_or(Why::OtherClass)?.is_le())
        }
        (P::Range, [Integer(low), Integer(high)]) => {
            let length = usize::try_from((high - low + 1u8).max(IBig::ZERO)).unwrap_or(usize::MAX);
            if length > limits::COLLECTION_SIZE {
                return Err(Failure::Past(Excess::Size));
            }
            Value::of_distinct(Kind::Sequence, (0..length).map(|offset| Integer(low + offset)))
        }
        (_, [Value::String(text), rest @ ..]) => on_string(primitive, text, rest)?,
        (_, [Value::Collection(_), ..]) => on_collection(primitive, operands)?,
        _ => on_numbers(primitive, operands)?,
    })
}

fn on_numbers(primitive: &Primitive, operands: &[Value]) -> Applied {
    use Primitive as P;
    use Value::Integer;
    let number = |index: usize| operands[index].as_rational().ok_or(Why::OtherClass);
    Ok(match (primitive, operands) {
        (P::Divide | P::Quotient | P::Remainder, [_, Integer(divisor)]) if divisor.is_zero() => {
            return Err(Why::DivisionByZero.into());
        }
        (P::Add, [Integer(a), Integer(b)]) => Integer(a + b),
        (P::Subtract, [Integer(a), Integer(b)]) => Integer(a - b),
        (P::Multiply, [Integer(a), Integer(b)]) => Integer(a * b),
        (P::Quotient, [Integer(a), Integer(b)]) => Integer(a / b),
        (P::Remainder, [Integer(a), Integer(b)]) => Integer(a % b),
        (P::BitAnd | P::PowerOfTwo, _)
            if operands.iter().any(|each| each.as_integer() < Some(&IBig::ZERO)) =>
        {
            return Err(Why::Negative.into());
        }
        (P::BitAnd, [Integer(a), Integer(b)]) => Integer(a & b),
        (P::PowerOfTwo, [Integer(exponent)]) => match usize::try_from(exponent) {
            Ok(exponent) if exponent < limits::INTEGER_BITS => Integer(IBig::ONE << exponent),
            _ => return Err(Failure::Past(Excess::Integer)),
        },
        (P::ShowInteger, [Integer(a)]) => Value::string(a.to_string()),
        (P::Add, _) => Value::number(number(0)? + number(1)?),
        (P::Subtract, _) => Value::number(number(0)? - number(1)?),
        (P::Multiply, _) => Value::number(number(0)? * number(1)?),
        (P::Divide, _) => Value::number(number(0)? / number(1)?),
        (P::Floor, _) => Integer(number(0)?.floor()),
        (P::ShowReal, _) => Value::string(show_real(&number(0)?)),
        _ => return Err(Why::OtherClass.into()),
    })
}

/// Exact if the number has a decimal form, and else as near as binary64 gets.
pub fn show_real(number: &RBig) -> String {
    decimal(number).unwrap_or_else(|| number.to_f64().value().to_string())
}

/// Digits with an optional minus sign and an optional fraction.
pub fn parse_decimal(text: &str) -> Option<RBig> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let are_digits = |part: &str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_digit());
    if !are_digits(whole.strip_prefix('-').unwrap_or(whole)) || !are_digits(fraction) {
        return None;
    }
    let scale = UBig::from(10u8).pow(fraction.len());
    Some(RBig::from_parts(format!("{whole}{fraction}").parse().ok()?, scale))
}

fn on_string(primitive: &Primitive, text: &str, rest: &[Value]) -> Applied {
    use Primitive as P;
    use Value::{Boolean, String};
    Ok(match (primitive, rest) {
        (P::Concat, [String(tail)]) => Value::string([text, tail].concat()),
        (P::Length, []) => Value::integer(text.chars().count()),
        (P::Substring, [first, last]) => {
            let length = text.chars().count();
            let (first, last) = (position(first, length)?, position(last, length)?);
            if first > last {
                return Err(Why::OutOfRange.into());
            }
            let offset = |place: usize| match length == text.len() {
                true => place,
                false => text.char_indices().nth(place).map_or(text.len(), |(at, _)| at),
            };
            Value::string(&text[offset(first)..offset(last + 1)])
        }
        (P::Find, [String(part)]) => Value::integer(match text.find(&**part) {
            Some(at) if !text.is_empty() => text[..at].chars().count() + 1,
            _ => 0,
        }),
        (P::StartsWith, [String(part)]) => Boolean(text.starts_with(&**part)),
        (P::EndsWith, [String(part)]) => Boolean(text.ends_with(&**part)),
        (P::Matches(regex), []) => Boolean(regex.matcher.is_match(text)),
        (P::ToInteger, []) if text.contains('.') => return Err(Why::NotANumber.into()),
        (P::ToInteger | P::ToReal, []) => {
            Value::number(parse_decimal(text).ok_or(Why::NotANumber)?)
        }
        (P::ToUpperCase, []) => Value::string(text.to_uppercase()),
        (P::ToLowerCase, []) => Value::string(text.to_lowercase()),
        (P::Utf8, []) => Value::of_distinct(Kind::Sequence, text.bytes().map(Value::integer)),
        (P::Characters, []) => {
            Value::of_distinct(Kind::Sequence, text.chars().map(|c| Value::string(c.to_string())))
        }
        _ => return Err(Why::OtherClass.into()),
    })
}

/// The index from 0 of a position from 1.
fn position(position: &Value, length: usize) -> Result<usize, Why> {
    let index = position.as_integer().and_then(|position| usize::try_from(position - 1u8).ok());
    index.filter(|index| *index < length).ok_or(Why::OutOfRange)
}

fn on_collection(primitive: &Primitive, operands: &[Value]) -> Applied {
    use Primitive as P;
    let source = operands[0].as_collection().ok_or(Why::OtherClass)?;
    let items = &source.items;
    Ok(match (primitive, &operands[1..]) {
        (P::Convert(kind), []) => Value::collection(*kind, items.iter().cloned()),
        (P::Retag(kind), []) => Value::Collection(Collection { kind: *kind, items: items.clone() }),
        (P::Join, [more]) => {
            Value::of_distinct(Kind::Sequence, items.iter().chain(more.items()).cloned())
        }
        (P::Flatten, []) if items.contains(&Value::Null) => return Err(Why::Null.into()),
        (P::Flatten, []) => {
            if items.iter().map(|item| item.items().len()).sum::<usize>() > limits::COLLECTION_SIZE
            {
                return Err(Failure::Past(Excess::Size));
            }
            Value::of_distinct(Kind::Sequence, items.iter().flat_map(Value::items).cloned())
        }
        (P::Reverse, []) => Value::of_distinct(source.kind, items.iter().rev().cloned()),
        (P::Size, []) => Value::integer(items.len()),
        (P::IsEmpty, []) => Value::Boolean(items.is_empty()),
        (P::First, []) => items.first().ok_or(Why::NoElement)?.clone(),
        (P::At, [at]) => items[position(at, items.len())?].clone(),
        (P::Slice, [Value::Integer(first), Value::Integer(last)]) => {
            let clamp = |count: IBig| usize::try_from(count.max(IBig::ZERO)).unwrap_or(usize::MAX);
            let end = clamp(last.clone()).min(items.len());
            let start = clamp(first - 1u8).min(end);
            Value::Collection(Collection { kind: source.kind, items: items.sliced(start..end) })
        }
        (P::Sum, []) => items
            .iter()
            .try_fold(Value::integer(0), |sum, item| on_valid(&P::Add, &[sum, item.clone()]))?,
        _ => return Err(Why::OtherClass.into()),
    })
}
