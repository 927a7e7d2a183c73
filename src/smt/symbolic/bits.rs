//! Bits and bytes, in the arithmetic and the strings that the solver has.

use dashu_base::BitTest;
use dashu_int::IBig;

use super::{Executor, Shape, Stopped, Symbolic};
use crate::term::{Operator, Term};

/// Two open numbers are taken apart into the fewest of these many bits that hold them.
const WIDTHS: [usize; 4] = [8, 16, 32, 64];
/// An open exponent is followed up to this one.
const MOST_EXPONENT: usize = 128;
const PRINTABLE: std::ops::RangeInclusive<u8> = b' '..=b'~';

impl Executor<'_> {
    pub(super) fn bit_and(&mut self, a: Term, b: Term) -> Symbolic {
        let terms = self.terms;
        let is_negative = terms.any([a, b].map(|each| terms.less(each, terms.integer(0))));
        let mask = |term| terms.as_constant(term)?.as_integer().cloned();
        let value = match (mask(a), mask(b)) {
            (Some(mask), _) => self.masked(b, &mask),
            (_, Some(mask)) => self.masked(a, &mask),
            (None, None) => {
                // Above the bits of the smaller one, the result has none.
                let is_past =
                    |width| terms.all([a, b].map(|each| terms.at_most(self.power(width), each)));
                let past = WIDTHS.map(is_past);
                let width = (0..WIDTHS.len()).find(|place| !self.may_reach(past[*place]));
                if width.is_none() {
                    self.cut(past[WIDTHS.len() - 1]);
                }
                let both = (0..WIDTHS[width.unwrap_or(WIDTHS.len() - 1)]).map(|bit| {
                    let is_set =
                        |each| terms.equal(self.bits(each, bit..bit + 1), terms.integer(1));
                    terms.choose(terms.and(is_set(a), is_set(b)), self.power(bit), terms.integer(0))
                });
                self.algebra.sum(both)
            }
        };
        self.algebra.value(is_negative, Term::FALSE, Shape::Scalar(value))
    }

    /// Each run of ones in the mask keeps a field of the number.
    fn masked(&self, number: Term, mask: &IBig) -> Term {
        let ones = Vec::from_iter((0..mask.bit_len()).filter(|bit| mask.bit(*bit)));
        self.algebra.sum(ones.chunk_by(|a, b| a + 1 == *b).map(|run| {
            let field = self.bits(number, run[0]..run[0] + run.len());
            self.terms.multiply(field, self.power(run[0]))
        }))
    }

    /// The number that these bits make by themselves.
    fn bits(&self, number: Term, range: std::ops::Range<usize>) -> Term {
        let terms = self.terms;
        let from = |bit| terms.apply(&Operator::Quotient, &[number, self.power(bit)]);
        terms.subtract(from(range.start), terms.multiply(from(range.end), self.power(range.len())))
    }

    fn power(&self, exponent: usize) -> Term {
        self.terms.integer(IBig::ONE << exponent)
    }

    pub(super) fn power_of_two(&mut self, exponent: Term) -> Symbolic {
        let terms = self.terms;
        let is_past = |most: usize| terms.less(terms.integer(most), exponent);
        let most = WIDTHS.into_iter().find(|most| !self.may_reach(is_past(*most)));
        if most.is_none() {
            self.cut(is_past(MOST_EXPONENT));
        }
        let value = (1..=most.unwrap_or(MOST_EXPONENT)).fold(terms.integer(1), |rest, each| {
            terms.choose(terms.equal(exponent, terms.integer(each)), self.power(each), rest)
        });
        self.algebra.value(
            terms.less(exponent, terms.integer(0)),
            Term::FALSE,
            Shape::Scalar(value),
        )
    }

    /// A text that is not printable ASCII lies past the bounds.
    pub(super) fn utf8(&mut self, text: Term) -> Stopped<Symbolic> {
        let terms = self.terms;
        let printable = String::from_iter(PRINTABLE.map(char::from));
        let pattern = mbtgen_core::model::Regex::new("[ -~]*").expect("it is a pattern");
        self.cut(terms.not(terms.apply(&Operator::Matches(pattern.into()), &[text])));
        self.unrolled(terms.length(text), |offset| {
            let character = terms.apply(&Operator::Substring, &[text, offset, terms.integer(1)]);
            let place = terms.apply(&Operator::Find, &[terms.string(&printable), character]);
            terms.add(place, terms.integer(*PRINTABLE.start()))
        })
    }
}
