//! Checks formulas: expressions over the state and the variables of a pattern.

use indexmap::{IndexMap, IndexSet};

use crate::check::types::Type;
use crate::check::{Checker, Frame};
use crate::syntax::ast;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::lexer::{self, Token};
use mbtgen_core::model::hypothesis::{Argument, Formula, Unequal, Variable, VariableId};
use mbtgen_core::model::{Expr, ExprKind, Name, Slot, Time, Value, build};

/// What each name of a block, or of one use of a named pattern, stands for.
pub type Names = IndexMap<Name, (Argument, Type)>;

/// The variables of a pattern, and the names that are in scope at some point of it.
#[derive(Default)]
pub struct Bindings {
    pub variables: Vec<Variable>,
    pub names: Names,
}

/// There is none after an error.
pub fn check_formula(
    checker: &mut Checker,
    written: &ast::Expr,
    wanted: &Type,
    Bindings { variables, names }: &Bindings,
) -> Option<(Formula, Type)> {
    // The variables that it turns out to use will fill the first slots.
    let first = variables.len();
    let failures = checker.diagnostics.failures;
    let frame = Frame { slots: first, ..checker.system_frame() };
    let (mut code, ty) = checker.in_frame(frame, |checker| {
        for (name, (argument, ty)) in names {
            let ty = match argument {
                Argument::Variable(id) => Type::of(&variables[id.0].domain),
                _ => ty.clone(),
            };
            checker.declare_implied(name, ty);
        }
        let typed = checker.expression(written);
        (checker.coerce(typed.clone(), wanted), typed.ty)
    });
    let mut used = vec![false; names.len()];
    code.walk(&mut |part| {
        if let ExprKind::Local(Slot(slot)) = part.kind
            && let Some(used) = used.get_mut(slot - first)
        {
            *used = true;
        }
    });
    let span = written.span;
    let mut text = checker.text_of(written);
    // An operation on a variable without a type fails with no message, and leaves no code to read it.
    if checker.diagnostics.failures > failures {
        for (token, _) in lexer::tokens(span.file, &text) {
            if let Token::Name(name) | Token::QuotedName(name) = token
                && let Some(index) = names.get_index_of(&name)
            {
                used[index] = true;
            }
        }
    }
    let mut read = IndexSet::new();
    for (index, (name, (argument, _))) in names.iter().enumerate().filter(|(at, _)| used[*at]) {
        let mut local = |id: &VariableId| build::local(Slot(read.insert_full(*id).0), span);
        let value = match argument {
            Argument::Variable(id) if variables[id.0].uses.is_empty() => {
                let error = Diagnostic::error(span, format!("`{name}` has no type"));
                checker.fail(error.help("use it as a whole argument of some event")).code
            }
            Argument::Variable(id) => local(id),
            Argument::Value(Value::Object(id)) if checker.model.object_names[id.0] == *name => {
                Expr::new(span, ExprKind::Named(*id))
            }
            Argument::Value(value) => {
                text = format!("let {name} = {} in {text}", checker.model.show(value));
                build::constant(value.clone(), span)
            }
            Argument::Formula(inner) => {
                text = format!("let {name} = {} in {text}", inner.text);
                let def = checker.add_def(name, (*inner.code.0).clone());
                let arguments = inner.variables.iter().map(local).collect();
                Expr::new(span, ExprKind::Call(def, arguments, Time::Current))
            }
            Argument::Free => checker.poisoned(span).code,
        };
        code = build::bind(Slot(first + index), value, code);
    }
    let variables = read.into_iter().collect();
    let formula = Formula { text: text.into(), variables, code: Unequal(code.into()) };
    (checker.diagnostics.failures == failures).then_some((formula, ty))
}
