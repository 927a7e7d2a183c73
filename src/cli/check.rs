//! `mbtgen check`: errors, warnings and faults of the spec, without writing anything.

use super::arguments::Check;
use super::{Outcome, Status, load, print, report, require_no_errors};
use crate::analysis;
use crate::check::Checker;
use crate::diagnostic::counted;
use crate::model::hypothesis::Block;
use crate::model::{
    Decomposition, Domain, ExprKind, Iteration, IteratorKind, Model, Operation, Post, Primitive,
    Trigger,
};
use crate::select::{self, Reduction};
use crate::symbolic::Bounds;

/// Without hypotheses, faults are sought in all sequences up to this length that the steps allow.
const SURVEYED_LENGTH: usize = 3;
const SURVEYED_STEPS: usize = 5_000;
const ANALYSED_WORK: usize = 4_000_000;

pub fn run(checker: &mut Checker, arguments: &Check) -> Outcome {
    load::spec(checker, &arguments.spec, &arguments.settings)?;
    let blocks = arguments
        .hyp
        .as_ref()
        .map(|path| load::hypotheses(checker, path, &arguments.limits))
        .transpose()?;
    load::finish(checker)?;
    let (model, options) = (&checker.model, arguments.limits.options(&arguments.settings));
    let within = bounds_that_apply(model, options.bounds);
    if let Some((blocks, _)) = blocks {
        let selection = report::select_with_progress(checker, &blocks, options);
        require_no_errors(checker, &selection.diagnostics)?;
        require_no_errors(checker, &super::goals::dead_code(&selection.goals))?;
        let explored = |each: &Reduction| if each.has_goals { each.tests } else { each.subdomains };
        let subdomains: usize = selection.reductions.iter().map(explored).sum();
        print(|out| {
            writeln!(
                out,
                "no errors; no fault of the spec in the {} of the hypotheses{within}",
                counted(subdomains, "sub-domain")
            )
        })?;
        return Ok(if selection.reductions.iter().any(Reduction::falls_short) {
            Status::Inconclusive
        } else {
            Status::Well
        });
    }
    // A network's moves have too many orders to take one by one, so all paths through a step are merged.
    let has_moves = model.transitions.iter().any(|own| own.trigger == Trigger::Move);
    let decomposition = if has_moves { Decomposition::None } else { Decomposition::Paths };
    let blocks = (1..=SURVEYED_LENGTH)
        .map(|length| Block { decomposition, ..Block::all_sequences(model, length) });
    let blocks: Vec<_> = blocks.collect();
    let (mut diagnostics, length) = select::survey(model, &blocks, options, SURVEYED_STEPS);
    let is_too_large = work_of_analysis(model) > ANALYSED_WORK;
    let charts = (!model.charts.is_empty() && !is_too_large)
        .then(|| select::cover::survey(model, &checker.sources, options));
    for finding in charts.iter().flat_map(|survey| analysis::findings(survey, &checker.sources)) {
        if diagnostics
            .iter()
            .all(|known| (known.span, &known.message) != (finding.span, &finding.message))
        {
            diagnostics.push(finding);
        }
    }
    require_no_errors(checker, &diagnostics)?;
    print(|out| charts.iter().try_for_each(|survey| super::charts::summary(out, survey)))?;
    if is_too_large {
        print(|out| {
            writeln!(
                out,
                "the statecharts are too large for a quick analysis, so they got none; `mbtgen verify` takes the time"
            )
        })?;
    }
    print(|out| match length {
        0 => writeln!(
            out,
            "no errors; the search for faults of the spec was cut short at the first step, so pass `--hyp` to direct it"
        ),
        _ => writeln!(
            out,
            "no errors; no fault of the spec in any sequence of up to {}{within}; `--hyp` seeks further",
            counted(length, "operation")
        ),
    })?;
    Ok(Status::Well)
}

/// Each transition takes some steps, and each of those copies all machines and looks at its trigger's transitions.
fn work_of_analysis(model: &Model) -> usize {
    let offered = |own: &Operation| own.offers.iter().map(|offer| offer.guards.len()).sum();
    let most_offered = model.operations.iter().map(offered).max().unwrap_or(0);
    model.transitions.len() * (most_offered + 100 * model.charts.len())
}

/// Faults are not sought past the bounds, so "no fault" has to name those that may matter.
fn bounds_that_apply(model: &Model, bounds: Bounds) -> String {
    let mut inputs = model.operations.iter().flat_map(|operation| operation.inputs());
    let takes_collections =
        inputs.any(|each| each.domain.contains(&|part| matches!(part, Domain::Collection(..))));
    let mut unrolls = model.defs.iter().any(|def| def.is_recursive);
    for operation in &model.operations {
        operation
            .post
            .walk(&mut |post| unrolls |= matches!(post, Post::Repeat(own) if own.passed.is_none()));
        operation.expressions().into_iter().for_each(|expr| {
            model.walk_with_defs(expr, &mut |part| {
                unrolls |= match &part.kind {
                    ExprKind::Apply(primitive, _) => {
                        matches!(primitive, Primitive::Range | Primitive::Characters)
                    }
                    ExprKind::Iterate(each) => {
                        matches!(**each, Iteration { iterator: IteratorKind::Closure, .. })
                    }
                    _ => false,
                }
            })
        });
    }
    let flags = [
        takes_collections.then(|| format!("`--max-collection {}`", bounds.collection)),
        unrolls.then(|| format!("`--max-depth {}`", bounds.depth)),
        (!model.clock.timers.is_empty()).then(|| format!("`--max-timers {}`", bounds.timers)),
    ];
    let flags: Vec<_> = flags.into_iter().flatten().collect();
    if flags.is_empty() {
        String::new()
    } else {
        format!(", within {}", crate::diagnostic::listed(&flags, "and"))
    }
}
