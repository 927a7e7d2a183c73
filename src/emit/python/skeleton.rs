//! The names and the annotations of a Python driver, as `mbtgen_driver` will read them.

use heck::ToUpperCamelCase;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::text::{fitted, is_identifier, is_keyword, string_literal};
use crate::rust::{comment, file_words, words};
use mbtgen_core::model::Name;
use mbtgen_suite::format::{Fields, Head, Operation, Signatures, Type};
use mbtgen_suite::names::Namespace;

/// ruff's default.
const LINE_WIDTH: usize = 88;
const RESERVED_TYPES: &[&str] =
    &["Any", "Driver", "DriverError", "False", "Literal", "None", "Refused", "True"];
/// The methods of `Driver`, and the types that a method of this name would hide from annotations.
const RESERVED_METHODS: &[&str] = &[
    "close", "send", "setup", "bool", "bytes", "dict", "float", "int", "list", "set", "str",
    "tuple",
];

#[derive(Serialize)]
pub struct Skeleton {
    pub module: String,
    class: String,
    aliases: Vec<String>,
    records: Vec<Record>,
    messages: Vec<String>,
    reasons: Vec<String>,
    methods: Vec<Method>,
    /// Each operation that only its exact spelling tells from another, and its method.
    spellings: Vec<[String; 2]>,
}

#[derive(Serialize)]
struct Record {
    name: String,
    fields: Vec<String>,
}

#[derive(Serialize)]
struct Method {
    documentation: Vec<String>,
    definition: String,
}

/// The types that the skeleton declares.
struct Declarations<'a> {
    signatures: &'a Signatures,
    taken: Namespace,
    named: Fields<String>,
    actor: Option<String>,
    aliases: Vec<String>,
    records: Vec<Record>,
}

impl Skeleton {
    pub fn new(head: &Head) -> Self {
        let signatures = &head.signatures;
        let system = words(&head.system);
        let mut declared = Declarations {
            signatures,
            taken: Namespace::default(),
            named: Fields::new(),
            actor: None,
            aliases: Vec::new(),
            records: Vec::new(),
        };
        let class = declared.claim(&format!("{system} driver"));
        let mut methods = Vec::new();
        let mut spellings = Vec::new();
        let names = member_names(signatures.operations.keys(), RESERVED_METHODS);
        for ((name, operation), (spelling, is_found)) in signatures.operations.iter().zip(names) {
            methods.push(declared.method(&spelling, name, operation));
            if !is_found {
                spellings.push([string_literal(name), spelling]);
            }
        }
        let mut listed = |(name, fields): (&Name, &Fields<Type>)| {
            let fields = fields.iter().map(|(field, ty)| {
                format!("{field}: {}", declared.annotation(ty, &format!("{name} {field}")))
            });
            let text = format!("{name}({})", fields.collect::<Vec<_>>().join(", "));
            wrapped(&text, "# - ".len()).join("\n#   ")
        };
        let messages = signatures.messages.iter().map(&mut listed).collect();
        let reasons = signatures.refusals.iter().map(listed).collect();
        let Declarations { aliases, records, .. } = declared;
        Self {
            module: format!("driver_{}", file_words(&head.system)),
            class,
            aliases,
            records,
            messages,
            reasons,
            methods,
            spellings,
        }
    }
}

impl Declarations<'_> {
    fn method(&mut self, spelling: &str, name: &str, operation: &Operation) -> Method {
        let mut names = member_names(operation.parameters.keys(), &["self"]);
        if matches!(operation.parameters.get("self"), Some(Type::Handle { .. }))
            && names.iter().all(|name| name.0 != "this")
        {
            names[0].0 = "this".to_owned();
        }
        let mut parameters = vec!["self".to_owned()];
        if operation.from.is_some() {
            let mut sender = "sender".to_owned();
            while names.iter().any(|name| name.0 == sender) {
                sender.insert_str(0, "the_");
            }
            parameters.push(format!("{sender}: {}", self.actor()));
        }
        if names.iter().all(|(_, is_found)| *is_found) {
            for ((parameter, ty), (keyword, _)) in operation.parameters.iter().zip(names) {
                let annotation = self.annotation(ty, &format!("{name} {parameter}"));
                parameters.push(format!("{keyword}: {annotation}"));
            }
        } else {
            parameters.push("**args: Any".to_owned());
        }
        let result =
            operation.result.as_ref().map(|ty| self.annotation(ty, &format!("{name} result")));
        let end = format!(") -> {}:", result.as_deref().unwrap_or("None"));
        Method {
            documentation: wrapped(operation.description.as_deref().unwrap_or_default(), 6),
            definition: fitted(&format!("def {spelling}("), &parameters, &end, 4, LINE_WIDTH),
        }
    }

    /// A tuple that has no name of its own is named for its `place`.
    fn annotation(&mut self, ty: &Type, place: &str) -> String {
        match ty {
            _ if ty.is_bytes() => "bytes".to_owned(),
            Type::Handle { .. } => "Any".to_owned(),
            Type::Variants { .. } => "str | dict[str, Any]".to_owned(),
            Type::Boolean => "bool".to_owned(),
            Type::Integer | Type::Range { .. } => "int".to_owned(),
            Type::Real => "float".to_owned(),
            Type::String => "str".to_owned(),
            Type::Enum { name } | Type::Tuple { name: Some(name), .. }
                if let Some(known) = self.named.get(name) =>
            {
                known.clone()
            }
            Type::Enum { name } => {
                let alias = self.alias(name, &self.signatures.enums[name]);
                self.named.insert(name.clone(), alias.clone());
                alias
            }
            Type::Optional { of } => format!("{} | None", self.annotation(of, place)),
            Type::Set { of } if of.is_scalar() => format!("set[{}]", self.annotation(of, place)),
            Type::Sequence { of }
            | Type::OrderedSet { of }
            | Type::Set { of }
            | Type::Bag { of } => {
                format!("list[{}]", self.annotation(of, place))
            }
            Type::Map { key, value } => {
                let keys = self.annotation(key, &format!("{place} key"));
                let pair = format!("{keys}, {}", self.annotation(value, place));
                if key.is_scalar() {
                    format!("dict[{pair}]")
                } else {
                    format!("list[tuple[{pair}]]")
                }
            }
            Type::Tuple { name, fields } => {
                let record = self.record(name.as_deref().unwrap_or(place), fields);
                self.named.extend(name.clone().map(|name| (name, record.clone())));
                record
            }
        }
    }

    /// A field travels under its own name, so one that Python cannot spell takes a `dict`.
    fn record(&mut self, place: &str, fields: &Fields<Type>) -> String {
        let is_plain = |name: &Name| {
            (is_identifier(name) || is_keyword(name))
                && !name.ends_with('_')
                && !RESERVED_METHODS.contains(&&**name)
        };
        if fields.is_empty() || !fields.keys().all(is_plain) {
            return "dict[str, Any]".to_owned();
        }
        let name = self.claim(place);
        let fields = fields.iter().map(|(field, ty)| {
            let suffix = if is_keyword(field) { "_" } else { "" };
            format!("{field}{suffix}: {}", self.annotation(ty, &format!("{place} {field}")))
        });
        let record = Record { name: name.clone(), fields: fields.collect() };
        self.records.push(record);
        name
    }

    fn actor(&mut self) -> String {
        let actors: Vec<_> = self.signatures.actors.keys().cloned().collect();
        let alias = self.actor.take().unwrap_or_else(|| self.alias("Actor", &actors));
        self.actor.insert(alias).clone()
    }

    fn alias(&mut self, name: &str, literals: &[Name]) -> String {
        if literals.is_empty() {
            return "str".to_owned();
        }
        let name = self.claim(name);
        let literals: Vec<_> = literals.iter().map(|literal| string_literal(literal)).collect();
        self.aliases.push(fitted(&format!("{name} = Literal["), &literals, "]", 0, LINE_WIDTH));
        name
    }

    fn claim(&mut self, name: &str) -> String {
        let name = words(name).to_upper_camel_case();
        self.taken.claim(if RESERVED_TYPES.contains(&&*name) { name + "Value" } else { name }, "")
    }
}

/// The name of each method or parameter, and whether the helper finds it from the spec's.
fn member_names<'a>(
    names: impl Iterator<Item = &'a Name> + Clone,
    reserved: &[&str],
) -> Vec<(String, bool)> {
    let is_free = |name: &str| is_identifier(name) && !reserved.contains(&name);
    // The helper looks for the exact spelling first, so no other name may take one.
    let exact: FxHashSet<&str> = names.clone().map(|name| &**name).collect();
    let mut taken = FxHashSet::default();
    let choose = |name: &Name| {
        let snake = words(name);
        let usual = if is_free(&snake) { snake } else { snake + "_" };
        let mut claim = |wanted: &str| {
            (wanted == &**name || !exact.contains(wanted)) && taken.insert(wanted.to_owned())
        };
        if claim(&usual) {
            return (usual, true);
        }
        if is_free(name) && claim(name) {
            return (name.to_string(), true);
        }
        let mut number = 2;
        while !claim(&format!("{usual}_{number}")) {
            number += 1;
        }
        (format!("{usual}_{number}"), false)
    };
    names.map(choose).collect()
}

/// The lines of a comment that starts in this column.
fn wrapped(text: &str, column: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in comment(text).split(' ').filter(|word| !word.is_empty()) {
        match lines.last_mut() {
            Some(line) if column + line.len() + word.len() < LINE_WIDTH => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
