//! Quantifier elimination by virtual substitution: removes variables from a condition, so that it says
//! whether some values of them would meet it.
//!
//! A variable is replaced by each of a few points: those on and next to the borders that it is
//! compared with. Where those may not be enough, the facts about it are dropped, which allows more.

use dashu_int::IBig;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use crate::oracle::leeway;
use crate::term::{Node, Operator, Sort, Term, Terms};

/// A variable that lies between two numbers this near is tried with each value.
const MOST_VALUES: usize = 64;
const MOST_PARTS: usize = 2_000;

/// The condition with the facts that bear on it, over the kept variables alone. Says if it is exact.
pub fn project(
    terms: &Terms,
    facts: &[Term],
    condition: Term,
    is_kept: &dyn Fn(Term) -> bool,
) -> (Term, bool) {
    let mut all = IndexSet::<Term>::from_iter(conjuncts(terms, condition));
    let (mut hidden, mut next) = (IndexSet::<Term>::new(), 0);
    while let Some(fact) = all.get_index(next).copied() {
        for variable in terms.variables(fact).iter().filter(|each| !is_kept(**each)) {
            if hidden.insert(*variable) {
                let about = facts.iter().filter(|fact| terms.mentions(**fact, *variable));
                all.extend(about.flat_map(|fact| conjuncts(terms, *fact)));
            }
        }
        next += 1;
    }
    let mut all = Vec::from_iter(all);
    let mut is_exact = true;
    while !hidden.is_empty() {
        // Few points keep the result small, and often leave the other variables fewer.
        let options = hidden.iter().map(|variable| {
            let about =
                Vec::from_iter(all.iter().copied().filter(|fact| terms.mentions(*fact, *variable)));
            let (points, are_enough) = points(terms, &about, *variable);
            (*variable, about, points, are_enough)
        });
        let best = options.min_by_key(|(_, _, points, are_enough)| (!are_enough, points.len()));
        let Some((variable, about, points, are_enough)) = best else { break };
        hidden.shift_remove(&variable);
        all.retain(|fact| !terms.mentions(*fact, variable));
        if !are_enough {
            is_exact &= about.is_empty();
            continue;
        }
        let any = terms.any(points.iter().map(|point| {
            let mut case = about.clone();
            terms.replace(&mut case, variable, *point);
            terms.all(case)
        }));
        if terms.parts(&[any]).len() <= MOST_PARTS {
            all.extend(conjuncts(terms, any));
        } else {
            is_exact &= about.is_empty();
        }
    }
    let count = all.len();
    all.retain(|fact| super::export::is_possible(terms, *fact));
    is_exact &= all.len() == count;
    (terms.all(all), is_exact)
}

/// However deep they are nested.
pub fn conjuncts(terms: &Terms, condition: Term) -> Vec<Term> {
    match terms.operands_of(condition, &Operator::And) {
        Some(operands) => operands.iter().flat_map(|each| conjuncts(terms, *each)).collect(),
        None => Vec::from_iter(Some(condition).filter(|each| *each != Term::TRUE)),
    }
}

/// Values for the variable, and whether one of them meets the facts if any value does.
pub fn points(terms: &Terms, facts: &[Term], variable: Term) -> (Vec<Term>, bool) {
    let sort = terms.sort(variable);
    if let Some(only) = facts.iter().find_map(|fact| solved(terms, *fact, variable)) {
        return (vec![only], true);
    }
    if let Some(few) = facts.iter().find_map(|fact| read_back(terms, *fact, variable)) {
        return (few, true);
    }
    if sort == Sort::Boolean {
        return (vec![Term::TRUE, Term::FALSE], true);
    }
    let (borders, are_all) = borders(terms, facts, variable);
    let mut points = IndexSet::<Term>::from_iter(borders.iter().copied());
    match sort {
        Sort::String => {
            let concat = |a, b: &Term| terms.apply(&Operator::Concat, &[a, *b]);
            points.insert(borders.iter().fold(terms.string("x"), concat));
        }
        _ => {
            let steps = [-1, 1].map(|step| terms.integer(step));
            points.extend(
                borders.iter().flat_map(|border| steps.map(|step| terms.add(*border, step))),
            );
            if borders.is_empty() {
                points.insert(terms.integer(0));
            }
        }
    }
    if sort == Sort::Real {
        for (at, a) in borders.iter().enumerate() {
            for b in &borders[..at] {
                points
                    .insert(terms.apply(&Operator::Divide, &[terms.add(*a, *b), terms.integer(2)]));
            }
        }
    }
    match few_values(terms, facts, variable) {
        Some(values) if !are_all || values.len() <= points.len() => (values, true),
        _ => (points.into_iter().collect(), are_all),
    }
}

/// The values at which some comparison turns, and whether the variable matters in no other way.
pub fn borders(terms: &Terms, facts: &[Term], variable: Term) -> (Vec<Term>, bool) {
    let (mut borders, mut are_all) = (Vec::new(), true);
    let parts = terms.parts(facts);
    let carriers = Carriers::among(terms, &parts, variable);
    for part in parts {
        let Node::Apply(operator, operands) = terms.node(part) else { continue };
        let is_free = |term: &Term| !carriers.terms.contains(term);
        if terms.sort(operands[0]) == Sort::Boolean
            || terms.sort(part) != Sort::Boolean
            || operands.iter().all(is_free)
        {
            continue;
        }
        are_all &= *operator == Operator::Equal
            || *operator == Operator::AtMost && terms.sort(operands[0]) != Sort::String;
        match operands[..] {
            [side, other] | [other, side] if is_free(&other) => {
                are_all &= roots(terms, &carriers, side, other, &mut borders)
            }
            _ => are_all = false,
        }
    }
    let is_usable = |border: &Term| {
        !terms.mentions(*border, variable)
            && (terms.sort(*border) == terms.sort(variable)
                || terms.sort(variable) == Sort::Real && terms.sort(*border) == Sort::Integer)
    };
    are_all &= borders.iter().all(is_usable);
    let usable = IndexSet::<Term>::from_iter(borders.into_iter().filter(is_usable));
    (usable.into_iter().collect(), are_all)
}

/// A variable, and the terms of whose value it is part, rather than only of the conditions in them.
struct Carriers {
    variable: Term,
    terms: FxHashSet<Term>,
}

impl Carriers {
    /// `parts` has all parts of each of its terms.
    fn among(terms: &Terms, parts: &[Term], variable: Term) -> Self {
        let mut mentions =
            Vec::from_iter(parts.iter().copied().filter(|part| terms.mentions(*part, variable)));
        // A term is made after its operands.
        mentions.sort_unstable();
        let mut carriers = FxHashSet::from_iter([variable]);
        for part in mentions {
            if let Node::Apply(operator, operands) = terms.node(part)
                && operands[usize::from(*operator == Operator::If)..]
                    .iter()
                    .any(|each| carriers.contains(each))
            {
                carriers.insert(part);
            }
        }
        Self { variable, terms: carriers }
    }
}

/// Adds the values of the variable at which `side` comes to `other`. Says whether those are all.
fn roots(
    terms: &Terms,
    carriers: &Carriers,
    side: Term,
    other: Term,
    found: &mut Vec<Term>,
) -> bool {
    let is_free = |term: Term| !carriers.terms.contains(&term);
    let Node::Apply(operator, operands) = terms.node(side) else {
        if side == carriers.variable {
            found.push(other);
        }
        return true;
    };
    if is_free(side) || found.len() > MOST_PARTS {
        return is_free(side);
    }
    let mut inner = |side, other| roots(terms, carriers, side, other, found);
    let substring = |from, count| terms.apply(&Operator::Substring, &[other, from, count]);
    let rest = |known| terms.subtract(terms.length(other), terms.length(known));
    match (operator, &operands[..]) {
        (Operator::If, &[_, then, otherwise]) => inner(then, other) & inner(otherwise, other),
        (Operator::Add, &[a, b] | &[b, a]) if is_free(b) => inner(a, terms.subtract(other, b)),
        (Operator::Multiply, &[a, b]) if b == terms.integer(-1) => inner(a, terms.negate(other)),
        (Operator::Multiply, &[a, b]) if terms.as_constant(b).is_some() => {
            let is_whole = [side, other].iter().all(|each| terms.sort(*each) == Sort::Integer);
            let divide = if is_whole { Operator::Quotient } else { Operator::Divide };
            inner(a, terms.apply(&divide, &[other, b]))
        }
        // These are worth trying, but other values may matter too.
        (Operator::Concat, &[a, b]) if is_free(a) => {
            inner(b, substring(terms.length(a), rest(a))) & false
        }
        (Operator::Concat, &[a, b]) if is_free(b) => {
            inner(a, substring(terms.integer(0), rest(b))) & false
        }
        (Operator::ToDigits, &[a]) => {
            inner(a, terms.apply(&Operator::FromDigits, &[other])) & false
        }
        _ => false,
    }
}

/// The only value that the fact can leave the variable.
fn solved(terms: &Terms, fact: Term, variable: Term) -> Option<Term> {
    let sides = terms.operands_of(fact, &Operator::Equal)?;
    let at = sides.iter().position(|side| !terms.mentions(*side, variable))?;
    let side = sides[1 - at];
    let mut found = Vec::new();
    let parts = terms.parts(&[side]);
    let is_plain = parts.iter().all(|part| {
        !terms.mentions(*part, variable) || terms.operands_of(*part, &Operator::If).is_none()
    });
    let is_exact = is_plain
        && roots(terms, &Carriers::among(terms, &parts, variable), side, sides[at], &mut found);
    let suits =
        |only: &Term| terms.sort(variable) != Sort::Integer || terms.sort(*only) == Sort::Integer;
    found.pop().filter(|only| is_exact && suits(only))
}

/// The only values that are left if the fact says which text the variable was written into.
/// From `'T-' + n.toString() = seen`, they are the number in `seen` and its negation.
fn read_back(terms: &Terms, fact: Term, variable: Term) -> Option<Vec<Term>> {
    let sides = terms.operands_of(fact, &Operator::Equal)?;
    let at = sides.iter().position(|side| !terms.mentions(*side, variable))?;
    let text = sides[1 - at];
    let mut found = Vec::new();
    if terms.sort(text) != Sort::String || !is_one_to_one(terms, text, variable) {
        return None;
    }
    let carriers = Carriers::among(terms, &terms.parts(&[text]), variable);
    roots(terms, &carriers, text, sides[at], &mut found);
    let is_usable = |point: &Term| {
        !terms.mentions(*point, variable) && terms.sort(*point) == terms.sort(variable)
    };
    (found.len() <= MOST_VALUES && found.iter().all(is_usable)).then_some(found)
}

/// Whether no branch of the term has one value for two values of the variable.
fn is_one_to_one(terms: &Terms, term: Term, variable: Term) -> bool {
    let Node::Apply(operator, operands) = terms.node(term) else { return term == variable };
    let holds = |part: Term| is_one_to_one(terms, part, variable);
    let is_fixed = |part: Term| !terms.mentions(part, variable);
    match (operator, &operands[..]) {
        (Operator::If, &[_, then, otherwise]) => holds(then) && holds(otherwise),
        (Operator::Add | Operator::Concat, &[a, b] | &[b, a]) if is_fixed(b) => holds(a),
        (Operator::Multiply, &[a, b]) => b == terms.integer(-1) && holds(a),
        // `toString` takes the sign off first.
        (Operator::ToDigits, &[a]) => holds(a),
        _ => false,
    }
}

fn few_values(terms: &Terms, facts: &[Term], variable: Term) -> Option<Vec<Term>> {
    if terms.sort(variable) != Sort::Integer {
        return None;
    }
    let (mut lows, mut highs) = (Vec::<IBig>::new(), Vec::<IBig>::new());
    for fact in facts {
        let denied = terms.operands_of(*fact, &Operator::Not).map(|inner| inner[0]);
        let Some(sides) = terms.operands_of(denied.unwrap_or(*fact), &Operator::AtMost) else {
            continue;
        };
        let number = |at: usize| {
            let number = terms.as_constant(sides[at])?.as_integer()?;
            (sides[1 - at] == variable).then_some(number)
        };
        if denied.is_some() {
            lows.extend(number(1).map(|low| low + 1u8));
            highs.extend(number(0).map(|high| high - 1u8));
        } else {
            lows.extend(number(0).cloned());
            highs.extend(number(1).cloned());
        }
    }
    let low = lows.into_iter().max()?;
    let high = highs.into_iter().min()?;
    let count = usize::try_from((&high - &low + 1u8).max(IBig::ZERO))
        .ok()
        .filter(|count| *count <= MOST_VALUES)?;
    Some((0..count).map(|offset| terms.integer(&low + offset)).collect())
}

/// The condition, but met too by Reals that miss it by no more than the tolerance.
pub fn with_leeway(terms: &Terms, condition: Term, tolerance: f64) -> Term {
    fn widened(terms: &Terms, term: Term, tolerance: f64, is_wanted: bool) -> Term {
        let Node::Apply(operator, operands) = terms.node(term) else { return term };
        let has_reals = terms.variables(term).iter().any(|each| terms.sort(*each) == Sort::Real);
        let slack = |b: Term| {
            let gap = leeway(terms, tolerance, b);
            if is_wanted { gap } else { terms.negate(gap) }
        };
        match (operator, &operands[..]) {
            _ if !has_reals => term,
            (Operator::Not, &[inner]) => terms.not(widened(terms, inner, tolerance, !is_wanted)),
            (Operator::And, all) => {
                terms.all(all.iter().map(|each| widened(terms, *each, tolerance, is_wanted)))
            }
            (_, &[a, b]) if terms.sort(a) != Sort::Real && terms.sort(b) != Sort::Real => term,
            (Operator::AtMost, &[a, b]) => {
                let size = if terms.as_constant(a).is_some() { a } else { b };
                terms.at_most(a, terms.add(b, slack(size)))
            }
            (Operator::Equal, _) if !is_wanted => Term::FALSE,
            (Operator::Equal, &[a, b]) => {
                terms.between(terms.subtract(b, slack(b)), a, terms.add(b, slack(b)))
            }
            _ => term,
        }
    }
    widened(terms, condition, tolerance, true)
}
