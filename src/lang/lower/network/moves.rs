//! Finds every move of a network: each `step`, and each send paired with each receive of another machine.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::diagnostics::Diagnostics;
use crate::lower::statechart::Charts;
use crate::syntax::ast;
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::{ChartId, ClassId, Model, Name, ObjectId, TransitionId, Trigger, spelled};

/// A transition in one object's machine.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Participant {
    pub transition: TransitionId,
    pub object: ObjectId,
}

/// A `step`, or a send with its receive.
#[derive(Clone, Copy)]
pub struct Move {
    pub first: Participant,
    pub receiver: Option<Participant>,
}

impl Charts {
    pub(in crate::lower) fn network_transitions(&self) -> Vec<TransitionId> {
        let charts = self.by_trigger.get(&Trigger::Move).into_iter();
        charts.flat_map(IndexMap::values).flatten().copied().collect()
    }

    pub(super) fn network_charts(&self) -> Vec<ChartId> {
        self.by_trigger.get(&Trigger::Move).into_iter().flat_map(IndexMap::keys).copied().collect()
    }
}

/// `objects` has the class of each declared object, unless that had an error.
pub fn find_moves(
    model: &Model,
    charts: &Charts,
    objects: &[Option<ClassId>],
    diagnostics: &mut Diagnostics,
) -> Vec<Move> {
    let participants_of = |transition| participants_of(model, objects, transition);
    let machine =
        |participant: &Participant| (chart_of(model, participant.transition), participant.object);
    let transitions = charts.network_transitions();
    let mut receivers = IndexMap::<Name, Vec<Participant>>::new();
    for &id in &transitions {
        if let ast::Trigger::Receive(channel, _) = &charts.written[id.0].trigger {
            receivers.entry(channel.text.clone()).or_default().extend(participants_of(id));
        }
    }
    let mut moves = Vec::new();
    for first in transitions.iter().copied().flat_map(participants_of) {
        let trigger = &charts.written[first.transition.0].trigger;
        if let ast::Trigger::Send(channel, _) = trigger {
            for receiver in receivers.get(&channel.text).into_iter().flatten() {
                if machine(receiver) != machine(&first) {
                    moves.push(Move { first, receiver: Some(*receiver) });
                }
            }
        } else if let ast::Trigger::Step = trigger {
            moves.push(Move { first, receiver: None });
        }
        if moves.len() > limits::MOVES {
            let message = format!("the network has more than {} moves", grouped(limits::MOVES));
            let help = "each pair of a sender and a receiver is one, so use fewer objects";
            diagnostics.report(Diagnostic::error(model[first.transition].span, message).help(help));
            return Vec::new();
        }
    }
    // A transition with a mistake may have been somebody's partner.
    if !diagnostics.has_errors() {
        let used = moves.iter().flat_map(|each| [Some(each.first), each.receiver]).flatten();
        let used = FxHashSet::from_iter(used.map(|participant| participant.transition));
        for id in transitions.into_iter().filter(|id| !used.contains(id)) {
            diagnostics.report(never_moves(model, charts, id, !participants_of(id).is_empty()));
        }
    }
    moves
}

fn chart_of(model: &Model, transition: TransitionId) -> ChartId {
    model[model[transition].source].chart
}

fn participants_of(
    model: &Model,
    objects: &[Option<ClassId>],
    transition: TransitionId,
) -> Vec<Participant> {
    let owner = model[chart_of(model, transition)].owner;
    let has_it = |id: &usize| objects[*id].is_some_and(|class| model.is_kind_of(class, owner));
    (0..objects.len())
        .filter(has_it)
        .map(|id| Participant { transition, object: ObjectId(id) })
        .collect()
}

fn never_moves(model: &Model, charts: &Charts, id: TransitionId, has_machine: bool) -> Diagnostic {
    let span = model[id].span;
    if !has_machine {
        let class = &model[model[chart_of(model, id)].owner].name;
        return Diagnostic::error(span, format!("there is no `{class}` to make this move"))
            .help(format!("a network has the declared objects: `objects {{ one : {class} }}`"));
    }
    let (channel, verb, mark) = match &charts.written[id.0].trigger {
        ast::Trigger::Send(channel, _) => (channel, "receives", '?'),
        ast::Trigger::Receive(channel, _) => (channel, "sends", '!'),
        _ => unreachable!("any other move needs no partner"),
    };
    Diagnostic::error(span, format!("no other machine {verb} on `{}`", channel.text))
        .help(format!("add `on {}{mark}` to another chart", spelled(&channel.text)))
}
