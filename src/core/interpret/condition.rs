//! Decides conditions without building their values. A statechart's step is mostly such tests.
//!
//! The answers, the decisions and the work are those of `evaluate`.

use super::{Faulty, Machine, Mode, primitive};
use crate::model::{Expr, ExprKind, Primitive, SYSTEM, Value};

impl Machine<'_, '_> {
    pub(super) fn holds(&mut self, condition: &Expr) -> Faulty<bool> {
        Ok(self.truth(condition)? == Some(true))
    }

    /// It is `None` for an undefined value.
    fn truth(&mut self, expr: &Expr) -> Faulty<Option<bool>> {
        match &expr.kind {
            ExprKind::Logic(connective, operands) => {
                self.charge(1, expr.span)?;
                let settled = Some(connective.settling());
                let left = self.truth(&operands[0])?;
                let right = if left == settled { left } else { self.truth(&operands[1])? };
                Ok(if right == settled { right } else { left.and(right) })
            }
            ExprKind::Apply(Primitive::Not, operands) => {
                let truth = self.truth(&operands[0])?;
                self.charge(2, expr.span).map(|()| truth.map(|holds| !holds))
            }
            ExprKind::Apply(primitive, operands)
                if let Some((holds, work)) = self.compared(primitive, operands) =>
            {
                self.charge(work, expr.span).map(|()| Some(holds))
            }
            _ if let Some((Value::Boolean(holds), 0)) = self.in_place(expr) => Ok(Some(*holds)),
            _ => Ok(match self.evaluate(expr)? {
                Value::Boolean(holds) => Some(holds),
                _ => None,
            }),
        }
    }

    /// A test of values where they lie, with its work.
    #[inline]
    pub(super) fn compared(&self, test: &Primitive, operands: &[Expr]) -> Option<(bool, usize)> {
        use Primitive as P;
        match (test, operands) {
            _ if matches!(self.mode, Mode::Probed(_)) => None,
            (P::IsUndefined, [only]) => {
                self.in_place(only).map(|(only, work)| (only.is_undefined(), work + 2))
            }
            (P::Equal | P::AtMost | P::AtLeast, [left, right]) => {
                let (left, first) = self.in_place(left)?;
                let (right, second) = self.in_place(right)?;
                let holds = match (test, left, right) {
                    (P::Equal, ..) => left == right,
                    (P::AtMost, Value::Integer(a), Value::Integer(b)) => a <= b,
                    (P::AtLeast, Value::Integer(a), Value::Integer(b)) => a >= b,
                    _ => return None,
                };
                Some((holds, first + second + 3 + primitive::size(left) + primitive::size(right)))
            }
            _ => None,
        }
    }

    /// A value that is not `invalid` and only has to be read, with the work of that.
    #[inline(always)]
    fn in_place<'a>(&'a self, expr: &'a Expr) -> Option<(&'a Value, usize)> {
        let found = match &expr.kind {
            ExprKind::Constant(value) => (value, 0),
            ExprKind::Local(slot) => (&self.slots[self.base + slot.0], 0),
            ExprKind::Attribute(object, attribute, time)
                if matches!(object.kind, ExprKind::Named(SYSTEM)) =>
            {
                (self.view(*time).field(self.model, SYSTEM, *attribute)?, 2)
            }
            _ => return None,
        };
        (!found.0.is_invalid()).then_some(found)
    }
}
