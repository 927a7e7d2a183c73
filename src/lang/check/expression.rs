//! Checks expressions: literals, `if` and `let`.

use super::domain::too_many_parts;
use super::frame::Schema;
use super::types::Type;
use super::written::{form_of, written};
use super::{Checker, TypeName, Typed, build, names};
use crate::syntax::ast::{self, BinaryOperator, UnaryOperator};
use mbtgen_core::diagnostic::{Diagnostic, listed};
use mbtgen_core::lexer::one_line;
use mbtgen_core::limits;
use mbtgen_core::model::{
    Decision, DecisionId, DecisionKind, Expr, ExprKind, Kind, LiteralId, Primitive, Value, Why,
    Wording,
};
use mbtgen_core::source::Span;

impl Checker<'_> {
    pub fn expression(&mut self, expr: &ast::Expr) -> Typed {
        use ast::ExprKind as Written;
        let span = self.frame.scope.library_call.unwrap_or(expr.span);
        if self.is_out_of_stack(span) {
            return self.poisoned(span);
        }
        let literal = |value, ty| Typed { code: build::constant(value, span), ty };
        let typed = match &expr.kind {
            Written::Boolean(value) => literal(Value::Boolean(*value), Type::Boolean),
            Written::Integer(value) => literal(Value::Integer(value.clone()), Type::Integer),
            Written::Real(value) => literal(Value::number(value.clone()), Type::Real),
            Written::String(text) => {
                if self.frame.scope.library_call.is_none() {
                    self.declared.strings.entry(text.clone()).or_insert(span);
                }
                literal(Value::String(text.clone()), Type::String)
            }
            Written::Null => literal(Value::Null, Type::Void),
            Written::Invalid => {
                let why = if span == expr.span { Why::Written } else { Why::OutOfRange };
                literal(Value::invalid(span, why), Type::Void)
            }
            Written::SelfValue | Written::Sender | Written::Result => self.keyword(expr),
            Written::EnumLiteral(owner, name) => self.enum_value([owner, name], &[], span),
            Written::Variant(owner, name, payload) => self.enum_value([owner, name], payload, span),
            Written::Group(inner) => return self.expression(inner),
            Written::Member(member) => {
                let found = self.member(member, span);
                self.note_use(member, &found);
                found
            }
            Written::AtPre(inner) => {
                self.require_post_for_pre(span);
                let inner = self.expression(inner);
                Typed { code: Expr::new(span, ExprKind::Before(inner.code.into())), ty: inner.ty }
            }
            Written::Unary(operator, operand) => self.unary(*operator, operand, span),
            Written::Binary(operator, left, right) => self.binary(*operator, left, right, span),
            Written::If { branches, otherwise } => {
                self.conditional(branches, otherwise.as_deref(), span)
            }
            Written::Let(bindings, body) => self.nested(|checker| checker.binding(bindings, body)),
            Written::Collection { kind, element, items } => {
                self.collection(kind, element.as_deref(), items, span)
            }
            Written::Map(entries) => self.map(entries, span),
            Written::Tuple(fields) => self.tuple(fields, span),
            Written::Choose(_) => self.misplaced("the system chooses", span),
            Written::Send { receiver: Some(receiver), .. }
                if self.expression(receiver).ty == Type::Integer =>
            {
                let error =
                    Diagnostic::error(span, "`^` sends a message, and a number receives none");
                self.fail(error.help("for bits, write `a.bitXor(b)`"))
            }
            Written::Send { .. } => self.misplaced("a message is sent", span),
            Written::New { .. } => self.misplaced("an object is made", span),
            Written::Type(_) => {
                self.fail(Diagnostic::error(span, "expected a value, found a type"))
            }
        };
        if typed.ty.room_after(limits::TYPE_PARTS).is_none() {
            return self.fail(too_many_parts(span));
        }
        let mut code = typed.code.at(span);
        if self.frame.scope.library_call.is_none() {
            code.written = Some(written(span, &typed.ty, form_of(expr)));
        }
        Typed { code, ty: typed.ty }
    }

    pub fn expecting(&mut self, expr: &ast::Expr, wanted: &Type) -> Expr {
        let typed = self.expression(expr);
        self.coerce(typed, wanted)
    }

    pub fn coerce(&mut self, typed: Typed, wanted: &Type) -> Expr {
        if typed.ty.conforms_to(wanted, self.model) {
            return typed.code;
        }
        let (found, expected) = (typed.ty.shown(self.model), wanted.shown(self.model));
        let error =
            Diagnostic::error(typed.code.span, format!("expected {expected}, found {found}"));
        let help = match (&typed.ty, wanted) {
            (Type::Real, Type::Integer) => {
                "divide with `div`, or round with `.floor()` or `.round()`".to_owned()
            }
            (Type::Integer | Type::Real, Type::Boolean) => {
                "compare the number with something, as in `… > 0`".to_owned()
            }
            (Type::Class(_), Type::Boolean) => "test for an object with `.isDefined()`".to_owned(),
            (Type::Integer | Type::Real | Type::Boolean, Type::String) => {
                "convert it with `.toString()`".to_owned()
            }
            (Type::String, Type::Integer) => "convert it with `.toInteger()`".to_owned(),
            (Type::String, Type::Enum(id)) => {
                format!("write a literal as `{}::name`", self.model[*id].name)
            }
            (Type::Class(a), Type::Class(b)) if self.model.is_kind_of(*b, *a) => {
                format!("cast it with `.oclAsType({})`", self.model[*b].name)
            }
            (Type::Collection(a, _), Type::Collection(b, _))
                if a != b && ![*a, *b].contains(&Kind::Map) =>
            {
                format!("convert it with `->as{}()`", b.name())
            }
            (Type::Collection(_, element), _) if element.conforms_to(wanted, self.model) => {
                "pick one element, for example with `->any(…)`".to_owned()
            }
            _ => format!("give a value of type {expected} here"),
        };
        self.fail(error.help(help)).code
    }

    pub(super) fn misplaced(&mut self, what: &str, span: Span) -> Typed {
        let error =
            Diagnostic::error(span, format!("{what} only by a post, not inside an expression"));
        self.fail(error.help(
            "join it to the rest of the post with `and`, or put it in a branch of the post's `if`",
        ))
    }

    pub(super) fn require_post_for_pre(&mut self, span: Span) {
        if !self.frame.scope.in_post {
            let help = "remove it: here there is only one state to read";
            self.error(span, "`@pre` stands only in a post", help);
        }
    }

    /// The condition of an `if` or of a post-level `implies`.
    pub(super) fn branch_condition(&mut self, condition: &ast::Expr) -> Expr {
        let code = self.deciding(|checker| checker.expecting(condition, &Type::Boolean));
        self.decision(DecisionKind::Branch, self.wording_of(condition), code)
    }

    pub fn deciding<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame.scope.in_decision, true);
        let outcome = work(self);
        self.frame.scope.in_decision = outer;
        outcome
    }

    pub fn text_of(&self, expr: &ast::Expr) -> String {
        one_line(self.sources.text(expr.ungrouped().span))
    }

    pub fn wording_of(&self, condition: &ast::Expr) -> Wording {
        let written = self.text_of(condition);
        let grouped = |part: &ast::Expr| one_line(self.sources.text(part.span));
        let denied = match &condition.ungrouped().kind {
            ast::ExprKind::Unary(UnaryOperator::Not, inner) => self.text_of(inner),
            ast::ExprKind::Binary(operator, left, right)
                if let Some(opposite) = operator.opposite() =>
            {
                format!("{} {} {}", grouped(left), opposite.spelling(), grouped(right))
            }
            ast::ExprKind::Member(_) => format!("not {written}"),
            _ => format!("not ({written})"),
        };
        Wording { written, denied }
    }

    pub fn decision(&mut self, kind: DecisionKind, wording: Wording, condition: Expr) -> Expr {
        let span = condition.span;
        if self.frame.scope.library_call.is_some() {
            return condition;
        }
        self.model.decisions.push(Decision { span, kind, wording });
        Expr::new(
            span,
            ExprKind::Decision(DecisionId(self.model.decisions.len() - 1), condition.into()),
        )
    }

    /// An operand of `and`, `or` or `implies`.
    pub(super) fn operand(&mut self, operand: &ast::Expr) -> Expr {
        let code = self.expecting(operand, &Type::Boolean);
        if self.frame.scope.in_decision && !is_connective(operand) {
            self.decision(DecisionKind::Operand, self.wording_of(operand), code)
        } else {
            code
        }
    }

    fn keyword(&mut self, expr: &ast::Expr) -> Typed {
        let span = expr.span;
        let scope = &self.frame.scope;
        let schema = self.frame.schema.as_ref();
        let typed = |kind, ty| Typed { code: Expr::new(span, kind), ty };
        let (found, message, help) = match expr.kind {
            ast::ExprKind::Sender => (
                schema
                    .and_then(|schema| schema.sender.clone())
                    .map(|ty| typed(ExprKind::Sender, ty)),
                "there is no `sender` here",
                "declare the operation with `from SomeActor`; a def takes the sender as an argument",
            ),
            ast::ExprKind::Result => (
                match schema {
                    Some(Schema { result: Some(domain), .. }) if scope.in_post => {
                        Some(typed(ExprKind::Result, Type::of(domain)))
                    }
                    _ => None,
                },
                "there is no `result` here",
                "it stands in the post of an operation that has a result type: `operation name(…) : Type`",
            ),
            _ => (scope.this.clone(), "there is no `self` here", "give a spec with `--spec`"),
        };
        self.frame.has_read_result |=
            matches!(found, Some(Typed { code: Expr { kind: ExprKind::Result, .. }, .. }));
        found.unwrap_or_else(|| self.fail(Diagnostic::error(span, message).help(help)))
    }

    pub(super) fn literal(&mut self, owner: &ast::Ident, name: &ast::Ident) -> Option<LiteralId> {
        let found = match self.declared.types.get(&owner.text).map(|entry| entry.0) {
            Some(TypeName::Enum(id)) => Some(id),
            Some(TypeName::Named(index)) => match Type::of(&self.named_domain(index, owner)) {
                Type::Enum(id) => Some(id),
                other => other.variants(),
            },
            _ => None,
        };
        let Some(id) = found else {
            let error = Diagnostic::error(owner.span, format!("there is no enum `{}`", owner.text))
                .help(format!("declare it: `enum {} {{ {}, … }}`", owner.text, name.text))
                .suggest(&owner.text, names(&self.declared.types));
            self.report_unknown(owner, error);
            return None;
        };
        if let Some(literal) = self.model.literal_named(id, &name.text) {
            return Some(literal);
        }
        let literals: Vec<&str> = self.model[id]
            .literals
            .clone()
            .map(|each| &*self.model[LiteralId(each)].name)
            .collect();
        let message = format!("`{}` has no literal `{}`", owner.text, name.text);
        let error = Diagnostic::error(name.span, message)
            .help(format!("its literals are {}", listed(&literals, "and")))
            .suggest(&name.text, literals);
        self.report(error);
        None
    }

    /// The type of a value that is one or the other.
    pub(super) fn unite(&mut self, so_far: &Type, next: &Type, span: Span) -> Type {
        match so_far.join(next, self.model) {
            Some(joined) => joined,
            None if self.frame.mixes_types => Type::Any,
            None => {
                let (expected, found) = (so_far.shown(self.model), next.shown(self.model));
                let error = Diagnostic::error(span, format!("expected {expected}, found {found}"));
                self.fail(error.help(
                    "the branches of an `if`, and the elements of a collection, have one type",
                ))
                .ty
            }
        }
    }

    fn conditional(
        &mut self,
        branches: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
        span: Span,
    ) -> Typed {
        let mut ty = Type::Void;
        let mut value = |checker: &mut Self, expr: &ast::Expr| {
            let typed = checker.expression(expr);
            ty = checker.unite(&ty, &typed.ty, typed.code.span);
            typed.code
        };
        let branches: Vec<_> = branches
            .iter()
            .map(|(condition, then)| (self.branch_condition(condition), value(self, then)))
            .collect();
        let Some(otherwise) = otherwise else {
            let error = Diagnostic::error(span, "an `if` that gives a value needs an `else`");
            return self.fail(error.help("add `else …` before `endif`"));
        };
        let last = value(self, otherwise);
        let code = branches
            .into_iter()
            .rfold(last, |rest, (condition, then)| build::conditional(condition, then, rest));
        Typed { code, ty }
    }

    /// The value of a `let` variable, an alias or a tuple's field.
    pub(super) fn bound_value(&mut self, binding: &ast::Binding) -> Typed {
        let typed = match &binding.value {
            Some(value) => self.expression(value),
            None => self.poisoned(binding.name.span),
        };
        self.as_annotated(typed, binding)
    }

    pub(super) fn as_annotated(&mut self, typed: Typed, binding: &ast::Binding) -> Typed {
        if binding.annotation.is_none() {
            return typed;
        }
        let ty = Type::of(&self.annotated(binding));
        Typed { code: self.coerce(typed, &ty), ty }
    }

    fn binding(&mut self, bindings: &[ast::Binding], body: &ast::Expr) -> Typed {
        let Some((first, rest)) = bindings.split_first() else { return self.expression(body) };
        let value = self.bound_value(first);
        let slot = self.declare_variable(&first.name, value.ty);
        let body = self.binding(rest, body);
        Typed { code: build::bind(slot, value.code, body.code), ty: body.ty }
    }

    fn collection(
        &mut self,
        kind: &ast::Ident,
        element: Option<&ast::Type>,
        items: &[(ast::Expr, Option<ast::Expr>)],
        span: Span,
    ) -> Typed {
        let kind = Kind::named(&kind.text).unwrap_or(Kind::Set);
        let declared = element.map(|element| Type::of(&self.domain(element)));
        let mut ty = declared.clone().unwrap_or(Type::Void);
        let mut parts = Vec::new();
        let has_range = items.iter().any(|item| item.1.is_some());
        for (first, last) in items {
            let part = match last {
                Some(last) => {
                    let bounds = [first, last].map(|bound| self.expecting(bound, &Type::Integer));
                    Typed {
                        code: build::apply(Primitive::Range, bounds.into(), span),
                        ty: Type::Integer,
                    }
                }
                None => self.expression(first),
            };
            let code = match &declared {
                Some(declared) => self.coerce(part, declared),
                None => {
                    ty = self.unite(&ty, &part.ty, part.code.span);
                    part.code
                }
            };
            parts.push(if has_range && last.is_none() {
                code.with(Primitive::Collection(Kind::Sequence))
            } else {
                code
            });
        }
        let code = match has_range {
            false => build::apply(Primitive::Collection(kind), parts, span),
            true => build::apply(Primitive::Collection(Kind::Sequence), parts, span)
                .with(Primitive::Flatten)
                .with(Primitive::Convert(kind)),
        };
        Typed { code, ty: Type::collection(kind, ty) }
    }

    fn map(&mut self, entries: &[(ast::Expr, ast::Expr)], span: Span) -> Typed {
        let mut keys = Type::Void;
        let mut values = Type::Void;
        let mut items = Vec::new();
        for (key, value) in entries {
            let (key, value) = (self.expression(key), self.expression(value));
            keys = self.unite(&keys, &key.ty, key.code.span);
            values = self.unite(&values, &value.ty, value.code.span);
            items.push(build::tuple(
                vec![("key".into(), key.code), ("value".into(), value.code)],
                span,
            ));
        }
        let ty = Type::collection(Kind::Map, Type::entry(keys, values));
        Typed { code: build::apply(Primitive::Collection(Kind::Map), items, span), ty }
    }

    fn tuple(&mut self, fields: &[ast::Binding], span: Span) -> Typed {
        self.require_distinct(fields.iter().map(|field| &field.name));
        let mut types = Vec::new();
        let mut values = Vec::new();
        for field in fields {
            let value = self.bound_value(field);
            types.push((field.name.text.clone(), value.ty));
            values.push((field.name.text.clone(), self.slot(), value.code));
        }
        // Fields are kept sorted by name, but they take their decisions in the order written.
        let locals = values.iter().map(|(name, slot, _)| (name.clone(), build::local(*slot, span)));
        let tuple = build::tuple(locals.collect(), span);
        let code = values
            .into_iter()
            .rfold(tuple, |body, (_, slot, value)| build::bind(slot, value, body));
        Typed { code, ty: Type::tuple(types) }
    }
}

fn is_connective(expr: &ast::Expr) -> bool {
    match &expr.ungrouped().kind {
        ast::ExprKind::Binary(
            BinaryOperator::And | BinaryOperator::Or | BinaryOperator::Implies,
            ..,
        ) => true,
        ast::ExprKind::Unary(UnaryOperator::Not, inner) => is_connective(inner),
        _ => false,
    }
}
