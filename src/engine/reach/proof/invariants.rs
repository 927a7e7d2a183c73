//! Guesses invariants from the states that the search has seen. Induction keeps the true ones.

use dashu_base::{Gcd, RemEuclid, UnsignedAbs};
use dashu_int::{IBig, UBig};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use mbtgen_core::finite::values_of;
use mbtgen_core::interpret;
use mbtgen_core::model::{
    AttributeId, ClassId, Domain, Expr, LiteralId, Model, ObjectId, Primitive, Role, SYSTEM_CLASS,
    Slot, State, Value, build,
};
use mbtgen_core::source::Span;

const MOST_STATES: usize = 32;
/// The guesses about a class rest on at most so many of its objects.
const MOST_SAMPLES: usize = 1_500;

/// A condition on each object of a class, which stands in the first slot.
#[derive(Clone)]
pub struct Candidate {
    pub class: ClassId,
    pub text: String,
    pub condition: Expr,
    pub attributes: Vec<AttributeId>,
    /// Making or deleting an object may break it.
    pub counts_objects: bool,
    /// Its place among the claims and lemmas that were given, of which two may have one text.
    pub claim: Option<usize>,
}

impl Candidate {
    pub fn key(&self) -> (&str, Option<usize>) {
        (&self.text, self.claim)
    }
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
pub fn candidates(
    model: &Model,
    changing: &[AttributeId],
    states: &[&State],
    most: usize,
) -> Vec<Candidate> {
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
            all.extend(guesses(model, class, &cases, &measures).into_iter().take(most));
            all.extend(unused_ways(model, class, &own, &samples).take(most));
            all.extend(agreements(model, class, &own, &samples, &cases).take(most));
        }
    }
    all
}

fn value<'s>(
    model: &Model,
    (state, object): &(&'s State, ObjectId),
    attribute: AttributeId,
) -> Option<&'s Value> {
    state.field(model, *object, attribute)
}

fn read(attribute: AttributeId) -> Expr {
    build::local(Slot(0), Span::default()).read(attribute)
}

/// That a ghost never has a value that it has not been seen with.
fn unused_ways<'a>(
    model: &'a Model,
    class: ClassId,
    attributes: &'a [AttributeId],
    samples: &'a [(&State, ObjectId)],
) -> impl Iterator<Item = Candidate> + 'a {
    attributes.iter().copied().filter(|id| model[*id].role == Role::Ghost).flat_map(move |id| {
        let seen = FxHashSet::from_iter(samples.iter().filter_map(|own| value(model, own, id)));
        let all = values_of(model, &model[id].domain).into_iter().flatten();
        all.filter(move |own| !seen.contains(own)).map(move |own| Candidate {
            class,
            claim: None,
            text: format!("`{} <> {}`", model[id].name, model.show(&own)),
            condition: read(id).equals(constant(own)).negated(),
            attributes: vec![id],
            counts_objects: false,
        })
    })
}

/// That, while an assertion is in some place, an attribute holds the value that it has in mind.
fn agreements<'a>(
    model: &'a Model,
    class: ClassId,
    attributes: &'a [AttributeId],
    samples: &'a [(&State, ObjectId)],
    cases: &'a [Piece],
) -> impl Iterator<Item = Candidate> + 'a {
    let of_role = move |role| attributes.iter().copied().filter(move |id| model[*id].role == role);
    let pairs = of_role(Role::Watching)
        .flat_map(move |own| of_role(Role::Written).map(move |other| [own, other]));
    let pairs =
        pairs.filter(|[own, other]| model[*own].domain.bare() == model[*other].domain.bare());
    pairs.flat_map(move |pair| {
        let agrees = move |sample| value(model, sample, pair[0]) == value(model, sample, pair[1]);
        let cases = cases.iter().filter(move |case| {
            let mut own = samples.iter().zip(&case.values).filter(|own| own.1.is_true()).peekable();
            own.peek().is_some() && own.all(|own| agrees(own.0))
        });
        cases.map(move |case| Candidate {
            class,
            claim: None,
            text: format!(
                "`{} implies {} = {}`",
                case.text, model[pair[0]].name, model[pair[1]].name
            ),
            condition: case.code.clone().negated().or(read(pair[0]).equals(read(pair[1]))),
            attributes: vec![case.attribute, pair[0], pair[1]],
            counts_objects: false,
        })
    })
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
            _ if matches!(model[attribute].role, Role::Ghost | Role::StoppedTimer) => {}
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
            _ if model[attribute].role == Role::Timer => {
                cases.push(piece(format!("{name} runs"), read.clone().defined()));
                measures.push(piece(name.to_string(), read))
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
            let is_timer = |piece: &Piece| model[piece.attribute].role == Role::Timer;
            if case.is_some() && is_timer(measure) {
                let is_running = |at: &usize| !measure.values[*at].is_undefined();
                claims.extend(samples.iter().all(is_running).then(|| {
                    (
                        format!("{} runs", measure.text),
                        measure.code.clone().defined(),
                        vec![measure.attribute],
                    )
                }));
                continue;
            }
            let own = bounds(model, measure, &samples).into_iter();
            claims.extend(own.map(|(text, code)| (text, code, vec![measure.attribute])));
            for other in measures
                .iter()
                .filter(|other| case.is_none() && other.attribute != measure.attribute)
            {
                let attributes = vec![measure.attribute, other.attribute];
                let own = match is_timer(measure) && is_timer(other) {
                    true => corpus(model, measure, other),
                    false => {
                        Vec::from_iter(order([measure, other], [measure, other].map(is_timer)))
                    }
                };
                claims.extend(own.into_iter().map(|(text, code)| (text, code, attributes.clone())));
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
                claim: None,
                text: format!("`{text}`{owner}"),
                condition,
                attributes,
                counts_objects: false,
            });
        }
    }
    guesses
}

/// That the first is at most the second. Of a timer, that is said only while it runs.
fn order([low, high]: [&Piece; 2], are_timers: [bool; 2]) -> Option<(String, Expr)> {
    let pairs = low.values.iter().zip(&high.values);
    let mut orders = pairs.filter_map(|(low, high)| low.compare(high)).peekable();
    (!are_timers[1] && orders.peek().is_some() && orders.all(|order| order.is_le())).then(|| {
        let holds = low.code.clone().at_most(high.code.clone());
        let holds = if are_timers[0] { low.code.clone().undefined().or(holds) } else { holds };
        (format!("{} <= {}", low.text, high.text), holds)
    })
}

/// How long the second timer outlasts the first, while both run.
fn corpus(model: &Model, first: &Piece, second: &Piece) -> Vec<(String, Expr)> {
    let pairs = first.values.iter().zip(&second.values);
    let gaps = pairs.filter_map(|(first, second)| Some(second.as_integer()? - first.as_integer()?));
    let Some(least) = gaps.min() else { return Vec::new() };
    let floors = IndexSet::<_>::from_iter([
        least.clone(),
        least.clone().min(IBig::ONE),
        least.min(IBig::ZERO),
    ]);
    let gap = second.code.clone().against(Primitive::Subtract, first.code.clone());
    let claim = |floor| {
        let floor = Value::Integer(floor);
        let text = format!("{} - {} >= {}", second.text, first.text, model.show(&floor));
        (text, gap.clone().undefined().or(constant(floor).at_most(gap.clone())))
    };
    floors.into_iter().map(claim).collect()
}

/// The least and the greatest value seen, the sign, and a step that all values keep to.
fn bounds(model: &Model, measure: &Piece, samples: &[usize]) -> Vec<(String, Expr)> {
    let is_timer = model[measure.attribute].role == Role::Timer;
    let values = || {
        let all = samples.iter().map(|sample| &measure.values[*sample]);
        all.filter(|value| !(is_timer && value.is_undefined()))
    };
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
    if is_timer {
        return ceilings.map(|(text, holds)| (text, code().undefined().or(holds))).collect();
    }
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
