//! Says what a proof by induction rests on, in the words of the spec.

use indexmap::IndexSet;

use super::induction::{Case, Induction, Premise};
use crate::reach::catalogue::Goal;
use mbtgen_core::model::Value;
use mbtgen_smt::solver::{Answer, Path};
use mbtgen_smt::symbolic::Algebra;
use mbtgen_smt::term::Term;

impl Induction<'_> {
    /// The fewest premises that rule the goal out, in the words of the spec.
    pub fn reasons(&mut self, goal: &Goal) -> Vec<String> {
        let (terms, mut reasons) = (self.terms, IndexSet::new());
        for (case, claims) in self.refutations(goal).into_iter().flatten() {
            let mut core = [&self.invariants[..], &case.premises, &claims].concat();
            let variables = Path { facts: Vec::new(), witness: vec![Value::Null; 0] };
            let blank = case.path.as_ref().map_or(variables, |path| Path {
                facts: Vec::new(),
                witness: path.witness.clone(),
            });
            // What is inferred goes first, so that what the user wrote stays where either would do.
            for index in (0..self.invariants.len()).rev().chain(self.invariants.len()..core.len()) {
                let kept = std::mem::replace(&mut core[index].1, Term::TRUE);
                let is_idle = kept == Term::TRUE
                    || core[index].0.is_some()
                        && case.path.is_some()
                        && matches!(
                            self.solver.ask(&blank, terms.all(core.iter().map(|each| each.1))),
                            Answer::No
                        );
                core[index].1 = if is_idle { Term::TRUE } else { kept };
            }
            reasons.extend(
                core.into_iter().filter(|each| each.1 != Term::TRUE).filter_map(|each| each.0),
            );
        }
        reasons.into_iter().collect()
    }

    /// The guard of a note, as the outcomes of the decisions that lead to it.
    pub(super) fn worded(&self, case: &Case, guard: Term) -> Vec<Premise> {
        let (terms, algebra) = (self.terms, Algebra::new(self.terms));
        let (mut rest, mut premises) = (terms.conjuncts(&guard).to_vec(), Vec::new());
        for note in &case.stepped.notes {
            let Some(((id, _), value)) = self
                .catalogue
                .decision_probes
                .iter()
                .find(|each| *each.1 == note.probe)
                .zip(note.value.as_ref())
            else {
                continue;
            };
            let (truth, wording) = (algebra.truth(value), &self.catalogue.model[*id].wording);
            for (outcome, words) in [
                (truth.holds, &wording.written),
                (truth.fails, &wording.denied),
                (terms.not(truth.holds), &wording.denied),
            ] {
                if terms.conjuncts(&outcome).iter().all(|part| rest.contains(part)) {
                    rest.retain(|part| !terms.conjuncts(&outcome).contains(part));
                    premises.push((Some(format!("on the way there, `{words}`")), outcome));
                }
            }
        }
        premises.push((
            Some("the conditions to its left, which short circuit has passed".to_owned()),
            terms.all(rest),
        ));
        premises
    }
}
