//! Lowers the attributes that are `= choose` to a first step, in which the system picks their values.
//!
//! ```text
//! system Log {                                 attribute started = false, revision = 0
//!   revision : Integer = choose where c        operation `the start`, admitted unless started
//! }                                              pick revision, and drop it unless c; started := true
//!                                              every other operation is admitted once started
//! ```

use std::sync::Arc;

use super::choice::filter;
use super::conformance::Depth;
use super::frame::{Frame, Schema, system};
use super::handles::has_objects;
use super::types::Type;
use super::{Checker, build};
use crate::code;
use crate::syntax::ast::{self, ClassKind, Declaration};
use mbtgen_core::assertion::plain_value;
use mbtgen_core::model::hypothesis::{Block, Event, Letter, Pattern};
use mbtgen_core::model::{
    AttributeId, Documentation, Domain, Expr, ExprKind, Operation, OperationId, PickKind, Post,
    Role, SYSTEM_CLASS, Start,
};
use mbtgen_core::source::Span;

/// An attribute that is `= choose`, with its `where`.
pub type Chosen<'a> = (AttributeId, Option<&'a ast::Expr>);

impl Checker<'_> {
    /// Until the start, each has a value that means nothing.
    pub fn declare_chosen<'a>(&mut self, declarations: &'a [Declaration]) -> Vec<Chosen<'a>> {
        let mut chosen = Vec::new();
        for declaration in declarations {
            let Declaration::Class(class) = declaration else { continue };
            for (name, condition) in &class.chosen {
                let id = self
                    .model
                    .attribute_named(SYSTEM_CLASS, &name.text)
                    .filter(|_| class.kind == ClassKind::System);
                let Some(id) = id.filter(|id| !has_objects(&self.model[*id].domain)) else {
                    let message = "only an attribute of the system that holds no object can start with `choose`";
                    self.error(
                        name.span,
                        message,
                        "for an object that an operation makes, write `choose` in that post",
                    );
                    continue;
                };
                let value =
                    build::constant(plain_value(self.model, &self.model[id].domain), name.span);
                self.declared.attributes[id.0].default = Some(self.add_def(&name.text, value));
                chosen.push((id, condition.as_ref()));
            }
        }
        chosen
    }

    /// All other operations and the invariants have been added.
    pub fn add_start(&mut self, chosen: &[Chosen<'_>]) {
        let Some(span) = chosen.first().map(|(id, _)| self.model[*id].span) else { return };
        let flag = self.add_hidden("has started", span, Domain::Boolean, Role::Started);
        self.declared.attributes[flag.0].default =
            Some(self.add_def(&Start::NAME.into(), code::boolean(false, span)));
        let has_started = || system(span).code.read(flag);
        self.model.operations.iter_mut().for_each(|operation| operation.admits.push(has_started()));
        for invariant in &mut self.model.invariants {
            invariant.check =
                build::when(has_started(), std::mem::replace(&mut invariant.check, Post::NOTHING));
            invariant.reads.add(flag);
        }
        let schema = Schema { name: Start::NAME.into(), ..Schema::default() };
        let (mut posts, picks) = self
            .in_frame(Frame { schema: Some(schema), ..self.system_frame() }, |checker| {
                (checker.picking(chosen), std::mem::take(&mut checker.frame.picks))
            });
        posts.push(build::store(system(span).code, flag, code::boolean(true, span)));
        let operation = OperationId(self.model.operations.len());
        self.model.operations.push(Operation {
            name: Start::NAME.into(),
            span,
            is_query: false,
            parameters: Vec::new(),
            result: None,
            actor: None,
            documentation: Documentation::default(),
            aliases: Vec::new(),
            admits: vec![has_started().negated()],
            assume: None,
            pre: None,
            grounds: Vec::new(),
            post: Post::Sequence(posts),
            picks,
            offers: Vec::new(),
        });
        self.model.live.start =
            Some(Start { operation, chosen: chosen.iter().map(|each| each.0).collect() });
    }

    fn picking(&mut self, chosen: &[Chosen<'_>]) -> Vec<Post> {
        let mut posts = Vec::new();
        for (id, _) in chosen {
            let attribute = self.model[*id].clone();
            let value = self.pick(
                &attribute.name,
                attribute.domain.clone(),
                PickKind::Value,
                attribute.span,
                &mut posts,
            );
            posts.push(filter(self.conforms(value.clone(), &attribute.domain, Depth::Stored)));
            posts.push(build::store(system(attribute.span).code, *id, value));
        }
        for condition in chosen.iter().filter_map(|each| each.1) {
            posts.push(filter(self.expecting(condition, &Type::Boolean)));
        }
        posts
    }

    /// There is none if the start is known.
    pub fn has_started(&self, span: Span) -> Option<Expr> {
        let mut attributes = self.model[SYSTEM_CLASS].attributes.iter();
        Some(system(span).code.read(*attributes.find(|id| self.model[**id].role == Role::Started)?))
    }

    /// For a post that makes the initial state.
    pub(super) fn require_known_at_first(&mut self, post: &Post) {
        let Some(start) = &self.model.live.start else { return };
        let mut reads = Vec::new();
        post.walk(&mut |part| {
            for expr in part.expressions() {
                self.model.walk_with_defs(expr, &mut |part| match part.kind {
                    ExprKind::Attribute(_, id, _) if start.chosen.contains(&id) => {
                        reads.push((id, part.span))
                    }
                    _ => {}
                });
            }
        });
        for (id, span) in reads {
            let message = format!(
                "this makes the initial state, and `{}` is not known by then",
                self.model[id].name
            );
            self.error(span, message, "write `= choose where …` for a value that depends on it");
        }
    }

    /// The block's sequences come after the start, which does not count for their length.
    pub fn after_the_start(&self, mut block: Block) -> Block {
        let Some(start) = &self.model.live.start else { return block };
        let mut has_it = false;
        if let Pattern::Repeat(body, 0, None) = &*block.pattern {
            body.each_letter(&mut |letter| {
                has_it |=
                    matches!(letter, Letter::Event(event) if event.operation == start.operation)
            });
        }
        if !has_it {
            let event =
                Pattern::Letter(Letter::Event(Event::free(self.model, start.operation).into()));
            block.pattern = Pattern::sequence(Arc::new(event), block.pattern);
        }
        let length = &mut block.regularity.length;
        (length.least, length.most) = (length.least.max(1) + 1, length.most.map(|most| most + 1));
        if !block.cover.is_empty() && length.least == 2 {
            length.least = 0;
        }
        block
    }
}
