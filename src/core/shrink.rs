//! Makes a failing sequence of calls as short and as plain as still fails.
//!
//! This is delta debugging, with further passes for what sequences of calls are like. Each pass offers
//! candidates to a judge, which may be a model, a mutant or a real system. So
//!
//! ```text
//! login("kq") ; balance ; deposit(731) ; logout ; login("kq") ; withdraw(732)
//! ```
//!
//! may become `login("a") ; withdraw(1)`. The last call is the one that fails, and no pass drops it.

use rustc_hash::FxHashSet;

use crate::budget::{Budget, Phase, Tally};
use crate::inputs::{Inputs, Leaf, plainer};
use crate::interpret::{self, Call};
use crate::model::{Decomposition, Model, Value};

/// Stretches up to this length may start anywhere, as a login with its logout does.
const SHORT_STRETCH: usize = 4;
/// All pairs of steps are tried only in a sequence of up to so many.
const PAIRED_STEPS: usize = 12;

pub trait Judge {
    /// If the calls still fail: those that were made, up to the one that fails.
    fn still_fails(&mut self, calls: Vec<Call>) -> Option<Vec<Call>>;

    /// Shrinking stops once this holds.
    fn is_spent(&self) -> bool {
        false
    }
}

impl<F: FnMut(Vec<Call>) -> Option<Vec<Call>>> Judge for F {
    fn still_fails(&mut self, calls: Vec<Call>) -> Option<Vec<Call>> {
        self(calls)
    }
}

#[derive(Clone, Copy)]
pub enum Pass {
    /// `elapse(1) ; elapse(2)` becomes `elapse(3)`.
    JoinWaits,
    /// All steps that leave the state as it is go at once.
    DropIdleSteps,
    DropStretches,
    /// A step and the one that undoes it may lie far apart.
    DropPairs,
    /// What a test sends becomes small and plain.
    PlainerArguments,
    /// So does what the system picks, where a model stands for it.
    PlainerInputs,
}

struct Shrinker<'a> {
    model: &'a Model,
    judge: &'a mut dyn Judge,
    best: Vec<Call>,
    tried: FxHashSet<Vec<Call>>,
    /// Of the pass under way.
    tally: Tally,
}

impl Pass {
    pub const FEWER_STEPS: [Self; 3] = [Self::DropIdleSteps, Self::DropStretches, Self::DropPairs];

    fn name(self) -> &'static str {
        match self {
            Self::JoinWaits => "shrink: join waits",
            Self::DropIdleSteps => "shrink: drop idle steps",
            Self::DropStretches => "shrink: drop stretches",
            Self::DropPairs => "shrink: drop pairs",
            Self::PlainerArguments | Self::PlainerInputs => "shrink: plainer values",
        }
    }
}

/// Runs the passes in turn, until none of them gains anything.
pub fn shrink(
    model: &Model,
    calls: Vec<Call>,
    passes: &[Pass],
    judge: &mut dyn Judge,
    budget: &Budget,
) -> Vec<Call> {
    let tried = FxHashSet::from_iter([calls.clone()]);
    let mut shrinker = Shrinker { model, judge, best: calls, tried, tally: Tally::default() };
    let mut has_gained = true;
    while has_gained && !shrinker.best.is_empty() {
        has_gained = false;
        for pass in passes.iter().copied() {
            has_gained |= budget.timed(Phase::Shrinking, || shrinker.run(pass));
            let tally = std::mem::take(&mut shrinker.tally);
            budget.charge_steps(Phase::Shrinking, tally.steps as usize);
            budget.tally(pass.name(), tally);
        }
    }
    shrinker.best
}

impl Shrinker<'_> {
    /// Says whether the sequence became shorter or plainer.
    fn run(&mut self, pass: Pass) -> bool {
        let length = self.best.len();
        match pass {
            Pass::JoinWaits => self.join_waits(),
            Pass::DropIdleSteps => self.drop_idle_steps(),
            Pass::DropStretches => self.drop_stretches(),
            Pass::DropPairs => self.drop_pairs(),
            Pass::PlainerArguments => return self.plainer_values(false),
            Pass::PlainerInputs => return self.plainer_values(true),
        }
        self.best.len() < length
    }

    /// Keeps the candidate if it still fails.
    fn attempt(&mut self, calls: Vec<Call>) -> bool {
        if self.judge.is_spent() || !self.tried.insert(calls.clone()) {
            return false;
        }
        self.tally.tries += 1;
        self.tally.steps += calls.len() as u64;
        let Some(failing) = self.judge.still_fails(calls) else { return false };
        self.tally.wins += 1;
        self.best = failing;
        true
    }

    fn attempt_without(&mut self, is_dropped: impl Fn(usize) -> bool) -> bool {
        let last = self.best.len() - 1;
        let kept = (0..=last).filter(|index| *index == last || !is_dropped(*index));
        self.attempt(kept.map(|index| self.best[index].clone()).collect())
    }

    fn join_waits(&mut self) {
        let wait = |call: &Call| match self.model.is_elapse(call.operation) {
            true => call.arguments.first()?.as_integer().cloned(),
            false => None,
        };
        let mut joined = Vec::new();
        for run in self.best.chunk_by(|a, b| wait(a).is_some() && wait(b).is_some()) {
            let mut first = run[0].clone();
            if run.len() > 1 {
                first.arguments[0] = Value::Integer(run.iter().filter_map(wait).sum());
            }
            joined.push(first);
        }
        self.attempt(joined);
    }

    fn drop_idle_steps(&mut self) {
        let mut state = self.model.initial.clone();
        let mut is_idle = Vec::new();
        for call in &self.best {
            let Ok(step) = interpret::step(self.model, &state, call, Decomposition::None) else {
                break;
            };
            is_idle.push(step.state == state);
            state = step.state;
        }
        self.attempt_without(|index| is_idle.get(index) == Some(&true));
    }

    fn drop_stretches(&mut self) {
        let halves = std::iter::successors(Some(self.best.len() / 2), |width| Some(width / 2));
        let long = halves.take_while(|width| *width > SHORT_STRETCH);
        for width in long.chain((1..=SHORT_STRETCH).rev()) {
            let mut end = self.best.len() - 1;
            while end >= width && !self.judge.is_spent() {
                let has_shrunk = self.attempt_without(|index| (end - width..end).contains(&index));
                end -= if has_shrunk || width > SHORT_STRETCH { width } else { 1 };
                end = end.min(self.best.len() - 1);
            }
        }
    }

    fn drop_pairs(&mut self) {
        let count = self.best.len() - 1;
        if count > PAIRED_STEPS {
            return;
        }
        for first in 0..count {
            for second in first + 2..count {
                if self.attempt_without(|index| index == first || index == second) {
                    return;
                }
            }
        }
    }

    fn plainer_values(&mut self, changes_picks: bool) -> bool {
        let model = self.model;
        let numbers = &Default::default();
        let inputs = Inputs { model, numbers, rng: fastrand::Rng::with_seed(0), most_elements: 0 };
        let leaves = |call: &Call| match changes_picks {
            true => inputs.leaves(call),
            false => inputs.leaves(&call.without_picks(model)),
        };
        let mut has_gained = false;
        let (mut index, mut place) = (0, 0);
        while index < self.best.len() && !self.judge.is_spent() {
            let Some(leaf) = leaves(&self.best[index]).into_iter().nth(place) else {
                (index, place) = (index + 1, 0);
                continue;
            };
            // An argument that repeats a pick has to be what the system makes it.
            let follows_a_pick = !changes_picks
                && self.best[..index].iter().any(|call| call.picks(model).contains(&leaf.value));
            let options =
                if follows_a_pick { Vec::new() } else { plainer(model, &leaf.value, leaf.domain) };
            let taken = options.into_iter().find(|new| {
                let everywhere =
                    self.best.iter().map(|call| replaced(&inputs, call, leaves(call), &leaf, new));
                let everywhere = Vec::from_iter(everywhere);
                let mut alone = self.best.clone();
                alone[index] = inputs.with(&alone[index], &leaf, new.clone());
                self.attempt(everywhere) || self.attempt(alone)
            });
            // A judge may have put the old value back, and then there is nothing more to try here.
            let now = self.best.get(index).and_then(|call| leaves(call).into_iter().nth(place));
            if taken.is_some_and(|new| now.is_none_or(|now| now.value == new)) {
                has_gained = true;
            } else {
                place += 1;
            }
        }
        has_gained
    }
}

/// A key has to change wherever it stands. The last leaves go first, so that the others keep their places.
fn replaced(
    inputs: &Inputs<'_>,
    call: &Call,
    leaves: Vec<Leaf<'_>>,
    old: &Leaf<'_>,
    new: &Value,
) -> Call {
    let mut call = call.clone();
    for leaf in leaves.into_iter().rev() {
        if leaf.value == old.value && leaf.domain == old.domain {
            call = inputs.with(&call, &leaf, new.clone());
        }
    }
    call
}
