//! The main command: a spec and hypotheses in, tests out.

use super::arguments::Generate;
use super::{Outcome, Status, goals, load, output, print, report, require_no_errors};
use crate::check::Checker;
use crate::select::{Reduction, cover};
use crate::suite::{self, format};

pub fn run(checker: &mut Checker, arguments: &Generate) -> Outcome {
    let spec_path = arguments.spec.as_deref().unwrap_or("".as_ref());
    let spec = load::spec(checker, spec_path, &arguments.settings)?;
    let (blocks, hypotheses) = load::hypotheses_or_default(checker, arguments.hyp.as_deref())?;
    let templates = load::templates(arguments.templates.as_deref())?;
    let options = arguments.limits.options(&arguments.settings);
    let selection = report::select_with_progress(checker, &blocks, options);
    require_no_errors(checker, &selection.diagnostics)?;
    require_no_errors(checker, &goals::dead_code(&selection.goals))?;
    require_no_errors(checker, &Vec::from_iter(goals::blindness(&selection)))?;
    let is_unreached =
        selection.goals.iter().any(|goal| matches!(goal.status, cover::Status::Unreached(_)));
    let falls_short = selection.reductions.iter().any(Reduction::falls_short);
    let status = if falls_short || arguments.strict && is_unreached {
        Status::Inconclusive
    } else {
        Status::Well
    };
    if arguments.list {
        print(|out| report::list(out, &checker.model, &selection))?;
    }
    print(|out| report::reductions(out, &checker.sources, &selection))?;
    if arguments.list || selection.tests.is_empty() {
        return Ok(status);
    }
    let environment = format::Environment {
        generator: concat!("mbtgen ", env!("CARGO_PKG_VERSION")).into(),
        spec: spec.name(checker),
        spec_sha256: spec.sha256(checker),
        hypotheses: hypotheses.as_ref().map(|origin| origin.name(checker)),
        hypotheses_sha256: hypotheses.as_ref().map(|origin| origin.sha256(checker)),
        seed: arguments.settings.seed,
        max_collection: options.bounds.collection,
        max_depth: options.bounds.depth,
        effort: options.effort,
        search: options.search,
        max_length: options.max_length,
        crowd: options.crowd,
    };
    let undecided = selection.reductions.iter().flat_map(|reduction| {
        reduction.undecided.iter().map(|(what, why)| format::Undecided {
            set: reduction.set.clone(),
            what: what.clone(),
            why: (*why).into(),
        })
    });
    let mut suite = suite::build(
        &checker.model,
        &checker.sources,
        selection.tests,
        undecided.collect(),
        environment,
    )?;
    let names: Vec<_> = suite.tests.iter().map(|test| test.name.clone()).collect();
    suite.head.goals = goals::stored(&checker.sources, &selection.goals, &names);
    let path = arguments.hyp.as_deref().unwrap_or(spec_path);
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
