//! Chooses the next calls of a walk in which several clients call at once.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::History;
use super::situation::Situation;
use crate::walker::{Tried, Walker};
use mbtgen_core::interpret::{Call, Faulty};

/// With several clients, they call at once after each so many turns.
pub const TURNS_PER_RACE: usize = 3;
/// A walk ends once so many calls in a row could break an `assume`.
const MOST_MISSES: usize = 50;
/// Calls are not made at once if their orders lead through more states.
const MOST_REHEARSED: usize = 2_000;

/// All of this is for a whole history that is linearizable.
impl History<'_> {
    /// At most so many calls that may be made at once, with the numbers of their handles. They are chosen one after
    /// the other, so that each tends to bear on the one before. There are none if the walk is over.
    pub fn plan(&mut self, walker: &mut Walker<'_>, most: usize) -> Faulty<Vec<Call>> {
        let model = self.mover.model;
        let found = self.likely();
        let (mut state, mut calls, mut misses) = (found.state().clone(), Vec::new(), 0);
        while calls.len() < most && misses < MOST_MISSES {
            let next = walker.next(&state).map_err(|(_, fault)| fault)?;
            let Some(Tried { subdomain, call, step, .. }) = next else { break };
            // Time passes for all clients alike, and so does work in the background.
            let is_alone =
                model.is_elapse(call.operation) || model.internal(call.operation).is_some();
            let sent = found.with_handles(model, &call.without_picks(model));
            let more = sent.map(|sent| [&calls[..], &[sent]].concat());
            match more.filter(|more| {
                if is_alone {
                    more.len() == 1 && self.mover.is_assumed(&found, &more[0])
                } else {
                    self.is_safe(more)
                }
            }) {
                Some(more) => calls = more,
                None if calls.is_empty() => {
                    misses += 1;
                    continue;
                }
                None => break,
            }
            walker.took((subdomain, &call), subdomain, &step.response, [&state, &step.state]);
            walker.subdomain_is_met(subdomain);
            walker.last_given = Some(subdomain);
            state = step.state;
            if is_alone {
                break;
            }
        }
        Ok(calls)
    }

    /// For a spec whose start is not known: lets the walker take that step, which the history is past.
    pub fn pass_the_start(&self, walker: &mut Walker<'_>) -> Faulty<()> {
        let initial = &self.mover.model.initial;
        if self.mover.model.live.start.is_some()
            && let Some(Tried { subdomain, call, step, .. }) =
                walker.next(initial).map_err(|(_, fault)| fault)?
        {
            walker.took(
                (subdomain, &call),
                subdomain,
                &step.response,
                [initial, self.found.state()],
            );
        }
        Ok(())
    }

    /// Whether each call is sure to meet its `assume` if they are made at once, whichever state
    /// the system is in.
    pub fn is_safe(&mut self, calls: &[Call]) -> bool {
        let mut operations = calls.iter().map(|call| &self.mover.model[call.operation]);
        if operations.all(|each| each.assume.is_none() && each.object_parameters().next().is_none())
        {
            // An argument that was taken from an answer may still be outside its type.
            return calls.iter().all(|call| self.mover.is_assumed(&self.found, call));
        }
        let all = match self.parts.values_mut().next() {
            // Each instant would be a situation of its own.
            _ if self.mover.life.is_some() => None,
            Some(search) => search.all_situations(&self.mover),
            None => Some(self.starts.clone()),
        };
        let Some(all) = all.or_else(|| Some(self.likely_ones(self.mover.living()?))) else {
            return false;
        };
        // Each with a bit for each call that has been taken.
        let mut reached = IndexSet::<(u64, Situation), FxBuildHasher>::from_iter(
            all.into_iter().map(|each| (0, each)),
        );
        let mut next = 0;
        while let Some((taken, from)) = reached.get_index(next).cloned() {
            for (place, call) in
                calls.iter().enumerate().filter(|(place, _)| taken & 1 << place == 0)
            {
                if !self.mover.is_assumed(&from, call) || reached.len() > MOST_REHEARSED {
                    return false;
                }
                if taken.count_ones() as usize + 1 < calls.len() {
                    let Some(moves) = self
                        .mover
                        .moves(&from, call, None)
                        .ok()
                        .filter(|moves| moves.doubt.is_none())
                    else {
                        return false;
                    };
                    reached.extend(
                        moves.targets.into_iter().map(|target| (taken | 1 << place, target)),
                    );
                }
            }
            next += 1;
        }
        true
    }
}
