//! Resolves names, checks types, and turns expressions, posts and declarations into the model.
//!
//! The checker records an error and goes on. What has an error gets `Type::Unknown`, which suits
//! every use, so one mistake gives one message. A model is run only if there was no error.

pub mod choice;
pub mod conformance;
mod constant;
mod declare;
mod domain;
mod expression;
pub mod frame;
mod handles;
mod index;
mod initial;
mod internal;
mod iterator;
mod library;
mod lone;
mod member;
mod objects;
mod operation;
mod operator;
pub mod post;
mod reasons;
mod setters;
mod standard;
mod start;
pub mod types;
mod variants;
mod written;

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostics::Diagnostics;
use crate::lower::statechart::Charts;
use crate::lower::time::Timing;
use crate::syntax::ast;
pub use constant::StateRead;
pub use declare::BUILT_IN_TYPES;
pub use frame::Frame;
pub use index::{Symbol, SymbolIndex, SymbolKind};
pub use lone::{LoneCall, Objects};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{
    AttributeId, ClassId, DefId, Domain, EnumId, Expr, MessageId, Model, Name, ObjectId,
    OperationId, Parameter, Value, build,
};
use mbtgen_core::source::{Sources, Span};
use types::Type;

/// One run over a spec, a hypothesis file or an expression. It borrows all that outlives the run.
pub struct Checker<'s> {
    pub sources: &'s mut Sources,
    pub model: &'s mut Model,
    pub uses: &'s mut Option<FxHashMap<Span, Symbol>>,
    pub diagnostics: &'s mut Diagnostics,
    pub declared: &'s mut Declarations,
    /// Closed to this module, which only hands these back to the calls that `lower` lists.
    pub charts: &'s mut Charts,
    pub timing: &'s mut Timing,

    pub frame: Frame,
}

/// What is known of a spec's declarations beyond the model. Hypotheses are checked against it.
#[derive(Default)]
pub struct Declarations {
    types: Table<TypeName>,
    pub values: Table<ValueName>,
    callables: Table<Callable>,
    pub messages: Table<MessageId>,
    pub reasons: Table<MessageId>,
    /// While the argument of an event is checked: a variant holds the numbers of objects.
    pub is_on_the_boundary: bool,
    pub operations: Table<OperationId>,
    /// By operation, as the spec sees them from within.
    signatures: Vec<OperationSignature>,
    /// By message: its parameters as the spec sees them from within.
    message_parameters: Vec<Vec<Parameter>>,
    /// By enum: the type of one that has payloads.
    variants: Vec<Option<Lazy<Vec<ast::Literal>, Domain>>>,
    named_types: Vec<Lazy<ast::NamedType, Domain>>,
    constants: Vec<Lazy<ast::Definition, Option<(Domain, Value)>>>,
    defs: Vec<DefEntry>,
    pub attributes: Vec<AttributeEntry>,
    pub object_classes: Vec<Option<ClassId>>,
    used_effects: FxHashSet<Name>,
    /// It has been reported that some code goes past `limits::EXPANSIONS`.
    pub is_past_expansions: bool,
    strings: IndexMap<Name, Span>,
    library: FxHashMap<&'static str, Rc<ast::Expr>>,
}

/// One namespace, in the order declared.
pub type Table<T> = IndexMap<Name, (T, Span)>;

#[derive(Clone, Copy)]
enum TypeName {
    Class(ClassId),
    Enum(EnumId),
    Named(usize),
}

#[derive(Clone, Copy)]
pub enum ValueName {
    Constant(usize),
    Object(ObjectId),
}

#[derive(Clone)]
enum Callable {
    Def(DefId),
    Effect(Rc<ast::Definition>),
}

/// Declarations come in any order, so each is resolved when it is first needed.
pub enum Lazy<Written, Resolved> {
    Waiting(Rc<Written>),
    Started,
    Done(Resolved),
}

#[derive(Clone)]
struct OperationSignature {
    /// Its objects never cross the boundary, so it takes their places and not their handles.
    is_internal: bool,
    parameters: Vec<Parameter>,
    /// By parameter: whether it is `or deleted`.
    may_be_deleted: Vec<bool>,
    result: Option<Domain>,
}

struct DefEntry {
    signature: Lazy<ast::Definition, Rc<Signature>>,
    /// Resolves to whether the body is free of errors.
    body: Lazy<ast::Definition, bool>,
}

struct Signature {
    /// For a type's predicate: the type of `self`, which is its only argument.
    this: Option<Type>,
    parameters: Vec<(Name, Type)>,
    result: Type,
}

#[derive(Default)]
pub struct AttributeEntry {
    /// A def of the object.
    pub default: Option<DefId>,
    end: Option<objects::End>,
}

#[derive(Clone)]
pub struct Typed {
    pub code: Expr,
    pub ty: Type,
}

impl<Written, Resolved: Clone> Lazy<Written, Resolved> {
    /// Returns the state so far. A caller that gets `Waiting` must resolve it.
    fn claim(&mut self) -> Self {
        match self {
            Self::Done(resolved) => Self::Done(resolved.clone()),
            _ => std::mem::replace(self, Self::Started),
        }
    }
}

impl Declarations {
    pub fn has_callable(&self, name: &str) -> bool {
        self.callables.contains_key(name)
    }

    /// Where the system is named.
    pub fn system_span(&self, model: &Model) -> Span {
        self.types.get(model.system_name()).map_or_else(Span::default, |entry| entry.1)
    }
}

impl Checker<'_> {
    pub fn system_span(&self) -> Span {
        self.declared.system_span(self.model)
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.report(diagnostic);
    }

    pub fn error(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        self.report(Diagnostic::error(span, message).help(help));
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.has_errors()
    }

    pub fn fail(&mut self, error: Diagnostic) -> Typed {
        debug_assert!(error.span.is_some(), "an error in an expression has a place");
        let span = error.span.unwrap_or_default();
        self.report(error);
        self.poisoned(span)
    }

    /// A declaration is checked where it is first needed, so a long chain of them takes a deep stack.
    fn is_out_of_stack(&mut self, span: Span) -> bool {
        let is_full = mbtgen_core::limits::stack_is_nearly_full();
        if is_full {
            let message = "the declarations that lead here go deeper than the memory allows";
            let help = "declare each before those that use it, or raise any cap on memory";
            self.error(span, message, help);
        }
        is_full
    }

    /// Stands for something whose error has been reported.
    pub fn poisoned(&mut self, span: Span) -> Typed {
        self.diagnostics.failures += 1;
        Typed { code: build::constant(Value::INVALID, span), ty: Type::Unknown }
    }

    pub fn report_unknown(&mut self, name: &ast::Ident, error: Diagnostic) -> Typed {
        self.diagnostics.report_unknown(name, error);
        self.poisoned(name.span)
    }

    fn attribute_entry(&self, id: AttributeId) -> &AttributeEntry {
        &self.declared.attributes[id.0]
    }
}

pub fn names<T>(table: &Table<T>) -> impl Iterator<Item = &str> {
    table.keys().map(|name| &**name)
}

pub fn declared_twice(name: &ast::Ident, first: Span) -> Diagnostic {
    Diagnostic::error(name.span, format!("`{}` is declared twice", name.text))
        .related(first, "first declared here")
        .help("rename one of them")
}

/// Enters a name in its namespace, unless it is taken.
pub fn enter<T>(table: &mut Table<T>, name: &ast::Ident, item: T) -> Result<(), Box<Diagnostic>> {
    if let Some((_, first)) = table.get(&name.text) {
        return Err(declared_twice(name, *first).into());
    }
    table.insert(name.text.clone(), (item, name.span));
    Ok(())
}
