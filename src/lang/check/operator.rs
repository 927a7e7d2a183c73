//! Checks the unary and binary operators.

use super::types::Type;
use super::{Checker, Typed, build};
use crate::code;
use crate::syntax::ast::{self, BinaryOperator, UnaryOperator};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{Kind, Primitive};
use mbtgen_core::source::Span;

impl Checker<'_> {
    pub(super) fn unary(
        &mut self,
        operator: UnaryOperator,
        operand: &ast::Expr,
        span: Span,
    ) -> Typed {
        match operator {
            UnaryOperator::Delete => self.misplaced("an object is deleted", span),
            UnaryOperator::Not => {
                let checked = self.expression(operand);
                if !checked.ty.conforms_to(&Type::Boolean, self.model) {
                    let message = format!(
                        "`not` needs a `Boolean`, but this is {}",
                        checked.ty.shown(self.model)
                    );
                    let help = "`not` binds tighter than a comparison: write `not (a = b)`";
                    return self.fail(Diagnostic::error(operand.span, message).help(help));
                }
                Typed { code: checked.code.negated(), ty: Type::Boolean }
            }
            UnaryOperator::Minus | UnaryOperator::Plus => {
                let operand = self.expression(operand);
                let ty = if operand.ty == Type::Real { Type::Real } else { Type::Integer };
                let primitive = if operator == UnaryOperator::Minus {
                    Primitive::Subtract
                } else {
                    Primitive::Add
                };
                let operand = self.coerce(operand, &Type::Real);
                Typed { code: code::integer(0, span).against(primitive, operand), ty }
            }
        }
    }

    pub(super) fn binary(
        &mut self,
        operator: BinaryOperator,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Typed {
        use BinaryOperator as B;
        let code = match operator {
            B::And => self.operand(left).and(self.operand(right)),
            B::Or => self.operand(left).or(self.operand(right)),
            B::Implies => self.operand(left).negated().or(self.operand(right)),
            B::Xor => self
                .expecting(left, &Type::Boolean)
                .against(Primitive::Xor, self.expecting(right, &Type::Boolean)),
            B::AddTo | B::TakeFrom => return self.misplaced("an attribute is changed", span),
            B::Equal | B::NotEqual => {
                let (left, right) = (self.expression(left), self.expression(right));
                self.warn_if_unrelated(&left.ty, &right.ty, span);
                let equal = left.code.equals(right.code).at(span);
                if operator == B::Equal { equal } else { equal.negated() }
            }
            _ => {
                let (left, right) = (self.expression(left), self.expression(right));
                return self.arithmetic(operator, left, right, span);
            }
        };
        Typed { code, ty: Type::Boolean }
    }

    pub(super) fn warn_if_unrelated(&mut self, left: &Type, right: &Type, span: Span) {
        if left.join(right, self.model).is_none() && self.frame.scope.library_call.is_none() {
            let message =
                format!("{} is never equal to {}", left.shown(self.model), right.shown(self.model));
            self.report(Diagnostic::warning(span, message).help("compare values of one type"));
        }
    }

    fn arithmetic(
        &mut self,
        operator: BinaryOperator,
        left: Typed,
        right: Typed,
        span: Span,
    ) -> Typed {
        use BinaryOperator as B;
        if left.ty == Type::Unknown || right.ty == Type::Unknown {
            return self.poisoned(span);
        }
        let both = |ty: Type| {
            left.ty.conforms_to(&ty, self.model) && right.ty.conforms_to(&ty, self.model)
        };
        let (integers, numbers, strings) =
            (both(Type::Integer), both(Type::Real), both(Type::String));
        let number = if integers { Type::Integer } else { Type::Real };
        let (primitive, ty) = match operator {
            B::Plus if numbers => (Primitive::Add, number),
            B::Plus if strings => (Primitive::Concat, Type::String),
            B::Minus if numbers => (Primitive::Subtract, number),
            B::Minus
                if left.ty.kind().is_some_and(|kind| kind != Kind::Map)
                    && right.ty.kind().is_some() =>
            {
                let name = ast::Ident { text: "excludingAll".into(), span };
                return self.library_call(left, &name, vec![right], span);
            }
            B::Times if numbers => (Primitive::Multiply, number),
            B::Divide if numbers => (Primitive::Divide, Type::Real),
            B::Div if integers => (Primitive::Quotient, number),
            B::Mod if integers => (Primitive::Remainder, number),
            B::Less | B::Greater | B::LessOrEqual | B::GreaterOrEqual if numbers || strings => {
                (Primitive::AtMost, Type::Boolean)
            }
            B::Less | B::Greater | B::LessOrEqual | B::GreaterOrEqual
                if self.are_ordered_sequences(&left.ty, &right.ty) =>
            {
                let name = if matches!(operator, B::Less | B::GreaterOrEqual) {
                    "precedes"
                } else {
                    "follows"
                };
                let strict = self.library_call(
                    left,
                    &ast::Ident { text: name.into(), span },
                    vec![right],
                    span,
                );
                let is_strict = matches!(operator, B::Less | B::Greater);
                return Typed {
                    code: if is_strict { strict.code } else { strict.code.negated() },
                    ty: Type::Boolean,
                };
            }
            _ => return self.fail(self.unsuited_operands(operator, &left.ty, &right.ty, span)),
        };
        let code = match operator {
            // The operands keep their order, since each may take decisions.
            B::Less | B::GreaterOrEqual => {
                build::apply(Primitive::AtLeast, vec![left.code, right.code], span)
            }
            _ => build::apply(primitive, vec![left.code, right.code], span),
        };
        Typed {
            code: if matches!(operator, B::Less | B::Greater) { code.negated() } else { code },
            ty,
        }
    }

    /// Whether both are Sequences whose elements `<` compares.
    fn are_ordered_sequences(&self, left: &Type, right: &Type) -> bool {
        fn is_ordered(ty: &Type) -> bool {
            match ty {
                Type::Collection(Kind::Sequence, element) => is_ordered(element),
                other => other.is_number() || *other == Type::String,
            }
        }
        [left, right].iter().all(|ty| ty.kind() == Some(Kind::Sequence))
            && left.join(right, self.model).is_some_and(|both| is_ordered(&both))
    }

    fn unsuited_operands(
        &self,
        operator: BinaryOperator,
        left: &Type,
        right: &Type,
        span: Span,
    ) -> Diagnostic {
        use BinaryOperator as B;
        let help = match (operator, left, right) {
            (B::Plus, Type::String, _) | (B::Plus, _, Type::String) => {
                "convert the other operand with `.toString()`"
            }
            (B::Plus | B::Minus, Type::Collection(..), _) => {
                "use `->including(…)`, `->excluding(…)` or `->union(…)`"
            }
            (B::Div | B::Mod, ..) => "it takes two Integers; `/` divides Reals",
            (B::Plus | B::Minus | B::Times | B::Divide, ..) => "it takes two numbers",
            (_, Type::Boolean, _) => "comparisons do not chain: write `a < b and b < c`",
            _ => "it compares two numbers, two Strings, or two Sequences of those",
        };
        let (left, right) = (left.shown(self.model), right.shown(self.model));
        Diagnostic::error(
            span,
            format!("`{}` does not apply to {left} and {right}", operator.spelling()),
        )
        .help(help)
    }
}
