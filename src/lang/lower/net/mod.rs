//! Lowers object Petri nets, in the style of CO-OPN, into the operations that synchronise their methods.
//!
//! A place is an attribute that holds a Bag. In outline:
//!
//! ```text
//! system S {                           attribute coins : Bag(Integer)
//!   place coins : Integer              operation pay
//!   method get(c : Integer) {            rows: each distinct c in coins, where c > 1
//!     take: coins(c)                     pre:  there is a row
//!   }                                    post: pick a row, and take one c out of coins
//! }
//! operation pay { sync: get(c) ; [c > 1] }
//! ```
//!
//! A `sync` is expanded, call by call, into its *ways*: one for each choice of alternatives. Along a
//! way, `rows` works out every binding of the variables under which it can fire, and `demand` says
//! whether the tokens suffice. The post, from `firing`, picks a row, and only then moves the tokens.

mod demand;
mod firing;
mod patterns;
mod rows;
mod way;

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::check::post::gate;
use crate::check::types::Type;
use crate::check::{Checker, Typed, declared_twice};
use crate::syntax::ast::{self, MethodClause};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{
    AttributeId, Caller, ClassId, Expr, Gate, Method, Name, OperationId, Parameter, Post, build,
};
use mbtgen_core::source::Span;
use way::Expander;

#[derive(Default)]
pub struct Nets {
    /// In the order of the model's.
    methods: Rc<[Declared]>,
    numbers: IndexMap<(ClassId, Name), usize>,
    expanded: FxHashSet<usize>,
    /// The names that patterns and calls have bound, by where they stand, and whether they are read.
    bound: IndexMap<Span, (Name, bool)>,
}

struct Declared {
    written: ast::Method,
    parameters: Vec<Parameter>,
}

impl Nets {
    /// The name and the parameters of each method.
    pub fn signatures(&self) -> impl Iterator<Item = (&ast::Ident, &[Parameter])> {
        self.methods.iter().map(|method| (&method.written.name, &method.parameters[..]))
    }
}

impl Checker<'_> {
    pub fn declare_nets(&mut self, classes: &[ast::Class]) {
        for (class, owner) in classes.iter().zip((0..).map(ClassId)) {
            for place in class
                .attributes
                .iter()
                .filter(|attribute| class.places.contains(&attribute.name.span))
            {
                let id = self.model.attribute_named(owner, &place.name.text);
                let marking = place.value.as_ref().map(|value| value.span);
                self.model.net.places.extend(id.map(|id| (id, marking)));
            }
        }
        let mut methods = Vec::new();
        for (class, owner) in classes.iter().zip((0..).map(ClassId)) {
            methods.extend(class.methods.iter().map(|method| self.declare_method(owner, method)));
        }
        for (method, declared) in self.model.net.methods.clone().iter().zip(&methods) {
            let base = self.model[method.owner].base;
            if let Some(first) = base.and_then(|base| self.method_of(base, &method.name)) {
                let error =
                    declared_twice(&declared.written.name, methods[first].written.name.span);
                self.report(
                    error.help("a class cannot replace a method of its base, so rename it"),
                );
            }
        }
        self.nets.methods = methods.into();
    }

    fn declare_method(&mut self, owner: ClassId, written: &ast::Method) -> Declared {
        self.require_distinct(written.parameters.iter().map(|parameter| &parameter.name));
        let parameters = Vec::from_iter(written.parameters.iter().map(|parameter| Parameter {
            name: parameter.name.text.clone(),
            domain: self.annotated(parameter),
        }));
        let name = written.name.text.clone();
        let number = self.model.net.methods.len();
        let first = *self.nets.numbers.entry((owner, name.clone())).or_insert(number);
        if first != number {
            self.report(declared_twice(&written.name, self.model.net.methods[first].span));
        }
        let (arcs, guards, syncs) = Default::default();
        let names = parameters.iter().map(|parameter| parameter.name.clone()).collect();
        let mut method =
            Method { owner, name, span: written.name.span, parameters: names, arcs, guards, syncs };
        for clause in &written.clauses {
            match clause {
                MethodClause::Arcs(arcs) => method.arcs.extend(arcs.iter().filter_map(|arc| {
                    Some((arc.kind, self.place_named(owner, &arc.place)?, arc.token.span))
                })),
                MethodClause::Guard(guard) => method.guards.push(guard.span),
                MethodClause::Sync(sync) => method.syncs.push(sync.span),
                MethodClause::Post(_) => {}
            }
        }
        self.model.net.methods.push(method);
        Declared { written: written.clone(), parameters }
    }

    pub fn method_of(&self, class: ClassId, name: &Name) -> Option<usize> {
        self.model
            .lineage(class)
            .find_map(|owner| self.nets.numbers.get(&(owner, name.clone())).copied())
    }

    fn is_place(&self, attribute: AttributeId) -> bool {
        self.model.net.places.iter().any(|(place, _)| *place == attribute)
    }

    fn place_named(&mut self, class: ClassId, name: &ast::Ident) -> Option<AttributeId> {
        let found = self.model.attribute_named(class, &name.text);
        if found.is_some_and(|id| self.is_place(id)) {
            return found;
        }
        let error = match found {
            Some(own) => Diagnostic::error(name.span, format!("`{}` is not a place", name.text))
                .related(self.model[own].span, "it is an attribute")
                .help(format!(
                    "declare it as `place {} : Type`, or set it in the method's `post`",
                    name.text
                )),
            None => {
                let places = self.model[class].attributes.iter().filter(|id| self.is_place(**id));
                let message = format!("`{}` has no place `{}`", self.model[class].name, name.text);
                Diagnostic::error(name.span, message)
                    .help(format!("declare it: `place {} : Type`; another object's places are reached by `sync`", name.text))
                    .suggest(&name.text, places.map(|id| &*self.model[*id].name))
            }
        };
        self.report_unknown(name, error);
        None
    }

    /// The operation's own post comes last, and sees what the `sync` has bound.
    pub fn synchronised(
        &mut self,
        syncs: &[&ast::Sync],
        (aliases, pre): (&mut Vec<Expr>, &mut Option<Gate>),
        own_post: &dyn Fn(&mut Checker) -> Post,
    ) -> Post {
        let methods = self.nets.methods.clone();
        let id = OperationId(self.model.operations.len());
        self.model.net.contexts.push((id, syncs.iter().map(|sync| sync.span).collect()));
        let mut expander = Expander::new(self, &methods, aliases, own_post, syncs[0].span);
        let lowered = expander.operation(Caller::Operation(id), syncs);
        let own = gate(lowered.pre.at(syncs[0].span), "a part of this `sync`");
        *pre = Some(match pre.take() {
            Some(first) => {
                let undefined =
                    gate(first.condition.clone(), "this `pre`, or a part of the `sync`,");
                Gate { condition: first.condition.and(own.condition), ..undefined }
            }
            None => own,
        });
        lowered.post
    }

    /// A method is checked at each call. One without a call is checked for any operation.
    pub fn unused_methods(&mut self) {
        let methods = self.nets.methods.clone();
        for (number, method) in methods.iter().enumerate() {
            if self.nets.expanded.contains(&number) {
                continue;
            }
            let span = method.written.name.span;
            let owner = self.model.net.methods[number].owner;
            self.for_any_operation(method.written.name.text.clone(), |checker| {
                let this =
                    Typed { code: build::local(checker.slot(), span), ty: Type::Class(owner) };
                let mut aliases = Vec::new();
                Expander::new(checker, &methods, &mut aliases, &|_| Post::NOTHING, span)
                    .alone(number, this);
            });
        }
        for (span, (name, is_read)) in std::mem::take(&mut self.nets.bound) {
            if !is_read && !self.has_errors() {
                self.report(self.never_read(&name, span));
            }
        }
    }

    /// A slip of the pen would otherwise match any token.
    fn never_read(&self, name: &Name, span: Span) -> Diagnostic {
        let message =
            format!("`{name}` is a new name here, so it matches any value, and nothing reads it");
        let help = match self.model.literals.iter().find(|literal| literal.name == *name) {
            Some(own) => format!("for the literal, write `{}::{name}`", self.model[own.owner].name),
            None => "correct the name, or write `_` if any value will do".to_owned(),
        };
        Diagnostic::warning(span, message).help(help)
    }
}
