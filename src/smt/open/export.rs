//! Writes terms as the expressions of a stored step.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::term::{self, Node, Operator, Term, Terms};
use mbtgen_core::model::{Name, Value};
use mbtgen_suite::open::{Definition, Expr, Function, Sort};

/// A term of more parts than these gets a name: if it stands twice, and in any case.
const REPEATED_SIZE: usize = 6;
const LARGEST_SIZE: usize = 40;

/// The names of one test.
#[derive(Clone, Default)]
pub struct Names {
    counts: FxHashMap<String, usize>,
    defined: FxHashMap<Term, Name>,
}

pub struct Exporter<'a> {
    pub terms: &'a Terms,
    pub definitions: Vec<Definition>,
    seen: &'a IndexMap<Term, Name>,
    names: &'a mut Names,
    uses: FxHashMap<Term, usize>,
}

pub fn is_possible(terms: &Terms, term: Term) -> bool {
    let shows_real = |part: &Term| terms.operands_of(*part, &Operator::ShowReal).is_some();
    !terms.reads_strings(term) || !terms.parts(&[term]).iter().any(shows_real)
}

impl Names {
    /// It is ASCII and ends in a digit, so it is no keyword of any language.
    pub fn fresh(&mut self, words: &str) -> Name {
        let stem: String = words.chars().filter(|c| c.is_ascii_alphabetic() || *c == '_').collect();
        let stem = Some(stem.trim_matches('_')).filter(|stem| !stem.is_empty()).unwrap_or("value");
        let count = self.counts.entry(stem.to_owned()).or_default();
        *count += 1;
        format!("{stem}{count}").into()
    }
}

impl<'a> Exporter<'a> {
    pub fn new(terms: &'a Terms, seen: &'a IndexMap<Term, Name>, names: &'a mut Names) -> Self {
        Self { terms, definitions: Vec::new(), seen, names, uses: FxHashMap::default() }
    }

    /// There is none if it always holds.
    pub fn condition(&mut self, term: Term) -> Option<Expr> {
        (term != Term::TRUE).then(|| self.expression(term, Sort::Boolean))
    }

    pub fn expression(&mut self, term: Term, sort: Sort) -> Expr {
        self.uses.clear();
        for part in self.terms.parts(&[term]) {
            if let Node::Apply(_, operands) = self.terms.node(part) {
                operands.iter().for_each(|each| *self.uses.entry(*each).or_default() += 1);
            }
        }
        self.of_sort(term, sort)
    }

    fn sort(&self, term: Term) -> Sort {
        match self.terms.sort(term) {
            term::Sort::Boolean => Sort::Boolean,
            term::Sort::Integer => Sort::Integer,
            term::Sort::Real => Sort::Real,
            term::Sort::String => Sort::String,
        }
    }

    fn of_sort(&mut self, term: Term, sort: Sort) -> Expr {
        let expr = self.named_if_large(term);
        if self.sort(term) == sort { expr } else { Expr::Apply(Function::Real, vec![expr]) }
    }

    fn named_if_large(&mut self, term: Term) -> Expr {
        if let Some(name) = self.seen.get(&term).or(self.names.defined.get(&term)) {
            return Expr::Variable(name.clone());
        }
        let value = self.spelt_out(term);
        let is_repeated = self.uses.get(&term).is_some_and(|uses| *uses > 1);
        if size(&value) <= if is_repeated { REPEATED_SIZE } else { LARGEST_SIZE } {
            return value;
        }
        let name = self.names.fresh("term");
        let sort = self.sort(term);
        self.names.defined.insert(term, name.clone());
        self.definitions.push(Definition { name: name.clone(), sort, value });
        Expr::Variable(name)
    }

    fn spelt_out(&mut self, term: Term) -> Expr {
        use {Function as F, Operator as O};
        let terms = self.terms;
        let (operator, operands) = match terms.node(term) {
            Node::Apply(operator, operands) => (operator, &operands[..]),
            Node::Constant(Value::Integer(value)) => return Expr::Integer(value.clone()),
            Node::Constant(Value::String(text)) => return Expr::String(text.clone()),
            Node::Constant(Value::Fraction(value)) => {
                let parts = [value.numerator().clone(), value.denominator().clone().into()];
                return self.alike(F::Divide, &parts.map(|part| terms.integer(part)));
            }
            Node::Constant(_) | Node::Variable(_) => return Expr::Boolean(term == Term::TRUE),
        };
        let negated = |term: Term| match (terms.node(term), terms.negate(term)) {
            (Node::Constant(value), opposite) if value.compare(&Value::integer(0))?.is_lt() => {
                Some(opposite)
            }
            (Node::Apply(O::Multiply, factors), _) if factors[1] == terms.integer(-1) => {
                Some(factors[0])
            }
            _ => None,
        };
        let function = match (operator, operands) {
            (O::Not, &[inner]) => match terms.node(inner) {
                _ if self.names.defined.contains_key(&inner) => F::Not,
                Node::Apply(O::Equal, sides) => return self.alike(F::Differs, sides),
                Node::Apply(O::AtMost, sides) => return self.alike(F::Less, &[sides[1], sides[0]]),
                Node::Apply(O::And, all) if self.uses.get(&inner) <= Some(&1) => {
                    return self
                        .alike(F::Or, &Vec::from_iter(all.iter().map(|each| terms.not(*each))));
                }
                _ => F::Not,
            },
            (O::If, &[condition, then, otherwise]) => {
                let sort = self.sort(term);
                let parts = [(condition, Sort::Boolean), (then, sort), (otherwise, sort)];
                let parts = parts.map(|(part, sort)| self.of_sort(part, sort));
                return Expr::Apply(F::If, parts.into());
            }
            (O::Add, &[a, b] | &[b, a]) if let Some(b) = negated(b) => {
                return self.alike(F::Subtract, &[a, b]);
            }
            (O::Add, _) => return self.alike(F::Add, operands),
            (O::Equal, _) => return self.alike(F::Equal, operands),
            (O::AtMost, _) => return self.alike(F::AtMost, operands),
            (O::Multiply, _) => return self.alike(F::Multiply, operands),
            (O::Divide, _) => return self.alike(F::Divide, operands),
            (O::Matches(regex), &[text]) => {
                let operands = vec![self.named_if_large(text), Expr::String(regex.source.clone())];
                return Expr::Apply(F::Matches, operands);
            }
            (O::And, _) => F::And,
            (O::Quotient, _) => F::Div,
            (O::Floor, _) => F::Floor,
            (O::Concat, _) => F::Concat,
            (O::Length, _) => F::Size,
            (O::Substring, _) => F::Substring,
            (O::Find, _) => F::Find,
            (O::StartsWith, _) => F::StartsWith,
            (O::EndsWith, _) => F::EndsWith,
            (O::FromDigits, _) => F::FromDigits,
            (O::ToDigits, _) => F::ToDigits,
            (O::UpperCase, _) => F::ToUpperCase,
            (O::LowerCase, _) => F::ToLowerCase,
            // `is_possible` rules these out.
            (O::ShowReal | O::Not | O::If | O::Matches(_), _) => return Expr::String("".into()),
        };
        Expr::Apply(function, operands.iter().map(|each| self.named_if_large(*each)).collect())
    }

    /// The operands get one sort.
    fn alike(&mut self, function: Function, operands: &[Term]) -> Expr {
        let is_real = function == Function::Divide
            || operands.iter().any(|each| self.sort(*each) == Sort::Real);
        let sort = if is_real { Sort::Real } else { self.sort(operands[0]) };
        Expr::Apply(function, operands.iter().map(|each| self.of_sort(*each, sort)).collect())
    }
}

fn size(expr: &Expr) -> usize {
    let Expr::Apply(_, operands) = expr else { return 1 };
    1 + operands.iter().map(size).sum::<usize>()
}
