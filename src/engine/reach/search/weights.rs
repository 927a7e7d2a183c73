//! Every random choice of the search. A number is a chance in percent, and a table holds shares.
//!
//! `--stats` shows how often each move wins, which is the evidence for changing one.

use super::moves::{Change, Editing, Onward, Variation, Writing};

// Which move is made.
pub const REVEAL: u8 = 65;
pub const VARIATIONS: [(Variation, usize); 5] = [
    (Variation::Retry, 10),
    (Variation::Relocate, 10),
    (Variation::Supply, 18),
    (Variation::Repeat, 12),
    (Variation::Edit, 50),
];

// Inside a move.
pub const SUPPLY_A_FIRST_TRY: u8 = 50;
pub const GO_ON_PAST_THE_MISS: u8 = 50;
pub const PROPOSE_ANEW: u8 = 50;
pub const SHIFT_BY_DISTANCE: u8 = 40;
pub const EDIT_NEAR_THE_END: u8 = 50;
pub const EDITINGS: [(Editing, usize); 4] =
    [(Editing::Change, 55), (Editing::InsertBefore, 33), (Editing::Double, 5), (Editing::Drop, 7)];
pub const CHANGES: [(Change, usize); 4] = [
    (Change::ShiftByDistance, 3),
    (Change::TuneToComparisons, 3),
    (Change::ProposeAnew, 1),
    (Change::Perturb, 3),
];
pub const INSIST_THAT_AN_EDIT_WRITES: u8 = 70;
pub const SUPPLY_THE_READER: u8 = 50;
pub const RENAME_IN_LATER_STEPS: u8 = 60;
pub const REPLAY_ON_ANY_WRITING_PATH: u8 = 50;
pub const WAYS_ONWARD: [(Onward, usize); 3] =
    [(Onward::KeepTaking, 3), (Onward::Graft, 3), (Onward::Supply, 4)];
pub const WRITINGS: [(Writing, usize); 5] = [
    (Writing::AsKnown, 2),
    (Writing::BeforeTheReader, 3),
    (Writing::BeforeTheEditedReader, 2),
    (Writing::AfterASupplier, 1),
    (Writing::AfterAnEdit, 2),
];
pub const KEEP_THE_WRITING_CALL: u8 = 40;
pub const KEEP_THE_READING_CALL: u8 = 30;

// What is remembered, of all that is no better than what is known.
pub const KEEP_A_MISS_OF_THE_TARGET: u8 = 25;
pub const KEEP_ANOTHER_MISS: u8 = 4;
pub const REPLACE_AN_EXAMPLE: u8 = 2;

// How a call is made up.
pub const START_FROM_THE_LONGER_OF_TWO: u8 = 30;
pub const COPY_AN_EXAMPLE: u8 = 25;
pub const LOOK_AT_RECENT_VALUES: u8 = 70;
pub const REUSE_A_KEY: u8 = 80;
pub const REUSE_A_NUMBER: u8 = 35;
pub const TAKE_AN_EXAMPLES_ARGUMENT: u8 = 55;
pub const TAKE_AN_EXAMPLES_PICK: u8 = 30;
pub const KEEP_THE_LAST_SENDER: u8 = 70;
pub const MATCH_RECENT_VALUES_BY_NAME: u8 = 85;
pub const TUNE_TO_COMPARISONS: u8 = 85;
pub const PERTURB_WHAT_CANNOT_BE_TUNED: u8 = 50;
pub const TAKE_A_PREFERRED_OPERATION: u8 = 80;
pub const INSIST_ON_THE_PATH: u8 = 40;
pub const TAKE_THE_SHORTEST_WAY_TO_THE_END: u8 = 85;

// In tests of large collections.
pub const STAY_WITH_THE_SAME_ELEMENT: u8 = 65;
pub const FILL_AS_BEFORE: u8 = 75;
pub const WRITE_TO_THE_CROWD: u8 = 60;
