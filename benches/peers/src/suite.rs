//! The default suites of mbtgen, kept in a folder between the two halves of the benchmark.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};

use crate::answer::Answer;
use crate::models::Model;
use crate::replay::{Step, Tests};

pub type Fallible<T> = Result<T, Box<dyn Error>>;

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[derive(Deserialize)]
struct JsonSuite {
    tests: Vec<JsonTest>,
}

#[derive(Deserialize)]
struct JsonTest {
    steps: Vec<JsonStep>,
}

#[derive(Deserialize)]
struct JsonStep {
    op: Value,
    args: Map<String, Value>,
    expect: Answer,
}

pub struct Suites {
    pub folder: PathBuf,
    pub seeds: u64,
}

impl Suites {
    pub fn generate<M: Model>(&self, mbtgen: &Path) -> Fallible<()> {
        for seed in 0..self.seeds {
            let file = self.file::<M>(seed);
            let mut command = Command::new(mbtgen);
            command.arg("--spec").arg(Path::new(REPOSITORY).join(M::SPEC));
            command.arg("--out").arg(self.folder_of(seed));
            command.args(["--emit", "json", "--seed", &seed.to_string()]);
            let began = Instant::now();
            let output = command.output().map_err(|why| format!("{}: {why}", mbtgen.display()))?;
            let seconds = began.elapsed().as_secs_f64();
            if !output.status.success() {
                let said = String::from_utf8_lossy(&output.stderr);
                return Err(format!("mbtgen failed on {}: {said}", M::SPEC).into());
            }
            fs::write(file.with_extension("seconds"), seconds.to_string())?;
        }
        Ok(())
    }

    /// One suite for each seed.
    pub fn read<M: Model>(&self) -> Fallible<Vec<Tests<M::Call>>> {
        (0..self.seeds).map(|seed| read_suite::<M>(&self.file::<M>(seed))).collect()
    }

    fn folder_of(&self, seed: u64) -> PathBuf {
        self.folder.join(format!("seed-{seed}"))
    }

    fn file<M: Model>(&self, seed: u64) -> PathBuf {
        let name = Path::new(M::SPEC).file_name().unwrap_or_default();
        self.folder_of(seed).join(name).with_extension("json")
    }
}

fn read_suite<M: Model>(file: &Path) -> Fallible<Tests<M::Call>> {
    let suite: JsonSuite = serde_json::from_slice(&fs::read(file)?)?;
    let steps_of = |test: JsonTest| test.steps.into_iter().map(typed::<M>).collect();
    let sequences = suite.tests.into_iter().map(steps_of).collect::<Fallible<_>>()?;
    let seconds = fs::read_to_string(file.with_extension("seconds"))?.parse()?;
    Ok(Tests { sequences, generation_time: Duration::from_secs_f64(seconds) })
}

fn typed<M: Model>(JsonStep { op, mut args, expect }: JsonStep) -> Fallible<Step<M::Call>> {
    args.insert("op".to_owned(), op);
    let call = serde_json::from_value(args.into())?;
    Ok(Step { call, expected: expect })
}

/// A suite writes an Integer beyond 53 bits as a string of digits.
pub fn integer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(digits) => digits.parse().map_err(de::Error::custom),
        number => i64::deserialize(number).map_err(de::Error::custom),
    }
}
