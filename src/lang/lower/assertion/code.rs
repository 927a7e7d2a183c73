//! The guards, delays and posts of an assertion chart. They read its variables, and never the system.

use crate::check::conformance::Depth;
use crate::check::frame::{Frame, Variable};
use crate::check::types::Type;
use crate::check::{Checker, StateRead};
use crate::code;
use crate::syntax::ast::{self, BinaryOperator};
use mbtgen_core::interpret;
use mbtgen_core::model::assertion::Act;
use mbtgen_core::model::{Domain, Expr, ExprKind, Parameter, Primitive, Slot, State, Value, build};

/// What the code of one chart can name.
#[derive(Clone, Default)]
pub struct Names {
    pub variables: Vec<Parameter>,
    pub scope: Vec<Variable>,
    /// The parameters that are values. Their slots lie past those that an automaton's frame has.
    pub constants: Vec<(Slot, Value)>,
    pub slots: usize,
}

pub fn check_stateless(checker: &mut Checker, written: &ast::Expr, wanted: &Type) -> Expr {
    let code = checker.expecting(written, wanted);
    if let StateRead::At(read) = checker.state_read(&code) {
        let help = "keep what it needs in a `var` of its chart, and measure time with `after`; a claim about the state is a `property`";
        checker.error(read, "an assertion sees events, and not the state", help);
    }
    code
}

fn frame_with(names: &Names) -> Frame {
    let mut frame = Frame { slots: names.slots, ..Frame::default() };
    frame.scope.variables = names.scope.clone();
    frame
}

pub fn check_value(
    checker: &mut Checker,
    written: &ast::Expr,
    wanted: &Type,
    names: &Names,
) -> Expr {
    let code =
        checker.in_frame(frame_with(names), |checker| check_stateless(checker, written, wanted));
    folded(checker, &code, names)
}

/// Puts the parameters in, and works out code that needs nothing else.
fn folded(checker: &Checker, code: &Expr, names: &Names) -> Expr {
    fn replaced(expr: &Expr, constants: &[(Slot, Value)]) -> Expr {
        match constants
            .iter()
            .find(|(held, _)| matches!(expr.kind, ExprKind::Local(slot) if slot == *held))
        {
            Some((_, value)) => build::constant(value.clone(), expr.span),
            None => expr.with_parts(&mut |part| replaced(part, constants)),
        }
    }
    let code = replaced(code, &names.constants);
    let mut is_open = checker.has_errors();
    code.walk(&mut |part| {
        is_open |= matches!(part.kind, ExprKind::Local(slot) if slot.0 < names.slots)
    });
    if !is_open && let Ok(value) = interpret::evaluate(checker.model, &State::default(), &code, &[])
    {
        return build::constant(value, code.span);
    }
    code
}

/// The equations of a post are read from left to right, as everywhere.
pub fn check_post(checker: &mut Checker, post: &ast::Expr, names: &Names) -> Act {
    let mut frame = frame_with(names);
    let before = frame.scope.variables[..names.variables.len()].iter();
    let before = Vec::from_iter(before.map(|variable| Variable {
        name: format!("{}@pre", variable.name).into(),
        ..variable.clone()
    }));
    frame.scope.variables.extend(before);
    frame.scope.in_post = true;
    let mut bindings = Vec::<(Slot, Expr)>::new();
    let mut all = Vec::<(usize, Expr)>::new();
    checker.in_frame(frame, |checker| {
        for equation in post.ungrouped().chained_by(BinaryOperator::And) {
            let Some((place, value)) = new_value(checker, equation.ungrouped(), names) else {
                continue;
            };
            let Parameter { name, domain } = &names.variables[place];
            let whole = code::bind_all(bindings.clone(), value.clone());
            all.retain(|(earlier, _)| *earlier != place);
            all.push((place, folded(checker, &whole, names)));
            bindings.push((checker.declare_implied(name, Type::of(domain)), value));
        }
    });
    Act::Set(all)
}

/// It is `invalid` outside the variable's type.
fn new_value(checker: &mut Checker, equation: &ast::Expr, names: &Names) -> Option<(usize, Expr)> {
    use BinaryOperator::{AddTo, Equal, TakeFrom};
    let place = |target: &ast::Expr| {
        names
            .variables
            .iter()
            .position(|variable| Some(&variable.name) == target.as_name().map(|name| &name.text))
    };
    let (operator, target, written, place) = match &equation.kind {
        ast::ExprKind::Binary(operator @ (Equal | AddTo | TakeFrom), target, value)
            if let Some(place) = place(target) =>
        {
            (*operator, target, value, place)
        }
        _ => {
            let help = "declare one with `var count : Integer = 0`, and write `count += 1`";
            checker.error(equation.span, "an assertion only sets the variables of its chart", help);
            return None;
        }
    };
    let domain = &names.variables[place].domain;
    let mut value = check_stateless(checker, written, &Type::of(domain));
    if operator != Equal {
        let primitive = if operator == AddTo { Primitive::Add } else { Primitive::Subtract };
        value = check_stateless(checker, target, &Type::Real).against(primitive, value);
    }
    if matches!(value.kind, ExprKind::Constant(ref known) if !known.is_undefined())
        && !domain.contains(&|part| matches!(part, Domain::Range(..) | Domain::Named(_)))
    {
        return Some((place, value));
    }
    let slot = checker.slot();
    let span = value.span;
    let held = build::local(slot, span);
    let invalid = build::constant(Value::INVALID, span);
    let fits = checker.conforms(held.clone(), domain, Depth::Stored);
    let fits = if domain.is_optional() { fits } else { held.clone().defined().and(fits) };
    Some((place, build::bind(slot, value, build::conditional(fits, held, invalid))))
}
