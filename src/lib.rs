//! A model-based test generator. The manual is in the repository's `docs/`.
//!
//! The library is the `mbtgen` command: see [`main`].

mod check;
mod cli;
mod diagnostic;
mod emit;
mod interpret;
mod limits;
mod model;
#[cfg(test)]
mod properties;
mod select;
mod solver;
mod source;
mod suite;
mod symbolic;
mod syntax;
mod term;

/// Runs the `mbtgen` command on the arguments of this process.
pub fn main() -> std::process::ExitCode {
    cli::main()
}

static COUNTS: [std::sync::atomic::AtomicUsize; 2] =
    [const { std::sync::atomic::AtomicUsize::new(0) }; 2];
fn count(i: usize) {
    COUNTS[i].fetch_add(1, std::sync::atomic::Ordering::Relaxed);
}
fn timing(what: &str, count: usize) {
    static LAST: std::sync::Mutex<f64> = std::sync::Mutex::new(0.0);
    if std::env::var_os("TIMING").is_some() {
        let s = std::fs::read_to_string("/proc/self/stat").unwrap();
        let f: Vec<_> = s.split(' ').collect();
        let now = (f[13].parse::<f64>().unwrap() + f[14].parse::<f64>().unwrap()) / 100.0;
        let c = COUNTS.each_ref().map(|c| c.swap(0, std::sync::atomic::Ordering::Relaxed) / 1000);
        eprintln!(
            "@{what}({count}) {:.2}s {}k+{}k",
            now - std::mem::replace(&mut *LAST.lock().unwrap(), now),
            c[0],
            c[1]
        );
    }
}
