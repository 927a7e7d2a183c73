//! Checks OCL's iterators, and lowers them to the few that the model has.

use super::types::Type;
use super::{Checker, Typed, build};
use crate::syntax::ast::{self, Binders, Member};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{Connective, Expr, IteratorKind, Kind, Primitive, Slot};
use mbtgen_core::source::Span;

pub const ITERATORS: &[&str] = &[
    "select",
    "reject",
    "collect",
    "collectNested",
    "forAll",
    "exists",
    "one",
    "any",
    "isUnique",
    "sortedBy",
    "closure",
    "iterate",
];

/// One iterator variable: the slot of the element, and the parts of a Map's entry that it names.
pub struct Loop {
    pub element: Slot,
    pub parts: Vec<(Slot, Expr)>,
}

impl Loop {
    fn around(&self, body: Expr) -> Expr {
        self.parts.iter().rfold(body, |body, (slot, part)| build::bind(*slot, part.clone(), body))
    }
}

impl Checker<'_> {
    /// `None` if the member is not an iterator.
    pub(super) fn iterator(
        &mut self,
        source: &Typed,
        member: &Member,
        span: Span,
    ) -> Option<Typed> {
        if !ITERATORS.contains(&&*member.name.text) {
            return None;
        }
        let Some((binders, body)) = self.iterator_parts(member) else {
            return Some(self.poisoned(span));
        };
        let source = Typed { code: source.code.clone().at(span), ty: source.ty.clone() };
        Some(self.nested(|checker| checker.iteration(source, &member.name, binders, body)))
    }

    pub(super) fn iterator_parts<'a>(
        &mut self,
        member: &'a Member,
    ) -> Option<(&'a Binders, &'a ast::Expr)> {
        let name = &*member.name.text;
        if let Some(ast::Arguments { binders, values }) = &member.arguments
            && let [body] = &values[..]
            && binders.accumulator.is_some() == (name == "iterate")
            && (binders.variables.len() <= 1
                || matches!(name, "forAll" | "exists" | "iterate") && binders.map_value.is_none())
            && !member.at_pre
        {
            return Some((binders, body));
        }
        let form = if name == "iterate" {
            "each; total : Integer = 0 | total + each"
        } else {
            "each | …"
        };
        let message = format!("this is not the form of `{name}`");
        self.error(member.name.span, message, format!("write `->{name}({form})`"));
        None
    }

    /// Brings the variables into scope, or an implicit one if there are none.
    pub(super) fn declare_loops(
        &mut self,
        source: &Type,
        binders: &Binders,
        span: Span,
    ) -> Vec<Loop> {
        let is_map = source.kind() == Some(Kind::Map);
        let part = |name| source.element().field(name).unwrap_or(Type::Unknown);
        let found = if is_map { part("key") } else { source.element() };
        if let Some(name) = &binders.map_value
            && !is_map
            && *source != Type::Unknown
        {
            let message = "only a Map has keys and values";
            self.error(name.span, message, "name one variable: `each | …`");
        }
        self.require_distinct(
            binders.variables.iter().map(|variable| &variable.name).chain(&binders.map_value),
        );
        if binders.variables.is_empty() {
            let element = self.slot();
            let local = build::local(element, span);
            self.frame
                .scope
                .implicit
                .push(Typed { code: if is_map { local.field("key") } else { local }, ty: found });
            return vec![Loop { element, parts: Vec::new() }];
        }
        let declare = |variable: &ast::Binding| {
            let each = Typed { code: build::local(Slot(0), variable.name.span), ty: found.clone() };
            let ty = self.as_annotated(each, variable).ty;
            let named = self.declare_variable(&variable.name, ty);
            let value =
                binders.map_value.as_ref().map(|name| self.declare_variable(name, part("value")));
            if !is_map {
                return Loop { element: named, parts: Vec::new() };
            }
            let element = self.slot();
            let field = |name| build::local(element, span).field(name);
            let parts = std::iter::once((named, field("key")))
                .chain(value.map(|slot| (slot, field("value"))));
            Loop { element, parts: parts.collect() }
        };
        binders.variables.iter().map(declare).collect()
    }

    fn iteration(
        &mut self,
        source: Typed,
        name: &ast::Ident,
        binders: &Binders,
        body: &ast::Expr,
    ) -> Typed {
        let span = source.code.span;
        let initial =
            binders.accumulator.as_ref().map(|binding| (binding, self.bound_value(binding)));
        let loops = self.declare_loops(&source.ty, binders, span);
        if let Some((binding, initial)) = initial {
            return self.fold(source, &loops, binding, initial, body);
        }
        let mut body = self.expression(body);
        let Some(kind) = source.ty.kind() else { return self.poisoned(span) };
        let element = source.ty.element();
        let first = &loops[0];
        let name = &*name.text;
        if matches!(name, "select" | "reject" | "forAll" | "exists" | "one" | "any") {
            body.code = self.coerce(body.clone(), &Type::Boolean);
        }
        if let "forAll" | "exists" = name {
            let join =
                IteratorKind::Join(if name == "forAll" { Connective::And } else { Connective::Or });
            let code = self.over_each(source.code, &loops, |_| join.clone(), body.code);
            return Typed { code, ty: Type::Boolean };
        }
        body.code = first.around(body.code);
        let select = |test| source.code.clone().iterate(IteratorKind::Select, first.element, test);
        let (code, ty) = match name {
            "select" => (select(body.code), source.ty.clone()),
            "reject" => (select(body.code.negated()), source.ty.clone()),
            "one" => {
                let one = build::constant(mbtgen_core::model::Value::integer(1), span);
                (select(body.code).with(Primitive::Size).equals(one), Type::Boolean)
            }
            "any" if kind == Kind::Map => (
                select(body.code).with(Primitive::First).field("key"),
                element.field("key").unwrap_or(Type::Unknown),
            ),
            "any" => (select(body.code).with(Primitive::First), element),
            "collect" | "collectNested" => {
                return self.collect(source, first.element, body, name == "collect");
            }
            "isUnique" => {
                let slot = self.slot();
                let all = source.code.iterate(
                    IteratorKind::Collect(Kind::Sequence),
                    first.element,
                    body.code,
                );
                let distinct = build::local(slot, span)
                    .with(Primitive::Convert(Kind::Set))
                    .with(Primitive::Size);
                (
                    build::bind(
                        slot,
                        all,
                        distinct.equals(build::local(slot, span).with(Primitive::Size)),
                    ),
                    Type::Boolean,
                )
            }
            _ if kind == Kind::Map => {
                let error = Diagnostic::error(span, format!("a Map has no `{name}`"));
                return self.fail(error.help("apply it to the Map's `->keys()`"));
            }
            "sortedBy" => {
                let wanted = if body.ty == Type::String { Type::String } else { Type::Real };
                let code = source.code.iterate(
                    IteratorKind::SortedBy,
                    first.element,
                    self.coerce(body, &wanted),
                );
                (
                    code,
                    Type::collection(
                        if kind.is_unique() { Kind::OrderedSet } else { Kind::Sequence },
                        element,
                    ),
                )
            }
            _ => {
                let next = self.as_collection(body, span);
                let reached = self.unite(&element, &next.ty.element(), next.code.span);
                let code = source.code.iterate(IteratorKind::Closure, first.element, next.code);
                (
                    code,
                    Type::collection(
                        if kind.is_ordered() { Kind::OrderedSet } else { Kind::Set },
                        reached,
                    ),
                )
            }
        };
        Typed { code, ty }
    }

    /// Nests one iteration for each variable, over a source that is evaluated once.
    fn over_each(
        &mut self,
        source: Expr,
        loops: &[Loop],
        mut iterator: impl FnMut(usize) -> IteratorKind,
        body: Expr,
    ) -> Expr {
        if let [only] = loops {
            return source.iterate(iterator(0), only.element, only.around(body));
        }
        let slot = self.slot();
        let span = source.span;
        let nested = loops.iter().enumerate().rfold(body, |body, (depth, each)| {
            build::local(slot, span).iterate(iterator(depth), each.element, each.around(body))
        });
        build::bind(slot, source, nested)
    }

    fn fold(
        &mut self,
        source: Typed,
        loops: &[Loop],
        binding: &ast::Binding,
        initial: Typed,
        body: &ast::Expr,
    ) -> Typed {
        let accumulator = self.declare_variable(&binding.name, initial.ty.clone());
        let body = self.expression(body);
        let (body, ty) = match initial.ty.join(&body.ty, self.model) {
            Some(joined) if binding.annotation.is_none() => (body.code, joined),
            _ => (self.coerce(body, &initial.ty), initial.ty),
        };
        let iterator = |depth| IteratorKind::Fold {
            accumulator,
            initial: if depth == 0 {
                initial.code.clone()
            } else {
                build::local(accumulator, initial.code.span)
            },
        };
        Typed { code: self.over_each(source.code, loops, iterator, body), ty }
    }

    pub(super) fn collect(
        &mut self,
        source: Typed,
        element: Slot,
        body: Typed,
        flattens: bool,
    ) -> Typed {
        let kind = source.ty.kind().map_or(Kind::Bag, Kind::collected);
        let code = source.code.iterate(IteratorKind::Collect(kind), element, body.code);
        let collected = Typed { code, ty: Type::collection(kind, body.ty) };
        if flattens { self.flatten(collected) } else { collected }
    }

    /// Opens nested collections to any depth. A Map stays whole.
    pub(super) fn flatten(&mut self, source: Typed) -> Typed {
        let (Some(kind), Some(inner)) = (source.ty.kind(), source.ty.element().kind()) else {
            return source;
        };
        if inner == Kind::Map {
            return source;
        }
        let slot = self.slot();
        let present = build::local(slot, source.code.span).with(Primitive::OrEmpty(inner));
        let parts = source.code.iterate(IteratorKind::Collect(Kind::Sequence), slot, present);
        let code = parts.with(Primitive::Flatten).with(Primitive::Convert(kind));
        self.flatten(Typed { code, ty: Type::collection(kind, source.ty.element().element()) })
    }
}
