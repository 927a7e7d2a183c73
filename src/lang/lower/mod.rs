//! Lowers each notation to the one model: attributes, and operations with a `pre` and a `post`.
//!
//! No evaluator knows a statechart, a channel, a timer or a place. Each folder here turns one of these
//! into hidden attributes and plain code, and asks `check` for the expressions that the user wrote in
//! it. Assertions alone become something else: automata that watch the events. `tests/snapshots` shows
//! what a small spec of each notation becomes, as `mbtgen_core::model::print` lists it.
//!
//! A transition's post may make an object whose machine then starts, so checking and lowering call one
//! another. The checker carries `Charts`, `Timing` and `Macrostep` for that, and can only ask:
//!
//! | where it meets | it calls |
//! | --- | --- |
//! | `isIn` | `statechart::state_test` |
//! | `^name(…)` | `Charts::has_event`, `statechart::raise` |
//! | `new` | `network::has_class`, `statechart::start_machines` |
//! | a pick | `statechart::tally` |
//! | `now`, `elapse` | `time::now`, `time::require_time` |
//! | a fault of the initial state | `network::has_move_at` |

pub mod assertion;
pub mod claims;
pub mod contexts;
pub mod net;
pub mod network;
pub mod statechart;
pub mod time;
