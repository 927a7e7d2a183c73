//! Judges given sequences against the goals, and asks the prover about what is known to be possible.
//!
//! In `cover` the prover hears only of the goals that the search has missed, which hides most false proofs.

use crate::cover::choice::choose;
use crate::fsm;
use crate::reach::catalogue::GoalId;
use crate::reach::{Problem, Request, Strategy, reach};
use mbtgen_core::budget::Phase;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Model;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::options::Options;
use mbtgen_core::source::{Sources, Span};

pub struct Audit {
    /// The goals that the walks meet.
    pub met: usize,
    /// What was proved impossible, though it happens.
    pub false_proofs: Vec<String>,
}

/// The words and the place of each goal that some test meets.
pub fn met_by(
    model: &Model,
    sources: &Sources,
    block: &Block,
    options: Options,
    tests: &[Vec<Call>],
) -> Vec<(String, Span)> {
    with_goals_met((model, sources, block), options, tests, |problem, met| {
        let goals = met.iter().map(|id| &problem.catalogue[*id]);
        goals.map(|goal| (goal.what.clone(), goal.span)).collect()
    })
}

/// Invariants are guessed from the first walk alone, so many of the guesses are wrong.
pub fn audit(
    subject: (&Model, &Sources, &Block),
    options: Options,
    walks: &[Vec<Call>],
    has_a_fault: bool,
) -> Audit {
    with_goals_met(subject, options, walks, |problem, met| {
        let settled = problem.catalogue.ids().filter(|id| !met.contains(id)).collect();
        let reached = reach(
            problem,
            Request { seeds: walks[..1].to_vec(), settled, ..Request::new(Strategy::Prove) },
        );
        let mut false_proofs = Vec::new();
        for id in met {
            if let Some(proof) = reached.proof(*id) {
                let goal = &problem.catalogue[*id];
                false_proofs.push(format!("{} at {:?}, by {proof:?}", goal.what, goal.span));
            }
        }
        if has_a_fault && reached.rule_out_faults().is_some() {
            false_proofs.push("a fault".to_owned());
        }
        Audit { met: met.len(), false_proofs }
    })
}

fn with_goals_met<T>(
    (model, sources, block): (&Model, &Sources, &Block),
    options: Options,
    tests: &[Vec<Call>],
    work: impl FnOnce(&Problem<'_>, &[GoalId]) -> T,
) -> T {
    fsm::with_problem(model, sources, block, options, |mut problem| {
        problem.matcher.allow_everything();
        let plans = choose(&problem.stepper(Phase::Packing), tests, false);
        work(&problem, &Vec::from_iter(plans.into_iter().flat_map(|(_, plan)| plan.goals)))
    })
}
