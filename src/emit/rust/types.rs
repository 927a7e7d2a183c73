//! The Rust type of each place where a value crosses the interface, and literals of those types.

use std::rc::Rc;

use indexmap::IndexMap;

use super::expression::Scope;
use super::handles::Class;
use super::loops;
use super::text::{member_name, repeated, string_literal, type_name};
use crate::code::{Binding, hole};
use crate::repetition::Repetition;
use mbtgen_core::model::Name;
use mbtgen_suite::counter::Counter;
use mbtgen_suite::format::{Fields, Json, Message, Signatures, Type};
use mbtgen_suite::names::Namespace;
use mbtgen_suite::open::Sort;

/// The types that the generated code names.
const RESERVED: &[&str] = &[
    "Actor",
    "Answer",
    "BigInteger",
    "Driver",
    "Message",
    "Option",
    "Real",
    "Refused",
    "Reply",
    "Result",
    "String",
    "System",
    "Test",
    "Unordered",
    "Vec",
];

pub enum RustType {
    Bool,
    Integer(Width),
    /// Such as `u8`.
    Machine(String),
    Real,
    String,
    Enum(Rc<Enum>),
    Option(Box<RustType>),
    Vec(Box<RustType>),
    Unordered(Box<RustType>),
    Pair(Box<[RustType; 2]>),
    Struct(Rc<Record>),
    Union(Rc<Union>),
    Handle(Rc<Class>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    I64,
    I128,
    Unbounded,
}

pub struct Enum {
    pub name: String,
    pub variants: Fields<String>,
}

/// An enum whose variants may have fields: one of the spec, the messages, or the reasons.
pub struct Union {
    pub name: String,
    pub variants: Fields<Record>,
}

/// A struct, a variant, or the parameters of a method.
pub struct Record {
    pub name: String,
    pub fields: Fields<(String, RustType)>,
}

/// The types that the interface declares.
pub struct Declarations<'a> {
    all_enums: &'a Fields<Vec<Name>>,
    reserved: Vec<&'static str>,
    taken: Namespace,
    pub classes: Fields<Rc<Class>>,
    pub unions: Fields<Rc<Union>>,
    pub enums: Fields<Rc<Enum>>,
    pub structs: Vec<Rc<Record>>,
    named_structs: IndexMap<Name, Rc<Record>>,
    pub has_real: bool,
    pub has_unordered: bool,
}

impl Enum {
    pub fn new<'a>(name: String, variants: impl IntoIterator<Item = &'a Name>) -> Self {
        let mut taken = Namespace::default();
        let named = |variant: &Name| (variant.clone(), type_name(variant, &[], &mut taken));
        Self { name, variants: variants.into_iter().map(named).collect() }
    }

    pub fn literal(&self, variant: &str) -> String {
        format!("{}::{}", self.name, self.variants[variant])
    }
}

impl<'a> Declarations<'a> {
    pub fn new(signatures: &'a Signatures) -> Self {
        // A spec that needs no such type keeps the name for one of its own.
        let mut reserved = RESERVED.to_vec();
        if !signatures.refusals.is_empty() {
            reserved.push("Refusal");
        }
        if !signatures.handles.is_empty() {
            reserved.extend(["Handle", "Objects", "RefCell"]);
        }
        Self {
            all_enums: &signatures.enums,
            reserved,
            classes: Class::all(signatures),
            unions: Fields::new(),
            taken: Namespace::default(),
            enums: Fields::new(),
            structs: Vec::new(),
            named_structs: IndexMap::new(),
            has_real: false,
            has_unordered: false,
        }
    }

    /// A tuple that has no name of its own is named for its `place`.
    pub fn resolve(&mut self, stored: &Type, place: &str) -> RustType {
        match stored {
            Type::Boolean => RustType::Bool,
            Type::Integer => RustType::Integer(Width::I64),
            Type::Range { machine: Some(name), .. } if &**name != "I64" => {
                RustType::Machine(name.to_lowercase())
            }
            Type::Handle { class } => RustType::Handle(self.classes[class].clone()),
            Type::Variants { name, .. } if let Some(known) = self.unions.get(name) => {
                RustType::Union(known.clone())
            }
            Type::Variants { name, variants } => {
                let rust_name = type_name(name, &self.reserved, &mut self.taken);
                let union = Rc::new(self.union(rust_name, variants, &[]));
                self.unions.insert(name.clone(), union.clone());
                RustType::Union(union)
            }
            Type::Range { min, max, .. } => RustType::Integer(Width::of(min).max(Width::of(max))),
            Type::Real => {
                self.has_real = true;
                RustType::Real
            }
            Type::String => RustType::String,
            Type::Enum { name } => {
                let declare = || {
                    Enum::new(
                        type_name(name, &self.reserved, &mut self.taken),
                        &self.all_enums[name],
                    )
                    .into()
                };
                RustType::Enum(self.enums.entry(name.clone()).or_insert_with(declare).clone())
            }
            Type::Optional { of } => RustType::Option(self.resolve(of, place).into()),
            Type::Sequence { of } | Type::OrderedSet { of } => {
                RustType::Vec(self.resolve(of, place).into())
            }
            Type::Set { of } | Type::Bag { of } => {
                self.has_unordered = true;
                RustType::Unordered(self.resolve(of, place).into())
            }
            Type::Map { key, value } => {
                self.has_unordered = true;
                let pair = [self.resolve(key, &format!("{place} key")), self.resolve(value, place)];
                RustType::Unordered(RustType::Pair(pair.into()).into())
            }
            Type::Tuple { name: Some(name), .. }
                if let Some(known) = self.named_structs.get(name) =>
            {
                RustType::Struct(known.clone())
            }
            Type::Tuple { name, fields } => {
                let place = name.as_deref().unwrap_or(place);
                let rust_name = type_name(place, &self.reserved, &mut self.taken);
                let record =
                    Rc::new(self.record(rust_name, fields, place, &mut Namespace::default()));
                self.named_structs.extend(name.clone().map(|name| (name, record.clone())));
                self.structs.push(record.clone());
                RustType::Struct(record)
            }
        }
    }

    pub fn union(
        &mut self,
        name: String,
        variants: &Fields<Fields<Type>>,
        reserved: &[&str],
    ) -> Union {
        let mut taken = Namespace::default();
        let variants = variants.iter().map(|(name, fields)| {
            let variant = type_name(name, reserved, &mut taken);
            (name.clone(), self.record(variant, fields, name, &mut Namespace::default()))
        });
        Union { name, variants: variants.collect() }
    }

    pub fn record(
        &mut self,
        name: String,
        fields: &Fields<Type>,
        place: &str,
        taken: &mut Namespace,
    ) -> Record {
        let fields = fields.iter().map(|(name, stored)| {
            let is_receiver = &**name == "self" && matches!(stored, Type::Handle { .. });
            let field = member_name(if is_receiver { "this" } else { name }, taken);
            (name.clone(), (field, self.resolve(stored, &format!("{place} {name}"))))
        });
        Record { name, fields: fields.collect() }
    }
}

impl Width {
    pub fn of(integer: &Json) -> Self {
        match integer.as_str().map(str::parse::<i128>) {
            None => Self::I64,
            Some(Ok(value)) if i64::try_from(value).is_ok() => Self::I64,
            Some(Ok(_)) => Self::I128,
            Some(Err(_)) => Self::Unbounded,
        }
    }
}

impl Union {
    /// The literal of a message or of a reason.
    pub fn literal(&self, sent: &Message, scope: &Scope) -> String {
        format!(
            "{}::{}",
            self.name,
            self.variants[&sent.name].literal(|name| &sent.args[name], scope)
        )
    }

    pub fn holds(&self, sent: &Message) -> bool {
        self.variants[&sent.name].holds(|name| &sent.args[name])
    }

    /// The variant of a stored value, and its payload.
    fn variant<'j>(&self, value: &'j Json) -> (&Record, &'j Json) {
        match value.as_object().and_then(|only| only.iter().next()) {
            Some((name, payload)) => (&self.variants[name.as_str()], payload),
            None => (&self.variants[value.as_str().unwrap_or_default()], &Json::Null),
        }
    }
}

impl Record {
    pub fn holds<'a>(&self, value: impl Fn(&str) -> &'a Json) -> bool {
        self.fields.iter().all(|(name, (_, ty))| ty.holds(value(name)))
    }

    pub fn literal<'a>(&self, value: impl Fn(&str) -> &'a Json, scope: &Scope) -> String {
        let fields: Vec<_> = self
            .fields
            .iter()
            .map(|(name, (field, ty))| format!("{field}: {}", ty.literal(value(name), scope)))
            .collect();
        if fields.is_empty() {
            self.name.clone()
        } else {
            format!("{} {{ {} }}", self.name, fields.join(", "))
        }
    }

    pub fn contains(&self, wanted: fn(&RustType) -> bool) -> bool {
        self.fields.values().any(|(_, ty)| ty.contains(wanted))
    }

    /// Each field as `name: Type`.
    pub fn declared_fields(&self) -> Vec<String> {
        self.fields.values().map(|(name, ty)| format!("{name}: {}", ty.name())).collect()
    }
}

impl RustType {
    pub fn holds(&self, value: &Json) -> bool {
        match self {
            _ if value.is_null() => true,
            Self::Integer(width) => Width::of(value) <= *width,
            Self::Option(inner) => inner.holds(value),
            Self::Vec(element) | Self::Unordered(element) => {
                items(value).iter().all(|item| element.holds(item))
            }
            Self::Pair(parts) => {
                parts.iter().zip(items(value)).all(|(part, item)| part.holds(item))
            }
            Self::Struct(record) => record.holds(|name| &value[name]),
            Self::Union(union) if hole(value).is_none() => {
                let (variant, payload) = union.variant(value);
                variant.holds(|name| &payload[name])
            }
            Self::Bool
            | Self::Real
            | Self::String
            | Self::Enum(_)
            | Self::Machine(_)
            | Self::Union(_)
            | Self::Handle(_) => true,
        }
    }

    /// Whether it is such a type, or has one anywhere inside.
    pub fn contains(&self, wanted: fn(&Self) -> bool) -> bool {
        wanted(self)
            || match self {
                Self::Option(inner) | Self::Vec(inner) | Self::Unordered(inner) => {
                    inner.contains(wanted)
                }
                Self::Pair(parts) => parts.iter().any(|part| part.contains(wanted)),
                Self::Struct(record) => record.contains(wanted),
                Self::Union(union) => {
                    union.variants.values().any(|variant| variant.contains(wanted))
                }
                Self::Bool
                | Self::Integer(_)
                | Self::Machine(_)
                | Self::Real
                | Self::String
                | Self::Enum(_)
                | Self::Handle(_) => false,
            }
    }

    pub fn is_big_integer(&self) -> bool {
        matches!(self, Self::Integer(Width::Unbounded))
    }

    pub fn is_handle(&self) -> bool {
        matches!(self, Self::Handle(_))
    }

    fn is_bytes(&self) -> bool {
        matches!(self, Self::Vec(item) if matches!(&**item, Self::Machine(name) if name == "u8"))
    }

    pub fn name(&self) -> String {
        self.name_with(&|_| "Handle".to_owned())
    }

    /// `object` gives what stands for a handle outside of structs and enums.
    pub fn name_with(&self, object: &dyn Fn(&Class) -> String) -> String {
        match self {
            Self::Bool => "bool".to_owned(),
            Self::Integer(width) => match width {
                Width::I64 => "i64".to_owned(),
                Width::I128 => "i128".to_owned(),
                Width::Unbounded => "BigInteger".to_owned(),
            },
            Self::Machine(name) => name.clone(),
            Self::Real => "Real".to_owned(),
            Self::String => "String".to_owned(),
            Self::Enum(declared) => declared.name.clone(),
            Self::Option(inner) => format!("Option<{}>", inner.name_with(object)),
            Self::Vec(element) => format!("Vec<{}>", element.name_with(object)),
            Self::Unordered(element) => format!("Unordered<{}>", element.name_with(object)),
            Self::Pair(parts) => {
                format!("({}, {})", parts[0].name_with(object), parts[1].name_with(object))
            }
            Self::Struct(record) => record.name.clone(),
            Self::Union(union) => union.name.clone(),
            Self::Handle(class) => object(class),
        }
    }

    /// As a parameter or a constant, a string is borrowed, and so are bytes.
    pub fn is_borrowed(&self) -> bool {
        matches!(self, Self::String) || self.is_bytes()
    }

    pub fn borrowed_name(&self) -> String {
        match self {
            Self::String => "&str".to_owned(),
            _ if self.is_bytes() => "&[u8]".to_owned(),
            _ => self.name(),
        }
    }

    /// What the tests compute with in its place, unless it has parts.
    pub fn sort(&self) -> Option<Sort> {
        match self {
            Self::Bool => Some(Sort::Boolean),
            Self::Integer(_) | Self::Machine(_) | Self::Handle(_) => Some(Sort::Integer),
            Self::Real => Some(Sort::Real),
            Self::String | Self::Enum(_) | Self::Union(_) => Some(Sort::String),
            Self::Option(_)
            | Self::Vec(_)
            | Self::Unordered(_)
            | Self::Pair(_)
            | Self::Struct(_) => None,
        }
    }

    /// A `const` cannot build a `String`, so its text is written in full.
    pub fn constant_literal(&self, value: &Json) -> String {
        match self {
            Self::String => string_literal(value.as_str().unwrap_or_default()),
            _ => self.literal(value, &Scope::default()),
        }
    }

    pub fn borrowed_literal(&self, value: &Json, scope: &Scope) -> String {
        match self {
            Self::String if let Some(expr) = hole(value) => scope.render(&expr).code.text,
            Self::String => match StringCode::new(value, scope) {
                StringCode::Borrowed(code) => code,
                StringCode::Owned(code) => format!("&{code}"),
            },
            _ if self.is_bytes() => {
                format!("&{}", self.literal(value, scope).trim_start_matches("vec!"))
            }
            _ => self.literal(value, scope),
        }
    }

    pub fn literal(&self, value: &Json, scope: &Scope) -> String {
        if let Some(expr) = self.sort().and_then(|_| hole(value)) {
            let code = scope.render(&expr).code;
            return match self {
                Self::Bool => code.text,
                Self::String => format!("{}.into()", code.within(Binding::Atom)),
                _ => format!("fit({})?", code.text),
            };
        }
        let joined = |element: &Self| {
            Vec::from_iter(items(value).iter().map(|item| element.literal(item, scope))).join(", ")
        };
        let plain = || value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match self {
            Self::Integer(_) | Self::Machine(_) | Self::Handle(_)
                if let Some(counter) = Counter::in_place_of(value) =>
            {
                if scope.marks_counters {
                    loops::marked(self, &counter)
                } else {
                    loops::computed(self, &counter)
                }
            }
            Self::Integer(Width::Unbounded) => {
                format!("BigInteger({:?}.into())", plain())
            }
            Self::Bool | Self::Integer(_) | Self::Machine(_) => plain(),
            Self::Handle(_) => format!("Handle({})", plain()),
            Self::Union(union) => {
                let (variant, payload) = union.variant(value);
                format!("{}::{}", union.name, variant.literal(|name| &payload[name], scope))
            }
            Self::Real => format!("Real({:?})", value.as_f64().unwrap_or_default()),
            Self::String => match StringCode::new(value, scope) {
                StringCode::Borrowed(code) => format!("{code}.into()"),
                StringCode::Owned(code) => code,
            },
            Self::Enum(declared) => declared.literal(&plain()),
            Self::Option(_) if value.is_null() => "None".to_owned(),
            Self::Option(inner) => format!("Some({})", inner.literal(value, scope)),
            Self::Vec(element) => format!("vec![{}]", joined(element)),
            Self::Unordered(element) => format!("Unordered(vec![{}])", joined(element)),
            Self::Pair(parts) => {
                let [key, value] = [0, 1].map(|place| parts[place].literal(&value[place], scope));
                format!("({key}, {value})")
            }
            Self::Struct(record) => record.literal(|name| &value[name], scope),
        }
    }
}

/// The code of a `&str`, or of a `String`.
enum StringCode {
    Borrowed(String),
    Owned(String),
}

impl StringCode {
    fn new(value: &Json, scope: &Scope) -> Self {
        let text = value.as_str().unwrap_or_default();
        match Counter::in_place_of(value) {
            Some(counter) if scope.marks_counters => {
                Self::Borrowed(loops::marked(&RustType::String, &counter))
            }
            Some(counter) => Self::Owned(loops::computed(&RustType::String, &counter)),
            None if let Some(repetition) = Repetition::of(text) => {
                Self::Owned(repeated(repetition))
            }
            None => Self::Borrowed(string_literal(text)),
        }
    }
}

fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}
