//! Packs the sequences that meet single goals into few short tests.

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::reach::catalogue::{Aim, GoalId};
use super::reach::judge::Judged;
use super::reach::live::Live;
use super::reach::search::{Crowd, WORKERS};
use super::reach::trace::Stepper;
use super::reach::trim::Trimmer;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Name;

/// A test grows past this length only where that saves `SAVING` steps or more.
pub const READABLE: usize = 30;
const SAVING: usize = 8;
/// So many of a witness's last steps are tried as the next steps of a test, the fewest first.
const ENDINGS: [usize; 9] = [1, 2, 3, 4, 5, 6, 8, 11, 16];
/// The steps that are tried for each of those lengths, and the ways that are then compared.
const TRIED_STEPS: usize = 240;
const COMPARED: usize = 8;
/// So many tests are asked to take over the goals of another.
const HEIRS: usize = 24;
/// For each round of packing: how many steps of a test may need luck.
const RISKS: [usize; 4] = [0, 0, 1, 1];

/// A test, and the goals that it is there for. The first is the one that it was built around.
#[derive(Default)]
pub struct Plan {
    pub calls: Vec<Call>,
    pub goals: Vec<GoalId>,
    /// The collection that it fills and works on, if that is what it is there for.
    pub crowded: Option<Name>,
}

struct Packer<'a> {
    stepper: &'a Stepper<'a>,
    /// Those whose goals no test meets yet, the longest first.
    witnesses: Vec<(GoalId, Vec<Call>)>,
    lengths: FxHashMap<GoalId, usize>,
    /// For each worker: the goals of the witnesses, and no goals.
    unmet: Vec<Live>,
    idle: Vec<Live>,
    turn: usize,
}

/// Like `pack`, but a step that the system's picks may well leave without a path holds up only the
/// goals that have no other way, and such steps do not pile up in one test. `risks` gives their places.
pub fn pack_surely(
    stepper: &Stepper<'_>,
    mut witnesses: Vec<(GoalId, Vec<Call>)>,
    mut crowds: Vec<Crowd>,
    risks: impl Fn(&[Call]) -> Vec<usize> + Sync,
) -> Vec<Plan> {
    let (trimmer, mut plans) = (|| Trimmer::new(stepper), Vec::new());
    witnesses.par_iter_mut().for_each_init(trimmer, |trimmer, (goal, calls)| {
        if let Some(fewer) = trimmer.picks_first(calls, &[*goal]) {
            *calls = fewer;
        }
    });
    for allowed in RISKS {
        let mut packed = pack(stepper, witnesses.clone(), std::mem::take(&mut crowds));
        packed.par_iter_mut().for_each(|plan| {
            if let Some(&risk) = risks(&plan.calls).get(allowed) {
                plan.calls.truncate(risk);
                plan.goals = trimmer().met(&plan.calls, &plan.goals);
            }
        });
        packed.retain(|plan| {
            !plan.goals.is_empty() || plan.crowded.is_some() && !plan.calls.is_empty()
        });
        let met = FxHashSet::from_iter(packed.iter().flat_map(|plan| &plan.goals));
        witnesses.retain(|witness| !met.contains(&witness.0));
        plans.append(&mut packed);
    }
    let shrunk = witnesses
        .into_par_iter()
        .map_init(trimmer, |trimmer, (goal, calls)| (goal, trimmer.fewer_steps(calls, &[goal])));
    let mut alone: Vec<_> =
        shrunk.map(|(goal, calls)| Plan { calls, goals: vec![goal], crowded: None }).collect();
    drop_redundant(stepper, &mut alone);
    plans.append(&mut alone);
    plans
}

pub fn pack(
    stepper: &Stepper<'_>,
    mut witnesses: Vec<(GoalId, Vec<Call>)>,
    crowds: Vec<Crowd>,
) -> Vec<Plan> {
    let trimmer = || Trimmer::new(stepper);
    let crowded = crowds.into_iter().map(|Crowd { name, calls }| {
        let left = Vec::from_iter(witnesses.iter().map(|witness| witness.0));
        let goals = trimmer().met(&calls, &left);
        let met = FxHashSet::from_iter(&goals);
        witnesses.retain(|witness| !met.contains(&witness.0));
        Plan { calls, goals, crowded: Some(name) }
    });
    let crowded: Vec<_> = crowded.collect();
    let shrunk = witnesses
        .into_par_iter()
        .map_init(trimmer, |trimmer, (goal, calls)| (goal, trimmer.fewer_steps(calls, &[goal])));
    let witnesses: Vec<_> = shrunk.collect();
    let mut unmet = Live::none(stepper.catalogue);
    unmet.set(stepper.catalogue, &Vec::from_iter(witnesses.iter().map(|witness| witness.0)), true);
    let mut packer = Packer {
        stepper,
        lengths: witnesses.iter().map(|(goal, calls)| (*goal, calls.len())).collect(),
        witnesses,
        unmet: vec![unmet; WORKERS],
        idle: vec![Live::none(stepper.catalogue); WORKERS],
        turn: 0,
    };
    packer.witnesses.sort_by_key(|(goal, calls)| (std::cmp::Reverse(calls.len()), *goal));
    let mut plans = Vec::new();
    while !packer.witnesses.is_empty() {
        plans.extend(packer.next_test());
    }
    drop_redundant(stepper, &mut plans);
    plans.par_iter_mut().for_each_init(trimmer, |trimmer, plan| {
        let fewer = trimmer.fewer_steps(std::mem::take(&mut plan.calls), &plan.goals);
        plan.calls = trimmer.plainer_values(fewer, &plan.goals);
    });
    drop_redundant(stepper, &mut plans);
    plans.extend(crowded);
    plans
}

impl Packer<'_> {
    fn next_test(&mut self) -> Option<Plan> {
        let (first, mut calls) = self.witnesses.remove(0);
        let (mut plan, mut run) = (Plan::default(), Judged::new(self.stepper.start()));
        while let Some((next, met)) = self.stepper.extend(&run, &calls, &mut self.unmet[0]) {
            self.unmet.iter_mut().for_each(|unmet| unmet.set(self.stepper.catalogue, &met, false));
            self.witnesses.retain(|witness| self.unmet[0].has(witness.0));
            run = next;
            plan.calls.append(&mut calls);
            plan.goals.extend(met);
            let Some(more) = self.best_continuation(&run) else { break };
            calls = more;
        }
        plan.goals.sort_by_key(|goal| *goal != first);
        (!plan.goals.is_empty()).then_some(plan)
    }

    fn best_continuation(&mut self, run: &Judged) -> Option<Vec<Call>> {
        let (stepper, length) = (self.stepper, run.trace.length);
        self.turn += 1;
        let mut best: Option<(f64, &[Call])> = None;
        for count in ENDINGS {
            if best.is_some_and(|best| count > best.1.len() + 1) {
                break;
            }
            let is_worthwhile = |(goal, calls): &&(GoalId, Vec<Call>)| {
                let may_follow = match (&stepper.catalogue[*goal].aim, &run.trace.write) {
                    (Aim::Pair(first, _), Some(write)) if count == 1 => write.paths.contains(first),
                    _ => true,
                };
                may_follow
                    && count <= calls.len()
                    && (length + count <= READABLE || calls.len() >= count + SAVING)
            };
            let (earlier, later) = self
                .witnesses
                .split_at((self.turn * TRIED_STEPS / count) % self.witnesses.len().max(1));
            let all = || later.iter().chain(earlier).filter(is_worthwhile);
            let diverged: FxHashSet<_> = run.diverged().collect();
            let usable = all().filter(|witness| diverged.contains(&witness.0)).take(diverged.len());
            let usable = usable.chain(all().filter(|witness| !diverged.contains(&witness.0)));
            let usable: Vec<_> = usable.take(TRIED_STEPS / count).collect();
            let works = |only: &mut Live, (goal, calls): &(GoalId, Vec<Call>)| {
                only.set(stepper.catalogue, &[*goal], true);
                let met = stepper.extend(run, &calls[calls.len() - count..], only);
                only.set(stepper.catalogue, &[*goal], false);
                met.is_some_and(|(_, met)| !met.is_empty())
            };
            let shares =
                usable.par_chunks(usable.len().div_ceil(WORKERS).max(1)).zip(&mut self.idle);
            let working = shares.flat_map_iter(|(witnesses, only)| {
                witnesses.iter().copied().filter(|witness| works(only, witness)).take(COMPARED)
            });
            let mut working: Vec<_> = working.collect();
            working.sort_by_key(|witness| std::cmp::Reverse(witness.1.len()));
            let endings = IndexSet::<_, FxBuildHasher>::from_iter(
                working.iter().map(|(_, calls)| &calls[calls.len() - count..]),
            );
            let endings: Vec<_> = endings.into_iter().take(COMPARED).collect();
            let shares = endings.par_chunks(COMPARED / WORKERS).zip(&mut self.unmet);
            let outcomes = shares.flat_map_iter(|(endings, unmet)| {
                endings
                    .iter()
                    .filter_map(|ending| Some((*ending, stepper.extend(run, ending, unmet)?.1)))
            });
            for (ending, met) in outcomes.collect::<Vec<_>>() {
                let worth = self.worth(&met) / count as f64;
                best = best.filter(|best| best.0 >= worth).or(Some((worth, ending)));
            }
        }
        best.map(|best| best.1.to_vec())
    }

    /// A goal that takes many steps by itself saves the more by being met here.
    fn worth(&self, met: &[GoalId]) -> f64 {
        let lengths = met.iter().filter_map(|goal| self.lengths.get(goal));
        lengths.map(|length| (length * length) as f64).sum::<f64>().sqrt()
    }
}

/// Drops each test whose goals other tests meet too, and hands them those goals.
pub fn drop_redundant(stepper: &Stepper<'_>, plans: &mut Vec<Plan>) {
    let (new_judge, mut judge) = (|| Trimmer::new(stepper), Trimmer::new(stepper));
    let leading: Vec<_> = plans.iter().map(|plan| plan.goals[0]).collect();
    let also_met =
        plans.par_iter().map_init(new_judge, |judge, plan| judge.met(&plan.calls, &leading));
    let also_met: Vec<_> = also_met.collect();
    for index in 0..plans.len() {
        let is_other = |other: &usize| *other != index && !plans[*other].goals.is_empty();
        if !(0..plans.len()).filter(is_other).any(|other| also_met[other].contains(&leading[index]))
        {
            continue;
        }
        let (mut rest, mut handed) = (plans[index].goals.clone(), Vec::new());
        let mut others: Vec<_> = (0..plans.len()).filter(is_other).collect();
        others.sort_by_key(|other| !also_met[*other].contains(&leading[index]));
        for other in others.into_iter().take(HEIRS) {
            let met = if rest.is_empty() { break } else { judge.met(&plans[other].calls, &rest) };
            rest.retain(|goal| !met.contains(goal));
            handed.push((other, met));
        }
        if rest.is_empty() {
            plans[index].goals.clear();
            handed.into_iter().for_each(|(other, met)| plans[other].goals.extend(met));
        }
    }
    plans.retain(|plan| !plan.goals.is_empty());
}
