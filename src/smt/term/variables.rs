//! The sets of variables that terms mention. Most terms of a step mention the same few sets, so each
//! is stored once.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use elsa::FrozenVec;
use rustc_hash::FxHashMap;

use super::Term;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SetId(u32);

pub struct VariableSets {
    /// Each is sorted.
    sets: FrozenVec<Rc<[Term]>>,
    ids: RefCell<FxHashMap<Rc<[Term]>, SetId>>,
    unions: RefCell<FxHashMap<[SetId; 2], SetId>>,
    work: Cell<u64>,
}

impl SetId {
    pub const EMPTY: Self = Self(0);
}

impl Default for VariableSets {
    fn default() -> Self {
        let sets = FrozenVec::from(vec![Rc::from([])]);
        Self { sets, ids: RefCell::default(), unions: RefCell::default(), work: Cell::new(0) }
    }
}

impl VariableSets {
    pub fn members(&self, set: SetId) -> &[Term] {
        &self.sets[set.0 as usize]
    }

    pub fn work(&self) -> u64 {
        self.work.get()
    }

    pub fn only(&self, variable: Term) -> SetId {
        self.id_of(&[variable])
    }

    pub fn union(&self, a: SetId, b: SetId) -> SetId {
        let key = [a.min(b), a.max(b)];
        if key[0] == SetId::EMPTY || a == b {
            return key[1];
        }
        *self.unions.borrow_mut().entry(key).or_insert_with(|| {
            let mut all = [self.members(a), self.members(b)].concat();
            self.work.set(self.work.get() + 10 + all.len() as u64);
            // This sort merges the two runs.
            all.sort();
            all.dedup();
            self.id_of(&all)
        })
    }

    fn id_of(&self, members: &[Term]) -> SetId {
        if let Some(id) = self.ids.borrow().get(members) {
            return *id;
        }
        let (id, members) = (SetId(self.sets.len() as u32), Rc::<[Term]>::from(members));
        self.sets.push(members.clone());
        self.ids.borrow_mut().insert(members, id);
        id
    }
}
