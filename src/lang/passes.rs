//! The passes that turn a spec's declarations into its model, in their order.
//!
//! The order shows in the model, since defs, attributes and decisions are numbered as they are added.

use crate::check::Checker;
use crate::lower::assertion::Library;
use crate::lower::net::{self, Nets};
use crate::lower::{claims, contexts, network, statechart, time};
use crate::syntax::ast::{self, Declaration};
use mbtgen_core::model::Operation;
use mbtgen_core::source::FileId;

/// Builds the checker's model. Gives the nets, since the model lacks the types of their methods.
pub fn lower_spec(
    checker: &mut Checker,
    root: FileId,
    declarations: &[Declaration],
    overrides: &[(ast::Ident, ast::Expr)],
) -> Nets {
    let declarations = &contexts::without_contexts(checker, declarations);
    let outline = checker.declare(root, declarations, overrides);
    statechart::declare_charts(checker, declarations);
    network::declare_moves(checker);
    checker.resolve_types(&outline, declarations);
    checker.declare_handles();
    statechart::resolve_signals(checker, declarations);
    let mut nets = Nets::declare(checker, &outline.classes);

    checker.check_defs();
    statechart::define_abstract_states(checker);
    checker.resolve_defaults(&outline);
    let chosen = checker.declare_chosen(declarations);
    for declaration in declarations {
        if let Declaration::Operation(written) = declaration {
            let mut operation = lower_operation(checker, &mut nets, written);
            checker.make_internal(written, &mut operation);
            checker.model.operations.push(operation);
        }
    }
    let start = statechart::start_initial_machines(checker);
    statechart::check_unused_parts(checker);
    nets.check_unused(checker);
    checker.unused_effects();
    checker.invariants(declarations);
    statechart::add_state_invariants(checker);

    // Claims may mention time, and may also mean `elapse` by `any`, so they are read twice.
    let mut library = Library::default();
    checker.model.claims = claims::lower_claims(checker, &mut library, declarations).into();
    time::add_elapse(checker);
    checker.forget_stale_handles_on_creation();
    statechart::add_assurances(checker);
    network::add_assurance(checker);
    checker.add_start(&chosen);
    time::at_time_zero(checker, |checker| checker.initial_state(&outline.objects, &start));
    checker.model.claims = claims::lower_claims(checker, &mut library, declarations).into();
    checker.finish();
    nets
}

/// A `sync` goes around the post that is written, and the statecharts go around both.
fn lower_operation(checker: &mut Checker, nets: &mut Nets, written: &ast::Operation) -> Operation {
    checker.operation(written, |checker, operation| {
        let result = operation.result.clone();
        let written_post = |checker: &mut Checker| checker.posts(written, result.as_ref());
        operation.post = match net::syncs_of(written)[..] {
            [] => written_post(checker),
            ref syncs => nets.synchronise(checker, operation, syncs, &written_post),
        };
        let sets_result = statechart::add_reactions(checker, operation);
        if !sets_result {
            checker.leave_result_open(operation);
        }
        checker.hand_out_result(operation);
    })
}
