//! What the Rust templates are given: the names, types and literals of a suite, as Rust.

mod backend;
mod explore;
mod expression;
mod handles;
mod loops;
mod race;
mod step;
mod text;
mod types;

use std::rc::Rc;

use serde::Serialize;

use super::code::{has_open_steps, patterns};

pub use backend::Rust;
pub use explore::Exploring;
use handles::Class;
use mbtgen_core::model::Name;
use mbtgen_suite::format::{self, Answer, Fields, Suite, Type};
use mbtgen_suite::names::Namespace;
use text::{LINE_WIDTH, constant_name, member_name, paragraph, signature};
pub use text::{comment, file_words, string_literal, words};
use types::{Declarations, Enum, Record, RustType, Union, Width};

/// rustfmt keeps a variant on one line while its fields are no wider than this.
const VARIANT_WIDTH: usize = 35;

/// rustc puts a crate's name twice into the names of its files, which may have 255 bytes.
const CRATE_BYTES: usize = 80;

/// Holds the code that depends on no suite. It has no `main.rs`, so cargo takes it for no test.
const SUPPORT_FOLDER: &str = "mbtgen_support";

/// The variant of `Refusal` for a reason that the spec does not name.
const NO_REASON: &str = "Other";

pub struct Bindings {
    pub interface: Interface,
    operations: Fields<Operation>,
    messages: Union,
    /// It has no variants if the spec has no reasons.
    reasons: Union,
    classes: Fields<Rc<Class>>,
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
    actor_enum: Item,
    messages: Vec<Item>,
    message_enum: UnionItem,
    /// The enums with payloads, and that of the reasons.
    unions: Vec<UnionItem>,
    has_reasons: bool,
    classes: Vec<Class>,
    enums: Vec<Item>,
    structs: Vec<Item>,
    constants: Vec<Constant>,
    /// What the interface takes from the oracle, in order.
    support: Vec<&'static str>,
    has_foreign_names: bool,
    /// The variants of `Message` that the oracle drops.
    ignored: Vec<String>,
    pub has_open_steps: bool,
    /// The source and the parts of each regular expression.
    patterns: Vec<[String; 2]>,
}

/// Each is a path within the output folder.
#[derive(Serialize)]
pub struct Files {
    pub interface: String,
    pub oracle: String,
    pub driver: String,
    pub open: String,
    pub protocol: String,
    pub handles: String,
}

#[derive(Serialize)]
struct Method {
    name: String,
    documentation: Vec<String>,
    declaration: String,
    definition: String,
    /// The name in the spec, as a string literal. So is each other spelling.
    spelling: String,
    /// The signature on one line, and the names of its parameters.
    signature: String,
    parameters: Vec<String>,
    served: Served,
    /// The arguments of the call, from the explorer's `request`.
    explored: Vec<String>,
    /// If the spec has handles: the signature of the method that the tests call, and its statements.
    numbered: String,
    forwarding: Vec<String>,
}

/// How a request becomes a call.
#[derive(Serialize)]
struct Served {
    names: Vec<String>,
    arguments: Vec<String>,
}

/// A name with its fields or variants.
#[derive(Serialize)]
struct Item {
    name: String,
    parts: Vec<String>,
    /// Only a variant of a union has one.
    spelling: String,
    /// The name of each part, and its spelling.
    spellings: Vec<[String; 2]>,
}

/// An enum whose variants may have fields.
#[derive(Serialize)]
struct UnionItem {
    name: String,
    variants: Vec<Item>,
    /// Whether the fields of every variant are short enough for one line.
    is_short: bool,
}

#[derive(Serialize)]
struct Constant {
    name: String,
    r#type: String,
    value: String,
    spelling: String,
    json: String,
}

impl Bindings {
    pub fn new(suite: &Suite, stem: &str) -> Self {
        let (head, signatures) = (&suite.head, &suite.head.signatures);
        let mut declared = Declarations::new(signatures);
        let mut method_names = Namespace::default();
        let operations = signatures.operations.iter().map(|(name, operation)| {
            let mut taken = Namespace::default();
            if operation.from.is_some() {
                taken.claim("sender", "");
            }
            let method = member_name(name, &mut method_names);
            let parameters = declared.record(method, &operation.parameters, name, &mut taken);
            let result = operation.result.as_ref();
            let result = result.map(|result| declared.resolve(result, &format!("{name} result")));
            (name.clone(), Operation { parameters, result })
        });
        let operations: Fields<_> = operations.collect();
        let messages = declared.union("Message".to_owned(), &signatures.messages, &[]);
        let constants = constants(head, &mut declared);
        let reasons = declared.union("Refusal".to_owned(), &signatures.refusals, &[NO_REASON]);
        let records = operations.values().map(|each| &each.parameters);
        let records = records.chain(messages.variants.values()).chain(reasons.variants.values());
        let mut types = records
            .flat_map(|record| record.fields.values().map(|field| &field.1))
            .chain(operations.values().flat_map(|each| &each.result));
        let support = [
            ("Answer", true),
            ("BigInteger", types.any(|ty| ty.contains(RustType::is_big_integer))),
            ("Real", declared.has_real),
            ("Refused", true),
            ("Reply", true),
            ("Unordered", declared.has_unordered),
        ];
        let actors = Enum::new("Actor".to_owned(), signatures.actors.keys());
        let ignored = head.oracle.ignore.iter().flat_map(|name| messages.variants.get(name));
        let mut unions = Vec::from_iter(declared.unions.values().map(|each| UnionItem::new(each)));
        let has_reasons = !reasons.variants.is_empty();
        if has_reasons {
            let mut item = UnionItem::new(&reasons);
            let other = Item::new(NO_REASON, Vec::new(), std::iter::empty());
            item.variants.push(Item { spelling: string_literal(""), ..other });
            unions.push(item);
        }
        let support = support.into_iter().filter_map(|(name, is_used)| is_used.then_some(name));
        let mut interface = Interface {
            files: Files {
                interface: format!("{stem}/interface.rs"),
                oracle: format!("{SUPPORT_FOLDER}/oracle.rs"),
                driver: format!("drivers/{}.rs", driver_name(&head.system)),
                open: format!("{SUPPORT_FOLDER}/open.rs"),
                protocol: format!("{SUPPORT_FOLDER}/protocol.rs"),
                handles: format!("{SUPPORT_FOLDER}/handles.rs"),
            },
            methods: operations
                .values()
                .zip(&signatures.operations)
                .map(|(operation, (name, stored))| method(name, operation, stored, &messages))
                .collect(),
            actors: actors.variants.values().cloned().collect(),
            actor_enum: Item::of_enum(&actors),
            messages: UnionItem::new(&messages).variants,
            message_enum: UnionItem::new(&messages),
            unions,
            has_reasons,
            classes: declared.classes.values().map(|class| Class::clone(class)).collect(),
            enums: declared.enums.values().map(|each| Item::of_enum(each)).collect(),
            structs: declared.structs.iter().map(|each| Item::of_record(each)).collect(),
            constants,
            support: support.collect(),
            has_foreign_names: false,
            ignored: ignored.map(|message| message.name.clone()).collect(),
            has_open_steps: has_open_steps(suite),
            patterns: patterns(suite, string_literal, expression::pattern),
        };
        interface.has_foreign_names = !interface.names().all(|name| name.is_ascii())
            || !suite.tests.iter().all(|test| test.name.is_ascii());
        Self { interface, operations, messages, reasons, classes: declared.classes, actors }
    }

    pub fn method_name(&self, operation: &str) -> &str {
        &self.operations[operation].parameters.name
    }

    /// Whether each value of the step fits its type in the trait, which depends on the spec alone.
    pub fn can_carry(&self, step: &format::Step) -> bool {
        let operation = &self.operations[&step.op];
        let fits = |answer: &Answer| {
            let Answer::Accepted { messages, result } = answer else {
                return answer.reasons().into_iter().all(|reason| self.reasons.holds(reason));
            };
            operation.result.iter().zip(result).all(|(ty, value)| ty.holds(value))
                && messages.iter().all(|sent| self.messages.holds(sent))
        };
        operation.parameters.holds(|name| &step.args[name])
            && step.allowed().all(|answer| fits(answer.expect))
    }
}

impl Item {
    fn of_enum(declared: &Enum) -> Self {
        let parts = declared.variants.values().cloned().collect();
        Self::new(&declared.name, parts, declared.variants.iter())
    }

    fn of_record(record: &Record) -> Self {
        let names = record.fields.iter().map(|(name, (field, _))| (name, field));
        Self::new(&record.name, record.declared_fields(), names)
    }

    fn new<'a>(
        name: &str,
        parts: Vec<String>,
        names: impl Iterator<Item = (&'a Name, &'a String)>,
    ) -> Self {
        let spellings =
            names.map(|(name, in_rust)| [in_rust.clone(), string_literal(name)]).collect();
        Self { name: name.to_owned(), parts, spelling: String::new(), spellings }
    }
}

impl UnionItem {
    fn new(union: &Union) -> Self {
        let variant = |(name, record): (&Name, _)| Item {
            spelling: string_literal(name),
            ..Item::of_record(record)
        };
        let variants = Vec::from_iter(union.variants.iter().map(variant));
        let is_short = variants.iter().all(|Item { name, parts, .. }| {
            parts.join(", ").len() <= VARIANT_WIDTH
                && format!("    {name} {{ {} }},", parts.join(", ")).len() <= LINE_WIDTH
        });
        Self { name: union.name.clone(), variants, is_short }
    }
}

impl Interface {
    fn names(&self) -> impl Iterator<Item = &String> {
        let items = self.messages.iter().chain(&self.enums).chain(&self.structs);
        items
            .chain(self.unions.iter().flat_map(|union| &union.variants))
            .flat_map(|item| item.parts.iter().chain([&item.name]))
            .chain(&self.actors)
            .chain(self.unions.iter().map(|union| &union.name))
            .chain(self.classes.iter().map(|class| &class.name))
            .chain(self.methods.iter().map(|method| &method.declaration))
            .chain(self.constants.iter().map(|constant| &constant.name))
    }
}

/// Cargo names the crate of the tests for their file, and rustc takes few characters in such a name.
fn crate_name(stem: &str, system: &str) -> String {
    let stem = &stem[..stem.floor_char_boundary(CRATE_BYTES)];
    let fits = |place: usize, c: char| c.is_alphanumeric() || c == '-' && place > 0;
    let name = stem.char_indices().map(|(place, c)| if fits(place, c) { c } else { '_' });
    let name = String::from_iter(name);
    // The suite's support files would share a folder with the drivers.
    let support = ["interface", "open", "oracle", "protocol", "serve"];
    let clashes = name.eq_ignore_ascii_case("drivers") && support.contains(&&*driver_name(system));
    if clashes || name.eq_ignore_ascii_case(SUPPORT_FOLDER) { name + "_tests" } else { name }
}

/// Cargo would take `drivers/main.rs` for a crate of tests.
fn driver_name(system: &str) -> String {
    match file_words(system) {
        name if name == "main" => "main_system".to_owned(),
        name => name,
    }
}

/// Those that a Rust `const` can hold.
fn constants(head: &format::Head, declared: &mut Declarations) -> Vec<Constant> {
    let mut taken = Namespace::default();
    let plain = head.signatures.constants.iter().filter(|(_, ty)| ty.is_scalar());
    let constants = plain.filter_map(|(name, stored)| {
        let value = &head.initial.constants[name];
        let ty = match stored {
            Type::Integer => RustType::Integer(Width::of(value)),
            _ => declared.resolve(stored, name),
        };
        (!ty.is_big_integer()).then(|| Constant {
            name: constant_name(name, &mut taken),
            r#type: ty.borrowed_name(),
            value: ty.constant_literal(value),
            spelling: string_literal(name),
            json: value.to_string(),
        })
    });
    constants.collect()
}

fn method(
    spelling: &str,
    operation: &Operation,
    stored: &format::Operation,
    messages: &Union,
) -> Method {
    let name = &operation.parameters.name;
    let fields = &operation.parameters.fields;
    let with_sender = |declared: Vec<String>| {
        Vec::from_iter(stored.from.iter().map(|_| "sender: Actor".to_owned()).chain(declared))
    };
    let answer = |name: fn(&RustType) -> String| {
        operation.result.as_ref().map_or("Answer".to_owned(), |ty| format!("Answer<{}>", name(ty)))
    };
    let one_line = |parameters: &[String], result: &str| {
        let listed = String::from_iter(parameters.iter().map(|each| format!(", {each}")));
        format!("fn {name}(&mut self{listed}) -> {result}")
    };
    let declared = fields.iter().map(|(name, (field, ty))| {
        format!("{field}: {}", handles::parameter_type(stored, name, ty))
    });
    let (parameters, result) = (with_sender(declared.collect()), answer(handles::result_type));
    let numbered = fields.values().map(|(name, ty)| format!("{name}: {}", ty.borrowed_name()));
    let read = fields.iter().map(|(name, (_, ty))| match ty.is_borrowed() {
        true => format!("&args.field::<{}>({})?", ty.name(), string_literal(name)),
        false => format!("args.field({})?", string_literal(name)),
    });
    let explored = fields.values().map(|(_, ty)| match ty.is_borrowed() {
        true => format!("&request.argument::<{}>()", ty.name()),
        false => "request.argument()".to_owned(),
    });
    let sender = |code: &str| stored.from.as_ref().map(|_| code.to_owned());
    let served = Served {
        names: fields.keys().map(|name| string_literal(name)).collect(),
        arguments: ["driver".to_owned()]
            .into_iter()
            .chain(sender("sender(request)?"))
            .chain(read)
            .collect(),
    };

    Method {
        name: name.clone(),
        spelling: string_literal(spelling),
        signature: one_line(&parameters, &result),
        numbered: one_line(&with_sender(numbered.collect()), &answer(RustType::name)),
        forwarding: handles::forwarding(operation, stored, messages),
        parameters: sender("sender")
            .into_iter()
            .chain(fields.values().map(|field| field.0.clone()))
            .collect(),
        served,
        explored: sender("request.sender()").into_iter().chain(explored).collect(),
        documentation: paragraph(stored.description.as_deref().unwrap_or_default(), 4),
        declaration: signature(name, &parameters, &result, ";"),
        definition: signature(name, &parameters, &result, " {"),
    }
}
