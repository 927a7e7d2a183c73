//! The reference state machines of proptest: for each system, its calls, weights and oracle.

pub mod calculator;
pub mod circular_buffer;
pub mod ebanking;
pub mod lru_cache;
pub mod priority_queue;
pub mod range_map;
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
    /// The queries that follow each transition, as in proptest's `check_invariants`.
    const OBSERVERS: &[Self::Call] = &[];

    fn calls(&self) -> BoxedStrategy<Self::Call>;

    fn answer(&mut self, call: &Self::Call) -> Answer;

    fn allows(&self, _: &Self::Call) -> bool {
        true
    }

    /// Whether the elements of the call's result may come in any order.
    fn is_unordered(_: &Self::Call) -> bool {
        false
    }
}
