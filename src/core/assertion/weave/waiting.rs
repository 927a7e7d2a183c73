//! Where an assertion may wait for ever, as `whenever P then eventually Q` does. No run fails it
//! there, and yet it is not met.

use super::Weaver;
use crate::model::assertion::{Act, Automaton, Cause, Edge, PlaceKind};
use crate::model::{Expr, ExprKind, build};

impl Weaver<'_> {
    /// The run is in a pending place, and time alone may never take it out. There is no such
    /// condition if a deadline ends every wait.
    ///
    /// Timers that restart each other for ever need no care here: a long wait then sets `lost`.
    pub(super) fn waits_without_deadline(&self) -> Option<Expr> {
        let automaton = self.automaton;
        let places = 0..automaton.places.len();
        let pending = places.filter(|place| automaton.places[*place].kind == PlaceKind::Pending);
        build::any(pending.filter_map(|place| {
            let mut waits = self.is_at(place);

            for (timer, edge) in timer_edges(automaton, place) {
                if edge.guard.is_none() && has_constant_delay(automaton, timer) {
                    return None;
                }
                // A timer is `null` if its delay was, or once it has fired in vain.
                waits = waits.and(self.read(self.timers[timer]).undefined());
            }
            Some(waits)
        }))
    }
}

/// Each with its timer. An edge that stays in the place, and starts no timer, is left out.
fn timer_edges(automaton: &Automaton, place: usize) -> impl Iterator<Item = (usize, &Edge)> {
    automaton.places[place].edges.iter().filter_map(move |edge| {
        let Cause::Timer(timer) = edge.cause else { return None };
        let starts_a_timer = edge.acts.iter().any(|act| matches!(act, Act::Start(..)));
        (edge.target != place || starts_a_timer).then_some((timer, edge))
    })
}

/// A delay that is the constant `null` has no timer at all.
fn has_constant_delay(automaton: &Automaton, timer: usize) -> bool {
    automaton.edges().flat_map(|edge| &edge.acts).all(|act| match act {
        Act::Start(started, delay) if *started == timer => {
            matches!(delay.kind, ExprKind::Constant(_))
        }
        Act::Start(..) | Act::Set(_) | Act::Stop(_) => true,
    })
}
