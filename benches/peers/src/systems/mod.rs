//! The systems under test, each behind the one adapter that both tools call.

pub mod calculator;
pub mod ebanking;
pub mod vending;

// `faulty` compiles the adapter of each example again, beside a mutant under the same name.
#[path = "../../../../examples/calculator/lib.rs"]
#[rustfmt::skip]
mod calculator_example;
#[path = "../../../../examples/ebanking/lib.rs"]
#[rustfmt::skip]
mod ebanking_example;
#[path = "../../../../examples/vending/lib.rs"]
#[rustfmt::skip]
mod vending_example;
