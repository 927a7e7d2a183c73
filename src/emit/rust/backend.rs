//! The back end for Rust: the files of a suite, and what their templates have as `rust`.
//!
//! ```text
//! login.rs                      the tests, which declare the other files as their modules
//! login/{interface,serve}.rs    what depends on the spec and the hypotheses
//! mbtgen_support/*.rs           what depends on neither, so all suites of the folder share it
//! drivers/e_banking.rs          the user's
//! ```

use std::path::Path;

use tera::Value;

use super::expression::Scope;
use super::loops::header;
use super::race::RaceCode;
use super::{Bindings, crate_name};
use crate::context::{LoopCode, SharedSteps, extended, is_open, sections};
use crate::{Backend, Format, Rendering, companions};
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::model::Name;
use mbtgen_suite::format::{Suite, Test};
use mbtgen_suite::loops;

pub struct Rust;

impl Backend for Rust {
    fn format(&self) -> Format {
        Format::Rust
    }

    fn prepare(&self, suite: &Suite, stem: &str, rendering: &mut Rendering<'_>) {
        let stem = crate_name(stem, &suite.head.system);
        let bindings = Bindings::new(suite, &stem);
        let files = &bindings.interface.files;
        rendering.add_file(&format!("{stem}.rs"), "tests.rs.tera");
        rendering.add_file(&files.interface, "interface.rs.tera");
        rendering.add_file(&format!("{stem}/serve.rs"), "serve.rs.tera");
        rendering.add_file(&files.oracle, "oracle.rs.tera");
        if bindings.interface.has_open_steps {
            rendering.add_file(&files.open, "open.rs.tera");
        }
        if !bindings.classes.is_empty() {
            rendering.add_file(&files.handles, "handles.rs.tera");
        }
        rendering.add_file(&files.protocol, "protocol.rs.tera");
        rendering.add_skeleton(&files.driver, "driver.rs.tera");
        // Release 0.1.0 gave each suite a copy of the support code.
        for copy in ["oracle.rs", "open.rs", "protocol.rs"] {
            rendering.obsolete.push(Path::new(&stem).join(copy));
        }
        let mut carried = Carried::new(&bindings, suite);
        carried.gaps.extend_from_slice(&rendering.left_out);
        rendering.warnings.extend(carried.warning());
        rendering.context.insert_value("rust", value(&bindings, suite, carried));
    }
}

/// The tests, each as far as its Integers fit the types of the trait.
#[derive(Default)]
struct Carried {
    tests: Vec<Test>,
    /// By test.
    races: Vec<Option<RaceCode>>,
    /// What the tests cannot judge, once for each test.
    gaps: Vec<String>,
    /// For each test that ends early, the operation that it ends before.
    cut_before: Vec<Name>,
}

impl Carried {
    fn new(bindings: &Bindings, suite: &Suite) -> Self {
        let mut carried = Self::default();
        for test in &suite.tests {
            let race = test.race.as_ref().and_then(|race| bindings.race(test, race));
            if test.race.is_some() && race.is_none() {
                carried.gaps.push(companions::RACES.to_owned());
                continue;
            }
            let mut test = test.clone();
            if let Some(place) = test.steps.iter().position(|step| !bindings.can_carry(step)) {
                let operation = test.steps[place].op.clone();
                carried.gaps.push(format!(
                    "the steps from a `{operation}` with an Integer that does not fit an i64"
                ));
                carried.cut_before.push(operation);
                test.steps.truncate(place);
            }
            carried.gaps.extend(test.gaps());
            if !test.steps.is_empty() {
                carried.tests.push(test);
                carried.races.push(race);
            }
        }
        carried
    }

    fn warning(&self) -> Option<Diagnostic> {
        let operation = self.cut_before.first()?;
        let tests = counted(self.cut_before.len(), "Rust test");
        let message =
            format!("an Integer of `{operation}` does not fit an i64, which cuts {tests} short");
        let help =
            "declare a range that holds it, and the trait gets an `i128` or a `BigInteger` there";
        Some(Diagnostic::unplaced(message).help(help).into_warning())
    }
}

fn value(bindings: &Bindings, suite: &Suite, carried: Carried) -> Value {
    let mut shared = SharedSteps::default();
    let mut tests = Vec::new();
    let mut has_counting_steps = false;
    for (test, race) in carried.tests.iter().zip(&carried.races) {
        let mut scope = Scope::default();
        let in_turn = &test.steps[..test.race.as_ref().map_or(test.steps.len(), |race| race.start)];
        let steps = Vec::from_iter(in_turn.iter().map(|step| match step.open {
            // The code of an open step depends on the steps before it.
            Some(_) => Value::from_serializable(&bindings.step(step, &mut scope)),
            None => shared.value(step, || bindings.step(step, &mut scope)),
        }));
        let loops = loops::find(&suite.head.signatures, in_turn);
        let sections = sections(&steps, &loops, |found| {
            let body = Vec::from_iter(found.body.iter().map(|step| bindings.looped_step(step)));
            has_counting_steps |= body.iter().any(|step| step.shown.is_some());
            let body = body.iter().map(Value::from_serializable).collect();
            LoopCode { header: header(found), body }
        });
        let fields = [
            ("steps", steps.into()),
            ("sections", sections),
            ("is_open", is_open(test).into()),
            ("race_code", Value::from_serializable(race)),
        ];
        tests.push(extended(test, fields));
    }
    let companions = companions::fields(
        &suite.head,
        &Vec::from_iter(&carried.tests),
        carried.gaps,
        |operation| bindings.method_name(operation).to_owned(),
    );
    let fields = [("tests", tests.into()), ("has_counting_steps", has_counting_steps.into())];
    extended(&bindings.interface, fields.into_iter().chain(companions))
}
