//! Chooses calls by weights that each run draws anew, as in swarm testing (Groce et al., 2012).
//!
//! With every operation equally likely, `clear` and `pop` keep a stack nearly empty for ever. So a run leaves
//! some operations out, and has one collection that it grows to a size and then keeps near it.

use super::{Tried, Walker, Walking};
use crate::draws::Scale;
use crate::growth::Growing;
use crate::weights;
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::{Domain, ExprKind, Model, Operation, OperationId, State};

/// So many calls are run on the model for one step.
const TRIES: usize = 6;
/// A collection that has failed to grow so often in a row has come to its limit.
const MOST_STALLS: usize = 3;
/// After so many steps without a change, guards are likely to be in the way.
const MOST_IDLE_STEPS: usize = 6;

/// A run may always grow a collection so far. A larger one has to wait until its steps are a small part of all.
const FEW_ELEMENTS: usize = 12;
const STEPS_PER_ELEMENT: usize = 20;
const EARLY_STEPS_PER_OPERATION: usize = 25;

/// What one run is like.
#[derive(Default)]
pub struct Swarm {
    /// The operations of the run with their weights: those that are no queries, and those that are.
    actions: Vec<(OperationId, usize)>,
    queries: Vec<(OperationId, usize)>,
    /// The queries again, weighted by how much they show.
    observers: Vec<(OperationId, usize)>,
    observing: u8,
    pub owes_a_query: bool,
    /// That of the last step, if it may have written something.
    pub writer: Option<OperationId>,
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
    /// Those that have taken out a single element, which they found by an argument.
    pub removers: Vec<OperationId>,
}

impl Walker<'_> {
    /// Also draws the scale of the run's values, and says how long the run is to be.
    pub(super) fn draw_swarm(&mut self, may_be_awkward: bool) -> usize {
        // Most faults are shallow, so the first runs have every operation, a few elements and plain values.
        let is_early = self.is_early();
        let (model, inputs) = (self.model, &mut self.draws.inputs);
        let most =
            (self.options.max_length / 3).min(FEW_ELEMENTS.max(self.steps / STEPS_PER_ELEMENT));
        let size = if is_early {
            inputs.weighted(&weights::EARLY_SIZES)
        } else {
            inputs.weighted(&weights::SIZES)
        }
        .min(most);
        let share = if is_early { 100 } else { inputs.weighted(&weights::SUBSETS) };
        let mut swarm = Swarm {
            observing: if is_early {
                weights::OBSERVE_EARLY
            } else {
                inputs.weighted(&weights::OBSERVING)
            },
            focus: (!self.growths.is_empty()).then(|| inputs.below(self.growths.len())),
            size,
            ..Swarm::default()
        };
        for id in model.operation_ids() {
            let weight = if is_early { 1 } else { 1 << inputs.below(3) };
            let by_parameters = weight * (1 + model[id].parameters.len().min(3));
            if model[id].is_query {
                swarm.observers.push((id, weight * telling(&model[id]).pow(2)));
                swarm.queries.push((
                    id,
                    by_parameters * if model[id].parameters.is_empty() { 1 } else { 3 },
                ));
            } else if inputs.chance(share) {
                swarm.actions.push((id, by_parameters));
            }
        }
        if swarm.actions.is_empty() {
            swarm.actions.extend(model.operation_ids().map(|id| (id, 1)));
        }
        self.draws.scale = match is_early {
            true => Scale {
                spread: (size as u64 + 1) << inputs.below(2),
                reuse: weights::REUSE_EARLY,
                ..Scale::plain(size)
            },
            false => Scale::drawn(inputs, size, may_be_awkward),
        };
        self.swarm = Some(swarm);
        2 * size + (16 << self.draws.inputs.below(3))
    }

    pub(super) fn is_early(&self) -> bool {
        self.steps < EARLY_STEPS_PER_OPERATION * self.model.operations.len()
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
        let readers = swarm.writer.take().map_or(&[][..], |writer| &self.rare_readers[writer.0]);
        if let Some(reader) = self.draws.inputs.pick(readers).copied()
            && self.draws.inputs.chance(weights::READ_WHAT_FEW_READ)
            && let Some(tried) = self.drawn_step(reader, state)?
        {
            return Ok(Some(tried));
        }
        let inputs = &mut self.draws.inputs;
        let is_owed = std::mem::take(&mut swarm.owes_a_query);
        let queries = if is_owed && (inputs.chance(observing) || is_last) {
            &swarm.observers[..]
        } else if swarm.has_grown && inputs.chance(weights::CALL_A_QUERY) {
            &swarm.queries[..]
        } else {
            &[][..]
        };
        if let Some(tried) = self.weighted_step(queries, state, &|_| true)? {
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
        let Some(focus) = swarm.focus else {
            return self.weighted_step(&swarm.actions, state, &keeps_most);
        };
        let mut removers = Vec::new();
        if size >= swarm.size && self.draws.inputs.chance(weights::TAKE_ONE_OUT) {
            removers.extend(
                swarm.actions.iter().filter(|(id, _)| self.growths[focus].removers.contains(id)),
            );
        }
        let found = self.weighted_step(
            if removers.is_empty() { &swarm.actions } else { &removers },
            state,
            &keeps_most,
        )?;
        let Growth { part, removers, .. } = &mut self.growths[focus];
        if let Some(Tried { call, step, .. }) = &found
            && part.size(model, &step.state) + 1 == size
            && size > 2
            && matches!(&model[call.operation].parameters[..], [one] if !matches!(one.domain.bare(), Domain::Collection(..)))
            && !removers.contains(&call.operation)
        {
            removers.push(call.operation);
        }
        Ok(found)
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
                Response::Refused(_) => true,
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
                if tried.as_ref().is_none_or(|tried| tried.step.response.is_refusal()) =>
            {
                Ok(self.attempt(state, ordered, false)?.or(tried))
            }
            _ => Ok(tried),
        }
    }
}

/// By operation: the others that read an attribute which it writes and few read. Chance alone would seldom put
/// one of them next, before the value is overwritten.
pub fn rare_readers(model: &Model) -> Vec<Vec<OperationId>> {
    let mut readers = vec![Vec::new(); model.attributes.len()];
    for id in model.operation_ids() {
        for expr in model[id].expressions() {
            model.walk_with_defs(expr, &mut |part| {
                if let ExprKind::Attribute(_, attribute, _) = part.kind
                    && readers[attribute.0].last() != Some(&id)
                {
                    readers[attribute.0].push(id);
                }
            });
        }
    }
    let of_writer = |writer: OperationId| {
        let written = model.writes_of(&model[writer].post).attributes.into_iter();
        let rare =
            written.map(|id| &readers[id.0]).filter(|all| 4 * all.len() <= model.operations.len());
        rare.flatten().copied().filter(|reader| *reader != writer).collect()
    };
    model.operation_ids().map(of_writer).collect()
}

/// How much a query's answer says, roughly.
pub fn telling(query: &Operation) -> usize {
    let shows = |is_such: &dyn Fn(&Domain) -> bool| {
        query.result.as_ref().is_none_or(|result| result.contains(&|part| is_such(part)))
    };
    let shows_many = shows(&|part| matches!(part, Domain::Collection(..) | Domain::String));
    let shows_order =
        shows(&|part| matches!(part, Domain::Collection(kind, _) if kind.is_ordered()));
    match (shows_many, query.parameters.is_empty()) {
        (true, true) if shows_order => 10,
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
