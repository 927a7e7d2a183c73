//! The types that the values of scripts are given.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    /// Of `null`, and of the elements of `[]`.
    Unknown,
    Boolean,
    Integer,
    Real,
    String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub base: Base,
    pub is_array: bool,
    /// A spec has `null` for both.
    pub may_be_null: bool,
    pub may_be_undefined: bool,
}

impl From<Base> for Type {
    fn from(base: Base) -> Self {
        Self { base, is_array: false, may_be_null: false, may_be_undefined: false }
    }
}

impl Type {
    pub const NULL: Self =
        Self { base: Base::Unknown, is_array: false, may_be_null: true, may_be_undefined: false };
    pub const UNDEFINED: Self = Self { may_be_null: false, may_be_undefined: true, ..Self::NULL };

    pub fn is_optional(self) -> bool {
        self.may_be_null || self.may_be_undefined
    }

    pub fn is(self, base: Base) -> bool {
        self.base == base && !self.is_array
    }

    pub fn is_number(self) -> bool {
        self.is(Base::Integer) || self.is(Base::Real)
    }

    /// The least type that holds the values of both.
    pub fn join(self, other: Self) -> Result<Self, String> {
        let clash = || format!("it mixes the types {self} and {other}");
        let base = match (self.base, other.base) {
            (Base::Unknown, base) | (base, Base::Unknown) => base,
            (Base::Integer, Base::Real) | (Base::Real, Base::Integer) => Base::Real,
            (left, right) if left == right => left,
            _ => return Err(clash()),
        };
        if self.is_array != other.is_array && !self.is(Base::Unknown) && !other.is(Base::Unknown) {
            return Err(clash());
        }
        Ok(Self {
            base,
            is_array: self.is_array || other.is_array,
            may_be_null: self.may_be_null || other.may_be_null,
            may_be_undefined: self.may_be_undefined || other.may_be_undefined,
        })
    }

    /// What a variable holds before it is set, where a spec does not imply that.
    pub fn blank(self) -> Option<&'static str> {
        match self.base {
            _ if self.is_array || self.is_optional() => None,
            Base::Boolean => Some("false"),
            Base::Integer | Base::Real => Some("0"),
            Base::String | Base::Unknown => Some("''"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base = match self.base {
            Base::Boolean => "Boolean",
            Base::Integer => "Integer",
            Base::Real => "Real",
            Base::String | Base::Unknown => "String",
        };
        let optional = if self.is_optional() { "[0..1]" } else { "" };
        match self.is_array {
            true => write!(out, "Sequence({base}){optional}"),
            false => write!(out, "{base}{optional}"),
        }
    }
}
