//! The orders in which the messages of one step may come.
//!
//! They come as listed, except within a *run*. Inside a run, a *cut* keeps some before others. For
//! `(^a() ; ^b()) & ^c()` the run is `[0, 3]`, and the cut `[0, 1, 2]` keeps `a` before `b`.

use std::ops::Range;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// Suites store it under these names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MessageOrder {
    /// Each is the first index and the one past the last. No two overlap.
    #[serde(rename = "any_order", default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<[usize; 2]>,
    /// For `[start, middle, end]`, the messages `start..middle` come before `middle..end`.
    #[serde(rename = "kept_order", default, skip_serializing_if = "Vec::is_empty")]
    pub cuts: Vec<[usize; 3]>,
}

impl MessageOrder {
    /// So many messages may come in any order.
    pub fn any(count: usize) -> Self {
        let mut order = Self::default();
        order.free(0..count);
        order
    }

    /// Lets the last messages so far come in any order that their cuts allow.
    pub fn free(&mut self, last: Range<usize>) {
        if last.len() > 1 {
            self.runs.retain(|[start, _]| *start < last.start);
            self.runs.push([last.start, last.end]);
        }
    }

    /// Keeps the order that these messages have now, even once they are part of a longer run.
    pub fn keep(&mut self, messages: Range<usize>) {
        for middle in messages.start + 1..messages.end {
            if self.run_of(middle).start == middle {
                self.cuts.push([messages.start, middle, messages.end]);
            }
        }
    }

    /// A message outside all runs is one by itself.
    pub fn run_of(&self, index: usize) -> Range<usize> {
        let mut runs = self.runs.iter().map(|&[start, end]| start..end);
        runs.find(|run| run.contains(&index)).unwrap_or(index..index + 1)
    }

    pub fn must_precede(&self, first: usize, second: usize) -> bool {
        let parts_them = |&[start, middle, end]: &[usize; 3]| {
            (start..middle).contains(&first) && (middle..end).contains(&second)
        };
        first < second
            && (!self.run_of(first).contains(&second) || self.cuts.iter().any(parts_them))
    }

    /// The same order after messages were added or dropped. `place` gives the new index for an old one.
    pub fn moved(&self, place: impl Fn(usize) -> usize) -> Self {
        let mut moved = Self {
            runs: self.runs.iter().map(|run| run.map(&place)).collect(),
            cuts: self.cuts.iter().map(|cut| cut.map(&place)).collect(),
        };
        moved.runs.retain(|[start, end]| end - start > 1);
        moved.cuts.retain(|[start, middle, end]| start < middle && middle < end);
        moved.cuts.dedup();
        moved
    }

    /// Takes out the order of the messages from this index on, and counts those from 0.
    pub fn split_off(&mut self, first: usize) -> Self {
        let later = Self {
            runs: self.runs.extract_if(.., |run| run[0] >= first).collect(),
            cuts: self.cuts.extract_if(.., |cut| cut[0] >= first).collect(),
        };
        later.moved(|index| index - first)
    }

    /// Adds the order of messages that start at this index.
    pub fn append(&mut self, later: &Self, first: usize) {
        let mut later = later.moved(|index| first + index);
        self.runs.append(&mut later.runs);
        self.cuts.append(&mut later.cuts);
    }

    /// A stored order may have been edited.
    pub fn is_within(&self, count: usize) -> bool {
        let is_inside = |bounds: &[usize]| bounds.is_sorted() && bounds.last() <= Some(&count);
        self.runs.iter().all(|run| is_inside(run)) && self.cuts.iter().all(|cut| is_inside(cut))
    }

    /// Whether the message could come next, after those that are `taken`.
    pub fn is_due(&self, index: usize, taken: &[bool]) -> bool {
        let waits_for = |earlier: usize| !taken[earlier] && self.must_precede(earlier, index);
        !taken[index] && !(0..index).any(waits_for)
    }

    /// Whether some order that it allows has, in each place, a message that fits there.
    /// `fits[index][place]` says whether one does.
    pub fn arranges(&self, fits: &[Vec<bool>]) -> bool {
        // Of equal neighbours that no cut tells apart, only the first need be tried.
        let is_twin = |index: usize, taken: &[bool]| {
            index > 0
                && !taken[index - 1]
                && fits[index] == fits[index - 1]
                && !self.cuts.iter().any(|cut| cut.contains(&index))
        };
        let may_take = |index: usize, place: usize, taken: &[bool]| {
            fits[index][place] && self.is_due(index, taken) && !is_twin(index, taken)
        };
        let mut beginnings = FxHashSet::from_iter([vec![false; fits.len()]]);
        for place in 0..fits.len() {
            for taken in std::mem::take(&mut beginnings) {
                for index in self.run_of(place) {
                    if may_take(index, place, &taken) {
                        let mut longer = taken.clone();
                        longer[index] = true;
                        beginnings.insert(longer);
                    }
                }
            }
        }
        !beginnings.is_empty()
    }
}
