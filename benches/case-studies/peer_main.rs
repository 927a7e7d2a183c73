//! Runs proptest-state-machine's sequences on a study's driver. Takes a seed and a number of steps,
//! and reports in the explorer's words. A step is a call, queries included.

mod driver;
mod interface;
#[path = "mbtgen_support/oracle.rs"]
mod oracle;
mod peer;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use proptest_state_machine::ReferenceStateMachine;

/// A step that takes longer is taken never to end.
const PATIENCE: Duration = Duration::from_secs(10);

static STEPS: AtomicU64 = AtomicU64::new(0);
/// While this is set, a panic is a verdict or a refusal, and is not printed.
static IS_IN_SYSTEM: AtomicBool = AtomicBool::new(false);

struct Reference;

impl ReferenceStateMachine for Reference {
    type State = peer::Model;
    type Transition = peer::Call;

    fn init_state() -> BoxedStrategy<peer::Model> {
        Just(peer::Model::default()).boxed()
    }

    fn transitions(model: &peer::Model) -> BoxedStrategy<peer::Call> {
        peer::calls(model)
    }

    fn preconditions(model: &peer::Model, call: &peer::Call) -> bool {
        peer::allows(model, call)
    }

    fn apply(mut model: peer::Model, call: &peer::Call) -> peer::Model {
        let mut twin = model.clone();
        peer::agree(&mut model, &mut twin, call);
        model
    }
}

fn main() {
    let numbers = std::env::args().skip(1).map(|text| text.parse::<u64>().expect("a number"));
    let [seed, most_steps] = Vec::from_iter(numbers)[..] else {
        panic!("usage: peer SEED STEPS");
    };
    silence_panics_of_the_system();
    std::thread::spawn(watch_for_a_hang);

    let began = Instant::now();
    let config = Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() };
    let mut runner = TestRunner::new(config);
    let strategy = Reference::sequential_strategy(peer::LENGTHS);
    let mut runs = 0;
    while STEPS.load(Relaxed) < most_steps {
        let case = strategy.new_tree(&mut runner).expect("few calls break a precondition");
        let (model, calls, _) = case.current();
        runs += 1;
        IS_IN_SYSTEM.store(true, Relaxed);
        if !catch_unwind(AssertUnwindSafe(|| passes(model, &calls, most_steps))).unwrap_or(false) {
            fail();
        }
        IS_IN_SYSTEM.store(false, Relaxed);
    }
    let seconds = began.elapsed().as_secs_f64();
    println!("explored {most_steps} steps in {runs} runs, in {seconds:.6} s");
}

fn passes(mut model: peer::Model, calls: &[peer::Call], most_steps: u64) -> bool {
    let mut system = driver::start();
    let steps = calls.iter().flat_map(|call| std::iter::once(call).chain(peer::OBSERVERS));
    steps.take_while(|_| STEPS.load(Relaxed) < most_steps).all(|call| {
        STEPS.fetch_add(1, Relaxed);
        peer::agree(&mut model, &mut system, call)
    })
}

fn fail() -> ! {
    println!("found at step {}", STEPS.load(Relaxed));
    std::process::exit(1)
}

fn silence_panics_of_the_system() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !IS_IN_SYSTEM.load(Relaxed) {
            report(panic);
        }
    }));
}

fn watch_for_a_hang() {
    loop {
        let before = STEPS.load(Relaxed);
        std::thread::sleep(PATIENCE);
        if STEPS.load(Relaxed) == before && IS_IN_SYSTEM.load(Relaxed) {
            fail();
        }
    }
}
