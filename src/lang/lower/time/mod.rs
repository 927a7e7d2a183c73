//! Lowers `now` and `after` to countdown timers and the built-in operation `elapse`.
//!
//! `elapse` is a discrete-event simulation. Each round lets time pass up to the next deadline and fires
//! that timer, or else uses up what is left of the wait. In outline:
//!
//! ```text
//! state On {                           attribute timer : Integer[0..1]
//!   after 5s -> Off                    entering On sets it to 5000, and leaving On to null
//! }                                    operation elapse(ms)
//!                                        repeat
//!                                          passed := the lesser of ms and timer
//!                                          ms -= passed, timer -= passed
//!                                          if the timer is due: fire On -> Off
//!                                        while a timer fired
//! ```

use crate::check::frame::{Frame, Schema, instances, system};
use crate::check::post::gate;
use crate::check::types::Type;
use crate::check::{Checker, Typed};
use crate::lower::statechart::step::Reaction;
use crate::syntax::ast;
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    AttributeId, DecisionKind, Documentation, Domain, Expr, ExprKind, FaultSite, IteratorKind,
    Measure, Model, Operation, OperationId, Parameter, Post, Primitive, Repeat, Role, SYSTEM,
    SYSTEM_CLASS, Slot, StateId, Time, Transition, TransitionId, Trigger, Value, Wording, build,
};
use mbtgen_core::source::Span;

pub const ELAPSE: &str = "elapse";

#[derive(Default)]
pub struct Timing {
    /// The first place that mentions time.
    mention: Option<Span>,
    /// It is settled whether the spec has `elapse`.
    is_settled: bool,
    /// The initial state is being made.
    pub stands_still: bool,
}

impl Timing {
    /// Says whether the spec has, or will have, `elapse`.
    pub fn mention(&mut self, span: Span) -> bool {
        if !self.is_settled {
            self.mention.get_or_insert(span);
        }
        self.mention.is_some()
    }
}

impl Checker<'_> {
    pub fn now(&mut self, time: Time, span: Span) -> Typed {
        if self.model.classes.is_empty() || !self.timing.mention(span) {
            return self.fail(timeless(span, "now"));
        }
        let code = match self.timing.stands_still {
            true => number(0, span),
            false => {
                let now = self.model.clock.now.unwrap_or_else(|| self.add_clock(span));
                Expr::new(span, ExprKind::Attribute(system(span).code.into(), now, time))
            }
        };
        Typed { code, ty: Type::Integer }
    }

    /// Hypotheses may be the first to read it, and then the model is whole already.
    fn add_clock(&mut self, span: Span) -> AttributeId {
        let title = ("the clock".to_owned(), span);
        let now =
            self.declared.add_hidden(self.model, SYSTEM_CLASS, title, Domain::Integer, Role::Clock);
        self.declared.attributes[now.0].default =
            Some(self.declared.add_def(self.model, &"now".into(), number(0, span)));
        self.model.clock.now = Some(now);
        self.wind_clock();
        if self.model.initial.count() > 0 {
            self.model.initial.object_mut(SYSTEM).fields.push(Value::integer(0));
            self.model.fixed = mbtgen_core::model::Fixed::of(self.model);
        }
        now
    }

    fn wind_clock(&mut self) {
        let Some(now) = self.model.clock.now else { return };
        self.model.as_time_passes(|passed| {
            let system = system(passed.span).code;
            build::store(system.clone(), now, system.read(now).against(Primitive::Add, passed))
        });
    }

    pub fn start_timers(&mut self, state: StateId, machine: &Expr) -> Post {
        let mut posts = Vec::new();
        for (transition, timer) in timers_of(self.model, state) {
            let delay = self.delay(transition, machine);
            let delay = self.held(delay, false, "this delay", &mut posts);
            if !matches!(&delay.kind, ExprKind::Constant(Value::Integer(ms)) if *ms >= 0.into()) {
                let help = "write `(….max(0))` for a deadline that may have passed";
                let site = FaultSite::new(delay.span, "this delay can be negative", help);
                let is_ahead = number(0, delay.span).at_most(delay.clone());
                posts.push(build::require(is_ahead, site, Some(delay.clone())));
            }
            posts.push(build::store(machine.clone(), timer, delay));
        }
        if posts.is_empty() { Post::NOTHING } else { Post::Microstep(Post::Sequence(posts).into()) }
    }

    fn delay(&mut self, transition: TransitionId, machine: &Expr) -> Expr {
        let ast::Trigger::After(delay) = self.charts.written[transition.0].trigger.clone() else {
            unreachable!("only an `after` has a timer");
        };
        let scope = self.scope_in(self.model[self.model[transition].source].chart, machine);
        let schema = self.frame.schema.take();
        let code = self.in_scope(scope, |checker| checker.expecting(&delay, &Type::Integer));
        self.frame.schema = schema;
        code
    }

    /// All else that may mention time has been checked.
    pub fn add_elapse(&mut self) {
        self.timing.is_settled = true;
        let Some(span) = self.timing.mention else { return };
        if let Some((_, own)) = self.declared.operations.get(ELAPSE) {
            let error = Diagnostic::error(*own, "`elapse` is built in where a spec has time");
            return self
                .report(error.related(span, "this is about time").help("rename the operation"));
        }
        let schema = Schema { name: ELAPSE.into(), ..Schema::default() };
        let frame = Frame { schema: Some(schema), slots: 1, ..self.system_frame() };
        let (post, picks) = self.in_frame(frame, |checker| {
            (checker.waiting(span), std::mem::take(&mut checker.frame.picks))
        });
        let id = OperationId(self.model.operations.len());
        let ms = build::local(Slot(0), span);
        self.model.operations.push(Operation {
            name: ELAPSE.into(),
            span,
            is_query: false,
            parameters: vec![Parameter { name: "ms".into(), domain: Domain::Integer }],
            result: None,
            actor: None,
            documentation: Documentation {
                description: Some("Moves the system's clock on by so many milliseconds.".into()),
                ..Documentation::default()
            },
            aliases: Vec::new(),
            admits: vec![ms.clone().defined()],
            assume: Some(gate(number(1, span).at_most(ms), "`ms`")),
            pre: None,
            post,
            picks,
            offers: Vec::new(),
        });
        self.declared.operations.insert(ELAPSE.into(), (id, span));
        self.model.clock.elapse = Some(id);
        self.wind_clock();
    }

    fn waiting(&mut self, span: Span) -> Post {
        let system = system(span).code;
        let domain = Domain::Optional(Domain::Integer.into());
        let title = ("time to wait".to_owned(), span);
        let wait = self.declared.add_hidden(self.model, SYSTEM_CLASS, title, domain, Role::Scratch);
        let left = system.clone().read(wait);
        let mut round = Vec::new();
        let (due, passed) = self.next_deadline(&left, &mut round);
        let less = |all: Expr| all.against(Primitive::Subtract, build::local(passed, span));
        round.push(build::store(system.clone(), wait, less(left)));
        for (_, timer) in self.model.clock.timers.clone() {
            round.push(self.in_each_machine(timer, |machine| {
                let own = machine.clone().read(timer);
                build::when(own.clone().defined(), build::store(machine, timer, less(own)))
            }));
        }
        self.frame.tallies = Some(Vec::new());
        for (place, (transition, timer)) in self.model.clock.timers.clone().into_iter().enumerate()
        {
            let is_next = due.clone().equals(number(place + 1, span));
            round.push(build::when(is_next, self.expiry(transition, timer)));
        }
        let mut round = Post::Sequence(round);
        let tick = self.model.clock.now.map(|now| build::store(system.clone(), now, null(span)));
        if let Some(rest) =
            self.completion(&Post::Sequence([round.clone()].into_iter().chain(tick).collect()))
        {
            round = Post::Sequence(vec![round, rest]);
        }
        let endless = FaultSite::new(
            span,
            format!("more than {} timers fire at one instant", grouped(limits::ROUNDS)),
            "look for timers without delay that start one another",
        );
        let again = number(1, span).at_most(due);
        let posts = vec![
            build::store(system.clone(), wait, build::local(Slot(0), span)),
            Post::Repeat(
                Repeat { body: round, again, endless, passed: Some(passed), forks: Vec::new() }
                    .into(),
            ),
            build::store(system, wait, null(span)),
            self.emptying(span),
        ];
        self.frame.tallies = None;
        Post::Sequence(posts)
    }

    /// Gives the number of the timer that fires next, or 0, and the slot of the time until then.
    fn next_deadline(&mut self, left: &Expr, posts: &mut Vec<Post>) -> (Expr, Slot) {
        let span = left.span;
        let mut held = |checker: &mut Self, value| {
            let slot = checker.slot();
            posts.push(Post::Let(slot, value));
            build::local(slot, span)
        };
        let mut due = number(0, span);
        let mut soonest = None::<Expr>;
        let mut all = Vec::new();
        for (place, (id, timer)) in self.model.clock.timers.clone().into_iter().enumerate().rev() {
            let own = self.soonest(id, timer);
            let own = held(self, own);
            let goes_first = soonest.clone().map(|later| is_no_later(&own, later));
            let fires = goes_first.into_iter().fold(own.clone().at_most(left.clone()), Expr::and);
            let title = &self.model[id].title;
            let [written, denied] = ["is", "is not"].map(|verb| format!("{title} {verb} due"));
            let fires = fires.at(self.model[id].span);
            let fires = self.decision(DecisionKind::Timer, Wording { written, denied }, fires);
            due =
                build::conditional(own.clone().defined().and(fires), number(place + 1, span), due);
            soonest = Some(soonest.map_or(own.clone(), |later| held(self, sooner(&own, later))));
            all.push((place, id, own));
        }
        let due = held(self, due);
        let mut passed = left.clone();
        for (place, id, own) in all {
            let gap = left.clone().against(Primitive::Subtract, own.clone());
            let is_next = own
                .clone()
                .defined()
                .and(own.clone().equals(soonest.clone().unwrap_or(null(span))));
            posts.push(build::when(is_next, borders(self.model, id, gap)));
            passed = build::conditional(due.clone().equals(number(place + 1, span)), own, passed);
        }
        let slot = self.slot();
        posts.push(Post::Let(slot, passed));
        (due, slot)
    }

    /// What is left of the timer, in the machine where that is least.
    fn soonest(&mut self, transition: TransitionId, timer: AttributeId) -> Expr {
        let owner = self.model[timer].owner;
        let span = self.model[timer].span;
        let [element, accumulator, held] = [(); 3].map(|()| self.slot());
        if owner == SYSTEM_CLASS {
            self.delay(transition, &system(span).code);
            return system(span).code.read(timer);
        }
        // No machine may ever enter the state, and the delay is to be checked all the same.
        self.delay(transition, &build::local(element, span));
        let least = sooner(&build::local(held, span), build::local(accumulator, span));
        let body = build::bind(held, build::local(element, span).read(timer), least);
        let fold = IteratorKind::Fold { accumulator, initial: null(span) };
        instances(owner, span).iterate(fold, element, body)
    }

    fn in_each_machine(&mut self, timer: AttributeId, post: impl FnOnce(Expr) -> Post) -> Post {
        let owner = self.model[timer].owner;
        let span = self.model[timer].span;
        if owner == SYSTEM_CLASS {
            return post(system(span).code);
        }
        let element = self.slot();
        let source = instances(owner, span);
        Post::ForAll { element, source, body: post(build::local(element, span)).into() }
    }

    /// The timer is spent even if its guard fails. Objects whose deadlines are equal take it together.
    fn expiry(&mut self, transition: TransitionId, timer: AttributeId) -> Post {
        let offers = self.offers(&Trigger::After(transition), None, &[]);
        let Some(Reaction { guards, is_taken, firing }) = self.reaction(&offers, &[]) else {
            return Post::NOTHING;
        };
        let is_alone = self.model[timer].owner == SYSTEM_CLASS;
        let spent = self.in_each_machine(timer, |machine| {
            let span = machine.span;
            let is_due = machine.clone().read(timer).equals(number(0, span));
            let stop = build::store(machine, timer, null(span));
            if is_alone { stop } else { build::when(is_due, stop) }
        });
        Post::Sequence(vec![guards, spent, build::when(is_taken, firing)])
    }

    /// A guard is not asked at every millisecond, so it would not do what it seems to say.
    pub fn warn_if_polling(&mut self, guard: &Expr) {
        let now = self.model.clock.now;
        let mut reads_now = false;
        self.model.walk_with_defs(guard, &mut |part| {
            reads_now |= matches!(part.kind, ExprKind::Attribute(_, read, _) if Some(read) == now)
        });
        if reads_now {
            let message = "this guard sees `now` move only where a timer fires or an `elapse` ends";
            let help = "to act at a deadline, write `after (deadline - now)`";
            self.report(Diagnostic::warning(guard.span, message).help(help));
        }
    }
}

pub fn timers_of(model: &Model, state: StateId) -> Vec<(TransitionId, AttributeId)> {
    let all = model.clock.timers.iter().copied();
    all.filter(|(id, _)| model[*id].source == state).collect()
}

pub fn stop_timers(model: &Model, state: StateId, machine: &Expr) -> Post {
    let stop = |(_, timer)| build::store(machine.clone(), timer, null(machine.span));
    Post::Sequence(timers_of(model, state).into_iter().map(stop).collect())
}

/// For the guard of a timer that each object has.
pub fn is_due(model: &Model, transition: TransitionId, machine: &Expr) -> Option<Expr> {
    let (_, timer) = model.clock.timers.iter().find(|(id, _)| *id == transition)?;
    let is_due = machine.clone().read(*timer).equals(number(0, machine.span));
    (model[*timer].owner != SYSTEM_CLASS).then_some(is_due)
}

fn borders(model: &Model, transition: TransitionId, gap: Expr) -> Post {
    let Transition { title, span, .. } = &model[transition];
    let wanted = [("just before", -1), ("on", 0), ("just after", 1)].map(|(side, gap)| {
        (format!("`elapse` ends {side} the deadline of `{title}`"), Value::integer(gap))
    });
    let kind = GoalKind::Boundaries;
    Post::Measure(
        Measure { kind, span: *span, code: gap, wanted: wanted.into(), breaks: None }.into(),
    )
}

pub fn timeless(span: Span, word: &str) -> Diagnostic {
    Diagnostic::error(span, format!("there is no `{word}`, since the spec never mentions time"))
        .help("a spec has time once it reads `now`, or has an `after` or a `within`")
}

/// `own` is not `null`.
fn is_no_later(own: &Expr, other: Expr) -> Expr {
    other.clone().undefined().or(own.clone().at_most(other))
}

/// Either may be `null`, which is never.
fn sooner(own: &Expr, other: Expr) -> Expr {
    build::conditional(
        own.clone().defined().and(is_no_later(own, other.clone())),
        own.clone(),
        other,
    )
}

fn number(number: usize, span: Span) -> Expr {
    build::constant(Value::integer(number), span)
}

fn null(span: Span) -> Expr {
    build::constant(Value::Null, span)
}
