//! The main command: a spec and hypotheses in, tests out.

use super::arguments::Generate;
use super::{Outcome, Status, load, output, print, report, require_no_errors};
use crate::check::Checker;
use crate::diagnostic::Diagnostic;
use crate::select::Reduction;
use crate::suite::{self, format};

pub fn run(checker: &mut Checker, arguments: &Generate) -> Outcome {
    let spec =
        load::spec(checker, arguments.spec.as_deref().unwrap_or("".as_ref()), &arguments.settings)?;
    let Some(path) = &arguments.hyp else {
        load::finish(checker)?;
        let error = Diagnostic::unplaced("generating without `--hyp` is not supported yet");
        return Err(error.help("start with a file that holds `tests short { pattern: any*  regularity: length <= 3 }`").into());
    };
    let (blocks, hypotheses) = load::hypotheses(checker, path)?;
    load::finish(checker)?;
    let templates = load::templates(arguments.templates.as_deref())?;
    let options = arguments.limits.options();
    let selection = report::select_with_progress(&checker.model, &blocks, options);
    require_no_errors(checker, &selection.diagnostics)?;
    let status = if selection.reductions.iter().any(Reduction::falls_short) {
        Status::Inconclusive
    } else {
        Status::Well
    };
    if arguments.list {
        print(|out| report::list(out, &checker.model, &selection))?;
    }
    print(|out| report::reductions(out, &selection.reductions))?;
    if arguments.list || selection.tests.is_empty() {
        return Ok(status);
    }
    let environment = format::Environment {
        generator: concat!("mbtgen ", env!("CARGO_PKG_VERSION")),
        spec: spec.name(checker),
        spec_sha256: spec.sha256(checker),
        hypotheses: hypotheses.name(checker),
        hypotheses_sha256: hypotheses.sha256(checker),
        seed: arguments.settings.seed,
        max_collection: options.bounds.collection,
        max_depth: options.bounds.depth,
        effort: options.effort,
    };
    let undecided = selection.reductions.iter().flat_map(|reduction| {
        reduction.undecided.iter().map(|(what, why)| format::Undecided {
            set: reduction.set.clone(),
            what: what.clone(),
            why,
        })
    });
    let suite = suite::build(
        &checker.model,
        &checker.sources,
        selection.tests,
        undecided.collect(),
        environment,
    )?;
    let rendering = templates.prepare(
        &suite,
        &path.file_stem().unwrap_or_default().to_string_lossy(),
        &arguments.emit,
    );
    drop(suite);
    if arguments.check {
        return Ok(if output::is_fresh(&rendering, &arguments.out)? {
            status
        } else {
            Status::Failed
        });
    }
    output::write(&rendering, &arguments.out)?;
    Ok(status)
}
