//! Runs a step to completion.
//!
//! In each round an `always` that is enabled fires, or else the first signal is taken. Where neither is
//! urgent, the system makes one of the *moves* that are enabled: a move of the network, a timer in a
//! race, or taking an external signal before that timer.

use super::pool::{Pool, dispatch_signal, empty_queues, in_rounds, pools_in_use, waits_in};
use super::step::{Offered, Reaction, offer_event, react};
use crate::check::Checker;
use crate::code;
use crate::lower::network::{self, Options};
use crate::lower::time::Race;
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::limits;
use mbtgen_core::model::{
    Expr, ExprKind, FaultSite, Milestone, Model, Post, Repeat, Slot, TransitionId, Trigger, build,
};

/// What a round does unless it makes a move.
struct Routine {
    guards: Post,
    /// Whether an `always` is enabled, if there is any.
    has_always: Option<Expr>,
    act: Post,
}

pub fn with_completion(checker: &mut Checker, post: Post) -> Post {
    let rest = checker.without_sender_and_result(|checker| {
        in_rounds(checker, |checker| {
            let rounds = completion_loop(checker, &post, &Race::default())?;
            Some([rounds, empty_queues(checker, checker.system_span())])
        })
    });
    match rest {
        Some([rest, emptying]) => Post::Sequence(vec![post, rest, emptying]),
        None => post,
    }
}

/// There is none if the post can set nothing going.
pub fn completion_loop(checker: &mut Checker, post: &Post, race: &Race) -> Option<Post> {
    let offers = offer_event(checker, &Trigger::Always, None, &[]);
    if !checker.charts.network.has_moves() && race.is_empty() {
        return may_go_on(checker, post, &offers, None).then(|| plain_loop(checker, &offers))?;
    }
    let is_free = checker.slot();
    let network =
        network::enabled_moves(checker, Some(build::local(is_free, checker.system_span())));
    (!race.is_empty() || may_go_on(checker, post, &offers, network.as_ref()))
        .then(|| loop_with_moves(checker, &offers, is_free, network, race))
}

/// It takes the signals that the code so far may raise, so all other code of the step comes first.
fn routine(checker: &mut Checker, always: Option<Reaction>) -> Routine {
    let dispatch = dispatch_signal(checker);
    let taking = any_signal(checker).zip(dispatch).map(|(waits, post)| build::when(waits, post));
    let taking = taking.unwrap_or(Post::NOTHING);
    match always {
        Some(Reaction { guards, is_taken, firing }) => {
            let act = Post::If(is_taken.clone(), firing.into(), taking.into());
            Routine { guards, has_always: Some(is_taken), act }
        }
        None => Routine { guards: Post::NOTHING, has_always: None, act: taking },
    }
}

fn any_signal(checker: &Checker) -> Option<Expr> {
    build::any(
        [Pool::Internal, Pool::External].into_iter().filter_map(|pool| waits_in(checker, pool)),
    )
}

fn plain_loop(checker: &mut Checker, offers: &[Offered]) -> Option<Post> {
    let always = react(checker, offers, &[]);
    let Routine { guards, has_always, act } = routine(checker, always);
    let is_busy = build::any(has_always.into_iter().chain(any_signal(checker)))?;
    let (span, body, again) = match offers.first() {
        None => (checker.model[*pools_in_use(checker).first()?].span, act, is_busy),
        Some(offer) => {
            let mut posts = vec![guards];
            let again = checker.keep(is_busy, offer.selection.span, &mut posts);
            posts.push(act);
            (again.span, Post::Sequence(posts), again)
        }
    };
    let rounds = grouped(limits::ROUNDS);
    let message =
        format!("a step does not come to rest within {rounds} rounds of signals and `always`");
    let help = "look for signals that send one another, or for an `always` that stays enabled";
    let endless = FaultSite::new(span, message, help);
    Some(Post::Repeat(Repeat::new(body, again, endless).into()))
}

/// The moves are numbered from 1: those of the network, the timers, and last the external signal.
fn loop_with_moves(
    checker: &mut Checker,
    offers: &[Offered],
    is_free: Slot,
    network: Option<Options>,
    race: &Race,
) -> Post {
    let span = checker.system_span();
    let (free, chosen) = (build::local(is_free, span), checker.slot());
    let always = react(checker, offers, &[]);

    let mut posts = Vec::new();
    let due = race.due(checker, &mut posts);
    let mut enabled = network.as_ref().map_or(Vec::new(), |options| options.enabled.clone());
    let mut forks = vec![is_free, chosen];
    forks.extend(enabled.iter().chain(&due).filter_map(slot_of));
    let timers = enabled.len() + 1..enabled.len() + 1 + due.len();
    enabled.extend(due.iter().map(|is_due| free.clone().and(is_due.clone()).at(is_due.span)));
    let any = build::any(enabled.iter().cloned()).expect("there are moves or timers");
    let mut choice = Vec::new();
    let any = checker.keep(any.clone(), any.span, &mut choice);
    let mut is_made = any.clone();
    let may_take_signal =
        (!race.is_empty() && !checker.charts.external_signals.is_empty()).then(|| checker.slot());
    if let Some(slot) = may_take_signal {
        forks.push(slot);
        enabled.push(build::local(slot, span));
        is_made =
            is_made.and(build::local(chosen, span).at_most(code::integer(timers.end - 1, span)));
    }

    network::choose_move(checker, &enabled, chosen, &mut choice);

    let mut firing =
        Vec::from_iter(network.iter().map(|each| network::fire(checker, each, chosen)));
    firing.extend(race.firing(checker, chosen, timers.start));
    let Routine { guards, has_always, act } = routine(checker, always);

    // Only now is it known which pools are in use.
    let [internal, external] = [Pool::Internal, Pool::External].map(|pool| waits_in(checker, pool));
    let is_due = build::any(due);
    let unrivalled = external.clone().map(|waits| code::both(waits, is_due.map(Expr::negated)));
    let is_busy = build::any([has_always, internal, unrivalled].into_iter().flatten());
    let endless = network.as_ref().map_or_else(|| race.endless(checker), network::endless);
    posts.extend([
        guards,
        Post::Let(is_free, is_busy.map_or(code::boolean(true, span), Expr::negated)),
    ]);
    posts.extend(network.map(|options| options.guards));
    let external = external.unwrap_or(code::boolean(false, span));
    posts.extend(may_take_signal.map(|slot| Post::Let(slot, free.clone().and(external))));
    posts.extend(choice);
    posts.push(Post::If(is_made, Post::Sequence(firing).into(), act.into()));
    let repeat = Repeat::new(Post::Sequence(posts), any.or(free.negated()), endless);
    Post::Repeat(Repeat { forks, chosen_move: Some(chosen), timer_moves: timers, ..repeat }.into())
}

fn slot_of(local: &Expr) -> Option<Slot> {
    if let ExprKind::Local(slot) = local.kind { Some(slot) } else { None }
}

/// Whether the post may raise a signal, or enable an `always` or a move of the network.
fn may_go_on(
    checker: &Checker,
    post: &Post,
    offers: &[Offered],
    network: Option<&Options>,
) -> bool {
    let (mut transitions, mut guards) = (Vec::new(), Vec::new());
    if let Some(options) = network {
        transitions = checker.charts.network_transitions();
        options.guards.walk(&mut |post| guards.extend(post.expressions().into_iter().cloned()));
    }
    for (transition, guard) in offers.iter().flat_map(|offer| &offer.candidates.transitions) {
        transitions.push(*transition);
        guards.extend(guard.clone());
    }
    !checker.frame.macrostep.raised.is_empty()
        || may_stir(checker.model, post, &transitions, &guards)
}

/// The machines were at rest, so a transition can be enabled only in a state that the post enters, or
/// by a change to what its guard reads.
fn may_stir(model: &Model, post: &Post, transitions: &[TransitionId], guards: &[Expr]) -> bool {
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
