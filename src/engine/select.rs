//! Selects the tests that hypotheses ask for. A block with `cover` goes to `cover`, and any other to `partition`.

use rustc_hash::FxHashSet;

use crate::cover::{self, Report};
use crate::partition::{Death, Findings, Halt, Partitioner, broken_assertions, shortfall};
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::hypothesis::{Block, GoalKind, Regularity};
use mbtgen_core::model::{Model, Name};
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;
use mbtgen_suite::shown::shown_by;
use mbtgen_suite::{Opened, Test};
use mbtgen_walk::drift::{computes_reals, may_round_apart};
use mbtgen_walk::waits::Waits;

const MOST_STARTS: usize = 100;
const LONGEST_START: usize = 500;

#[derive(Default)]
pub struct Selection {
    pub tests: Vec<Test>,
    pub reductions: Vec<Reduction>,
    pub goals: Vec<Report>,
    /// If any is an error, there are no tests.
    pub diagnostics: Vec<Diagnostic>,
    /// Warnings about the tests as they are stored, which do not hold where the model judges.
    pub inexact: Vec<Diagnostic>,
}

/// What one block's hypotheses made of the exhaustive test set.
#[derive(Clone, Debug, Default)]
pub struct Reduction {
    pub set: Name,
    /// A block with goals counts no sequences and no sub-domains.
    pub has_goals: bool,
    /// There is no count if there are too many.
    pub sequences: Option<u128>,
    pub subdomains: usize,
    /// The branches that were proved to have no inputs. Each cuts off all that would follow it.
    pub infeasible: usize,
    /// Each with the reason.
    pub undecided: Vec<(String, &'static str)>,
    /// Some wait was left out, since it fires more timers than the bound allows.
    pub is_past_timers: bool,
    pub tests: usize,
}

/// Takes the figures so far, and an estimate of the fraction of the block that is done.
pub type Progress<'a> = &'a (dyn Fn(&Reduction, f64) + Sync);

impl Selection {
    /// The tests that a walk may start with: directed ones that the model allows, evenly spread if they are many.
    pub fn starts(&self) -> Vec<Vec<Call>> {
        let directed = self.tests.iter().filter(|test| test.valid && test.recipe.is_none());
        let stride = directed.clone().count().div_ceil(MOST_STARTS).max(1);
        let start = |test: &Test| test.calls().into_iter().take(LONGEST_START).collect();
        directed.step_by(stride).map(start).collect()
    }
}

impl Reduction {
    pub fn falls_short(&self) -> bool {
        self.tests == 0 || !self.undecided.is_empty()
    }

    fn include(&mut self, earlier: Self) {
        self.sequences = self.sequences.zip(earlier.sequences).and_then(|(a, b)| a.checked_add(b));
        self.subdomains += earlier.subdomains;
        self.infeasible += earlier.infeasible;
        self.undecided.splice(0..0, earlier.undecided);
        self.is_past_timers |= earlier.is_past_timers;
        self.tests += earlier.tests;
    }
}

/// What stays the same for all blocks.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub model: &'a Model,
    pub sources: &'a Sources,
    pub options: Options<'a>,
    pub progress: Progress<'a>,
}

/// A test for each operation that the blocks' patterns let the system accept, however long it has to be.
pub fn ways_to_operations(
    model: &Model,
    sources: &Sources,
    blocks: &[Block],
    options: Options<'_>,
) -> Selection {
    let covering = |block: &Block| Block {
        cover: vec![GoalKind::Operations],
        regularity: Regularity::default(),
        ..block.clone()
    };
    select(model, sources, &Vec::from_iter(blocks.iter().map(covering)), options, &|_, _| {})
}

pub fn select(
    model: &Model,
    sources: &Sources,
    blocks: &[Block],
    options: Options,
    progress: Progress,
) -> Selection {
    let job = Job { model, sources, options, progress };
    let mut selection = Selection::default();
    let mut findings = Findings::default();
    for parts in blocks.chunk_by(|a, b| a.name == b.name) {
        if let Err(error) = select_set(job, parts, &mut findings, &mut selection) {
            selection.diagnostics.push(*error);
            break;
        }
    }
    selection.diagnostics.splice(0..0, findings.into_diagnostics(model));
    if selection.diagnostics.iter().any(Diagnostic::is_error) {
        selection.tests.clear();
    }
    selection
}

/// Each part goes on from the figures of the one before.
fn select_set(
    job: Job<'_>,
    parts: &[Block],
    findings: &mut Findings,
    selection: &mut Selection,
) -> Result<(), Box<Diagnostic>> {
    let Job { model, options, progress, .. } = job;
    let first = selection.tests.len();
    options.budget.renew();
    let mut so_far: Option<(Reduction, Option<Death>)> = None;
    for (index, block) in parts.iter().enumerate() {
        let terms = Default::default();
        let mut partitioner = Partitioner::new(
            model,
            &terms,
            block,
            options,
            progress,
            findings,
            &mut selection.tests,
        );
        let outcome = if block.cover.is_empty() {
            partitioner.run()
        } else {
            cover::cover(job, block, &mut partitioner).map(|goals| selection.goals.extend(goals))
        };
        if let Err(Halt::Error(error)) = outcome {
            return Err(error);
        }
        if partitioner.has_faults() {
            break;
        }
        let (mut reduction, mut death) = partitioner.finish();
        if let Some((earlier, earlier_death)) = so_far.take() {
            reduction.include(earlier);
            death = earlier_death.or(death);
        }
        if index + 1 < parts.len() {
            so_far = Some((reduction, death));
            continue;
        }
        if parts.len() > 1 {
            // Two parts of a set may come to the same test.
            let mut seen = FxHashSet::default();
            let mut tests = selection.tests.split_off(first);
            tests.retain(|test| seen.insert((test.valid, test.formula.clone(), test.calls())));
            reduction.subdomains = reduction.subdomains.min(tests.len());
            reduction.tests = tests.len();
            selection.tests.append(&mut tests);
        }
        selection.diagnostics.extend(shortfall(block, &reduction, death));
        if let Some(waits) = Waits::new(model, block) {
            selection.tests[first..]
                .iter_mut()
                .for_each(|test| move_waits(model, &waits, test, !block.cover.is_empty()));
        }
        let tests = &selection.tests[first..];
        selection.inexact.extend(broken_assertions(model, tests));
        selection.inexact.extend(inexactness(model, block, tests));
        selection.inexact.extend(on_rounding_borders(model, block, tests));
        selection.reductions.push(reduction);
    }
    Ok(())
}

fn move_waits(model: &Model, waits: &Waits<'_>, test: &mut Test, shortens: bool) {
    let Some(steps) = mbtgen_suite::replayed(model, &waits.moved(&test.calls(), shortens)) else {
        return;
    };
    for (old, (new, _)) in test.steps.iter_mut().zip(steps) {
        test.formula = test.formula.replacen(&old.event, &new.event, 1);
        *old = new;
    }
}

fn inexactness(model: &Model, block: &Block, tests: &[Test]) -> Option<Diagnostic> {
    let inexact = tests.iter().filter_map(|test| {
        let is_inexact = |each: &Option<Opened>| {
            each.as_ref().is_some_and(|each| each.open.loose || each.open.partial)
        };
        Some(test.steps[test.opened.iter().position(is_inexact)?].call.operation)
    });
    let inexact: Vec<_> = inexact.collect();
    let first = &model[*inexact.first()?];
    let message = format!(
        "{} of `{}` cannot tell every wrong answer from what the system may pick",
        counted(inexact.len(), "stored test"),
        block.name
    );
    let warning = Diagnostic::warning(first.span, message)
        .note("such a test never fails a right answer, and is inconclusive where it cannot tell");
    Some(warning.help("`mbtgen run --spec` judges each answer with the model itself"))
}

/// `cover` keeps off these borders. A pattern or a `boundaries` clause may ask for one.
fn on_rounding_borders(model: &Model, block: &Block, tests: &[Test]) -> Option<Diagnostic> {
    if !block.oracle.allows_binary64() || !computes_reals(model) {
        return None;
    }
    let mut on_borders =
        tests.iter().filter(|test| may_round_apart(model, &block.oracle, &test.calls()));
    let first = on_borders.next()?;
    let count = counted(1 + on_borders.count(), "test");
    let message = format!("a rounding error could change an answer in {count} of `{}`", block.name);
    let warning = Diagnostic::warning(block.span, message)
        .note(shown_by(model, &first.calls()))
        .note("a correct system that computes in binary64 may fail such a stored test");
    Some(warning.help("if the system computes exactly, say `tolerance: 0` in the `oracle` block"))
}
