//! What is in scope, and what is allowed, where an expression stands.

use std::rc::Rc;

use super::types::Type;
use super::{Checker, Lazy, Typed, build, declared_twice};
use crate::syntax::ast;
use mbtgen_core::model::{
    ClassId, Domain, Expr, ExprKind, MessageId, Name, Post, SYSTEM, SYSTEM_CLASS, Slot,
};
use mbtgen_core::source::Span;

/// Belongs to one def or operation. Slots are never reused in it, because an alias may be
/// evaluated in the middle of any other expression.
#[derive(Default)]
pub struct Frame {
    pub scope: Scope,
    pub slots: usize,
    pub schema: Option<Schema>,
    pub mixes_types: bool,
    /// The post has said `result.oclIsNew()`.
    pub has_new_result: bool,
    /// No equation sets `result` on each path, so the system picks it.
    pub is_result_open: bool,
    pub has_read_result: bool,
    /// The effects being expanded, and how many have been.
    pub effects: Vec<Name>,
    pub expansions: usize,
    pub picks: Vec<mbtgen_core::model::Pick>,
    /// How many `or`s and `choose`s, and which loops, stand around the post being checked.
    pub choices: usize,
    pub loops: Vec<super::choice::Loop>,
    pub macrostep: crate::lower::statechart::Macrostep,
}

#[derive(Clone, Default)]
pub struct Scope {
    /// The innermost is last.
    pub variables: Vec<Variable>,
    pub implicit: Vec<Typed>,
    pub this: Option<Typed>,
    pub sees_aliases: bool,
    pub in_post: bool,
    pub in_decision: bool,
    /// Inside the text of a library function: the call that all its code is blamed on.
    pub library_call: Option<Span>,
}

#[derive(Clone)]
pub struct Variable {
    pub name: Name,
    pub slot: Slot,
    pub ty: Type,
    /// Where its name is declared, if that is known.
    pub declared: Option<Span>,
}

/// The operation being checked.
#[derive(Default)]
pub struct Schema {
    pub name: Name,
    pub is_query: bool,
    pub sender: Option<Type>,
    pub result: Option<Domain>,
    pub messages: Option<(Vec<MessageId>, Span)>,
    /// The scope of the parameters, in which aliases are checked.
    pub outermost: Scope,
    pub aliases: Vec<(Name, Lazy<ast::Binding, Rc<Typed>>)>,
}

impl Frame {
    /// A frame whose first slot is `self`.
    pub fn of_self(ty: Type) -> Frame {
        let this = Some(Typed { code: build::local(Slot(0), Span::default()), ty });
        Frame { scope: Scope { this, ..Scope::default() }, slots: 1, ..Frame::default() }
    }

    pub fn slot(&mut self) -> Slot {
        self.slots += 1;
        Slot(self.slots - 1)
    }
}

impl Variable {
    pub fn written(name: &ast::Ident, slot: Slot, ty: Type) -> Self {
        Self { name: name.text.clone(), slot, ty, declared: Some(name.span) }
    }

    pub fn implied(name: Name, slot: Slot, ty: Type) -> Self {
        Self { name, slot, ty, declared: None }
    }
}

pub fn system(span: Span) -> Typed {
    Typed { code: Expr::new(span, ExprKind::Named(SYSTEM)), ty: Type::Class(SYSTEM_CLASS) }
}

impl Checker<'_> {
    pub fn system_frame(&self) -> Frame {
        let this = (!self.model.classes.is_empty()).then(|| system(Span::default()));
        Frame { scope: Scope { this, ..Scope::default() }, ..Frame::default() }
    }

    pub fn in_frame<T>(&mut self, frame: Frame, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, frame);
        let outcome = work(self);
        self.frame = outer;
        outcome
    }

    pub fn in_scope<T>(&mut self, scope: Scope, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame.scope, scope);
        let outcome = work(self);
        self.frame.scope = outer;
        outcome
    }

    /// Forgets the variables that `work` declares.
    pub(super) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let variables = self.frame.scope.variables.len();
        let implicit = self.frame.scope.implicit.len();
        let outcome = work(self);
        self.frame.scope.variables.truncate(variables);
        self.frame.scope.implicit.truncate(implicit);
        outcome
    }

    pub fn slot(&mut self) -> Slot {
        self.frame.slot()
    }

    /// Evaluates the value once, and gives the code that reads it.
    pub fn keep(&mut self, value: Expr, span: Span, posts: &mut Vec<Post>) -> Expr {
        let slot = self.slot();
        posts.push(Post::Let(slot, value));
        build::local(slot, span)
    }

    /// For code that is the same in every operation, and so has no `sender` and no `result`.
    pub fn without_sender_and_result<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let Some(schema) = &mut self.frame.schema else { return work(self) };
        let sender = schema.sender.take();
        let result = schema.result.take();
        let outcome = work(self);
        if let Some(schema) = &mut self.frame.schema {
            schema.sender = sender;
            schema.result = result;
        }
        outcome
    }

    pub(super) fn declare_variable(&mut self, name: &ast::Ident, ty: Type) -> Slot {
        let slot = self.slot();
        self.frame.scope.variables.push(Variable::written(name, slot, ty));
        slot
    }

    pub fn declare_implied(&mut self, name: &Name, ty: Type) -> Slot {
        let slot = self.slot();
        self.frame.scope.variables.push(Variable::implied(name.clone(), slot, ty));
        slot
    }

    pub fn require_distinct<'a>(&mut self, names: impl IntoIterator<Item = &'a ast::Ident>) {
        let mut seen = rustc_hash::FxHashMap::default();
        for name in names {
            if let Some(first) = seen.insert(&name.text, name.span) {
                self.report(declared_twice(name, first));
            }
        }
    }
}

pub fn instances(class: ClassId, span: Span) -> Expr {
    Expr::new(span, ExprKind::AllInstances(class))
}
