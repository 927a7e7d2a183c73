//! Finds the attributes that no answer depends on, or only by their size.
//!
//! If `posts` is only appended to and counted, no test can tell `append` from `prepend`.

use rustc_hash::FxHashSet;

use crate::reach::catalogue::Visibility;
use mbtgen_core::model::{Domain, Expr, ExprKind, Kind, Model, Post, Primitive, Role, Store};

/// By attribute.
pub fn visibilities(model: &Model) -> Vec<Visibility> {
    let mut code = Vec::from_iter(model.defs.iter().map(|def| &def.body));
    let mut own_reads = FxHashSet::default();
    for operation in &model.operations {
        code.extend(operation.expressions().into_iter().chain(&operation.admits));
        operation.post.walk(&mut |post| {
            if let Post::Statement(_, statement) = post {
                own_reads.extend(own_read(model, statement).map(std::ptr::from_ref));
            }
        });
    }
    let hidden = |attribute: &mbtgen_core::model::Attribute| match attribute.role {
        Role::Written => Visibility::None,
        _ => Visibility::Whole,
    };
    let mut all = Vec::from_iter(model.attributes.iter().map(hidden));
    let mut counted = FxHashSet::default();
    for expr in code {
        expr.walk(&mut |part| {
            counted.extend(counted_collection(part).map(std::ptr::from_ref));
            let ExprKind::Attribute(_, attribute, _) = part.kind else { return };
            let (read, known) = (std::ptr::from_ref(part), &mut all[attribute.0]);
            if counted.contains(&read) && *known != Visibility::Whole {
                *known = Visibility::Size;
            } else if !own_reads.contains(&read) {
                *known = Visibility::Whole;
            }
        });
    }
    all
}

fn counted_collection(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Apply(Primitive::Size | Primitive::IsEmpty, operands) => Some(bare(&operands[0])),
        ExprKind::Strict("notEmpty", bindings, _) => Some(bare(&bindings[0].1)),
        _ => None,
    }
}

fn bare(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Apply(Primitive::OrEmpty(_) | Primitive::Retag(_), operands) => {
            bare(&operands[0])
        }
        _ => expr,
    }
}

/// In `count += 1` or `log = log@pre->append(x)`: the read that goes only into the attribute's next
/// value, and that cannot make it undefined or of another size.
fn own_read<'p>(model: &Model, statement: &'p Post) -> Option<&'p Expr> {
    let (mut stores, mut bindings) = (Vec::<&Store>::new(), Vec::new());
    statement.walk(&mut |post| match post {
        Post::Store(store) => stores.push(store),
        Post::Let(slot, value) => bindings.push((*slot, value)),
        _ => {}
    });
    let [Store { attribute, value, .. }] = stores[..] else { return None };
    let value = match value.kind {
        ExprKind::Local(stored) => bindings.iter().find(|(slot, _)| *slot == stored)?.1,
        _ => value,
    };
    let read = match (&bare(value).kind, model[*attribute].domain.unnamed()) {
        (
            ExprKind::Apply(Primitive::Add | Primitive::Subtract, operands),
            Domain::Integer | Domain::Real,
        ) => &operands[0],
        (
            ExprKind::Strict("append" | "prepend" | "including", bindings, _),
            Domain::Collection(Kind::Sequence | Kind::Bag, _),
        ) => bare(&bindings[0].1),
        _ => return None,
    };
    // A `let` that the user wrote may have other readers.
    let mut has_other_uses = false;
    statement.walk(&mut |post| {
        has_other_uses |=
            !matches!(post, Post::Sequence(_) | Post::Let(..) | Post::Require(_) | Post::Store(_));
    });
    matches!(read.kind, ExprKind::Attribute(_, read, _) if read == *attribute && !has_other_uses)
        .then_some(read)
}
