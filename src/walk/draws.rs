//! Makes up calls, at a scale that each run draws anew.
//!
//! No one distribution of values suits all faults. Three keys collide at every step, and three hundred let
//! a tree grow deep. So a run may draw its numbers from `0..6`, from `65530..65542` or from a whole range,
//! and its strings from `a` and `b`. It also sends again, or nearly, what it has seen.

use std::collections::VecDeque;

use dashu_int::IBig;
use dashu_ratio::RBig;

use crate::growth::size_of;
use crate::weights;
use mbtgen_core::inputs::{Inputs, awkward, fitted};
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::{
    Domain, Kind, Name, ObjectId, OperationId, Pick, PickKind, SYSTEM, State, Value,
};

const RECENT_VALUES: usize = 16;
/// So many places of the state are looked at for a value of the right sort.
const LOOKS: usize = 4;
const PLAIN_ALPHABETS: [&str; 3] = ["ab", "abc1", "abcdefghijklmnopqrstuvwxyz0123456789"];
const AWKWARD_ALPHABETS: [&str; 5] = ["aA ", "a/.,", "ab\n\r", "aé日😀", "aé\n\r😀 '\"\\"];
/// Numbers of a run may gather around one of these.
const BORDERS: [i64; 8] = [32, 64, 128, 256, 1 << 16, 1 << 31, 1 << 32, i64::MAX];

pub struct Draws<'a> {
    pub inputs: Inputs<'a>,
    pub scale: Scale,
    has_narrow_parameters: bool,
    /// Values that were sent or seen in this run, the last first.
    recent: VecDeque<(&'a Name, Value)>,
}

#[derive(Clone)]
pub struct Scale {
    /// Numbers are drawn from so many, around the centre or else from the least that is not negative.
    pub spread: u64,
    pub centre: Option<i64>,
    pub spans_whole_ranges: bool,
    /// The most elements of a collection, and letters of a string.
    pub elements: usize,
    /// Without one, a string is the name of its parameter and a number.
    pub alphabet: Option<&'static str>,
    /// The chances that a value is awkward, and that it is one that has been seen.
    pub awkwardness: u8,
    pub reuse: u8,
}

impl Scale {
    /// Small, readable values, enough of them for a collection of this size.
    pub fn plain(size: usize) -> Self {
        Self {
            spread: 3 * size as u64 + 2,
            centre: None,
            spans_whole_ranges: false,
            elements: size,
            alphabet: None,
            awkwardness: 0,
            reuse: 40,
        }
    }

    /// Whether its values may be far larger than those that the spec was written for.
    pub fn goes_far(&self) -> bool {
        self.awkwardness > 0
            || self.centre.is_some()
            || self.spans_whole_ranges
            || self.spread > 100
    }

    pub fn drawn(inputs: &mut Inputs<'_>, size: usize, may_be_awkward: bool) -> Self {
        let awkwardness = if may_be_awkward { inputs.weighted(&weights::AWKWARDNESS) } else { 0 };
        let alphabets = if awkwardness > 0 { &AWKWARD_ALPHABETS[..] } else { &PLAIN_ALPHABETS };
        let mut centre = None;
        if may_be_awkward && inputs.chance(weights::GATHER_AT_A_BORDER) {
            centre = inputs.pick(&BORDERS).copied();
        } else if may_be_awkward && inputs.chance(weights::GATHER_AT_ZERO) {
            centre = Some(0);
        }
        let alphabet = inputs.pick(alphabets).copied();
        Self {
            spread: (size as u64 + 1) << inputs.mostly_low(4),
            centre,
            spans_whole_ranges: inputs.chance(weights::SPREAD_OVER_WHOLE_RANGES),
            elements: if inputs.rng.bool() { size + 2 } else { size.min(4) },
            alphabet: alphabet.filter(|_| inputs.chance(weights::SPELL_FROM_AN_ALPHABET)),
            awkwardness,
            reuse: inputs.weighted(&weights::REUSE),
        }
    }
}

impl<'a> Draws<'a> {
    pub fn new(inputs: Inputs<'a>, scale: Scale) -> Self {
        let mut parameters = inputs.model.operations.iter().flat_map(|each| &each.parameters);
        let has_narrow_parameters =
            parameters.any(|each| matches!(each.domain.bare(), Domain::Range(..)));
        Self { inputs, scale, has_narrow_parameters, recent: VecDeque::new() }
    }

    pub fn forget(&mut self) {
        self.recent.clear();
    }

    /// Notes the values that went in and came out.
    pub fn remember(&mut self, call: &Call, response: &Response) {
        let Response::Accepted(output) = response else { return };
        let model = self.inputs.model;
        let operation = &model[call.operation];
        let passed = operation.parameters.iter().zip(&call.arguments);
        let sent = output.messages.iter().take(RECENT_VALUES);
        let sent = sent.flat_map(|sent| model[sent.message].parameters.iter().zip(&sent.arguments));
        let named = passed.chain(sent).map(|(parameter, value)| (&parameter.name, value));
        for (name, value) in named.chain(output.result.iter().map(|value| (&operation.name, value)))
        {
            self.recent.truncate(RECENT_VALUES - 1);
            self.recent.push_front((name, value.clone()));
        }
    }

    /// With picks that the post may or may not allow.
    pub fn call(&mut self, operation: OperationId, state: &State) -> Call {
        let model = self.inputs.model;
        let sender =
            model[operation].actor.map(|class| self.inputs.fresh(&Domain::Class(class), ""));
        let sender = if let Some(Value::Object(actor)) = sender { Some(actor) } else { None };
        let mut arguments = Vec::with_capacity(model[operation].inputs().count());
        if model.is_elapse(operation) {
            let wait = &model[operation].parameters[0];
            arguments.push(self.inputs.fresh(&wait.domain, &wait.name));
            self.inputs.aim_wait(&mut arguments[0], state);
        } else {
            for parameter in &model[operation].parameters {
                arguments.push(self.value(&parameter.domain, &parameter.name, state));
            }
        }
        arguments.extend(self.picks(operation, state));
        self.inputs.aim_handles(Call { operation, sender, arguments }, state)
    }

    /// An Integer is small if a parameter could not take it otherwise, as an id is that later calls name.
    pub fn picks(&mut self, operation: OperationId, state: &State) -> Vec<Value> {
        let operation = &self.inputs.model[operation];
        let pick = |pick: &Pick| match (&pick.input.domain, pick.kind) {
            (Domain::Integer, PickKind::Value) if self.has_narrow_parameters => {
                self.new_value(&Domain::Integer, &pick.input.name, state)
            }
            _ => self.inputs.picked(operation, pick),
        };
        operation.picks.iter().map(pick).collect()
    }

    pub fn value(&mut self, domain: &Domain, name: &str, state: &State) -> Value {
        if domain.is_optional() && self.inputs.chance(weights::NULL) {
            return Value::Null;
        }
        if self.inputs.chance(self.scale.awkwardness)
            && let Some(class) = self.inputs.pick(&awkward::classes(domain))
            && let Some(value) = self.inputs.pick(&class.values)
        {
            return value.clone();
        }
        if let Some(handle) = domain.handle() {
            // The oldest objects come often, so that they get a history.
            let sendable = self.inputs.model.sendable_handles(handle, state);
            let place = if self.inputs.rng.bool() {
                self.inputs.mostly_low(sendable.len())
            } else {
                self.inputs.below(sendable.len())
            };
            return sendable.get(place).cloned().unwrap_or(Value::integer(0));
        }
        let has_few_values = matches!(domain.bare(), Domain::Boolean | Domain::Enum(_));
        if !has_few_values
            && self.inputs.chance(self.scale.reuse)
            && let Some(known) = self.known(domain, name, state)
        {
            let is_varied = self.inputs.chance(weights::VARY_A_KNOWN_VALUE);
            return if is_varied { self.varied(known, domain, name, state) } else { known };
        }
        self.new_value(domain, name, state)
    }

    fn new_value(&mut self, domain: &Domain, name: &str, state: &State) -> Value {
        let has_predicate = matches!(domain, Domain::Named(named) if named.predicate.is_some());
        match domain.bare() {
            Domain::Integer => self.number(domain, (&i64::MIN.into(), &i64::MAX.into()), state),
            Domain::Range(low, high) => self.number(domain, (low, high), state),
            Domain::String
                if !has_predicate && !self.inputs.chance(weights::DRAW_AS_THE_SEARCH_DOES) =>
            {
                self.text(name)
            }
            Domain::Tuple(_) if let Some(variants) = domain.variants() => {
                let model = self.inputs.model;
                let literals = Vec::from_iter(variants.literals(model));
                let literal = literals[self.inputs.below(literals.len())];
                variants.value(model, literal, |payload| self.new_value(payload, name, state))
            }
            Domain::Tuple(fields) => Value::tuple(
                fields.iter().map(|(name, field)| (name.clone(), self.value(field, name, state))),
            ),
            Domain::Collection(kind, element) => {
                let size = self.inputs.below(self.scale.elements + 1);
                // Collections of collections would grow with a power of the scale.
                let outer = self.scale.elements;
                self.scale.elements = outer.min(3);
                let items = Vec::from_iter((0..size).map(|_| self.value(element, name, state)));
                self.scale.elements = outer;
                Value::collection(*kind, items)
            }
            _ => self.inputs.fresh(domain, name),
        }
    }

    fn number(&mut self, domain: &Domain, (low, high): (&IBig, &IBig), state: &State) -> Value {
        if self.inputs.chance(weights::NEAR_A_CONSTANT)
            && let Some(near) = self.inputs.near_constant(domain)
        {
            return near;
        }
        let is_range = matches!(domain.bare(), Domain::Range(..));
        if is_range && self.inputs.chance(weights::TAKE_AN_END_OF_THE_RANGE) {
            return Value::Integer(if self.inputs.rng.bool() { low } else { high }.clone());
        }
        let Scale { mut spread, mut centre, spans_whole_ranges, .. } = self.scale;
        if self.inputs.chance(weights::TAKE_A_POSITION)
            && let Some(size) = self.some_size(state)
        {
            (spread, centre) = (size as u64 + 2, None);
        } else if spans_whole_ranges {
            (spread, centre) = (if is_range { u64::MAX } else { 100 * spread }, None);
        }
        let count = u64::try_from(high - low + 1u8).unwrap_or(u64::MAX).min(spread);
        let first = match centre.map(IBig::from).filter(|centre| centre <= high) {
            Some(centre) => centre - count / 2,
            None => IBig::ZERO,
        };
        let first = first.clamp(low.clone(), high + 1u8 - count);
        Value::Integer(first + self.inputs.rng.u64(..count))
    }

    /// That of a collection or a string of the system, since a number may be a position in one.
    fn some_size(&mut self, state: &State) -> Option<usize> {
        let fields = &state.object(SYSTEM)?.fields;
        let (before, after) = fields.split_at(self.inputs.below(fields.len()));
        after.iter().chain(before).map(size_of).find(|size| *size > 0)
    }

    fn text(&mut self, name: &str) -> Value {
        let Some(alphabet) = self.scale.alphabet else {
            return Value::string(format!(
                "{name}{}",
                1 + self.inputs.rng.u64(..self.scale.spread)
            ));
        };
        let letters = Vec::from_iter(alphabet.chars());
        let length = self
            .inputs
            .below(self.scale.elements + 1)
            .max(usize::from(self.scale.awkwardness == 0));
        let drawn = (0..length).map(|_| letters[self.inputs.below(letters.len())]);
        Value::string(String::from_iter(drawn))
    }

    /// A value that the state holds, or that was sent or seen of late.
    pub fn known(&mut self, domain: &Domain, name: &str, state: &State) -> Option<Value> {
        let model = self.inputs.model;
        for _ in 0..LOOKS {
            let found = if self.inputs.chance(weights::TAKE_FROM_THE_STATE) {
                let is_of_system = self.inputs.rng.bool();
                let id = if is_of_system { 0 } else { self.inputs.below(state.count()) };
                let object = state.object(ObjectId(id)).filter(|object| object.alive);
                object.and_then(|object| self.inputs.pick(&object.fields)).cloned()
            } else {
                let namesakes = self.recent.iter().filter(|(sent_as, _)| ***sent_as == *name);
                let place = self.inputs.mostly_low(self.recent.len());
                let namesake = namesakes.clone().nth(place).filter(|_| self.inputs.rng.bool());
                namesake.or(self.recent.get(place)).map(|(_, value)| value.clone())
            };
            let Some(mut value) = found.as_ref() else { continue };
            while !domain.suits(value, model)
                && let Some(part) = self.part_of(value, name)
            {
                value = part;
            }
            if domain.suits(value, model) && is_in_range(value, domain) && is_sendable(value) {
                return Some(value.clone());
            }
        }
        None
    }

    /// The ends of a collection come often, and so do a key and a field of the right name.
    fn part_of<'v>(&mut self, value: &'v Value, name: &str) -> Option<&'v Value> {
        match (value, self.inputs.below(8)) {
            (Value::Tuple(_), 0..5)
                if let Some(field) = value.field(name).or(value.field("key")) =>
            {
                Some(field)
            }
            (Value::Tuple(fields), _) => self.inputs.pick(fields).map(|(_, field)| field),
            (_, 0) => value.items().first(),
            (_, 1) => value.items().last(),
            _ => self.inputs.pick(value.items()),
        }
    }

    fn varied(&mut self, known: Value, domain: &Domain, name: &str, state: &State) -> Value {
        match (&known, domain.bare()) {
            (Value::Integer(_) | Value::Fraction(_), _) => {
                let step = RBig::from([-2, -1, -1, 1, 1, 2][self.inputs.below(6)]);
                known.as_rational().and_then(|old| fitted(old + step, domain)).unwrap_or(known)
            }
            (Value::String(text), _) => {
                let letters = Vec::from_iter(text.chars());
                let mut ends = [(); 2].map(|()| self.inputs.below(letters.len() + 1));
                ends.sort_unstable();
                match self.inputs.below(5) {
                    0 => Value::string(String::from_iter(&letters[..ends[1]])),
                    1 => Value::string(String::from_iter(&letters[ends[0]..ends[1]])),
                    2 if self.scale.awkwardness > 0 => Value::string(text.to_ascii_uppercase()),
                    _ => self.inputs.misspelt(text),
                }
            }
            (Value::Collection(_), Domain::Collection(kind, element)) => {
                let mut items = known.items().to_vec();
                let place = self.inputs.below(items.len());
                match self.inputs.below(3) {
                    0 if !items.is_empty() => _ = items.remove(place),
                    1 if !items.is_empty() && *kind != Kind::Map => {
                        items[place] = self.varied(items[place].clone(), element, name, state);
                    }
                    _ => items.push(self.new_value(element, name, state)),
                }
                Value::collection(*kind, items)
            }
            (Value::Tuple(_), _) if domain.variants().is_some() => {
                self.new_value(domain, name, state)
            }
            (Value::Tuple(old), Domain::Tuple(fields)) => {
                let (name, domain) = &fields[self.inputs.below(fields.len())];
                let new = self.new_value(domain, name, state);
                let field = |(each, old): &(Name, Value)| {
                    (each.clone(), if each == name { &new } else { old }.clone())
                };
                Value::tuple(old.iter().map(field))
            }
            _ => known,
        }
    }
}

fn is_in_range(value: &Value, domain: &Domain) -> bool {
    match (value, domain.bare()) {
        (Value::Integer(number), Domain::Range(low, high)) => low <= number && number <= high,
        _ => true,
    }
}

/// A Real that came of arithmetic may have no short decimal form.
fn is_sendable(value: &Value) -> bool {
    match value {
        Value::Fraction(number) => {
            fitted((**number).clone(), &Domain::Real).as_ref() == Some(value)
        }
        Value::Tuple(fields) => fields.iter().all(|field| is_sendable(&field.1)),
        _ => value.items().iter().all(is_sendable),
    }
}
