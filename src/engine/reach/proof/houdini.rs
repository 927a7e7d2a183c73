//! The Houdini algorithm: of many guesses, drop those that some step breaks, until the rest keep one
//! another true.

use super::induction::Induction;
use super::invariants::{Candidate, Form};
use mbtgen_core::model::{AttributeId, OperationId, Value};
use mbtgen_smt::solver::{Answer, Path};
use mbtgen_smt::symbolic::{Algebra, Sampler, Symbolic, World};
use mbtgen_smt::term::Term;

/// What one operation has to keep true.
struct Duty {
    path: Path,
    sampler: Sampler,
    /// The places of the candidates that it may break, each with the condition that it surely holds afterwards.
    after: Vec<(usize, Term)>,
}

impl Induction<'_> {
    /// The most candidates that all steps together keep true. They must hold in the initial state.
    pub fn inductive(
        &mut self,
        mut candidates: Vec<Candidate>,
        operations: impl Iterator<Item = OperationId>,
    ) -> Vec<Candidate> {
        let world = self.world.clone();
        candidates.retain(|candidate| {
            candidate.attributes.iter().all(|id| world.doubt_of(Some(*id)) == Term::FALSE)
        });
        let before = Vec::from_iter(candidates.iter().map(|each| self.may_hold(each, &world)));
        let mut is_kept = vec![true; candidates.len()];
        let mut duties = Vec::new();
        for operation in operations {
            let writes = &self.catalogue.operations[operation.0].writes;
            let is_touched = |place: &usize| {
                let candidate = &candidates[*place];
                candidate.attributes.iter().any(|id| writes.attributes.contains(id))
                    || candidate.counts_objects && !writes.classes.is_empty()
            };
            let touched = Vec::from_iter((0..candidates.len()).filter(is_touched));
            if touched.is_empty() {
                continue;
            }
            let Some(case) = self.case(None, operation) else {
                touched.iter().for_each(|place| is_kept[*place] = false);
                continue;
            };
            let (Some(path), Some(mut sampler)) = (case.path.clone(), case.stepped.sampler.clone())
            else {
                continue;
            };
            let mut holds =
                |place| self.holds(&candidates[place], (&case.stepped.world, &mut sampler), true);
            let after = touched.into_iter().map(|place| (place, holds(place))).collect();
            duties.push(Duty { path, sampler, after });
        }
        // A duty is done again only after some candidate has been dropped.
        let mut done_in_a_row = 0;
        for duty in duties.iter().cycle() {
            while let Some(broken) = self.broken(duty, &candidates, (&before, &is_kept)) {
                broken.into_iter().for_each(|place| is_kept[place] = false);
                done_in_a_row = 0;
            }
            done_in_a_row += 1;
            if done_in_a_row == duties.len() {
                break;
            }
        }
        candidates.into_iter().zip(is_kept).filter(|each| each.1).map(|each| each.0).collect()
    }

    /// Some of the kept candidates, unless the step keeps them all true.
    fn broken(
        &mut self,
        duty: &Duty,
        candidates: &[Candidate],
        (before, is_kept): (&[Term], &[bool]),
    ) -> Option<Vec<usize>> {
        let terms = self.terms;
        let (mut path, mut open) = (duty.path.clone(), duty.after.clone());
        open.retain(|(place, after)| is_kept[*place] && *after != before[*place]);
        let assumed = terms.all((0..before.len()).filter(|at| is_kept[*at]).map(|at| before[at]));
        let is_broken = terms.not(terms.all(open.iter().map(|(_, after)| *after)));
        // The object that a new one has its key in common with takes a seat too.
        let has_keys =
            open.iter().any(|(place, _)| matches!(candidates[*place].form, Form::Key(_)));
        let seats = self.bounds.collection - usize::from(has_keys);
        let about = [is_broken, terms.all(path.facts.iter().copied())];
        let seated = duty.sampler.seating(terms, &about, seats, false);
        match self.solver.assume(&mut path, terms.all([assumed, is_broken, seated])) {
            Answer::No => return None,
            Answer::Yes(_) => open.retain(|(_, after)| !terms.all_hold(&[*after], &path.witness)),
            Answer::Unknown => {}
        }
        Some(open.into_iter().map(|(place, _)| place).collect())
    }

    /// What the candidate says of the state before any step.
    pub(super) fn may_hold(&mut self, candidate: &Candidate, world: &World) -> Term {
        let mut sampler = self.sampler.clone();
        let holds = self.holds(candidate, (world, &mut sampler), false);
        self.sampler = sampler;
        holds
    }

    /// That the candidate surely holds of every object, or else that it may.
    fn holds(
        &self,
        candidate: &Candidate,
        (world, sampler): (&World, &mut Sampler),
        is_sure: bool,
    ) -> Term {
        let (terms, model) = (self.terms, &self.catalogue.model);
        let objects = world.objects.objects();
        let objects = objects.filter(|(_, object)| model.is_kind_of(object.class, candidate.class));
        let mut each = Vec::new();
        for (id, object) in objects {
            let subject = vec![(Symbolic::Known(Value::Object(id)), Term::FALSE)];
            let value = self.executing((world, sampler), |executor| {
                executor.formula(&candidate.condition, subject)
            });
            let (holds, doubt) = value.map_or((Term::FALSE, Term::TRUE), |(value, doubt)| {
                (Algebra::new(terms).truth(&value).holds, doubt)
            });
            let holds = if is_sure { terms.and_not(holds, doubt) } else { terms.or(holds, doubt) };
            each.push(terms.or(terms.not(object.alive), holds));
        }
        if let Form::Key(attribute) = candidate.form {
            each.push(self.is_key(candidate, attribute, world, is_sure));
        }
        // A step may also have changed, or made, an object that is not among these.
        let doubts = candidate.attributes.iter().map(|id| world.doubt_of(Some(*id)));
        let doubt = terms.any(doubts.chain([world.doubt_of(None)]));
        terms.and_not(terms.all(each), if is_sure { doubt } else { Term::FALSE })
    }

    /// That no two objects have the same value. That is sure only where the objects are a sample.
    fn is_key(
        &self,
        candidate: &Candidate,
        attribute: AttributeId,
        world: &World,
        is_sure: bool,
    ) -> Term {
        let (terms, model) = (self.terms, &self.catalogue.model);
        let mut open =
            world.open_classes.iter().filter(|open| model.is_kind_of(**open, candidate.class));
        if is_sure
            && !open.all(|open| world.sampled_classes.iter().any(|(class, ..)| class == open))
        {
            return Term::FALSE;
        }
        let objects = world.objects.objects().map(|(_, object)| object);
        let objects = Vec::from_iter(
            objects.filter(|object| model.is_kind_of(object.class, candidate.class)),
        );
        let position = model[attribute].position;
        let mut repeats = Vec::new();
        for (place, a) in objects.iter().enumerate() {
            for b in &objects[..place] {
                let are_equal =
                    Algebra::new(terms).identical(&a.fields[position], &b.fields[position]);
                repeats.push(terms.all([a.alive, b.alive, are_equal]));
            }
        }
        terms.not(terms.any(repeats))
    }
}
