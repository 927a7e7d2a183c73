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
//!
//! `race` has the timers that the system may fire in an order of its own.

mod race;

use std::sync::Arc;

use crate::check::frame::{Frame, Schema, instances, system};
use crate::check::post::gate;
use crate::check::types::Type;
use crate::check::{Checker, Typed};
use crate::code;
use crate::lower::statechart::{self, Reaction};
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
pub(super) use race::Race;

pub const ELAPSE: &str = "elapse";

#[derive(Default)]
pub struct Timing {
    /// The first place that mentions time.
    mention: Option<Span>,
    /// It is settled whether the spec has `elapse`.
    is_settled: bool,
    /// The initial state is being made.
    stands_still: bool,
}

impl Timing {
    /// Gives the spec `elapse`, or gives false if it is too late for that.
    pub(super) fn mention(&mut self, span: Span) -> bool {
        if !self.is_settled {
            self.mention.get_or_insert(span);
        }
        self.mention.is_some()
    }
}

/// Notes that the word mentions time, and reports it if the spec can no longer come to have time.
pub fn require_time(checker: &mut Checker, span: Span, word: &str) -> bool {
    let has_time = !checker.model.classes.is_empty() && checker.timing.mention(span);
    if !has_time {
        let message = format!("there is no `{word}`, since the spec never mentions time");
        let help = "a spec has time once it reads `now`, or has an `after` or a `within`";
        checker.error(span, message, help);
    }
    has_time
}

/// In the code that `work` checks, `now` is 0.
pub fn at_time_zero(checker: &mut Checker, work: impl FnOnce(&mut Checker)) {
    checker.timing.stands_still = true;
    work(checker);
    checker.timing.stands_still = false;
}

pub fn now(checker: &mut Checker, time: Time, span: Span) -> Typed {
    if !require_time(checker, span, "now") {
        return checker.poisoned(span);
    }
    let code = match checker.timing.stands_still {
        true => code::integer(0, span),
        false => {
            let now = checker.model.clock.now.unwrap_or_else(|| add_clock(checker, span));
            Expr::new(span, ExprKind::Attribute(system(span).code.into(), now, time))
        }
    };
    Typed { code, ty: Type::Integer }
}

/// Hypotheses may be the first to read it, and then the model is whole already.
fn add_clock(checker: &mut Checker, span: Span) -> AttributeId {
    let now = checker.add_hidden("the clock", span, Domain::Integer, Role::Clock);
    checker.declared.attributes[now.0].default =
        Some(checker.add_def(&"now".into(), code::integer(0, span)));
    checker.model.clock.now = Some(now);
    wind_clock(checker);
    if checker.model.initial.count() > 0 {
        checker.model.initial.object_mut(SYSTEM).fields.push(Value::integer(0));
        checker.model.fixed = mbtgen_core::model::Fixed::of(checker.model);
    }
    now
}

fn wind_clock(checker: &mut Checker) {
    let Some(now) = checker.model.clock.now else { return };
    checker.model.as_time_passes(|passed| {
        let system = system(passed.span).code;
        build::store(system.clone(), now, system.read(now).against(Primitive::Add, passed))
    });
}

pub fn start_timers(checker: &mut Checker, state: StateId, machine: &Expr) -> Post {
    let mut posts = Vec::new();
    for (transition, timer) in timers_of(checker.model, state) {
        let delay = check_delay(checker, transition, machine);
        let delay = checker.held(delay, false, "this delay", &mut posts);
        if !matches!(&delay.kind, ExprKind::Constant(Value::Integer(ms)) if *ms >= 0.into()) {
            let help = "write `(….max(0))` for a deadline that may have passed";
            let site = FaultSite::new(delay.span, "this delay can be negative", help);
            let is_ahead = code::integer(0, delay.span).at_most(delay.clone());
            posts.push(build::require(is_ahead, site, Some(delay.clone())));
        }
        posts.push(build::store(machine.clone(), timer, delay));
    }
    if posts.is_empty() { Post::NOTHING } else { Post::Microstep(Post::Sequence(posts).into()) }
}

fn check_delay(checker: &mut Checker, transition: TransitionId, machine: &Expr) -> Expr {
    let ast::Trigger::After(delay) = checker.charts.written[transition.0].trigger.clone() else {
        unreachable!("only an `after` has a timer");
    };
    let scope = statechart::machine_scope(checker.model, checker.model[transition].source, machine);
    let schema = checker.frame.schema.take();
    let code = checker.in_scope(scope, |checker| checker.expecting(&delay, &Type::Integer));
    checker.frame.schema = schema;
    code
}

/// All else that may mention time has been checked.
pub fn add_elapse(checker: &mut Checker) {
    checker.timing.is_settled = true;
    let Some(span) = checker.timing.mention else { return };
    if let Some((_, declared)) = checker.declared.operations.get(ELAPSE) {
        let error = Diagnostic::error(*declared, "`elapse` is built in where a spec has time");
        return checker
            .report(error.related(span, "this is about time").help("rename the operation"));
    }
    let schema = Schema { name: ELAPSE.into(), ..Schema::default() };
    let frame = Frame { schema: Some(schema), slots: 1, ..checker.system_frame() };
    let (post, picks) = checker.in_frame(frame, |checker| {
        let post = statechart::in_rounds(checker, |checker| elapse_post(checker, span));
        (post, std::mem::take(&mut checker.frame.picks))
    });
    let id = OperationId(checker.model.operations.len());
    let ms = build::local(Slot(0), span);
    checker.model.operations.push(Operation {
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
        assume: Some(gate(code::integer(1, span).at_most(ms), "`ms`")),
        pre: None,
        grounds: Vec::new(),
        post,
        picks,
        offers: Vec::new(),
    });
    checker.declared.operations.insert(ELAPSE.into(), (id, span));
    checker.model.clock.elapse = Some(id);
    wind_clock(checker);
}

fn elapse_post(checker: &mut Checker, span: Span) -> Post {
    let system = system(span).code;
    let domain = Domain::Optional(Domain::Integer.into());
    let wait = checker.add_hidden("time to wait", span, domain, Role::Scratch);
    let left = system.clone().read(wait);
    let mut round = Vec::new();
    let (due, passed) = next_deadline(checker, &left, &mut round);
    let less = |all: Expr| all.against(Primitive::Subtract, build::local(passed, span));
    round.push(build::store(system.clone(), wait, less(left)));
    for (_, timer) in checker.model.clock.timers.clone() {
        round.push(in_each_machine(checker, timer, |machine| {
            let deadline = machine.clone().read(timer);
            build::when(deadline.clone().defined(), build::store(machine, timer, less(deadline)))
        }));
    }
    let race = Race::of(checker);
    checker.frame.macrostep.has_race = !race.is_empty();
    for (place, (transition, timer)) in checker.model.clock.timers.clone().into_iter().enumerate() {
        if !race.has(transition) {
            let is_next = due.clone().equals(code::integer(place + 1, span));
            round.push(build::when(is_next, expiry(checker, transition, timer)));
        }
    }
    let mut round = Post::Sequence(round);
    let tick =
        checker.model.clock.now.map(|now| build::store(system.clone(), now, code::null(span)));
    let with_tick = Post::Sequence([round.clone()].into_iter().chain(tick).collect());
    if let Some(rest) = statechart::completion_loop(checker, &with_tick, &race) {
        round = Post::Sequence(vec![round, rest]);
    }

    let again = code::integer(1, span).at_most(due);
    Post::Sequence(vec![
        build::store(system.clone(), wait, build::local(Slot(0), span)),
        Post::Repeat(
            Repeat { passed: Some(passed), ..Repeat::new(round, again, endless(span)) }.into(),
        ),
        build::store(system, wait, code::null(span)),
        statechart::empty_queues(checker, span),
    ])
}

fn endless(span: Span) -> Arc<FaultSite> {
    let message = format!("more than {} timers fire at one instant", grouped(limits::ROUNDS));
    FaultSite::new(span, message, "look for timers without delay that start one another")
}

/// Gives the number of the timer that fires next, or 0, and the slot of the time until then.
fn next_deadline(checker: &mut Checker, left: &Expr, posts: &mut Vec<Post>) -> (Expr, Slot) {
    let span = left.span;
    let mut due = code::integer(0, span);
    let mut soonest = None::<Expr>;
    let mut all = Vec::new();
    for (place, (id, timer)) in checker.model.clock.timers.clone().into_iter().enumerate().rev() {
        // No machine may ever enter the state, and the delay is to be checked all the same.
        let machine = match checker.model[timer].owner {
            SYSTEM_CLASS => system(span).code,
            _ => build::local(checker.slot(), span),
        };
        check_delay(checker, id, &machine);
        let deadline = least_left(checker, timer);
        let deadline = checker.keep(deadline, span, posts);
        let goes_first = soonest.clone().map(|later| is_no_later(&deadline, later));
        let fires = code::both(deadline.clone().at_most(left.clone()), goes_first);
        let title = &checker.model[id].title;
        let [written, denied] = ["is", "is not"].map(|verb| format!("{title} {verb} due"));
        let fires = fires.at(checker.model[id].span);
        let fires = checker.decision(DecisionKind::Timer, Wording { written, denied }, fires);
        let fires = deadline.clone().defined().and(fires);
        due = build::conditional(fires, code::integer(place + 1, span), due);
        soonest = Some(match soonest {
            Some(later) => checker.keep(sooner(&deadline, later), span, posts),
            None => deadline.clone(),
        });
        all.push((place, id, deadline));
    }
    let due = checker.keep(due, span, posts);
    let mut passed = left.clone();
    for (place, id, deadline) in all {
        let gap = left.clone().against(Primitive::Subtract, deadline.clone());
        let soonest = soonest.clone().expect("there is a timer");
        let is_next = deadline.clone().defined().and(deadline.clone().equals(soonest));
        posts.push(build::when(is_next, borders(checker.model, id, gap)));
        let fires = due.clone().equals(code::integer(place + 1, span));
        passed = build::conditional(fires, deadline, passed);
    }
    let slot = checker.slot();
    posts.push(Post::Let(slot, passed));
    (due, slot)
}

/// What is left of the timer, in the machine where that is least.
fn least_left(checker: &mut Checker, timer: AttributeId) -> Expr {
    let owner = checker.model[timer].owner;
    let span = checker.model[timer].span;
    let [element, accumulator, held] = [(); 3].map(|()| checker.slot());
    if owner == SYSTEM_CLASS {
        return system(span).code.read(timer);
    }

    let least = sooner(&build::local(held, span), build::local(accumulator, span));
    let body = build::bind(held, build::local(element, span).read(timer), least);
    let fold = IteratorKind::Fold { accumulator, initial: code::null(span) };
    instances(owner, span).iterate(fold, element, body)
}

fn in_each_machine(
    checker: &mut Checker,
    timer: AttributeId,
    post: impl FnOnce(Expr) -> Post,
) -> Post {
    let owner = checker.model[timer].owner;
    let span = checker.model[timer].span;
    if owner == SYSTEM_CLASS {
        return post(system(span).code);
    }
    let element = checker.slot();
    let source = instances(owner, span);
    Post::ForAll { element, source, body: post(build::local(element, span)).into() }
}

/// The timer is spent even if its guard fails. Objects whose deadlines are equal take it together.
fn expiry(checker: &mut Checker, transition: TransitionId, timer: AttributeId) -> Post {
    let offers = statechart::offer_event(checker, &Trigger::After(transition), None, &[]);
    let Some(Reaction { guards, is_taken, firing }) = statechart::react(checker, &offers, &[])
    else {
        return Post::NOTHING;
    };
    let is_alone = checker.model[timer].owner == SYSTEM_CLASS;
    let spent = in_each_machine(checker, timer, |machine| {
        let span = machine.span;
        let is_due = machine.clone().read(timer).equals(code::integer(0, span));
        let stop = build::store(machine, timer, code::null(span));
        if is_alone { stop } else { build::when(is_due, stop) }
    });
    Post::Sequence(vec![guards, spent, build::when(is_taken, firing)])
}

/// A guard is not asked at every millisecond, so it would not do what it seems to say.
pub fn warn_if_polling(checker: &mut Checker, guard: &Expr) {
    if code::reads_now(checker.model, guard) {
        let message = "this guard sees `now` move only where a timer fires or an `elapse` ends";
        let help = "to act at a deadline, write `after (deadline - now)`";
        checker.report(Diagnostic::warning(guard.span, message).help(help));
    }
}

pub fn timers_of(model: &Model, state: StateId) -> Vec<(TransitionId, AttributeId)> {
    let all = model.clock.timers.iter().copied();
    all.filter(|(id, _)| model[*id].source == state).collect()
}

pub fn stop_timers(model: &Model, state: StateId, machine: &Expr) -> Post {
    let stop = |(_, timer)| build::store(machine.clone(), timer, code::null(machine.span));
    Post::Sequence(timers_of(model, state).into_iter().map(stop).collect())
}

/// For the guard of a timer that each object has.
pub fn is_due(model: &Model, transition: TransitionId, machine: &Expr) -> Option<Expr> {
    let (_, timer) = model.clock.timers.iter().find(|(id, _)| *id == transition)?;
    let is_due = machine.clone().read(*timer).equals(code::integer(0, machine.span));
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

/// `deadline` is not `null`.
fn is_no_later(deadline: &Expr, other: Expr) -> Expr {
    other.clone().undefined().or(deadline.clone().at_most(other))
}

/// Either may be `null`, which is never.
fn sooner(deadline: &Expr, other: Expr) -> Expr {
    let is_sooner = deadline.clone().defined().and(is_no_later(deadline, other.clone()));
    build::conditional(is_sooner, deadline.clone(), other)
}
