//! Values and types in the notation of the spec, so that what is printed can be read back.

use dashu_base::{Abs, UnsignedAbs};
use dashu_int::UBig;
use dashu_ratio::RBig;

use super::{Domain, Kind, Model, ObjectId, State, Value};
use crate::lexer::is_identifier;

/// A name as a spec writes it.
pub fn spelled(name: &str) -> String {
    if is_identifier(name) { name.to_owned() } else { format!("_{}", quoted(name)) }
}

/// An operation of a class is written `List::push`.
pub fn spelled_operation(name: &str) -> String {
    match name.split_once("::") {
        Some((class, own)) => format!("{}::{}", spelled(class), spelled(own)),
        None => spelled(name),
    }
}

pub fn quoted(text: &str) -> String {
    let mut quoted = String::from("'");
    for c in text.chars() {
        match c {
            '"' => quoted.push(c),
            // This also escapes what is invisible or changes the direction of text.
            _ => quoted.extend(c.escape_debug()),
        }
    }
    quoted + "'"
}

/// The exact decimal form with a digit after the dot, if the number has one.
pub fn decimal(number: &RBig) -> Option<String> {
    let mut denominator = number.denominator().clone();
    let twos = denominator.remove(&UBig::from(2u8)).unwrap_or(0);
    let fives = denominator.remove(&UBig::from(5u8)).unwrap_or(0);
    if denominator != UBig::ONE {
        return None;
    }
    let places = twos.max(fives).max(1);
    let scaled = (number.clone().abs() * RBig::from(UBig::from(10u8).pow(places))).trunc();
    let digits = scaled.unsigned_abs().to_string();
    let digits = "0".repeat((places + 1).saturating_sub(digits.len())) + &digits;
    let (whole, fraction) = digits.split_at(digits.len() - places);
    Some(format!("{}{whole}.{fraction}", if *number < RBig::ZERO { "-" } else { "" }))
}

impl Model {
    pub fn show(&self, value: &Value) -> String {
        self.show_in(value, &Domain::Unknown, &self.initial)
    }

    /// The domain tells a whole Real from an Integer, and gives the order of a tuple's fields.
    pub fn show_in(&self, value: &Value, domain: &Domain, state: &State) -> String {
        let domain = domain.bare();
        let joined = |parts: Vec<String>| parts.join(", ");
        match value {
            Value::Invalid(_) => "invalid".to_owned(),
            Value::Null => "null".to_owned(),
            Value::Boolean(value) => value.to_string(),
            Value::Integer(value) if *domain == Domain::Real => format!("{value}.0"),
            Value::Integer(value) => value.to_string(),
            Value::Fraction(value) => decimal(value)
                .unwrap_or_else(|| format!("{} / {}", value.numerator(), value.denominator())),
            Value::String(text) => quoted(text),
            Value::Literal(id) => {
                format!("{}::{}", spelled(&self[self[*id].owner].name), spelled(&self[*id].name))
            }
            Value::Object(id) => self.show_object(*id, state),
            Value::Tuple(_) if let Some(literal) = value.variant() => {
                let start = self.show(&Value::Literal(literal));
                let Some(payload) = value.field(&self[literal].name) else { return start };
                let fields = self[literal].fields.iter().filter_map(|name| payload.field(name));
                let types = domain.variants().map_or(&[][..], |all| all.fields_of(self, literal));
                let fields = fields.enumerate().map(|(place, field)| {
                    self.show_in(
                        field,
                        types.get(place).map_or(&Domain::Unknown, |each| &each.1),
                        state,
                    )
                });
                format!("{start}({})", joined(fields.collect()))
            }
            Value::Tuple(_) => {
                let fields = self.show_fields(value, domain, state).into_iter();
                let fields = fields.map(|(name, shown)| format!("{} = {shown}", spelled(name)));
                format!("Tuple{{{}}}", joined(fields.collect()))
            }
            Value::Collection(collection) => {
                let element = domain.parts().first().copied().unwrap_or(&Domain::Unknown);
                let items = collection.items.iter().map(|item| match collection.kind {
                    Kind::Map => {
                        let parts = self.show_fields(item, element, state).into_iter();
                        parts.map(|part| part.1).collect::<Vec<_>>().join(" <- ")
                    }
                    _ => self.show_in(item, element, state),
                });
                format!("{}{{{}}}", collection.kind.name(), joined(items.collect()))
            }
        }
    }

    fn show_fields<'a>(
        &self,
        tuple: &'a Value,
        domain: &'a Domain,
        state: &State,
    ) -> Vec<(&'a str, String)> {
        match (tuple, domain) {
            (_, Domain::Tuple(fields)) => fields
                .iter()
                .filter_map(|(name, domain)| {
                    Some((&**name, self.show_in(tuple.field(name)?, domain, state)))
                })
                .collect(),
            (Value::Tuple(fields), _) => fields
                .iter()
                .map(|(name, value)| (&**name, self.show_in(value, &Domain::Unknown, state)))
                .collect(),
            _ => Vec::new(),
        }
    }

    fn show_object(&self, id: ObjectId, state: &State) -> String {
        match (self.object_names.get(id.0), state.object(id)) {
            (Some(name), _) => spelled(name),
            (None, Some(object)) => format!("a new {}", self[object.class].name),
            (None, None) => "a new object".to_owned(),
        }
    }

    pub fn show_domain(&self, domain: &Domain) -> String {
        match domain {
            Domain::Unknown => "OclAny".to_owned(),
            Domain::Boolean => "Boolean".to_owned(),
            Domain::Integer => "Integer".to_owned(),
            Domain::Range(low, high) => format!("{low}..{high}"),
            Domain::Real => "Real".to_owned(),
            Domain::String => "String".to_owned(),
            Domain::Enum(id) => spelled(&self[*id].name),
            Domain::Class(id) => spelled(&self[*id].name),
            Domain::Optional(inner) => format!("{}[0..1]", self.show_domain(inner)),
            Domain::Collection(kind, element) => {
                let parts = if *kind == Kind::Map { element.parts() } else { vec![&**element] };
                let parts: Vec<_> = parts.into_iter().map(|part| self.show_domain(part)).collect();
                format!("{}({})", kind.name(), parts.join(", "))
            }
            Domain::Tuple(_) if let Some(variants) = domain.variants() => {
                spelled(&self[variants.id].name)
            }
            Domain::Tuple(fields) => {
                let fields = fields.iter().map(|(name, field)| {
                    format!("{} : {}", spelled(name), self.show_domain(field))
                });
                format!("Tuple({})", Vec::from_iter(fields).join(", "))
            }
            Domain::Named(named) if matches!(named.meaning, super::Meaning::Handle(handle) if handle.may_be_deleted) =>
            {
                format!("{} or deleted", spelled(&named.name))
            }
            Domain::Named(named) => spelled(&named.name),
        }
    }
}
