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
//! `deadlock` adds the property that the network never gets stuck.

mod deadlock;

use indexmap::IndexMap;

use crate::check::frame::{Scope, system};
use crate::check::types::Type;
use crate::check::{Checker, names};
use crate::lower::statechart::step::{is, undefined_guard};
use crate::syntax::ast;
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::{
    ChartId, ClassId, Domain, Expr, ExprKind, InstanceTest, Name, ObjectId, Parameter, Post, Role,
    SYSTEM, SYSTEM_CLASS, Slot, Time, TransitionId, Trigger, Value, build, spelled,
};
use mbtgen_core::source::Span;

/// A transition in one object's machine.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Part {
    transition: TransitionId,
    object: ObjectId,
}

/// A `step`, or a send with its receive.
#[derive(Clone, Copy)]
pub struct Move {
    first: Part,
    receiver: Option<Part>,
}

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
    pub fn channel_named(&mut self, name: &ast::Ident) -> Option<()> {
        if self.charts.channels.contains_key(&name.text) {
            return Some(());
        }
        let error = Diagnostic::error(name.span, format!("there is no channel `{}`", name.text));
        let is_event = |own: &Name| {
            self.declared.operations.contains_key(own) || self.charts.signals.contains_key(own)
        };
        let error = match &name.text {
            own if is_event(own) => error.help(format!("to take it, write `on {}`", spelled(own))),
            own if self.declared.messages.contains_key(own) => {
                error.help(format!("send a message in the post: `/ ^{}(…)`", spelled(own)))
            }
            own => error
                .help(format!("declare it: `channel {}`", spelled(own)))
                .suggest(own, names(&self.charts.channels)),
        };
        self.report_unknown(name, error);
        None
    }

    fn network_transitions(&self) -> Vec<TransitionId> {
        let charts = self.charts.by_trigger.get(&Trigger::Move).into_iter();
        charts.flat_map(IndexMap::values).flatten().copied().collect()
    }

    pub fn network_charts(&self) -> Vec<ChartId> {
        self.charts
            .by_trigger
            .get(&Trigger::Move)
            .into_iter()
            .flat_map(IndexMap::keys)
            .copied()
            .collect()
    }

    pub fn is_in_network(&self, class: ClassId) -> bool {
        self.network_charts()
            .iter()
            .any(|chart| self.model.is_kind_of(class, self.model[*chart].owner))
    }

    /// Whether a move is written there.
    pub fn is_of_network(&self, span: Span) -> bool {
        self.network_transitions().iter().any(|id| self.model[*id].span == span)
    }

    fn chart_of(&self, transition: TransitionId) -> ChartId {
        self.model[self.model[transition].source].chart
    }

    fn parts_of(&self, transition: TransitionId) -> Vec<Part> {
        let owner = self.model[self.chart_of(transition)].owner;
        let objects = self.declared.object_classes.iter().enumerate();
        objects
            .filter(|(_, class)| class.is_some_and(|class| self.model.is_kind_of(class, owner)))
            .map(|(id, _)| Part { transition, object: ObjectId(id) })
            .collect()
    }

    /// Pairs each send with each receive of another machine.
    pub fn find_moves(&mut self) {
        let (all, mut moves) = (self.network_transitions(), Vec::new());
        let mut receivers = IndexMap::<Name, Vec<Part>>::new();
        for id in all.iter().copied() {
            if let ast::Trigger::Receive(channel, _) = &self.charts.written[id.0].trigger {
                receivers.entry(channel.text.clone()).or_default().extend(self.parts_of(id));
            }
        }
        for first in Vec::from_iter(all.iter().flat_map(|id| self.parts_of(*id))) {
            let machine = |part: &Part| (self.chart_of(part.transition), part.object);
            match &self.charts.written[first.transition.0].trigger {
                ast::Trigger::Send(channel, _) => {
                    let all = receivers.get(&channel.text).into_iter().flatten();
                    let others = all.filter(|own| machine(own) != machine(&first));
                    moves.extend(others.map(|own| Move { first, receiver: Some(*own) }));
                }
                ast::Trigger::Step => moves.push(Move { first, receiver: None }),
                _ => {}
            }
            if moves.len() > limits::MOVES {
                let message = format!("the network has more than {} moves", grouped(limits::MOVES));
                let help = "each pair of a sender and a receiver is one, so use fewer objects";
                return self.report(
                    Diagnostic::error(self.model[first.transition].span, message).help(help),
                );
            }
        }
        // A transition with a mistake may have been somebody's partner.
        if !self.has_errors() {
            let used = moves.iter().flat_map(|own| [Some(own.first), own.receiver]).flatten();
            let used = rustc_hash::FxHashSet::from_iter(used.map(|part| part.transition));
            all.into_iter().filter(|id| !used.contains(id)).for_each(|id| self.report_loner(id));
        }
        self.charts.moves = moves.into();
    }

    fn report_loner(&mut self, id: TransitionId) {
        let (span, owner) = (self.model[id].span, self.model[self.chart_of(id)].owner);
        let lacking = |channel: &ast::Ident, verb, mark| {
            Diagnostic::error(span, format!("no other machine {verb} on `{}`", channel.text))
                .help(format!("add `on {}{mark}` to another chart", spelled(&channel.text)))
        };
        let error = match (&self.charts.written[id.0].trigger, self.parts_of(id).is_empty()) {
            (ast::Trigger::Send(channel, _), false) => lacking(channel, "receives", '?'),
            (ast::Trigger::Receive(channel, _), false) => lacking(channel, "sends", '!'),
            _ => {
                let class = &self.model[owner].name;
                Diagnostic::error(span, format!("there is no `{class}` to make this move")).help(
                    format!("a network has the declared objects: `objects {{ one : {class} }}`"),
                )
            }
        };
        self.report(error);
    }

    /// Nothing is enabled unless the condition holds. There are no options without a network.
    pub fn options(&mut self, is_free: Option<Expr>) -> Option<Options> {
        let (moves, mut posts) = (self.charts.moves.clone(), Vec::new());
        let (mut ready, mut offered, mut enabled) = (IndexMap::new(), IndexMap::new(), Vec::new());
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
        let slots = enabled.iter().filter_map(|own| match own.kind {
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
        let (slot, span) = (self.slot(), value.span);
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
        let (span, source) = (self.model[transition].span, self.model[transition].source);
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
        let (parameters, span) = (self.charts.channels[&channel.text].0.clone(), written.span);
        let slots = Vec::from_iter(parameters.iter().map(|own| (own.clone(), self.slot())));
        let names = Vec::from_iter(parameters.iter().map(|each| &*each.name));
        if !self.require_arity(channel, &names, values.len()) {
            return slots;
        }
        let machine = Expr::new(span, ExprKind::Named(part.object));
        let scope: Scope = self.scope_in(self.chart_of(part.transition), &machine);
        for (value, (Parameter { name, domain }, slot)) in values.iter().zip(&slots) {
            let value = self.in_scope(scope.clone(), |own| own.expecting(value, &Type::of(domain)));
            let (own, nothing) = (value.span, build::constant(Value::Null, span));
            posts.push(Post::Let(*slot, build::conditional(is_ready.clone(), value, nothing)));
            let (subject, mut checks) = (format!("`{name}` of `{}`", channel.text), Vec::new());
            self.held_within(build::local(*slot, own), domain, &subject, &mut checks);
            posts.push(build::when(is_ready.clone(), Post::Sequence(checks)));
        }
        slots
    }

    /// Makes one of the moves that are enabled. The sender's transition runs whole before the receiver's.
    pub fn moving(&mut self, options: &Options) -> Moving {
        let (moves, mut choice, mut posts) = (self.charts.moves.clone(), Vec::new(), Vec::new());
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
                let (span, mut own) = (self.model[transition].span, Vec::new());
                let is_made = |number| chosen.clone().equals(integer(number, span));
                let by_move = |value: &dyn Fn(ObjectId, Part) -> Expr| {
                    let all = uses
                        .iter()
                        .map(|(number, object, first)| (*number, value(*object, *first)));
                    let chain = all.rev().reduce(|otherwise, (number, value)| {
                        (number, build::conditional(is_made(number), value, otherwise.1))
                    });
                    chain.map_or_else(|| system(span).code, |chain| chain.1)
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
                let fires = build::any(uses.iter().map(|own| is_made(own.0)));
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
            self.add_hidden_attribute(
                SYSTEM_CLASS,
                ("next move".to_owned(), span),
                domain,
                Role::Scratch,
            )
        });
        self.charts.next_move = Some(holder);
        let (keep, mut picking) =
            (|value| build::store(system(span).code, holder, value), Vec::new());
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
        (self.network_transitions(), conditions)
    }

    /// That no move is enabled, as a post that only requires.
    pub fn network_at_rest(&mut self) -> Option<(Post, Span)> {
        let frame = Self::frame_of(Type::Class(SYSTEM_CLASS));
        let Options { guards, any, .. } = self.in_frame(frame, |checker| checker.options(None))?;
        let (span, mut posts) = (any.span, Vec::new());
        let Post::Sequence(guards) = guards else { return None };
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
