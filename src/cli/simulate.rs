//! `mbtgen simulate`: the model as a system that speaks the driver protocol.

use serde_json::{Map, json};

use super::arguments::Simulate;
use super::serve::serve;
use super::{Outcome, Status, load, print_diagnostics};
use mbtgen_core::interpret::Response;
use mbtgen_core::model::{Decomposition, State};
use mbtgen_core::options::Options;
use mbtgen_engine::partition::picks::step_with_picks;
use mbtgen_lang::Session;
use mbtgen_suite::format::Json;
use mbtgen_suite::{self as suite, describe_call, read};

struct Simulator<'a> {
    session: &'a Session,
    state: State,
    status: Status,
    options: Options<'a>,
    /// For what the system picks.
    rng: fastrand::Rng,
}

pub fn run(session: &mut Session, arguments: &Simulate) -> Outcome {
    load::sound_spec(session, &arguments.spec, &arguments.settings)?;
    let state = session.model.initial.clone();
    let options = arguments.limits.options(&arguments.settings);
    let rng = fastrand::Rng::with_seed(options.seed);
    let mut simulator = Simulator { session, state, status: Status::Well, options, rng };
    serve(|request| simulator.answer(request))?;
    Ok(simulator.status)
}

impl Simulator<'_> {
    fn answer(&mut self, request: &Map<String, Json>) -> Result<Json, String> {
        let model = &self.session.model;
        if let Some(initial) = request.get("reset") {
            read::require_same_constants(model, initial)?;
            self.state = model.initial.clone();
            return Ok(json!({ "pipelined": true }));
        }
        let call = read::call(model, request)?;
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
                let answer = suite::answer(model, &model[call.operation], &step.response)?;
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
