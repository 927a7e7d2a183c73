//! For each state and event of a chart, whether the chart says what happens.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::fsm::{Fact, Survey};
use mbtgen_core::model::{Chart, Name, Trigger};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    Unspecified,
    /// It depends on a guard. For abstract states: the search could not tell.
    Open,
    Specified,
}

pub struct Matrix {
    pub events: Vec<Name>,
    /// For each leaf.
    pub rows: Vec<(Name, Vec<Cell>)>,
}

pub fn of(survey: &Survey, chart: &Chart) -> Matrix {
    let model = &survey.model;
    let mut events = IndexSet::new();
    let mut cells = FxHashMap::default();
    for (transition, fact) in model.transitions.iter().zip(&survey.transitions) {
        let event = match &transition.trigger {
            _ if !model.is_within(transition.source, chart.root) => continue,
            Trigger::Operation(id) => &model[*id].name,
            Trigger::Signal(name) => name,
            Trigger::Always | Trigger::After(_) | Trigger::Move => continue,
        };
        let cell = match fact {
            Fact::Never(_) if chart.is_abstract => Cell::Unspecified,
            Fact::Unknown(_) if chart.is_abstract => Cell::Open,
            _ if transition.guard.is_some() => Cell::Open,
            _ => Cell::Specified,
        };
        let known =
            cells.entry((transition.source, events.insert_full(event.clone()).0)).or_insert(cell);
        *known = cell.max(*known);
    }
    let rows = model.leaves(chart.root).map(|leaf| {
        let cell = |event| {
            model.around(leaf).filter_map(|state| cells.get(&(state, event)).copied()).max()
        };
        let cells = (0..events.len()).map(|event| cell(event).unwrap_or(Cell::Unspecified));
        (model[leaf].name.clone(), cells.collect())
    });
    Matrix { rows: rows.collect(), events: events.into_iter().collect() }
}
