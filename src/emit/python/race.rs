//! The part of a test from its race on, as Python.

use std::ops::Range;

use super::{Bindings, string_literal};
use mbtgen_suite::format::{Allowed, Test};
use mbtgen_suite::race::Race;

impl Bindings<'_> {
    /// The race has its orders.
    pub fn race(&self, test: &Test, race: &Race) -> String {
        let steps = |indices: Range<usize>| {
            String::from_iter(
                indices.map(|index| format!("        {},\n", self.race_step(test, race, index))),
            )
        };
        let clients = Vec::from_iter(race.lists().into_iter().map(steps)).join("    ], [\n");
        let after = steps(race.end()..test.steps.len());
        let orders = race
            .orders
            .iter()
            .map(|order| Vec::from_iter(order.steps.iter().map(|index| index + 1)));
        let orders = Vec::from_iter(orders);
        format!(
            "    race(system, clients=[[\n{clients}    ]], after=[\n{after}    ], orders={orders:?})"
        )
    }

    fn race_step(&self, test: &Test, race: &Race, index: usize) -> String {
        let step = &test.steps[index];
        let answers = race.orders.iter().map(|order| {
            let own = &order.answers[index - race.start];
            self.reply(step, &Allowed { condition: None, expect: &own.expect, order: &own.order })
        });
        let (call, answers) = (self.call(step), Vec::from_iter(answers).join(", "));
        format!("Step({}, {call}, [{answers}], {})", index + 1, string_literal(&step.line))
    }
}
