//! Signals, and the pools in which they wait.
//!
//! The pool is a Sequence with the number of each signal's route. The arguments wait in a Sequence of
//! the route's own. These are attributes of the system, and are empty between steps.
//! External signals have a pool of their own.

use super::step::{Reaction, offer_event, react};
use crate::check::Checker;
use crate::check::frame::system;
use crate::check::types::{Type, are_related};
use crate::code;

use crate::syntax::ast;

use mbtgen_core::limits;
use mbtgen_core::model::{
    AttributeId, ClassId, Domain, Expr, Kind, Name, Parameter, Post, Primitive, Role, Slot,
    Trigger, Value, build,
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

fn pool_of(checker: &Checker, route: &Route) -> Pool {
    match checker.charts.external_signals.contains(&route.signal) {
        true => Pool::External,
        false => Pool::Internal,
    }
}

/// Those that the code so far may fill, in the order in which they are served.
pub fn pools_in_use(checker: &Checker) -> Vec<AttributeId> {
    let is_used = |pool: Pool| {
        checker.frame.macrostep.raised.iter().any(|route| pool_of(checker, route) == pool)
    };
    checker.charts.pools.iter().filter(|each| is_used(*each.0)).map(|each| *each.1).collect()
}

/// Whether a signal waits in the pool. There is nothing if the code so far cannot fill it.
pub fn waits_in(checker: &Checker, pool: Pool) -> Option<Expr> {
    let queue =
        checker.charts.pools.get(&pool).filter(|queue| pools_in_use(checker).contains(queue))?;
    Some(has_signal(*queue, checker.system_span()))
}

/// `^name(…)`, where `Charts::has_event` holds of the name.
pub fn raise(
    checker: &mut Checker,
    receiver: Option<&ast::Expr>,
    name: &ast::Ident,
    arguments: &[ast::Expr],
    posts: &mut Vec<Post>,
) {
    let span = name.span;
    let Some((parameters, _)) = checker.charts.signals.get(&name.text).cloned() else {
        let message = "a post cannot send on a channel, since that waits for a receiver";
        let help = format!("make it a trigger, `on {}!`, or declare it as a `signal`", name.text);
        return checker.error(span, message, help);
    };
    checker.forbid_in_query("sends a signal", span);
    let mut fields = Vec::new();
    let mut route = Route { signal: name.text.clone(), receiver: None };
    if let Some(receiver) = receiver {
        let Some((code, class)) = receiver_of_signal(checker, receiver, name) else { return };
        let value = checker.held(code, false, "the receiver", posts);
        fields.push((RECEIVER.into(), Domain::Class(class), value));
        route.receiver = Some(class);
    }
    if !checker.require_arguments(name, &parameters, arguments.len()) {
        return;
    }
    for (argument, Parameter { name: field, domain }) in arguments.iter().zip(&*parameters) {
        let value = checker.expecting(argument, &Type::of(domain));
        let value =
            checker.held_within(value, domain, &format!("`{field}` of `{}`", name.text), posts);
        fields.push((field.clone(), domain.clone(), value));
    }
    fields.sort_by(|a, b| a.0.cmp(&b.0));
    if !checker.charts.routes.contains_key(&route) {
        let element =
            Domain::Tuple(fields.iter().map(|each| (each.0.clone(), each.1.clone())).collect());
        let title = format!("arguments {} of {}", checker.charts.routes.len(), name.text);
        let queue = (!fields.is_empty()).then(|| add_queue(checker, title, element, span));
        checker.charts.routes.insert(route.clone(), queue);
    }
    let kind = pool_of(checker, &route);
    let title = if kind == Pool::External { "external event pool" } else { "event pool" };
    let pool = checker.charts.pools.get(&kind).copied();
    let pool = pool.unwrap_or_else(|| add_queue(checker, title.into(), Domain::Integer, span));
    checker.charts.pools.insert(kind, pool);
    let number = Value::integer(checker.charts.routes.get_index_of(&route).expect("just added"));
    let waiting = build::tuple(fields.into_iter().map(|each| (each.0, each.2)).collect(), span);
    let queues =
        [(Some(pool), build::constant(number, span)), (checker.charts.routes[&route], waiting)];
    for (queue, item) in queues.into_iter().filter_map(|(queue, item)| Some((queue?, item))) {
        let longer = system(span).code.read(queue).followed_by(item, Kind::Sequence);
        posts.push(build::store(system(span).code, queue, longer));
    }
    checker.frame.macrostep.raised.insert(route);
}

fn receiver_of_signal(
    checker: &mut Checker,
    receiver: &ast::Expr,
    name: &ast::Ident,
) -> Option<(Expr, ClassId)> {
    let typed = checker.expression(receiver);
    let has_chart = |class| {
        checker.model.charts.iter().any(|chart| are_related(checker.model, chart.owner, class))
    };
    match typed.ty {
        Type::Class(class) if has_chart(class) => return Some((typed.code, class)),
        Type::Unknown => return None,
        _ => {}
    }
    let shown = typed.ty.shown(checker.model);
    let message = format!("only an object with a statechart receives signals, and this is {shown}");
    let help = format!("write `^{}(…)` to send it to every machine", name.text);
    checker.error(receiver.span, message, help);
    None
}

/// A step may come to a pick in this code any number of times.
pub fn in_rounds<T>(checker: &mut Checker, work: impl FnOnce(&mut Checker) -> T) -> T {
    checker.frame.macrostep.tallies = Some(Vec::new());
    let outcome = work(checker);
    checker.frame.macrostep.tallies = None;
    outcome
}

/// Counts the times that a step comes to a pick. There is no count outside its rounds.
pub fn tally(checker: &mut Checker, span: Span, posts: &mut Vec<Post>) -> Option<Expr> {
    checker.frame.macrostep.tallies.as_ref()?;
    let title = format!("tally {}", checker.model.attributes.len());
    let domain = Domain::Collection(Kind::Sequence, Domain::Integer.into());
    let tally = checker.add_hidden(&title, span, domain, Role::Scratch);
    checker.frame.macrostep.tallies.as_mut()?.push(tally);
    let marks = system(span).code.read(tally);
    let more = marks.clone().followed_by(code::integer(1, span), Kind::Sequence);
    posts.push(build::store(system(span).code, tally, more));
    Some(checker.keep(marks.with(Primitive::Size), span, posts))
}

fn add_queue(checker: &mut Checker, name: String, element: Domain, span: Span) -> AttributeId {
    let domain = Domain::Collection(Kind::Sequence, element.into());
    checker.add_hidden(&name, span, domain, Role::Queue)
}

pub fn slots_for(checker: &mut Checker, trigger: &Trigger) -> Vec<(Parameter, Slot)> {
    let Trigger::Signal(name) = trigger else { return Vec::new() };
    let parameters = checker.charts.signals[name].0.clone();
    parameters.iter().map(|parameter| (parameter.clone(), checker.slot())).collect()
}

/// The queues are empty already, but the solver would have to work that out at each later step.
pub fn empty_queues(checker: &Checker, span: Span) -> Post {
    let queues =
        checker.frame.macrostep.raised.iter().filter_map(|route| checker.charts.routes[route]);
    let all = queues
        .chain(pools_in_use(checker))
        .chain(checker.frame.macrostep.tallies.iter().flatten().copied());
    let empty = || build::constant(Value::of_distinct(Kind::Sequence, []), span);
    Post::Sequence(all.map(|queue| build::store(system(span).code, queue, empty())).collect())
}

/// Takes the first signal out of the pool, and offers it. Its transitions may send further kinds.
pub fn dispatch_signal(checker: &mut Checker) -> Option<Post> {
    let span = checker.model[*checker.charts.pools.values().next()?].span;
    let slot = checker.slot();
    let mut handlers = Vec::new();
    while let Some(route) = checker.frame.macrostep.raised.get_index(handlers.len()).cloned() {
        handlers.push((checker.charts.routes.get_index_of(&route)?, handler(checker, &route)));
    }
    let chain = handlers.into_iter().rev().reduce(|otherwise, (number, post)| {
        let is_next = build::local(slot, span).equals(code::integer(number, span));
        (number, Post::If(is_next, post.into(), otherwise.1.into()))
    });
    let taking = match pools_in_use(checker)[..] {
        [] => return None,
        [only] => take_first(only, slot, span),
        [internal, external, ..] => {
            let is_internal = has_signal(internal, span);
            let [first, otherwise] = [internal, external].map(|pool| first_of(pool, span));
            let next = build::conditional(is_internal.clone(), first, otherwise);
            let [internal, external] = [internal, external].map(|pool| drop_first(pool, span));
            let dropping = Post::If(is_internal, internal.into(), external.into());
            Post::Sequence(vec![Post::Let(slot, next), dropping])
        }
    };
    Some(Post::Sequence(vec![taking, chain?.1]))
}

fn handler(checker: &mut Checker, route: &Route) -> Post {
    let trigger = Trigger::Signal(route.signal.clone());
    let span = checker.charts.signals[&route.signal].1;
    let arguments = slots_for(checker, &trigger);
    let mut posts = Vec::new();
    let [waiting, receiver] = [(); 2].map(|()| checker.slot());
    posts.extend(checker.charts.routes[route].map(|queue| take_first(queue, waiting, span)));
    let named = arguments.iter().map(|(parameter, slot)| (&*parameter.name, *slot));
    for (name, slot) in named.chain(route.receiver.map(|_| (RECEIVER, receiver))) {
        posts.push(Post::Let(slot, build::local(waiting, span).field(name)));
    }
    let receiver = build::local(receiver, span);
    let offers =
        offer_event(checker, &trigger, route.receiver.map(|class| (&receiver, class)), &arguments);
    if let Some(Reaction { guards, is_taken, firing }) = react(checker, &offers, &arguments) {
        posts.extend([guards, build::when(is_taken, firing)]);
    }
    Post::Sequence(posts)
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
    let place = |at| code::integer(at, span);
    let rest =
        build::apply(Primitive::Slice, vec![all, place(2), place(limits::COLLECTION_SIZE)], span);
    build::store(system(span).code, queue, rest)
}
