//! Signals, and running a step to completion.
//!
//! The pool is a Sequence with the number of each signal's route. The arguments wait in a Sequence of
//! the route's own. These are attributes of the system, and are empty between steps.
//! External signals have a pool of their own.

use super::step::Reaction;
use crate::check::Checker;
use crate::check::frame::system;
use crate::check::types::Type;
use crate::syntax::ast;
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::{
    AttributeId, ClassId, Domain, Expr, ExprKind, FaultSite, Kind, Milestone, Name, Parameter,
    Post, Primitive, Repeat, Role, SYSTEM_CLASS, Slot, TransitionId, Trigger, Value, build,
};
use mbtgen_core::source::Span;

/// No parameter has this name.
const RECEIVER: &str = "self";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Route {
    signal: Name,
    receiver: Option<ClassId>,
}

/// In the order in which they are served.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pool {
    Internal,
    External,
}

impl Checker<'_> {
    fn pool_of(&self, route: &Route) -> Pool {
        match self.charts.external_signals.contains(&route.signal) {
            true => Pool::External,
            false => Pool::Internal,
        }
    }

    /// Those that the code so far may fill, in the order in which they are served.
    fn pools_in_use(&self) -> Vec<AttributeId> {
        let is_used =
            |pool: Pool| self.frame.raised.iter().any(|route| self.pool_of(route) == pool);
        self.charts.pools.iter().filter(|each| is_used(*each.0)).map(|each| *each.1).collect()
    }

    pub fn raise(
        &mut self,
        receiver: Option<&ast::Expr>,
        name: &ast::Ident,
        arguments: &[ast::Expr],
        posts: &mut Vec<Post>,
    ) {
        let span = name.span;
        let parameters = self.charts.signals[&name.text].0.clone();
        self.forbid_in_query("sends a signal", span);
        let mut fields = Vec::new();
        let mut route = Route { signal: name.text.clone(), receiver: None };
        if let Some(receiver) = receiver {
            let Some((code, class)) = self.receiver_of_signal(receiver, name) else { return };
            fields.push((
                RECEIVER.into(),
                Domain::Class(class),
                self.held(code, false, "the receiver", posts),
            ));
            route.receiver = Some(class);
        }
        let names = Vec::from_iter(parameters.iter().map(|each| &*each.name));
        if !self.require_arity(name, &names, arguments.len()) {
            return;
        }
        for (argument, Parameter { name: own, domain }) in arguments.iter().zip(&*parameters) {
            let value = self.expecting(argument, &Type::of(domain));
            let value =
                self.held_within(value, domain, &format!("`{own}` of `{}`", name.text), posts);
            fields.push((own.clone(), domain.clone(), value));
        }
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        if !self.charts.routes.contains_key(&route) {
            let element =
                Domain::Tuple(fields.iter().map(|each| (each.0.clone(), each.1.clone())).collect());
            let title = format!("arguments {} of {}", self.charts.routes.len(), name.text);
            let queue = (!fields.is_empty()).then(|| self.queue(title, element, span));
            self.charts.routes.insert(route.clone(), queue);
        }
        let kind = self.pool_of(&route);
        let title = if kind == Pool::External { "external event pool" } else { "event pool" };
        let pool = self.charts.pools.get(&kind).copied();
        let pool = pool.unwrap_or_else(|| self.queue(title.into(), Domain::Integer, span));
        self.charts.pools.insert(kind, pool);
        let number = Value::integer(self.charts.routes.get_index_of(&route).expect("just added"));
        let waiting = build::tuple(fields.into_iter().map(|each| (each.0, each.2)).collect(), span);
        let queues =
            [(Some(pool), build::constant(number, span)), (self.charts.routes[&route], waiting)];
        for (queue, item) in queues.into_iter().filter_map(|(queue, item)| Some((queue?, item))) {
            let longer = system(span).code.read(queue).followed_by(item, Kind::Sequence);
            posts.push(build::store(system(span).code, queue, longer));
        }
        self.frame.raised.insert(route);
    }

    fn receiver_of_signal(
        &mut self,
        receiver: &ast::Expr,
        name: &ast::Ident,
    ) -> Option<(Expr, ClassId)> {
        let typed = self.expression(receiver);
        let has_chart =
            |class| self.model.charts.iter().any(|chart| self.are_related(chart.owner, class));
        match typed.ty {
            Type::Class(class) if has_chart(class) => return Some((typed.code, class)),
            Type::Unknown => return None,
            _ => {}
        }
        let shown = typed.ty.shown(self.model);
        let message =
            format!("only an object with a statechart receives signals, and this is {shown}");
        let help = format!("write `^{}(…)` to send it to every machine", name.text);
        self.report(Diagnostic::error(receiver.span, message).help(help));
        None
    }

    /// Counts the times that a step comes to a pick. There is no count outside its rounds.
    pub fn tally(&mut self, span: Span, posts: &mut Vec<Post>) -> Option<Expr> {
        self.frame.tallies.as_ref()?;
        let title = format!("tally {}", self.model.attributes.len());
        let tally = self.queue(title, Domain::Integer, span);
        let slot = self.slot();
        self.frame.tallies.as_mut()?.push(tally);
        let marks = system(span).code.read(tally);
        let mark = build::constant(Value::integer(1), span);
        posts.push(build::store(
            system(span).code,
            tally,
            marks.clone().followed_by(mark, Kind::Sequence),
        ));
        posts.push(Post::Let(slot, marks.with(Primitive::Size)));
        Some(build::local(slot, span))
    }

    fn queue(&mut self, name: String, element: Domain, span: Span) -> AttributeId {
        let domain = Domain::Collection(Kind::Sequence, element.into());
        self.declared.add_hidden(self.model, SYSTEM_CLASS, (name, span), domain, Role::Scratch)
    }

    pub(super) fn slots_for(&mut self, trigger: &Trigger) -> Vec<(Parameter, Slot)> {
        let Trigger::Signal(name) = trigger else { return Vec::new() };
        let parameters = self.charts.signals[name].0.clone();
        parameters.iter().map(|parameter| (parameter.clone(), self.slot())).collect()
    }

    /// After the post, an `always` that is enabled fires, or else the first signal, or else a move of the
    /// network, until there is none of these.
    pub(super) fn with_completion(&mut self, post: Post) -> Post {
        let own =
            self.frame.schema.as_mut().map(|schema| (schema.sender.take(), schema.result.take()));
        self.frame.tallies = Some(Vec::new());
        let rest = self.completion(&post).map(|rest| [rest, self.emptying(self.system_span())]);
        self.frame.tallies = None;
        if let (Some(schema), Some(own)) = (&mut self.frame.schema, own) {
            (schema.sender, schema.result) = own;
        }
        match rest {
            Some([rest, emptying]) => Post::Sequence(vec![post, rest, emptying]),
            None => post,
        }
    }

    pub fn completion(&mut self, post: &Post) -> Option<Post> {
        let offers = self.offers(&Trigger::Always, None, &[]);
        let is_free = (!self.charts.moves.is_empty()).then(|| self.slot());
        let span = self.system_span();
        let options = is_free.and_then(|slot| self.options(Some(build::local(slot, span))));
        let (mut transitions, mut guards) =
            options.as_ref().map(|options| self.network_conditions(options)).unwrap_or_default();
        for (transition, guard) in offers.iter().flat_map(|offer| &offer.candidates.transitions) {
            transitions.push(*transition);
            guards.extend(guard.clone());
        }
        if self.frame.raised.is_empty() && !self.may_stir(post, &transitions, &guards) {
            return None;
        }
        let always = self.reaction(&offers, &[]);
        let moving = options.map(|options| (self.moving(&options), options));
        let dispatch = self.dispatch();
        let pools = self.pools_in_use();
        let waits = build::any(pools.iter().map(|pool| has_signal(*pool, span)));
        let dispatch = waits.clone().zip(dispatch).map(|(waits, post)| build::when(waits, post));
        let (span, body, again) = match (always, dispatch) {
            (always, dispatch) if let Some(((moving, options), is_free)) = moving.zip(is_free) => {
                let mut posts = Vec::new();
                let mut act = dispatch.unwrap_or(Post::NOTHING);
                let mut busy = waits;
                if let Some(Reaction { guards, is_taken, firing }) = always {
                    posts.push(guards);
                    busy = build::any([Some(is_taken.clone()), busy].into_iter().flatten());
                    act = Post::If(is_taken, firing.into(), act.into());
                }
                let free = busy.map_or(build::constant(Value::Boolean(true), span), Expr::negated);
                let act = Post::If(options.any.clone(), moving.firing.into(), act.into());
                let forks = [&[is_free, moving.chosen], &options.slots[..]].concat();
                posts.extend([Post::Let(is_free, free), options.guards, moving.choice, act]);
                let again = options.any.or(build::local(is_free, span).negated());
                let body = Post::Sequence(posts);
                let endless = FaultSite::new(
                    again.span,
                    format!(
                        "the network does not come to rest within {} moves",
                        grouped(limits::ROUNDS)
                    ),
                    "look for a cycle of `step`s, sends and receives that needs no operation",
                );
                return Some(Post::Repeat(
                    Repeat { body, again, endless, passed: None, forks }.into(),
                ));
            }
            (None, dispatch) => (self.model[*pools.first()?].span, dispatch?, waits?),
            (Some(Reaction { guards, is_taken, firing }), dispatch) => {
                let slot = self.slot();
                let span = offers[0].selection.span;
                let is_busy = build::any([Some(is_taken.clone()), waits].into_iter().flatten())?;
                let act =
                    Post::If(is_taken, firing.into(), dispatch.unwrap_or(Post::NOTHING).into());
                (
                    span,
                    Post::Sequence(vec![guards, Post::Let(slot, is_busy), act]),
                    build::local(slot, span),
                )
            }
        };
        let endless = FaultSite::new(
            span,
            format!(
                "a step does not come to rest within {} rounds of signals and `always`",
                grouped(limits::ROUNDS)
            ),
            "look for signals that send one another, or for an `always` that stays enabled",
        );
        Some(Post::Repeat(Repeat { body, again, endless, passed: None, forks: Vec::new() }.into()))
    }

    /// The queues are empty already, but the solver would have to work that out at each later step.
    pub fn emptying(&self, span: Span) -> Post {
        let queues = self.frame.raised.iter().filter_map(|route| self.charts.routes[route]);
        let all =
            queues.chain(self.pools_in_use()).chain(self.frame.tallies.iter().flatten().copied());
        let empty = || build::constant(Value::of_distinct(Kind::Sequence, []), span);
        Post::Sequence(all.map(|queue| build::store(system(span).code, queue, empty())).collect())
    }

    /// The machines were at rest, so a transition can be enabled only in a state that the post enters, or
    /// by a change to what its guard reads.
    fn may_stir(&self, post: &Post, transitions: &[TransitionId], guards: &[Expr]) -> bool {
        let model = &self.model;
        let mut stirs = false;
        let writes = self.model.writes_of(post);
        for transition in transitions {
            let entry = Milestone::Enters(model[*transition].source);
            post.walk(&mut |part| stirs |= matches!(part, Post::Mark(own, _) if *own == entry));
        }
        for guard in guards {
            model.walk_with_defs(guard, &mut |part| {
                stirs |= match part.kind {
                    ExprKind::Attribute(_, attribute, _) => writes.attributes.contains(&attribute),
                    ExprKind::AllInstances(_) | ExprKind::Named(_) | ExprKind::IsInstance(..) => {
                        !writes.classes.is_empty()
                    }
                    _ => false,
                }
            });
        }
        stirs
    }

    /// Takes the first signal out of the pool, and offers it. Its transitions may send further kinds.
    fn dispatch(&mut self) -> Option<Post> {
        let span = self.model[*self.charts.pools.values().next()?].span;
        let slot = self.slot();
        let mut handlers = Vec::new();
        while let Some(route) = self.frame.raised.get_index(handlers.len()).cloned() {
            handlers.push((self.charts.routes.get_index_of(&route)?, self.handler(&route)));
        }
        let chain = handlers.into_iter().rev().reduce(|otherwise, (number, post)| {
            let is_next =
                build::local(slot, span).equals(build::constant(Value::integer(number), span));
            (number, Post::If(is_next, post.into(), otherwise.1.into()))
        });
        let taking = match self.pools_in_use()[..] {
            [] => return None,
            [only] => take_first(only, slot, span),
            [internal, external, ..] => {
                let is_internal = has_signal(internal, span);
                let next = build::conditional(
                    is_internal.clone(),
                    first_of(internal, span),
                    first_of(external, span),
                );
                let [internal, external] = [internal, external].map(|pool| drop_first(pool, span));
                let dropping = Post::If(is_internal, internal.into(), external.into());
                Post::Sequence(vec![Post::Let(slot, next), dropping])
            }
        };
        Some(Post::Sequence(vec![taking, chain?.1]))
    }

    fn handler(&mut self, route: &Route) -> Post {
        let trigger = Trigger::Signal(route.signal.clone());
        let span = self.charts.signals[&route.signal].1;
        let arguments = self.slots_for(&trigger);
        let mut posts = Vec::new();
        let [waiting, receiver] = [(); 2].map(|()| self.slot());
        posts.extend(self.charts.routes[route].map(|queue| take_first(queue, waiting, span)));
        let named = arguments.iter().map(|(parameter, slot)| (&*parameter.name, *slot));
        for (name, slot) in named.chain(route.receiver.map(|_| (RECEIVER, receiver))) {
            posts.push(Post::Let(slot, build::local(waiting, span).field(name)));
        }
        let receiver = build::local(receiver, span);
        let offers =
            self.offers(&trigger, route.receiver.map(|class| (&receiver, class)), &arguments);
        if let Some(Reaction { guards, is_taken, firing }) = self.reaction(&offers, &arguments) {
            posts.extend([guards, build::when(is_taken, firing)]);
        }
        Post::Sequence(posts)
    }
}

fn has_signal(pool: AttributeId, span: Span) -> Expr {
    system(span).code.read(pool).with(Primitive::IsEmpty).negated()
}

fn take_first(queue: AttributeId, slot: Slot, span: Span) -> Post {
    Post::Sequence(vec![Post::Let(slot, first_of(queue, span)), drop_first(queue, span)])
}

fn first_of(queue: AttributeId, span: Span) -> Expr {
    system(span).code.read(queue).with(Primitive::First)
}

fn drop_first(queue: AttributeId, span: Span) -> Post {
    let all = system(span).code.read(queue);
    let place = |at| build::constant(Value::integer(at), span);
    let rest =
        build::apply(Primitive::Slice, vec![all, place(2), place(limits::COLLECTION_SIZE)], span);
    build::store(system(span).code, queue, rest)
}
