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
//! For a test of the suite, to "fail" is to meet its goals.

use std::hash::BuildHasher;

use dashu_ratio::RBig;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::budget::{Budget, Phase, Tally};
use crate::inputs::{Inputs, Leaf, fitted, plainer};
use crate::interpret::{self, Call};
use crate::model::{Decomposition, Model, State, Value};

/// Stretches up to this length may start anywhere, as a login with its logout does.
const SHORT_STRETCH: usize = 4;
/// All pairs of steps are tried only in a sequence of up to so many.
const PAIRED_STEPS: usize = 12;
/// A number is tried with so many small ones that no earlier argument has.
const DISTINCT_TRIES: usize = 2;
/// A positive number up to this is plain enough.
const PLAIN_NUMBER: u8 = 20;

pub trait Judge {
    /// If the calls still fail: those that were made, up to the one that fails.
    fn still_fails(&mut self, calls: Vec<Call>) -> Option<Vec<Call>>;

    /// Shrinking stops once this holds.
    fn is_spent(&self) -> bool {
        false
    }

    /// The steps that it has taken, if it spares some and books the others itself.
    fn booked_steps(&self) -> Option<usize> {
        None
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
    /// A long stretch that comes back to the state that it started in.
    DropLoops,
    DropStretches,
    /// A step and the one that undoes it may lie far apart.
    DropPairs,
    /// What a test sends becomes small and plain.
    PlainerArguments,
    /// So does what the system picks, where a model stands for it.
    PlainerInputs,
    /// Numbers become small and unlike each other, so that a swapped or ignored argument shows.
    DistinctNumbers,
}

struct Shrinker<'a> {
    model: &'a Model,
    judge: &'a mut dyn Judge,
    best: Vec<Call>,
    /// By their hashes. A collision only costs a candidate.
    tried: FxHashSet<u64>,
    /// Of the pass under way.
    tally: Tally,
}

impl Pass {
    pub const FEWER_STEPS: [Self; 3] = [Self::DropIdleSteps, Self::DropStretches, Self::DropPairs];

    fn name(self) -> &'static str {
        match self {
            Self::JoinWaits => "shrink: join waits",
            Self::DropIdleSteps => "shrink: drop idle steps",
            Self::DropLoops => "shrink: drop loops",
            Self::DistinctNumbers => "shrink: distinct numbers",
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
    let tried = FxHashSet::from_iter([FxBuildHasher.hash_one(&calls)]);
    let mut shrinker = Shrinker { model, judge, best: calls, tried, tally: Tally::default() };
    let mut has_gained = true;
    while has_gained && !shrinker.best.is_empty() {
        has_gained = false;
        for pass in passes.iter().copied() {
            if let Some(before) = shrinker.judge.booked_steps() {
                has_gained |= shrinker.run(pass);
                shrinker.tally.steps =
                    (shrinker.judge.booked_steps().unwrap_or(before) - before) as u64;
            } else {
                has_gained |= budget.timed(Phase::Shrinking, || shrinker.run(pass));
                budget.charge_steps(Phase::Shrinking, shrinker.tally.steps as usize, 0);
            }
            budget.tally(pass.name(), std::mem::take(&mut shrinker.tally));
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
            Pass::DropLoops => self.drop_loops(),
            Pass::DistinctNumbers => self.distinct_numbers(),
            Pass::DropStretches => self.drop_stretches(),
            Pass::DropPairs => self.drop_pairs(),
            Pass::PlainerArguments => return self.plainer_values(false),
            Pass::PlainerInputs => return self.plainer_values(true),
        }
        self.best.len() < length
    }

    /// Keeps the candidate if it still fails.
    fn attempt(&mut self, calls: Vec<Call>) -> bool {
        if self.judge.is_spent() || !self.tried.insert(FxBuildHasher.hash_one(&calls)) {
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
        let mut calls = Vec::from_iter(kept.map(|index| self.best[index].clone()));
        for (place, handles) in self.model.handles.iter().enumerate() {
            // The objects that are shown after a dropped one get lower numbers.
            let counts =
                Vec::from_iter(self.states().iter().map(|state| handles.count(self.model, state)));
            let dropped =
                counts.windows(2).take(last).enumerate().filter(|(index, _)| is_dropped(*index));
            let gone = Vec::from_iter(dropped.flat_map(|(_, around)| around[0] + 1..=around[1]));
            for call in calls.iter_mut().filter(|_| !gone.is_empty()) {
                for (parameter, value) in
                    self.model[call.operation].parameters.iter().zip(&mut call.arguments)
                {
                    *value = self.model.with_other_handles(
                        value,
                        &parameter.domain,
                        &mut |class, number| {
                            number
                                - gone
                                    .iter()
                                    .filter(|each| class == place && **each < number)
                                    .count()
                        },
                    );
                }
            }
        }
        self.attempt(calls)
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

    /// The state before each call, as far as the model takes them.
    fn states(&self) -> Vec<State> {
        let mut states = vec![self.model.initial.clone()];
        for (index, call) in self.best.iter().enumerate() {
            match interpret::step(self.model, &states[index], call, Decomposition::None) {
                Ok(step) => states.push(step.state),
                Err(_) => break,
            }
        }
        states
    }

    fn drop_idle_steps(&mut self) {
        let states = self.states();
        self.attempt_without(|index| {
            states.get(index + 1).is_some_and(|after| *after == states[index])
        });
    }

    fn drop_loops(&mut self) {
        if self.best.len() <= SHORT_STRETCH + 1 || self.judge.is_spent() {
            return;
        }
        let mut last_visits = FxHashMap::default();
        for (start, state) in self.states().into_iter().take(self.best.len()).enumerate().rev() {
            let end = *last_visits.entry(state).or_insert(start);
            if end - start > SHORT_STRETCH
                && self.attempt_without(|index| (start..end).contains(&index))
            {
                // The later steps have moved up.
                last_visits.clear();
            }
        }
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

    fn distinct_numbers(&mut self) {
        let model = self.model;
        let numbers = &Default::default();
        let inputs = Inputs { model, numbers, rng: fastrand::Rng::with_seed(0), most_elements: 0 };
        // What the system picks, and the arguments that repeat it, are no values of the test.
        let picks =
            FxHashSet::from_iter(self.best.iter().flat_map(|call| call.picks(model)).cloned());
        let mut used = FxHashSet::default();
        let (mut index, mut place) = (0, 0);
        while index < self.best.len() && !self.judge.is_spent() {
            let Some(leaf) = inputs.leaves(&self.best[index]).into_iter().nth(place) else {
                (index, place) = (index + 1, 0);
                continue;
            };
            let options = if picks.contains(&leaf.value) {
                Vec::new()
            } else {
                smaller_and_unused(&leaf, &used)
            };
            let taken = options.into_iter().find(|new| {
                let mut calls = self.best.clone();
                calls[index] = inputs.with(&calls[index], &leaf, new.clone());
                self.attempt(calls)
            });
            used.insert(taken.unwrap_or(leaf.value));
            place += 1;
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

fn smaller_and_unused(leaf: &Leaf<'_>, used: &FxHashSet<Value>) -> Vec<Value> {
    let Some(number) = leaf.value.as_rational() else { return Vec::new() };
    let is_fit = number > RBig::ZERO && !used.contains(&leaf.value);
    if is_fit && number <= PLAIN_NUMBER.into() {
        return Vec::new();
    }
    let small = (1..100u8).map(RBig::from).take_while(|small| !is_fit || *small < number);
    let unused =
        small.filter_map(|small| fitted(small, leaf.domain)).filter(|small| !used.contains(small));
    unused.take(DISTINCT_TRIES).collect()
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
