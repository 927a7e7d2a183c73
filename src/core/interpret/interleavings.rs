//! Lists the ways in which a step can end, over all orders of a network's moves.
//!
//! The orders are far more than the states that they pass through: five machines with four moves each
//! have billions of orders, and a few thousand states. So the rounds of the step are run once from each
//! state, which gives a graph. Its paths are then told apart only by their end and their messages.

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Call, Faulty, Machine, Mode, Output, Probing, Step};
use crate::model::{Decomposition, Model, Operation, Repeat, Role, SYSTEM, Slot, State, Value};
use crate::state_space::StateKey;

/// What it costs to keep the start of a round, and to follow an edge of the graph.
const WORK_PER_ROUND: usize = 300;
const WORK_PER_EDGE: usize = 30;

/// One order for each way in which a step can end.
#[derive(Default)]
pub struct Interleavings {
    /// Each call has its picks.
    pub steps: Vec<(Call, Step)>,
    pub work: usize,
    /// Otherwise the work has run out, or some order shows a fault of the spec.
    pub is_complete: bool,
}

/// What a machine keeps while it tries every order.
pub(super) struct Branching<'m> {
    operation: &'m Operation,
    most_work: usize,
    /// The picks of one order for each way to the end of the first loop that has a choice.
    ends: Vec<Vec<Value>>,
}

/// The start of a round that has a choice of moves.
struct Fork {
    state: State,
    slots: Vec<Value>,
    /// The slot of the pick that makes the choice.
    pick: Slot,
}

/// Where rounds without a choice have led, and what they have sent.
enum Arrival {
    Fork(Fork, Output),
    Rest(Output),
    DeadEnd,
}

/// A move, and the rounds after it up to the next fork or a state of rest.
struct Edge {
    chosen: usize,
    sent: Option<usize>,
    target: usize,
}

impl Operation {
    /// The system has a say in it, but only in the order of a network's moves.
    pub fn only_orders_moves(&self) -> bool {
        !self.picks.is_empty() && self.picks.iter().all(|pick| pick.kind.orders_actions())
    }
}

/// The call has no picks, and its operation only orders moves. The probes see every round of every order.
pub fn interleavings(
    model: &Model,
    (state, call): (&State, &Call),
    probing: &mut Probing<'_>,
    most_work: usize,
) -> Interleavings {
    let operation = &model[call.operation];
    let with =
        |picks: Vec<Value>| Call { arguments: [&call.arguments[..], &picks[..]].concat(), ..*call };
    let mut found = Interleavings::default();
    let mut untried = vec![vec![Value::Null; operation.picks.len()]];
    while let Some(picks) = untried.pop() {
        let begun = with(picks.clone());
        let mut machine = Machine::new(model, state, &begun.arguments);
        let most_work = most_work.saturating_sub(found.work);
        machine.branching = Some(Branching { operation, most_work, ends: Vec::new() }.into());
        machine.mode = Mode::Probed(probing);
        let step = machine.step(&begun, Decomposition::None);
        found.work += machine.work;
        let (Ok(step), Some(branching)) = (step, machine.branching) else { return found };
        if step.work > most_work {
            return found;
        }
        untried.extend(branching.ends.into_iter().rev());
        if step.is_dropped {
            continue;
        }
        let unused = |pick| if pick == Value::Null { Value::integer(1) } else { pick };
        let whole = with(picks.into_iter().map(unused).collect());
        let Ok(step) = super::step(model, state, &whole, Decomposition::Paths) else {
            return found;
        };
        found.work += step.work;
        found.steps.push((whole, step));
    }
    Interleavings { is_complete: true, ..found }
}

impl Machine<'_, '_> {
    /// Runs the loop as usual if the picks so far lead to its end. Otherwise it notes the ways there,
    /// and drops the step. `chosen` is where a round puts the number of its move.
    pub(super) fn repeat_in_every_order(&mut self, repeat: &Repeat, chosen: Slot) -> Faulty<()> {
        let Arrival::Fork(first, _) = self.run_to_a_choice(repeat, None)? else { return Ok(()) };
        let picks = self.picks_in(&first.slots);
        let unused = self.unused_picks();
        let graph = self.graph_of_moves(repeat, chosen, first)?;
        for moves in self.distinct_paths(&graph) {
            // With too few picks left, the step comes to the fault that says so.
            let mut picks = picks.clone();
            for (place, number) in unused.iter().zip(moves) {
                picks[*place] = Value::integer(number);
            }
            self.branching.iter_mut().for_each(|branching| branching.ends.push(picks.clone()));
        }
        self.is_dropped = true;
        Ok(())
    }

    /// `choice` gets the number of the move that the first round makes, from the slot that it names.
    fn run_to_a_choice(
        &mut self,
        repeat: &Repeat,
        mut choice: Option<(Slot, &mut Option<usize>)>,
    ) -> Faulty<Arrival> {
        self.is_dropped = false;
        (self.output.messages, self.output.order) = Default::default();
        loop {
            let (state, slots) = (self.state.clone(), self.slots.clone());
            let sent = Output { source: None, ..self.output.clone() };
            self.charge(WORK_PER_ROUND, repeat.again.span)?;
            self.run(&repeat.body)?;
            if let Some((chosen, made)) = choice.take() {
                let number = self.slots[self.base + chosen.0].as_integer();
                *made = number.and_then(|number| usize::try_from(number).ok());
            }
            if self.is_dropped {
                return Ok(match self.missing_pick() {
                    Some(pick) => Arrival::Fork(Fork { state, slots, pick }, sent),
                    None => Arrival::DeadEnd,
                });
            }
            if !self.holds(&repeat.again)? || self.is_out_of_work() {
                return Ok(Arrival::Rest(Output { source: None, ..self.output.clone() }));
            }
        }
    }

    /// The edges of each node. A state of rest has none, and node 0 is the first fork.
    fn graph_of_moves(
        &mut self,
        repeat: &Repeat,
        chosen: Slot,
        first: Fork,
    ) -> Faulty<Vec<Option<Vec<Edge>>>> {
        let mut nodes = FxHashMap::from_iter([(self.lasting_state(), 0)]);
        let (mut graph, mut outputs) = (vec![None], IndexSet::new());
        let mut pending = vec![(0, first)];
        while let Some((node, fork)) = pending.pop().filter(|_| !self.is_out_of_work()) {
            let (mut edges, mut least) = (Vec::new(), 1);
            loop {
                self.state.clone_from(&fork.state);
                self.slots.clone_from(&fork.slots);
                self.bind(fork.pick, Value::integer(least));
                self.bind(chosen, Value::Null);
                let mut made = None;
                let arrival = self.run_to_a_choice(repeat, Some((chosen, &mut made)))?;
                // A pick stands for the first enabled move from it on, if there is one.
                let Some(made) = made.filter(|made| *made >= least) else { break };
                least = made + 1;
                let (next, output) = match arrival {
                    Arrival::Fork(next, output) => (Some(next), output),
                    Arrival::Rest(output) => (None, output),
                    Arrival::DeadEnd => continue,
                };
                let target = *nodes.entry(self.lasting_state()).or_insert(graph.len());
                if target == graph.len() {
                    graph.push(None);
                    pending.extend(next.map(|next| (target, next)));
                }
                let sent = (!output.messages.is_empty()).then(|| outputs.insert_full(output).0);
                edges.push(Edge { chosen: made, sent, target });
            }
            graph[node] = Some(edges);
        }
        Ok(graph)
    }

    /// The moves of one path to each state of rest, for each sequence of messages.
    fn distinct_paths(&mut self, graph: &[Option<Vec<Edge>>]) -> Vec<Vec<usize>> {
        // Each sequence of messages has a number, by that of the sequence before its last part.
        let mut sequences = IndexSet::<(usize, usize), rustc_hash::FxBuildHasher>::default();
        let mut seen = FxHashSet::from_iter([(0, 0)]);
        let (mut pending, mut paths) = (vec![(0, 0, Vec::new())], Vec::new());
        while let Some((node, sent, moves)) = pending.pop().filter(|_| !self.is_out_of_work()) {
            let Some(edges) = &graph[node] else {
                paths.push(moves);
                continue;
            };
            for edge in edges.iter().rev() {
                self.work += WORK_PER_EDGE + moves.len();
                let sent = edge.sent.map_or(sent, |more| 1 + sequences.insert_full((sent, more)).0);
                if seen.insert((edge.target, sent)) {
                    pending.push((edge.target, sent, [&moves[..], &[edge.chosen]].concat()));
                }
            }
        }
        paths
    }

    fn is_out_of_work(&self) -> bool {
        self.branching.as_ref().is_some_and(|branching| self.work > branching.most_work)
    }

    /// Without the count of choices, which differs between the ways to one state.
    fn lasting_state(&self) -> StateKey {
        let mut state = self.state.clone();
        let system = state.object_mut(SYSTEM);
        for (id, field) in self.model[system.class].attributes.iter().zip(&mut system.fields) {
            if self.model[*id].role == Role::Scratch {
                *field = Value::Null;
            }
        }
        StateKey::of(self.model, &state)
    }

    fn picks_in(&self, slots: &[Value]) -> Vec<Value> {
        let picks = self.branching.iter().flat_map(|branching| &branching.operation.picks);
        picks.map(|pick| slots[self.base + pick.slot.0].clone()).collect()
    }

    /// The places of the picks that have no value, of those that the last round has asked for.
    fn unused_picks(&self) -> Vec<usize> {
        let picks = self.branching.iter().flat_map(|branching| &branching.operation.picks);
        let asked = picks.enumerate().filter(|(_, pick)| Some(pick.span) == self.last_filter);
        let unused = asked.filter(|(_, pick)| self.slots[self.base + pick.slot.0] == Value::Null);
        unused.map(|(place, _)| place).collect()
    }

    /// The pick for lack of which the round has been dropped.
    fn missing_pick(&self) -> Option<Slot> {
        let place = *self.unused_picks().first()?;
        Some(self.branching.as_ref()?.operation.picks[place].slot)
    }
}
