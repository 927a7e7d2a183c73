//! Guesses invariants from the states that the search has seen. Induction keeps the true ones.

use dashu_base::{Gcd, RemEuclid, UnsignedAbs};
use dashu_int::{IBig, UBig};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use crate::interpret;
use crate::model::{
    AttributeId, ClassId, Domain, Expr, LiteralId, Model, ObjectId, Primitive, Role, SYSTEM_CLASS,
    Slot, State, Value, build,
};
use crate::select::cover::machines::values_of;
use crate::source::Span;

/// A class gets at most so many guesses, and they rest on at most so many of its objects.
const MOST_GUESSES: usize = 150;
const MOST_STATES: usize = 32;
const MOST_SAMPLES: usize = 1_500;

/// A condition on each object of a class, which stands in the first slot.
#[derive(Clone)]
pub struct Candidate {
    pub class: ClassId,
    pub text: String,
    pub condition: Expr,
    pub attributes: Vec<AttributeId>,
}

/// A piece of a guess, with its value in each sample.
#[derive(Clone)]
struct Piece {
    text: String,
    code: Expr,
    attribute: AttributeId,
    values: Vec<Value>,
}

/// The first state is the initial one, in which every guess holds.
pub fn candidates(model: &Model, changing: &[AttributeId], states: &[&State]) -> Vec<Candidate> {
    let mut all = Vec::new();
    for class in (0..model.classes.len()).map(ClassId) {
        let own: Vec<_> =
            model[class].attributes.iter().copied().filter(|id| changing.contains(id)).collect();
        let mut seen = FxHashSet::default();
        let objects = states
            .iter()
            .filter(|_| !own.is_empty())
            .flat_map(|state| state.instances(model, class).map(move |id| (*state, id)));
        let samples: Vec<(&State, ObjectId)> = objects
            .filter(|(state, id)| seen.insert(state.object(*id)))
            .take(MOST_SAMPLES)
            .collect();
        if !samples.is_empty() && model.initial.instances(model, class).count() < MOST_SAMPLES {
            let (cases, measures) = pieces(model, &own, &samples);
            all.extend(guesses(model, class, &cases, &measures).into_iter().take(MOST_GUESSES));
        }
    }
    all
}

/// The Booleans and the Integers that guesses are made of.
fn pieces(
    model: &Model,
    attributes: &[AttributeId],
    samples: &[(&State, ObjectId)],
) -> (Vec<Piece>, Vec<Piece>) {
    let (mut cases, mut measures) = (Vec::new(), Vec::new());
    for &attribute in attributes {
        let (name, domain, read) = (
            &model[attribute].name,
            &model[attribute].domain,
            build::local(Slot(0), Span::default()).read(attribute),
        );
        let piece = |text: String, code: Expr| {
            let value = |(state, id): &(&State, ObjectId)| {
                interpret::evaluate(model, state, &code, &[Value::Object(*id)])
                    .unwrap_or(Value::INVALID)
            };
            Piece { values: samples.iter().map(value).collect(), text, code, attribute }
        };
        let is = |value: Value| {
            piece(format!("{name} = {}", model.show(&value)), read.clone().equals(constant(value)))
        };
        match domain.bare() {
            // These say where a statechart's machine is, or was.
            _ if model[attribute].role == Role::Configuration => {
                let seen = || {
                    IndexSet::<_>::from_iter(piece(String::new(), read.clone()).values)
                        .into_iter()
                        .collect()
                };
                let all = values_of(model, domain)
                    .filter(|all| all.len() <= MOST_STATES)
                    .unwrap_or_else(seen);
                cases.extend(
                    all.into_iter().filter(|own| *own != Value::Null).take(MOST_STATES).map(is),
                )
            }
            _ if domain.is_optional() => cases.extend([
                is(Value::Null),
                piece(format!("{name} <> null"), read.clone().defined()),
            ]),
            Domain::Boolean => cases.extend([true, false].map(Value::Boolean).map(is)),
            Domain::Enum(id) => cases.extend(
                model[*id].literals.clone().map(|literal| is(Value::Literal(LiteralId(literal)))),
            ),
            Domain::Integer | Domain::Range(..) | Domain::Real => {
                measures.push(piece(name.to_string(), read))
            }
            Domain::Collection(..) => {
                measures.push(piece(format!("{name}->size()"), read.with(Primitive::Size)))
            }
            _ => {}
        }
    }
    (cases, measures)
}

fn guesses(model: &Model, class: ClassId, cases: &[Piece], measures: &[Piece]) -> Vec<Candidate> {
    let mut guesses = Vec::<Candidate>::new();
    let owner = if class == SYSTEM_CLASS {
        String::new()
    } else {
        format!(" for each `{}`", model[class].name)
    };
    let mut general = FxHashSet::default();
    for case in std::iter::once(None).chain(cases.iter().map(Some)) {
        let applies = |sample: &usize| case.is_none_or(|case| case.values[*sample].is_true());
        let samples: Vec<_> =
            (0..cases.iter().chain(measures).next().map_or(0, |piece| piece.values.len()))
                .filter(applies)
                .collect();
        let is_other = |piece: &&Piece| {
            case.is_none_or(|case| case.attribute != piece.attribute) && !samples.is_empty()
        };
        let mut claims = Vec::new();
        for never in cases
            .iter()
            .filter(is_other)
            .filter(|piece| samples.iter().all(|sample| !piece.values[*sample].is_true()))
        {
            claims.push((
                format!("not ({})", never.text),
                never.code.clone().negated(),
                vec![never.attribute],
            ));
        }
        for measure in measures.iter().filter(is_other) {
            claims.extend(
                bounds(model, measure, &samples)
                    .into_iter()
                    .map(|(text, code)| (text, code, vec![measure.attribute])),
            );
            let is_below = |other: &&Piece| {
                samples.iter().all(|at| {
                    measure.values[*at]
                        .compare(&other.values[*at])
                        .is_some_and(|order| order.is_le())
                })
            };
            for other in measures
                .iter()
                .filter(|other| case.is_none() && other.attribute != measure.attribute)
                .filter(is_below)
            {
                claims.push((
                    format!("{} <= {}", measure.text, other.text),
                    measure.code.clone().at_most(other.code.clone()),
                    vec![measure.attribute, other.attribute],
                ));
            }
        }
        for (text, condition, mut attributes) in claims {
            let (text, condition) = match case {
                None if general.insert(text.clone()) => (text, condition),
                Some(case) if !general.contains(&text) => (
                    format!("{} implies {text}", case.text),
                    case.code.clone().negated().or(condition),
                ),
                _ => continue,
            };
            attributes.extend(case.map(|case| case.attribute));
            guesses.push(Candidate {
                class,
                text: format!("`{text}`{owner}"),
                condition,
                attributes,
            });
        }
    }
    guesses
}

/// The least and the greatest value seen, the sign, and a step that all values keep to.
fn bounds(model: &Model, measure: &Piece, samples: &[usize]) -> Vec<(String, Expr)> {
    let values = || samples.iter().map(|sample| &measure.values[*sample]);
    let by_size = |a: &&Value, b: &&Value| a.compare(b).unwrap_or(std::cmp::Ordering::Equal);
    let (Some(least), Some(most), zero) =
        (values().min_by(by_size), values().max_by(by_size), Value::integer(0))
    else {
        return Vec::new();
    };
    let (text, code) = (&measure.text, || measure.code.clone());
    let floors =
        [Some(least), by_size(&least, &&zero).is_gt().then_some(&zero)].into_iter().flatten();
    let ceilings =
        [Some(most), by_size(&most, &&zero).is_lt().then_some(&zero)].into_iter().flatten();
    let floors = floors.map(|floor| {
        (format!("{text} >= {}", model.show(floor)), constant(floor.clone()).at_most(code()))
    });
    let ceilings = ceilings.map(|ceiling| {
        (format!("{text} <= {}", model.show(ceiling)), code().at_most(constant(ceiling.clone())))
    });
    let mut bounds: Vec<_> = floors.chain(ceilings).collect();
    let gaps =
        values().map(|value| Some((value.as_integer()? - least.as_integer()?).unsigned_abs()));
    let step = gaps
        .collect::<Option<Vec<_>>>()
        .into_iter()
        .flatten()
        .filter(|gap| !gap.is_zero())
        .reduce(|a, b| a.gcd(b));
    let is_whole = *model[measure.attribute].domain.bare() != Domain::Real;
    if let Some((step, least)) =
        step.filter(|step| *step > UBig::ONE && is_whole).map(IBig::from).zip(least.as_integer())
    {
        let offset = IBig::from(least.rem_euclid(&step));
        let rest = code()
            .against(Primitive::Subtract, constant(Value::Integer(offset.clone())))
            .against(Primitive::Remainder, constant(Value::Integer(step.clone())));
        let shifted = if offset.is_zero() { text.clone() } else { format!("({text} - {offset})") };
        bounds.push((format!("{shifted} mod {step} = 0"), rest.equals(constant(zero))));
    }
    bounds
}

fn constant(value: Value) -> Expr {
    build::constant(value, Span::default())
}
