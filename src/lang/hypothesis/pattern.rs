//! Checks patterns: expands their names and `any`, and finds their variables.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::formula::{Bindings, Names, check_formula};
use super::{NamedPatterns, event_count};
use crate::check::types::Type;
use crate::check::{Checker, StateRead, Typed, ValueName, names};
use crate::code;
use crate::syntax::ast::{self, PatternKind};
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::{
    Argument, Event, Expected, Formula, Letter, Messages, Observation, Pattern, Unequal, Variable,
    VariableId,
};
use mbtgen_core::model::{Domain, Name, OperationId, Parameter, Value};
use mbtgen_core::source::{PROLOG_PIECE, Span};

pub struct Expansion {
    pub pattern: Arc<Pattern>,
    pub bindings: Bindings,
    pub used_patterns: FxHashSet<Name>,
    /// Where its first `&` stands.
    pub race: Option<Span>,
}

/// It runs twice, because an expression may use a variable before the event that gives the variable
/// its type. The first run only finds the variables.
struct Expander<'a, 's> {
    checker: &'a mut Checker<'s>,
    named: &'a NamedPatterns<'a>,
    any_has_queries: bool,
    is_first_run: bool,
    bindings: Bindings,
    /// From the first run: the names of each use of a named pattern, in the order entered.
    scopes: Vec<Names>,
    entered: usize,
    /// The side of the `&` that is being expanded, from 1.
    client: usize,
    /// The `&`s that a test may have run by the end of what has been expanded.
    races: Vec<Span>,
    /// The named patterns that are being expanded.
    open: Vec<Name>,
    used_patterns: FxHashSet<Name>,
}

/// Whether `and` and `not` may stand here.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Last,
    Inner,
}

pub fn expand(
    checker: &mut Checker,
    written: &ast::Pattern,
    named: &NamedPatterns,
    any_has_queries: bool,
) -> Expansion {
    let mut expander = Expander {
        checker,
        named,
        any_has_queries,
        is_first_run: true,
        bindings: Bindings::default(),
        scopes: Vec::new(),
        entered: 0,
        client: 0,
        races: Vec::new(),
        open: Vec::new(),
        used_patterns: FxHashSet::default(),
    };
    expander.pattern(written, Position::Last);
    expander.entered = 0;
    expander.races.clear();
    expander.is_first_run = false;
    let pattern = expander.pattern(written, Position::Last);
    let race = expander.races.first().copied();
    Expansion { race, pattern, bindings: expander.bindings, used_patterns: expander.used_patterns }
}

impl Expander<'_, '_> {
    fn formula(&mut self, written: &ast::Expr, wanted: &Type) -> Option<(Formula, Type)> {
        if self.is_first_run {
            None
        } else {
            check_formula(self.checker, written, wanted, &self.bindings)
        }
    }

    fn patterns(&mut self, parts: &[ast::Pattern], position: Position) -> Vec<Arc<Pattern>> {
        parts.iter().map(|part| self.pattern(part, position)).collect()
    }

    fn pattern(&mut self, pattern: &ast::Pattern, position: Position) -> Arc<Pattern> {
        let races = self.races.len();
        let expanded = self.expanded(pattern, position);
        if matches!(
            pattern.kind,
            PatternKind::Repeat { .. }
                | PatternKind::Interleave(_)
                | PatternKind::Both(_)
                | PatternKind::Not(_)
        ) && self.races.len() > races
        {
            let message = "a race stands outside repetition, `||`, `and` and `not`";
            self.checker.error(
                self.races[races],
                message,
                "`run` repeats each race; for alternatives, write `|`",
            );
        }
        expanded
    }

    fn expanded(&mut self, pattern: &ast::Pattern, position: Position) -> Arc<Pattern> {
        if let (PatternKind::Both(_) | PatternKind::Not(_), Position::Inner) =
            (&pattern.kind, position)
        {
            let message =
                "`and` and `not` stand only last in a sequence, outside repetition and `||`";
            let help = "move what follows into each branch, or write a separate `tests` block";
            self.checker.error(pattern.span, message, help);
        }
        match &pattern.kind {
            PatternKind::Either(options) => {
                // Each alternative may have a race of its own.
                let (before, mut after) = (self.races.clone(), Vec::new());
                let options = Vec::from_iter(options.iter().map(|option| {
                    self.races.clone_from(&before);
                    let option = self.pattern(option, position);
                    after.append(&mut self.races);
                    option
                }));
                self.races.extend(after.first());
                Pattern::Either(options).into()
            }
            PatternKind::Race(sides) => {
                if let Some(first) = self.races.first() {
                    let error = Diagnostic::error(pattern.span, "a test has at most one race")
                        .related(*first, "the first is here");
                    self.checker.report(
                        error.help("write `a & b & c` for more clients, or another `tests` block"),
                    );
                }
                self.races.push(pattern.span);
                // The tests are solved for one order, and `run` allows each.
                let sides = Vec::from_iter((1..).zip(sides).map(|(client, side)| {
                    self.client = client;
                    self.pattern(side, Position::Inner)
                }));
                self.client = 0;
                sides
                    .into_iter()
                    .rfold(Pattern::Empty.into(), |rest, first| Pattern::sequence(first, rest))
            }
            PatternKind::Both(branches) => {
                Pattern::Letter(Letter::Both(self.patterns(branches, Position::Last))).into()
            }
            PatternKind::Interleave(parts) => self
                .patterns(parts, Position::Inner)
                .into_iter()
                .fold(Pattern::Empty.into(), Pattern::interleave),
            PatternKind::Sequence(parts) => {
                let (inner, last) = parts.split_at(parts.len() - 1);
                let mut parts = self.patterns(inner, Position::Inner);
                parts.extend(self.patterns(last, position));
                parts
                    .into_iter()
                    .rfold(Pattern::Empty.into(), |rest, first| Pattern::sequence(first, rest))
            }
            PatternKind::Not(body) => {
                Pattern::Letter(Letter::Not(self.pattern(body, Position::Last))).into()
            }
            PatternKind::Repeat { body, least, most } => {
                let body = self.pattern(body, Position::Inner);
                let least = event_count(self.checker, least);
                let most = most.as_ref().map(|most| event_count(self.checker, most));
                if most.is_some_and(|most| most < least) && !self.checker.has_errors() {
                    let message = "this repetition allows no count";
                    self.checker.error(pattern.span, message, "write the smaller count first");
                }
                Pattern::repeat(body, least, most)
            }
            PatternKind::Guard(condition) => match self.formula(condition, &Type::Boolean) {
                Some((formula, _)) => Pattern::Letter(Letter::Guard(formula)).into(),
                None => Pattern::Empty.into(),
            },
            PatternKind::Event(event) => self.event_or_name(event, pattern.span, position),
        }
    }

    fn event_or_name(
        &mut self,
        event: &ast::Event,
        span: Span,
        position: Position,
    ) -> Arc<Pattern> {
        let name = &event.call.name;
        let is_any = &*name.text == "any";
        if !is_any && let Some(first) = event.except.first() {
            let message = "`except` follows only `any`";
            self.checker.error(first.span, message, "write `any except (a, b)`");
        }
        if let Some((named, _)) = self.named.get(&name.text) {
            return self.named_pattern(named, event, position);
        }
        let operations: Vec<_> = if is_any {
            let except = event.except.iter().map(|name| self.checker.operation_named(name, &[]));
            let except = Vec::from_iter(except.flatten());
            if event.call.arguments.is_some() {
                let help = "name the operation instead";
                self.checker.error(name.span, "`any` takes no arguments", help);
            }
            let model = &self.checker.model;
            let all = model.operation_ids().filter(|id| !except.contains(id));
            all.filter(|id| self.any_has_queries || !model[*id].is_query).collect()
        } else {
            self.checker
                .operation_named(name, &names(self.named).chain(["any"]).collect::<Vec<_>>())
                .into_iter()
                .collect()
        };
        let mut options = Vec::new();
        for operation in operations {
            // `any from x` and `any returns x` mean the operations that have a sender or a result.
            let returns =
                matches!(event.observation, ast::Observation::Accepted { result: Some(_), .. });
            let has_sender = self.checker.model[operation].actor.is_some();
            let has_result = self.checker.model[operation].result.is_some();
            if !is_any || (has_sender || event.sender.is_none()) && (has_result || !returns) {
                let event = self.event(operation, event, span);
                options.push(Arc::new(Pattern::Letter(Letter::Event(event.into()))));
            }
        }
        if let [only] = &options[..] { only.clone() } else { Pattern::Either(options).into() }
    }

    fn named_pattern(
        &mut self,
        named: &ast::NamedPattern,
        event: &ast::Event,
        position: Position,
    ) -> Arc<Pattern> {
        let name = &event.call.name;
        self.used_patterns.insert(name.text.clone());
        if event.sender.is_some()
            || !matches!(
                event.observation,
                ast::Observation::Accepted { messages: None, result: None }
            )
        {
            let message =
                format!("`{}` is a pattern, so it takes no sender and no observation", name.text);
            self.checker.error(name.span, message, "put them on the events inside it");
        }
        let parameters: Vec<_> =
            named.parameters.iter().map(|parameter| &*parameter.text).collect();
        let arguments = match &event.call.arguments {
            Some(given) if self.checker.require_arity(name, &parameters, given.len()) => &given[..],
            _ => &[],
        };
        if self.open.contains(&name.text) {
            let message = format!("the pattern `{}` uses itself", name.text);
            self.checker.error(name.span, message, "repeat with `*`, `+` or `{n}`");
            return Pattern::Empty.into();
        }
        if self.entered >= limits::EXPANSIONS {
            let message =
                format!("patterns expand past the limit of {} uses", grouped(limits::EXPANSIONS));
            self.checker.error(named.name.span, message, "repeat with `{n}`");
            return Pattern::Empty.into();
        }
        let index = self.entered;
        self.entered += 1;
        if self.is_first_run {
            self.scopes.push(Names::new());
        }
        let mut inner = self.scopes[index].clone();
        let mut passed = Vec::new();
        for (parameter, given) in named.parameters.iter().zip(arguments) {
            // A `_` leaves the parameter to be one of the pattern's own variables.
            let argument = self.untyped_argument(given);
            if argument.0 != Argument::Free || given.as_name().is_none() {
                passed.push(parameter.text.clone());
                inner.insert(parameter.text.clone(), argument);
            }
        }
        let outer = std::mem::replace(&mut self.bindings.names, inner);
        self.open.push(name.text.clone());
        let body = self.pattern(&named.body, position);
        self.open.pop();
        self.scopes[index] = std::mem::replace(&mut self.bindings.names, outer);
        let mut locals = Vec::new();
        for (name, (argument, _)) in &self.scopes[index] {
            if let Argument::Variable(id) = argument
                && !passed.contains(name)
            {
                locals.push(*id);
            }
        }
        if locals.is_empty() { body } else { Pattern::Scope(locals, body).into() }
    }

    fn event(&mut self, id: OperationId, written: &ast::Event, span: Span) -> Event {
        let parameters = self.checker.model[id].parameters.clone();
        let arguments = self.arguments(&written.call, &parameters);
        let lacks = |span, what: &str, word: &str| {
            Diagnostic::error(span, format!("`{}` has no {what}", written.call.name.text))
                .help(format!("remove the `{word}`"))
        };
        let sender = match (&written.sender, self.checker.model[id].actor) {
            (Some(name), Some(class)) => {
                let parameter = Parameter { name: "from".into(), domain: Domain::Class(class) };
                self.argument(&ast::Expr::of_name(name.clone()), &parameter)
            }
            (Some(name), None) => {
                self.checker.report(lacks(name.span, "sender", "from"));
                Argument::Free
            }
            (None, _) => Argument::Free,
        };
        let client = self.client;
        let event = |observation| Event {
            client,
            operation: id,
            arguments,
            sender,
            observation,
            span: Unequal(span),
        };
        let (messages, returned) = match &written.observation {
            ast::Observation::Accepted { messages, result } => (messages, result),
            ast::Observation::Refused(reason) => {
                return event(Observation::Refused(
                    reason.as_ref().and_then(|call| self.reason(call)),
                ));
            }
        };
        let messages = match messages {
            None => Messages::Any,
            Some(ast::Messages::Among(call)) => {
                self.expected(call).map_or(Messages::Any, Messages::Among)
            }
            Some(ast::Messages::Exactly(calls)) => {
                Messages::Exactly(calls.iter().filter_map(|call| self.expected(call)).collect())
            }
        };
        let result = match (returned, self.checker.model[id].result.clone()) {
            (Some(value), Some(domain)) => {
                self.argument(value, &Parameter { name: "result".into(), domain })
            }
            (Some(value), None) => {
                self.checker.report(lacks(value.span, "result", "returns"));
                Argument::Free
            }
            (None, _) => Argument::Free,
        };
        event(Observation::Accepted { messages, result })
    }

    fn expected(&mut self, call: &ast::Call) -> Option<Expected> {
        let message = self.checker.message_named(&call.name)?;
        Some(Expected {
            message,
            arguments: self.arguments(call, &self.checker.model[message].parameters.clone()),
        })
    }

    fn reason(&mut self, call: &ast::Call) -> Option<Expected> {
        let message = self.checker.reason_named(&call.name)?;
        let arguments = self.arguments(call, &self.checker.model[message].parameters.clone());
        Some(Expected { message, arguments })
    }

    fn arguments(&mut self, call: &ast::Call, parameters: &[Parameter]) -> Vec<Argument> {
        match &call.arguments {
            Some(given)
                if &*call.name.text != "any"
                    && self.checker.require_arguments(&call.name, parameters, given.len()) =>
            {
                given
                    .iter()
                    .zip(parameters)
                    .map(|(given, parameter)| self.argument(given, parameter))
                    .collect()
            }
            _ => vec![Argument::Free; parameters.len()],
        }
    }

    fn argument(&mut self, written: &ast::Expr, parameter: &Parameter) -> Argument {
        if let Some(number) = self.checker.named_handle(written, parameter) {
            return Argument::Value(number);
        }
        let span = written.span;
        let wanted = Type::of(&parameter.domain);
        self.checker.declared.is_on_the_boundary = parameter.domain.has_handles();
        let (mut argument, mut ty) = self.untyped_argument(written);
        self.checker.declared.is_on_the_boundary = false;
        // Only after `from` is the name of an object not a variable.
        if let (Argument::Variable(id), Type::Class(_)) = (&argument, &wanted)
            && let Some((ValueName::Object(actor), _)) =
                self.checker.declared.values.get(&self.bindings.variables[id.0].name)
        {
            ty = self.checker.declared.object_classes[actor.0].map_or(Type::Unknown, Type::Class);
            argument = Argument::Value(Value::Object(*actor));
            if let Some(name) = written.as_name() {
                self.bindings.names.insert(name.text.clone(), (argument.clone(), ty.clone()));
            }
        }
        if let Argument::Variable(id) = argument {
            let variable = &mut self.bindings.variables[id.0];
            if variable.uses.is_empty() {
                variable.domain = parameter.domain.clone();
                // Prolog has told variables from constants already.
                if self.checker.sources.file(span.file).path != PROLOG_PIECE {
                    self.checker.warn_if_mistyped(&variable.name, &wanted, span);
                }
            }
            if !variable.uses.contains(&parameter.domain) {
                variable.uses.push(parameter.domain.clone());
                variable.domain = variable.domain.widened(&parameter.domain, self.checker.model);
            }
            ty = Type::of(&variable.domain);
            // The narrower class holds, for a variable that sends operations of two classes.
            if matches!(wanted, Type::Class(_)) && wanted.conforms_to(&ty, self.checker.model) {
                ty = wanted.clone();
            }
        }
        let failures = self.checker.diagnostics.failures;
        self.checker.coerce(Typed { code: code::null(span), ty }, &wanted);
        if let Argument::Value(value) = &argument
            && self.checker.diagnostics.failures == failures
            && !matches!(wanted, Type::Class(_))
        {
            let subject = format!("`{}`", parameter.name);
            self.checker.require_within(value, &parameter.domain, &subject, span);
        }
        argument
    }

    fn untyped_argument(&mut self, written: &ast::Expr) -> (Argument, Type) {
        let free = (Argument::Free, Type::Unknown);
        if let Some(ast::Ident { text: name, .. }) = written.as_name() {
            if &**name == "_" {
                return free;
            }
            if let Some(known) = self.bindings.names.get(name) {
                return known.clone();
            }
            if !matches!(self.checker.declared.values.get(name), Some((ValueName::Constant(_), _)))
            {
                let variable =
                    (Argument::Variable(VariableId(self.bindings.variables.len())), Type::Unknown);
                self.bindings.variables.push(Variable {
                    name: name.clone(),
                    domain: Domain::Unknown,
                    uses: Vec::new(),
                });
                self.bindings.names.insert(name.clone(), variable.clone());
                return variable;
            }
        }
        let Some((formula, ty)) = self.formula(written, &Type::Unknown) else {
            return free;
        };
        if !formula.variables.is_empty()
            || self.checker.state_read(&formula.code.0) != StateRead::Nowhere
        {
            return (Argument::Formula(formula), ty);
        }
        self.checker
            .run_closed(&formula.code.0, &[])
            .map_or(free, |value| (Argument::Value(value), ty))
    }
}
