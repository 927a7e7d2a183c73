//! Asks the prover about what is known to be possible.
//!
//! In `cover` it hears only of the goals that the search has missed, which hides most false proofs.

use crate::select::cover::goals::Catalogue;
use crate::select::cover::position::Matcher;
use crate::select::cover::seek::Seeker;
use crate::select::cover::trail::Stepper;
use crate::select::cover::{choose, in_parallel, machines};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Model;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;
use mbtgen_smt::solver;

pub struct Audit {
    /// The goals that the walks meet.
    pub met: usize,
    /// What was proved impossible, though it happens.
    pub false_proofs: Vec<String>,
}

/// Invariants are guessed from the first walk alone, so many of the guesses are wrong.
pub fn audit(
    (model, sources, block): (&Model, &Sources, &Block),
    options: Options,
    walks: &[Vec<Call>],
    has_a_fault: bool,
) -> Audit {
    let (model, wishes) = &machines::prepared(model, sources, &block.cover, options);
    let mut matcher = Matcher::new(model, block, options, wishes);
    let catalogue = &Catalogue::new(model, sources, &matcher.scope);
    matcher.allow_everything();
    let stepper = Stepper { plain: model, catalogue, matcher: &matcher };
    let plans = in_parallel(|| choose(&stepper, walks, false));
    let met = Vec::from_iter(plans.into_iter().flat_map(|plan| plan.1.goals));
    let others = Vec::from_iter(catalogue.ids().filter(|id| !met.contains(id)));
    let mut seeker = Seeker::new(&stepper, options, &|_| {});
    in_parallel(|| seeker.prove_unmet(&others, &walks[..1]));
    let refuted = met.iter().filter_map(|id| Some((&catalogue[*id], seeker.proofs.get(id)?)));
    let mut false_proofs = Vec::from_iter(refuted.map(|(goal, proof)| {
        format!("{} at {}..{}, by {proof:?}", goal.what, goal.span.start, goal.span.end)
    }));
    let exhausts = || super::exhaust(catalogue, model, seeker.options, &[]).states > 0;
    if has_a_fault && (seeker.rules_out_faults() || solver::in_new_context(exhausts)) {
        false_proofs.push("a fault".to_owned());
    }
    Audit { met: met.len(), false_proofs }
}
