//! The invariants that have been inferred so far: the guesses that `houdini` has kept.

use rustc_hash::FxHashSet;

use super::invariants::{Candidate, candidates};
use super::{BOUNDS, Induction};
use crate::reach::claim::Claim;
use crate::reach::search::Knowledge;
use crate::reach::trace::Stepper;
use mbtgen_core::budget::Phase;
use mbtgen_core::model::{AttributeId, Value};
use mbtgen_core::options::Bounds;
use mbtgen_smt::solver::Solver;
use mbtgen_smt::term::Terms;

/// A class gets at most so many guesses, and more where claims are to be proved.
const MOST_GUESSES: [usize; 2] = [150, 600];

/// A collection that stays within this size is unrolled whole.
const LARGEST_UNROLLED: usize = 6;

pub struct Inference {
    /// These are guessed whatever the states that are known.
    given: Vec<Candidate>,
    most_guesses: usize,
    pub bounds: Bounds,
    guessed: FxHashSet<(String, Option<usize>)>,
    pub invariants: Vec<Candidate>,
}

impl Inference {
    /// A written invariant holds between the timers of an `elapse` only if that is proved.
    pub fn new(&Stepper { plain, catalogue, .. }: &Stepper<'_>) -> Self {
        let waiting = plain.clock.elapse.map(|id| &catalogue.operations[id.0].writes);
        let lapsing = plain
            .invariants
            .iter()
            .filter(|invariant| waiting.is_some_and(|writes| invariant.reads.overlaps(writes)));
        Self {
            given: lapsing.map(|invariant| Claim::of(invariant).candidate(plain)).collect(),
            most_guesses: MOST_GUESSES[0],
            bounds: BOUNDS,
            guessed: FxHashSet::default(),
            invariants: Vec::new(),
        }
    }

    pub fn claim(&mut self, claims: Vec<Candidate>) {
        self.most_guesses = MOST_GUESSES[usize::from(!claims.is_empty())];
        self.given.extend(claims);
    }

    /// What has been in doubt may be proved within wider bounds.
    pub fn widen(&mut self, collection: usize) {
        self.bounds = Bounds { collection, depth: collection + 1, ..BOUNDS };
        self.guessed.clear();
    }

    /// The collections that are known to stay small, and how small.
    pub fn sizes(&self) -> Vec<(AttributeId, usize)> {
        small_sizes(&self.invariants)
    }

    /// Guesses anew from the states that are known. Says whether that gave a new invariant.
    pub fn update(
        &mut self,
        stepper: &Stepper<'_>,
        knowledge: &Knowledge,
        effort: u32,
        allowance: u64,
    ) -> bool {
        let Stepper { catalogue, plain, budget, .. } = *stepper;
        let witnesses = knowledge.progress.iter().filter_map(|progress| progress.witness.as_ref());
        let states =
            Vec::from_iter(knowledge.archive.values().chain(witnesses).map(|trace| &trace.state));
        let (mut guesses, known) = (self.given.clone(), self.guessed.len());
        guesses.extend(candidates(plain, catalogue, &states, self.most_guesses));
        self.guessed.extend(guesses.iter().map(|guess| (guess.text.clone(), guess.claim)));
        if self.guessed.len() == known {
            return false;
        }
        let is_new = |guess: &Candidate| self.invariants.iter().all(|old| old.key() != guess.key());
        guesses.retain(is_new);
        guesses.extend(self.invariants.iter().cloned());
        // A size is likely to be a limit, and not chance, if the spec names it.
        let mut sizes = small_sizes(&guesses);
        sizes.retain(|(_, size)| catalogue.numbers.contains(&Value::integer(*size)));
        let terms = &Terms::default();
        let solver = Solver::thrifty(terms, effort, allowance).charged_to(budget, Phase::Inference);
        let mut induction =
            Induction::new(catalogue, plain, (solver, self.bounds), (&[], &[]), &sizes);
        let inductive = induction.inductive(guesses, plain.operation_ids());
        let new = Vec::from_iter(inductive.into_iter().filter(is_new));
        let has_grown = !new.is_empty();
        self.invariants.extend(new);
        has_grown
    }
}

fn small_sizes(candidates: &[Candidate]) -> Vec<(AttributeId, usize)> {
    let sizes = candidates.iter().filter_map(Candidate::bounded_size);
    sizes.filter(|(_, size)| *size <= LARGEST_UNROLLED).collect()
}
