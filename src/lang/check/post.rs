//! Reads an expression as a post: left to right, with equations that set.

use std::rc::Rc;

use super::frame::{Scope, Variable};
use super::types::Type;
use super::written::{operand, written};
use super::{Callable, Checker, Typed, build};
use crate::lower::statechart;
use crate::syntax::ast::{self, BinaryOperator, Member, UnaryOperator};
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::{
    AttributeId, Domain, Expr, ExprKind, FaultSite, Form, Gate, IteratorKind, Kind, Parameter,
    Post, Primitive, SYSTEM_CLASS, Send, StatementKind, Time,
};
use mbtgen_core::source::Span;

/// An attribute of one object, as the left side of an equation.
pub(super) struct Target {
    pub object: Expr,
    pub attribute: AttributeId,
}

/// What one conjunct of a post turned out to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    BooleanEquation,
    Condition,
    Other,
}

impl Checker<'_> {
    pub fn post(&mut self, expr: &ast::Expr) -> Post {
        let mut posts = Vec::new();
        let mut previous: Option<(&ast::Expr, Reading)> = None;
        for conjunct in expr.chained_by(BinaryOperator::And) {
            let mut parts = Vec::new();
            let reading = self.conjunct(conjunct, &mut parts);
            if is_statement(conjunct) {
                parts = vec![statement_kind(conjunct).at(conjunct.span, Post::Sequence(parts))];
            }
            posts.append(&mut parts);
            let is_bare =
                reading == Reading::Condition && !matches!(conjunct.kind, ast::ExprKind::Group(_));
            if is_bare && let Some((equation, Reading::BooleanEquation)) = previous {
                self.report_loose_equation(equation, "and", conjunct);
            }
            previous = Some((conjunct, reading));
        }
        Post::Sequence(posts)
    }

    fn report_loose_equation(
        &mut self,
        equation: &ast::Expr,
        operator: &str,
        condition: &ast::Expr,
    ) {
        let ast::ExprKind::Binary(_, target, value) = &equation.kind else { return };
        let [target, value, rest] = [target, value, condition].map(|part| self.text_of(part));
        let message = format!(
            "`=` binds tighter than `{operator}`, so this sets `{target}` to `{value}` alone"
        );
        let help = format!("add parentheses: `{target} = ({value} {operator} {rest})`");
        self.error(equation.span.to(condition.span), message, help);
    }

    fn conjunct(&mut self, expr: &ast::Expr, posts: &mut Vec<Post>) -> Reading {
        use ast::ExprKind as Written;
        let span = expr.span;
        match &expr.kind {
            Written::Boolean(true) => {}
            Written::Group(inner) => posts.push(self.post(inner)),
            Written::Binary(BinaryOperator::Equal, target, value) => {
                return self.equation(expr, target, value, posts);
            }
            Written::Binary(
                operator @ (BinaryOperator::AddTo | BinaryOperator::TakeFrom),
                target,
                amount,
            ) => {
                self.increment(*operator, target, amount, span, posts);
            }
            Written::Binary(BinaryOperator::Implies, condition, then) => {
                self.require_parentheses(condition, then);
                posts.push(self.branches(&[((**condition).clone(), (**then).clone())], None));
            }
            Written::Binary(BinaryOperator::Or, left, right) if self.acts(expr) => {
                self.alternatives(left, right, posts)
            }
            Written::Choose(choice) => self.choice(choice, posts),
            Written::If { branches, otherwise } => {
                posts.push(self.branches(branches, otherwise.as_deref()))
            }
            Written::Let(bindings, body) => self.nested(|checker| {
                for binding in bindings {
                    let Some(value) = &binding.value else { continue };
                    let value = checker.value_or_new(value, posts);
                    let value = checker.as_annotated(value, binding);
                    let slot = checker.declare_variable(&binding.name, value.ty);
                    posts.push(Post::Let(slot, value.code));
                }
                posts.push(checker.post(body));
            }),
            Written::Send { receiver, message, arguments }
                if self.charts.has_event(&message.text) =>
            {
                statechart::raise(self, receiver.as_deref(), message, arguments, posts)
            }

            Written::Send { receiver, message, arguments } => {
                self.send(receiver.as_deref(), message, arguments, span, posts)
            }
            Written::New { .. } => _ = self.value_or_new(expr, posts),
            Written::Unary(UnaryOperator::Delete, object) => self.deletion(object, span, posts),
            Written::Member(member) => return self.member_post(expr, member, posts),
            _ => return self.condition(expr, posts),
        }
        Reading::Other
    }

    fn condition(&mut self, expr: &ast::Expr, posts: &mut Vec<Post>) -> Reading {
        let failures = self.diagnostics.failures;
        if self.setter(expr, posts) {
            // After `ok = a and`, it is as likely to be meant as a part of the value.
            return Reading::Condition;
        } else if self.diagnostics.failures > failures {
            return Reading::Other;
        }
        let condition = self.expecting(expr, &Type::Boolean);
        let help = "only an equation sets something: write `name = value`. \
                    A value that the system picks is written with `choose`";
        let message = "this condition can be false, which leaves the post no outcome";
        // Among choices, a false condition only drops that choice.
        let unmet = (self.frame.choices == 0).then_some(FaultSite::new(expr.span, message, help));
        posts.push(Post::Condition(gate(condition, "this condition"), unmet));
        if self.diagnostics.failures > failures { Reading::Other } else { Reading::Condition }
    }

    /// Whether the expression, read as a post, could change or send something.
    fn acts(&self, expr: &ast::Expr) -> bool {
        use ast::ExprKind as Written;
        match &expr.ungrouped().kind {
            Written::Binary(BinaryOperator::And | BinaryOperator::Or, left, right) => {
                self.acts(left) || self.acts(right)
            }
            Written::Binary(BinaryOperator::Implies, _, then) => self.acts(then),
            Written::Binary(BinaryOperator::Equal, target, _) => match &target.ungrouped().kind {
                Written::Member(member) if member.source.is_none() => {
                    let variables = &self.frame.scope.variables;
                    !member.at_pre && !variables.iter().any(|each| each.name == member.name.text)
                }
                Written::Member(member) => {
                    !member.at_pre && !member.arrow && member.arguments.is_none()
                }
                other => matches!(other, Written::Result),
            },
            Written::Member(member) => {
                matches!(
                    self.declared.callables.get(&member.name.text),
                    Some((Callable::Effect(_), _))
                ) || member.arrow
                    && matches!(&*member.name.text, "includes" | "excludes" | "forAll")
            }
            Written::Binary(operator, ..) => {
                matches!(operator, BinaryOperator::AddTo | BinaryOperator::TakeFrom)
            }
            Written::Unary(operator, _) => *operator == UnaryOperator::Delete,
            other => matches!(
                other,
                Written::Send { .. }
                    | Written::New { .. }
                    | Written::If { .. }
                    | Written::Let(..)
                    | Written::Choose(_)
            ),
        }
    }

    fn alternatives(&mut self, left: &ast::Expr, right: &ast::Expr, posts: &mut Vec<Post>) {
        let last = left.chained_by(BinaryOperator::Or).pop().unwrap_or(left);
        let equation = last.chained_by(BinaryOperator::And).pop().unwrap_or(last);
        let is_bare = !self.acts(right) && !matches!(right.kind, ast::ExprKind::Group(_));
        if is_bare
            && matches!(equation.kind, ast::ExprKind::Binary(BinaryOperator::Equal, ..))
            && self.conjunct(equation, &mut Vec::new()) == Reading::BooleanEquation
        {
            return self.report_loose_equation(equation, "or", right);
        }
        self.either(left, right, posts);
    }

    fn require_parentheses(&mut self, condition: &ast::Expr, then: &ast::Expr) {
        let ast::ExprKind::Binary(
            operator @ (BinaryOperator::And | BinaryOperator::Implies),
            first,
            last,
        ) = &condition.kind
        else {
            return;
        };
        let [whole, first, last, then] =
            [condition, first, last, then].map(|part| self.text_of(part));
        let operator = operator.spelling();
        let message =
            format!("all of this `{operator}` is the condition of the `implies` after it");
        let help = format!(
            "add parentheses: `({whole}) implies {then}` if that is meant, or else `{first} {operator} ({last} implies {then})`"
        );
        self.error(condition.span, message, help);
    }

    fn branches(
        &mut self,
        branches: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
    ) -> Post {
        let Some(((condition, then), rest)) = branches.split_first() else {
            return otherwise.map_or(Post::NOTHING, |otherwise| self.post(otherwise));
        };
        let mut posts = Vec::new();
        let condition = self.branch_condition(condition);
        let condition = self.held(condition, false, "this condition", &mut posts);
        let then = self.post(then);
        posts.push(Post::If(condition, then.into(), self.branches(rest, otherwise).into()));
        Post::Sequence(posts)
    }

    /// The attribute that an expression names, if it names one in the current state.
    pub(super) fn target_of(&mut self, target: &ast::Expr) -> Option<Target> {
        let ast::ExprKind::Member(member) = &target.ungrouped().kind else { return None };
        if member.arrow || member.arguments.is_some() {
            return None;
        }
        match self.expression(target).code.kind {
            ExprKind::Attribute(_, attribute, _) if Some(attribute) == self.model.clock.now => {
                let help = "to keep the time, write `attribute = now`";
                self.error(target.span, "only `elapse` moves `now`", help);
                None
            }
            ExprKind::Attribute(object, attribute, Time::Current) => {
                Some(Target { object: *object, attribute })
            }
            _ => None,
        }
    }

    fn equation(
        &mut self,
        whole: &ast::Expr,
        target: &ast::Expr,
        value: &ast::Expr,
        posts: &mut Vec<Post>,
    ) -> Reading {
        let failures = self.diagnostics.failures;
        let domain = if let ast::ExprKind::Result = target.ungrouped().kind {
            self.expression(target);
            let schema = self.frame.schema.as_ref();
            let domain = schema.and_then(|schema| schema.result.clone()).unwrap_or(Domain::Unknown);
            self.set_result(value, &domain, posts);
            domain
        } else if let Some(Target { object, attribute }) = self.target_of(target) {
            self.forbid_in_query("sets an attribute", whole.span);
            let object = self.held(object, false, "the object whose attribute is set", posts);
            let value = self.value_or_new(value, posts);
            let value = self.value_for(attribute, value, posts);
            posts.push(self.assign(object, attribute, value, Some(whole.span)));
            self.model[attribute].domain.clone()
        } else if self.diagnostics.failures > failures {
            self.value_or_new(value, posts);
            Domain::Unknown
        } else if self.conditions_set()
            && !self.is_about_result(target)
            && self.settable(value).is_some()
        {
            return self.equation(whole, value, target, posts);
        } else {
            // Trying the other side may have reported an error too.
            if self.diagnostics.failures == failures {
                return self.comparison(whole, target, value, posts);
            }
            Domain::Unknown
        };
        if *domain.bare() == Domain::Boolean { Reading::BooleanEquation } else { Reading::Other }
    }

    /// Then an equation may describe a result that the system picks. A chain of `=` is a slip.
    fn is_about_result(&self, expr: &ast::Expr) -> bool {
        let tokens = mbtgen_core::lexer::tokens(expr.span.file, self.sources.text(expr.span));
        tokens.iter().any(|(token, _)| *token == mbtgen_core::lexer::Token::Fixed("result"))
            || matches!(expr.kind, ast::ExprKind::Binary(BinaryOperator::Equal, ..))
    }

    pub(super) fn set_result(&mut self, value: &ast::Expr, domain: &Domain, posts: &mut Vec<Post>) {
        let value = self.value_or_new(value, posts);
        let value = self.coerce(value, &Type::of(domain));
        let value = self.held_within(value, domain, "the result", posts);
        posts.push(Post::Return(value));
    }

    /// An `=` whose left side is nothing that can be set.
    fn comparison(
        &mut self,
        whole: &ast::Expr,
        target: &ast::Expr,
        value: &ast::Expr,
        posts: &mut Vec<Post>,
    ) -> Reading {
        if let ast::ExprKind::Binary(BinaryOperator::Equal, inner, first) = &target.kind {
            let [inner, first, second] = [inner, first, value].map(|part| self.text_of(part));
            let help = format!("add parentheses: `{inner} = ({first} = {second})`");
            self.error(whole.span, "`=` groups to the left, so this sets nothing", help);
            return Reading::Other;
        }
        if let Some(name) = target.as_name() {
            let message = format!(
                "`{}` is not an attribute here, so this is a condition and sets nothing",
                name.text
            );
            let help = match self.model.attribute_named(SYSTEM_CLASS, &name.text) {
                Some(_) => format!("for the system's attribute, write `self.{} = …`", name.text),
                None => "put what is set on the left, or move the condition to `pre`".to_owned(),
            };
            self.report(Diagnostic::warning(name.span, message).help(help));
        }
        self.condition(whole, posts)
    }

    fn increment(
        &mut self,
        operator: BinaryOperator,
        target: &ast::Expr,
        amount: &ast::Expr,
        span: Span,
        posts: &mut Vec<Post>,
    ) {
        self.forbid_in_query("sets an attribute", span);
        let failures = self.diagnostics.failures;
        let found = self
            .target_of(target)
            .filter(|found| Type::of(&self.model[found.attribute].domain).is_number());
        let Some(Target { object, attribute }) = found else {
            if self.diagnostics.failures == failures {
                let message =
                    format!("`{}` needs an attribute that is a number", operator.spelling());
                let help =
                    "write it without `@pre`; a collection grows by `attribute->includes(…)`";
                self.error(target.span, message, help);
            }
            return;
        };
        let ty = Type::of(&self.model[attribute].domain);
        let object = self.held(object, false, "the object whose attribute is set", posts);
        let primitive =
            if operator == BinaryOperator::AddTo { Primitive::Add } else { Primitive::Subtract };
        let mut old = object.clone().read(attribute);
        old.written = Some(written(target.ungrouped().span, &ty, Form::Other));
        let mut code = old.against(primitive, self.expecting(amount, &ty)).at(span);
        let form = Form::Binary(operator.spelling(), [operand(target), operand(amount)]);
        code.written = Some(written(span, &ty, form));
        let value = self.value_for(attribute, Typed { code, ty }, posts);
        posts.push(self.assign(object, attribute, value, None));
    }

    fn member_post(&mut self, expr: &ast::Expr, member: &Member, posts: &mut Vec<Post>) -> Reading {
        let name = &*member.name.text;
        match (&member.source, self.declared.callables.get(name)) {
            (None, Some((Callable::Effect(effect), _))) => {
                self.effect(&effect.clone(), member, expr.span, posts)
            }
            (Some(source), _) if member.arrow && name == "forAll" => {
                self.nested(|checker| checker.for_all(source, member, posts))
            }
            (Some(source), _) if member.arrow && matches!(name, "includes" | "excludes") => {
                let kind = |checker: &Self, found: &Target| {
                    Type::of(&checker.model[found.attribute].domain).kind()
                };
                let found =
                    self.target_of(source).and_then(|found| Some((kind(self, &found)?, found)));
                match (found, self.plain_arguments(member)) {
                    (Some((kind, found)), [item]) if kind != Kind::Map => {
                        self.membership(found, kind, item, name == "includes", posts);
                    }
                    _ => return self.condition(expr, posts),
                }
            }
            _ => return self.condition(expr, posts),
        }
        Reading::Other
    }

    fn membership(
        &mut self,
        target: Target,
        kind: Kind,
        item: &ast::Expr,
        adds: bool,
        posts: &mut Vec<Post>,
    ) {
        let span = item.span;
        let attribute = target.attribute;
        self.forbid_in_query("changes a collection", span);
        let domain = self.model[attribute].domain.clone();
        let element =
            domain.bare().parts().first().map_or(Domain::Unknown, |element| (*element).clone());
        let object = self.held(target.object, false, "the object whose attribute is set", posts);
        let item = self.value_or_new(item, posts);
        let item = self.coerce(item, &Type::of(&element));
        let item = self.held(item, element.is_optional() || !adds, "this element", posts);
        let old = object.clone().read(attribute).with(Primitive::OrEmpty(kind));
        let each = self.slot();
        let slot = self.slot();
        let new = if adds {
            let missing = old.clone().holds(each, item.clone()).negated();
            let added = item.with(Primitive::Collection(Kind::Sequence));
            let added = added.iterate(IteratorKind::Select, self.slot(), missing);
            old.against(Primitive::Join, added).with(Primitive::Retag(kind))
        } else {
            old.without(each, item)
        };
        posts.push(Post::Let(slot, new));
        posts.push(self.assign(object, attribute, build::local(slot, span), None));
    }

    fn for_all(&mut self, source: &ast::Expr, member: &Member, posts: &mut Vec<Post>) {
        let span = source.span;
        let source = self.expression(source);
        let source = self.as_collection(source, span);
        let Some((binders, body)) = self.iterator_parts(member) else { return };
        let items = self.held(source.code, false, "this collection", posts);
        let loops = self.declare_loops(&source.ty, binders, span);
        self.frame.loops.extend(loops.iter().map(|_| Default::default()));
        let all = loops.into_iter().rfold(self.post(body), |body, each| {
            let parts = each.parts.into_iter().map(|(slot, part)| Post::Let(slot, part));
            let body = Post::Sequence(parts.chain([body]).collect());
            self.repeated(each.element, (&items, source.ty.kind()), body)
        });
        let is_ordered = source.ty.kind().is_some_and(Kind::is_ordered);
        posts.push(if is_ordered { all } else { self.showing_at_most_one_new(all, span) });
    }

    fn send(
        &mut self,
        receiver: Option<&ast::Expr>,
        name: &ast::Ident,
        arguments: &[ast::Expr],
        span: Span,
        posts: &mut Vec<Post>,
    ) {
        let receiver = receiver.map(|receiver| {
            let typed = self.expression(receiver);
            if !matches!(typed.ty, Type::Class(class) if self.model[class].is_actor) && typed.ty != Type::Unknown {
                let message = format!("only an actor receives messages, and this is {}", typed.ty.shown(self.model));
                let help = format!("write `^{}(…)` to send it to no one in particular; an `and` may be missing before the `^`", name.text);
                self.error(receiver.span, message, help);
            }
            self.held(typed.code, false, "the receiver", posts)
        });
        let Some(message) = self.message_named(name) else { return };
        if let Some((listed, clause)) =
            self.frame.schema.as_ref().and_then(|schema| schema.messages.as_ref())
            && !listed.contains(&message)
        {
            let message = format!("`{}` is not among the operation's `messages`", name.text);
            let error = Diagnostic::error(name.span, message);
            self.report(error.related(*clause, "in this operation").help("add it to the list"));
        }
        let parameters = self.declared.message_parameters[message.0].clone();
        let arguments = self.sent_arguments(name, &parameters, arguments, posts);
        let outer = self.model[message].parameters.clone();
        let arguments = arguments.into_iter().zip(&outer);
        let arguments =
            arguments.map(|(value, outer)| self.hand_out(value, &outer.domain, posts)).collect();
        posts.push(Post::Send(Send { receiver, message, arguments, span }));
    }

    /// Those of a message or a reason.
    pub(super) fn sent_arguments(
        &mut self,
        name: &ast::Ident,
        parameters: &[Parameter],
        arguments: &[ast::Expr],
        posts: &mut Vec<Post>,
    ) -> Vec<Expr> {
        self.require_arguments(name, parameters, arguments.len());
        let arguments = arguments.iter().zip(parameters).map(|(argument, parameter)| {
            let value = self.expecting(argument, &Type::of(&parameter.domain));
            let subject = format!("`{}` of `{}`", parameter.name, name.text);
            self.held_within(value, &parameter.domain, &subject, posts)
        });
        arguments.collect()
    }

    fn effect(
        &mut self,
        effect: &Rc<ast::Definition>,
        member: &Member,
        span: Span,
        posts: &mut Vec<Post>,
    ) {
        let name = &effect.name.text;
        self.declared.used_effects.insert(name.clone());
        self.frame.expansions += 1;
        if self.frame.effects.contains(name) {
            let help = "an effect does not recurse: repeat it with `->forAll(…)`";
            return self.error(span, format!("the effect `{name}` uses itself"), help);
        }
        if self.frame.expansions > limits::EXPANSIONS {
            let message =
                format!("effects expand past the limit of {} uses", grouped(limits::EXPANSIONS));
            let help = "repeat an effect with `->forAll(…)`";
            // Each use that is left, here and in other operations, is past the limit for the same reason.
            if std::mem::replace(&mut self.declared.is_past_expansions, true) {
                self.diagnostics.failures += 1;
            } else {
                self.error(effect.name.span, message, help);
            }
            return;
        }
        let arguments = self.plain_arguments(member);
        let names: Vec<_> =
            effect.parameters.iter().map(|parameter| &*parameter.name.text).collect();
        if !self.require_arity(&member.name, &names, arguments.len()) {
            return;
        }
        let mut variables = Vec::new();
        for (parameter, argument) in effect.parameters.iter().zip(arguments) {
            let ty = Type::of(&self.annotated(parameter));
            let slot = self.slot();
            posts.push(Post::Let(slot, self.expecting(argument, &ty)));
            variables.push(Variable::written(&parameter.name, slot, ty));
        }
        posts.push(self.effect_body(effect, variables));
    }

    pub(super) fn effect_body(
        &mut self,
        effect: &ast::Definition,
        variables: Vec<Variable>,
    ) -> Post {
        self.require_distinct(effect.parameters.iter().map(|parameter| &parameter.name));
        self.frame.effects.push(effect.name.text.clone());
        let scope = Scope { variables, in_post: true, ..self.system_frame().scope };
        let body = self.in_scope(scope, |checker| checker.post(&effect.body));
        self.frame.effects.pop();
        body
    }

    pub fn forbid_in_query(&mut self, what: &str, span: Span) {
        if let Some(schema) = self.frame.schema.as_ref().filter(|schema| schema.is_query) {
            let help = "a query changes nothing: declare it as an `operation`";
            self.error(span, format!("the query `{}` {what}", schema.name), help);
        }
    }
}

fn statement_kind(conjunct: &ast::Expr) -> StatementKind {
    match &conjunct.kind {
        ast::ExprKind::Member(member) if member.arrow && &*member.name.text == "forAll" => {
            StatementKind::Loop
        }
        _ => StatementKind::Plain,
    }
}

/// Whether a conjunct acts by itself, and is not just a frame for others.
fn is_statement(conjunct: &ast::Expr) -> bool {
    use ast::ExprKind as Written;
    !matches!(
        conjunct.kind,
        Written::Group(_)
            | Written::If { .. }
            | Written::Let(..)
            | Written::Choose(_)
            | Written::Binary(BinaryOperator::Implies | BinaryOperator::Or, ..)
    )
}

pub fn gate(condition: Expr, subject: &str) -> Gate {
    let help = "test first what it depends on, as in `x.isDefined() and …`";
    let undefined =
        FaultSite::new(condition.span, format!("{subject} can be `null` or `invalid`"), help);
    Gate { condition, undefined }
}
