//! Looks for a witness next to the one at hand, by changing one variable.

use dashu_base::UnsignedAbs;
use indexmap::IndexSet;

use crate::term::{Node, Operator, Sort, Term, Terms};
use mbtgen_core::model::Value;
use mbtgen_core::regex::sample;

/// Guessing must stay cheaper than asking Z3.
const VARIABLES: usize = 6;
const CONSTANTS: usize = 12;
const WORK_PER_GUESS: usize = 20;

/// The witness meets all of the question but its last term. On success it meets that too.
pub fn repair(terms: &Terms, question: &[Term], witness: &mut [Value]) -> bool {
    let unmet_first: Vec<Term> = question.iter().rev().copied().collect();
    let variables = terms.variables(unmet_first[0]).iter();
    let mut variables = Vec::from_iter(variables.filter_map(|each| terms.as_variable(*each)));
    variables.sort_by_key(|variable| std::cmp::Reverse(variable.ordinal));
    let parts = terms.parts(&unmet_first);
    for variable in variables.into_iter().take(VARIABLES) {
        let old = witness[variable.ordinal].clone();
        let guesses = match variable.sort {
            Sort::Boolean => vec![Value::Boolean(!old.is_true())],
            Sort::Integer | Sort::Real => numbers(terms, &parts, witness),
            Sort::String => strings(terms, &parts, witness, old.as_str().unwrap_or_default()),
        };
        for guess in guesses.into_iter().filter(|guess| variable.admits(guess)) {
            terms.charge(WORK_PER_GUESS + guess.as_str().map_or(0, str::len));
            witness[variable.ordinal] = guess;
            if terms.all_hold(&unmet_first, witness) {
                return true;
            }
        }
        witness[variable.ordinal] = old;
    }
    false
}

/// The values of the constants and variables among the parts.
fn atoms(
    terms: &Terms,
    parts: &[Term],
    witness: &[Value],
    suits: impl Fn(&Value) -> bool,
) -> IndexSet<Value> {
    let values = parts.iter().filter_map(|part| match terms.node(*part) {
        Node::Constant(value) => Some(value),
        Node::Variable(variable) => Some(&witness[variable.ordinal]),
        Node::Apply(..) => None,
    });
    values.filter(|value| suits(value)).take(CONSTANTS).cloned().collect()
}

fn numbers(terms: &Terms, parts: &[Term], witness: &[Value]) -> Vec<Value> {
    let atoms = atoms(terms, parts, witness, |value| value.as_integer().is_some());
    let near =
        atoms.iter().filter_map(Value::as_integer).flat_map(|at| [at.clone(), at + 1, at - 1]);
    let mut near: Vec<_> = near.collect();
    // The smallest that fits is often the one that the search for simple values is after.
    near.sort_by_key(|guess| (guess.unsigned_abs(), -guess));
    near.dedup();
    near.into_iter().map(Value::Integer).collect()
}

fn strings(terms: &Terms, parts: &[Term], witness: &[Value], old: &str) -> Vec<Value> {
    let atoms = atoms(terms, parts, witness, |value| value.as_str().is_some());
    let mut guesses: IndexSet<String> =
        atoms.iter().filter_map(Value::as_str).map(str::to_owned).collect();
    guesses.insert(format!("{old}'"));
    if !parts.iter().any(|part| terms.reads_strings(*part)) {
        return guesses.into_iter().map(Value::string).collect();
    }
    let lengths = numbers(terms, parts, witness)
        .into_iter()
        .filter_map(|value| usize::try_from(value.as_integer()?).ok());
    let lengths: Vec<usize> = lengths.filter(|length| *length <= 1024).collect();
    for part in parts {
        if let Node::Apply(Operator::Matches(regex), _) = terms.node(*part) {
            guesses.extend(sample(&regex.syntax));
        }
    }
    for text in guesses.clone() {
        let tail: String = old.chars().skip(text.chars().count()).collect();
        guesses.extend([
            text.to_lowercase(),
            text.to_uppercase(),
            format!("{text}{tail}"),
            format!("{old}{text}"),
        ]);
        for length in &lengths {
            guesses.insert(text.chars().chain(std::iter::repeat('a')).take(*length).collect());
        }
    }
    guesses.extend(super::spellings(terms, parts));
    guesses.into_iter().map(Value::string).collect()
}
