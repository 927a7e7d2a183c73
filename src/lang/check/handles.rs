//! Lowers the objects among parameters, results and the arguments of messages to their numbers, which
//! `model/handles.rs` explains.
//!
//! ```text
//! operation pop(list : List) : Node       operation pop(list : Integer) : Integer
//!                                           alias list = List.allInstances()->any(number = list)
//!                                           … if result.number = 0 then shown += 1 and result.number = shown endif
//!                                           result = result.number
//! ```

use super::frame::{instances, system};
use super::types::Type;
use super::{Checker, Lazy, OperationSignature, Typed, ValueName};
use crate::code;
use crate::syntax::ast;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{
    ClassId, Domain, Expr, ExprKind, FaultSite, Handle, Handles, IteratorKind, Kind, Meaning,
    NamedDomain, ObjectId, Operation, Parameter, Post, Primitive, Role, SYSTEM, SYSTEM_CLASS, Slot,
    State, Value, build,
};
use mbtgen_core::source::Span;

pub fn has_objects(domain: &Domain) -> bool {
    domain.contains(&|part| matches!(part, Domain::Class(_)))
}

impl Checker<'_> {
    /// Adds the hidden attributes of each class that crosses the boundary, and gives messages their outer types.
    pub fn declare_handles(&mut self) {
        let (signatures, messages) = (&self.declared.signatures, &self.declared.message_parameters);
        let parameters = signatures
            .iter()
            .filter(|each| !each.is_internal)
            .map(|each| &each.parameters)
            .chain(messages)
            .flatten();
        let results = signatures.iter().flat_map(|each| &each.result);
        let shown = Vec::from_iter(
            messages.iter().flatten().map(|each| &each.domain).chain(results.clone()).cloned(),
        );
        let domains = Vec::from_iter(parameters.map(|each| &each.domain).chain(results).cloned());
        let deletable =
            signatures.iter().flat_map(|each| each.parameters.iter().zip(&each.may_be_deleted));
        let deletable =
            Vec::from_iter(deletable.filter(|each| *each.1).map(|each| each.0.domain.clone()));
        for class in (0..self.model.classes.len()).map(ClassId) {
            let is_among = |domains: &[Domain]| {
                let is_kind = |part: &Domain| matches!(part, Domain::Class(each) if self.model.is_kind_of(*each, class));
                domains.iter().any(|domain| domain.contains(&is_kind))
            };
            let is_shown = is_among(&shown);
            if self.model[class].base.is_none() && is_among(&domains) {
                self.add_handles(class, is_among(&deletable));
                let is_kind = |each: &ClassId| self.model.is_kind_of(*each, class);
                if !is_shown && !self.declared.object_classes.iter().flatten().any(is_kind) {
                    self.warn_of_unseen_objects(class);
                }
            }
        }
        for (place, inner) in self.declared.message_parameters.clone().into_iter().enumerate() {
            let outer = inner
                .into_iter()
                .map(|each| Parameter { domain: self.outer(&each.domain), ..each });
            self.model.messages[place].parameters = outer.collect();
        }
    }

    fn warn_of_unseen_objects(&mut self, class: ClassId) {
        let name = &self.model[class].name;
        let span = self.declared.types.get(name).map_or(self.system_span(), |entry| entry.1);
        let message = format!("no answer shows a `{name}`, so no test can send one");
        let help = format!("add an operation that returns a `{name}`, or name one in `objects`");
        self.report(Diagnostic::warning(span, message).help(help));
    }

    fn add_handles(&mut self, class: ClassId, keeps_stale: bool) {
        let name = self.model[class].name.clone();
        let span = self.declared.types.get(&name).map_or(self.system_span(), |entry| entry.1);
        let mut add = |owner, title: String, domain| {
            let is_number = domain == Domain::Integer;
            let id =
                self.declared.add_hidden(self.model, owner, (title, span), domain, Role::Handle);
            if is_number {
                let zero = self.declared.add_def(self.model, &name, code::integer(0, span));
                self.declared.attributes[id.0].default = Some(zero);
            }
            id
        };
        let numbers = Domain::Collection(Kind::Set, Domain::Integer.into());
        let handles = Handles {
            class,
            number: add(class, "its handle".to_owned(), Domain::Integer),
            shown: add(SYSTEM_CLASS, format!("handles of {name}"), Domain::Integer),
            stale: keeps_stale
                .then(|| add(SYSTEM_CLASS, format!("stale handles of {name}"), numbers)),
        };
        self.model.handles.push(handles);
    }

    /// An object of `objects` goes by its name, so a test may send it from the start.
    pub(super) fn number_named_objects(&self, state: &mut State) {
        for Handles { class, number, shown, .. } in &self.model.handles {
            let named: Vec<ObjectId> = state.instances(self.model, *class).collect();
            for (place, id) in named.iter().enumerate() {
                state.object_mut(*id).fields[self.model[*number].position] =
                    Value::integer(place + 1);
            }
            state.object_mut(SYSTEM).fields[self.model[*shown].position] =
                Value::integer(named.len());
        }
    }

    /// The number of the object of `objects` that is named where a handle stands.
    pub fn named_handle(&self, written: &ast::Expr, parameter: &Parameter) -> Option<Value> {
        let model = &*self.model;
        let (ValueName::Object(id), _) = self.declared.values.get(&written.as_name()?.text)? else {
            return None;
        };
        let class = parameter.domain.handle()?.class;
        let is_such = model.is_kind_of(model.initial.object(*id)?.class, class);
        model
            .initial
            .field(model, *id, model.handles_of(class)?.number)
            .filter(|_| is_such)
            .cloned()
    }

    /// The type as it crosses the boundary. Its predicates are about objects, and stay inside.
    pub(super) fn outer(&self, domain: &Domain) -> Domain {
        match domain {
            _ if !has_objects(domain) => domain.clone(),
            Domain::Class(class) => {
                self.handle_domain(Handle { class: *class, may_be_deleted: false })
            }
            Domain::Optional(inner) => Domain::Optional(self.outer(inner).into()),
            Domain::Collection(kind, element) => {
                Domain::Collection(*kind, self.outer(element).into())
            }
            Domain::Tuple(fields) => Domain::Tuple(
                fields.iter().map(|(name, field)| (name.clone(), self.outer(field))).collect(),
            ),
            Domain::Named(named) => {
                let (name, base) = (named.name.clone(), self.outer(&named.base));
                Domain::Named(
                    NamedDomain { name, base, predicate: None, meaning: named.meaning }.into(),
                )
            }
            Domain::Unknown
            | Domain::Boolean
            | Domain::Integer
            | Domain::Range(..)
            | Domain::Real
            | Domain::String
            | Domain::Enum(_) => domain.clone(),
        }
    }

    fn handle_domain(&self, handle: Handle) -> Domain {
        self.numbers_of(handle.class, Meaning::Handle(handle))
    }

    /// Integers that stand for objects, and go by the name of their class.
    fn numbers_of(&self, class: ClassId, meaning: Meaning) -> Domain {
        let name = self.model[class].name.clone();
        Domain::Named(NamedDomain { name, base: Domain::Integer, predicate: None, meaning }.into())
    }

    pub(super) fn outer_parameters(&self, signature: &OperationSignature) -> Vec<Parameter> {
        let outer = |(parameter, may_be_deleted): (&Parameter, &bool)| {
            let domain = match parameter.domain.bare() {
                // It is the object's place among those of its class.
                Domain::Class(class) if signature.is_internal => {
                    self.numbers_of(*class, Meaning::Declared)
                }
                Domain::Class(class) if *may_be_deleted => {
                    self.handle_domain(Handle { class: *class, may_be_deleted: true })
                }
                _ => self.outer(&parameter.domain),
            };
            Parameter { name: parameter.name.clone(), domain }
        };
        signature.parameters.iter().zip(&signature.may_be_deleted).map(outer).collect()
    }

    /// Gives each parameter with handles an alias that holds the objects. These are the first aliases.
    pub(super) fn take_objects(
        &mut self,
        written: &ast::Operation,
        signature: &OperationSignature,
        outer: &[Parameter],
    ) {
        let mut aliases = Vec::new();
        for (place, (inner, outer)) in signature.parameters.iter().zip(outer).enumerate() {
            if has_objects(&inner.domain) {
                let numbers = build::local(Slot(place), written.parameters[place].name.span);
                let code = match inner.domain.bare() {
                    Domain::Class(class) if signature.is_internal => {
                        let all =
                            instances(*class, numbers.span).with(Primitive::Retag(Kind::Sequence));
                        all.against(Primitive::At, numbers)
                    }
                    _ => self.with_objects(numbers, &outer.domain),
                };
                let objects = Typed { code, ty: Type::of(&inner.domain) };
                aliases.push((inner.name.clone(), Lazy::Done(objects.into())));
            }
        }
        if written.class.is_some() {
            let code = Expr::new(written.name.span, ExprKind::Alias(0));
            self.frame.scope.this =
                Some(Typed { code, ty: Type::of(&signature.parameters[0].domain) });
        }
        if let Some(schema) = &mut self.frame.schema {
            schema.outermost = self.frame.scope.clone();
            schema.aliases.splice(0..0, aliases);
        }
    }

    /// The value with an object for each number. It is `invalid` if a test may not send some number.
    pub(super) fn with_objects(&mut self, numbers: Expr, outer: &Domain) -> Expr {
        self.converted(numbers, outer, &|checker, number, handle, handles| {
            let (span, each) = (number.span, checker.slot());
            let has_number = build::local(each, span).read(handles.number).equals(number.clone());
            let found =
                instances(handle.class, span).iterate(IteratorKind::Select, each, has_number);
            let was_shown = code::integer(1, span).at_most(number.clone());
            let invalid = build::constant(Value::INVALID, span);
            let object = build::conditional(was_shown, found.with(Primitive::First), invalid);
            match handles.stale.filter(|_| handle.may_be_deleted) {
                Some(stale) => {
                    let is_stale = system(span).code.read(stale).holds(checker.slot(), number);
                    build::conditional(is_stale, code::null(span), object)
                }
                None => object,
            }
        })
    }

    /// Gives a number to each object in the value that has none, and gives the value with those numbers.
    /// The value is read several times, so it should be held.
    pub(super) fn hand_out(
        &mut self,
        objects: Expr,
        outer: &Domain,
        posts: &mut Vec<Post>,
    ) -> Expr {
        if !outer.has_handles() {
            return objects;
        }
        posts.push(self.numbering(objects.clone(), outer));
        self.converted(objects, outer, &|_, object, _, handles| object.read(handles.number))
    }

    /// The result is numbered after the messages, as a test reads an answer.
    pub fn hand_out_result(&mut self, operation: &mut Operation) {
        let Some(inner) = operation.result.take_if(|result| has_objects(result)) else { return };
        let outer = self.outer(&inner);
        let mut span = operation.span;
        operation.post.walk(&mut |post| {
            if let Post::Return(value) = post {
                span = value.span;
            }
        });
        let mut posts = vec![std::mem::replace(&mut operation.post, Post::NOTHING)];
        let objects = self.keep(Expr::new(span, ExprKind::Result), span, &mut posts);
        let numbers = self.hand_out(objects, &outer, &mut posts);
        posts.push(Post::Return(numbers));
        (operation.post, operation.result) = (Post::Sequence(posts), Some(outer));
    }

    /// `value` is read several times, so it should be a local.
    fn converted(
        &mut self,
        value: Expr,
        outer: &Domain,
        convert: &dyn Fn(&mut Self, Expr, Handle, &Handles) -> Expr,
    ) -> Expr {
        let span = value.span;
        match outer {
            _ if !outer.has_handles() => value,
            Domain::Named(named) => match named.meaning {
                Meaning::Handle(handle) => {
                    let handles = self.handles(handle.class);
                    convert(self, value, handle, &handles)
                }
                Meaning::Declared | Meaning::Machine => self.converted(value, &named.base, convert),
            },
            Domain::Optional(inner) => {
                let is_null = value.clone().equals(code::null(span));
                build::conditional(is_null, code::null(span), self.converted(value, inner, convert))
            }
            Domain::Collection(kind, element) => {
                let each = self.slot();
                let body = self.converted(build::local(each, span), element, convert);
                let all = value.iterate(IteratorKind::Collect(Kind::Sequence), each, body);
                all.with(Primitive::Retag(*kind))
            }
            Domain::Tuple(fields) => {
                let fields = fields.iter().map(|(name, field)| {
                    (name.clone(), self.converted(value.clone().field(name), field, convert))
                });
                build::tuple(fields.collect(), span)
            }
            Domain::Unknown
            | Domain::Boolean
            | Domain::Integer
            | Domain::Range(..)
            | Domain::Real
            | Domain::String
            | Domain::Enum(_)
            | Domain::Class(_) => value,
        }
    }

    fn handles(&self, class: ClassId) -> Handles {
        self.model.handles_of(class).expect("each class on the boundary has them").clone()
    }

    fn numbering(&mut self, value: Expr, outer: &Domain) -> Post {
        let span = value.span;
        match outer {
            _ if !outer.has_handles() => Post::NOTHING,
            Domain::Named(named) => match named.meaning {
                Meaning::Handle(handle) => {
                    let Handles { number, shown, .. } = self.handles(handle.class);
                    let count = || system(span).code.read(shown);
                    let next = count().against(Primitive::Add, code::integer(1, span));
                    let stores = vec![
                        build::store(system(span).code, shown, next),
                        build::store(value.clone(), number, count()),
                    ];
                    let is_new = value.read(number).equals(code::integer(0, span));
                    build::when(is_new, Post::Sequence(stores))
                }
                Meaning::Declared | Meaning::Machine => self.numbering(value, &named.base),
            },
            Domain::Optional(inner) => {
                build::when(value.clone().defined(), self.numbering(value, inner))
            }
            Domain::Collection(kind, element) => {
                let each = self.slot();
                let body = self.numbering(build::local(each, span), element).into();
                let all = Post::ForAll { element: each, source: value, body };
                if kind.is_ordered() { all } else { self.showing_at_most_one_new(all, span) }
            }
            Domain::Tuple(fields) => Post::Sequence(
                fields
                    .iter()
                    .map(|(name, field)| self.numbering(value.clone().field(name), field))
                    .collect(),
            ),
            Domain::Unknown
            | Domain::Boolean
            | Domain::Integer
            | Domain::Range(..)
            | Domain::Real
            | Domain::String
            | Domain::Enum(_)
            | Domain::Class(_) => Post::NOTHING,
        }
    }

    /// For a post that shows objects in no fixed order. Of two new ones, no test could tell which is which.
    pub(super) fn showing_at_most_one_new(&mut self, post: Post, span: Span) -> Post {
        let written = self.model.writes_of(&post).attributes;
        let counts = self.model.handles.iter().map(|handles| handles.shown);
        let counts = Vec::from_iter(counts.filter(|shown| written.contains(shown)));
        if counts.is_empty() {
            return post;
        }
        let site = FaultSite::new(
            span,
            "this can show several objects for the first time, in no fixed order",
            "a test cannot tell which handle is whose: return each object when it is made, or use a Sequence",
        );
        let (mut posts, mut checks) = (Vec::new(), Vec::new());
        for shown in counts {
            let count = || system(span).code.read(shown);
            let most = self.keep(
                count().against(Primitive::Add, code::integer(1, span)),
                span,
                &mut posts,
            );
            checks.push(build::require(count().at_most(most), site.clone(), None));
        }
        Post::Sequence([posts, vec![post], checks].concat())
    }

    /// For an object that has just been deleted.
    pub(super) fn keeping_stale_handle(&self, victim: &Expr, class: ClassId) -> Option<Post> {
        let handles = self.model.handles_of(class)?;
        let (span, stale) = (victim.span, handles.stale?);
        let number = victim.clone().read(handles.number);
        let more = system(span).code.read(stale).followed_by(number.clone(), Kind::Sequence);
        let more = more.with(Primitive::Convert(Kind::Set));
        let was_shown = code::integer(1, span).at_most(number);
        Some(build::when(was_shown, build::store(system(span).code, stale, more)))
    }

    /// A system may give a new object the handle of any deleted one, as it does with file descriptors.
    pub fn forget_stale_handles_on_creation(&mut self) {
        for Handles { class, stale, .. } in self.model.handles.clone() {
            let Some(stale) = stale else { continue };
            for id in self.model.operation_ids() {
                let mut creates = false;
                self.model[id].post.walk(&mut |post| {
                    creates |= matches!(post, Post::Create(_, made, _) if self.model.is_kind_of(*made, class));
                });
                if creates {
                    let Operation { post, span, .. } = &mut self.model[id];
                    let none = build::constant(Value::of_distinct(Kind::Set, []), *span);
                    let forget = build::store(system(*span).code, stale, none);
                    *post = Post::Sequence(vec![std::mem::replace(post, Post::NOTHING), forget]);
                }
            }
        }
    }
}
