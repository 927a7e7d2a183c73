//! Carries a part of the state to where it shows.
//!
//! A *twin* is the state with that part disturbed, as a faulty system might have it. Steps are added until
//! the twin answers otherwise, so they are a distinguishing sequence. If the last row of `pending` is the
//! part, they may be `commit ; scan`. For the bottom of a stack, they are a `pop` for each element.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::builder::{Builder, FEW};
use crate::reach::judge::look_alike;
use crate::reach::trace::{Stepper, Taken, Trace, differences};
use mbtgen_core::assertion::plain_value;
use mbtgen_core::interpret::{self, Call, Cell};
use mbtgen_core::model::{
    AttributeId, Domain, Footprint, LiteralId, Model, Name, OperationId, Parameter, Role, State,
    Value,
};
use mbtgen_walk::growth::{Growing, size_of};
use mbtgen_walk::walker::telling;

/// An attribute that no way has shown after so many searches is taken not to show.
const MOST_FAILURES: usize = 2;
/// Hints are taken from objects that are so many references away.
const MOST_REFERENCES: usize = 2;
const MOST_WAYS: usize = 120;
/// The last operation of a way is repeated at most so often.
const MOST_REPEATS: usize = 12;
/// The chances that an argument is taken from the disturbed value, in percent: a field of its own name, a field
/// of another name beside such a one, and any field where none has the name of a parameter.
const TAKE_A_NAMESAKE: u8 = 85;
const TAKE_ANOTHER_HINT: u8 = 30;
const TAKE_A_HINT: u8 = 70;

#[derive(Clone)]
pub struct Twin {
    pub state: State,
    pub hints: Vec<Hint>,
    /// The cell to be shown, if it is not the first that differs.
    pub subject: Option<Cell>,
}

/// A value that a call may have to name to come to the difference, and the name of the field that holds it.
pub type Hint = (Option<Name>, Value);

/// By attribute, or under `None` for which objects exist: what has made it show.
#[derive(Default)]
pub struct Ways(FxHashMap<Option<AttributeId>, Known>);

#[derive(Default)]
struct Known {
    /// The last operation of each may be repeated.
    ways: Vec<Vec<OperationId>>,
    failures: usize,
}

/// What becomes of a twin in a step.
enum Fate {
    Exposed,
    Apart(State),
    /// It has become the model's state.
    Lost,
}

impl Builder<'_> {
    /// Goes on until each twin has shown, as far as a way is found.
    pub fn reveal(&mut self, mut trace: Arc<Trace>, mut twins: Vec<Twin>) -> Arc<Trace> {
        while !twins.is_empty() {
            let twin = twins.remove(0);
            let Some(end) = self.distinguish(&trace, &twin) else { continue };
            for step in end.steps().into_iter().skip(trace.length) {
                twins.retain_mut(|twin| self.follows(twin, step));
            }
            trace = end;
        }
        trace
    }

    /// Shows what the last step has changed, and that it has changed no more.
    pub fn reveal_step(&mut self, trace: Arc<Trace>) -> Arc<Trace> {
        let cells =
            trace.write.iter().filter(|_| trace.has_changed_state).flat_map(|write| &write.cells);
        let twins =
            cells.take(FEW).flat_map(|cell| twins_of(self.model, &trace.state, *cell)).collect();
        self.reveal(trace, twins)
    }

    pub fn reveal_part(&mut self, trace: Arc<Trace>, part: Growing) -> Arc<Trace> {
        let (model, state) = (self.model, &trace.state);
        let cells = match part {
            Growing::Attribute(id) => {
                let owners = state.instances(model, model[id].owner);
                let largest =
                    owners.max_by_key(|owner| state.field(model, *owner, id).map_or(0, size_of));
                Vec::from_iter(largest.map(|owner| (owner, Some(id))))
            }
            Growing::Class(class) => {
                let newest = state.instances(model, class).last().into_iter();
                let attributes = model[class].attributes.iter().take(FEW);
                newest
                    .flat_map(|object| attributes.clone().map(move |id| (object, Some(*id))))
                    .collect()
            }
        };
        let twins = cells.into_iter().flat_map(|cell| twins_of(model, state, cell)).collect();
        self.reveal(trace, twins)
    }

    /// Each operation that reads the attribute shows it in turn, as long as the twin stays apart. Queries go first.
    pub fn reveal_by_each_reader(
        &mut self,
        mut trace: Arc<Trace>,
        twin: &Twin,
        attribute: AttributeId,
    ) -> Arc<Trace> {
        let summaries = &self.stepper.catalogue.operations;
        let mut readers = self.operations();
        readers.retain(|id| summaries[id.0].reads.attributes.contains(&attribute));
        readers.sort_by_key(|id| !self.model[*id].is_query);
        for reader in readers {
            trace = self.expose_by(&trace, twin, &[reader]).unwrap_or(trace);
            if trace.has_changed_state && trace.call().is_some_and(|call| call.operation == reader)
            {
                break;
            }
        }
        trace
    }

    /// A parameter takes a hint of its own name before any other.
    fn with_hints(&mut self, mut call: Call, hints: &[Hint]) -> Call {
        let parameters = &self.model[call.operation].parameters;
        let is_namesake =
            |hint: &Hint, parameter: &Parameter| hint.0.as_ref() == Some(&parameter.name);
        let has_namesakes =
            hints.iter().any(|hint| parameters.iter().any(|each| is_namesake(hint, each)));
        for (argument, parameter) in call.arguments.iter_mut().zip(parameters) {
            let mut suited = Vec::from_iter(
                hints.iter().filter(|hint| parameter.domain.suits(&hint.1, self.model)),
            );
            let mut chance = if has_namesakes { TAKE_ANOTHER_HINT } else { TAKE_A_HINT };
            if suited.iter().any(|hint| is_namesake(hint, parameter)) {
                suited.retain(|hint| is_namesake(hint, parameter));
                chance = TAKE_A_NAMESAKE;
            }
            if let Some(hint) = self.draws.inputs.pick(&suited)
                && self.draws.inputs.chance(chance)
            {
                *argument = hint.1.clone();
            }
        }
        call
    }

    /// Moves the twin past a step that has been taken. Says whether it is still to be shown.
    fn follows(&mut self, twin: &mut Twin, step: &Trace) -> bool {
        let taken = step.last.as_ref().and_then(|(from, call)| self.step(from, call));
        match taken.map(|taken| fate(self.stepper, &twin.state, &taken)) {
            Some(Fate::Apart(state)) => {
                twin.state = state;
                true
            }
            Some(Fate::Exposed | Fate::Lost) | None => false,
        }
    }

    fn distinguish(&mut self, from: &Arc<Trace>, twin: &Twin) -> Option<Arc<Trace>> {
        let first = differences(self.model, &from.state, &twin.state).first().copied()?;
        let (object, attribute) = twin.subject.unwrap_or(first);
        let mut known = self.ways.0.remove(&attribute).unwrap_or_default();
        let mut end = known.ways.iter().find_map(|way| self.expose_by(from, twin, way));
        if end.is_none() && known.failures < MOST_FAILURES * (1 + known.ways.len()) {
            let mut apart = Footprint::default();
            match (attribute, from.state.object(object).or(twin.state.object(object))) {
                (Some(attribute), _) => apart.add(attribute),
                (None, object) => {
                    object.iter().for_each(|each| apart.add_class(self.model, each.class))
                }
            }
            for way in self.possible_ways(&apart) {
                end = self.expose_by(from, twin, &way);
                if end.is_some() {
                    known.ways.extend((!known.ways.contains(&way)).then_some(way));
                    break;
                }
            }
            known.failures += usize::from(end.is_none());
        }
        self.ways.0.insert(attribute, known);
        end
    }

    /// The shortest first, and queries before steps that change the state.
    fn possible_ways(&self, apart: &Footprint) -> Vec<Vec<OperationId>> {
        let (model, catalogue) = (self.model, self.stepper.catalogue);
        let readers_of = |part: &Footprint| {
            let mut readers = Vec::from_iter(model.operation_ids());
            readers.retain(|id| catalogue.operations[id.0].reads.overlaps(part));
            readers
                .sort_by_key(|id| (!model[*id].is_query, std::cmp::Reverse(telling(&model[*id]))));
            readers
        };
        let direct = readers_of(apart);
        let mut ways = Vec::from_iter(direct.iter().map(|reader| vec![*reader]));
        // One step hands the difference on, or opens the way to a reader.
        let handing_on = |way: &[OperationId]| {
            let writes = &catalogue.operations[way[way.len() - 1].0].writes;
            Vec::from_iter(readers_of(writes).into_iter().map(|next| [way, &[next]].concat()))
        };
        let handed = Vec::from_iter(ways.iter().flat_map(|way| handing_on(way)));
        let opened = direct.iter().flat_map(|reader| {
            catalogue.operations[reader.0].suppliers.iter().map(|supplier| vec![*supplier, *reader])
        });
        let opened = Vec::from_iter(opened.take(MOST_WAYS / 4));
        let further = opened.iter().chain(&handed).take(MOST_WAYS).flat_map(|way| handing_on(way));
        let further = Vec::from_iter(further.take(MOST_WAYS));
        ways.extend(handed.into_iter().take(MOST_WAYS / 4).chain(opened).chain(further));
        ways.retain(|way| way.iter().all(|id| id.0 < model.operations.len()));
        ways.truncate(MOST_WAYS);
        ways
    }

    fn expose_by(
        &mut self,
        from: &Arc<Trace>,
        twin: &Twin,
        way: &[OperationId],
    ) -> Option<Arc<Trace>> {
        let stepper = self.stepper;
        let (mut trace, mut state) = (from.clone(), twin.state.clone());
        let repeats = std::iter::repeat_n(way.last()?, MOST_REPEATS);
        let mut with_hints = |builder: &mut Self, call: Call| builder.with_hints(call, &twin.hints);
        for (place, operation) in way.iter().chain(repeats).enumerate() {
            let mut onward = None;
            let mut exposes = |taken: &Taken| match fate(stepper, &state, taken) {
                Fate::Exposed => true,
                Fate::Apart(apart) if taken.trace.has_changed_state && onward.is_none() => {
                    onward = Some((Arc::new(taken.trace.clone()), apart));
                    false
                }
                Fate::Apart(_) | Fate::Lost => false,
            };
            let tries = if place < way.len() { 2 * FEW } else { 1 };
            if let Some(end) =
                self.find_with(&trace, (*operation, tries), &mut with_hints, &mut exposes)
            {
                return Some(end);
            }
            (trace, state) = onward?;
        }
        None
    }
}

fn fate(stepper: &Stepper<'_>, twin: &State, taken: &Taken) -> Fate {
    let Some(call) = taken.trace.call() else { return Fate::Lost };
    let (step, work) = interpret::mutant_step(stepper.plain, twin, call, &[], taken.work);
    stepper.budget.charge_steps(stepper.phase, 1, work);
    match step {
        Ok(step)
            if look_alike(
                stepper.plain,
                stepper.matcher.rules(),
                call,
                &taken.response,
                &step.response,
            ) =>
        {
            match step.state.is_identical(&taken.trace.state) {
                true => Fate::Lost,
                false => Fate::Apart(step.state),
            }
        }
        Ok(_) => Fate::Exposed,
        // The twin may break an invariant that the spec relies on. What a system does then is not known.
        Err(_) => Fate::Lost,
    }
}

/// The state with the cell disturbed. A collection has a twin for each end, for its order and for its size.
pub fn twins_of(model: &Model, state: &State, (object, attribute): Cell) -> Vec<Twin> {
    let Some(attribute) = attribute.filter(|id| model[*id].role == Role::Written) else {
        return Vec::new();
    };
    let Some(value) = state.field(model, object, attribute).filter(|_| state.is_alive(object))
    else {
        return Vec::new();
    };
    let domain = &model[attribute].domain;
    let mut others = Vec::new();
    if let (Value::Collection(all), Domain::Collection(kind, element)) = (value, domain.bare())
        && let Some(last) = all.items.len().checked_sub(1)
    {
        let mut changed = |place: usize, change: &dyn Fn(&mut Vec<Value>)| {
            let mut items = all.items.to_vec();
            change(&mut items);
            others.push((Value::collection(*kind, items), &all.items[place]));
        };
        for end in [last, 0].into_iter().take(all.items.len()) {
            if let Some(other) = disturbed(model, &all.items[end], element) {
                changed(end, &|items| items[end] = other.clone());
            }
        }
        if kind.is_ordered() && last > 0 {
            changed(0, &|items| items.rotate_left(1));
        }
        changed(last, &|items| items.truncate(last));
    } else {
        others.extend(disturbed(model, value, domain).map(|other| (other, value)));
    }
    let twin = |(other, about): (Value, &Value)| {
        let mut state = state.clone();
        state.object_mut(object).fields[model[attribute].position] = other;
        let hints = hints_of(model, &state, about);
        Twin { state, hints, subject: None }
    };
    others.into_iter().map(twin).collect()
}

/// Another value of the type, which differs in one place.
pub fn disturbed(model: &Model, value: &Value, domain: &Domain) -> Option<Value> {
    Some(match (value, domain.bare()) {
        (Value::Null, bare) if !matches!(bare, Domain::Class(_)) => plain_value(model, bare),
        (Value::Boolean(holds), _) => Value::Boolean(!holds),
        (Value::Integer(number), Domain::Range(_, high)) if number >= high => {
            Value::Integer(number - 1u8)
        }
        (Value::Integer(_) | Value::Fraction(_), _) => {
            Value::number(value.as_rational()? + dashu_ratio::RBig::ONE)
        }
        (Value::String(text), _) => Value::string(format!("{text}x")),
        (Value::Literal(literal), Domain::Enum(id)) => {
            let all = &model[*id].literals;
            Value::Literal(LiteralId(all.start + (literal.0 + 1 - all.start) % all.len()))
        }
        (_, Domain::Tuple(_))
            if let Some((variants, literal)) = domain.variants().zip(value.variant()) =>
        {
            let payload = value.field(&model[literal].name).zip(variants.payload(model, literal));
            match payload.and_then(|(payload, domain)| disturbed(model, payload, domain)) {
                Some(other) => variants.value(model, literal, |_| other),
                None => {
                    let other = variants.literals(model).find(|other| *other != literal)?;
                    variants.value(model, other, |payload| plain_value(model, payload))
                }
            }
        }
        (Value::Tuple(fields), Domain::Tuple(domains)) => {
            let (name, domain) = domains.last()?;
            let other = disturbed(model, value.field(name)?, domain)?;
            Value::tuple(
                fields.iter().map(|(each, old)| {
                    (each.clone(), if each == name { &other } else { old }.clone())
                }),
            )
        }
        (Value::Collection(all), Domain::Collection(kind, element)) => match all.items.split_last()
        {
            Some((_, rest)) => Value::collection(*kind, rest.iter().cloned()),
            None if element.contains(&|part| matches!(part, Domain::Class(_))) => return None,
            None => Value::collection(*kind, [plain_value(model, element)]),
        },
        _ => return None,
    })
}

/// The scalars of a value, and those of the objects that it is or names.
pub fn hints_of(model: &Model, state: &State, value: &Value) -> Vec<Hint> {
    let mut hints = Vec::new();
    let mut pending = vec![(None, value, 0)];
    while let Some((name, value, references)) = pending.pop() {
        match value {
            Value::Tuple(fields) => pending
                .extend(fields.iter().map(|(name, field)| (Some(name.clone()), field, references))),
            Value::Collection(all) => pending
                .extend(all.items.iter().take(FEW).map(|item| (name.clone(), item, references))),
            Value::Object(id)
                if references < MOST_REFERENCES
                    && let Some(object) = state.object(*id) =>
            {
                // The `name` of a `host` is what a parameter `host` takes.
                let named = |id: &AttributeId| {
                    name.clone().filter(|_| references > 0).or(Some(model[*id].name.clone()))
                };
                let fields = model[object.class].attributes.iter().zip(&object.fields);
                pending.extend(fields.map(|(id, field)| (named(id), field, references + 1)));
            }
            Value::Object(_) | Value::Null => {}
            scalar => hints.push((name, scalar.clone())),
        }
    }
    hints
}

pub fn scalars_of(value: &Value) -> Vec<Value> {
    match value {
        Value::Tuple(fields) => fields.iter().flat_map(|(_, field)| scalars_of(field)).collect(),
        Value::Collection(all) => all.items.iter().take(FEW).flat_map(scalars_of).collect(),
        scalar => vec![scalar.clone()],
    }
}
