//! Finds a call that does what is wanted in the state at hand.

use std::sync::Arc;

use super::weights;
use super::worker::Worker;
use crate::reach::catalogue::PathId;
use crate::reach::trace::Trace;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Domain, OperationId, Parameter, PickKind, Value};

/// Arguments are borrowed from so many steps back.
const RECENT_STEPS: usize = 24;
const TUNINGS: usize = 5;

impl Worker<'_> {
    pub fn example(&mut self, path: PathId) -> Option<Arc<Trace>> {
        self.inputs.pick(&self.knowledge.examples[path.0]).map(|example| example.1.clone())
    }

    pub fn archived(&mut self) -> Arc<Trace> {
        let count = self.knowledge.archive.len();
        let [a, b] = [(); 2].map(|()| &self.knowledge.archive[self.inputs.below(count)]);
        if a.length <= b.length || self.inputs.chance(weights::START_FROM_THE_LONGER_OF_TWO) {
            a.clone()
        } else {
            b.clone()
        }
    }

    /// A call made of arguments that have taken the path before, recent ones, and new ones.
    pub fn propose(
        &mut self,
        from: &Arc<Trace>,
        operation: OperationId,
        path: Option<PathId>,
    ) -> Call {
        let path = path.or_else(|| {
            self.inputs.pick(&self.stepper.catalogue.operations[operation.0].paths).copied()
        });
        let example = path.and_then(|path| self.example(path));
        let example = example.as_ref().and_then(|example| example.call());
        if let Some(example) = example.filter(|_| self.inputs.chance(weights::COPY_AN_EXAMPLE)) {
            return example.clone();
        }
        let (model, borrows) =
            (self.inputs.model, self.inputs.chance(weights::LOOK_AT_RECENT_VALUES));
        let arguments = model[operation].parameters.iter().enumerate().map(|(index, parameter)| {
            let is_key = !matches!(
                parameter.domain.bare(),
                Domain::Integer | Domain::Real | Domain::Range(..)
            ) || is_handed_out(model, parameter);
            let recent = (borrows
                && self.inputs.chance(if is_key {
                    weights::REUSE_A_KEY
                } else {
                    weights::REUSE_A_NUMBER
                }))
            .then(|| self.recent(from, parameter))
            .flatten();
            let usual = || example.map(|example| example.arguments[index].clone());
            recent
                .or_else(|| {
                    usual().filter(|_| self.inputs.chance(weights::TAKE_AN_EXAMPLES_ARGUMENT))
                })
                .unwrap_or_else(|| self.inputs.fresh(&parameter.domain, &parameter.name))
        });
        let mut arguments: Vec<_> = arguments.collect();
        if model.is_elapse(operation) {
            self.inputs.aim_wait(&mut arguments[0], &from.state);
        }
        for pick in &model[operation].picks {
            // The example's own picks lead along the path, and are known to meet the conditions.
            let keeps =
                pick.kind == PickKind::Branch || pick.input.domain.cardinality(model).is_none();
            let usual =
                example.filter(|_| keeps && self.inputs.chance(weights::TAKE_AN_EXAMPLES_PICK));
            let usual = usual.map(|example| example.arguments[arguments.len()].clone());
            arguments.push(usual.unwrap_or_else(|| self.inputs.picked(&model[operation], pick)));
        }
        let sender = model[operation].actor.and_then(|class| {
            let last = from.call().and_then(|call| call.sender).filter(|last| {
                model
                    .initial
                    .object(*last)
                    .is_some_and(|actor| model.is_kind_of(actor.class, class))
            });
            last.filter(|_| self.inputs.chance(weights::KEEP_THE_LAST_SENDER)).or_else(
                || match self.inputs.fresh(&Domain::Class(class), "") {
                    Value::Object(actor) => Some(actor),
                    _ => None,
                },
            )
        });
        self.inputs.aim_handles(Call { operation, sender, arguments }, &from.state)
    }

    fn recent(&mut self, from: &Arc<Trace>, wanted: &Parameter) -> Option<Value> {
        let (model, by_name) =
            (self.inputs.model, self.inputs.chance(weights::MATCH_RECENT_VALUES_BY_NAME));
        let calls = from
            .backwards()
            .take(RECENT_STEPS)
            .filter(|step| !step.is_refused)
            .filter_map(|step| step.call());
        let sent = calls.flat_map(|call| model[call.operation].inputs().zip(&call.arguments));
        let alike: Vec<_> =
            sent.filter(|(parameter, _)| parameter.domain == wanted.domain).collect();
        let namesakes: Vec<_> =
            alike.iter().copied().filter(|each| by_name && each.0.name == wanted.name).collect();
        let options = if namesakes.is_empty() { alike } else { namesakes };
        options.get(self.inputs.mostly_low(options.len())).map(|each| each.1.clone())
    }

    /// Like `take`, with the arguments that the pattern fixes put in.
    pub fn take_as_offered(&mut self, from: &Arc<Trace>, call: &mut Call) -> Option<Arc<Trace>> {
        let choices: Vec<_> = from
            .position
            .iter()
            .flat_map(|at| &*at.choices)
            .filter(|choice| choice.event.operation == call.operation)
            .collect();
        if let Some(choice) = self.inputs.pick(&choices) {
            self.stepper.matcher.conform(choice, call, &from.state);
        }
        self.take(from, call)
    }

    /// Tunes the call until the step is as wished, for a few tries.
    pub fn steer(
        &mut self,
        from: &Arc<Trace>,
        mut call: Call,
        is_wished: &dyn Fn(&Trace) -> bool,
    ) -> Option<Arc<Trace>> {
        for _ in 0..TUNINGS {
            let taken = self.take_as_offered(from, &mut call);
            if taken.as_ref().is_some_and(|trace| trace.position.is_some() && is_wished(trace)) {
                return taken;
            }
            call = self.retuned(&call).filter(|_| !self.is_done())?;
        }
        None
    }

    /// There is no other call if the last step's way did not seem to depend on its inputs.
    pub fn retuned(&mut self, call: &Call) -> Option<Call> {
        let tuned = self
            .inputs
            .chance(weights::TUNE_TO_COMPARISONS)
            .then(|| self.inputs.tuned(call, &self.comparisons))
            .flatten();
        tuned.or_else(|| {
            Some(self.inputs.perturbed(call)).filter(|other| {
                other != call && self.inputs.chance(weights::PERTURB_WHAT_CANNOT_BE_TUNED)
            })
        })
    }

    pub fn steer_to(
        &mut self,
        from: &Arc<Trace>,
        path: PathId,
        call: Option<&Call>,
    ) -> Option<Arc<Trace>> {
        let operation = self.stepper.catalogue.paths[path.0].operation;
        let call = call.cloned().unwrap_or_else(|| self.propose(from, operation, Some(path)));
        self.steer(from, call, &|trace| trace.paths.contains(&path))
    }

    /// Takes a step like the last of `model`: the same call, or one that takes the same path.
    pub fn imitate(&mut self, from: &Arc<Trace>, model: &Trace) -> Option<Arc<Trace>> {
        self.steer(from, model.call()?.clone(), &|trace| trace.paths == model.paths)
    }

    /// Takes a step that leads on, mostly by one of the operations that are preferred.
    pub fn advance(&mut self, from: &Arc<Trace>, preferred: &[OperationId]) -> Option<Arc<Trace>> {
        let (catalogue, matcher) = (self.stepper.catalogue, self.stepper.matcher);
        let at = from.position.as_ref()?;
        for _ in 0..6 {
            let favourite = self.inputs.pick(preferred).copied().filter(|id| {
                matcher.offers(at, *id) && self.inputs.chance(weights::TAKE_A_PREFERRED_OPERATION)
            });
            let operation = match favourite {
                Some(operation) => operation,
                None if matcher.is_free => *self.inputs.pick(&catalogue.writers)?,
                None => self.inputs.pick(&at.choices)?.event.operation,
            };
            let paths = catalogue.operations[operation.0].paths.iter().copied();
            let writing: Vec<_> =
                paths.filter(|path| !catalogue.paths[path.0].writes.is_empty()).collect();
            let path = self.inputs.pick(&writing).copied();
            let (call, insists) = (
                self.propose(from, operation, path),
                self.inputs.chance(weights::INSIST_ON_THE_PATH),
            );
            let leads_on = |trace: &Trace| match matcher.is_free {
                true => {
                    trace.has_changed_state
                        && (!insists || path.is_some_and(|path| trace.paths.contains(&path)))
                }
                false => trace
                    .position
                    .as_ref()
                    .is_some_and(|next| !Arc::ptr_eq(&next.choices, &at.choices)),
            };
            if let Some(trace) = self.steer(from, call, &leads_on) {
                return Some(trace);
            }
        }
        None
    }

    /// Goes on to where a test may end.
    pub fn complete(&mut self, from: &Arc<Trace>) -> Option<Arc<Trace>> {
        if from.may_end() || std::mem::replace(&mut self.is_completing, true) {
            return from.may_end().then(|| from.clone());
        }
        let ending = self.knowledge.progress[self.stepper.catalogue.end.0].witness.clone();
        let whole = (0..4).find_map(|round| match &ending {
            Some(ending) if round % 2 == 1 => self.end_like(from, ending),
            _ => self.head_for_end(from),
        });
        self.is_completing = false;
        whole
    }

    pub fn head_for_end(&mut self, from: &Arc<Trace>) -> Option<Arc<Trace>> {
        let (mut trace, mut patience) = (from.clone(), 8);
        while !trace.may_end() {
            let choices = trace.position.as_ref()?.choices.clone();
            let shortest = choices.iter().map(|choice| choice.rest.shortest()).min();
            let best: Vec<_> =
                choices.iter().filter(|choice| Some(choice.rest.shortest()) == shortest).collect();
            let direct = self
                .inputs
                .pick(&best)
                .map(|choice| choice.event.operation)
                .filter(|_| self.inputs.chance(weights::TAKE_THE_SHORTEST_WAY_TO_THE_END));
            let next = direct.and_then(|operation| {
                let call = self.propose(&trace, operation, None);
                self.steer(&trace, call, &|next| {
                    next.position.as_ref().is_some_and(|at| !Arc::ptr_eq(&at.choices, &choices))
                })
            });
            let is_short = trace.length < self.stepper.matcher.least_steps();
            patience -= usize::from(next.is_none() && !is_short || shortest == Some(0));
            trace = next.or_else(|| self.advance(&trace, &[])).filter(|_| patience > 0)?;
        }
        Some(trace)
    }

    fn end_like(&mut self, from: &Arc<Trace>, ending: &Arc<Trace>) -> Option<Arc<Trace>> {
        let (steps, mut trace) = (ending.steps(), from.clone());
        for step in &steps[self.inputs.mostly_low(steps.len())..] {
            trace = self.imitate(&trace, step).unwrap_or(trace);
            if trace.may_end() {
                return Some(trace);
            }
        }
        None
    }
}

/// Whether the system picks values of the parameter's own named type, or of its name.
fn is_handed_out(model: &mbtgen_core::model::Model, parameter: &Parameter) -> bool {
    let mut picks = model.operations.iter().flat_map(|operation| &operation.picks);
    picks.any(|pick| {
        pick.input.domain == parameter.domain
            && (pick.input.name == parameter.name || matches!(parameter.domain, Domain::Named(_)))
    })
}
