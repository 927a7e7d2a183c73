//! `mbtgen simulate`: the model as a system that speaks the driver protocol.

use std::borrow::Cow;

use serde_json::{Map, json};

use super::arguments::Simulate;
use super::serve::serve;
use super::{Outcome, Status, load, print_diagnostics};
use mbtgen_core::interpret::{Call, Response, Sent};
use mbtgen_core::model::{Decomposition, State};
use mbtgen_core::options::Options;
use mbtgen_engine::partition::picks::step_with_picks;
use mbtgen_lang::Session;
use mbtgen_suite::format::Json;
use mbtgen_suite::format::Signatures;
use mbtgen_suite::handles;
use mbtgen_suite::{self as suite, describe_call, read};

/// An action may enable itself again without end.
const MOST_ACTIONS: usize = 100;

struct Simulator<'a> {
    session: &'a Session,
    signatures: Signatures,
    state: State,
    status: Status,
    /// What its internal actions have sent, and no answer has brought yet.
    outbox: Vec<Sent>,
    options: Options<'a>,
    /// For what the system picks.
    rng: fastrand::Rng,
}

pub fn run(session: &mut Session, arguments: &Simulate) -> Outcome {
    load::sound_spec(session, &arguments.spec, &arguments.settings)?;
    let state = session.model.initial.clone();
    let options = arguments.limits.options(&arguments.settings);
    let rng = fastrand::Rng::with_seed(options.seed);
    let signatures = suite::signatures(&session.model);
    let mut simulator = Simulator {
        session,
        signatures,
        state,
        outbox: Vec::new(),
        status: Status::Well,
        options,
        rng,
    };
    serve(|request| simulator.answer(request))?;
    Ok(simulator.status)
}

impl Simulator<'_> {
    /// Its handles are the model's numbers, but an object of `objects` goes by its name.
    fn number_named_objects(&self, request: &mut Map<String, Json>) {
        let operation =
            request.get("op").and_then(|name| self.signatures.operations.get(name.as_str()?));
        let (Some(operation), Some(Json::Object(args))) = (operation, request.get_mut("args"))
        else {
            return;
        };
        for (name, argument) in args {
            let Some(ty) = operation.parameters.get(name.as_str()) else { continue };
            handles::in_value(ty, argument, &mut |class, handle| {
                if let Some(place) =
                    self.signatures.handles[class].named.iter().position(|name| *handle == **name)
                {
                    *handle = (place + 1).into();
                }
            });
        }
    }

    /// Takes the steps in an order that it picks. The answers have no times, so they count as overlapping.
    fn together(&mut self, lists: &Json) -> Result<Json, String> {
        let lists: Vec<Vec<Map<String, Json>>> = serde_json::from_value(lists.clone())
            .map_err(|_| "`together` is a list of lists of steps")?;
        let mut turns = Vec::from_iter(
            lists.iter().enumerate().flat_map(|(client, list)| list.iter().map(move |_| client)),
        );
        self.rng.shuffle(&mut turns);
        let mut answers = vec![Vec::new(); lists.len()];
        for client in turns {
            let answer = self.answer(&lists[client][answers[client].len()])?;
            answers[client].push(answer);
        }
        Ok(json!({ "together": answers }))
    }

    /// Takes each enabled action that has a `within`, and the others by chance.
    fn work_in_the_background(&mut self) {
        let model = &self.session.model;
        for _ in 0..MOST_ACTIONS {
            let internal = model
                .live
                .internal
                .iter()
                .filter(|each| each.within_ms.is_some() || self.rng.u8(..4) == 0);
            let actions = Vec::from_iter(
                internal.flat_map(|each| each.actions(model, &self.state)).flatten(),
            );
            if !actions.iter().any(|action| self.take_unasked(&action.call)) {
                return;
            }
        }
    }

    /// Says whether the model allows it.
    fn take_unasked(&mut self, call: &Call) -> bool {
        let how = (self.options, Decomposition::None);
        let Ok(Some((_, step))) =
            step_with_picks(&self.session.model, &self.state, call, how, &mut self.rng)
        else {
            return false;
        };
        let Response::Accepted(output) = step.response else { return false };
        self.outbox.extend(output.messages);
        self.state = step.state;
        true
    }

    fn answer(&mut self, request: &Map<String, Json>) -> Result<Json, String> {
        let model = &self.session.model;
        if let Some(initial) = request.get("reset") {
            read::require_same_constants(model, initial)?;
            self.state = model.initial.clone();
            self.outbox.clear();
            if model.start_call().is_some_and(|start| !self.take_unasked(&start)) {
                return Err("no start was found that meets the `where` of each `choose`".to_owned());
            }
            return Ok(json!({ "pipelined": true }));
        }
        if let Some(lists) = request.get("together") {
            return self.together(lists);
        }
        let mut request = Cow::Borrowed(request);
        if !model.handles.is_empty() {
            self.number_named_objects(request.to_mut());
        }
        let call = read::call(model, &request)?;
        if model.internal(call.operation).is_some() {
            return Err(format!("`{}` is internal, and no call", model[call.operation].name));
        }
        self.work_in_the_background();
        let how = (self.options, Decomposition::None);
        let shown = || describe_call(model, &call);
        match step_with_picks(model, &self.state, &call, how, &mut self.rng) {
            Ok(None) => {
                Err(format!("nothing was found for {} to pick, within the bounds", shown()))
            }
            Ok(Some((_, step))) if step.response == Response::Unassumed => Err(format!(
                "{} breaks an `assume` or a parameter's type, so the spec gives no answer",
                shown()
            )),
            Ok(Some((_, step))) => {
                let operation = &model[call.operation];
                let mut response = step.response;
                if let Response::Accepted(output) = &mut response {
                    output.messages.splice(0..0, self.outbox.drain(..));
                }
                if let Response::Refused(reasons) = &mut response {
                    reasons.truncate(1);
                }
                let mut answer = suite::answer(model, operation, &response)?;
                handles::in_answer(
                    &self.signatures,
                    &operation.name,
                    &mut answer,
                    &mut |class, number| {
                        let place = number
                            .as_u64()
                            .and_then(|number| usize::try_from(number).ok()?.checked_sub(1));
                        if let Some(name) =
                            place.and_then(|place| self.signatures.handles[class].named.get(place))
                        {
                            *number = (**name).into();
                        }
                    },
                );
                self.state = step.state;
                Ok(json!(answer))
            }
            Err(fault) => {
                let note = format!("shown by {} in the current state", shown());
                print_diagnostics(self.session, &[fault.diagnostic().note(note)]);
                self.status = Status::Wrong;
                Err(format!("a fault of the spec: {}", fault.site.message))
            }
        }
    }
}
