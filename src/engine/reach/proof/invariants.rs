//! Guesses invariants from the states that the search has seen, as Daikon does. Houdini keeps the true ones.
//!
//! From the states `n = 0, open = false` and `n = 4, open = true`, it guesses `n >= 0`, `n <= 4`,
//! `n mod 4 = 0` and `open = false implies n <= 0`, among others.

use dashu_base::{Gcd, RemEuclid, UnsignedAbs};
use dashu_int::{IBig, UBig};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use crate::reach::catalogue::{Catalogue, Template};
use mbtgen_core::finite::values_of;
use mbtgen_core::interpret;
use mbtgen_core::model::Attribute;
use mbtgen_core::model::{
    AttributeId, ClassId, Domain, Expr, ExprKind, LiteralId, Model, ObjectId, Primitive,
    SYSTEM_CLASS, Slot, State, Value, build,
};
use mbtgen_core::source::Span;

const MOST_STATES: usize = 32;
const MOST_RELATED: usize = 24;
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
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Condition,
    /// Besides its condition, no two objects have the same value of this attribute.
    Key(AttributeId),
}

impl Candidate {
    /// For `attribute->size() <= n`: the attribute, and `n`.
    pub fn bounded_size(&self) -> Option<(AttributeId, usize)> {
        let ExprKind::Apply(Primitive::AtMost, sides) = &self.condition.kind else { return None };
        match (&sides[0].kind, &sides[1].kind, &self.attributes[..]) {
            (ExprKind::Apply(Primitive::Size, read), ExprKind::Constant(most), [attribute])
                if matches!(read[0].kind, ExprKind::Attribute(..)) =>
            {
                Some((*attribute, usize::try_from(most.as_integer()?).ok()?))
            }
            _ => None,
        }
    }

    pub fn key(&self) -> (&str, Option<usize>) {
        (&self.text, self.claim)
    }
}

/// A Boolean or a number that guesses are made of, with its value in each sample.
#[derive(Clone)]
struct Atom {
    text: String,
    code: Expr,
    attribute: AttributeId,
    values: Vec<Value>,
    is_countdown: bool,
}

/// Makes the guesses about one class.
struct Guesser<'a> {
    model: &'a Model,
    templates: &'a [Template],
    class: ClassId,
    /// Those that some step changes.
    attributes: Vec<AttributeId>,
    samples: Vec<(&'a State, ObjectId)>,
    /// The Booleans, each of which may be the premise of a guess.
    cases: Vec<Atom>,
    measures: Vec<Atom>,
}

/// The first state is the initial one, in which every guess holds.
pub fn candidates(
    model: &Model,
    catalogue: &Catalogue,
    states: &[&State],
    most: usize,
) -> Vec<Candidate> {
    let changing = FxHashSet::from_iter(
        catalogue.operations.iter().flat_map(|summary| &summary.writes.attributes),
    );
    let mut all = Vec::new();
    for class in (0..model.classes.len()).map(ClassId) {
        if model.makes(class) {
            all.extend(about_all_objects(model, class, states));
        }
        let mut attributes = model[class].attributes.clone();
        attributes.retain(|id| changing.contains(id));
        if attributes.is_empty() || model.initial.instances(model, class).count() >= MOST_SAMPLES {
            continue;
        }
        let mut seen = FxHashSet::default();
        let objects = states
            .iter()
            .flat_map(|state| state.instances(model, class).map(move |id| (*state, id)));
        let samples = Vec::from_iter(
            objects.filter(|(state, id)| seen.insert(state.object(*id))).take(MOST_SAMPLES),
        );
        if samples.is_empty() {
            continue;
        }
        let templates = &catalogue.templates;
        let mut guesser = Guesser {
            model,
            templates,
            class,
            attributes,
            samples,
            cases: Vec::new(),
            measures: Vec::new(),
        };
        for attribute in guesser.attributes.clone() {
            guesser.add_atoms(attribute);
        }
        for guesses in [guesser.implications(), guesser.excluded_values(), guesser.equalities()] {
            all.extend(guesses.into_iter().take(most));
        }
    }
    all
}

/// That there are never more objects than have been seen at once, and that an attribute tells them apart.
fn about_all_objects(model: &Model, class: ClassId, states: &[&State]) -> Vec<Candidate> {
    let name = &model[class].name;
    let guess = |class, text, condition, attributes, form| Candidate {
        class,
        text,
        condition,
        attributes,
        counts_objects: true,
        claim: None,
        form,
    };
    let most = states.iter().map(|state| state.instances(model, class).count()).max().unwrap_or(0);
    let count = Expr::new(Span::default(), ExprKind::AllInstances(class)).with(Primitive::Size);
    let text = format!("`{name}.allInstances()->size() <= {most}`");
    let condition = count.at_most(constant(Value::integer(most)));
    let mut guesses = vec![guess(SYSTEM_CLASS, text, condition, Vec::new(), Form::Condition)];
    for attribute in model[class].attributes.iter().copied() {
        let is_distinct = |state: &&State| {
            let mut seen = FxHashSet::default();
            state.instances(model, class).all(|id| seen.insert(state.field(model, id, attribute)))
        };
        let may_be_key = matches!(
            model[attribute].domain.bare(),
            Domain::Integer | Domain::Range(..) | Domain::String
        );
        if may_be_key && states.iter().all(is_distinct) {
            let text = format!("`{name}.allInstances()->isUnique({})`", model[attribute].name);
            guesses.push(guess(
                class,
                text,
                constant(Value::Boolean(true)),
                vec![attribute],
                Form::Key(attribute),
            ));
        }
    }
    guesses
}

fn read(attribute: AttributeId) -> Expr {
    build::local(Slot(0), Span::default()).read(attribute)
}

impl Guesser<'_> {
    fn seen(&self, attribute: AttributeId) -> impl Iterator<Item = Option<&Value>> {
        self.samples.iter().map(move |(state, object)| state.field(self.model, *object, attribute))
    }

    fn candidate(&self, text: String, condition: Expr, attributes: Vec<AttributeId>) -> Candidate {
        Candidate {
            class: self.class,
            claim: None,
            form: Form::Condition,
            text,
            condition,
            attributes,
            counts_objects: false,
        }
    }

    fn add_atoms(&mut self, attribute: AttributeId) {
        let model = self.model;
        let Attribute { name, domain, .. } = &model[attribute];
        let template = &self.templates[attribute.0];
        let is = |value: Value| {
            (format!("{name} = {}", model.show(&value)), read(attribute).equals(constant(value)))
        };
        let mut cases = Vec::new();
        let mut measure = None;
        match (template, domain.bare()) {
            (Template::Nothing | Template::ExcludedValues, _) => {}
            (Template::Cases, _) => {
                let seen = || {
                    IndexSet::<_>::from_iter(self.seen(attribute).flatten().cloned())
                        .into_iter()
                        .collect()
                };
                let all = values_of(model, domain)
                    .filter(|all| all.len() <= MOST_STATES)
                    .unwrap_or_else(seen);
                cases.extend(
                    all.into_iter().filter(|value| *value != Value::Null).take(MOST_STATES).map(is),
                );
            }
            (Template::Countdown, _) => {
                cases.push((format!("{name} runs"), read(attribute).defined()));
                measure = Some((name.to_string(), read(attribute)));
            }
            _ if domain.is_optional() => cases
                .extend([is(Value::Null), (format!("{name} <> null"), read(attribute).defined())]),
            (_, Domain::Boolean) => cases.extend([true, false].map(Value::Boolean).map(is)),
            (_, Domain::Enum(id)) => cases.extend(
                model[*id].literals.clone().map(|literal| is(Value::Literal(LiteralId(literal)))),
            ),
            (_, Domain::Integer | Domain::Range(..) | Domain::Real) => {
                measure = Some((name.to_string(), read(attribute)))
            }
            (_, Domain::Collection(..)) => {
                measure = Some((format!("{name}->size()"), read(attribute).with(Primitive::Size)))
            }
            _ => {}
        }
        let atom = |(text, code): (String, Expr)| {
            let value = |(state, id): &(&State, ObjectId)| {
                interpret::evaluate(model, state, &code, &[Value::Object(*id)])
                    .unwrap_or(Value::INVALID)
            };
            let values = self.samples.iter().map(value).collect();
            Atom { text, code, attribute, values, is_countdown: *template == Template::Countdown }
        };
        self.cases.extend(cases.into_iter().map(atom));
        self.measures.extend(measure.map(atom));
    }

    /// That an attribute never has a value that it has not been seen with.
    fn excluded_values(&self) -> Vec<Candidate> {
        let model = self.model;
        let mut guesses = Vec::new();
        for id in self
            .attributes
            .iter()
            .copied()
            .filter(|id| self.templates[id.0] == Template::ExcludedValues)
        {
            let seen = FxHashSet::from_iter(self.seen(id).flatten());
            for value in values_of(model, &model[id].domain).into_iter().flatten() {
                if !seen.contains(&value) {
                    let text = format!("`{} <> {}`", model[id].name, model.show(&value));
                    guesses.push(self.candidate(
                        text,
                        read(id).equals(constant(value)).negated(),
                        vec![id],
                    ));
                }
            }
        }
        guesses
    }

    /// That two attributes are equal in some case.
    fn equalities(&self) -> Vec<Candidate> {
        let mut guesses = Vec::new();
        for first in self.attributes.iter().copied() {
            let Template::ByTypeOrEqualTo(peers) = &self.templates[first.0] else { continue };
            for second in peers.iter().copied().filter(|id| self.attributes.contains(id)) {
                let are_equal =
                    Vec::from_iter(self.seen(first).zip(self.seen(second)).map(|(a, b)| a == b));
                for case in &self.cases {
                    let samples = self.samples_where(Some(case));
                    if samples.is_empty() || samples.iter().any(|sample| !are_equal[*sample]) {
                        continue;
                    }
                    let [left, right] = [first, second].map(|id| &self.model[id].name);
                    guesses.push(self.candidate(
                        format!("`{} implies {left} = {right}`", case.text),
                        case.code.clone().negated().or(read(first).equals(read(second))),
                        vec![case.attribute, first, second],
                    ));
                }
            }
        }
        guesses
    }

    fn samples_where(&self, case: Option<&Atom>) -> Vec<usize> {
        (0..self.samples.len())
            .filter(|sample| case.is_none_or(|case| case.values[*sample].is_true()))
            .collect()
    }

    /// What holds of all samples, and then what holds only of those of one case.
    fn implications(&self) -> Vec<Candidate> {
        let owner = match self.class {
            SYSTEM_CLASS => String::new(),
            class => format!(" for each `{}`", self.model[class].name),
        };
        let mut guesses = Vec::new();
        let mut general = FxHashSet::default();
        for (text, condition, attributes) in self.facts_where(None) {
            if general.insert(text.clone()) {
                guesses.push(self.candidate(format!("`{text}`{owner}"), condition, attributes));
            }
        }
        for case in &self.cases {
            for (text, condition, mut attributes) in self.facts_where(Some(case)) {
                if !general.contains(&text) {
                    attributes.push(case.attribute);
                    let text = format!("`{} implies {text}`{owner}", case.text);
                    guesses.push(self.candidate(
                        text,
                        case.code.clone().negated().or(condition),
                        attributes,
                    ));
                }
            }
        }
        guesses
    }

    /// Each with its text, its code and the attributes that it reads.
    fn facts_where(&self, case: Option<&Atom>) -> Vec<(String, Expr, Vec<AttributeId>)> {
        let samples = self.samples_where(case);
        let mut facts = Vec::new();
        if samples.is_empty() {
            return facts;
        }
        let is_other = |atom: &&Atom| case.is_none_or(|case| case.attribute != atom.attribute);
        for atom in self.cases.iter().filter(is_other) {
            if samples.iter().all(|sample| !atom.values[*sample].is_true()) {
                facts.push((
                    format!("not ({})", atom.text),
                    atom.code.clone().negated(),
                    vec![atom.attribute],
                ));
            }
        }
        for measure in self.measures.iter().filter(is_other) {
            if case.is_some() && measure.is_countdown {
                if samples.iter().all(|sample| !measure.values[*sample].is_undefined()) {
                    facts.push((
                        format!("{} runs", measure.text),
                        measure.code.clone().defined(),
                        vec![measure.attribute],
                    ));
                }
                continue;
            }
            for (text, code) in bounds(self.model, measure, &samples) {
                facts.push((text, code, vec![measure.attribute]));
            }
            if case.is_some() {
                continue;
            }
            // Pairs of numbers grow with the square, and would crowd out the bounds of the later ones.
            let others = self.measures.iter().filter(|_| self.measures.len() <= MOST_RELATED);
            for other in others.filter(|other| other.attribute != measure.attribute) {
                let relations = match (measure.is_countdown, other.is_countdown) {
                    (true, true) => leads(self.model, measure, other),
                    (false, true) => Vec::new(),
                    (_, false) => Vec::from_iter(order(measure, other)),
                };
                for (text, code) in relations {
                    facts.push((text, code, vec![measure.attribute, other.attribute]));
                }
            }
        }
        facts
    }
}

/// That the first is at most the second. Of a countdown, that is said only while it runs.
fn order(low: &Atom, high: &Atom) -> Option<(String, Expr)> {
    let pairs = low.values.iter().zip(&high.values);
    let mut orders = pairs.filter_map(|(low, high)| low.compare(high)).peekable();
    if orders.peek().is_none() || orders.any(|order| order.is_gt()) {
        return None;
    }
    let holds = low.code.clone().at_most(high.code.clone());
    let holds = if low.is_countdown { low.code.clone().undefined().or(holds) } else { holds };
    Some((format!("{} <= {}", low.text, high.text), holds))
}

/// How long the second countdown outlasts the first, while both run.
fn leads(model: &Model, first: &Atom, second: &Atom) -> Vec<(String, Expr)> {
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
fn bounds(model: &Model, measure: &Atom, samples: &[usize]) -> Vec<(String, Expr)> {
    let values = || {
        let all = samples.iter().map(|sample| &measure.values[*sample]);
        all.filter(|value| !(measure.is_countdown && value.is_undefined()))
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
    if measure.is_countdown {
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
