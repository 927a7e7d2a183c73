//! Finds out which states and transitions can be reached, and which guards overlap.

use super::inferred;
use crate::goals;
use crate::reach::catalogue::GoalId;
use crate::reach::trim::Trimmer;
use crate::reach::{Outcome, Request, Strategy, reach};
use mbtgen_core::budget::Phase;
use mbtgen_core::interpret::Call;
use mbtgen_core::matcher::Matcher;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{Milestone, Model, StateId, TransitionId};
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;

pub enum Fact {
    /// After these calls. There are none for what happens while the system starts.
    Seen(Vec<Call>),
    /// With the proof.
    Never(String),
    /// With what stopped the search.
    Unknown(String),
}

pub struct Survey {
    /// With a transition for all that might lead from one abstract state to another.
    pub model: Model,
    /// Nothing is known of a history state, or of a whole chart.
    pub states: Vec<Fact>,
    pub transitions: Vec<Fact>,
    pub overlaps: Vec<([TransitionId; 2], Vec<Call>)>,
    /// The last call of each shows a fault of the spec. If there is any, the search has stopped early.
    pub faults: Vec<Vec<Call>>,
}

impl Fact {
    pub fn calls(&self) -> Option<&[Call]> {
        if let Self::Seen(calls) = self { Some(calls) } else { None }
    }
}

impl Survey {
    pub fn way_to(&self, state: StateId) -> Option<&[Call]> {
        if self.model[state].parent.is_none() { Some(&[]) } else { self.states[state.0].calls() }
    }
}

pub fn survey(plain: &Model, sources: &Sources, options: Options) -> Survey {
    options.budget.renew();
    let model = inferred::with_transitions(plain);
    let kinds = [GoalKind::States, GoalKind::Transitions, GoalKind::Overlaps];
    let matcher = Matcher::any_sequence(&model, &kinds, options);
    let (problem, of_charts) =
        goals::problem_with_charts(&model, sources, matcher, options, &goals::Wishes::default());
    let reached = reach(
        &problem,
        Request::new(Strategy::Cover { trials: goals::trials(&problem), wants_crowds: false }),
    );
    let stepper = problem.stepper(Phase::Shrinking);
    let mut trimmer = Trimmer::new(&stepper);
    let mut fact_of_goal = |goal: GoalId| {
        if let Some(shortest) = reached.graph.witness(goal) {
            return Fact::Seen(shortest);
        }
        match reached.outcome(goal) {
            Outcome::Witness(calls) => Fact::Seen(trimmer.fewer_steps(calls, &[goal])),
            Outcome::Proof(proof) => Fact::Never(proof.in_words(&problem.catalogue[goal], true)),
            Outcome::Unknown(obstacle) => Fact::Unknown(obstacle.to_string()),
        }
    };
    let mut overlaps = Vec::new();
    for (pair, goal) in &of_charts.overlaps {
        if let Fact::Seen(calls) = fact_of_goal(*goal) {
            overlaps.push((*pair, calls));
        }
    }
    let mut fact = |milestone| match of_charts.milestones.get(&milestone) {
        _ if model.start.contains(&milestone) => Fact::Seen(Vec::new()),
        Some(goal) => fact_of_goal(*goal),
        None => Fact::Unknown(String::new()),
    };
    let states = (0..model.states.len()).map(|id| fact(Milestone::Enters(StateId(id)))).collect();
    let transitions = model.transition_ids().map(|id| fact(Milestone::Takes(id))).collect();
    let faults = reached.faults().to_vec();
    Survey { model, states, transitions, overlaps, faults }
}
