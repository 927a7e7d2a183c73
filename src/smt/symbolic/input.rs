//! An open value of a declared type, for a test to send.

use dashu_int::IBig;

use super::value::{Algebra, List, Shape, Symbolic};
use crate::term::{Sort, Term, Terms};
use mbtgen_core::limits;
use mbtgen_core::model::{ClassId, Domain, Kind, Model, ObjectId, Value};

/// A Set over at most so many values is unrolled whole, whatever the bound.
const SMALL_UNIVERSE: usize = 8;

pub struct Input {
    pub value: Symbolic,
    /// In the order in which their values are best picked.
    pub leaves: Vec<Leaf>,
    /// What the type demands, besides the predicates of named types.
    pub demands: Term,
    /// No collection in it goes on past the bound.
    pub is_within_bound: Term,
}

/// One variable of an input.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub variable: Term,
    pub role: Role,
    /// It is part of the value: not inside a `null`, nor past the size of a collection.
    pub matters: Term,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    IsNull,
    Size,
    Boolean,
    Integer,
    Real,
    String,
    Literal,
    /// An index among alternatives that are all as good, such as actors.
    Pick,
}

type NewVariable<'a> = &'a mut dyn FnMut(Sort, Option<(IBig, IBig)>) -> Term;

type Objects<'a> = &'a dyn Fn(ClassId) -> Vec<ObjectId>;

struct Builder<'a> {
    model: &'a Model,
    algebra: Algebra<'a>,
    most_elements: usize,
    objects: Option<Objects<'a>>,
    new_variable: NewVariable<'a>,
    leaves: Vec<Leaf>,
    demands: Vec<Term>,
    bounds: Vec<Term>,
}

impl Input {
    pub fn new<'a>(
        model: &'a Model,
        terms: &'a Terms,
        domain: &Domain,
        most_elements: usize,
        new_variable: NewVariable<'a>,
    ) -> Self {
        Builder::new(model, terms, most_elements, None, new_variable).build(domain)
    }

    /// What the system picks. Unlike what a test sends, its Integers are unbounded.
    pub fn picked<'a>(
        model: &'a Model,
        terms: &'a Terms,
        domain: &Domain,
        most_elements: usize,
        new_variable: NewVariable<'a>,
    ) -> Self {
        Self::stored(model, terms, domain, most_elements, &|_| Vec::new(), new_variable)
    }

    /// Any value of an attribute. Its Integers are unbounded, and it may refer to any of these objects.
    pub fn stored<'a>(
        model: &'a Model,
        terms: &'a Terms,
        domain: &Domain,
        most_elements: usize,
        objects: Objects<'a>,
        new_variable: NewVariable<'a>,
    ) -> Self {
        Builder::new(model, terms, most_elements, Some(objects), new_variable).build(domain)
    }
}

impl<'a> Builder<'a> {
    fn new(
        model: &'a Model,
        terms: &'a Terms,
        most_elements: usize,
        objects: Option<Objects<'a>>,
        new_variable: NewVariable<'a>,
    ) -> Self {
        Self {
            model,
            algebra: Algebra::new(terms),
            most_elements,
            objects,
            new_variable,
            leaves: Vec::new(),
            demands: Vec::new(),
            bounds: Vec::new(),
        }
    }

    fn build(mut self, domain: &Domain) -> Input {
        let terms = self.algebra.terms;
        let value = self.value(domain, Term::TRUE);
        Input {
            value,
            leaves: self.leaves,
            demands: terms.all(self.demands),
            is_within_bound: terms.all(self.bounds),
        }
    }

    fn leaf(&mut self, role: Role, range: Option<(IBig, IBig)>, matters: Term) -> Term {
        let sort = match role {
            Role::IsNull | Role::Boolean => Sort::Boolean,
            Role::Size | Role::Integer | Role::Literal | Role::Pick => Sort::Integer,
            Role::Real => Sort::Real,
            Role::String => Sort::String,
        };
        if let Some((only, _)) = range.as_ref().filter(|(low, high)| low == high) {
            return self.algebra.terms.integer(only.clone());
        }
        let variable = (self.new_variable)(sort, range);
        self.leaves.push(Leaf { variable, role, matters });
        variable
    }

    fn value(&mut self, domain: &Domain, matters: Term) -> Symbolic {
        let terms = self.algebra.terms;
        let shape = match domain {
            Domain::Unknown => Shape::Nothing,
            Domain::Named(named) => return self.value(&named.base, matters),
            Domain::Boolean => Shape::Scalar(self.leaf(Role::Boolean, None, matters)),
            Domain::Integer => {
                let range = self.objects.is_none().then(|| (i64::MIN.into(), i64::MAX.into()));
                Shape::Scalar(self.leaf(Role::Integer, range, matters))
            }
            Domain::Range(low, high) => {
                Shape::Scalar(self.leaf(Role::Integer, Some((low.clone(), high.clone())), matters))
            }
            Domain::Real => Shape::Scalar(self.leaf(Role::Real, None, matters)),
            Domain::String => Shape::Scalar(self.leaf(Role::String, None, matters)),
            Domain::Enum(id) => {
                let literals = &self.model[*id].literals;
                let range = (literals.start.into(), IBig::from(literals.end) - 1);
                Shape::Literal(self.leaf(Role::Literal, Some(range), matters))
            }
            Domain::Class(class) => {
                let actors = self
                    .objects
                    .map_or_else(|| self.model.actors(*class).collect(), |objects| objects(*class));
                let range = (IBig::ZERO, actors.len().saturating_sub(1).into());
                let pick = self.leaf(Role::Pick, Some(range), matters);
                let option = |(at, id): (usize, _)| (terms.equal(pick, terms.integer(at)), id);
                Shape::Object(actors.into_iter().enumerate().map(option).collect())
            }
            Domain::Optional(inner) => {
                let is_null = self.leaf(Role::IsNull, None, matters);
                let inner = self.value(inner, terms.and_not(matters, is_null));
                let null = terms.or(is_null, inner.null());
                let shape = self.algebra.open(&inner).shape.clone();
                return self.algebra.value(Term::FALSE, null, shape);
            }
            Domain::Tuple(_) if let Some(variants) = domain.variants() => {
                let tag = self.value(&Domain::Enum(variants.id), matters);
                let mut all = vec![(mbtgen_core::model::TAG.into(), tag.clone())];
                for literal in variants.literals(self.model) {
                    let Some(payload) = variants.payload(self.model, literal) else { continue };
                    let is_it = self.algebra.equal(&tag, &Symbolic::Known(Value::Literal(literal)));
                    let payload = self.value(payload, terms.and(matters, is_it));
                    let shape = self.algebra.open(&payload).shape.clone();
                    all.push((
                        self.model[literal].name.clone(),
                        self.algebra.value(Term::FALSE, terms.not(is_it), shape),
                    ));
                }
                all.sort_by(|a, b| a.0.cmp(&b.0));
                Shape::Tuple(all)
            }
            Domain::Tuple(fields) => {
                let fields =
                    fields.iter().map(|(name, field)| (name.clone(), self.value(field, matters)));
                let mut fields = Vec::from_iter(fields);
                fields.sort_by(|a, b| a.0.cmp(&b.0));
                Shape::Tuple(fields)
            }
            Domain::Collection(kind, element) => Shape::List(self.list(*kind, element, matters)),
        };
        self.algebra.defined(shape)
    }

    fn list(&mut self, kind: Kind, element: &Domain, matters: Term) -> List {
        let terms = self.algebra.terms;
        let key = if kind == Kind::Map { element.parts()[0] } else { element };
        let universe = if kind.is_unique() { key.cardinality(self.model) } else { None };
        let universe = universe.unwrap_or(usize::MAX).min(limits::COLLECTION_SIZE);
        let capacity =
            if universe <= SMALL_UNIVERSE { universe } else { universe.min(self.most_elements) };
        let size = self.leaf(Role::Size, Some((IBig::ZERO, universe.into())), matters);
        let (mut items, mut keys) = (Vec::new(), Vec::new());
        for position in 1..=capacity {
            let is_there = terms.at_most(terms.integer(position), size);
            let item = self.value(element, terms.and(matters, is_there));
            if kind.is_unique() {
                let key =
                    if kind == Kind::Map { self.algebra.field(&item, "key") } else { item.clone() };
                let repeats =
                    terms.any(keys.iter().map(|earlier| self.algebra.equal(earlier, &key)));
                let surely_repeats = terms.and_not(repeats, self.algebra.doubt);
                self.demands.push(terms.not(terms.and(is_there, surely_repeats)));
                keys.push(key);
            }
            items.push((is_there, item));
        }
        let goes_on = terms.at_most(terms.integer(capacity + 1), size);
        self.bounds.push(terms.not(goes_on));
        List { kind, items, size: Some(size), goes_on, sample_of: None }
    }
}
