//! The part of a test from its race on, as Rust.

use serde::Serialize;

use super::Bindings;
use super::expression::Scope;
use mbtgen_suite::format::{Step, Test};
use mbtgen_suite::race::Race;

#[derive(Serialize)]
pub struct RaceCode {
    clients: Vec<Vec<RaceStep>>,
    after: Vec<RaceStep>,
    /// Each has the numbers of the race's steps.
    orders: Vec<Vec<usize>>,
}

#[derive(Serialize)]
struct RaceStep {
    number: usize,
    call: String,
    /// By order: what `race_step!` takes between its brackets.
    answers: Vec<String>,
}

impl Bindings {
    /// There is none if only the model can judge the race, or if the trait cannot carry it.
    pub fn race(&self, test: &Test, race: &Race) -> Option<RaceCode> {
        let can_start = test.steps[..race.start].iter().all(|step| self.can_carry(step));
        if race.orders.is_empty() || !can_start {
            return None;
        }
        let step = |index| self.race_step(race, index, &test.steps[index]);
        let clients = race.lists().into_iter().map(|list| list.map(step).collect());
        let numbers = |indices: &[usize]| indices.iter().map(|index| index + 1).collect();
        Some(RaceCode {
            clients: clients.collect::<Option<_>>()?,
            after: (race.end()..test.steps.len()).map(step).collect::<Option<_>>()?,
            orders: race.orders.iter().map(|order| numbers(&order.steps)).collect(),
        })
    }

    fn race_step(&self, race: &Race, index: usize, step: &Step) -> Option<RaceStep> {
        let (mut call, mut answers) = (String::new(), Vec::new());
        for order in &race.orders {
            let own = &order.answers[index - race.start];
            let step =
                Step { expect: own.expect.clone(), order: own.order.clone(), ..step.clone() };
            let code = self.can_carry(&step).then(|| self.step(&step, &mut Scope::default()))?;
            let mut text = code.expected;
            text.extend(code.other_reasons.iter().map(|reason| format!(", Err({reason})")));
            if !own.order.runs.is_empty() {
                let runs = Vec::from_iter(own.order.runs.iter().map(|[start, end]| (start, end)));
                text +=
                    &format!("; oracle::Order {{ runs: &{runs:?}, cuts: &{:?} }}", own.order.cuts);
            }
            call = code.call;
            answers.push(text);
        }
        Some(RaceStep { number: index + 1, call, answers })
    }
}
