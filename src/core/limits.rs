//! The fixed limits. `docs/command-line.md` states each of them.

use std::sync::LazyLock;

pub const FILE_BYTES: u64 = 8 << 20;
/// The words, numbers and signs of one file.
pub const TOKENS: usize = 1_000_000;
pub const SUITE_BYTES: u64 = 256 << 20;
/// The body of a response, or one output of a command, in `mbtgen drive`.
pub const RESPONSE_BYTES: u64 = 8 << 20;
/// Brackets and `if`s inside one another.
pub const NESTING: usize = 200;
/// Operators and calls chained in one expression.
pub const EXPRESSION_DEPTH: usize = 20_000;
/// Uses of effects or named patterns that one declaration expands to.
pub const EXPANSIONS: usize = 10_000;
/// Elements of a collection, bytes of a string, and objects of a state.
pub const COLLECTION_SIZE: usize = 1_000_000;
/// All that lies inside the parts of one value. Parts may be shared, so a small value can stand for a vast one.
pub const NESTED_VALUES: usize = 10_000_000;
/// The fields and element types of one type, written out.
pub const TYPE_PARTS: usize = 10_000;
pub const INTEGER_BITS: usize = 65_536;
pub const NUMBER_DIGITS: usize = 10_000;
/// Calls of `def`s inside one another.
pub const RECURSION: usize = 1_000;
/// The signals and `always` transitions that one step may handle.
pub const ROUNDS: usize = 1_000;
/// The timers that one `elapse` may fire. The model says nothing about a longer wait.
pub const TIMERS_IN_ELAPSE: usize = 100_000;
/// The times that those may come to one `choose` or `or`.
pub const PICKS_IN_ROUNDS: usize = 8;
/// The `step`s of a network, and its pairs of a sender and a receiver.
pub const MOVES: usize = 1_000;
/// The times in one step that several of those may be enabled.
pub const CHOICES_OF_MOVES: usize = 64;
/// The calls, arcs and guards that one `sync` expands to.
pub const SYNC_PARTS: usize = 1_000;
/// The runs that one machine of an assertion has at once, and the values of its key that it tells apart.
pub const WATCHED_RUNS: usize = 10_000;
pub const WATCHED_KEYS: usize = 1_000_000;
/// Expressions evaluated and elements visited in one step.
pub const STEP_WORK: usize = 50_000_000;
pub const TEST_EVENTS: usize = 25_000;
pub const TIMEOUT_MS: u64 = 7 * 24 * 3_600_000;
/// One line that a driver answers with.
pub const ANSWER_BYTES: usize = 8 << 20;
/// The minimal machine of a model under `conformance`. Ten times as many states may lead to it.
pub const CONFORMANCE_STATES: usize = 1_000;
pub const CONFORMANCE_CALLS: usize = 1_000;
/// The goals of a kind that grows with the square of the spec: in the default suite, and in a block that names it.
pub const DEFAULT_GOALS: usize = 6_000;
pub const NAMED_GOALS: usize = 50_000;
/// What a Prolog hypothesis may answer: lists, and events in all of them.
pub const PROLOG_ANSWERS: usize = 100_000;
pub const PROLOG_EVENTS: usize = 1_000_000;
/// Terms inside one another. A list is one level.
pub const PROLOG_DEPTH: usize = 500;
pub const PROLOG_BYTES: usize = 1 << 30;
/// Time is a backstop for single steps that do not end. It grows with the inferences allowed.
pub const PROLOG_SECONDS: u64 = 10;
pub const PROLOG_INFERENCES_PER_SECOND: u64 = 500_000;

/// Deep enough for every recursion that these limits allow. Only what is used takes memory, but a cap on
/// memory counts all of it, for each thread.
pub fn stack_bytes() -> usize {
    const DEEPEST: u64 = 1 << 30;
    static BYTES: LazyLock<u64> =
        LazyLock::new(|| memory_caps().map(|cap| cap / 8).fold(DEEPEST, u64::min));
    *BYTES as usize
}

#[cfg(target_os = "linux")]
fn memory_caps() -> impl Iterator<Item = u64> {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current)
}

#[cfg(not(target_os = "linux"))]
fn memory_caps() -> impl Iterator<Item = u64> {
    std::iter::empty()
}

pub fn with_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(stack_bytes(), work)
}

/// Guards what goes as deep as the product of two limits. What is left suffices for the deepest expression.
pub fn stack_is_nearly_full() -> bool {
    stacker::remaining_stack().is_some_and(|bytes| bytes < stack_bytes() / 2)
}
