//! Asks the oracle whether a test really rejects a mutant. What the system picked in earlier steps and
//! has not shown may explain answers that differ from the planned ones.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::pack::Plan;
use crate::reach::Reached;
use crate::reach::catalogue::GoalId;
use crate::reach::trace::Stepper;
use crate::reach::trim::Trimmer;
use mbtgen_core::budget::{Phase, WORK_PER_EFFORT};
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::options::Options;
use mbtgen_smt::oracle::{Judgement, Oracle};
use mbtgen_smt::term::Terms;
use mbtgen_walk::waits::Waits;

/// The percentage of the budget that it may spend.
const BUDGET_PERCENT: u64 = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exposure {
    Rejected,
    Explained,
    Unknown,
}

pub struct Exposer<'a> {
    stepper: &'a Stepper<'a>,
    oracle: Oracle<'a>,
    waits: Option<Waits<'a>>,
    /// Many mutants give the same answers.
    known: FxHashMap<Vec<(Call, Response)>, Exposure>,
}

/// Whether a mutant's answer can differ from the planned one, and yet be allowed.
pub fn is_needed(stepper: &Stepper<'_>) -> bool {
    stepper.plain.has_picks() || stepper.plain.acts_alone(stepper.matcher.rules())
}

/// A long test may leave the system so many picks that one of them explains a mutant's answer. Such a
/// mutant gets a test of its own, if its shortest witness rejects it. The tests before `first` are left alone.
pub fn expose_mutants(
    stepper: &Stepper<'_>,
    reached: &Reached<'_>,
    plans: &mut Vec<Plan>,
    first: usize,
) {
    let terms = Terms::default();
    let mut exposer = Exposer::new(stepper, &terms, reached.options());
    let mut trimmer = Trimmer::new(stepper);
    let witnesses = FxHashMap::from_iter(reached.witnesses());
    let mut own_tests = IndexMap::<Vec<Call>, Vec<GoalId>>::new();
    for plan in &mut plans[first..] {
        let is_mutant = |goal: &GoalId| stepper.catalogue[*goal].mutant().is_some();
        for goal in Vec::from_iter(plan.goals.iter().copied().filter(is_mutant)) {
            if exposer.exposure(goal, &plan.calls) == Exposure::Rejected {
                plan.exposed.push(goal);
                continue;
            }
            let Some(witness) = witnesses.get(&goal).filter(|_| !stepper.budget.is_spent()) else {
                continue;
            };
            let calls = trimmer.fewer_steps(witness.clone(), &[goal]);
            if calls != plan.calls && exposer.exposure(goal, &calls) == Exposure::Rejected {
                plan.goals.retain(|other| *other != goal);
                own_tests.entry(calls).or_default().push(goal);
            }
        }
    }
    for (calls, goals) in own_tests {
        plans.push(Plan { calls, exposed: goals.clone(), goals, ..Plan::default() });
    }
}

impl<'a> Exposer<'a> {
    pub fn new(stepper: &'a Stepper<'a>, terms: &'a Terms, options: Options<'a>) -> Self {
        let allowance = options.budget.limit() / 100 * BUDGET_PERCENT / WORK_PER_EFFORT;
        let oracle = Oracle::new(stepper.plain, stepper.matcher.rules(), terms, options.solving());
        let oracle = oracle.only_rejecting(allowance, (options.budget, Phase::Opening));
        Self {
            stepper,
            oracle,
            waits: Waits::new(stepper.plain, stepper.matcher.block()),
            known: FxHashMap::default(),
        }
    }

    pub fn exposure(&mut self, mutant: GoalId, calls: &[Call]) -> Exposure {
        let moved = self.waits.as_ref().map(|waits| waits.moved(calls, true));
        let calls = moved.as_deref().unwrap_or(calls);
        let Some(answers) = self.stepper.mutants_answers(mutant, calls) else {
            return Exposure::Rejected;
        };
        let oracle = &mut self.oracle;
        let (model, rules) = (self.stepper.plain, self.stepper.matcher.rules());
        *self.known.entry(answers).or_insert_with_key(|answers| {
            if let Some(first) = calls.first().filter(|_| model.acts_alone(rules)) {
                return super::live::exposure((model, rules), first, answers);
            }
            oracle.reset();
            for (call, seen) in answers {
                match oracle.judge(call.clone(), Some(seen)) {
                    Judgement::Allowed(_) => {}
                    Judgement::Wrong(_) => return Exposure::Rejected,
                    Judgement::Unknown(_) | Judgement::Faulty(_) => return Exposure::Unknown,
                }
            }
            Exposure::Explained
        })
    }
}
