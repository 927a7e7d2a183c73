//! Lowers an `internal` action to an operation that no test sends.
//!
//! The oracle has to try the action with every argument for which it may be enabled. So a parameter has few values,
//! or is an object, or a conjunct of the `pre` says where in the state it is found.

use super::frame::instances;
use super::handles::has_objects;
use super::{Checker, build};
use crate::code;
use crate::syntax::ast::{self, Clause};
use mbtgen_core::finite::values_of;
use mbtgen_core::model::{
    Candidates, Connective, Domain, Expr, ExprKind, Gate, Internal, Operation, OperationId,
    Primitive, Slot,
};

impl Checker<'_> {
    /// It is the next operation of the model. It is left as it is unless it is written as `internal`.
    pub fn make_internal(&mut self, written: &ast::Operation, operation: &mut Operation) {
        let within = written.clauses.iter().filter_map(|clause| match clause {
            Clause::Within(time) => Some(time),
            _ => None,
        });
        let within = Vec::from_iter(within);
        if !written.is_internal {
            let help = "a call has the `timeout` of the `oracle` block; for work in the background, declare an `internal` action";
            return within.iter().for_each(|time| {
                self.error(time.span, "only an internal action has a `within`", help)
            });
        }
        if let Some(second) = within.get(1) {
            self.error(second.span, "this clause stands twice in the action", "keep one");
        }
        self.require_no_caller(written);
        let within_ms = within.first().and_then(|time| self.milliseconds(time, "a `within`", 1));
        operation.grounds.clear();
        operation.assume = match (operation.assume.take(), operation.pre.take()) {
            (Some(first), Some(pre)) => {
                Some(Gate { condition: first.condition.and(pre.condition), ..pre })
            }
            (first, pre) => first.or(pre),
        };
        let arguments =
            (0..written.parameters.len()).map(|place| self.candidates(written, operation, place));
        let arguments = arguments.collect();
        let operation = OperationId(self.model.operations.len());
        self.model.live.internal.push(Internal { operation, within_ms, arguments });
    }

    fn require_no_caller(&mut self, written: &ast::Operation) {
        if let Some(result) = &written.result {
            self.error(
                result.span,
                "an internal action has no result",
                "store the value, or send it in a message",
            );
        }
        if let Some(actor) = &written.actor {
            self.error(
                actor.span,
                "no actor sends an internal action",
                "make the actor a parameter",
            );
        }
        for clause in &written.clauses {
            if let Clause::Pre(_, Some(reason)) = clause {
                let help = "remove the `else`: the action waits until its `pre` holds";
                self.error(reason.name.span, "an internal action is never refused", help);
            }
        }
    }

    fn candidates(
        &mut self,
        written: &ast::Operation,
        operation: &mut Operation,
        place: usize,
    ) -> Candidates {
        let name = &written.parameters[place].name;
        let domain =
            self.declared.signatures[self.model.operations.len()].parameters[place].domain.clone();
        if let Domain::Class(class) = *domain.unnamed() {
            let own = || build::local(Slot(place), name.span);
            let count = instances(class, name.span).with(Primitive::Size);
            operation.admits[place] =
                code::integer(1, name.span).at_most(own()).and(own().at_most(count));
            return Candidates::Instances(class);
        }
        let guard = operation.assume.as_ref().map(|gate| &gate.condition);
        let found = guard.and_then(|guard| source_in(guard, place..written.parameters.len()));
        let found = found.or_else(|| values_of(self.model, &domain).map(Candidates::Listed));
        found.filter(|_| !has_objects(&domain)).unwrap_or_else(|| {
            if !self.has_errors() {
                let message = format!("the values of `{}` for which this action is enabled cannot be listed", name.text);
                let help = format!(
                    "give it a class or a type of few values, or join `some->includes({0})` or `some->includesKey({0})` to the `pre` with `and`",
                    name.text
                );
                self.error(name.span, message, help);
            }
            Candidates::Listed(Vec::new())
        })
    }
}

/// What a conjunct confines the first of these parameters to. It must not read any of them.
fn source_in(condition: &Expr, unlisted: std::ops::Range<usize>) -> Option<Candidates> {
    let is_it = |expr: &Expr| matches!(bare(expr).kind, ExprKind::Local(Slot(slot)) if slot == unlisted.start);
    let usable = |expr: &Expr| {
        let mut is_usable = true;
        expr.walk(&mut |part| match part.kind {
            ExprKind::Local(slot) => is_usable &= !unlisted.contains(&slot.0),
            ExprKind::Alias(_) => is_usable = false,
            _ => {}
        });
        is_usable.then(|| expr.clone())
    };
    // A key that the Map lacks gives the fallback, and that makes the comparison false.
    let looked_up = |sides: &[Expr], must_differ: bool| {
        [[0, 1], [1, 0]].into_iter().find_map(|[a, b]| {
            match (&bare(&sides[a]).kind, &bare(&sides[b]).kind) {
                (ExprKind::Strict("getOrElse", operands, _), ExprKind::Constant(other))
                    if let [(_, map), (_, key), (_, fallback)] = &operands[..]
                        && let ExprKind::Constant(fallback) = &bare(fallback).kind
                        && is_it(key)
                        && (fallback != other) == must_differ =>
                {
                    usable(map).map(Candidates::Among)
                }
                _ => None,
            }
        })
    };
    match &bare(condition).kind {
        ExprKind::Logic(Connective::And, parts) => {
            parts.iter().find_map(|part| source_in(part, unlisted.clone()))
        }
        ExprKind::Strict("includes" | "includesKey", operands, _) if is_it(&operands[1].1) => {
            usable(&operands[0].1).map(Candidates::Among)
        }
        ExprKind::Apply(Primitive::Equal, sides) if is_it(&sides[0]) => {
            usable(&sides[1]).map(Candidates::Only)
        }
        ExprKind::Apply(Primitive::Equal, sides) if is_it(&sides[1]) => {
            usable(&sides[0]).map(Candidates::Only)
        }
        ExprKind::Apply(Primitive::Equal, sides) => looked_up(sides, true),
        ExprKind::Apply(Primitive::Not, only)
            if let ExprKind::Apply(Primitive::Equal, sides) = &bare(&only[0]).kind =>
        {
            looked_up(sides, false)
        }
        _ => None,
    }
}

fn bare(expr: &Expr) -> &Expr {
    if let ExprKind::Decision(_, inner) = &expr.kind { bare(inner) } else { expr }
}
