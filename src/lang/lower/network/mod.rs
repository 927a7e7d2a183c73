//! Lowers networks: machines that move by a `step` of their own, or in pairs by a rendezvous on a channel.
//!
//! The machines are the system's and those of the declared objects, so all moves are known here, and
//! have numbers. After an operation's own post, a loop makes moves until none is enabled. In outline:
//!
//! ```text
//! statechart A {                       repeat
//!   state A1 { on c!(2) -> A2 }          enabled := A is in A1 and B is in B1     -- move 1
//!   state A2                             chosen  := an enabled move; a pick, if there are several
//! }                                      if chosen = 1: fire A's transition, then B's with x = 2
//! statechart B {                       while some move was enabled
//!   state B1 { on c?(x) / n = x }
//! }
//! ```
//!
//! `moves` finds the moves, and `deadlock` adds the property that the network never gets stuck.

mod deadlock;
mod moves;

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::check::Checker;
use crate::check::frame::{Frame, system};
use crate::check::types::Type;
use crate::code;
use crate::lower::{statechart, time};
use crate::syntax::ast;
pub use deadlock::freedom_from_deadlock;
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::limits;
use mbtgen_core::model::{
    AttributeId, ClassId, Domain, Expr, ExprKind, FaultSite, InstanceTest, ObjectId, Parameter,
    Post, Role, SYSTEM, SYSTEM_CLASS, Slot, Time, build,
};
use mbtgen_core::source::Span;
use moves::{Move, Participant, find_moves};

#[derive(Default)]
pub struct Network {
    moves: Rc<[Move]>,
    /// It carries the number of a move out of the branch that picks it.
    next_move: Option<AttributeId>,
}

impl Network {
    pub fn has_moves(&self) -> bool {
        !self.moves.is_empty()
    }
}

pub fn declare_moves(checker: &mut Checker) {
    let Checker { model, charts, declared, diagnostics, .. } = checker;
    charts.network.moves = find_moves(model, charts, &declared.object_classes, diagnostics).into();
}

/// Which moves a round can make.
pub struct Options {
    pub guards: Post,
    /// By move. Each is a local.
    pub enabled: Vec<Expr>,
    any: Expr,
    /// What each send offers, or `null`s while it is not enabled.
    offered: IndexMap<Participant, Vec<(Parameter, Slot)>>,
}

pub fn has_class(checker: &Checker, class: ClassId) -> bool {
    checker
        .charts
        .network_charts()
        .iter()
        .any(|chart| checker.model.is_kind_of(class, checker.model[*chart].owner))
}

/// Whether a move is written there.
pub fn has_move_at(checker: &Checker, span: Span) -> bool {
    checker.charts.network_transitions().iter().any(|id| checker.model[*id].span == span)
}

/// Nothing is enabled unless the condition holds. There are no options without a network.
pub fn enabled_moves(checker: &mut Checker, is_free: Option<Expr>) -> Option<Options> {
    let moves = checker.charts.network.moves.clone();
    let mut posts = Vec::new();
    let mut ready = IndexMap::new();
    let mut offered = IndexMap::new();
    let mut enabled = Vec::new();
    for Move { first, receiver } in moves.iter().copied() {
        if !ready.contains_key(&first) {
            let is_ready = readiness(checker, first, is_free.clone(), &[], &mut posts);
            offered.insert(first, offer_values(checker, first, &is_ready, &mut posts));
            ready.insert(first, is_ready);
        }
        let is_ready = ready[&first].clone();
        enabled.push(match receiver {
            Some(receiver) => {
                readiness(checker, receiver, Some(is_ready), &offered[&first], &mut posts)
            }
            None => is_ready,
        });
    }
    let any = build::any(enabled.iter().cloned())?;

    Some(Options { guards: Post::Sequence(posts), enabled, any, offered })
}

fn kept(checker: &mut Checker, value: Expr, posts: &mut Vec<Post>) -> Expr {
    let span = value.span;
    checker.keep(value, span, posts)
}

fn readiness(
    checker: &mut Checker,
    Participant { transition, object }: Participant,
    given: Option<Expr>,
    arguments: &[(Parameter, Slot)],
    posts: &mut Vec<Post>,
) -> Expr {
    let span = checker.model[transition].span;
    let source = checker.model[transition].source;
    let machine = Expr::new(span, ExprKind::Named(object));
    let mut is_active = checker.model.is_in(machine.clone(), source, Time::Implied);
    if object != SYSTEM {
        is_active =
            machine.clone().defined().and(code::is(&machine, InstanceTest::Alive)).and(is_active);
    }
    if let Some(given) = given {
        is_active = given.and(is_active);
    }
    let Some(guard) = statechart::check_guard(checker, transition, &machine, arguments) else {
        return kept(checker, is_active.at(span), posts);
    };
    let is_ready = build::conditional(is_active, guard, code::boolean(false, span));
    let is_ready = kept(checker, is_ready.at(span), posts);
    posts.push(statechart::require_defined_guard(&is_ready, span));
    is_ready
}

/// The values of a send are worked out before anything changes, and only where its guard holds.
fn offer_values(
    checker: &mut Checker,
    participant: Participant,
    is_ready: &Expr,
    posts: &mut Vec<Post>,
) -> Vec<(Parameter, Slot)> {
    let written = checker.charts.written[participant.transition.0].clone();
    let ast::Trigger::Send(channel, values) = &written.trigger else { return Vec::new() };
    let parameters = checker.charts.channels[&channel.text].0.clone();
    let span = written.span;
    let slots =
        Vec::from_iter(parameters.iter().map(|parameter| (parameter.clone(), checker.slot())));
    if !checker.require_arguments(channel, &parameters, values.len()) {
        return slots;
    }
    let machine = Expr::new(span, ExprKind::Named(participant.object));
    let source = checker.model[participant.transition].source;
    let scope = statechart::machine_scope(checker.model, source, &machine);
    for (value, (Parameter { name, domain }, slot)) in values.iter().zip(&slots) {
        let value =
            checker.in_scope(scope.clone(), |checker| checker.expecting(value, &Type::of(domain)));
        let offered = build::local(*slot, value.span);
        let nothing = code::null(span);
        posts.push(Post::Let(*slot, build::conditional(is_ready.clone(), value, nothing)));
        let subject = format!("`{name}` of `{}`", channel.text);
        let mut checks = Vec::new();
        checker.held_within(offered, domain, &subject, &mut checks);
        posts.push(build::when(is_ready.clone(), Post::Sequence(checks)));
    }
    slots
}

/// The fault that it is for the moves to go on and on.
pub fn endless(options: &Options) -> Arc<FaultSite> {
    let message =
        format!("the network does not come to rest within {} moves", grouped(limits::ROUNDS));
    let help = "look for a cycle of `step`s, sends and receives that needs no operation";
    FaultSite::new(options.any.span, message, help)
}

/// Makes the move whose number is in the slot. The sender's transition runs whole before the receiver's.
pub fn fire(checker: &mut Checker, options: &Options, chosen: Slot) -> Post {
    let moves = checker.charts.network.moves.clone();

    let mut posts = Vec::new();
    let chosen = build::local(chosen, options.any.span);
    let mut roles = [IndexMap::<_, Vec<_>>::new(), IndexMap::new()];
    for (&Move { first, receiver }, number) in moves.iter().zip(1..) {
        for (role, each) in roles.iter_mut().zip([first].into_iter().chain(receiver)) {
            role.entry(each.transition).or_default().push((number, each.object, first));
        }
    }
    for (role, is_receiver) in roles.into_iter().zip([false, true]) {
        for (transition, uses) in role {
            let span = checker.model[transition].span;
            let mut body = Vec::new();
            let is_made = |number| chosen.clone().equals(code::integer(number, span));
            let by_move = |value: &dyn Fn(ObjectId, Participant) -> Expr| {
                let all =
                    uses.iter().map(|(number, object, first)| (*number, value(*object, *first)));
                let chain = all.rev().reduce(|otherwise, (number, value)| {
                    (number, build::conditional(is_made(number), value, otherwise.1))
                });
                chain.expect("the transition is in some move").1
            };
            let mut machine = system(span).code;
            if uses[0].1 != SYSTEM {
                let named = by_move(&|object, _| Expr::new(span, ExprKind::Named(object)));
                machine = kept(checker, named, &mut body);
            }
            let parameters = if is_receiver { &options.offered[&uses[0].2][..] } else { &[] };
            let mut arguments = Vec::new();
            for (place, (parameter, _)) in parameters.iter().enumerate() {
                let slot = checker.slot();
                let value =
                    by_move(&|_, first| build::local(options.offered[&first][place].1, span));
                body.push(Post::Let(slot, value));
                arguments.push((parameter.clone(), slot));
            }
            let firing = Post::Sequence(
                statechart::phases_of(checker, transition, &machine, &arguments, true).into(),
            );
            // The sender may have deleted it.
            body.push(match uses[0].1 {
                SYSTEM => firing,
                _ => build::when(code::is(&machine, InstanceTest::Alive), firing),
            });
            let fires = build::any(uses.iter().map(|(number, ..)| is_made(*number)));
            posts.extend(fires.map(|fires| build::when(fires, Post::Sequence(body))));
        }
    }
    Post::Sequence(posts)
}

/// The number of the first enabled move from the pick on, or else of the last. So each pick is a
/// possible one, and none is used up where there is no choice.
pub fn choose_move(checker: &mut Checker, enabled: &[Expr], chosen: Slot, posts: &mut Vec<Post>) {
    let span = enabled[0].span;
    let numbered = || enabled.iter().cloned().zip(1..enabled.len() + 1);
    let or_else = |otherwise, (is_it, number)| {
        build::conditional(is_it, code::integer(number, span), otherwise)
    };
    let first = kept(checker, numbered().rfold(code::integer(0, span), or_else), posts);
    if enabled.len() == 1 {
        return posts.push(Post::Let(chosen, first));
    }
    let last = kept(checker, numbered().fold(code::integer(0, span), or_else), posts);
    let holder = checker.charts.network.next_move.unwrap_or_else(|| {
        let domain = Domain::Optional(Domain::Integer.into());
        checker.add_hidden("next move", span, domain, Role::Scratch)
    });
    checker.charts.network.next_move = Some(holder);
    let keep = |value| build::store(system(span).code, holder, value);
    let mut picking = Vec::new();
    let pick = checker.pick_of_move(enabled.len(), span, &mut picking);
    let from_pick = numbered().map(|(is_enabled, number)| {
        (is_enabled.and(pick.clone().at_most(code::integer(number, span))), number)
    });
    picking.push(keep(from_pick.rfold(last.clone(), or_else)));
    let is_only = first.clone().equals(last);
    posts.push(Post::If(is_only, keep(first).into(), Post::Sequence(picking).into()));
    posts.push(Post::Let(chosen, system(span).code.read(holder)));
    posts.push(keep(code::null(span)));
}

/// Tells proofs that no move is enabled between steps.
pub fn add_assurance(checker: &mut Checker) {
    let frame = Frame::of_self(Type::Class(SYSTEM_CLASS));
    let options = checker.in_frame(frame, |checker| enabled_moves(checker, None));
    let Some(Options { guards, any, .. }) = options else { return };
    let span = any.span;
    let mut posts = Vec::new();
    let Post::Sequence(guards) = guards else { unreachable!("`options` lists its guards") };
    for post in guards {
        if let Post::Let(_, value) = &post {
            time::warn_if_polling(checker, value);
            posts.push(post);
        }
    }
    posts.push(build::require(any.negated(), FaultSite::new(span, "", ""), None));
    let title = "how the network runs".to_owned();
    let assurance = checker.about_each(title, (SYSTEM_CLASS, &[]), Post::Sequence(posts), span);
    checker.model.assured.push(assurance);
}
