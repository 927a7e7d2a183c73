//! Goals about what a system may forget to clear when it leaves a state: a timer that runs on, or a
//! readiness for a call. They count among the sneak paths.

use indexmap::IndexMap;

use super::ghosts::{add_ghost, follow};
use crate::goals::Wishes;
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    AttributeId, Domain, Expr, ExprKind, Measure, Milestone, Model, OperationId, Post, Primitive,
    Role, SYSTEM, SYSTEM_CLASS, Slot, StateId, Time, TransitionId, Trigger, Value, build,
};
use mbtgen_core::source::Span;

/// An outer transition, a leaf that it leaves, and a transition of that leaf which is then no more.
type Loss = (TransitionId, StateId, TransitionId, OperationId);

fn measure(what: String, span: Span, distance: Expr) -> Measure {
    let wanted = vec![(what, Value::integer(0))];
    Measure { kind: GoalKind::SneakPaths, span, code: distance, wanted, breaks: None }
}

fn number(number: usize, span: Span) -> Expr {
    build::constant(Value::integer(number), span)
}

/// A branch distance: the index of the first condition that holds, or their number if none does.
fn graded(
    conditions: impl IntoIterator<Item = Expr, IntoIter: DoubleEndedIterator + ExactSizeIterator>,
    span: Span,
) -> Expr {
    let all = conditions.into_iter().enumerate();
    let last = number(all.len(), span);
    all.rfold(last, |otherwise, (distance, condition)| {
        build::conditional(condition, number(distance, span), otherwise)
    })
}

/// The transitions that may leave this state.
pub fn leavers(model: &Model, state: StateId) -> impl Iterator<Item = TransitionId> {
    model.transition_ids().filter(move |id| {
        let source = model[*id].source;
        let is_there = model.is_within(source, state)
            || model.is_within(state, source)
            || model.are_orthogonal(source, state);
        let leaves = |domain| domain != state && model.is_within(state, domain);
        is_there && model[*id].domain.is_some_and(leaves)
    })
}

/// After each way of stopping a timer, a test waits until the deadline that it had.
/// Gives, by timer, the ghost that holds the time that it had left.
pub fn add_stopped_timers(
    model: &mut Model,
    wishes: &mut Wishes,
) -> IndexMap<AttributeId, AttributeId> {
    let mut stopped = IndexMap::new();
    let most_ways = (limits::DEFAULT_GOALS / model.clock.timers.len().max(1)).max(1);
    for (id, timer) in model.clock.timers.clone() {
        let state = model[id].source;
        let span = model[id].span;
        let mut ways = Vec::from_iter(leavers(model, state).filter(|way| *way != id));
        wishes.keep_at_most(most_ways, &mut ways, GoalKind::SneakPaths);
        if ways.is_empty() {
            continue;
        }
        let ghosts = [
            (Domain::Optional(Domain::Integer.into()), Value::Null),
            (Domain::Range(0.into(), ways.len().into()), Value::integer(0)),
        ];
        let ghosts = ghosts.map(|(domain, initial)| add_ghost(model, state, domain, initial));
        let [left, way] = [ghosts[0].1, ghosts[1].1];
        stopped.insert(timer, left);
        model[left].role = Role::StoppedTimer;
        model[way].role = Role::Ghost;
        model[way].name = format!("what has stopped the {}", model[timer].name).into();
        model[left].name = format!("stopped {}", model[timer].name).into();
        let forget = |machine: &Expr| {
            Post::Sequence(vec![
                build::store(machine.clone(), left, build::constant(Value::Null, span)),
                build::store(machine.clone(), way, number(0, span)),
            ])
        };
        let restarts = (1..).zip(&ways).filter(|(_, way)| model.may_enter(**way).contains(&state));
        let restarts = Vec::from_iter(restarts.map(|(place, _)| place));
        follow(model, &ghosts, &|milestone, machine, _| match milestone {
            Milestone::Takes(taken)
                if let Some(place) = ways.iter().position(|way| *way == taken) =>
            {
                let kept = vec![
                    build::store(machine.clone(), left, machine.clone().read(timer)),
                    build::store(machine.clone(), way, number(place + 1, span)),
                ];
                vec![build::when(machine.clone().read(timer).defined(), Post::Sequence(kept))]
            }
            // A system may well put the new timer in the old one's place, which hides the old one.
            Milestone::Enters(entered) if entered == state => {
                let is_way = |place: &usize| machine.clone().read(way).equals(number(*place, span));
                let is_restart = build::any(restarts.iter().map(is_way));
                match is_restart {
                    Some(is_restart) => vec![build::when(is_restart.negated(), forget(machine))],
                    None => vec![forget(machine)],
                }
            }
            _ => Vec::new(),
        });
        let words = Vec::from_iter(ways.iter().map(|stopper| {
            let [timer, stopper] = [id, *stopper].map(|each| &model[each].title);
            format!("the deadline of `{timer}` passes after `{stopper}` has stopped it")
        }));
        let owner = model[timer].owner;
        let slot = model.clock.elapse.map_or(Slot(0), |elapse| model[elapse].free_slot());
        model.as_time_passes(|passed| {
            let machine = if owner == SYSTEM_CLASS {
                Expr::new(span, ExprKind::Named(SYSTEM))
            } else {
                build::local(slot, span)
            };
            let read = |attribute: AttributeId| machine.clone().read(attribute);
            let rest = read(left);
            let ends = rest.clone().defined().and(rest.clone().at_most(passed.clone()));
            let goals = words.iter().zip(1..).map(|(what, place)| {
                let is_it = read(way).equals(number(place, span));
                let distance =
                    graded([is_it.clone().and(ends.clone()), is_it, read(timer).defined()], span);
                Post::Measure(measure(what.clone(), span, distance).into())
            });
            let less = build::when(
                rest.clone().defined(),
                build::store(machine.clone(), left, rest.against(Primitive::Subtract, passed)),
            );
            let passing = Post::If(ends.clone(), forget(&machine).into(), less.into());
            let body = Post::Sequence(goals.chain([passing]).collect());
            match owner {
                SYSTEM_CLASS => body,
                _ => Post::ForAll {
                    element: slot,
                    source: Expr::new(span, ExprKind::AllInstances(owner)),
                    body: body.into(),
                },
            }
        });
    }
    stopped
}

/// Where the states that are entered have no transition at all for the operation.
pub fn losses(model: &Model) -> impl Iterator<Item = Loss> {
    let outer = model.transition_ids().filter(|id| !model[model[*id].source].children.is_empty());
    outer.filter_map(|id| Some((id, model[id].domain?))).flat_map(move |(id, domain)| {
        let source = model[id].source;
        let active = Vec::from_iter(model.may_enter(id).into_iter().chain(model.around(domain)));
        let kept = model.transitions.iter().filter(|each| active.contains(&each.source));
        let kept = Vec::from_iter(kept.map(|each| &each.trigger));
        model.transition_ids().filter_map(move |inner| {
            let Trigger::Operation(operation) = &model[inner].trigger else { return None };
            let leaf = model[inner].source;
            let is_lost = leaf != source
                && model.is_within(leaf, source)
                && !kept.contains(&&model[inner].trigger);
            (is_lost && !model[model[leaf].chart].ignores_unhandled)
                .then_some((id, leaf, inner, *operation))
        })
    })
}

/// A transition out of a state with substates has to clear up after each of them.
pub fn add_stale_calls(model: &mut Model, wishes: &mut Wishes) {
    let mut all = Vec::from_iter(losses(model));
    wishes.keep_at_most(limits::NAMED_GOALS, &mut all, GoalKind::SneakPaths);
    for chart in model.chart_ids() {
        let mut lost =
            Vec::from_iter(all.iter().copied().filter(|(_, leaf, ..)| model[*leaf].chart == chart));
        let ways =
            indexmap::IndexSet::<_>::from_iter(lost.iter().map(|&(outer, leaf, ..)| (outer, leaf)));
        if ways.is_empty() {
            continue;
        }
        let numbers = Domain::Range(0.into(), ways.len().into());
        let ghost = add_ghost(model, model[chart].root, numbers, Value::integer(0));
        model[ghost.1].role = Role::Ghost;
        let way = ghost.1;
        let plain = model.clone();
        follow(model, &[ghost], &|milestone, machine, _| {
            let Milestone::Takes(id) = milestone else { return Vec::new() };
            let span = machine.span;
            // The innermost state that is left is the one to be remembered.
            let mut left =
                Vec::from_iter(ways.iter().zip(1..).filter(|((outer, _), _)| *outer == id));
            left.sort_by_key(|((_, leaf), _)| *leaf);
            let value = left.into_iter().fold(number(0, span), |otherwise, ((_, leaf), place)| {
                let is_there = plain.is_in(machine.clone(), *leaf, Time::Implied);
                build::conditional(is_there, number(place, span), otherwise)
            });
            let moves = plain[plain[id].source].chart == chart && plain[id].domain.is_some();
            if moves { vec![build::store(machine.clone(), way, value)] } else { Vec::new() }
        });
        let key = |&(outer, leaf, _, operation): &Loss| (outer, leaf, operation);
        lost.sort_by_key(key);
        for group in lost.chunk_by(|a, b| key(a) == key(b)) {
            let (id, leaf, operation) = key(&group[0]);
            let span = model[leaf].span;
            let offer = model[operation].offers.iter().find(|offer| offer.chart == chart);
            let (Some(offer), Some(pre)) = (offer, &model[operation].pre) else { continue };
            let guards = offer
                .guards
                .iter()
                .filter(|(guarded, _)| group.iter().any(|(_, _, inner, _)| inner == guarded))
                .map(|(_, guard)| guard.clone());
            let suits = guards.collect::<Option<Vec<_>>>().and_then(build::any).map(Expr::surely);
            let some = |condition: &dyn Fn(Expr) -> Expr| match offer.machine {
                Some(slot) => Expr::new(span, ExprKind::AllInstances(model[chart].owner))
                    .exists(slot, condition(build::local(slot, span))),
                None => condition(Expr::new(span, ExprKind::Named(SYSTEM))),
            };
            let inside = ways
                .iter()
                .zip(1..)
                .filter(|((outer, left), _)| *outer == id && model.is_within(*left, leaf));
            let has_left = |machine: Expr| {
                let is_way = |(_, place)| machine.clone().read(way).equals(number(place, span));
                build::any(inside.clone().map(is_way)).unwrap_or(machine.defined())
            };
            let is_met =
                some(&|machine| suits.clone().into_iter().fold(has_left(machine), Expr::and))
                    .and(pre.condition.clone().negated());
            let is_in_leaf = some(&|machine| model.is_in(machine, leaf, Time::Implied));
            let distance = graded([is_met, some(&has_left), is_in_leaf], span);
            let what = format!(
                "`{}`, which `{}` would take, is refused after `{}` has left it",
                model[operation].name, model[leaf].name, model[id].title
            );
            wishes.at_calls.push((operation, measure(what, span, distance)));
        }
    }
}
