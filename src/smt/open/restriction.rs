//! Holds what the system picks to `where` and `exhaustive`.
//!
//! A plan meets those clauses, but no test can make the system pick as planned. So the step that
//! shows the last variable of a clause checks it on the values that were seen.

use indexmap::IndexMap;

use super::{Done, Opener, Progress};
use crate::oracle::unfold::Settler;
use crate::symbolic::{Algebra, Executor, Symbolic, World};
use crate::term::Term;
use mbtgen_core::interpret::Response;
use mbtgen_core::model::hypothesis::{
    Argument, Block, Event, Formula, Messages, Observation, VariableId,
};
use mbtgen_core::model::{MessageId, Value};
use mbtgen_suite::Step;

/// Where a variable of the pattern gets its value in a test.
#[derive(Clone)]
pub struct Sighting {
    step: usize,
    place: Location,
    planned: Value,
}

#[derive(Clone, Copy)]
enum Location {
    /// It stands in no answer, and in no call as a whole argument.
    Nowhere,
    Argument(usize),
    Result,
    /// In the `nth` message of its name, counted from 0.
    Sent {
        message: MessageId,
        nth: usize,
        argument: usize,
    },
}

pub type Sightings = IndexMap<VariableId, Sighting>;

/// One conjunct of `where`, or one `exhaustive` variable, which has to be as planned.
pub struct Restriction<'a> {
    formula: Option<&'a Formula>,
    variables: Vec<Sighting>,
}

impl Sighting {
    pub fn nowhere(planned: Value) -> Self {
        Self { step: 0, place: Location::Nowhere, planned }
    }

    /// The step is at this index of its test. There is none unless its event has the variable.
    pub fn find(
        id: VariableId,
        planned: &Value,
        event: &Event,
        index: usize,
        step: &Step,
    ) -> Option<Self> {
        let variable = Argument::Variable(id);
        let position = |arguments: &[Argument]| arguments.iter().position(|each| *each == variable);
        let at = |place| Some(Self { step: index, place, planned: planned.clone() });
        if let Some(argument) = position(&event.arguments) {
            return at(Location::Argument(argument));
        }
        let (Observation::Accepted { messages, result }, Response::Accepted(output)) =
            (&event.observation, &step.response)
        else {
            return None;
        };
        if *result == variable {
            return at(Location::Result);
        }
        let expected = match messages {
            Messages::Any => &[],
            Messages::Among(one) => std::slice::from_ref(one),
            Messages::Exactly(all) => &all[..],
        };
        let (message, argument) =
            expected.iter().find_map(|sent| Some((sent.message, position(&sent.arguments)?)))?;
        let mut alike = output.messages.iter().filter(|sent| sent.message == message);
        let nth = alike.position(|sent| sent.arguments[argument] == *planned)?;
        at(Location::Sent { message, nth, argument })
    }
}

impl<'a> Restriction<'a> {
    /// Those of the block whose variables all have a value in the test, and that an answer has a say in.
    pub fn all(block: &'a Block, sightings: &Sightings) -> Vec<Self> {
        let formulas =
            block.constraints.iter().map(|formula| (Some(formula), formula.variables.clone()));
        let exhaustive = block.exhaustive.iter().map(|(id, _)| (None, vec![*id]));
        let all = formulas.chain(exhaustive).filter_map(|(formula, ids)| {
            let variables = ids.iter().map(|id| sightings.get(id).cloned());
            Some(Self { formula, variables: variables.collect::<Option<_>>()? })
        });
        let is_answered =
            |each: &Sighting| matches!(each.place, Location::Result | Location::Sent { .. });
        all.filter(|restriction| restriction.variables.iter().any(is_answered)).collect()
    }

    /// The step after which it can be checked.
    pub(super) fn step(&self) -> usize {
        self.variables.iter().map(|sighting| sighting.step).max().unwrap_or(0)
    }
}

impl Opener<'_> {
    /// That the values seen meet the restriction, or that some answer took a form that lacks its variable.
    pub(super) fn is_met(
        &mut self,
        restriction: &Restriction<'_>,
        done: &[&Done],
        at: &Progress,
    ) -> Term {
        let terms = self.terms;
        let mut values = Vec::new();
        let mut are_shown = Term::TRUE;
        for sighting in &restriction.variables {
            let (is_shown, value) = self.value_at(sighting, done[sighting.step]);
            are_shown = terms.and(are_shown, is_shown);
            values.push((value, Term::FALSE));
        }
        let mut algebra = Algebra::new(terms);
        let holds = match restriction.formula {
            None => {
                let planned = Symbolic::Known(restriction.variables[0].planned.clone());
                algebra.equal(&values[0].0, &planned)
            }
            Some(formula) => {
                let world = World::known(&self.model.initial);
                let mut settler = Settler { solver: &mut self.solver, path: &at.path };
                let mut executor =
                    Executor::new(self.model, terms, self.bounds, &world, &mut settler);
                match executor.formula(&formula.code.0, values) {
                    Ok((value, doubt)) => terms.and_not(algebra.truth(&value).holds, doubt),
                    Err(_) => Term::FALSE,
                }
            }
        };
        let is_met = at.defined(terms, &algebra.scalar(terms.or(terms.not(are_shown), holds)));
        let is_broken = terms.not(algebra.truth(&is_met).holds);
        if !self.solver.is_possible(&at.path, is_broken) {
            return Term::TRUE;
        }
        match at.can_read(terms, is_broken) {
            true => terms.not(is_broken),
            false => terms.not(self.visible_part(at, is_broken).0),
        }
    }

    /// Also gives the condition for the step to have that place.
    fn value_at(&self, sighting: &Sighting, done: &Done) -> (Term, Symbolic) {
        let terms = self.terms;
        let algebra = Algebra::new(self.terms);
        let step = &done.merged;
        match sighting.place {
            Location::Nowhere => (Term::TRUE, Symbolic::Known(sighting.planned.clone())),
            Location::Argument(place) => (Term::TRUE, done.call.arguments[place].0.clone()),
            Location::Result => (step.is_accepted, step.output.result.clone()),
            Location::Sent { message, nth, argument } => {
                let (mut earlier, mut options) = (Vec::new(), Vec::new());
                for sent in step.output.messages.iter().filter(|sent| sent.message == message) {
                    let count = algebra.count(earlier.iter().copied());
                    let is_nth = terms.and(sent.guard, terms.equal(count, terms.integer(nth)));
                    options.push((is_nth, sent.arguments[argument].clone()));
                    earlier.push(sent.guard);
                }
                let is_sent = terms.any(options.iter().map(|option| option.0));
                (terms.and(step.is_accepted, is_sent), algebra.one_of(&options))
            }
        }
    }
}
