//! `mbtgen check`: errors, warnings and faults of the spec, without writing anything.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::arguments::Check;
use super::{Outcome, Status, heartbeat, load, print, report, require_no_errors};
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::model::{
    Decomposition, Domain, Expr, ExprKind, IteratorKind, Model, Operation, OperationId, Post,
    Primitive, Trigger,
};
use mbtgen_core::options::{Bounds, Options};
use mbtgen_core::source::Sources;
use mbtgen_engine::analysis;
use mbtgen_engine::partition;
use mbtgen_engine::partition::Unseen;
use mbtgen_engine::select::Reduction;
use mbtgen_engine::verify::decide::faulty_first_steps;
use mbtgen_lang::Session;

/// Without hypotheses, faults are sought in all sequences up to this length that the steps allow.
const SURVEYED_LENGTH: usize = 3;
const SURVEYED_STEPS: usize = 5_000;
const ANALYSED_WORK: usize = 4_000_000;

/// What the search for faults has found without hypotheses.
struct Faults {
    diagnostics: Vec<Diagnostic>,
    /// It went through all sequences of so many operations, apart from those that are unseen.
    length: usize,
    unseen: Vec<Unseen>,
}

pub fn run(session: &mut Session, arguments: &Check) -> Outcome {
    load::spec(session, &arguments.spec, &arguments.settings)?;
    let path = arguments.hyp.as_ref();
    let blocks = path.map(|path| load::hypotheses(session, path, &arguments.limits)).transpose()?;
    load::finish(session)?;
    let model = &session.model;
    let options = arguments.limits.options(&arguments.settings);
    let within = bounds_that_apply(model, options.bounds);
    let rules = blocks.iter().find_map(|(parts, _)| Some(parts.first()?.oracle.clone()));
    let leaks = analysis::order_leaks_in_walks(model, &rules.unwrap_or_default(), options);
    require_no_errors(session, &leaks)?;
    if let Some((blocks, _)) = blocks {
        let selection = report::select_with_progress(session, &blocks, options);
        require_no_errors(session, &selection.diagnostics)?;
        require_no_errors(session, &super::goals::dead_code(&selection.goals))?;
        let explored = |each: &Reduction| if each.has_goals { each.tests } else { each.subdomains };
        let subdomains: usize = selection.reductions.iter().map(explored).sum();
        print(|out| {
            writeln!(
                out,
                "no errors; no fault of the spec in the {} of the hypotheses{within}",
                counted(subdomains, "sub-domain")
            )
        })?;
        let falls_short = selection.reductions.iter().any(Reduction::falls_short);
        return Ok(Status::inconclusive_if(falls_short));
    }
    let Faults { mut diagnostics, length, unseen } =
        heartbeat::during(options.budget, || seek_faults(model, &session.sources, options));
    let is_too_large = work_of_analysis(model) > ANALYSED_WORK;
    let charts = (!model.charts.is_empty() && !is_too_large)
        .then(|| mbtgen_engine::fsm::survey(model, &session.sources, options));
    if let Some(survey) = &charts {
        add_new(&mut diagnostics, analysis::findings(survey, &session.sources));
    }
    if !diagnostics.iter().any(Diagnostic::is_error) {
        diagnostics.extend(unseen.iter().map(|step| unseen_warning(model, step)));
    }
    require_no_errors(session, &diagnostics)?;
    print(|out| charts.iter().try_for_each(|survey| super::charts::summary(out, survey)))?;
    if is_too_large {
        print(|out| {
            writeln!(
                out,
                "the statecharts are too large for a quick analysis, so they got none; `mbtgen verify` takes the time"
            )
        })?;
    }
    if !unseen.is_empty() {
        let operations = counted(unseen.len(), "operation");
        print(|out| writeln!(out, "no errors, but the first step of {operations} is undecided"))?;
        return Ok(Status::Inconclusive);
    }
    print(|out| {
        writeln!(
            out,
            "no errors; no fault of the spec in any sequence of up to {}{within}; `--hyp` seeks further",
            counted(length, "operation")
        )
    })?;
    Ok(Status::Well)
}

fn seek_faults(model: &Model, sources: &Sources, options: Options) -> Faults {
    // A network's moves have too many orders to take one by one, so all paths through a step are merged.
    let has_moves = model.transitions.iter().any(|transition| transition.trigger == Trigger::Move);
    let decomposition = if has_moves { Decomposition::None } else { Decomposition::Paths };
    let blocks = (1..=SURVEYED_LENGTH)
        .map(|length| Block { decomposition, ..Block::all_sequences(model, length) });
    let blocks: Vec<_> = blocks.collect();
    let (mut diagnostics, length) = partition::survey(model, &blocks, options, SURVEYED_STEPS);
    let mut unseen = Vec::new();
    if length == 0 {
        let found;
        (found, unseen) =
            partition::survey_each_operation(model, decomposition, options, SURVEYED_STEPS);
        add_new(&mut diagnostics, found);
    }
    let mut unsettled = may_pass_bounds(model);
    unsettled.extend(unseen.iter().map(|step| step.operation));
    if !unsettled.is_empty() && !diagnostics.iter().any(Diagnostic::is_error) {
        let calls = faulty_first_steps(model, sources, options, &Vec::from_iter(unsettled));
        add_new(&mut diagnostics, partition::fault_diagnostics(model, &calls));
    }
    Faults { diagnostics, length: length.max(1), unseen }
}

fn add_new(diagnostics: &mut Vec<Diagnostic>, found: impl IntoIterator<Item = Diagnostic>) {
    let key = |diagnostic: &Diagnostic| (diagnostic.span, diagnostic.message.clone());
    let mut known = FxHashSet::from_iter(diagnostics.iter().map(key));
    diagnostics.extend(found.into_iter().filter(|diagnostic| known.insert(key(diagnostic))));
}

fn unseen_warning(model: &Model, unseen: &Unseen) -> Diagnostic {
    let Operation { name, span, .. } = &model[unseen.operation];
    let message = format!("it stays undecided whether `{name}` has a fault as the first step");
    Diagnostic::warning(*span, message).help(unseen.help)
}

/// Each transition takes some steps, and each of those copies all machines and looks at its trigger's transitions.
fn work_of_analysis(model: &Model) -> usize {
    let offered =
        |operation: &Operation| operation.offers.iter().map(|offer| offer.guards.len()).sum();
    let most_offered = model.operations.iter().map(offered).max().unwrap_or(0);
    model.transitions.len() * (most_offered + 100 * model.charts.len())
}

/// The solver seeks no faults past the bounds, so "no fault" has to name those that may matter.
fn bounds_that_apply(model: &Model, bounds: Bounds) -> String {
    let operations = || model.operations.iter();
    let mut flags = Vec::new();
    if operations().any(takes_collections) {
        flags.push(format!("`--max-collection {}`", bounds.collection));
    }
    if invariants_unroll(model) || operations().any(|operation| unrolls(model, operation)) {
        flags.push(format!("`--max-depth {}`", bounds.depth));
    }
    if !model.clock.timers.is_empty() {
        flags.push(format!("`--max-timers {}`", bounds.timers));
    }
    if flags.is_empty() {
        String::new()
    } else {
        format!(", within {}", mbtgen_core::diagnostic::listed(&flags, "and"))
    }
}

/// Only inputs take a first step past a bound, in its own code or in that of an invariant.
fn may_pass_bounds(model: &Model) -> BTreeSet<OperationId> {
    let invariants_unroll = invariants_unroll(model);
    let may_pass = |id: &OperationId| {
        let operation = &model[*id];
        takes_collections(operation)
            || model.is_elapse(*id) && !model.clock.timers.is_empty()
            || (operation.inputs().next().is_some() || operation.actor.is_some())
                && (invariants_unroll && !operation.is_query || unrolls(model, operation))
    };
    model.operation_ids().filter(may_pass).collect()
}

fn invariants_unroll(model: &Model) -> bool {
    let mut code = Vec::new();
    for invariant in &model.invariants {
        invariant.check.walk(&mut |post| code.extend(post.expressions()));
    }
    code.into_iter().any(|expr| has_rounds(model, expr))
}

fn takes_collections(operation: &Operation) -> bool {
    let is_collection = |part: &Domain| matches!(part, Domain::Collection(..));
    operation.inputs().any(|each| each.domain.contains(&is_collection))
}

fn unrolls(model: &Model, operation: &Operation) -> bool {
    let mut repeats = false;
    operation.post.walk(&mut |post| {
        repeats |= matches!(post, Post::Repeat(repeat) if repeat.passed.is_none())
    });
    let mut code = operation.expressions().into_iter().chain(&operation.admits);
    repeats || code.any(|expr| has_rounds(model, expr))
}

fn has_rounds(model: &Model, expr: &Expr) -> bool {
    let mut has_rounds = false;
    model.walk_with_defs(expr, &mut |part| {
        has_rounds |= match &part.kind {
            ExprKind::Apply(primitive, _) => {
                matches!(primitive, Primitive::Range | Primitive::Characters | Primitive::ToReal)
            }
            ExprKind::Iterate(each) => matches!(each.iterator, IteratorKind::Closure),
            ExprKind::Call(def, ..) => model[*def].is_recursive,
            _ => false,
        }
    });
    has_rounds
}
