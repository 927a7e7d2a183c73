//! The guards, delays and posts of an assertion chart. They read its variables, and never the system.

use crate::check::conformance::Depth;
use crate::check::frame::{Frame, Variable};
use crate::check::types::Type;
use crate::check::{Checker, StateRead};
use crate::syntax::ast::{self, BinaryOperator};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret;
use mbtgen_core::model::assertion::Act;
use mbtgen_core::model::{Expr, ExprKind, Parameter, Primitive, Slot, State, Value, build};

/// What the code of one chart can name.
#[derive(Clone, Default)]
pub struct Names {
    pub variables: Vec<Parameter>,
    pub scope: Vec<Variable>,
    /// The parameters that are values. Their slots lie past those that an automaton's frame has.
    pub constants: Vec<(Slot, Value)>,
    pub slots: usize,
}

impl Checker<'_> {
    pub(super) fn blind(&mut self, written: &ast::Expr, wanted: &Type) -> Expr {
        let code = self.expecting(written, wanted);
        if let StateRead::At(read) = self.state_read(&code) {
            let help = "keep what it needs in a `var` of its chart, and measure time with `after`; a claim about the state is a `property`";
            self.report(
                Diagnostic::error(read, "an assertion sees events, and not the state").help(help),
            );
        }
        code
    }

    fn frame_with(names: &Names) -> Frame {
        let mut frame = Frame { slots: names.slots, ..Frame::default() };
        frame.scope.variables = names.scope.clone();
        frame
    }

    pub(super) fn watching(&mut self, written: &ast::Expr, wanted: &Type, names: &Names) -> Expr {
        let code = self.in_frame(Self::frame_with(names), |checker| checker.blind(written, wanted));
        self.folded(&code, names)
    }

    /// Puts the parameters in, and works out code that needs nothing else.
    fn folded(&self, code: &Expr, names: &Names) -> Expr {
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
        let mut is_open = self.has_errors();
        code.walk(&mut |part| {
            is_open |= matches!(part.kind, ExprKind::Local(slot) if slot.0 < names.slots)
        });
        let value =
            (!is_open).then(|| interpret::evaluate(self.model, &State::default(), &code, &[]).ok());
        value.flatten().map_or(code.clone(), |value| build::constant(value, code.span))
    }

    /// The equations of a post are read from left to right, as everywhere.
    pub(super) fn setting(&mut self, post: &ast::Expr, names: &Names) -> Act {
        let mut frame = Self::frame_with(names);
        let before = frame.scope.variables[..names.variables.len()].iter();
        let before = Vec::from_iter(before.map(|variable| Variable {
            name: format!("{}@pre", variable.name).into(),
            ..variable.clone()
        }));
        frame.scope.variables.extend(before);
        frame.scope.in_post = true;
        let mut bindings = Vec::<(Slot, Expr)>::new();
        let mut all = Vec::<(usize, Expr)>::new();
        self.in_frame(frame, |checker| {
            for equation in post.ungrouped().chained_by(BinaryOperator::And) {
                let Some((place, value)) = checker.new_value(equation.ungrouped(), names) else {
                    continue;
                };
                let Parameter { name, domain } = &names.variables[place];
                let whole = bindings
                    .iter()
                    .cloned()
                    .rfold(value.clone(), |body, (slot, value)| build::bind(slot, value, body));
                all.retain(|(earlier, _)| *earlier != place);
                all.push((place, checker.folded(&whole, names)));
                bindings.push((checker.declare_implied(name, Type::of(domain)), value));
            }
        });
        Act::Set(all)
    }

    /// It is `invalid` outside the variable's type.
    fn new_value(&mut self, equation: &ast::Expr, names: &Names) -> Option<(usize, Expr)> {
        use BinaryOperator::{AddTo, Equal, TakeFrom};
        let place = |target: &ast::Expr| {
            names.variables.iter().position(|variable| {
                Some(&variable.name) == target.as_name().map(|name| &name.text)
            })
        };
        let (operator, target, written, place) = match &equation.kind {
            ast::ExprKind::Binary(operator @ (Equal | AddTo | TakeFrom), target, value)
                if let Some(place) = place(target) =>
            {
                (*operator, target, value, place)
            }
            _ => {
                let error = Diagnostic::error(
                    equation.span,
                    "an assertion only sets the variables of its chart",
                );
                self.report(
                    error
                        .help("declare one with `var count : Integer = 0`, and write `count += 1`"),
                );
                return None;
            }
        };
        let domain = &names.variables[place].domain;
        let mut value = self.blind(written, &Type::of(domain));
        if operator != Equal {
            let primitive = if operator == AddTo { Primitive::Add } else { Primitive::Subtract };
            value = self.blind(target, &Type::Real).against(primitive, value);
        }
        if matches!(value.kind, ExprKind::Constant(ref known) if !known.is_undefined())
            && !domain.contains(&|part| {
                matches!(
                    part,
                    mbtgen_core::model::Domain::Range(..) | mbtgen_core::model::Domain::Named(_)
                )
            })
        {
            return Some((place, value));
        }
        let slot = self.slot();
        let span = value.span;
        let held = build::local(slot, span);
        let invalid = build::constant(Value::INVALID, span);
        let fits = self.conforms(held.clone(), domain, Depth::Stored);
        let fits = if domain.is_optional() { fits } else { held.clone().defined().and(fits) };
        Some((place, build::bind(slot, value, build::conditional(fits, held, invalid))))
    }
}
