//! Whether a test rejects a mutant of a system that acts without a call.
//!
//! An answer that differs from the planned one may be explained by an action that came sooner, or by the slack.

use super::exposure::Exposure;
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Decomposition, Model};
use mbtgen_walk::overlap::{History, Verdict};
use mbtgen_walk::waits::milliseconds_of;

/// There are many mutants, so each gets only a part of what a run's oracle may spend.
const HASTE: usize = 40;

/// Each call takes no time, and the test waits as `run` would. `first` is its first call, with its picks.
pub fn exposure(
    (model, rules): (&Model, &Rules),
    first: &Call,
    answers: &[(Call, Response)],
) -> Exposure {
    let start = model
        .is_start(first.operation)
        .then(|| interpret::step(model, &model.initial, first, Decomposition::None));
    let start = start.and_then(Result::ok).map_or_else(|| model.initial.clone(), |step| step.state);
    let mut history = History::whole_from((model, rules), vec![start]).hasty(HASTE);
    let mut notifications = Vec::new();
    for (place, (call, seen)) in
        answers.iter().enumerate().filter(|(_, (call, _))| !model.is_start(call.operation))
    {
        let mut seen = seen.clone();
        let is_sent = !model.is_unprompted(call.operation, rules);
        if let Response::Accepted(output) = &mut seen {
            notifications.append(&mut output.messages);
            if is_sent {
                output.messages = std::mem::take(&mut notifications);
            }
        }
        if !is_sent {
            let deadline =
                history.awaiting(call).and_then(|awaited| awaited.by).map_or(0, |by| by + 1);
            history.now = deadline.max(history.now + milliseconds_of(model, call).unwrap_or(0));
            continue;
        }
        history.begin(2 * place, call.clone(), Some(seen));
        history.end(2 * place, 2 * place + 1);
        match history.verdict() {
            Verdict::Linearizable => {}
            Verdict::Fails(_) => return Exposure::Rejected,
            Verdict::Unknown(_) | Verdict::SpecFault(_) => return Exposure::Unknown,
        }
    }
    Exposure::Explained
}
