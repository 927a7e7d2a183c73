//! Partition testing: one test for each sub-domain of a pattern that some inputs reach.
//!
//! The pattern's events are executed symbolically, and each decision forks the path. For the pattern
//! `deposit ; withdraw` and a `withdraw` with `if amount <= balance`, that gives the two sub-domains
//! `withdraw.amount <= deposit.amount` and `withdraw.amount > deposit.amount`. The solver drops those
//! that have no inputs, and each of the others gets its simplest ones.
//!
//! The `Explorer` walks the tree of paths, and knows nothing of tests. `SubDomains` picks inputs at its
//! ends, and the `TestWriter` replays them. The `FaultSurvey` uses the explorer only to seek faults.

mod breadth;
mod census;
mod explore;
mod fault_survey;
mod findings;
mod first_steps;
mod node;
mod observation;
pub mod picks;
mod shortfall;
mod subdomains;
mod variants;
mod writer;

use crate::pack::Plan;
use crate::select::{Progress, Reduction};
pub use breadth::{Enumerated, shortest};
use explore::Explorer;
use fault_survey::FaultSurvey;
pub use findings::fault_diagnostics;
pub(crate) use findings::{Death, Findings, broken_assertions};
pub use first_steps::{Unseen, survey_each_operation};
use mbtgen_core::alternatives;
use mbtgen_core::budget::Phase;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Model;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::options::Options;
use mbtgen_smt::term::Terms;
use mbtgen_suite::Test;
use node::Node;
pub(crate) use shortfall::shortfall;
use subdomains::SubDomains;
use writer::TestWriter;

/// The percentage of the budget that a survey may spend.
const SURVEY_PERCENT: u64 = 30;
/// So many tests earn a pattern another budget, so that only one which makes no headway is cut short.
const TESTS_PER_BUDGET: u64 = 100;
const OUT_OF_BUDGET: &str = "the budget ran out: raise `--budget`, or repeat less in the pattern";

pub(crate) enum Halt {
    Error(Box<Diagnostic>),
    /// Going on would tell nothing more.
    Enough,
}

pub(crate) type Halted<T> = Result<T, Halt>;

/// Makes the tests of one block: of the sub-domains that its explorer finds, and of given sequences.
pub(crate) struct Partitioner<'a> {
    pub explorer: Explorer<'a>,
    pub writer: TestWriter<'a>,
    subdomains: SubDomains,
    fault_survey: FaultSurvey<'a>,
}

/// Seeks faults and lints in the blocks, in order, until one takes more than so many steps.
/// Also returns how many of the blocks were explored whole, with nothing left undecided.
pub fn survey(
    model: &Model,
    blocks: &[Block],
    options: Options,
    most_steps: usize,
) -> (Vec<Diagnostic>, usize) {
    let mut findings = Findings::default();
    let terms = Terms::default();
    let mut explored = 0;
    options.budget.renew();
    let reserve = options.budget.left() - options.budget.share(SURVEY_PERCENT).left();
    for block in blocks {
        let mut explorer = Explorer::new(model, &terms, block, options, &|_, _| {}, &mut findings);
        explorer.meter.most_steps = most_steps;
        explorer.meter.reserve = reserve;
        let outcome = explorer.explore(Node::root(model, block), &mut |explorer, node, _| {
            if let Some(obstacle) = node.conditions.undecided {
                explorer.note_undecided(node, None, obstacle, "");
            }
            Ok(())
        });
        if outcome.is_err()
            || !explorer.undecided.is_empty()
            || explorer.findings.doubted_outcomes > 0
        {
            break;
        }
        explored += 1;
    }
    (findings.into_diagnostics(model), explored)
}

impl<'a> Partitioner<'a> {
    /// The writer has terms of its own, so that its expressions do not depend on what was solved before.
    pub fn new(
        model: &'a Model,
        [terms, writers_terms]: &'a [Terms; 2],
        block: &'a Block,
        options: Options<'a>,
        progress: Progress<'a>,
        findings: &'a mut Findings,
        tests: &'a mut Vec<Test>,
    ) -> Self {
        Self {
            explorer: Explorer::new(model, terms, block, options, progress, findings),
            writer: TestWriter::new(model, writers_terms, block, options, tests),
            subdomains: SubDomains::default(),
            fault_survey: FaultSurvey::none(terms),
        }
    }

    /// Adds a test for each sub-domain of the pattern.
    pub fn run(&mut self) -> Halted<()> {
        let Self { explorer, writer, subdomains, .. } = self;
        let Explorer { model, block, options, .. } = *explorer;
        let mut root = Node::root(model, block);
        for (id, span) in &block.exhaustive {
            explorer.require_finite(&root, *id, *span)?;
        }
        explorer.fix_uniform(&mut root)?;
        let sequences = alternatives::count_sequences(block);
        let room = options.max_tests.saturating_sub(writer.tests.len());
        if sequences.is_none_or(|count| count > room as u128)
            && census::has_more_tests_than(room, model, block, options)
        {
            return Err(shortfall::too_many_tests(block, options));
        }
        let outcome = options.budget.timed(Phase::Partition, || {
            explorer.explore(root, &mut |explorer, node, valid| {
                let known = writer.tests.len();
                let outcome = subdomains.add_tests(explorer, writer, node, valid);
                let earned = (writer.tests.len() - known) as u64;
                options.budget.extend(options.budget.limit() / TESTS_PER_BUDGET * earned.min(1));
                outcome
            })
        });
        match outcome {
            Err(Halt::Enough) if !explorer.findings.has_faults() => {
                let percent = (100.0 * (1.0 - explorer.meter.fraction_done)).ceil();
                let rest = format!("the rest of the pattern, which may be {percent}% of it");
                explorer.reduction.undecided.push((rest, OUT_OF_BUDGET));
            }
            outcome => outcome?,
        }
        explorer.reduction.sequences = sequences;
        for (what, (obstacle, subdomain)) in &explorer.undecided {
            if subdomain.as_ref().is_none_or(|subdomain| !subdomains.has(subdomain)) {
                explorer.reduction.undecided.push((what.clone(), obstacle.explanation()));
            }
        }
        Ok(())
    }

    /// Adds a test that makes just these calls, and seeks faults of the spec along it.
    pub fn add_sequence(&mut self, calls: &[Call]) -> Halted<()> {
        self.add_plan(&Plan { calls: calls.to_vec(), ..Plan::default() })
    }

    pub fn add_plan(&mut self, plan: &Plan) -> Halted<()> {
        let steps = self.writer.replayed(&plan.calls)?;
        if plan.recipe.is_none() {
            self.fault_survey.along(&mut self.explorer, &plan.calls, &steps)?;
        }
        self.writer.add_planned(steps, plan, self.explorer.findings)
    }

    /// Finds the faults that only some inputs of two or three first steps show.
    pub fn survey_first_steps(&mut self, occurs: &[bool]) -> Halted<()> {
        self.fault_survey.first_steps(&mut self.explorer, occurs)
    }

    pub fn finish(self) -> (Reduction, Option<Death>) {
        (self.explorer.reduction, self.explorer.death)
    }

    pub fn has_faults(&self) -> bool {
        self.explorer.findings.has_faults()
    }
}
