//! Carries out posts.

use super::{Excess, Faulty, Machine, Round, Sent};
use crate::limits;
use crate::model::{Expr, Object, ObjectId, Post, Repeat, SYSTEM, Send, Slot, Value};

impl Machine<'_, '_> {
    pub(super) fn run(&mut self, post: &Post) -> Faulty<()> {
        self.work += 1;
        match post {
            _ if self.is_dropped => {}
            Post::Sequence(posts) => posts.iter().try_for_each(|post| self.run(post))?,
            Post::Statement(_, post) => self.run(post)?,
            Post::Let(slot, value) => {
                let value = self.evaluate(value)?;
                self.bind(*slot, value);
            }
            Post::If(condition, then, otherwise) => {
                let holds = self.holds(condition)?;
                self.run(if holds { then } else { otherwise })?;
            }
            Post::ForAll { element, source, body } => self.for_all(*element, source, body)?,
            Post::Microstep(post) => {
                let outer = self.microstep_start.replace(self.state.clone());
                self.run(post)?;
                self.microstep_start = outer;
            }
            Post::InOrder(post) => {
                let first = self.output.messages.len();
                self.run(post)?;
                self.output.order.keep(first..self.output.messages.len());
            }
            Post::Repeat(repeat) => match repeat.chosen_move {
                Some(chosen) if self.branching.is_some() => {
                    self.repeat_in_every_order(repeat, chosen)?
                }
                _ => self.repeat(repeat)?,
            },
            Post::Mark(milestone, _) => {
                if let Some(milestones) = &mut self.milestones {
                    milestones.push(*milestone);
                }
            }
            Post::Overlap(..) | Post::Measure(_) => {}
            Post::Create(slot, class, span) => {
                if self.state.count() >= limits::COLLECTION_SIZE {
                    return Err(Excess::Size.at(*span));
                }
                let fields = vec![Value::INVALID; self.model[*class].attributes.len()];
                let id = self.state.add(Object { class: *class, alive: true, fields });
                self.written.add_class(self.model, *class);
                self.bind(*slot, Value::Object(id));
            }
            Post::Destroy(object, class) => {
                if let Some(id) = self.object(object)? {
                    self.state.object_mut(id).alive = false;
                    self.written.add_class(self.model, *class);
                }
            }
            Post::Store(store) => {
                let object = self.object(&store.object)?;
                let value = self.evaluate(&store.value)?;
                if let Some(id) = object {
                    // A write copies the object, and charts often store what is there.
                    let is_same = id == SYSTEM
                        && matches!(value, Value::Null | Value::Literal(_) | Value::Integer(_))
                        && self.state.field(self.model, id, store.attribute) == Some(&value);
                    if !is_same {
                        self.state.object_mut(id).fields[self.model[store.attribute].position] =
                            value;
                    }
                    self.written.add(store.attribute);
                }
                self.output.source = self.output.source.or(store.equation);
            }
            Post::Return(value) => {
                self.output.result = Some(self.evaluate(value)?);
                if self.output.messages.is_empty() {
                    self.output.source = Some(value.span);
                }
            }
            Post::Send(send) => self.send(send)?,
            Post::Condition(gate, Some(unmet)) if !self.has_picks => {
                if !self.passes(Some(gate))? {
                    return Err(self.fault(unmet, None));
                }
            }
            Post::Condition(gate, _) => {
                self.is_dropped = !self.holds(&gate.condition)?;
                self.last_filter = Some(gate.condition.span);
            }
            Post::Require(requirement) => {
                if !self.holds(&requirement.condition)? {
                    let culprit = requirement.culprit.as_ref().map(|expr| self.evaluate(expr));
                    return Err(self.fault(&requirement.site, culprit.transpose()?));
                }
            }
        }
        Ok(())
    }

    fn repeat(&mut self, repeat: &Repeat) -> Faulty<()> {
        let mut rounds = 0;
        loop {
            self.charge(1, repeat.again.span)?;
            self.run(&repeat.body)?;
            let passed = repeat.passed.and_then(|slot| self.slots[self.base + slot.0].as_integer());
            let has_moved = passed.is_some_and(|passed| !passed.is_zero());
            let sent = self.output.messages.len();
            self.rounds.extend(passed.map(|passed| Round { passed: passed.clone(), sent }));
            if self.is_dropped || self.waits_too_long || !self.holds(&repeat.again)? {
                return Ok(());
            }
            let chosen = repeat.chosen_move.map(|slot| &self.slots[self.base + slot.0]);
            self.raced += usize::from(chosen.is_some_and(|chosen| repeat.fires_a_timer(chosen)));
            if has_moved && self.rounds.len() > self.most_timers()
                || self.raced > self.most_timers()
            {
                self.waits_too_long = true;
                return Ok(());
            }
            rounds = if has_moved { 1 } else { rounds + 1 };
            if rounds > limits::ROUNDS {
                return Err(self.fault(&repeat.endless, None));
            }
        }
    }

    fn object(&mut self, expr: &Expr) -> Faulty<Option<ObjectId>> {
        Ok(if let Value::Object(id) = self.evaluate(expr)? { Some(id) } else { None })
    }

    fn for_all(&mut self, element: Slot, source: &Expr, body: &Post) -> Faulty<()> {
        let span = source.span;
        let Value::Collection(source) = self.evaluate(source)? else { return Ok(()) };
        self.charge(source.items.len(), span)?;
        let first = self.output.messages.len();
        self.without_decisions(|machine| {
            source.items.iter().try_for_each(|item| {
                machine.bind(element, item.clone());
                machine.run(body)
            })
        })?;
        if !source.kind.is_ordered() && source.items.len() > 1 {
            self.output.order.free(first..self.output.messages.len());
        }
        Ok(())
    }

    fn send(&mut self, send: &Send) -> Faulty<()> {
        let receiver = match &send.receiver {
            Some(receiver) => self.object(receiver)?,
            None => None,
        };
        let arguments = self.operands(&send.arguments)?.into_vec();
        if self.output.messages.len() >= limits::COLLECTION_SIZE {
            return Err(Excess::Size.at(send.span));
        }
        if self.output.messages.is_empty() {
            self.output.source = Some(send.span);
        }
        self.output.messages.push(Sent { message: send.message, receiver, arguments });
        Ok(())
    }
}
