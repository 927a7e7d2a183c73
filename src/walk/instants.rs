//! Finds the instants at which a call may go otherwise than just before, so that the others need not be tried.
//!
//! `now < until` changes only where the two meet. A step that stores `now + 5s` differs at each millisecond.

use dashu_base::UnsignedAbs;
use dashu_int::{IBig, Sign};

use mbtgen_core::interpret::{self, Call, Probing};
use mbtgen_core::model::{
    Decomposition, Expr, ExprKind, Model, Operation, OperationId, Primitive, Role, SYSTEM, State,
    Value,
};

/// Past so many expressions, an operation is taken to keep the time.
const MOST_EXPRESSIONS: usize = 100_000;

/// What an operation does with the clock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClockUse {
    None,
    /// It only compares sums in which `now` stands once.
    Compares,
    /// It may store or show the time, or start a timer.
    Keeps,
}

pub struct Instants<'a> {
    model: &'a Model,
    uses: Vec<ClockUse>,
}

/// Works out how much an expression grows with each millisecond, between the points where a comparison turns.
struct Slopes<'a> {
    model: &'a Model,
    reads_now: bool,
    expressions: usize,
}

impl<'a> Instants<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, uses: model.operations.iter().map(|each| clock_use(model, each)).collect() }
    }

    pub fn clock_use(&self, operation: OperationId) -> ClockUse {
        self.uses[operation.0]
    }

    pub fn until_a_timer(&self, state: &State) -> Option<u64> {
        let first = self
            .model
            .clock
            .timers
            .first()
            .and_then(|_| self.model.deadlines(state).into_iter().next())?;
        Some(u64::try_from(first).unwrap_or(u64::MAX).max(1))
    }

    /// The milliseconds until the call, which has its picks, may go otherwise. There are none if it never does.
    pub fn until_a_turn(&self, state: &State, call: &Call) -> Option<u64> {
        let own = match self.clock_use(call.operation) {
            ClockUse::None => None,
            ClockUse::Compares => self.until_a_comparison_turns(state, call),
            ClockUse::Keeps => Some(1),
        };
        own.into_iter().chain(self.until_a_timer(state)).min()
    }

    /// Comparing the step with that of a millisecond later shows which comparisons are about time.
    fn until_a_comparison_turns(&self, state: &State, call: &Call) -> Option<u64> {
        let model = self.model;
        let mut later = state.clone();
        let clock = &mut later.object_mut(SYSTEM).fields[model[model.clock.now?].position];
        *clock = Value::Integer(clock.as_integer()? + 1u8);
        let [now, next] = [state, &later].map(|state| {
            let mut comparisons = Vec::new();
            let probing = Probing { comparisons: Some(&mut comparisons), ..Probing::default() };
            _ = interpret::watched_step(model, state, call, Decomposition::None, probing);
            comparisons
        });
        if now.len() != next.len() {
            return Some(1);
        }
        let gap = |[a, b]: &[Value; 2]| Some::<IBig>(a.as_integer()? - b.as_integer()?);
        let moving = now.iter().zip(&next).filter(|(now, next)| now != next);
        let waits = moving.filter_map(|(now, next)| match gap(now).zip(gap(next)) {
            Some((now, next)) if !now.is_zero() => {
                let is_closing = (next > now) == (now.sign() == Sign::Negative);
                is_closing.then(|| u64::try_from(now.unsigned_abs()).unwrap_or(u64::MAX))
            }
            _ => Some(1),
        });
        waits.min()
    }
}

fn clock_use(model: &Model, operation: &Operation) -> ClockUse {
    let mut slopes = Slopes { model, reads_now: false, expressions: 0 };
    let is_level = operation.expressions().into_iter().all(|expr| slopes.of(expr) == Some(0));
    let sets_a_timer =
        model.writes_of(&operation.post).attributes.iter().any(|id| model[*id].role == Role::Timer);
    match slopes.reads_now {
        // Other picks may lead to other comparisons.
        true if is_level && !sets_a_timer && operation.picks.is_empty() => ClockUse::Compares,
        false if is_level && !sets_a_timer || model.clock.elapse.is_none() => ClockUse::None,
        _ => ClockUse::Keeps,
    }
}

impl Slopes<'_> {
    /// There is none if it depends on the time in another way.
    fn of(&mut self, expr: &Expr) -> Option<i32> {
        let model = self.model;
        self.expressions += 1;
        match &expr.kind {
            _ if self.expressions > MOST_EXPRESSIONS => None,
            ExprKind::Attribute(_, id, _) if Some(*id) == model.clock.now => {
                self.reads_now = true;
                Some(1)
            }
            ExprKind::Before(inner) => self.of(inner),
            ExprKind::Apply(Primitive::Add, both) => Some(self.of(&both[0])? + self.of(&both[1])?),
            ExprKind::Apply(Primitive::Subtract, both) => {
                Some(self.of(&both[0])? - self.of(&both[1])?)
            }
            ExprKind::Apply(Primitive::Equal | Primitive::AtMost | Primitive::AtLeast, both) => {
                ((self.of(&both[0])? - self.of(&both[1])?).abs() <= 1).then_some(0)
            }
            ExprKind::Call(def, arguments, _) if !model[*def].is_recursive => arguments
                .iter()
                .all(|each| self.of(each) == Some(0))
                .then(|| self.of(&model[*def].body))?,
            ExprKind::Call(..) => {
                let mut reads_now = false;
                model.walk_with_defs(expr, &mut |part| {
                    reads_now |= matches!(part.kind, ExprKind::Attribute(_, id, _) if Some(id) == model.clock.now)
                });
                (!reads_now).then_some(0)
            }
            _ => {
                let mut is_level = true;
                expr.with_parts(&mut |part| {
                    is_level &= self.of(part) == Some(0);
                    Expr::new(part.span, ExprKind::Result)
                });
                is_level.then_some(0)
            }
        }
    }
}
