//! A prefix of a test, with its inputs still open.

use std::rc::Rc;
use std::sync::Arc;

use mbtgen_core::alternatives::Counts;
use mbtgen_core::model::hypothesis::{Block, Event, Formula, Pattern, VariableId};
use mbtgen_core::model::{DecisionPath, Model};
use mbtgen_smt::fork::Conditions;
use mbtgen_smt::picker::NamedInput;
use mbtgen_smt::symbolic::{Call, Doubted, Output, World};

#[derive(Clone)]
pub struct Node {
    pub cursor: Cursor,
    pub conditions: Conditions,
    pub inputs: Vec<Rc<NamedInput>>,
    pub bindings: Vec<(VariableId, Doubted)>,
    /// For each conjunct of `where`.
    pub is_constrained: Vec<bool>,
    pub formula: Vec<Token>,
    /// The branches of an `and` that are done.
    pub finished: Vec<Run>,
    /// The guards passed since the last event, so that a loop of guards ends.
    pub guards: Vec<(Formula, Arc<Pattern>)>,
    pub rest: Arc<Pattern>,
    pub aim: Aim,
}

/// Where one run stands.
#[derive(Clone)]
pub struct Cursor {
    pub world: Rc<World>,
    pub run: Run,
    pub counts: Counts,
}

pub type Run = Vec<Rc<Planned>>;

pub struct Planned {
    pub event: Arc<Event>,
    pub call: Call,
    pub decision_path: DecisionPath,
    /// There is none if the model refuses.
    pub output: Option<Output>,
    /// If it does: the reasons that it allows, as messages.
    pub refusal: Output,
}

/// A piece of a Hennessy-Milner formula.
#[derive(Clone)]
pub enum Token {
    Allowed(Rc<Planned>),
    /// An event that the model does not allow as it was written.
    Disallowed(Rc<Planned>),
    Text(&'static str),
}

/// Which ends of the rest are wanted, and for each, whether the whole formula then holds.
#[derive(Clone)]
pub struct Aim {
    pub if_allowed: Option<bool>,
    pub if_disallowed: Option<bool>,
    pub then: Option<Rc<Conjunction>>,
}

/// The branches of an `and` that are still to come.
pub struct Conjunction {
    pub start: Cursor,
    pub branches: Vec<Arc<Pattern>>,
    pub then: Option<Rc<Conjunction>>,
}

impl Node {
    pub fn root(model: &Model, block: &Block) -> Self {
        Self {
            cursor: Cursor {
                world: World::known(&model.initial).into(),
                run: Run::new(),
                counts: Counts::new(&block.regularity),
            },
            conditions: Conditions::default(),
            inputs: Vec::new(),
            bindings: Vec::new(),
            is_constrained: vec![false; block.constraints.len()],
            formula: Vec::new(),
            finished: Vec::new(),
            guards: Vec::new(),
            rest: block.pattern.clone(),
            aim: Aim {
                if_allowed: block.select_valid.then_some(true),
                if_disallowed: block.select_invalid.then_some(false),
                then: None,
            },
        }
    }

    pub fn binding(&self, variable: VariableId) -> Option<&Doubted> {
        self.bindings.iter().find(|binding| binding.0 == variable).map(|binding| &binding.1)
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.finished.iter().chain([&self.cursor.run])
    }
}
