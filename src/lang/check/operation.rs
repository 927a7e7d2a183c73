//! Checks operation schemas.

use super::conformance::Depth;
use super::frame::{Frame, Schema, Scope, Variable};
use super::handles::has_objects;
use super::post::gate;
use super::types::Type;
use super::{Callable, Checker, Lazy, build};
use crate::syntax::ast::{self, Clause};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{
    ClassId, Documentation, Domain, Expr, Gate, Name, Operation, Parameter, Post, Slot,
};

impl Checker<'_> {
    /// Checks all but the post, which `add_post` gives it while its parameters are in scope.
    pub fn operation(
        &mut self,
        written: &ast::Operation,
        add_post: impl FnOnce(&mut Self, &mut Operation),
    ) -> Operation {
        let signature = self.declared.signatures[self.model.operations.len()].clone();
        let parameters = self.outer_parameters(&signature);
        let result = signature.result.clone();
        let actor = written.actor.as_ref().and_then(|name| self.sending_actor(name));
        if written.is_query && result.is_none() {
            let help = format!("write `query {} : Type`", written.name.text);
            self.error(written.name.span, "a query needs a result type", help);
        }
        let frame = self.schema_frame(written, &parameters, result.clone(), actor);
        self.in_frame(frame, |checker| {
            checker.take_objects(written, &signature, &parameters);
            let admits = checker.admits(written, &signature.parameters, &parameters);
            let aliases = checker.aliases(written);
            let assume = checker.assumption(written);
            let (pre, grounds) = checker.precondition(written);
            let mut operation = Operation {
                name: written.name.text.clone(),
                span: written.name.span,
                is_query: written.is_query,
                admits,
                aliases,
                assume,
                pre,
                grounds,
                parameters,
                result,
                actor,
                documentation: documentation(written),
                post: Post::NOTHING,
                picks: Vec::new(),
                offers: Vec::new(),
            };
            checker.frame.scope.in_post = true;
            add_post(checker, &mut operation);
            Operation { picks: std::mem::take(&mut checker.frame.picks), ..operation }
        })
    }

    fn sending_actor(&mut self, name: &ast::Ident) -> Option<ClassId> {
        let class = self.class_named(name)?;
        let may_send =
            |each: &Option<_>| each.is_none_or(|each| self.model.is_kind_of(each, class));
        if !self.model[class].is_actor {
            let help = format!("declare it as `actor {} {{ … }}`", name.text);
            self.error(name.span, format!("`{}` is not an actor", name.text), help);
        } else if !self.declared.object_classes.iter().any(may_send) {
            let message = format!("there is no `{}` to send this operation", name.text);
            let error = Diagnostic::error(name.span, message);
            self.report_unknown(
                name,
                error.help(format!("add one: `objects {{ someone : {} }}`", name.text)),
            );
        }
        Some(class)
    }

    fn schema_frame(
        &mut self,
        written: &ast::Operation,
        parameters: &[Parameter],
        result: Option<Domain>,
        actor: Option<ClassId>,
    ) -> Frame {
        let typed = written.parameters.iter().zip(parameters).enumerate();
        // One that holds objects is an alias, which `take_objects` adds.
        let inner = &self.declared.signatures[self.model.operations.len()].parameters;
        let typed = typed.filter(|(index, _)| !has_objects(&inner[*index].domain));
        let variables = typed.map(|(index, (written, parameter))| {
            Variable::written(&written.name, Slot(index), Type::of(&parameter.domain))
        });
        let scope = Scope {
            variables: variables.collect(),
            sees_aliases: true,
            ..self.system_frame().scope
        };
        let mut messages: Option<Vec<_>> = None;
        for clause in &written.clauses {
            if let Clause::Messages(names) = clause {
                messages
                    .get_or_insert_default()
                    .extend(names.iter().map(|name| self.message_named(name)));
            }
        }
        // A list with a mistyped name would also fail the post that spells it right.
        let messages = messages.and_then(|listed| listed.into_iter().collect::<Option<Vec<_>>>());
        self.require_distinct(
            written.parameters.iter().chain(alias_bindings(written)).map(|binding| &binding.name),
        );
        let schema = Schema {
            name: written.name.text.clone(),
            is_query: written.is_query,
            sender: written.actor.as_ref().map(|_| actor.map_or(Type::Unknown, Type::Class)),
            result,
            messages: messages.map(|listed| (listed, written.name.span)),
            outermost: scope.clone(),
            aliases: alias_bindings(written)
                .map(|alias| (alias.name.text.clone(), Lazy::Waiting(alias.clone().into())))
                .collect(),
        };
        Frame { scope, slots: parameters.len(), schema: Some(schema), ..Frame::default() }
    }

    fn admits(
        &mut self,
        written: &ast::Operation,
        inner: &[Parameter],
        parameters: &[Parameter],
    ) -> Vec<Expr> {
        let paired = parameters.iter().zip(&written.parameters).enumerate();
        paired
            .map(|(index, (parameter, binding))| {
                let argument = build::local(Slot(index), binding.name.span);
                if !parameter.domain.has_handles() {
                    return self.conforms(argument, &parameter.domain, Depth::Input);
                }
                let (objects, slot) = (self.with_objects(argument, &parameter.domain), self.slot());
                let are_there = self.conforms(
                    build::local(slot, binding.name.span),
                    &inner[index].domain,
                    Depth::Input,
                );
                build::bind(slot, objects, are_there)
            })
            .collect()
    }

    fn aliases(&mut self, written: &ast::Operation) -> Vec<Expr> {
        alias_bindings(written).for_each(|alias| _ = self.alias(&alias.name, alias.name.span));
        let aliases = self.frame.schema.iter().flat_map(|schema| &schema.aliases);
        aliases
            .filter_map(|alias| {
                if let Lazy::Done(typed) = &alias.1 { Some(typed.code.clone()) } else { None }
            })
            .collect()
    }

    fn assumption(&mut self, written: &ast::Operation) -> Option<Gate> {
        let conditions = written.clauses.iter().filter_map(|clause| match clause {
            Clause::Assume(condition) => Some(self.expecting(condition, &Type::Boolean)),
            _ => None,
        });
        Some(gate(build::all(conditions)?, "this `assume`"))
    }

    pub fn posts(&mut self, written: &ast::Operation, result: Option<&Domain>) -> Post {
        self.frame.is_result_open = !written.clauses.iter().any(
            |clause| matches!(clause, Clause::Post(post) if super::setters::sets_result(post)),
        );
        let mut posts = Vec::new();
        for clause in &written.clauses {
            match clause {
                Clause::Post(post) => posts.push(self.post(post)),
                Clause::Body(body) if written.is_query => {
                    self.set_result(body, result.unwrap_or(&Domain::Unknown), &mut posts);
                }
                Clause::Body(body) => {
                    let help = "write `{ post: … }`, or declare this as a `query`";
                    self.error(body.span, "only a query is defined with `=`", help);
                }
                Clause::Unreadable => self.diagnostics.failures += 1,
                Clause::Description(_) | Clause::UseCases(_) | Clause::Requirements(_) => {}
                Clause::Aliases(_) | Clause::Messages(_) | Clause::Assume(_) => {}
                Clause::Pre(..) | Clause::Sync(_) | Clause::Within(_) => {}
            }
        }
        Post::Sequence(posts)
    }

    /// An effect is checked at each use. One without a use is checked for any operation.
    pub fn unused_effects(&mut self) {
        for (name, (callable, _)) in self.declared.callables.clone() {
            let Callable::Effect(effect) = callable else { continue };
            if self.declared.used_effects.contains(&name) {
                continue;
            }
            self.for_any_operation(name, |checker| {
                for parameter in &effect.parameters {
                    let ty = Type::of(&checker.annotated(parameter));
                    checker.declare_variable(&parameter.name, ty);
                }
                checker.effect_body(&effect, checker.frame.scope.variables.clone());
            });
        }
    }

    /// Runs `work` where the sender and the result may be anything.
    pub fn for_any_operation(&mut self, name: Name, work: impl FnOnce(&mut Self)) {
        let sender = Some(Type::Unknown);
        let result = Some(Domain::Unknown);
        let schema = Schema { name, sender, result, ..Schema::default() };
        let failures = self.diagnostics.failures;
        let reported = self.diagnostics.reported.len();
        self.in_frame(Frame { schema: Some(schema), ..Frame::default() }, work);
        // Reading the unknown sender counts as a failure, though it is none.
        if !self.diagnostics.reported.iter().skip(reported).any(Diagnostic::is_error) {
            self.diagnostics.failures = failures;
        }
    }
}

fn alias_bindings(written: &ast::Operation) -> impl Iterator<Item = &ast::Binding> {
    written.clauses.iter().flat_map(|clause| match clause {
        Clause::Aliases(aliases) => &aliases[..],
        _ => &[],
    })
}

fn documentation(written: &ast::Operation) -> Documentation {
    let mut documentation = Documentation::default();
    for clause in &written.clauses {
        match clause {
            Clause::Description(text) => documentation.description = Some(text.clone()),
            Clause::UseCases(names) => documentation.use_cases.extend(names.iter().cloned()),
            Clause::Requirements(names) => documentation.requirements.extend(names.iter().cloned()),
            _ => {}
        }
    }
    documentation
}
