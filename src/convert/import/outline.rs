//! A spec with one statechart, before it is written. Names are as in the model, without quotes.

use std::rc::Rc;

use indexmap::IndexSet;

use super::names::spelled;
use super::script::{Code, Statement};
use mbtgen_core::model::quoted;

/// The name of the statechart.
pub const CHART: &str = "Machine";
/// The name of the query for the active states.
pub const CONFIGURATION: &str = "configuration";

#[derive(Default)]
pub struct Outline {
    /// What the model is, as in "Mealy machine".
    pub kind: &'static str,
    /// What the reader of the spec should know, a line each.
    pub notes: Vec<String>,
    /// Parts of the model that say nothing about its behaviour.
    pub left_out: IndexSet<String>,
    /// Groups of declarations, as text.
    pub declarations: Vec<Vec<String>>,
    /// The messages that only those send.
    pub messages: Vec<String>,
    /// The names that no attribute may have, such as those of the parameters.
    pub taken_names: &'static [&'static str],
    /// It then also ignores the events that it has no transition for.
    pub follows_scxml: bool,
    /// Its entry gives the variables their initial values.
    pub chart: State,
}

#[derive(Default)]
pub struct State {
    pub kind: Kind,
    pub name: String,
    pub comment: Option<String>,
    /// For a history, where it leads at first.
    pub initial: Vec<String>,
    pub requirements: Vec<String>,
    pub entry: Vec<Statement>,
    pub exit: Vec<Statement>,
    pub transitions: Vec<Transition>,
    pub children: Vec<State>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    State,
    Region,
    Final,
    History,
    DeepHistory,
}

#[derive(Clone, Default)]
pub struct Transition {
    /// Without one, it fires after its delay, or else as soon as its guard holds.
    pub trigger: Option<String>,
    /// As a spec writes it.
    pub delay: Option<String>,
    /// The trigger's parameter, and the value that picks this transition.
    pub argument: Option<(&'static str, String)>,
    pub guard: Option<Code>,
    pub is_local: bool,
    pub targets: Vec<String>,
    pub result: Option<String>,
    pub actions: Rc<[Statement]>,
}

impl State {
    pub fn named(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    pub fn is_history(&self) -> bool {
        matches!(self.kind, Kind::History | Kind::DeepHistory)
    }

    /// It and all inside it, in the order written.
    pub fn all(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children.iter().flat_map(Self::all)).collect()
    }

    /// Its own. Transitions that share their actions stand next to each other.
    pub fn scripts(&self) -> Vec<&[Statement]> {
        let mut actions = Vec::from_iter(self.transitions.iter().map(|each| &*each.actions));
        actions.dedup_by(|a, b| std::ptr::eq(*a, *b));
        [vec![&self.entry[..], &self.exit], actions].concat()
    }
}

pub fn is_in(state: &str) -> String {
    format!("{CHART}.isIn({})", spelled(state))
}

/// The query that tells which of these states are active.
pub fn configuration(atomic: &[String]) -> Vec<String> {
    let entries = atomic.iter().map(|name| format!("  {} <- {}", quoted(name), is_in(name)));
    vec![
        "-- The active states that have no substates.".to_owned(),
        format!("query {CONFIGURATION} : Set(String) = Map{{"),
        Vec::from_iter(entries).join(",\n"),
        "}->select(id <- isActive | isActive)->keys()".to_owned(),
    ]
}
