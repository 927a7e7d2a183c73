//! Timers that race, under `semantics: scxml`.
//!
//! SCXML does not say which of two delayed events that are due at once comes first, nor whether the
//! second is in the queue already while the first is handled. So a round of `elapse` only brings such
//! timers to 0. They then fire as moves of the loop that runs the round to completion.

use std::sync::Arc;

use super::{endless, expiry, least_left};
use crate::check::Checker;
use crate::code;
use crate::syntax::ast;
use mbtgen_core::model::{
    AttributeId, Expr, FaultSite, Model, Post, SYSTEM_CLASS, Slot, TransitionId, build,
};

/// Only those that can have a rival are in it, since a choice makes every proof about `elapse` harder.
#[derive(Default)]
pub struct Race {
    timers: Vec<(TransitionId, AttributeId)>,
}

impl Race {
    pub(super) fn of(checker: &Checker) -> Self {
        let model = &*checker.model;
        if !model.charts.iter().any(|chart| chart.follows_scxml) {
            return Self::default();
        }
        let all = &model.clock.timers;
        let has_rival = |id: TransitionId| {
            may_start_due(checker, id)
                || all.iter().any(|(other, _)| *other != id && may_run_together(model, id, *other))
        };
        Self { timers: all.iter().copied().filter(|(id, _)| has_rival(*id)).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.timers.is_empty()
    }

    pub(super) fn has(&self, transition: TransitionId) -> bool {
        self.timers.iter().any(|(id, _)| *id == transition)
    }

    /// For each timer, a local that says whether it has run down.
    pub fn due(&self, checker: &mut Checker, posts: &mut Vec<Post>) -> Vec<Expr> {
        let is_due = |&(transition, timer): &(TransitionId, _)| {
            let span = checker.model[transition].span;
            let left = least_left(checker, timer);
            checker.keep(left.equals(code::integer(0, span)), span, posts)
        };
        self.timers.iter().map(is_due).collect()
    }

    /// Fires the timer whose number is in the slot. They are numbered from `first`.
    pub fn firing(&self, checker: &mut Checker, chosen: Slot, first: usize) -> Vec<Post> {
        let fire = |(&(transition, timer), number): (&(TransitionId, _), usize)| {
            let span = checker.model[transition].span;
            let is_chosen = build::local(chosen, span).equals(code::integer(number, span));
            build::when(is_chosen, expiry(checker, transition, timer))
        };
        self.timers.iter().zip(first..).map(fire).collect()
    }

    pub fn endless(&self, checker: &Checker) -> Arc<FaultSite> {
        endless(checker.model[self.timers[0].0].span)
    }
}

/// With a delay of 0, a timer races with the signals that wait when it starts.
fn may_start_due(checker: &Checker, transition: TransitionId) -> bool {
    let ast::Trigger::After(delay) = &checker.charts.written[transition.0].trigger else {
        unreachable!("only an `after` has a timer");
    };
    !matches!(&delay.kind, ast::ExprKind::Integer(ms) if *ms > 0.into())
}

fn may_run_together(model: &Model, one: TransitionId, other: TransitionId) -> bool {
    let [one, other] = [one, other].map(|id| model[id].source);
    model[one].chart != model[other].chart
        || model[model[one].chart].owner != SYSTEM_CLASS
        || model.is_within(one, other)
        || model.is_within(other, one)
        || model.are_orthogonal(one, other)
}
