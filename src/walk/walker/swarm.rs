//! Chooses calls by weights that each run draws anew, as in swarm testing (Groce et al., 2012).
//!
//! With every operation equally likely, `clear` and `pop` keep a stack nearly empty for ever. So a run leaves
//! some operations out, and has one collection that it grows to a size and then keeps near it.

use super::{Tried, Walker, Walking};
use crate::draws::Scale;
use crate::growth::Growing;
use crate::weights;
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::{Domain, Operation, OperationId, State};

/// So many calls are run on the model for one step.
const TRIES: usize = 6;
/// A collection that has failed to grow so often in a row has come to its limit.
const MOST_STALLS: usize = 3;
/// After so many steps without a change, guards are likely to be in the way.
const MOST_IDLE_STEPS: usize = 6;

/// What one run is like.
#[derive(Default)]
pub struct Swarm {
    /// The operations of the run with their weights: those that are no queries, and those that are.
    actions: Vec<(OperationId, usize)>,
    queries: Vec<(OperationId, usize)>,
    observing: u8,
    pub owes_a_query: bool,
    /// The place of the collection that it grows, and how far.
    focus: Option<usize>,
    size: usize,
    has_grown: bool,
    stalls: usize,
}

/// A part of the state that can grow, and the operations that have been seen to make it.
pub struct Growth {
    pub part: Growing,
    pub growers: Vec<OperationId>,
}

impl Walker<'_> {
    /// Also draws the scale of the run's values, and says how long the run is to be.
    pub(super) fn draw_swarm(&mut self, may_be_awkward: bool) -> usize {
        let (model, inputs) = (self.model, &mut self.draws.inputs);
        let size = inputs.weighted(&weights::SIZES).min(self.options.max_length / 3);
        let share = inputs.weighted(&weights::SUBSETS);
        let mut swarm = Swarm {
            observing: inputs.weighted(&weights::OBSERVING),
            focus: (!self.growths.is_empty()).then(|| inputs.below(self.growths.len())),
            size,
            ..Swarm::default()
        };
        for id in model.operation_ids() {
            let weight = 1 << inputs.below(3);
            if model[id].is_query {
                swarm.queries.push((id, weight * telling(&model[id])));
            } else if inputs.chance(share) {
                swarm.actions.push((id, weight * (1 + model[id].parameters.len().min(3))));
            }
        }
        if swarm.actions.is_empty() {
            swarm.actions.extend(model.operation_ids().map(|id| (id, 1)));
        }
        self.draws.scale = Scale::drawn(inputs, size, may_be_awkward);
        self.swarm = Some(swarm);
        2 * size + (16 << self.draws.inputs.below(3))
    }

    /// There is none where steering by sub-domains is likelier to get on.
    pub(super) fn swarm_step(
        &mut self,
        swarm: &mut Swarm,
        state: &State,
    ) -> Walking<Option<Tried>> {
        let size = swarm.focus.map_or(0, |focus| self.growths[focus].part.size(self.model, state));
        swarm.has_grown |= size >= swarm.size;
        // A long climb is looked at only now and then.
        let observing = if swarm.has_grown { swarm.observing } else { swarm.observing / 5 };
        let is_last = self.length == self.end;
        let inputs = &mut self.draws.inputs;
        let observes = match std::mem::take(&mut swarm.owes_a_query) {
            true => inputs.chance(observing) || is_last,
            false => swarm.has_grown && inputs.chance(weights::CALL_A_QUERY),
        };
        if observes && let Some(tried) = self.weighted_step(&swarm.queries, state, &|_| true)? {
            return Ok(Some(tried));
        }
        if let Some(focus) = swarm.focus.filter(|_| size < swarm.size) {
            let chance = if swarm.has_grown { weights::GROW_BACK } else { weights::GROW_AT_FIRST };
            if self.draws.inputs.chance(chance) {
                if let Some(tried) = self.growing_step(swarm, focus, size, state)? {
                    swarm.stalls = 0;
                    return Ok(Some(tried));
                }
                swarm.stalls += 1;
                if swarm.stalls >= MOST_STALLS && size > 0 {
                    (swarm.size, swarm.stalls) = (size, 0);
                    self.end = self.end.min(self.length + 64);
                }
            }
        }
        if self.still > MOST_IDLE_STEPS {
            return Ok(None);
        }
        let may_empty =
            swarm.has_grown && self.draws.inputs.chance(weights::KEEP_A_CALL_THAT_EMPTIES);
        let (model, part) = (self.model, swarm.focus.map(|focus| self.growths[focus].part));
        let keeps_most = |after: &State| {
            may_empty || part.is_none_or(|part| 2 * part.size(model, after) + 2 >= size)
        };
        self.weighted_step(&swarm.actions, state, &keeps_most)
    }

    fn weighted_step(
        &mut self,
        operations: &[(OperationId, usize)],
        state: &State,
        may_lead_to: &dyn Fn(&State) -> bool,
    ) -> Walking<Option<Tried>> {
        let mut operation = None;
        for round in 0..TRIES {
            // An operation gets a second try, or those that are hard to get right would be rare.
            if round % 2 == 0 {
                operation = self.draw_operation(operations);
            }
            let Some(operation) = operation else { return Ok(None) };
            let Some(tried) = self.drawn_step(operation, state)? else { continue };
            let is_without_effect = match &tried.step.response {
                Response::Accepted(_) => {
                    self.may_write[operation.0] && tried.step.state.is_identical(state)
                }
                Response::Refused => true,
                Response::Unassumed => false,
            };
            let is_wanted =
                !is_without_effect || self.draws.inputs.chance(weights::KEEP_A_CALL_WITHOUT_EFFECT);
            if is_wanted && may_lead_to(&tried.step.state) {
                return Ok(Some(tried));
            }
        }
        Ok(None)
    }

    /// One that the pattern offers.
    fn draw_operation(&mut self, operations: &[(OperationId, usize)]) -> Option<OperationId> {
        let offered;
        let mut operations = operations;
        if self.course.is_some() {
            offered = Vec::from_iter(operations.iter().copied().filter(|(id, _)| self.offers(*id)));
            operations = &offered;
        }
        (!operations.is_empty()).then(|| self.draws.inputs.weighted(operations))
    }

    fn growing_step(
        &mut self,
        swarm: &Swarm,
        focus: usize,
        size: usize,
        state: &State,
    ) -> Walking<Option<Tried>> {
        for _ in 0..TRIES {
            let inputs = &mut self.draws.inputs;
            let growers = &self.growths[focus].growers;
            let is_in_run = |id: &OperationId| swarm.actions.iter().any(|(action, _)| action == id);
            let mut rivals = [(); 3].map(|()| inputs.pick(growers).copied()).into_iter().flatten();
            let known = rivals.clone().find(is_in_run).or(rivals.next());
            let operation = match known.filter(|_| inputs.chance(weights::GROW_AS_BEFORE)) {
                Some(known) => known,
                None => OperationId(inputs.below(self.model.operations.len())),
            };
            if self.may_write[operation.0]
                && let Some(tried) = self.drawn_step(operation, state)?
                && self.growths[focus].part.size(self.model, &tried.step.state) > size
            {
                if !self.growths[focus].growers.contains(&operation) {
                    self.growths[focus].growers.push(operation);
                }
                return Ok(Some(tried));
            }
        }
        Ok(None)
    }

    /// A call that is turned down is tried again with its numbers in order, as a start and an end have to be.
    fn drawn_step(&mut self, operation: OperationId, state: &State) -> Walking<Option<Tried>> {
        let call = self.draws.call(operation, state);
        let ordered = with_numbers_in_order(&self.model[operation], &call);
        let tried = self.attempt(state, call, false)?;
        match ordered {
            Some(ordered)
                if tried.as_ref().is_none_or(|tried| tried.step.response == Response::Refused) =>
            {
                Ok(self.attempt(state, ordered, false)?.or(tried))
            }
            _ => Ok(tried),
        }
    }
}

/// How much a query's answer says, roughly.
pub fn telling(query: &Operation) -> usize {
    let shows_many = query.result.as_ref().is_none_or(|result| {
        result.contains(&|part| matches!(part, Domain::Collection(..) | Domain::String))
    });
    match (shows_many, query.parameters.is_empty()) {
        (true, _) => 6,
        (false, false) => 2,
        (false, true) if matches!(query.result, Some(Domain::Boolean)) => 1,
        (false, true) => 3,
    }
}

/// There is none if the first two neighbours of one type are in order already.
fn with_numbers_in_order(operation: &Operation, call: &Call) -> Option<Call> {
    let place = operation.parameters.windows(2).position(|pair| {
        pair[0].domain.bare() == pair[1].domain.bare()
            && matches!(pair[0].domain.bare(), Domain::Integer | Domain::Range(..) | Domain::Real)
    })?;
    call.arguments[place].compare(&call.arguments[place + 1]).filter(|order| order.is_gt())?;
    let mut ordered = call.clone();
    ordered.arguments.swap(place, place + 1);
    Some(ordered)
}
