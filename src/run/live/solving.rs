//! Asks the solver about a history that the search for an order has given up on.
//!
//! A rate limiter keeps the time of each of its last requests, and their combinations soon outgrow any search. For the
//! solver, the wait before each call is one more value that the system picks.

use crate::overlap::{Overlap, Told};
use mbtgen_core::interpret::{Call, Output, Response};
use mbtgen_core::model::{
    Attribute, Domain, Expr, ExprKind, FaultSite, Gate, Model, OperationId, Parameter, Pick,
    PickKind, Post, Primitive, Role, SYSTEM, SYSTEM_CLASS, Slot, Value, build,
};
use mbtgen_smt::oracle::{Judgement, Oracle};
use mbtgen_smt::term::Terms;
use mbtgen_walk::overlap::Beginning;

pub fn is_refuted(overlap: &Overlap<'_>) -> bool {
    has_an_impossible_answer(overlap) || has_no_instants(overlap)
}

/// Whether the last answer is wrong for an operation whose post reads no state, and so is wrong in every order.
pub fn has_an_impossible_answer(overlap: &Overlap<'_>) -> bool {
    let (spec, model) = (overlap.spec, overlap.spec.model);
    let last = overlap
        .log
        .iter()
        .rev()
        .find_map(|(_, told)| if let Told::Begin(last) = told { Some(last) } else { None });
    let Some(Beginning { call, seen: Some(seen @ Response::Accepted(_)), .. }) = last else {
        return false;
    };
    let operation = &model[call.operation];
    let mut expressions = Vec::from_iter(&operation.aliases);
    operation.post.walk(&mut |post| expressions.extend(post.expressions()));
    let mut reads_state = !model.handles.is_empty() || model.classes.len() > 1;
    for expr in expressions {
        model.walk_with_defs(expr, &mut |part| {
            reads_state |= matches!(part.kind, ExprKind::Attribute(..))
        });
    }
    if reads_state || model.live.start.is_some() || !model.notifications(spec.rules).is_empty() {
        return false;
    }
    let terms = Terms::default();
    let mut oracle = Oracle::new(model, spec.rules, &terms, spec.options.solving());
    let outlook = oracle.outlook(call);
    outlook.is_safe
        && !outlook.may_refuse
        && matches!(oracle.judge(call.clone(), Some(seen)), Judgement::Wrong(_))
}

/// Whether no instants explain the answers. It tells only for calls one by one, and time as all that passes between them.
fn has_no_instants(overlap: &Overlap<'_>) -> bool {
    let (spec, model) = (overlap.spec, overlap.spec.model);
    let is_plain = model.live.internal.is_empty()
        && model.notifications(spec.rules).is_empty()
        && model.deleted.is_empty();
    let (Some(elapse), [start]) = (
        model.clock.elapse.filter(|id| is_plain && model[*id].picks.is_empty()),
        &overlap.starts[..],
    ) else {
        return false;
    };
    let (model, terms) = (with_picked_waits(model, elapse), Terms::default());
    let mut oracle = Oracle::new(&model, spec.rules, &terms, spec.options.solving());
    let mut start = start.clone();
    start.object_mut(SYSTEM).fields.push(Value::integer(0));
    oracle.resume(start, Vec::new());
    for pair in overlap.log.chunks(2) {
        let [(began, Told::Begin(beginning)), (ended, Told::End(..))] = pair else { return false };
        let Some(seen) = &beginning.seen else { return false };
        let window = [began.saturating_sub(spec.rules.slack_ms), ended + spec.rules.slack_ms];
        let wait =
            Call { operation: elapse, sender: None, arguments: window.map(Value::integer).into() };
        if !matches!(
            oracle.judge(wait, Some(&Response::Accepted(Output::default()))),
            Judgement::Allowed(_)
        ) {
            return false;
        }
        match oracle.judge(beginning.call.clone(), Some(seen)) {
            Judgement::Allowed(_) => {}
            other => return matches!(other, Judgement::Wrong(_)),
        }
    }
    false
}

/// Its `elapse(first, last)` moves the clock to any time from the one to the other. The system gets a last attribute for that time.
fn with_picked_waits(model: &Model, elapse: OperationId) -> Model {
    let (mut model, span) = (model.clone(), model[elapse].span);
    let (name, owner, role) = ("real time".into(), SYSTEM_CLASS, Role::Ghost);
    let time = model.add_attribute(Attribute {
        name,
        span,
        owner,
        position: 0,
        domain: Domain::Integer,
        role,
    });
    model.initial.object_mut(SYSTEM).fields.push(Value::integer(0));
    let operation = &mut model[elapse];
    let slot = Slot(operation.free_slot().0.max(2));
    let [first, last, picked] = [Slot(0), Slot(1), slot].map(|slot| build::local(slot, span));
    let system = Expr::new(span, ExprKind::Named(SYSTEM));
    let so_far = system.clone().read(time);
    let condition = first
        .at_most(picked.clone())
        .and(picked.clone().at_most(last))
        .and(so_far.clone().at_most(picked.clone()));
    operation.post = Post::Sequence(vec![
        Post::Condition(Gate { condition, undefined: FaultSite::new(span, "", "") }, None),
        Post::Let(Slot(0), picked.clone().against(Primitive::Subtract, so_far)),
        build::store(system, time, picked),
        std::mem::replace(&mut operation.post, Post::NOTHING),
    ]);
    let integer = |name: &str| Parameter { name: name.into(), domain: Domain::Integer };
    (operation.parameters, operation.assume) = (vec![integer("first"), integer("last")], None);
    operation.picks = vec![Pick { input: integer("time"), kind: PickKind::Value, slot, span }];
    model
}
