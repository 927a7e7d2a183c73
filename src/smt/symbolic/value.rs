//! Values that depend on inputs.
//!
//! A reference is a choice among objects, and a collection is a list of guarded elements, so a
//! lookup is one value and not many paths.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use indexmap::IndexMap;

use super::sampled::Sources;
use crate::term::{Term, Terms};
use mbtgen_core::model::{Kind, LiteralId, Name, ObjectId, Value};

#[derive(Clone, Debug)]
pub enum Symbolic {
    Known(Value),
    Open(Arc<Open>),
}

/// `invalid` and `null` exclude each other. Where either holds, the shape means nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Open {
    pub invalid: Term,
    pub null: Term,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Nothing,
    /// A Boolean, a number or a string.
    Scalar(Term),
    /// The number of an enum's literal.
    Literal(Term),
    /// Exactly one guard holds.
    Object(Vec<(Term, ObjectId)>),
    Tuple(Vec<(Name, Symbolic)>),
    List(List),
}

/// The elements whose guards hold, in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct List {
    pub kind: Kind,
    pub items: Vec<(Term, Symbolic)>,
    /// The true size, where there is a simpler term for it than a count of the guards.
    pub size: Option<Term>,
    /// There are more elements than these. No test has such inputs, but no proof may ignore them.
    pub goes_on: Term,
    /// Makes it a sample: those further elements may stand anywhere among these.
    pub sample_of: Option<Sources>,
}

/// The four values of a Boolean, of which exactly one holds.
#[derive(Clone, Copy)]
pub struct Truth {
    pub holds: Term,
    pub fails: Term,
    pub invalid: Term,
    pub null: Term,
}

/// The operations on symbolic values.
pub struct Algebra<'t> {
    pub terms: &'t Terms,
    /// Where this holds, some result so far rests on a list that goes on, and may be wrong.
    pub doubt: Term,
    /// A comparison of long lists may be left in doubt. It is only for a caller that seeks a witness.
    pub may_give_up: bool,
}

/// Values are equal if nothing can tell them apart, not even the order of a Set.
impl PartialEq for Symbolic {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Open(a), Self::Open(b)) => a == b,
            _ => is_identical(self, other),
        }
    }
}

impl Eq for Symbolic {}

impl Hash for Symbolic {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self {
            Self::Known(value) => value.hash(hasher),
            Self::Open(open) => open.hash(hasher),
        }
    }
}

impl Symbolic {
    pub const INVALID: Self = Self::Known(Value::INVALID);

    pub fn known(&self) -> Option<&Value> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }

    pub fn invalid(&self) -> Term {
        match self {
            Self::Known(value) => Term::of(value.is_invalid()),
            Self::Open(open) => open.invalid,
        }
    }

    pub fn null(&self) -> Term {
        match self {
            Self::Known(value) => Term::of(matches!(value, Value::Null)),
            Self::Open(open) => open.null,
        }
    }

    /// The value that the witness gives it.
    pub fn under(&self, terms: &Terms, witness: &[Value]) -> Value {
        let open = match self {
            Self::Known(value) => return value.clone(),
            Self::Open(open) => open,
        };
        let holds = |term: Term| terms.all_hold(&[term], witness);
        match &open.shape {
            _ if holds(open.invalid) => Value::INVALID,
            _ if holds(open.null) => Value::Null,
            Shape::Nothing => Value::INVALID,
            Shape::Scalar(term) => terms.evaluate(*term, witness),
            Shape::Literal(term) => literal(&terms.evaluate(*term, witness)),
            Shape::Object(options) => options
                .iter()
                .find(|(guard, _)| holds(*guard))
                .map_or(Value::INVALID, |(_, id)| Value::Object(*id)),
            Shape::Tuple(fields) => Value::tuple(
                fields.iter().map(|(name, field)| (name.clone(), field.under(terms, witness))),
            ),
            Shape::List(list) => {
                let present = list.items.iter().filter(|(guard, _)| holds(*guard));
                Value::of_distinct(list.kind, present.map(|(_, item)| item.under(terms, witness)))
            }
        }
    }
}

impl Shape {
    /// The tuple of the same names, with each field converted.
    pub fn tuple<T>(fields: &[(Name, T)], mut convert: impl FnMut(&T) -> Symbolic) -> Self {
        Self::Tuple(fields.iter().map(|(name, field)| (name.clone(), convert(field))).collect())
    }
}

impl List {
    pub fn new(kind: Kind, items: impl IntoIterator<Item = (Term, Symbolic)>) -> Self {
        let items = items.into_iter().filter(|(guard, _)| *guard != Term::FALSE).collect();
        Self { kind, items, size: None, goes_on: Term::FALSE, sample_of: None }
    }
}

impl<'t> Algebra<'t> {
    pub fn new(terms: &'t Terms) -> Self {
        Self { terms, doubt: Term::FALSE, may_give_up: false }
    }

    /// The one way to make an open value. It makes a known one where it can.
    pub fn value(&self, invalid: Term, null: Term, shape: Shape) -> Symbolic {
        let known = match (invalid, null) {
            (Term::TRUE, _) => Some(Value::INVALID),
            (Term::FALSE, Term::TRUE) => Some(Value::Null),
            (Term::FALSE, Term::FALSE) => self.known_shape(&shape),
            _ => None,
        };
        known.map_or_else(|| Symbolic::Open(Open { invalid, null, shape }.into()), Symbolic::Known)
    }

    pub fn defined(&self, shape: Shape) -> Symbolic {
        self.value(Term::FALSE, Term::FALSE, shape)
    }

    pub fn scalar(&self, term: Term) -> Symbolic {
        self.defined(Shape::Scalar(term))
    }

    fn known_shape(&self, shape: &Shape) -> Option<Value> {
        match shape {
            Shape::Nothing => Some(Value::INVALID),
            Shape::Scalar(term) => self.terms.as_constant(*term).cloned(),
            Shape::Literal(term) => self.terms.as_constant(*term).map(literal),
            Shape::Object(options) if let [(_, only)] = options[..] => Some(Value::Object(only)),
            Shape::Tuple(fields) => {
                let fields =
                    fields.iter().map(|(name, field)| Some((name.clone(), field.known()?.clone())));
                Some(Value::Tuple(fields.collect::<Option<_>>()?))
            }
            Shape::List(list) if list.goes_on == Term::FALSE => {
                let items = list.items.iter().map(|(guard, item)| {
                    if *guard == Term::TRUE { item.known().cloned() } else { None }
                });
                Some(Value::of_distinct(list.kind, items.collect::<Option<Vec<_>>>()?))
            }
            Shape::Object(_) | Shape::List(_) => None,
        }
    }

    pub fn open(&self, value: &Symbolic) -> Arc<Open> {
        let known = match value {
            Symbolic::Open(open) => return open.clone(),
            Symbolic::Known(known) => known,
        };
        let shape = match known {
            Value::Invalid(_) | Value::Null => Shape::Nothing,
            Value::Boolean(_) | Value::Integer(_) | Value::Fraction(_) | Value::String(_) => {
                Shape::Scalar(self.terms.constant(known.clone()))
            }
            Value::Literal(id) => Shape::Literal(self.terms.integer(id.0)),
            Value::Object(id) => Shape::Object(vec![(Term::TRUE, *id)]),
            Value::Tuple(fields) => Shape::tuple(fields, |field| Symbolic::Known(field.clone())),
            Value::Collection(collection) => {
                let items =
                    collection.items.iter().map(|item| (Term::TRUE, Symbolic::Known(item.clone())));
                Shape::List(List::new(collection.kind, items))
            }
        };
        Open { invalid: value.invalid(), null: value.null(), shape }.into()
    }

    pub fn as_scalar(&self, value: &Symbolic) -> Option<Term> {
        if let Shape::Scalar(term) = self.open(value).shape { Some(term) } else { None }
    }

    /// The term of a number, or of an enum's literal, that is never undefined.
    pub fn whole_number(&self, value: &Symbolic) -> Option<Term> {
        match self.open(value).shape {
            Shape::Scalar(term) | Shape::Literal(term) if self.undefined(value) == Term::FALSE => {
                Some(term).filter(|term| self.terms.sort(*term) == crate::term::Sort::Integer)
            }
            _ => None,
        }
    }

    pub fn undefined(&self, value: &Symbolic) -> Term {
        self.terms.or(value.invalid(), value.null())
    }

    /// The same value, but `invalid` where the condition holds.
    pub fn spoilt(&self, condition: Term, value: Symbolic) -> Symbolic {
        if condition == Term::FALSE {
            return value;
        }
        let terms = self.terms;
        let open = self.open(&value);
        let invalid = terms.or(condition, open.invalid);
        self.value(invalid, terms.and_not(open.null, condition), open.shape.clone())
    }

    /// For a place that is reached only where the value is not `invalid`.
    pub fn valid(&self, value: &Symbolic) -> Symbolic {
        match value {
            Symbolic::Open(open) if open.invalid != Term::FALSE => {
                self.value(Term::FALSE, open.null, open.shape.clone())
            }
            _ => value.clone(),
        }
    }

    pub fn truth(&self, value: &Symbolic) -> Truth {
        let invalid = value.invalid();
        let null = value.null();
        let plain = match value {
            Symbolic::Known(known) => Term::of(known.is_true()),
            Symbolic::Open(open) if let Shape::Scalar(term) = open.shape => term,
            Symbolic::Open(_) => Term::FALSE,
        };
        let terms = self.terms;
        let undefined = self.undefined(value);
        Truth {
            holds: terms.and_not(plain, undefined),
            fails: terms.and_not(terms.not(plain), undefined),
            invalid,
            null,
        }
    }

    /// The objects that a value may be, each with the condition for it.
    pub fn objects(&self, value: &Symbolic) -> smallvec::SmallVec<[(Term, ObjectId); 1]> {
        match value {
            Symbolic::Known(Value::Object(id)) => [(Term::TRUE, *id)].into(),
            Symbolic::Open(open) if let Shape::Object(options) = &open.shape => {
                let undefined = self.undefined(value);
                // A guard that is one of the ways to be defined needs no such conjunct.
                let denials = self.terms.conjuncts(&undefined);
                let implies = |guard| denials.binary_search(&self.terms.not(guard)).is_ok();
                let defined = |guard| {
                    if implies(guard) { guard } else { self.terms.and_not(guard, undefined) }
                };
                options.iter().map(|&(guard, id)| (defined(guard), id)).collect()
            }
            _ => smallvec::SmallVec::new(),
        }
    }

    pub fn merge(&self, condition: Term, then: &Symbolic, otherwise: &Symbolic) -> Symbolic {
        match condition {
            Term::TRUE => then.clone(),
            Term::FALSE => otherwise.clone(),
            _ => self.one_of(&[
                (condition, then.clone()),
                (self.terms.not(condition), otherwise.clone()),
            ]),
        }
    }

    /// At most one guard holds. Where none does, the value means nothing.
    pub fn one_of(&self, options: &[(Term, Symbolic)]) -> Symbolic {
        let terms = self.terms;
        let options: Vec<_> = options.iter().filter(|(guard, _)| *guard != Term::FALSE).collect();
        let Some((_, first)) = options.first() else { return Symbolic::INVALID };
        if options[1..].iter().all(|(_, other)| is_identical(first, other)) {
            return first.clone();
        }
        let opened: Vec<_> =
            options.iter().map(|(guard, value)| (*guard, self.open(value))).collect();
        let flag = |of: fn(&Open) -> Term| {
            terms.any(opened.iter().map(|(guard, open)| terms.and(*guard, of(open))))
        };
        let shapes = opened.iter().map(|(guard, open)| (*guard, &open.shape));
        let shapes: Vec<_> = shapes.filter(|(_, shape)| !matches!(shape, Shape::Nothing)).collect();
        self.value(flag(|open| open.invalid), flag(|open| open.null), self.one_shape_of(&shapes))
    }

    fn one_term_of(&self, options: impl DoubleEndedIterator<Item = (Term, Term)>) -> Term {
        let chosen = options
            .rev()
            .reduce(|(_, rest), (guard, term)| (guard, self.terms.choose(guard, term, rest)));
        chosen.map_or(Term::FALSE, |(_, term)| term)
    }

    /// The checker sees to it that the shapes are alike.
    fn one_shape_of(&self, shapes: &[(Term, &Shape)]) -> Shape {
        let terms = self.terms;
        let scalars = shapes.iter().filter_map(|(guard, shape)| match shape {
            Shape::Scalar(term) | Shape::Literal(term) => Some((*guard, *term)),
            _ => None,
        });
        match shapes {
            [] | [(_, Shape::Nothing), ..] => Shape::Nothing,
            [(_, only)] => (*only).clone(),
            [(_, Shape::Scalar(_)), ..] => Shape::Scalar(self.one_term_of(scalars)),
            [(_, Shape::Literal(_)), ..] => Shape::Literal(self.one_term_of(scalars)),
            [(_, Shape::Object(_)), ..] => {
                let mut ways: IndexMap<ObjectId, Vec<Term>> = IndexMap::new();
                for (outer, shape) in shapes {
                    let Shape::Object(options) = shape else { continue };
                    options.iter().for_each(|(inner, id)| {
                        ways.entry(*id).or_default().push(terms.and(*outer, *inner))
                    });
                }
                Shape::Object(ways.into_iter().map(|(id, ways)| (terms.any(ways), id)).collect())
            }
            [(_, Shape::Tuple(fields)), ..] => {
                let field = |index: usize| {
                    let options = shapes.iter().filter_map(|(guard, shape)| match shape {
                        Shape::Tuple(fields) => Some((*guard, fields.get(index)?.1.clone())),
                        _ => None,
                    });
                    self.one_of(&options.collect::<Vec<_>>())
                };
                let names = fields.iter().map(|(name, _)| name.clone());
                Shape::Tuple(names.zip((0..fields.len()).map(field)).collect())
            }
            [(_, Shape::List(first)), ..] => {
                let lists = shapes.iter().filter_map(|(guard, shape)| {
                    if let Shape::List(list) = shape { Some((*guard, list)) } else { None }
                });
                Shape::List(self.one_list_of(first.kind, &lists.collect::<Vec<_>>()))
            }
        }
    }

    /// Lists are merged place by place.
    fn one_list_of(&self, kind: Kind, lists: &[(Term, &List)]) -> List {
        let longest = lists.iter().map(|(_, list)| list.items.len()).max().unwrap_or(0);
        let items = (0..longest).map(|index| {
            let present = lists.iter().map(|(guard, list)| {
                (*guard, list.items.get(index).map_or(Term::FALSE, |(is_there, _)| *is_there))
            });
            let values = lists
                .iter()
                .filter_map(|(guard, list)| Some((*guard, list.items.get(index)?.1.clone())));
            (self.one_term_of(present), self.one_of(&values.collect::<Vec<_>>()))
        });
        let goes_on = self.one_term_of(lists.iter().map(|(guard, list)| (*guard, list.goes_on)));
        let size = (goes_on != Term::FALSE)
            .then(|| self.one_term_of(lists.iter().map(|(guard, list)| (*guard, self.size(list)))));
        let sample_of = List::common_sources(lists.iter().map(|(_, list)| *list));
        List { size, goes_on, sample_of, ..List::new(kind, items) }
    }

    /// OCL's `=` on two values that are not `invalid`.
    pub fn equal(&mut self, a: &Symbolic, b: &Symbolic) -> Term {
        if let (Symbolic::Known(a), Symbolic::Known(b)) = (a, b) {
            return Term::of(a == b);
        }
        if is_identical(a, b) {
            return Term::TRUE;
        }
        let terms = self.terms;
        let a = self.open(a);
        let b = self.open(b);
        let alike = match (&a.shape, &b.shape) {
            (Shape::Scalar(a), Shape::Scalar(b)) | (Shape::Literal(a), Shape::Literal(b))
                if self.are_comparable(*a, *b) =>
            {
                terms.equal(*a, *b)
            }
            (Shape::Object(a), Shape::Object(b)) => {
                let (few, many) = if a.len() <= b.len() { (a, b) } else { (b, a) };
                let few: rustc_hash::FxHashMap<_, _> =
                    few.iter().map(|(guard, id)| (*id, *guard)).collect();
                terms.any(
                    many.iter().filter_map(|(guard, id)| Some(terms.and(*guard, *few.get(id)?))),
                )
            }
            (Shape::Tuple(a), Shape::Tuple(b)) if a.len() == b.len() => {
                terms.all(a.iter().zip(b).map(|((_, a), (_, b))| self.equal(a, b)))
            }
            (Shape::List(a), Shape::List(b)) if a.kind == b.kind => self.equal_lists(a, b),
            _ => Term::FALSE,
        };
        terms.choose(a.null, b.null, terms.and_not(alike, b.null))
    }

    /// That nothing can tell two values apart. Unlike `=`, it takes `invalid` and heeds the order of a Set.
    pub fn identical(&mut self, a: &Symbolic, b: &Symbolic) -> Term {
        if is_identical(a, b) || a == b && a.is_told_by_its_terms() {
            return Term::TRUE;
        }
        let (in_order_a, in_order_b) = (self.in_order(a), self.in_order(b));
        let equal = self.equal(&self.valid(&in_order_a), &self.valid(&in_order_b));
        self.terms.choose(a.invalid(), b.invalid(), self.terms.and_not(equal, b.invalid()))
    }

    /// The value with each collection in it made a Sequence.
    fn in_order(&self, value: &Symbolic) -> Symbolic {
        let open = self.open(value);
        let shape = match &open.shape {
            Shape::Tuple(fields) => Shape::tuple(fields, |field| self.in_order(field)),
            Shape::List(list) => {
                let items =
                    list.items.iter().map(|(guard, item)| (*guard, self.in_order(item))).collect();
                Shape::List(List { kind: Kind::Sequence, items, ..*list })
            }
            Shape::Nothing | Shape::Scalar(_) | Shape::Literal(_) | Shape::Object(_) => {
                return value.clone();
            }
        };
        self.value(open.invalid, open.null, shape)
    }

    fn are_comparable(&self, a: Term, b: Term) -> bool {
        use crate::term::Sort::{Integer, Real};
        let sorts = [a, b].map(|term| self.terms.sort(term));
        sorts[0] == sorts[1] || matches!(sorts, [Integer | Real, Integer | Real])
    }
}

fn literal(number: &Value) -> Value {
    let index = number.as_integer().and_then(|number| usize::try_from(number).ok());
    index.map_or(Value::INVALID, |index| Value::Literal(LiteralId(index)))
}

fn is_identical(a: &Symbolic, b: &Symbolic) -> bool {
    match (a, b) {
        (Symbolic::Known(a), Symbolic::Known(b)) => a.is_identical(b),
        (Symbolic::Open(a), Symbolic::Open(b)) => Arc::ptr_eq(a, b),
        _ => false,
    }
}
