//! What the Rust templates are given: the names, types and literals of a suite, as Rust.

mod text;
mod types;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::suite::format::{self, Answer, Fields, Suite, Type};
use crate::suite::names::Namespace;
use text::{LINE_WIDTH, constant_name, member_name, paragraph, signature, words};
pub use text::{comment, string_literal};
use types::{Declarations, Enum, Record, RustType};

/// rustfmt keeps a variant on one line while its fields are no wider than this.
const VARIANT_WIDTH: usize = 35;

pub struct Bindings {
    pub interface: Interface,
    operations: Fields<Operation>,
    messages: Fields<Record>,
    actors: Enum,
}

struct Operation {
    parameters: Record,
    result: Option<RustType>,
}

#[derive(Serialize)]
pub struct Interface {
    pub files: Files,
    methods: Vec<Method>,
    actors: Vec<String>,
    messages: Vec<Item>,
    /// Whether the fields of every message are short enough for one line.
    messages_are_short: bool,
    enums: Vec<Item>,
    structs: Vec<Item>,
    constants: Vec<Constant>,
    /// What the interface takes from the oracle, in order.
    support: Vec<&'static str>,
    has_foreign_names: bool,
}

#[derive(Serialize)]
pub struct Files {
    pub interface: String,
    pub oracle: String,
    pub driver: String,
}

#[derive(Serialize)]
struct Method {
    name: String,
    documentation: Vec<String>,
    declaration: String,
    definition: String,
}

/// A name with its fields or variants.
#[derive(Serialize)]
struct Item {
    name: String,
    parts: Vec<String>,
}

#[derive(Serialize)]
struct Constant {
    name: String,
    r#type: String,
    value: String,
}

#[derive(Serialize)]
pub struct Step<'a> {
    call: String,
    expected: String,
    any_order: &'a [[usize; 2]],
    subdomain: Vec<String>,
    line: String,
    /// Whether the step needs two lines.
    is_long: bool,
}

impl Bindings {
    pub fn new(suite: &Suite, stem: &str) -> Self {
        let (head, signatures) = (&suite.head, &suite.head.signatures);
        let mut declared = Declarations::new(&signatures.enums);
        let mut method_names = Namespace::default();
        let operations = signatures.operations.iter().map(|(name, operation)| {
            let mut taken = Namespace::default();
            operation.from.iter().for_each(|_| _ = taken.claim("sender".to_owned(), ""));
            let parameters = declared.record(
                member_name(name, &mut method_names),
                &operation.parameters,
                name,
                &mut taken,
            );
            let result = operation
                .result
                .as_ref()
                .map(|result| declared.resolve(result, &format!("{name} result")));
            (name.clone(), Operation { parameters, result })
        });
        let operations: Fields<_> = operations.collect();
        let variants = Enum::new("Message".to_owned(), signatures.messages.keys()).variants;
        let messages = signatures.messages.iter().map(|(name, fields)| {
            (
                name.clone(),
                declared.record(variants[name].clone(), fields, name, &mut Namespace::default()),
            )
        });
        let messages: Fields<_> = messages.collect();
        widen(suite, &operations, &messages);
        let constants = constants(head, &mut declared);
        let records = || {
            operations
                .values()
                .map(|each| &each.parameters)
                .chain(messages.values())
                .chain(declared.structs.iter().map(|each| &**each))
        };
        let mut types = records()
            .flat_map(|record| record.fields.values().map(|field| &field.1))
            .chain(operations.values().flat_map(|each| &each.result));
        let support = [
            ("Answer", true),
            ("BigInteger", types.any(RustType::has_big_integer)),
            ("Real", declared.has_real),
            ("Refused", true),
            ("Reply", true),
            ("Unordered", declared.has_unordered),
        ];
        let actors = Enum::new("Actor".to_owned(), signatures.actors.keys());
        let item =
            |record: &Record| Item { name: record.name.clone(), parts: record.declared_fields() };
        let is_short = |Item { name, parts }: Item| {
            parts.join(", ").len() <= VARIANT_WIDTH
                && format!("    {name} {{ {} }},", parts.join(", ")).len() <= LINE_WIDTH
        };
        let mut interface = Interface {
            files: Files {
                interface: format!("{stem}/interface.rs"),
                oracle: format!("{stem}/oracle.rs"),
                driver: format!("drivers/{}.rs", words(&head.system)),
            },
            methods: operations
                .values()
                .zip(signatures.operations.values())
                .map(|(operation, stored)| method(operation, stored))
                .collect(),
            actors: actors.variants.values().cloned().collect(),
            messages: messages.values().map(item).collect(),
            messages_are_short: messages.values().map(item).all(is_short),
            enums: declared
                .enums
                .values()
                .map(|each| Item {
                    name: each.name.clone(),
                    parts: each.variants.values().cloned().collect(),
                })
                .collect(),
            structs: declared.structs.iter().map(|each| item(each)).collect(),
            constants,
            support: support
                .into_iter()
                .filter_map(|(name, is_used)| is_used.then_some(name))
                .collect(),
            has_foreign_names: false,
        };
        interface.has_foreign_names = !interface.names().all(|name| name.is_ascii())
            || !suite.tests.iter().all(|test| test.name.is_ascii());
        Self { interface, operations, messages, actors }
    }

    pub fn step<'a>(&self, step: &'a format::Step) -> Step<'a> {
        let Operation { parameters, result: result_type } = &self.operations[&step.op];
        let arguments =
            parameters.fields.iter().map(|(name, (_, ty))| ty.borrowed_literal(&step.args[name]));
        let arguments: Vec<_> =
            step.from.iter().map(|sender| self.actors.literal(sender)).chain(arguments).collect();
        let call = format!("{}({})", parameters.name, arguments.join(", "));
        let expected = match &step.expect {
            Answer::Refused { .. } => "Err(Refused)".to_owned(),
            Answer::Accepted { messages, result } => {
                let start = match result_type.as_ref().zip(result.as_ref()) {
                    Some((ty, value)) => format!("returning({})", ty.literal(value)),
                    None => "new()".to_owned(),
                };
                format!(
                    "Ok(Reply::{start}{})",
                    messages.iter().map(|message| self.sending(message)).collect::<String>()
                )
            }
        };
        let line = string_literal(&step.line);
        let is_long =
            "    step!(test. => , );".len() + call.len() + expected.len() + line.len() > LINE_WIDTH;
        Step {
            call,
            expected,
            any_order: &step.any_order,
            subdomain: step.subdomain.iter().map(|each| comment(each)).collect(),
            line,
            is_long,
        }
    }

    fn sending(&self, message: &format::Message) -> String {
        let literal = self.messages[&message.name].literal(|name| &message.args[name]);
        match &message.to {
            Some(actor) => format!(".send({}, Message::{literal})", self.actors.literal(actor)),
            None => format!(".emit(Message::{literal})"),
        }
    }
}

impl Interface {
    fn names(&self) -> impl Iterator<Item = &String> {
        let items = self
            .messages
            .iter()
            .chain(&self.enums)
            .chain(&self.structs)
            .flat_map(|item| item.parts.iter().chain([&item.name]));
        items
            .chain(&self.actors)
            .chain(self.methods.iter().map(|method| &method.declaration))
            .chain(self.constants.iter().map(|constant| &constant.name))
    }
}

fn widen(suite: &Suite, operations: &Fields<Operation>, messages: &Fields<Record>) {
    let mut seen = FxHashSet::default();
    for step in suite
        .tests
        .iter()
        .flat_map(|test| &test.steps)
        .filter(|step| seen.insert(Arc::as_ptr(step)))
    {
        let operation = &operations[&step.op];
        operation.parameters.widen_for(|name| &step.args[name]);
        if let Answer::Accepted { messages: sent, result } = &step.expect {
            operation.result.iter().zip(result).for_each(|(ty, value)| ty.widen_for(value));
            sent.iter()
                .for_each(|message| messages[&message.name].widen_for(|name| &message.args[name]));
        }
    }
}

/// Those that a Rust `const` can hold.
fn constants(head: &format::Head, declared: &mut Declarations) -> Vec<Constant> {
    let mut taken = Namespace::default();
    let plain = head.signatures.constants.iter().filter(|(_, ty)| {
        matches!(
            ty,
            Type::Boolean
                | Type::Integer
                | Type::Range { .. }
                | Type::Real
                | Type::String
                | Type::Enum { .. }
        )
    });
    let constants = plain.filter_map(|(name, stored)| {
        let (ty, value) = (declared.resolve(stored, name), &head.initial.constants[name]);
        ty.widen_for(value);
        (!ty.has_big_integer()).then(|| Constant {
            name: constant_name(name, &mut taken),
            r#type: ty.borrowed_name(),
            value: ty.borrowed_literal(value),
        })
    });
    constants.collect()
}

fn method(operation: &Operation, stored: &format::Operation) -> Method {
    let name = &operation.parameters.name;
    let own = operation
        .parameters
        .fields
        .values()
        .map(|(name, ty)| format!("{name}: {}", ty.borrowed_name()));
    let parameters: Vec<_> =
        stored.from.iter().map(|_| "sender: Actor".to_owned()).chain(own).collect();
    let result = operation
        .result
        .as_ref()
        .map_or("Answer".to_owned(), |ty| format!("Answer<{}>", ty.name()));
    Method {
        name: name.clone(),
        documentation: paragraph(stored.description.as_deref().unwrap_or_default(), 4),
        declaration: signature(name, &parameters, &result, ";"),
        definition: signature(name, &parameters, &result, " {"),
    }
}
