//! A temporary folder in which to run `mbtgen` and the Rust tools.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value as Json;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const EBANKING: &str = include_str!("../../specs/ebanking.spec");
pub const VENDING: &str = include_str!("../../specs/vending.spec");
pub const CALCULATOR: &str = include_str!("../../specs/calculator.spec");

static SCHEMA: LazyLock<jsonschema::Validator> = LazyLock::new(|| {
    let schema = serde_json::from_str(include_str!("../../src/suite/suite.schema.json")).unwrap();
    jsonschema::validator_for(&schema).unwrap()
});

pub struct Project(tempfile::TempDir);

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

pub struct Suite(pub Json);

impl Project {
    pub fn empty() -> Self {
        Self(tempfile::Builder::new().prefix("a project ").tempdir().unwrap())
    }

    /// With the files `x.spec` and `x.hyp`.
    pub fn new(spec: &str, hypotheses: &str) -> Self {
        let project = Self::empty();
        project.write("x.spec", spec);
        project.write("x.hyp", hypotheses);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies files of the repository to the same places here.
    pub fn copy(&self, names: &[&str]) {
        for name in names {
            self.write(name, std::fs::read(Path::new(ROOT).join(name)).unwrap());
        }
    }

    pub fn run(&self, program: impl AsRef<Path>, arguments: &[&str], input: &str) -> Run {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(self.0.path());
        command.env("NO_COLOR", "1").env("RUST_BACKTRACE", "0");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input.as_bytes()));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    pub fn mbtgen(&self, arguments: &[&str]) -> Run {
        self.talk(arguments, "")
    }

    pub fn talk(&self, arguments: &[&str], input: &str) -> Run {
        self.run(env!("CARGO_BIN_EXE_mbtgen"), arguments, input)
    }

    /// Runs lines of `sh` that may call `mbtgen`, up to the first that fails.
    #[cfg(unix)]
    pub fn shell(&self, script: &str, input: &str) -> Run {
        let folder = Path::new(env!("CARGO_BIN_EXE_mbtgen")).parent().unwrap().to_str().unwrap();
        let script = format!("PATH=$0:$PATH; unset CARGO_TARGET_DIR\n{script}");
        self.run("sh", &["-ec", &script, folder], input)
    }

    pub fn generate(&self, flags: &[&str]) -> Run {
        self.mbtgen(&[&["--spec", "x.spec", "--hyp", "x.hyp"], flags].concat())
    }

    /// The suite that was last generated, held to the schema.
    pub fn suite(&self) -> Suite {
        let suite = serde_json::from_str(&self.read("generated-tests/x.json")).unwrap();
        SCHEMA.validate(&suite).unwrap();
        Suite(suite)
    }

    /// Builds a file of tests with nothing but rustc, and runs them if that works.
    pub fn run_tests(&self, file: &str) -> Run {
        let built = self.run("rustc", &["--test", "--edition=2021", file, "-o", "tests.bin"], "");
        if built.status == Some(0) { self.run(self.path("tests.bin"), &[], "") } else { built }
    }
}

pub fn suite(spec: &str, hypotheses: &str) -> Suite {
    let project = Project::new(spec, hypotheses);
    project.generate(&["--emit", "json"]).exits(0);
    project.suite()
}

impl Run {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.err.contains(text),
            "no {text:?} in\n{}\n{}",
            self.out,
            self.err
        );
        self
    }
}

impl Suite {
    pub fn tests(&self) -> &[Json] {
        self.0["tests"].as_array().unwrap()
    }

    pub fn steps(&self) -> impl Iterator<Item = &Json> {
        self.tests().iter().flat_map(|test| test["steps"].as_array().unwrap())
    }

    pub fn each(&self, field: &str) -> Vec<&str> {
        self.tests().iter().map(|test| test[field].as_str().unwrap()).collect()
    }

    /// Each test as `operation/message operation/refused …`, sorted.
    pub fn shapes(&self) -> Vec<String> {
        let step = |step: &Json| {
            let messages = step["expect"]["messages"].as_array();
            let answer = messages.map_or(vec!["refused"], |messages| {
                messages.iter().map(|message| message["name"].as_str().unwrap()).collect()
            });
            [vec![step["op"].as_str().unwrap()], answer].concat().join("/")
        };
        let shape = |test: &Json| {
            test["steps"].as_array().unwrap().iter().map(step).collect::<Vec<_>>().join(" ")
        };
        let mut shapes: Vec<_> = self.tests().iter().map(shape).collect();
        shapes.sort();
        shapes
    }

    /// The distinct values that tests send for an Integer parameter, in ascending order.
    pub fn integers(&self, parameter: &str) -> Vec<i64> {
        let values = self.steps().filter_map(|step| step["args"][parameter].as_i64());
        values.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}
