//! The test that explores the system. It holds the spec, which the crate mbtgen-explore checks when it runs.

use serde::Serialize;
use tera::Value;

use super::{Bindings, crate_name, string_literal};
use crate::Rendering;
use crate::context::extended;
use mbtgen_suite::format::Suite;

/// So many bytes of a solved test stand on one line.
const LINE_BYTES: usize = 44;

/// What the test has to know beyond the suite.
pub struct Exploring {
    pub version: &'static str,
    /// Each with its name and its text.
    pub files: Vec<[String; 2]>,
    pub hypotheses: Option<[String; 2]>,
    pub settings: Vec<String>,
    pub starts: Vec<Vec<u8>>,
    /// Each ends with an operation that the model accepts there.
    pub ways: Vec<Vec<u8>>,
    /// What it cannot judge, in sentences.
    pub gaps: Vec<String>,
}

/// A file, as Rust.
#[derive(Serialize)]
struct File {
    name: String,
    /// A literal for each line.
    lines: Vec<String>,
}

impl Rendering<'_> {
    /// The test is `STEM_explore.rs`, so that the directed tests stay free of dependencies.
    pub fn add_explorer(&mut self, suite: &Suite, stem: &str, exploring: &Exploring) {
        let stem = crate_name(stem, &suite.head.system);
        let bindings = Bindings::new(suite, &stem);
        let files = &bindings.interface.files;
        self.add_file(&format!("{stem}_explore.rs"), "explore.rs.tera");
        self.add_file(&files.interface, "interface.rs.tera");
        self.add_file(&files.oracle, "oracle.rs.tera");
        if !bindings.classes.is_empty() {
            self.add_file(&files.handles, "handles.rs.tera");
        }
        self.add_skeleton(&files.driver, "driver.rs.tera");
        if !self.context.contains_key("rust") {
            self.context.insert_value("rust", extended(&bindings.interface, []));
        }
        let explore = serde_json::json!({
            "version": exploring.version,
            "files": Vec::from_iter(exploring.files.iter().map(File::new)),
            "hypotheses": exploring.hypotheses.as_ref().map(File::new),
            "settings": exploring.settings,
            "seed": suite.head.environment.seed.to_string(),
            "starts": hexadecimal(&exploring.starts),
            "ways": hexadecimal(&exploring.ways),
            "gaps": exploring.gaps,
            "has_races": suite.tests.iter().any(|test| test.race.is_some()),
        });
        self.context.insert_value("explore", Value::from_serializable(&explore));
    }
}

/// The lines of each test.
fn hexadecimal(tests: &[Vec<u8>]) -> Vec<Vec<String>> {
    let digits = |line: &[u8]| String::from_iter(line.iter().map(|byte| format!("{byte:02x}")));
    tests.iter().map(|bytes| bytes.chunks(LINE_BYTES).map(digits).collect()).collect()
}

impl File {
    fn new([name, text]: &[String; 2]) -> Self {
        Self {
            name: string_literal(name),
            lines: text.split_inclusive('\n').map(string_literal).collect(),
        }
    }
}
