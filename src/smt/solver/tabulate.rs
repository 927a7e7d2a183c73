//! Spares Z3's string theory, which is slow, where a string has few possible values.
//!
//! Whatever depends on that string alone becomes a table by its value, so that it is only compared.

use rustc_hash::FxHashMap;

use crate::term::{Node, Operands, Operator, Term, Terms};
use mbtgen_core::model::Value;
use mbtgen_core::regex::{language, regular};

const MOST_VALUES: usize = 1_024;

/// Facts that say the same. The witness is scratch space.
pub fn without_small_languages(terms: &Terms, facts: &[Term], witness: &[Value]) -> Vec<Term> {
    let (mut facts, mut witness) = (facts.to_vec(), witness.to_vec());
    let mut strings: Vec<_> = facts.iter().filter_map(|fact| few_values(terms, *fact)).collect();
    strings.sort_by_key(|(variable, values)| (*variable, values.len()));
    strings.dedup_by_key(|string| string.0);
    for (variable, mut values) in strings {
        let Some(ordinal) = terms.as_variable(variable).map(|each| each.ordinal) else { continue };
        let (unary, shared): (Vec<Term>, Vec<Term>) =
            facts.iter().partition(|fact| terms.variables(**fact) == [variable]);
        values.retain(|value| {
            witness[ordinal] = value.clone();
            terms.all_hold(&unary, &witness)
        });
        let is_each =
            values.iter().map(|value| terms.equal(variable, terms.constant(value.clone())));
        let is_each = Vec::from_iter(is_each);
        let mut table = Table {
            terms,
            variable,
            ordinal,
            values: &values,
            is_each: &is_each,
            witness: &mut witness,
            done: FxHashMap::default(),
        };
        facts = vec![terms.any(is_each.iter().copied())];
        facts.extend(shared.into_iter().map(|fact| table.rewrite(fact)));
    }
    facts
}

/// For a fact that leaves a string variable few values: it and they.
fn few_values(terms: &Terms, fact: Term) -> Option<(Term, Vec<Value>)> {
    if let Node::Apply(Operator::Matches(regex), operands) = terms.node(fact) {
        terms.as_variable(operands[0])?;
        let texts = language(&regular(&regex.syntax, true, true)?, MOST_VALUES)?;
        return Some((operands[0], texts.into_iter().map(Value::string).collect()));
    }
    let denials = terms.operands_of(terms.operands_of(fact, &Operator::Not)?[0], &Operator::And)?;
    let pins: Vec<_> =
        denials.iter().map(|denial| terms.as_pin(terms.not(*denial))).collect::<Option<_>>()?;
    let (variable, _) = pins[0];
    let values = pins.iter().map(|&(subject, value)| {
        let value = terms.as_constant(value)?;
        (subject == variable && value.as_str().is_some()).then(|| value.clone())
    });
    terms.as_variable(variable).and(Some(variable).zip(values.collect()))
}

struct Table<'a> {
    terms: &'a Terms,
    variable: Term,
    ordinal: usize,
    values: &'a [Value],
    is_each: &'a [Term],
    witness: &'a mut [Value],
    done: FxHashMap<Term, Term>,
}

impl Table<'_> {
    fn rewrite(&mut self, term: Term) -> Term {
        let terms = self.terms;
        let Node::Apply(operator, operands) = terms.node(term) else { return term };
        if !terms.mentions(term, self.variable) || !terms.reads_strings(term) {
            return term;
        }
        if let Some(known) = self.done.get(&term) {
            return *known;
        }
        let rewritten = if terms.variables(term) == [self.variable] {
            let rows = self.values.iter().zip(self.is_each).map(|(value, is_it)| {
                self.witness[self.ordinal] = value.clone();
                (*is_it, terms.constant(terms.evaluate(term, self.witness)))
            });
            rows.reduce(|(_, rest), (is_it, row)| (is_it, terms.choose(is_it, row, rest)))
                .map_or(term, |(_, table)| table)
        } else {
            let operands = Operands::from_iter(operands.iter().map(|each| self.rewrite(*each)));
            terms.apply(operator, &operands)
        };
        self.done.insert(term, rewritten);
        rewritten
    }
}
