//! The invariants that have been inferred so far.

use rustc_hash::FxHashSet;

use super::Induction;
use super::invariants::{Candidate, candidates};
use crate::select::cover::search::Knowledge;
use crate::select::cover::trail::Stepper;
use crate::solver::{self, Solver};
use crate::term::Terms;

#[derive(Default)]
pub struct Inference {
    guessed: FxHashSet<String>,
    pub invariants: Vec<Candidate>,
}

impl Inference {
    /// Guesses anew from the states that are known. Says whether that gave a new invariant.
    pub fn update(
        &mut self,
        stepper: &Stepper<'_>,
        knowledge: &Knowledge,
        effort: u32,
        allowance: u64,
    ) -> bool {
        let Stepper { catalogue, plain, .. } = *stepper;
        let witnesses = knowledge.progress.iter().filter_map(|progress| progress.witness.as_ref());
        let states =
            Vec::from_iter(knowledge.archive.values().chain(witnesses).map(|trail| &trail.state));
        let changing: Vec<_> =
            catalogue.operations.iter().flat_map(|each| each.writes.attributes.clone()).collect();
        let (mut guesses, known) = (candidates(plain, &changing, &states), self.guessed.len());
        self.guessed.extend(guesses.iter().map(|guess| guess.text.clone()));
        if self.guessed.len() == known {
            return false;
        }
        let is_new = |guess: &Candidate| self.invariants.iter().all(|old| old.text != guess.text);
        guesses.retain(is_new);
        guesses.extend(self.invariants.iter().cloned());
        let inductive = solver::in_new_context(|| {
            let terms = &Terms::default();
            Induction::new(catalogue, plain, Solver::thrifty(terms, effort, allowance), &[])
                .inductive(guesses, plain.operation_ids())
        });
        let has_grown = inductive.iter().any(is_new);
        if has_grown {
            self.invariants = inductive;
        }
        has_grown
    }
}
