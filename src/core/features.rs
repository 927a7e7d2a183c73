//! Novelty features: coarse classes of values, by which a search tells a new kind of state from a known one.

use std::hash::BuildHasher;

use dashu_base::BitTest;
use rustc_hash::FxBuildHasher;

use crate::model::Value;

/// Numbers and sizes up to this are each a feature of their own.
pub const SMALL: usize = 8;

/// Values that are much alike have one feature.
pub fn feature_of(value: &Value) -> (u8, usize) {
    let rough = |size: usize| if size <= SMALL { size } else { SMALL + size.ilog2() as usize };
    match value {
        Value::Integer(number) => {
            let size = usize::try_from(dashu_base::UnsignedAbs::unsigned_abs(number))
                .map_or(number.bit_len() + SMALL, rough);
            (u8::from(*number < dashu_int::IBig::ZERO), size)
        }
        Value::Boolean(value) => (2, usize::from(*value)),
        Value::Literal(id) => (2, id.0),
        Value::Object(id) => (2, id.0.min(SMALL)),
        Value::String(text) => (2, text.len().min(SMALL)),
        Value::Collection(collection) => (2, rough(collection.items.len())),
        Value::Tuple(fields) => {
            let features = Vec::from_iter(fields.iter().map(|(_, field)| feature_of(field)));
            (2, FxBuildHasher.hash_one(features) as usize % 64)
        }
        Value::Fraction(_) => (3, 0),
        Value::Null | Value::Invalid(_) => (4, 0),
    }
}
