//! Static types. Ranges, optionality and the names of types are erased: those hold or fail at run
//! time, as faults of the spec.

use std::sync::Arc;

use mbtgen_core::model::{ClassId, Domain, EnumId, Kind, Model, Name};

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// Has an error that has been reported.
    Unknown,
    /// Of `null`, `invalid`, and the elements of an empty collection.
    Void,
    /// Of the elements of a mixed collection, which only `eval` allows.
    Any,
    Boolean,
    Integer,
    Real,
    String,
    Enum(EnumId),
    Class(ClassId),
    /// The fields are sorted by name.
    Tuple(Arc<[(Name, Type)]>),
    Collection(Kind, Arc<Type>),
}

impl Type {
    pub fn of(domain: &Domain) -> Self {
        match domain {
            Domain::Unknown => Self::Unknown,
            Domain::Boolean => Self::Boolean,
            Domain::Integer | Domain::Range(..) => Self::Integer,
            Domain::Real => Self::Real,
            Domain::String => Self::String,
            Domain::Enum(id) => Self::Enum(*id),
            Domain::Class(id) => Self::Class(*id),
            Domain::Optional(inner) => Self::of(inner),
            Domain::Named(named) => Self::of(&named.base),
            Domain::Collection(kind, element) => Self::collection(*kind, Self::of(element)),
            Domain::Tuple(fields) => {
                Self::tuple(fields.iter().map(|(name, domain)| (name.clone(), Self::of(domain))))
            }
        }
    }

    pub fn domain(&self) -> Domain {
        match self {
            Self::Unknown | Self::Void | Self::Any => Domain::Unknown,
            Self::Boolean => Domain::Boolean,
            Self::Integer => Domain::Integer,
            Self::Real => Domain::Real,
            Self::String => Domain::String,
            Self::Enum(id) => Domain::Enum(*id),
            Self::Class(id) => Domain::Class(*id),
            Self::Collection(kind, element) => Domain::Collection(*kind, element.domain().into()),
            Self::Tuple(fields) => {
                Domain::Tuple(fields.iter().map(|(name, ty)| (name.clone(), ty.domain())).collect())
            }
        }
    }

    pub fn collection(kind: Kind, element: Self) -> Self {
        Self::Collection(kind, element.into())
    }

    pub fn tuple(fields: impl IntoIterator<Item = (Name, Self)>) -> Self {
        let mut fields: Vec<_> = fields.into_iter().collect();
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        Self::Tuple(fields.into())
    }

    pub fn entry(key: Self, value: Self) -> Self {
        Self::tuple([("key".into(), key), ("value".into(), value)])
    }

    /// Whether it suits every use.
    pub fn is_bottom(&self) -> bool {
        matches!(self, Self::Unknown | Self::Void)
    }

    /// What is left of the room once each of its parts has taken one, if they fit.
    pub fn room_after(&self, room: usize) -> Option<usize> {
        let room = room.checked_sub(1)?;
        match self {
            Self::Collection(_, element) => element.room_after(room),
            Self::Tuple(fields) => {
                fields.iter().try_fold(room, |room, field| field.1.room_after(room))
            }
            _ => Some(room),
        }
    }

    /// The enum, if this is the type of one with payloads.
    pub fn variants(&self) -> Option<EnumId> {
        match self {
            Self::Tuple(_) if let Some(Self::Enum(id)) = self.field(mbtgen_core::model::TAG) => {
                Some(id)
            }
            _ => None,
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Integer | Self::Real) || self.is_bottom()
    }

    pub fn kind(&self) -> Option<Kind> {
        if let Self::Collection(kind, _) = self { Some(*kind) } else { None }
    }

    pub fn element(&self) -> Self {
        match self {
            Self::Collection(_, element) => (**element).clone(),
            other => other.clone(),
        }
    }

    pub fn field(&self, name: &str) -> Option<Self> {
        match self {
            Self::Tuple(fields) => {
                fields.iter().find(|field| &*field.0 == name).map(|field| field.1.clone())
            }
            bottom if bottom.is_bottom() => Some(bottom.clone()),
            _ => None,
        }
    }

    pub fn conforms_to(&self, wanted: &Self, model: &Model) -> bool {
        match (self, wanted) {
            (Self::Unknown | Self::Void, _) | (_, Self::Unknown | Self::Any) => true,
            (Self::Integer, Self::Real) => true,
            (Self::Class(class), Self::Class(base)) => model.is_kind_of(*class, *base),
            (Self::Collection(a, inner), Self::Collection(b, wanted)) => {
                a == b && inner.conforms_to(wanted, model)
            }
            (Self::Tuple(a), Self::Tuple(b)) => {
                a.len() == b.len()
                    && a.iter()
                        .zip(b.iter())
                        .all(|(a, b)| a.0 == b.0 && a.1.conforms_to(&b.1, model))
            }
            _ => self == wanted,
        }
    }

    /// The narrowest type that both conform to, short of `Any`.
    pub fn join(&self, other: &Self, model: &Model) -> Option<Self> {
        Some(match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            (Self::Void, other) | (other, Self::Void) => other.clone(),
            (Self::Any, _) | (_, Self::Any) => Self::Any,
            (Self::Integer, Self::Real) | (Self::Real, Self::Integer) => Self::Real,
            (Self::Class(a), Self::Class(b)) => {
                Self::Class(model.lineage(*a).find(|base| model.is_kind_of(*b, *base))?)
            }
            (Self::Collection(a, x), Self::Collection(b, y)) if a == b => {
                Self::collection(*a, x.join(y, model)?)
            }
            (Self::Tuple(a), Self::Tuple(b))
                if a.iter().map(|f| &f.0).eq(b.iter().map(|f| &f.0)) =>
            {
                let fields = a
                    .iter()
                    .zip(b.iter())
                    .map(|(a, b)| Some((a.0.clone(), a.1.join(&b.1, model)?)));
                Self::Tuple(fields.collect::<Option<_>>()?)
            }
            (a, b) if a == b => a.clone(),
            _ => return None,
        })
    }

    /// The type's name between backticks.
    pub fn shown(&self, model: &Model) -> String {
        if *self == Self::Void {
            "`null`".to_owned()
        } else {
            format!("`{}`", model.show_domain(&self.domain()))
        }
    }
}

/// Whether an object may be of both classes.
pub fn are_related(model: &Model, a: ClassId, b: ClassId) -> bool {
    model.is_kind_of(a, b) || model.is_kind_of(b, a)
}
