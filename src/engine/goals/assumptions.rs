//! The borders of the comparisons in an `assume`. A test may stand only on the side that is assumed.

use super::excerpt;
use super::instrument::Instrumenter;
use super::library::part_at;
use crate::reach::catalogue::Wanted;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{Connective, Domain, Expr, ExprKind, Form, Primitive, Probe};

impl Instrumenter<'_> {
    pub fn add_borders_of_assumption(&mut self, condition: &Expr, probes: &mut Vec<Probe>) {
        match (
            &condition.kind,
            condition.written.as_ref().map(|written| (&written.form, written.span)),
        ) {
            (ExprKind::Decision(_, inner), _) => self.add_borders_of_assumption(inner, probes),
            (ExprKind::Logic(connective, operands), form) => {
                // The left side of an `implies` is assumed neither way.
                let is_implication = matches!(form, Some((Form::Binary("implies", _), _)));
                let skipped = usize::from(*connective == Connective::Or && is_implication);
                for operand in &operands[skipped..] {
                    self.add_borders_of_assumption(operand, probes);
                }
            }
            (_, Some((Form::Binary(operator, operands), span))) => {
                let (side, wanted) = match *operator {
                    "<" => ("just below", -1),
                    "<=" | ">=" => ("on", 0),
                    ">" => ("just above", 1),
                    _ => return,
                };
                let is_integer = |side: &&Expr| {
                    side.written.as_ref().is_some_and(|each| each.domain == Domain::Integer)
                };
                let [Some(left), Some(right)] =
                    operands.map(|operand| part_at(condition, operand.bare).filter(is_integer))
                else {
                    return;
                };
                let [subject, border] = operands.map(|operand| excerpt(self.sources, operand.bare));
                let wanted =
                    vec![(format!("`{subject}` is {side} `{border}`"), Wanted::exactly(wanted))];
                let gap = left.clone().against(Primitive::Subtract, right.clone());
                probes.push(self.measure(GoalKind::Boundaries, span, gap, wanted));
            }
            _ => {}
        }
    }
}
