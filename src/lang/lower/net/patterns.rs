//! Matches tokens and arguments. A name that means nothing yet is a variable, which the match binds.

use super::demand::{Action, Arc};
use super::place_named;
use super::way::{Expander, Way};
use crate::check::frame::Variable;
use crate::check::types::Type;
use crate::check::{Checker, Typed};
use crate::code;
use crate::syntax::ast;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::lexer::one_line;
use mbtgen_core::model::{
    ArcKind, AttributeId, DecisionKind, Expr, ExprKind, Kind, Parameter, Primitive, Slot, Time,
    Wording, build,
};
use mbtgen_core::source::Span;

const ANY: &str = "_";

/// What a pattern asks of a token.
#[derive(Default)]
struct Match {
    bindings: Vec<(Slot, Expr)>,
    conditions: Vec<Expr>,
}

impl<'a> Expander<'a, '_> {
    /// Checks an expression where the way has come to.
    pub fn checked(
        &mut self,
        way: &mut Way<'a>,
        work: impl FnOnce(&mut Checker) -> Typed,
    ) -> Typed {
        let typed = self.checker.in_scope(way.scope(), work);
        let mut parts = Vec::new();
        typed.code.walk(&mut |part| parts.push(part));
        for part in parts {
            self.note_read(part);
            match part.kind {
                ExprKind::Result => {
                    let message = "there is no `result` before the methods fire";
                    self.checker.error(part.span, message, "set it in a `post`");
                }
                ExprKind::Local(slot)
                    if let Some(at) = way.unbound.iter().position(|(open, _)| *open == slot) =>
                {
                    let (_, argument) = way.unbound.remove(at);
                    self.report_unbound(way, &argument, (part.span, "this reads it".to_owned()));
                }
                ExprKind::Attribute(_, place, Time::Current) if way.has_changed(place) => {
                    let name = &self.checker.model[place].name;
                    let message = format!(
                        "this reads `{name}` as it was before the operation, and an earlier part may change it"
                    );
                    let help = format!(
                        "use `test:` to see the change, or write `{name}@pre` if the old tokens are meant"
                    );
                    self.checker.report(Diagnostic::warning(part.span, message).help(help));
                }
                _ => {}
            }
        }
        typed
    }

    pub fn note_read(&mut self, code: &Expr) {
        if let ExprKind::Local(slot) = code.kind {
            for (_, span) in self.names.iter().filter(|(named, _)| *named == slot) {
                self.usage.bound.entry(*span).and_modify(|(_, is_read)| *is_read = true);
            }
        }
    }

    pub fn report_unbound(
        &mut self,
        way: &Way<'a>,
        argument: &ast::Ident,
        (span, reason): (Span, String),
    ) {
        let known = self.checker.frame.scope.variables.iter().cloned().chain(way.scope().variables);
        let known = Vec::from_iter(
            known.map(|variable| variable.name).filter(|name| *name != argument.text),
        );
        let error =
            Diagnostic::error(argument.span, format!("`{}` has no value here", argument.text))
                .related(span, reason)
                .help("pass a value, or let the method `take` or `test` a token that gives it one")
                .suggest(&argument.text, known.iter().map(|name| &**name));
        self.checker.report_unknown(argument, error);
    }

    /// The name, if the expression is one that means nothing yet.
    fn new_name<'e>(&mut self, way: &Way<'a>, expr: &'e ast::Expr) -> Option<&'e ast::Ident> {
        let (name, ast::ExprKind::Member(member)) = (expr.as_name()?, &expr.kind) else {
            return None;
        };
        let is_known = &*name.text == "now"
            || self.checker.declared.has_callable(&name.text)
            || self
                .checker
                .in_scope(way.scope(), |checker| checker.value_named(member, expr.span))
                .is_some();
        (!is_known).then_some(name)
    }

    /// The variable that the expression names, if that waits for its value.
    fn waiting(&self, way: &Way<'a>, expr: &ast::Expr) -> Option<Variable> {
        let name = &expr.as_name()?.text;
        let variable =
            way.scope().variables.into_iter().rfind(|variable| variable.name == *name)?;
        way.unbound.iter().any(|(slot, _)| *slot == variable.slot).then_some(variable)
    }

    fn new_variable(&mut self, way: &mut Way<'a>, name: &ast::Ident, ty: Type) -> Slot {
        let slot = self.checker.slot();
        if &*name.text != ANY {
            way.declare(Variable::written(name, slot, ty));
            self.usage.bound.entry(name.span).or_insert((name.text.clone(), false));
            self.names.push((slot, name.span));
        }
        slot
    }

    pub fn give_up_on(&mut self, way: &mut Way<'a>, pattern: &ast::Expr) {
        if let Some(name) = self.new_name(way, pattern) {
            self.new_variable(way, name, Type::Unknown);
        } else if let Some(variable) = self.waiting(way, pattern) {
            way.unbound.retain(|(slot, _)| *slot != variable.slot);
        }
        fields(pattern).for_each(|(_, inner)| self.give_up_on(way, inner));
    }

    /// The slot of a parameter. An argument without a value shares it, and so gets the parameter's.
    pub fn argument(
        &mut self,
        way: &mut Way<'a>,
        parameter: &Parameter,
        argument: &ast::Expr,
    ) -> Slot {
        let ty = Type::of(&parameter.domain);
        if let Some(name) = self.new_name(way, argument) {
            let slot = self.new_variable(way, name, ty);
            way.unbound.push((slot, name.clone()));
            return slot;
        }
        if let Some(variable) = self.waiting(way, argument) {
            self.checker.coerce(
                Typed { code: build::local(variable.slot, argument.span), ty },
                &variable.ty,
            );
            return variable.slot;
        }
        let value = self.checked(way, |checker| Typed {
            code: checker.expecting(argument, &ty),
            ty: ty.clone(),
        });
        let slot = self.checker.slot();
        way.rows.bind(slot, value.code);
        slot
    }

    /// Gives the decision that the token is there. A put needs none.
    pub fn arc(&mut self, way: &mut Way<'a>, written: &ast::TokenArc) -> Option<Expr> {
        let span = written.span;
        let this = way.scope().this?;
        let Type::Class(class) = this.ty else { return None };
        let Some(place) = place_named(self.checker, class, &written.place) else {
            self.give_up_on(way, &written.token);
            return None;
        };
        if written.kind != ArcKind::Test {
            self.checker.forbid_in_query("moves a token", span);
        }
        let slot = self.checker.slot();
        let ty = Type::of(&self.checker.model[place].domain).element();
        let object = this.code.at(span);
        let token = build::local(slot, written.token.span);
        let arc = Arc { kind: written.kind, place, object, token: token.clone(), span };
        let mut found = Match::default();
        let mut candidates = None;
        if written.kind != ArcKind::Put && self.is_open(way, &written.token) {
            self.matching(way, &written.token, Typed { code: token, ty }, &mut found);
            let stored = arc.object.clone().read(place).with(Primitive::Retag(Kind::Sequence));
            let put = way.arcs_on(place).into_iter().filter(|earlier| earlier.kind == ArcKind::Put);
            let all =
                put.fold(stored, |all, arc| all.followed_by(arc.token.clone(), Kind::Sequence));
            candidates = Some(all.with(Primitive::Convert(Kind::Set)));
        } else {
            let value = self.token(way, &written.token, place);
            way.rows.bind(slot, value);
        }
        let is_first = way.arcs_on(place).is_empty();
        way.note(Action::Arc(arc.clone()));
        if written.kind == ArcKind::Put {
            return None;
        }
        if candidates.is_none() || !is_first {
            found.conditions.push(way.suffices(&arc, &mut self.checker.frame));
        }
        let condition = build::all(found.conditions).unwrap_or(code::boolean(true, span));
        let holds = self.filter(way, candidates.map(|all| (slot, all, found.bindings)), condition);
        let token = one_line(self.checker.sources.text(span));
        let [written, denied] = ["a", "no"].map(|word| format!("there is {word} token {token}"));
        let wording = Wording { written, denied };
        Some(self.checker.decision(DecisionKind::Guard, wording, holds.at(span)))
    }

    fn token(&mut self, way: &mut Way<'a>, written: &ast::Expr, place: AttributeId) -> Expr {
        let value = self.checked(way, |checker| checker.expression(written));
        let model = &self.checker.model;
        let place = &self.checker.model[place];
        let wanted = Type::of(&place.domain).element();
        if !value.ty.conforms_to(&wanted, model) {
            let [wanted, found] = [&wanted, &value.ty].map(|ty| ty.shown(model));
            let message =
                format!("the place `{}` holds {wanted}, and this token is {found}", place.name);
            let error =
                Diagnostic::error(written.span, message).related(place.span, "declared here");
            self.checker.report(error.help(format!("give a value of type {wanted}")));
        }
        value.code
    }

    /// A tuple may leave fields out.
    fn is_open(&mut self, way: &Way<'a>, pattern: &ast::Expr) -> bool {
        self.new_name(way, pattern).is_some()
            || self.waiting(way, pattern).is_some()
            || fields(pattern).next().is_some()
    }

    fn matching(
        &mut self,
        way: &mut Way<'a>,
        pattern: &ast::Expr,
        value: Typed,
        found: &mut Match,
    ) {
        let value = Typed { code: value.code.at(pattern.span), ty: value.ty };
        if let Some(name) = self.new_name(way, pattern) {
            found.bindings.push((self.new_variable(way, name, value.ty), value.code));
        } else if let Some(variable) = self.waiting(way, pattern) {
            way.unbound.retain(|(slot, _)| *slot != variable.slot);
            found.bindings.push((variable.slot, self.checker.coerce(value, &variable.ty)));
        } else if self.is_open(way, pattern) {
            self.checker.require_distinct(fields(pattern).map(|(name, _)| name));
            found.conditions.push(value.code.clone().defined());
            for (name, inner) in fields(pattern) {
                let field = match value.ty.field(&name.text) {
                    Some(ty) => Typed { code: field_or_null(&value.code, name), ty },
                    None => {
                        let shown = value.ty.shown(self.checker.model);
                        let message = format!("{shown} has no field `{}`", name.text);
                        let error = Diagnostic::error(name.span, message);
                        self.checker.fail(error.help("match the fields of the place's type"))
                    }
                };
                self.matching(way, inner, field, found);
            }
        } else {
            let wanted = self.checked(way, |checker| Typed {
                code: checker.expecting(pattern, &value.ty),
                ty: Type::Unknown,
            });
            found.conditions.push(value.code.equals(wanted.code));
        }
    }
}

/// A `null` token matches no tuple, and is no fault.
fn field_or_null(tuple: &Expr, name: &ast::Ident) -> Expr {
    let null = code::null(tuple.span);
    build::conditional(tuple.clone().defined(), tuple.clone().field(&name.text), null)
}

fn fields(pattern: &ast::Expr) -> impl Iterator<Item = (&ast::Ident, &ast::Expr)> {
    let all = if let ast::ExprKind::Tuple(all) = &pattern.kind { &all[..] } else { &[] };
    all.iter().filter_map(|field| Some((&field.name, field.value.as_ref()?)))
}
