//! Resolves types as written.

use std::cell::Cell;

use dashu_int::IBig;

use super::types::Type;
use super::{Checker, DefEntry, Lazy, Signature, TypeName, build, names};
use crate::syntax::ast::{self, TypeKind};
use crate::syntax::foreign;
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::{ClassId, Domain, Kind, Meaning, NamedDomain, Parameter, Value};
use mbtgen_core::source::Span;

const PRIMITIVES: [(&str, Domain); 4] = [
    ("Boolean", Domain::Boolean),
    ("Integer", Domain::Integer),
    ("Real", Domain::Real),
    ("String", Domain::String),
];

/// Each with its bits, and whether it has a sign. A spec's own type of such a name hides it.
const MACHINE_INTEGERS: [(&str, usize, bool); 9] = [
    ("U8", 8, false),
    ("U16", 16, false),
    ("U32", 32, false),
    ("U64", 64, false),
    ("USize", 64, false),
    ("I8", 8, true),
    ("I16", 16, true),
    ("I32", 32, true),
    ("I64", 64, true),
];
const BYTES: &str = "Bytes";

/// What other languages call the primitive types.
const FOREIGN: &[(&str, &str)] = &[
    ("int", "Integer"),
    ("long", "Integer"),
    ("UnlimitedNatural", "U64"),
    ("isize", "I64"),
    ("byte", "U8"),
    ("char", "String"),
    ("f32", "Real"),
    ("number", "Integer"),
    ("bool", "Boolean"),
    ("str", "String"),
    ("float", "Real"),
    ("double", "Real"),
    ("f64", "Real"),
];

impl Checker<'_> {
    pub fn annotated(&mut self, binding: &ast::Binding) -> Domain {
        binding.annotation.as_ref().map_or(Domain::Unknown, |annotation| self.domain(annotation))
    }

    pub(super) fn domain(&mut self, written: &ast::Type) -> Domain {
        let span = written.span;
        match &written.kind {
            TypeKind::Named(name) => self.domain_named(name),
            TypeKind::Range(low, high) => {
                match [low, high].map(|bound| self.constant_integer(bound)) {
                    [Some(low), Some(high)] if low <= high => Domain::Range(low, high),
                    [Some(low), Some(high)] => self.no_domain(
                        Diagnostic::error(span, format!("the range {low}..{high} is empty"))
                            .help("write the lower bound first"),
                    ),
                    _ => Domain::Unknown,
                }
            }
            TypeKind::Applied(constructor, arguments) => {
                let arguments: Vec<_> =
                    arguments.iter().map(|argument| self.domain(argument)).collect();
                match (Kind::named(&constructor.text), &arguments[..]) {
                    (Some(Kind::Map), [key, value]) => Domain::map(key.clone(), value.clone()),
                    (Some(kind), [element]) if kind != Kind::Map => {
                        Domain::Collection(kind, element.clone().into())
                    }
                    _ => self.no_domain(needs_arguments(constructor)),
                }
            }
            TypeKind::Tuple(fields) => {
                let fields = self.parameters(fields).into_iter();
                Domain::Tuple(fields.map(|field| (field.name, field.domain)).collect())
            }
            TypeKind::OrDeleted(class) => match self.domain(class) {
                Domain::Unknown => Domain::Unknown,
                class @ Domain::Class(_) => Domain::Optional(class.into()),
                _ => self.no_domain(
                    Diagnostic::error(span, "only an object can have been deleted")
                        .help("write `or deleted` after the name of a class"),
                ),
            },
            TypeKind::Counted { element, least, most } => match (self.domain(element), most) {
                (inner, Some(most)) if most.is_one() && least.is_one() => inner,
                (inner, Some(most)) if most.is_one() && inner.is_optional() => self.no_domain(
                    Diagnostic::error(span, "this type is optional already")
                        .help(foreign::NESTED_OPTIONAL),
                ),
                (inner, Some(most)) if most.is_one() && least.is_zero() => {
                    Domain::Optional(inner.into())
                }
                _ => {
                    let element = self.sources.text(element.span);
                    let message = "only the end of an association has such a multiplicity";
                    let error = Diagnostic::error(span, message);
                    self.no_domain(
                        error.help(format!("write `Set({element})` or `Sequence({element})`")),
                    )
                }
            },
        }
    }

    fn no_domain(&mut self, error: Diagnostic) -> Domain {
        self.report(error);
        Domain::Unknown
    }

    fn domain_named(&mut self, name: &ast::Ident) -> Domain {
        if let Some((_, primitive)) = PRIMITIVES.into_iter().find(|(word, _)| *word == &*name.text)
        {
            return primitive;
        }
        match self.declared.types.get(&name.text).map(|entry| entry.0) {
            Some(TypeName::Class(class)) => Domain::Class(class),
            Some(TypeName::Enum(id)) => self.enum_domain(id, name.span),
            Some(TypeName::Named(index)) => self.named_domain(index, name),
            None if let Some(predeclared) = predeclared(&name.text) => predeclared,
            None if Kind::named(&name.text).is_some() => self.no_domain(needs_arguments(name)),
            None => {
                let known = names(&self.declared.types)
                    .chain(PRIMITIVES.map(|primitive| primitive.0))
                    .chain(MACHINE_INTEGERS.map(|integer| integer.0))
                    .chain([BYTES]);
                let error =
                    Diagnostic::error(name.span, format!("there is no type `{}`", name.text))
                        .help("declare it with `class`, `enum` or `type`")
                        .suggest(&name.text, known);
                let error = match FOREIGN
                    .iter()
                    .find(|(word, _)| word.eq_ignore_ascii_case(&name.text))
                {
                    Some((_, ours)) => error.help(format!("write `{ours}`")),
                    None if let Some(form) = foreign::generic_type(&name.text) => error.help(form),
                    None => error,
                };
                self.report_unknown(name, error);
                Domain::Unknown
            }
        }
    }

    pub(super) fn named_domain(&mut self, index: usize, name: &ast::Ident) -> Domain {
        let written = match self.declared.named_types[index].claim() {
            Lazy::Done(domain) => return domain,
            Lazy::Started => {
                self.report_cycle(&name.text, name.span);
                return Domain::Unknown;
            }
            Lazy::Waiting(written) => written,
        };
        let base = if self.is_out_of_stack(name.span) {
            Domain::Unknown
        } else {
            self.domain(&written.base)
        };
        let base = self.within_limit(base, written.base.span);
        let predicate = written.predicate.clone().map(|body| {
            // It is checked later, since it may call a def that takes this very type.
            let unchecked = build::constant(Value::INVALID, body.span);
            let def = self.add_def(&name.text, unchecked);
            let signature = Signature {
                this: Some(Type::of(&base)),
                parameters: Vec::new(),
                result: Type::Boolean,
            };
            let written = ast::Definition {
                name: written.name.clone(),
                parameters: Vec::new(),
                annotation: None,
                body,
            };
            self.declared.defs[def.0] = DefEntry {
                signature: Lazy::Done(signature.into()),
                body: Lazy::Waiting(written.into()),
            };
            def
        });
        let domain = Domain::Named(
            NamedDomain { name: name.text.clone(), base, predicate, meaning: Meaning::Declared }
                .into(),
        );
        self.declared.named_types[index] = Lazy::Done(domain.clone());
        domain
    }

    pub(super) fn within_limit(&mut self, domain: Domain, span: Span) -> Domain {
        let parts = Cell::new(0);
        if domain.contains(&|_| parts.replace(parts.get() + 1) >= limits::TYPE_PARTS) {
            return self.no_domain(too_many_parts(span));
        }
        domain
    }

    /// Distinct names with their types, which may be classes.
    pub fn parameters(&mut self, bindings: &[ast::Binding]) -> Vec<Parameter> {
        self.require_distinct(bindings.iter().map(|binding| &binding.name));
        let parameter = |binding: &ast::Binding| Parameter {
            name: binding.name.text.clone(),
            domain: self.annotated(binding),
        };
        bindings.iter().map(parameter).collect()
    }

    /// Those whose values cross the boundary, and hold no objects.
    pub(super) fn value_parameters(&mut self, bindings: &[ast::Binding]) -> Vec<Parameter> {
        self.require_distinct(bindings.iter().map(|binding| &binding.name));
        bindings.iter().map(|binding| self.value_parameter(binding)).collect()
    }

    pub fn value_parameter(&mut self, binding: &ast::Binding) -> Parameter {
        let domain = binding.annotation.as_ref().map(|written| self.value_domain(written));
        Parameter { name: binding.name.text.clone(), domain: domain.unwrap_or(Domain::Unknown) }
    }

    fn value_domain(&mut self, written: &ast::Type) -> Domain {
        let domain = self.domain(written);
        if !domain.contains(&|part| matches!(part, Domain::Class(_))) {
            return domain;
        }
        let message = "only the parameters and results of operations, and messages, hold objects";
        let error = Diagnostic::error(written.span, message);
        self.no_domain(error.help(
            "pass what identifies the object, such as its name, and look it up with `->any(…)`",
        ))
    }

    /// The class at an association's end.
    pub(super) fn end_class(&mut self, end: &ast::Binding) -> Option<ClassId> {
        let written = end.annotation.as_ref()?;
        let element = match &written.kind {
            TypeKind::Counted { element, .. } => element,
            _ => written,
        };
        if let (TypeKind::Named(name), None) = (&element.kind, &end.value) {
            return self.class_named(name);
        }
        let help = "for example `User[1]`, `Loan[0..1]` or `Account[*]`";
        self.error(written.span, "an association's end is a class and a multiplicity", help);
        None
    }

    /// The type of an end, and the least and the most objects that it holds.
    pub(super) fn end_domain(
        &mut self,
        end: &ast::Binding,
        class: ClassId,
    ) -> (Domain, IBig, Option<IBig>) {
        let (least, most) = match end.annotation.as_ref().map(|written| &written.kind) {
            Some(TypeKind::Counted { least, most, .. }) => (least.clone(), most.clone()),
            _ => (IBig::ONE, Some(IBig::ONE)),
        };
        if most.as_ref().is_some_and(|most| *most < least || *most == IBig::ZERO) {
            let help = "write `[least..most]`, with a `most` of at least 1";
            self.error(end.name.span, "this multiplicity allows no link", help);
        }
        let element = Domain::Class(class);
        let domain = match &most {
            Some(most) if most.is_one() && least.is_one() => element,
            Some(most) if most.is_one() => Domain::Optional(element.into()),
            _ => Domain::Collection(Kind::Set, element.into()),
        };
        (domain, least, most)
    }

    /// A type between backticks, with what its name stands for.
    pub(super) fn describe(&self, domain: &Domain) -> String {
        match domain {
            Domain::Named(named) if named.predicate.is_none() => {
                format!("`{}` ({})", named.name, self.model.show_domain(&named.base))
            }
            _ => format!("`{}`", self.model.show_domain(domain)),
        }
    }
}

fn predeclared(name: &str) -> Option<Domain> {
    let named = |base, meaning| {
        Domain::Named(NamedDomain { name: name.into(), base, predicate: None, meaning }.into())
    };
    if name == BYTES {
        return Some(named(
            Domain::Collection(Kind::Sequence, predeclared("U8")?.into()),
            Meaning::Declared,
        ));
    }
    let (_, bits, is_signed) = MACHINE_INTEGERS.into_iter().find(|integer| integer.0 == name)?;
    let low = if is_signed { -(IBig::ONE << (bits - 1)) } else { IBig::ZERO };
    let high = &low + (IBig::ONE << bits) - 1u8;
    Some(named(Domain::Range(low, high), Meaning::Machine))
}

fn needs_arguments(constructor: &ast::Ident) -> Diagnostic {
    let (count, example) = match &*constructor.text {
        "Map" => ("two types", "Map(String, Integer)".to_owned()),
        other => ("one type", format!("{other}(Integer)")),
    };
    Diagnostic::error(constructor.span, format!("`{}` takes {count}", constructor.text))
        .help(format!("for example `{example}`"))
}

/// Tuples of tuples can double with each name that they get.
pub fn too_many_parts(span: Span) -> Diagnostic {
    let message = format!(
        "with the types that it names, this type has more than {} parts",
        grouped(limits::TYPE_PARTS)
    );
    Diagnostic::error(span, message)
        .help("use a collection or a class in place of types built on types")
}
