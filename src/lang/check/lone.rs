//! Checks an expression or a call that stands outside any spec, as one typed at a prompt does.

use super::Checker;
use super::frame::Frame;
use super::types::Type;
use crate::syntax::ast;
use mbtgen_core::model::{ClassId, Domain, Expr, Name, OperationId};

/// Objects that the spec has no names for. They fill the first slots of the code's frame.
pub type Objects<'a> = &'a [(Name, ClassId)];

pub struct LoneCall {
    pub operation: OperationId,
    /// One may give an object where the call has a number: see `Model::number_for`.
    pub arguments: Vec<Expr>,
    pub sender: Option<Expr>,
}

impl Checker<'_> {
    pub fn lone_expression(&mut self, expr: &ast::Expr, objects: Objects) -> (Expr, Domain) {
        let typed = self.among(objects, |checker| checker.expression(expr));
        (typed.code, typed.ty.domain())
    }

    /// There is none after an error.
    pub fn lone_call(&mut self, pattern: &ast::Pattern, objects: Objects) -> Option<LoneCall> {
        let event = match &pattern.kind {
            ast::PatternKind::Event(event) if is_bare(event) => event,
            _ => {
                let help = "write `operation(arguments)`, with `from someone` if it has a sender";
                self.error(pattern.span, "this is not a plain call", help);
                return None;
            }
        };
        let name = &event.call.name;
        let given = event.call.arguments.as_deref().unwrap_or_default();
        let operation = self.operation_named(name, &[])?;
        let parameters = self.model[operation].parameters.clone();
        let actor = self.model[operation].actor;
        if !self.require_arguments(name, &parameters, given.len()) {
            return None;
        }
        let written_sender = match (&event.sender, actor) {
            (Some(sender), None) => {
                let message = format!("`{}` has no sender", name.text);
                self.error(sender.span, message, "remove the `from`");
                return None;
            }
            (None, Some(class)) => Some(self.only_actor(name, class)?),
            (sender, _) => sender.clone(),
        };
        Some(self.among(objects, |checker| {
            let arguments = given.iter().enumerate();
            let arguments = arguments
                .map(|(place, given)| checker.lone_argument(given, operation, place))
                .collect();
            let sender = written_sender.zip(actor).map(|(sender, class)| {
                checker.expecting(&ast::Expr::of_name(sender), &Type::Class(class))
            });
            LoneCall { operation, arguments, sender }
        }))
    }

    /// Where an object's number is sent, the object itself may be written.
    fn lone_argument(&mut self, given: &ast::Expr, operation: OperationId, place: usize) -> Expr {
        let domain = self.model[operation].parameters[place].domain.clone();
        self.declared.is_on_the_boundary = domain.has_handles();
        let typed = self.expression(given);
        self.declared.is_on_the_boundary = false;
        let wanted = match (&typed.ty, self.model.numbered_class(operation, place)) {
            (Type::Class(_), Some(class)) => Type::Class(class),
            _ => Type::of(&domain),
        };
        self.coerce(typed, &wanted)
    }

    fn only_actor(&mut self, operation: &ast::Ident, class: ClassId) -> Option<ast::Ident> {
        let actors = Vec::from_iter(
            self.model.actors(class).map(|id| self.model.object_names[id.0].clone()),
        );
        if let [only] = &actors[..] {
            return Some(ast::Ident { text: only.clone(), span: operation.span });
        }
        let choices = Vec::from_iter(actors.iter().map(|name| format!("`from {name}`")));
        let help = format!("add {}", mbtgen_core::diagnostic::listed(&choices, "or"));
        self.error(operation.span, format!("`{}` needs a sender", operation.text), help);
        None
    }

    fn among<T>(&mut self, objects: Objects, work: impl FnOnce(&mut Self) -> T) -> T {
        self.in_frame(Frame { mixes_types: true, ..self.system_frame() }, |checker| {
            for (name, class) in objects {
                checker.declare_implied(name, Type::Class(*class));
            }
            work(checker)
        })
    }
}

fn is_bare(event: &ast::Event) -> bool {
    event.except.is_empty()
        && matches!(event.observation, ast::Observation::Accepted { messages: None, result: None })
}
