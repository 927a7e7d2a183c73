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

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::check::post::gate;
use crate::check::types::Type;
use crate::check::{Checker, Typed, declared_twice};
use crate::syntax::ast::{self, MethodClause};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{
    AttributeId, Caller, ClassId, Gate, Method, Model, Name, Operation, OperationId, Parameter,
    Post, build,
};
use mbtgen_core::source::Span;
use way::Expander;

#[derive(Default)]
pub struct Nets {
    methods: Methods,
    usage: Usage,
}

#[derive(Default)]
struct Methods {
    /// In the order of the model's.
    declared: Vec<Declared>,
    numbers: IndexMap<(ClassId, Name), usize>,
}

/// What the synchronisations so far have come to.
#[derive(Default)]
struct Usage {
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
        self.methods.declared.iter().map(|method| (&method.written.name, &method.parameters[..]))
    }

    pub fn declare(checker: &mut Checker, classes: &[ast::Class]) -> Self {
        let classes = classes.iter().zip((0..).map(ClassId));
        for (class, owner) in classes.clone() {
            for attribute in &class.attributes {
                if class.places.contains(&attribute.name.span)
                    && let Some(id) = checker.model.attribute_named(owner, &attribute.name.text)
                {
                    checker
                        .model
                        .net
                        .places
                        .push((id, attribute.value.as_ref().map(|value| value.span)));
                }
            }
        }
        let mut methods = Methods::default();
        for (class, owner) in classes {
            class.methods.iter().for_each(|method| methods.declare(checker, owner, method));
        }
        for (method, declared) in checker.model.net.methods.iter().zip(&methods.declared) {
            if let Some(base) = checker.model[method.owner].base
                && let Some(first) = methods.find(checker.model, base, &method.name)
            {
                let error =
                    declared_twice(&declared.written.name, checker.model.net.methods[first].span);
                let help = "a class cannot replace a method of its base, so rename it";
                checker.diagnostics.report(error.help(help));
            }
        }
        Self { methods, usage: Usage::default() }
    }

    /// Adds to the operation's `pre` and aliases, and gives its post. The post that is written comes
    /// last in that, and sees what the `sync` has bound.
    pub fn synchronise(
        &mut self,
        checker: &mut Checker,
        operation: &mut Operation,
        syncs: &[&ast::Sync],
        written_post: &dyn Fn(&mut Checker) -> Post,
    ) -> Post {
        let id = OperationId(checker.model.operations.len());
        let span = syncs[0].span;
        checker.model.net.contexts.push((id, syncs.iter().map(|sync| sync.span).collect()));
        let mut expander = Expander::new(checker, self, &mut operation.aliases, written_post, span);
        let lowered = expander.operation(Caller::Operation(id), syncs);
        let can_fire = lowered.pre.at(span);
        operation.pre = Some(match operation.pre.take() {
            Some(first) => Gate {
                condition: first.condition.clone().and(can_fire),
                ..gate(first.condition, "this `pre`, or a part of the `sync`,")
            },
            None => gate(can_fire, "a part of this `sync`"),
        });
        lowered.post
    }

    /// A method is checked at each call. One without a call is checked for any operation.
    pub fn check_unused(&mut self, checker: &mut Checker) {
        for number in 0..self.methods.declared.len() {
            if self.usage.expanded.contains(&number) {
                continue;
            }
            let Method { owner, span, ref name, .. } = checker.model.net.methods[number];
            checker.for_any_operation(name.clone(), |checker| {
                let this =
                    Typed { code: build::local(checker.slot(), span), ty: Type::Class(owner) };
                Expander::new(checker, self, &mut Vec::new(), &|_| Post::NOTHING, span)
                    .alone(number, this);
            });
        }
        for (span, (name, is_read)) in &self.usage.bound {
            if !is_read && !checker.has_errors() {
                checker.report(never_read(checker.model, name, *span));
            }
        }
    }
}

impl Methods {
    fn declare(&mut self, checker: &mut Checker, owner: ClassId, written: &ast::Method) {
        let parameters = checker.parameters(&written.parameters);
        let name = written.name.text.clone();
        let number = self.declared.len();
        let first = *self.numbers.entry((owner, name.clone())).or_insert(number);
        if first != number {
            checker.report(declared_twice(&written.name, checker.model.net.methods[first].span));
        }
        let mut arcs = Vec::new();
        let mut guards = Vec::new();
        let mut syncs = Vec::new();
        for clause in &written.clauses {
            match clause {
                MethodClause::Arcs(written) => arcs.extend(written.iter().filter_map(|arc| {
                    Some((arc.kind, place_named(checker, owner, &arc.place)?, arc.token.span))
                })),
                MethodClause::Guard(guard) => guards.push(guard.span),
                MethodClause::Sync(sync) => syncs.push(sync.span),
                MethodClause::Post(_) => {}
            }
        }
        let span = written.name.span;
        let names = parameters.iter().map(|parameter| parameter.name.clone()).collect();
        let method = Method { owner, name, span, parameters: names, arcs, guards, syncs };
        checker.model.net.methods.push(method);
        self.declared.push(Declared { written: written.clone(), parameters });
    }

    fn find(&self, model: &Model, class: ClassId, name: &Name) -> Option<usize> {
        model.lineage(class).find_map(|owner| self.numbers.get(&(owner, name.clone())).copied())
    }
}

pub fn syncs_of(operation: &ast::Operation) -> Vec<&ast::Sync> {
    let syncs = operation.clauses.iter().filter_map(|clause| match clause {
        ast::Clause::Sync(sync) => Some(sync),
        _ => None,
    });
    syncs.collect()
}

fn is_place(model: &Model, attribute: AttributeId) -> bool {
    model.net.places.iter().any(|(place, _)| *place == attribute)
}

fn place_named(checker: &mut Checker, class: ClassId, name: &ast::Ident) -> Option<AttributeId> {
    let found = checker.model.attribute_named(class, &name.text);
    if found.is_some_and(|id| is_place(checker.model, id)) {
        return found;
    }
    let error = match found {
        Some(id) => Diagnostic::error(name.span, format!("`{}` is not a place", name.text))
            .related(checker.model[id].span, "it is an attribute")
            .help(format!(
                "declare it as `place {} : Type`, or set it in the method's `post`",
                name.text
            )),
        None => {
            let places =
                checker.model[class].attributes.iter().filter(|id| is_place(checker.model, **id));
            let message = format!("`{}` has no place `{}`", checker.model[class].name, name.text);
            Diagnostic::error(name.span, message)
                .help(format!(
                    "declare it: `place {} : Type`; another object's places are reached by `sync`",
                    name.text
                ))
                .suggest(&name.text, places.map(|id| &*checker.model[*id].name))
        }
    };
    checker.report_unknown(name, error);
    None
}

/// A slip of the pen would otherwise match any token.
fn never_read(model: &Model, name: &Name, span: Span) -> Diagnostic {
    let message =
        format!("`{name}` is a new name here, so it matches any value, and nothing reads it");
    let help = match model.literals.iter().find(|literal| literal.name == *name) {
        Some(literal) => format!("for the literal, write `{}::{name}`", model[literal.owner].name),
        None => "correct the name, or write `_` if any value will do".to_owned(),
    };
    Diagnostic::warning(span, message).help(help)
}
