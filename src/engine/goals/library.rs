//! The cases of library calls in which code parts from OCL: signs, ties, positions and parts of strings.
//!
//! `-7 div 2` is -3 here and -4 in Python, and no mutant of the spec asks for a negative dividend. Each
//! case is stated as a mutant that gives a wrong value just there, so a test carries it to where it shows.

use dashu_ratio::RBig;

use super::excerpt;
use super::instrument::Instrumenter;
use super::measures::is_ordered;
use mbtgen_core::limits::COLLECTION_SIZE;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    Domain, Expr, ExprKind, Form, Kind, Operand, Primitive as P, Probe, Value, Written, build,
};
use mbtgen_core::source::Span;

/// A condition, and what it says of the call.
type Case = (Expr, &'static str);

/// An operand that has just been evaluated.
struct Given<'e> {
    value: Expr,
    domain: Domain,
    code: &'e Expr,
}

impl Instrumenter<'_> {
    /// `value` reads the value of the expression.
    pub fn add_library_cases(
        &mut self,
        expr: &Expr,
        written: &Written,
        value: &Expr,
        probes: &mut Vec<Probe>,
    ) {
        if !self.scope.asks(GoalKind::Library)
            || self.is_in_pattern()
            || self.body.only_limits_picks
        {
            return;
        }
        let (name, operands) = match &written.form {
            Form::Binary(operator, operands) => (*operator, operands.to_vec()),
            Form::Call { name, receiver: Some(receiver), arguments, .. } => {
                (&**name, [&[*receiver], &arguments[..]].concat())
            }
            _ => return,
        };
        let given = Vec::from_iter(operands.iter().map_while(|operand| self.given(expr, *operand)));
        let span = written.span;
        for (condition, words) in self.cases(name, &given, value, span) {
            let code = build::conditional(
                condition.surely(),
                wrong(value, &written.domain),
                value.clone(),
            );
            let what = format!("`{}` {words}, and its value shows", excerpt(self.sources, span));
            probes.push(self.named_mutant(
                GoalKind::Library,
                span,
                code,
                (what, format!("wrong where it {words}")),
            ));
        }
    }

    fn given<'e>(&self, expr: &'e Expr, operand: Operand) -> Option<Given<'e>> {
        let (value, domain) = self.kept(operand)?;
        Some(Given { value, domain, code: part_at(expr, operand.bare)? })
    }

    fn cases(&self, name: &str, given: &[Given<'_>], value: &Expr, span: Span) -> Vec<Case> {
        let number = |number: i8| build::constant(Value::integer(number), span);
        let below = |a: &Expr, b: &Expr| b.clone().at_most(a.clone()).negated();
        let size = |given: &Given<'_>| {
            given.value.clone().with(if given.domain == Domain::String {
                P::Length
            } else {
                P::Size
            })
        };
        match (name, given) {
            ("div" | "mod", [dividend, divisor]) => {
                let is_inexact = dividend
                    .value
                    .clone()
                    .against(P::Remainder, divisor.value.clone())
                    .equals(number(0))
                    .negated();
                let operands = [
                    (dividend, "has a negative dividend and a remainder"),
                    (divisor, "has a negative divisor and a remainder"),
                ];
                let free =
                    operands.into_iter().filter(|(operand, _)| self.may_be_negative(operand.code));
                free.map(|(operand, words)| {
                    (below(&operand.value, &number(0)).and(is_inexact.clone()), words)
                })
                .collect()
            }
            ("bitAnd" | "bitOr" | "bitXor", [left, right])
                if !is_constant(left.code) || !is_constant(right.code) =>
            {
                // Only then do `and`, `or`, `xor`, a sum and either operand all differ.
                let common = left.value.clone().against(P::BitAnd, right.value.clone());
                let has_more = |operand: &Given<'_>| below(&common, &operand.value);
                let overlaps = below(&number(0), &common).and(has_more(left)).and(has_more(right));
                vec![(overlaps, "has a bit in both operands, and one in each alone")]
            }
            ("round" | "floor", [real])
                if real.domain == Domain::Real && !is_constant(real.code) =>
            {
                let floor = real.value.clone().with(P::Floor);
                let fraction = real.value.clone().against(P::Subtract, floor.clone());
                let is_tie = fraction.clone().equals(build::constant(
                    Value::number(RBig::from_parts(1.into(), 2u8.into())),
                    span,
                ));
                let is_negative = below(&real.value, &number(0));
                let is_above_even = floor.against(P::Remainder, number(2)).equals(number(0));
                let mut cases = Vec::new();
                if name == "round" {
                    cases.push((
                        is_tie.clone().and(is_above_even),
                        "has a tie just above an even number",
                    ));
                }
                if self.may_be_negative(real.code) {
                    cases.push(match name {
                        "round" => (is_negative.and(is_tie), "has a negative tie"),
                        _ => (
                            is_negative.and(below(&number(0), &fraction)),
                            "has a negative fraction",
                        ),
                    });
                }
                cases
            }
            ("take" | "drop", [list, count]) if self.is_argument(count.code) => {
                let is_positive = below(&number(0), &count.value);
                let cuts = is_positive.and(below(&count.value, &size(list)));
                let mut cases = vec![(cuts, "cuts inside")];
                if name == "take" {
                    cases.push((below(&size(list), &count.value), "asks for more than there is"));
                    // A page of a list has its faults where it does not start at the first element.
                    if let Some(dropped) = self.dropped_count(list.code) {
                        let is_later = below(&number(0), &dropped);
                        cases = cases
                            .into_iter()
                            .map(|(case, words)| (case.and(is_later.clone()), words))
                            .collect();
                    }
                }
                cases
            }
            ("at" | "insertAt" | "excludingAt", [list, place, ..])
                if is_ordered(&list.domain) && self.is_argument(place.code) =>
            {
                let is_inside =
                    below(&number(1), &place.value).and(below(&place.value, &size(list)));
                vec![(is_inside, "is at neither end")]
            }
            ("max" | "min", [list]) if is_ordered(&list.domain) && is_name(list.code) => {
                let end = |list: Expr| list.with(P::First).equals(value.clone());
                let is_at_an_end =
                    end(list.value.clone()).or(end(list.value.clone().with(P::Reverse)));
                vec![(is_at_an_end.negated(), "finds it at neither end")]
            }
            ("asSet" | "asOrderedSet", [list])
                if matches!(list.domain, Domain::Collection(Kind::Sequence | Kind::Bag, _))
                    && is_name(list.code) =>
            {
                vec![(below(&value.clone().with(P::Size), &size(list)), "drops a repeat")]
            }
            ("startsWith" | "endsWith", [text, part]) if self.is_argument(part.code) => {
                let is_proper = below(&number(0), &size(part)).and(below(&size(part), &size(text)));
                let test = if name == "startsWith" { P::StartsWith } else { P::EndsWith };
                let is_too_long = below(&number(0), &size(text))
                    .and(part.value.clone().against(test, text.value.clone()));
                vec![
                    (value.clone().and(is_proper), "finds a proper part"),
                    (value.clone().negated().and(is_too_long), "seeks more than the whole text"),
                ]
            }
            ("indexOf", [text, part])
                if text.domain == Domain::String && self.is_argument(part.code) =>
            {
                let rest = build::apply(
                    P::Substring,
                    vec![text.value.clone(), value.clone().against(P::Add, number(1)), size(text)],
                    span,
                );
                let is_found_again = below(&number(0), &rest.against(P::Find, part.value.clone()));
                vec![(below(&number(0), value).and(is_found_again), "finds the first of several")]
            }
            _ => Vec::new(),
        }
    }

    /// Whether it is a parameter of the operation, or one with a constant added.
    fn is_argument(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Local(slot) => self.parameter(slot.0).is_some(),
            ExprKind::Apply(P::Add | P::Subtract, sides) => {
                self.is_argument(&sides[0]) && is_constant(&sides[1])
            }
            _ => false,
        }
    }

    fn parameter(&self, slot: usize) -> Option<&Domain> {
        let operation =
            self.plain.operations.get(self.body.owners[0].0).filter(|_| self.body.def.is_none())?;
        operation.parameters.get(slot).map(|parameter| &parameter.domain)
    }

    /// Whether some part of it is a difference or a signed input. What only counts and adds is left alone.
    fn may_be_negative(&self, expr: &Expr) -> bool {
        let mut may = false;
        expr.walk(&mut |part| {
            may |= match &part.kind {
                ExprKind::Apply(P::Subtract, _) => part.written.is_some(),
                ExprKind::Local(slot) => {
                    self.parameter(slot.0).is_some_and(|domain| match domain.bare() {
                        Domain::Range(low, _) => *low < 0.into(),
                        bare => matches!(bare, Domain::Integer | Domain::Real),
                    })
                }
                _ => false,
            };
        });
        may
    }

    /// For `list->drop(n)`: the value of `n`.
    fn dropped_count(&self, expr: &Expr) -> Option<Expr> {
        match &expr.written.as_ref()?.form {
            Form::Call { name, arguments, .. } if &**name == "drop" => {
                Some(self.kept(*arguments.first()?)?.0)
            }
            _ => None,
        }
    }
}

/// The code of the part that the user wrote there.
pub fn part_at(expr: &Expr, span: Span) -> Option<&Expr> {
    let mut found = None;
    expr.walk(&mut |part| {
        if part.written.as_ref().is_some_and(|written| written.span == span) {
            found = found.or(Some(part));
        }
    });
    found
}

fn is_constant(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Constant(_))
}

fn is_name(expr: &Expr) -> bool {
    !matches!(expr.kind, ExprKind::Alias(_))
        && expr.written.as_ref().is_some_and(|written| matches!(written.form, Form::Name))
}

fn wrong(value: &Expr, domain: &Domain) -> Expr {
    let (span, value) = (value.span, value.clone());
    let number = |number: usize| build::constant(Value::integer(number), span);
    match domain {
        Domain::Boolean => value.negated(),
        Domain::Integer | Domain::Real => value.against(P::Add, number(1)),
        Domain::String => value.against(P::Concat, build::constant(Value::string("x"), span)),
        Domain::Collection(..) => {
            build::apply(P::Slice, vec![value, number(2), number(COLLECTION_SIZE)], span)
        }
        _ => build::constant(Value::INVALID, span),
    }
}
