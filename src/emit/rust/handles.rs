//! Objects in Rust. The user's driver takes and gives real values, and the tests have numbers for them.
//!
//! The generated module `numbered` stands between the two. This file writes its methods, and the types that the
//! user's trait has in the place of numbers.

use std::rc::Rc;

use serde::Serialize;

use super::Operation;
use super::text::{member_name, string_literal, type_name};
use super::types::{Record, RustType, Union};
use mbtgen_core::model::Name;
use mbtgen_suite::format::{self, Fields, Signatures};
use mbtgen_suite::names::Namespace;

/// A class whose objects cross the interface.
#[derive(Clone, Serialize)]
pub struct Class {
    /// That of the driver's associated type.
    pub name: String,
    /// The field of `Objects` that holds them.
    pub field: String,
    pub spelling: String,
    pub always_new: bool,
    /// The names of the objects that are there at first, as string literals.
    pub named: Vec<String>,
    /// The driver's method that gives those, if there are any.
    pub getter: Option<String>,
}

/// How the driver gets the object of a parameter.
#[derive(Clone, Copy)]
enum Passing {
    Owned,
    Shared,
    Exclusive,
    /// Another parameter may be the same object.
    InCell,
}

/// Gives the code for one handle. It is told whether that is inside a struct or an enum, where no type of the
/// driver can stand.
type Convert<'a> = &'a dyn Fn(&Class, &str, bool) -> String;

impl Class {
    pub fn all(signatures: &Signatures) -> Fields<Rc<Self>> {
        let (mut types, mut fields) = (Namespace::default(), Namespace::default());
        let mut methods = Namespace::default();
        signatures.operations.keys().for_each(|name| _ = member_name(name, &mut methods));
        let class = |(name, handles): (&Name, &format::Handles)| {
            let class = Self {
                name: type_name(name, &[], &mut types),
                field: member_name(name, &mut fields),
                spelling: string_literal(name),
                always_new: handles.always_new,
                named: handles.named.iter().map(|name| string_literal(name)).collect(),
                getter: (!handles.named.is_empty())
                    .then(|| member_name(&format!("{name} named"), &mut methods)),
            };
            (name.clone(), class.into())
        };
        signatures.handles.iter().map(class).collect()
    }
}

/// The type of a result in the user's trait.
pub fn result_type(ty: &RustType) -> String {
    ty.name_with(&|class| format!("Self::{}", class.name))
}

/// The type of a parameter in the user's trait.
pub fn parameter_type(stored: &format::Operation, name: &Name, ty: &RustType) -> String {
    if ty.is_borrowed() {
        return ty.borrowed_name();
    }
    ty.name_with(&|Class { name: class, .. }| match passing(stored, name) {
        Passing::Owned => format!("Self::{class}"),
        Passing::Shared => format!("&Self::{class}"),
        Passing::Exclusive => format!("&mut Self::{class}"),
        Passing::InCell => format!("&RefCell<Self::{class}>"),
    })
}

fn passing(stored: &format::Operation, name: &Name) -> Passing {
    let format::Type::Handle { class } = &stored.parameters[name] else { return Passing::InCell };
    let is_of_class =
        |ty: &format::Type| matches!(ty, format::Type::Handle { class: other } if other == class);
    let is_apart =
        |other| stored.apart.iter().any(|pair| pair.contains(name) && pair.contains(other));
    let mut others = stored.parameters.iter().filter(|(other, _)| *other != name);
    if stored.query {
        Passing::Shared
    } else if others
        .any(|(other, ty)| ty.contains(&is_of_class) && !(is_of_class(ty) && is_apart(other)))
    {
        Passing::InCell
    } else if stored.consumes.contains(name) {
        Passing::Owned
    } else {
        Passing::Exclusive
    }
}

/// The statements of a method of `numbered`. No name of a spec starts with `_` in Rust.
pub fn forwarding(
    operation: &Operation,
    stored: &format::Operation,
    messages: &Union,
) -> Vec<String> {
    let Record { name: method, fields } = &operation.parameters;
    let mut lines = vec!["let Self { driver: _driver, objects: _objects } = self;".to_owned()];
    for pair in &stored.apart {
        let is_borrowed_alone =
            |name| matches!(passing(stored, name), Passing::Owned | Passing::Exclusive);
        let [(a, first), (b, second)] = pair.each_ref().map(|name| &fields[name]);
        let is_one_class = matches!((first, second), (RustType::Handle(a), RustType::Handle(b)) if Rc::ptr_eq(a, b));
        if is_one_class && pair.iter().any(is_borrowed_alone) {
            lines.push(
                "// The types of the method keep a caller from passing one object twice."
                    .to_owned(),
            );
            lines.push(format!("if {a} == {b} {{ return Err(oracle_settings::NO_REASON); }}"));
        }
    }
    let mut arguments = vec!["_driver".to_owned()];
    arguments.extend(stored.from.iter().map(|_| "sender".to_owned()));
    for (name, (code, ty)) in fields {
        let passing = passing(stored, name);
        let argument =
            converted(ty, code, false, &|Class { field, .. }, handle, is_inside| match passing {
                _ if is_inside => format!("_objects.{field}.with_object({handle})"),
                Passing::Owned => format!("_objects.{field}.take({handle})"),
                Passing::Shared => format!("&*_objects.{field}.get({handle}).borrow()"),
                Passing::Exclusive => format!("&mut *_objects.{field}.get({handle}).borrow_mut()"),
                Passing::InCell => format!("_objects.{field}.get({handle})"),
            });
        // Taking changes the table, which the other arguments borrow from.
        if let Passing::Owned = passing {
            lines.push(format!("let {code} = {argument};"));
            arguments.push(code.clone());
        } else {
            arguments.push(argument);
        }
    }
    lines.push(format!(
        "let Reply {{ result, messages }} = super::Driver::{method}({})?;",
        arguments.join(", ")
    ));
    let numbered: Convert<'_> = &|Class { field, .. }, value, is_inside| match is_inside {
        true => format!("_objects.{field}.with_number({value})"),
        false => format!("_objects.{field}.number({value})"),
    };
    if messages.variants.values().any(|message| message.contains(RustType::is_handle)) {
        let message = converted_variants(messages, "message", numbered);
        lines.push(format!(
            "let messages = messages.into_iter().map(|(to, message)| (to, {message})).collect();"
        ));
    }
    if let Some(ty) = operation.result.as_ref().filter(|ty| ty.contains(RustType::is_handle)) {
        lines.push(format!("let result = {};", converted(ty, "result", false, numbered)));
    }
    lines.push("Ok(Reply { result, messages })".to_owned());
    lines
}

/// The code of the value with each of its handles converted, in the order of the spec's fields.
fn converted(ty: &RustType, code: &str, is_inside: bool, convert: Convert<'_>) -> String {
    let inner = |ty, code| converted(ty, code, is_inside, convert);
    let each =
        |ty, all| format!("{all}::from_iter({code}.into_iter().map(|item| {}))", inner(ty, "item"));
    match ty {
        _ if !ty.contains(RustType::is_handle) => code.to_owned(),
        RustType::Handle(class) => convert(class, code, is_inside),
        RustType::Option(ty) => format!("{code}.map(|item| {})", inner(ty, "item")),
        RustType::Vec(ty) => each(ty, "Vec"),
        RustType::Unordered(ty) => each(ty, "Unordered"),
        RustType::Pair(parts) => {
            format!(
                "{{ let pair = {code}; ({}, {}) }}",
                inner(&parts[0], "pair.0"),
                inner(&parts[1], "pair.1")
            )
        }
        RustType::Struct(record) => {
            format!("match {code} {{ {} }}", converting_arm("", record, convert))
        }
        RustType::Union(union) => converted_variants(union, code, convert),
        RustType::Bool
        | RustType::Integer(_)
        | RustType::Machine(_)
        | RustType::Real
        | RustType::String
        | RustType::Enum(_) => code.to_owned(),
    }
}

fn converted_variants(union: &Union, code: &str, convert: Convert<'_>) -> String {
    let with_handles =
        union.variants.values().filter(|variant| variant.contains(RustType::is_handle));
    let prefix = format!("{}::", union.name);
    let arms = with_handles.map(|variant| converting_arm(&prefix, variant, convert) + ", ");
    format!("match {code} {{ {}other => other }}", String::from_iter(arms))
}

fn converting_arm(prefix: &str, Record { name, fields }: &Record, convert: Convert<'_>) -> String {
    let names = Vec::from_iter(fields.values().map(|field| field.0.as_str())).join(", ");
    let values = fields
        .values()
        .map(|(field, ty)| format!("{field}: {}", converted(ty, field, true, convert)));
    format!(
        "{prefix}{name} {{ {names} }} => {prefix}{name} {{ {} }}",
        Vec::from_iter(values).join(", ")
    )
}
