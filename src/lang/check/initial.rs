//! What must hold in every state, and the first state.

use super::conformance::Depth;
use super::frame::{Frame, instances, system};
use super::post::gate;
use super::types::Type;
use super::{Checker, build};
use crate::code;
use crate::lower::network;
use crate::syntax::ast::{self, Declaration};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret;
use mbtgen_core::model::{
    Attribute, AttributeId, ClassId, Domain, Expr, ExprKind, FaultSite, Footprint, InstanceTest,
    Invariant, Object, ObjectId, Post, Primitive, Role, SYSTEM_CLASS, Slot, State, Value,
};
use mbtgen_core::source::Span;

/// The slot of the object that an invariant is about.
const SUBJECT: Slot = Slot(0);

impl Checker<'_> {
    pub fn invariants(&mut self, declarations: &[Declaration]) {
        for attribute in (0..self.model.attributes.len()).map(AttributeId) {
            let Attribute { owner, span, role: Role::Written, .. } = self.model[attribute] else {
                continue;
            };
            let checks = self.in_frame(Frame::of_self(Type::Class(owner)), |checker| {
                checker.type_invariant(attribute)
            });
            if !checks.is_empty() {
                let title = format!(
                    "the type of `{}.{}`",
                    self.model[owner].name, self.model[attribute].name
                );
                let domain = &self.model[attribute].domain;
                let held = (0..self.model.classes.len())
                    .map(ClassId)
                    .filter(|class| domain.contains(&|part| *part == Domain::Class(*class)));
                let held = Vec::from_iter(held);
                let invariant =
                    self.about_each(title, (owner, &held), Post::Sequence(checks), span);
                self.model.invariants.push(Invariant { type_of: Some(attribute), ..invariant });
            }
        }
        let written: Vec<_> = declarations
            .iter()
            .filter_map(|declaration| match declaration {
                Declaration::Invariant(invariant) => Some(invariant),
                _ => None,
            })
            .collect();
        self.require_distinct(written.iter().map(|invariant| &invariant.name));
        for ast::Invariant { name, class, condition } in written {
            let Some(owner) =
                class.as_ref().map_or(Some(SYSTEM_CLASS), |class| self.class_named(class))
            else {
                continue;
            };
            let invariant =
                self.invariant(format!("the invariant `{}`", name.text), owner, None, condition);
            self.model.invariants.push(Invariant { name: Some(name.text.clone()), ..invariant });
        }
    }

    /// It is about each object of the class, or about those for which `applies` holds.
    pub fn invariant(
        &mut self,
        title: String,
        owner: ClassId,
        applies: Option<Expr>,
        written: &ast::Expr,
    ) -> Invariant {
        let frame = Frame::of_self(Type::Class(owner));
        let (condition, slot) = self.in_frame(frame, |checker| {
            (checker.expecting(written, &Type::Boolean), checker.slot())
        });
        let span = condition.span;
        let holds = build::local(slot, span);
        let condition = match applies {
            Some(applies) => build::conditional(applies, condition, code::boolean(true, span)),
            None => condition,
        };
        let undefined = gate(holds.clone(), &title).undefined;
        let help = "strengthen the `pre` or correct the post of the last operation, or weaken the invariant";
        let broken = FaultSite::new(span, format!("{title} is broken"), help);
        let culprit = (owner != SYSTEM_CLASS).then(|| build::local(SUBJECT, span));
        let checks = vec![
            Post::Let(slot, condition),
            build::require(holds.clone().defined(), undefined, Some(holds.clone())),
            build::require(holds, broken, culprit),
        ];
        self.about_each(title, (owner, &[]), Post::Sequence(checks), span)
    }

    fn type_invariant(&mut self, attribute: AttributeId) -> Vec<Post> {
        let span = self.model[attribute].span;
        let domain = self.model[attribute].domain.clone();
        let name = format!(
            "`{}.{}`",
            self.model[self.model[attribute].owner].name, self.model[attribute].name
        );
        let subject = build::local(SUBJECT, span);
        let value = subject.clone().read(attribute);
        let mut checks = Vec::new();
        if let Some(end) = self.attribute_entry(attribute).end.clone() {
            let bound = |count| code::integer(count, span);
            let size = value.clone().with(Primitive::Size);
            let mut limits = Vec::new();
            if !self.is_single(attribute) {
                if !end.least.is_zero() {
                    limits.push(bound(end.least.clone()).at_most(size.clone()));
                }
                limits.extend(end.most.clone().map(|most| size.at_most(bound(most))));
            } else if !domain.is_optional() {
                limits.push(value.clone().defined());
            }
            let most = end.most.map_or("*".to_owned(), |most| most.to_string());
            let message = format!("the multiplicity [{}..{most}] of {name} is broken", end.least);
            let help = "set or clear the link in the same step, or widen the multiplicity";
            let site = FaultSite::new(span, message, help);
            checks.extend(build::all(limits).map(|test| build::require(test, site, Some(subject))));
        }
        if self.restriction(value.clone(), &domain, Depth::Stored).is_some() {
            let site = if matches!(domain.bare(), Domain::Class(_)) {
                let help = "delete its holder too, or make it optional with `[0..1]`";
                FaultSite::new(span, format!("{name} holds a deleted object"), help)
            } else {
                let deleted = if domain.contains(&|part| matches!(part, Domain::Class(_))) {
                    ", or holds a deleted object"
                } else {
                    ""
                };
                let message =
                    format!("{name} is outside its type {}{deleted}", self.describe(&domain));
                let help = "strengthen the `pre` of the last operation, or widen the type";
                FaultSite::new(span, message, help)
            };
            let test = self.conforms(value.clone(), &domain, Depth::Stored);
            checks.push(build::require(test, site, Some(value)));
        }
        checks
    }

    /// `held` has the classes of the objects that it tests for being alive.
    pub fn about_each(
        &self,
        title: String,
        (owner, held): (ClassId, &[ClassId]),
        body: Post,
        span: Span,
    ) -> Invariant {
        let check = match owner {
            SYSTEM_CLASS => Post::Sequence(vec![Post::Let(SUBJECT, system(span).code), body]),
            _ => {
                Post::ForAll { element: SUBJECT, source: instances(owner, span), body: body.into() }
            }
        };
        let mut reads = Footprint::default();
        let mut note = |part: &Expr| {
            let mut classes = Vec::new();
            match part.kind {
                ExprKind::Attribute(_, attribute, _) => reads.add(attribute),
                ExprKind::AllInstances(class) => classes.push(class),
                ExprKind::IsInstance(_, InstanceTest::Alive) => classes.extend(held),
                ExprKind::Named(ObjectId(1..)) => {
                    classes.extend((0..self.model.classes.len()).map(ClassId))
                }
                _ => {}
            }
            reads.population |= !classes.is_empty();
            classes.into_iter().for_each(|class| reads.add_population(class));
        };
        check.walk(&mut |post| {
            post.expressions()
                .into_iter()
                .for_each(|expr| self.model.walk_with_defs(expr, &mut note))
        });
        Invariant { title, name: None, type_of: None, span, check, reads }
    }

    /// `start` starts the machines of the statecharts.
    pub fn initial_state(&mut self, objects: &[&ast::Object], start: &Post) {
        let name = ast::Ident { text: self.model.system_name().clone(), span: self.system_span() };
        let system = ast::Object { name: name.clone(), class: name, fields: Vec::new() };
        let mut state = State::default();
        let mut pending = Vec::new();
        let mut links = Vec::new();
        for (index, object) in std::iter::once(&system).chain(objects.iter().copied()).enumerate() {
            let Some(class) = self.declared.object_classes[index] else { continue };
            if class == SYSTEM_CLASS && index > 0 {
                let help = "name a `class` or an `actor` here";
                self.error(object.class.span, "there is only one system", help);
            }
            let (given, posts) = self.initialisers(ObjectId(index), class, object, &mut links);
            pending.extend(posts);
            let fields = self.model[class].attributes.iter().map(|&id| match self.blank(id) {
                Some(blank) if !given.contains(&id) || self.attribute_entry(id).end.is_some() => {
                    blank
                }
                _ => Value::INVALID,
            });
            let fields = fields.collect();
            state.add(Object { class, alive: true, fields });
        }
        pending.iter().chain([start]).for_each(|post| self.require_known_at_first(post));
        if self.has_errors() {
            return;
        }
        // A value may read an attribute that is written further down, so what fails is tried again.
        let mut faults = Vec::new();
        loop {
            let before = pending.len();
            faults.clear();
            pending.retain(|post| {
                interpret::execute(self.model, &mut state, post)
                    .map_err(|fault| faults.push(fault))
                    .is_err()
            });
            if pending.len() == before {
                break;
            }
        }
        self.number_named_objects(&mut state);
        if faults.is_empty() {
            match interpret::execute(self.model, &mut state, start) {
                Ok(milestones) => self.model.start = milestones,
                Err(fault) => faults.push(fault),
            }
            if state.count() > objects.len() + 1 || state.objects().any(|each| !each.1.alive) {
                let message = "the statecharts make or delete an object while they start";
                let help = "list the objects that are there at first in `objects { … }`";
                self.error(self.model.states[0].span, message, help);
            }
        }
        if faults.is_empty() {
            for invariant in &self.model.invariants {
                faults.extend(interpret::check(self.model, &state, [&invariant.check]).err());
            }
        }
        for fault in faults {
            let error = fault.diagnostic().note("this is so in the initial state");
            let is_of_network = network::has_move_at(self, fault.site.span);
            self.report(if is_of_network {
                error
            } else {
                error.help("correct the initial values")
            });
        }
        for (object, attribute, value) in links {
            self.warn_if_relinked(&state, object, attribute, &value);
        }
        self.model.initial = state;
    }

    /// Setting one end of an association undoes what was written for another.
    fn warn_if_relinked(
        &mut self,
        state: &State,
        object: ObjectId,
        end: AttributeId,
        written: &Expr,
    ) {
        let linked = |value: &Value| match value {
            Value::Object(_) => vec![value.clone()],
            _ => value.items().to_vec(),
        };
        let Ok(wanted) = interpret::evaluate(self.model, state, written, &[]) else { return };
        let Some(held) = state.field(self.model, object, end) else { return };
        let kept: rustc_hash::FxHashSet<_> = linked(held).into_iter().collect();
        if !linked(&wanted).iter().all(|each| kept.contains(each)) {
            let name = &self.model[end].name;
            let held = self.model.show(held);
            let message = format!("another object undoes this link, so `{name}` starts as {held}");
            let warning = Diagnostic::warning(written.span, message);
            self.report(warning.help("give each link at one end only"));
        }
    }

    /// The attributes that are given, and one post for each that has a value or a default.
    fn initialisers(
        &mut self,
        id: ObjectId,
        class: ClassId,
        written: &ast::Object,
        links: &mut Vec<(ObjectId, AttributeId, Expr)>,
    ) -> (Vec<AttributeId>, Vec<Post>) {
        let object = Expr::new(written.name.span, ExprKind::Named(id));
        let mut given = Vec::new();
        let mut all = Vec::new();
        self.in_frame(self.system_frame(), |checker| {
            for (attribute, value) in checker.given_fields(class, &written.class, &written.fields) {
                let value = checker.expression(value);
                let mut posts = Vec::new();
                if checker.attribute_entry(attribute).end.is_some() {
                    links.push((id, attribute, value.code.clone()));
                }
                let value = checker.value_for(attribute, value, &mut posts);
                posts.push(checker.assign(object.clone(), attribute, value, None));
                all.push(Post::Sequence(posts));
                given.push(attribute);
            }
            all.extend(checker.defaults(&object, class, &given));
        });
        (given, all)
    }
}
