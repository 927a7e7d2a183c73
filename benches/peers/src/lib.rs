//! Runs the tests of mbtgen and of proptest-state-machine on the same systems, through one loop.

// The adapters of the examples are also compiled in `faulty`, where they name this crate.
extern crate self as peers;

pub mod answer;
pub mod models;
pub mod random;
pub mod replay;
pub mod suite;
pub mod systems;
