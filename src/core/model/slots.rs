//! Which slots of its frame some code uses.

use super::{Def, Expr, ExprKind, IteratorKind, Operation, Post, Slot};

impl Operation {
    /// Neither this slot nor any later one is in use.
    pub fn free_slot(&self) -> Slot {
        let all = Vec::from_iter(self.expressions().into_iter().chain(&self.admits));
        free_slot(&all, Some(&self.post), self.parameters.len())
    }
}

impl Def {
    pub fn free_slot(&self) -> Slot {
        free_slot(&[&self.body], None, self.arity)
    }
}

fn free_slot(code: &[&Expr], post: Option<&Post>, arity: usize) -> Slot {
    let mut next_slot = arity;
    let mut take = |slot: &Slot| next_slot = next_slot.max(slot.0 + 1);
    let mut culprits = Vec::new();
    if let Some(post) = post {
        post.walk(&mut |part| match part {
            Post::Let(slot, _) | Post::Create(slot, ..) | Post::ForAll { element: slot, .. } => {
                take(slot)
            }
            Post::Require(requirement) => culprits.extend(&requirement.culprit),
            Post::Measure(measure) => culprits.push(&measure.code),
            Post::Sequence(_)
            | Post::Statement(..)
            | Post::If(..)
            | Post::Microstep(_)
            | Post::InOrder(_)
            | Post::Repeat(_)
            | Post::Mark(..)
            | Post::Overlap(..)
            | Post::Destroy(..)
            | Post::Store(_)
            | Post::Return(_)
            | Post::Send(_)
            | Post::Condition(..) => {}
        });
    }
    for expr in code.iter().copied().chain(culprits) {
        expr.walk(&mut |part| match &part.kind {
            ExprKind::Local(slot) | ExprKind::Let(slot, ..) => take(slot),
            ExprKind::Strict(_, bindings, _) => {
                bindings.iter().for_each(|binding| take(&binding.0))
            }
            ExprKind::Iterate(iteration) => {
                take(&iteration.element);
                if let IteratorKind::Fold { accumulator, .. } = &iteration.iterator {
                    take(accumulator);
                }
            }
            _ => {}
        });
    }
    Slot(next_slot)
}
