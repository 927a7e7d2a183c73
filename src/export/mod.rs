//! Prints the model in other notations.

pub mod diagram;
pub mod prolog;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Notation {
    /// A stand-alone ISO Prolog program with initial/1, step/4 and valid/2
    Prolog,
    /// A Graphviz graph of the classes and the statecharts
    Dot,
    /// Markdown with a Mermaid diagram of the classes, and one of each statechart
    Mermaid,
}
