//! A model-based test generator. The manual is in the repository's `docs/`.
//!
//! The library is the `mbtgen` command: see [`main`].

mod cli;
mod lsp;
mod page;

/// Runs the `mbtgen` command on the arguments of this process.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
