//! Solves for strings without Z3's theory of them: a length is a number, and the text is made afterwards.
//!
//! The quick solver takes each test of a string for an unknown function, of which a few lemmas are given.
//! Its model is a sketch, such as "`s` has 1,000 characters, matches `[a-z]+` and is not `t`". The strings
//! are then spelt to fit it, and the facts are evaluated on them.

use std::cmp::Ordering;
use std::sync::Arc;

use dashu_int::IBig;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::term::{Node, Operator, Sort, Term, Terms};
use mbtgen_core::model::Value;
use mbtgen_core::regex::lengths;
use mbtgen_core::spelling::{Automaton, spell};

const SHORT: usize = 40;
const LONGEST: usize = 100_000;
/// So many of the constants that a string is compared with get lemmas about their own tests.
const CONSTANTS: usize = 12;
/// Z3's theory needs gigabytes for a string of a thousand characters.
const LONGEST_IN_THEORY: usize = 300;
const LONGEST_IN_THRIFTY_THEORY: usize = 24;
const LONG_FORMAT: usize = 20;
/// So many strings are spelt in search of one that no other variable has.
const COLLISIONS: usize = 4;
const WORK_PER_SPELLING: usize = 5_000;

/// What a sketch says of one string.
#[derive(Default)]
struct Sketch {
    variables: Vec<usize>,
    length: Option<usize>,
    demands: Vec<(Arc<Automaton>, bool)>,
    /// Together these say that the string is so.
    literals: Vec<Term>,
    /// Another string by its value in the model, and the orders in which this one may stand to it.
    orders: Vec<(Value, [Ordering; 2])>,
}

/// The terms whose values make a sketch: each test or measure of a string, and its strings.
pub fn readings(terms: &Terms, facts: &[Term]) -> Vec<Term> {
    let mut readings = indexmap::IndexSet::new();
    for part in terms.parts(&[facts, &[lemmas(terms, facts)]].concat()) {
        if let Node::Apply(_, operands) = terms.node(part)
            && terms.is_string_operation(part)
            && terms.sort(part) != Sort::String
        {
            readings.insert(part);
            readings.extend(operands.iter().map(|each| subject(terms, *each)));
        }
    }
    readings.into_iter().collect()
}

/// A string is spelt as a test of its other letter case wants it, which then mostly holds.
fn subject(terms: &Terms, text: Term) -> Term {
    match terms.node(text) {
        Node::Apply(Operator::LowerCase | Operator::UpperCase, inner) => subject(terms, inner[0]),
        _ => text,
    }
}

pub fn are_short(terms: &Terms, readings: &[Term]) -> Term {
    let lengths =
        readings.iter().filter(|each| terms.operands_of(**each, &Operator::Length).is_some());
    terms.all(lengths.map(|length| terms.at_most(*length, terms.integer(SHORT))))
}

/// What is true of all strings, about those that the facts read.
pub fn lemmas(terms: &Terms, facts: &[Term]) -> Term {
    let parts = terms.parts(facts);
    let compared = parts.iter().filter_map(|part| Some(terms.as_pin(*part)?.1));
    let texts = compared.filter(|constant| terms.sort(*constant) == Sort::String).take(CONSTANTS);
    let texts = indexmap::IndexSet::<_>::from_iter(texts);
    let implies = |premise, conclusion| terms.or(terms.not(premise), conclusion);
    let mut lemmas = Vec::new();
    let mut measured = indexmap::IndexSet::new();
    for part in parts.iter().copied().filter(|part| terms.is_string_operation(*part)) {
        let Node::Apply(operator, operands) = terms.node(part) else { continue };
        let mut length = |text: Term| {
            measured.insert(text);
            terms.length(text)
        };
        let (zero, text) = (terms.integer(0), operands[0]);
        lemmas.push(match (operator, &operands[1..]) {
            (Operator::Length, _) => terms.at_most(zero, length(text)),
            (Operator::Concat, &[rest]) => {
                terms.equal(length(part), terms.add(length(text), length(rest)))
            }
            (Operator::Substring, &[from, count]) => {
                let is_inside = terms.all([
                    terms.at_most(zero, from),
                    terms.at_most(zero, count),
                    terms.at_most(terms.add(from, count), length(text)),
                ]);
                implies(is_inside, terms.equal(length(part), count))
            }
            (Operator::Find, &[sought]) => {
                let last = terms.subtract(length(text), length(sought));
                terms.or(terms.equal(part, terms.integer(-1)), terms.between(zero, part, last))
            }
            (Operator::StartsWith | Operator::EndsWith, &[end]) => {
                implies(part, terms.at_most(length(end), length(text)))
            }
            (Operator::Matches(regex), _) => {
                let (least, most) = lengths(&regex.syntax);
                let most = most.map_or(length(text), |most| terms.integer(most));
                implies(part, terms.between(terms.integer(least), length(text), most))
            }
            (Operator::AtMost, &[other]) => {
                implies(terms.and(part, terms.at_most(other, text)), terms.equal(text, other))
            }
            (Operator::ToDigits, _) => terms.all((0..20).map(|digits| {
                let least = if digits == 0 { IBig::ZERO } else { IBig::from(10).pow(digits) };
                let has_more = terms.less(terms.integer(digits), length(part));
                terms.equal(terms.at_most(terms.integer(least), text), has_more)
            })),
            (Operator::FromDigits, _) => terms.at_most(terms.integer(-1), part),
            _ => Term::TRUE,
        });
        let is_unary = operands[1..].iter().all(|each| terms.as_constant(*each).is_some());
        if is_unary && terms.sort(text) == Sort::String && *operator != Operator::Length {
            for constant in &texts {
                let known = terms.apply(operator, &[&[*constant], &operands[1..]].concat());
                lemmas.push(implies(terms.equal(text, *constant), terms.equal(part, known)));
            }
        }
    }
    for text in measured {
        let length = terms.length(text);
        let is_empty = terms.equal(text, terms.string(""));
        lemmas.push(terms.at_most(terms.integer(0), length));
        lemmas.push(terms.equal(is_empty, terms.equal(length, terms.integer(0))));
        for constant in &texts {
            let is_as_long = terms.equal(length, terms.length(*constant));
            lemmas.push(implies(terms.equal(text, *constant), is_as_long));
        }
    }
    terms.all(lemmas)
}

/// The model's values with real strings in them, if those meet the facts. If some string cannot be
/// spelt, the error has the condition that it is sketched otherwise.
pub fn spelt(
    terms: &Terms,
    facts: &[Term],
    model: &[(usize, Value)],
    (readings, read): (&[Term], &[Value]),
) -> Result<Vec<(usize, Value)>, Option<Term>> {
    let mut sketches =
        sketches(terms, model, &readings.iter().copied().zip(read).collect(), readings);
    // The least comes first, so that each of the others can be spelt just above it.
    let below = |sketch: &Sketch| {
        sketch.orders.iter().filter(|order| order.1[0].is_gt()).count() as isize * 2
            - sketch.orders.len() as isize
    };
    sketches.sort_by_cached_key(|_, sketch| below(sketch));
    let mut witness = vec![Value::Null; model.iter().map(|(at, _)| at + 1).max().unwrap_or(0)];
    model.iter().for_each(|(at, value)| witness[*at] = value.clone());
    let mut texts = FxHashMap::<Value, Value>::default();
    for (name, sketch) in &sketches {
        terms.charge(WORK_PER_SPELLING);
        let Some(text) = sketch.spelt(&texts) else {
            return Err(Some(terms.not(terms.all(sketch.literals.iter().copied()))));
        };
        sketch.variables.iter().for_each(|at| witness[*at] = text.clone());
        texts.insert(name.clone(), text);
    }
    if !terms.all_hold(facts, &witness) {
        return Err(None);
    }
    Ok(model.iter().map(|(at, _)| (*at, witness[*at].clone())).collect())
}

/// In a model, a string that equals no constant has a name that no test would send.
fn is_made_up(text: &Value) -> bool {
    text.as_str().is_some_and(|text| text.starts_with(super::encode::MADE_UP))
}

fn sketches(
    terms: &Terms,
    model: &[(usize, Value)],
    values: &FxHashMap<Term, &Value>,
    readings: &[Term],
) -> IndexMap<Value, Sketch> {
    let mut sketches = IndexMap::<Value, Sketch>::new();
    for (ordinal, value) in model.iter().filter(|(_, value)| is_made_up(value)) {
        sketches.entry(value.clone()).or_default().variables.push(*ordinal);
    }
    for reading in readings.iter().filter(|each| terms.sort(**each) != Sort::String) {
        let Node::Apply(operator, operands) = terms.node(*reading) else { continue };
        let value = values[reading];
        let text_at = |side: usize| values[&subject(terms, operands[side])];
        if *operator == Operator::AtMost {
            use Ordering::{Equal, Greater, Less};
            let orders = match value.is_true() {
                true => [[Less, Equal], [Greater, Equal]],
                false => [[Greater; 2], [Less; 2]],
            };
            for (side, orders) in orders.into_iter().enumerate() {
                if let Some(sketch) = sketches.get_mut(text_at(side)) {
                    sketch.orders.push((text_at(1 - side).clone(), orders));
                }
            }
            continue;
        }
        let Some(sketch) = sketches.get_mut(text_at(0)) else { continue };
        let part = operands.get(1).and_then(|part| terms.as_constant(*part)?.as_str());
        let number = value.as_integer().and_then(|number| usize::try_from(number).ok());
        let (automaton, holds) = match (operator, part) {
            (Operator::Length, _) => {
                sketch.length = sketch.length.or(number);
                (None, true)
            }
            (Operator::Matches(regex), _) => (regex.automaton(), value.is_true()),
            (Operator::StartsWith, Some(part)) => {
                (Automaton::starting_with(part).map(Arc::new), value.is_true())
            }
            (Operator::EndsWith, Some(part)) => {
                (Automaton::ending_with(part).map(Arc::new), value.is_true())
            }
            (Operator::Find, Some(part)) => match number {
                Some(place) => (Automaton::first_having(part, place).map(Arc::new), true),
                None => (Automaton::containing(part).map(Arc::new), false),
            },
            _ => continue,
        };
        sketch.demands.extend(automaton.map(|automaton| (automaton, holds)));
        sketch.literals.push(terms.equal(*reading, terms.constant(value.clone())));
    }
    sketches
}

impl Sketch {
    /// `texts` has the strings that have been spelt, by their names in the model.
    fn spelt(&self, texts: &FxHashMap<Value, Value>) -> Option<Value> {
        let mut demands = self.demands.clone();
        for (other, orders) in &self.orders {
            let other = if is_made_up(other) { texts.get(other) } else { Some(other) };
            if let Some(other) = other.and_then(Value::as_str) {
                let automaton = Automaton::comparing(other, |order| orders.contains(&order));
                demands.extend(automaton.map(|automaton| (automaton.into(), true)));
            }
        }
        let demands =
            Vec::from_iter(demands.iter().map(|(automaton, holds)| (&**automaton, *holds)));
        let mut rng = fastrand::Rng::with_seed(texts.len() as u64);
        let unlike_the_others = |lengths: std::ops::RangeInclusive<usize>,
                                 rng: &mut fastrand::Rng| {
            for _ in 0..COLLISIONS {
                // An ordered string stays low, which leaves room above it.
                let mut choose = |count: usize| match self.orders.is_empty() {
                    true => rng.u32(..count as u32) as usize,
                    false => 0,
                };
                let text = Value::string(spell(&demands, lengths.clone(), &mut choose)?);
                if texts.values().all(|other| *other != text) {
                    return Some(text);
                }
            }
            None
        };
        // The length may be one that the model has chosen freely.
        let exact = self.length.filter(|length| *length <= LONGEST);
        exact
            .and_then(|length| unlike_the_others(length..=length, &mut rng))
            .or_else(|| unlike_the_others(exact.unwrap_or(4)..=LONGEST, &mut rng))
            .or_else(|| unlike_the_others(0..=LONGEST, &mut rng))
    }
}

/// How many strings the facts hold to a pattern as long as that of a UUID or a timestamp.
pub fn long_formats(terms: &Terms, facts: &[Term]) -> usize {
    let is_long = |part: &Term| {
        matches!(terms.node(*part), Node::Apply(Operator::Matches(regex), _)
            if lengths(&regex.syntax).0 >= LONG_FORMAT)
    };
    terms.parts(facts).into_iter().filter(is_long).count()
}

/// Whether the facts speak of strings so long that Z3's theory would not come back in time.
pub fn are_past_the_theory(terms: &Terms, facts: &[Term], is_thrifty: bool) -> bool {
    let longest = if is_thrifty { LONGEST_IN_THRIFTY_THEORY } else { LONGEST_IN_THEORY };
    let is_long = |side: &Term| {
        let number = terms.as_constant(*side).and_then(Value::as_integer);
        number.is_some_and(|number| *number > longest.into() && *number < i32::MAX.into())
    };
    if long_formats(terms, facts) > 1 {
        return true;
    }
    terms.parts(facts).into_iter().any(|part| match terms.node(part) {
        Node::Constant(Value::String(text)) => is_thrifty && text.len() > longest,
        Node::Apply(Operator::Matches(regex), _) => lengths(&regex.syntax).0 > longest,
        Node::Apply(Operator::Equal | Operator::AtMost, sides) => {
            terms.reads_strings(part) && sides.iter().any(is_long)
        }
        _ => false,
    })
}
