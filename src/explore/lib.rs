//! Walks over the model, which choose each step once the last one is answered. They need no solver.

pub mod drift;
pub mod walk;
