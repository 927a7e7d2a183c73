//! Makes up strings that get past the tests which the spec puts them to.
//!
//! Chance would never spell an email address, or a password with a digit and a capital. So a string is
//! drawn from the automata of the operation's patterns, and keeps to those that it met before.

use std::sync::Arc;

use indexmap::IndexSet;

use super::{Inputs, weights};
use crate::model::{DefId, Expr, ExprKind, Model, OperationId, Primitive, Regex, Value};
use crate::spelling::{Automaton, Demand, spell};

/// A string grows to meet a comparison only up to this length.
const LONGEST: usize = 20_000;
/// A longer part of a string is no pattern.
const LONGEST_PART: usize = 100;
/// A drawn string may be so much longer than it has to be.
const SLACK: usize = 8;

/// The tests that a model puts strings to.
#[derive(Clone, Debug)]
pub struct Patterns {
    /// By operation: its `matches`, and the constants of its `startsWith`, `endsWith` and `indexOf`.
    of_operations: Vec<Vec<Arc<Automaton>>>,
    /// Some code asks for the size of a string, or for a place in one.
    measures_strings: bool,
    /// By def.
    regexes: Vec<Vec<Arc<Regex>>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Test {
    Matches(Arc<Regex>),
    StartsWith(Arc<str>),
    EndsWith(Arc<str>),
    Contains(Arc<str>),
}

impl Patterns {
    fn of(model: &Model) -> Self {
        let of_operations = model.operations.iter().map(|operation| {
            let code = operation.expressions().into_iter().chain(&operation.admits);
            tests_in(model, code).iter().filter_map(Test::automaton).collect()
        });
        let regexes = model.defs.iter().map(|def| {
            let mut regexes = Vec::new();
            def.body.walk(&mut |part| {
                if let ExprKind::Apply(Primitive::Matches(regex), _) = &part.kind {
                    regexes.push(regex.clone());
                }
            });
            regexes
        });
        let mut measures_strings = false;
        let code = model.operations.iter().flat_map(|operation| operation.expressions());
        for expr in code.chain(model.defs.iter().map(|def| &def.body)) {
            expr.walk(&mut |part| {
                measures_strings |=
                    matches!(part.kind, ExprKind::Apply(Primitive::Length | Primitive::Find, _));
            });
        }
        Self {
            of_operations: of_operations.collect(),
            measures_strings,
            regexes: regexes.collect(),
        }
    }
}

fn tests_in<'e>(model: &Model, code: impl Iterator<Item = &'e Expr>) -> IndexSet<Test> {
    let mut tests = IndexSet::new();
    for expr in code {
        model.walk_with_defs(expr, &mut |part| {
            let ExprKind::Apply(primitive, operands) = &part.kind else { return };
            let text = operands.get(1).and_then(constant_text);
            tests.extend(match primitive {
                Primitive::Matches(regex) => Some(Test::Matches(regex.clone())),
                Primitive::StartsWith => text.map(Test::StartsWith),
                Primitive::EndsWith => text.map(Test::EndsWith),
                Primitive::Find => text.map(Test::Contains),
                _ => None,
            });
        });
    }
    tests
}

fn constant_text(expr: &Expr) -> Option<Arc<str>> {
    match &expr.kind {
        ExprKind::Probed(probed) => constant_text(&probed.inner),
        ExprKind::Constant(Value::String(text)) if text.len() <= LONGEST_PART => Some(text.clone()),
        ExprKind::Apply(Primitive::Concat, parts) => {
            let parts = parts.iter().map(constant_text).collect::<Option<Vec<_>>>()?;
            Some(parts.concat().into())
        }
        _ => None,
    }
}

impl Test {
    fn automaton(&self) -> Option<Arc<Automaton>> {
        match self {
            Self::Matches(regex) => regex.automaton(),
            Self::StartsWith(text) => Automaton::starting_with(text).map(Arc::new),
            Self::EndsWith(text) => Automaton::ending_with(text).map(Arc::new),
            Self::Contains(text) => Automaton::containing(text).map(Arc::new),
        }
    }
}

impl<'a> Inputs<'a> {
    fn patterns(&self) -> &'a Patterns {
        self.model.patterns.get_or_init(|| Patterns::of(self.model))
    }

    fn automata(&self, operation: OperationId) -> &'a [Arc<Automaton>] {
        self.patterns().of_operations.get(operation.0).map_or(&[], Vec::as_slice)
    }

    pub(super) fn measures_strings(&self) -> bool {
        self.patterns().measures_strings
    }

    /// Mostly a string that matches a pattern of a type's predicate, if that has any.
    pub(super) fn of_predicate(&mut self, predicate: DefId) -> Option<Value> {
        let regexes = self.patterns().regexes.get(predicate.0).filter(|all| !all.is_empty())?;
        let regex = self.pick(regexes).filter(|_| self.chance(weights::MATCH_A_PATTERN))?;
        Some(Value::string(self.matching(&regex.syntax)))
    }

    /// A string that passes one of the operation's tests which this one fails, or the other way round.
    pub(super) fn respelt(&mut self, operation: OperationId, old: &str) -> Option<Value> {
        let automata = self.automata(operation);
        if automata.is_empty() || !self.chance(weights::RESPELL) {
            return None;
        }
        let mut demands = passed_by(automata, old);
        let failed = Vec::from_iter(automata.iter().filter(|each| !each.accepts(old)));
        match self.pick(&failed) {
            Some(next) if demands.is_empty() || self.chance(weights::PASS_ONE_MORE_TEST) => {
                demands.push((next, true));
            }
            _ => {
                let flipped = self.below(demands.len());
                demands[flipped].1 = false;
            }
        }
        let least = match self.chance(weights::KEEP_THE_LENGTH) {
            true => old.chars().count(),
            false => self.mostly_low(SLACK),
        };
        self.spelt(&demands, least..=LONGEST)
            .or_else(|| self.spelt(&demands, 0..=LONGEST))
            .or_else(|| self.spelt(&demands[demands.len() - 1..], 0..=LONGEST))
    }

    /// The string at another length. It still passes the tests that it did, where it can.
    pub(super) fn resized_text(
        &mut self,
        operation: OperationId,
        old: &str,
        length: usize,
    ) -> Option<Value> {
        if length > LONGEST {
            return None;
        }
        let padded = String::from_iter(old.chars().chain(std::iter::repeat('a')).take(length));
        let demands = passed_by(self.automata(operation), old);
        if demands.iter().all(|(automaton, _)| automaton.accepts(&padded)) {
            return Some(Value::string(padded));
        }
        let kept = spell(&demands, length..=length, &mut |_| 0);
        Some(Value::string(kept.unwrap_or(padded)))
    }

    /// Repeats a character so many more times, or takes so many out. That moves what comes after it.
    pub(super) fn stretched(&mut self, old: &str, change: isize) -> Option<Value> {
        let mut letters = Vec::from_iter(old.chars());
        let length =
            letters.len().checked_add_signed(change).filter(|length| *length <= LONGEST)?;
        let shorter = length.min(letters.len());
        let at = if self.rng.bool() { self.mostly_low(shorter) } else { self.below(shorter + 1) };
        if change < 0 {
            letters.drain(at..at + change.unsigned_abs());
        } else {
            let repeated = letters.get(at).copied().unwrap_or('a');
            letters.splice(at..at, std::iter::repeat_n(repeated, change.unsigned_abs()));
        }
        Some(Value::string(String::from_iter(letters)))
    }

    /// A short string varies all through, and a long one only at its start, so that it stays readable.
    fn spelt(
        &mut self,
        demands: &[Demand<'_>],
        lengths: std::ops::RangeInclusive<usize>,
    ) -> Option<Value> {
        let mut chosen = 0;
        let mut choose = |count| {
            chosen += 1;
            if chosen <= SLACK { self.mostly_low(count) } else { 0 }
        };
        spell(demands, lengths, &mut choose).map(Value::string)
    }
}

fn passed_by<'a>(automata: &'a [Arc<Automaton>], text: &str) -> Vec<Demand<'a>> {
    automata.iter().filter(|each| each.accepts(text)).map(|each| (&**each, true)).collect()
}
