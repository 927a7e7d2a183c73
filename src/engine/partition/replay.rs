//! Turns sub-domains into tests. Each is replayed on the interpreter, whose answers are the oracle.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::findings::internal_error;
use super::node::{Node, Planned, Run, Token};
use super::picks::step_with_picks;
use super::{Halted, Partitioner};
use mbtgen_core::alternatives::renamed_event;
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::{
    Argument, Event, Expected, Messages, Observation, Observe, VariableId,
};
use mbtgen_core::model::{DecisionPath, Name, ObjectId, State, Value, spelled};
use mbtgen_smt::fork::Obstacle;
use mbtgen_smt::open::{Opener, Restriction, Sighting, Sightings, Written};
use mbtgen_smt::picker::concrete;
use mbtgen_suite::names::Draft;
use mbtgen_suite::{Opened, Step, Test, describe_call};

/// An alternative, its decisions, and the values of the `exhaustive` variables.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SubDomain {
    shape: Vec<u32>,
    values: Vec<Value>,
}

/// A step, with the state after it.
pub type Replayed = (Arc<Step>, State);

/// What turning calls into the steps of tests keeps from one test to the next.
pub struct Replay<'a> {
    /// Has terms of its own, so that its expressions do not depend on what was solved before.
    pub opener: Opener<'a>,
    events: IndexSet<Arc<Event>, FxBuildHasher>,
    /// Tests share their equal steps.
    steps_seen: FxHashMap<(Call, Response, DecisionPath), Arc<Step>>,
    last_test: Vec<Replayed>,
}

impl<'a> Replay<'a> {
    pub fn new(opener: Opener<'a>) -> Self {
        Self {
            opener,
            events: IndexSet::default(),
            steps_seen: FxHashMap::default(),
            last_test: Vec::new(),
        }
    }
}

impl Partitioner<'_> {
    pub(super) fn add_tests(&mut self, node: &Node, valid: bool) -> Halted<()> {
        if self.findings.has_faults() {
            return Ok(());
        }
        let exhaustive =
            if node.conditions.undecided.is_some() { &[] } else { &self.block.exhaustive[..] };
        self.each_combination(
            node,
            exhaustive,
            &mut Vec::new(),
            &mut |partitioner, node, values| partitioner.add_subdomain(node, valid, values),
        )
    }

    fn add_subdomain(
        &mut self,
        node: &Node,
        valid: bool,
        values: &[(VariableId, Value)],
    ) -> Halted<()> {
        let runs = node.runs().filter(|run| !run.is_empty());
        let mut runs: Vec<_> =
            runs.map(|run| (run, self.subdomain(node, run, valid, values))).collect();
        runs.retain(|run| !self.subdomains.contains(&run.1));
        if runs.is_empty() {
            return Ok(());
        }
        let witness = match node.conditions.undecided {
            None => {
                self.simplest(node, node.conditions.path.clone(), None).ok_or(Obstacle::Decimals)
            }
            Some(obstacle) => Err(obstacle),
        };
        let witness = match witness {
            Ok(witness) => witness,
            Err(obstacle) => {
                for (run, subdomain) in runs {
                    self.undecided
                        .insert(self.describe_run(run, None), (obstacle, Some(subdomain)));
                }
                return self.require_room();
            }
        };
        runs.retain(|run| self.subdomains.insert(run.1.clone()));
        self.reduction.subdomains += runs.len();
        self.warn_of_bounds_on_picks(node);
        let label = |(id, value): &(VariableId, Value)| {
            (self.block.variables[id.0].name.to_string(), value.clone())
        };
        let labels: Vec<_> = values.iter().map(label).collect();
        let mut variants = vec![(witness, labels.clone())];
        for border in self.borders(node) {
            // No short decimal may lie on a border, and then the sub-domain's own test has to do.
            let Some(witness) = self.simplest(node, border.path, Some(border.variable)) else {
                continue;
            };
            let at = self.terms.evaluate(border.measure, &witness);
            variants.push((witness, labels.iter().cloned().chain([(border.label, at)]).collect()));
        }
        let mut sent = IndexSet::<_, FxBuildHasher>::default();
        for (witness, labels) in variants {
            for (run, _) in &runs {
                let calls: Vec<_> = run
                    .iter()
                    .map(|planned| concrete(&planned.call, self.terms, &witness))
                    .collect();
                let (index, is_new) = sent.insert_full(calls);
                if is_new && let Some(steps) = self.replay(run, &sent[index], &witness)? {
                    let formula = self.formula_text(node, run, &steps, &witness);
                    let name = Draft::new(
                        self.model,
                        &self.block.name,
                        valid,
                        steps.iter().map(|step| &step.0),
                        &labels,
                    );
                    let steps = self.with_observers(steps);
                    let opened = self.opened(node, &steps, run, &sent[index], &witness);
                    self.tests.push(Test {
                        name,
                        set: self.block.name.clone(),
                        valid,
                        formula,
                        steps,
                        crowded: None,
                        opened,
                    });
                    self.reduction.tests += 1;
                    self.require_room()?;
                }
            }
        }
        Ok(())
    }

    /// The steps may have observers between the calls of the run.
    fn opened(
        &mut self,
        node: &Node,
        steps: &[Arc<Step>],
        run: &Run,
        calls: &[Call],
        witness: &[Value],
    ) -> Vec<Option<Opened>> {
        if !self.model.has_picks() {
            return Vec::new();
        }
        let mut own = run.iter().zip(calls).peekable();
        let planned = steps.iter().map(|step| own.next_if(|own| *own.1 == step.call));
        let planned = Vec::from_iter(planned.map(|own| own.map(|own| own.0)));
        let mut sightings = Sightings::new();
        for (id, (value, _)) in &node.bindings {
            let value = value.under(self.terms, witness);
            let found = planned.iter().enumerate().find_map(|(index, planned)| {
                Sighting::find(*id, &value, &planned.as_ref()?.event, index, &steps[index])
            });
            sightings.insert(*id, found.unwrap_or_else(|| Sighting::nowhere(value)));
        }
        let calls = planned.iter().map(|own| own.map(|own| &own.call)).collect();
        let written = Written { terms: self.terms, witness, calls };
        self.replay.opener.open(steps, Some(&written), &Restriction::all(self.block, &sightings))
    }

    fn require_room(&self) -> Halted<()> {
        if self.tests.len() + self.undecided.len() > self.options.max_tests {
            Err(self.too_many_tests())
        } else {
            Ok(())
        }
    }

    fn subdomain(
        &mut self,
        node: &Node,
        run: &Run,
        valid: bool,
        values: &[(VariableId, Value)],
    ) -> SubDomain {
        // A named pattern's variables are numbered as they come, so that equal lists are equal.
        let (declared, mut own) = (self.block.variables.len(), IndexSet::new());
        let mut rename = |id: VariableId| {
            if id.0 < declared { id } else { VariableId(declared + own.insert_full(id).0) }
        };
        let is_last =
            |planned: &_| run.last().is_some_and(|last| std::rc::Rc::ptr_eq(last, planned));
        let ends_disallowed = node
            .formula
            .iter()
            .any(|token| matches!(token, Token::Disallowed(planned) if is_last(planned)));
        let mut shape = vec![u32::from(valid) + 2 * u32::from(ends_disallowed)];
        for planned in run {
            let event = if declared == 0 {
                planned.event.clone()
            } else {
                renamed_event(&planned.event, &mut rename).into()
            };
            shape.extend([
                self.replay.events.insert_full(event).0 as u32,
                planned.decision_path.len() as u32,
            ]);
            shape.extend(
                planned.decision_path.iter().map(|(id, outcome)| 3 * id.0 as u32 + *outcome as u32),
            );
        }
        SubDomain { shape, values: values.iter().map(|value| value.1.clone()).collect() }
    }

    /// There are no steps if the calls run into a limit of the interpreter, which is then reported.
    fn replay(
        &mut self,
        run: &Run,
        calls: &[Call],
        witness: &[Value],
    ) -> Halted<Option<Vec<Replayed>>> {
        // Tests that follow each other mostly start alike.
        let shared = self
            .replay
            .last_test
            .iter()
            .zip(calls)
            .take_while(|(step, call)| step.0.call == **call)
            .count();
        self.replay.last_test.truncate(shared);
        for (index, (planned, call)) in run.iter().zip(calls).enumerate() {
            if index >= shared {
                let state =
                    self.replay.last_test.last().map_or(&self.model.initial, |last| &last.1);
                match interpret::step(self.model, state, call, self.block.decomposition) {
                    Ok(step) => {
                        let done = self.intern(call.clone(), step.response, step.decision_path);
                        self.replay.last_test.push((done, step.state));
                    }
                    Err(fault) => {
                        self.findings.add_fault(self.model, calls[..=index].to_vec(), fault);
                        return Ok(None);
                    }
                }
            }
            if !self.agrees(planned, &self.replay.last_test[index].0, witness) {
                let calls: Vec<_> =
                    calls[..=index].iter().map(|call| describe_call(self.model, call)).collect();
                return Err(internal_error(&format!(
                    "the interpreter and the solver differ on {}",
                    calls.join(" ; ")
                )));
            }
        }
        Ok(Some(self.replay.last_test.clone()))
    }

    pub(super) fn intern(
        &mut self,
        call: Call,
        response: Response,
        decision_path: DecisionPath,
    ) -> Arc<Step> {
        let model = self.model;
        let entry = self.replay.steps_seen.entry((call, response, decision_path));
        entry
            .or_insert_with_key(|(call, response, decision_path)| {
                Step::new(model, call.clone(), response.clone(), decision_path.clone()).into()
            })
            .clone()
    }

    fn agrees(&self, planned: &Planned, step: &Step, witness: &[Value]) -> bool {
        let terms = self.terms;
        let outputs_agree = match (&planned.output, &step.response) {
            (None, Response::Refused) => true,
            (Some(open), Response::Accepted(output)) => {
                let sent =
                    open.messages.iter().filter(|sent| terms.all_hold(&[sent.guard], witness)).map(
                        |sent| interpret::Sent {
                            message: sent.message,
                            receiver: sent.receiver.as_ref().and_then(|receiver| {
                                if let Value::Object(id) = receiver.under(terms, witness) {
                                    Some(id)
                                } else {
                                    None
                                }
                            }),
                            arguments: sent
                                .arguments
                                .iter()
                                .map(|argument| argument.under(terms, witness))
                                .collect(),
                        },
                    );
                sent.collect::<Vec<_>>() == output.messages
                    && open.result.under(terms, witness)
                        == *output.result.as_ref().unwrap_or(&Value::INVALID)
            }
            _ => false,
        };
        outputs_agree && planned.decision_path == step.decision_path
    }

    /// Adds the calls of the queries that `observe` asks for.
    pub(super) fn with_observers(&mut self, steps: Vec<Replayed>) -> Vec<Arc<Step>> {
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
                    Ok(Some((call, step))) if step.response != Response::Unassumed => {
                        observed.push(self.intern(call, step.response, step.decision_path))
                    }
                    Ok(_) => {}
                    Err(fault) => {
                        let has_picks = !model[call.operation].picks.is_empty();
                        let calls =
                            observed.iter().map(|step| step.call.clone()).chain([call]).collect();
                        match has_picks {
                            true => self.findings.keep_fault(calls, fault),
                            false => self.findings.add_fault(model, calls, fault),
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
            from.extend(from.is_empty().then(|| actors.first().copied()));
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

    fn formula_text(
        &self,
        node: &Node,
        run: &Run,
        steps: &[Replayed],
        witness: &[Value],
    ) -> String {
        let mut text = String::new();
        let mut own = run.iter().zip(steps).peekable();
        for token in &node.formula {
            let (planned, is_allowed) = match token {
                Token::Text(piece) => {
                    text.push_str(piece);
                    continue;
                }
                Token::Allowed(planned) => (planned, true),
                Token::Disallowed(planned) => (planned, false),
            };
            let step = own.next_if(|own| std::rc::Rc::ptr_eq(own.0, planned)).map(|own| &own.1.0);
            let event = match step {
                Some(step) if is_allowed && node.finished.is_empty() => &step.event,
                _ => &format!(
                    "{}{}",
                    describe_call(self.model, &concrete(&planned.call, self.terms, witness)),
                    self.as_written(node, &planned.event.observation, witness)
                ),
            };
            text.extend(["<", event, ">"]);
        }
        text
    }

    fn as_written(&self, node: &Node, observation: &Observation, witness: &[Value]) -> String {
        let argument = |argument: &Argument| match argument {
            Argument::Variable(id) if let Some((value, _)) = node.binding(*id) => {
                self.model.show(&value.under(self.terms, witness))
            }
            Argument::Free | Argument::Variable(_) => "_".to_owned(),
            Argument::Value(value) => self.model.show(value),
            Argument::Formula(formula) => format!("({})", formula.text),
        };
        let message = |expected: &Expected| {
            let name = spelled(&self.model[expected.message].name);
            let arguments: Vec<_> = expected.arguments.iter().map(argument).collect();
            if arguments.iter().all(|each| each == "_") {
                name
            } else {
                format!("{name}({})", arguments.join(", "))
            }
        };
        let Observation::Accepted { messages, result } = observation else {
            return " refused".to_owned();
        };
        let messages = match messages {
            Messages::Any => String::new(),
            Messages::Among(one) => format!(" with {}", message(one)),
            Messages::Exactly(all) => {
                format!(" with [{}]", all.iter().map(message).collect::<Vec<_>>().join(", "))
            }
        };
        if *result == Argument::Free {
            messages
        } else {
            format!("{messages} returns {}", argument(result))
        }
    }
}
