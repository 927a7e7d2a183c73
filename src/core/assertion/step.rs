//! The events of one step, each at its time.

use std::ops::Range;

use smallvec::SmallVec;

use super::{End, Runner};
use crate::interpret::{self, Call, Response, Round, Sent};
use crate::model::assertion::{Automaton, Source};
use crate::model::{Decomposition, Model, ObjectId, State, Value};

const UNTIMED: &str =
    "it is not known when, during an `elapse`, a message that it watches was sent";
const STATELESS: &str = "it reads the state, which is not known";

/// When the messages of an `elapse` were sent.
#[derive(Clone, Copy)]
pub enum Timing<'a> {
    Rounds(&'a [Round]),
    AtTheEnd,
    Unknown,
}

impl<'m> Runner<'m> {
    /// What the automaton makes of the model's own answers, and after how many steps it has ended.
    pub fn along(model: &'m Model, automaton: &'m Automaton, calls: &[Call]) -> (Self, usize) {
        let mut runner = Self::new(model, automaton);
        let mut state = model.initial.clone();
        for (done, call) in calls.iter().enumerate() {
            let step = match interpret::step(model, &state, call, Decomposition::None) {
                Ok(step) if runner.end.is_none() && step.response != Response::Unassumed => step,
                _ => return (runner, done),
            };
            let states = Some([&state, &step.state]);
            runner.step(call, &step.response, Timing::Rounds(&step.rounds), states);
            state = step.state;
        }
        (runner, calls.len())
    }

    /// The states are those before and after the step.
    pub fn step(
        &mut self,
        call: &Call,
        response: &Response,
        timing: Timing<'_>,
        states: Option<[&State; 2]>,
    ) {
        if states.is_none() && self.automaton().reads_state {
            self.give_up(STATELESS);
        }
        if self.end.is_some() {
            return;
        }
        let model = self.model();
        let id = call.operation;
        let [before, after] = states.unwrap_or([&model.initial; 2]);
        let arguments = &call.arguments[..model[id].parameters.len()];
        let (messages, result) = match response {
            Response::Accepted(output) => {
                self.with_actor(Source::Operation(id), arguments, call.sender, before);
                (&output.messages[..], output.result.clone())
            }
            Response::Refused(_) | Response::Unassumed => {
                self.with_actor(Source::Refusal(id), arguments, call.sender, before);
                (&[][..], None)
            }
        };
        let wait =
            if model.is_elapse(id) { arguments.first().and_then(Value::as_integer) } else { None };
        match wait.and_then(|ms| u128::try_from(ms).ok()) {
            Some(wait) => self.while_waiting(wait, messages, timing, after),
            None => self.messages(messages, 0..messages.len(), after),
        }
        if self.watches(Source::End(id)) {
            self.event(Source::End(id), &[result.unwrap_or(Value::Null)], after);
        }
    }

    pub fn minds_order_of(&self, response: &Response) -> bool {
        let Response::Accepted(output) = response else { return false };
        let is_watched = |sent: &&Sent| self.watches(Source::Message(sent.message));
        output.messages.iter().filter(is_watched).count() > 1
    }

    /// Whether the messages that it watches come in one order.
    pub fn sees_alike(&self, first: &Response, second: &Response) -> bool {
        let (Response::Accepted(first), Response::Accepted(second)) = (first, second) else {
            return true;
        };
        let is_watched = |sent: &&Sent| self.watches(Source::Message(sent.message));
        first.messages.iter().filter(is_watched).eq(second.messages.iter().filter(is_watched))
    }

    fn while_waiting(&mut self, wait: u128, messages: &[Sent], timing: Timing<'_>, state: &State) {
        match timing {
            Timing::Rounds(rounds) => {
                let mut done = 0;
                for round in rounds {
                    self.wait(u128::try_from(&round.passed).unwrap_or(0));
                    self.messages(messages, done..round.sent, state);
                    done = round.sent;
                }
            }
            Timing::AtTheEnd => {
                self.wait(wait);
                self.messages(messages, 0..messages.len(), state);
            }
            // The time does not matter to a message that no deadline could come before, and that starts none.
            Timing::Unknown => {
                for (place, sent) in messages.iter().enumerate() {
                    let timers = self.started_timers();
                    let is_watched = self.watches(Source::Message(sent.message));
                    if is_watched && self.soonest().is_some_and(|left| left < wait) {
                        self.give_up(UNTIMED);
                    }
                    self.messages(messages, place..place + 1, state);
                    if self.started_timers() > timers
                        && !matches!(self.end, Some(End::Failed { .. }))
                    {
                        self.give_up(UNTIMED);
                    }
                }
                self.wait(wait);
            }
        }
    }

    pub fn messages(&mut self, all: &[Sent], range: Range<usize>, state: &State) {
        for sent in all.get(range).unwrap_or_default() {
            self.with_actor(Source::Message(sent.message), &sent.arguments, sent.receiver, state);
        }
    }

    fn with_actor(
        &mut self,
        source: Source,
        arguments: &[Value],
        actor: Option<ObjectId>,
        state: &State,
    ) {
        if self.watches(source) {
            let values =
                arguments.iter().cloned().chain([actor.map_or(Value::Null, Value::Object)]);
            self.event(source, &SmallVec::<[Value; 4]>::from_iter(values), state);
        }
    }

    /// How it has failed, as the end of a sentence.
    pub fn failure(&self) -> Option<String> {
        let Some(End::Failed { place, time, key }) = &self.end else { return None };
        let automaton = self.automaton();
        if automaton.follows_steps {
            return Some("the steps match its pattern".to_owned());
        }
        let parts = automaton.key.iter().zip(key);
        let values =
            parts.map(|(part, value)| format!("{} = {}", part.name, self.model().show(value)));
        let values = Vec::from_iter(values).join(", ");
        let time = if automaton.timers > 0 {
            format!(" at {}", super::timeline::duration(*time))
        } else {
            String::new()
        };
        let whose = if values.is_empty() { String::new() } else { format!(", for {values}") };
        Some(format!("it comes to `{}`{time}{whose}", automaton.places[*place].name))
    }
}
