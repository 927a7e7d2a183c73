//! Runs a loop whose rounds choose among a few ways on, with a world for each way.
//!
//! Merging after each round would make everything depend on every choice. In guarded states, what is known stays
//! known, and guarded states that come to the same world join again. So the work grows with the states passed,
//! and not with the orders in which they can be passed.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::value::Symbolic;
use super::{Doubted, Executor, Reach, Sent, Stop, Stopped, World};
use crate::term::{Operator, Term};
use mbtgen_core::limits;
use mbtgen_core::model::{
    ClassId, DecisionId, Decomposition, MessageOrder, Object, ObjectId, Outcome, Post, Repeat,
    State, Value,
};

/// In a wait of unknown length, each guarded state asks the solver which timers are due. That takes far
/// longer than its evaluations, so it has to count towards the size of the step.
const WORK_PER_RACE_QUESTION: usize = limits::STEP_WORK / 2_000;

#[derive(Clone)]
struct GuardedState {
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

/// What the guarded states of one loop share.
struct SharedLoop<'a> {
    whole: &'a Post,
    repeat: &'a Repeat,
    /// By how many messages went before them.
    batches: BTreeMap<usize, Vec<Batch>>,
    /// The class of each object, whichever guarded state made it.
    objects: Vec<ClassId>,
    ended: Vec<GuardedState>,
}

/// The point that a path through a step has come to. Paths that differ only in the order of their moves meet there.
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
    pub(super) fn repeat_with_guarded_states(
        &mut self,
        whole: &Post,
        repeat: &Repeat,
    ) -> Stopped<()> {
        let applies = self.own_guard();
        let outer = (self.guard, self.guarded, self.branch_doubt);
        let start = GuardedState {
            guard: self.guard,
            is_possible: self.guard,
            world: self.world.clone(),
            slots: self.slots.clone(),
            branch_doubt: self.branch_doubt,
            sent: 0,
            open_rounds: 0,
            is_round_open: false,
        };
        let objects = self.world.objects.objects().map(|(_, object)| object.class).collect();
        let mut shared =
            SharedLoop { whole, repeat, batches: BTreeMap::new(), objects, ended: Vec::new() };
        let (mut guarded_states, mut posts) = (vec![start.clone()], Vec::new());
        flatten(&repeat.body, &mut posts);
        for round in 1.. {
            let mut next = Vec::new();
            for guarded in guarded_states {
                self.round(&mut shared, &posts, guarded, &mut next)?;
            }
            guarded_states = Vec::new();
            for guarded in self.joined(&shared, next) {
                guarded_states.extend(self.going_on(&mut shared, guarded, round, &start.slots)?);
            }
            if guarded_states.is_empty() {
                break;
            }
        }
        let mut ended = std::mem::take(&mut shared.ended);
        if applies != Term::TRUE || ended.is_empty() {
            ended.push(GuardedState { guard: self.terms.not(applies), ..start.clone() });
        }
        self.world = self.merged_world(&self.joined(&shared, ended), shared.objects.len());
        for batch in shared.batches.into_values().flatten() {
            self.output.order.append(&batch.order, self.output.messages.len());
            self.output.messages.extend(batch.messages);
        }
        (self.guard, self.guarded, self.branch_doubt) = outer;
        self.slots = start.slots;
        Ok(())
    }

    /// Adds the guarded states that want another round to `next`.
    fn round(
        &mut self,
        shared: &mut SharedLoop<'_>,
        posts: &[&Post],
        guarded: GuardedState,
        next: &mut Vec<GuardedState>,
    ) -> Stopped<()> {
        let mut pending = vec![(0, guarded)];
        while let Some((from, mut guarded)) = pending.pop() {
            let first = self.output.messages.len();
            let forks = self.forks;
            self.enter(shared, &mut guarded);
            let (mut fork, mut again) = (None, None);
            for (at, post) in posts.iter().enumerate().skip(from) {
                self.run(post)?;
                if let Post::Let(slot, _) = post
                    && self.slots[slot.0].0.known().is_none()
                    && shared.repeat.forks.contains(slot)
                {
                    fork = Some((at + 1, *slot));
                    break;
                }
            }
            if fork.is_none() {
                let (value, doubt) = self.doubted(&shared.repeat.again)?;
                self.doubt_effects(shared.whole, doubt);
                guarded.branch_doubt = self.terms.or(guarded.branch_doubt, doubt);
                again = Some(value);
            }
            guarded.is_round_open |= self.forks > forks;
            self.set_messages_aside(shared, &mut guarded, first);
            self.leave(shared, &mut guarded);
            if let Some((rest, slot)) = fork {
                let value = guarded.slots[slot.0].0.clone();
                for (value, mut branch) in self.cases(shared, guarded, &value)?.into_iter().rev() {
                    branch.slots[slot.0].0 = value;
                    pending.push((rest, branch));
                }
            } else if let Some(again) = again {
                for (value, branch) in self.cases(shared, guarded, &again)? {
                    let goes_on = value.known().is_some_and(Value::is_true);
                    if goes_on { &mut *next } else { &mut shared.ended }.push(branch);
                }
            }
        }
        Ok(())
    }

    fn enter(&mut self, shared: &SharedLoop<'_>, guarded: &mut GuardedState) {
        self.pad(shared, &mut guarded.world);
        self.guard = guarded.guard;
        self.guarded = guarded.guard;
        self.branch_doubt = guarded.branch_doubt;
        std::mem::swap(&mut self.world, &mut guarded.world);
        std::mem::swap(&mut self.slots, &mut guarded.slots);
    }

    fn leave(&mut self, shared: &mut SharedLoop<'_>, guarded: &mut GuardedState) {
        std::mem::swap(&mut self.world, &mut guarded.world);
        std::mem::swap(&mut self.slots, &mut guarded.slots);
        let made = guarded.world.objects.objects().skip(shared.objects.len());
        shared.objects.extend(Vec::from_iter(made.map(|(_, object)| object.class)));
    }

    /// An object that another guarded state has made keeps its place here too.
    fn pad(&self, shared: &SharedLoop<'_>, world: &mut World) {
        for class in shared.objects.iter().copied().skip(world.objects.count()) {
            let fields = vec![Symbolic::INVALID; self.model[class].attributes.len()];
            world.objects.add(Object { class, alive: Term::FALSE, fields });
        }
    }

    /// Guarded states exclude each other, so a message that several send in the same place is one message.
    fn set_messages_aside(
        &mut self,
        shared: &mut SharedLoop<'_>,
        guarded: &mut GuardedState,
        first: usize,
    ) {
        let terms = self.terms;
        let messages = self.output.messages.split_off(first);
        let order = self.output.order.split_off(first);
        if !order.runs.is_empty() {
            let place = guarded.sent;
            guarded.sent += messages.len();
            return shared.batches.entry(place).or_default().push(Batch { messages, order });
        }
        for sent in messages {
            let batches = shared.batches.entry(guarded.sent).or_default();
            guarded.sent += 1;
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

    /// A guarded state for each constant that the value may be. Where paths are cut, it is the one on this path.
    fn cases(
        &mut self,
        shared: &SharedLoop<'_>,
        mut guarded: GuardedState,
        value: &Symbolic,
    ) -> Stopped<Vec<(Symbolic, GuardedState)>> {
        if value.known().is_some() {
            return Ok(vec![(value.clone(), guarded)]);
        }
        let terms = self.terms;
        let number = self.number_among_few(value);
        let truth = self.algebra.truth(value);
        let undefined = self.algebra.undefined(value);
        let mut cases = match &number {
            Some((term, all)) => Vec::from_iter(all.iter().map(|constant| {
                (
                    terms.and_not(terms.equal(*term, *constant), undefined),
                    self.algebra.scalar(*constant),
                )
            })),
            None => [(truth.holds, true), (truth.fails, false)]
                .map(|(condition, holds)| (condition, Symbolic::Known(Value::Boolean(holds))))
                .into(),
        };
        cases.push((undefined, Symbolic::INVALID));
        cases.retain(|(condition, _)| terms.and(guarded.guard, *condition) != Term::FALSE);
        let is_order = number.is_some();
        self.guarded_acts += 1;
        if self.splitting != Decomposition::None {
            let options = cases.iter().map(|(condition, _)| terms.and(guarded.guard, *condition));
            let options =
                options.chain([terms.not(guarded.guard)]).map(|option| (option, Term::FALSE));
            let chosen = self.choose(&Vec::from_iter(options))?;
            guarded.is_round_open |= !is_order;
            self.has_ordered |= is_order;
            return Ok(Vec::from_iter(
                cases.get(chosen).map(|(_, value)| (value.clone(), guarded)),
            ));
        }
        if !is_order {
            if !shared.repeat.timer_moves.is_empty() {
                self.charge(cases.len() * WORK_PER_RACE_QUESTION)?;
            }
            std::mem::swap(&mut self.world, &mut guarded.world);
            cases.retain(|(condition, _)| {
                let reach = self.chooser.reach(terms.and(guarded.is_possible, *condition));
                if reach == Reach::OnlyPastBounds {
                    self.doubt_effects(shared.whole, terms.and(guarded.guard, *condition));
                }
                reach == Reach::Maybe
            });
            std::mem::swap(&mut self.world, &mut guarded.world);
        }
        let is_fork = cases.len() > 1;
        self.charge(cases.len() * guarded.slots.len())?;
        let guarded_states = cases.into_iter().map(|(condition, value)| {
            let mut branch = guarded.clone();
            if is_fork {
                branch.guard = terms.and(branch.guard, condition);
            }
            if is_fork && !is_order {
                branch.is_possible = terms.and(branch.is_possible, condition);
                branch.is_round_open = true;
            }
            (value, branch)
        });
        Ok(guarded_states.collect())
    }

    /// The term of a number, and the constants that it chooses among. A Boolean has none.
    fn number_among_few(&self, value: &Symbolic) -> Option<(Term, IndexSet<Term>)> {
        let plain = self.algebra.defined(self.algebra.open(value).shape.clone());
        let term = self.algebra.whole_number(&plain)?;
        let (mut pending, mut seen) = (vec![term], IndexSet::new());
        while let Some(part) = pending.pop() {
            if seen.insert(part)
                && let Some([_, then, otherwise]) = self.terms.operands_of(part, &Operator::If)
            {
                pending.extend([*otherwise, *then]);
            }
        }
        seen.retain(|part| self.terms.operands_of(*part, &Operator::If).is_none());
        seen.sort_by_key(|part| self.terms.as_constant(*part).and_then(Value::as_integer).cloned());
        Some((term, seen))
    }

    fn joined(
        &self,
        shared: &SharedLoop<'_>,
        guarded_states: Vec<GuardedState>,
    ) -> Vec<GuardedState> {
        if guarded_states.len() < 2 {
            return guarded_states;
        }
        let terms = self.terms;
        let mut all = IndexMap::<_, GuardedState>::new();
        for mut guarded in guarded_states {
            self.pad(shared, &mut guarded.world);
            let Some(twin) = all.get_mut(&guarded.world.objects) else {
                all.insert(guarded.world.objects.clone(), guarded);
                continue;
            };
            twin.guard = terms.or(twin.guard, guarded.guard);
            twin.is_possible = terms.or(twin.is_possible, guarded.is_possible);
            twin.branch_doubt = terms.or(twin.branch_doubt, guarded.branch_doubt);
            twin.sent = twin.sent.max(guarded.sent);
            twin.open_rounds = twin.open_rounds.max(guarded.open_rounds);
            twin.is_round_open |= guarded.is_round_open;
            for &(part, doubt) in &guarded.world.doubts {
                twin.world.cast_doubt(terms, part, doubt);
            }
        }
        all.into_values().collect()
    }

    /// A guarded state ends here if it has gone past a limit or a bound.
    fn going_on(
        &mut self,
        shared: &mut SharedLoop<'_>,
        mut guarded: GuardedState,
        round: usize,
        outer_slots: &[Doubted],
    ) -> Stopped<Option<GuardedState>> {
        guarded.open_rounds += usize::from(std::mem::take(&mut guarded.is_round_open));
        let is_endless = round >= limits::ROUNDS;
        let is_too_deep = guarded.open_rounds > self.bounds.depth;
        self.enter(shared, &mut guarded);
        self.rounds += 1;
        if is_endless {
            self.fault(Term::TRUE)?;
        } else if self.races_past_the_bound(shared.repeat) {
            return Err(Stop::PastTimers);
        } else if is_too_deep && self.splitting != Decomposition::None {
            return Err(Stop::TooLarge);
        } else if is_too_deep {
            self.chooser.exclude(guarded.is_possible);
            self.doubt_effects(shared.whole, guarded.guard);
        } else {
            let aside = shared.batches.values().flatten().flat_map(|batch| &batch.messages);
            self.meet(outer_slots, aside)?;
        }
        self.leave(shared, &mut guarded);
        if is_endless || is_too_deep {
            shared.ended.push(guarded);
            return Ok(None);
        }
        Ok(Some(guarded))
    }

    /// Counts a round that has fired a timer. Only on one path is that count exact.
    fn races_past_the_bound(&mut self, repeat: &Repeat) -> bool {
        let chosen = repeat.chosen_move.and_then(|slot| self.slots[slot.0].0.known());
        if self.splitting == Decomposition::None
            || !chosen.is_some_and(|each| repeat.fires_a_timer(each))
        {
            return false;
        }
        self.raced += 1;
        let is_fixed = self.slots[0].0.known().is_some();
        !is_fixed && self.raced > self.bounds.timers
    }

    /// Partial-order reduction: the chooser may end a path that has come to an earlier path's point by another order.
    pub(super) fn meet<'s>(
        &mut self,
        slots: &[Doubted],
        aside: impl Iterator<Item = &'s Sent>,
    ) -> Stopped<()> {
        if !self.has_ordered {
            return Ok(());
        }
        let terms = self.terms;
        let mut of_order = IndexSet::<Term>::new();
        for pick in self.picks.iter().filter(|pick| pick.kind.orders_actions()) {
            self.slots[pick.slot.0].0.rewritten(terms, &mut |term| {
                of_order.extend(terms.variables(term).iter().copied());
                term
            });
        }
        let conditions = self.chosen.iter().flat_map(|term| terms.conjuncts(term)).copied();
        let mut conditions = Vec::from_iter(conditions.filter(|term| {
            terms.variables(*term).iter().any(|variable| !of_order.contains(variable))
        }));
        conditions.sort_unstable();
        conditions.dedup();
        let mut decisions = self.decision_path.clone();
        decisions.sort_unstable_by_key(|(id, outcome)| (*id, *outcome as u8));
        decisions.dedup();
        let slots =
            slots.iter().map(|(value, _)| value.clone()).chain([self.output.result.clone()]);
        self.chooser.meet(Meeting {
            rounds: self.rounds,
            slots: slots.collect(),
            objects: self.world.objects.clone(),
            decisions,
            conditions,
            messages: self.output.messages.iter().cloned().chain(aside.cloned()).collect(),
        })
    }

    fn merged_world(&self, guarded_states: &[GuardedState], objects: usize) -> World {
        let terms = self.terms;
        let mut world = guarded_states[0].world.clone();
        let mut apart = IndexSet::new();
        for guarded in &guarded_states[1..] {
            apart.extend(guarded.world.objects.unshared(&world.objects));
            for &(part, doubt) in &guarded.world.doubts {
                world.cast_doubt(terms, part, doubt);
            }
        }
        for id in (0..objects).map(ObjectId).filter(|id| apart.contains(id)) {
            let versions = guarded_states
                .iter()
                .filter_map(|each| Some((each.guard, each.world.objects.object(id)?)));
            let mut versions = Vec::from_iter(versions);
            let object = world.objects.object_mut(id);
            if versions.iter().any(|(_, version)| version.alive != object.alive) {
                let alive =
                    versions.iter().map(|(guard, version)| terms.and(*guard, version.alive));
                object.alive = terms.any(alive);
            }
            // A guarded state that did not make the object has no say in its fields.
            versions.retain(|(_, version)| {
                version.alive != Term::FALSE
                    || version.fields.iter().any(|each| *each != Symbolic::INVALID)
            });
            for (place, field) in object.fields.iter_mut().enumerate() {
                let mut ways = IndexMap::<_, Vec<_>>::new();
                for (guard, version) in &versions {
                    ways.entry(&version.fields[place]).or_default().push(*guard);
                }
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
