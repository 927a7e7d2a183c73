//! Declared types. Unlike the checker's static types, they keep ranges, optionality and names.

use std::sync::Arc;

use dashu_int::IBig;

use super::{ClassId, DefId, EnumId, Handle, Kind, Model, Name, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Domain {
    /// Stands for a type with an error. A checked model has none.
    Unknown,
    Boolean,
    Integer,
    Range(IBig, IBig),
    Real,
    String,
    Enum(EnumId),
    Class(ClassId),
    Optional(Arc<Domain>),
    /// The element of a Map is a tuple of a `key` and a `value`.
    Collection(Kind, Arc<Domain>),
    /// The fields are in the order written.
    Tuple(Arc<[(Name, Domain)]>),
    Named(Arc<NamedDomain>),
}

#[derive(Debug, PartialEq)]
pub struct NamedDomain {
    pub name: Name,
    pub base: Domain,
    pub predicate: Option<DefId>,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// The spec declares it with `type`.
    Declared,
    /// One of the predeclared ranges, such as `U8`.
    Machine,
    /// An Integer that stands for an object where that crosses the system's boundary.
    Handle(Handle),
}

impl Domain {
    pub fn map(key: Self, value: Self) -> Self {
        let entry = Self::Tuple([("key".into(), key), ("value".into(), value)].into());
        Self::Collection(Kind::Map, entry.into())
    }

    pub fn unnamed(&self) -> &Self {
        if let Self::Named(named) = self { named.base.unnamed() } else { self }
    }

    /// Without names and optionality.
    pub fn bare(&self) -> &Self {
        match self.unnamed() {
            Self::Optional(inner) => inner.bare(),
            other => other,
        }
    }

    pub fn is_optional(&self) -> bool {
        matches!(self.unnamed(), Self::Optional(_))
    }

    /// A domain of this one's sort that also holds what the other has of that sort.
    pub fn widened(&self, other: &Self, model: &Model) -> Self {
        match (self.unnamed(), other.unnamed()) {
            _ if self == other => self.clone(),
            (Self::Optional(_), _) | (_, Self::Optional(_)) => {
                Self::Optional(self.bare().widened(other.bare(), model).into())
            }
            (Self::Range(low, high), Self::Range(other_low, other_high)) => {
                Self::Range(low.min(other_low).clone(), high.max(other_high).clone())
            }
            (Self::Range(..), _) => Self::Integer,
            (Self::Class(class), Self::Class(other)) => {
                let shared = model.lineage(*class).find(|base| model.is_kind_of(*other, *base));
                Self::Class(shared.unwrap_or(*class))
            }
            (Self::Collection(kind, element), Self::Collection(_, other)) => {
                Self::Collection(*kind, element.widened(other, model).into())
            }
            (Self::Tuple(fields), Self::Tuple(others)) => {
                let widened = fields.iter().map(|(name, field)| {
                    let other = others.iter().find(|other| other.0 == *name);
                    (name.clone(), field.widened(other.map_or(field, |other| &other.1), model))
                });
                Self::Tuple(widened.collect())
            }
            (unnamed, _) => unnamed.clone(),
        }
    }

    /// The domains directly inside this one.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Optional(inner) | Self::Collection(_, inner) => vec![inner],
            Self::Tuple(fields) => fields.iter().map(|field| &field.1).collect(),
            Self::Named(named) => vec![&named.base],
            Self::Unknown
            | Self::Boolean
            | Self::Integer
            | Self::Range(..)
            | Self::Real
            | Self::String
            | Self::Enum(_)
            | Self::Class(_) => Vec::new(),
        }
    }

    pub fn contains(&self, wanted: &impl Fn(&Self) -> bool) -> bool {
        wanted(self) || self.parts().into_iter().any(|part| part.contains(wanted))
    }

    /// Whether the value is of this sort. Ranges and predicates are left to `Operation::admits`.
    pub fn suits(&self, value: &Value, model: &Model) -> bool {
        match (self.bare(), value) {
            (_, Value::Null) => self.is_optional(),
            (Self::Boolean, Value::Boolean(_)) | (Self::String, Value::String(_)) => true,
            (Self::Integer | Self::Range(..) | Self::Real, Value::Integer(_))
            | (Self::Real, Value::Fraction(_)) => true,
            (Self::Enum(id), Value::Literal(literal)) => model[*literal].owner == *id,
            (Self::Collection(kind, element), Value::Collection(collection)) => {
                *kind == collection.kind
                    && collection.items.iter().all(|item| element.suits(item, model))
            }
            (Self::Tuple(fields), Value::Tuple(given)) => {
                fields.len() == given.len()
                    && self.variants().is_none_or(|variants| variants.is_well_formed(model, value))
                    && fields.iter().all(|(name, field)| {
                        value.field(name).is_some_and(|value| field.suits(value, model))
                    })
            }
            (
                Self::Unknown
                | Self::Boolean
                | Self::Integer
                | Self::Range(..)
                | Self::Real
                | Self::String
                | Self::Enum(_)
                | Self::Class(_)
                | Self::Optional(_)
                | Self::Collection(..)
                | Self::Tuple(_)
                | Self::Named(_),
                _,
            ) => false,
        }
    }

    /// An upper bound on the number of values, if they are finitely many. It saturates.
    pub fn cardinality(&self, model: &Model) -> Option<usize> {
        Some(match self {
            Self::Unknown | Self::Integer | Self::Real | Self::String => return None,
            Self::Boolean => 2,
            Self::Range(low, high) => usize::try_from(high - low + 1).unwrap_or(usize::MAX),
            Self::Enum(id) => model[*id].literals.len(),
            Self::Class(class) => model.actors(*class).count(),
            Self::Optional(inner) => inner.cardinality(model)?.saturating_add(1),
            Self::Collection(kind, element) if kind.is_unique() => {
                let elements = element.cardinality(model)?;
                let exponent = u32::try_from(elements).unwrap_or(u32::MAX);
                elements.saturating_add(1).saturating_pow(exponent)
            }
            Self::Collection(..) => return None,
            Self::Tuple(_) if let Some(variants) = self.variants() => {
                variants.literals(model).try_fold(0, |sum: usize, literal| {
                    let payload = variants.payload(model, literal);
                    Some(sum.saturating_add(
                        payload.map_or(Some(1), |payload| payload.cardinality(model))?,
                    ))
                })?
            }
            Self::Tuple(fields) => fields.iter().try_fold(1, |product: usize, field| {
                Some(product.saturating_mul(field.1.cardinality(model)?))
            })?,
            Self::Named(named) => named.base.cardinality(model)?,
        })
    }
}
