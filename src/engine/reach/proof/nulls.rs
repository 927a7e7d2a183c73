//! Shows that a collection never holds `null`, from where its elements come.
//!
//! Induction sees only the first few elements of a collection, so it cannot show this.

use rustc_hash::FxHashSet;

use mbtgen_core::model::{
    AttributeId, Domain, Expr, ExprKind, Invariant, IteratorKind, Model, Operation, Post,
    Primitive, Role, Value,
};

pub struct Flow<'m> {
    model: &'m Model,
    /// Those in which a `null` may stand, at any depth.
    tainted: FxHashSet<AttributeId>,
}

impl<'m> Flow<'m> {
    pub fn of(model: &'m Model) -> Self {
        let attributes = (0..model.attributes.len()).map(AttributeId);
        let mut flow = Self {
            model,
            tainted: attributes.filter(|id| allows_null(&model[*id].domain)).collect(),
        };
        loop {
            let known = flow.tainted.len();
            for operation in &model.operations {
                operation.post.walk(&mut |post| match post {
                    Post::Store(store)
                        if !flow.tainted.contains(&store.attribute)
                            && flow.reaches(operation, &store.value) =>
                    {
                        flow.tainted.insert(store.attribute);
                    }
                    _ => {}
                });
            }
            if flow.tainted.len() == known {
                return flow;
            }
        }
    }

    pub fn may_hold_null(&self, attribute: AttributeId) -> bool {
        self.tainted.contains(&attribute)
    }

    /// Whether it is the type of an attribute that asks for nothing but values, and gets them.
    pub fn keeps(&self, invariant: &Invariant) -> bool {
        let asks_more = |part: &Domain| match part {
            Domain::Named(named) => named.predicate.is_some(),
            _ => matches!(part, Domain::Range(..) | Domain::Class(_)),
        };
        self.model.attributes.iter().enumerate().any(|(id, attribute)| {
            attribute.span == invariant.span
                && attribute.role == Role::Written
                && !attribute.domain.contains(&asks_more)
                && !self.tainted.contains(&AttributeId(id))
        })
    }

    /// Whether a `null` may be in the value. Tests of a value pass none on.
    fn reaches(&self, operation: &Operation, value: &Expr) -> bool {
        let (mut pending, mut seen) = (vec![(value, true)], FxHashSet::default());
        while let Some((expr, is_in_operation)) = pending.pop() {
            if !seen.insert(std::ptr::from_ref(expr)) {
                continue;
            }
            let mut parts = Vec::<&Expr>::new();
            match &expr.kind {
                ExprKind::Constant(value) if holds_null(value) => return true,
                ExprKind::Attribute(_, attribute, _) if self.tainted.contains(attribute) => {
                    return true;
                }
                ExprKind::Result if operation.result.as_ref().is_some_and(allows_null) => {
                    return true;
                }
                ExprKind::Local(slot) if is_in_operation => {
                    let picked = operation
                        .picks
                        .iter()
                        .find(|pick| pick.slot == *slot)
                        .map(|pick| &pick.input);
                    if operation
                        .parameters
                        .get(slot.0)
                        .or(picked)
                        .is_some_and(|input| allows_null(&input.domain))
                    {
                        return true;
                    }
                    operation.post.walk(&mut |post| match post {
                        Post::Let(bound, value)
                        | Post::ForAll { element: bound, source: value, .. }
                            if bound == slot =>
                        {
                            parts.push(value)
                        }
                        _ => {}
                    });
                }
                ExprKind::Alias(index) => parts.push(&operation.aliases[*index]),
                ExprKind::Call(def, arguments, _) => {
                    pending.push((&self.model[*def].body, false));
                    parts.extend(arguments);
                }
                ExprKind::Apply(
                    Primitive::Equal
                    | Primitive::IsUndefined
                    | Primitive::IsInvalid
                    | Primitive::Size,
                    _,
                ) => {}
                ExprKind::Apply(_, operands) => parts.extend(operands),
                ExprKind::If(branches) => parts.extend(&branches[1..]),
                ExprKind::Logic(_, operands) => parts.extend(&**operands),
                ExprKind::Before(inner) | ExprKind::Decision(_, inner) => parts.push(inner),
                ExprKind::Probed(probed) => parts.push(&probed.inner),
                ExprKind::Let(_, value, body) => parts.extend([&**value, body]),
                ExprKind::Strict(_, bindings, body) => {
                    parts.extend(bindings.iter().map(|binding| &binding.1).chain([&**body]))
                }
                ExprKind::Iterate(iteration) => {
                    parts.push(&iteration.source);
                    match &iteration.iterator {
                        IteratorKind::Select | IteratorKind::SortedBy => {}
                        IteratorKind::Fold { initial, .. } => {
                            parts.extend([initial, &iteration.body])
                        }
                        _ => parts.push(&iteration.body),
                    }
                }
                ExprKind::Constant(_)
                | ExprKind::Attribute(..)
                | ExprKind::Result
                | ExprKind::Local(_)
                | ExprKind::Sender
                | ExprKind::Named(_)
                | ExprKind::AllInstances(_)
                | ExprKind::IsInstance(..) => {}
            }
            pending.extend(parts.into_iter().map(|part| (part, is_in_operation)));
        }
        false
    }
}

fn allows_null(domain: &Domain) -> bool {
    domain.contains(&|part| matches!(part, Domain::Optional(_)))
}

fn holds_null(value: &Value) -> bool {
    match value {
        Value::Tuple(fields) => fields.iter().any(|field| holds_null(&field.1)),
        _ => *value == Value::Null || value.items().iter().any(holds_null),
    }
}
