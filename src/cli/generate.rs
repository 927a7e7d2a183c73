//! The main command: a spec and hypotheses in, tests out.

use super::arguments::Generate;
use super::{
    Outcome, Status, explorer, goals, load, origins, output, page, print, print_diagnostics,
    report, require_no_errors,
};
use mbtgen_core::budget::WORK_PER_UNIT;
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::model::hypothesis::{Block, Oracle};
use mbtgen_core::options::Options;
use mbtgen_emit::{Artifact, Content, Format};
use mbtgen_engine::analysis::order_leaks_in_tests;
use mbtgen_engine::cover;
use mbtgen_engine::select::{Reduction, Selection};
use mbtgen_engine::verify::ProvedAssertions;
use mbtgen_lang::Session;
use mbtgen_suite::format::Suite;
use mbtgen_suite::{self as suite, Test, format};

pub const GENERATOR: &str = concat!("mbtgen ", env!("CARGO_PKG_VERSION"));

/// What a suite was made of.
pub struct Generated<'a> {
    pub spec: Option<&'a load::Origin>,
    pub hypotheses: Option<&'a load::Origin>,
    pub rules: &'a Oracle,
    pub options: Options<'a>,
}

pub fn run(session: &mut Session, arguments: &Generate) -> Outcome {
    let spec_path = arguments.spec.as_deref().unwrap_or("".as_ref());
    let spec = load::spec(session, spec_path, &arguments.settings)?;
    let (blocks, hypotheses) =
        load::hypotheses_or_default(session, arguments.hyp.as_deref(), &arguments.limits)?;
    let templates = load::templates(arguments.templates.as_deref())?;
    let options = arguments.limits.options(&arguments.settings);
    let selection = select(session, &blocks, options)?;
    require_no_errors(session, &selection.inexact)?;
    let status = Status::inconclusive_if(falls_short(&selection, arguments.strict));
    if arguments.list {
        print(|out| report::list(out, &session.model, &selection))?;
    }
    print(|out| report::reductions(out, &session.sources, &selection))?;
    print(|out| report::waiting(out, &session.model, &blocks[0].oracle, &selection))?;
    if arguments.list || selection.tests.is_empty() {
        return Ok(status);
    }
    let generated = Generated {
        spec: Some(&spec),
        hypotheses: hypotheses.as_ref(),
        rules: &blocks[0].oracle,
        options,
    };
    let mut coverage = None;
    if arguments.emit.contains(&Format::Html) {
        coverage = Some(page::coverage(session, &generated, &blocks, &selection)?);
    }
    let [wants_exploring, has_rust, has_pytest] = [Format::Explore, Format::Rust, Format::Pytest]
        .map(|format| arguments.emit.contains(&format));
    let mut explores = wants_exploring && (has_rust || !has_pytest);
    if explores && (session.model.acts_alone(generated.rules) || session.model.live.start.is_some())
    {
        let message = "no exploring test is written, since it cannot judge internal actions, the real clock or a start that is not known";
        print_diagnostics(
            session,
            &[Diagnostic::unplaced(message).help("`mbtgen run --walk` can").into_warning()],
        );
        explores = false;
    }
    let settings = &arguments.settings.set;
    let exploring =
        explores.then(|| explorer::exploring(session, &generated, (&blocks, &selection), settings));
    let suite = generated.standing_alone(session, selection)?;
    let path = arguments.hyp.as_deref().unwrap_or(spec_path);
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut rendering = templates.prepare(&suite, &stem, &arguments.emit);
    if wants_exploring && has_pytest {
        let walk = explorer::walk(&arguments.out, spec_path, arguments.hyp.as_deref(), settings);
        rendering.add_pytest_explorer(&stem, &walk);
    }
    if let Some((exploring, warnings)) = exploring {
        rendering.add_explorer(&suite, &stem, &exploring);
        rendering.warnings.extend(warnings);
        // A project that keeps a copy of the library gets the one that fits the test.
        if arguments.out.join(explorer::LIBRARY_FOLDER).exists() {
            rendering.artifacts.extend(explorer::library());
        }
    }
    rendering.artifacts.extend(coverage.map(|coverage| Artifact {
        path: format!("{stem}.html").into(),
        content: Content::Text(crate::page::html(&suite, Some(coverage), None, output::MARK)),
        is_skeleton: false,
    }));
    let replacements = origins::replacements(&rendering, &arguments.out, &suite.head.environment);
    drop(suite);
    print_diagnostics(session, &rendering.warnings);
    if arguments.check {
        let orphans = origins::orphans(&rendering, &arguments.out, &[spec_path, path]);
        let is_fresh = output::is_fresh(&rendering, &arguments.out, &orphans)?;
        return Ok(if is_fresh { status } else { Status::Failed });
    }
    output::write(&rendering, &arguments.out, output::Earlier::Replaced)?;
    print_diagnostics(session, &replacements);
    Ok(status)
}

/// Prints the diagnostics, and stops if there is an error.
pub fn select(session: &Session, blocks: &[Block], options: Options) -> Outcome<Selection> {
    let selection = report::select_with_progress(session, blocks, options);
    require_no_errors(session, &selection.diagnostics)?;
    require_no_errors(session, &goals::dead_code(&selection.goals))?;
    require_no_errors(session, &Vec::from_iter(goals::blindness(&selection)))?;
    if let Some(Block { oracle, .. }) = blocks.first() {
        let leaks = order_leaks_in_tests(&session.model, oracle, options, &selection.tests);
        require_no_errors(session, &leaks)?;
    }
    Ok(selection)
}

pub fn falls_short(selection: &Selection, is_strict: bool) -> bool {
    let is_unreached = |goal: &cover::Report| matches!(goal.status, cover::Status::Unreached(_));
    selection.reductions.iter().any(Reduction::falls_short)
        || is_strict && selection.goals.iter().any(is_unreached)
}

impl Generated<'_> {
    /// The suite for a runner without the model, which then has to check the assertions itself.
    pub fn standing_alone(&self, session: &Session, selection: Selection) -> Outcome<Suite> {
        let (model, sources) = (&session.model, &session.sources);
        if model.claims.assertions.is_empty() {
            return self.stored(session, selection);
        }
        let plans = Vec::from_iter(selection.tests.iter().map(Test::calls));
        let mut suite = self.stored(session, selection)?;
        let proved = ProvedAssertions::new(model, sources, self.rules, self.options);
        let how = (model, sources, self.rules);
        mbtgen_suite::assertion_checks::add_checks(how, &mut suite, &plans, &|place| {
            proved.has(place)
        });
        for assertion in &model.claims.assertions {
            let tests = suite.tests.iter().filter(|test| test.unchecked.contains(&assertion.name));
            if let count @ 1.. = tests.count() {
                let message =
                    format!("{} cannot check `{}`", counted(count, "stored test"), assertion.name);
                let warning = Diagnostic::warning(assertion.span, message)
                    .note("such a test is inconclusive at best")
                    .help("`mbtgen run --spec` watches the assertion itself");
                print_diagnostics(session, &[warning]);
            }
        }
        Ok(suite)
    }

    pub fn stored(&self, session: &Session, selection: Selection) -> Outcome<Suite> {
        let options = self.options;
        let environment = format::Environment {
            generator: GENERATOR.into(),
            spec: self.spec.iter().map(|origin| origin.name(session)).collect(),
            spec_sha256: self.spec.iter().map(|origin| origin.sha256(session)).collect(),
            hypotheses: self.hypotheses.map(|origin| origin.name(session)),
            hypotheses_sha256: self.hypotheses.map(|origin| origin.sha256(session)),
            seed: options.seed,
            max_collection: options.bounds.collection,
            max_depth: options.bounds.depth,
            max_timers: (!session.model.clock.timers.is_empty()).then_some(options.bounds.timers),
            effort: options.effort,
            search: options.search,
            max_length: options.max_length,
            crowd: options.crowd,
            budget: Some(options.budget.limit() / WORK_PER_UNIT),
            max_steps: Some(options.max_steps),
        };
        let undecided = selection.reductions.iter().flat_map(|reduction| {
            reduction.undecided.iter().map(|(what, why)| format::Undecided {
                set: reduction.set.clone(),
                what: what.clone(),
                why: (*why).into(),
            })
        });
        let (model, sources) = (&session.model, &session.sources);
        let head = (environment, self.rules);
        let mut suite = suite::build(model, sources, selection.tests, undecided.collect(), head)?;
        let names: Vec<_> = suite.tests.iter().map(|test| test.name.clone()).collect();
        suite.head.goals = goals::stored(sources, &selection.goals, &names);
        Ok(suite)
    }
}
