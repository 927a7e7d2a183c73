//! The goals that are still sought, and so the probes that a step has to evaluate.

use std::sync::Arc;

use super::catalogue::{Catalogue, GoalId, Use};
use mbtgen_core::interpret::Demand;
use mbtgen_core::model::OperationId;

#[derive(Clone)]
pub struct Live {
    goals: Vec<bool>,
    /// By probe: how many goals need it.
    counts: Vec<u32>,
    /// The same for the probes in defs, by operation, so that one's goals do not slow another's steps.
    counts_in_defs: Vec<Arc<Vec<u32>>>,
}

impl Live {
    /// Every step is still watched for rounding errors.
    pub fn none(catalogue: &Catalogue) -> Self {
        let mut counts = vec![0; catalogue.uses.len()];
        for (purpose, needs) in catalogue.uses.iter().zip(&catalogue.needs) {
            if matches!(purpose, Use::Real | Use::Clearance) {
                needs.iter().for_each(|probe| counts[probe.0] += 1);
            }
        }
        let in_defs = Arc::new(counts.split_off(catalogue.first_probe_in_defs));
        let counts_in_defs = vec![in_defs; catalogue.operations.len()];
        Self { goals: vec![false; catalogue.goals.len()], counts, counts_in_defs }
    }

    pub fn has(&self, goal: GoalId) -> bool {
        self.goals[goal.0]
    }

    pub fn set(&mut self, catalogue: &Catalogue, goals: &[GoalId], is_live: bool) {
        let change = |count: &mut u32| *count = if is_live { *count + 1 } else { *count - 1 };
        for id in goals {
            let (goal, was_live) =
                (&catalogue[*id], std::mem::replace(&mut self.goals[id.0], is_live));
            match catalogue.switches(goal.probe().filter(|_| was_live != is_live)) {
                needs @ [probe, ..] if probe.0 >= self.counts.len() => {
                    for operation in &goal.operations {
                        let counts = Arc::make_mut(&mut self.counts_in_defs[operation.0]);
                        needs
                            .iter()
                            .for_each(|probe| change(&mut counts[probe.0 - self.counts.len()]));
                    }
                }
                needs => needs.iter().for_each(|probe| change(&mut self.counts[probe.0])),
            }
        }
    }

    pub fn demand(&self, operation: OperationId) -> Demand<'_> {
        Demand(&self.counts, &self.counts_in_defs[operation.0])
    }
}
