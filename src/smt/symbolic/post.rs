//! Carries out posts on terms. What a post does under a guard is merged with what was there.

use super::value::{Shape, Symbolic};
use super::{Doubted, Executor, Reach, Sent, Stop, Stopped};
use crate::term::Term;
use mbtgen_core::limits;
use mbtgen_core::model::{
    Decomposition, Expr, ExprKind, Object, Post, Repeat, Role, Send, Slot, Store, Value,
};

impl Executor<'_> {
    pub(super) fn run(&mut self, post: &Post) -> Stopped<()> {
        let terms = self.terms;
        self.note_use_of_result(post);
        match post {
            Post::Sequence(posts) => posts.iter().try_for_each(|post| self.run(post))?,
            Post::Statement(_, post) => self.run(post)?,
            Post::Let(slot, value) => {
                let value = self.doubted(value)?;
                self.bind(*slot, value);
            }
            Post::If(condition, then, otherwise) => {
                let (condition, doubt) = self.doubted(condition)?;
                let holds = self.algebra.truth(&condition).holds;
                self.doubt_effects(post, doubt);
                let outer = self.branch_doubt;
                self.branch_doubt = terms.or(outer, doubt);
                self.under(holds, |executor| executor.run(then))?;
                self.under(terms.not(holds), |executor| executor.run(otherwise))?;
                self.branch_doubt = outer;
            }
            Post::ForAll { element, source, body } => self.for_all(*element, source, body)?,
            Post::Microstep(post) => {
                let outer = self.microstep_start.replace(self.world.clone());
                self.with_own_accesses(|executor| executor.run(post))?;
                self.microstep_start = outer;
            }
            Post::InOrder(post) => {
                let first = self.output.messages.len();
                self.run(post)?;
                self.output.order.keep(first..self.output.messages.len());
            }
            Post::Repeat(repeat) if !repeat.forks.is_empty() && !self.merges_rounds => {
                self.repeat_with_guarded_states(post, repeat)?
            }
            Post::Repeat(repeat) => self.repeat(post, repeat)?,
            Post::Mark(..) | Post::Measure(_) => {}
            Post::Overlap(transitions, condition) => self.note_overlap(*transitions, condition)?,
            Post::Create(slot, class, _) => {
                if self.world.objects.count() >= limits::COLLECTION_SIZE {
                    return Err(Stop::TooLarge);
                }
                let fields = vec![Symbolic::INVALID; self.model[*class].attributes.len()];
                let alive = self.own_guard();
                let id = self.world.objects.add(Object { class: *class, alive, fields });
                self.written.population = true;
                self.bind(*slot, (Symbolic::Known(Value::Object(id)), Term::FALSE));
            }
            Post::Destroy(object, _) => {
                let (object, doubt) = self.doubted(object)?;
                self.doubt_effects(post, doubt);
                for (way, id) in self.algebra.objects(&object) {
                    let applies = terms.and(self.own_guard(), way);
                    let alive = &mut self.world.objects.object_mut(id).alive;
                    *alive = terms.and_not(*alive, applies);
                }
                self.written.population = true;
            }
            Post::Store(store) => self.store(store)?,
            Post::Return(value) => {
                let (value, doubt) = self.emitted(value)?;
                self.output.result_doubt = terms.or(self.output.result_doubt, doubt);
                self.output.result = self.algebra.merge(self.guard, &value, &self.output.result);
            }
            Post::Send(send) => self.send(send)?,
            Post::Condition(gate, unmet) => {
                // A condition on a result that the system picks is not meant to set anything.
                let mut is_about_pick = unmet.is_none();
                if !self.picks.is_empty() {
                    gate.condition
                        .walk(&mut |part| is_about_pick |= matches!(part.kind, ExprKind::Result));
                }
                self.accesses.is_in_condition = !is_about_pick;
                match self.picks {
                    [] => self.demand(&gate.condition)?,
                    _ => self.keep_if(&gate.condition)?,
                }
                self.accesses.is_in_condition = false;
            }
            Post::Require(requirement) if requirement.limits_picks => {
                self.limit_picks(&requirement.condition)?
            }
            Post::Require(requirement) => self.demand(&requirement.condition)?,
        }
        Ok(())
    }

    /// Only so many rounds may depend on inputs.
    fn repeat(&mut self, whole: &Post, repeat: &Repeat) -> Stopped<()> {
        let terms = self.terms;
        let outer = (self.guard, self.branch_doubt);
        let mut open_rounds = 0;
        let most = self.most_open_rounds(repeat);
        let mut at_one_instant = 0;
        loop {
            let forks = self.forks;
            let is_only_round = repeat.passed.is_some() && self.takes_one_round;
            self.is_in_any_round |= is_only_round;
            self.run(&repeat.body)?;
            if is_only_round {
                self.is_in_any_round = false;
                break;
            }
            let passed = repeat.passed.map(|slot| self.slots[slot.0].0.known());
            let stands_still = passed.map(|passed| passed == Some(&Value::integer(0)));
            at_one_instant = if stands_still == Some(false) { 1 } else { at_one_instant + 1 };
            let (again, doubt) = self.doubted(&repeat.again)?;
            let again = self.chooser.settle(self.algebra.truth(&again).holds);
            let next = terms.and(self.guard, again);
            self.doubt_effects(whole, doubt);
            self.branch_doubt = terms.or(self.branch_doubt, doubt);
            open_rounds +=
                usize::from(next != self.guard || self.forks > forks && stands_still != Some(true));
            let reach = match next {
                Term::FALSE => Reach::Never,
                _ if next == self.guard => Reach::Maybe,
                _ => self.chooser.reach(next),
            };
            match reach {
                Reach::Never => {}
                Reach::OnlyPastBounds => self.doubt_effects(whole, next),
                Reach::Maybe if at_one_instant > limits::ROUNDS => self.fault(again)?,
                Reach::Maybe if open_rounds <= most => {
                    self.guard = next;
                    continue;
                }
                Reach::Maybe if next == self.guard && repeat.passed.is_some() => {
                    return Err(Stop::PastTimers);
                }
                Reach::Maybe if next == self.guard => return Err(Stop::TooLarge),
                Reach::Maybe => {
                    self.chooser.exclude(next);
                    self.doubt_effects(whole, next);
                }
            }
            break;
        }
        (self.guard, self.branch_doubt) = outer;
        Ok(())
    }

    /// A wait that the pattern fixes fires as many timers as it must.
    fn most_open_rounds(&self, repeat: &Repeat) -> usize {
        match repeat.passed {
            None => self.bounds.depth,
            Some(_)
                if self.splitting != Decomposition::None && self.slots[0].0.known().is_some() =>
            {
                limits::ROUNDS
            }
            Some(_) => self.bounds.timers,
        }
    }

    fn keep_if(&mut self, condition: &Expr) -> Stopped<()> {
        let terms = self.terms;
        let (value, doubt) = self.doubted(condition)?;
        let holds = terms.or(terms.not(self.guard), self.algebra.truth(&value).holds);
        let doubt = terms.or(doubt, self.branch_doubt);
        match &mut self.kept {
            Some(kept) => *kept = terms.and(*kept, terms.or(holds, doubt)),
            // A run ends at its fault, so no later condition may rule that run out.
            None => self.require(terms.or(holds, terms.any(self.faults.iter().copied())), doubt)?,
        }
        Ok(())
    }

    /// What a system does past the limit is not known. Dropping such runs would make their answers wrong.
    fn limit_picks(&mut self, is_within: &Expr) -> Stopped<()> {
        let earlier = self.faults.len();
        self.demand(is_within)?;
        if let (Some(&is_past), Some(whole)) = (self.faults.get(earlier), self.post) {
            self.doubt_effects(whole, is_past);
            self.branch_doubt = self.terms.or(self.branch_doubt, is_past);
        }
        Ok(())
    }

    fn demand(&mut self, condition: &Expr) -> Stopped<()> {
        let terms = self.terms;
        let (value, doubt) = self.doubted(condition)?;
        let fails = terms.not(self.algebra.truth(&value).holds);
        if self.probing.doubt.is_some() && self.picks.is_empty() {
            let is_sure =
                terms.and_not(terms.and(self.guard, fails), terms.or(doubt, self.branch_doubt));
            self.probing.sure_faults.push(is_sure);
        }
        self.fault(fails)
    }

    /// Past the bounds it is not known whether the post runs, so all that it could do is in doubt.
    pub(super) fn doubt_effects(&mut self, post: &Post, doubt: Term) {
        let terms = self.terms;
        if doubt == Term::FALSE {
            return;
        }
        self.widen_step_doubt(doubt);
        post.walk(&mut |part| {
            part.expressions().into_iter().for_each(|expr| self.doubt_probes_in(expr, doubt))
        });
        post.walk(&mut |part| match part {
            Post::Store(store) => self.world.cast_doubt(terms, Some(store.attribute), doubt),
            Post::Create(..) | Post::Destroy(..) => self.world.cast_doubt(terms, None, doubt),
            Post::Send(_) | Post::Return(_) => {
                self.output.doubt = terms.or(self.output.doubt, doubt);
                self.output.form_doubt = terms.or(self.output.form_doubt, doubt);
            }
            Post::Sequence(_)
            | Post::Statement(..)
            | Post::Let(..)
            | Post::If(..)
            | Post::ForAll { .. }
            | Post::Microstep(_)
            | Post::InOrder(_)
            | Post::Repeat(_)
            | Post::Mark(..)
            | Post::Measure(_)
            | Post::Overlap(..)
            | Post::Condition(..)
            | Post::Require(_) => {}
        });
    }

    fn store(&mut self, store: &Store) -> Stopped<()> {
        let terms = self.terms;
        let (object, object_doubt) = self.doubted(&store.object)?;
        let (value, value_doubt) = self.doubted(&store.value)?;
        self.world.cast_doubt(terms, Some(store.attribute), terms.or(object_doubt, value_doubt));
        let objects = self.algebra.objects(&object);
        let value = self.settled(&value, self.model[store.attribute].domain.is_optional());
        self.note_store(&objects, store);
        let starts_a_timer = self.model[store.attribute].role == Role::Timer
            && matches!(
                store.value.kind,
                ExprKind::Constant(Value::Integer(_)) | ExprKind::Local(_)
            );
        if starts_a_timer
            && self.takes_one_round
            && let Shape::Scalar(delay) = self.algebra.open(&value).shape
        {
            let starts = terms.and_not(self.guard, value.null());
            let is_at_once = terms.and(starts, terms.at_most(delay, terms.integer(0)));
            self.may_stand_still = terms.or(self.may_stand_still, is_at_once);
        }
        let position = self.model[store.attribute].position;
        let is_only = objects.len() == 1;
        let guard = self.own_guard();
        for (way, id) in objects {
            let object = self.world.objects.object_mut(id);
            // A test of the object's class guards this store, so the object cannot be this one.
            if !self.model.is_kind_of(object.class, self.model[store.attribute].owner) {
                continue;
            }
            // An object that is made under this very guard has no value to keep elsewhere.
            let is_blank = object.alive == guard && object.fields[position].invalid() == Term::TRUE;
            let applies = terms.and(
                if is_blank { Term::TRUE } else { guard },
                if is_only { Term::TRUE } else { way },
            );
            object.fields[position] = self.algebra.merge(applies, &value, &object.fields[position]);
        }
        self.written.add(store.attribute);
        Ok(())
    }

    /// It is a fault for a stored or sent value to be undefined, and faults are sought apart.
    /// Forgetting that case keeps later terms small.
    fn settled(&self, value: &Symbolic, may_be_null: bool) -> Symbolic {
        match value {
            Symbolic::Open(open)
                if !may_be_null
                    && open.null != Term::FALSE
                    && !matches!(open.shape, Shape::Object(_) | Shape::Nothing) =>
            {
                self.algebra.defined(open.shape.clone())
            }
            _ => self.algebra.valid(value),
        }
    }

    fn emitted(&mut self, expr: &Expr) -> Stopped<Doubted> {
        let (value, doubt) = self.doubted(expr)?;
        self.output.doubt = self.terms.or(self.output.doubt, doubt);
        Ok((self.settled(&value, true), doubt))
    }

    fn for_all(&mut self, element: Slot, source: &Expr, body: &Post) -> Stopped<()> {
        let terms = self.terms;
        let (source, doubt) = self.doubted(source)?;
        let open = self.algebra.open(&source);
        let undefined = self.algebra.undefined(&source);
        let Shape::List(list) = &open.shape else {
            self.doubt_effects(body, doubt);
            return Ok(());
        };
        self.doubt_effects(body, terms.or(doubt, terms.and(self.guard, list.goes_on)));
        self.charge(list.items.len())?;
        let first = self.output.messages.len();
        let outer = self.branch_doubt;
        self.branch_doubt = terms.or(outer, doubt);
        self.without_decisions(|executor| {
            list.items.iter().try_for_each(|(guard, item)| {
                executor.bind(element, (item.clone(), doubt));
                executor
                    .under(terms.and_not(*guard, undefined), |executor| executor.run(body))
                    .map(drop)
            })
        })?;
        self.branch_doubt = outer;
        if !list.kind.is_ordered() && list.items.len() > 1 {
            self.output.order.free(first..self.output.messages.len());
        }
        Ok(())
    }

    fn send(&mut self, send: &Send) -> Stopped<()> {
        let receiver = send.receiver.as_ref().map(|receiver| self.emitted(receiver)).transpose()?;
        let arguments = send.arguments.iter().map(|argument| self.emitted(argument));
        let (arguments, mut doubts) = arguments.collect::<Stopped<(Vec<_>, Vec<_>)>>()?;
        let (receiver, receiver_doubt) = receiver.unzip();
        doubts.extend(receiver_doubt);
        if self.output.messages.len() >= limits::COLLECTION_SIZE {
            return Err(Stop::TooLarge);
        }
        let sent = Sent { guard: self.guard, message: send.message, receiver, arguments, doubts };
        self.output.messages.push(sent);
        Ok(())
    }
}
