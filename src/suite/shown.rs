//! A sequence of calls, as a diagnostic quotes it.

use super::describe_picking;
use mbtgen_core::diagnostic::counted;
use mbtgen_core::interpret;
use mbtgen_core::model::Model;

/// A longer sequence is shown by its two ends, and is not shrunk.
pub const SHOWN_CALLS: usize = 200;

pub fn shown_by(model: &Model, calls: &[interpret::Call]) -> String {
    format!(
        "shown by: {}",
        abridged(calls.iter().map(|call| describe_picking(model, call)).collect())
    )
}

pub fn abridged(mut events: Vec<String>) -> String {
    if events.len() > SHOWN_CALLS {
        let hidden = SHOWN_CALLS / 2..events.len() - SHOWN_CALLS / 2;
        let gap = format!("… {} …", counted(hidden.len(), "more event"));
        events.splice(hidden, [gap]);
    }
    events.join(" ; ")
}
