//! Finds out which states and transitions can be reached, and which guards overlap.

use super::{Graph, Wishes, inferred};
use crate::select::cover::goals::{Catalogue, GoalId};
use crate::select::cover::in_parallel;
use crate::select::cover::position::Matcher;
use crate::select::cover::report::{obstacle, proof_in_words};
use crate::select::cover::seek::Seeker;
use crate::select::cover::shrink::Shrinker;
use crate::select::cover::trail::Stepper;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::hypothesis::{Block, GoalKind};
use mbtgen_core::model::{Milestone, Model, StateId, TransitionId};
use mbtgen_core::options::Options;
use mbtgen_core::source::{Sources, Span};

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
    let model = inferred::with_transitions(plain);
    let cover = vec![GoalKind::States, GoalKind::Transitions, GoalKind::Overlaps];
    let block = Block { cover, ..Block::default_for(&model, Span::default()) };
    let (states, transitions, overlaps, faults) = in_parallel(|| {
        let wishes = Wishes::default();
        let matcher = Matcher::new(&model, &block, options, &wishes);
        let catalogue = Catalogue::new(&model, sources, &matcher.scope);
        let stepper = Stepper { plain: &model, catalogue: &catalogue, matcher: &matcher };
        let mut seeker = Seeker::new(&stepper, options, &|_| {});
        let graph = Graph::explore(&stepper, options);
        seeker.seek_beyond(&graph, Vec::new(), false);
        let mut shrinker = Shrinker::new(&stepper);
        let mut witness = |goal: GoalId| {
            let found = seeker.search.knowledge.progress[goal.0].witness.as_ref();
            graph.witness(goal).or_else(|| Some(shrinker.fewer_steps(found?.calls(), &[goal])))
        };
        let overlaps =
            catalogue.overlaps.iter().filter_map(|(pair, goal)| Some((*pair, witness(*goal)?)));
        let overlaps = overlaps.collect();
        let mut fact = |milestone| match catalogue.milestones.get(&milestone) {
            _ if model.start.contains(&milestone) => Fact::Seen(Vec::new()),
            Some(goal) if let Some(calls) = witness(*goal) => Fact::Seen(calls),
            Some(goal) => match seeker.proofs.get(goal) {
                Some(proof) => Fact::Never(proof_in_words(proof, &catalogue[*goal], true)),
                None => Fact::Unknown(obstacle(&seeker, *goal)),
            },
            None => Fact::Unknown(String::new()),
        };
        let states =
            Vec::from_iter((0..model.states.len()).map(|id| fact(Milestone::Enters(StateId(id)))));
        let transitions = model.transition_ids().map(|id| fact(Milestone::Takes(id))).collect();
        (states, transitions, overlaps, seeker.faults().to_vec())
    });
    Survey { model, states, transitions, overlaps, faults }
}
