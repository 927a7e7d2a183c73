//! A model-based test generator. The manual is in the repository's `docs/`.
//!
//! The library is the `mbtgen` command: see [`main`].

mod analysis;
mod assertion;
mod check;
mod cli;
mod diagnostic;
mod drive;
mod emit;
mod export;
mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod import;
mod interpret;
mod limits;
mod lsp;
mod model;
mod monitor;
mod oracle;
mod page;
mod prolog;
#[cfg(test)]
mod properties;
mod run;
mod select;
mod solver;
mod source;
mod suite;
mod symbolic;
mod syntax;
mod term;
mod verify;

/// Runs the `mbtgen` command on the arguments of this process.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
