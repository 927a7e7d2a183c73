//! The conditions that OCL's users write for what a post sets: `not lit`, `5 = n`, `log->isEmpty()`,
//! `owner.oclIsUndefined()` and `result.oclIsNew()`.

use super::Checker;
use super::post::Target;
use super::types::Type;
use crate::syntax::ast::{self, BinaryOperator, ExprKind, UnaryOperator};
use mbtgen_core::model::{Domain, Expr, Post, Value, build};
use mbtgen_core::source::Span;

/// Whether each way through the post has an equation for `result`, or makes it anew.
pub(super) fn sets_result(post: &ast::Expr) -> bool {
    let is_result = |expr: &ast::Expr| matches!(expr.ungrouped().kind, ExprKind::Result);
    match &post.ungrouped().kind {
        ExprKind::Binary(BinaryOperator::Equal, left, _) => is_result(left),
        ExprKind::Binary(BinaryOperator::And, left, right) => {
            sets_result(left) || sets_result(right)
        }
        ExprKind::If { branches, otherwise: Some(otherwise) } => {
            branches.iter().all(|(_, then)| sets_result(then)) && sets_result(otherwise)
        }
        ExprKind::Let(_, body) => sets_result(body),
        ExprKind::Member(member) => {
            &*member.name.text == "oclIsNew" && member.source.iter().any(is_result)
        }
        _ => false,
    }
}

/// The one value of the type that passes the test.
fn described(test: &str, domain: &Domain) -> Option<Value> {
    Some(match (test, domain.bare()) {
        ("true" | "false", Domain::Boolean) => Value::Boolean(test == "true"),
        // Both `null` and an empty collection would do.
        ("isEmpty", Domain::Collection(..)) if domain.is_optional() => return None,
        ("isEmpty", Domain::Collection(kind, _)) => Value::of_distinct(*kind, []),
        ("isEmpty" | "oclIsUndefined" | "isUndefined", _) if domain.is_optional() => Value::Null,
        _ => return None,
    })
}

impl Checker<'_> {
    /// Once the system has picked something, a condition says what it may pick. A query sets nothing.
    pub(super) fn conditions_set(&self) -> bool {
        !self.follows_a_pick() && self.frame.schema.as_ref().is_some_and(|schema| !schema.is_query)
    }

    fn follows_a_pick(&self) -> bool {
        let frame = &self.frame;
        frame.choices > 0
            || !frame.picks.is_empty()
            || frame.is_result_open && frame.has_read_result
    }

    /// The type of the result, if the expression is `result` and nothing has been said of it so far.
    fn unread_result(&self, target: &ast::Expr) -> Option<Domain> {
        let is_unread = matches!(target.ungrouped().kind, ExprKind::Result)
            && !self.frame.has_read_result
            && !self.follows_a_pick();
        self.frame.schema.as_ref()?.result.clone().filter(|_| is_unread)
    }

    /// The attribute that an expression names, where asking must leave no trace if it names none.
    pub(super) fn settable(&mut self, target: &ast::Expr) -> Option<Target> {
        fn is_path(expr: &ast::Expr) -> bool {
            match &expr.ungrouped().kind {
                ExprKind::Member(member) => {
                    !member.arrow
                        && !member.at_pre
                        && member.arguments.is_none()
                        && member.source.iter().all(is_path)
                }
                other => matches!(other, ExprKind::SelfValue | ExprKind::Sender),
            }
        }
        let is_now = target.as_name().is_some_and(|name| &*name.text == "now");
        let is_of_new_result = self.frame.has_new_result
            && matches!(&target.kind, ExprKind::Member(member) if member.source.iter().any(|source| matches!(source.kind, ExprKind::Result)));
        if is_of_new_result || is_path(target) && !is_now { self.target_of(target) } else { None }
    }

    /// Whether the condition is one that sets what it describes, and has been added as such.
    pub(super) fn setter(&mut self, expr: &ast::Expr, posts: &mut Vec<Post>) -> bool {
        let span = expr.span;
        let (target, test) = match &expr.kind {
            ExprKind::Member(member)
                if let (Some(source), Some(given)) = (&member.source, &member.arguments) =>
            {
                if !given.values.is_empty() {
                    return false;
                }
                (source, &*member.name.text)
            }
            ExprKind::Member(_) | ExprKind::Result => (expr, "true"),
            ExprKind::Unary(UnaryOperator::Not, inner) => (&**inner, "false"),
            _ => return false,
        };
        if test == "oclIsNew" {
            return self.new_object(target, span, posts);
        }
        if let Some(domain) = self.unread_result(target)
            && let Some(value) = described(test, &domain)
        {
            let value =
                self.held_within(build::constant(value, span), &domain, "the result", posts);
            posts.push(Post::Return(value));
            return true;
        }
        let is_known =
            matches!(test, "true" | "false" | "isEmpty" | "oclIsUndefined" | "isUndefined");
        if !is_known || !self.conditions_set() {
            return false;
        }
        let Some(target) = self.settable(target) else { return false };
        let Some(value) = described(test, &self.model[target.attribute].domain) else {
            return false;
        };
        self.set(target, build::constant(value, span), span, posts);
        true
    }

    fn set(
        &mut self,
        Target { object, attribute }: Target,
        value: Expr,
        span: Span,
        posts: &mut Vec<Post>,
    ) {
        let object = self.held(object, false, "the object whose attribute is set", posts);
        posts.push(self.assign(object, attribute, value, Some(span)));
    }

    fn new_object(&mut self, place: &ast::Expr, span: Span, posts: &mut Vec<Post>) -> bool {
        let is_result = matches!(place.ungrouped().kind, ExprKind::Result);
        let target = if is_result { None } else { self.settable(place) };
        let ty = match &target {
            Some(target) => Type::of(&self.model[target.attribute].domain),
            None if is_result => self.expression(place).ty,
            None => return false,
        };
        let Type::Class(class) = ty else { return false };
        let name = ast::Ident { text: self.model[class].name.clone(), span };
        let object = self.creation((class, &name), None, span, posts).code;
        match target {
            Some(target) => self.set(target, object, span, posts),
            None => {
                self.frame.has_new_result = true;
                posts.push(Post::Return(object));
            }
        }
        true
    }
}
