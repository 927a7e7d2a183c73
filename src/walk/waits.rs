//! Moves the waits of a test to where the real clock can judge them.
//!
//! The search ends a wait 1 ms before a deadline, and on it. Within the slack both answers are right, so each such
//! wait is moved outward, on its own side of the deadline.

use crate::instants::{ClockUse, Instants};
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::hypothesis::{Argument, Block, Letter};
use mbtgen_core::model::{DecisionPath, Decomposition, Model, State, Value};

/// A call needs some time too.
const LEAST_ROOM_MS: u64 = 10;
const MOST_GUESSES: usize = 8;

/// What steps do, apart from the times that they keep.
type Course = Vec<(DecisionPath, bool, Option<Response>)>;

pub struct Waits<'a> {
    model: &'a Model,
    instants: Instants<'a>,
    /// Both the call that sets a deadline and the one that meets it may be off by the slack.
    margin: u64,
    /// The waits that the pattern spells out. They stay as they are.
    written: Vec<Value>,
}

/// There are none unless it is an `elapse`.
pub fn milliseconds_of(model: &Model, call: &Call) -> Option<u64> {
    let wait = call.arguments.first().filter(|_| model.is_elapse(call.operation))?;
    Some(u64::try_from(wait.as_integer()?).unwrap_or(u64::MAX))
}

impl<'a> Waits<'a> {
    /// There are none unless the spec has time, on the real clock.
    pub fn new(model: &'a Model, block: &Block) -> Option<Self> {
        let rules = &block.oracle;
        let elapse = model.clock.elapse.filter(|_| rules.is_clock_real)?;
        let margin = 2 * rules.slack_ms + LEAST_ROOM_MS.max(rules.slack_ms / 2);
        let written = block.pattern.letters().into_iter().filter_map(|letter| match letter {
            Letter::Event(event)
                if event.operation == elapse
                    && let [Argument::Value(wait)] = &event.arguments[..] =>
            {
                Some(wait.clone())
            }
            _ => None,
        });
        Some(Self { model, instants: Instants::new(model), margin, written: written.collect() })
    }

    /// The calls take the same course. With `shortens`, a wait that is near no deadline is as short as will do.
    pub fn moved(&self, calls: &[Call], shortens: bool) -> Vec<Call> {
        let shortened = shortens.then(|| self.all_moved(calls, true)).flatten();
        shortened.or_else(|| self.all_moved(calls, false)).unwrap_or_else(|| calls.to_vec())
    }

    fn all_moved(&self, calls: &[Call], shortens: bool) -> Option<Vec<Call>> {
        let (mut planned, mut state) = (self.model.initial.clone(), self.model.initial.clone());
        // How much longer the test has waited than planned: since its start, and since each of its last waits.
        let (mut moved, mut ahead) = (Vec::new(), vec![0i128]);
        for stretch in calls.chunk_by(|_, next| !self.model.is_elapse(next.operation)) {
            let course;
            (course, planned) = self.course(&planned, stretch)?;
            let mut stretch = stretch.to_vec();
            if let Some(wait) = milliseconds_of(self.model, &stretch[0])
                && !self.written.contains(&stretch[0].arguments[0])
            {
                let keeps_course = |wait: u64| {
                    let mut other = stretch.clone();
                    other[0].arguments[0] = Value::integer(wait);
                    self.course(&state, &other).is_some_and(|other| other.0 == course)
                };
                // The deadline that it aims at may have been set before any earlier wait, or after.
                let guesses =
                    ahead.iter().map(|ahead| u64::try_from(i128::from(wait) - ahead).unwrap_or(1));
                let guess = guesses.filter(|guess| keeps_course(*guess));
                let guess = guess.min_by_key(|guess| {
                    keeps_course(guess.saturating_add(2)) && keeps_course(guess.saturating_sub(2))
                })?;
                // Nothing looks at the system between two waits, so the margin is all for the last.
                let is_followed_by_a_wait = stretch.len() == 1 && moved.len() + 1 < calls.len();
                let better = match is_followed_by_a_wait {
                    true => farthest(guess, 0, &keeps_course),
                    false => self.away_from_deadlines(guess, &keeps_course, shortens),
                };
                ahead.iter_mut().for_each(|ahead| *ahead += i128::from(better) - i128::from(wait));
                ahead.push(0);
                if ahead.len() > MOST_GUESSES {
                    ahead.remove(1);
                }
                stretch[0].arguments[0] = Value::integer(better);
            }
            state = self.course(&state, &stretch)?.1;
            moved.append(&mut stretch);
        }
        Some(moved)
    }

    fn away_from_deadlines(
        &self,
        wait: u64,
        keeps_course: &dyn Fn(u64) -> bool,
        shortens: bool,
    ) -> u64 {
        let margin = self.margin;
        let horizon = wait.saturating_add(3 * margin);
        let [first, last] = [0, horizon].map(|far| farthest(wait, far, keeps_course));
        // A shorter wait could not be told from none.
        let earliest = if first == 1 { margin + margin / 2 } else { first.saturating_add(margin) };
        let latest = last.saturating_sub(margin);
        let better = match wait {
            _ if earliest > latest && first == 1 => latest.max(1),
            _ if earliest > latest => first.midpoint(last),
            _ if wait > latest => latest,
            _ if shortens => earliest,
            _ => wait.max(earliest),
        };
        if keeps_course(better) { better } else { wait }
    }

    fn course(&self, from: &State, calls: &[Call]) -> Option<(Course, State)> {
        let (mut course, mut state) = (Course::new(), from.clone());
        for call in calls {
            let step = interpret::step(self.model, &state, call, Decomposition::Conditions).ok();
            let step = step.filter(|step| step.response != Response::Unassumed)?;
            let is_timeless = self.instants.clock_use(call.operation) != ClockUse::Keeps;
            course.push((
                step.decision_path,
                step.response.is_refusal(),
                is_timeless.then_some(step.response),
            ));
            state = step.state;
        }
        Some((course, state))
    }
}

/// The last value on the way from `near`, where it holds, to just before `far`. It is found by bisection.
fn farthest(mut near: u64, mut far: u64, holds: &dyn Fn(u64) -> bool) -> u64 {
    while near.abs_diff(far) > 1 {
        let middle = near.midpoint(far);
        if holds(middle) { near = middle } else { far = middle }
    }
    near
}
