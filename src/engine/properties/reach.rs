//! The engine's own contract: an outcome for each goal, an account of the work, and no proof from a spent budget.

use crate::goals;
use crate::reach::{Cause, Outcome, Proof, Request, Strategy, reach};
use mbtgen_core::budget::{Budget, Phase};
use mbtgen_core::limits::with_deep_stack;
use mbtgen_core::matcher::Matcher;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::options::Options;
use mbtgen_testing::{OPTIONS, compile};

const COUNTER: &str = "system S { n : Integer = 0 }
    operation add { post: n += 2 }
    query sign : Integer = if n > 5 then 1 elsif n < 0 then -1 else 0 endif";

/// Those of the goals that `n > 5` is true, and that `n < 0` is.
fn outcomes(budget: &Budget) -> [Outcome; 2] {
    let (model, sources, _) = with_deep_stack(|| compile(COUNTER, ""));
    let options = Options { budget, ..OPTIONS };
    let matcher = Matcher::any_sequence(&model, &[GoalKind::Decisions], options);
    let problem = goals::problem(&model, &sources, matcher, options);
    let strategy = Strategy::Cover { trials: None, wants_crowds: false };
    let reached = reach(&problem, Request::new(strategy));
    ["n > 5", "n < 0"].map(|condition| {
        let catalogue = &problem.catalogue;
        let is_it = |what: &str| what.contains(condition) && what.contains("true");
        reached.outcome(catalogue.asked().find(|id| is_it(&catalogue[*id].what)).unwrap())
    })
}

#[test]
fn a_goal_gets_a_witness_or_a_proof_and_the_work_is_booked() {
    let budget = Budget::unlimited();
    let [above, below] = outcomes(&budget);
    assert!(matches!(above, Outcome::Witness(calls) if calls.len() >= 4));
    assert!(matches!(below, Outcome::Proof(Proof::Induction)));
    assert!(budget.usage(Phase::Search).steps > 0);
    assert!(budget.moves()["prove: induction"].wins > 0);
}

#[test]
fn a_spent_budget_proves_nothing() {
    let budget = Budget::of(1);
    let [_, below] = outcomes(&budget);
    assert!(matches!(below, Outcome::Unknown(obstacle) if obstacle.cause == Cause::BudgetIsSpent));
    assert_eq!(budget.usage(Phase::Induction).effort, 0);
}
