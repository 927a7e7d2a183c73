//! Dead states and dead loops: leaves that a machine can come to, and that no transition leads out of.
//!
//! A transition counts as a way out unless it is proved never to fire, so what is reported is so.

use petgraph::graph::{DiGraph, NodeIndex};

use super::way;
use crate::fsm::{Fact, Survey};
use mbtgen_core::diagnostic::{Diagnostic, counted, listed};
use mbtgen_core::model::{Milestone, Model, StateId, StateKind, TransitionId};

/// A warning names so many states of a loop.
const NAMED: usize = 6;

pub fn traps(survey: &Survey) -> Vec<Diagnostic> {
    let (model, mut graph) = (&survey.model, DiGraph::<(), (), usize>::default());
    model.states.iter().for_each(|_| _ = graph.add_node(()));
    for id in
        model.transition_ids().filter(|id| !matches!(survey.transitions[id.0], Fact::Never(_)))
    {
        let entered = Vec::from_iter(
            model.may_enter(id).into_iter().filter(|own| model[*own].children.is_empty()),
        );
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
    let loops =
        Vec::from_iter(loops.filter(|own| own.0.iter().any(|leaf| survey.way_to(*leaf).is_some())));
    let traps = loops.iter().filter(|own| own.1).filter_map(|(leaves, _)| {
        let mut others = loops
            .iter()
            .filter(|own| own.0 != *leaves && model[own.0[0]].chart == model[leaves[0]].chart);
        // If all else in the chart only leads up to it, it is the usual life of the machine.
        let is_main =
            leaves.len() > 1 && others.all(|(own, is_closed)| own.len() == 1 && !is_closed);
        let is_meant = is_main
            || may_be_deleted(model, leaves[0])
            || leaves
                .iter()
                .any(|leaf| model[*leaf].kind == StateKind::Final || is_initial(model, *leaf))
            || matches!(leaves[..], [only] if is_alone(model, only));
        let ways = leaves.iter().filter_map(|leaf| Some((*leaf, survey.way_to(*leaf)?)));
        let (first, calls) = ways.min_by_key(|own| own.1.len()).filter(|_| !is_meant)?;
        Some(warning(model, first, leaves).note(way(model, calls)))
    });
    traps.collect()
}

fn left_by(model: &Model, id: TransitionId) -> impl Iterator<Item = StateId> {
    let (source, all) =
        (model[id].source, model[id].domain.into_iter().flat_map(|domain| model.leaves(domain)));
    all.filter(move |leaf| model.is_within(*leaf, source) || model.are_orthogonal(*leaf, source))
}

/// That ends an object's machine in any state.
fn may_be_deleted(model: &Model, leaf: StateId) -> bool {
    let owner = model[model[leaf].chart].owner;
    model
        .deleted
        .iter()
        .any(|class| model.is_kind_of(*class, owner) || model.is_kind_of(owner, *class))
}

fn is_initial(model: &Model, leaf: StateId) -> bool {
    let chart = &model[model[leaf].chart];
    model.start.contains(&Milestone::Enters(leaf))
        || !chart.is_abstract && model.entered(chart.root, &[]).contains(&leaf)
}

/// There is nowhere else in its region to go.
fn is_alone(model: &Model, leaf: StateId) -> bool {
    let is_region = |state: &StateId| {
        model[*state].parent.is_some_and(|own| model[own].kind == StateKind::Parallel)
    };
    model.around(leaf).find(is_region).is_some_and(|region| model.leaves(region).count() == 1)
}

fn warning(model: &Model, first: StateId, leaves: &[StateId]) -> Diagnostic {
    let span = model[first].span;
    if leaves.len() == 1 {
        let warning = Diagnostic::warning(
            span,
            format!("`{}` is a dead state: nothing leads out of it", model[first].name),
        );
        return warning.help("add a way out of it, or declare it as `final`");
    }
    let mut names =
        Vec::from_iter(leaves.iter().take(NAMED).map(|leaf| format!("`{}`", model[*leaf].name)));
    names.extend((leaves.len() > NAMED).then(|| counted(leaves.len() - NAMED, "more state")));
    let message = format!("{} are a dead loop: nothing leads out of them", listed(&names, "and"));
    Diagnostic::warning(span, message)
        .help("unless that is meant, add a way back, or on to a `final` state")
}
