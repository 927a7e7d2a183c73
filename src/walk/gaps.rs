//! What the follower cannot judge in full, as far as the spec alone tells.

use crate::follower::{follows_exactly, may_hide_a_pick};
use mbtgen_core::assertion::runners;
use mbtgen_core::model::assertion::Source;
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Model, OperationId};

pub struct Gaps {
    /// After these, a wrong answer may look like a pick that does not show.
    pub operations: Vec<OperationId>,
    /// The places of the assertions that it may lose track of, each with the reason.
    pub assertions: Vec<(usize, &'static str)>,
}

impl Gaps {
    pub fn of(model: &Model, rules: &Rules) -> Self {
        let hides_picks = model.operations.iter().any(|each| may_hide_a_pick(model, each, rules));
        let sees_all_messages = rules.keeps_order && rules.ignored.is_empty();
        let may_lose_time = hides_picks || model.has_picks() && !sees_all_messages;
        let mut assertions = Vec::new();
        for (place, runner) in runners(model, rules).iter().enumerate() {
            let automaton = runner.automaton();
            let watches_messages =
                model.message_ids().any(|id| runner.watches(Source::Message(id)));
            let why = if runner.end.is_some() {
                "it watches a message that the `oracle` block ignores"
            } else if automaton.reads_state && hides_picks {
                "it reads the state, and a pick may not show"
            } else if watches_messages && !rules.keeps_order {
                "it watches messages whose order the `oracle` block leaves free"
            } else if watches_messages && automaton.timers > 0 && may_lose_time {
                "it times messages, and a pick may not show"
            } else {
                continue;
            };
            assertions.push((place, why));
        }
        let is_inexact = |id: &OperationId| !follows_exactly(model, &model[*id], rules);
        Self { operations: model.operation_ids().filter(is_inexact).collect(), assertions }
    }

    pub fn has_assertion(&self, place: usize) -> bool {
        self.assertions.iter().any(|gap| gap.0 == place)
    }
}
