//! Properties that span several crates, on random specs.

mod choices;
mod concurrency;
mod emitted;
mod exported;
mod fuzzed;
