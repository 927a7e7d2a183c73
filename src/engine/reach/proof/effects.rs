//! What a step changes, as far as another step or an answer could tell.

use std::rc::Rc;

use super::induction::{Case, Induction, Way};
use super::{Manner, Stepped, step};
use crate::reach::catalogue::{Mutant, Visibility};
use crate::reach::formulas::answers_differ;
use mbtgen_core::model::{AttributeId, ObjectId};
use mbtgen_smt::solver::Answer;
use mbtgen_smt::symbolic::{Algebra, Shape, Symbolic, World};
use mbtgen_smt::term::Term;

impl Induction<'_> {
    /// Shows that the mutant's step is the model's: in its answer, in the picks that it allows, and in
    /// what shows of the state after it.
    pub(super) fn without_effect(&mut self, case: Rc<Case>, mutant: &Mutant) -> Option<Way> {
        let (terms, mut algebra) = (self.terms, Algebra::new(self.terms));
        let picks = !self.catalogue.model[case.call.operation].picks.is_empty();
        let path = case.path.as_ref().map(|path| if picks { &case.called } else { path })?;
        let usual = self.bare_step(&case)?;
        let seating = |stepped: &Stepped, about: Term| {
            let about = [about, terms.all(path.facts.iter().copied())];
            Some(stepped.sampler.as_ref()?.seating(terms, &about, self.bounds.collection, false))
        };
        // Where the model accepts, the mutant that only writes is the model.
        let may_refuse = terms.or(terms.not(usual.merged.is_accepted), usual.merged.pre_doubt);
        let may_differ = if mutant.only_writes { may_refuse } else { Term::TRUE };
        // Where the step itself may be in doubt, so is the mutant's.
        let is_in_doubt = terms.and(usual.doubt, may_differ);
        let is_in_doubt = terms.and(is_in_doubt, seating(usual, is_in_doubt)?);
        if self.solver.is_possible(path, is_in_doubt) {
            return None;
        }
        let manner = Manner {
            mutant: Some(mutant.variant),
            takes_one_round: true,
            sampler: usual.sampler.clone(),
            ..Manner::default()
        };
        let changed = step(self.catalogue, terms, self.bounds, &self.world, &case.call, manner)?;
        let states =
            self.visible_states_differ(&mut algebra, [&usual.world, &changed.world], mutant);
        let mut outcomes_differ = match mutant.only_writes {
            // A post that is a fault writes nothing.
            true => terms.and_not(states, changed.faults),
            false => {
                let answers = answers_differ(&mut algebra, &usual.merged, &changed.merged);
                terms.any([states, answers, changed.faults])
            }
        };
        if picks {
            let [is_kept, is_still_kept] = [usual, &changed].map(|each| each.merged.is_kept);
            let picks_differ = terms.not(terms.equal(is_kept, is_still_kept));
            let picks_differ = terms.and(picks_differ, Term::of(!mutant.only_writes));
            outcomes_differ = terms.or(picks_differ, terms.and(is_still_kept, outcomes_differ));
        }
        let effect = terms.any([outcomes_differ, usual.doubt, changed.doubt, algebra.doubt]);
        // With nothing to pick, it writes nothing.
        let may_write = terms.or(changed.merged.is_kept, Term::of(!mutant.only_writes));
        let effect = terms.all([effect, may_differ, may_write]);
        let effect = terms.and(effect, seating(&changed, effect)?);
        matches!(self.solver.ask(path, effect), Answer::No)
            .then(|| (case.clone(), vec![(None, effect)]))
    }

    /// The case's step with no probes, and no unknowns for what is in doubt.
    pub(super) fn bare_step<'c>(&self, case: &'c Case) -> Option<&'c Stepped> {
        let run = || {
            let sampler = case.stepped.sampler.clone();
            let manner = Manner { takes_one_round: true, sampler, ..Manner::default() };
            step(self.catalogue, self.terms, self.bounds, &self.world, &case.call, manner)
        };
        case.bare.get_or_init(run).as_ref()
    }

    pub(super) fn visible_states_differ(
        &self,
        algebra: &mut Algebra<'_>,
        worlds: [&World; 2],
        mutant: &Mutant,
    ) -> Term {
        let terms = self.terms;
        let size = |value: &Symbolic| {
            let algebra = Algebra::new(terms);
            let open = algebra.open(value);
            let Shape::List(list) = &open.shape else { return value.clone() };
            algebra.value(open.invalid, open.null, Shape::Scalar(algebra.size(list)))
        };
        let changes = self.changes(worlds, &mut |attribute, [a, b]| match self
            .catalogue
            .visibilities[attribute.0]
        {
            Visibility::None if !mutant.reads_more => Term::TRUE,
            Visibility::Size if !mutant.reads_more => algebra.identical(&size(a), &size(b)),
            _ => algebra.identical(a, b),
        });
        terms.any(changes.into_iter().map(|(differs, _)| differs))
    }

    /// That the second step may read a cell which the first has changed.
    pub(super) fn reads_a_change(&self, first: &Stepped, second: &Stepped) -> Term {
        let terms = self.terms;
        let changes = self.changes([&self.world, &first.world], &mut |_, [a, b]| {
            let mut algebra = Algebra::new(terms);
            let is_identical = algebra.identical(a, b);
            terms.and_not(is_identical, algebra.doubt)
        });
        let mut ways = vec![first.doubt, second.doubt];
        for (is_changed, (object, attribute)) in changes {
            // All cells of an object that comes or goes count as changed.
            let reads = second.reads.iter().filter(|(_, read)| match (read, attribute) {
                (Some(read), Some(attribute)) => *read == (object, attribute),
                (Some((read, _)), None) => *read == object,
                (None, attribute) => attribute.is_none(),
            });
            ways.push(terms.and(is_changed, terms.any(reads.map(|(guard, _)| *guard))));
        }
        terms.any(ways)
    }

    /// The cells in which two worlds may differ, each with the condition. `None` is whether the object exists.
    fn changes(
        &self,
        [a, b]: [&World; 2],
        are_alike: &mut dyn FnMut(AttributeId, [&Symbolic; 2]) -> Term,
    ) -> Vec<(Term, (ObjectId, Option<AttributeId>))> {
        let (terms, mut changes) = (self.terms, Vec::new());
        for id in a.objects.unshared(&b.objects) {
            match [a, b].map(|world| world.objects.object(id)) {
                [Some(a), Some(b)] if a.class == b.class => {
                    changes.push((terms.not(terms.equal(a.alive, b.alive)), (id, None)));
                    let attributes = &self.catalogue.model[a.class].attributes;
                    for (place, attribute) in attributes.iter().enumerate() {
                        let is_alike = are_alike(*attribute, [&a.fields[place], &b.fields[place]]);
                        changes.push((terms.and_not(a.alive, is_alike), (id, Some(*attribute))));
                    }
                }
                objects => changes
                    .extend(objects.into_iter().flatten().map(|object| (object.alive, (id, None)))),
            }
        }
        changes.retain(|(differs, _)| *differs != Term::FALSE);
        changes
    }
}
