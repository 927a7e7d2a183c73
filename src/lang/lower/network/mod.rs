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

use indexmap::IndexMap;

use crate::check::Checker;
use crate::check::frame::{Frame, Scope, system};
use crate::check::types::Type;
use crate::lower::statechart::step::{is, undefined_guard};
use crate::syntax::ast;
pub use deadlock::freedom_from_deadlock;
use mbtgen_core::model::{
    ClassId, Domain, Expr, ExprKind, InstanceTest, ObjectId, Parameter, Post, Role, SYSTEM,
    SYSTEM_CLASS, Slot, Time, TransitionId, Value, build,
};
use mbtgen_core::source::Span;
pub use moves::{Move, find_moves};
use moves::{Part, chart_of};

/// Which moves a round can make.
pub struct Options {
    pub guards: Post,
    /// By move. Each is a local.
    enabled: Vec<Expr>,
    pub slots: Vec<Slot>,
    pub any: Expr,
    /// What each send offers, or `null`s while it is not enabled.
    offered: IndexMap<Part, Vec<(Parameter, Slot)>>,
}

/// The move that a round makes.
pub struct Moving {
    /// Puts its number into `chosen`, or 0 if none is enabled.
    pub choice: Post,
    pub chosen: Slot,
    pub firing: Post,
}

impl Checker<'_> {
    pub fn is_in_network(&self, class: ClassId) -> bool {
        self.charts
            .network_charts()
            .iter()
            .any(|chart| self.model.is_kind_of(class, self.model[*chart].owner))
    }

    /// Whether a move is written there.
    pub fn is_of_network(&self, span: Span) -> bool {
        self.charts.network_transitions().iter().any(|id| self.model[*id].span == span)
    }

    /// Nothing is enabled unless the condition holds. There are no options without a network.
    pub fn options(&mut self, is_free: Option<Expr>) -> Option<Options> {
        let moves = self.charts.moves.clone();
        let mut posts = Vec::new();
        let mut ready = IndexMap::new();
        let mut offered = IndexMap::new();
        let mut enabled = Vec::new();
        for Move { first, receiver } in moves.iter().copied() {
            if !ready.contains_key(&first) {
                let is_ready = self.is_ready(first, is_free.clone(), &[], &mut posts);
                offered.insert(first, self.offer(first, &is_ready, &mut posts));
                ready.insert(first, is_ready);
            }
            let is_ready = ready[&first].clone();
            enabled.push(match receiver {
                Some(own) => self.is_ready(own, Some(is_ready), &offered[&first], &mut posts),
                None => is_ready,
            });
        }
        let any = build::any(enabled.iter().cloned())?;
        let any = self.kept(any, &mut posts);
        let slots = enabled.iter().filter_map(|local| match local.kind {
            ExprKind::Local(slot) => Some(slot),
            _ => None,
        });
        Some(Options {
            guards: Post::Sequence(posts),
            slots: slots.collect(),
            enabled,
            any,
            offered,
        })
    }

    fn kept(&mut self, value: Expr, posts: &mut Vec<Post>) -> Expr {
        let slot = self.slot();
        let span = value.span;
        posts.push(Post::Let(slot, value));
        build::local(slot, span)
    }

    fn is_ready(
        &mut self,
        Part { transition, object }: Part,
        given: Option<Expr>,
        arguments: &[(Parameter, Slot)],
        posts: &mut Vec<Post>,
    ) -> Expr {
        let span = self.model[transition].span;
        let source = self.model[transition].source;
        let machine = Expr::new(span, ExprKind::Named(object));
        let is_there = (object != SYSTEM)
            .then(|| machine.clone().defined().and(is(&machine, InstanceTest::Alive)));
        let is_active = self.model.is_in(machine.clone(), source, Time::Implied);
        let is_active =
            [is_there, given].into_iter().flatten().fold(is_active, |rest, first| first.and(rest));
        let Some(guard) = self.guard(transition, &machine, arguments) else {
            return self.kept(is_active.at(span), posts);
        };
        let never = build::constant(Value::Boolean(false), span);
        let is_ready = self.kept(build::conditional(is_active, guard, never).at(span), posts);
        posts.push(build::require(
            is_ready.clone().defined(),
            undefined_guard(span),
            Some(is_ready.clone()),
        ));
        is_ready
    }

    /// The values of a send are worked out before anything changes, and only where its guard holds.
    fn offer(
        &mut self,
        part: Part,
        is_ready: &Expr,
        posts: &mut Vec<Post>,
    ) -> Vec<(Parameter, Slot)> {
        let written = self.charts.written[part.transition.0].clone();
        let ast::Trigger::Send(channel, values) = &written.trigger else { return Vec::new() };
        let parameters = self.charts.channels[&channel.text].0.clone();
        let span = written.span;
        let slots =
            Vec::from_iter(parameters.iter().map(|parameter| (parameter.clone(), self.slot())));
        let names = Vec::from_iter(parameters.iter().map(|each| &*each.name));
        if !self.require_arity(channel, &names, values.len()) {
            return slots;
        }
        let machine = Expr::new(span, ExprKind::Named(part.object));
        let scope: Scope = self.scope_in(chart_of(self.model, part.transition), &machine);
        for (value, (Parameter { name, domain }, slot)) in values.iter().zip(&slots) {
            let value =
                self.in_scope(scope.clone(), |checker| checker.expecting(value, &Type::of(domain)));
            let own = value.span;
            let nothing = build::constant(Value::Null, span);
            posts.push(Post::Let(*slot, build::conditional(is_ready.clone(), value, nothing)));
            let subject = format!("`{name}` of `{}`", channel.text);
            let mut checks = Vec::new();
            self.held_within(build::local(*slot, own), domain, &subject, &mut checks);
            posts.push(build::when(is_ready.clone(), Post::Sequence(checks)));
        }
        slots
    }

    /// Makes one of the moves that are enabled. The sender's transition runs whole before the receiver's.
    pub fn moving(&mut self, options: &Options) -> Moving {
        let moves = self.charts.moves.clone();
        let mut choice = Vec::new();
        let mut posts = Vec::new();
        let slot = self.slot();
        self.choose_move(&options.enabled, slot, &mut choice);
        let chosen = build::local(slot, options.any.span);
        let mut roles = [IndexMap::<_, Vec<_>>::new(), IndexMap::new()];
        for (own, number) in moves.iter().zip(1..) {
            for (role, part) in
                roles.iter_mut().zip([Some(own.first), own.receiver].into_iter().flatten())
            {
                role.entry(part.transition).or_default().push((number, part.object, own.first));
            }
        }
        for (role, is_receiver) in roles.into_iter().zip([false, true]) {
            for (transition, uses) in role {
                let span = self.model[transition].span;
                let mut own = Vec::new();
                let is_made = |number| chosen.clone().equals(integer(number, span));
                let by_move = |value: &dyn Fn(ObjectId, Part) -> Expr| {
                    let all = uses
                        .iter()
                        .map(|(number, object, first)| (*number, value(*object, *first)));
                    let chain = all.rev().reduce(|otherwise, (number, value)| {
                        (number, build::conditional(is_made(number), value, otherwise.1))
                    });
                    chain.expect("the transition is in some move").1
                };
                let machine = match uses[0].1 {
                    SYSTEM => system(span).code,
                    _ => self.kept(
                        by_move(&|object, _| Expr::new(span, ExprKind::Named(object))),
                        &mut own,
                    ),
                };
                let parameters = options.offered[&uses[0].2].iter().filter(|_| is_receiver);
                let arguments =
                    Vec::from_iter(parameters.enumerate().map(|(place, (parameter, _))| {
                        let slot = self.slot();
                        let value = by_move(&|_, first| {
                            build::local(options.offered[&first][place].1, span)
                        });
                        own.push(Post::Let(slot, value));
                        (parameter.clone(), slot)
                    }));
                let firing =
                    Post::Sequence(self.phases(transition, &machine, &arguments, true).into());
                // The sender may have deleted it.
                own.push(match uses[0].1 {
                    SYSTEM => firing,
                    _ => build::when(is(&machine, InstanceTest::Alive), firing),
                });
                let fires = build::any(uses.iter().map(|(number, ..)| is_made(*number)));
                posts.extend(fires.map(|fires| build::when(fires, Post::Sequence(own))));
            }
        }
        Moving { choice: Post::Sequence(choice), chosen: slot, firing: Post::Sequence(posts) }
    }

    /// The number of the first enabled move from the pick on, or else of the last. So each pick is a
    /// possible one, and none is used up where there is no choice.
    fn choose_move(&mut self, enabled: &[Expr], chosen: Slot, posts: &mut Vec<Post>) {
        let span = enabled[0].span;
        let numbered = || enabled.iter().cloned().zip(1..enabled.len() + 1);
        let or_else = |otherwise, (is_it, number)| {
            build::conditional(is_it, integer(number, span), otherwise)
        };
        let first = self.kept(numbered().rfold(integer(0, span), or_else), posts);
        if enabled.len() == 1 {
            return posts.push(Post::Let(chosen, first));
        }
        let last = self.kept(numbered().fold(integer(0, span), or_else), posts);
        let holder = self.charts.next_move.unwrap_or_else(|| {
            let domain = Domain::Optional(Domain::Integer.into());
            self.declared.add_hidden(
                self.model,
                SYSTEM_CLASS,
                ("next move".to_owned(), span),
                domain,
                Role::Scratch,
            )
        });
        self.charts.next_move = Some(holder);
        let keep = |value| build::store(system(span).code, holder, value);
        let mut picking = Vec::new();
        let pick = self.pick_of_move(enabled.len(), span, &mut picking);
        let from_pick = numbered().map(|(is_enabled, number)| {
            (is_enabled.and(pick.clone().at_most(integer(number, span))), number)
        });
        picking.push(keep(from_pick.rfold(last.clone(), or_else)));
        posts.push(Post::If(
            first.clone().equals(last),
            keep(first).into(),
            Post::Sequence(picking).into(),
        ));
        posts.push(Post::Let(chosen, system(span).code.read(holder)));
        posts.push(keep(build::constant(Value::Null, span)));
    }

    /// The transitions of the network, each with all that its being enabled may rest on.
    pub fn network_conditions(&self, options: &Options) -> (Vec<TransitionId>, Vec<Expr>) {
        let mut conditions = Vec::new();
        options.guards.walk(&mut |post| conditions.extend(post.expressions().into_iter().cloned()));
        (self.charts.network_transitions(), conditions)
    }

    /// That no move is enabled, as a post that only requires.
    pub fn network_at_rest(&mut self) -> Option<(Post, Span)> {
        let frame = Frame::of_self(Type::Class(SYSTEM_CLASS));
        let Options { guards, any, .. } = self.in_frame(frame, |checker| checker.options(None))?;
        let span = any.span;
        let mut posts = Vec::new();
        let Post::Sequence(guards) = guards else { unreachable!("`options` lists its guards") };
        for post in guards {
            if let Post::Let(_, value) = &post {
                self.warn_if_polling(value);
                posts.push(post);
            }
        }
        posts.push(build::require(
            any.negated(),
            mbtgen_core::model::FaultSite::new(span, "", ""),
            None,
        ));
        Some((Post::Sequence(posts), span))
    }
}

fn integer(number: usize, span: Span) -> Expr {
    build::constant(Value::integer(number), span)
}
