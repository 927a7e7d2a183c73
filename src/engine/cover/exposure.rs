//! Asks the oracle whether a test really rejects a mutant. What the system picked in earlier steps and
//! has not shown may explain answers that differ from the planned ones.

use rustc_hash::FxHashMap;

use crate::reach::catalogue::GoalId;
use crate::reach::trace::Stepper;
use mbtgen_core::budget::{Phase, WORK_PER_EFFORT};
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::options::Options;
use mbtgen_smt::oracle::{Judgement, Oracle};
use mbtgen_smt::term::Terms;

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
    /// Many mutants give the same answers.
    known: FxHashMap<Vec<(Call, Response)>, Exposure>,
}

impl<'a> Exposer<'a> {
    pub fn new(stepper: &'a Stepper<'a>, terms: &'a Terms, options: Options<'a>) -> Self {
        let allowance = options.budget.limit() / 100 * BUDGET_PERCENT / WORK_PER_EFFORT;
        let oracle = Oracle::new(stepper.plain, stepper.matcher.rules(), terms, options.solving());
        let oracle = oracle.only_rejecting(allowance, (options.budget, Phase::Opening));
        Self { stepper, oracle, known: FxHashMap::default() }
    }

    pub fn exposure(&mut self, mutant: GoalId, calls: &[Call]) -> Exposure {
        let Some(answers) = self.stepper.mutants_answers(mutant, calls) else {
            return Exposure::Rejected;
        };
        let oracle = &mut self.oracle;
        *self.known.entry(answers).or_insert_with_key(|answers| {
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
