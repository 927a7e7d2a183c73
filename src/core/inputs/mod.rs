//! Makes up arguments, and changes them towards the values that a step compared them with.

pub mod awkward;
mod picked;
mod strings;
mod weights;

use dashu_int::IBig;
use dashu_ratio::RBig;
use fastrand::Rng;

use crate::interpret::Call;
use crate::model::{Domain, LiteralId, Meaning, Model, OperationId, State, Value};

pub use strings::Patterns;

/// A collection grows to meet a comparison only up to this size.
const LARGEST_SIZE: usize = 1_100;
/// A Real input has at most so many decimal places.
const PLACES: usize = 6;

pub struct Inputs<'a> {
    pub model: &'a Model,
    pub numbers: &'a indexmap::IndexSet<Value>,
    pub rng: Rng,
    pub most_elements: usize,
}

/// A part of a call's arguments, by its place in a depth-first walk.
pub struct Leaf<'a> {
    operation: OperationId,
    index: usize,
    pub value: Value,
    pub domain: &'a Domain,
    pub name: &'a str,
}

impl<'a> Inputs<'a> {
    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn pick<'t, T>(&mut self, options: &'t [T]) -> Option<&'t T> {
        options.get(self.below(options.len()))
    }

    /// One of the options, each as often as its share says.
    pub fn weighted<T: Copy>(&mut self, options: &[(T, usize)]) -> T {
        let mut drawn = self.below(options.iter().map(|(_, share)| share).sum());
        for (option, share) in options {
            if drawn < *share {
                return *option;
            }
            drawn -= share;
        }
        unreachable!("the draw is below the sum of the shares")
    }

    /// The same on every platform, which `Rng::usize` is not.
    pub fn below(&mut self, count: usize) -> usize {
        self.rng.u64(..count.max(1) as u64) as usize
    }

    /// Like `below`, with the small numbers far more likely.
    pub fn mostly_low(&mut self, count: usize) -> usize {
        let mut limit = 2;
        let count = count.max(1);
        while limit < count && self.chance(weights::DOUBLE_A_LOW_NUMBERS_RANGE) {
            limit *= 2;
        }
        self.below(limit.min(count))
    }

    pub fn fresh(&mut self, domain: &Domain, name: &str) -> Value {
        match domain {
            Domain::Named(named) if matches!(named.meaning, Meaning::Handle(_)) => {
                Value::integer(1 + self.mostly_low(4))
            }
            Domain::Tuple(_) if let Some(variants) = domain.variants() => {
                let literals = &self.model[variants.id].literals;
                let literal = LiteralId(literals.start + self.below(literals.len()));
                variants.value(self.model, literal, |payload| self.fresh(payload, name))
            }
            Domain::Named(named) => {
                let of_text = named.predicate.filter(|_| *named.base.bare() == Domain::String);
                let matching = of_text.and_then(|predicate| self.of_predicate(predicate));
                matching.unwrap_or_else(|| self.fresh(&named.base, name))
            }
            Domain::Optional(_) if self.chance(weights::NULL) => Value::Null,
            Domain::Optional(inner) => self.fresh(inner, name),
            Domain::Boolean => Value::Boolean(self.rng.bool()),
            Domain::Integer | Domain::Range(..) | Domain::Real
                if self.chance(weights::NEAR_A_CONSTANT)
                    && let Some(number) = self.near_constant(domain) =>
            {
                number
            }
            Domain::Integer => Value::integer(self.small_number()),
            Domain::Range(low, high) => Value::Integer(match self.below(12) {
                0 => low.clone(),
                1 => high.clone(),
                _ => {
                    let number = IBig::from(self.small_number());
                    let offset =
                        number - low.min(&IBig::ONE).max(&IBig::ZERO) - low.min(&IBig::ZERO);
                    low + offset.max(IBig::ZERO) % (high - low + 1u8)
                }
            }),
            Domain::Real => Value::number(
                RBig::from(self.small_number())
                    + RBig::from_parts(self.below(4).into(), 4u8.into()),
            ),
            Domain::String
                if self.chance(weights::A_STRING_OF_THE_SPEC)
                    && let Some(text) = self.pick(&self.model.strings) =>
            {
                Value::String(text.clone())
            }
            Domain::String => Value::string(format!("{name}{}", 1 + self.mostly_low(16))),
            Domain::Enum(id) => Value::Literal(LiteralId(
                self.model[*id].literals.start + self.below(self.model[*id].literals.len()),
            )),
            Domain::Tuple(fields) => Value::tuple(
                fields.iter().map(|(name, field)| (name.clone(), self.fresh(field, name))),
            ),
            Domain::Collection(kind, element) => {
                let size = self.below(self.most_elements + 1);
                Value::collection(*kind, (0..size).map(|_| self.fresh(element, name)))
            }
            Domain::Class(class) => {
                let actors: Vec<_> = self.model.actors(*class).collect();
                self.pick(&actors).map_or(Value::Null, |id| Value::Object(*id))
            }
            Domain::Unknown => Value::Null,
        }
    }

    /// Mostly moves a wait to a deadline, next to one, or halfway there.
    pub fn aim_wait(&mut self, wait: &mut Value, state: &State) {
        let deadlines = self.model.deadlines(state);
        let aimed =
            deadlines.get(self.mostly_low(deadlines.len())).map(|left| match self.below(10) {
                0..5 => left.clone(),
                5 => left - 1u8,
                6 => left + 1u8,
                7 => left / 2u8,
                _ => wait.as_integer().unwrap_or(left).clone(),
            });
        let aimed = aimed.or(wait.as_integer().cloned()).unwrap_or(IBig::ONE);
        *wait = Value::Integer(aimed.clamp(IBig::ONE, i64::MAX.into()));
    }

    /// Replaces each handle that a test may not send in this state by one that it may.
    pub fn aim_handles(&mut self, call: Call, state: &State) -> Call {
        let model = self.model;
        if model.handles.is_empty() {
            return call;
        }
        let inputs = model[call.operation].inputs().zip(&call.arguments);
        let arguments = inputs.map(|(parameter, argument)| {
            rebuilt(argument, &parameter.domain, &parameter.name, &mut |value, domain, _| {
                let sendable = model.sendable_handles(domain.handle()?, state);
                if *value == Value::Null || sendable.contains(value) {
                    return None;
                }
                self.pick(&sendable).cloned()
            })
        });
        Call { arguments: arguments.collect(), ..call }
    }

    pub fn near_constant(&mut self, domain: &Domain) -> Option<Value> {
        let constant = self.numbers.get_index(self.below(self.numbers.len()))?.as_rational()?;
        fitted(constant + self.nudge(domain), domain)
    }

    fn small_number(&mut self) -> i32 {
        match self.below(20) {
            0 => 0,
            1 => -1 - self.below(2) as i32,
            2..5 => 10 + self.below(90) as i32,
            _ => 1 + self.mostly_low(9) as i32,
        }
    }

    pub fn leaves(&self, call: &Call) -> Vec<Leaf<'a>> {
        let mut leaves = Vec::new();
        self.rebuilt(call, &mut |value, domain, name| {
            leaves.push(Leaf {
                operation: call.operation,
                index: leaves.len(),
                value: value.clone(),
                domain,
                name,
            });
            None
        });
        leaves
    }

    pub fn with(&self, call: &Call, leaf: &Leaf<'_>, new: Value) -> Call {
        let mut next = 0;
        let mut new = Some(new);
        self.rebuilt(call, &mut |_, _, _| {
            next += 1;
            new.take_if(|_| next - 1 == leaf.index)
        })
    }

    fn rebuilt(
        &self,
        call: &Call,
        visit: &mut impl FnMut(&Value, &'a Domain, &'a str) -> Option<Value>,
    ) -> Call {
        let parameters = self.model[call.operation].inputs().zip(&call.arguments);
        let arguments = parameters
            .map(|(parameter, value)| rebuilt(value, &parameter.domain, &parameter.name, visit));
        Call { arguments: arguments.collect(), ..*call }
    }

    /// Changes one part of the arguments a little, or at random.
    pub fn perturbed(&mut self, call: &Call) -> Call {
        let leaves = self.leaves(call);
        if let Some(class) = self.model[call.operation].actor
            && (leaves.is_empty() || self.chance(weights::CHANGE_THE_SENDER))
            && let Value::Object(sender) = self.fresh(&Domain::Class(class), "")
        {
            return Call { sender: Some(sender), ..call.clone() };
        }
        let Some(leaf) = self.pick(&leaves) else { return call.clone() };
        let new = match (&leaf.value, self.below(4)) {
            (Value::String(text), _) if let Some(new) = self.respelt(call.operation, text) => {
                Some(new)
            }
            (Value::Collection(_), 0..3) => {
                let size = (leaf.value.items().len() + self.below(3)).saturating_sub(1);
                self.resized(leaf, size)
            }
            (Value::String(text), 0) => {
                let size = (text.chars().count() + 2 * self.below(2)).saturating_sub(1);
                self.resized(leaf, size)
            }
            (Value::String(text), 1) => Some(self.misspelt(text)),
            (value, 0..2) if let Some(number) = value.as_rational() => {
                let step = RBig::from(1 + self.mostly_low(8));
                fitted(if self.rng.bool() { number + step } else { number - step }, leaf.domain)
            }
            _ => None,
        };
        let new = new.unwrap_or_else(|| self.fresh(leaf.domain, leaf.name));
        self.with(call, leaf, new)
    }

    pub fn misspelt(&mut self, text: &str) -> Value {
        let mut letters: Vec<_> = text.chars().collect();
        let at = self.below(letters.len() + 1);
        match (letters.get(at).copied(), self.below(4)) {
            (Some(_), 0) => _ = letters.remove(at),
            (Some(old), 1 | 2) if old.is_ascii_digit() => {
                letters[at] = char::from(b'0' + self.below(10) as u8)
            }
            (Some(old), 1) => letters[at] = if old == 'x' { 'y' } else { 'x' },
            (_, 2) => letters.insert(0, 'x'),
            _ => letters.insert(at, if self.rng.bool() { '1' } else { 'x' }),
        }
        Value::string(String::from_iter(letters))
    }

    /// Moves some argument so that one of the comparisons may come out otherwise.
    pub fn tuned(&mut self, call: &Call, comparisons: &[[Value; 2]]) -> Option<Call> {
        let leaves = self.leaves(call);
        if let Some(leaf) = self.pick(&leaves)
            && let Some(new) = leaf.value.as_str().and_then(|old| self.respelt(call.operation, old))
        {
            return Some(self.with(call, leaf, new));
        }
        if leaves.is_empty() || comparisons.is_empty() {
            return None;
        }
        for round in 0..8 {
            // The last comparisons are the likeliest to have decided the step.
            let back = if self.rng.bool() {
                self.mostly_low(comparisons.len())
            } else {
                self.below(comparisons.len())
            };
            let [a, b] = &comparisons[comparisons.len() - 1 - back];
            let start = self.below(leaves.len());
            let is_direct = round % 3 != 2;
            for leaf in leaves[start..].iter().chain(&leaves[..start]) {
                let moved = if is_direct {
                    self.met(leaf, a, b).or_else(|| self.met(leaf, b, a))
                } else {
                    self.shifted_by_gap(leaf, a, b)
                };
                if let Some(new) = moved.filter(|new| *new != leaf.value) {
                    return Some(self.with(call, leaf, new));
                }
            }
        }
        None
    }

    /// If `side` of a comparison is the leaf or its size: a new leaf that puts it on or next to `other`.
    fn met(&mut self, leaf: &Leaf<'_>, side: &Value, other: &Value) -> Option<Value> {
        let size = match &leaf.value {
            Value::String(text) => Some(text.chars().count()),
            other => other.as_collection().map(|collection| collection.items.len()),
        };
        match (side, other.as_rational()) {
            (Value::Integer(side), Some(border))
                if size.is_some_and(|size| *side == size.into()) =>
            {
                let size = usize::try_from((border + self.nudge(&Domain::Integer)).floor()).ok()?;
                self.resized(leaf, size)
            }
            (Value::Integer(side), Some(border)) if let Some(text) = leaf.value.as_str() => {
                let old = side.to_string();
                let new = (border + self.nudge(&Domain::Integer)).floor();
                text.contains(&old).then(|| Value::string(text.replacen(&old, &new.to_string(), 1)))
            }
            _ if *side != leaf.value => None,
            (_, Some(border)) => fitted(border + self.nudge(leaf.domain), leaf.domain),
            _ => leaf.domain.suits(other, self.model).then(|| other.clone()),
        }
    }

    /// Supposes that the leaf is a term or a factor of one of the operands.
    fn shifted_by_gap(&mut self, leaf: &Leaf<'_>, a: &Value, b: &Value) -> Option<Value> {
        let (mut a, mut b) = (a.as_rational()?, b.as_rational()?);
        if self.rng.bool() {
            std::mem::swap(&mut a, &mut b);
        }
        let Some(old) = leaf.value.as_rational() else {
            let gap = b - a + self.nudge(&Domain::Integer);
            return self.grown(leaf, isize::try_from(gap.floor()).ok()?);
        };
        let moved = if self.chance(weights::SCALE_AND_NOT_SHIFT) && !a.is_zero() {
            old * b / a
        } else {
            old + b - a
        };
        fitted(moved + self.nudge(leaf.domain), leaf.domain)
    }

    /// Supposes that the size of a string counts towards a number which is off by so much.
    fn grown(&mut self, leaf: &Leaf<'_>, change: isize) -> Option<Value> {
        let text = leaf.value.as_str().filter(|_| self.measures_strings())?;
        self.stretched(text, change)
    }

    /// Moves some number of the call, or the size of a string, up or down by this much.
    pub fn shifted(&mut self, call: &Call, gap: f64) -> Option<Call> {
        let mut leaves = self.leaves(call);
        leaves.retain(|leaf| match leaf.value {
            Value::String(_) => self.measures_strings(),
            _ => matches!(leaf.value, Value::Integer(_) | Value::Fraction(_)),
        });
        let leaf = self.pick(&leaves)?;
        let gap = if self.rng.bool() { gap } else { -gap };
        if leaf.value.as_str().is_some() {
            let new = self.grown(leaf, gap as isize)?;
            return Some(self.with(call, leaf, new));
        }
        let gap = if gap.fract() == 0.0 {
            RBig::try_from(gap).ok()
        } else {
            RBig::simplest_from_f64(gap)
        }?;
        let moved = leaf.value.as_rational()? + gap;
        let moved = match leaf.domain.bare() {
            Domain::Range(low, high) => moved.clamp(low.clone().into(), high.clone().into()),
            _ => moved,
        };
        Some(self.with(call, leaf, fitted(moved, leaf.domain)?))
    }

    fn nudge(&mut self, domain: &Domain) -> RBig {
        let denominator: u16 = if *domain.bare() == Domain::Real { 1000 } else { 1 };
        let step = RBig::from_parts(1.into(), denominator.into());
        step * RBig::from([0, 0, 1, -1][self.below(4)])
    }

    fn resized(&mut self, leaf: &Leaf<'_>, size: usize) -> Option<Value> {
        match (&leaf.value, leaf.domain.bare()) {
            (Value::String(text), _) => self.resized_text(leaf.operation, text, size),
            _ if size > LARGEST_SIZE => None,
            (_, Domain::Collection(kind, element)) => {
                let more = std::iter::repeat_with(|| self.fresh(element, leaf.name)).take(4 * size);
                let all = Value::collection(*kind, leaf.value.items().iter().cloned().chain(more));
                Some(Value::of_distinct(*kind, all.items().iter().take(size).cloned()))
            }
            _ => None,
        }
    }
}

/// The nearest number of the domain's sort that a test may send.
pub fn fitted(number: RBig, domain: &Domain) -> Option<Value> {
    let scale =
        RBig::from(IBig::from(10).pow(if *domain.bare() == Domain::Real { PLACES } else { 0 }));
    let digits = (number * &scale).round();
    match domain.bare() {
        Domain::Range(low, high) => {
            (*low <= digits && digits <= *high).then_some(Value::Integer(digits))
        }
        Domain::Integer => i64::try_from(&digits).is_ok().then_some(Value::Integer(digits)),
        Domain::Real => i64::try_from(&digits)
            .is_ok_and(|digits| digits.unsigned_abs() < 10u64.pow(15))
            .then(|| Value::number(RBig::from(digits) / scale)),
        Domain::Unknown
        | Domain::Boolean
        | Domain::String
        | Domain::Enum(_)
        | Domain::Class(_)
        | Domain::Optional(_)
        | Domain::Collection(..)
        | Domain::Tuple(_)
        | Domain::Named(_) => None,
    }
}

fn rebuilt<'a>(
    value: &Value,
    domain: &'a Domain,
    name: &'a str,
    visit: &mut impl FnMut(&Value, &'a Domain, &'a str) -> Option<Value>,
) -> Value {
    match (visit(value, domain, name), domain.bare(), value) {
        (Some(new), ..) => new,
        (_, Domain::Collection(kind, element), Value::Collection(_)) => {
            let items = value.items().iter().map(|item| rebuilt(item, element, name, visit));
            Value::collection(*kind, Vec::from_iter(items))
        }
        (_, Domain::Tuple(fields), Value::Tuple(_)) if domain.variants().is_some() => {
            // The variant changes only with the whole value.
            Value::tuple(fields.iter().filter_map(|(name, field)| {
                let part = value.field(name)?;
                let is_payload = matches!(part, Value::Tuple(_));
                Some((
                    name.clone(),
                    if is_payload {
                        rebuilt(part, field.bare(), name, visit)
                    } else {
                        part.clone()
                    },
                ))
            }))
        }
        (_, Domain::Tuple(fields), Value::Tuple(_)) => {
            Value::tuple(fields.iter().filter_map(|(name, field)| {
                Some((name.clone(), rebuilt(value.field(name)?, field, name, visit)))
            }))
        }
        _ => value.clone(),
    }
}

/// The plainest come first.
pub fn plainer(model: &Model, value: &Value, domain: &Domain) -> Vec<Value> {
    let mut options = Vec::from_iter(domain.is_optional().then_some(Value::Null));
    match value {
        Value::Boolean(_) => options.push(Value::Boolean(false)),
        Value::Literal(id) => {
            let earlier = model[model[*id].owner].literals.start..id.0;
            options.extend(earlier.take(4).map(|at| Value::Literal(LiteralId(at))));
        }
        Value::String(text) => {
            let size = text.chars().count();
            let starts = [size / 2, size.saturating_sub(1)]
                .map(|count| text.chars().take(count).collect::<String>());
            if size > 1 {
                options.push(Value::string("a"));
                options.extend(starts.map(Value::string));
            }
        }
        Value::Collection(collection) => {
            let items = &collection.items;
            let half = collection.items.len() / 2;
            let cuts = [0..items.len(), half..items.len(), 0..half]
                .into_iter()
                .chain((0..items.len().min(16)).map(|at| at..at + 1));
            for cut in cuts {
                let rest = [&items[..cut.start], &items[cut.end..]].concat();
                options.push(Value::of_distinct(collection.kind, rest));
            }
        }
        Value::Integer(_) | Value::Fraction(_) => {
            let number = value.as_rational().expect("it is a number");
            let zero = dashu_int::IBig::ZERO;
            let goal = RBig::from(if let Domain::Range(low, high) = domain.bare() {
                zero.clamp(low.clone(), high.clone())
            } else {
                zero
            });
            let gaps =
                std::iter::successors(Some((&number - &goal).trunc()), |gap| Some(gap / 2u8));
            let nearer =
                gaps.take_while(|gap| !gap.is_zero()).map(|gap| RBig::from(number.trunc() - gap));
            let whole = [RBig::from(number.trunc())].into_iter().filter(|whole| *whole != number);
            options.extend(nearer.chain(whole).filter_map(|new| fitted(new, domain)));
        }
        Value::Null => options.clear(),
        Value::Tuple(_) if let Some(variants) = domain.variants() => {
            let bare =
                variants.literals(model).find(|each| variants.payload(model, *each).is_none());
            options.extend(bare.map(|literal| variants.value(model, literal, |_| Value::Null)));
        }
        Value::Invalid(_) | Value::Object(_) | Value::Tuple(_) => {}
    }
    options.retain(|new| new != value);
    options
}
