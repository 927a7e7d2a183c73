//! Offers an event to every machine, and puts that into the operation that the event is.

use super::completion::with_completion;
use super::firing::{fire, note_taken, start_machines, state_action};
use super::guard::{candidates_among, require_defined_guard, undefined_guard};
use super::pool::{in_rounds, slots_for};
use super::selection::{Arguments, Candidates, Selector};
use crate::check::Checker;
use crate::check::frame::{Frame, Schema, instances, system};
use crate::check::types::{Type, are_related};
use crate::code;
use crate::lower::network;
use mbtgen_core::model::{
    ClassId, DecisionKind, Expr, ExprKind, FaultSite, Gate, InstanceTest, IteratorKind, Kind,
    ObjectId, Offer, Operation, OperationId, Post, Primitive, SYSTEM_CLASS, Slot, StateId, Trigger,
    Wording, build,
};

/// One chart's part in an event.
pub struct Offered {
    pub candidates: Candidates,
    /// The object that the guards are about.
    machine: Expr,
    /// If every object is offered the event: the slot of `machine`. The selection is then a Bag of the
    /// objects that take it, each with its own selection.
    each: Option<Slot>,
    pub selection: Expr,
}

/// What the machines do with an event.
pub struct Reaction {
    /// Evaluates the guards, before anything changes.
    pub guards: Post,
    pub is_taken: Expr,
    pub firing: Post,
}

impl Offered {
    fn takes_any(&self, selected: &Expr) -> Expr {
        match self.each {
            Some(_) => selected.clone().with(Primitive::IsEmpty).negated(),
            None => self.candidates.takes_any(selected),
        }
    }
}

/// Without a receiver, every machine is offered the event.
pub fn offer_event(
    checker: &mut Checker,
    trigger: &Trigger,
    receiver: Option<(&Expr, ClassId)>,
    arguments: Arguments<'_>,
) -> Vec<Offered> {
    let charts = checker.charts.by_trigger.get(trigger).cloned().unwrap_or_default();
    let offers = charts.iter().filter_map(|(chart, transitions)| {
        let owner = checker.model[*chart].owner;
        let span = checker.model[transitions[0]].span;
        let (machine, each) = match receiver {
            Some((_, class)) if !are_related(checker.model, class, owner) => return None,
            _ if owner == SYSTEM_CLASS => (system(span).code, None),
            Some((receiver, _)) => (receiver.clone(), None),
            None => {
                let slot = checker.slot();
                (build::local(slot, span), Some(slot))
            }
        };
        let candidates = candidates_among(checker, (*chart, transitions), &machine, arguments);
        let selector =
            Selector { model: checker.model, frame: &mut checker.frame, machine: &machine };
        let mut selection = selector.selection(&candidates);
        if let Some(each) = each {
            let entry = vec![("machine".into(), machine.clone()), ("selected".into(), selection)];
            let all = instances(owner, span);
            let slot = checker.slot();
            let takes = candidates.takes_any(&build::local(slot, span).field("selected"));
            let all =
                all.iterate(IteratorKind::Collect(Kind::Bag), each, build::tuple(entry, span));
            selection = all.iterate(IteratorKind::Select, slot, takes);
        } else if owner != SYSTEM_CLASS {
            let is_there = code::is(&machine, InstanceTest::Alive)
                .and(code::is(&machine, InstanceTest::KindOf(owner)));
            selection = build::conditional(is_there, selection, candidates.none());
        }
        Some(Offered { candidates, machine, each, selection })
    });
    offers.collect()
}

/// The firing expects that the event is taken. There is no reaction without an offer.
pub fn react(
    checker: &mut Checker,
    offers: &[Offered],
    arguments: Arguments<'_>,
) -> Option<Reaction> {
    let mut guards = Vec::new();
    let mut firing = Vec::new();
    let mut takers = Vec::new();
    for offer in offers {
        let span = offer.selection.span;
        let selected = checker.keep(offer.selection.clone(), span, &mut guards);
        guards.push(require_defined_guard(&selected, span));
        let overlaps = offer.candidates.overlaps(checker.model, &offer.machine);
        let post = match offer.each {
            Some(element) => {
                let source = instances(checker.model[offer.candidates.chart].owner, span);
                if !overlaps.is_nothing() {
                    guards.push(Post::ForAll { element, source, body: overlaps.into() });
                }
                fire_each(checker, &offer.candidates, &selected, arguments)
            }
            None => {
                guards.push(overlaps);
                let post = fire(checker, &offer.candidates, [&offer.machine, &selected], arguments);
                match checker.model[offer.candidates.chart].owner {
                    SYSTEM_CLASS => post,
                    _ => build::when(code::is(&offer.machine, InstanceTest::Alive), post),
                }
            }
        };
        takers.push(offer.takes_any(&selected));
        firing.push(if offers.len() == 1 {
            post
        } else {
            build::when(offer.takes_any(&selected), post)
        });
    }
    let is_taken = build::any(takers)?;
    Some(Reaction { guards: Post::Sequence(guards), is_taken, firing: Post::Sequence(firing) })
}

/// Decisions in a loop cut no sub-domains, so the transitions that any object takes are noted first.
fn fire_each(
    checker: &mut Checker,
    candidates: &Candidates,
    all: &Expr,
    arguments: Arguments<'_>,
) -> Post {
    let span = all.span;
    let mut posts = Vec::new();
    for (place, (id, _)) in candidates.transitions.iter().enumerate() {
        let slot = checker.slot();
        let takes = candidates.takes(&build::local(slot, span).field("selected"), place);
        posts.push(build::when(all.clone().exists(slot, takes), note_taken(checker, *id)));
    }
    let slots = [(); 3].map(|()| checker.slot());
    let [entry, machine, selected] = slots.map(|slot| build::local(slot, span));
    checker.frame.loops.push(Default::default());
    let post = fire(checker, candidates, [&machine, &selected], arguments);
    let body = Post::Sequence(vec![
        Post::Let(slots[1], entry.clone().field("machine")),
        Post::Let(slots[2], entry.field("selected")),
        build::when(code::is(&machine, InstanceTest::Alive), post),
    ]);
    posts.push(checker.repeated(slots[0], (all, Some(Kind::Bag)), body));
    Post::Sequence(posts)
}

/// Adds the transitions that the operation triggers. Gives true if each of them sets the result, so that
/// the system need not pick one.
pub fn add_reactions(checker: &mut Checker, operation: &mut Operation) -> bool {
    let trigger = Trigger::Operation(OperationId(checker.model.operations.len()));
    let arguments = Vec::from_iter(operation.parameters.iter().cloned().zip((0..).map(Slot)));
    let mut offers = offer_event(checker, &trigger, None, &arguments);
    for offer in &mut offers {
        let alias = Expr::new(offer.selection.span, ExprKind::Alias(operation.aliases.len()));
        operation.aliases.push(std::mem::replace(&mut offer.selection, alias));
        let chart = offer.candidates.chart;
        let guards = offer.candidates.transitions.clone();
        operation.offers.push(Offer { chart, machine: offer.each, guards });
    }
    let mut sets_result = false;
    if let Some(Reaction { guards, is_taken, firing }) = react(checker, &offers, &arguments) {
        let is_ignored =
            offers.iter().any(|each| checker.model[each.candidates.chart].ignores_unhandled);
        sets_result = !is_ignored && !checker.frame.macrostep.leaves_result_open;
        let whole =
            Post::Sequence(vec![std::mem::replace(&mut operation.post, Post::NOTHING), firing]);
        let whole = if is_ignored { build::when(is_taken, whole) } else { whole };
        operation.post = Post::Sequence(vec![guards, whole]);
        if !is_ignored {
            refuse_unless_taken(checker, operation, &offers);
        }
    }
    operation.post =
        with_completion(checker, std::mem::replace(&mut operation.post, Post::NOTHING));
    sets_result
}

fn refuse_unless_taken(checker: &mut Checker, operation: &mut Operation, offers: &[Offered]) {
    let Some(is_taken) = build::any(offers.iter().map(|each| each.takes_any(&each.selection)))
    else {
        return;
    };
    let [written, denied] = ["a", "no"].map(|word| format!("{word} transition is enabled"));
    let span = checker.model[checker.model[offers[0].candidates.chart].root].span;
    let is_taken =
        checker.decision(DecisionKind::Enabled, Wording { written, denied }, is_taken.at(span));
    operation.pre = Some(match operation.pre.take() {
        Some(pre) => {
            let FaultSite { span, help, .. } = &*pre.undefined;
            let message = "this `pre`, or a guard of the operation, can be `null` or `invalid`";
            Gate {
                condition: is_taken.and(pre.condition),
                undefined: FaultSite::new(*span, message, help),
            }
        }
        None => Gate { condition: is_taken, undefined: undefined_guard(offers[0].selection.span) },
    });
}

/// Starts the machines of the initial objects.
pub fn start_initial_machines(checker: &mut Checker) -> Post {
    checker.in_frame(checker.system_frame(), |checker| {
        let span = checker.system_span();
        let classes = checker.declared.object_classes.clone();
        let starts = classes.into_iter().enumerate().filter_map(|(id, class)| {
            Some(start_machines(checker, &Expr::new(span, ExprKind::Named(ObjectId(id))), class?))
        });
        let starts = Post::Sequence(starts.collect());
        with_completion(checker, starts)
    })
}

/// Guards and posts are checked where they are lowered. This checks those that nothing has come to.
pub fn check_unused_parts(checker: &mut Checker) {
    let frame =
        |checker: &Checker| Frame { schema: Some(Schema::default()), ..checker.system_frame() };
    for (trigger, charts) in checker.charts.by_trigger.clone() {
        let mut all = charts.values().flatten();
        let is_unused = all.any(|id| !checker.charts.checked.contains(&checker.model[*id].span));
        if trigger == Trigger::Move {
            checker.in_frame(frame(checker), |checker| {
                in_rounds(checker, |checker| {
                    let options = network::enabled_moves(checker, None)?;
                    let chosen = checker.slot();
                    Some(network::fire(checker, &options, chosen))
                })
            });
        } else if is_unused && !matches!(trigger, Trigger::Operation(_)) {
            checker.in_frame(frame(checker), |checker| {
                let arguments = slots_for(checker, &trigger);
                let offers = offer_event(checker, &trigger, None, &arguments);
                react(checker, &offers, &arguments)
            });
        }
    }
    for (index, body) in checker.charts.bodies.clone().into_iter().enumerate() {
        for post in body.entry.iter().chain(&body.exit) {
            if !checker.charts.checked.contains(&post.span) {
                checker.in_frame(frame(checker), |checker| {
                    let owner = checker.model[checker.model[StateId(index)].chart].owner;
                    let slot = checker.declare_implied(&"self".into(), Type::Class(owner));
                    let machine = build::local(slot, post.span);
                    state_action(checker, StateId(index), std::slice::from_ref(post), &machine)
                });
            }
        }
    }
}
