//! Every random choice of a walk. A number is a chance in percent, and a table holds shares.

// What the first runs are like.
pub const EARLY_SIZES: [(usize, usize); 4] = [(3, 1), (4, 1), (5, 1), (6, 1)];
pub const OBSERVE_EARLY: u8 = 90;
pub const REUSE_EARLY: u8 = 50;

// What a later run is like.
pub const STEER_BY_SUBDOMAINS: u8 = 15;
pub const START_FROM_A_TEST: u8 = 25;
/// The size that it grows a collection to. Small ones are cheap, so they come often.
pub const SIZES: [(usize, usize); 7] =
    [(2, 12), (4, 24), (7, 30), (12, 18), (24, 9), (70, 4), (270, 3)];
/// The chance of each operation to be in the run.
pub const SUBSETS: [(u8, usize); 3] = [(100, 4), (60, 3), (30, 3)];
/// The chance of a query after a change.
pub const OBSERVING: [(u8, usize); 3] = [(90, 4), (50, 4), (15, 2)];
/// The chance of each value to be awkward.
pub const AWKWARDNESS: [(u8, usize); 3] = [(0, 7), (5, 2), (30, 1)];
pub const GATHER_AT_A_BORDER: u8 = 15;
pub const GATHER_AT_ZERO: u8 = 15;
pub const SPREAD_OVER_WHOLE_RANGES: u8 = 20;
pub const REUSE: [(u8, usize); 3] = [(15, 3), (40, 5), (70, 2)];
pub const SPELL_FROM_AN_ALPHABET: u8 = 60;

// Which call is made.
pub const GROW_AT_FIRST: u8 = 90;
pub const GROW_BACK: u8 = 45;
pub const GROW_AS_BEFORE: u8 = 85;
pub const KEEP_A_CALL_WITHOUT_EFFECT: u8 = 20;
pub const KEEP_A_CALL_THAT_EMPTIES: u8 = 35;
pub const READ_WHAT_FEW_READ: u8 = 60;
pub const CALL_A_QUERY: u8 = 40;
pub const TAKE_ONE_OUT: u8 = 25;

// How a value is made up.
pub const NULL: u8 = 15;
pub const TAKE_FROM_THE_STATE: u8 = 65;
pub const VARY_A_KNOWN_VALUE: u8 = 30;
pub const TAKE_A_POSITION: u8 = 25;
pub const NEAR_A_CONSTANT: u8 = 8;
pub const TAKE_AN_END_OF_THE_RANGE: u8 = 5;
pub const DRAW_AS_THE_SEARCH_DOES: u8 = 10;

// In steering by sub-domains.
pub const TUNE_AN_EARLIER_WRITER: u8 = 25;
pub const VARY_AN_ARM: u8 = 20;
pub const VARY_BY_PERTURBING: u8 = 50;
pub const STEER_A_HOPEFUL_ARM: u8 = 60;
pub const STEER_AN_ARM_THAT_MOSTLY_MISSES: u8 = 15;
pub const REPLACE_AN_ARGUMENT: u8 = 60;
pub const START_REPEATING: u8 = 2;
