//! Decides questions with products of unknowns, on which Z3 mostly works long and then gives up.
//!
//! With values for enough of the factors, a question is linear. Any such values may give a "yes", and
//! all values of one factor together give a "no".

use dashu_int::IBig;

use super::{Answer, Solver};
use crate::term::{Node, Operator, Term, Terms, Variable};
use mbtgen_core::model::Value;

const MOST_CASES: u8 = 128;
/// So many values are tried of a factor that has more than `MOST_CASES`.
const SOME_CASES: u8 = 32;

impl Solver<'_> {
    pub(super) fn check_with_products(&mut self, facts: &[Term], witness: &[Value]) -> Answer {
        let quickly = self.hurried(|solver| match solver.engine.check(facts) {
            Answer::Unknown => match solver.check_with_factors_fixed(facts, witness) {
                Some(answer) => answer,
                None => solver.check_by_cases(facts, witness),
            },
            decided => decided,
        });
        match quickly {
            Answer::Unknown if !self.is_hurried && !self.is_spent() => self.engine.check(facts),
            answer => answer,
        }
    }

    /// Keeps the narrowest factors as the witness has them, or else the widest.
    fn check_with_factors_fixed(&mut self, facts: &[Term], witness: &[Value]) -> Option<Answer> {
        let terms = self.terms;
        for takes_narrowest in [true, false] {
            let (mut linear, mut fixed) = (facts.to_vec(), Vec::new());
            while let factors @ [_, ..] = &factors_by_width(terms, &linear)[..] {
                let (factor, variable) =
                    factors[if takes_narrowest { 0 } else { factors.len() - 1 }];
                let value = witness[variable.ordinal].clone();
                terms.replace(&mut linear, factor, terms.constant(value.clone()));
                fixed.push((variable.ordinal, value));
            }
            if let Answer::Yes(rest) = self.engine.check(&linear) {
                return Some(Answer::Yes(rest.iter().cloned().chain(fixed).collect()));
            }
        }
        None
    }

    fn check_by_cases(&mut self, facts: &[Term], witness: &[Value]) -> Answer {
        let terms = self.terms;
        let Some(&(factor, Variable { ordinal, range: Some((low, high)), .. })) =
            factors_by_width(terms, facts).first()
        else {
            return Answer::Unknown;
        };
        let are_all = high - low < IBig::from(MOST_CASES);
        let (first, count) = match are_all {
            true => (low.clone(), MOST_CASES),
            false => (IBig::ONE.clamp(low.clone(), high.clone()), SOME_CASES),
        };
        let cases = (0..count).map(|offset| &first + offset).take_while(|case| case <= high);
        for value in cases.map(Value::Integer) {
            let mut case = facts.to_vec();
            terms.replace(&mut case, factor, terms.constant(value.clone()));
            let answer = match self.engine.check(&case) {
                Answer::Unknown => self.check_with_factors_fixed(&case, witness),
                decided => Some(decided),
            };
            match answer {
                Some(Answer::Yes(rest)) => {
                    return Answer::Yes(rest.iter().cloned().chain([(*ordinal, value)]).collect());
                }
                Some(Answer::No) if !self.is_spent() => {}
                _ => return Answer::Unknown,
            }
        }
        if are_all { Answer::No } else { Answer::Unknown }
    }
}

pub fn has_products(terms: &Terms, facts: &[Term]) -> bool {
    terms.parts(facts).into_iter().any(|part| is_product(terms, part))
}

fn is_product(terms: &Terms, part: Term) -> bool {
    let is_open = |operand: &Term| terms.as_constant(*operand).is_none();
    match terms.node(part) {
        Node::Apply(Operator::Multiply, operands) => operands.iter().all(is_open),
        Node::Apply(Operator::Divide | Operator::Quotient, operands) => is_open(&operands[1]),
        _ => false,
    }
}

/// The variables in products of unknowns. Those with the fewest values come first, and those with no
/// range last.
fn factors_by_width<'t>(terms: &'t Terms, facts: &[Term]) -> Vec<(Term, &'t Variable)> {
    let products = terms.parts(facts).into_iter().filter(|part| is_product(terms, *part));
    let factors = products.flat_map(|product| terms.variables(product));
    let mut factors =
        Vec::from_iter(factors.filter_map(|each| Some((*each, terms.as_variable(*each)?))));
    factors.sort_by_cached_key(|(_, variable)| {
        let width = variable.range.as_ref().map(|(low, high)| high - low);
        (width.is_none(), width, variable.ordinal)
    });
    factors
}
