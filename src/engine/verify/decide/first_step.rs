//! Seeks faults in the first step as `verify` does, by trying calls, which may lie past the solver's bounds.

use rustc_hash::FxHashMap;

use super::{EFFORT_FACTOR, Finding, Question, VISITED_PER_SEARCHED, visit};
use crate::goals;
use crate::reach::claim::{self, Claim};
use crate::reach::{Request, Strategy, reach};
use mbtgen_core::inputs::Inputs;
use mbtgen_core::interpret::{self, Call, Excess};
use mbtgen_core::matcher::Matcher;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{Domain, Footprint, Model, Operation, OperationId, Post};
use mbtgen_core::options::Options;
use mbtgen_core::source::{Sources, Span};

/// So many operations get the whole of `--search` for each goal, and more have to share that.
const FULLY_SEARCHED: usize = 16;
/// Each gets at least this part of it.
const LEAST_SHARE: usize = 40;
/// For each of these, one call has collections of up to so many elements.
const LARGE_SIZES: [usize; 10] = [16, 16, 16, 64, 64, 64, 256, 256, 256, 256];

/// Sequences of one call of these operations that show a fault, or break an invariant.
pub fn faulty_first_steps(
    model: &Model,
    sources: &Sources,
    options: Options,
    operations: &[OperationId],
) -> Vec<Vec<Call>> {
    let mut asked =
        [Question { is_broken: None, wants_shortest: true, finding: Finding::default() }];
    let most_steps = options.search.saturating_mul(VISITED_PER_SEARCHED[1]);
    visit::up_to_length(model, options.budget, &mut asked, most_steps, 1);
    if asked[0].is_open() && asked[0].finding.depth == 1 {
        return Vec::new();
    }
    try_large_inputs(model, operations, options.seed, &mut asked);
    asked[0].shrink(model, options);
    match asked[0].finding.counterexample.take() {
        Some(calls) => vec![calls],
        None => search(model, sources, options, operations),
    }
}

/// The search grows a collection only towards a size that it is compared with, and not until a sum
/// or a count passes a border.
pub(super) fn try_large_inputs(
    model: &Model,
    operations: &[OperationId],
    seed: u64,
    questions: &mut [Question],
) {
    let numbers = &Default::default();
    let too_much_work = Excess::Work.site(Span::default());
    let rng = fastrand::Rng::with_seed(seed);
    let mut inputs = Inputs { model, numbers, rng, most_elements: 0 };
    for id in operations.iter().copied().filter(|id| takes_flat_collections(&model[*id])) {
        for most_elements in LARGE_SIZES {
            if !questions.iter().any(|question| question.wants(1)) {
                return;
            }
            inputs.most_elements = most_elements;
            let actors =
                Vec::from_iter(model[id].actor.iter().flat_map(|class| model.actors(*class)));
            let sender = inputs.pick(&actors).copied();
            let arguments =
                model[id].inputs().map(|input| inputs.fresh(&input.domain, &input.name));
            let call = Call { operation: id, sender, arguments: arguments.collect() };
            let trial = interpret::mutant_step(model, &model.initial, &call, &[], 0);
            if trial.0.is_err_and(|fault| fault.site.message == too_much_work.message) {
                break;
            }
            for question in questions.iter_mut().filter(|question| question.wants(1)) {
                question.offer(model, std::slice::from_ref(&call));
            }
        }
    }
}

/// Large collections of large collections would take too long.
fn takes_flat_collections(operation: &Operation) -> bool {
    let is_collection = |part: &Domain| matches!(part, Domain::Collection(..));
    let is_nested = |part: &Domain| matches!(part, Domain::Collection(_, element) if element.contains(&is_collection));
    operation.inputs().any(|input| input.domain.contains(&is_collection))
        && !operation.inputs().any(|input| input.domain.contains(&is_nested))
}

fn search(
    model: &Model,
    sources: &Sources,
    options: Options,
    operations: &[OperationId],
) -> Vec<Vec<Call>> {
    let writes =
        FxHashMap::from_iter(operations.iter().map(|id| (*id, writes(model, &model[*id]))));
    // The invariants are still checked. As claims they also lead the search to their borders.
    let claims = Vec::from_iter(model.invariants.iter().map(Claim::of));
    let (model, _) = &claim::with_goals(model, &claims, |id, place| {
        writes.get(&id).is_some_and(|writes| model.invariants[place].reads.overlaps(writes))
    });
    let share = operations.len().div_ceil(FULLY_SEARCHED).clamp(1, LEAST_SHARE);
    let options = Options {
        search: options.search.div_ceil(share),
        effort: options.effort.saturating_mul(EFFORT_FACTOR).div_ceil(share as u32),
        max_length: 1,
        max_tour: 1,
        ..options
    };
    let matcher = Matcher::any_sequence_of(model, operations, &[GoalKind::Assertions], options);
    let problem = goals::problem(model, sources, matcher, options);
    reach(&problem, Request::new(Strategy::SeekFaults)).faults().to_vec()
}

fn writes(model: &Model, operation: &Operation) -> Footprint {
    let mut writes = Footprint::default();
    operation.post.walk(&mut |post| match post {
        Post::Store(store) => writes.add(store.attribute),
        Post::Create(_, class, _) | Post::Destroy(_, class) => writes.add_class(model, *class),
        _ => {}
    });
    writes
}
