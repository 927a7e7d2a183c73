//! Lowers each assertion to a monitor automaton over events, with variables and timers.
//!
//! ```text
//! assertion answered:                  Idle:     on ask     start the timer, go to Waiting
//!   whenever ask then answer           Waiting:  on answer  stop the timer, go to Idle
//!   within 5s                                    on timer   go to Late, which is an error
//! ```
//!
//! A phrase names a chart and gives its arguments. `events` reads those that are events, and `chart`
//! flattens the chart with them. For `never`, `pattern` builds the automaton from the pattern's
//! derivatives. `scenario` reads timelines.

mod chart;
mod code;
mod events;
mod pattern;
mod scenario;

use std::sync::Arc;

use indexmap::IndexSet;

use crate::check::{Checker, Table};
use crate::hypothesis::pattern_block;
use crate::syntax::ast::{self, AutomatonItem, Declaration, Demand, StateItem};
use crate::syntax::{self, Phrase, Wording};
use chart::automaton_of_chart;
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::model::assertion::{Act, Assertion, Automaton, Claims};
use mbtgen_core::model::{Domain, ExprKind, Value};
use mbtgen_core::source::Span;
pub use pattern::automaton_of_pattern;
use scenario::lower_scenario;

/// The assertion charts of the spec and the built-in ones. They are read when first needed.
#[derive(Default)]
pub struct Library(Option<Vec<Template>>);

struct Template {
    written: ast::AssertionChart,
    phrases: Vec<(Phrase, ast::Ident)>,
    is_built_in: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Event,
    Events,
    Value,
}

/// What one use of a chart gives a parameter.
enum Given {
    /// Events in a row, each with its alternatives. An event that is left out never happens.
    Events(Vec<Vec<ast::EventForm>>),
    /// There is no value where the chart is only checked.
    Value(Domain, Option<Value>),
}

/// Whose events a phrase names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Setting {
    Spec,
    Example,
}

pub fn add_assertions(
    checker: &mut Checker,
    library: &mut Library,
    declarations: &[Declaration],
    claims: &mut Claims,
) {
    let is_about_them = |each: &Declaration| {
        matches!(each, Declaration::Assertion(_) | Declaration::AssertionChart(_))
    };
    if !declarations.iter().any(is_about_them) {
        return;
    }
    let templates = library.0.get_or_insert_with(|| read_templates(checker, declarations));
    let mut shown =
        IndexSet::<_>::from_iter((0..templates.len()).filter(|id| !templates[*id].is_built_in));
    for declaration in declarations {
        let Declaration::Assertion(written) = declaration else { continue };
        let (assertion, template) =
            lower_assertion(checker, written, templates, Setting::Spec).unzip();
        claims.assertions.extend(assertion);
        shown.extend(template.flatten());
    }
    for template in shown.into_iter().map(|id| &templates[id]) {
        let parameters = template.written.parameters.iter();
        let given = Vec::from_iter(parameters.map(|each| unknown_argument(checker, each)));
        automaton_of_chart(checker, &template.written, &given, Setting::Example);
        for item in automaton_items(&template.written) {
            let AutomatonItem::Example(written) = item else { continue };
            let example = lower_assertion(checker, written, templates, Setting::Example);
            let name = template.written.name.text.clone();
            claims.examples.extend(example.map(|(example, _)| Assertion { name, ..example }));
        }
    }
}

/// The spec's own come first, and take the place of the library's of the same name.
fn read_templates(checker: &mut Checker, declarations: &[Declaration]) -> Vec<Template> {
    let file = checker.sources.add("<library>", "<library>", mbtgen_core::assertion::LIBRARY);
    let library = checker.diagnostics.accept(syntax::parse_spec(checker.sources, file));
    let mut names = Table::default();
    let mut all = Vec::new();
    let of_spec = declarations.iter().map(|declaration| (declaration, false));
    for (declaration, is_built_in) in
        of_spec.chain(library.iter().map(|declaration| (declaration, true)))
    {
        let Declaration::AssertionChart(written) = declaration else { continue };
        match crate::check::enter(&mut names, &written.name, ()) {
            Err(error) if !is_built_in => checker.report(*error),
            _ => {}
        }
        checker.require_distinct(written.parameters.iter().map(|parameter| &parameter.name));
        let phrases = automaton_items(written).filter_map(|item| match item {
            AutomatonItem::Phrase(text) => {
                Some((read_phrase(checker, written, text)?, text.clone()))
            }
            _ => None,
        });
        all.push(Template { phrases: phrases.collect(), written: written.clone(), is_built_in });
    }
    all
}

fn read_phrase(
    checker: &mut Checker,
    chart: &ast::AssertionChart,
    text: &ast::Ident,
) -> Option<Phrase> {
    let names = Vec::from_iter(chart.parameters.iter().map(|parameter| &*parameter.name.text));
    let phrase = Phrase::new(&text.text, &names).and_then(|phrase| {
        let mut parameters = chart.parameters.iter().enumerate();
        match parameters.find(|(place, parameter)| is_required(parameter) && !phrase.has(*place)) {
            Some((_, parameter)) => {
                Err(format!("this phrase lacks `{}`, which has no default", parameter.name.text))
            }
            None => Ok(phrase),
        }
    });
    let help = "write it like \"whenever P then Q within T\", with the chart's parameters";
    phrase.map_err(|why| checker.report(Diagnostic::error(text.span, why).help(help))).ok()
}

/// Also gives the chart that it is an instance of.
fn lower_assertion(
    checker: &mut Checker,
    written: &ast::Assertion,
    templates: &[Template],
    setting: Setting,
) -> Option<(Assertion, Option<usize>)> {
    let failures = checker.diagnostics.failures;
    let span = written.span;
    let (mut automaton, pattern, template) = match &written.demand {
        Demand::Never(pattern) => {
            let block = pattern_block(checker, &written.name, pattern);
            let automaton = automaton_of_pattern(checker, &block);
            (automaton.map_err(|error| checker.report(*error)).ok()?, Some(block), None)
        }
        Demand::Phrase => {
            let (id, texts) = fitting_template(checker, templates, span)?;
            let chart = &templates[id].written;
            let given = chart.parameters.iter().enumerate().map(|(place, parameter)| {
                let text = texts.iter().find(|(at, _)| *at == place).map(|(_, text)| *text);
                read_argument(checker, parameter, text)
            });
            let given = Vec::from_iter(given);
            if checker.diagnostics.failures != failures {
                return None;
            }
            let automaton = automaton_of_chart(checker, chart, &given, setting);
            review(checker, &automaton, span, setting);
            (automaton, None, Some(id))
        }
    };
    if checker.diagnostics.failures != failures {
        return None;
    }
    let scenarios = written
        .scenarios
        .iter()
        .filter_map(|scenario| lower_scenario(checker, scenario, &mut automaton, setting));
    let scenarios = scenarios.collect();
    let name = written.name.text.clone();
    let text = mbtgen_core::lexer::one_line(checker.sources.text(span));
    let automaton = Arc::new(automaton);
    let span = written.name.span;
    Some((Assertion { name, span, text, automaton, pattern, scenarios }, template))
}

/// The chart that the text means, and the text of each argument. The longest phrase wins.
fn fitting_template(
    checker: &mut Checker,
    templates: &[Template],
    span: Span,
) -> Option<(usize, Vec<(usize, Span)>)> {
    let wording = Wording::new(checker.sources, span);
    let named = |name| templates.iter().position(|template| &*template.written.name.text == name);
    if let Some((name, arguments)) = wording.as_call() {
        let Some(id) = named(name) else {
            let error = Diagnostic::error(span, format!("there is no assertion chart `{name}`"))
                .help("a condition on the state is an `invariant`, or a `property` with `always`")
                .suggest(name, templates.iter().map(|template| &*template.written.name.text));
            checker.report_unknown(&ast::Ident { text: name.into(), span }, error);
            return None;
        };
        let parameters = &templates[id].written.parameters;
        if parameters
            .get(arguments.len()..)
            .is_none_or(|rest| rest.iter().any(|parameter| parameter.value.is_none()))
        {
            let names = Vec::from_iter(parameters.iter().map(|parameter| &*parameter.name.text));
            checker.require_arity(&ast::Ident { text: name.into(), span }, &names, arguments.len());
            return None;
        }
        return Some((id, arguments.into_iter().enumerate().collect()));
    }
    let all = templates
        .iter()
        .enumerate()
        .flat_map(|(id, template)| template.phrases.iter().map(move |phrase| (id, phrase)));
    let fits = all
        .clone()
        .filter_map(|(id, (phrase, _))| Some((id, phrase.words(), phrase.fit(&wording)?)));
    if let Some((id, _, texts)) =
        fits.min_by_key(|(id, words, _)| (templates[*id].is_built_in, std::cmp::Reverse(*words)))
    {
        return Some((id, texts));
    }
    let likeness = |phrase: &Phrase| phrase.likeness(&wording);
    let most = all.clone().map(|(_, phrase)| likeness(&phrase.0)).max();
    let near = all
        .filter(|(_, phrase)| Some(likeness(&phrase.0)) == most)
        .map(|(_, phrase)| format!("\n  {}", phrase.1.text));
    let near = Vec::from_iter(near);
    let these = if near.len() == 1 { "this" } else { "one of these" };
    let help = format!("write `never` and a pattern, or {these}:{}", near.concat());
    checker.error(span, "this is no phrase of an assertion", help);
    None
}

fn read_argument(checker: &mut Checker, parameter: &ast::Binding, text: Option<Span>) -> Given {
    let sort = sort_of(parameter);
    let name = &parameter.name.text;
    if sort == Sort::Value {
        let domain = checker.annotated(parameter);
        let written = match text {
            Some(text) => checker.diagnostics.accept(syntax::parse_value(checker.sources, text)),
            None => parameter.value.clone(),
        };
        let subject = format!("`{name}`");
        let value = written.and_then(|expr| checker.constant_within(&expr, &domain, &subject));
        return Given::Value(domain, value);
    }
    let Some(text) = text else { return unknown_argument(checker, parameter) };
    let row = checker.diagnostics.accept(syntax::parse_events(checker.sources, text));
    if sort == Sort::Event && row.len() > 1 {
        let message =
            format!("one event stands here, and these are {}", counted(row.len(), "event"));
        let help = "for sequences, write `whenever a ; b happens then c ; d follows`";
        checker.error(text, message, help);
    }
    Given::Events(row)
}

fn unknown_argument(checker: &mut Checker, parameter: &ast::Binding) -> Given {
    match sort_of(parameter) {
        Sort::Value => Given::Value(checker.annotated(parameter), None),
        Sort::Event | Sort::Events => Given::Events(vec![Vec::new()]),
    }
}

/// What only the arguments of a chart can make wrong.
fn review(checker: &mut Checker, automaton: &Automaton, span: Span, setting: Setting) {
    for act in automaton.edges().flat_map(|edge| &edge.acts) {
        let Act::Start(_, delay) = act else { continue };
        if matches!(&delay.kind, ExprKind::Constant(Value::Integer(ms)) if *ms < 0.into()) {
            checker.error(span, "this assertion has a negative delay", "give it 0 or more");
        }
        if setting == Setting::Spec {
            checker.timing.mention(span);
        }
    }
    if let Some(key) = automaton.key.first()
        && events::fails_without_its_key(automaton)
    {
        let name = &key.name;
        let message = format!(
            "this is about every value of `{name}`, so it can fail for one that never occurs"
        );
        checker.report(
            Diagnostic::warning(span, message)
                .help("write `_` for an argument that may be anything"),
        );
    }
}

fn automaton_items(chart: &ast::AssertionChart) -> impl Iterator<Item = &AutomatonItem> {
    chart.items.iter().filter_map(|item| {
        if let StateItem::Automaton(inner) = item { Some(&**inner) } else { None }
    })
}

fn sort_of(parameter: &ast::Binding) -> Sort {
    match parameter.annotation.as_ref().map(|annotation| &annotation.kind) {
        Some(ast::TypeKind::Named(name)) if &*name.text == "Event" => Sort::Event,
        Some(ast::TypeKind::Named(name)) if &*name.text == "Events" => Sort::Events,
        _ => Sort::Value,
    }
}

fn is_required(parameter: &ast::Binding) -> bool {
    sort_of(parameter) != Sort::Event && parameter.value.is_none()
}
