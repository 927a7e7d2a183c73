//! The back end for pytest: the files of a suite, and what their templates have as `python`.

use serde::Serialize;
use tera::Value;

use super::Bindings;
use crate::context::{SharedSteps, extended, is_open, sections};
use crate::{Backend, Format, Rendering, companions};
use mbtgen_suite::format::{Suite, Test};
use mbtgen_suite::loops;

/// pytest adds its own and Python's versions to this part of a name, which may have 255 bytes in all.
const MODULE_BYTES: usize = 200;

pub struct Pytest;

/// What the exploring test gives to `mbtgen run`. The paths start at the folder of the tests.
#[derive(Serialize)]
pub struct Walk<'a> {
    pub spec: String,
    pub hypotheses: Option<String>,
    pub settings: &'a [String],
}

impl Backend for Pytest {
    fn format(&self) -> Format {
        Format::Pytest
    }

    fn prepare(&self, suite: &Suite, stem: &str, rendering: &mut Rendering<'_>) {
        let bindings = Bindings::new(suite);
        rendering.add_file(&format!("{}.py", module(stem)), "tests.py.tera");
        rendering.add_file("mbtgen_driver.py", "mbtgen_driver.py.tera");
        rendering.add_file("mbtgen_pytest.py", "mbtgen_pytest.py.tera");
        if bindings.has_open_steps {
            rendering.add_file("mbtgen_open.py", "mbtgen_open.py.tera");
        }
        if bindings.has_races {
            rendering.add_file("mbtgen_races.py", "mbtgen_races.py.tera");
        }
        rendering.add_skeleton(&format!("{}.py", bindings.driver.module), "driver.py.tera");
        rendering
            .context
            .insert_value("python", value(&bindings, suite, rendering.left_out.clone()));
    }
}

impl Rendering<'_> {
    /// For a rendering that has the files of pytest.
    pub fn add_pytest_explorer(&mut self, stem: &str, walk: &Walk<'_>) {
        self.add_file(&format!("{}_explore.py", module(stem)), "explore.py.tera");
        self.context.insert_value("walk", Value::from_serializable(walk));
    }
}

/// Python would take what is before a dot for a package.
fn module(stem: &str) -> String {
    format!("test_{}", stem[..stem.floor_char_boundary(MODULE_BYTES)].replace('.', "_"))
}

fn value(bindings: &Bindings, suite: &Suite, mut gaps: Vec<String>) -> Value {
    let mut shared = SharedSteps::default();
    let mut tests = Vec::new();
    let is_listed = |test: &&Test| test.race.as_ref().is_none_or(|race| !race.orders.is_empty());
    let listed = Vec::from_iter(suite.tests.iter().filter(is_listed));
    for test in listed.iter().copied() {
        let in_turn = &test.steps[..test.race.as_ref().map_or(test.steps.len(), |race| race.start)];
        let steps =
            Vec::from_iter(in_turn.iter().map(|step| shared.value(step, || bindings.step(step))));
        let loops = loops::find(&suite.head.signatures, in_turn);
        let race = test.race.as_ref().map(|race| bindings.race(test, race));
        let sections = sections(&steps, &loops, |found| bindings.loop_code(found));
        let fields = [
            ("steps", steps.into()),
            ("sections", sections),
            ("is_open", is_open(test).into()),
            ("race_code", Value::from_serializable(&race)),
            ("gaps", Value::from_serializable(&test.gaps())),
        ];
        tests.push(extended(test, fields));
    }
    gaps.extend(vec![companions::RACES.to_owned(); suite.tests.len() - listed.len()]);
    // A test with a gap ends as skipped, so no other test need tell of it.
    let companions = companions::fields(&suite.head, &listed, gaps, str::to_owned);
    extended(bindings, [("tests", tests.into())].into_iter().chain(companions))
}
