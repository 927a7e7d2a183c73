//! The ways in which a near miss is changed, in the hope of meeting its goal.

use std::sync::Arc;

use super::knowledge::CorpusEntry;
use super::weights;
use super::worker::Worker;
use crate::reach::catalogue::{Aim, GoalId, PathId};
use crate::reach::trace::{Trace, footprint_of_differences};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{OperationId, Value};

/// An edit falls within so many steps of the end, which bounds what it has to replay.
const EDITED_STEPS: usize = 40;
/// Before a loop sets out for a number that is further off, each of a few earlier steps is changed so often.
const FAR: f64 = 1_000.0;
const JUMPS: usize = 8;

/// What one turn of the search does for a goal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Move {
    Wander,
    /// Calls an operation that may meet the goal, for which there is no near miss yet.
    FirstTry,
    HeadForEnd,
    /// Takes a writing path, and then one that reads what it wrote.
    Pair,
    /// Goes on until a mutant's other state shows in an answer.
    Reveal,
    /// Makes the last call with other arguments.
    Retry,
    /// Makes the last call from another state.
    Relocate,
    /// Puts steps before the last call that write what it reads.
    Supply,
    Repeat,
    /// Repeats steps in a loop, up to a distant limit.
    Leap,
    /// Changes, adds or drops an earlier step.
    Edit,
}

/// The moves that change a near miss.
#[derive(Clone, Copy)]
pub enum Variation {
    Retry,
    Relocate,
    Supply,
    Repeat,
    Edit,
}

/// What `Move::Edit` does to the earlier step.
#[derive(Clone, Copy)]
pub enum Editing {
    Change,
    InsertBefore,
    Double,
    Drop,
}

/// How a call gets other arguments.
#[derive(Clone, Copy)]
pub enum Change {
    ShiftByDistance,
    TuneToComparisons,
    ProposeAnew,
    Perturb,
}

/// How `Move::Reveal` goes on while nothing shows.
#[derive(Clone, Copy)]
pub enum Onward {
    KeepTaking,
    Graft,
    Supply,
}

/// Where `Move::Pair` takes its writing path from.
#[derive(Clone, Copy)]
pub enum Writing {
    AsKnown,
    BeforeTheReader,
    BeforeTheEditedReader,
    AfterASupplier,
    AfterAnEdit,
}

impl Move {
    pub fn name(self) -> &'static str {
        match self {
            Self::Wander => "search: wander",
            Self::FirstTry => "search: first try",
            Self::HeadForEnd => "search: head for the end",
            Self::Pair => "search: pair",
            Self::Reveal => "search: reveal",
            Self::Retry => "search: retry",
            Self::Relocate => "search: relocate",
            Self::Supply => "search: supply",
            Self::Repeat => "search: repeat",
            Self::Leap => "search: leap",
            Self::Edit => "search: edit",
        }
    }
}

impl Worker<'_> {
    /// Walks on from a known state, and tries other operations on the way.
    pub fn explore(&mut self) {
        let (mut trace, count) = (self.archived(), self.stepper.catalogue.model.operations.len());
        for _ in 0..8 {
            for _ in 0..2 {
                let operation = OperationId(self.inputs.below(count));
                let call = self.propose(&trace, operation, None);
                self.probe(&trace, call, 3);
            }
            let Some(next) = self.advance(&trace, &[]) else { return };
            trace = next;
        }
    }

    /// Makes one move for the goal, and says which.
    pub fn pursue(&mut self, id: GoalId) -> Move {
        let corpus = &self.knowledge.progress[id.0].corpus;
        let entry = corpus.get(self.inputs.mostly_low(corpus.len())).cloned();
        let aim = &self.stepper.catalogue[id].aim;
        if let Aim::Pair(first, second) = aim {
            self.pursue_pair(*first, *second);
            return Move::Pair;
        }
        if let Aim::End = aim {
            let from = self.archived();
            self.head_for_end(&from);
            return Move::HeadForEnd;
        }
        let Some(entry) = entry else { return self.first_try(id) };
        let has_infected =
            entry.trace.mutant_state.as_ref().is_some_and(|(mutant, _)| *mutant == id);
        if has_infected && self.inputs.chance(weights::REVEAL) {
            self.reveal(entry.trace);
            Move::Reveal
        } else {
            self.vary(&entry)
        }
    }

    fn first_try(&mut self, id: GoalId) -> Move {
        let Some(operation) = self.inputs.pick(&self.stepper.catalogue[id].operations).copied()
        else {
            self.explore();
            return Move::Wander;
        };
        let mut from = self.archived();
        if self.inputs.chance(weights::SUPPLY_A_FIRST_TRY)
            && let Some(supplied) = self.supply(&from, operation)
        {
            from = supplied;
        }
        let call = self.propose(&from, operation, None);
        self.probe(&from, call, 4);
        Move::FirstTry
    }

    /// Tries a call and a few tunings of it. Gives the sequence that came nearest to the target.
    fn probe(&mut self, from: &Arc<Trace>, mut call: Call, tries: usize) -> Option<CorpusEntry> {
        let mut nearest: Option<CorpusEntry> = None;
        for _ in 0..tries {
            let taken = self.take_as_offered(from, &mut call);
            let entry = taken.map(|trace| CorpusEntry { trace, distance: self.distance });
            nearest =
                nearest.into_iter().chain(entry).min_by(|a, b| a.distance.total_cmp(&b.distance));
            let by_distance = (self.distance.is_finite()
                && self.inputs.chance(weights::SHIFT_BY_DISTANCE))
            .then(|| self.inputs.shifted(&call, self.distance))
            .flatten();
            let Some(next) =
                by_distance.or_else(|| self.retuned(&call)).filter(|_| !self.is_done())
            else {
                break;
            };
            call = next;
        }
        nearest
    }

    /// A step that writes something which the operation reads.
    fn supply(&mut self, from: &Arc<Trace>, operation: OperationId) -> Option<Arc<Trace>> {
        self.advance(from, &self.stepper.catalogue.operations[operation.0].suppliers)
    }

    fn vary(&mut self, entry: &CorpusEntry) -> Move {
        let Some((before, call)) = &entry.trace.last else { return Move::Retry };
        let may_go_on = entry.trace.has_changed_state && entry.trace.position.is_some();
        let goes_on = may_go_on && self.inputs.chance(weights::GO_ON_PAST_THE_MISS);
        let mut from = if goes_on { &entry.trace } else { before }.clone();
        let variation = match self.inputs.weighted(&weights::VARIATIONS) {
            Variation::Edit | Variation::Repeat if from.length == 0 => Variation::Retry,
            variation => variation,
        };
        match variation {
            Variation::Retry => {
                let call = self.same_or_new(before, call, None);
                self.probe(before, call, 6);
                Move::Retry
            }
            Variation::Relocate => {
                let from = self.archived();
                let call = self.same_or_new(&from, call, entry.trace.paths.first().copied());
                self.probe(&from, call, 3);
                Move::Relocate
            }
            Variation::Supply => {
                for _ in 0..3 {
                    if let Some(supplied) = self.supply(&from, call.operation) {
                        from = supplied;
                        self.probe(&from, call.clone(), 2);
                    }
                }
                Move::Supply
            }
            Variation::Repeat => {
                if entry.distance > FAR {
                    self.jump(before, call, entry.distance);
                }
                self.repeat(&from, entry);
                Move::Repeat
            }
            Variation::Edit => {
                if let Some(edited) = self.edit(before, call.operation, entry.distance) {
                    self.probe(&edited, call.clone(), 3);
                }
                Move::Edit
            }
        }
    }

    fn same_or_new(&mut self, from: &Arc<Trace>, call: &Call, path: Option<PathId>) -> Call {
        if self.inputs.chance(weights::PROPOSE_ANEW) {
            self.propose(from, call.operation, path)
        } else {
            call.clone()
        }
    }

    /// The number may come in as an argument of an earlier step, and that spares a long loop.
    fn jump(&mut self, before: &Arc<Trace>, call: &Call, distance: f64) {
        let steps = Vec::from_iter(before.backwards().take(EDITED_STEPS));
        for (place, step) in
            steps.iter().enumerate().filter(|(_, step)| step.has_changed_state).take(JUMPS)
        {
            let Some((from, earlier)) = &step.last else { return };
            for _ in 0..JUMPS {
                let shifted = self.inputs.shifted(earlier, distance).filter(|_| !self.is_done());
                let Some(jumped) = shifted.and_then(|shifted| self.take(from, &shifted)) else {
                    continue;
                };
                let later = steps[..place].iter().rev();
                let edited = later.fold(jumped, |trace, step| self.replay(trace, step, None));
                self.probe(&edited, call.clone(), 1);
            }
        }
    }

    /// Repeats the last few steps for as long as that brings the goal nearer.
    fn repeat(&mut self, from: &Arc<Trace>, entry: &CorpusEntry) -> Option<CorpusEntry> {
        let mut block: Vec<_> = from
            .backwards()
            .filter(|step| step.has_changed_state)
            .take(1 + self.inputs.mostly_low(6))
            .cloned()
            .collect();
        block.reverse();
        let (mut trace, mut best, mut patience) =
            (from.clone(), entry.clone(), 1 + self.inputs.mostly_low(6));
        while patience > 0 && !block.is_empty() && !self.is_done() {
            trace = block.iter().try_fold(trace, |trace, step| self.imitate(&trace, step))?;
            match self.probe(&trace, entry.trace.call()?.clone(), 1) {
                Some(nearer) if nearer.distance < best.distance => best = nearer,
                _ => patience -= 1,
            }
        }
        Some(best)
    }

    /// Changes, adds or drops an earlier step, and takes the later ones again.
    fn edit(
        &mut self,
        trace: &Arc<Trace>,
        reader: OperationId,
        distance: f64,
    ) -> Option<Arc<Trace>> {
        let reach = trace.length.min(EDITED_STEPS);
        let count = 1 + if self.inputs.chance(weights::EDIT_NEAR_THE_END) {
            self.inputs.mostly_low(reach)
        } else {
            self.inputs.below(reach)
        };
        let mut later: Vec<_> = trace.backwards().take(count).cloned().collect();
        let Some(step) = later.pop() else { return self.supply(trace, reader) };
        let (from, call) = step.last.as_ref()?;
        let mut renamed = None;
        let start = match self.inputs.weighted(&weights::EDITINGS) {
            Editing::Change => {
                let changed = self.change(from, call, distance);
                renamed = call
                    .arguments
                    .iter()
                    .zip(&changed.arguments)
                    .find(|(old, new)| old != new && old.as_str().is_some())
                    .map(|(old, new)| (old.clone(), new.clone()));
                let insists = self.inputs.chance(weights::INSIST_THAT_AN_EDIT_WRITES);
                self.steer(from, changed, &|next| next.has_changed_state || !insists)?
            }
            Editing::InsertBefore => {
                let next = if self.inputs.chance(weights::SUPPLY_THE_READER) {
                    reader
                } else {
                    call.operation
                };
                later.push(step.clone());
                self.supply(from, next)?
            }
            Editing::Double => {
                later.push(step.clone());
                step.clone()
            }
            Editing::Drop => from.clone(),
        };
        let renamed = renamed.filter(|_| self.inputs.chance(weights::RENAME_IN_LATER_STEPS));
        Some(
            later
                .iter()
                .rev()
                .fold(start, |trace, step| self.replay(trace, step, renamed.as_ref())),
        )
    }

    fn change(&mut self, from: &Arc<Trace>, call: &Call, distance: f64) -> Call {
        let changed = match self.inputs.weighted(&weights::CHANGES) {
            Change::ShiftByDistance => self.inputs.shifted(call, distance),
            Change::TuneToComparisons => {
                self.take(from, call);
                self.inputs.tuned(call, &self.comparisons)
            }
            Change::ProposeAnew => Some(self.propose(from, call.operation, None)),
            Change::Perturb => None,
        };
        changed.unwrap_or_else(|| self.inputs.perturbed(call))
    }

    /// A step that cannot be taken again is left out. So is one that did nothing.
    fn replay(
        &mut self,
        from: Arc<Trace>,
        step: &Trace,
        renamed: Option<&(Value, Value)>,
    ) -> Arc<Trace> {
        let Some(mut call) = step
            .call()
            .filter(|_| {
                step.has_changed_state
                    || step.mutant_state.is_some()
                    || !self.stepper.matcher.is_free
            })
            .cloned()
        else {
            return from;
        };
        if let Some((old, new)) = renamed {
            call.arguments
                .iter_mut()
                .filter(|argument| *argument == old)
                .for_each(|argument| *argument = new.clone());
        }
        let is_lenient = self.inputs.chance(weights::REPLAY_ON_ANY_WRITING_PATH);
        let is_alike =
            |next: &Trace| next.paths == step.paths || is_lenient && next.has_changed_state;
        self.steer(&from, call, &is_alike).unwrap_or(from)
    }

    /// Goes on from a state in which the target's differs, until that shows.
    fn reveal(&mut self, mut trace: Arc<Trace>) {
        let catalogue = self.stepper.catalogue;
        for _ in 0..6 {
            let Some((_, mutant_state)) = trace.mutant_state.as_ref().filter(|_| !self.is_done())
            else {
                return;
            };
            let apart = footprint_of_differences(self.stepper.plain, &trace.state, mutant_state);
            let readers: Vec<_> = (0..catalogue.paths.len())
                .map(PathId)
                .filter(|id| catalogue.paths[id.0].reads.overlaps(&apart))
                .collect();
            let Some(reader) = self.inputs.pick(&readers).copied() else { return };
            let queries: Vec<_> = readers
                .iter()
                .copied()
                .filter(|id| catalogue.model[catalogue.paths[id.0].operation].is_query)
                .collect();
            for path in self.inputs.pick(&queries).into_iter().chain([&reader]) {
                let call = self.propose(&trace, catalogue.paths[path.0].operation, Some(*path));
                self.probe(&trace, call, 2);
            }
            let next = match self.inputs.weighted(&weights::WAYS_ONWARD) {
                Onward::KeepTaking => self.keep_taking(&trace, reader),
                Onward::Graft => self.graft(&trace, reader),
                Onward::Supply => self.supply(&trace, catalogue.paths[reader.0].operation),
            };
            trace = next.filter(|next| next.mutant_state.is_some()).unwrap_or(trace);
        }
    }

    /// A counter that is off by one shows only when it comes to its limit.
    fn keep_taking(&mut self, from: &Arc<Trace>, path: PathId) -> Option<Arc<Trace>> {
        let mut trace = self.steer_to(from, path, None)?;
        for _ in 0..self
            .knowledge
            .examples
            .iter()
            .filter_map(|examples| examples.first())
            .map(|example| example.1.length)
            .max()?
        {
            let model = trace.clone();
            match self.imitate(&trace, &model).filter(|next| {
                next.has_changed_state && next.mutant_state.is_some() && !self.is_done()
            }) {
                Some(next) => trace = next,
                None => break,
            }
        }
        Some(trace)
    }

    /// Goes on as a sequence did that came to this path.
    fn graft(&mut self, from: &Arc<Trace>, path: PathId) -> Option<Arc<Trace>> {
        let example = self.example(path)?;
        let steps = example.steps();
        let (first, mut trace) = (self.inputs.mostly_low(steps.len()), from.clone());
        for step in &steps[first..] {
            trace = if self.is_done() || trace.mutant_state.is_none() {
                return None;
            } else {
                self.imitate(&trace, step).unwrap_or(trace)
            };
        }
        Some(trace)
    }

    fn pursue_pair(&mut self, first: PathId, second: PathId) {
        let (Some(writer), Some(reader)) = (self.example(first), self.example(second)) else {
            return self.explore();
        };
        let operation = self.stepper.catalogue.paths[second.0].operation;
        let writing = self.inputs.weighted(&weights::WRITINGS);
        let from = match writing {
            Writing::AsKnown => None,
            Writing::BeforeTheReader => reader.parent().cloned(),
            Writing::BeforeTheEditedReader => {
                reader.parent().and_then(|before| self.edit(before, operation, 1.0))
            }
            Writing::AfterASupplier => self.supply(&writer, operation),
            Writing::AfterAnEdit => {
                writer.parent().and_then(|before| self.edit(before, operation, 1.0))
            }
        };
        let written = if let Writing::AsKnown = writing {
            Some(writer.clone())
        } else {
            let call = writer.call().filter(|_| self.inputs.chance(weights::KEEP_THE_WRITING_CALL));
            from.and_then(|from| self.steer_to(&from, first, call))
        };
        if let Some(written) = written {
            let call = reader.call().filter(|_| self.inputs.chance(weights::KEEP_THE_READING_CALL));
            self.steer_to(&written, second, call);
        }
    }
}
