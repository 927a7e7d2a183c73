//! Chooses among given tests by greedy set cover: again and again the one that meets the most
//! goals that are left, for its length.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::pack::{self, Plan};
use crate::reach::catalogue::GoalId;
use crate::reach::in_parallel;
use crate::reach::trace::Stepper;
use crate::reach::trim::Trimmer;
use mbtgen_core::interpret::Call;

const BATCH: usize = 64;
/// In a large pool, a goal that so many tests meet need not be judged on all the others too.
const ENOUGH_TESTS: usize = 256;

/// The places of the chosen tests, in order, each with the goals that it is there for.
pub fn choose(stepper: &Stepper<'_>, tests: &[Vec<Call>], keeps_all: bool) -> Vec<(usize, Plan)> {
    if keeps_all {
        let goals = Vec::from_iter(stepper.catalogue.asked());
        let plan = |calls: &Vec<Call>| Plan {
            calls: calls.clone(),
            goals: goals.clone(),
            ..Plan::default()
        };
        return tests.iter().map(plan).enumerate().collect();
    }
    let plans = stepper.budget.timed(stepper.phase, || in_parallel(|| greedily(stepper, tests)));
    let mut chosen = Vec::new();
    for plan in plans {
        if let Some(place) = tests.iter().position(|calls| *calls == plan.calls) {
            chosen.push((place, plan));
        }
    }
    chosen.sort_by_key(|(place, _)| *place);
    chosen
}

fn greedily(stepper: &Stepper<'_>, tests: &[Vec<Call>]) -> Vec<Plan> {
    let mut met = goals_met(stepper, tests);
    let mut chosen = Vec::new();
    loop {
        let worth = |place: &usize| {
            let count = met[*place].len();
            (count * 1_000 / (tests[*place].len() + 1), count, Reverse(*place))
        };
        let Some(best) = (0..tests.len()).max_by_key(worth) else { break };
        let goals = std::mem::take(&mut met[best]);
        if goals.is_empty() {
            break;
        }
        let taken = FxHashSet::from_iter(&goals);
        for others in &mut met {
            others.retain(|goal| !taken.contains(goal));
        }
        chosen.push(Plan { calls: tests[best].clone(), goals, ..Plan::default() });
    }
    pack::drop_redundant(stepper, &mut chosen, stepper.budget.share(20));
    chosen
}

fn goals_met(stepper: &Stepper<'_>, tests: &[Vec<Call>]) -> Vec<Vec<GoalId>> {
    let mut left = Vec::from_iter(stepper.catalogue.asked());
    let mut counts = vec![0; stepper.catalogue.goals.len()];
    let mut met = Vec::new();
    for batch in tests.chunks(BATCH) {
        let first = met.len();
        let judged = batch
            .par_iter()
            .map_init(|| Trimmer::new(stepper), |judge, calls| judge.met(calls, &left));
        met.par_extend(judged);
        for goal in met[first..].iter().flatten() {
            counts[goal.0] += 1;
        }
        left.retain(|goal| counts[goal.0] < ENOUGH_TESTS);
    }
    met
}
