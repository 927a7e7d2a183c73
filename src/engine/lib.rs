//! Finds the sequences of calls that tests and counterexamples are made of, or proves that there are none.
//!
//! `reach` is the engine, and `partition` enumerates sub-domains by symbolic execution. `goals` says
//! what there is to reach, and the other modules are their clients. `select` picks the right one for each block of hypotheses.

pub mod analysis;
pub mod cover;
pub mod fsm;
mod goals;
mod pack;
pub mod partition;
#[cfg(test)]
mod properties;
pub mod reach;
mod recipes;
pub mod select;
pub mod verify;
pub mod walk_solver;
