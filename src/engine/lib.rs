//! Finds the sequences of calls that tests and counterexamples are made of, or proves that there are none.

pub mod analysis;
#[cfg(test)]
mod properties;
pub mod select;
pub mod verify;
