//! What terms mean.

use dashu_int::IBig;
use dashu_ratio::RBig;
use smallvec::SmallVec;

use super::{Node, Operator, Term, Terms};
use mbtgen_core::interpret::primitive::show_real;
use mbtgen_core::model::Value;

const WORK_PER_STRING: usize = 4;

/// The values of one evaluation, kept between evaluations to spare the allocation.
#[derive(Default)]
pub struct Memo {
    round: u64,
    values: Vec<(u64, Value)>,
}

impl Terms {
    /// The witness holds the value of each variable, by its ordinal.
    pub fn evaluate(&self, term: Term, witness: &[Value]) -> Value {
        self.with_memo(|memo| self.value(term, witness, memo))
    }

    pub fn all_hold(&self, terms: &[Term], witness: &[Value]) -> bool {
        self.with_memo(|memo| terms.iter().all(|term| self.value(*term, witness, memo).is_true()))
    }

    fn with_memo<T>(&self, work: impl FnOnce(&mut Memo) -> T) -> T {
        let mut memo = self.memo.borrow_mut();
        memo.round += 1;
        memo.values.resize(self.count(), (0, Value::Null));
        work(&mut memo)
    }

    fn value(&self, term: Term, witness: &[Value], memo: &mut Memo) -> Value {
        let (operator, operands) = match self.node(term) {
            Node::Constant(value) => return value.clone(),
            Node::Variable(variable) => return witness[variable.ordinal].clone(),
            Node::Apply(operator, operands) => (operator, operands),
        };
        if memo.values[term.index()].0 == memo.round {
            return memo.values[term.index()].1.clone();
        }
        self.charge(1 + operands.len());
        let mut value = |term: &Term| self.value(*term, witness, memo);
        let value = match operator {
            Operator::And => Value::Boolean(operands.iter().all(|each| value(each).is_true())),
            Operator::If => {
                let holds = value(&operands[0]).is_true();
                value(&operands[if holds { 1 } else { 2 }])
            }
            _ => apply(operator, &operands.iter().map(value).collect::<SmallVec<[Value; 3]>>()),
        };
        if self.reads_strings(term) {
            self.charge(WORK_PER_STRING);
        }
        memo.values[term.index()] = (memo.round, value.clone());
        value
    }
}

/// For every operator but `And` and `If`.
pub fn apply(operator: &Operator, operands: &[Value]) -> Value {
    use Operator as O;
    use Value::{Boolean, Integer, String as Text};
    let number = |index: usize| operands[index].as_rational().unwrap_or(RBig::ZERO);
    match (operator, operands) {
        (O::Not, [a]) => Boolean(!a.is_true()),
        (O::Equal, [a, b]) => Boolean(a == b),
        (O::AtMost, [a, b]) => Boolean(a.compare(b).is_some_and(|order| order.is_le())),
        (O::Add, [Integer(a), Integer(b)]) => Integer(a + b),
        (O::Multiply, [Integer(a), Integer(b)]) => Integer(a * b),
        (O::Divide | O::Quotient, [_, Integer(divisor)]) if divisor.is_zero() => Value::integer(0),
        (O::Quotient, [Integer(a), Integer(b)]) => Integer(a / b),
        (O::Add, _) => Value::number(number(0) + number(1)),
        (O::Multiply, _) => Value::number(number(0) * number(1)),
        (O::Divide, _) => Value::number(number(0) / number(1)),
        (O::Floor, _) => Integer(number(0).floor()),
        (O::ShowReal, _) => Value::string(show_real(&number(0))),
        (O::ToDigits, [Integer(a)]) => {
            Value::string(if *a < IBig::ZERO { String::new() } else { a.to_string() })
        }
        (O::Concat, [Text(a), Text(b)]) => Value::string(format!("{a}{b}")),
        (O::Length, [Text(a)]) => Value::integer(a.chars().count()),
        (O::Substring, [Text(text), Integer(from), Integer(count)]) => {
            let count = usize::try_from(count.max(&IBig::ZERO)).unwrap_or(usize::MAX);
            let from = usize::try_from(from).unwrap_or(text.len());
            Value::string(text.chars().skip(from).take(count).collect::<String>())
        }
        (O::Find, [Text(text), Text(part)]) => text
            .find(&**part)
            .map_or(Value::integer(-1), |at| Value::integer(text[..at].chars().count())),
        (O::StartsWith, [Text(text), Text(part)]) => Boolean(text.starts_with(&**part)),
        (O::EndsWith, [Text(text), Text(part)]) => Boolean(text.ends_with(&**part)),
        (O::Matches(regex), [Text(text)]) => Boolean(regex.matcher.is_match(&**text)),
        (O::FromDigits, [Text(text)]) => {
            let digits = Some(text).filter(|text| text.bytes().all(|c| c.is_ascii_digit()));
            Integer(digits.and_then(|digits| digits.parse().ok()).unwrap_or(IBig::NEG_ONE))
        }
        (O::UpperCase, [Text(text)]) => Value::string(text.to_uppercase()),
        (O::LowerCase, [Text(text)]) => Value::string(text.to_lowercase()),
        _ => Value::INVALID,
    }
}
