//! Small pieces of model code that the checker and the lowerings share.

use dashu_int::IBig;

use mbtgen_core::model::{Expr, ExprKind, InstanceTest, Model, Slot, Value, build};
use mbtgen_core::source::Span;

pub fn integer(value: impl Into<IBig>, span: Span) -> Expr {
    build::constant(Value::integer(value), span)
}

pub fn boolean(value: bool, span: Span) -> Expr {
    build::constant(Value::Boolean(value), span)
}

pub fn null(span: Span) -> Expr {
    build::constant(Value::Null, span)
}

pub fn is(object: &Expr, test: InstanceTest) -> Expr {
    Expr::new(object.span, ExprKind::IsInstance(object.clone().into(), test))
}

/// The first condition, and the second if there is one.
pub fn both(first: Expr, second: Option<Expr>) -> Expr {
    match second {
        Some(second) => first.and(second),
        None => first,
    }
}

/// Nested `let`s, of which the first is outermost.
pub fn bind_all(bindings: Vec<(Slot, Expr)>, body: Expr) -> Expr {
    bindings.into_iter().rfold(body, |body, (slot, value)| build::bind(slot, value, body))
}

pub fn reads_now(model: &Model, expr: &Expr) -> bool {
    let mut reads = false;
    model.walk_with_defs(expr, &mut |part| {
        reads |= matches!(part.kind, ExprKind::Attribute(_, id, _) if Some(id) == model.clock.now)
    });
    reads
}
