//! Decides conditions without building their values. A statechart's step, or a table of cases, is
//! mostly such tests.

use super::expression::connect;
use super::{Faulty, Machine, Mode, primitive};
use crate::model::{
    AttributeId, DecisionId, DecisionKind, Expr, ExprKind, ObjectId, Outcome, Primitive, SYSTEM,
    Value,
};
use crate::source::Span;

/// A value that is not `invalid` and only has to be looked at, and the cell of the state that holds it.
type InPlace<'a> = (&'a Value, Option<(ObjectId, AttributeId)>);

impl Machine<'_, '_> {
    pub(super) fn holds(&mut self, condition: &Expr) -> Faulty<bool> {
        Ok(self.truth(condition)? == Some(true))
    }

    pub(super) fn boolean(&mut self, condition: &Expr) -> Faulty<Value> {
        Ok(match self.truth(condition)? {
            Some(holds) => Value::Boolean(holds),
            None => self.undefined.clone(),
        })
    }

    /// It is `None` for an undefined value, which is then in `self.undefined`.
    pub(super) fn truth(&mut self, expr: &Expr) -> Faulty<Option<bool>> {
        let expr = self.without_idle_probes(expr);
        match &expr.kind {
            ExprKind::Logic(connective, operands) => {
                self.work += 1;
                let settled = Some(connective.settling());
                match self.truth(&operands[0])? {
                    left if left == settled => Ok(left),
                    Some(_) => self.truth(&operands[1]),
                    None => {
                        let left = self.undefined.clone();
                        let right = self.boolean(&operands[1])?;
                        Ok(self.truth_of(connect(*connective, left, right)))
                    }
                }
            }
            ExprKind::Decision(id, condition) => {
                let truth = self.truth(condition)?;
                self.note_decision(*id, truth, expr.span);
                Ok(truth)
            }
            ExprKind::Apply(Primitive::Not, operands) => {
                self.work += 1;
                Ok(self.truth(&operands[0])?.map(|holds| !holds))
            }
            ExprKind::Apply(test, operands) if let Some(holds) = self.compared(test, operands) => {
                Ok(Some(holds))
            }
            ExprKind::Constant(Value::Boolean(holds)) => Ok(Some(*holds)),
            _ => {
                let value = self.evaluate(expr)?;
                Ok(self.truth_of(value))
            }
        }
    }

    #[inline]
    fn truth_of(&mut self, value: Value) -> Option<bool> {
        if let Value::Boolean(holds) = value {
            return Some(holds);
        }
        self.undefined = value;
        None
    }

    #[inline]
    fn note_decision(&mut self, id: DecisionId, truth: Option<bool>, span: Span) {
        self.work += 1;
        let kind = self.model[id].kind;
        if kind == DecisionKind::Transition {
            self.output.source = self.output.source.or(Some(span));
        }
        if self.splitting.splits_on(kind) {
            let outcome = match truth {
                Some(true) => Outcome::True,
                Some(false) => Outcome::False,
                None => Outcome::Undefined,
            };
            self.decision_path.push((id, outcome));
        }
    }

    /// A test of values where they lie.
    #[inline]
    pub(super) fn compared(&mut self, test: &Primitive, operands: &[Expr]) -> Option<bool> {
        use Primitive as P;
        match (test, operands) {
            (P::IsUndefined, [only]) => {
                let (value, cell) = self.in_place(only)?;
                let is_undefined = value.is_undefined();
                self.note_cell(cell);
                self.work += 1;
                Some(is_undefined)
            }
            (P::Equal | P::AtMost | P::AtLeast, [left, right]) => {
                let (left, first) = self.in_place(left)?;
                let (right, second) = self.in_place(right)?;
                let mut work = 1;
                let holds = match (test, left, right) {
                    (P::Equal, Value::Literal(a), Value::Literal(b)) => a == b,
                    (P::AtMost, Value::Integer(a), Value::Integer(b)) => a <= b,
                    (P::AtLeast, Value::Integer(a), Value::Integer(b)) => a >= b,
                    (P::Equal, ..) => {
                        work += primitive::size(left) + primitive::size(right);
                        left == right
                    }
                    _ => return None,
                };
                if let Mode::Probed(probing) = &self.mode {
                    if probing.comparisons.is_some() {
                        let operands = [left.clone(), right.clone()];
                        self.note_comparison(test, &operands);
                        work += 1;
                    }
                    self.note_cell(first);
                    self.note_cell(second);
                }
                self.work += work;
                Some(holds)
            }
            _ => None,
        }
    }

    #[inline]
    pub(super) fn note_cell(&mut self, cell: Option<(ObjectId, AttributeId)>) {
        if let Some((object, attribute)) = cell {
            self.note_read(object, attribute);
        }
    }

    #[inline(always)]
    pub(super) fn in_place<'a>(&'a self, expr: &'a Expr) -> Option<InPlace<'a>> {
        let found = match &self.without_idle_probes(expr).kind {
            ExprKind::Constant(value) => (value, None),
            ExprKind::Local(slot) => (&self.slots[self.base + slot.0], None),
            ExprKind::Attribute(object, attribute, time) => {
                let id = match &self.without_idle_probes(object).kind {
                    ExprKind::Named(SYSTEM) => SYSTEM,
                    ExprKind::Local(slot)
                        if let Value::Object(id) = self.slots[self.base + slot.0] =>
                    {
                        id
                    }
                    _ => return None,
                };
                (self.view(*time).field(self.model, id, *attribute)?, Some((id, *attribute)))
            }
            ExprKind::Apply(part @ (Primitive::Field(_) | Primitive::OrEmpty(_)), whole) => {
                self.part_in_place(part, &whole[0])?
            }
            _ => return None,
        };
        (!found.0.is_invalid()).then_some(found)
    }

    fn part_in_place<'a>(&'a self, part: &Primitive, whole: &'a Expr) -> Option<InPlace<'a>> {
        let (whole, cell) = self.in_place(whole)?;
        match (part, whole) {
            (Primitive::Field(name), _) => Some((whole.field(name)?, cell)),
            (_, Value::Collection(_)) => Some((whole, cell)),
            _ => None,
        }
    }

    /// A part or the size of a value that is read where it lies, which spares copying the whole.
    #[inline]
    pub(super) fn read_in_place(
        &mut self,
        primitive: &Primitive,
        operands: &[Expr],
    ) -> Option<Value> {
        use Primitive as P;
        let (value, cells) = match (primitive, operands) {
            (P::Field(_) | P::OrEmpty(_), [whole]) => {
                let (part, cell) = self.part_in_place(primitive, whole)?;
                (part.clone(), [cell, None])
            }
            (P::Size, [all]) => {
                let (all, cell) = self.in_place(all)?;
                (Value::integer(all.as_collection()?.items.len()), [cell, None])
            }
            (P::At, [all, place]) => {
                let ((all, first), (place, second)) = (self.in_place(all)?, self.in_place(place)?);
                let place = usize::try_from(place.as_integer()?).ok()?.checked_sub(1)?;
                (all.items().get(place)?.clone(), [first, second])
            }
            _ => return None,
        };
        cells.into_iter().for_each(|cell| self.note_cell(cell));
        self.work += 2;
        Some(value)
    }

    #[inline(always)]
    pub(super) fn without_idle_probes<'e>(&self, mut expr: &'e Expr) -> &'e Expr {
        while let ExprKind::Probed(probed) = &expr.kind
            && self.is_idle(probed)
        {
            expr = &probed.inner;
        }
        expr
    }
}
