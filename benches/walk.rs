//! Times walks on the model's own simulator: the model's side alone, and the whole exchange.

use std::io;
use std::process::{Command, Stdio};

const MBTGEN: &str = env!("CARGO_BIN_EXE_mbtgen");
const SPECS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/specs");
const RUNS: usize = 3;

fn main() -> io::Result<()> {
    println!("{:10}     steps  sub-domains  model's steps/s  whole steps/s", "");
    for (name, steps) in [("ebanking", 200_000), ("sessions", 5_000)] {
        let mut runs =
            (0..RUNS).map(|seed| walk(name, steps, seed)).collect::<Result<Vec<_>, _>>()?;
        runs.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let [model, whole, subdomains] = runs[RUNS / 2];
        let [model, whole] = [model, whole].map(|seconds| steps as f64 / seconds);
        println!("{name:10} {steps:9} {subdomains:12} {model:16.0} {whole:14.0}");
    }
    Ok(())
}

/// The seconds of the model's side, those of the whole walk, and the sub-domains that it took.
fn walk(name: &str, steps: usize, seed: usize) -> io::Result<[f64; 3]> {
    let (folder, spec) = (tempfile::tempdir()?, format!("{SPECS}/{name}.spec"));
    let mut command = Command::new(MBTGEN);
    command.args([
        "run",
        "--spec",
        &spec,
        "--walk",
        &steps.to_string(),
        "--seed",
        &seed.to_string(),
    ]);
    command.args(["--json", "run.json", "--driver", r#"exec "$MBTGEN" simulate --spec "$SPEC""#]);
    command.env("MBTGEN", MBTGEN).env("SPEC", &spec).current_dir(&folder).stdout(Stdio::null());
    assert!(command.status()?.success());
    let report: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("run.json"))?)?;
    let figures = [
        &report["walk"]["model_seconds"],
        &report["summary"]["seconds"],
        &report["walk"]["subdomains"],
    ];
    Ok(figures.map(|figure| figure.as_f64().unwrap_or(f64::NAN)))
}
