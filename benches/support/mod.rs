//! Measures one run of the command.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

/// The seconds and the megabytes that `all.spec` takes. The files go to a folder named after the run.
pub fn cost_to_generate(folder: &Path, flags: &[&str], run: usize) -> io::Result<(f64, f64)> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mbtgen"));
    command.args(["--spec", "all.spec", "--out", &run.to_string()]).args(flags);
    let start = Instant::now();
    let peak = peak_megabytes(
        command.current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?,
    );
    Ok((start.elapsed().as_secs_f64(), peak))
}

/// Waits for the process, which must write a suite.
#[cfg(unix)]
fn peak_megabytes(child: std::process::Child) -> f64 {
    let mut status = -1;
    // SAFETY: `rusage` holds only numbers, and `wait4` writes no more than one, and one status.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    assert!(libc::WIFEXITED(status) && matches!(libc::WEXITSTATUS(status), 0 | 3));
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    usage.ru_maxrss as f64 * unit / 1e6
}

#[cfg(not(unix))]
fn peak_megabytes(mut child: std::process::Child) -> f64 {
    assert!(child.wait().is_ok_and(|status| matches!(status.code(), Some(0 | 3))));
    f64::NAN
}
