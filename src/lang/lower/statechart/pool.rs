//! Signals, and running a step to completion.
//!
//! The pool is a Sequence with the number of each signal's route. The arguments wait in a Sequence of
//! the route's own. These are attributes of the system, and are empty between steps.
//! External signals have a pool of their own.

use super::step::{Reaction, offer_event, react};
use crate::check::Checker;
use crate::check::frame::system;
use crate::check::types::{Type, are_related};
use crate::code;
use crate::lower::network;
use crate::syntax::ast;
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::limits;
use mbtgen_core::model::{
    AttributeId, ClassId, Domain, Expr, ExprKind, FaultSite, Kind, Milestone, Model, Name,
    Parameter, Post, Primitive, Repeat, Role, Slot, TransitionId, Trigger, Value, build,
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
fn pools_in_use(checker: &Checker) -> Vec<AttributeId> {
    let is_used = |pool: Pool| {
        checker.frame.macrostep.raised.iter().any(|route| pool_of(checker, route) == pool)
    };
    checker.charts.pools.iter().filter(|each| is_used(*each.0)).map(|each| *each.1).collect()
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
    let tally = add_queue(checker, title, Domain::Integer, span);
    checker.frame.macrostep.tallies.as_mut()?.push(tally);
    let marks = system(span).code.read(tally);
    let more = marks.clone().followed_by(code::integer(1, span), Kind::Sequence);
    posts.push(build::store(system(span).code, tally, more));
    Some(checker.keep(marks.with(Primitive::Size), span, posts))
}

fn add_queue(checker: &mut Checker, name: String, element: Domain, span: Span) -> AttributeId {
    let domain = Domain::Collection(Kind::Sequence, element.into());
    checker.add_hidden(&name, span, domain, Role::Scratch)
}

pub fn slots_for(checker: &mut Checker, trigger: &Trigger) -> Vec<(Parameter, Slot)> {
    let Trigger::Signal(name) = trigger else { return Vec::new() };
    let parameters = checker.charts.signals[name].0.clone();
    parameters.iter().map(|parameter| (parameter.clone(), checker.slot())).collect()
}

/// After the post, an `always` that is enabled fires, or else the first signal, or else a move of the
/// network, until there is none of these.
pub fn with_completion(checker: &mut Checker, post: Post) -> Post {
    let rest = checker.without_sender_and_result(|checker| {
        in_rounds(checker, |checker| {
            Some([completion_loop(checker, &post)?, empty_queues(checker, checker.system_span())])
        })
    });
    match rest {
        Some([rest, emptying]) => Post::Sequence(vec![post, rest, emptying]),
        None => post,
    }
}

/// There is none if the post can set nothing going.
pub fn completion_loop(checker: &mut Checker, post: &Post) -> Option<Post> {
    let offers = offer_event(checker, &Trigger::Always, None, &[]);
    let span = checker.system_span();
    let mut transitions = Vec::new();
    let mut guards = Vec::new();
    let mut moves = None;
    if checker.charts.network.has_moves() {
        let is_free = checker.slot();
        let options = network::enabled_moves(checker, Some(build::local(is_free, span)))?;
        transitions = checker.charts.network_transitions();
        options.guards.walk(&mut |post| guards.extend(post.expressions().into_iter().cloned()));
        moves = Some((is_free, options));
    }
    for (transition, guard) in offers.iter().flat_map(|offer| &offer.candidates.transitions) {
        transitions.push(*transition);
        guards.extend(guard.clone());
    }
    if checker.frame.macrostep.raised.is_empty()
        && !may_stir(checker.model, post, &transitions, &guards)
    {
        return None;
    }
    let always = react(checker, &offers, &[]);
    let moving = moves.as_ref().map(|(_, options)| network::make_move(checker, options));
    let dispatch = dispatch_signal(checker);
    let pools = pools_in_use(checker);

    // What a round does unless it makes a move: an `always`, or else a signal.
    let mut posts = Vec::new();
    let mut is_busy = build::any(pools.iter().map(|pool| has_signal(*pool, span)));
    let mut act = is_busy.clone().zip(dispatch).map(|(waits, post)| build::when(waits, post));
    if let Some(Reaction { guards, is_taken, firing }) = always {
        posts.push(guards);
        is_busy = build::any([is_taken.clone()].into_iter().chain(is_busy));
        act = Some(Post::If(is_taken, firing.into(), act.unwrap_or(Post::NOTHING).into()));
    }
    let rounds = grouped(limits::ROUNDS);
    if let Some(((is_free, options), moving)) = moves.zip(moving) {
        let free = is_busy.map_or(code::boolean(true, span), Expr::negated);
        let otherwise = act.unwrap_or(Post::NOTHING).into();
        let act = Post::If(options.any.clone(), moving.firing.into(), otherwise);
        let forks = [&[is_free, moving.chosen], &options.slots[..]].concat();
        posts.extend([Post::Let(is_free, free), options.guards, moving.choice, act]);
        let again = options.any.or(build::local(is_free, span).negated());
        let message = format!("the network does not come to rest within {rounds} moves");
        let help = "look for a cycle of `step`s, sends and receives that needs no operation";
        let endless = FaultSite::new(again.span, message, help);
        let body = Post::Sequence(posts);
        let chosen_move = Some(moving.chosen);
        let repeat = Repeat { body, again, endless, passed: None, forks, chosen_move };
        return Some(Post::Repeat(repeat.into()));
    }
    let (span, body, again) = match offers.first() {
        None => (checker.model[*pools.first()?].span, act?, is_busy?),
        Some(offer) => {
            let again = checker.keep(is_busy?, offer.selection.span, &mut posts);
            posts.extend(act);
            (again.span, Post::Sequence(posts), again)
        }
    };
    let message =
        format!("a step does not come to rest within {rounds} rounds of signals and `always`");
    let help = "look for signals that send one another, or for an `always` that stays enabled";
    let endless = FaultSite::new(span, message, help);
    let repeat =
        Repeat { body, again, endless, passed: None, forks: Vec::new(), chosen_move: None };
    Some(Post::Repeat(repeat.into()))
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

/// The machines were at rest, so a transition can be enabled only in a state that the post enters, or
/// by a change to what its guard reads.
fn may_stir(model: &Model, post: &Post, transitions: &[TransitionId], guards: &[Expr]) -> bool {
    let model = &model;
    let mut stirs = false;
    let writes = model.writes_of(post);
    for transition in transitions {
        let entry = Milestone::Enters(model[*transition].source);
        post.walk(&mut |part| stirs |= matches!(part, Post::Mark(mark, _) if *mark == entry));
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
fn dispatch_signal(checker: &mut Checker) -> Option<Post> {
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
