//! Dead states and dead loops: leaves that a machine can come to, and that no transition leads out of.
//!
//! A transition counts as a way out unless it is proved never to fire, so what is reported is so.
//! The traps are the strongly connected components of the graph of leaves that no edge leaves.

use petgraph::graph::{DiGraph, NodeIndex};

use super::way;
use crate::fsm::{Fact, Survey};
use mbtgen_core::diagnostic::{Diagnostic, counted, listed};
use mbtgen_core::model::{Milestone, Model, StateId, StateKind, TransitionId};

/// A warning names so many states of a loop.
const NAMED: usize = 6;

pub fn traps(survey: &Survey) -> Vec<Diagnostic> {
    let model = &survey.model;
    let mut graph = DiGraph::<(), (), usize>::default();
    model.states.iter().for_each(|_| _ = graph.add_node(()));
    for id in
        model.transition_ids().filter(|id| !matches!(survey.transitions[id.0], Fact::Never(_)))
    {
        let mut entered = model.may_enter(id);
        entered.retain(|state| model[*state].children.is_empty());
        for from in left_by(model, id) {
            entered.iter().for_each(|to| _ = graph.add_edge(from.0.into(), to.0.into(), ()));
        }
    }
    let loops = petgraph::algo::kosaraju_scc(&graph).into_iter().map(|nodes| {
        let mut leaves = Vec::from_iter(nodes.into_iter().map(|node| StateId(node.index())));
        leaves.retain(|leaf| model[*leaf].children.is_empty());
        leaves.sort();
        let mut next = leaves.iter().flat_map(|leaf| graph.neighbors(NodeIndex::new(leaf.0)));
        let is_closed = next.all(|next| leaves.binary_search(&StateId(next.index())).is_ok());
        (leaves, is_closed)
    });
    let loops = Vec::from_iter(
        loops.filter(|(leaves, _)| leaves.iter().any(|leaf| survey.way_to(*leaf).is_some())),
    );
    let traps = loops.iter().filter(|(_, is_closed)| *is_closed).filter_map(|(leaves, _)| {
        let mut others = loops.iter().filter(|(other, _)| {
            other != leaves && model[other[0]].chart == model[leaves[0]].chart
        });
        // If all else in the chart only leads up to it, it is the usual life of the machine.
        let is_main =
            leaves.len() > 1 && others.all(|(other, is_closed)| other.len() == 1 && !is_closed);
        let is_meant = is_main
            || may_be_deleted(model, leaves[0])
            || leaves
                .iter()
                .any(|leaf| model[*leaf].kind == StateKind::Final || is_initial(model, *leaf))
            || matches!(leaves[..], [only] if is_alone(model, only));
        if is_meant {
            return None;
        }
        let ways = leaves.iter().filter_map(|leaf| Some((*leaf, survey.way_to(*leaf)?)));
        let (first, calls) = ways.min_by_key(|(_, calls)| calls.len())?;
        Some(warning(model, first, leaves).note(way(model, calls)))
    });
    traps.collect()
}

fn left_by(model: &Model, id: TransitionId) -> impl Iterator<Item = StateId> {
    let source = model[id].source;
    let all = model[id].domain.into_iter().flat_map(|domain| model.leaves(domain));
    all.filter(move |leaf| model.is_within(*leaf, source) || model.are_orthogonal(*leaf, source))
}

/// Deleting an object ends its machine in any state, so none of its states is a trap.
fn may_be_deleted(model: &Model, leaf: StateId) -> bool {
    let owner = model[model[leaf].chart].owner;
    let is_related = |class| model.is_kind_of(class, owner) || model.is_kind_of(owner, class);
    model.deleted.iter().copied().any(is_related)
}

fn is_initial(model: &Model, leaf: StateId) -> bool {
    let chart = &model[model[leaf].chart];
    model.start.contains(&Milestone::Enters(leaf))
        || !chart.is_abstract && model.entered(chart.root, &[]).contains(&leaf)
}

/// There is nowhere else in its region to go.
fn is_alone(model: &Model, leaf: StateId) -> bool {
    let is_region = |state: &StateId| {
        model[*state].parent.is_some_and(|parent| model[parent].kind == StateKind::Parallel)
    };
    model.around(leaf).find(is_region).is_some_and(|region| model.leaves(region).count() == 1)
}

fn warning(model: &Model, first: StateId, leaves: &[StateId]) -> Diagnostic {
    let span = model[first].span;
    if leaves.len() == 1 {
        let message = format!("`{}` is a dead state: nothing leads out of it", model[first].name);
        let help = "add a way out of it, or declare it as `final`";
        return Diagnostic::warning(span, message).help(help);
    }
    let mut names =
        Vec::from_iter(leaves.iter().take(NAMED).map(|leaf| format!("`{}`", model[*leaf].name)));
    if leaves.len() > NAMED {
        names.push(counted(leaves.len() - NAMED, "more state"));
    }
    let message = format!("{} are a dead loop: nothing leads out of them", listed(&names, "and"));
    Diagnostic::warning(span, message)
        .help("unless that is meant, add a way back, or on to a `final` state")
}
