//! Proves that no sequence of any length meets a goal.
//!
//! `invariants` guesses candidates from the states seen, as Daikon does. `houdini` keeps those that
//! are inductive together, which is the Houdini algorithm. With them, `induction` shows that no step
//! meets a goal, and `bisimulation` that a mutant's other state never shows. Where the states are few, `table` visits them all with every call, or `exhaustion`
//! with open inputs. `networks` does so with every order of moves.
//!
//! Every step here covers more than can happen, so "no" is a proof and "maybe" says nothing.

mod bisimulation;
mod effects;
mod exhaustion;
mod houdini;
mod induction;
mod inference;
mod invariants;
mod networks;
pub mod nulls;
mod reasons;
mod table;
mod world;

use super::catalogue::Catalogue;
pub use bisimulation::is_control;
pub use exhaustion::{Exhausted, exhaust};
pub use induction::Induction;
pub use inference::Inference;
pub use invariants::{Candidate, Form as CandidateForm};
use mbtgen_core::model::ProbeId;
use mbtgen_core::options::Bounds;
use mbtgen_smt::solver::Path;
use mbtgen_smt::symbolic::{
    Call, Chooser, Executor, Merged, Note, Reach, Read, Sampler, Stop, Stopped, World,
};
use mbtgen_smt::term::{Sort, Term, Terms};
pub use networks::visit_network;
pub use table::tabulate;

/// Unrolling further would seldom decide more, since what lies past any bound stays in doubt.
pub const BOUNDS: Bounds = Bounds { collection: 3, depth: 4, timers: 4 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    Induction,
    Exhaustion { states: usize },
}

/// Rules nothing out.
struct Open<'a> {
    terms: &'a Terms,
    /// With these, a value that is in doubt becomes a new unknown.
    facts: Option<&'a mut Path>,
}

/// One step, with all its paths merged.
struct Stepped {
    merged: Merged,
    notes: Vec<Note>,
    world: World,
    faults: Term,
    sure_faults: Term,
    /// Where this holds, some value of the step was in doubt.
    doubt: Term,
    work: usize,
    sampler: Option<Sampler>,
    reads: Vec<Read>,
}

/// How to run a step.
#[derive(Default)]
struct Manner<'a> {
    demand: &'a [bool],
    mutant: Option<ProbeId>,
    unknowns: Option<&'a mut Path>,
    takes_one_round: bool,
    sampler: Option<Sampler>,
    records_reads: bool,
}

fn step(
    catalogue: &Catalogue,
    terms: &Terms,
    bounds: Bounds,
    world: &World,
    call: &Call,
    manner: Manner<'_>,
) -> Option<Stepped> {
    let mut chooser = Open { terms, facts: manner.unknowns };
    let mut executor = Executor::new(&catalogue.model, terms, bounds, world, &mut chooser);
    (executor.probing.demand, executor.probing.mutant, executor.probing.doubt) =
        (manner.demand, manner.mutant, Some(Term::FALSE));
    (executor.most_terms, executor.takes_one_round) =
        (super::MOST_TERMS, manner.takes_one_round && !catalogue.model.clock.minds_whole_waits);
    (executor.sampler, executor.reads) = (manner.sampler, manner.records_reads.then(Vec::new));
    executor.merges_rounds = !world.is_known();
    let merged = executor.merged_step(call).ok()?;
    let (faults, doubt) = (terms.any(executor.faults), executor.probing.doubt?);
    let (notes, world, work) = (executor.probing.notes, executor.world, executor.work);
    let sure_faults = terms.any(executor.probing.sure_faults);
    Some(Stepped {
        merged,
        notes,
        world,
        faults,
        sure_faults,
        doubt,
        work,
        sampler: executor.sampler,
        reads: executor.reads.unwrap_or_default(),
    })
}

impl Stepped {
    /// A step that shows a fault of the spec is in no test.
    fn is_sound(&self, terms: &Terms) -> Term {
        terms.or(terms.not(self.faults), terms.and_not(self.doubt, self.sure_faults))
    }
}

impl Chooser for Open<'_> {
    fn choose(&mut self, _: &[(Term, Term)]) -> Stopped<usize> {
        Err(Stop::DeadEnd)
    }

    fn reach(&mut self, _: Term) -> Reach {
        Reach::Maybe
    }

    fn exclude(&mut self, _: Term) {}

    fn unknown(&mut self, sort: Sort) -> Option<Term> {
        Some(self.facts.as_mut()?.new_variable(self.terms, sort, None))
    }
}
