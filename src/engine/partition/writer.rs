//! Turns calls into tests. They are replayed on the interpreter, whose answers are the oracle.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::findings::internal_error;
use super::picks::step_with_picks;
use super::shortfall::too_many_tests;
use super::{Findings, Halted};
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::Observe;
use mbtgen_core::model::{DecisionPath, Name, ObjectId, State, Value};
use mbtgen_smt::open::{Opener, Restriction, Sighting, Sightings};
use mbtgen_suite::names::Draft;
use mbtgen_suite::{Step, Test, describe_call};

use crate::pack::Plan;
use mbtgen_core::matcher::Matcher;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::model::{Decomposition, Model};
use mbtgen_core::options::Options;
use mbtgen_smt::term::Terms;

/// A step, with the state after it.
pub type Replayed = (Arc<Step>, State);

pub(crate) struct TestWriter<'a> {
    model: &'a Model,
    block: &'a Block,
    options: Options<'a>,
    pub(super) opener: Opener<'a>,
    /// Tests share their equal steps.
    steps_seen: FxHashMap<(Call, Response, DecisionPath), Arc<Step>>,
    last_test: Vec<Replayed>,
    /// What it may spend on making a step of a planned test follow the system's picks.
    pub work_per_step: u64,
    pub tests: &'a mut Vec<Test>,
}

impl<'a> TestWriter<'a> {
    pub fn new(
        model: &'a Model,
        terms: &'a Terms,
        block: &'a Block,
        options: Options<'a>,
        tests: &'a mut Vec<Test>,
    ) -> Self {
        let opener =
            Opener::new(model, &block.oracle, terms, options.solving()).charged_to(options.budget);
        Self {
            model,
            block,
            options,
            opener,
            steps_seen: FxHashMap::default(),
            last_test: Vec::new(),
            work_per_step: u64::MAX,
            tests,
        }
    }

    /// Each undecided sub-domain takes the room of a test.
    pub fn require_room(&self, undecided: usize) -> Halted<()> {
        if self.tests.len() + undecided > self.options.max_tests {
            return Err(too_many_tests(self.block, self.options));
        }
        Ok(())
    }

    /// For calls that the search has found.
    pub fn replayed(&mut self, calls: &[Call]) -> Halted<Vec<Replayed>> {
        let mut steps = Vec::<Replayed>::new();
        for call in calls {
            let state = steps.last().map_or(&self.model.initial, |(_, state)| state);
            match interpret::step(self.model, state, call, Decomposition::Paths) {
                Ok(step) if step.response != Response::Unassumed => {
                    steps.push((
                        self.intern(call.clone(), step.response, step.decision_path),
                        step.state,
                    ));
                }
                _ => {
                    return Err(internal_error(
                        "the search took a step that the model does not allow",
                    ));
                }
            }
        }
        Ok(steps)
    }

    /// Adds a test that is there for goals.
    pub fn add_planned(
        &mut self,
        steps: Vec<Replayed>,
        plan: &Plan,
        findings: &mut Findings,
    ) -> Halted<()> {
        let Self { model, block, options, .. } = *self;
        let (set, recipe) = (block.name.clone(), plan.recipe.clone());
        let name =
            Draft::for_goals(model, &set, steps.iter().map(|(step, _)| step), recipe.as_deref());
        let (formula, observed) = match &plan.race {
            // A race comes with its observations.
            Some(race) => (
                race.pattern(&Vec::from_iter(steps.iter().map(|(step, _)| &*step.event)), " ; "),
                steps.iter().map(|(step, _)| step.clone()).collect(),
            ),
            None => (
                String::from_iter(steps.iter().flat_map(|(step, _)| ["<", &step.event, ">"])) + "T",
                self.with_observers(steps.clone(), findings),
            ),
        };
        let sightings = match model.has_picks() && !block.constraints.is_empty() {
            true => sightings(model, block, options, &steps, &observed),
            false => Sightings::new(),
        };
        let restrictions = Restriction::all(block, &sightings);
        let is_as_planned = observed.len() == steps.len() && restrictions.is_empty();
        let opened = plan.opened.clone().filter(|_| is_as_planned).unwrap_or_else(|| {
            let test = (&observed[..], &restrictions[..]);
            mbtgen_smt::open::opened(model, &block.oracle, options, test, self.work_per_step)
        });
        let race = plan.race.clone();
        self.tests.push(Test {
            name,
            set,
            valid: true,
            formula,
            steps: observed,
            recipe,
            opened,
            race,
        });
        self.require_room(0)
    }

    /// There are no steps if the calls run into a limit of the interpreter, which is then reported.
    /// `agrees` says whether the step of this index is what symbolic execution has made of it.
    pub fn replay(
        &mut self,
        calls: &[Call],
        agrees: impl Fn(usize, &Step) -> bool,
        findings: &mut Findings,
    ) -> Halted<Option<Vec<Replayed>>> {
        // Tests that follow each other mostly start alike.
        let shared = self
            .last_test
            .iter()
            .zip(calls)
            .take_while(|(step, call)| step.0.call == **call)
            .count();
        self.last_test.truncate(shared);
        for (index, call) in calls.iter().enumerate() {
            if index >= shared {
                let state = self.last_test.last().map_or(&self.model.initial, |last| &last.1);
                match interpret::step(self.model, state, call, self.block.decomposition) {
                    Ok(step) => {
                        let done = self.intern(call.clone(), step.response, step.decision_path);
                        self.last_test.push((done, step.state));
                    }
                    Err(fault) => {
                        findings.add_fault(self.model, calls[..=index].to_vec(), fault);
                        return Ok(None);
                    }
                }
            }
            if !agrees(index, &self.last_test[index].0) {
                let calls: Vec<_> =
                    calls[..=index].iter().map(|call| describe_call(self.model, call)).collect();
                return Err(internal_error(&format!(
                    "the interpreter and the solver differ on {}",
                    calls.join(" ; ")
                )));
            }
        }
        Ok(Some(self.last_test.clone()))
    }

    fn intern(&mut self, call: Call, response: Response, decision_path: DecisionPath) -> Arc<Step> {
        let model = self.model;
        let entry = self.steps_seen.entry((call, response, decision_path));
        entry
            .or_insert_with_key(|(call, response, decision_path)| {
                Step::new(model, call.clone(), response.clone(), decision_path.clone()).into()
            })
            .clone()
    }

    /// Adds the calls of the queries that `observe` asks for.
    pub fn with_observers(
        &mut self,
        steps: Vec<Replayed>,
        findings: &mut Findings,
    ) -> Vec<Arc<Step>> {
        if self.block.observe == Observe::None {
            return steps.into_iter().map(|step| step.0).collect();
        }
        let (model, count) = (self.model, steps.len());
        let (mut observed, mut senders) = (Vec::<Arc<Step>>::new(), IndexSet::new());
        let mut arguments = IndexMap::<&Name, IndexSet<Value>>::new();
        for (index, (step, state)) in steps.into_iter().enumerate() {
            senders.extend(step.call.sender);
            for (parameter, value) in
                model[step.call.operation].parameters.iter().zip(&step.call.arguments)
            {
                arguments.entry(&parameter.name).or_default().insert(value.clone());
            }
            observed.push(step);
            if self.block.observe == Observe::End && index + 1 < count {
                continue;
            }
            for call in self.observers(&senders, &arguments) {
                let (how, rng) =
                    ((self.options, self.block.decomposition), &mut fastrand::Rng::with_seed(0));
                match step_with_picks(model, &state, &call, how, rng) {
                    // A query that shows an object for the first time would renumber the later ones.
                    Ok(Some((call, step)))
                        if step.response != Response::Unassumed && step.state == state =>
                    {
                        observed.push(self.intern(call, step.response, step.decision_path))
                    }
                    Ok(_) => {}
                    Err(fault) => {
                        let has_picks = !model[call.operation].picks.is_empty();
                        let calls =
                            observed.iter().map(|step| step.call.clone()).chain([call]).collect();
                        match has_picks {
                            true => findings.keep_fault(calls, fault),
                            false => findings.add_fault(model, calls, fault),
                        }
                    }
                }
            }
        }
        observed
    }

    fn observers(
        &self,
        senders: &IndexSet<ObjectId>,
        arguments: &IndexMap<&Name, IndexSet<Value>>,
    ) -> Vec<Call> {
        let (model, mut all) = (self.model, Vec::new());
        for operation in model.operation_ids().filter(|id| model[*id].is_query) {
            let actors: Vec<_> =
                model[operation].actor.into_iter().flat_map(|class| model.actors(class)).collect();
            let mut from: Vec<_> = senders
                .iter()
                .filter(|sender| actors.contains(sender))
                .map(|sender| Some(*sender))
                .collect();
            if from.is_empty() {
                from.push(actors.first().copied());
            }
            let mut calls: Vec<_> = from
                .into_iter()
                .map(|sender| Call { operation, sender, arguments: Vec::new() })
                .collect();
            for parameter in &model[operation].parameters {
                let values = arguments
                    .get(&parameter.name)
                    .into_iter()
                    .flatten()
                    .filter(|value| parameter.domain.suits(value, model));
                let longer = calls.iter().flat_map(|call| {
                    values.clone().map(|value| Call {
                        arguments: call.arguments.iter().chain([value]).cloned().collect(),
                        ..call.clone()
                    })
                });
                calls = longer.take(limits::TEST_EVENTS).collect();
            }
            all.append(&mut calls);
        }
        all
    }
}

/// Where the variables of the block's pattern get their values along the steps. `observed` has the
/// same steps, and may have queries between them.
fn sightings(
    model: &Model,
    block: &Block,
    options: Options,
    steps: &[(Arc<Step>, State)],
    observed: &[Arc<Step>],
) -> Sightings {
    let matcher = Matcher::new(model, block, options);
    let (mut at, mut before, mut sightings) = (matcher.start(), &model.initial, Sightings::new());
    let mut places = observed.iter().enumerate();
    for (step, after) in steps {
        let Some((index, _)) = places.find(|(_, seen)| Arc::ptr_eq(seen, step)) else { break };
        let (call, response) = (&step.call, &step.response);
        for choice in at.choices.iter().filter(|choice| choice.event.operation == call.operation) {
            for (id, value) in
                matcher.bind(choice, call, response, [before, after]).unwrap_or_default()
            {
                sightings.entry(id).or_insert_with(|| {
                    Sighting::find(id, &value, &choice.event, index, step)
                        .unwrap_or_else(|| Sighting::nowhere(value))
                });
            }
        }
        let Some(next) = matcher.after(&at, call, response, [before, after]) else { break };
        (at, before) = (next, after);
    }
    sightings
}
