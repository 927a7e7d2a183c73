//! What the user may set about a search: its bounds, its effort and its seed.

use crate::budget::Budget;

/// Many questions are asked and few have to be answered, so each gets this part of the effort.
pub const EFFORT_SHARE: u32 = 10;

#[derive(Clone, Copy, Debug)]
pub struct Options<'b> {
    /// Every phase draws on it.
    pub budget: &'b Budget,
    pub bounds: Bounds,
    pub effort: u32,
    pub max_tests: usize,
    /// The steps that the search tries for a goal without coming nearer to it.
    pub search: usize,
    pub max_length: usize,
    /// Stands for `max_length` where all goals are about states, and for tests that are mostly a loop.
    pub max_tour: usize,
    /// Tests that are built to a recipe are added until a block has so many steps.
    pub max_steps: usize,
    /// The elements that some tests fill each collection with.
    pub crowd: usize,
    pub seed: u64,
    /// Whether to work out the reasons for every infeasible goal.
    pub explains: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The elements of a collection input.
    pub collection: usize,
    /// The rounds of a recursion or a range whose end the inputs decide.
    pub depth: usize,
    /// The timers that one `elapse` fires.
    pub timers: usize,
}

impl Options<'_> {
    pub fn solving(self) -> (Bounds, u32) {
        (self.bounds, self.effort)
    }
}
