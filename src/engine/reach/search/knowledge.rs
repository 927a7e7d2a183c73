//! What the search has found so far.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::reach::catalogue::{Catalogue, GoalId, PathId};
use crate::reach::live::Live;
use crate::reach::trace::Trace;
use mbtgen_core::interpret::Call;

pub const CORPUS_SIZE: usize = 8;
pub const EXAMPLES: usize = 16;

/// Some sequences that end in one path, each with the place that it holds.
type Examples = Vec<(usize, Arc<Trace>)>;

#[derive(Clone)]
pub struct Knowledge {
    pub live: Live,
    pub progress: Vec<Arc<Progress>>,
    /// For each feature that a state has had, the shortest way to it. Equal states have equal features.
    pub archive: IndexMap<u64, Arc<Trace>, FxBuildHasher>,
    /// By path.
    pub examples: Vec<Arc<Examples>>,
    /// The last call of each shows a fault of the spec.
    pub faults: Vec<Vec<Call>>,
}

#[derive(Clone, Default)]
pub struct Progress {
    pub witness: Option<Arc<Trace>>,
    /// The nearest misses, the nearest first.
    pub corpus: Vec<CorpusEntry>,
    /// The steps tried for it since it last came nearer.
    pub idle_steps: usize,
    /// A refused call would meet it, where the block allows none.
    pub is_met_by_refusal: bool,
    pub is_at_length_limit: bool,
}

#[derive(Clone)]
pub struct CorpusEntry {
    pub trace: Arc<Trace>,
    pub distance: f64,
}

#[derive(Clone)]
pub enum Discovery {
    Met(GoalId, Arc<Trace>),
    MetByRefusal(GoalId),
    Near(GoalId, CorpusEntry),
    Tried { goal: GoalId, steps: usize, is_at_length_limit: bool },
    Feature(u64, Arc<Trace>),
    Example(PathId, usize, Arc<Trace>),
    Fault(Vec<Call>),
}

impl Knowledge {
    pub fn new(catalogue: &Catalogue, start: Arc<Trace>) -> Self {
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
        self.progress[goal.0].corpus.first().map_or(f64::INFINITY, |entry| entry.distance)
    }

    pub fn learn(&mut self, catalogue: &Catalogue, discovery: Discovery) {
        match discovery {
            Discovery::Met(goal, trace) => {
                self.live.set(catalogue, &[goal], false);
                let progress = Arc::make_mut(&mut self.progress[goal.0]);
                progress.witness = progress
                    .witness
                    .take()
                    .into_iter()
                    .chain([trace])
                    .min_by_key(|trace| trace.length);
                progress.corpus = Vec::new();
            }
            Discovery::MetByRefusal(goal) => {
                Arc::make_mut(&mut self.progress[goal.0]).is_met_by_refusal = true
            }
            Discovery::Near(goal, entry) if self.live.has(goal) => {
                Arc::make_mut(&mut self.progress[goal.0]).add(entry)
            }
            Discovery::Near(..) => {}
            Discovery::Tried { goal, steps, is_at_length_limit } => {
                let progress = Arc::make_mut(&mut self.progress[goal.0]);
                progress.idle_steps += steps;
                progress.is_at_length_limit |= is_at_length_limit;
            }
            Discovery::Feature(key, trace) => {
                let known = self.archive.entry(key).or_insert_with(|| trace.clone());
                if trace.length < known.length {
                    *known = trace;
                }
            }
            Discovery::Example(path, place, trace) => {
                let examples = Arc::make_mut(&mut self.examples[path.0]);
                examples.retain(|example| example.0 != place);
                examples.push((place, trace));
            }
            Discovery::Fault(calls) => self.faults.push(calls),
        }
    }
}

impl Progress {
    /// Of entries that are as near, the shortest stays and the oldest goes, so that they stay varied.
    fn add(&mut self, entry: CorpusEntry) {
        if self.corpus.first().is_none_or(|best| entry.distance < best.distance) {
            self.idle_steps = 0;
        }
        let place = self.corpus.partition_point(|other| other.distance < entry.distance);
        let is_shortest = self.corpus.get(place).is_none_or(|other| {
            other.distance > entry.distance || other.trace.length > entry.trace.length
        });
        self.corpus.insert(if is_shortest { place } else { place + 1 }, entry);
        self.corpus.truncate(CORPUS_SIZE);
    }
}
