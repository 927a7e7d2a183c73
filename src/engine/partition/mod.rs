//! Partition testing: one test for each sub-domain of a pattern that some inputs reach.
//!
//! The pattern's events are executed symbolically, and each decision forks the path. For the pattern
//! `deposit ; withdraw` and a `withdraw` with `if amount <= balance`, that gives the two sub-domains
//! `withdraw.amount <= deposit.amount` and `withdraw.amount > deposit.amount`. The solver drops those
//! that have no inputs, and each of the others gets its simplest ones.

mod breadth;
mod explore;
mod findings;
mod first_steps;
mod node;
mod observation;
pub mod picks;
mod replay;
mod sequences;
mod variants;

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

use crate::select::{Progress, Reduction};
pub use breadth::{Enumerated, shortest};
pub use findings::fault_diagnostics;
pub(crate) use findings::{Death, Findings, broken_assertions};
pub use first_steps::{Unseen, survey_each_operation};
use mbtgen_core::alternatives;
use mbtgen_core::budget::Phase;
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::model::Model;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::options::Options;
use mbtgen_smt::fork::Obstacle;
use mbtgen_smt::open::Opener;
use mbtgen_smt::picker::StringPlaces;
use mbtgen_smt::solver::Solver;
use mbtgen_smt::symbolic::{Algebra, World};
use mbtgen_smt::term::Terms;
use mbtgen_suite::Test;
use node::Node;
use replay::{Replay, SubDomain};
use sequences::FaultSurvey;

/// A block may run so many steps for each test that `--max-tests` allows.
const STEPS_PER_TEST: usize = 30;
const LEAST_STEPS: usize = 1_000_000;
/// Of a block's undecided sub-domains, so many are named in its warning.
const LISTED_UNDECIDED: usize = 20;

pub(crate) enum Halt {
    Error(Box<Diagnostic>),
    /// Going on would tell nothing more.
    Enough,
}

pub(crate) type Halted<T> = Result<T, Halt>;

/// Explores one block's pattern, and makes tests of what it finds or is given.
pub(crate) struct Partitioner<'a> {
    model: &'a Model,
    terms: &'a Terms,
    block: &'a Block,
    options: Options<'a>,
    solver: Solver<'a>,
    progress: Progress<'a>,
    initial: Rc<World>,
    string_places: StringPlaces<'a>,
    meter: Meter,
    fault_survey: FaultSurvey<'a>,
    replay: Replay<'a>,
    subdomains: FxHashSet<SubDomain>,
    /// A sub-domain here may yet be reached along another path.
    undecided: IndexMap<String, (Obstacle, Option<SubDomain>)>,
    pub findings: &'a mut Findings,
    pub tests: &'a mut Vec<Test>,
    pub reduction: Reduction,
    pub death: Option<Death>,
}

/// How far exploring has come, and may go.
#[derive(Default)]
struct Meter {
    fraction_done: f64,
    steps: usize,
    /// Going past so many steps is an error.
    most_steps: usize,
    /// Past so many steps, exploring stops with no error.
    allowance: Option<usize>,
    /// On an allowance, some sequence was left at the greatest length that `cover` allows.
    is_cut_short: bool,
}

/// Seeks faults and lints in the blocks, in order, until one takes more than so many steps.
/// Also returns how many of the blocks were explored whole, with nothing left undecided.
pub fn survey(
    model: &Model,
    blocks: &[Block],
    options: Options,
    most_steps: usize,
) -> (Vec<Diagnostic>, usize) {
    let (mut findings, mut tests, terms) = (Findings::default(), Vec::new(), Default::default());
    let explored = blocks.iter().take_while(|block| {
        let mut partitioner =
            Partitioner::new(model, &terms, block, options, &|_, _| {}, &mut findings, &mut tests);
        partitioner.meter.most_steps = most_steps;
        let outcome = partitioner.explore(Node::root(model, block), &mut |partitioner, node, _| {
            node.conditions
                .undecided
                .into_iter()
                .for_each(|obstacle| partitioner.note_undecided(node, None, obstacle, ""));
            Ok(())
        });
        outcome.is_ok()
            && partitioner.undecided.is_empty()
            && partitioner.findings.doubted_outcomes == 0
    });
    let explored = explored.count();
    (findings.into_diagnostics(model), explored)
}

impl<'a> Partitioner<'a> {
    pub fn new(
        model: &'a Model,
        [terms, openers_terms]: &'a [Terms; 2],
        block: &'a Block,
        options: Options<'a>,
        progress: Progress<'a>,
        findings: &'a mut Findings,
        tests: &'a mut Vec<Test>,
    ) -> Self {
        Self {
            model,
            terms,
            block,
            options,
            solver: Solver::new(terms, options.effort).charged_to(options.budget, Phase::Partition),
            progress,
            initial: World::known(&model.initial).into(),
            string_places: StringPlaces::new(model),
            findings,
            tests,
            reduction: Reduction {
                set: block.name.clone(),
                has_goals: !block.cover.is_empty(),
                ..Reduction::default()
            },
            meter: Meter {
                most_steps: options.max_tests.saturating_mul(STEPS_PER_TEST).max(LEAST_STEPS),
                ..Meter::default()
            },
            fault_survey: FaultSurvey::none(terms),
            replay: Replay::new(
                Opener::new(model, &block.oracle, openers_terms, options.solving())
                    .charged_to(options.budget),
            ),
            subdomains: FxHashSet::default(),
            undecided: IndexMap::new(),
            death: None,
        }
    }

    fn algebra(&self) -> Algebra<'a> {
        Algebra::new(self.terms)
    }

    /// Adds a test for each sub-domain of the pattern.
    pub fn run(&mut self) -> Halted<()> {
        let mut root = Node::root(self.model, self.block);
        for (id, span) in &self.block.exhaustive {
            self.require_finite(&root, *id, *span)?;
        }
        self.fix_uniform(&mut root)?;
        let budget = self.options.budget;
        budget.timed(Phase::Partition, || self.explore(root, &mut Self::add_tests))?;
        self.reduction.sequences = alternatives::count_sequences(self.block);
        let open = self.undecided.iter().filter(|(_, (_, subdomain))| {
            subdomain.as_ref().is_none_or(|each| !self.subdomains.contains(each))
        });
        self.reduction.undecided =
            open.map(|(what, (obstacle, _))| (what.clone(), obstacle.explanation())).collect();
        Ok(())
    }

    /// Two parts of a set may come to the same test.
    pub fn drop_repeats(&mut self, first: usize) {
        let (mut own, mut seen) = (self.tests.split_off(first), FxHashSet::default());
        own.retain(|test| seen.insert((test.valid, test.formula.clone(), test.calls())));
        self.reduction.subdomains = self.reduction.subdomains.min(own.len());
        self.reduction.tests = own.len();
        self.tests.append(&mut own);
    }

    /// For a walk of the tree that yields no tests.
    fn forget_exploration(&mut self) {
        (self.meter.steps, self.reduction.infeasible, self.death) = (0, 0, None);
        self.undecided.clear();
    }

    pub fn shortfall(&mut self) -> Option<Diagnostic> {
        let (block, undecided) = (self.block, &self.reduction.undecided);
        if !undecided.is_empty() {
            let message = format!(
                "`{}` leaves {} undecided, and so untested",
                block.name,
                counted(undecided.len(), if block.is_default { "operation" } else { "sub-domain" })
            );
            let mut warning = Diagnostic::warning(block.span, message);
            warning.notes.extend(
                undecided
                    .iter()
                    .take(LISTED_UNDECIDED)
                    .map(|each| format!("undecided: {}", each.0)),
            );
            warning.notes.extend(
                (undecided.len() > LISTED_UNDECIDED)
                    .then(|| "`--list` and the JSON suite name them all".to_owned()),
            );
            let reasons: IndexSet<_> = undecided.iter().map(|each| each.1).collect();
            return Some(warning.help(Vec::from_iter(reasons).join("\n")));
        }
        let plainly = |why: &str| {
            Diagnostic::warning(block.span, format!("`{}` yields no test: {why}", block.name))
        };
        match self.death.take() {
            _ if self.reduction.tests > 0 => None,
            None if self.reduction.has_goals => Some(
                plainly("the spec has none of its goals, or no test of its pattern meets one")
                    .help("`mbtgen explain` says why; `cover: operations` calls each operation"),
            ),
            _ if self.reduction.sequences == Some(0) => Some(plainly(block.worded(
                "its pattern has no sequence of events within its `regularity`",
                "`tests/1` has no answer with an event in it",
            ))),
            _ if !block.select_valid => Some(
                plainly("the model allows all of its pattern")
                    .help(block.worded("select `valid` or `both`", "ask for `valid(L, true)`")),
            ),
            Some(death) => Some(death.diagnostic.help(format!(
                "lead up to it with more events, or ask for the invalid tests with `{}`",
                block.worded("select: both", "valid(L, false)")
            ))),
            None => Some(plainly(block.worded(
                "its `where` never holds, or the model allows all that its `not` denies",
                "its constraints never hold",
            ))),
        }
    }

    fn too_many_tests(&self) -> Halt {
        self.too_much(&format!("takes the suite past {}", counted(self.options.max_tests, "test")))
    }

    fn too_much(&self, what: &str) -> Halt {
        let (block, mut ways) = (self.block, Vec::new());
        ways.extend(
            block
                .regularity
                .length
                .most
                .map(|most| format!("lower `regularity: length <= {most}`")),
        );
        ways.extend((!block.exhaustive.is_empty()).then(|| {
            format!(
                "narrow the `exhaustive` variables with `{}`",
                block.worded("where", "constrain/1")
            )
        }));
        ways.extend(
            (block.decomposition == mbtgen_core::model::Decomposition::Conditions)
                .then(|| format!("use `{}`", block.worded("decompose: paths", "decompose(paths)"))),
        );
        let less = if block.cover.is_empty() {
            "repeat less in the pattern"
        } else {
            "cover fewer kinds of goals"
        };
        ways.extend([less, "raise `--max-tests`"].map(str::to_owned));
        let error = Diagnostic::error(block.span, format!("`{}` {what}", block.name));
        Halt::Error(error.help(mbtgen_core::diagnostic::listed(&ways, "or")).into())
    }
}
