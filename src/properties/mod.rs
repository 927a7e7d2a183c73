//! Seeded property tests that hold the evaluators, the solver and the selection to each other.

mod appendix_d;
mod assertions;
mod charts;
mod choices;
mod concurrency;
mod cover;
mod emitted;
mod enumeration;
mod evaluators;
mod exported;
mod random_chart;
mod random_ocl;
mod random_scxml;
mod random_system;
mod scxml;

use crate::check::Checker;
use crate::model::Model;
use crate::model::hypothesis::Block;
use crate::select::Options;
use crate::source::Sources;
use crate::symbolic::Bounds;
use crate::{limits, syntax};

const OPTIONS: Options = Options {
    bounds: Bounds { collection: 3, depth: 12, timers: 4 },
    effort: 500,
    max_tests: 100_000,
    search: 300,
    max_length: 100,
    max_tour: 10_000,
    crowd: 7,
    seed: 0,
    explains: false,
};

/// `MBTGEN_SEEDS=10000 cargo test properties` searches further than the usual run, and
/// `MBTGEN_SEEDS=41..42` takes just the seed 41.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    let Ok(chosen) = std::env::var("MBTGEN_SEEDS") else { return 0..usual };
    let (first, end) = chosen.split_once("..").unwrap_or(("0", &chosen));
    first.parse().expect("a number")..end.parse().expect("a number")
}

/// Sums what `check` counts for each seed, so that a test can show that it was not vacuous.
fn count_over_seeds(usual: u64, mut check: impl FnMut(u64) -> usize) -> (usize, usize) {
    limits::with_deep_stack(|| (seeds(usual).map(&mut check).sum(), seeds(usual).count()))
}

fn compile(spec: &str, hypotheses: &str) -> (Model, Sources, Vec<Block>) {
    try_compile(spec, hypotheses).unwrap_or_else(|error| panic!("{error}"))
}

/// Without hypotheses there are no blocks.
fn try_compile(spec: &str, hypotheses: &str) -> Result<(Model, Sources, Vec<Block>), String> {
    let mut checker = Checker::default();
    let file = checker.sources.add("random.spec", "random.spec", spec);
    let declarations = checker.accept(syntax::parse_spec(&checker.sources, file));
    checker.spec(file, &declarations, &[]);
    let file = checker.sources.add("random.hyp", "random.hyp", hypotheses);
    let written = checker.accept(syntax::parse_hypotheses(&checker.sources, file));
    let blocks =
        if hypotheses.is_empty() { Vec::new() } else { checker.hypotheses(file, &written) };
    match checker.take_diagnostics().iter().find(|diagnostic| diagnostic.is_error()) {
        Some(error) => Err(error.render(&checker.sources)),
        None => Ok((checker.model, checker.sources, blocks)),
    }
}
