//! The tests of proptest-state-machine.

use std::marker::PhantomData;
use std::time::Instant;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use proptest_state_machine::ReferenceStateMachine;

use crate::models::Model;
use crate::replay::{Step, Tests};

pub const SEEDS: u64 = 15;
pub const MOST_STEPS: usize = 100_000;

struct Reference<M>(PhantomData<M>);

impl<M: Model> ReferenceStateMachine for Reference<M> {
    type State = M;
    type Transition = M::Call;

    fn init_state() -> BoxedStrategy<M> {
        Just(M::default()).boxed()
    }

    fn transitions(model: &M) -> BoxedStrategy<M::Call> {
        model.calls()
    }

    fn apply(mut model: M, call: &M::Call) -> M {
        model.answer(call);
        model
    }
}

/// For each seed, test cases of at least `MOST_STEPS` steps in all.
pub fn runs<M: Model>() -> impl Iterator<Item = Tests<M::Call>> {
    (0..SEEDS).map(generate::<M>)
}

fn generate<M: Model>(seed: u64) -> Tests<M::Call> {
    let began = Instant::now();
    let config = Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() };
    let mut runner = TestRunner::new(config);
    let strategy = Reference::<M>::sequential_strategy(M::LENGTHS);
    let (mut sequences, mut steps) = (Vec::new(), 0);
    while steps < MOST_STEPS {
        let case = strategy.new_tree(&mut runner).expect("no call has a precondition");
        let (model, calls, _) = case.current();
        let sequence = with_expectations(model, calls);
        steps += 1 + sequence.len();
        sequences.push(sequence);
    }
    Tests { sequences: sequences.into(), generation_time: began.elapsed() }
}

fn with_expectations<M: Model>(mut model: M, calls: Vec<M::Call>) -> Vec<Step<M::Call>> {
    let step = |call| Step { expected: model.answer(&call), call };
    calls.into_iter().map(step).collect()
}
