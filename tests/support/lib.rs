//! Random specs, and seeds to draw them from, for the property tests of all crates.

pub mod appendix_d;
pub mod fuzzing;
pub mod random_chart;
pub mod random_finite;
pub mod random_ocl;
pub mod random_scxml;
pub mod random_system;

use mbtgen_core::budget::Budget;
use mbtgen_core::limits;
use mbtgen_core::model::Model;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::options::{Bounds, Options};
use mbtgen_core::source::Sources;
use mbtgen_lang::Session;
use mbtgen_lang::syntax;

static BUDGET: Budget = Budget::unlimited();

pub static OPTIONS: Options = Options {
    budget: &BUDGET,
    bounds: Bounds { collection: 3, depth: 12, timers: 4 },
    effort: 500,
    max_tests: 100_000,
    search: 300,
    max_length: 100,
    max_tour: 10_000,
    max_steps: 3_000,
    crowd: 7,
    seed: 0,
    explains: false,
};

/// `MBTGEN_SEEDS=10000 cargo test` searches further than the usual run, and
/// `MBTGEN_SEEDS=41..42` takes just the seed 41.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let Ok(chosen) = std::env::var("MBTGEN_SEEDS") else { return 0..usual };
    let (first, end) = chosen.split_once("..").unwrap_or(("0", &chosen));
    first.parse().expect("a number")..end.parse().expect("a number")
}

/// Sums what `check` counts for each seed, so that a test can show that it was not vacuous.
pub fn count_over_seeds(usual: u64, mut check: impl FnMut(u64) -> usize) -> (usize, usize) {
    limits::with_deep_stack(|| (seeds(usual).map(&mut check).sum(), seeds(usual).count()))
}

pub fn compile(spec: &str, hypotheses: &str) -> (Model, Sources, Vec<Block>) {
    try_compile(spec, hypotheses).unwrap_or_else(|error| panic!("{error}"))
}

/// Without hypotheses there are no blocks.
pub fn try_compile(spec: &str, hypotheses: &str) -> Result<(Model, Sources, Vec<Block>), String> {
    let mut session = Session::default();
    let file = session.sources.add("random.spec", "random.spec", spec);
    let declarations = session.accept(syntax::parse_spec(&session.sources, file));
    session.spec(file, &declarations, &[]);
    let file = session.sources.add("random.hyp", "random.hyp", hypotheses);
    let written = session.accept(syntax::parse_hypotheses(&session.sources, file));
    let blocks =
        if hypotheses.is_empty() { Vec::new() } else { session.hypotheses(file, &written) };
    match session.take_diagnostics().iter().find(|diagnostic| diagnostic.is_error()) {
        Some(error) => Err(error.render(&session.sources)),
        None => Ok((session.model, session.sources, blocks)),
    }
}
