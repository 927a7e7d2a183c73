//! The reference state machines of proptest: for each system, its calls, weights and oracle.

pub mod calculator;
pub mod ebanking;
pub mod vending;

use std::fmt::Debug;
use std::ops::RangeInclusive;

use proptest::strategy::BoxedStrategy;
use serde::de::DeserializeOwned;

use crate::answer::Answer;

pub trait Model: Clone + Debug + Default + 'static {
    /// The operations and queries of the spec, so that both tools have the same calls to make.
    type Call: Clone + Debug + DeserializeOwned + Send + Sync + 'static;

    const NAME: &str;
    /// mbtgen's model of the same system, from the root of the repository.
    const SPEC: &str;
    /// How many transitions a test case has.
    const LENGTHS: RangeInclusive<usize>;

    fn calls(&self) -> BoxedStrategy<Self::Call>;

    fn answer(&mut self, call: &Self::Call) -> Answer;
}
