//! Walks over the model, which choose each step once the last one is answered. They need no solver.
//!
//! | part | its job |
//! | --- | --- |
//! | `draws` | makes up calls, at a scale that each run draws anew |
//! | `walker` | chooses the next call |
//! | `drift` | keeps it off the borders where a rounding error would show |
//! | `follower` | judges answers, and follows the picks that they show |
//! | `picking` | finds the picks that could explain an answer |
//! | `overlap` | judges calls that overlap, or whose answers are lost |
//! | `instants`, `waits` | find when a call may go otherwise on the real clock, and move waits away from there |
//! | `gaps` | says beforehand what the follower cannot judge |
//! | `trial` | makes calls on a system, and shrinks those that fail |
//! | `script`, `bytes` | make known calls again whatever the system picks, and store them |

pub mod bytes;
pub mod draws;
pub mod drift;
pub mod follower;
pub mod gaps;
pub mod growth;
pub mod instants;
pub mod overlap;
mod picking;
pub mod script;
mod shown;
pub mod trial;
pub mod waits;
pub mod walker;
mod weights;
