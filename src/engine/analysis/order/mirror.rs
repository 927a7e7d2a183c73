//! Copies a model so that it goes through some of its Sets, Bags and Maps backwards.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use mbtgen_core::model::{
    Domain, Expr, ExprKind, Form, IteratorKind, Kind, Model, Post, Primitive, Rewriter,
};
use mbtgen_core::source::Span;

/// A place in the spec that takes the elements of an unordered collection one after another.
pub struct Reading<'m> {
    pub span: Span,
    pub kind: Kind,
    /// An effect or an entry has code for each of its uses.
    collections: Vec<&'m Expr>,
}

pub fn readings(model: &Model) -> Vec<Reading<'_>> {
    let mut all = IndexMap::<Span, Reading<'_>>::new();
    let mut found = Vec::new();
    let of_operations = model.operations.iter().flat_map(|operation| operation.expressions());
    for whole in of_operations.chain(model.defs.iter().map(|def| &def.body)) {
        whole.walk(&mut |expr| found.extend(taken_in_order(expr).map(|part| (expr.span, part))));
    }
    for operation in &model.operations {
        operation.post.walk(&mut |post| match post {
            // Only a `forAll` binds the left side of its `->`.
            Post::Let(_, source) if receiver_kind(source).is_some() => {
                found.push((source.span, source))
            }
            _ => {}
        });
    }
    for (span, collection) in found {
        if let Some(kind) = unordered_kind(collection) {
            let new = Reading { span, kind, collections: Vec::new() };
            all.entry(span).or_insert(new).collections.push(collection);
        }
    }
    all.into_values().collect()
}

/// The part of the expression whose order may decide its value.
fn taken_in_order(expr: &Expr) -> Option<&Expr> {
    if let Some(argument) = appended_collection(expr) {
        return Some(argument);
    }
    match &expr.kind {
        ExprKind::Iterate(iteration) => match iteration.iterator {
            IteratorKind::Fold { .. } | IteratorKind::SortedBy => Some(&iteration.source),
            IteratorKind::Closure if receiver_kind(&iteration.source)?.is_ordered() => {
                Some(&iteration.body)
            }
            _ => None,
        },
        // This is `any`.
        ExprKind::Apply(Primitive::First, operands) => match &operands[0].kind {
            ExprKind::Iterate(selection) => Some(&selection.source),
            _ => None,
        },
        ExprKind::Apply(Primitive::Convert(kind) | Primitive::Retag(kind), operands)
            if kind.is_ordered() =>
        {
            match &operands[0].kind {
                ExprKind::Apply(Primitive::Flatten, nested) => match &nested[0].kind {
                    ExprKind::Iterate(parts) => Some(&parts.body),
                    _ => None,
                },
                _ => Some(&operands[0]).filter(|operand| receiver_kind(operand).is_some()),
            }
        }
        _ => None,
    }
}

/// The argument of a `union` or an `includingAll` that gives an ordered collection.
fn appended_collection(expr: &Expr) -> Option<&Expr> {
    let written = expr.written.as_ref()?;
    let Form::Call { name, .. } = &written.form else { return None };
    let is_ordered = matches!(written.domain, Domain::Collection(kind, _) if kind.is_ordered());
    if !is_ordered || !matches!(&**name, "union" | "includingAll") {
        return None;
    }
    let call = match &expr.kind {
        ExprKind::Apply(_, operands) => operands.first()?,
        _ => expr,
    };
    let ExprKind::Strict(_, bindings, _) = &call.kind else { return None };
    Some(&bindings.get(1)?.1)
}

/// What stands left of a `->` is wrapped with its kind.
fn receiver_kind(expr: &Expr) -> Option<Kind> {
    match expr.kind {
        ExprKind::Apply(Primitive::OrEmpty(kind), _) => Some(kind),
        _ => None,
    }
}

/// A constant, such as all literals of an enum, has the order that the spec's own text gives it.
fn unordered_kind(collection: &Expr) -> Option<Kind> {
    let (kind, value) = match (&collection.kind, &collection.written) {
        (ExprKind::Apply(Primitive::OrEmpty(kind), operands), _) => (*kind, &operands[0]),
        (_, Some(written)) if let Domain::Collection(kind, _) = written.domain => {
            (kind, collection)
        }
        _ => return None,
    };
    (!kind.is_ordered() && !matches!(value.kind, ExprKind::Constant(_))).then_some(kind)
}

/// The readings must be of this model.
pub fn mirrored(model: &Model, readings: &[Reading<'_>]) -> Model {
    let collections = readings.iter().flat_map(|reading| &reading.collections);
    let mut mirror =
        Mirror(collections.map(|collection| std::ptr::from_ref(*collection)).collect());
    let mut copy = model.clone();
    for (new, old) in copy.defs.iter_mut().zip(&model.defs) {
        new.body = mirror.expression(&old.body);
    }
    for (new, old) in copy.operations.iter_mut().zip(&model.operations) {
        new.aliases = old.aliases.iter().map(|alias| mirror.expression(alias)).collect();
        for (new, old) in new.pre.iter_mut().zip(&old.pre) {
            new.condition = mirror.expression(&old.condition);
        }
        for (new, old) in new.grounds.iter_mut().zip(&old.grounds) {
            new.is_unmet = mirror.expression(&old.is_unmet);
            new.reason = old.reason.as_ref().map(|reason| mirror.post(reason));
        }
        new.post = mirror.post(&old.post);
    }
    copy
}

/// It reverses the expressions at these addresses.
struct Mirror(FxHashSet<*const Expr>);

impl Rewriter for Mirror {
    fn expression(&mut self, expr: &Expr) -> Expr {
        let copy = expr.with_parts(&mut |part| self.expression(part));
        match self.0.contains(&std::ptr::from_ref(expr)) {
            true => copy.with(Primitive::Reverse),
            false => copy,
        }
    }

    fn post(&mut self, post: &Post) -> Post {
        post.with_parts(self)
    }
}
