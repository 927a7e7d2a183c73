//! The mutants of the examples, which `build.rs` writes.

use crate::measure::Fault;

include!(concat!(env!("OUT_DIR"), "/mutants.rs"));
