//! Packs the sequences that meet single goals into few short tests.
//!
//! Each witness is shrunk, `joining` strings their endings together, and then tests and steps that no
//! goal needs are dropped. Each of these spends only its share of the budget. With none left, each witness
//! is a test as it stands.

mod joining;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::reach::catalogue::GoalId;
use super::reach::search::WORKERS;
use super::reach::trace::Stepper;
use super::reach::trim::Trimmer;
use mbtgen_core::budget::{Phase, Share};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Name;
use mbtgen_smt::solver::KeptContext;
use mbtgen_suite::Opened;

/// A test grows past this length only where that saves many steps.
pub const READABLE: usize = 30;
/// So many tests are asked to take over the goals of another.
const HEIRS: usize = 24;
/// For each round of packing: how many steps of a test may need luck.
const RISKS: [usize; 4] = [0, 0, 1, 1];
/// A sequence has a loop if so many calls in a row repeat the operation of one that is at most so far back.
const LOOPED_CALLS: usize = 24;
const LONGEST_BODY: usize = 4;
/// Shrinking is not worth starting unless the sequence can be run so many times.
const LEAST_RUNS: u64 = 4;

/// A goal, and a sequence that meets it.
pub type Witness = (GoalId, Vec<Call>);

/// A test, and the goals that it is there for. The first is the one that it was built around.
#[derive(Default)]
pub struct Plan {
    pub calls: Vec<Call>,
    pub goals: Vec<GoalId>,
    /// What it does, in a few words, if it was built to a recipe.
    pub recipe: Option<Name>,
    /// The mutants among its goals that it is known to reject, whatever the system has picked.
    pub exposed: Vec<GoalId>,
    /// How its steps follow the system's picks, if that has been worked out.
    pub opened: Option<Vec<Option<Opened>>>,
    pub race: Option<mbtgen_suite::race::Race>,
}

/// Like `pack`, but a step that the system's picks may well leave without a path holds up only the
/// goals that have no other way, and such steps do not pile up in one test. `open` tells which they are,
/// and is given the work that it may spend on each step.
pub fn pack_surely(
    stepper: &Stepper<'_>,
    mut witnesses: Vec<Witness>,
    share: Share<'_>,
    open: impl Fn(&[Call], u64) -> Vec<Option<Opened>> + Sync,
) -> Vec<Plan> {
    let trimmer = trimmers(stepper, share.share(15), witnesses.len());
    witnesses.par_iter_mut().for_each_init(&trimmer, |trimmer, (goal, calls)| {
        if !has_loop(calls)
            && let Some(fewer) = trimmer.picks_first(calls, &[*goal])
        {
            *calls = fewer;
        }
    });
    let mut plans = Vec::new();
    let mut contexts = <[KeptContext; WORKERS]>::default();
    for allowed in RISKS {
        let mut packed = pack(stepper, witnesses.clone(), share.share(40));
        let steps = packed.iter().map(|plan| plan.calls.len() as u64).sum::<u64>();
        let per_step = share.share(60).left() / steps.max(1);
        let cut_at_risk = |plan: &mut Plan| {
            let opened = open(&plan.calls, per_step);
            let is_risky =
                |place: &usize| opened[*place].as_ref().is_some_and(|step| step.is_risky);
            match (0..opened.len()).filter(is_risky).nth(allowed) {
                Some(risk) => {
                    plan.calls.truncate(risk);
                    plan.goals = trimmer().met(&plan.calls, &plan.goals);
                }
                None => plan.opened = Some(opened),
            }
        };
        let size = packed.len().div_ceil(contexts.len()).max(1);
        packed.par_chunks_mut(size).zip(&mut contexts).for_each(|(plans, context)| {
            context.enter(|| plans.iter_mut().for_each(cut_at_risk));
        });
        packed.retain(|plan| !plan.goals.is_empty());
        let met = FxHashSet::from_iter(packed.iter().flat_map(|plan| &plan.goals));
        witnesses.retain(|witness| !met.contains(&witness.0));
        plans.append(&mut packed);
    }
    let alone = shrunk(stepper, witnesses, share.share(50)).into_iter();
    let alone = alone.map(|(goal, calls)| Plan { calls, goals: vec![goal], ..Plan::default() });
    let mut alone = Vec::from_iter(alone);
    drop_redundant(stepper, &mut alone, share);
    plans.append(&mut alone);
    plans
}

pub fn pack(stepper: &Stepper<'_>, mut witnesses: Vec<Witness>, share: Share<'_>) -> Vec<Plan> {
    // Loops come last, so that a short test meets each goal that it can.
    let mut looping = Vec::from_iter(witnesses.extract_if(.., |(_, calls)| has_loop(calls)));
    let for_short_ones = share.share(if looping.is_empty() { 100 } else { 40 });
    let witnesses = shrunk(stepper, witnesses, for_short_ones.share(25));
    let mut plans = joining::join(stepper, witnesses, for_short_ones.share(70));
    drop_redundant(stepper, &mut plans, for_short_ones.share(30));
    let trimmer = trimmers(stepper, for_short_ones.share(70), 2 * plans.len());
    if !for_short_ones.is_spent() {
        plans.par_iter_mut().for_each_init(&trimmer, |trimmer, plan| {
            let fewer = trimmer.fewer_steps(std::mem::take(&mut plan.calls), &plan.goals);
            plan.calls = trimmer.plainer_values(fewer, &plan.goals);
        });
    }
    drop_redundant(stepper, &mut plans, for_short_ones);
    for plan in &mut plans {
        plan.goals.extend(take_met(stepper, &plan.calls, &mut looping));
    }
    plans.extend(joining::join(stepper, looping, share));
    plans
}

/// Takes out the witnesses whose goals the calls meet, and gives those goals.
fn take_met(stepper: &Stepper<'_>, calls: &[Call], witnesses: &mut Vec<Witness>) -> Vec<GoalId> {
    if witnesses.is_empty() {
        return Vec::new();
    }
    let left = Vec::from_iter(witnesses.iter().map(|(goal, _)| *goal));
    let goals = Trimmer::new(stepper).met(calls, &left);
    let met = FxHashSet::from_iter(&goals);
    witnesses.retain(|(goal, _)| !met.contains(goal));
    goals
}

/// Such a sequence is as short as the limit that it climbs to allows, and plainer values would break the loop.
fn has_loop(calls: &[Call]) -> bool {
    (1..=LONGEST_BODY).any(|body| {
        let mut run = 0;
        calls.iter().zip(calls.iter().skip(body)).any(|(call, later)| {
            run = if call.operation == later.operation { run + 1 } else { 0 };
            run >= LOOPED_CALLS
        })
    })
}

/// Makes trimmers that divide the share among so many sequences.
fn trimmers<'a>(
    stepper: &'a Stepper<'a>,
    share: Share<'_>,
    sequences: usize,
) -> impl Fn() -> Trimmer<'a> + Sync + use<'a> {
    let most_work = share.left() / sequences.max(1) as u64;
    move || Trimmer::new(stepper).spending_at_most(most_work)
}

fn shrunk(stepper: &Stepper<'_>, witnesses: Vec<Witness>, share: Share<'_>) -> Vec<Witness> {
    let affordable_steps = share.left() / witnesses.len().max(1) as u64 / usual_step_work(stepper);
    let shrink = |trimmer: &mut Trimmer<'_>, (goal, calls): Witness| {
        let is_worth_it = calls.len() > 1 && LEAST_RUNS * calls.len() as u64 <= affordable_steps;
        (goal, if is_worth_it { trimmer.fewer_steps(calls, &[goal]) } else { calls })
    };
    let trimmer = trimmers(stepper, share, witnesses.len());
    witnesses.into_par_iter().map_init(trimmer, shrink).collect()
}

/// What a step of this model has cost so far, on average.
fn usual_step_work(stepper: &Stepper<'_>) -> u64 {
    let usages =
        [Phase::StateSpace, Phase::Search, stepper.phase].map(|phase| stepper.budget.usage(phase));
    let work = usages.iter().map(|usage| usage.work).sum::<u64>();
    let steps = usages.iter().map(|usage| usage.steps).sum::<u64>();
    (work / steps.max(1)).max(1)
}

/// Drops each test whose goals other tests meet too, and hands them those goals.
pub fn drop_redundant(stepper: &Stepper<'_>, plans: &mut Vec<Plan>, share: Share<'_>) {
    let steps = plans.iter().map(|plan| plan.calls.len() as u64).sum::<u64>();
    if LEAST_RUNS * steps * usual_step_work(stepper) > share.left() {
        return;
    }
    let (new_judge, mut judge) = (|| Trimmer::new(stepper), Trimmer::new(stepper));
    let leading = Vec::from_iter(plans.iter().map(|plan| plan.goals[0]));
    let also_met =
        plans.par_iter().map_init(new_judge, |judge, plan| judge.met(&plan.calls, &leading));
    let also_met: Vec<_> = also_met.collect();
    for index in 0..plans.len() {
        let is_other = |other: &usize| *other != index && !plans[*other].goals.is_empty();
        let meets_the_first = |other: &usize| also_met[*other].contains(&leading[index]);
        let mut others = Vec::from_iter((0..plans.len()).filter(is_other));
        if share.is_spent() || !others.iter().any(meets_the_first) {
            continue;
        }
        others.sort_by_key(|other| !meets_the_first(other));
        let (mut rest, mut handed) = (plans[index].goals.clone(), Vec::new());
        for other in others.into_iter().take(HEIRS) {
            if rest.is_empty() {
                break;
            }
            let met = judge.met(&plans[other].calls, &rest);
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
