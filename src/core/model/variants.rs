//! Enums with payloads, which the model holds as tuples, so that no evaluator has to know them.
//!
//! A value has a field for its literal, and one for each variant that has a payload. All of those but its own
//! are `null`. With `enum Value { nil, text(s : String) }`:
//!
//! ```text
//! Value::nil          Tuple{$variant = Value::nil, text = null}
//! Value::text('a')    Tuple{$variant = Value::text, text = Tuple{s = 'a'}}
//! ```

use super::{Domain, EnumId, LiteralId, Model, Name, Value};

/// The name of the field that holds the literal.
pub const TAG: &str = "$variant";

/// The type of such an enum.
#[derive(Clone, Copy)]
pub struct Variants<'a> {
    pub id: EnumId,
    fields: &'a [(Name, Domain)],
}

impl Domain {
    pub fn variants(&self) -> Option<Variants<'_>> {
        let Self::Tuple(fields) = self.bare() else { return None };
        fields.iter().find_map(|(name, field)| match field {
            Self::Enum(id) if &**name == TAG => Some(Variants { id: *id, fields }),
            _ => None,
        })
    }
}

impl Value {
    /// The literal of an enum with payloads.
    pub fn variant(&self) -> Option<LiteralId> {
        if let Some(Self::Literal(literal)) = self.field(TAG) { Some(*literal) } else { None }
    }
}

impl<'a> Variants<'a> {
    pub fn literals(self, model: &Model) -> impl Iterator<Item = LiteralId> + use<> {
        model[self.id].literals.clone().map(LiteralId)
    }

    /// It is a Tuple, if the variant has one.
    pub fn payload(self, model: &Model, literal: LiteralId) -> Option<&'a Domain> {
        let (_, payload) = self.fields.iter().find(|(name, _)| *name == model[literal].name)?;
        Some(payload.bare())
    }

    /// The fields of the variant's payload, in the order written.
    pub fn fields_of(self, model: &Model, literal: LiteralId) -> &'a [(Name, Domain)] {
        if let Some(Domain::Tuple(fields)) = self.payload(model, literal) { fields } else { &[] }
    }

    /// `payload` is asked only if the variant has one.
    pub fn value(
        self,
        model: &Model,
        literal: LiteralId,
        payload: impl FnOnce(&'a Domain) -> Value,
    ) -> Value {
        let mut payload = self.payload(model, literal).map(payload);
        Value::tuple(self.fields.iter().map(|(name, _)| {
            let field = match &**name {
                TAG => Value::Literal(literal),
                _ => payload.take_if(|_| *name == model[literal].name).unwrap_or(Value::Null),
            };
            (name.clone(), field)
        }))
    }

    /// Whether the value has the payload of its own variant, and no other.
    pub fn is_well_formed(self, model: &Model, value: &Value) -> bool {
        let Some(literal) = value.variant() else { return false };
        self.fields.iter().filter(|(name, _)| &**name != TAG).all(|(name, _)| {
            (value.field(name) != Some(&Value::Null)) == (*name == model[literal].name)
        })
    }
}
