//! Lowers each notation to the one model: attributes, and operations with a `pre` and a `post`.
//!
//! No evaluator knows a statechart, a channel, a timer or a place. Each folder here turns one of these
//! into hidden attributes and plain code, and asks `check` for the expressions that the user wrote in
//! it. Assertions alone become something else: automata that watch the events. `tests/snapshots` shows
//! what a small spec of each notation becomes, as `mbtgen_core::model::print` lists it.

pub mod assertion;
pub mod net;
pub mod network;
pub mod statechart;
pub mod time;
