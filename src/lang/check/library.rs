//! Checks calls of the standard library, and inlines their definitions.

use std::rc::Rc;

use super::frame::{Scope, Variable};
use super::iterator::ITERATORS;
use super::standard::{Function, PRIVATE, PUBLIC};
use super::types::Type;
use super::{Checker, Typed, build};
use crate::syntax::{ast, parse_expression};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{Expr, ExprKind, Kind, LiteralId, Primitive, Regex, Value, Why};
use mbtgen_core::source::Span;

/// The receivers that a function applies to.
#[derive(Clone, Copy)]
pub enum On {
    Anything,
    Boolean,
    Integer,
    Number,
    String,
    Enum,
    /// Any but a Map, here and below.
    Collection,
    Unique,
    Ordered,
    OrderedSet,
    Numbers,
    Map,
    CollectionOrMap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Integer,
    Number,
    String,
    Type,
    /// These join the collection, so they must suit its elements.
    Element,
    Elements,
    UniqueElements,
    Key,
    MapValue,
    /// These are only compared with what the collection holds.
    Sought,
    AllSought,
    SoughtKey,
    AnyCollection,
}

#[derive(Clone, Copy)]
pub enum Gives {
    Boolean,
    Integer,
    Real,
    String,
    Strings,
    Integers,
    Receiver,
    Element,
    Collection(Kind),
}

pub enum Body {
    Native(Primitive, Gives),
    Text(&'static str),
    /// A text whose result takes the receiver's kind, and loses the repeats that it does not allow.
    Converted(&'static str),
    /// Likewise, where the text makes no such repeats.
    Retagged(&'static str),
    Special,
}

/// Names that the library lacks, each with a function that the receiver must have, and the way to write it.
const FOREIGN_NAMES: &[(&[&str], &str, &str)] = &[
    (&["oclIsDefined", "isNotNull", "notNull", "nonNull"], "isDefined", "x.isDefined()"),
    (&["isNull", "isNotDefined", "notDefined"], "isUndefined", "x.isUndefined()"),
    (&["isInvalid"], "oclIsInvalid", "x.oclIsInvalid()"),
    (&["is_none"], "isUndefined", "x = null"),
    (&["is_some"], "isDefined", "x <> null"),
    (&["len", "length"], "size", "xs->size()`, or `text.size()"),
    (&["as_bytes", "asBytes", "bytes", "getBytes"], "toBytes", "text.toBytes()"),
    (
        &["wrapping_add", "wrappingAdd"],
        "mod",
        "(a + b).mod(0x100)`, with the type's own modulus, as for `U8",
    ),
    (&["isValid", "oclIsValid"], "oclIsInvalid", "not x.oclIsInvalid()"),
    (&["isNotEmpty", "nonEmpty"], "notEmpty", "x->notEmpty()"),
    (&["empty"], "isEmpty", "x->isEmpty()"),
    (&["notIncludes"], "excludes", "x->excludes(…)"),
    (&["excludesKey"], "includesKey", "not x->includesKey(…)"),
    (&["notExists", "none"], "exists", "not x->exists(…)"),
];

/// How to say what a name from elsewhere means, where the nearest name of the library may say the opposite.
pub fn usual_form(name: &str, receiver: &Type) -> Option<&'static str> {
    let (_, function, form) = FOREIGN_NAMES.iter().find(|entry| entry.0.contains(&name))?;
    applies(function, receiver).then_some(form)
}

pub fn has(name: &str) -> bool {
    ITERATORS.contains(&name) || PUBLIC.iter().any(|function| function.0 == name)
}

pub fn applies(name: &str, receiver: &Type) -> bool {
    names_for(receiver).any(|each| each == name)
}

pub fn is_private(name: &str) -> bool {
    PRIVATE.iter().any(|function| function.0 == name)
}

pub fn names_for(receiver: &Type) -> impl Iterator<Item = &'static str> {
    let iterators = if receiver.kind().is_some() { ITERATORS } else { &[] }.iter().copied();
    PUBLIC
        .iter()
        .filter(|function| function.1.admits(receiver))
        .map(|function| function.0)
        .chain(iterators)
}

impl On {
    fn admits(self, ty: &Type) -> bool {
        let plain = ty.kind().filter(|kind| *kind != Kind::Map);
        match self {
            Self::Anything => true,
            Self::Boolean => *ty == Type::Boolean,
            Self::Integer => *ty == Type::Integer || ty.is_bottom(),
            Self::Number => ty.is_number(),
            Self::String => *ty == Type::String || ty.is_bottom(),
            Self::Enum => matches!(ty, Type::Enum(_)),
            Self::Collection => plain.is_some(),
            Self::Unique => plain.is_some_and(Kind::is_unique),
            Self::Ordered => plain.is_some_and(Kind::is_ordered),
            Self::OrderedSet => plain == Some(Kind::OrderedSet),
            Self::Numbers => plain.is_some() && ty.element().is_number(),
            Self::Map => ty.kind() == Some(Kind::Map),
            Self::CollectionOrMap => ty.kind().is_some(),
        }
    }
}

impl Takes {
    fn placeholder(self) -> &'static str {
        match self {
            Self::Integer => "integer",
            Self::Number => "number",
            Self::String => "string",
            Self::Type => "Type",
            Self::Element | Self::Sought => "element",
            Self::Key | Self::SoughtKey => "key",
            Self::MapValue => "value",
            Self::Elements | Self::UniqueElements | Self::AllSought | Self::AnyCollection => {
                "collection"
            }
        }
    }
}

impl Checker<'_> {
    /// The caller has seen that some function of this name applies to the receiver.
    pub(super) fn library_call(
        &mut self,
        receiver: Typed,
        name: &ast::Ident,
        arguments: Vec<Typed>,
        span: Span,
    ) -> Typed {
        let named =
            |function: &&Function| function.0 == &*name.text && function.1.admits(&receiver.ty);
        let candidates: Vec<&'static Function> =
            PUBLIC.iter().chain(PRIVATE).filter(named).collect();
        let is_unique =
            arguments.first().and_then(|argument| argument.ty.kind()).is_some_and(Kind::is_unique);
        let suited = candidates
            .iter()
            .find(|function| is_unique || !function.2.contains(&Takes::UniqueElements));
        let Some((function, _, parameters, body)) = suited.or(candidates.last()) else {
            let error = Diagnostic::error(name.span, format!("`{}` follows `->`", name.text));
            return self.fail(error.help(format!("write `->{}(…)`", name.text)));
        };
        let failures = self.diagnostics.failures;
        let placeholders: Vec<_> = parameters.iter().map(|takes| takes.placeholder()).collect();
        if self.require_arity(name, &placeholders, arguments.len()) {
            parameters
                .iter()
                .zip(&arguments)
                .for_each(|(takes, argument)| self.check_argument(*takes, &receiver.ty, argument));
        }
        if self.diagnostics.failures > failures
            || arguments.iter().any(|argument| argument.ty == Type::Unknown)
        {
            return self.poisoned(span);
        }
        let kind = receiver.ty.kind().unwrap_or(Kind::Set);
        let (text, shape) = match body {
            Body::Native(primitive, gives) => {
                return self.native(primitive, *gives, receiver, arguments, span);
            }
            Body::Special => return self.special(receiver, name, span),
            Body::Text(text) => return self.inline(function, text, receiver, arguments, span),
            Body::Converted(text) => (text, Primitive::Convert(kind)),
            Body::Retagged(text) => (text, Primitive::Retag(kind)),
        };
        let inlined = self.inline(function, text, receiver, arguments, span);
        Typed { code: inlined.code.with(shape), ty: Type::collection(kind, inlined.ty.element()) }
    }

    fn check_argument(&mut self, takes: Takes, receiver: &Type, argument: &Typed) {
        let element = receiver.element();
        let span = argument.code.span;
        let part = |name| element.field(name).unwrap_or(Type::Unknown);
        let is_collection = argument.ty.kind().is_some_and(|kind| {
            kind != Kind::Map && (kind.is_unique() || takes != Takes::UniqueElements)
        });
        match takes {
            Takes::Integer => _ = self.coerce(argument.clone(), &Type::Integer),
            Takes::Number => _ = self.coerce(argument.clone(), &Type::Real),
            Takes::String => _ = self.coerce(argument.clone(), &Type::String),
            Takes::Type => self.report(Diagnostic::error(span, "expected a type")),
            Takes::Element => _ = self.unite(&element, &argument.ty, span),
            Takes::Key => _ = self.unite(&part("key"), &argument.ty, span),
            Takes::MapValue => _ = self.unite(&part("value"), &argument.ty, span),
            Takes::Sought => self.warn_if_unrelated(&element, &argument.ty, span),
            Takes::SoughtKey => self.warn_if_unrelated(&part("key"), &argument.ty, span),
            _ if !is_collection && argument.ty != Type::Unknown => {
                let wanted = if takes == Takes::UniqueElements { "a Set" } else { "a collection" };
                let message = format!("expected {wanted}, found {}", argument.ty.shown(self.model));
                let help =
                    "write one element as `Set{…}`, or convert a collection with `->asSet()`";
                self.error(span, message, help);
            }
            Takes::Elements | Takes::UniqueElements => {
                _ = self.unite(&element, &argument.ty.element(), span)
            }
            Takes::AllSought => self.warn_if_unrelated(&element, &argument.ty.element(), span),
            Takes::AnyCollection => {}
        }
    }

    fn native(
        &mut self,
        primitive: &Primitive,
        gives: Gives,
        receiver: Typed,
        arguments: Vec<Typed>,
        span: Span,
    ) -> Typed {
        let element = receiver.ty.element();
        let ty = match gives {
            Gives::Boolean => Type::Boolean,
            Gives::Integer => Type::Integer,
            Gives::Real => Type::Real,
            Gives::String => Type::String,
            Gives::Strings => Type::collection(Kind::Sequence, Type::String),
            Gives::Integers => Type::collection(Kind::Sequence, Type::Integer),
            Gives::Receiver => receiver.ty.clone(),
            Gives::Element => element,
            Gives::Collection(kind) => {
                let all = arguments
                    .iter()
                    .fold(element, |all, more| self.unite(&all, &more.ty.element(), span));
                Type::collection(kind, all)
            }
        };
        let primitive = match primitive {
            Primitive::Convert(kind) if receiver.ty.kind().is_some_and(Kind::is_unique) => {
                Primitive::Retag(*kind)
            }
            other => other.clone(),
        };
        let operands = std::iter::once(receiver).chain(arguments).map(|operand| operand.code);
        Typed { code: build::apply(primitive, operands.collect(), span), ty }
    }

    fn special(&mut self, receiver: Typed, name: &ast::Ident, span: Span) -> Typed {
        match (&*name.text, &receiver.ty) {
            ("flatten", _) => self.flatten(receiver),
            ("toString", Type::Enum(id)) => {
                let literals = self.model[*id].literals.clone();
                let slot = self.slot();
                let undefined = build::constant(Value::invalid(span, Why::Null), span);
                let name = literals.map(LiteralId).rfold(undefined, |rest, literal| {
                    let is_this = build::local(slot, span)
                        .equals(build::constant(Value::Literal(literal), span));
                    build::conditional(
                        is_this,
                        build::constant(Value::String(self.model[literal].name.clone()), span),
                        rest,
                    )
                });
                Typed { code: build::bind(slot, receiver.code, name), ty: Type::String }
            }
            _ => Typed { code: receiver.code.defined(), ty: Type::Boolean },
        }
    }

    fn inline(
        &mut self,
        function: &'static str,
        text: &'static str,
        receiver: Typed,
        arguments: Vec<Typed>,
        span: Span,
    ) -> Typed {
        let Some(definition) = self.definition(text) else { return self.poisoned(span) };
        let this = self.slot();
        let mut bindings = vec![(this, receiver.code)];
        let this = Some(Typed { code: build::local(this, span), ty: receiver.ty });
        let mut scope = Scope { this, library_call: Some(span), ..Scope::default() };
        for (name, argument) in ["a", "b"].into_iter().zip(arguments) {
            let slot = self.slot();
            bindings.push((slot, argument.code));
            scope.variables.push(Variable::implied(name.into(), slot, argument.ty));
        }
        let body = self.in_scope(scope, |checker| checker.expression(&definition));
        Typed {
            code: Expr::new(span, ExprKind::Strict(function, bindings, body.code.into())),
            ty: body.ty,
        }
    }

    fn definition(&mut self, text: &'static str) -> Option<Rc<ast::Expr>> {
        if !self.declared.library.contains_key(text) {
            let file = self.sources.add("<library>", "<library>", text);
            let parsed = self.diagnostics.accept(parse_expression(self.sources, file))?;
            self.declared.library.insert(text, parsed.into());
        }
        self.declared.library.get(text).cloned()
    }

    pub(super) fn matches(&mut self, text: Typed, pattern: &ast::Expr, span: Span) -> Typed {
        let strings = self.declared.strings.len();
        let source = self.constant_value(pattern, &Type::String);
        // A pattern is not among the strings that tests should try.
        self.declared.strings.truncate(strings);
        let Some(source) = source else { return self.poisoned(span) };
        match source.as_str().map_or(Err("it is `null`".to_owned()), Regex::new) {
            Ok(regex) => {
                Typed { code: text.code.with(Primitive::Matches(regex.into())), ty: Type::Boolean }
            }
            Err(cause) => {
                let message = format!("this is not a regular expression: {cause}");
                let error = Diagnostic::error(pattern.span, message);
                self.fail(error.help(
                    "the syntax is that of Rust's `regex` crate; a backslash is written `\\\\`",
                ))
            }
        }
    }
}
