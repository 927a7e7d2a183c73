//! Builds the values that templates see.
//!
//! The tests of a large suite have most of their steps in common. The values are put together piece
//! by piece so that such steps stay shared, where serializing a whole suite would copy each.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use tera::Value;

use mbtgen_suite::format::{Step, Suite, Test};
use mbtgen_suite::loops::Loop;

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

/// A loop in one language.
pub struct LoopCode {
    /// The line that starts it, without a brace or a colon.
    pub header: String,
    pub body: Vec<Value>,
}

/// A test as its loops and the stretches between them. `steps` has every step spelled out.
pub fn sections(steps: &[Value], loops: &[Loop], mut code: impl FnMut(&Loop) -> LoopCode) -> Value {
    let stretch = |span: Range<usize>| {
        (!span.is_empty()).then(|| section(span.clone(), String::new(), steps[span].to_vec()))
    };
    let mut sections = Vec::new();
    let mut next = 0;
    for found in loops {
        let LoopCode { header, body } = code(found);
        sections.extend(stretch(next..found.start));
        sections.push(section(found.span(), header, body));
        next = found.span().end;
    }
    sections.extend(stretch(next..steps.len()));
    sections.into()
}

fn section(span: Range<usize>, loop_header: String, steps: Vec<Value>) -> Value {
    /// The steps are numbered from 1, as in the report of a failure.
    #[derive(Serialize)]
    struct Section {
        loop_header: String,
        first_step: usize,
        last_step: usize,
    }
    let section = Section { loop_header, first_step: span.start + 1, last_step: span.end };
    extended(&section, [("steps", steps.into())])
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
