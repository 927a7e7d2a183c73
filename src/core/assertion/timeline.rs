//! Plays events and waits to an automaton, whether or not the model would allow them.

use super::{Runner, plain_value};
use crate::interpret::{self, Call, Response};
use crate::model::assertion::{Automaton, Moment, Source};
use crate::model::{Decomposition, Model, OperationId, State, Value, spelled};

#[derive(Clone)]
pub struct Player<'m> {
    runner: Runner<'m>,
    /// Only a pattern needs these: the model's state, and the step that later messages belong to.
    state: State,
    open: Option<(OperationId, Value)>,
}

impl<'m> Player<'m> {
    pub fn new(model: &'m Model, automaton: &'m Automaton) -> Self {
        Self { runner: Runner::new(model, automaton), state: model.initial.clone(), open: None }
    }

    pub fn after(&self, moments: &[Moment]) -> Self {
        let mut player = self.clone();
        moments.iter().for_each(|moment| player.play(moment));
        player
    }

    /// As it is if the timeline ends here.
    pub fn finished(&self) -> Runner<'m> {
        let mut player = self.clone();
        player.end_step();
        player.runner
    }

    pub fn fingerprint(&self) -> impl std::hash::Hash + Eq + use<> {
        let state = self.runner.automaton().reads_state.then(|| self.state.clone());
        (self.runner.fingerprint(), state, self.open.clone())
    }

    pub fn soonest(&self) -> Option<u128> {
        self.runner.soonest()
    }

    fn play(&mut self, moment: &Moment) {
        let follows_steps = self.runner.automaton().follows_steps;
        match (moment, self.runner.model().clock.elapse) {
            (Moment::Wait(ms), Some(elapse)) if follows_steps => {
                let values = vec![Value::integer(*ms), Value::Null];
                self.play(&Moment::Event(Source::Operation(elapse), values, None))
            }
            (Moment::Wait(ms), _) => self.runner.wait((*ms).into()),
            (Moment::Event(source, values, result), _)
                if follows_steps && let Source::Operation(id) | Source::Refusal(id) = source =>
            {
                self.end_step();
                self.runner.event(*source, values, &self.state);
                let is_accepted = *source == Source::Operation(*id);
                let of_model = if is_accepted { self.step_model(*id, values) } else { None };
                self.open = Some((*id, result.clone().or(of_model).unwrap_or(Value::Null)));
            }
            (Moment::Event(source, values, _), _) => {
                self.runner.event(*source, values, &self.state)
            }
        }
    }

    /// Gives the result. A call that the model does not accept leaves its state as it is.
    fn step_model(&mut self, operation: OperationId, values: &[Value]) -> Option<Value> {
        let model = self.runner.model();
        let (actor, arguments) = values.split_last()?;
        let picks =
            model[operation].picks.iter().map(|pick| plain_value(model, &pick.input.domain));
        let sender = if let Value::Object(id) = actor { Some(*id) } else { None };
        let call =
            Call { operation, sender, arguments: arguments.iter().cloned().chain(picks).collect() };
        let step = interpret::step(model, &self.state, &call, Decomposition::None).ok()?;
        let Response::Accepted(output) = step.response else { return None };
        self.state = step.state;
        output.result
    }

    fn end_step(&mut self) {
        if let Some((operation, result)) = self.open.take() {
            self.runner.event(Source::End(operation), &[result], &self.state);
        }
    }
}

/// As a scenario is written.
pub fn describe(model: &Model, automaton: &Automaton, moments: &[Moment]) -> String {
    let describe = |moment: &Moment| {
        let (source, values, result) = match moment {
            Moment::Wait(ms) => return duration((*ms).into()),
            Moment::Event(source, values, result) => (*source, values, result),
        };
        let (name, word) = match source {
            Source::Operation(id) | Source::Refusal(id) | Source::End(id) => {
                (&model[id].name, "from")
            }
            Source::Message(id) => (&model[id].name, "to"),
            Source::Symbol(id) => (&automaton.symbols[id], ""),
        };
        let (arguments, actor) = values.split_at(source.parameters(model).len());
        let arguments = Vec::from_iter(arguments.iter().map(|value| model.show(value)));
        let mut text = spelled(name);
        if !arguments.is_empty() {
            text += &format!("({})", arguments.join(", "));
        }
        for actor in actor.iter().filter(|actor| **actor != Value::Null) {
            text += &format!(" {word} {}", model.show(actor));
        }
        if let Some(result) = result {
            text += &format!(" returns {}", model.show(result));
        }
        text + if matches!(source, Source::Refusal(_)) { " refused" } else { "" }
    };
    Vec::from_iter(moments.iter().map(describe)).join(" ; ")
}

/// In the largest unit that is exact, though seconds serve up to two minutes.
pub fn duration(ms: u128) -> String {
    let units = [(86_400_000, "d", 1), (3_600_000, "h", 1), (60_000, "min", 2), (1_000, "s", 0)];
    match units.into_iter().find(|(unit, _, least)| ms.is_multiple_of(*unit) && ms / unit >= *least)
    {
        Some((unit, name, _)) => format!("{}{name}", ms / unit),
        None => format!("{ms}ms"),
    }
}
