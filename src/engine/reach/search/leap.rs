//! Reaches a distant limit by a loop.
//!
//! A cache of 1,000 entries is full only after `put(1, 7) ; put(2, 7) ; … ; put(1000, 7)`. The other moves
//! would creep there, and leave a test that nobody can read. This one takes the last steps of a near miss
//! for the body of a loop, lets some of their arguments count up, and tries a few rounds. If the goal comes
//! nearer at a steady pace, the loop runs on until it is met.

use std::sync::Arc;

use super::Search;
use super::knowledge::CorpusEntry;
use super::moves::Move;
use super::worker::Worker;
use crate::reach::catalogue::GoalId;
use crate::reach::trace::{Attempt, Trace};
use mbtgen_core::inputs::{Inputs, fitted};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Domain, Value};

/// A nearer goal is left to the other moves.
const LEAST_DISTANCE: f64 = 3.0;
const LONGEST_BODY: usize = 4;
/// So many loops are tried for a goal, each for so many rounds.
const TRIALS: usize = 16;
const TRIAL_ROUNDS: usize = 4;
/// So many last rounds are measured for all goals, and the loop ends after so many that come no nearer.
const LAST_ROUNDS: usize = 3;

#[derive(Clone)]
struct Loop {
    start: Arc<Trace>,
    body: Vec<Call>,
    /// It measures the distance, unless the body does.
    last_call: Call,
    /// The arguments with these values count up.
    counters: Vec<Value>,
}

impl Search<'_> {
    /// Says whether any goal has been met.
    pub fn leap(&mut self) -> bool {
        let mut goals = self.unmet();
        let open = goals.len();
        goals.retain(|goal| is_far(self.knowledge.distance(*goal)));
        // The way to a near limit is often the start of the way to a far one.
        goals.sort_by(|a, b| self.knowledge.distance(*a).total_cmp(&self.knowledge.distance(*b)));
        self.in_workers(&[()], |worker, ()| {
            for goal in goals.iter().copied() {
                worker.aim_at(Some(goal));
                let (steps, distance) = (worker.steps, worker.knowledge.distance(goal));
                if !worker.is_done() && is_far(distance) {
                    worker.leap(goal);
                    let is_met = !worker.knowledge.live.has(goal);
                    worker.count(
                        Move::Leap,
                        steps,
                        is_met || worker.knowledge.distance(goal) < distance / 2.0,
                    );
                }
            }
        });
        self.unmet().len() < open
    }
}

fn is_far(distance: f64) -> bool {
    (LEAST_DISTANCE..1e15).contains(&distance)
}

impl Worker<'_> {
    fn leap(&mut self, goal: GoalId) {
        let mut best: Option<(f64, Loop)> = None;
        for trial in 0..TRIALS {
            let corpus = &self.knowledge.progress[goal.0].corpus;
            let entry = corpus[self.inputs.mostly_low(corpus.len())].clone();
            let Some(candidate) = self.loop_of(&entry, trial) else { continue };
            let Some(length) = self.foreseen_length(goal, &candidate) else { continue };
            // A loop from the very start is the plainest, and is worth a few more steps.
            let cost = length + 2.0 * (candidate.start.length - candidate.start.looped) as f64;
            if length > self.stepper.matcher.most_steps as f64 {
                self.is_at_length_limit = true;
            } else if best.as_ref().is_none_or(|(least, _)| cost < *least) {
                best = Some((cost, candidate));
            }
        }
        if let Some((_, best)) = best {
            self.run_loop(goal, &best);
        }
    }

    fn loop_of(&mut self, entry: &CorpusEntry, trial: usize) -> Option<Loop> {
        let (before, last_call) = entry.trace.last.as_ref()?;
        let writes = entry.trace.backwards().filter(|step| step.has_changed_state);
        let size =
            if trial.is_multiple_of(2) { 1 } else { 1 + self.inputs.mostly_low(LONGEST_BODY) };
        let mut steps =
            Vec::from_iter(writes.skip(self.inputs.mostly_low(3) * (trial / 8)).take(size));
        steps.reverse();
        let body = Vec::from_iter(steps.iter().filter_map(|step| step.call().cloned()));
        let start = match trial % 4 {
            _ if entry.trace.looped > 0 => before.clone(),
            0 | 1 => self.stepper.start(),
            2 => steps.first()?.parent()?.clone(),
            _ => before.clone(),
        };
        let leaves = body.iter().flat_map(|call| self.inputs.leaves(call));
        let mut counters = Vec::from_iter(leaves.map(|leaf| leaf.value));
        counters.retain(|value| matches!(value, Value::Integer(_) | Value::String(_)));
        match self.inputs.below(3) {
            0 => counters.clear(),
            1 => counters = Vec::from_iter(self.inputs.pick(&counters).cloned()),
            _ => {}
        }
        Some(Loop { start, body, last_call: last_call.clone(), counters })
            .filter(|candidate| !candidate.body.is_empty())
    }

    /// The steps of the whole sequence, if the goal keeps the pace at which it comes nearer.
    fn foreseen_length(&mut self, goal: GoalId, candidate: &Loop) -> Option<f64> {
        let mut trace = candidate.start.clone();
        let mut distances = Vec::new();
        for round in 0..TRIAL_ROUNDS {
            let distance;
            (trace, distance) = self.quiet_round(goal, candidate, &trace, round)?;
            distances.push(distance);
        }
        let [.., a, b, c] = distances[..] else { return None };
        let is_steady = a.is_finite() && a > b && b > c && a - b <= 1.01 * (b - c);
        is_steady.then(|| trace.length as f64 + c / (b - c) * candidate.body.len() as f64)
    }

    fn run_loop(&mut self, goal: GoalId, chosen: &Loop) -> Option<()> {
        let mut trace = chosen.start.clone();
        let (mut nearest, mut idle_rounds) = (f64::INFINITY, 0);
        let mut recent = std::collections::VecDeque::new();
        for round in 0.. {
            recent.push_back((trace.clone(), round));
            if recent.len() > 2 * LAST_ROUNDS {
                recent.pop_front();
            }
            let Some((next, distance)) = self.quiet_round(goal, chosen, &trace, round) else {
                break;
            };
            trace = next;
            idle_rounds = if distance < nearest { 0 } else { idle_rounds + 1 };
            nearest = nearest.min(distance);
            if distance == 0.0 || idle_rounds >= LAST_ROUNDS || self.is_done() {
                break;
            }
        }
        // What lies just past the limit is wanted too.
        let (mut trace, first) = recent.pop_front()?;
        for round in first..=first + recent.len() + LAST_ROUNDS {
            self.aim_at(None);
            let calls = Vec::from_iter(
                chosen.body.iter().map(|call| chosen.counted(&self.inputs, call, round)),
            );
            let last_call = chosen.counted(&self.inputs, &chosen.last_call, round + 1);
            for call in &calls {
                trace = self.take(&trace, call)?;
            }
            self.take(&trace, &last_call);
        }
        Some(())
    }

    /// One round that is measured for the goal alone, and from which nothing is learnt.
    fn quiet_round(
        &mut self,
        goal: GoalId,
        chosen: &Loop,
        from: &Arc<Trace>,
        round: usize,
    ) -> Option<(Arc<Trace>, f64)> {
        let (mut trace, mut distance) = (from.clone(), f64::INFINITY);
        for call in &chosen.body {
            let call = chosen.counted(&self.inputs, call, round);
            self.steps += 1;
            let mut taken = match self.stepper.step(&trace, &call, &self.only_target, None) {
                Attempt::Taken(taken) if taken.trace.position.is_some() => taken,
                Attempt::Taken(_) | Attempt::Unfit => return None,
                Attempt::Faulty => {
                    self.take(&trace, &call);
                    return None;
                }
            };
            distance = distance.min(taken.distance_of(goal).unwrap_or(f64::INFINITY));
            taken.trace.looped += 1;
            trace = taken.trace.into();
        }
        if distance.is_infinite() {
            let call = chosen.counted(&self.inputs, &chosen.last_call, round + 1);
            if let Attempt::Taken(taken) = self.stepper.step(&trace, &call, &self.only_target, None)
            {
                distance = taken.distance_of(goal).unwrap_or(f64::INFINITY);
            }
        }
        Some((trace, distance))
    }
}

impl Loop {
    /// The call as it is in this round, counted from 0.
    fn counted(&self, inputs: &Inputs<'_>, call: &Call, round: usize) -> Call {
        let mut counted = call.clone();
        if self.counters.is_empty() {
            return counted;
        }
        for leaf in inputs.leaves(call).iter().filter(|leaf| self.counters.contains(&leaf.value)) {
            if let Some(value) = counted_up(&leaf.value, leaf.domain, round) {
                counted = inputs.with(&counted, leaf, value);
            }
        }
        counted
    }
}

/// A string counts in its last number, or else gets one.
fn counted_up(value: &Value, domain: &Domain, by: usize) -> Option<Value> {
    let Some(text) = value.as_str() else {
        return fitted((value.as_integer()? + by).into(), domain);
    };
    let end = text.rfind(|c: char| c.is_ascii_digit()).map_or(text.len(), |last| last + 1);
    let stem = text[..end].trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = &text[stem.len()..end];
    let number = digits.parse::<usize>().unwrap_or(1).checked_add(by)?;
    Some(Value::string(format!("{stem}{number:0width$}{}", &text[end..], width = digits.len())))
}
