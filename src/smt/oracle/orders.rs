//! Remembers the ways in which a network's steps can end, since finding them is costly.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use mbtgen_core::interpret::{self, Call, Probing, Step};
use mbtgen_core::model::State;
use mbtgen_core::model::{Model, OperationId};

/// Past this work for one step, the solver takes over.
const MOST_WORK: usize = 45_000_000;
/// It forgets all steps once it holds so many.
const MOST_STEPS: usize = 20_000;

type Endings = Rc<[(Call, Step)]>;

#[derive(Default)]
pub struct Orders {
    known: FxHashMap<(State, Call), (State, Endings)>,
    steps: usize,
    /// Those that have once had too many orders are not tried again.
    too_wide: FxHashSet<OperationId>,
    pub work: u64,
}

impl Orders {
    /// The call has no picks, and those in the endings have.
    pub fn endings(&mut self, model: &Model, state: &State, call: &Call) -> Option<Endings> {
        let key = (state.clone(), call.clone());
        // Equal states may differ in the order of a Set, which a step may heed.
        if let Some((_, known)) = self.known.get(&key).filter(|known| known.0.is_identical(state)) {
            return Some(known.clone());
        }
        if self.too_wide.contains(&call.operation) {
            return None;
        }
        let found =
            interpret::interleavings(model, (state, call), &mut Probing::default(), MOST_WORK);
        self.work += found.work as u64;
        if !found.is_complete {
            self.too_wide.insert(call.operation);
            return None;
        }
        if self.steps > MOST_STEPS {
            (self.known, self.steps) = Default::default();
        }
        self.steps += found.steps.len();
        let endings = Endings::from(found.steps);
        self.known.insert(key, (state.clone(), endings.clone()));
        Some(endings)
    }
}
