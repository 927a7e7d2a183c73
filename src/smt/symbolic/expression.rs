//! Evaluates expressions on terms.

use smallvec::SmallVec;

use super::reachability::{ignores_order, only_carries_order};
use super::value::{Shape, Symbolic, Truth};
use super::{Doubted, Executor, Stopped, World};
use crate::term::{Sort, Term};
use mbtgen_core::interpret::primitive;
use mbtgen_core::limits;
use mbtgen_core::model::{
    Attribute, AttributeId, ClassId, Connective, DecisionId, Decomposition, DefId, Expr, ExprKind,
    InstanceTest, Kind, ObjectId, Outcome, Primitive, Slot, Time, Value,
};
use mbtgen_core::source::Span;

/// The innermost call of a def.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub base: usize,
    depth: usize,
    /// The recursive calls under way that only some inputs make, and the guard of the last.
    open_depth: usize,
    guard: Option<Term>,
}

#[derive(Clone)]
pub struct AliasValue {
    value: Doubted,
    /// Where the alias has been evaluated.
    is_there: Term,
}

impl Executor<'_> {
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Stopped<Symbolic> {
        let terms = self.terms;
        let is_order_moot = std::mem::take(&mut self.is_order_moot);
        self.charge(1)?;
        self.is_order_moot = is_order_moot && only_carries_order(&expr.kind);
        Ok(match &expr.kind {
            ExprKind::Constant(value) => Symbolic::Known(value.clone()),
            ExprKind::Local(slot) => self.read(self.slots[self.frame.base + slot.0].clone()),
            ExprKind::Alias(index) => {
                let value = self.alias(*index)?;
                self.read(value)
            }
            ExprKind::Sender => self.sender.clone().unwrap_or(Symbolic::Known(Value::Null)),
            ExprKind::Result => self.read((self.output.result.clone(), self.output.doubt)),
            ExprKind::Named(id) => {
                if *id != mbtgen_core::model::SYSTEM {
                    self.add_doubt(self.view(Time::Before).doubt_of(None));
                }
                let object = self.view(Time::Before).objects.object(*id);
                let is_alive = object.map_or(Term::FALSE, |object| object.alive);
                self.algebra.spoilt(terms.not(is_alive), Symbolic::Known(Value::Object(*id)))
            }
            ExprKind::Attribute(object, attribute, time) => {
                let object = self.evaluate(object)?;
                self.attribute(&object, *attribute, *time, expr.span)
            }
            ExprKind::AllInstances(class) => self.all_instances(*class)?,
            ExprKind::IsInstance(object, test) => {
                let object = self.evaluate(object)?;
                self.is_instance(&object, *test)
            }
            ExprKind::Before(inner) => {
                self.at(Time::Before, |executor| executor.evaluate(inner))?
            }
            ExprKind::Call(def, arguments, time) => {
                let arguments = arguments.iter().map(|argument| self.doubted(argument));
                let arguments = arguments.collect::<Stopped<Vec<_>>>()?;
                self.at(*time, |executor| executor.call(*def, arguments, is_order_moot))?
            }
            ExprKind::Let(slot, value, body) => {
                let value = self.doubted(value)?;
                self.bind(*slot, value);
                self.evaluate(body)?
            }
            ExprKind::Strict(name, bindings, body) => {
                self.strictly(name, bindings, body, ignores_order(name, is_order_moot))?
            }
            ExprKind::If(parts) => {
                let condition = self.evaluate(&parts[0])?;
                let truth = self.algebra.truth(&condition);
                let then = self.under(truth.holds, |executor| executor.evaluate(&parts[1]))?;
                let otherwise = self.under(truth.fails, |executor| executor.evaluate(&parts[2]))?;
                let value = match (then, otherwise) {
                    (Some(then), Some(otherwise)) => {
                        self.algebra.merge(truth.holds, &then, &otherwise)
                    }
                    (then, otherwise) => then.or(otherwise).unwrap_or(Symbolic::INVALID),
                };
                self.algebra.spoilt(self.algebra.undefined(&condition), value)
            }
            ExprKind::Logic(connective, operands) => {
                let left = self.evaluate(&operands[0])?;
                let first = self.algebra.truth(&left);
                let is_needed = terms.not(first.settles(*connective));
                let right = self.under(is_needed, |executor| executor.evaluate(&operands[1]))?;
                let Some(right) = right else { return Ok(left) };
                let second = self.algebra.truth(&right);
                self.connect(*connective, &[(Term::TRUE, first), (Term::TRUE, second)])
            }
            ExprKind::Decision(id, condition) if self.splitting.splits_on(self.model[*id].kind) => {
                self.decide(*id, condition)?
            }
            ExprKind::Decision(_, condition) => self.evaluate(condition)?,
            ExprKind::Apply(primitive, operands) => {
                self.primitive(primitive, operands, expr.span)?
            }
            ExprKind::Iterate(iteration) => self.iterate(iteration, is_order_moot)?,
            ExprKind::Probed(probed) => self.probed(probed)?,
        })
    }

    fn read(&mut self, (value, doubt): Doubted) -> Symbolic {
        self.add_doubt(doubt);
        value
    }

    fn view(&self, time: Time) -> &World {
        if self.reads_before || time == Time::Before {
            self.microstep_start.as_ref().unwrap_or(self.before)
        } else {
            &self.world
        }
    }

    fn at<T>(&mut self, time: Time, work: impl FnOnce(&mut Self) -> T) -> T {
        let (read_before, was_implied) = (self.reads_before, self.accesses.is_implied);
        self.reads_before |= time == Time::Before;
        self.accesses.is_implied |= time == Time::Implied;
        let outcome = work(self);
        self.reads_before = read_before;
        self.accesses.is_implied = was_implied;
        outcome
    }

    fn attribute(
        &mut self,
        object: &Symbolic,
        attribute: AttributeId,
        time: Time,
        span: Span,
    ) -> Symbolic {
        self.add_doubt(self.view(time).doubt_of(Some(attribute)));
        let reads_start =
            (self.reads_before || time == Time::Before) && self.microstep_start.is_none();
        self.add_doubt(Term::of(reads_start && self.is_in_any_round));
        let objects = self.algebra.objects(object);
        for (way, id) in &objects {
            self.record_read(*way, Some((*id, attribute)));
        }
        if time == Time::Current && !self.reads_before {
            self.note_read(&objects, attribute, span);
        }
        let field = |id| {
            let Attribute { owner, position, .. } = self.model[attribute];
            let object = self.view(time).objects.object(id);
            let object = object.filter(|object| self.model.is_kind_of(object.class, owner));
            object.map_or(Symbolic::INVALID, |object| object.fields[position].clone())
        };
        let value = match objects[..] {
            [(_, only)] => field(only),
            _ => self.algebra.one_of(
                &objects.iter().map(|(guard, id)| (*guard, field(*id))).collect::<Vec<_>>(),
            ),
        };
        self.algebra.spoilt(self.algebra.undefined(object), value)
    }

    fn record_read(&mut self, condition: Term, cell: Option<(ObjectId, AttributeId)>) {
        if let Some(reads) = self.reads.as_mut().filter(|_| !self.probing.is_probing) {
            reads.push((self.terms.and(self.guard, condition), cell));
            self.guarded_acts += 1;
        }
    }

    fn all_instances(&mut self, class: ClassId) -> Stopped<Symbolic> {
        self.add_doubt(self.view(Time::Current).doubt_of(None));
        self.record_read(Term::TRUE, None);
        self.charge(self.world.objects.count())?;
        let is_of_class = |other: ClassId| self.model.is_kind_of(other, class);
        let objects = self.view(Time::Current).objects.objects();
        let items = objects
            .filter(|(_, object)| is_of_class(object.class))
            .map(|(id, object)| (object.alive, Symbolic::Known(Value::Object(id))));
        let known = self.algebra.list(Kind::Set, items);
        let open =
            Vec::from_iter(self.world.open_classes.iter().filter(|open| is_of_class(**open)));
        // The objects of two classes could stand in any order.
        let mut sampled = self.world.sampled_classes.iter();
        if let Some((_, hidden, sources)) = sampled.find(|(class, ..)| open == [class]) {
            return Ok(self.algebra.with_hidden(&known, *hidden, Some(*sources)));
        }
        self.add_doubt(Term::of(!open.is_empty()));
        Ok(known)
    }

    fn is_instance(&mut self, object: &Symbolic, test: InstanceTest) -> Symbolic {
        let terms = self.terms;
        if let InstanceTest::Alive = test {
            self.add_doubt(self.world.doubt_of(None));
        }
        let ways = self.algebra.objects(object).into_iter().filter_map(|(guard, id)| {
            let object = self.world.objects.object(id)?;
            let passes = match test {
                InstanceTest::KindOf(class) => Term::of(self.model.is_kind_of(object.class, class)),
                InstanceTest::TypeOf(class) => Term::of(object.class == class),
                InstanceTest::Alive => object.alive,
            };
            Some(terms.and_not(guard, passes))
        });
        // Saying that no way fails folds to `true` where all the objects pass.
        let is_object = matches!(self.algebra.open(object).shape, Shape::Object(_));
        let passes = terms.and_not(Term::of(is_object), terms.any(ways));
        self.algebra.value(self.algebra.undefined(object), Term::FALSE, Shape::Scalar(passes))
    }

    fn strictly(
        &mut self,
        name: &str,
        bindings: &[(Slot, Expr)],
        body: &Expr,
        ignores_order: bool,
    ) -> Stopped<Symbolic> {
        let mut invalid = Term::FALSE;
        for (slot, value) in bindings {
            self.is_order_moot = ignores_order;
            let value = self.evaluate(value)?;
            invalid = self.terms.or(invalid, value.invalid());
            self.bind(*slot, (self.algebra.valid(&value), Term::FALSE));
        }
        self.removes_one = name == "excluding"
            && {
                let receiver = &self.slots[self.frame.base + bindings[0].0.0].0;
                matches!(receiver, Symbolic::Open(open) if matches!(&open.shape, Shape::List(list) if list.kind.is_unique()))
            };
        let value = self.under(self.terms.not(invalid), |executor| executor.evaluate(body))?;
        self.removes_one = false;
        Ok(self.algebra.spoilt(invalid, value.unwrap_or(Symbolic::INVALID)))
    }

    /// Joins the operands whose guards hold: a settling one wins, then `invalid`, then `null`.
    pub(super) fn connect(&self, connective: Connective, operands: &[(Term, Truth)]) -> Symbolic {
        let terms = self.terms;
        let any = |part: &dyn Fn(&Truth) -> Term| {
            terms.any(operands.iter().map(|(guard, truth)| terms.and(*guard, part(truth))))
        };
        let settled = any(&|truth| truth.settles(connective));
        let (invalid, null) = (any(&|truth| truth.invalid), any(&|truth| truth.null));
        let plain = if connective.settling() { settled } else { terms.not(settled) };
        let null = terms.and_not(terms.and_not(null, invalid), settled);
        self.algebra.value(terms.and_not(invalid, settled), null, Shape::Scalar(plain))
    }

    /// Forks. Inputs on which short circuit skips the decision are one more path, with no trace of it.
    fn decide(&mut self, id: DecisionId, condition: &Expr) -> Stopped<Symbolic> {
        let terms = self.terms;
        let (value, doubt) = self.doubted(condition)?;
        let truth = self.algebra.truth(&value);
        let undefined = self.algebra.undefined(&value);
        let [holds, fails, is_undefined] =
            [truth.holds, truth.fails, undefined].map(|each| terms.and(self.guard, each));
        let doubt = terms.or(doubt, self.doubt);
        let options = [
            (holds, doubt),
            (fails, doubt),
            (is_undefined, Term::FALSE),
            (terms.not(self.guard), terms.and_not(self.doubt, Term::of(self.guard == Term::TRUE))),
        ];
        self.guarded_acts += 1;
        self.forks += usize::from(options.iter().all(|(condition, _)| *condition != Term::TRUE));
        let (outcome, value) = match self.choose(&options)? {
            0 => (Outcome::True, Symbolic::Known(Value::Boolean(true))),
            1 => (Outcome::False, Symbolic::Known(Value::Boolean(false))),
            2 => {
                self.add_doubt(doubt);
                let is_null = terms.not(truth.invalid);
                (Outcome::Undefined, self.algebra.value(truth.invalid, is_null, Shape::Nothing))
            }
            _ => return Ok(Symbolic::INVALID),
        };
        self.decision_path.push((id, outcome));
        Ok(value)
    }

    fn primitive(
        &mut self,
        primitive: &Primitive,
        operands: &[Expr],
        span: Span,
    ) -> Stopped<Symbolic> {
        let operands = operands.iter().map(|operand| self.evaluate(operand));
        let operands = operands.collect::<Stopped<SmallVec<[_; 3]>>>()?;
        let known = operands.iter().map(|operand| operand.known().cloned());
        let Some(known) = known.collect::<Option<SmallVec<[_; 3]>>>() else {
            return self.apply(primitive, &operands).map(|value| self.with_flags_settled(value));
        };
        let Ok(value) = primitive::apply(primitive, &known, span) else {
            self.fault(Term::TRUE)?;
            return Ok(Symbolic::INVALID);
        };
        self.charge(primitive::cost(primitive, &known, &value))?;
        Ok(Symbolic::Known(value))
    }

    fn with_flags_settled(&mut self, value: Symbolic) -> Symbolic {
        let Symbolic::Open(open) = &value else { return value };
        let truth = match open.shape {
            Shape::Scalar(term) if self.terms.sort(term) == Sort::Boolean => Some(term),
            _ => None,
        };
        let flags = [open.invalid, open.null, truth.unwrap_or(Term::FALSE)];
        let [invalid, null, holds] = flags.map(|flag| self.chooser.settle(flag));
        if [invalid, null, holds] == flags {
            return value;
        }
        let shape = if truth.is_some() { Shape::Scalar(holds) } else { open.shape.clone() };
        self.algebra.value(invalid, null, shape)
    }

    fn alias(&mut self, index: usize) -> Stopped<Doubted> {
        let terms = self.terms;
        let records = match self.probing.is_probing {
            true => 0,
            false => 1 + usize::from(self.splitting != Decomposition::None),
        };
        let kept = &self.alias_values[index];
        if let Some(whole) =
            kept[records..].iter().flatten().find(|each| each.is_there == Term::TRUE)
        {
            return Ok(whole.value.clone());
        }
        let (aliases, acts) = (self.aliases, self.guarded_acts);
        let old = kept[records].clone().unwrap_or(AliasValue {
            value: (Symbolic::INVALID, Term::FALSE),
            is_there: Term::FALSE,
        });
        let microstep_start = self.microstep_start.take();
        let new = self.under(terms.not(old.is_there), |executor| {
            executor.at(Time::Before, |executor| executor.doubted(&aliases[index]))
        });
        self.microstep_start = microstep_start;
        let Some(new) = new? else { return Ok(old.value) };
        let kept = if acts == self.guarded_acts {
            AliasValue { value: new, is_there: Term::TRUE }
        } else {
            let (old_value, old_doubt) = old.value;
            let (new_value, new_doubt) = new;
            let merged = self.algebra.merge(old.is_there, &old_value, &new_value);
            let value = (merged, terms.or(old_doubt, new_doubt));
            AliasValue { value, is_there: terms.or(old.is_there, self.guard) }
        };
        Ok(self.alias_values[index][records].insert(kept).value.clone())
    }

    fn call(
        &mut self,
        id: DefId,
        arguments: Vec<Doubted>,
        is_order_moot: bool,
    ) -> Stopped<Symbolic> {
        let def = &self.model[id];
        let outer = self.frame;
        let mut frame = Frame { base: self.slots.len(), depth: outer.depth + 1, ..outer };
        if def.is_recursive && outer.guard.unwrap_or(Term::TRUE) != self.guard {
            if !self.may_reach(Term::TRUE) {
                return Ok(Symbolic::INVALID);
            }
            if outer.open_depth >= self.depth_for(&def.body) {
                self.cut(Term::TRUE);
                return Ok(Symbolic::INVALID);
            }
            frame.open_depth = outer.open_depth + 1;
            frame.guard = Some(self.guard);
        }
        if limits::stack_is_nearly_full() {
            return Err(super::Stop::TooLarge);
        } else if outer.depth >= limits::RECURSION {
            return self.fault(Term::TRUE).map(|()| Symbolic::INVALID);
        }
        self.frame = frame;
        self.slots.extend(arguments);
        let value = if def.is_recursive {
            self.without_decisions(|executor| executor.evaluate(&def.body))
        } else {
            self.is_order_moot = is_order_moot;
            self.evaluate(&def.body)
        };
        self.slots.truncate(frame.base);
        self.frame = outer;
        value
    }

    /// A recursion that branches gets a quarter of the rounds, since it doubles with each.
    fn depth_for(&self, body: &Expr) -> usize {
        let branches = self.calls_in_one_round(body) > 1;
        if branches { self.bounds.depth.div_ceil(4) } else { self.bounds.depth }
    }

    fn calls_in_one_round(&self, body: &Expr) -> usize {
        let count = |expr: &Expr| {
            let mut calls = 0;
            expr.walk(&mut |part| {
                calls += usize::from(
                    matches!(part.kind, ExprKind::Call(def, ..) if self.model[def].is_recursive),
                )
            });
            calls
        };
        let mut calls = count(body);
        body.walk(&mut |part| {
            if let ExprKind::Iterate(iteration) = &part.kind {
                calls += count(&iteration.body);
            }
        });
        calls
    }
}

impl Truth {
    pub(super) fn settles(&self, connective: Connective) -> Term {
        if connective.settling() { self.holds } else { self.fails }
    }
}
