//! Offers an event to every machine, and puts that into the operation that the event is.

use super::selection::{Arguments, Candidates, Selector};
use crate::check::Checker;
use crate::check::frame::{Frame, Schema, instances, system};
use crate::check::types::Type;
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

impl Checker<'_> {
    /// Without a receiver, every machine is offered the event.
    pub fn offers(
        &mut self,
        trigger: &Trigger,
        receiver: Option<(&Expr, ClassId)>,
        arguments: Arguments<'_>,
    ) -> Vec<Offered> {
        let charts = self.charts.by_trigger.get(trigger).cloned().unwrap_or_default();
        let offers = charts.iter().filter_map(|(chart, transitions)| {
            let owner = self.model[*chart].owner;
            let span = self.model[transitions[0]].span;
            let (machine, each) = match receiver {
                Some((_, class)) if !self.are_related(class, owner) => return None,
                _ if owner == SYSTEM_CLASS => (system(span).code, None),
                Some((receiver, _)) => (receiver.clone(), None),
                None => {
                    let slot = self.slot();
                    (build::local(slot, span), Some(slot))
                }
            };
            let candidates = self.candidates((*chart, transitions), &machine, arguments);
            let selector =
                Selector { model: self.model, frame: &mut self.frame, machine: &machine };
            let mut selection = selector.selection(&candidates);
            if let Some(each) = each {
                let entry =
                    vec![("machine".into(), machine.clone()), ("selected".into(), selection)];
                let all = instances(owner, span);
                let slot = self.slot();
                let takes = candidates.takes_any(&build::local(slot, span).field("selected"));
                let all =
                    all.iterate(IteratorKind::Collect(Kind::Bag), each, build::tuple(entry, span));
                selection = all.iterate(IteratorKind::Select, slot, takes);
            } else if owner != SYSTEM_CLASS {
                let is_there = is(&machine, InstanceTest::Alive)
                    .and(is(&machine, InstanceTest::KindOf(owner)));
                selection = build::conditional(is_there, selection, candidates.none());
            }
            Some(Offered { candidates, machine, each, selection })
        });
        offers.collect()
    }

    pub(super) fn are_related(&self, a: ClassId, b: ClassId) -> bool {
        self.model.is_kind_of(a, b) || self.model.is_kind_of(b, a)
    }

    /// The firing expects that the event is taken. There is no reaction without an offer.
    pub fn reaction(&mut self, offers: &[Offered], arguments: Arguments<'_>) -> Option<Reaction> {
        let mut guards = Vec::new();
        let mut firing = Vec::new();
        let mut takers = Vec::new();
        for offer in offers {
            let slot = self.slot();
            let span = offer.selection.span;
            let selected = build::local(slot, span);
            guards.push(Post::Let(slot, offer.selection.clone()));
            guards.push(build::require(
                selected.clone().defined(),
                undefined_guard(span),
                Some(selected.clone()),
            ));
            let overlaps = offer.candidates.overlaps(self.model, &offer.machine);
            let own = match offer.each {
                Some(element) => {
                    let source = instances(self.model[offer.candidates.chart].owner, span);
                    if !overlaps.is_nothing() {
                        guards.push(Post::ForAll { element, source, body: overlaps.into() });
                    }
                    self.firing_of_each(&offer.candidates, &selected, arguments)
                }
                None => {
                    guards.push(overlaps);
                    let own =
                        self.firing(&offer.candidates, [&offer.machine, &selected], arguments);
                    match self.model[offer.candidates.chart].owner {
                        SYSTEM_CLASS => own,
                        _ => build::when(is(&offer.machine, InstanceTest::Alive), own),
                    }
                }
            };
            takers.push(offer.takes_any(&selected));
            firing.push(if offers.len() == 1 {
                own
            } else {
                build::when(offer.takes_any(&selected), own)
            });
        }
        let is_taken = build::any(takers)?;
        Some(Reaction { guards: Post::Sequence(guards), is_taken, firing: Post::Sequence(firing) })
    }

    /// Decisions in a loop cut no sub-domains, so the transitions that any object takes are noted first.
    fn firing_of_each(
        &mut self,
        candidates: &Candidates,
        all: &Expr,
        arguments: Arguments<'_>,
    ) -> Post {
        let span = all.span;
        let mut posts = Vec::new();
        for (place, (id, _)) in candidates.transitions.iter().enumerate() {
            let slot = self.slot();
            let takes = candidates.takes(&build::local(slot, span).field("selected"), place);
            posts.push(build::when(all.clone().exists(slot, takes), self.taking(*id)));
        }
        let slots = [(); 3].map(|()| self.slot());
        let [entry, machine, selected] = slots.map(|slot| build::local(slot, span));
        self.frame.loops.push(Default::default());
        let own = self.firing(candidates, [&machine, &selected], arguments);
        let body = Post::Sequence(vec![
            Post::Let(slots[1], entry.clone().field("machine")),
            Post::Let(slots[2], entry.field("selected")),
            build::when(is(&machine, InstanceTest::Alive), own),
        ]);
        posts.push(self.repeated(slots[0], (all, Some(Kind::Bag)), body));
        Post::Sequence(posts)
    }

    /// Adds the charts' part to an operation that has its schema. Says whether that part sets the result.
    pub fn add_charts(&mut self, operation: &mut Operation) -> bool {
        let trigger = Trigger::Operation(OperationId(self.model.operations.len()));
        let arguments = Vec::from_iter(operation.parameters.iter().cloned().zip((0..).map(Slot)));
        let mut offers = self.offers(&trigger, None, &arguments);
        for offer in &mut offers {
            let alias = Expr::new(offer.selection.span, ExprKind::Alias(operation.aliases.len()));
            operation.aliases.push(std::mem::replace(&mut offer.selection, alias));
            let chart = offer.candidates.chart;
            let guards = offer.candidates.transitions.clone();
            operation.offers.push(Offer { chart, machine: offer.each, guards });
        }
        let mut sets_result = false;
        if let Some(Reaction { guards, is_taken, firing }) = self.reaction(&offers, &arguments) {
            let is_ignored =
                offers.iter().any(|each| self.model[each.candidates.chart].ignores_unhandled);
            sets_result = !is_ignored && !self.frame.leaves_result_open;
            let whole =
                Post::Sequence(vec![std::mem::replace(&mut operation.post, Post::NOTHING), firing]);
            let whole = if is_ignored { build::when(is_taken, whole) } else { whole };
            operation.post = Post::Sequence(vec![guards, whole]);
            if !is_ignored {
                self.refuse_unless_taken(operation, &offers);
            }
        }
        operation.post =
            self.with_completion(std::mem::replace(&mut operation.post, Post::NOTHING));
        sets_result
    }

    fn refuse_unless_taken(&mut self, operation: &mut Operation, offers: &[Offered]) {
        let Some(is_taken) = build::any(offers.iter().map(|each| each.takes_any(&each.selection)))
        else {
            return;
        };
        let [written, denied] = ["a", "no"].map(|word| format!("{word} transition is enabled"));
        let span = self.model[self.model[offers[0].candidates.chart].root].span;
        let is_taken =
            self.decision(DecisionKind::Enabled, Wording { written, denied }, is_taken.at(span));
        operation.pre = Some(match operation.pre.take() {
            Some(pre) => {
                let FaultSite { span, help, .. } = &*pre.undefined;
                let message = "this `pre`, or a guard of the operation, can be `null` or `invalid`";
                Gate {
                    condition: is_taken.and(pre.condition),
                    undefined: FaultSite::new(*span, message, help),
                }
            }
            None => {
                Gate { condition: is_taken, undefined: undefined_guard(offers[0].selection.span) }
            }
        });
    }

    /// Starts the machines of the initial objects. It also checks what no operation has come to.
    pub fn start_of_charts(&mut self) -> Post {
        let post = self.in_frame(self.system_frame(), |checker| {
            let span = checker.system_span();
            let classes = checker.declared.object_classes.clone();
            let starts = classes.into_iter().enumerate().filter_map(|(id, class)| {
                Some(
                    checker.start_machines(&Expr::new(span, ExprKind::Named(ObjectId(id))), class?),
                )
            });
            let starts = Post::Sequence(starts.collect());
            checker.with_completion(starts)
        });
        self.check_unused_parts();
        post
    }

    fn check_unused_parts(&mut self) {
        let frame =
            |checker: &Self| Frame { schema: Some(Schema::default()), ..checker.system_frame() };
        for (trigger, charts) in self.charts.by_trigger.clone() {
            let mut all = charts.values().flatten();
            let is_unused = all.any(|id| !self.charts.checked.contains(&self.model[*id].span));
            if trigger == Trigger::Move {
                self.in_frame(Frame { tallies: Some(Vec::new()), ..frame(self) }, |checker| {
                    checker.options(None).map(|options| checker.moving(&options))
                });
            } else if is_unused && !matches!(trigger, Trigger::Operation(_)) {
                self.in_frame(frame(self), |checker| {
                    let arguments = checker.slots_for(&trigger);
                    let offers = checker.offers(&trigger, None, &arguments);
                    checker.reaction(&offers, &arguments)
                });
            }
        }
        for (index, body) in self.charts.bodies.clone().into_iter().enumerate() {
            for post in body.entry.iter().chain(&body.exit) {
                if !self.charts.checked.contains(&post.span) {
                    self.in_frame(frame(self), |checker| {
                        let owner = checker.model[checker.model[StateId(index)].chart].owner;
                        let slot = checker.declare_implied(&"self".into(), Type::Class(owner));
                        checker.action(
                            StateId(index),
                            std::slice::from_ref(post),
                            &build::local(slot, post.span),
                        )
                    });
                }
            }
        }
    }
}

pub fn is(object: &Expr, test: InstanceTest) -> Expr {
    Expr::new(object.span, ExprKind::IsInstance(object.clone().into(), test))
}

pub fn undefined_guard(span: mbtgen_core::source::Span) -> std::sync::Arc<FaultSite> {
    let help = "test first what it depends on, as in `x.isDefined() and …`";
    FaultSite::new(span, "a guard of this trigger can be `null` or `invalid`", help)
}
