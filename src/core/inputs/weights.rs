//! The chances by which values are made up, in percent.

// Arguments.
pub const DOUBLE_A_LOW_NUMBERS_RANGE: u8 = 55;
pub const NULL: u8 = 20;
pub const NEAR_A_CONSTANT: u8 = 15;
pub const A_STRING_OF_THE_SPEC: u8 = 20;
pub const CHANGE_THE_SENDER: u8 = 15;
pub const SCALE_AND_NOT_SHIFT: u8 = 25;
pub const RESPELL: u8 = 40;
pub const PASS_ONE_MORE_TEST: u8 = 75;
pub const KEEP_THE_LENGTH: u8 = 60;

// What a system picks.
pub const PICK_A_TOKEN: u8 = 80;
pub const PICK_AN_EARLY_BINDING: u8 = 70;
pub const MATCH_A_PATTERN: u8 = 90;
pub const TAKE_A_MENTIONED_SIZE: u8 = 50;
