//! Concrete values. `==` on them is OCL's `=` on defined values.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use dashu_int::IBig;
use dashu_ratio::RBig;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Items, LiteralId, Name, ObjectId};
use crate::source::Span;

/// Comparing so many values with one another is quicker than hashing them.
const FEW: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Invalid(Cause),
    Null,
    Boolean(bool),
    Integer(IBig),
    /// Never whole, so that each number has one form. `Value::number` sees to that.
    Fraction(Arc<RBig>),
    String(Name),
    Literal(LiteralId),
    Object(ObjectId),
    /// The fields are sorted by name. No field and no element is `invalid`.
    Tuple(Arc<[(Name, Value)]>),
    Collection(Collection),
}

/// Where and why a value became `invalid`. It explains faults, and takes no part in equality.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cause(pub Option<(Span, Why)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    Written,
    Null,
    DivisionByZero,
    NoElement,
    OutOfRange,
    NotANumber,
    Negative,
    OtherClass,
    Deleted,
    NotYetThere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Set,
    OrderedSet,
    Bag,
    Sequence,
    /// Its elements are tuples of a `key` and a `value`.
    Map,
}

/// The elements are in insertion order, whatever the kind.
#[derive(Clone, Debug)]
pub struct Collection {
    pub kind: Kind,
    pub items: Items,
}

impl Value {
    pub const INVALID: Self = Self::Invalid(Cause(None));

    pub fn invalid(span: Span, why: Why) -> Self {
        Self::Invalid(Cause(Some((span, why))))
    }

    pub fn integer(value: impl Into<IBig>) -> Self {
        Self::Integer(value.into())
    }

    pub fn number(value: RBig) -> Self {
        if value.is_int() {
            Self::Integer(value.into_parts().0)
        } else {
            Self::Fraction(value.into())
        }
    }

    pub fn string(text: impl Into<Name>) -> Self {
        Self::String(text.into())
    }

    pub fn tuple(fields: impl IntoIterator<Item = (Name, Self)>) -> Self {
        let mut fields: Vec<_> = fields.into_iter().collect();
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        Self::Tuple(fields.into())
    }

    pub fn entry(key: Self, value: Self) -> Self {
        Self::tuple([("key".into(), key), ("value".into(), value)])
    }

    /// Drops the repeats that the kind does not allow. A repeated key keeps its first place and
    /// takes its last value.
    pub fn collection(kind: Kind, items: impl IntoIterator<Item = Self>) -> Self {
        let items = items.into_iter();
        match kind {
            Kind::Bag | Kind::Sequence => Self::of_distinct(kind, items),
            Kind::Set | Kind::OrderedSet if items.size_hint().1.is_some_and(|most| most <= FEW) => {
                let mut distinct = Vec::with_capacity(FEW);
                for item in items {
                    if !distinct.contains(&item) {
                        distinct.push(item);
                    }
                }
                Self::of_distinct(kind, distinct)
            }
            Kind::Set | Kind::OrderedSet => {
                let mut seen = FxHashSet::default();
                Self::of_distinct(kind, items.filter(|item| seen.insert(item.clone())))
            }
            Kind::Map => {
                let keyed = items.map(|entry| (entry.field("key").cloned(), entry));
                Self::of_distinct(kind, keyed.collect::<IndexMap<_, _>>().into_values())
            }
        }
    }

    /// A collection of items that are known to suit the kind.
    pub fn of_distinct(kind: Kind, items: impl IntoIterator<Item = Self>) -> Self {
        Self::Collection(Collection { kind, items: items.into_iter().collect() })
    }

    /// Unlike `==`, this heeds the order of a Set, which iterators can see.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Collection(a), Self::Collection(b)) => {
                let are_alike = || a.items.iter().zip(&*b.items).all(|(a, b)| a.is_identical(b));
                a.kind == b.kind
                    && a.items.len() == b.items.len()
                    && (a.items.is_shared_with(&b.items) || are_alike())
            }
            (Self::Tuple(a), Self::Tuple(b)) => {
                a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| a.1.is_identical(&b.1))
            }
            (
                Self::Invalid(_)
                | Self::Null
                | Self::Boolean(_)
                | Self::Integer(_)
                | Self::Fraction(_)
                | Self::String(_)
                | Self::Literal(_)
                | Self::Object(_)
                | Self::Tuple(_)
                | Self::Collection(_),
                _,
            ) => self == other,
        }
    }

    pub fn is_invalid(&self) -> bool {
        matches!(self, Self::Invalid(_))
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Invalid(_) | Self::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Boolean(true))
    }

    pub fn as_integer(&self) -> Option<&IBig> {
        if let Self::Integer(value) = self { Some(value) } else { None }
    }

    pub fn as_rational(&self) -> Option<RBig> {
        match self {
            Self::Integer(value) => Some(value.clone().into()),
            Self::Fraction(value) => Some((**value).clone()),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_collection(&self) -> Option<&Collection> {
        if let Self::Collection(collection) = self { Some(collection) } else { None }
    }

    pub fn items(&self) -> &[Self] {
        self.as_collection().map_or(&[], |collection| &collection.items)
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Tuple(fields) = self else { return None };
        // Most names differ in their first letter, which spares a call of `memcmp`.
        let is_named = |key: &str| key.bytes().next() == name.bytes().next() && key == name;
        fields.iter().find(|(key, _)| is_named(key)).map(|(_, value)| value)
    }

    /// Numbers are ordered by size and strings by code point. Nothing else is ordered.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Some(a.cmp(b)),
            (Self::String(a), Self::String(b)) => Some(a.cmp(b)),
            _ => Some(self.as_rational()?.cmp(&other.as_rational()?)),
        }
    }
}

impl Kind {
    pub fn named(name: &str) -> Option<Self> {
        let kinds = [Self::Set, Self::OrderedSet, Self::Bag, Self::Sequence, Self::Map];
        kinds.into_iter().find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Set => "Set",
            Self::OrderedSet => "OrderedSet",
            Self::Bag => "Bag",
            Self::Sequence => "Sequence",
            Self::Map => "Map",
        }
    }

    pub fn is_ordered(self) -> bool {
        matches!(self, Self::OrderedSet | Self::Sequence)
    }

    pub fn is_unique(self) -> bool {
        matches!(self, Self::Set | Self::OrderedSet | Self::Map)
    }

    /// The kind that `collect` gives.
    pub fn collected(self) -> Self {
        if self.is_ordered() { Self::Sequence } else { Self::Bag }
    }
}

impl Why {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Written => "this is `invalid`",
            Self::Null => "this is applied to `null`",
            Self::DivisionByZero => "this divides by zero",
            Self::NoElement => "this finds no element",
            Self::OutOfRange => "this position is out of range",
            Self::NotANumber => "this text is not a number",
            Self::Negative => "a negative number has no bits",
            Self::OtherClass => "this is of another type",
            Self::Deleted => "this object was deleted",
            Self::NotYetThere => "this has no value yet",
        }
    }
}

impl PartialEq for Cause {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Cause {}

impl Hash for Cause {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl PartialEq for Collection {
    fn eq(&self, other: &Self) -> bool {
        fn counts(items: &[Value]) -> FxHashMap<&Value, usize> {
            let mut counts = FxHashMap::default();
            items.iter().for_each(|item| *counts.entry(item).or_default() += 1);
            counts
        }
        self.kind == other.kind
            && self.items.len() == other.items.len()
            && (self.items == other.items
                || !self.kind.is_ordered() && counts(&self.items) == counts(&other.items))
    }
}

impl Eq for Collection {}

impl Hash for Collection {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        if self.kind.is_ordered() {
            self.items.hash(hasher);
        } else {
            let hashes = self.items.iter().map(|item| FxBuildHasher.hash_one(item));
            hashes.fold(0, u64::wrapping_add).hash(hasher);
        }
    }
}
