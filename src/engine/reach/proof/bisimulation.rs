//! Shows that a mutant which strays into another state of a chart still answers as the model does.
//!
//! Say a full stack stays `Loaded` where it should become `Full`. No `push` has a true guard in either
//! state, and a `pop` leads from both to `Loaded`. So "the data is equal, and the charts are equal or at
//! (`Full`, `Loaded`)" is a bisimulation. Its pairs are gathered by asking where each step can lead.

use indexmap::IndexSet;

use super::induction::Induction;
use super::{Manner, step};
use crate::reach::catalogue::Goal;
use crate::reach::formulas::answers_differ;
use mbtgen_core::model::{
    AttributeId, Domain, Model, OperationId, Role, SYSTEM, SYSTEM_CLASS, Value,
};
use mbtgen_smt::solver::Answer;
use mbtgen_smt::symbolic::{Algebra, Symbolic, World};
use mbtgen_smt::term::Term;

const MOST_PAIRS: usize = 6;

/// The values of the control attributes, in the model and in the mutant.
type Pair = [Vec<Value>; 2];

/// Whether it is a part of the system's control state: of a chart's configuration, a flag or a mode.
pub fn is_control(model: &Model, id: AttributeId) -> bool {
    let is_finite = matches!(model[id].domain.bare(), Domain::Boolean | Domain::Enum(_));
    model[id].owner == SYSTEM_CLASS
        && is_finite
        && matches!(model[id].role, Role::Configuration | Role::Written)
}

impl Induction<'_> {
    pub fn is_bisimilar(&mut self, goal: &Goal) -> bool {
        let model = &self.catalogue.model;
        let is_supported = goal.mutant().is_some_and(|mutant| !mutant.only_writes);
        if !is_supported || model.has_picks() || self.control_attributes().is_empty() {
            return false;
        }
        let mut pairs = IndexSet::new();
        for operation in &goal.operations {
            if self.follow(goal, None, *operation, &mut pairs).is_none() {
                return false;
            }
        }
        let mut done = 0;
        while let Some(pair) = pairs.get_index(done).cloned() {
            for operation in (0..self.operation_count).map(OperationId) {
                if self.follow(goal, Some(&pair), operation, &mut pairs).is_none() {
                    return false;
                }
            }
            done += 1;
        }
        true
    }

    fn control_attributes(&self) -> Vec<AttributeId> {
        let model = &self.catalogue.model;
        let mut all = model[SYSTEM_CLASS].attributes.clone();
        all.retain(|id| is_control(model, *id));
        all
    }

    fn control_of(&self, world: &World) -> Option<Vec<Symbolic>> {
        let field = |id| world.objects.field(&self.catalogue.model, SYSTEM, id).cloned();
        self.control_attributes().into_iter().map(field).collect()
    }

    fn with_control(&self, world: &World, values: Vec<Symbolic>) -> World {
        let mut world = world.clone();
        for (id, value) in self.control_attributes().into_iter().zip(values) {
            world.objects.object_mut(SYSTEM).fields[self.catalogue.model[id].position] = value;
        }
        world
    }

    /// Adds the pairs that the operation leads to from this one, or else from equal states. Gives nothing
    /// if anything else may differ after it.
    fn follow(
        &mut self,
        goal: &Goal,
        from: Option<&Pair>,
        operation: OperationId,
        pairs: &mut IndexSet<Pair>,
    ) -> Option<()> {
        let (terms, mutant) = (self.terms, goal.mutant()?);
        let case = self.case(None, operation)?;
        let Some(mut path) = case.path.clone() else { return Some(()) };
        let mut algebra = Algebra::new(terms);
        let mut is_there = Term::TRUE;
        let mut mutants_world = self.world.clone();
        if let Some([ours, theirs]) = from {
            is_there = are_identical(&mut algebra, &self.control_of(&self.world)?, &known(ours));
            mutants_world = self.with_control(&self.world, known(theirs));
        }
        let usual = self.bare_step(&case)?;
        let manner = Manner {
            mutant: goal.operations.contains(&operation).then_some(mutant.variant),
            takes_one_round: true,
            sampler: usual.sampler.clone(),
            ..Manner::default()
        };
        let changed = step(self.catalogue, terms, self.bounds, &mutants_world, &case.call, manner)?;
        let controls = [self.control_of(&usual.world)?, self.control_of(&changed.world)?];
        let aligned = self.with_control(&changed.world, controls[0].clone());
        let data_differs =
            self.visible_states_differ(&mut algebra, [&usual.world, &aligned], mutant);
        let answers_differ = answers_differ(&mut algebra, &usual.merged, &changed.merged);
        let mut is_related = are_identical(&mut algebra, &controls[0], &controls[1]);
        let doubts = [usual.doubt, changed.doubt, algebra.doubt];
        let shows =
            terms.any([data_differs, answers_differ, changed.faults].into_iter().chain(doubts));
        let about = [shows, terms.all(path.facts.iter().copied())];
        let seated =
            changed.sampler.as_ref()?.seating(terms, &about, self.bounds.collection, false);
        match self.solver.assume(&mut path, terms.and(is_there, seated)) {
            Answer::Yes(_) if !self.solver.is_possible(&path, shows) => {}
            Answer::No => return Some(()),
            Answer::Yes(_) | Answer::Unknown => return None,
        }
        loop {
            let mut to_another = path.clone();
            match self.solver.assume(&mut to_another, terms.not(is_related)) {
                Answer::Yes(_) => {}
                Answer::No => return Some(()),
                Answer::Unknown => return None,
            }
            let pair = controls.each_ref().map(|control| {
                Vec::from_iter(control.iter().map(|each| each.under(terms, &to_another.witness)))
            });
            let [ours, theirs] = [0, 1]
                .map(|side| are_identical(&mut algebra, &controls[side], &known(&pair[side])));
            let with_this_pair = terms.or(is_related, terms.and(ours, theirs));
            pairs.insert(pair);
            if pairs.len() > MOST_PAIRS || with_this_pair == is_related || self.is_spent() {
                return None;
            }
            is_related = with_this_pair;
        }
    }
}

fn known(values: &[Value]) -> Vec<Symbolic> {
    values.iter().cloned().map(Symbolic::Known).collect()
}

fn are_identical(algebra: &mut Algebra<'_>, ours: &[Symbolic], theirs: &[Symbolic]) -> Term {
    let each = Vec::from_iter(ours.iter().zip(theirs).map(|(a, b)| algebra.identical(a, b)));
    algebra.terms.all(each)
}
