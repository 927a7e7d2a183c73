//! What the engine has found out about each goal.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::catalogue::{Aim, Goal, GoalId};
use super::graph::Graph;
use super::proof::Proof;
use super::schedule::Seeker;
use super::search::Crowd;
use super::trace::Trace;
use mbtgen_core::budget::WORK_PER_EFFORT;
use mbtgen_core::diagnostic::{counted, grouped};
use mbtgen_core::interpret::Call;
use mbtgen_core::options::Options;
use mbtgen_core::source::Span;

/// Each worker may spend this part of the budget on the reasons for proofs.
const REASONS_PER_BUDGET: u64 = 20;

pub struct Reached<'a> {
    pub(super) seeker: Seeker<'a>,
    /// It is empty unless the states were visited.
    pub graph: Graph,
    pub crowds: Vec<Crowd>,
}

pub enum Outcome {
    /// The last of these calls meets the goal.
    Witness(Vec<Call>),
    Proof(Proof),
    Unknown(Obstacle),
}

/// Why a goal has neither a witness nor a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub cause: Cause,
    /// Not every sequence was allowed.
    is_in_a_pattern: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    BudgetIsSpent,
    /// Only given sequences were judged.
    NotSought,
    TooLong {
        most_steps: usize,
        is_by_regularity: bool,
    },
    NeverCameNear,
    RoundingBorders {
        steps: usize,
    },
    CameNoNearer {
        steps: usize,
    },
}

impl Reached<'_> {
    pub fn outcome(&self, goal: GoalId) -> Outcome {
        if let Some(calls) = self.searched_witness(goal).or_else(|| self.graph.witness(goal)) {
            return Outcome::Witness(calls);
        }
        match self.proof(goal) {
            Some(proof) => Outcome::Proof(proof),
            None => Outcome::Unknown(self.obstacle(goal)),
        }
    }

    pub fn proof(&self, goal: GoalId) -> Option<Proof> {
        self.seeker.proofs.get(&goal).copied()
    }

    /// What the search has found for the goals that were asked for. There is nothing after a fault.
    /// Short sequences that end in each path.
    pub fn examples(&self) -> impl Iterator<Item = Arc<Trace>> {
        let of_paths = self.seeker.search.knowledge.examples.iter();
        of_paths.flat_map(|examples| examples.iter().map(|(_, trace)| trace.clone()))
    }

    pub fn witnesses(&self) -> Vec<(GoalId, Vec<Call>)> {
        if !self.faults().is_empty() {
            return Vec::new();
        }
        let asked = self.seeker.stepper.catalogue.asked();
        asked.filter_map(|goal| Some((goal, self.searched_witness(goal)?))).collect()
    }

    /// The last call of each shows a fault of the spec. If there is any, the engine has stopped early.
    pub fn faults(&self) -> &[Vec<Call>] {
        self.seeker.faults()
    }

    /// Tries to prove that no step from a state that can be reached is a fault.
    pub fn rule_out_faults(&self) -> Option<Proof> {
        self.seeker.rule_out_faults()
    }

    /// The facts that the proofs of these goals by induction rest on.
    pub fn reasons(&self, goals: &[GoalId]) -> FxHashMap<GoalId, Vec<String>> {
        let catalogue = self.seeker.stepper.catalogue;
        let budget = self.seeker.stepper.budget;
        let allowance = budget.limit() / REASONS_PER_BUDGET / WORK_PER_EFFORT;
        let reasons = self.seeker.by_induction(goals, allowance, |induction, goal| {
            Some((goal, induction.reasons(&catalogue[goal])))
        });
        reasons.into_iter().collect()
    }

    /// Whether only a refusal was seen to meet it, where none is allowed.
    pub fn needs_a_refusal(&self, goal: GoalId) -> bool {
        let progress = &self.seeker.search.knowledge.progress[goal.0];
        let is_in_pre = self.seeker.stepper.catalogue[goal].is_in_pre;
        progress.is_met_by_refusal
            && (is_in_pre || progress.corpus.iter().all(|entry| entry.trace.is_refused))
    }

    /// With the effort that one of the engine's many questions gets.
    pub fn options(&self) -> Options<'_> {
        self.seeker.options
    }

    fn searched_witness(&self, goal: GoalId) -> Option<Vec<Call>> {
        Some(self.seeker.search.knowledge.progress[goal.0].witness.as_ref()?.calls())
    }

    fn obstacle(&self, goal: GoalId) -> Obstacle {
        let Seeker { stepper, options, search, .. } = &self.seeker;
        let (catalogue, matcher) = (stepper.catalogue, stepper.matcher);
        let knowledge = &search.knowledge;
        // A decision gives no sense of distance, so it is the borders in it that the search climbs to.
        let place = catalogue[goal].span;
        let is_near = |span: &Span| {
            span.file == place.file && span.start < place.end && place.start < span.end
        };
        let is_at_length_limit = search.unmet().into_iter().any(|other| {
            knowledge.progress[other.0].is_at_length_limit && is_near(&catalogue[other].span)
        });
        let cause = if self.seeker.is_cut_short && search.is_hopeful(goal) {
            Cause::BudgetIsSpent
        } else if matcher.allows_everything() {
            Cause::NotSought
        } else if is_at_length_limit {
            let is_by_regularity = matcher.is_bounded_by_regularity();
            Cause::TooLong { most_steps: matcher.most_plain_steps, is_by_regularity }
        } else if knowledge.progress[goal.0].idle_steps == 0 {
            Cause::NeverCameNear
        } else if catalogue.real_borders.iter().any(is_near) {
            Cause::RoundingBorders { steps: options.search }
        } else {
            Cause::CameNoNearer { steps: options.search }
        };
        Obstacle { cause, is_in_a_pattern: !matcher.is_free }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found = match self.cause {
            Cause::NotSought => {
                return out.write_str(
                    "none of the pattern's first tests meets it; `--search` enumerates more",
                );
            }
            Cause::BudgetIsSpent => "the budget ran out first; `--budget` searches on".to_owned(),
            Cause::TooLong { most_steps, is_by_regularity } => format!(
                "no test of up to {} was found; {} allows longer ones",
                counted(most_steps, "step"),
                if is_by_regularity { "`regularity`" } else { "`--max-length`" }
            ),
            Cause::NeverCameNear => {
                "no sequence came to that part of the spec; `--search` looks further".to_owned()
            }
            Cause::RoundingBorders { steps } => format!(
                "{} steps of search (`--search`) found no test that keeps clear of rounding errors in Reals",
                grouped(steps)
            ),
            Cause::CameNoNearer { steps } => {
                format!(
                    "{} steps of search came no nearer; `--search` looks further",
                    grouped(steps)
                )
            }
        };
        let hint = if self.is_in_a_pattern { ", unless the pattern rules it out" } else { "" };
        write!(out, "it was not proved infeasible, and {found}{hint}")
    }
}

impl Proof {
    /// `is_whole` says that every operation of the model was allowed.
    pub fn in_words(self, goal: &Goal, is_whole: bool) -> String {
        let model = if is_whole { "the model" } else { "the operations of the pattern" };
        match (self, &goal.aim) {
            _ if goal.operations.is_empty() && goal.kind.is_about_states() => {
                "no operation leads to it".to_owned()
            }
            (Self::Induction, Aim::Mutant(_)) => {
                "by induction, the mutant answers each step just as the model does".to_owned()
            }
            (Self::Induction, _) => {
                "by induction, no step from any state that can be reached meets it".to_owned()
            }
            (Self::Exhaustion { states }, Aim::Mutant(_)) => format!(
                "{model} can reach {}, and from none of them does an answer ever differ from the mutant's",
                counted(states, "state")
            ),
            (Self::Exhaustion { states }, _) => format!(
                "{model} can reach {}, and no step from any of them meets it",
                counted(states, "state")
            ),
        }
    }
}
