//! The mistakes in coding a chart that no edit of an expression stands for: a timer that starts anew
//! or fails to, and a state that resumes where it should start afresh. They count among the mutants.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::ghosts::{add_ghost, follow};
use super::leftovers::leavers;
use crate::goals::{Slip, SlipPlace, Wishes};

use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    Activity, AttributeId, Expr, ExprKind, Milestone, Model, Post, Role, SYSTEM, SYSTEM_CLASS,
    StateId, StateKind, TransitionId, Value, build,
};
use mbtgen_core::options::Options;

/// Of each sort, for the usual budget.
const MOST_SLIPS: usize = 64;

/// On a large chart, slips would spend the work that its transitions need. So it gets none.
fn omit_if_many<T>(slips: &mut Vec<T>, options: Options, wishes: &mut Wishes) {
    if slips.len() > MOST_SLIPS * options.budget.multiple() {
        wishes.keep_at_most(0, slips, GoalKind::Mutants);
    }
}

/// `stopped` has a ghost for each timer, with the time that it had left when it was stopped.
pub fn add_timer_slips(
    model: &Model,
    stopped: &IndexMap<AttributeId, AttributeId>,
    options: Options,
    wishes: &mut Wishes,
) {
    let mut slips = Vec::new();
    for &(after, timer) in &model.clock.timers {
        let (state, timed) = (model[after].source, &model[after].title);
        let delay = constant_delay(model, timer);
        let leaving = Vec::from_iter(leavers(model, state));
        for id in model.transition_ids().filter(|id| *id != after) {
            let transition = &model[id];
            if !leaving.contains(&id) {
                if model.is_within(transition.source, state) && delay.is_some() {
                    let slip = Slip {
                        what: format!("`{}` restarts the timer of `{timed}`", transition.title),
                        span: transition.span,
                        attribute: timer,
                        source: timer,
                        value: delay.clone(),
                    };
                    slips.push((SlipPlace::Transition(id), slip));
                }
            } else if let (Some(arrow), Some(&left)) = (transition.arrow, stopped.get(&timer))
                && model.may_enter(id).contains(&state)
            {
                let what =
                    format!("`{}` does not restart the timer of `{timed}`", transition.title);
                let slip = Slip { what, span: arrow, attribute: timer, source: left, value: None };
                slips.push((SlipPlace::TimerStart(arrow, timer), slip));
            }
        }
    }
    omit_if_many(&mut slips, options, wishes);
    wishes.add_slips(slips);
}

/// That with which the steps start the timer, or else the one that it has at first.
fn constant_delay(model: &Model, timer: AttributeId) -> Option<Value> {
    let mut started_with = None;
    for operation in &model.operations {
        operation.post.walk(&mut |post| {
            if let Post::Store(store) = post
                && store.attribute == timer
                && let ExprKind::Constant(delay @ Value::Integer(_)) = &store.value.kind
            {
                started_with = Some(delay.clone());
            }
        });
    }
    let is_the_systems = model[timer].owner == SYSTEM_CLASS;
    let at_first =
        || model.initial.field(model, SYSTEM, timer).filter(|left| **left != Value::Null).cloned();
    started_with.or_else(|| is_the_systems.then(at_first).flatten())
}

/// The states with several children that the transition enters by their default, each with that child.
fn entered_afresh(model: &Model, id: TransitionId) -> Vec<(StateId, StateId)> {
    let entered = model.may_enter(id);
    let defaults = entered.iter().flat_map(|state| &model[*state].initial);
    let aims = Vec::from_iter(model[id].targets.iter().chain(defaults).copied());
    let is_resumed = |state: StateId| {
        aims.iter().any(|aim| match (model[*aim].kind, model[*aim].parent) {
            (StateKind::History { is_deep }, Some(parent)) => {
                state == parent || is_deep && model.is_within(state, parent)
            }
            _ => false,
        })
    };
    let is_passed = |state: StateId| {
        model[id].targets.iter().any(|target| *target != state && model.is_within(*target, state))
    };
    let afresh = entered.iter().copied().filter(|state| {
        model[*state].kind == StateKind::Plain
            && model[*state].children.len() > 1
            && !is_resumed(*state)
            && !is_passed(*state)
            && leavers(model, *state).next().is_some()
    });
    afresh
        .filter_map(|state| Some((state, model.entered_children(state, &[]).first()?.0)))
        .collect()
}

/// While such a state is not active, a ghost remembers the child in which it was left.
pub fn add_resuming_slips(model: &mut Cow<'_, Model>, options: Options, wishes: &mut Wishes) {
    let entries = model.transition_ids().flat_map(|id| {
        entered_afresh(model, id).into_iter().map(move |(state, child)| (id, state, child))
    });
    let mut entries = Vec::from_iter(entries);
    omit_if_many(&mut entries, options, wishes);
    if entries.is_empty() {
        return;
    }
    let model = model.to_mut();
    let mut memories = IndexMap::new();
    let mut slips = Vec::new();
    for (id, state, child) in entries {
        let (Activity::Holds(holder, _), Some(arrow)) = (model[child].activity, model[id].arrow)
        else {
            continue;
        };
        let (_, (_, memory, _)) = *memories.entry(state).or_insert_with(|| {
            (holder, add_ghost(model, state, model[holder].domain.clone(), Value::Null))
        });
        model[memory].role = Role::Ghost;
        let what =
            format!("`{}` resumes `{}` where it was left", model[id].title, model[state].name);
        let slip = Slip { what, span: arrow, attribute: holder, source: memory, value: None };
        slips.push((SlipPlace::Entry(arrow, child), slip));
    }
    wishes.add_slips(slips);
    let mut left_by = IndexMap::<_, Vec<_>>::new();
    for (state, (holder, (_, memory, _))) in &memories {
        leavers(model, *state)
            .for_each(|id| left_by.entry(id).or_default().push((*holder, *memory)));
    }
    let parents = Vec::from_iter(model.states.iter().map(|state| state.parent));
    let ghosts = Vec::from_iter(memories.values().map(|(_, ghost)| ghost.clone()));
    follow(model, &ghosts, &|milestone, machine, _| {
        let store = |memory, value: Expr| build::store(machine.clone(), memory, value);
        match milestone {
            Milestone::Takes(id) => {
                let remember = |&(holder, memory): &(AttributeId, AttributeId)| {
                    let child = machine.clone().read(holder);
                    build::when(child.clone().defined(), store(memory, child))
                };
                left_by.get(&id).into_iter().flatten().map(remember).collect()
            }
            Milestone::Enters(child) => {
                let memory = parents[child.0].and_then(|parent| memories.get(&parent));
                let null = build::constant(Value::Null, machine.span);
                Vec::from_iter(memory.map(|(_, (_, memory, _))| store(*memory, null)))
            }
        }
    });
}
