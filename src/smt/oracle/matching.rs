//! The condition for an open output to be the one that was seen.

use dashu_ratio::RBig;
use indexmap::IndexMap;

use crate::symbolic::{Algebra, Output, Shape, Symbolic};
use crate::term::{Term, Terms};
use mbtgen_core::interpret::{self, Sent};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Domain, MessageOrder, Model, Operation, Value};

/// Writing a Real as binary64 changes it by less than this part.
const ROUNDING: f64 = 1e-15;
/// So many sets of messages are followed as the ones that came first.
const MOST_BEGINNINGS: usize = 10_000;

struct Matcher<'t> {
    terms: &'t Terms,
    algebra: Algebra<'t>,
    tolerance: f64,
}

/// What is in doubt matches anything. The ignored messages are missing from `seen` already.
/// There is no condition if the messages can be paired off in too many ways.
pub fn outputs(
    model: &Model,
    rules: &Rules,
    terms: &Terms,
    operation: &Operation,
    open: &Output,
    seen: &interpret::Output,
) -> Option<Term> {
    let matcher = Matcher { terms, algebra: Algebra::new(terms), tolerance: rules.tolerance };
    let is_ignored = |id| rules.ignored.contains(&id);
    let guards = open
        .messages
        .iter()
        .map(|sent| if is_ignored(sent.message) { Term::FALSE } else { sent.guard });
    let guards: Vec<_> = guards.collect();
    let order = rules.order(open.order.clone(), guards.len());
    let fits = |index: usize, seen: &Sent| {
        let sent = &open.messages[index];
        if sent.message != seen.message || sent.receiver.is_some() != seen.receiver.is_some() {
            return Term::FALSE;
        }
        let receiver = sent.receiver.iter().zip(seen.receiver);
        let receiver =
            receiver.map(|(open, id)| matcher.value(open, &Value::Object(id), &Domain::Unknown));
        let places =
            sent.arguments.iter().zip(&seen.arguments).zip(&model[sent.message].parameters);
        let arguments =
            places.map(|((open, seen), place)| matcher.value(open, seen, &place.domain));
        let parts = arguments.chain(receiver).zip(&sent.doubts);
        terms.all(parts.map(|(is_alike, doubt)| terms.or(is_alike, *doubt)))
    };
    let count = terms
        .equal(matcher.algebra.count(guards.iter().copied()), terms.integer(seen.messages.len()));
    let are_paired = match order.cuts.is_empty() {
        true => matcher.pairs_off(&guards, &order, &seen.messages, fits),
        false => matcher.arranges(&guards, &order, &seen.messages, fits)?,
    };
    let result = operation.result.as_ref().zip(seen.result.as_ref()).map(|(domain, seen)| {
        terms.or(matcher.value(&open.result, seen, domain), open.result_doubt)
    });
    Some(terms.or(terms.all([count, are_paired].into_iter().chain(result)), open.form_doubt))
}

/// That the model allows the reason that was given, or the lack of one.
pub fn reasons(
    model: &Model,
    rules: &Rules,
    terms: &Terms,
    refusal: &Output,
    given: Option<&Sent>,
) -> Term {
    let matcher = Matcher { terms, algebra: Algebra::new(terms), tolerance: rules.tolerance };
    let allows_any = terms.not(terms.any(refusal.messages.iter().map(|reason| reason.guard)));
    let fitting = refusal.messages.iter().filter_map(|reason| {
        let given = given.filter(|given| given.message == reason.message)?;
        let places =
            reason.arguments.iter().zip(&given.arguments).zip(&model[reason.message].parameters);
        let arguments =
            places.map(|((open, seen), place)| matcher.value(open, seen, &place.domain));
        Some(terms.all(arguments.chain([reason.guard])))
    });
    terms.any(fitting.chain([allows_any, refusal.doubt]))
}

/// By how much a Real may be off.
pub fn leeway(terms: &Terms, tolerance: f64, expected: Term) -> Term {
    let tolerance = RBig::simplest_from_f64(tolerance.max(ROUNDING)).unwrap_or_default();
    let one = terms.integer(1);
    let negated = terms.negate(expected);
    let size = terms.choose(terms.at_most(one, negated), negated, one);
    let size = terms.choose(terms.at_most(one, expected), expected, size);
    terms.multiply(size, terms.constant(Value::number(tolerance)))
}

impl Matcher<'_> {
    fn value(&self, open: &Symbolic, seen: &Value, domain: &Domain) -> Term {
        let terms = self.terms;
        let opened = self.algebra.open(open);
        let is_alike = match (&opened.shape, domain.bare()) {
            _ if *seen == Value::Null => return open.null(),
            (Shape::Scalar(expected), Domain::Real) => {
                let seen = terms.constant(seen.clone());
                let gap = leeway(terms, self.tolerance, *expected);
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
                let order = MessageOrder::any(if kind.is_ordered() { 0 } else { guards.len() });
                let fits =
                    |index: usize, seen: &Value| self.value(&list.items[index].1, seen, element);
                let size = terms.equal(self.algebra.size(list), terms.integer(seen.items().len()));
                let are_paired = self.pairs_off(&guards, &order, seen.items(), fits);
                terms.and(size, terms.or(list.goes_on, are_paired))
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
        order: &MessageOrder,
        seen: &[T],
        fits: impl Fn(usize, &T) -> Term,
    ) -> Term {
        let (terms, algebra) = (self.terms, &self.algebra);
        let mut conditions = Vec::new();
        let mut next = 0;
        let mut start = terms.integer(0);
        while next < guards.len() {
            let run = order.run_of(next);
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
            next = run.end;
            start = end;
        }
        terms.all(conditions)
    }

    /// The same for an order with cuts. Place by place, it keeps each set of messages that may have
    /// come so far, with the condition for that.
    fn arranges(
        &self,
        guards: &[Term],
        order: &MessageOrder,
        seen: &[Sent],
        fits: impl Fn(usize, &Sent) -> Term,
    ) -> Option<Term> {
        let terms = self.terms;
        let mut beginnings = IndexMap::from([(vec![false; guards.len()], Term::TRUE)]);
        for sent in seen {
            for (taken, so_far) in std::mem::take(&mut beginnings) {
                for index in (0..guards.len()).filter(|index| !taken[*index]) {
                    let passed = (0..index)
                        .filter(|earlier| !taken[*earlier] && order.must_precede(*earlier, index));
                    let is_due = terms.not(terms.any(passed.map(|earlier| guards[earlier])));
                    let is_next = terms.all([so_far, guards[index], is_due, fits(index, sent)]);
                    if is_next != Term::FALSE {
                        let mut longer = taken.clone();
                        longer[index] = true;
                        let known = beginnings.entry(longer).or_insert(Term::FALSE);
                        *known = terms.or(*known, is_next);
                    }
                }
            }
            if beginnings.len() > MOST_BEGINNINGS {
                return None;
            }
        }
        Some(terms.any(beginnings.into_values()))
    }
}
