//! Shows at once that a pattern has too many tests.
//!
//! The count of its sequences is only an upper bound, since the model may refuse most of them. So this runs
//! sequences on made-up arguments. Each list of operations that gets to the end is a test of its own.

use indexmap::IndexSet;

use mbtgen_core::budget::Phase;
use mbtgen_core::inputs::Inputs;
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::matcher::{Matcher, Position};
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::model::{Decomposition, Domain, Model, OperationId, State, Value};
use mbtgen_core::options::Options;

/// So many calls are tried for each operation in each place.
const TRIES: usize = 4;
const BUDGET_PERCENT: u64 = 30;
const WORK_PER_POSITION: usize = 400;

pub fn has_more_tests_than(most: usize, model: &Model, block: &Block, options: Options) -> bool {
    let options = Options { max_length: options.max_tour, ..options };
    let matcher = Matcher::new(model, block, options);
    if !matcher.can_follow() {
        return false;
    }
    let (numbers, most_elements) = (&IndexSet::new(), options.bounds.collection);
    let mut inputs = Inputs { model, numbers, rng: fastrand::Rng::with_seed(0), most_elements };
    let share = options.budget.share(BUDGET_PERCENT);
    let mut pending = vec![(matcher.start(), model.initial.clone())];
    let mut tests = 0;
    while let Some((position, state)) = pending.pop() {
        tests += usize::from(position.may_end);
        if tests > most || share.is_spent() {
            break;
        }
        for operation in model.operation_ids().filter(|id| matcher.offers(&position, *id)) {
            let mut attempt =
                || step(&matcher, &mut inputs, options, (&position, &state), operation);
            pending.extend((0..TRIES).find_map(|_| attempt()));
        }
    }
    tests > most
}

fn step(
    matcher: &Matcher<'_>,
    inputs: &mut Inputs<'_>,
    options: Options,
    (position, state): (&Position, &State),
    id: OperationId,
) -> Option<(Position, State)> {
    let model = inputs.model;
    let parameters = model[id].parameters.iter();
    let mut arguments =
        Vec::from_iter(parameters.map(|each| inputs.fresh(&each.domain, &each.name)));
    arguments.extend(inputs.picks(&model[id]));
    let sender = match model[id].actor.map(|class| inputs.fresh(&Domain::Class(class), "")) {
        Some(Value::Object(actor)) => Some(actor),
        _ => None,
    };
    let mut call = Call { operation: id, sender, arguments };
    if let Some(choice) = position.choices.iter().find(|choice| choice.event.operation == id) {
        matcher.conform(choice, &mut call, state);
    }
    let step = interpret::step(model, state, &call, Decomposition::None).ok()?;
    options.budget.charge_steps(Phase::Partition, 1, step.work + WORK_PER_POSITION);
    // A test of a refusal that the pattern does not name ends there.
    let Response::Accepted(_) = step.response else { return None };
    Some((matcher.after(position, &call, &step.response, [state, &step.state])?, step.state))
}
