//! Checks an expression or a call that stands outside any spec, as one typed at a prompt does.

use super::Checker;
use super::frame::Frame;
use super::types::Type;
use crate::syntax::ast;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{ClassId, Domain, Expr, Name, OperationId};

/// Objects that the spec has no names for. They fill the first slots of the code's frame.
pub type Objects<'a> = &'a [(Name, ClassId)];

pub struct LoneCall {
    pub operation: OperationId,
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
        let event =
            match &pattern.kind {
                ast::PatternKind::Event(event) if is_bare(event) => event,
                _ => {
                    let error = Diagnostic::error(pattern.span, "this is not a plain call");
                    self.report(error.help(
                        "write `operation(arguments)`, with `from someone` if it has a sender",
                    ));
                    return None;
                }
            };
        let (name, given) = (&event.call.name, event.call.arguments.as_deref().unwrap_or_default());
        let operation = self.operation_named(name, &[])?;
        let (parameters, actor) =
            (self.model[operation].parameters.clone(), self.model[operation].actor);
        let names = Vec::from_iter(parameters.iter().map(|own| &*own.name));
        self.require_arity(name, &names, given.len()).then_some(())?;
        let written_sender = match (&event.sender, actor) {
            (Some(sender), None) => {
                let error =
                    Diagnostic::error(sender.span, format!("`{}` has no sender", name.text));
                self.report(error.help("remove the `from`"));
                return None;
            }
            (None, Some(class)) => Some(self.only_actor(name, class)?),
            (sender, _) => sender.clone(),
        };
        Some(self.among(objects, |checker| {
            let arguments = given.iter().zip(&parameters);
            let arguments = arguments
                .map(|(given, own)| checker.expecting(given, &Type::of(&own.domain)))
                .collect();
            let sender = written_sender.zip(actor).map(|(sender, class)| {
                checker.expecting(&ast::Expr::of_name(sender), &Type::Class(class))
            });
            LoneCall { operation, arguments, sender }
        }))
    }

    fn only_actor(&mut self, operation: &ast::Ident, class: ClassId) -> Option<ast::Ident> {
        let actors = Vec::from_iter(
            self.model.actors(class).map(|id| self.model.object_names[id.0].clone()),
        );
        if let [only] = &actors[..] {
            return Some(ast::Ident { text: only.clone(), span: operation.span });
        }
        let choices = Vec::from_iter(actors.iter().map(|name| format!("`from {name}`")));
        let error =
            Diagnostic::error(operation.span, format!("`{}` needs a sender", operation.text));
        self.report(error.help(format!("add {}", mbtgen_core::diagnostic::listed(&choices, "or"))));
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
