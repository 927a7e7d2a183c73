//! Lowers making, changing and deleting objects, with the upkeep of associations.

use dashu_int::IBig;

use super::frame::instances;
use super::types::{Type, are_related};
use super::{Checker, Typed, build};
use crate::code;
use crate::lower::{network, statechart};
use crate::syntax::ast;
use mbtgen_core::diagnostic::{Diagnostic, listed};
use mbtgen_core::model::{
    AttributeId, ClassId, Domain, Expr, ExprKind, IteratorKind, Kind, Post, Primitive, Role,
    SYSTEM_CLASS, Slot, Store, Time, Value,
};
use mbtgen_core::source::Span;

/// What an attribute has that is an end of an association.
#[derive(Clone)]
pub struct End {
    pub opposite: AttributeId,
    pub least: IBig,
    pub most: Option<IBig>,
}

impl End {
    pub fn multiplicity(&self) -> String {
        match &self.most {
            Some(most) if *most == self.least => most.to_string(),
            Some(most) => format!("{}..{most}", self.least),
            None if self.least.is_zero() => "*".to_owned(),
            None => format!("{}..*", self.least),
        }
    }
}

impl Checker<'_> {
    /// A value in a post, which may be a new object.
    pub(super) fn value_or_new(&mut self, expr: &ast::Expr, posts: &mut Vec<Post>) -> Typed {
        let ast::ExprKind::New { class: name, fields } = &expr.ungrouped().kind else {
            return self.expression(expr);
        };
        let Some(class) = self.class_named(name) else { return self.poisoned(expr.span) };
        self.creation((class, name), Some(fields), expr.span, posts)
    }

    /// Without `fields`, later equations have to give the attributes their values.
    pub(super) fn creation(
        &mut self,
        (class, name): (ClassId, &ast::Ident),
        fields: Option<&[(ast::Ident, ast::Expr)]>,
        span: Span,
        posts: &mut Vec<Post>,
    ) -> Typed {
        self.forbid_in_query("makes an object", span);
        if class == SYSTEM_CLASS || self.model[class].is_actor {
            let error = Diagnostic::error(name.span, "`new` makes neither an actor nor the system");
            return self.fail(error.help("list every actor in `objects { … }`"));
        }
        if network::has_class(self, class) {
            let message = format!(
                "a `{}` is part of a network, whose machines are there from the start",
                name.text
            );
            return self
                .fail(Diagnostic::error(name.span, message).help("list each in `objects { … }`"));
        }
        let mut given = Vec::new();
        for (attribute, value) in
            fields.map_or(Vec::new(), |fields| self.given_fields(class, name, fields))
        {
            let value = self.value_or_new(value, posts);
            given.push((attribute, self.value_for(attribute, value, posts)));
        }
        let slot = self.slot();
        let object = build::local(slot, span);
        posts.push(Post::Create(slot, class, span));
        for attribute in self.model[class].attributes.clone() {
            posts.extend(self.blank(attribute).map(|blank| {
                build::store(object.clone(), attribute, build::constant(blank, span))
            }));
        }
        for (attribute, value) in &given {
            posts.push(self.assign(object.clone(), *attribute, value.clone(), None));
        }
        let given: Vec<_> = given.into_iter().map(|field| field.0).collect();
        posts.extend(self.defaults(&object, class, &given));
        posts.push(statechart::start_machines(self, &object, class));
        Typed { code: object, ty: Type::Class(class) }
    }

    /// Pairs the fields with attributes, and reports those that are unknown or missing.
    pub(super) fn given_fields<'a>(
        &mut self,
        class: ClassId,
        name: &ast::Ident,
        fields: &'a [(ast::Ident, ast::Expr)],
    ) -> Vec<(AttributeId, &'a ast::Expr)> {
        let failures = self.diagnostics.failures;
        let mut given = Vec::new();
        self.require_distinct(fields.iter().map(|field| &field.0));
        for (field, value) in fields {
            if let Some(attribute) = self.model.attribute_named(class, &field.text) {
                given.push((attribute, value));
                continue;
            }
            let known = self.feature_names(&Type::Class(class));
            let message = format!("`{}` has no attribute `{}`", name.text, field.text);
            let error = Diagnostic::error(field.span, message)
                .help("add it to the class, or leave it out here")
                .suggest(&field.text, known.iter().map(String::as_str));
            self.report_unknown(field, error);
        }
        let is_missing = |id: &&AttributeId| {
            self.blank(**id).is_none()
                && self.attribute_entry(**id).default.is_none()
                && *self.model[**id].domain.bare() != Domain::Unknown
                && !given.iter().any(|field| field.0 == **id)
        };
        let missing: Vec<_> = self.model[class]
            .attributes
            .iter()
            .filter(is_missing)
            .map(|id| format!("`{}`", self.model[*id].name))
            .collect();
        if !missing.is_empty() && self.diagnostics.failures == failures {
            let message = format!("`{}` needs a value for {}", name.text, listed(&missing, "and"));
            let help = match class {
                SYSTEM_CLASS => "give each attribute its initial value: `name : Type = value`",
                _ => "give it here as `(name = value)`, or give the attribute a default",
            };
            self.error(name.span, message, help);
        }
        given
    }

    /// What an attribute starts as before any value or default is stored, if anything.
    pub(super) fn blank(&self, attribute: AttributeId) -> Option<Value> {
        let entry = self.attribute_entry(attribute);
        match self.model[attribute].domain.unnamed() {
            _ if entry.default.is_some() => None,
            Domain::Collection(kind, _) => Some(Value::of_distinct(*kind, [])),
            Domain::Optional(_) => Some(Value::Null),
            _ => entry.end.as_ref().map(|_| Value::Null),
        }
    }

    /// One post for each default that applies.
    pub(super) fn defaults(
        &mut self,
        object: &Expr,
        class: ClassId,
        given: &[AttributeId],
    ) -> Vec<Post> {
        let mut all = Vec::new();
        for attribute in self.model[class].attributes.clone() {
            let Some(def) = self.attribute_entry(attribute).default else { continue };
            if given.contains(&attribute) {
                continue;
            }
            let code = match &self.model[def].body {
                known @ Expr { kind: ExprKind::Constant(_), .. } => known.clone(),
                body => {
                    Expr::new(body.span, ExprKind::Call(def, vec![object.clone()], Time::Implied))
                }
            };
            let mut posts = Vec::new();
            let value = self.value_for(attribute, Typed { code, ty: Type::Unknown }, &mut posts);
            posts.push(self.assign(object.clone(), attribute, value, None));
            all.push(Post::Sequence(posts));
        }
        all
    }

    /// Evaluates a value that is to be stored. Its range is checked when the step ends.
    pub(super) fn value_for(
        &mut self,
        attribute: AttributeId,
        value: Typed,
        posts: &mut Vec<Post>,
    ) -> Expr {
        let domain = self.model[attribute].domain.clone();
        let name = self.model[attribute].name.clone();
        let value = self.coerce(value, &Type::of(&domain));
        self.held(value, domain.is_optional(), &format!("the value stored in `{name}`"), posts)
    }

    /// The object and the value are read several times, so they should be held.
    pub(super) fn assign(
        &mut self,
        object: Expr,
        attribute: AttributeId,
        value: Expr,
        equation: Option<Span>,
    ) -> Post {
        let store = Post::Store(Store {
            object: object.clone(),
            attribute,
            value: value.clone(),
            equation,
        });
        let Some(opposite) = self.attribute_entry(attribute).end.as_ref().map(|end| end.opposite)
        else {
            return store;
        };
        let span = value.span;
        let [before, partner, rival] = [(); 3].map(|()| self.slot());
        let [old, each, other] = [before, partner, rival].map(|slot| build::local(slot, span));
        let mut link = Vec::new();
        if self.is_single(opposite) {
            let evict = self.unlink(other, attribute, each.clone());
            link.push(self.for_each_linked(opposite, each.clone().read(opposite), rival, evict));
            link.push(build::store(each.clone(), opposite, object.clone()));
        } else {
            let grown = each.clone().read(opposite).followed_by(object.clone(), Kind::Set);
            link.push(build::store(each.clone(), opposite, grown));
        }
        let leaves = self.is_linked(attribute, value.clone(), each.clone()).negated();
        let unlink = build::when(leaves, self.unlink(each.clone(), opposite, object.clone()));
        let joins =
            each.clone().defined().and(self.is_linked(attribute, old.clone(), each).negated());
        let link = build::when(joins, Post::Sequence(link));
        Post::Sequence(vec![
            Post::Let(before, object.read(attribute)),
            self.for_each_linked(attribute, old, partner, unlink),
            self.for_each_linked(attribute, value, partner, link),
            store,
        ])
    }

    pub(super) fn is_single(&self, end: AttributeId) -> bool {
        matches!(self.model[end].domain.bare(), Domain::Class(_))
    }

    fn is_linked(&mut self, end: AttributeId, links: Expr, object: Expr) -> Expr {
        if self.is_single(end) { links.equals(object) } else { links.holds(self.slot(), object) }
    }

    fn unlink(&mut self, owner: Expr, end: AttributeId, object: Expr) -> Post {
        let rest = match self.is_single(end) {
            true => code::null(owner.span),
            false => owner.clone().read(end).without(self.slot(), object),
        };
        build::store(owner, end, rest)
    }

    fn for_each_linked(&self, end: AttributeId, links: Expr, element: Slot, body: Post) -> Post {
        if !self.is_single(end) {
            return Post::ForAll { element, source: links, body: body.into() };
        }
        let is_there = build::local(element, links.span).defined();
        Post::Sequence(vec![Post::Let(element, links), build::when(is_there, body)])
    }

    pub(super) fn deletion(&mut self, target: &ast::Expr, span: Span, posts: &mut Vec<Post>) {
        self.forbid_in_query("deletes an object", span);
        let typed = self.expression(target);
        let class = match typed.ty {
            Type::Class(class) if class != SYSTEM_CLASS => class,
            Type::Unknown => return,
            other => {
                let message = format!("`delete` takes an object, not {}", other.shown(self.model));
                let help = "delete several with `->forAll(each | delete each)`; the system stays";
                return self.error(target.span, message, help);
            }
        };
        let victim = self.held(typed.code, false, "the object to delete", posts);
        self.model.deleted.push(class);
        self.destroy(&victim.at(span), class, posts);
    }

    /// The object is read several times, so it should be held.
    pub fn destroy(&mut self, victim: &Expr, class: ClassId, posts: &mut Vec<Post>) {
        let span = victim.span;
        posts.push(Post::Destroy(victim.clone(), class));
        posts.extend(self.keeping_stale_handle(victim, class));
        for attribute in (0..self.model.attributes.len()).map(AttributeId) {
            let element = self.slot();
            let domain = self.model[attribute].domain.clone();
            let holder = build::local(element, span);
            if self.model[attribute].role == Role::Written
                && let Some(rest) =
                    self.scrubbed(holder.clone().read(attribute), &domain, victim, class)
            {
                let source = instances(self.model[attribute].owner, span);
                let body = build::store(holder, attribute, rest).into();
                posts.push(Post::ForAll { element, source, body });
            }
        }
    }

    fn may_be(&self, domain: &Domain, class: ClassId) -> bool {
        matches!(domain.bare(), Domain::Class(held) if are_related(self.model, *held, class))
    }

    /// The value without the deleted object, if its type gives a way to drop it.
    fn scrubbed(
        &mut self,
        value: Expr,
        domain: &Domain,
        victim: &Expr,
        class: ClassId,
    ) -> Option<Expr> {
        let span = value.span;
        let null = code::null(span);
        match domain.unnamed() {
            Domain::Optional(inner) if self.may_be(inner, class) => {
                Some(build::conditional(value.clone().equals(victim.clone()), null, value))
            }
            Domain::Optional(inner) => {
                let rest = self.scrubbed(value.clone(), inner, victim, class)?;
                Some(build::conditional(value.undefined(), null, rest))
            }
            Domain::Collection(_, element) if self.may_be(element, class) => {
                Some(value.without(self.slot(), victim.clone()))
            }
            Domain::Collection(kind, element) => {
                let slot = self.slot();
                let each = build::local(slot, span);
                let sides = ["key", "value"].into_iter().zip(element.parts());
                let sides =
                    sides.filter(|(_, side)| *kind == Kind::Map && self.may_be(side, class));
                let stays =
                    build::all(sides.map(|(name, _)| {
                        each.clone().field(name).equals(victim.clone()).negated()
                    }));
                let kept =
                    stays.map(|stays| value.clone().iterate(IteratorKind::Select, slot, stays));
                let Some(inner) = self.scrubbed(each, element, victim, class) else { return kept };
                let each_scrubbed = kept.unwrap_or(value).iterate(
                    IteratorKind::Collect(Kind::Sequence),
                    slot,
                    inner,
                );
                Some(each_scrubbed.with(Primitive::Convert(*kind)))
            }
            Domain::Tuple(fields) => {
                let mut changes = false;
                let fields = fields.iter().map(|(name, domain)| {
                    let scrubbed = self.scrubbed(value.clone().field(name), domain, victim, class);
                    changes |= scrubbed.is_some();
                    (name.clone(), scrubbed.unwrap_or_else(|| value.clone().field(name)))
                });
                let tuple = build::tuple(fields.collect(), span);
                changes.then_some(tuple)
            }
            // An object that has to be there cannot be dropped. The invariant of its type finds it.
            Domain::Class(_) | Domain::Named(_) | Domain::Enum(_) | Domain::Range(..) => None,
            Domain::Unknown | Domain::Boolean | Domain::Integer | Domain::Real | Domain::String => {
                None
            }
        }
    }
}
