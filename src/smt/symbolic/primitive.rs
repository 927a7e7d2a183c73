//! The primitives, where some operand is open.

use std::sync::Arc;

use dashu_int::IBig;

use super::value::{List, Open, Shape, Symbolic};
use super::{Executor, Stopped};
use crate::term::{Operands, Operator, Sort, Term};
use mbtgen_core::model::{Kind, Primitive, Value};

impl Executor<'_> {
    pub(super) fn apply(
        &mut self,
        primitive: &Primitive,
        operands: &[Symbolic],
    ) -> Stopped<Symbolic> {
        use Primitive as P;
        let (terms, algebra) = (self.terms, &mut self.algebra);
        let any = |flag: fn(&Symbolic) -> Term| terms.any(operands.iter().map(flag));
        let valid = operands.iter().map(|operand| algebra.valid(operand));
        let value = match (primitive, operands) {
            (P::IsUndefined, [a]) => return Ok(algebra.scalar(algebra.undefined(a))),
            (P::IsInvalid, [a]) => return Ok(algebra.scalar(a.invalid())),
            (P::Equal, [a, b]) => {
                let are_equal = algebra.equal(a, b);
                algebra.scalar(are_equal)
            }
            (P::Not | P::Xor, _) => {
                let plain = |operand| algebra.as_scalar(operand).unwrap_or(Term::FALSE);
                let other = operands.get(1).map_or(Term::TRUE, plain);
                let null = any(Symbolic::null);
                let differ = terms.not(terms.equal(plain(&operands[0]), other));
                algebra.value(Term::FALSE, null, Shape::Scalar(differ))
            }
            (P::OrEmpty(_), [a]) if a.null() == Term::FALSE => return Ok(a.clone()),
            (P::OrEmpty(kind), [a]) => algebra.merge(
                a.null(),
                &algebra.list(*kind, []),
                &algebra.defined(algebra.open(a).shape.clone()),
            ),
            (P::Tuple(names), _) => {
                algebra.defined(Shape::Tuple(names.iter().cloned().zip(valid).collect()))
            }
            (P::Collection(kind), _) => {
                let items: Vec<_> = valid.map(|item| (Term::TRUE, item)).collect();
                algebra.convert(*kind, &items)
            }
            _ => {
                let opened: Vec<_> = operands.iter().map(|operand| algebra.open(operand)).collect();
                let undefined = terms.or(any(Symbolic::invalid), any(Symbolic::null));
                let value = self.under(terms.not(undefined), |executor| {
                    executor.on_defined(primitive, operands, &opened)
                })?;
                return Ok(self.algebra.spoilt(undefined, value.unwrap_or(Symbolic::INVALID)));
            }
        };
        self.take_doubt();
        Ok(self.algebra.spoilt(any(Symbolic::invalid), value))
    }

    fn on_defined(
        &mut self,
        primitive: &Primitive,
        operands: &[Symbolic],
        opened: &[Arc<Open>],
    ) -> Stopped<Symbolic> {
        use Primitive as P;
        let shapes: Vec<_> = opened.iter().map(|open| &open.shape).collect();
        if let Some(value) = self.on_samples(primitive, &shapes) {
            return Ok(value);
        }
        let (terms, algebra) = (self.terms, &mut self.algebra);
        let scalars: Option<Vec<_>> = shapes
            .iter()
            .map(|shape| if let Shape::Scalar(term) = shape { Some(*term) } else { None })
            .collect();
        let value = match (primitive, &shapes[..]) {
            (P::IsLike(sample), [shape]) => {
                let is_like = self.is_like(sample, shape);
                self.algebra.scalar(is_like)
            }
            (P::Field(name), _) => algebra.field(&operands[0], name),
            (P::Convert(kind), [Shape::List(list)])
                if kind.is_unique() && !list.kind.is_unique() || *kind == Kind::Map =>
            {
                let items = algebra.items(list);
                algebra.convert(*kind, items)
            }
            (P::Convert(kind) | P::Retag(kind), [Shape::List(list)]) => {
                algebra.defined(Shape::List(List { kind: *kind, ..list.clone() }))
            }
            (P::Join, [Shape::List(a), Shape::List(b)]) => {
                let items = [algebra.items(a), algebra.items(b)].concat();
                algebra.list(Kind::Sequence, items)
            }
            (P::Reverse, [Shape::List(list)]) => {
                let items = algebra.items(list);
                algebra.list(list.kind, items.iter().rev().cloned())
            }
            (P::Flatten, [Shape::List(list)]) => algebra.flatten(list),
            (P::Size, [Shape::List(list)]) => algebra.scalar(algebra.size(list)),
            (P::IsEmpty, [Shape::List(list)]) => algebra.scalar(algebra.is_empty(list)),
            (P::First, [Shape::List(list)]) => algebra.first(list),
            (P::At, [Shape::List(list), Shape::Scalar(at)]) => algebra.at(list, *at),
            (P::Slice, [Shape::List(list), Shape::Scalar(first), Shape::Scalar(last)]) => {
                algebra.slice(list, *first, *last)
            }
            (P::Sum, [Shape::List(list)]) => algebra.total(list),
            (P::Range, [Shape::Scalar(low), Shape::Scalar(high)]) => {
                let size = terms.add(terms.subtract(*high, *low), terms.integer(1));
                self.unrolled(size, |offset| terms.add(*low, offset))?
            }
            (P::Characters, [Shape::Scalar(text)]) => self
                .unrolled(terms.length(*text), |offset| {
                    terms.apply(&Operator::Substring, &[*text, offset, terms.integer(1)])
                })?,
            (P::Utf8, [Shape::Scalar(text)]) => self.utf8(*text)?,
            (P::BitAnd, [Shape::Scalar(a), Shape::Scalar(b)]) => self.bit_and(*a, *b),
            (P::PowerOfTwo, [Shape::Scalar(exponent)]) => self.power_of_two(*exponent),
            (P::ToReal, [Shape::Scalar(text)]) => self.parse_real(*text),
            _ => match scalars.and_then(|scalars| self.on_scalars(primitive, &scalars)) {
                Some((invalid, term)) => {
                    self.algebra.value(invalid, Term::FALSE, Shape::Scalar(term))
                }
                None => Symbolic::INVALID,
            },
        };
        self.take_doubt();
        Ok(value)
    }

    fn is_like(&self, sample: &Value, shape: &Shape) -> Term {
        let terms = self.terms;
        match (sample, shape) {
            (_, Shape::Scalar(term)) => match (sample, terms.sort(*term)) {
                (Value::Integer(_), Sort::Integer | Sort::Real) => {
                    terms.equal(*term, terms.floor(*term))
                }
                (Value::Fraction(_), Sort::Real) => {
                    terms.not(terms.equal(*term, terms.floor(*term)))
                }
                pair => Term::of(matches!(
                    pair,
                    (Value::Boolean(_), Sort::Boolean) | (Value::String(_), Sort::String)
                )),
            },
            (Value::Literal(_), Shape::Literal(_)) | (Value::Object(_), Shape::Object(_)) => {
                Term::TRUE
            }
            (Value::Tuple(_), Shape::Tuple(_)) | (Value::Collection(_), Shape::List(_)) => {
                Term::TRUE
            }
            (
                Value::Invalid(_)
                | Value::Null
                | Value::Boolean(_)
                | Value::Integer(_)
                | Value::Fraction(_)
                | Value::String(_)
                | Value::Literal(_)
                | Value::Object(_)
                | Value::Tuple(_)
                | Value::Collection(_),
                _,
            ) => Term::FALSE,
        }
    }

    /// Where the result is `invalid`, and what it is elsewhere.
    fn on_scalars(&self, primitive: &Primitive, operands: &[Term]) -> Option<(Term, Term)> {
        use {Operator as O, Primitive as P};
        let terms = self.terms;
        let (zero, one) = (terms.integer(0), terms.integer(1));
        // A Real that was cast to an Integer is still a Real to Z3, which would not truncate it.
        let takes_integers =
            matches!(primitive, P::Quotient | P::Remainder | P::Substring | P::ShowInteger);
        let operands = &Operands::from_iter(operands.iter().map(|each| match terms.sort(*each) {
            Sort::Real if takes_integers => terms.floor(*each),
            _ => *each,
        }))[..];
        let plainly = |operator: O| terms.apply(&operator, operands);
        let total = match (primitive, operands) {
            (P::Divide, [_, b]) => return Some((terms.equal(*b, zero), plainly(O::Divide))),
            (P::Quotient, [_, b]) => return Some((terms.equal(*b, zero), plainly(O::Quotient))),
            (P::Remainder, [a, b]) => {
                let is_invalid = terms.equal(*b, zero);
                let whole = terms.multiply(plainly(O::Quotient), *b);
                return Some((is_invalid, terms.subtract(*a, whole)));
            }
            (P::Substring, &[text, first, last]) => {
                let fits = terms
                    .and(terms.between(one, first, last), terms.at_most(last, terms.length(text)));
                let operands =
                    [text, terms.subtract(first, one), terms.add(terms.subtract(last, first), one)];
                return Some((terms.not(fits), terms.apply(&O::Substring, &operands)));
            }
            (P::ToInteger, [text]) => return Some(self.parse_integer(*text)),
            (P::Add, _) => plainly(O::Add),
            (P::Subtract, [a, b]) => terms.subtract(*a, *b),
            (P::Multiply, _) => plainly(O::Multiply),
            (P::Floor, _) => plainly(O::Floor),
            (P::AtMost, [a, b]) | (P::AtLeast, [b, a]) => terms.at_most(*a, *b),
            (P::Concat, _) => plainly(O::Concat),
            (P::Length, _) => plainly(O::Length),
            (P::Find, [text, _]) => terms.choose(
                terms.equal(*text, terms.string("")),
                zero,
                terms.add(plainly(O::Find), one),
            ),
            (P::StartsWith, _) => plainly(O::StartsWith),
            (P::EndsWith, _) => plainly(O::EndsWith),
            (P::Matches(regex), _) => plainly(O::Matches(regex.clone())),
            (P::ToUpperCase, _) => plainly(O::UpperCase),
            (P::ToLowerCase, _) => plainly(O::LowerCase),
            (P::ShowReal, _) => plainly(O::ShowReal),
            (P::ShowInteger, [number]) => {
                let negative = terms.apply(
                    &O::Concat,
                    &[terms.string("-"), terms.apply(&O::ToDigits, &[terms.negate(*number)])],
                );
                terms.choose(terms.at_most(zero, *number), plainly(O::ToDigits), negative)
            }
            _ => return None,
        };
        Some((Term::FALSE, total))
    }

    fn parse_integer(&self, text: Term) -> (Term, Term) {
        let terms = self.terms;
        let is_negative = terms.apply(&Operator::StartsWith, &[text, terms.string("-")]);
        let unsigned =
            terms.apply(&Operator::Substring, &[text, terms.integer(1), terms.length(text)]);
        let size = terms.apply(&Operator::FromDigits, &[terms.choose(is_negative, unsigned, text)]);
        (terms.less(size, terms.integer(0)), terms.choose(is_negative, terms.negate(size), size))
    }

    fn parse_real(&mut self, text: Term) -> Symbolic {
        let terms = self.terms;
        let zero = terms.integer(0);
        let length = terms.length(text);
        let dot = terms.apply(&Operator::Find, &[text, terms.string(".")]);
        let has_dot = terms.at_most(zero, dot);
        let whole =
            terms.choose(has_dot, terms.apply(&Operator::Substring, &[text, zero, dot]), text);
        let fraction =
            terms.apply(&Operator::Substring, &[text, terms.add(dot, terms.integer(1)), length]);
        let fraction = terms.choose(has_dot, fraction, terms.string("0"));
        let places = terms.length(fraction);
        let digits = terms.apply(&Operator::FromDigits, &[fraction]);
        let (is_bad, whole) = self.parse_integer(whole);
        let is_bad = terms.or(is_bad, terms.less(digits, zero));
        self.cut(terms.and_not(terms.less(terms.integer(self.bounds.depth), places), is_bad));
        let scale = (1..=self.bounds.depth).fold(terms.integer(1), |rest, count| {
            let has_count = terms.equal(places, terms.integer(count));
            terms.choose(has_count, terms.integer(IBig::from(10).pow(count)), rest)
        });
        let part = terms.apply(&Operator::Divide, &[digits, scale]);
        let is_negative = terms.apply(&Operator::StartsWith, &[text, terms.string("-")]);
        let number = terms.add(whole, terms.choose(is_negative, terms.negate(part), part));
        self.algebra.value(is_bad, Term::FALSE, Shape::Scalar(number))
    }

    /// A sequence of a size that the inputs decide, as far as the bound on depth lets it go.
    pub(super) fn unrolled(
        &mut self,
        size: Term,
        item: impl Fn(Term) -> Term,
    ) -> Stopped<Symbolic> {
        let terms = self.terms;
        let mut list = List::new(Kind::Sequence, []);
        let is_fixed = terms.as_constant(size).is_some();
        loop {
            let is_there = terms.at_most(terms.integer(list.items.len() + 1), size);
            self.charge(1)?;
            if is_there == Term::FALSE || !is_fixed && !self.may_reach(is_there) {
                break;
            }
            if !is_fixed && list.items.len() >= self.bounds.depth {
                self.chooser.exclude(terms.and(self.guard, is_there));
                list.goes_on = is_there;
                break;
            }
            list.items.push((is_there, self.algebra.scalar(item(terms.integer(list.items.len())))));
        }
        list.size =
            Some(terms.choose(terms.at_most(terms.integer(0), size), size, terms.integer(0)));
        Ok(self.algebra.defined(Shape::List(list)))
    }
}
