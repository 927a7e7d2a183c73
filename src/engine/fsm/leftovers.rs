//! Goals about what a system may forget to clear when it leaves a state: a timer that runs on, or a
//! readiness for a call. They count among the sneak paths.

use super::ghosts::{add_ghost, follow};
use crate::goals::Wishes;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    AttributeId, Domain, Expr, ExprKind, Measure, Milestone, Model, OperationId, Post, Primitive,
    Role, SYSTEM, SYSTEM_CLASS, Slot, StateId, Time, TransitionId, Trigger, Value, build,
};
use mbtgen_core::source::Span;

/// An outer transition, a leaf that it leaves, and a transition of that leaf which is then no more.
type Loss = (TransitionId, StateId, TransitionId, OperationId);

fn measure(what: String, span: Span, distance: Expr) -> Measure {
    Measure {
        kind: GoalKind::SneakPaths,
        span,
        code: distance,
        wanted: vec![(what, Value::integer(0))],
        breaks: None,
    }
}

fn number(number: usize, span: Span) -> Expr {
    build::constant(Value::integer(number), span)
}

fn graded(
    conditions: impl IntoIterator<Item = Expr, IntoIter: DoubleEndedIterator + ExactSizeIterator>,
    span: Span,
) -> Expr {
    let all = conditions.into_iter().enumerate();
    let last = number(all.len(), span);
    all.rfold(last, |otherwise, (distance, own)| {
        build::conditional(own, number(distance, span), otherwise)
    })
}

/// The transitions that may stop this timer.
pub fn stoppers(model: &Model, timer: TransitionId) -> impl Iterator<Item = TransitionId> {
    let state = model[timer].source;
    model.transition_ids().filter(move |id| {
        let source = model[*id].source;
        let is_there = model.is_within(source, state)
            || model.is_within(state, source)
            || model.are_orthogonal(source, state);
        *id != timer
            && is_there
            && model[*id]
                .domain
                .is_some_and(|domain| domain != state && model.is_within(state, domain))
    })
}

/// After each way of stopping a timer, a test waits until the deadline that it had.
pub fn add_stopped_timers(model: &mut Model) {
    for (id, timer) in model.clock.timers.clone() {
        let (state, span, ways) =
            (model[id].source, model[id].span, Vec::from_iter(stoppers(model, id)));
        if ways.is_empty() {
            continue;
        }
        let ghosts = [
            (Domain::Optional(Domain::Integer.into()), Value::Null),
            (Domain::Range(0.into(), ways.len().into()), Value::integer(0)),
        ];
        let ghosts = ghosts.map(|(domain, initial)| add_ghost(model, state, domain, initial));
        let [left, way] = [ghosts[0].1, ghosts[1].1];
        (model[left].role, model[way].role) = (Role::StoppedTimer, Role::Ghost);
        model[way].name = format!("what has stopped the {}", model[timer].name).into();
        model[left].name = format!("stopped {}", model[timer].name).into();
        let forget = |machine: &Expr| {
            Post::Sequence(vec![
                build::store(machine.clone(), left, build::constant(Value::Null, span)),
                build::store(machine.clone(), way, number(0, span)),
            ])
        };
        let restarts = Vec::from_iter(
            (1..)
                .zip(&ways)
                .filter(|own| model.may_enter(*own.1).contains(&state))
                .map(|own| own.0),
        );
        follow(model, &ghosts, &|milestone, machine, _| match milestone {
            Milestone::Takes(own) if let Some(place) = ways.iter().position(|way| *way == own) => {
                let kept = vec![
                    build::store(machine.clone(), left, machine.clone().read(timer)),
                    build::store(machine.clone(), way, number(place + 1, span)),
                ];
                vec![build::when(machine.clone().read(timer).defined(), Post::Sequence(kept))]
            }
            // A system may well put the new timer in the old one's place, which hides the old one.
            Milestone::Enters(own) if own == state => {
                let is_restart = build::any(
                    restarts.iter().map(|own| machine.clone().read(way).equals(number(*own, span))),
                );
                vec![
                    is_restart
                        .into_iter()
                        .fold(forget(machine), |post, own| build::when(own.negated(), post)),
                ]
            }
            _ => Vec::new(),
        });
        let words = Vec::from_iter(ways.iter().map(|own| {
            format!(
                "the deadline of `{}` passes after `{}` has stopped it",
                model[id].title, model[*own].title
            )
        }));
        let (owner, slot) =
            (model[timer].owner, model.clock.elapse.map_or(Slot(0), |own| model[own].free_slot()));
        model.as_time_passes(|passed| {
            let machine = if owner == SYSTEM_CLASS {
                Expr::new(span, ExprKind::Named(SYSTEM))
            } else {
                build::local(slot, span)
            };
            let (rest, read) = (machine.clone().read(left), |attribute: AttributeId| {
                machine.clone().read(attribute)
            });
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
            let body = Post::Sequence(
                goals
                    .chain([Post::If(ends.clone(), forget(&machine).into(), less.into())])
                    .collect(),
            );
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
}

/// Where the states that are entered have no transition at all for the operation.
pub fn losses(model: &Model) -> impl Iterator<Item = Loss> {
    let outer = model.transition_ids().filter(|id| !model[model[*id].source].children.is_empty());
    outer.filter_map(|id| Some((id, model[id].domain?))).flat_map(move |(id, domain)| {
        let (source, active) = (
            model[id].source,
            Vec::from_iter(model.may_enter(id).into_iter().chain(model.around(domain))),
        );
        let kept = Vec::from_iter(
            model
                .transitions
                .iter()
                .filter(|own| active.contains(&own.source))
                .map(|own| &own.trigger),
        );
        model.transition_ids().filter_map(move |inner| {
            let (Trigger::Operation(operation), leaf) =
                (&model[inner].trigger, model[inner].source)
            else {
                return None;
            };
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
    let all = Vec::from_iter(losses(model));
    for chart in model.chart_ids() {
        let mut own = Vec::from_iter(all.iter().copied().filter(|own| model[own.1].chart == chart));
        let ways = indexmap::IndexSet::<_>::from_iter(own.iter().map(|own| (own.0, own.1)));
        if ways.is_empty() {
            continue;
        }
        let ghost = add_ghost(
            model,
            model[chart].root,
            Domain::Range(0.into(), ways.len().into()),
            Value::integer(0),
        );
        model[ghost.1].role = Role::Ghost;
        let (way, plain) = (ghost.1, model.clone());
        follow(model, &[ghost], &|milestone, machine, _| {
            let (Milestone::Takes(id), span) = (milestone, machine.span) else { return Vec::new() };
            // The innermost state that is left is the one to be remembered.
            let mut left = Vec::from_iter(ways.iter().zip(1..).filter(|own| own.0.0 == id));
            left.sort_by_key(|own| own.0.1);
            let value = left.into_iter().fold(number(0, span), |otherwise, ((_, leaf), place)| {
                build::conditional(
                    plain.is_in(machine.clone(), *leaf, Time::Implied),
                    number(place, span),
                    otherwise,
                )
            });
            let moves = plain[plain[id].source].chart == chart && plain[id].domain.is_some();
            Vec::from_iter(moves.then(|| build::store(machine.clone(), way, value)))
        });
        own.sort_by_key(|own| (own.0, own.1, own.3));
        for group in own.chunk_by(|a, b| (a.0, a.1, a.3) == (b.0, b.1, b.3)) {
            let ((id, leaf, _, operation), span) = (group[0], model[group[0].1].span);
            let Some((offer, pre)) = model[operation]
                .offers
                .iter()
                .find(|own| own.chart == chart)
                .zip(model[operation].pre.as_ref())
            else {
                continue;
            };
            let guards = offer
                .guards
                .iter()
                .filter(|guard| group.iter().any(|own| own.2 == guard.0))
                .map(|own| own.1.clone());
            let suits = guards.collect::<Option<Vec<_>>>().and_then(build::any).map(Expr::surely);
            let some = |condition: &dyn Fn(Expr) -> Expr| match offer.machine {
                Some(slot) => Expr::new(span, ExprKind::AllInstances(model[chart].owner))
                    .exists(slot, condition(build::local(slot, span))),
                None => condition(Expr::new(span, ExprKind::Named(SYSTEM))),
            };
            let inside =
                ways.iter().zip(1..).filter(|own| own.0.0 == id && model.is_within(own.0.1, leaf));
            let has_left = |machine: Expr| {
                build::any(
                    inside.clone().map(|own| machine.clone().read(way).equals(number(own.1, span))),
                )
                .unwrap_or(machine.defined())
            };
            let is_met =
                some(&|machine| suits.clone().into_iter().fold(has_left(machine), Expr::and))
                    .and(pre.condition.clone().negated());
            let distance = graded(
                [
                    is_met,
                    some(&has_left),
                    some(&|machine| model.is_in(machine, leaf, Time::Implied)),
                ],
                span,
            );
            let what = format!(
                "`{}`, which `{}` would take, is refused after `{}` has left it",
                model[operation].name, model[leaf].name, model[id].title
            );
            wishes.at_calls.push((operation, measure(what, span, distance)));
        }
    }
}
