//! The steps that all recipes are made of: take this call, find one that does so, make a collection grow.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::reveal::Ways;
use crate::pack::{Plan, READABLE};
use crate::partition::picks::step_with_picks;
use crate::reach::catalogue::PathId;
use crate::reach::live::Live;
use crate::reach::trace::{Attempt, Stepper, Taken, Trace};
use mbtgen_core::budget::Allowance;
use mbtgen_core::inputs::Inputs;
use mbtgen_core::inputs::awkward::fits_a_system;
use mbtgen_core::interpret::{self, Call};
use mbtgen_core::model::{Decomposition, Domain, Model, OperationId, SYSTEM, Value};
use mbtgen_core::options::{EFFORT_SHARE, Options};
use mbtgen_suite::Opened;
use mbtgen_walk::draws::{Draws, Scale};
use mbtgen_walk::growth::Growing;

/// Each path keeps so many examples, the shortest.
const EXAMPLES: usize = 6;
/// A step that takes more evaluations than these is too slow for a test that is one of hundreds.
const MOST_WORK: usize = 100_000;
const PICKING_TRIES: usize = 5;
/// The solver is asked for picks so often, and each time is booked as so much work.
const SOLVINGS: usize = 40;
const WORK_PER_SOLVING: u64 = 500_000;
/// The elements that make a state rich enough for their order to matter.
pub const FEW: usize = 3;
/// So many random sequences are tried for a way to make a collection grow.
const GROWING_TRIES: usize = 64;
/// After so many failures, it is no longer tried where no known way works.
const MOST_FAILURES: usize = 3;

pub struct Builder<'a> {
    pub stepper: &'a Stepper<'a>,
    pub model: &'a Model,
    pub options: Options<'a>,
    pub draws: Draws<'a>,
    pub parts: Vec<Growing>,
    /// By path: sequences that end in it.
    examples: Vec<Vec<Arc<Trace>>>,
    pub ways: Ways,
    /// The operations of which some directed test cannot judge every answer by itself.
    pub loosely_judged: FxHashSet<OperationId>,
    growers: FxHashMap<Growing, Growers>,
    no_goals: Live,
    comparisons: Vec<[Value; 2]>,
    allowance: Allowance,
    solvings: usize,
}

/// The sequences of operations that have made a collection grow.
#[derive(Default)]
struct Growers {
    known: Vec<Vec<OperationId>>,
    failures: usize,
}

impl<'a> Builder<'a> {
    pub fn new(
        stepper: &'a Stepper<'a>,
        options: Options<'a>,
        examples: impl Iterator<Item = Arc<Trace>>,
        plans: &[Plan],
    ) -> Self {
        let Stepper { plain, catalogue, budget, .. } = *stepper;
        let rng = fastrand::Rng::with_seed(options.seed);
        let inputs = Inputs {
            model: plain,
            numbers: &catalogue.numbers,
            rng,
            most_elements: options.bounds.collection,
        };
        let mut builder = Self {
            stepper,
            model: plain,
            options,
            draws: Draws::new(inputs, Scale::plain(options.crowd.max(FEW))),
            parts: Growing::all(plain),
            examples: vec![Vec::new(); catalogue.paths.len()],
            ways: Ways::default(),
            loosely_judged: plans.iter().flat_map(loosely_judged).collect(),
            growers: FxHashMap::default(),
            no_goals: Live::none(catalogue),
            comparisons: Vec::new(),
            allowance: Allowance::of(budget.limit() / 100 * super::BUDGET_PERCENT),
            solvings: 0,
        };
        examples.for_each(|trace| builder.learn(trace));
        for plan in plans.iter().take(options.max_steps) {
            let mut trace = stepper.start();
            for call in plan.calls.iter().take(READABLE) {
                let Some(next) = builder.take(&trace, call) else { break };
                builder.learn(next.clone());
                trace = next;
            }
        }
        builder
    }

    fn learn(&mut self, trace: Arc<Trace>) {
        for path in
            trace.paths.iter().filter(|_| trace.length <= READABLE && trace.position.is_some())
        {
            let known = &mut self.examples[path.0];
            if known.iter().all(|other| other.call() != trace.call() || other.length > trace.length)
            {
                known.insert(
                    known.partition_point(|other| other.length <= trace.length),
                    trace.clone(),
                );
                known.truncate(EXAMPLES);
            }
        }
    }

    pub fn is_spent(&self) -> bool {
        self.allowance.is_spent()
    }

    pub fn work_left(&self) -> u64 {
        self.allowance.left()
    }

    /// The paths of the spec's operations that some sequence is known to take.
    pub fn known_paths(&self) -> impl Iterator<Item = PathId> {
        let paths = &self.stepper.catalogue.paths;
        (0..paths.len()).map(PathId).filter(|id| {
            paths[id.0].operation.0 < self.model.operations.len() && !self.examples[id.0].is_empty()
        })
    }

    /// Those of an operation that are accepted, with the ones that write first.
    pub fn accepted_paths(&self, operation: OperationId) -> Vec<PathId> {
        let catalogue = self.stepper.catalogue;
        let mut paths = catalogue.operations[operation.0].paths.clone();
        paths.retain(|id| !self.examples[id.0].is_empty() && !catalogue.paths[id.0].is_refusal);
        paths.sort_by_key(|id| {
            (catalogue.paths[id.0].writes.is_empty(), self.examples[id.0][0].length)
        });
        paths
    }

    /// Those that some test may have accepted, but for `elapse`.
    pub fn operations(&self) -> Vec<OperationId> {
        let is_usable =
            |id: &OperationId| !self.model.is_elapse(*id) && !self.accepted_paths(*id).is_empty();
        self.model.operation_ids().filter(is_usable).collect()
    }

    pub fn examples(&self, path: PathId) -> &[Arc<Trace>] {
        &self.examples[path.0]
    }

    /// What leads up to the example's last step.
    pub fn lead_of(&mut self, example: &Arc<Trace>) -> Arc<Trace> {
        self.without_idle_steps(example.parent().unwrap_or(example))
    }

    pub fn without_idle_steps(&mut self, trace: &Arc<Trace>) -> Arc<Trace> {
        let lead = trace.clone();
        let changes = lead.steps().into_iter().filter(|step| step.has_changed_state);
        let calls = Vec::from_iter(changes.filter_map(|step| step.call().cloned()));
        match calls.len() < lead.length && self.stepper.matcher.is_free {
            true => self.take_all(&self.stepper.start(), &calls).unwrap_or(lead),
            false => lead,
        }
    }

    pub fn take_all(&mut self, from: &Arc<Trace>, calls: &[Call]) -> Option<Arc<Trace>> {
        calls.iter().try_fold(from.clone(), |trace, call| self.take(&trace, call))
    }

    pub fn take(&mut self, from: &Arc<Trace>, call: &Call) -> Option<Arc<Trace>> {
        self.step(from, call).map(|taken| Arc::new(taken.trace))
    }

    /// There is none if no test may make the call. It gets other picks if its own do not suit. A fault of the
    /// spec is passed over: the search reports those, and here a large value may only have gone past a limit.
    pub fn step(&mut self, from: &Arc<Trace>, call: &Call) -> Option<Taken> {
        if self.is_spent() || from.length >= self.stepper.matcher.most_plain_steps {
            return None;
        }
        let taken = match self.attempt(from, call) {
            None if !self.model[call.operation].picks.is_empty() => {
                self.with_other_picks(from, call)
            }
            taken => taken,
        }?;
        let fits = fits_a_system(
            self.model,
            call.operation,
            &taken.response,
            [&from.state, &taken.trace.state],
        );
        (fits && taken.trace.position.is_some() && taken.work <= MOST_WORK).then_some(taken)
    }

    fn attempt(&mut self, from: &Arc<Trace>, call: &Call) -> Option<Taken> {
        self.comparisons.clear();
        match self.stepper.step(from, call, &self.no_goals, Some(&mut self.comparisons)) {
            Attempt::Taken(taken) => Some(*taken),
            Attempt::Unfit | Attempt::Faulty => None,
        }
    }

    fn with_other_picks(&mut self, from: &Arc<Trace>, call: &Call) -> Option<Taken> {
        let model = self.model;
        interpret::step(model, &from.state, call, Decomposition::None)
            .ok()
            .filter(|step| step.is_dropped)?;
        let sent = call.without_picks(model);
        let mut options = self.described_results(from, call);
        options.extend((0..PICKING_TRIES).map(|_| self.draws.picks(call.operation, &from.state)));
        for picks in options {
            let whole = Call { arguments: [&sent.arguments[..], &picks].concat(), ..sent };
            if let Some(taken) = self.attempt(from, &whole) {
                return Some(taken);
            }
        }
        self.solvings += 1;
        if self.solvings > SOLVINGS {
            return None;
        }
        self.stepper.budget.charge_work(self.stepper.phase, WORK_PER_SOLVING);
        let options =
            Options { effort: self.options.effort.div_ceil(EFFORT_SHARE), ..self.options };
        let found = step_with_picks(
            model,
            &from.state,
            &sent,
            (options, Decomposition::None),
            &mut self.draws.inputs.rng,
        );
        self.attempt(from, &found.ok()??.0)
    }

    /// A collection that the post only describes is often one that is at hand, as it is or sorted.
    fn described_results(&self, from: &Trace, call: &Call) -> Vec<Vec<Value>> {
        let [pick] = &self.model[call.operation].picks[..] else { return Vec::new() };
        let Domain::Collection(kind, _) = pick.input.domain.bare() else { return Vec::new() };
        let arguments = &call.arguments[..call.arguments.len() - 1];
        let fields = from.state.object(SYSTEM).into_iter().flat_map(|system| &system.fields);
        let mut options = Vec::new();
        for at_hand in
            arguments.iter().chain(fields).filter(|value| value.as_collection().is_some())
        {
            let mut sorted = at_hand.items().to_vec();
            sorted.sort_by(|a, b| a.compare(b).unwrap_or(std::cmp::Ordering::Equal));
            options.extend(
                [at_hand.items().to_vec(), sorted].map(|items| Value::collection(*kind, items)),
            );
        }
        options.retain(|value| pick.input.domain.suits(value, self.model));
        options.into_iter().map(|value| vec![value]).collect()
    }

    /// A call of the operation: a new one, or at each third try one that an example has.
    pub fn propose(&mut self, from: &Trace, operation: OperationId, round: usize) -> Call {
        let paths = &self.stepper.catalogue.operations[operation.0].paths;
        if round % 3 == 2
            && let Some(path) = self.draws.inputs.pick(paths)
            && let Some(example) = self.draws.inputs.pick(&self.examples[path.0])
            && let Some(call) = example.call()
        {
            return call.clone();
        }
        self.draws.call(operation, &from.state)
    }

    /// Tries so many calls of the operation for a step that is as wished. `adapt` may change each first.
    pub fn find_with(
        &mut self,
        from: &Arc<Trace>,
        (operation, tries): (OperationId, usize),
        adapt: &mut dyn FnMut(&mut Self, Call) -> Call,
        is_wished: &mut dyn FnMut(&Taken) -> bool,
    ) -> Option<Arc<Trace>> {
        let has_inputs = self.model[operation].inputs().next().is_some()
            || self.model[operation].actor.is_some();
        let mut tuned = None;
        for round in 0..if has_inputs { tries } else { 1 } {
            let call = tuned.take().unwrap_or_else(|| self.propose(from, operation, round));
            let call = adapt(self, call);
            if let Some(taken) = self.step(from, &call).filter(|taken| is_wished(taken)) {
                self.draws.remember(taken.trace.call()?, &taken.response);
                return Some(Arc::new(taken.trace));
            }
            if round % 3 == 0 {
                tuned = self.draws.inputs.tuned(&call, &self.comparisons);
            }
        }
        None
    }

    pub fn find(
        &mut self,
        from: &Arc<Trace>,
        (operation, tries): (OperationId, usize),
        is_wished: impl Fn(&Trace) -> bool,
    ) -> Option<Arc<Trace>> {
        self.find_with(from, (operation, tries), &mut |_, call| call, &mut |taken| {
            is_wished(&taken.trace)
        })
    }

    /// A step that takes the path, by a new call or by that of an example.
    pub fn take_path(
        &mut self,
        from: &Arc<Trace>,
        path: PathId,
        tries: usize,
    ) -> Option<Arc<Trace>> {
        let operation = self.stepper.catalogue.paths[path.0].operation;
        let takes_it = |trace: &Trace| trace.paths.contains(&path);
        self.find(from, (operation, tries), takes_it).or_else(|| {
            let calls = Vec::from_iter(
                self.examples[path.0].iter().filter_map(|each| each.call().cloned()),
            );
            calls.iter().find_map(|call| self.take(from, call).filter(|trace| takes_it(trace)))
        })
    }

    /// Steps after which the part is larger.
    fn grow(
        &mut self,
        from: &Arc<Trace>,
        part: Growing,
        barred: Option<OperationId>,
    ) -> Option<Arc<Trace>> {
        let is_allowed =
            |way: &&Vec<OperationId>| barred.is_none_or(|barred| !way.contains(&barred));
        let mut growers = self.growers.remove(&part).unwrap_or_default();
        let first = self.draws.inputs.below(growers.known.len());
        let (earlier, later) = growers.known.split_at(first);
        let mut grown = later
            .iter()
            .chain(earlier)
            .filter(is_allowed)
            .find_map(|way| self.grow_by(from, part, way));
        let writers = &self.stepper.catalogue.writers;
        let summaries = &self.stepper.catalogue.operations;
        let direct = Vec::from_iter(
            writers.iter().copied().filter(|id| part.is_in(&summaries[id.0].writes)),
        );
        // Where a way is known and fails, the part has mostly come to its limit.
        let tries = if growers.known.is_empty() || barred.is_some() {
            GROWING_TRIES
        } else {
            GROWING_TRIES / 8
        };
        for round in 0..direct.len() + tries {
            if grown.is_some() || growers.failures >= MOST_FAILURES {
                break;
            }
            // The longer nothing helps, the more is done to prepare the ground.
            let length = if round < direct.len() { 0 } else { 1 + round % 2 };
            let mut way = self.preparations(from, length, barred);
            way.extend(direct.get(round / if length == 0 { 1 } else { 2 } % direct.len().max(1)));
            grown = Some(&way).filter(is_allowed).and_then(|way| self.grow_by(from, part, way));
            growers.known.extend((grown.is_some() && !growers.known.contains(&way)).then_some(way));
        }
        growers.failures += usize::from(grown.is_none() && growers.known.is_empty());
        self.growers.insert(part, growers);
        grown
    }

    /// Operations that can change the state one after the other, drawn at random.
    fn preparations(
        &mut self,
        from: &Arc<Trace>,
        length: usize,
        barred: Option<OperationId>,
    ) -> Vec<OperationId> {
        let mut writers = self.stepper.catalogue.writers.clone();
        writers.retain(|id| Some(*id) != barred);
        let (mut trace, mut way) = (from.clone(), Vec::new());
        for _ in 0..length {
            self.draws.inputs.rng.shuffle(&mut writers);
            let mut drawn = writers.iter().take(2 * FEW);
            let Some(next) =
                drawn.find_map(|id| self.find(&trace, (*id, 1), |next| next.has_changed_state))
            else {
                break;
            };
            way.extend(next.call().map(|call| call.operation));
            trace = next;
        }
        way
    }

    pub fn grow_by(
        &mut self,
        from: &Arc<Trace>,
        part: Growing,
        way: &[OperationId],
    ) -> Option<Arc<Trace>> {
        let model = self.model;
        let size = part.size(model, &from.state);
        let (last, lead) = way.split_last()?;
        let mut trace = from.clone();
        for operation in lead {
            trace = self.find(&trace, (*operation, FEW), |next| next.has_changed_state)?;
        }
        self.find(&trace, (*last, 2 * FEW), |next| part.size(model, &next.state) > size)
    }

    /// Goes on until the part has this size, or will grow no more.
    pub fn fill(&mut self, trace: Arc<Trace>, part: Growing, size: usize) -> Arc<Trace> {
        self.fill_without(trace, part, size, None)
    }

    pub fn fill_without(
        &mut self,
        mut trace: Arc<Trace>,
        part: Growing,
        size: usize,
        barred: Option<OperationId>,
    ) -> Arc<Trace> {
        while part.size(self.model, &trace.state) < size
            && let Some(next) = self.grow(&trace, part, barred)
        {
            trace = next;
        }
        trace
    }

    /// Gives a few elements to the first parts that the operation reads or writes.
    pub fn enrich(
        &mut self,
        mut trace: Arc<Trace>,
        operation: OperationId,
        size: usize,
    ) -> Arc<Trace> {
        let summary = &self.stepper.catalogue.operations[operation.0];
        let mut parts = self.parts.clone();
        let is_used = |part: &Growing| part.is_in(&summary.reads) || part.is_in(&summary.writes);
        if parts.iter().any(is_used) {
            parts.retain(is_used);
        }
        for part in parts.into_iter().take(2) {
            trace = self.fill(trace, part, size);
        }
        trace
    }

    /// The lead of an example of the path, with a few elements if the path can be taken after those too.
    pub fn rich_lead(&mut self, path: PathId, size: usize) -> Option<Arc<Trace>> {
        let example = self.examples[path.0].first()?.clone();
        let lead = self.lead_of(&example);
        let rich = self.enrich(lead.clone(), self.stepper.catalogue.paths[path.0].operation, size);
        Some(if self.take_path(&rich, path, 4 * FEW).is_some() { rich } else { lead })
    }
}

fn loosely_judged(plan: &Plan) -> impl Iterator<Item = OperationId> {
    let steps = plan.calls.iter().zip(plan.opened.iter().flatten());
    let is_loose = |opened: &Option<Opened>| {
        opened.as_ref().is_some_and(|step| step.open.loose || step.open.partial)
    };
    steps.filter(move |(_, opened)| is_loose(opened)).map(|(call, _)| call.operation)
}
