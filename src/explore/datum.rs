//! Values on their way between the model and a driver's Rust types.

use std::sync::Arc;

use dashu_int::IBig;

use mbtgen_core::model::{Domain, Model, Value};
use mbtgen_suite::format::Json;
use mbtgen_suite::json;

/// A value without its type.
#[derive(Clone, Debug)]
pub enum Datum {
    Null,
    Boolean(bool),
    Integer(i128),
    /// The digits of an Integer past 128 bits.
    Digits(String),
    Real(f64),
    /// Also the name of a literal or of an actor.
    Text(Arc<str>),
    /// The elements of a collection, or the fields of a tuple in their written order.
    List(Vec<Datum>),
    /// A variant of an enum with payloads, or a reason: its name, and its fields in their written order.
    Variant(Arc<str>, Vec<Datum>),
}

/// A type of the generated interface.
pub trait Data: Sized {
    /// # Panics
    ///
    /// If the datum is of another type, as when the interface is of another spec.
    fn from_datum(datum: Datum) -> Self;

    fn into_datum(self) -> Datum;
}

impl Datum {
    #[track_caller]
    pub fn is_not<T>(&self, what: &str) -> T {
        panic!("{self:?} is not {what}: generate the interface and the test from one spec")
    }

    /// The fields of a tuple.
    pub fn into_parts(self) -> impl Iterator<Item = Self> {
        let parts = if let Self::List(parts) = self { parts } else { self.is_not("a list") };
        parts.into_iter()
    }

    pub(crate) fn of(model: &Model, value: &Value, domain: &Domain) -> Self {
        match (value, domain.bare()) {
            (Value::Null | Value::Invalid(_), _) => Self::Null,
            (Value::Boolean(holds), _) => Self::Boolean(*holds),
            (Value::Integer(number), Domain::Real) => Self::Real(number.to_f64().value()),
            (Value::Fraction(number), _) => Self::Real(number.to_f64().value()),
            (Value::Integer(number), _) => {
                number.try_into().map_or_else(|_| Self::Digits(number.to_string()), Self::Integer)
            }
            (Value::String(text), _) => Self::Text(text.clone()),
            (Value::Literal(id), _) => Self::Text(model[*id].name.clone()),
            (Value::Object(id), _) => Self::Text(model.object_names[id.0].clone()),
            (Value::Tuple(_), _)
                if let Some((variants, literal)) = domain.variants().zip(value.variant()) =>
            {
                let name = &model[literal].name;
                let payload = value.field(name).zip(variants.payload(model, literal));
                let fields = payload
                    .into_iter()
                    .flat_map(|(payload, ty)| Self::of(model, payload, ty).into_parts());
                Self::Variant(name.clone(), fields.collect())
            }
            (Value::Tuple(_), Domain::Tuple(fields)) => {
                let field = |(name, domain): &(Arc<str>, Domain)| {
                    Self::of(model, value.field(name).unwrap_or(&Value::Null), domain)
                };
                Self::List(fields.iter().map(field).collect())
            }
            (Value::Collection(all), Domain::Collection(_, element)) => {
                Self::List(all.items.iter().map(|item| Self::of(model, item, element)).collect())
            }
            (Value::Tuple(_) | Value::Collection(_), _) => {
                unreachable!("an argument is of its type")
            }
        }
    }

    /// An error names what no step of the model could give.
    pub(crate) fn into_value(self, model: &Model, domain: &Domain) -> Result<Value, String> {
        let real = |number: f64| match Json::from(number) {
            Json::Null => Err(format!("{number}, which is not a Real")),
            finite => json::read(model, &finite, &Domain::Real),
        };
        Ok(match (self, domain.bare()) {
            (Self::Null, _) => Value::Null,
            (Self::Boolean(holds), _) => Value::Boolean(holds),
            (Self::Integer(number), _) => Value::integer(number),
            (Self::Digits(digits), _) => {
                let number = digits.parse::<IBig>();
                Value::Integer(number.map_err(|_| format!("{digits:?}, which is not an Integer"))?)
            }
            (Self::Real(number), _) => real(number)?,
            (Self::Text(name), Domain::Enum(id))
                if let Some(literal) = model.literal_named(*id, &name) =>
            {
                Value::Literal(literal)
            }
            (Self::Text(text), _) => Value::String(text),
            (Self::List(parts), Domain::Tuple(fields)) => {
                let field = |(part, (name, domain)): (Self, &(Arc<str>, Domain))| {
                    Ok((name.clone(), part.into_value(model, domain)?))
                };
                Value::tuple(
                    parts
                        .into_iter()
                        .zip(&**fields)
                        .map(field)
                        .collect::<Result<Vec<_>, String>>()?,
                )
            }
            (Self::List(parts), Domain::Collection(kind, element)) => {
                let items = parts.into_iter().map(|part| part.into_value(model, element));
                let items = items.collect::<Result<Vec<_>, _>>()?;
                let all = Value::collection(*kind, items.iter().cloned());
                if all.items().len() < items.len() {
                    let listed =
                        Vec::from_iter(items.iter().map(|item| model.show(item))).join(", ");
                    return Err(format!("a {} with repeats: {listed}", kind.name()));
                }
                all
            }
            (Self::Variant(name, fields), _)
                if let Some(variants) = domain.variants()
                    && let Some(literal) = model.literal_named(variants.id, &name) =>
            {
                let payload = variants
                    .payload(model, literal)
                    .map(|ty| Self::List(fields).into_value(model, ty));
                let payload = payload.transpose()?;
                variants.value(model, literal, |_| payload.unwrap_or(Value::Null))
            }
            (other @ (Self::List(_) | Self::Variant(..)), _) => {
                other.is_not(&model.show_domain(domain))
            }
        })
    }
}

impl Data for () {
    fn from_datum(_: Datum) -> Self {}

    fn into_datum(self) -> Datum {
        Datum::Null
    }
}

impl Data for bool {
    fn from_datum(datum: Datum) -> Self {
        if let Datum::Boolean(holds) = datum { holds } else { datum.is_not("a Boolean") }
    }

    fn into_datum(self) -> Datum {
        Datum::Boolean(self)
    }
}

impl Data for i128 {
    fn from_datum(datum: Datum) -> Self {
        if let Datum::Integer(number) = datum { number } else { datum.is_not("an i128") }
    }

    fn into_datum(self) -> Datum {
        Datum::Integer(self)
    }
}

macro_rules! integers {
    ($($name:ty),*) => {$(
        impl Data for $name {
            fn from_datum(datum: Datum) -> Self {
                let number = i128::from_datum(datum);
                let misfit = |_| Datum::Integer(number).is_not(concat!("a Rust ", stringify!($name)));
                number.try_into().unwrap_or_else(misfit)
            }

            fn into_datum(self) -> Datum {
                Datum::Integer(self as i128)
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64, usize);

impl Data for f64 {
    fn from_datum(datum: Datum) -> Self {
        if let Datum::Real(number) = datum { number } else { datum.is_not("a Real") }
    }

    fn into_datum(self) -> Datum {
        Datum::Real(self)
    }
}

/// It also takes the digits of any Integer.
impl Data for String {
    fn from_datum(datum: Datum) -> Self {
        match datum {
            Datum::Text(text) => (*text).to_owned(),
            Datum::Digits(digits) => digits,
            Datum::Integer(number) => number.to_string(),
            Datum::Null
            | Datum::Boolean(_)
            | Datum::Real(_)
            | Datum::List(_)
            | Datum::Variant(..) => datum.is_not("a String"),
        }
    }

    fn into_datum(self) -> Datum {
        Datum::Text(self.into())
    }
}

impl<T: Data> Data for Option<T> {
    fn from_datum(datum: Datum) -> Self {
        (!matches!(datum, Datum::Null)).then(|| T::from_datum(datum))
    }

    fn into_datum(self) -> Datum {
        self.map_or(Datum::Null, T::into_datum)
    }
}

impl<T: Data> Data for Vec<T> {
    fn from_datum(datum: Datum) -> Self {
        datum.into_parts().map(T::from_datum).collect()
    }

    fn into_datum(self) -> Datum {
        Datum::List(self.into_iter().map(T::into_datum).collect())
    }
}

/// An entry of a Map.
impl<K: Data, V: Data> Data for (K, V) {
    fn from_datum(datum: Datum) -> Self {
        let mut parts = datum.into_parts();
        let mut next = || parts.next().unwrap_or(Datum::Null);
        (K::from_datum(next()), V::from_datum(next()))
    }

    fn into_datum(self) -> Datum {
        Datum::List(vec![self.0.into_datum(), self.1.into_datum()])
    }
}
