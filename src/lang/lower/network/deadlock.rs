//! The claim that a network never gets stuck, as a condition on the state.
//!
//! No move is enabled between steps. So the network goes on just if some operation can be called, or a
//! timer runs.

use indexmap::IndexSet;

use crate::check::frame::{instances, system};
use crate::code;
use crate::lower::statechart::Charts;
use mbtgen_core::finite::values_of;
use mbtgen_core::model::assertion::{Claim, Property};
use mbtgen_core::model::{
    ClassId, Domain, Expr, ExprKind, Kind, Model, Operation, SYSTEM_CLASS, Slot, StateKind, Time,
    Value, build,
};

const NAME: &str = "no deadlock";
/// If an operation has more calls, its ranges of more than a few values are only sampled.
const MOST_CALLS: usize = 1_000;
const FEW_VALUES: usize = 4;

/// There is none without a network. The model must be free of errors.
pub fn freedom_from_deadlock(model: &Model, charts: &Charts) -> Option<Property> {
    let charts = charts.network_charts();
    let span = model[model[*charts.first()?].root].span;
    let machine = build::local(Slot(0), span);
    let ended = charts.iter().map(|chart| {
        let finals = model[model[*chart].root]
            .children
            .iter()
            .filter(|state| model[**state].kind == StateKind::Final);
        let has_ended = finals.map(|state| model.is_in(machine.clone(), *state, Time::Implied));
        let goes_on = build::any(has_ended).unwrap_or(code::boolean(false, span)).negated();
        for_some(model[*chart].owner, Slot(0), goes_on).negated()
    });
    let timers = model.clock.timers.iter().map(|(_, timer)| {
        for_some(model[*timer].owner, Slot(0), machine.clone().read(*timer).defined())
    });
    let mut surely = Vec::from_iter(build::all(ended).into_iter().chain(timers));
    let mut perhaps = surely.clone();
    let mut is_exact = true;
    for id in model.operation_ids().filter(|id| !model[*id].is_query && !model.is_elapse(*id)) {
        let (callable, is_whole) = is_callable(model, &model[id]);
        perhaps.push(if is_whole {
            callable.clone()
        } else {
            is_offered(model, &model[id], false)
        });
        surely.push(callable);
        is_exact &= is_whole;
    }
    let surely = build::any(surely)?;
    let claim = if waits_for_the_clock(model, &surely) {
        Claim::Bracketed { surely, perhaps: code::boolean(true, span) }
    } else if is_exact {
        Claim::Always(surely, None)
    } else {
        Claim::Bracketed { surely, perhaps: build::any(perhaps)? }
    };
    Some(Property { name: NAME.into(), span, claim })
}

/// Also says whether it tries all arguments that matter. If not, it may be false where a call exists.
fn is_callable(model: &Model, operation: &Operation) -> (Expr, bool) {
    let span = operation.span;
    let sender = operation.free_slot();
    let gates = [&operation.assume, &operation.pre]
        .into_iter()
        .flatten()
        .map(|gate| gate.condition.clone());
    let all = gates.fold(is_offered(model, operation, true), Expr::and);
    let mut condition = outside(operation, sender, &all).surely();
    let mut is_whole = true;
    let mut read = IndexSet::new();
    condition.walk(&mut |part| {
        read.extend(if let ExprKind::Local(slot) = part.kind { Some(slot.0) } else { None })
    });
    let parameters = operation.parameters.iter().zip(&operation.admits).enumerate();
    let parameters = parameters
        .filter(|(place, _)| read.contains(place))
        .map(|(place, (input, admits))| (place, input, admits, values_of(model, &input.domain)));
    let parameters = Vec::from_iter(parameters);
    let calls = parameters
        .iter()
        .filter_map(|(.., values)| values.as_ref())
        .fold(1, |calls: usize, all| calls.saturating_mul(all.len()));
    for (place, parameter, admits, all) in parameters {
        let all = all.filter(|all| {
            calls <= MOST_CALLS
                || all.len() <= FEW_VALUES
                || !matches!(parameter.domain.bare(), Domain::Range(..))
        });
        is_whole &= all.is_some();
        let values = all.unwrap_or_else(|| samples(model, &parameter.domain, &condition));
        let values = build::constant(Value::of_distinct(Kind::Sequence, values), span);
        condition = values.exists(Slot(place), admits.clone().surely().and(condition));
    }
    if let Some(class) = operation.actor {
        condition = for_some(class, sender, condition);
    }
    (condition, is_whole)
}

/// That some machine has a transition for it. An operation that no chart names needs none.
fn is_offered(model: &Model, operation: &Operation, with_guards: bool) -> Expr {
    let offers = operation.offers.iter().filter_map(|offer| {
        let span = operation.span;
        let machine = offer.machine.map_or(system(span).code, |slot| build::local(slot, span));
        let any = build::any(offer.guards.iter().map(|(id, guard)| {
            let is_active = model.is_in(machine.clone(), model[*id].source, Time::Implied);
            if with_guards { code::both(is_active, guard.clone()) } else { is_active }
        }))?;
        Some(match offer.machine {
            Some(slot) => for_some(model[offer.chart].owner, slot, any),
            None => any,
        })
    });
    build::any(offers).unwrap_or(code::boolean(true, operation.span))
}

/// The code of an operation, made to stand without it.
fn outside(operation: &Operation, sender: Slot, expr: &Expr) -> Expr {
    match &expr.kind {
        ExprKind::Alias(index) => outside(operation, sender, &operation.aliases[*index]),
        ExprKind::Decision(_, inner) | ExprKind::Before(inner) => outside(operation, sender, inner),
        ExprKind::Sender => build::local(sender, expr.span),
        _ => {
            let kind = match expr.with_parts(&mut |part| outside(operation, sender, part)).kind {
                ExprKind::Attribute(object, attribute, _) => {
                    ExprKind::Attribute(object, attribute, Time::Implied)
                }
                ExprKind::Call(def, arguments, _) => ExprKind::Call(def, arguments, Time::Implied),
                other => other,
            };
            Expr::new(expr.span, kind)
        }
    }
}

/// The simplest values, and those that the condition names, with their neighbours.
fn samples(model: &Model, domain: &Domain, condition: &Expr) -> Vec<Value> {
    let mut all =
        IndexSet::from([Value::Null, Value::integer(0), Value::integer(1), Value::string("a")]);
    match domain.bare() {
        Domain::Range(low, high) => all.extend([low, high].map(|end| Value::Integer(end.clone()))),
        Domain::Collection(kind, _) => _ = all.insert(Value::of_distinct(*kind, [])),
        _ => {}
    }
    model.walk_with_defs(condition, &mut |part| match &part.kind {
        ExprKind::Constant(Value::Integer(value)) => {
            all.extend([-1, 0, 1].map(|by| Value::Integer(value + by)))
        }
        ExprKind::Constant(value) => _ = all.insert(value.clone()),
        _ => {}
    });
    all.into_iter().filter(|value| domain.suits(value, model)).collect()
}

/// Whether time alone could enable a call, a move or an `always`.
fn waits_for_the_clock(model: &Model, calls: &Expr) -> bool {
    let mut conditions = vec![calls];
    for assurance in &model.assured {
        assurance.check.walk(&mut |post| conditions.extend(post.expressions()));
    }
    conditions.into_iter().any(|condition| code::reads_now(model, condition))
}

fn for_some(class: ClassId, slot: Slot, condition: Expr) -> Expr {
    match class {
        SYSTEM_CLASS => build::bind(slot, system(condition.span).code, condition),
        _ => instances(class, condition.span).exists(slot, condition),
    }
}
