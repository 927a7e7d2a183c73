//! The steps of a test that several clients make at once.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::format::Answer;
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Decomposition, MessageOrder, Model, State};

/// No test has a race whose calls have more orders.
pub const MOST_ORDERS: usize = 720;

/// The test lists the steps of the first client, then those of the second, and so on. Their answers, and those of
/// the steps after them, are those of that order.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Race {
    /// The index of its first step.
    pub start: usize,
    /// How many steps each client has.
    pub clients: Vec<usize>,
    /// There are none if only the model can judge the answers.
    #[serde(default)]
    pub orders: Vec<Order>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// The indices of the race's steps, in the order in which they take effect.
    pub steps: Vec<usize>,
    /// For each step from the race's first to the test's last, as the test lists them.
    pub answers: Vec<Expected>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Expected {
    pub expect: Answer,
    #[serde(flatten)]
    pub order: MessageOrder,
}

impl Race {
    /// From the client of each step, which is 0 outside the race. One client alone has no race.
    pub fn of(clients: &[usize]) -> Option<Self> {
        let start = clients.iter().position(|client| *client > 0)?;
        let lists = clients[start..].chunk_by(|a, b| a == b).take_while(|list| list[0] > 0);
        let clients = Vec::from_iter(lists.map(<[usize]>::len));
        (clients.len() > 1).then_some(Self { start, clients, orders: Vec::new() })
    }

    pub fn end(&self) -> usize {
        self.start + self.clients.iter().sum::<usize>()
    }

    /// The indices of each client's steps.
    pub fn lists(&self) -> Vec<Range<usize>> {
        let list =
            |next: &mut usize, count: &usize| Some(std::mem::replace(next, *next + count)..*next);
        self.clients.iter().scan(self.start, list).collect()
    }

    /// The texts of a test's steps as a pattern. `then` stands between those that follow each other.
    pub fn pattern(&self, steps: &[&str], then: &str) -> String {
        let lists = Vec::from_iter(self.lists().into_iter().map(|list| steps[list].join(" ; ")));
        let race = format!("({})", lists.join(" & "));
        [&steps[..self.start], &[&race], &steps[self.end()..]].concat().join(then)
    }

    /// There are none if they are too many.
    fn interleavings(&self) -> Option<Vec<Vec<usize>>> {
        let mut all = vec![(Vec::new(), self.lists())];
        for _ in self.start..self.end() {
            let mut longer = Vec::new();
            for (order, lists) in &all {
                for client in 0..lists.len() {
                    let mut rest = lists.clone();
                    longer.extend(
                        rest[client].next().map(|step| ([&order[..], &[step]].concat(), rest)),
                    );
                }
            }
            all = Some(longer).filter(|all| all.len() <= MOST_ORDERS)?;
        }
        Some(all.into_iter().map(|(order, _)| order).collect())
    }

    /// Each order, with the responses from the race's start on. They end before a call that no test may make there.
    fn runs(&self, model: &Model, calls: &[Call]) -> Option<Vec<(Vec<usize>, Vec<Response>)>> {
        let step = |state: &mut State, index: usize| {
            let step = interpret::step(model, state, &calls[index], Decomposition::None).ok()?;
            // Other picks would suit this order.
            if !step.is_dropped {
                *state = step.state;
            }
            (step.is_dropped || step.response != Response::Unassumed).then_some(step.response)
        };
        let mut start = model.initial.clone();
        (0..self.start).try_for_each(|index| step(&mut start, index).map(drop))?;
        let run = |order: Vec<usize>| {
            let mut state = start.clone();
            let indices = order.iter().copied().chain(self.end()..calls.len());
            let responses = indices.map_while(|index| step(&mut state, index)).collect();
            (order, responses)
        };
        Some(self.interleavings()?.into_iter().map(run).collect())
    }

    /// How many of the calls a test may make whatever the order. It is none if that is not even the whole race.
    pub fn safe_length(&self, model: &Model, calls: &[Call]) -> Option<usize> {
        let shortest =
            self.runs(model, calls)?.iter().map(|(_, responses)| responses.len()).min()?;
        Some(self.start + shortest).filter(|length| *length >= self.end())
    }

    /// With picks, or with objects whose numbers depend on the order, the answers cannot be listed.
    pub(crate) fn with_orders(
        &self,
        model: &Model,
        rules: &Rules,
        calls: &[Call],
    ) -> Result<Self, String> {
        let shows_handles =
            |call: &Call| crate::handles::may_show_handles(model, &model[call.operation]);
        let can_list = !model.acts_alone(rules)
            && calls.iter().all(|call| model[call.operation].picks.is_empty())
            && !calls[self.start..].iter().any(shows_handles);
        let mut orders = Vec::new();
        for (steps, responses) in self.runs(model, calls).filter(|_| can_list).unwrap_or_default() {
            let indices = steps.iter().copied().chain(self.end()..calls.len());
            let mut responses = Vec::from_iter(indices.zip(responses));
            responses.sort_by_key(|(index, _)| *index);
            let expected = |(index, mut response): (usize, Response)| {
                let mut order = MessageOrder::default();
                if let Response::Accepted(output) = &mut response {
                    *output = output.observable(rules);
                    order = output.order.clone();
                }
                Ok(Expected {
                    expect: crate::answer(model, &model[calls[index].operation], &response)?,
                    order,
                })
            };
            orders.push(Order {
                steps,
                answers: responses.into_iter().map(expected).collect::<Result<_, String>>()?,
            });
        }
        Ok(Self { orders, ..self.clone() })
    }

    /// A saved suite may have been edited.
    pub fn fits(&self, steps: usize) -> bool {
        let lengths = self
            .clients
            .iter()
            .try_fold(self.start, |sum, count| sum.checked_add(*count).filter(|_| *count > 0));
        let is_whole = |order: &Order| {
            order.answers.len() == steps - self.start
                && order.answers.iter().all(|each| {
                    each.order.is_within(match &each.expect {
                        Answer::Accepted { messages, .. } => messages.len(),
                        Answer::Refused { .. } => 0,
                    })
                })
                && order.steps.len() == self.end() - self.start
                && (self.start..self.end()).all(|index| order.steps.contains(&index))
        };
        self.clients.len() > 1
            && lengths.is_some_and(|end| end <= steps)
            && self.orders.iter().all(is_whole)
    }
}
