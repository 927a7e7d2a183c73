//! Makes a test shorter and its values plainer, while it still meets its goals.

use rustc_hash::FxHashSet;

use super::catalogue::GoalId;
use super::judge::Judged;
use super::live::Live;
use super::trace::Stepper;
use mbtgen_core::inputs::{Inputs, Leaf, fitted};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Value;

/// Shrinking one test stops after so many steps, since its cost grows with the square of the length.
const MOST_STEPS: usize = 5_000;
const PLAINER_TRIES: usize = 2;
const SUSPECTS: usize = 3;

pub struct Trimmer<'a> {
    stepper: &'a Stepper<'a>,
    live: Live,
    steps: usize,
}

/// The run before a call of a test, with the goals that it has still to meet, in order.
type Station = (Judged, Vec<GoalId>);

impl<'a> Trimmer<'a> {
    pub fn new(stepper: &'a Stepper<'a>) -> Self {
        Self { stepper, live: Live::none(stepper.catalogue), steps: 0 }
    }

    pub fn met(&mut self, calls: &[Call], goals: &[GoalId]) -> Vec<GoalId> {
        self.met_from(&Judged::new(self.stepper.start()), calls, goals).unwrap_or_default()
    }

    fn met_from(&mut self, run: &Judged, calls: &[Call], goals: &[GoalId]) -> Option<Vec<GoalId>> {
        self.steps += calls.len();
        self.live.set(self.stepper.catalogue, goals, true);
        let met = self.stepper.extend(run, calls, &mut self.live);
        self.live.set(self.stepper.catalogue, goals, false);
        met.map(|met| met.1)
    }

    /// Whether the calls, from the first station on, still meet its goals. The first `changed`
    /// stations have lost their call. From there, no goal may be met later than it was.
    fn still_works(&mut self, stations: &[Station], changed: usize, calls: &[Call]) -> bool {
        let [(run, goals), (_, later)] = [&stations[0], &stations[changed]];
        let lost: Vec<_> =
            goals.iter().copied().filter(|goal| later.binary_search(goal).is_err()).collect();
        // Judging few goals is cheap, and most changes fail on those that their own steps met.
        let suspects = &lost[..lost.len().min(SUSPECTS)];
        if self.steps >= MOST_STEPS
            || !suspects.is_empty()
                && goals.len() > SUSPECTS
                && self.met_from(run, calls, suspects).is_none_or(|met| met.len() < suspects.len())
        {
            return false;
        }
        self.live.set(self.stepper.catalogue, goals, true);
        let (mut met, shift) = (Vec::new(), stations.len() - calls.len());
        let end = calls.iter().enumerate().try_fold(run.clone(), |run, (index, call)| {
            self.steps += 1;
            let run = self.stepper.advance(&run, call, &mut self.live, &mut met)?;
            let (were_left, are_left) =
                (&stations[index + shift - 1].1, &stations[index + shift].1);
            let is_late = |goal: &GoalId| {
                self.live.has(*goal)
                    && are_left.binary_search(goal).is_err()
                    && lost.binary_search(goal).is_err()
            };
            (!were_left.iter().any(is_late)).then_some(run)
        });
        let is_whole =
            goals.iter().all(|goal| !self.live.has(*goal) || *goal == self.stepper.catalogue.end);
        self.live.set(self.stepper.catalogue, goals, false);
        is_whole && end.is_some_and(|run| run.trace.may_end())
    }

    fn after(&mut self, (run, goals): &Station, call: &Call) -> Option<Station> {
        self.live.set(self.stepper.catalogue, goals, true);
        let run = self.stepper.advance(run, call, &mut self.live, &mut Vec::new());
        let left: Vec<_> = goals.iter().copied().filter(|goal| self.live.has(*goal)).collect();
        self.live.set(self.stepper.catalogue, &left, false);
        Some((run?, left))
    }

    fn stations(&mut self, calls: &[Call], goals: &[GoalId]) -> Vec<Station> {
        let mut stations = vec![(Judged::new(self.stepper.start()), goals.to_vec())];
        stations[0].1.sort_unstable();
        self.renew(&mut stations, 0, calls);
        stations
    }

    /// Works out the stations after this one.
    fn renew(&mut self, stations: &mut Vec<Station>, start: usize, calls: &[Call]) {
        stations.truncate(start + 1);
        for call in &calls[start..] {
            let Some(next) = stations.last().and_then(|last| self.after(last, call)) else { break };
            stations.push(next);
        }
    }

    /// Each goal with the index of the step that meets it.
    pub fn steps_that_meet(&mut self, calls: &[Call], goals: &[GoalId]) -> Vec<(GoalId, usize)> {
        let stations = self.stations(calls, goals);
        let step = |goal: &GoalId| {
            stations.iter().take(calls.len()).rposition(|station| station.1.contains(goal))
        };
        goals.iter().filter_map(|goal| Some((*goal, step(goal)?))).collect()
    }

    /// Lets a call with picks take the place of an earlier one of its operation. No test can make the
    /// system pick what was sent before, as `request ; enter(7) ; request` needs if it is to pick 7.
    /// But in `request ; enter(7)`, the argument can follow the pick. There is none if no call moves.
    pub fn picks_first(&mut self, calls: &[Call], goals: &[GoalId]) -> Option<Vec<Call>> {
        let mut calls = self.fewer_steps(calls.to_vec(), goals);
        let length = calls.len();
        for later in (1..calls.len()).rev() {
            let operation = calls[later].operation;
            if self.stepper.plain[operation].picks.is_empty() || self.steps >= MOST_STEPS {
                continue;
            }
            let earlier = calls[..later].iter().rposition(|call| call.operation == operation);
            let Some(earlier) = earlier else { continue };
            let mut fewer = calls.clone();
            fewer[earlier] = fewer.remove(later);
            if self.met(&fewer, goals).len() == goals.len() {
                calls = fewer;
            }
        }
        (calls.len() < length).then_some(calls)
    }

    pub fn fewer_steps(&mut self, mut calls: Vec<Call>, goals: &[GoalId]) -> Vec<Call> {
        self.steps = 0;
        loop {
            let (before, mut stations) = (calls.len(), self.stations(&calls, goals));
            if stations.len() <= calls.len() {
                return calls;
            }
            if let Some(end) =
                stations.iter().position(|(run, left)| left.is_empty() && run.trace.may_end())
            {
                calls.truncate(end);
                stations.truncate(end + 1);
            }
            // Going backwards, the stations before a cut stay as they are.
            for start in (0..calls.len()).rev() {
                let state = &stations[start].0.trace.state;
                let returns =
                    stations[start + 1..].iter().rposition(|later| later.0.trace.state == *state);
                let widths = [calls.len() / 4, returns.map_or(0, |at| at + 1), 1, 2, 3];
                let mut tried = FxHashSet::from_iter([0]);
                for width in widths.into_iter().filter(|width| tried.insert(*width)) {
                    let is_coarse = width > 3 && Some(width - 1) != returns && start % width != 0;
                    if !is_coarse
                        && start + width <= calls.len()
                        && self.still_works(&stations[start..], width, &calls[start + width..])
                    {
                        calls.drain(start..start + width);
                        self.renew(&mut stations, start, &calls);
                        break;
                    }
                }
            }
            // Another round seldom gains much after one that gained little.
            if calls.len() * 4 >= before * 3 || calls.len() <= 2 {
                return calls;
            }
        }
    }

    /// Numbers become small and distinct where they can, so that a swapped or ignored argument shows.
    pub fn plainer_values(&mut self, mut calls: Vec<Call>, goals: &[GoalId]) -> Vec<Call> {
        let inputs = Inputs {
            model: self.stepper.plain,
            numbers: &self.stepper.catalogue.numbers,
            rng: fastrand::Rng::with_seed(0),
            most_elements: 0,
        };
        let (mut stations, mut used) = (self.stations(&calls, goals), FxHashSet::default());
        self.steps = 0;
        if stations.len() <= calls.len() {
            return calls;
        }
        // What the system picks, and the arguments that repeat it, are no values of the test.
        let model = self.stepper.plain;
        let picks = calls.iter().flat_map(|call| call.picks(model));
        let picks: FxHashSet<_> = picks.cloned().collect();
        for index in 0..calls.len() {
            for place in 0.. {
                let Some(leaf) = inputs.leaves(&calls[index]).into_iter().nth(place) else { break };
                let mut value = leaf.value.clone();
                for plainer in
                    plainer_than(&leaf, &used).into_iter().filter(|_| !picks.contains(&leaf.value))
                {
                    let changed = inputs.with(&calls[index], &leaf, plainer.clone());
                    let old = std::mem::replace(&mut calls[index], changed);
                    if self.still_works(&stations[index..], 0, &calls[index..]) {
                        self.renew(&mut stations, index, &calls);
                        value = plainer;
                        break;
                    }
                    calls[index] = old;
                }
                used.insert(value);
            }
        }
        calls
    }
}

fn plainer_than(leaf: &Leaf<'_>, used: &FxHashSet<Value>) -> Vec<Value> {
    let Some(number) = leaf.value.as_rational() else { return Vec::new() };
    let is_plain = number > dashu_ratio::RBig::ZERO && !used.contains(&leaf.value);
    let unused = (1..100u8)
        .filter_map(|small| fitted(small.into(), leaf.domain))
        .filter(|small| !used.contains(small));
    unused
        .take_while(|small| {
            !is_plain
                || small.compare(&leaf.value).is_some_and(|order| order.is_lt())
                    && number > 20.into()
        })
        .take(PLAINER_TRIES)
        .collect()
}
