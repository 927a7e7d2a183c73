//! Lowers what `verify` is to decide: properties, freedom from deadlock, and assertions.

use std::sync::Arc;

use super::assertion::{Library, add_assertions, automaton_of_pattern};
use super::network::freedom_from_deadlock;
use crate::check::Checker;
use crate::check::types::Type;
use crate::hypothesis::pattern_block;
use crate::syntax::ast::{self, BinaryOperator, Declaration};
use mbtgen_core::model::Expr;
use mbtgen_core::model::assertion::{Claim, Claims, Property};

pub fn lower_claims(
    checker: &mut Checker,
    library: &mut Library,
    declarations: &[Declaration],
) -> Claims {
    let mut claims = Claims::default();
    let mut names = Vec::new();
    for declaration in declarations {
        match declaration {
            Declaration::Property { name, claim } => {
                let claim = lower_claim(checker, name, claim);
                claims.properties.push(Property {
                    name: name.text.clone(),
                    span: name.span,
                    claim,
                });
                names.push(name);
            }
            Declaration::Assertion(assertion) => names.push(&assertion.name),
            Declaration::Invariant(invariant) => names.push(&invariant.name),
            _ => {}
        }
    }
    if !checker.has_errors() {
        claims.properties.extend(freedom_from_deadlock(checker.model, checker.charts));
    }
    // `verify` names them all in one list.
    checker.require_distinct(names);
    add_assertions(checker, library, declarations, &mut claims);
    claims
}

fn lower_claim(checker: &mut Checker, name: &ast::Ident, written: &ast::Claim) -> Claim {
    match written {
        ast::Claim::Possibly(condition) => Claim::Possibly(once_started(checker, condition, false)),
        ast::Claim::Always(condition) => {
            let premise = match &condition.ungrouped().kind {
                ast::ExprKind::Binary(BinaryOperator::Implies, premise, _) => {
                    Some(once_started(checker, premise, false))
                }
                _ => None,
            };
            Claim::Always(once_started(checker, condition, true), premise)
        }
        ast::Claim::Scenario(pattern) => {
            let block = pattern_block(checker, name, pattern);

            let automaton = automaton_of_pattern(checker, &block).ok().map(Arc::new);
            Claim::Scenario(block.into(), automaton)
        }
    }
}

/// A condition on the state. It has the value `before` until the system has chosen its start.
fn once_started(checker: &mut Checker, condition: &ast::Expr, before: bool) -> Expr {
    let code = checker
        .in_frame(checker.system_frame(), |checker| checker.expecting(condition, &Type::Boolean));
    match checker.has_started(code.span) {
        None => code,
        Some(has_started) if before => has_started.negated().or(code),
        Some(has_started) => has_started.and(code),
    }
}
