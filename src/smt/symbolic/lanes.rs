//! Runs a loop whose rounds choose among a few ways on, with a world for each way.
//!
//! Merging after each round would make everything depend on every choice. In lanes, what is known stays
//! known, and lanes that come to the same world join again. So the work grows with the states passed,
//! and not with the orders in which they can be passed.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::value::Symbolic;
use super::{Doubted, Executor, Reach, Sent, Stop, Stopped, World};
use crate::term::{Operator, Term};
use mbtgen_core::limits;
use mbtgen_core::model::{
    ClassId, DecisionId, Decomposition, MessageOrder, Object, ObjectId, Outcome, PickKind, Post,
    Repeat, State, Value,
};

#[derive(Clone)]
struct Lane {
    guard: Term,
    /// Where this holds, some picks lead here.
    is_possible: Term,
    world: World,
    slots: Vec<Doubted>,
    branch_doubt: Term,
    /// No way here has sent more messages.
    sent: usize,
    /// The rounds that depended on more than picks.
    open_rounds: usize,
    is_round_open: bool,
}

/// One message, or several that may come in any order.
struct Batch {
    messages: Vec<Sent>,
    order: MessageOrder,
}

/// What the lanes of one loop share.
struct Road<'a> {
    whole: &'a Post,
    repeat: &'a Repeat,
    /// By how many messages went before them.
    batches: BTreeMap<usize, Vec<Batch>>,
    /// The class of each object, whichever lane made it.
    objects: Vec<ClassId>,
    ended: Vec<Lane>,
}

/// Where a path through a step has come to. Paths that differ only in the order of their moves meet.
#[derive(PartialEq, Eq, Hash)]
pub struct Meeting {
    rounds: usize,
    slots: Vec<Symbolic>,
    objects: State<Symbolic, Term>,
    decisions: Vec<(DecisionId, Outcome)>,
    conditions: Vec<Term>,
    pub messages: Vec<Sent>,
}

impl Executor<'_> {
    pub(super) fn repeat_in_lanes(&mut self, whole: &Post, repeat: &Repeat) -> Stopped<()> {
        let (applies, outer) = (self.own_guard(), (self.guard, self.lane, self.branch_doubt));
        let start = Lane {
            guard: self.guard,
            is_possible: self.guard,
            world: self.world.clone(),
            slots: self.slots.clone(),
            branch_doubt: self.branch_doubt,
            sent: 0,
            open_rounds: 0,
            is_round_open: false,
        };
        let objects = self.world.objects.objects().map(|own| own.1.class).collect();
        let mut road = Road { whole, repeat, batches: BTreeMap::new(), objects, ended: Vec::new() };
        let (mut lanes, mut posts) = (vec![start.clone()], Vec::new());
        flatten(&repeat.body, &mut posts);
        for round in 1.. {
            let mut next = Vec::new();
            for lane in lanes {
                self.round(&mut road, &posts, lane, &mut next)?;
            }
            lanes = Vec::new();
            for lane in self.joined(&road, next) {
                lanes.extend(self.going_on(&mut road, lane, round, &start.slots)?);
            }
            if lanes.is_empty() {
                break;
            }
        }
        let mut ended = std::mem::take(&mut road.ended);
        if applies != Term::TRUE || ended.is_empty() {
            ended.push(Lane { guard: self.terms.not(applies), ..start.clone() });
        }
        self.world = self.merged_world(&self.joined(&road, ended), road.objects.len());
        for batch in road.batches.into_values().flatten() {
            self.output.order.append(&batch.order, self.output.messages.len());
            self.output.messages.extend(batch.messages);
        }
        (self.guard, self.lane, self.branch_doubt) = outer;
        self.slots = start.slots;
        Ok(())
    }

    /// Adds the lanes that want another round to `next`.
    fn round(
        &mut self,
        road: &mut Road<'_>,
        posts: &[&Post],
        lane: Lane,
        next: &mut Vec<Lane>,
    ) -> Stopped<()> {
        let mut pending = vec![(0, lane)];
        while let Some((from, mut lane)) = pending.pop() {
            let (first, forks) = (self.output.messages.len(), self.forks);
            self.enter(road, &mut lane);
            let (mut fork, mut again) = (None, None);
            for (at, post) in posts.iter().enumerate().skip(from) {
                self.run(post)?;
                if let Post::Let(slot, _) = post
                    && self.slots[slot.0].0.known().is_none()
                    && road.repeat.forks.contains(slot)
                {
                    fork = Some((at + 1, *slot));
                    break;
                }
            }
            if fork.is_none() {
                let (value, doubt) = self.doubted(&road.repeat.again)?;
                self.doubt_effects(road.whole, doubt);
                lane.branch_doubt = self.terms.or(lane.branch_doubt, doubt);
                again = Some(value);
            }
            lane.is_round_open |= self.forks > forks;
            self.set_messages_aside(road, &mut lane, first);
            self.leave(road, &mut lane);
            if let Some((rest, slot)) = fork {
                let value = lane.slots[slot.0].0.clone();
                for (value, mut own) in self.cases(road, lane, &value)?.into_iter().rev() {
                    own.slots[slot.0].0 = value;
                    pending.push((rest, own));
                }
            } else if let Some(again) = again {
                for (value, own) in self.cases(road, lane, &again)? {
                    let goes_on = value.known().is_some_and(Value::is_true);
                    if goes_on { &mut *next } else { &mut road.ended }.push(own);
                }
            }
        }
        Ok(())
    }

    fn enter(&mut self, road: &Road<'_>, lane: &mut Lane) {
        self.pad(road, &mut lane.world);
        (self.guard, self.lane, self.branch_doubt) = (lane.guard, lane.guard, lane.branch_doubt);
        std::mem::swap(&mut self.world, &mut lane.world);
        std::mem::swap(&mut self.slots, &mut lane.slots);
    }

    fn leave(&mut self, road: &mut Road<'_>, lane: &mut Lane) {
        std::mem::swap(&mut self.world, &mut lane.world);
        std::mem::swap(&mut self.slots, &mut lane.slots);
        let made = lane.world.objects.objects().skip(road.objects.len());
        road.objects.extend(Vec::from_iter(made.map(|own| own.1.class)));
    }

    /// An object that another lane has made keeps its place here too.
    fn pad(&self, road: &Road<'_>, world: &mut World) {
        for class in road.objects.iter().copied().skip(world.objects.count()) {
            let fields = vec![Symbolic::INVALID; self.model[class].attributes.len()];
            world.objects.add(Object { class, alive: Term::FALSE, fields });
        }
    }

    /// Lanes exclude each other, so a message that several send in the same place is one message.
    fn set_messages_aside(&mut self, road: &mut Road<'_>, lane: &mut Lane, first: usize) {
        let (terms, messages) = (self.terms, self.output.messages.split_off(first));
        let order = self.output.order.split_off(first);
        if !order.runs.is_empty() {
            let place = lane.sent;
            lane.sent += messages.len();
            return road.batches.entry(place).or_default().push(Batch { messages, order });
        }
        for sent in messages {
            let batches = road.batches.entry(lane.sent).or_default();
            lane.sent += 1;
            let twin = batches.iter_mut().find_map(|batch| match &mut batch.messages[..] {
                [only] if Sent { guard: only.guard, ..sent.clone() } == *only => Some(only),
                _ => None,
            });
            match twin {
                Some(twin) => twin.guard = terms.or(twin.guard, sent.guard),
                None => {
                    batches.push(Batch { messages: vec![sent], order: MessageOrder::default() })
                }
            }
        }
    }

    /// A lane for each constant that the value may be. Where paths are cut, it is the one on this path.
    fn cases(
        &mut self,
        road: &Road<'_>,
        mut lane: Lane,
        value: &Symbolic,
    ) -> Stopped<Vec<(Symbolic, Lane)>> {
        if value.known().is_some() {
            return Ok(vec![(value.clone(), lane)]);
        }
        let (terms, number) = (self.terms, self.number_among_few(value));
        let (truth, undefined) = (self.algebra.truth(value), self.algebra.undefined(value));
        let mut cases = match &number {
            Some((term, all)) => Vec::from_iter(all.iter().map(|own| {
                (terms.and_not(terms.equal(*term, *own), undefined), self.algebra.scalar(*own))
            })),
            None => [(truth.holds, true), (truth.fails, false)]
                .map(|(condition, own)| (condition, Symbolic::Known(Value::Boolean(own))))
                .into(),
        };
        cases.push((undefined, Symbolic::INVALID));
        cases.retain(|case| terms.and(lane.guard, case.0) != Term::FALSE);
        let is_order = number.is_some();
        self.guarded_acts += 1;
        if self.splitting != Decomposition::None {
            let options = cases.iter().map(|case| terms.and(lane.guard, case.0));
            let options = options.chain([terms.not(lane.guard)]).map(|own| (own, Term::FALSE));
            let chosen = self.choose(&Vec::from_iter(options))?;
            (lane.is_round_open, self.has_ordered) =
                (lane.is_round_open || !is_order, self.has_ordered || is_order);
            return Ok(Vec::from_iter(cases.get(chosen).map(|case| (case.1.clone(), lane))));
        }
        if !is_order {
            std::mem::swap(&mut self.world, &mut lane.world);
            cases.retain(|(condition, _)| {
                let reach = self.chooser.reach(terms.and(lane.is_possible, *condition));
                if reach == Reach::OnlyPastBounds {
                    self.doubt_effects(road.whole, terms.and(lane.guard, *condition));
                }
                reach == Reach::Maybe
            });
            std::mem::swap(&mut self.world, &mut lane.world);
        }
        let is_fork = cases.len() > 1;
        self.charge(cases.len() * lane.slots.len())?;
        let lanes = cases.into_iter().map(|(condition, value)| {
            let mut own = lane.clone();
            if is_fork {
                own.guard = terms.and(own.guard, condition);
            }
            if is_fork && !is_order {
                (own.is_possible, own.is_round_open) =
                    (terms.and(own.is_possible, condition), true);
            }
            (value, own)
        });
        Ok(lanes.collect())
    }

    /// The term of a number, and the constants that it chooses among. A Boolean has none.
    fn number_among_few(&self, value: &Symbolic) -> Option<(Term, IndexSet<Term>)> {
        let plain = self.algebra.defined(self.algebra.open(value).shape.clone());
        let term = self.algebra.whole_number(&plain)?;
        let (mut pending, mut seen) = (vec![term], IndexSet::new());
        while let Some(part) = pending.pop() {
            if let (true, Some([_, then, otherwise])) =
                (seen.insert(part), self.terms.operands_of(part, &Operator::If))
            {
                pending.extend([*otherwise, *then]);
            }
        }
        seen.retain(|part| self.terms.operands_of(*part, &Operator::If).is_none());
        seen.sort_by_key(|part| self.terms.as_constant(*part).and_then(Value::as_integer).cloned());
        Some((term, seen))
    }

    fn joined(&self, road: &Road<'_>, lanes: Vec<Lane>) -> Vec<Lane> {
        if lanes.len() < 2 {
            return lanes;
        }
        let (terms, mut all) = (self.terms, IndexMap::<_, Lane>::new());
        for mut lane in lanes {
            self.pad(road, &mut lane.world);
            let Some(twin) = all.get_mut(&lane.world.objects) else {
                all.insert(lane.world.objects.clone(), lane);
                continue;
            };
            twin.guard = terms.or(twin.guard, lane.guard);
            twin.is_possible = terms.or(twin.is_possible, lane.is_possible);
            twin.branch_doubt = terms.or(twin.branch_doubt, lane.branch_doubt);
            twin.sent = twin.sent.max(lane.sent);
            twin.open_rounds = twin.open_rounds.max(lane.open_rounds);
            twin.is_round_open |= lane.is_round_open;
            lane.world.doubts.iter().for_each(|own| twin.world.cast_doubt(terms, own.0, own.1));
        }
        all.into_values().collect()
    }

    /// A lane ends here if it has gone past a limit or a bound.
    fn going_on(
        &mut self,
        road: &mut Road<'_>,
        mut lane: Lane,
        round: usize,
        outer_slots: &[Doubted],
    ) -> Stopped<Option<Lane>> {
        lane.open_rounds += usize::from(std::mem::take(&mut lane.is_round_open));
        let (is_endless, is_too_deep) =
            (round >= limits::ROUNDS, lane.open_rounds > self.bounds.depth);
        self.enter(road, &mut lane);
        self.rounds += 1;
        if is_endless {
            self.fault(Term::TRUE)?;
        } else if is_too_deep && self.splitting != Decomposition::None {
            return Err(Stop::TooLarge);
        } else if is_too_deep {
            self.chooser.exclude(lane.is_possible);
            self.doubt_effects(road.whole, lane.guard);
        } else {
            self.meet(outer_slots, road.batches.values().flatten().flat_map(|own| &own.messages))?;
        }
        self.leave(road, &mut lane);
        if is_endless || is_too_deep {
            road.ended.push(lane);
            return Ok(None);
        }
        Ok(Some(lane))
    }

    /// Lets the chooser end a path that only comes by another order to where an earlier one was.
    pub(super) fn meet<'s>(
        &mut self,
        slots: &[Doubted],
        aside: impl Iterator<Item = &'s Sent>,
    ) -> Stopped<()> {
        if !self.has_ordered {
            return Ok(());
        }
        let (terms, mut of_order) = (self.terms, IndexSet::<Term>::new());
        for pick in self.picks.iter().filter(|own| own.kind == PickKind::Move) {
            self.slots[pick.slot.0].0.rewritten(terms, &mut |term| {
                of_order.extend(terms.variables(term).iter().copied());
                term
            });
        }
        let conditions = self.chosen.iter().flat_map(|own| terms.conjuncts(own)).copied();
        let mut conditions = Vec::from_iter(conditions.filter(|own| {
            terms.variables(*own).iter().any(|variable| !of_order.contains(variable))
        }));
        conditions.sort_unstable();
        conditions.dedup();
        let mut decisions = self.trace.clone();
        decisions.sort_unstable_by_key(|(id, outcome)| (*id, *outcome as u8));
        decisions.dedup();
        let slots = slots.iter().map(|own| own.0.clone()).chain([self.output.result.clone()]);
        self.chooser.meet(Meeting {
            rounds: self.rounds,
            slots: slots.collect(),
            objects: self.world.objects.clone(),
            decisions,
            conditions,
            messages: self.output.messages.iter().cloned().chain(aside.cloned()).collect(),
        })
    }

    fn merged_world(&self, lanes: &[Lane], objects: usize) -> World {
        let (terms, mut world) = (self.terms, lanes[0].world.clone());
        let mut apart = IndexSet::new();
        for lane in &lanes[1..] {
            apart.extend(lane.world.objects.unshared(&world.objects));
            lane.world.doubts.iter().for_each(|own| world.cast_doubt(terms, own.0, own.1));
        }
        for id in (0..objects).map(ObjectId).filter(|id| apart.contains(id)) {
            let versions =
                lanes.iter().filter_map(|own| Some((own.guard, own.world.objects.object(id)?)));
            let mut versions = Vec::from_iter(versions);
            let object = world.objects.object_mut(id);
            if versions.iter().any(|own| own.1.alive != object.alive) {
                object.alive = terms.any(versions.iter().map(|own| terms.and(own.0, own.1.alive)));
            }
            // A lane that did not make the object has no say in its fields.
            versions.retain(|(_, own)| {
                own.alive != Term::FALSE || own.fields.iter().any(|each| *each != Symbolic::INVALID)
            });
            for (place, field) in object.fields.iter_mut().enumerate() {
                let mut ways = IndexMap::<_, Vec<_>>::new();
                versions
                    .iter()
                    .for_each(|own| ways.entry(&own.1.fields[place]).or_default().push(own.0));
                let ways =
                    ways.into_iter().map(|(value, guards)| (terms.any(guards), value.clone()));
                *field = self.algebra.one_of(&Vec::from_iter(ways));
            }
        }
        world
    }
}

fn flatten<'p>(post: &'p Post, all: &mut Vec<&'p Post>) {
    match post {
        Post::Sequence(posts) => posts.iter().for_each(|post| flatten(post, all)),
        _ => all.push(post),
    }
}
