//! The condition for an open output to be the one that was seen.

use std::ops::Range;

use dashu_ratio::RBig;

use crate::interpret::{self, Sent};
use crate::model::hypothesis::Oracle as Rules;
use crate::model::{Domain, Model, Operation, Value};
use crate::symbolic::{Algebra, Output, Shape, Symbolic};
use crate::term::{Term, Terms};

/// Writing a Real as binary64 changes it by less than this part.
const ROUNDING: f64 = 1e-15;

struct Matcher<'t> {
    terms: &'t Terms,
    algebra: Algebra<'t>,
    tolerance: f64,
}

/// The ignored messages are missing from `seen` already.
pub fn outputs(
    model: &Model,
    rules: &Rules,
    terms: &Terms,
    operation: &Operation,
    open: &Output,
    seen: &interpret::Output,
) -> Term {
    let matcher = Matcher { terms, algebra: Algebra::new(terms), tolerance: rules.tolerance };
    let guards = open
        .messages
        .iter()
        .map(|sent| if rules.ignored.contains(&sent.message) { Term::FALSE } else { sent.guard });
    let guards: Vec<_> = guards.collect();
    let runs = &rules.runs(open.any_order.iter().cloned(), guards.len());
    let fits = |index: usize, seen: &Sent| {
        let sent = &open.messages[index];
        if sent.message != seen.message {
            return Term::FALSE;
        }
        let receiver = match (&sent.receiver, seen.receiver) {
            (Some(open), Some(id)) => matcher.value(open, &Value::Object(id), &Domain::Unknown),
            (open, seen) => Term::of(open.is_none() && seen.is_none()),
        };
        let places =
            sent.arguments.iter().zip(&seen.arguments).zip(&model[sent.message].parameters);
        let arguments =
            places.map(|((open, seen), place)| matcher.value(open, seen, &place.domain));
        terms.all(arguments.chain([receiver]))
    };
    let count = terms
        .equal(matcher.algebra.count(guards.iter().copied()), terms.integer(seen.messages.len()));
    let result = operation.result.as_ref().zip(seen.result.as_ref());
    let result = result.map(|(domain, seen)| matcher.value(&open.result, seen, domain));
    terms.all(
        [count, matcher.pairs_off(&guards, runs, &seen.messages, fits)].into_iter().chain(result),
    )
}

/// By how much a Real may be off.
pub fn leeway(terms: &Terms, tolerance: f64, expected: Term) -> Term {
    let tolerance = RBig::simplest_from_f64(tolerance.max(ROUNDING)).unwrap_or_default();
    let (one, negated) = (terms.integer(1), terms.negate(expected));
    let size = terms.choose(terms.at_most(one, negated), negated, one);
    let size = terms.choose(terms.at_most(one, expected), expected, size);
    terms.multiply(size, terms.constant(Value::number(tolerance)))
}

impl Matcher<'_> {
    fn value(&self, open: &Symbolic, seen: &Value, domain: &Domain) -> Term {
        let (terms, opened) = (self.terms, self.algebra.open(open));
        let is_alike = match (&opened.shape, domain.bare()) {
            _ if *seen == Value::Null => return open.null(),
            (Shape::Scalar(expected), Domain::Real) => {
                let (seen, gap) =
                    (terms.constant(seen.clone()), leeway(terms, self.tolerance, *expected));
                terms.between(terms.subtract(*expected, gap), seen, terms.add(*expected, gap))
            }
            (Shape::Tuple(_), Domain::Tuple(fields)) => {
                terms.all(fields.iter().map(|(name, domain)| {
                    let seen = seen.field(name).unwrap_or(&Value::Null);
                    self.value(&self.algebra.field(open, name), seen, domain)
                }))
            }
            (Shape::List(list), Domain::Collection(kind, element)) => {
                let guards: Vec<_> = list.items.iter().map(|item| item.0).collect();
                let runs = Vec::from_iter((!kind.is_ordered()).then_some(0..guards.len()));
                let fits =
                    |index: usize, seen: &Value| self.value(&list.items[index].1, seen, element);
                let size = terms.equal(self.algebra.size(list), terms.integer(seen.items().len()));
                terms.and(
                    size,
                    terms.or(list.goes_on, self.pairs_off(&guards, &runs, seen.items(), fits)),
                )
            }
            _ => Algebra::new(terms).equal(open, &Symbolic::Known(seen.clone())),
        };
        terms.and_not(is_alike, open.null())
    }

    /// That the elements whose guards hold are those seen, given that they are as many. Within a
    /// run, each must have partners enough, which is exact unless Reals are near one another.
    fn pairs_off<T: PartialEq>(
        &self,
        guards: &[Term],
        runs: &[Range<usize>],
        seen: &[T],
        fits: impl Fn(usize, &T) -> Term,
    ) -> Term {
        let (terms, algebra) = (self.terms, &self.algebra);
        let (mut conditions, mut next, mut start) = (Vec::new(), 0, terms.integer(0));
        while next < guards.len() {
            let run =
                runs.iter().find(|run| run.contains(&next)).cloned().unwrap_or(next..next + 1);
            let end = terms.add(start, algebra.count(guards[run.clone()].iter().copied()));
            let is_inside = |place: usize| {
                let place = terms.integer(place);
                terms.and(terms.at_most(start, place), terms.less(place, end))
            };
            for (place, item) in
                seen.iter().enumerate().filter(|each| is_inside(each.0) != Term::FALSE)
            {
                let partners = run.clone().map(|index| terms.and(guards[index], fits(index, item)));
                let copies: Vec<_> =
                    (0..=place).filter(|other| run.len() > 1 && seen[*other] == *item).collect();
                let has_partners = match copies.len() {
                    0 | 1 => terms.any(partners),
                    _ => terms.at_most(
                        algebra.count(copies.into_iter().map(is_inside)),
                        algebra.count(partners),
                    ),
                };
                conditions.push(terms.or(terms.not(is_inside(place)), has_partners));
            }
            (next, start) = (run.end, end);
        }
        terms.all(conditions)
    }
}
