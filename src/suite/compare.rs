//! Whether an answer is the expected one. It is told on the stored form, so that a saved suite and
//! the model are held to one standard.

use petgraph::graph::UnGraph;

use crate::format::{Answer, Fields, Json, Message, Signatures, Type};
use crate::{self as suite, json};
use mbtgen_core::interpret::Response;
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Domain, MessageOrder, Model, OperationId};

pub struct Comparer<'a> {
    pub signatures: &'a Signatures,
    pub tolerance: f64,
}

/// The ignored messages are missing from `seen` already.
pub fn agree(
    model: &Model,
    rules: &Rules,
    id: OperationId,
    expected: &Response,
    seen: &Response,
) -> bool {
    let (output, given) = match (expected, seen) {
        (Response::Accepted(output), Response::Accepted(given)) => (output, given),
        (Response::Refused(allowed), Response::Refused(given)) => {
            let Some(given) = given.first().filter(|_| !allowed.is_empty()) else {
                return allowed.is_empty();
            };
            let has_real =
                model[given.message].parameters.iter().any(|each| has_real(&each.domain));
            return allowed.contains(given)
                || has_real && agree_as_stored(model, rules, id, [expected, seen]);
        }
        _ => return expected == seen,
    };
    if output.messages == given.messages && output.result == given.result {
        return true;
    }
    let output = output.observable(rules);
    // Most answers have no Real and no free order, and are spared the stored form.
    let parameters = output.messages.iter().flat_map(|sent| &model[sent.message].parameters);
    let mut domains = parameters.map(|parameter| &parameter.domain).chain(&model[id].result);
    if output.order.runs.is_empty() && !domains.any(has_real) {
        return output.messages == given.messages && output.result == given.result;
    }
    agree_as_stored(model, rules, id, [&Response::Accepted(output), seen])
}

fn has_real(domain: &Domain) -> bool {
    domain.contains(&|part| *part == Domain::Real)
}

fn agree_as_stored(
    model: &Model,
    rules: &Rules,
    id: OperationId,
    [expected, seen]: [&Response; 2],
) -> bool {
    let order = if let Response::Accepted(output) = expected {
        output.order.clone()
    } else {
        MessageOrder::default()
    };
    let answers = [expected, seen].map(|each| suite::answer(model, &model[id], each));
    let comparer = Comparer { signatures: &suite::signatures(model), tolerance: rules.tolerance };
    matches!(&answers, [Ok(expected), Ok(seen)] if comparer.answers(&model[id].name, expected, &order, seen))
}

impl Comparer<'_> {
    pub fn answers(
        &self,
        operation: &str,
        expected: &Answer,
        order: &MessageOrder,
        seen: &Answer,
    ) -> bool {
        let (
            Answer::Accepted { messages, result },
            Answer::Accepted { messages: sent, result: given },
        ) = (expected, seen)
        else {
            return expected.is_refusal() && seen.is_refusal() && self.reasons(expected, seen);
        };
        let [result, given] = [result, given].map(|each| each.as_ref().unwrap_or(&Json::Null));
        let ty = self.signatures.operations.get(operation).and_then(|each| each.result.as_ref());
        let is_free = |at: usize| order.run_of(at).len() > 1;
        let fits = |wanted| sent.iter().map(|seen| self.messages(wanted, seen)).collect();
        let is_complete = |&[start, end]: &[usize; 2]| {
            let both = messages.get(start..end).zip(sent.get(start..end));
            both.is_some_and(|(a, b)| pair_off(a, b, |a, b| self.messages(a, b)))
        };
        ty.is_none_or(|ty| self.values(ty, result, given))
            && messages.len() == sent.len()
            && (0..sent.len()).all(|at| is_free(at) || self.messages(&messages[at], &sent[at]))
            && order.runs.iter().all(is_complete)
            && (order.cuts.is_empty() || order.arranges(&Vec::from_iter(messages.iter().map(fits))))
    }

    fn reasons(&self, expected: &Answer, seen: &Answer) -> bool {
        let (allowed, given) = (expected.reasons(), seen.reasons());
        let is_given = |reason: &&Message| {
            given
                .first()
                .is_some_and(|given| self.are_alike(&self.signatures.refusals, reason, given))
        };
        allowed.is_empty() || allowed.iter().any(is_given)
    }

    fn messages(&self, expected: &Message, seen: &Message) -> bool {
        self.are_alike(&self.signatures.messages, expected, seen)
    }

    fn are_alike(
        &self,
        declared: &Fields<Fields<Type>>,
        expected: &Message,
        seen: &Message,
    ) -> bool {
        let mut parameters = declared.get(&expected.name).into_iter().flatten();
        (&expected.name, &expected.to) == (&seen.name, &seen.to)
            && parameters.all(|(name, ty)| {
                let [a, b] =
                    [expected, seen].map(|each| each.args.get(name).unwrap_or(&Json::Null));
                self.values(ty, a, b)
            })
    }

    fn values(&self, ty: &Type, expected: &Json, seen: &Json) -> bool {
        let lists = expected.as_array().zip(seen.as_array());
        match ty {
            _ if expected == seen => true,
            Type::Boolean | Type::String | Type::Enum { .. } => false,
            Type::Integer | Type::Range { .. } | Type::Handle { .. } => {
                json::whole(expected).is_some_and(|expected| json::whole(seen) == Some(expected))
            }
            Type::Real => {
                expected.as_f64().zip(json::approximate(seen)).is_some_and(|(expected, seen)| {
                    (expected - seen).abs() <= self.tolerance * expected.abs().max(1.0)
                })
            }
            Type::Optional { of } => !expected.is_null() && self.values(of, expected, seen),
            Type::Sequence { of } | Type::OrderedSet { of } => lists.is_some_and(|(a, b)| {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.values(of, a, b))
            }),
            Type::Set { of } | Type::Bag { of } => {
                lists.is_some_and(|(a, b)| pair_off(a, b, |a, b| self.values(of, a, b)))
            }
            Type::Map { key, value } => lists.is_some_and(|(a, b)| {
                pair_off(a, b, |a, b| {
                    b.as_array().is_some_and(|pair| pair.len() == 2)
                        && self.values(key, &a[0], &b[0])
                        && self.values(value, &a[1], &b[1])
                })
            }),
            Type::Tuple { fields, .. } => self.tuples(fields, expected, seen),
            Type::Variants { .. } => match (ty.variant(expected), ty.variant(seen)) {
                (Some((name, fields, expected)), Some((given, _, seen))) => {
                    name == given && self.tuples(fields, expected, seen)
                }
                _ => false,
            },
        }
    }

    fn tuples(&self, fields: &Fields<Type>, expected: &Json, seen: &Json) -> bool {
        seen.as_object().is_some_and(|given| {
            given.len() == fields.len()
                && fields.iter().all(|(name, ty)| {
                    given.get(&**name).is_some_and(|seen| self.values(ty, &expected[&**name], seen))
                })
        })
    }
}

/// Whether each has a partner of its own. Taking the first that fits is enough unless Reals are near
/// one another.
fn pair_off<T>(expected: &[T], seen: &[T], fits: impl Fn(&T, &T) -> bool) -> bool {
    if expected.len() != seen.len() {
        return false;
    }
    let mut left: Vec<_> = seen.iter().rev().collect();
    let lonely = expected
        .iter()
        .find(|a| left.iter().rposition(|b| fits(a, b)).map(|place| left.remove(place)).is_none());
    let Some(lonely) = lonely else { return true };
    if !seen.iter().any(|b| fits(lonely, b)) {
        return false;
    }
    let count = expected.len();
    let pairs = (0..count).flat_map(|a| (0..count).map(move |b| (a, b)));
    let edges = pairs.filter(|(a, b)| fits(&expected[*a], &seen[*b])).map(|(a, b)| (a, count + b));
    petgraph::algo::maximum_matching(&UnGraph::<(), (), usize>::from_edges(edges)).len() == count
}
