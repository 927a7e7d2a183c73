//! Mutants that write where the spec does not: in a query, in an operation with no post, beside an error, or
//! in a chart's own bookkeeping.

use indexmap::IndexSet;

use super::instrument::Instrumenter;
use super::{Slip, SlipPlace, excerpt};
use crate::reach::catalogue::Visibility;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    AttributeId, Expr, ExprKind, Operation, Post, Role, SYSTEM, SYSTEM_CLASS, Value, build,
};
use mbtgen_core::source::Span;

/// An operation that writes nothing gets a mutant for so many attributes.
const MOST_ATTRIBUTES: usize = 2;

impl Instrumenter<'_> {
    /// It may reset what it reads, or anything if it reads nothing.
    pub fn with_writes_in_idle_operation(&mut self, operation: &Operation, probed: Post) -> Post {
        // A query writes only the numbers of the objects that it shows.
        if !operation.is_query && !self.plain.writes_of(&operation.post).is_empty() {
            return probed;
        }
        let mut attributes = IndexSet::new();
        for expr in operation.expressions() {
            self.plain.walk_with_defs(expr, &mut |part| {
                if let ExprKind::Attribute(_, attribute, _) = part.kind {
                    attributes.insert(attribute);
                }
            });
        }
        if operation.post.is_nothing() {
            attributes.extend(self.plain[SYSTEM_CLASS].attributes.iter().copied());
        }
        self.with_resets(probed, (operation.span, ""), attributes, MOST_ATTRIBUTES)
    }

    /// A branch that only sends a message may reset what the operation writes elsewhere.
    pub fn with_write_in_error(&mut self, plain: &Post, probed: Post) -> Post {
        let (mut sent_at, mut is_plain) = (None, true);
        plain.walk(&mut |part| match part {
            Post::Send(send) => sent_at = Some(send.span),
            Post::If(..) | Post::ForAll { .. } | Post::Repeat(_) => is_plain = false,
            _ => {}
        });
        let operation =
            self.plain.operations.get(self.body.owners[0].0).filter(|each| each.offers.is_empty());
        match operation.zip(sent_at) {
            Some((operation, span)) if is_plain && self.plain.writes_of(plain).is_empty() => {
                let written = self.plain.writes_of(&operation.post).attributes;
                let place = format!("beside `{}`, ", excerpt(self.sources, span));
                self.with_resets(probed, (span, &place), written, 1)
            }
            _ => probed,
        }
    }

    /// Adds the slips that a client has prepared for this place.
    pub fn with_slips(&mut self, probed: Post, place: Option<SlipPlace>, machine: &Expr) -> Post {
        let Some(slips) = place.and_then(|place| self.wishes.slips.get(&place)) else {
            return probed;
        };
        let mut posts = vec![probed];
        for Slip { what, span, attribute, source, value } in slips {
            let truth = |value| build::constant(Value::Boolean(value), *span);
            let words = (what.clone(), what.replace('`', ""));
            let variant = self.named_mutant(GoalKind::Mutants, *span, truth(true), words);
            let source = machine.clone().read(*source);
            let value = value.clone().map_or(source.clone(), |value| build::constant(value, *span));
            let write =
                build::when(source.defined(), build::store(machine.clone(), *attribute, value));
            posts.push(build::when(self.beside(truth(false), vec![variant]), write));
        }
        Post::Sequence(posts)
    }

    fn with_resets(
        &mut self,
        probed: Post,
        (span, place): (Span, &str),
        attributes: impl IntoIterator<Item = AttributeId>,
        most: usize,
    ) -> Post {
        let model = self.plain;
        if !self.scope.asks(GoalKind::Mutants) || self.is_in_pattern() || self.is_shared(span) {
            return probed;
        }
        let can_show = |id: &AttributeId| {
            model[*id].owner == SYSTEM_CLASS
                && model[*id].role == Role::Written
                && self.catalogue.visibilities[id.0] != Visibility::None
                && self.written.attributes.contains(id)
        };
        let attributes = Vec::from_iter(attributes.into_iter().filter(can_show).take(most));
        let mut posts = vec![probed];
        for attribute in attributes {
            let Some(initial) = model.initial.field(model, SYSTEM, attribute) else { continue };
            let truth = |value| build::constant(Value::Boolean(value), span);
            let (operation, name) = (&model[self.body.owners[0]].name, &model[attribute].name);
            let words = (
                format!("{place}`{operation}` also resets `{name}`"),
                format!("and it resets {name}"),
            );
            let variant = self.named_mutant(GoalKind::Mutants, span, truth(true), words);
            let store = build::store(
                Expr::new(span, ExprKind::Named(SYSTEM)),
                attribute,
                build::constant(initial.clone(), span),
            );
            posts.push(build::when(self.beside(truth(false), vec![variant]), store));
        }
        Post::Sequence(posts)
    }
}
