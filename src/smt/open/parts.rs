//! Values whose form is fixed, while their Booleans, numbers and strings may be open.

use super::export::Exporter;
use crate::symbolic::{Algebra, Shape, Symbolic};
use crate::term::{Term, Terms};
use mbtgen_core::model::{Domain, Kind, Model, Name, TAG, Value};
use mbtgen_suite::format::Json;
use mbtgen_suite::json;
use mbtgen_suite::open::Sort;

/// It is laid out as JSON has it: a literal is its name, and an entry of a Map is a list of two.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum OpenJson {
    Null,
    Plain(Term, Sort),
    Fields(Vec<(Name, OpenJson)>),
    List { is_ordered: bool, items: Vec<OpenJson> },
}

pub struct Shaper<'a> {
    pub model: &'a Model,
    pub terms: &'a Terms,
    /// Says which way to go on a condition that the form depends on.
    pub decide: &'a mut dyn FnMut(Term) -> bool,
}

impl Shaper<'_> {
    /// There is none for a collection that goes on past the bound.
    pub fn part(&mut self, value: &Symbolic, domain: &Domain) -> Option<OpenJson> {
        let terms = self.terms;
        let algebra = Algebra::new(self.terms);
        if domain.is_optional() && (self.decide)(value.null()) {
            return Some(OpenJson::Null);
        }
        Some(match (&algebra.open(value).shape, domain.bare()) {
            (Shape::Scalar(term), Domain::Boolean) => OpenJson::Plain(*term, Sort::Boolean),
            (Shape::Scalar(term), Domain::Real) => OpenJson::Plain(*term, Sort::Real),
            (Shape::Scalar(term), Domain::String) => OpenJson::Plain(*term, Sort::String),
            (Shape::Scalar(term), _) => OpenJson::Plain(*term, Sort::Integer),
            (Shape::Literal(term), Domain::Enum(id)) => {
                let name = |index: usize| terms.string(&self.model.literals[index].name);
                let mut literals = self.model[*id].literals.clone();
                let last = name(literals.next_back()?);
                let named = literals.rfold(last, |rest, index| {
                    terms.choose(terms.equal(*term, terms.integer(index)), name(index), rest)
                });
                OpenJson::Plain(named, Sort::String)
            }
            (Shape::Tuple(_), Domain::Tuple(_)) if let Some(variants) = domain.variants() => {
                let tag = algebra.field(value, TAG);
                let literal = variants.literals(self.model).find(|literal| {
                    (self.decide)(
                        Algebra::new(terms).equal(&tag, &Symbolic::Known(Value::Literal(*literal))),
                    )
                })?;
                let name = &self.model[literal].name;
                match variants.payload(self.model, literal) {
                    Some(payload) => OpenJson::Fields(vec![(
                        name.clone(),
                        self.part(&algebra.field(value, name), payload)?,
                    )]),
                    None => OpenJson::Plain(terms.string(name), Sort::String),
                }
            }
            (Shape::Tuple(_), Domain::Tuple(fields)) => {
                let fields = fields.iter().map(|(name, domain)| {
                    Some((name.clone(), self.part(&algebra.field(value, name), domain)?))
                });
                OpenJson::Fields(fields.collect::<Option<_>>()?)
            }
            (Shape::List(list), Domain::Collection(kind, element)) => {
                if (self.decide)(list.goes_on) {
                    return None;
                }
                let mut items = Vec::new();
                for (guard, item) in &list.items {
                    if (self.decide)(*guard) {
                        items.push(match self.part(item, element)? {
                            OpenJson::Fields(entry) if *kind == Kind::Map => {
                                let items = entry.into_iter().map(|field| field.1).collect();
                                OpenJson::List { is_ordered: true, items }
                            }
                            item => item,
                        });
                    }
                }
                OpenJson::List { is_ordered: kind.is_ordered(), items }
            }
            _ => return None,
        })
    }
}

impl OpenJson {
    pub fn inner(&self) -> Vec<&Self> {
        match self {
            Self::Null | Self::Plain(..) => Vec::new(),
            Self::Fields(fields) => fields.iter().map(|field| &field.1).collect(),
            Self::List { items, .. } => items.iter().collect(),
        }
    }

    pub fn all_terms(&self, test: &impl Fn(Term) -> bool) -> bool {
        match self {
            Self::Plain(term, _) => test(*term),
            _ => self.inner().into_iter().all(|part| part.all_terms(test)),
        }
    }

    pub fn has_form_of(&self, other: &Self) -> bool {
        let (parts, others) = (self.inner(), other.inner());
        self.has_outline_of(other) && parts.into_iter().zip(others).all(|(a, b)| a.has_form_of(b))
    }

    /// Two variants of an enum differ in the name of their one field.
    fn has_outline_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Fields(a), Self::Fields(b)) => {
                a.iter().map(|field| &field.0).eq(b.iter().map(|field| &field.0))
            }
            _ => {
                std::mem::discriminant(self) == std::mem::discriminant(other)
                    && self.inner().len() == other.inner().len()
            }
        }
    }

    /// Whether one answer could be taken for both.
    pub fn may_look_like(&self, other: &Self, terms: &Terms) -> bool {
        match (self, other) {
            (Self::Plain(a, sort), Self::Plain(b, _)) => {
                *sort == Sort::Real || terms.equal(*a, *b) != Term::FALSE
            }
            (Self::List { is_ordered: false, items }, Self::List { items: others, .. }) => {
                may_pair_off(items, others, |a, b| a.may_look_like(b, terms))
            }
            _ => {
                let (parts, others) = (self.inner(), other.inner());
                self.has_outline_of(other)
                    && parts.into_iter().zip(others).all(|(a, b)| a.may_look_like(b, terms))
            }
        }
    }

    pub fn equals(&self, other: &Self, terms: &Terms) -> Term {
        match (self, other) {
            _ if self == other => Term::TRUE,
            _ if !self.may_look_like(other, terms) => Term::FALSE,
            (Self::Plain(a, _), Self::Plain(b, _)) => terms.equal(*a, *b),
            (Self::List { is_ordered: false, items }, Self::List { items: others, .. })
                if items.len() > 1 =>
            {
                let copies = |item: &Self, among: &[Self]| {
                    Algebra::new(terms).count(among.iter().map(|other| item.equals(other, terms)))
                };
                let has_partner =
                    |item: &Self| terms.any(others.iter().map(|other| item.equals(other, terms)));
                let counts =
                    items.iter().map(|item| terms.equal(copies(item, items), copies(item, others)));
                terms.all(counts.chain(items.iter().map(has_partner)))
            }
            _ => terms
                .all(self.inner().into_iter().zip(other.inner()).map(|(a, b)| a.equals(b, terms))),
        }
    }

    /// There is none if a Real is too large for JSON.
    pub fn json(&self, exporter: &mut Exporter<'_>) -> Option<Json> {
        Some(match self {
            Self::Null => Json::Null,
            Self::Plain(term, sort) => match (exporter.terms.as_constant(*term), sort) {
                (None, _) => exporter.expression(*term, *sort).into_hole(),
                (Some(Value::Boolean(value)), _) => (*value).into(),
                (Some(Value::String(text)), _) => (**text).into(),
                (Some(Value::Integer(value)), Sort::Integer) => json::integer(value),
                (Some(number), _) => json::real(&number.as_rational()?).ok()?,
            },
            Self::Fields(fields) => {
                let fields = fields
                    .iter()
                    .map(|(name, part)| Some((name.to_string(), part.json(exporter)?)));
                Json::Object(fields.collect::<Option<_>>()?)
            }
            Self::List { items, .. } => {
                Json::Array(items.iter().map(|item| item.json(exporter)).collect::<Option<_>>()?)
            }
        })
    }
}

pub fn may_pair_off<T>(a: &[T], b: &[T], may_be_alike: impl Fn(&T, &T) -> bool) -> bool {
    let has_partners = |a: &[T], b: &[T]| a.iter().all(|a| b.iter().any(|b| may_be_alike(a, b)));
    a.len() == b.len() && has_partners(a, b) && has_partners(b, a)
}
