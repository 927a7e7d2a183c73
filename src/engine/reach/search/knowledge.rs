//! What the search has found so far.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::reach::goals::{Catalogue, GoalId, Live, PathId};
use crate::reach::trail::Trail;
use mbtgen_core::interpret::Call;

pub const LEADS: usize = 8;
pub const EXAMPLES: usize = 16;

/// Some sequences that end in one path, each with the place that it holds.
type Examples = Vec<(usize, Arc<Trail>)>;

#[derive(Clone)]
pub struct Knowledge {
    pub live: Live,
    pub progress: Vec<Arc<Progress>>,
    /// For each trait that a state has had, the shortest way to it. Equal states have equal traits.
    pub archive: IndexMap<u64, Arc<Trail>, FxBuildHasher>,
    /// By path.
    pub examples: Vec<Arc<Examples>>,
    /// The last call of each shows a fault of the spec.
    pub faults: Vec<Vec<Call>>,
}

#[derive(Clone, Default)]
pub struct Progress {
    pub witness: Option<Arc<Trail>>,
    /// The nearest misses, the nearest first.
    pub leads: Vec<Lead>,
    /// The steps tried for it since it last came nearer.
    pub idle_steps: usize,
    /// A refused call would meet it, where the block allows none.
    pub is_met_by_refusal: bool,
    pub is_at_length_limit: bool,
}

#[derive(Clone)]
pub struct Lead {
    pub trail: Arc<Trail>,
    pub distance: f64,
}

#[derive(Clone)]
pub enum Discovery {
    Met(GoalId, Arc<Trail>),
    MetByRefusal(GoalId),
    Near(GoalId, Lead),
    Tried { goal: GoalId, steps: usize, is_at_length_limit: bool },
    Trait(u64, Arc<Trail>),
    Example(PathId, usize, Arc<Trail>),
    Fault(Vec<Call>),
}

impl Knowledge {
    pub fn new(catalogue: &Catalogue, start: Arc<Trail>) -> Self {
        let mut live = Live::none(catalogue);
        live.set(catalogue, &Vec::from_iter(catalogue.ids()), true);
        Self {
            live,
            progress: vec![Arc::default(); catalogue.goals.len()],
            archive: IndexMap::from_iter([(0, start)]),
            examples: vec![Arc::default(); catalogue.paths.len()],
            faults: Vec::new(),
        }
    }

    /// Of the goal's nearest miss.
    pub fn distance(&self, goal: GoalId) -> f64 {
        self.progress[goal.0].leads.first().map_or(f64::INFINITY, |lead| lead.distance)
    }

    pub fn learn(&mut self, catalogue: &Catalogue, discovery: Discovery) {
        match discovery {
            Discovery::Met(goal, trail) => {
                self.live.set(catalogue, &[goal], false);
                let progress = Arc::make_mut(&mut self.progress[goal.0]);
                progress.witness = progress
                    .witness
                    .take()
                    .into_iter()
                    .chain([trail])
                    .min_by_key(|trail| trail.length);
                progress.leads = Vec::new();
            }
            Discovery::MetByRefusal(goal) => {
                Arc::make_mut(&mut self.progress[goal.0]).is_met_by_refusal = true
            }
            Discovery::Near(goal, lead) if self.live.has(goal) => {
                Arc::make_mut(&mut self.progress[goal.0]).add(lead)
            }
            Discovery::Near(..) => {}
            Discovery::Tried { goal, steps, is_at_length_limit } => {
                let progress = Arc::make_mut(&mut self.progress[goal.0]);
                progress.idle_steps += steps;
                progress.is_at_length_limit |= is_at_length_limit;
            }
            Discovery::Trait(key, trail) => {
                let known = self.archive.entry(key).or_insert_with(|| trail.clone());
                if trail.length < known.length {
                    *known = trail;
                }
            }
            Discovery::Example(path, place, trail) => {
                let examples = Arc::make_mut(&mut self.examples[path.0]);
                examples.retain(|example| example.0 != place);
                examples.push((place, trail));
            }
            Discovery::Fault(calls) => self.faults.push(calls),
        }
    }
}

impl Progress {
    /// Of leads that are as near, the shortest stays and the oldest goes, so that they stay varied.
    fn add(&mut self, lead: Lead) {
        if self.leads.first().is_none_or(|best| lead.distance < best.distance) {
            self.idle_steps = 0;
        }
        let place = self.leads.partition_point(|other| other.distance < lead.distance);
        let is_shortest = self.leads.get(place).is_none_or(|other| {
            other.distance > lead.distance || other.trail.length > lead.trail.length
        });
        self.leads.insert(if is_shortest { place } else { place + 1 }, lead);
        self.leads.truncate(LEADS);
    }
}
