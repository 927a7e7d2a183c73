//! Prints the model in other notations.

pub mod prolog;

use crate::model::Model;
use crate::source::Sources;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Notation {
    /// A stand-alone ISO Prolog program with initial/1, step/4 and valid/2
    Prolog,
}

impl Notation {
    pub fn write(self, model: &Model, sources: &Sources) -> String {
        match self {
            Self::Prolog => prolog::program(model, sources),
        }
    }
}
