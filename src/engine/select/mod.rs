//! Selects the tests that hypotheses ask for: one for each sub-domain that some inputs reach.

mod breadth;
mod conditions;
pub mod cover;
mod explore;
mod findings;
mod first_steps;
mod node;
mod observation;
pub mod picks;
mod reals;
mod replay;
mod sequences;
mod strings;
mod values;
mod variants;
mod walk_solver;

use std::rc::Rc;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub use breadth::shortest;
use conditions::Obstacle;
pub use findings::fault_diagnostics;
use findings::{Death, Findings};
pub use first_steps::{Unseen, survey_each_operation};
use mbtgen_core::alternatives;
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::hypothesis::{Block, Event};
use mbtgen_core::model::{Model, Name, OperationId, Trace};
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;
use mbtgen_smt::open;
use mbtgen_smt::solver::Solver;
use mbtgen_smt::symbolic::{Algebra, World};
use mbtgen_smt::term::Terms;
use mbtgen_suite::{Opened, Step, Test};
use node::Node;
use replay::{Replayed, SubDomain};
use values::StringPlaces;
pub use walk_solver::WalkSolver;

/// A block may run so many steps for each test that `--max-tests` allows.
const STEPS_PER_TEST: usize = 30;
const LEAST_STEPS: usize = 1_000_000;
/// Of a block's undecided sub-domains, so many are named in its warning.
const LISTED_UNDECIDED: usize = 20;

#[derive(Default)]
pub struct Selection {
    pub tests: Vec<Test>,
    pub reductions: Vec<Reduction>,
    pub goals: Vec<cover::Report>,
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

enum Halt {
    Error(Box<Diagnostic>),
    /// Going on would tell nothing more.
    Enough,
}

/// Takes the figures so far, and an estimate of the fraction of the block that is done.
pub type Progress<'a> = &'a (dyn Fn(&Reduction, f64) + Sync);

type Halted<T> = Result<T, Halt>;

/// The work on one block.
struct Selector<'a> {
    model: &'a Model,
    terms: &'a Terms,
    block: &'a Block,
    options: Options,
    solver: Solver<'a>,
    /// Takes the solver's place while `cover` seeks faults of the spec. It has no allowance unless
    /// any call of the block's operations could stand in a test.
    surveyor: Solver<'a>,
    /// Has terms of its own, so that its expressions do not depend on what was solved before.
    opener: open::Opener<'a>,
    progress: Progress<'a>,
    initial: Rc<World>,
    string_places: StringPlaces<'a>,
    findings: &'a mut Findings,
    tests: &'a mut Vec<Test>,
    reduction: Reduction,
    fraction_done: f64,
    steps: usize,
    most_steps: usize,
    /// Past so many steps, exploring stops with no error.
    allowance: Option<usize>,
    /// On an allowance, some sequence was left at the greatest length that `cover` allows.
    is_cut_short: bool,
    /// The paths on which faults have been sought over all inputs.
    surveyed: FxHashSet<(OperationId, Trace)>,
    /// The operations with picks, if any call of them could stand in a test.
    pickers: Vec<OperationId>,
    events: IndexSet<Arc<Event>, FxBuildHasher>,
    subdomains: FxHashSet<SubDomain>,
    /// A sub-domain here may yet be reached along another path.
    undecided: IndexMap<String, (Obstacle, Option<SubDomain>)>,
    death: Option<Death>,
    steps_seen: FxHashMap<(Call, Response, Trace), Arc<Step>>,
    /// The last test.
    replayed: Vec<Replayed>,
}

pub fn select(
    model: &Model,
    sources: &Sources,
    blocks: &[Block],
    options: Options,
    progress: Progress,
) -> Selection {
    let (mut selection, mut findings) = (Selection::default(), Findings::default());
    for parts in blocks.chunk_by(|a, b| a.name == b.name) {
        let how = (model, sources, options, progress);
        if let Err(error) = select_set(how, parts, &mut findings, &mut selection) {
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
    (model, sources, options, progress): (&Model, &Sources, Options, Progress),
    parts: &[Block],
    findings: &mut Findings,
    selection: &mut Selection,
) -> Result<(), Box<Diagnostic>> {
    let (first, mut so_far) = (selection.tests.len(), None);
    for (index, block) in parts.iter().enumerate() {
        let (terms, tests) = (Default::default(), &mut selection.tests);
        let mut selector = Selector::new(model, &terms, block, options, progress, findings, tests);
        let outcome = match block.cover.is_empty() {
            true => selector.run(),
            false => selector.cover(sources).map(|goals| selection.goals.extend(goals)),
        };
        if let Err(Halt::Error(error)) = outcome {
            return Err(error);
        } else if selector.findings.has_faults() {
            break;
        }
        if let Some((reduction, death)) = so_far.take() {
            selector.reduction.include(reduction);
            selector.death = Option::or(death, selector.death);
        }
        if index + 1 < parts.len() {
            so_far = Some((selector.reduction, selector.death));
            continue;
        }
        if parts.len() > 1 {
            selector.drop_repeats(first);
        }
        selection.diagnostics.extend(selector.shortfall());
        selection.inexact.extend(findings::broken_assertions(model, &selector.tests[first..]));
        selection.inexact.extend(selector.inexactness());
        selection.inexact.extend(reals::on_rounding_borders(
            model,
            block,
            &selector.tests[first..],
        ));
        selection.reductions.push(selector.reduction);
    }
    Ok(())
}

/// Seeks faults and surprises in the blocks, in order, until one takes more than so many steps.
/// Also returns how many of the blocks were explored whole, with nothing left undecided.
pub fn survey(
    model: &Model,
    blocks: &[Block],
    options: Options,
    most_steps: usize,
) -> (Vec<Diagnostic>, usize) {
    let (mut findings, mut tests, terms) = (Findings::default(), Vec::new(), Default::default());
    let explored = blocks.iter().take_while(|block| {
        let mut selector =
            Selector::new(model, &terms, block, options, &|_, _| {}, &mut findings, &mut tests);
        selector.most_steps = most_steps;
        let outcome = selector.explore(Node::root(model, block), &mut |selector, node, _| {
            node.conditions
                .undecided
                .into_iter()
                .for_each(|obstacle| selector.note_undecided(node, None, obstacle, ""));
            Ok(())
        });
        outcome.is_ok() && selector.undecided.is_empty() && selector.findings.doubted_outcomes == 0
    });
    let explored = explored.count();
    (findings.into_diagnostics(model), explored)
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

impl<'a> Selector<'a> {
    fn new(
        model: &'a Model,
        [terms, openers_terms]: &'a [Terms; 2],
        block: &'a Block,
        options: Options,
        progress: Progress<'a>,
        findings: &'a mut Findings,
        tests: &'a mut Vec<Test>,
    ) -> Self {
        Self {
            model,
            terms,
            block,
            options,
            solver: Solver::new(terms, options.effort),
            surveyor: Solver::thrifty(terms, 1, 0),
            opener: open::Opener::new(model, &block.oracle, openers_terms, options.solving()),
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
            fraction_done: 0.0,
            steps: 0,
            most_steps: options.max_tests.saturating_mul(STEPS_PER_TEST).max(LEAST_STEPS),
            allowance: None,
            is_cut_short: false,
            surveyed: FxHashSet::default(),
            pickers: Vec::new(),
            events: IndexSet::default(),
            subdomains: FxHashSet::default(),
            undecided: IndexMap::new(),
            death: None,
            steps_seen: FxHashMap::default(),
            replayed: Vec::new(),
        }
    }

    fn algebra(&self) -> Algebra<'a> {
        Algebra::new(self.terms)
    }

    fn run(&mut self) -> Halted<()> {
        let mut root = Node::root(self.model, self.block);
        for (id, span) in &self.block.exhaustive {
            self.require_finite(&root, *id, *span)?;
        }
        self.fix_uniform(&mut root)?;
        self.explore(root, &mut Self::add_tests)?;
        self.reduction.sequences = alternatives::count_sequences(self.block);
        let open = self.undecided.iter().filter(|(_, (_, subdomain))| {
            subdomain.as_ref().is_none_or(|each| !self.subdomains.contains(each))
        });
        self.reduction.undecided =
            open.map(|(what, (obstacle, _))| (what.clone(), obstacle.explanation())).collect();
        Ok(())
    }

    /// Two parts of a set may come to the same test.
    fn drop_repeats(&mut self, first: usize) {
        let (mut own, mut seen) = (self.tests.split_off(first), FxHashSet::default());
        own.retain(|test| seen.insert((test.valid, test.formula.clone(), test.calls())));
        self.reduction.subdomains = self.reduction.subdomains.min(own.len());
        self.reduction.tests = own.len();
        self.tests.append(&mut own);
    }

    /// For a walk of the tree that yields no tests.
    fn forget_exploration(&mut self) {
        (self.steps, self.reduction.infeasible, self.death) = (0, 0, None);
        self.undecided.clear();
    }

    fn shortfall(&mut self) -> Option<Diagnostic> {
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

    fn inexactness(&self) -> Option<Diagnostic> {
        let own = self.tests.iter().filter(|test| test.set == self.block.name);
        let inexact = own.filter_map(|test| {
            let is_inexact = |each: &Option<Opened>| {
                each.as_ref().is_some_and(|each| each.open.loose || each.open.partial)
            };
            Some(test.steps[test.opened.iter().position(is_inexact)?].call.operation)
        });
        let inexact: Vec<_> = inexact.collect();
        let first = &self.model[*inexact.first()?];
        let message = format!(
            "{} of `{}` cannot tell every wrong answer from what the system may pick",
            counted(inexact.len(), "stored test"),
            self.block.name
        );
        let warning = Diagnostic::warning(first.span, message).note(
            "such a test never fails a right answer, and is inconclusive where it cannot tell",
        );
        Some(warning.help("`mbtgen run --spec` judges each answer with the model itself"))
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
