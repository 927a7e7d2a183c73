//! Checks patterns: expands their names and `any`, and finds their variables.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use super::types::Type;
use super::{Checker, StateRead, Table, ValueName, build, names};
use crate::lower::time::{ELAPSE, timeless};
use crate::syntax::ast::{self, PatternKind};
use mbtgen_core::diagnostic::{Diagnostic, grouped, nearest};
use mbtgen_core::lexer::{self, Token};
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::{
    Argument, Event, Expected, Formula, Letter, Messages, Observation, Pattern, Unequal, Variable,
    VariableId,
};
use mbtgen_core::model::{
    Domain, Expr, ExprKind, LiteralId, Name, OperationId, Parameter, Slot, Time, Value,
};
use mbtgen_core::source::{PROLOG_PIECE, Span};

/// The expansion of one block's pattern. It runs twice, because an expression may use a variable
/// before the place that gives the variable its type. The first run only finds the variables.
pub struct Expansion<'a> {
    pub named: &'a Table<Rc<ast::NamedPattern>>,
    pub variables: Vec<Variable>,
    /// The names in scope: the block's, or those of the named pattern being expanded.
    pub names: IndexMap<Name, (Argument, Type)>,
    /// From the first run: the names of each scope, in the order entered.
    scopes: Vec<IndexMap<Name, (Argument, Type)>>,
    entered: usize,
    is_first_run: bool,
    open: Vec<Name>,
    any_has_queries: bool,
}

/// Whether `and` and `not` may stand here.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Last,
    Inner,
}

impl Checker<'_> {
    pub(super) fn expand<'a>(
        &mut self,
        pattern: &ast::Pattern,
        named: &'a Table<Rc<ast::NamedPattern>>,
        any_has_queries: bool,
    ) -> (Arc<Pattern>, Expansion<'a>) {
        let (variables, names, scopes, open) = Default::default();
        let mut expansion = Expansion {
            named,
            variables,
            names,
            scopes,
            entered: 0,
            is_first_run: true,
            open,
            any_has_queries,
        };
        self.pattern(pattern, Position::Last, &mut expansion);
        (expansion.entered, expansion.is_first_run) = (0, false);
        (self.pattern(pattern, Position::Last, &mut expansion), expansion)
    }

    fn pattern(
        &mut self,
        pattern: &ast::Pattern,
        position: Position,
        expansion: &mut Expansion<'_>,
    ) -> Arc<Pattern> {
        let mut each = |checker: &mut Self, parts: &[ast::Pattern], position| -> Vec<_> {
            parts.iter().map(|part| checker.pattern(part, position, expansion)).collect()
        };
        if let (PatternKind::Both(_) | PatternKind::Not(_), Position::Inner) =
            (&pattern.kind, position)
        {
            let error = Diagnostic::error(
                pattern.span,
                "`and` and `not` stand only last in a sequence, outside repetition and `||`",
            );
            self.report(
                error.help("move what follows into each branch, or write a separate `tests` block"),
            );
        }
        match &pattern.kind {
            PatternKind::Either(options) => Pattern::Either(each(self, options, position)).into(),
            PatternKind::Both(branches) => {
                Pattern::Letter(Letter::Both(each(self, branches, Position::Last))).into()
            }
            PatternKind::Interleave(parts) => each(self, parts, Position::Inner)
                .into_iter()
                .fold(Pattern::Empty.into(), Pattern::interleave),
            PatternKind::Sequence(parts) => {
                let (inner, last) = parts.split_at(parts.len() - 1);
                let mut parts = each(self, inner, Position::Inner);
                parts.extend(each(self, last, position));
                parts
                    .into_iter()
                    .rfold(Pattern::Empty.into(), |rest, first| Pattern::sequence(first, rest))
            }
            PatternKind::Not(body) => {
                Pattern::Letter(Letter::Not(self.pattern(body, Position::Last, expansion))).into()
            }
            PatternKind::Repeat { body, least, most } => {
                let body = self.pattern(body, Position::Inner, expansion);
                let (least, most) =
                    (self.event_count(least), most.as_ref().map(|most| self.event_count(most)));
                if most.is_some_and(|most| most < least) && !self.has_errors() {
                    self.report(
                        Diagnostic::error(pattern.span, "this repetition allows no count")
                            .help("write the smaller count first"),
                    );
                }
                Pattern::repeat(body, least, most)
            }
            PatternKind::Guard(condition) => {
                match self.formula(condition, &Type::Boolean, expansion) {
                    Some((formula, _)) => Pattern::Letter(Letter::Guard(formula)).into(),
                    None => Pattern::Empty.into(),
                }
            }
            PatternKind::Event(event) => {
                self.event_or_name(event, pattern.span, position, expansion)
            }
        }
    }

    pub(super) fn event_count(&mut self, expr: &ast::Expr) -> usize {
        let Some(count) = self.constant_integer(expr) else { return 1 };
        usize::try_from(&count).ok().filter(|count| *count <= limits::TEST_EVENTS).unwrap_or_else(
            || {
                let message = format!(
                    "a count of events lies between 0 and {}, and this is {count}",
                    grouped(limits::TEST_EVENTS)
                );
                self.report(
                    Diagnostic::error(expr.span, message)
                        .help("lower the spec's constants with `--set` to keep tests short"),
                );
                1
            },
        )
    }

    pub(super) fn operation_named(
        &mut self,
        name: &ast::Ident,
        others: &[&str],
    ) -> Option<OperationId> {
        if let Some((operation, _)) = self.declared.operations.get(&name.text) {
            return Some(*operation);
        }
        if &*name.text == ELAPSE {
            if !self.timing.mention(name.span) {
                self.report(timeless(name.span, ELAPSE));
            }
            return None;
        }
        let known: Vec<_> = names(&self.declared.operations).collect();
        let help = match self.declared.messages.contains_key(&name.text) {
            true => format!("it is a message: write `someOperation with {}`", name.text),
            false => format!(
                "the spec has {}",
                mbtgen_core::diagnostic::listed(&known[..known.len().min(12)], "and")
            ),
        };
        let error = Diagnostic::error(name.span, format!("there is no operation `{}`", name.text))
            .help(help)
            .suggest(&name.text, known.iter().chain(others).copied());
        self.report_unknown(name, error);
        None
    }

    fn event_or_name(
        &mut self,
        event: &ast::Event,
        span: Span,
        position: Position,
        expansion: &mut Expansion<'_>,
    ) -> Arc<Pattern> {
        let name = &event.call.name;
        let is_any = &*name.text == "any";
        if let Some(first) = event.except.first().filter(|_| !is_any) {
            self.report(
                Diagnostic::error(first.span, "`except` follows only `any`")
                    .help("write `any except (a, b)`"),
            );
        }
        if let Some((named, _)) = expansion.named.get(&name.text) {
            return self.named_pattern(named, event, position, expansion);
        }
        let operations: Vec<_> = if is_any {
            let except: Vec<_> =
                event.except.iter().filter_map(|name| self.operation_named(name, &[])).collect();
            if event.call.arguments.is_some() {
                self.report(
                    Diagnostic::error(name.span, "`any` takes no arguments")
                        .help("name the operation instead"),
                );
            }
            self.model
                .operation_ids()
                .filter(|id| {
                    (expansion.any_has_queries || !self.model[*id].is_query) && !except.contains(id)
                })
                .collect()
        } else {
            self.operation_named(name, &names(expansion.named).chain(["any"]).collect::<Vec<_>>())
                .into_iter()
                .collect()
        };
        let mut options = Vec::new();
        for operation in operations {
            // `any from x` and `any returns x` mean the operations that have a sender or a result.
            let returns =
                matches!(event.observation, ast::Observation::Accepted { result: Some(_), .. });
            let (sent, result) =
                (self.model[operation].actor.is_some(), self.model[operation].result.is_some());
            if !is_any || (sent || event.sender.is_none()) && (result || !returns) {
                options.push(Arc::new(Pattern::Letter(Letter::Event(
                    self.event(operation, event, span, expansion).into(),
                ))));
            }
        }
        if let [only] = &options[..] { only.clone() } else { Pattern::Either(options).into() }
    }

    fn named_pattern(
        &mut self,
        named: &ast::NamedPattern,
        event: &ast::Event,
        position: Position,
        expansion: &mut Expansion<'_>,
    ) -> Arc<Pattern> {
        let name = &event.call.name;
        self.declared.used_patterns.insert(name.text.clone());
        if event.sender.is_some()
            || !matches!(
                event.observation,
                ast::Observation::Accepted { messages: None, result: None }
            )
        {
            let error = Diagnostic::error(
                name.span,
                format!("`{}` is a pattern, so it takes no sender and no observation", name.text),
            );
            self.report(error.help("put them on the events inside it"));
        }
        let parameters: Vec<_> =
            named.parameters.iter().map(|parameter| &*parameter.text).collect();
        let suits = event
            .call
            .arguments
            .as_ref()
            .is_none_or(|given| self.require_arity(name, &parameters, given.len()));
        if expansion.open.contains(&name.text) {
            let error =
                Diagnostic::error(name.span, format!("the pattern `{}` uses itself", name.text));
            self.report(error.help("repeat with `*`, `+` or `{n}`"));
            return Pattern::Empty.into();
        }
        if expansion.entered >= limits::EXPANSIONS {
            let message =
                format!("patterns expand past the limit of {} uses", grouped(limits::EXPANSIONS));
            self.report(Diagnostic::error(named.name.span, message).help("repeat with `{n}`"));
            return Pattern::Empty.into();
        }
        let index = expansion.entered;
        expansion.entered += 1;
        if expansion.is_first_run {
            expansion.scopes.push(IndexMap::new());
        }
        let (mut inner, mut passed) = (expansion.scopes[index].clone(), Vec::new());
        for (parameter, given) in
            named.parameters.iter().zip(event.call.arguments.iter().flatten()).filter(|_| suits)
        {
            // A `_` leaves the parameter to be one of the pattern's own variables.
            let argument = self.untyped_argument(given, expansion);
            if argument.0 != Argument::Free || given.as_name().is_none() {
                passed.push(parameter.text.clone());
                inner.insert(parameter.text.clone(), argument);
            }
        }
        let outer = std::mem::replace(&mut expansion.names, inner);
        expansion.open.push(name.text.clone());
        let body = self.pattern(&named.body, position, expansion);
        expansion.open.pop();
        expansion.scopes[index] = std::mem::replace(&mut expansion.names, outer);
        let own =
            expansion.scopes[index].iter().filter_map(|(name, (argument, _))| match argument {
                Argument::Variable(id) if !passed.contains(name) => Some(*id),
                _ => None,
            });
        let own: Vec<_> = own.collect();
        if own.is_empty() { body } else { Pattern::Scope(own, body).into() }
    }

    fn event(
        &mut self,
        id: OperationId,
        written: &ast::Event,
        span: Span,
        expansion: &mut Expansion<'_>,
    ) -> Event {
        let operation = &self.model[id];
        let (parameters, actor, result) =
            (operation.parameters.clone(), operation.actor, operation.result.clone());
        let arguments = self.arguments(&written.call, &parameters, expansion);
        let lacks = |span, what: &str, word: &str| {
            Diagnostic::error(span, format!("`{}` has no {what}", written.call.name.text))
                .help(format!("remove the `{word}`"))
        };
        let sender = match (&written.sender, actor) {
            (Some(name), Some(class)) => self.sender(name, Domain::Class(class), expansion),
            (Some(name), None) => {
                self.report(lacks(name.span, "sender", "from"));
                Argument::Free
            }
            (None, _) => Argument::Free,
        };
        let ast::Observation::Accepted { messages, result: returned } = &written.observation else {
            return Event {
                operation: id,
                arguments,
                sender,
                observation: Observation::Refused,
                span: Unequal(span),
            };
        };
        let messages = match messages {
            None => Messages::Any,
            Some(ast::Messages::Among(call)) => {
                self.expected(call, expansion).map_or(Messages::Any, Messages::Among)
            }
            Some(ast::Messages::Exactly(calls)) => Messages::Exactly(
                calls.iter().filter_map(|call| self.expected(call, expansion)).collect(),
            ),
        };
        let result = match (returned, result) {
            (Some(value), Some(domain)) => {
                self.argument(value, &Parameter { name: "result".into(), domain }, expansion)
            }
            (Some(value), None) => {
                self.report(lacks(value.span, "result", "returns"));
                Argument::Free
            }
            (None, _) => Argument::Free,
        };
        Event {
            operation: id,
            arguments,
            sender,
            observation: Observation::Accepted { messages, result },
            span: Unequal(span),
        }
    }

    fn expected(&mut self, call: &ast::Call, expansion: &mut Expansion<'_>) -> Option<Expected> {
        let message = self.message_named(&call.name)?;
        Some(Expected {
            message,
            arguments: self.arguments(call, &self.model[message].parameters.clone(), expansion),
        })
    }

    fn arguments(
        &mut self,
        call: &ast::Call,
        parameters: &[Parameter],
        expansion: &mut Expansion<'_>,
    ) -> Vec<Argument> {
        let names: Vec<_> = parameters.iter().map(|parameter| &*parameter.name).collect();
        match &call.arguments {
            Some(given)
                if &*call.name.text != "any"
                    && self.require_arity(&call.name, &names, given.len()) =>
            {
                given
                    .iter()
                    .zip(parameters)
                    .map(|(given, parameter)| self.argument(given, parameter, expansion))
                    .collect()
            }
            _ => vec![Argument::Free; parameters.len()],
        }
    }

    fn sender(
        &mut self,
        name: &ast::Ident,
        domain: Domain,
        expansion: &mut Expansion<'_>,
    ) -> Argument {
        let written = ast::Expr::of_name(name.clone());
        self.argument(&written, &Parameter { name: "from".into(), domain }, expansion)
    }

    fn argument(
        &mut self,
        written: &ast::Expr,
        parameter: &Parameter,
        expansion: &mut Expansion<'_>,
    ) -> Argument {
        let (span, wanted) = (written.span, Type::of(&parameter.domain));
        let (mut argument, mut ty) = self.untyped_argument(written, expansion);
        // Only after `from` is the name of an object not a variable.
        if let (Argument::Variable(id), Type::Class(_)) = (&argument, &wanted)
            && let Some((ValueName::Object(actor), _)) =
                self.declared.values.get(&expansion.variables[id.0].name)
        {
            ty = self.declared.object_classes[actor.0].map_or(Type::Unknown, Type::Class);
            argument = Argument::Value(Value::Object(*actor));
            if let Some(name) = written.as_name() {
                expansion.names.insert(name.text.clone(), (argument.clone(), ty.clone()));
            }
        }
        if let Argument::Variable(id) = argument {
            let variable = &mut expansion.variables[id.0];
            if variable.uses.is_empty() {
                variable.domain = parameter.domain.clone();
                // Prolog has told variables from constants already.
                if self.sources.file(span.file).path != PROLOG_PIECE {
                    self.warn_if_mistyped(&variable.name, &wanted, span);
                }
            }
            if !variable.uses.contains(&parameter.domain) {
                variable.uses.push(parameter.domain.clone());
                variable.domain = variable.domain.widened(&parameter.domain, self.model);
            }
            ty = Type::of(&variable.domain);
            // The narrower class holds, for a variable that sends operations of two classes.
            if matches!(wanted, Type::Class(_)) && wanted.conforms_to(&ty, self.model) {
                ty = wanted.clone();
            }
        }
        let failures = self.diagnostics.failures;
        self.coerce(super::Typed { code: build::constant(Value::Null, span), ty }, &wanted);
        if let (Argument::Value(value), true) =
            (&argument, self.diagnostics.failures == failures && !matches!(wanted, Type::Class(_)))
        {
            self.require_within(value, &parameter.domain, &format!("`{}`", parameter.name), span);
        }
        argument
    }

    fn untyped_argument(
        &mut self,
        written: &ast::Expr,
        expansion: &mut Expansion<'_>,
    ) -> (Argument, Type) {
        let free = (Argument::Free, Type::Unknown);
        if let Some(ast::Ident { text: name, .. }) = written.as_name() {
            if &**name == "_" {
                return free;
            }
            if let Some(known) = expansion.names.get(name) {
                return known.clone();
            }
            if !matches!(self.declared.values.get(name), Some((ValueName::Constant(_), _))) {
                let variable =
                    (Argument::Variable(VariableId(expansion.variables.len())), Type::Unknown);
                expansion.variables.push(Variable {
                    name: name.clone(),
                    domain: Domain::Unknown,
                    uses: Vec::new(),
                });
                expansion.names.insert(name.clone(), variable.clone());
                return variable;
            }
        }
        let Some((formula, ty)) = self.formula(written, &Type::Unknown, expansion) else {
            return free;
        };
        if !formula.variables.is_empty() || self.state_read(&formula.code.0) != StateRead::Nowhere {
            return (Argument::Formula(formula), ty);
        }
        self.run_closed(&formula.code.0, &[]).map_or(free, |value| (Argument::Value(value), ty))
    }

    pub fn warn_if_mistyped(&mut self, name: &str, wanted: &Type, span: Span) {
        let (fix, candidates): (_, Vec<&str>) = match wanted {
            Type::Enum(id) => {
                let literals =
                    self.model[*id].literals.clone().map(|each| &*self.model[LiteralId(each)].name);
                (format!("{}::", self.model[*id].name), literals.collect())
            }
            Type::Class(class) => (
                String::new(),
                self.model.actors(*class).map(|id| &*self.model.object_names[id.0]).collect(),
            ),
            _ => (String::new(), Vec::new()),
        };
        let literal = candidates.iter().copied().find(|each| *each == name && !fix.is_empty());
        let literal =
            literal.or_else(|| nearest(name, candidates)).map(|near| format!("{fix}{near}"));
        let constant = || nearest(name, self.constant_names()).map(str::to_owned);
        let string = || {
            self.declared
                .strings
                .contains_key(name)
                .then(|| mbtgen_core::model::quoted(name))
                .filter(|_| *wanted == Type::String && self.declared.values.contains_key(name))
        };
        if let Some(meant) = literal.or_else(constant).or_else(string) {
            let warning = Diagnostic::warning(
                span,
                format!("`{name}` is a variable, which may take any value"),
            );
            self.report(
                warning.help(format!("did you mean `{meant}`? If not, rename the variable")),
            );
        }
    }

    /// An expression over the variables in scope and the state. There is none in the first run.
    pub fn formula(
        &mut self,
        written: &ast::Expr,
        wanted: &Type,
        expansion: &Expansion<'_>,
    ) -> Option<(Formula, Type)> {
        if expansion.is_first_run {
            return None;
        }
        // The variables that it turns out to use will fill the first slots.
        let first = expansion.variables.len();
        let (failures, frame) = (
            self.diagnostics.failures,
            super::frame::Frame { slots: first, ..self.system_frame() },
        );
        let (mut code, ty) = self.in_frame(frame, |checker| {
            for (name, (argument, ty)) in &expansion.names {
                let variable = if let Argument::Variable(id) = argument {
                    Some(Type::of(&expansion.variables[id.0].domain))
                } else {
                    None
                };
                checker.declare_implied(name, variable.unwrap_or(ty.clone()));
            }
            let typed = checker.expression(written);
            (checker.coerce(typed.clone(), wanted), typed.ty)
        });
        let mut used = vec![false; expansion.names.len()];
        code.walk(&mut |part| {
            if let ExprKind::Local(Slot(slot)) = part.kind
                && let Some(used) = used.get_mut(slot - first)
            {
                *used = true;
            }
        });
        let (span, mut text, mut variables) =
            (written.span, self.text_of(written), indexmap::IndexSet::new());
        // An operation on a variable without a type fails with no message, and leaves no code to read it.
        if self.diagnostics.failures > failures {
            let tokens = lexer::tokens(span.file, &text);
            for (used, name) in used.iter_mut().zip(expansion.names.keys()) {
                *used |= tokens.iter().any(|(token, _)| matches!(token, Token::Name(other) | Token::QuotedName(other) if other == name));
            }
        }
        for (index, (name, (argument, _))) in
            expansion.names.iter().enumerate().filter(|(index, _)| used[*index])
        {
            let mut local =
                |id: &VariableId| build::local(Slot(variables.insert_full(*id).0), span);
            let value = match argument {
                Argument::Variable(id) if expansion.variables[id.0].uses.is_empty() => {
                    let error = Diagnostic::error(span, format!("`{name}` has no type"));
                    self.fail(error.help("use it as a whole argument of some event")).code
                }
                Argument::Variable(id) => local(id),
                Argument::Value(Value::Object(actor))
                    if self.model.object_names[actor.0] == *name =>
                {
                    Expr::new(span, ExprKind::Named(*actor))
                }
                Argument::Value(value) => {
                    text = format!("let {name} = {} in {text}", self.model.show(value));
                    build::constant(value.clone(), span)
                }
                Argument::Formula(inner) => {
                    text = format!("let {name} = {} in {text}", inner.text);
                    let def = self.declared.add_def(self.model, name, (*inner.code.0).clone());
                    Expr::new(
                        span,
                        ExprKind::Call(
                            def,
                            inner.variables.iter().map(local).collect(),
                            Time::Current,
                        ),
                    )
                }
                Argument::Free => self.poisoned(span).code,
            };
            code = build::bind(Slot(first + index), value, code);
        }
        let formula = Formula {
            text: text.into(),
            variables: variables.into_iter().collect(),
            code: Unequal(code.into()),
        };
        (self.diagnostics.failures == failures).then_some((formula, ty))
    }
}
