//! Sequences of calls as bytes. Any bytes are some sequence, so a fuzzer may change them freely.
//!
//! A call is its operation, its sender and its inputs. A number or a string starts with a tag, which
//! says that it is small, that it is the same as an earlier one, or that it is spelt out.

use dashu_int::IBig;
use dashu_ratio::RBig;

use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Domain, LiteralId, Model, OperationId, Pick, PickKind, Value};

const FIRST_REPEAT: u8 = 160;
const FIRST_SPELT: u8 = 224;
/// The tag of an Integer past 64 bits, which follows in so many bytes as the next one says.
const LARGE: u8 = 255;
/// The least number that a tag stands for by itself, unless a range starts above it.
const LEAST_SMALL: i8 = -16;
/// A Real is stored as so many times itself.
const REAL_SCALE: u32 = 1_000_000;

pub fn encode(model: &Model, calls: &[Call]) -> Vec<u8> {
    let mut writer = Writer { model, bytes: Vec::new(), earlier: Vec::new() };
    for call in calls {
        let operation = &model[call.operation];
        writer.choice(call.operation.0, model.operations.len());
        if let Some(class) = operation.actor {
            writer.value(&call.sender.map_or(Value::Null, Value::Object), &Domain::Class(class));
        }
        for (parameter, value) in operation.parameters.iter().zip(&call.arguments) {
            writer.value(value, &parameter.domain);
        }
        for (pick, value) in operation.picks.iter().zip(call.picks(model)) {
            if is_stored(pick) {
                writer.value(value, &pick.input.domain);
            }
        }
    }
    writer.bytes
}

/// The picks only tell which later arguments follow them. Those that none can follow are `null`.
pub fn decode(model: &Model, bytes: &[u8]) -> Vec<Call> {
    let mut reader = Reader { model, bytes, earlier: Vec::new() };
    let mut calls = Vec::new();
    while !reader.bytes.is_empty() && !model.operations.is_empty() {
        let id = OperationId(reader.choice(model.operations.len()));
        let operation = &model[id];
        let sender = operation.actor.map(|class| reader.value(&Domain::Class(class)));
        let sender = if let Some(Value::Object(actor)) = sender { Some(actor) } else { None };
        let mut arguments = Vec::new();
        for parameter in &operation.parameters {
            arguments.push(reader.value(&parameter.domain));
        }
        for pick in &operation.picks {
            arguments.push(if is_stored(pick) {
                reader.value(&pick.input.domain)
            } else {
                Value::Null
            });
        }
        calls.push(Call { operation: id, sender, arguments });
    }
    calls
}

fn is_stored(pick: &Pick) -> bool {
    matches!(pick.kind, PickKind::Value | PickKind::Result)
}

fn least_small(domain: &Domain) -> IBig {
    match domain {
        Domain::Range(low, _) => low.clone().max(LEAST_SMALL.into()),
        _ => LEAST_SMALL.into(),
    }
}

/// The earlier values that a tag can stand for, the last first.
fn repeatable(earlier: &[Value], is_text: bool) -> impl Iterator<Item = &Value> {
    let alike = earlier.iter().rev().filter(move |value| value.as_str().is_some() == is_text);
    alike.take((FIRST_SPELT - FIRST_REPEAT).into())
}

struct Writer<'a> {
    model: &'a Model,
    bytes: Vec<u8>,
    earlier: Vec<Value>,
}

impl Writer<'_> {
    fn choice(&mut self, place: usize, count: usize) {
        self.bytes.extend(&place.to_le_bytes()[..width(count)]);
    }

    fn size(&mut self, size: usize) {
        match u8::try_from(size) {
            Ok(small) if small < u8::MAX => self.bytes.push(small),
            _ => self.bytes.extend([u8::MAX, size as u8, (size >> 8) as u8]),
        }
    }

    fn value(&mut self, value: &Value, domain: &Domain) {
        if domain.is_optional() {
            self.bytes.push(u8::from(*value != Value::Null));
        }
        match (domain.bare(), value) {
            (_, Value::Boolean(holds)) => self.bytes.push(u8::from(*holds)),
            (Domain::Enum(id), Value::Literal(literal)) => {
                let all = &self.model[*id].literals;
                self.choice(literal.0 - all.start, all.len());
            }
            (Domain::Class(class), Value::Object(id)) => {
                let actors = Vec::from_iter(self.model.actors(*class));
                self.choice(actors.iter().position(|each| each == id).unwrap_or(0), actors.len());
            }
            (Domain::Real, _) if let Some(number) = value.as_rational() => {
                let scaled = (number * RBig::from(REAL_SCALE)).round();
                self.scalar(&Value::Integer(scaled), &Domain::Integer);
            }
            (bare, Value::Integer(_) | Value::String(_)) => self.scalar(value, bare),
            (Domain::Tuple(_), _)
                if let Some((variants, literal)) = domain.variants().zip(value.variant()) =>
            {
                self.value(&Value::Literal(literal), &Domain::Enum(variants.id));
                let payload = value
                    .field(&self.model[literal].name)
                    .zip(variants.payload(self.model, literal));
                payload.into_iter().for_each(|(payload, domain)| self.value(payload, domain));
            }
            (Domain::Tuple(fields), Value::Tuple(_)) => {
                for (name, domain) in fields.iter() {
                    self.value(value.field(name).unwrap_or(&Value::Null), domain);
                }
            }
            (Domain::Collection(_, element), Value::Collection(_)) => {
                let items = &value.items()[..value.items().len().min(u16::MAX.into())];
                self.size(items.len());
                items.iter().for_each(|item| self.value(item, element));
            }
            _ => {}
        }
    }

    fn scalar(&mut self, value: &Value, domain: &Domain) {
        let back =
            repeatable(&self.earlier, value.as_str().is_some()).position(|each| each == value);
        if let Some(back) = back {
            return self.bytes.push(FIRST_REPEAT + back as u8);
        }
        self.earlier.push(value.clone());
        match value {
            Value::Integer(number) => {
                if let Ok(tag @ ..FIRST_REPEAT) = u8::try_from(number - least_small(domain)) {
                    self.bytes.push(tag);
                } else if let Ok(word) = i64::try_from(number) {
                    self.bytes.push(FIRST_SPELT);
                    self.bytes.extend(word.to_le_bytes());
                } else {
                    self.bytes.push(LARGE);
                    self.counted(&number.to_le_bytes());
                }
            }
            _ => {
                let text = value.as_str().unwrap_or_default().as_bytes();
                if text.len() < SHORT_TEXT.into() {
                    self.bytes.push(text.len() as u8);
                    self.bytes.extend(text);
                } else {
                    self.bytes.push(FIRST_SPELT);
                    self.counted(text);
                }
            }
        }
    }

    fn counted(&mut self, bytes: &[u8]) {
        let bytes = &bytes[..bytes.len().min(u16::MAX.into())];
        self.size(bytes.len());
        self.bytes.extend(bytes);
    }
}

/// The tag of a shorter string is its length.
const SHORT_TEXT: u8 = 16;

/// The bytes that tell so many options apart.
fn width(count: usize) -> usize {
    (count.max(2) - 1).ilog2() as usize / 8 + 1
}

/// Past the end, it reads zeros.
struct Reader<'a> {
    model: &'a Model,
    bytes: &'a [u8],
    earlier: Vec<Value>,
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.bytes.split_at(count.min(self.bytes.len()));
        self.bytes = rest;
        taken
    }

    fn word(&mut self, width: usize) -> u64 {
        self.take(width).iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte))
    }

    fn choice(&mut self, count: usize) -> usize {
        self.word(width(count)) as usize % count.max(1)
    }

    fn size(&mut self) -> usize {
        match self.word(1) as u8 {
            u8::MAX => self.word(2) as usize,
            small => small.into(),
        }
    }

    fn value(&mut self, domain: &Domain) -> Value {
        if domain.is_optional() && self.word(1) == 0 {
            return Value::Null;
        }
        match domain.bare() {
            Domain::Boolean => Value::Boolean(self.choice(2) == 1),
            Domain::Enum(id) => {
                let all = &self.model[*id].literals;
                Value::Literal(LiteralId(all.start + self.choice(all.len())))
            }
            Domain::Class(class) => {
                let actors = Vec::from_iter(self.model.actors(*class));
                actors.get(self.choice(actors.len())).map_or(Value::Null, |id| Value::Object(*id))
            }
            Domain::Real => {
                let scaled = self.scalar(&Domain::Integer).as_rational().unwrap_or_default();
                Value::number(scaled / RBig::from(REAL_SCALE))
            }
            bare @ (Domain::Integer | Domain::String) => self.scalar(bare),
            bare @ Domain::Range(low, high) => {
                let count = high - low + 1u8;
                let number = self.scalar(bare).as_integer().cloned().unwrap_or_default();
                Value::Integer(low + ((number - low) % &count + &count) % count)
            }
            Domain::Tuple(_)
                if let Some(variants) = domain.variants()
                    && let Value::Literal(literal) = self.value(&Domain::Enum(variants.id)) =>
            {
                variants.value(self.model, literal, |payload| self.value(payload))
            }
            Domain::Tuple(fields) => {
                Value::tuple(fields.iter().map(|(name, field)| (name.clone(), self.value(field))))
            }
            Domain::Collection(kind, element) => {
                let mut items = Vec::new();
                for _ in 0..self.size() {
                    if self.bytes.is_empty() {
                        break;
                    }
                    items.push(self.value(element));
                }
                Value::collection(*kind, items)
            }
            Domain::Unknown | Domain::Optional(_) | Domain::Named(_) => Value::Null,
        }
    }

    fn scalar(&mut self, domain: &Domain) -> Value {
        let (tag, is_text) = (self.word(1) as u8, *domain == Domain::String);
        if (FIRST_REPEAT..FIRST_SPELT).contains(&tag) {
            let earlier = Vec::from_iter(repeatable(&self.earlier, is_text));
            if let Some(place) = usize::from(tag - FIRST_REPEAT).checked_rem(earlier.len()) {
                return earlier[place].clone();
            }
        }
        let value = match (tag, is_text) {
            (..FIRST_SPELT, true) => {
                Value::string(String::from_utf8_lossy(self.take((tag % SHORT_TEXT).into())))
            }
            (_, true) => {
                let length = self.size();
                Value::string(String::from_utf8_lossy(self.take(length)))
            }
            (..FIRST_SPELT, false) => Value::Integer(least_small(domain) + tag),
            (LARGE, false) => {
                let length = self.size();
                Value::Integer(IBig::from_le_bytes(self.take(length)))
            }
            (_, false) => Value::integer(self.word(8) as i64),
        };
        self.earlier.push(value.clone());
        value
    }
}
