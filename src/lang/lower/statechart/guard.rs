//! Checks the guards of transitions, in the scope of their machine and of their trigger's arguments.

use super::selection::{Arguments, Candidates};
use crate::check::frame::{Scope, Variable};
use crate::check::types::Type;
use crate::check::{Checker, Typed};
use crate::lower::time;
use crate::syntax::ast;
use mbtgen_core::model::{ChartId, DecisionKind, Expr, TransitionId, build};

impl Checker<'_> {
    /// `machine` should be a local or the system.
    pub(super) fn candidates(
        &mut self,
        (chart, transitions): (ChartId, &[TransitionId]),
        machine: &Expr,
        arguments: Arguments<'_>,
    ) -> Candidates {
        // An inner transition goes before an outer one.
        let mut ordered = transitions.to_vec();
        ordered.sort_by_key(|id| {
            let source = self.model[*id].source;
            (self.model[source].end, std::cmp::Reverse(source))
        });
        let guarded = ordered.into_iter().map(|id| (id, self.guard(id, machine, arguments)));
        let guarded = guarded.collect();
        Candidates::new(self.model, chart, guarded, self.model[transitions[0]].span)
    }

    pub fn guard(
        &mut self,
        id: TransitionId,
        machine: &Expr,
        arguments: Arguments<'_>,
    ) -> Option<Expr> {
        let written = self.charts.written[id.0].clone();
        let scope = self.scope_of(id, machine, arguments);
        self.charts.checked.insert(written.span);
        let is_due = time::is_due(self.model, id, machine);
        let Some(guard) = &written.guard else { return is_due };
        let code = self.in_scope(Scope { in_decision: true, ..scope }, |checker| {
            checker.expecting(guard, &Type::Boolean)
        });
        let code = self.decision(DecisionKind::Guard, self.wording_of(guard), code);
        build::all(is_due.into_iter().chain([code]))
    }

    /// The trigger's arguments have the names that the transition gives them.
    pub(super) fn scope_of(
        &mut self,
        id: TransitionId,
        machine: &Expr,
        arguments: Arguments<'_>,
    ) -> Scope {
        let mut scope = self.scope_in(self.model[self.model[id].source].chart, machine);
        if let ast::Trigger::On(trigger, Some(names))
        | ast::Trigger::Receive(trigger, Some(names)) =
            &self.charts.written[id.0].clone().trigger
        {
            let parameters = Vec::from_iter(arguments.iter().map(|each| &*each.0.name));
            if !self.require_arity(trigger, &parameters, names.len()) {
                self.diagnostics.skipped_names.extend(names.iter().map(|name| name.text.clone()));
            }
            self.require_distinct(names.iter().filter(|name| &*name.text != "_"));
            scope.variables.extend(names.iter().zip(arguments).map(|(name, (parameter, slot))| {
                Variable::written(name, *slot, Type::of(&parameter.domain))
            }));
        }
        scope
    }

    pub fn scope_in(&self, chart: ChartId, machine: &Expr) -> Scope {
        let this = Typed { code: machine.clone(), ty: Type::Class(self.model[chart].owner) };
        Scope { this: Some(this), ..Scope::default() }
    }
}
