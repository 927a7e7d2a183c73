//! Builds the values that templates see.
//!
//! The tests of a large suite have most of their steps in common. The values are put together piece
//! by piece so that such steps stay shared, where serializing a whole suite would copy each.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use tera::Value;

use mbtgen_suite::format::{Step, Suite, Test};

/// The value of each step that has been converted, by the step's address.
#[derive(Default)]
pub struct SharedSteps(FxHashMap<*const Step, Value>);

impl SharedSteps {
    pub fn value<T: Serialize>(&mut self, step: &Arc<Step>, convert: impl FnOnce() -> T) -> Value {
        let entry = self.0.entry(Arc::as_ptr(step));
        entry.or_insert_with(|| Value::from_serializable(&convert())).clone()
    }
}

/// The suite as it is stored, which every template has as `suite`.
pub fn stored(suite: &Suite) -> Value {
    let mut shared = SharedSteps::default();
    let mut tests = Vec::new();
    for test in &suite.tests {
        let steps = Vec::from_iter(test.steps.iter().map(|step| shared.value(step, || &**step)));
        tests.push(extended(test, [("steps", steps.into())]));
    }
    extended(&suite.head, [("tests", tests.into())])
}

/// The fields of a struct, and some more.
pub fn extended(
    fields: &impl Serialize,
    more: impl IntoIterator<Item = (&'static str, Value)>,
) -> Value {
    let mut map = Value::from_serializable(fields).into_map().expect("a struct becomes a map");
    map.extend(more.into_iter().map(|(name, value)| (name.into(), value)));
    map.into()
}

pub fn is_open(test: &Test) -> bool {
    test.steps.iter().any(|step| step.open.is_some())
}
