//! The chances by which a walk comes by its calls, in percent.

pub const TAKE_A_KNOWN_VALUE: u8 = 40;
pub const TUNE_AN_EARLIER_WRITER: u8 = 25;
pub const VARY_AN_ARM: u8 = 20;
pub const VARY_BY_PERTURBING: u8 = 50;
pub const STEER_A_HOPEFUL_ARM: u8 = 60;
pub const STEER_AN_ARM_THAT_MOSTLY_MISSES: u8 = 15;
pub const TAKE_FROM_THE_STATE: u8 = 50;
pub const TAKE_FROM_THE_SYSTEM_OBJECT: u8 = 30;
pub const REPLACE_AN_ARGUMENT: u8 = 60;
pub const START_REPEATING: u8 = 2;
