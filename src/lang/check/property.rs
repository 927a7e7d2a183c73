//! Checks properties and assertions.

use std::sync::Arc;

use super::types::Type;
use super::{Checker, Table};
use crate::lower::network::freedom_from_deadlock;
use crate::syntax::ast::{self, BinaryOperator, Declaration};
use mbtgen_core::model::Expr;
use mbtgen_core::model::assertion::{Claim, Claims, Property};
use mbtgen_core::model::hypothesis::{Block, GoalKind};

impl Checker<'_> {
    pub(super) fn claims(&mut self, declarations: &[Declaration]) {
        let (mut claims, mut names) = (Claims::default(), Vec::new());
        for declaration in declarations {
            match declaration {
                Declaration::Property { name, claim } => {
                    let claim = self.claim(name, claim);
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
        if !self.has_errors() {
            claims
                .properties
                .extend(freedom_from_deadlock(self.model, &self.charts.network_charts()));
        }
        // `verify` names them all in one list.
        self.require_distinct(names);
        self.assertions(declarations, &mut claims);
        self.model.claims = Arc::new(claims);
    }

    fn claim(&mut self, name: &ast::Ident, written: &ast::Claim) -> Claim {
        match written {
            ast::Claim::Possibly(condition) => Claim::Possibly(self.about_the_state(condition)),
            ast::Claim::Always(condition) => {
                let premise = match &condition.ungrouped().kind {
                    ast::ExprKind::Binary(BinaryOperator::Implies, premise, _) => Some(premise),
                    _ => None,
                };
                let premise = premise.map(|premise| self.about_the_state(premise));
                Claim::Always(self.about_the_state(condition), premise)
            }
            ast::Claim::Scenario(pattern) => {
                let block = self.pattern_block(name, pattern);
                let automaton = self.automaton_of_pattern(&block).ok().map(Arc::new);
                Claim::Scenario(block.into(), automaton)
            }
        }
    }

    fn about_the_state(&mut self, condition: &ast::Expr) -> Expr {
        self.in_frame(self.system_frame(), |checker| checker.expecting(condition, &Type::Boolean))
    }

    /// Asks for one sequence of the pattern.
    pub fn pattern_block(&mut self, name: &ast::Ident, written: &ast::Pattern) -> Block {
        let named = Table::default();
        let (pattern, expansion) = self.expand(written, &named, false);
        let block = Block::new(name.text.clone(), written.span, pattern);
        Block { variables: expansion.variables, cover: vec![GoalKind::One], ..block }
    }
}
