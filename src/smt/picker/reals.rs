//! Picks Real inputs that a system with binary64 numbers takes as the model does.

use dashu_base::PowerOfTwo;
use dashu_int::IBig;
use dashu_ratio::RBig;

use super::{NamedInput, Picker, Used};
use crate::solver::{Answer, Path};
use crate::symbolic::Role;
use crate::term::{Node, Operator, Sort, Term};
use mbtgen_core::model::Value;

const MOST_PLACES: usize = 12;
/// So many decimal digits survive a round trip through binary64.
const DIGITS: usize = 15;
/// Twice the oracle's tolerance.
const CLEARANCE: (u8, u32) = (2, 1_000_000_000);
/// An input that lies on a border is a multiple of one in so many, which binary64 holds exactly.
const EXACT_STEPS: u32 = 1024;

impl Picker<'_, '_> {
    /// Narrows the path so that every Real is a short decimal, and clear of each inexact border.
    pub fn keep_reals_plain(
        &mut self,
        inputs: &[&NamedInput],
        borders: &[Term],
        path: &mut Path,
    ) -> Option<()> {
        // Z3 may work long to show that so few places are not enough, while one more is found at once.
        let failures = self.solver.failures();
        let found = self.hurried(|picker| picker.seek_plain_reals(inputs, borders, path, &[false]));
        let untried = if self.solver.failures() == failures { &[true][..] } else { &[false, true] };
        found.or_else(|| self.seek_plain_reals(inputs, borders, path, untried))
    }

    fn seek_plain_reals(
        &mut self,
        inputs: &[&NamedInput],
        borders: &[Term],
        path: &mut Path,
        trusting_literals: &[bool],
    ) -> Option<()> {
        let terms = self.terms;
        let leaves =
            inputs.iter().flat_map(|input| &input.leaves).filter(|leaf| leaf.role == Role::Real);
        let reals: Vec<Term> = leaves.map(|leaf| leaf.variable).collect();
        if reals.is_empty() {
            return Some(());
        }
        for &trusts_literals in trusting_literals {
            let parts = terms.parts(borders).into_iter();
            let clearances =
                Vec::from_iter(parts.map(|part| self.clearance(part, trusts_literals)));
            for places in 0..=MOST_PLACES {
                let mut trial = path.clone();
                let decimals: Vec<_> =
                    reals.iter().map(|real| self.as_decimal(&mut trial, *real, places).1).collect();
                let are_plain = terms.all(decimals.into_iter().chain(clearances.iter().copied()));
                if let Answer::Yes(_) = self.solver.assume(&mut trial, are_plain) {
                    *path = trial;
                    return Some(());
                }
            }
        }
        None
    }

    pub fn pick_real(&mut self, path: &mut Path, variable: Term, used: &Used) {
        for places in 0..=MOST_PLACES {
            let mut trial = path.clone();
            let (digits, is_decimal) = self.as_decimal(&mut trial, variable, places);
            if let Answer::Yes(_) = self.solver.assume(&mut trial, is_decimal) {
                let scale = RBig::from(IBig::from(10).pow(places));
                let scaled = |digits: &IBig| Value::number(RBig::from(digits.clone()) / &scale);
                self.pick_integer(&mut trial, digits, &|digits| used.contains(&scaled(digits)));
                let count = path.witness.len();
                path.witness.clone_from_slice(&trial.witness[..count]);
                return;
            }
        }
    }

    /// A variable for the digits of a number, and the condition that they are.
    fn as_decimal(&self, path: &mut Path, real: Term, places: usize) -> (Term, Term) {
        let terms = self.terms;
        let largest = IBig::from(10).pow(DIGITS) - 1u8;
        let digits = path.new_variable(terms, Sort::Integer, Some((-&largest, largest)));
        let scaled = terms.multiply(real, terms.integer(IBig::from(10).pow(places)));
        (digits, terms.equal(scaled, digits))
    }

    /// For a comparison or a rounding of Real inputs: that rounding errors cannot change it.
    ///
    /// An input that is compared straight with a literal is parsed to the same binary64 number, so
    /// that border may be trusted where nothing else will do.
    fn clearance(&self, part: Term, trusts_literals: bool) -> Term {
        let terms = self.terms;
        let mut reals = terms.variables(part).to_vec();
        reals.retain(|each| terms.sort(*each) == Sort::Real);
        let borders = match terms.node(part) {
            Node::Apply(Operator::AtMost | Operator::Equal, sides)
                if sides.iter().any(|side| terms.sort(*side) == Sort::Real) =>
            {
                vec![(sides[0], sides[1])]
            }
            Node::Apply(Operator::Floor, inner) => {
                vec![(inner[0], part), (inner[0], terms.add(part, terms.integer(1)))]
            }
            _ => Vec::new(),
        };
        if reals.is_empty() || borders.is_empty() {
            return Term::TRUE;
        }
        let is_inexact = |each: &Term| matches!(terms.as_constant(*each), Some(Value::Fraction(value)) if !value.denominator().is_power_of_two());
        let in_steps = |real: &Term| terms.multiply(*real, terms.integer(EXACT_STEPS));
        let are_exact = terms
            .all(reals.iter().map(|real| terms.equal(in_steps(real), terms.floor(in_steps(real)))));
        let is_exact =
            terms.and_not(are_exact, Term::of(terms.parts(&[part]).iter().any(is_inexact)));
        let margin =
            terms.constant(Value::number(RBig::from_parts(CLEARANCE.0.into(), CLEARANCE.1.into())));
        terms.all(borders.into_iter().map(|(a, b)| {
            let margins =
                [margin, terms.multiply(b, margin), terms.negate(terms.multiply(b, margin))];
            let exceeds = |gap: Term| terms.all(margins.map(|margin| terms.less(margin, gap)));
            let is_plain = trusts_literals
                && [a, b].iter().all(|side| !matches!(terms.node(*side), Node::Apply(..)));
            let is_on = terms.and(terms.equal(a, b), terms.or(is_exact, Term::of(is_plain)));
            terms.any([exceeds(terms.subtract(a, b)), exceeds(terms.subtract(b, a)), is_on])
        }))
    }
}
