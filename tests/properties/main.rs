//! Properties that span several crates, on random specs.

mod answers;
mod choices;
mod concurrency;
mod emitted;
mod exported;
mod fuzzed;
mod overlap;
