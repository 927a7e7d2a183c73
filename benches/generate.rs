//! Times the whole command on every sub-domain of e-banking up to a length, Rust and JSON included.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const RUNS: usize = 5;

fn main() -> std::io::Result<()> {
    println!("length   tests    steps  median s  µs a step  peak MB");
    // The peak is that of all runs so far, so the lengths ascend.
    for length in [8, 10] {
        let folder = tempfile::tempdir()?;
        let hypotheses = format!("tests all {{ regularity: length <= {length} }}");
        std::fs::write(folder.path().join("all.hyp"), hypotheses)?;
        let times = (0..RUNS).map(|run| seconds_to_generate(folder.path(), run));
        let mut times = times.collect::<Result<Vec<_>, _>>()?;
        times.sort_by(f64::total_cmp);
        let (median, peak) = (times[RUNS / 2], peak_megabytes());
        let suite = std::fs::read_to_string(folder.path().join("0/all.json"))?;
        let [tests, steps] = ["\"formula\":", "\"op\":"].map(|key| suite.matches(key).count());
        let each = median * 1e6 / steps as f64;
        println!("{length:6} {tests:7} {steps:8} {median:9.2} {each:10.1} {peak:8.0}");
    }
    Ok(())
}

fn seconds_to_generate(folder: &Path, run: usize) -> std::io::Result<f64> {
    let spec = concat!(env!("CARGO_MANIFEST_DIR"), "/specs/ebanking.spec");
    let mut command = Command::new(env!("CARGO_BIN_EXE_mbtgen"));
    command.args(["--spec", spec, "--hyp", "all.hyp", "--out", &run.to_string()]);
    let start = Instant::now();
    assert!(command.current_dir(folder).stdout(Stdio::null()).status()?.success());
    Ok(start.elapsed().as_secs_f64())
}

#[cfg(unix)]
fn peak_megabytes() -> f64 {
    // SAFETY: `rusage` holds only numbers, and `getrusage` writes no more than one.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    usage.ru_maxrss as f64 * unit / 1e6
}

#[cfg(not(unix))]
fn peak_megabytes() -> f64 {
    f64::NAN
}
