//! Checks the guards of transitions, in the scope of their machine and of their trigger's arguments.

use super::selection::{Arguments, Candidates};
use crate::check::frame::{Scope, Variable};
use crate::check::types::Type;
use crate::check::{Checker, Typed};
use crate::lower::time;
use crate::syntax::ast;
use mbtgen_core::model::{
    ChartId, DecisionKind, Expr, FaultSite, Model, Post, StateId, TransitionId, build,
};
use mbtgen_core::source::Span;

/// `machine` should be a local or the system.
pub fn candidates_among(
    checker: &mut Checker,
    (chart, transitions): (ChartId, &[TransitionId]),
    machine: &Expr,
    arguments: Arguments<'_>,
) -> Candidates {
    // An inner transition goes before an outer one.
    let mut ordered = transitions.to_vec();
    ordered.sort_by_key(|id| {
        let source = checker.model[*id].source;
        (checker.model[source].end, std::cmp::Reverse(source))
    });
    let guarded = ordered.into_iter().map(|id| (id, check_guard(checker, id, machine, arguments)));
    let guarded = guarded.collect();
    Candidates::new(checker.model, chart, guarded, checker.model[transitions[0]].span)
}

pub fn check_guard(
    checker: &mut Checker,
    id: TransitionId,
    machine: &Expr,
    arguments: Arguments<'_>,
) -> Option<Expr> {
    let written = checker.charts.written[id.0].clone();
    let scope = transition_scope(checker, id, machine, arguments);
    checker.charts.checked.insert(written.span);
    let is_due = time::is_due(checker.model, id, machine);
    let Some(guard) = &written.guard else { return is_due };
    let code = checker.in_scope(Scope { in_decision: true, ..scope }, |checker| {
        checker.expecting(guard, &Type::Boolean)
    });
    let code = checker.decision(DecisionKind::Guard, checker.wording_of(guard), code);
    build::all(is_due.into_iter().chain([code]))
}

/// The trigger's arguments have the names that the transition gives them.
pub fn transition_scope(
    checker: &mut Checker,
    id: TransitionId,
    machine: &Expr,
    arguments: Arguments<'_>,
) -> Scope {
    let mut scope = machine_scope(checker.model, checker.model[id].source, machine);
    if let ast::Trigger::On(trigger, Some(names)) | ast::Trigger::Receive(trigger, Some(names)) =
        &checker.charts.written[id.0].clone().trigger
    {
        let parameters = Vec::from_iter(arguments.iter().map(|each| &*each.0.name));
        if !checker.require_arity(trigger, &parameters, names.len()) {
            checker.diagnostics.skipped_names.extend(names.iter().map(|name| name.text.clone()));
        }
        checker.require_distinct(names.iter().filter(|name| &*name.text != "_"));
        scope.variables.extend(names.iter().zip(arguments).map(|(name, (parameter, slot))| {
            Variable::written(name, *slot, Type::of(&parameter.domain))
        }));
    }
    scope
}

/// For code that stands in the state.
pub fn machine_scope(model: &Model, state: StateId, machine: &Expr) -> Scope {
    let chart = model[state].chart;
    let this = Typed { code: machine.clone(), ty: Type::Class(model[chart].owner) };
    Scope { this: Some(this), ..Scope::default() }
}

pub fn undefined_guard(span: Span) -> std::sync::Arc<FaultSite> {
    let help = "test first what it depends on, as in `x.isDefined() and …`";
    FaultSite::new(span, "a guard of this trigger can be `null` or `invalid`", help)
}

pub fn require_defined_guard(value: &Expr, span: Span) -> Post {
    build::require(value.clone().defined(), undefined_guard(span), Some(value.clone()))
}
