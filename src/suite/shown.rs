//! A sequence of calls, as a diagnostic or a listing shows it to people.

use std::sync::Arc;

use super::loops::{self, FEWEST_ROUNDS, Loop};
use super::storing::{signatures, stored_step};
use super::{Step, describe_picking};
use mbtgen_core::diagnostic::counted;
use mbtgen_core::interpret;
use mbtgen_core::model::Model;
use mbtgen_core::model::hypothesis::Oracle as Rules;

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
        let gap = gap(hidden.len());
        events.splice(hidden, [gap]);
    }
    events.join(" ; ")
}

/// One entry of a shortened list of steps.
#[derive(Debug, PartialEq, Eq)]
pub enum Shown<T> {
    Step(T),
    /// Says how many steps are left out here.
    Gap(String),
}

/// The steps, with only the first two rounds and the last of each loop.
pub fn shortened<'a>(model: &Model, steps: &'a [Arc<Step>]) -> Vec<Shown<&'a Arc<Step>>> {
    without_middle_rounds(steps, &loops_in(model, steps))
}

/// There are none among steps that cannot be stored.
fn loops_in(model: &Model, steps: &[Arc<Step>]) -> Vec<Loop> {
    if steps.len() < FEWEST_ROUNDS {
        return Vec::new();
    }
    let rules = Rules::default();
    let store = |step: &Arc<Step>| stored_step(model, &rules, step, None, String::new());
    let stored: Result<Vec<_>, _> = steps.iter().map(|step| store(step).map(Arc::new)).collect();
    loops::find(&signatures(model), &stored.unwrap_or_default())
}

pub(crate) fn without_middle_rounds<'a, T>(steps: &'a [T], loops: &[Loop]) -> Vec<Shown<&'a T>> {
    let mut shown = Vec::new();
    let mut next = 0;
    for found in loops {
        let (span, round) = (found.span(), found.body.len());
        let hidden = span.start + 2 * round..span.end - round;
        shown.extend(steps[next..hidden.start].iter().map(Shown::Step));
        shown.push(Shown::Gap(gap(hidden.len())));
        next = hidden.end;
    }
    shown.extend(steps[next..].iter().map(Shown::Step));
    shown
}

fn gap(hidden: usize) -> String {
    format!("… {} …", counted(hidden, "more event"))
}
