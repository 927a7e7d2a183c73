//! Checks operation schemas.

use super::conformance::Depth;
use super::frame::{Frame, Schema, Scope, Variable};
use super::post::gate;
use super::types::Type;
use super::{Callable, Checker, Lazy, build};
use crate::syntax::ast::{self, Clause};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{
    ClassId, DecisionKind, Documentation, Domain, Expr, Gate, Operation, Parameter, Post, Wording,
};

impl Checker<'_> {
    pub(super) fn operation(&mut self, written: &ast::Operation) {
        let parameters = self.value_parameters(&written.parameters);
        let result = written.result.as_ref().map(|result| self.value_domain(result));
        let actor = written.actor.as_ref().and_then(|name| self.sending_actor(name));
        if written.is_query && result.is_none() {
            let error = Diagnostic::error(written.name.span, "a query needs a result type");
            self.report(error.help(format!("write `query {} : Type`", written.name.text)));
        }
        let frame = self.schema_frame(written, &parameters, result.clone(), actor);
        let operation = self.in_frame(frame, |checker| {
            let admits = checker.admits(written, &parameters);
            let mut aliases = checker.aliases(written);
            let assume = checker.joined(written, false);
            let mut pre = checker.joined(written, true);
            checker.frame.scope.in_post = true;
            let own_post = |checker: &mut Checker| checker.posts(written, result.as_ref());
            let syncs = Vec::from_iter(written.clauses.iter().filter_map(|clause| match clause {
                Clause::Sync(sync) => Some(sync),
                _ => None,
            }));
            let post = match syncs.is_empty() {
                true => own_post(checker),
                false => checker.synchronised(&syncs, (&mut aliases, &mut pre), &own_post),
            };
            let (name, span, is_query) =
                (written.name.text.clone(), written.name.span, written.is_query);
            let documentation = documentation(written);
            let mut operation = Operation {
                name,
                span,
                is_query,
                parameters,
                result,
                actor,
                documentation,
                aliases,
                admits,
                assume,
                pre,
                post,
                picks: Vec::new(),
                offers: Vec::new(),
            };
            let sets_result = checker.add_charts(&mut operation);
            if let Some(result) = operation.result.as_ref().filter(|_| !sets_result) {
                operation.post = checker.with_open_result(operation.post, result, span);
            }
            Operation { picks: std::mem::take(&mut checker.frame.picks), ..operation }
        });
        self.model.operations.push(operation);
    }

    fn sending_actor(&mut self, name: &ast::Ident) -> Option<ClassId> {
        let class = self.class_named(name)?;
        if !self.model[class].is_actor {
            let error = Diagnostic::error(name.span, format!("`{}` is not an actor", name.text));
            self.report(error.help(format!("declare it as `actor {} {{ … }}`", name.text)));
        } else if !self
            .declared
            .object_classes
            .iter()
            .any(|each| each.is_none_or(|each| self.model.is_kind_of(each, class)))
        {
            let error = Diagnostic::error(
                name.span,
                format!("there is no `{}` to send this operation", name.text),
            );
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
        let variables =
            written.parameters.iter().zip(parameters).enumerate().map(|(index, (written, own))| {
                Variable::written(
                    &written.name,
                    mbtgen_core::model::Slot(index),
                    Type::of(&own.domain),
                )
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

    fn admits(&mut self, written: &ast::Operation, parameters: &[Parameter]) -> Vec<Expr> {
        let paired = parameters.iter().zip(&written.parameters).enumerate();
        paired
            .map(|(index, (parameter, binding))| {
                let argument = build::local(mbtgen_core::model::Slot(index), binding.name.span);
                self.conforms(argument, &parameter.domain, Depth::Input)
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

    /// All the `pre` clauses, or all the `assume` clauses, as one condition.
    fn joined(&mut self, written: &ast::Operation, is_pre: bool) -> Option<Gate> {
        let clauses = written.clauses.iter().filter_map(|clause| match clause {
            Clause::Pre(condition) if is_pre => Some(condition),
            Clause::Assume(condition) if !is_pre => Some(condition),
            _ => None,
        });
        let clauses: Vec<_> = clauses.collect();
        if !is_pre {
            let condition =
                build::all(clauses.iter().map(|clause| self.expecting(clause, &Type::Boolean)))?;
            return Some(gate(condition, "this `assume`"));
        }
        let (condition, wording) = self.deciding(|checker| match clauses[..] {
            [only] => (Some(checker.expecting(only, &Type::Boolean)), checker.wording_of(only)),
            _ => {
                let texts: Vec<_> =
                    clauses.iter().map(|clause| format!("({})", checker.text_of(clause))).collect();
                let written = texts.join(" and ");
                (
                    build::all(clauses.iter().map(|clause| checker.operand(clause))),
                    Wording { denied: format!("not ({written})"), written },
                )
            }
        });
        Some(gate(self.decision(DecisionKind::Pre, wording, condition?), "this `pre`"))
    }

    fn posts(&mut self, written: &ast::Operation, result: Option<&Domain>) -> Post {
        let mut posts = Vec::new();
        for clause in &written.clauses {
            match clause {
                Clause::Post(post) => posts.push(self.post(post)),
                Clause::Body(body) if written.is_query => {
                    self.set_result(body, result.unwrap_or(&Domain::Unknown), &mut posts);
                }
                Clause::Body(body) => {
                    let error = Diagnostic::error(body.span, "only a query is defined with `=`");
                    self.report(error.help("write `{ post: … }`, or declare this as a `query`"));
                }
                Clause::Unreadable => self.diagnostics.failures += 1,
                _ => {}
            }
        }
        Post::Sequence(posts)
    }

    /// An effect is checked at each use. One without a use is checked for any operation.
    pub(super) fn unused_effects(&mut self) {
        for (name, (callable, _)) in self.declared.callables.clone() {
            let (Callable::Effect(effect), false) =
                (callable, self.declared.used_effects.contains(&name))
            else {
                continue;
            };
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
    pub fn for_any_operation(
        &mut self,
        name: mbtgen_core::model::Name,
        work: impl FnOnce(&mut Self),
    ) {
        let (sender, result) = (Some(Type::Unknown), Some(Domain::Unknown));
        let schema = Schema { name, sender, result, ..Schema::default() };
        let (failures, reported) = (self.diagnostics.failures, self.diagnostics.reported.len());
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
