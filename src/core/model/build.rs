//! Short ways to write the model's code.

use std::sync::Arc;

use super::{
    AttributeId, Connective, Expr, ExprKind, FaultSite, Iteration, IteratorKind, Kind, Name, Post,
    Primitive, Requirement, Slot, Store, Time, Value,
};
use crate::source::Span;

pub fn constant(value: Value, span: Span) -> Expr {
    Expr::new(span, ExprKind::Constant(value))
}

pub fn local(slot: Slot, span: Span) -> Expr {
    Expr::new(span, ExprKind::Local(slot))
}

pub fn apply(primitive: Primitive, operands: Vec<Expr>, span: Span) -> Expr {
    Expr::new(span, ExprKind::Apply(primitive, operands))
}

pub fn conditional(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr::new(condition.span, ExprKind::If([condition, then, otherwise].into()))
}

pub fn bind(slot: Slot, value: Expr, body: Expr) -> Expr {
    Expr::new(body.span, ExprKind::Let(slot, value.into(), body.into()))
}

pub fn tuple(mut fields: Vec<(Name, Expr)>, span: Span) -> Expr {
    fields.sort_by(|a, b| a.0.cmp(&b.0));
    let (names, values): (Vec<_>, _) = fields.into_iter().unzip();
    apply(Primitive::Tuple(names.into()), values, span)
}

pub fn all(conditions: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    conditions.into_iter().reduce(Expr::and)
}

pub fn any(conditions: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    conditions.into_iter().reduce(Expr::or)
}

pub fn require(condition: Expr, site: Arc<FaultSite>, culprit: Option<Expr>) -> Post {
    Post::Require(Requirement { condition, site, culprit, limits_picks: false })
}

/// A store that no equation stands for.
pub fn store(object: Expr, attribute: AttributeId, value: Expr) -> Post {
    Post::Store(Store { object, attribute, value, equation: None })
}

pub fn when(condition: Expr, then: Post) -> Post {
    Post::If(condition, then.into(), Post::NOTHING.into())
}

impl Expr {
    pub fn new(span: Span, kind: ExprKind) -> Self {
        Self { kind, span, written: None }
    }

    pub fn with(self, primitive: Primitive) -> Self {
        let span = self.span;
        apply(primitive, vec![self], span)
    }

    pub fn against(self, primitive: Primitive, other: Self) -> Self {
        let span = self.span;
        apply(primitive, vec![self, other], span)
    }

    pub fn negated(self) -> Self {
        self.with(Primitive::Not)
    }

    pub fn equals(self, other: Self) -> Self {
        self.against(Primitive::Equal, other)
    }

    pub fn at_most(self, other: Self) -> Self {
        self.against(Primitive::AtMost, other)
    }

    pub fn undefined(self) -> Self {
        self.with(Primitive::IsUndefined)
    }

    pub fn defined(self) -> Self {
        self.undefined().negated()
    }

    /// It is false for an undefined value.
    pub fn surely(self) -> Self {
        let span = self.span;
        let truth = constant(Value::Boolean(true), self.span);
        let is_true = self.equals(truth.clone());
        let never = is_true.clone().with(Primitive::IsInvalid);
        conditional(never, constant(Value::Boolean(false), span), is_true)
    }

    pub fn field(self, name: &str) -> Self {
        self.with(Primitive::Field(name.into()))
    }

    pub fn and(self, other: Self) -> Self {
        self.connected(Connective::And, other)
    }

    pub fn or(self, other: Self) -> Self {
        self.connected(Connective::Or, other)
    }

    fn connected(self, connective: Connective, other: Self) -> Self {
        Self::new(self.span, ExprKind::Logic(connective, [self, other].into()))
    }

    /// A read that the user did not write.
    pub fn read(self, attribute: AttributeId) -> Self {
        Self::new(self.span, ExprKind::Attribute(self.into(), attribute, Time::Implied))
    }

    pub fn iterate(self, iterator: IteratorKind, element: Slot, body: Self) -> Self {
        let span = self.span;
        let iteration = Iteration { iterator, source: self, element, body };
        Self::new(span, ExprKind::Iterate(iteration.into()))
    }

    pub fn for_all(self, element: Slot, body: Self) -> Self {
        self.iterate(IteratorKind::Join(Connective::And), element, body)
    }

    pub fn exists(self, element: Slot, body: Self) -> Self {
        self.iterate(IteratorKind::Join(Connective::Or), element, body)
    }

    /// `item` is evaluated for each element, so it should be a local.
    pub fn holds(self, element: Slot, item: Self) -> Self {
        let body = local(element, self.span).equals(item);
        self.exists(element, body)
    }

    pub fn without(self, element: Slot, item: Self) -> Self {
        let body = local(element, self.span).equals(item).negated();
        self.iterate(IteratorKind::Select, element, body)
    }

    /// The caller vouches that the kind allows the item.
    pub fn followed_by(self, item: Self, kind: Kind) -> Self {
        let last = item.with(Primitive::Collection(Kind::Sequence));
        self.against(Primitive::Join, last).with(Primitive::Retag(kind))
    }

    pub fn at(self, span: Span) -> Self {
        Self { span, ..self }
    }
}
