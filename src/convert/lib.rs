//! Other tools' models in, as the text of a spec, and diagrams out.

pub mod diagram;
pub mod import;
