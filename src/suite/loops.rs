//! Finds where a test repeats a block of steps, so that it can be written as a loop.
//!
//! Each later round is compared with the first. Where they differ, a [`Counter`] has to explain the
//! difference, and the loop lasts for as long as the rounds give the same counters.

use std::ops::Range;
use std::sync::Arc;

use super::counter::Counter;
use super::format::{Answer, Fields, Json, Message, Signatures, Step, Type};

/// Fewer rounds read better when they are spelled out.
pub const FEWEST_ROUNDS: usize = 8;
const LONGEST_BODY: usize = 4;

pub struct Loop {
    /// The index of its first step in the test.
    pub start: usize,
    pub rounds: usize,
    /// The steps of one round, with a [`Counter`] in the place of each value that changes.
    pub body: Vec<Step>,
    /// Whether the body has any counter.
    pub counts: bool,
}

impl Loop {
    /// The indices of the steps that it stands for.
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.rounds * self.body.len()
    }
}

/// The loops of a test, in order. No two overlap.
///
/// The time is linear in the steps: an attempt either fails within its first rounds, or ends
/// within a round of the loop that is then taken.
pub fn find(signatures: &Signatures, steps: &[Arc<Step>]) -> Vec<Loop> {
    let mut loops = Vec::new();
    let mut start = 0;
    while start < steps.len() {
        let candidates = (1..=LONGEST_BODY).filter_map(|n| loop_at(signatures, steps, start, n));
        // Of those that reach furthest, the one with the shortest body.
        match candidates.max_by_key(|found| (found.span().end, found.rounds)) {
            Some(found) => {
                start = found.span().end;
                loops.push(found);
            }
            None => start += 1,
        }
    }
    loops
}

fn loop_at(
    signatures: &Signatures,
    steps: &[Arc<Step>],
    start: usize,
    body_length: usize,
) -> Option<Loop> {
    let steps = &steps[start..];
    // Most places start no loop, and this tells so without building any value.
    let least = steps.get(..FEWEST_ROUNDS * body_length)?;
    if !least.iter().zip(&least[body_length..]).all(|(a, b)| are_alike(a, b)) {
        return None;
    }
    let first = &steps[..body_length];
    let mut bodies = steps.chunks_exact(body_length).enumerate().skip(1).map(|(round, later)| {
        let comparison = Comparison { signatures, round };
        first.iter().zip(later).map(|(a, b)| comparison.step(a, b)).collect::<Option<Vec<_>>>()
    });
    let body = bodies.next()??;
    let is_same_body = |other: &Vec<Step>| body.iter().zip(other).all(|(a, b)| same_values(a, b));
    let further = bodies.take_while(|other| other.as_ref().is_some_and(is_same_body)).count();
    let rounds = 2 + further;
    let counts = !body.iter().zip(first).all(|(a, b)| same_values(a, b));
    (rounds >= FEWEST_ROUNDS).then_some(Loop { start, rounds, body, counts })
}

/// Whether the steps differ at most in their arguments and answers. An open step is like no other,
/// since it has names of its own.
fn are_alike(a: &Step, b: &Step) -> bool {
    a.open.is_none()
        && b.open.is_none()
        && a.released.is_empty()
        && b.released.is_empty()
        && (&a.op, &a.from, &a.line) == (&b.op, &b.from, &b.line)
        && (&a.order, &a.subdomain) == (&b.order, &b.subdomain)
}

fn same_values(a: &Step, b: &Step) -> bool {
    a.args == b.args && a.expect == b.expect
}

/// Each method takes a part of the first round and that part of a later one. It gives the part with
/// a counter for each difference, or nothing if no counter explains one.
struct Comparison<'a> {
    signatures: &'a Signatures,
    /// The later round, counted from 0.
    round: usize,
}

impl Comparison<'_> {
    fn step(&self, first: &Step, later: &Step) -> Option<Step> {
        if !are_alike(first, later) {
            return None;
        }
        let operation = self.signatures.operations.get(&first.op)?;
        let args = self.arguments(&operation.parameters, &first.args, &later.args)?;
        let expect = self.answer(operation.result.as_ref(), &first.expect, &later.expect)?;
        Some(Step { args, expect, plan: None, ..first.clone() })
    }

    fn answer(&self, ty: Option<&Type>, first: &Answer, later: &Answer) -> Option<Answer> {
        let (
            Answer::Accepted { messages, result },
            Answer::Accepted { messages: later_messages, result: later_result },
        ) = (first, later)
        else {
            return (first == later).then(|| first.clone());
        };
        let result = match (result, later_result) {
            (None, None) => None,
            (Some(a), Some(b)) => Some(self.value(ty?, a, b)?),
            _ => return None,
        };
        let messages = pairwise(messages, later_messages, |a, b| self.message(a, b))?;
        Some(Answer::Accepted { messages, result })
    }

    fn message(&self, first: &Message, later: &Message) -> Option<Message> {
        if (&first.name, &first.to) != (&later.name, &later.to) {
            return None;
        }
        let types = self.signatures.messages.get(&first.name)?;
        let args = self.arguments(types, &first.args, &later.args)?;
        Some(Message { name: first.name.clone(), to: first.to.clone(), args })
    }

    fn arguments(
        &self,
        types: &Fields<Type>,
        first: &Fields<Json>,
        later: &Fields<Json>,
    ) -> Option<Fields<Json>> {
        let mut arguments = Fields::new();
        for (name, ty) in types {
            arguments.insert(name.clone(), self.value(ty, first.get(name)?, later.get(name)?)?);
        }
        Some(arguments)
    }

    /// The type is needed because JSON has an enum's literal, and a large Integer, as a string.
    fn value(&self, ty: &Type, first: &Json, later: &Json) -> Option<Json> {
        if first == later {
            return Some(first.clone());
        }
        match ty {
            Type::Integer | Type::Range { .. } | Type::Handle { .. } => {
                Some(Counter::of_integers(first, later, self.round)?.to_json())
            }
            Type::String => {
                Some(Counter::of_strings(first.as_str()?, later.as_str()?, self.round)?.to_json())
            }
            Type::Boolean | Type::Real | Type::Enum { .. } | Type::Variants { .. } => None,
            Type::Optional { of } => self.value(of, first, later),
            Type::Sequence { of }
            | Type::OrderedSet { of }
            | Type::Set { of }
            | Type::Bag { of } => {
                let item = |a: &Json, b: &Json| self.value(of, a, b);
                pairwise(first.as_array()?, later.as_array()?, item).map(Json::Array)
            }
            Type::Map { key, value } => {
                let entry = |a: &Json, b: &Json| {
                    let key = self.value(key, &a[0], &b[0])?;
                    Some(Json::Array(vec![key, self.value(value, &a[1], &b[1])?]))
                };
                pairwise(first.as_array()?, later.as_array()?, entry).map(Json::Array)
            }
            Type::Tuple { fields, .. } => {
                let mut tuple = serde_json::Map::new();
                for (name, ty) in fields {
                    let field = self.value(ty, first.get(&**name)?, later.get(&**name)?)?;
                    tuple.insert(name.to_string(), field);
                }
                Some(Json::Object(tuple))
            }
        }
    }
}

fn pairwise<T>(first: &[T], later: &[T], compare: impl Fn(&T, &T) -> Option<T>) -> Option<Vec<T>> {
    if first.len() != later.len() {
        return None;
    }
    first.iter().zip(later).map(|(a, b)| compare(a, b)).collect()
}
