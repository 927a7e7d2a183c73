//! Picks the simplest inputs that fit.
//!
//! Each variable in turn gets the first value, in a fixed order, that the rest can still follow.
//! The solver is asked only yes or no, so a suite does not depend on which model Z3 comes up with.

mod reals;
mod strings;

use dashu_int::IBig;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::solver::{Answer, Path, Solver};
use crate::symbolic::{Call, Leaf, Role};
use crate::term::{Term, Terms};
use mbtgen_core::interpret;
use mbtgen_core::model::hypothesis::VariableId;
use mbtgen_core::model::{LiteralId, Model, Name, Value};

/// The values that the test has so far. A new one differs from them where it can.
pub type Used = FxHashSet<Value>;

pub struct NamedInput {
    pub name: Name,
    pub variable: Option<VariableId>,
    pub leaves: Vec<Leaf>,
    /// The system supplies it, so no test can stand on its borders.
    pub is_pick: bool,
}

pub struct Picker<'s, 't> {
    pub terms: &'t Terms,
    pub solver: &'s mut Solver<'t>,
    pub string_places: &'s StringPlaces<'t>,
}

/// The place of each string of the spec, in the order written.
pub struct StringPlaces<'t>(FxHashMap<&'t str, usize>);

impl<'t> StringPlaces<'t> {
    pub fn new(model: &'t Model) -> Self {
        Self(model.strings.iter().enumerate().map(|(place, text)| (&**text, place)).collect())
    }

    /// The spec's own strings come first.
    pub fn rank(&self, text: &str) -> (usize, usize) {
        (self.0.get(text).copied().unwrap_or(usize::MAX), text.len())
    }
}

impl Picker<'_, '_> {
    pub fn pick(&mut self, input: &NamedInput, path: &mut Path, used: &mut Used) {
        let terms = self.terms;
        for leaf in &input.leaves {
            if !terms.all_hold(&[leaf.matters], &path.witness) {
                continue;
            }
            let variable = leaf.variable;
            let zero = IBig::ZERO;
            let one = IBig::ONE;
            match leaf.role {
                Role::IsNull => _ = self.prefer(path, terms.not(variable)),
                Role::Size => {
                    _ = self.least(path, variable, &one).is_some()
                        || self.least(path, variable, &zero).is_some()
                }
                Role::Pick => _ = self.least(path, variable, &zero),
                Role::Boolean => {
                    let wants_true = !used.contains(&Value::Boolean(true))
                        || used.contains(&Value::Boolean(false));
                    self.prefer(path, if wants_true { variable } else { terms.not(variable) });
                }
                Role::Literal => {
                    let is_used = |index: &IBig| {
                        usize::try_from(index)
                            .is_ok_and(|index| used.contains(&Value::Literal(LiteralId(index))))
                    };
                    let range = terms.as_variable(variable).and_then(|each| each.range.clone());
                    let first = range.map_or(zero, |(low, _)| low);
                    _ = self.least_unused(path, variable, first.clone(), &is_used)
                        || self.least(path, variable, &first).is_some();
                }
                Role::Integer => self.pick_integer(path, variable, &|value| {
                    used.contains(&Value::Integer(value.clone()))
                }),
                Role::Real => self.hurried(|picker| picker.pick_real(path, variable, used)),
                Role::String => self.pick_string(path, variable, &input.name, used),
            }
            used.extend(value_of(leaf, terms.evaluate(variable, &path.witness)));
            path.pin(terms, variable);
        }
    }

    /// For a simpler value, where the one at hand would do.
    fn hurried<T>(&mut self, work: impl FnOnce(&mut Picker<'_, '_>) -> T) -> T {
        let (terms, string_places) = (self.terms, self.string_places);
        self.solver.hurried(|solver| work(&mut Picker { terms, solver, string_places }))
    }

    /// Unused positive numbers come first, then unused negative ones, zero, and the rest.
    pub fn pick_integer(
        &mut self,
        path: &mut Path,
        variable: Term,
        is_used: &dyn Fn(&IBig) -> bool,
    ) {
        let terms = self.terms;
        let one = IBig::ONE;
        _ = self.least_unused(path, variable, one.clone(), is_used)
            || self
                .least_unused(path, terms.negate(variable), one.clone(), &|size| is_used(&-size))
            || self.prefer(path, terms.equal(variable, terms.integer(0)))
            || self.least(path, variable, &one).is_some()
            || self.least(path, terms.negate(variable), &one).is_some();
    }

    /// Moves the witness to meet the wish, if it can.
    pub fn prefer(&mut self, path: &mut Path, wish: Term) -> bool {
        self.attempt(path, wish) == Some(true)
    }

    fn attempt(&mut self, path: &mut Path, wish: Term) -> Option<bool> {
        match self.solver.ask(path, wish) {
            Answer::Yes(changes) => {
                path.adopt(&changes);
                Some(true)
            }
            Answer::No => Some(false),
            Answer::Unknown => None,
        }
    }

    fn least_unused(
        &mut self,
        path: &mut Path,
        measure: Term,
        mut from: IBig,
        is_used: &dyn Fn(&IBig) -> bool,
    ) -> bool {
        loop {
            while is_used(&from) {
                from += 1;
            }
            match self.least(path, measure, &from) {
                Some(value) if is_used(&value) => from = value,
                found => return found.is_some(),
            }
        }
    }

    /// Moves the witness to the least value of the measure that is at least `from`.
    /// If the solver gives up on the way, the least found so far stands.
    pub fn least(&mut self, path: &mut Path, measure: Term, from: &IBig) -> Option<IBig> {
        let terms = self.terms;
        let floor = terms.integer(from.clone());
        if self.prefer(path, terms.equal(measure, floor)) {
            return Some(from.clone());
        }
        if !self.prefer(path, terms.at_most(floor, measure)) {
            return None;
        }
        let mut low = from + 1u8;
        let mut stride = IBig::from(8);
        let mut bisects = false;
        loop {
            let best = terms.evaluate(measure, &path.witness).as_integer()?.clone();
            if best <= low {
                return Some(best);
            }
            // A witness often lies on a border, so every other question asks if it is the least.
            let high = if bisects {
                &low + ((&best - &low) / 2u8).min(stride.clone())
            } else {
                &best - 1u8
            };
            match self.attempt(path, terms.between(floor, measure, terms.integer(high.clone()))) {
                Some(true) => {}
                Some(false) => {
                    low = high + 1u8;
                    stride *= 8u8;
                }
                None => return Some(best),
            }
            bisects = !bisects;
        }
    }

    /// Moves the witness to meet the first of the wishes that it can.
    pub fn first_possible(&mut self, path: &mut Path, wishes: &[Term]) -> bool {
        let terms = self.terms;
        if wishes.first().is_some_and(|first| self.prefer(path, *first)) {
            return true;
        }
        if !self.prefer(path, terms.any(wishes.iter().copied())) {
            return false;
        }
        let (mut low, mut bisects) = (1, false);
        loop {
            let best =
                wishes.iter().position(|wish| terms.all_hold(&[*wish], &path.witness)).unwrap_or(0);
            if best <= low {
                return true;
            }
            let end = if bisects { (low + best).div_ceil(2) } else { best };
            match self.attempt(path, terms.any(wishes[low..end].iter().copied())) {
                Some(true) => {}
                Some(false) => low = end,
                None => return true,
            }
            bisects = !bisects;
        }
    }
}

/// What a leaf adds to the values that the test uses.
fn value_of(leaf: &Leaf, value: Value) -> Option<Value> {
    match leaf.role {
        Role::IsNull | Role::Size | Role::Pick => None,
        Role::Literal => {
            Some(Value::Literal(LiteralId(usize::try_from(value.as_integer()?).ok()?)))
        }
        Role::Boolean | Role::Integer | Role::Real | Role::String => Some(value),
    }
}

pub fn concrete(call: &Call, terms: &Terms, witness: &[Value]) -> interpret::Call {
    let sender = call.sender.as_ref().map(|sender| sender.under(terms, witness));
    interpret::Call {
        operation: call.operation,
        sender: if let Some(Value::Object(id)) = sender { Some(id) } else { None },
        arguments: call.arguments.iter().map(|argument| argument.0.under(terms, witness)).collect(),
    }
}
