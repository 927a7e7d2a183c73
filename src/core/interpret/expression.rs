//! Evaluates expressions.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Excess, Faulty, Machine, Mode, primitive};
use crate::limits;
use crate::model::{
    Collection, Connective, Decomposition, DefId, Expr, ExprKind, InstanceTest, Iteration,
    IteratorKind, Kind, Primitive, Slot, State, Time, Value, Why,
};
use crate::source::Span;

type Operands = SmallVec<[Value; 3]>;

/// Counting so many values takes about as long as one evaluation.
const VALUES_PER_WORK: usize = 16;

impl Machine<'_, '_> {
    /// The commonest expressions are dealt with here, and a chain of `elsif`s without recursion.
    pub(super) fn evaluate(&mut self, mut expr: &Expr) -> Faulty<Value> {
        loop {
            match &expr.kind {
                ExprKind::Probed(probed) if self.is_idle(probed) => expr = &probed.inner,
                ExprKind::Constant(value) => return Ok(value.clone()),
                ExprKind::Local(slot) => return Ok(self.slots[self.base + slot.0].clone()),
                ExprKind::Apply(primitive, operands) => {
                    if let Some(holds) = self.compared(primitive, operands) {
                        return Ok(Value::Boolean(holds));
                    }
                    if let Some(value) = self.read_in_place(primitive, operands) {
                        return Ok(value);
                    }
                    return self.apply(primitive, operands, expr.span);
                }
                ExprKind::If(parts) => {
                    self.work += 1;
                    match self.truth(&parts[0])? {
                        Some(holds) => expr = &parts[if holds { 1 } else { 2 }],
                        None => return Ok(spoilt(self.undefined.clone(), parts[0].span)),
                    }
                }
                ExprKind::Logic(..) | ExprKind::Decision(..) => return self.boolean(expr),
                ExprKind::Attribute(..) if let Some((value, cell)) = self.in_place(expr) => {
                    let value = value.clone();
                    self.note_cell(cell);
                    self.work += 1;
                    return Ok(value);
                }
                _ => return self.compound(expr),
            }
        }
    }

    #[inline(never)]
    fn apply(&mut self, primitive: &Primitive, operands: &[Expr], span: Span) -> Faulty<Value> {
        let applied = |machine: &mut Self, operands: &[Value]| {
            machine.note_comparison(primitive, operands);
            match primitive {
                Primitive::Collection(_) | Primitive::Tuple(_) => {
                    machine.weigh_parts(operands.iter(), span)?
                }
                Primitive::Join => {
                    machine.weigh_parts(operands.iter().flat_map(Value::items), span)?
                }
                _ => {}
            }
            let mut value =
                primitive::apply(primitive, operands, span).map_err(|excess| excess.at(span))?;
            if let Mode::Rounded(direction) = machine.mode {
                value = super::rounded::rounded(primitive, operands, value, direction);
            }
            let cost = 1 + operands.len() + primitive::cost(primitive, operands, &value);
            machine.charge(cost, span).map(|()| value)
        };
        match operands {
            [only] => {
                let only = self.evaluate(only)?;
                applied(self, &[only])
            }
            [left, right] => {
                let both = [self.evaluate(left)?, self.evaluate(right)?];
                applied(self, &both)
            }
            all => {
                let all = self.operands(all)?;
                applied(self, &all)
            }
        }
    }

    #[inline(never)]
    fn compound(&mut self, expr: &Expr) -> Faulty<Value> {
        let span = expr.span;
        self.charge(1, span)?;
        Ok(match &expr.kind {
            ExprKind::Constant(_)
            | ExprKind::Local(_)
            | ExprKind::Apply(..)
            | ExprKind::If(_)
            | ExprKind::Logic(..)
            | ExprKind::Decision(..) => self.evaluate(expr)?,
            ExprKind::Alias(index) => self.alias(*index)?,
            ExprKind::Sender => self.sender.map_or(Value::Null, Value::Object),
            ExprKind::Result => {
                self.output.result.clone().unwrap_or(Value::invalid(span, Why::NotYetThere))
            }
            ExprKind::Named(id) if self.view(Time::Before).is_alive(*id) => Value::Object(*id),
            ExprKind::Named(_) => Value::invalid(span, Why::Deleted),
            ExprKind::Attribute(object, attribute, time) => match self.evaluate(object)? {
                Value::Object(id) => {
                    self.note_read(id, *attribute);
                    match self.view(*time).field(self.model, id, *attribute) {
                        Some(value) if !value.is_invalid() => value.clone(),
                        _ => Value::invalid(span, Why::NotYetThere),
                    }
                }
                undefined => spoilt(undefined, span),
            },
            ExprKind::AllInstances(class) if let Some(all) = self.model.fixed.instances(*class) => {
                all.clone()
            }
            ExprKind::AllInstances(class) => {
                self.note_population(*class);
                let state = self.view(Time::Current);
                let instances = state.instances(self.model, *class).map(Value::Object);
                let instances = Value::of_distinct(Kind::Set, instances);
                self.charge(self.state.count(), span)?;
                instances
            }
            ExprKind::IsInstance(object, test) => match self.evaluate(object)? {
                undefined if undefined.is_undefined() => spoilt(undefined, span),
                Value::Object(id) => {
                    Value::Boolean(self.state.object(id).is_some_and(|object| match test {
                        InstanceTest::KindOf(class) => self.model.is_kind_of(object.class, *class),
                        InstanceTest::TypeOf(class) => object.class == *class,
                        InstanceTest::Alive => object.alive,
                    }))
                }
                _ => Value::Boolean(false),
            },
            ExprKind::Before(inner) => self.at(Time::Before, |machine| machine.evaluate(inner))?,
            ExprKind::Call(def, arguments, time) => {
                let arguments = self.operands(arguments)?;
                self.at(*time, |machine| machine.call(*def, arguments, span))?
            }
            ExprKind::Let(slot, value, body) => {
                let value = self.evaluate(value)?;
                self.bind(*slot, value);
                self.evaluate(body)?
            }
            ExprKind::Strict(name, bindings, body) => self.strictly(name, bindings, body)?,
            ExprKind::Iterate(iteration) => self.iterate(iteration, span)?,
            ExprKind::Probed(probed) => self.probed(probed)?,
        })
    }

    #[inline(never)]
    fn strictly(&mut self, name: &str, bindings: &[(Slot, Expr)], body: &Expr) -> Faulty<Value> {
        let mut operands = Operands::new();
        for (_, operand) in bindings {
            operands.push(self.evaluate(operand)?);
        }
        if let Some(invalid) = operands.iter().find(|operand| operand.is_invalid()) {
            return Ok(invalid.clone());
        }
        if let Some(value) = self.library(name, &operands) {
            return Ok(value);
        }
        for ((slot, _), operand) in bindings.iter().zip(operands) {
            self.bind(*slot, operand);
        }
        self.evaluate(body)
    }

    pub(super) fn operands(&mut self, operands: &[Expr]) -> Faulty<Operands> {
        let mut values = Operands::new();
        for operand in operands {
            values.push(self.evaluate(operand)?);
        }
        Ok(values)
    }

    pub(super) fn view(&self, time: Time) -> &State {
        if self.reads_before || time == Time::Before {
            self.microstep_start.as_ref().unwrap_or(self.before)
        } else {
            &self.state
        }
    }

    fn at<T>(&mut self, time: Time, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.reads_before;
        self.reads_before |= time == Time::Before;
        let outcome = work(self);
        self.reads_before = outer;
        outcome
    }

    fn alias(&mut self, index: usize) -> Faulty<Value> {
        let records = match self.mode {
            Mode::InProbe => 0,
            _ => 1 + usize::from(self.splitting != Decomposition::None),
        };
        if let Some(value) = self.alias_values[index][records..].iter().flatten().next() {
            return Ok(value.clone());
        }
        let aliases = self.aliases;
        let microstep_start = self.microstep_start.take();
        let value = self.at(Time::Before, |machine| machine.evaluate(&aliases[index]));
        self.microstep_start = microstep_start;
        let value = value?;
        self.alias_values[index][records] = Some(value.clone());
        Ok(value)
    }

    #[inline(never)]
    fn call(&mut self, def: DefId, arguments: Operands, span: Span) -> Faulty<Value> {
        if self.depth >= limits::RECURSION {
            return Err(Excess::Recursion.at(span));
        } else if limits::stack_is_nearly_full() {
            return Err(Excess::Stack.at(span));
        }
        let def = &self.model[def];
        let outer = std::mem::replace(&mut self.base, self.slots.len());
        self.slots.extend(arguments);
        self.depth += 1;
        let value = if def.is_recursive {
            self.without_decisions(|machine| machine.evaluate(&def.body))
        } else {
            self.evaluate(&def.body)
        };
        self.depth -= 1;
        self.slots.truncate(self.base);
        self.base = outer;
        value
    }

    #[inline(never)]
    fn iterate(&mut self, iteration: &Iteration, span: Span) -> Faulty<Value> {
        let source = self.evaluate(&iteration.source)?;
        let initial = match &iteration.iterator {
            IteratorKind::Fold { initial, .. } => self.evaluate(initial)?,
            _ => Value::Null,
        };
        match source {
            Value::Collection(source) => {
                self.without_decisions(|machine| machine.visit(iteration, &source, initial, span))
            }
            undefined => Ok(spoilt(undefined, span)),
        }
    }

    pub(super) fn body(&mut self, iteration: &Iteration, element: &Value) -> Faulty<Value> {
        self.charge(1, iteration.body.span)?;
        self.bind(iteration.element, element.clone());
        self.evaluate(&iteration.body)
    }

    fn visit(
        &mut self,
        iteration: &Iteration,
        source: &Collection,
        initial: Value,
        span: Span,
    ) -> Faulty<Value> {
        let items = source.items.iter();
        match &iteration.iterator {
            IteratorKind::Join(connective) => {
                let mut joined = Value::Boolean(!connective.settling());
                for item in items {
                    joined = connect(*connective, joined, self.body(iteration, item)?);
                    if joined == Value::Boolean(connective.settling()) {
                        break;
                    }
                }
                Ok(joined)
            }
            IteratorKind::Fold { accumulator, .. } => {
                items.into_iter().try_fold(initial, |so_far, item| {
                    self.bind(*accumulator, so_far);
                    self.body(iteration, item)
                })
            }
            IteratorKind::Select if let Some(found) = self.look_up(iteration, source) => Ok(found),
            IteratorKind::Closure => self.closure(iteration, source, span),
            IteratorKind::Select | IteratorKind::Collect(_) | IteratorKind::SortedBy => {
                let mut results = Vec::with_capacity(items.len());
                for item in items {
                    results.push(self.body(iteration, item)?);
                }
                self.weigh_parts(results.iter(), span)?;
                Ok(arrange(&iteration.iterator, source, results, iteration.body.span))
            }
        }
    }

    /// Whatever prints, hashes or compares a value visits a shared part as often as it occurs.
    fn weigh_parts<'v>(
        &mut self,
        mut parts: impl Iterator<Item = &'v Value>,
        span: Span,
    ) -> Faulty<()> {
        let left = parts.try_fold(limits::NESTED_VALUES, primitive::room_after);
        let left = left.ok_or_else(|| Excess::Nesting.at(span))?;
        self.charge((limits::NESTED_VALUES - left) / VALUES_PER_WORK, span)
    }

    fn closure(&mut self, iteration: &Iteration, source: &Collection, span: Span) -> Faulty<Value> {
        let mut pending: Vec<Value> = source.items.iter().rev().cloned().collect();
        let (mut seen, mut reached) = (FxHashSet::default(), Vec::new());
        while let Some(item) = pending.pop() {
            if !seen.insert(item.clone()) {
                continue;
            }
            if reached.len() >= limits::COLLECTION_SIZE {
                return Err(Excess::Size.at(span));
            }
            match self.body(iteration, &item)? {
                Value::Collection(next) => {
                    self.charge(next.items.len(), span)?;
                    pending.extend(next.items.iter().rev().cloned());
                }
                undefined => return Ok(spoilt(undefined, span)),
            }
            reached.push(item);
        }
        let kind = if source.kind.is_ordered() { Kind::OrderedSet } else { Kind::Set };
        Ok(Value::of_distinct(kind, reached))
    }
}

/// What an iterator makes of its body's result for each element.
fn arrange(iterator: &IteratorKind, source: &Collection, results: Vec<Value>, span: Span) -> Value {
    let accepts_null = matches!(iterator, IteratorKind::Collect(_));
    let spoils = |result: &&Value| result.is_invalid() || !accepts_null && result.is_undefined();
    if let Some(undefined) = results.iter().find(spoils) {
        return spoilt(undefined.clone(), span);
    }
    match iterator {
        IteratorKind::Collect(kind) => Value::of_distinct(*kind, results),
        IteratorKind::SortedBy => {
            let mut paired: Vec<_> = source.items.iter().cloned().zip(results).collect();
            paired.sort_by(|a, b| a.1.compare(&b.1).unwrap_or(std::cmp::Ordering::Equal));
            let kind = if source.kind.is_unique() { Kind::OrderedSet } else { Kind::Sequence };
            Value::of_distinct(kind, paired.into_iter().map(|(item, _)| item))
        }
        _ if results.iter().all(Value::is_true) => Value::Collection(source.clone()),
        _ => {
            let kept = source.items.iter().zip(&results).filter(|(_, result)| result.is_true());
            let kept: SmallVec<[&Value; 16]> = kept.map(|(item, _)| item).collect();
            Value::of_distinct(source.kind, kept.iter().map(|item| (*item).clone()))
        }
    }
}

/// OCL's four-valued `and` and `or`: a settling operand wins, then `invalid`, then `null`.
pub(super) fn connect(connective: Connective, left: Value, right: Value) -> Value {
    let rank = |value: &Value| match value {
        Value::Boolean(value) if *value == connective.settling() => 3,
        Value::Invalid(_) => 2,
        Value::Null => 1,
        _ => 0,
    };
    if rank(&right) > rank(&left) { right } else { left }
}

/// The `invalid` that comes of using an undefined value.
fn spoilt(undefined: Value, span: Span) -> Value {
    if undefined.is_invalid() { undefined } else { Value::invalid(span, Why::Null) }
}
