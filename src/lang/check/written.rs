//! Describes what was written, for the model to keep beside its code.

use std::sync::Arc;

use super::types::Type;
use crate::syntax::ast::{Expr, ExprKind, UnaryOperator};
use mbtgen_core::model::{Form, Operand, Written};
use mbtgen_core::source::Span;

pub fn written(span: Span, ty: &Type, form: Form) -> Arc<Written> {
    Written { span, domain: ty.domain(), form }.into()
}

pub fn operand(expr: &Expr) -> Operand {
    Operand { bare: expr.ungrouped().span, grouped: expr.span }
}

pub fn form_of(expr: &Expr) -> Form {
    match &expr.kind {
        ExprKind::Sender => Form::Name,
        ExprKind::Member(member) => match &member.arguments {
            None if !member.arrow => Form::Name,
            arguments => Form::Call {
                name: member.name.text.clone(),
                name_span: member.name.span,
                receiver: member.source.as_ref().map(operand),
                arguments: arguments.iter().flat_map(|each| &each.values).map(operand).collect(),
            },
        },
        ExprKind::Binary(operator, left, right) => {
            Form::Binary(operator.spelling(), [operand(left), operand(right)])
        }
        ExprKind::Unary(UnaryOperator::Not, _) => Form::Not,
        ExprKind::Unary(UnaryOperator::Minus, inner) => Form::Negative(operand(inner)),
        _ => Form::Other,
    }
}
