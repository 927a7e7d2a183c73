//! Evaluates constants while the spec is still being checked.

use dashu_int::IBig;
use rustc_hash::FxHashSet;

use super::conformance::Depth;
use super::frame::Frame;
use super::types::Type;
use super::{Checker, Lazy, ValueName, build};
use crate::syntax::ast;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret;
use mbtgen_core::model::{Domain, Expr, ExprKind, Slot, State, Value};
use mbtgen_core::source::Span;

/// Where some code first reads the state.
#[derive(PartialEq, Eq)]
pub enum StateRead {
    Nowhere,
    At(Span),
    /// It calls a def that has an error, so it must not be run.
    Broken,
}

impl Checker<'_> {
    pub(super) fn override_constants(&mut self, overrides: &[(ast::Ident, ast::Expr)]) {
        for (name, body) in overrides {
            if let Some((ValueName::Constant(index), _)) = self.declared.values.get(&name.text)
                && let Lazy::Waiting(written) = &mut self.declared.constants[*index]
            {
                std::rc::Rc::make_mut(written).body = body.clone();
            } else {
                let message = format!("the spec has no constant `{}`", name.text);
                let error = Diagnostic::error(name.span, message)
                    .help("`--set` takes the name of a `const`")
                    .suggest(&name.text, self.constant_names());
                self.report_unknown(name, error);
            }
        }
    }

    pub(super) fn constant_names(&self) -> impl Iterator<Item = &str> {
        let is_constant =
            |name: &&str| matches!(self.declared.values[*name].0, ValueName::Constant(_));
        super::names(&self.declared.values).filter(is_constant)
    }

    pub(super) fn resolve_constants(&mut self) {
        for (text, (item, span)) in self.declared.values.clone() {
            if let ValueName::Constant(index) = item
                && let Some(resolved) =
                    self.constant(index, &ast::Ident { text: text.clone(), span })
            {
                self.model.constants.insert(text, resolved);
            }
        }
    }

    pub(super) fn constant(&mut self, index: usize, name: &ast::Ident) -> Option<(Domain, Value)> {
        let written = match self.declared.constants[index].claim() {
            Lazy::Done(resolved) => return resolved,
            Lazy::Started => {
                self.report_cycle(&name.text, name.span);
                return None;
            }
            Lazy::Waiting(written) => written,
        };
        let domain = written
            .annotation
            .as_ref()
            .map_or(Domain::Unknown, |annotation| self.domain(annotation));
        let subject = format!("the constant `{}`", name.text);
        let value = self.constant_within(&written.body, &domain, &subject);
        let resolved = value.map(|value| (domain, value));
        self.declared.constants[index] = Lazy::Done(resolved.clone());
        resolved
    }

    pub fn constant_within(
        &mut self,
        expr: &ast::Expr,
        domain: &Domain,
        subject: &str,
    ) -> Option<Value> {
        let value = self.constant_value(expr, &Type::of(domain));
        value.filter(|value| self.require_within(value, domain, subject, expr.span))
    }

    pub fn constant_integer(&mut self, expr: &ast::Expr) -> Option<IBig> {
        match self.constant_value(expr, &Type::Integer)? {
            Value::Integer(value) => Some(value),
            _ => {
                self.error(expr.span, "this is `null`", "write a whole number");
                None
            }
        }
    }

    pub fn constant_value(&mut self, expr: &ast::Expr, wanted: &Type) -> Option<Value> {
        let failures = self.diagnostics.failures;
        let code = self.in_frame(self.system_frame(), |checker| checker.expecting(expr, wanted));
        if self.diagnostics.failures > failures {
            return None;
        }
        let read = match self.state_read(&code) {
            StateRead::Nowhere => return self.run_closed(&code, &[]),
            StateRead::Broken => return None,
            StateRead::At(read) => read,
        };
        let error =
            Diagnostic::error(expr.span, "this must be constant, but it depends on the state")
                .help("use literals and `const`s here, or make this a `def`");
        self.report(if read == expr.span { error } else { error.related(read, "it reads this") });
        None
    }

    /// Evaluates code that reads no state. `invalid` is an error.
    pub fn run_closed(&mut self, code: &Expr, arguments: &[Value]) -> Option<Value> {
        let error = match interpret::evaluate(self.model, &State::default(), code, arguments) {
            Ok(Value::Invalid(cause)) => {
                let mut error = Diagnostic::error(code.span, "this is `invalid`");
                if let Some((span, why)) = cause.0 {
                    error = error.related(span, why.explanation());
                }
                error.help("a value is needed here")
            }
            Ok(value) => return Some(value),
            Err(fault) => fault.diagnostic(),
        };
        self.report(error);
        None
    }

    /// Checks the defs that the code may call, and finds a read of the state if there is one.
    pub fn state_read(&mut self, code: &Expr) -> StateRead {
        let mut pending = vec![code.clone()];
        let mut seen = FxHashSet::default();
        let mut read = None;
        while let Some(expr) = pending.pop() {
            let mut calls = Vec::new();
            expr.walk(&mut |part| match part.kind {
                ExprKind::Call(def, ..) if seen.insert(def) => calls.push((def, part.span)),
                ExprKind::Attribute(..) | ExprKind::Named(_) | ExprKind::AllInstances(_) => {
                    read = read.or(Some(part.span));
                }
                _ => {}
            });
            for (def, span) in calls {
                match self.check_def(def) {
                    Some(true) => pending.push(self.model[def].body.clone()),
                    Some(false) => return StateRead::Broken,
                    None => {
                        self.report_cycle(&self.model[def].name.clone(), span);
                        return StateRead::Broken;
                    }
                }
            }
        }
        read.map_or(StateRead::Nowhere, StateRead::At)
    }

    /// Reports a value that is outside its type. A type that reads the state is not checked.
    pub fn require_within(
        &mut self,
        value: &Value,
        domain: &Domain,
        subject: &str,
        span: Span,
    ) -> bool {
        let frame = Frame::of_self(Type::of(domain));
        let test = self.in_frame(frame, |checker| {
            checker.conforms(build::local(Slot(0), span), domain, Depth::Stored)
        });
        match self.state_read(&test) {
            StateRead::Broken => return false,
            StateRead::At(_) => return true,
            StateRead::Nowhere => {}
        }
        let Some(verdict) = self.run_closed(&test, std::slice::from_ref(value)) else {
            return false;
        };
        if !verdict.is_true() {
            let value = self.model.show(value);
            let ty = self.describe(domain);
            let message = format!("{subject} is {value}, which is outside its type {ty}");
            self.error(span, message, "change the value, or widen the type");
        }
        verdict.is_true()
    }
}

impl Checker<'_> {
    /// A time on the runner's clock. `what` names it in an error.
    pub fn milliseconds(&mut self, written: &ast::Expr, what: &str, least: u64) -> Option<u64> {
        let time = u64::try_from(self.constant_integer(written)?).ok();
        let time = time.filter(|ms| (least..=mbtgen_core::limits::TIMEOUT_MS).contains(ms));
        let number = self.text_of(written);
        if time.is_none() {
            let help = "write it with its unit, as in `30s`";
            self.error(written.span, format!("{what} lies between {least}ms and 7d"), help);
        } else if number.bytes().all(|c| c.is_ascii_digit()) && matches!(time, Some(1..1_000)) {
            let warning =
                Diagnostic::warning(written.span, "without a unit, this counts milliseconds");
            self.report(warning.help(format!("write `{number}s` or `{number}ms`")));
        }
        time
    }
}
