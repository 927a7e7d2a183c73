//! Copies code with its direct parts replaced.

use super::{Expr, ExprKind, Iteration, IteratorKind, Post, Repeat, Send, Store};

impl Expr {
    /// The parts are visited in the order in which they are evaluated.
    pub fn with_parts(&self, replace: &mut impl FnMut(&Self) -> Self) -> Self {
        use ExprKind as K;
        let kind = match &self.kind {
            K::Constant(_)
            | K::Local(_)
            | K::Alias(_)
            | K::Sender
            | K::Result
            | K::Named(_)
            | K::AllInstances(_)
            | K::Probed(_) => self.kind.clone(),
            K::Attribute(object, attribute, time) => {
                K::Attribute(replace(object).into(), *attribute, *time)
            }
            K::IsInstance(object, test) => K::IsInstance(replace(object).into(), *test),
            K::Before(inner) => K::Before(replace(inner).into()),
            K::Decision(id, inner) => K::Decision(*id, replace(inner).into()),
            K::Call(def, arguments, time) => {
                K::Call(*def, arguments.iter().map(replace).collect(), *time)
            }
            K::Apply(primitive, operands) => {
                K::Apply(primitive.clone(), operands.iter().map(replace).collect())
            }
            K::Let(slot, value, body) => K::Let(*slot, replace(value).into(), replace(body).into()),
            K::Strict(name, bindings, body) => {
                let bindings =
                    bindings.iter().map(|(slot, value)| (*slot, replace(value))).collect();
                K::Strict(name, bindings, replace(body).into())
            }
            K::If(parts) => K::If(parts.each_ref().map(replace).into()),
            K::Logic(connective, operands) => {
                K::Logic(*connective, operands.each_ref().map(replace).into())
            }
            K::Iterate(iteration) => {
                let source = replace(&iteration.source);
                let iterator = match &iteration.iterator {
                    IteratorKind::Fold { accumulator, initial } => {
                        IteratorKind::Fold { accumulator: *accumulator, initial: replace(initial) }
                    }
                    other => other.clone(),
                };
                let element = iteration.element;
                let body = replace(&iteration.body);
                K::Iterate(Iteration { iterator, source, element, body }.into())
            }
        };
        Self { kind, span: self.span, written: self.written.clone() }
    }
}

/// Replaces the parts of a post.
pub trait Rewriter {
    fn expression(&mut self, expr: &Expr) -> Expr;
    fn post(&mut self, post: &Post) -> Post;
}

impl Post {
    /// What only checks for faults of the spec stays as it is.
    pub fn with_parts(&self, rewriter: &mut impl Rewriter) -> Self {
        match self {
            Self::Create(..)
            | Self::Require(_)
            | Self::Condition(..)
            | Self::Mark(..)
            | Self::Overlap(..)
            | Self::Measure(_) => self.clone(),
            Self::InOrder(post) => Self::InOrder(rewriter.post(post).into()),
            Self::Microstep(post) => Self::Microstep(rewriter.post(post).into()),
            Self::Repeat(repeat) => Self::Repeat(Box::new(Repeat {
                body: rewriter.post(&repeat.body),
                again: rewriter.expression(&repeat.again),
                endless: repeat.endless.clone(),
                passed: repeat.passed,
                forks: repeat.forks.clone(),
                chosen_move: repeat.chosen_move,
                timer_moves: repeat.timer_moves.clone(),
            })),
            Self::Sequence(posts) => {
                Self::Sequence(posts.iter().map(|post| rewriter.post(post)).collect())
            }
            Self::Statement(statement, post) => {
                Self::Statement(*statement, rewriter.post(post).into())
            }
            Self::Let(slot, value) => Self::Let(*slot, rewriter.expression(value)),
            Self::If(condition, then, otherwise) => Self::If(
                rewriter.expression(condition),
                rewriter.post(then).into(),
                rewriter.post(otherwise).into(),
            ),
            Self::ForAll { element, source, body } => Self::ForAll {
                element: *element,
                source: rewriter.expression(source),
                body: rewriter.post(body).into(),
            },
            Self::Destroy(object, class) => Self::Destroy(rewriter.expression(object), *class),
            Self::Return(value) => Self::Return(rewriter.expression(value)),
            Self::Store(store) => Self::Store(Store {
                object: rewriter.expression(&store.object),
                value: rewriter.expression(&store.value),
                attribute: store.attribute,
                equation: store.equation,
            }),
            Self::Send(send) => Self::Send(Send {
                receiver: send.receiver.as_ref().map(|receiver| rewriter.expression(receiver)),
                arguments: send.arguments.iter().map(|each| rewriter.expression(each)).collect(),
                message: send.message,
                span: send.span,
            }),
        }
    }
}
