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

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;

use crate::check::types::Type;
use crate::check::{Checker, Table};
use crate::syntax::ast::{self, AutomatonItem, Declaration, Demand, StateItem};
use crate::syntax::{self, Phrase, Wording};
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::model::assertion::{Act, Assertion, Automaton, Claims};
use mbtgen_core::model::{Domain, ExprKind, Value};
use mbtgen_core::source::Span;

pub struct Template {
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

impl Checker<'_> {
    pub fn assertions(&mut self, declarations: &[Declaration], claims: &mut Claims) {
        let is_about_them = |own: &Declaration| {
            matches!(own, Declaration::Assertion(_) | Declaration::AssertionChart(_))
        };
        if !declarations.iter().any(is_about_them) {
            return;
        }
        let templates = self.templates(declarations);
        let mut shown =
            IndexSet::<_>::from_iter((0..templates.len()).filter(|id| !templates[*id].is_built_in));
        for declaration in declarations {
            let Declaration::Assertion(written) = declaration else { continue };
            let (assertion, template) = self.assertion(written, &templates, Setting::Spec).unzip();
            claims.assertions.extend(assertion);
            shown.extend(template.flatten());
        }
        for template in shown.into_iter().map(|id| &templates[id]) {
            let given = template
                .written
                .parameters
                .iter()
                .map(|parameter| self.unknown_argument(parameter));
            let given = Vec::from_iter(given);
            self.automaton_of_chart(&template.written, &given, Setting::Example);
            for item in automaton_items(&template.written) {
                let AutomatonItem::Example(written) = item else { continue };
                let example = self.assertion(written, &templates, Setting::Example);
                let name = template.written.name.text.clone();
                claims.examples.extend(example.map(|(example, _)| Assertion { name, ..example }));
            }
        }
    }

    /// The spec's own come first, and take the place of the library's of the same name.
    fn templates(&mut self, declarations: &[Declaration]) -> Rc<[Template]> {
        if let Some(known) = &self.declared.templates {
            return known.clone();
        }
        let file = self.sources.add("<library>", "<library>", mbtgen_core::assertion::LIBRARY);
        let library = self.diagnostics.accept(syntax::parse_spec(self.sources, file));
        let mut names = Table::default();
        let mut all = Vec::new();
        let own = declarations.iter().map(|declaration| (declaration, false));
        for (declaration, is_built_in) in
            own.chain(library.iter().map(|declaration| (declaration, true)))
        {
            let Declaration::AssertionChart(written) = declaration else { continue };
            match crate::check::enter(&mut names, &written.name, ()) {
                Err(error) if !is_built_in => self.report(*error),
                _ => {}
            }
            self.require_distinct(written.parameters.iter().map(|parameter| &parameter.name));
            let phrases = automaton_items(written).filter_map(|item| match item {
                AutomatonItem::Phrase(text) => Some((self.phrase(written, text)?, text.clone())),
                _ => None,
            });
            all.push(Template {
                phrases: phrases.collect(),
                written: written.clone(),
                is_built_in,
            });
        }
        self.declared.templates.insert(all.into()).clone()
    }

    fn phrase(&mut self, chart: &ast::AssertionChart, text: &ast::Ident) -> Option<Phrase> {
        let names = Vec::from_iter(chart.parameters.iter().map(|parameter| &*parameter.name.text));
        let phrase = Phrase::new(&text.text, &names).and_then(|phrase| {
            let mut parameters = chart.parameters.iter().enumerate();
            match parameters.find(|(place, own)| is_required(own) && !phrase.has(*place)) {
                Some((_, own)) => {
                    Err(format!("this phrase lacks `{}`, which has no default", own.name.text))
                }
                None => Ok(phrase),
            }
        });
        let help = "write it like \"whenever P then Q within T\", with the chart's parameters";
        phrase.map_err(|why| self.report(Diagnostic::error(text.span, why).help(help))).ok()
    }

    /// Also gives the chart that it is an instance of.
    fn assertion(
        &mut self,
        written: &ast::Assertion,
        templates: &[Template],
        setting: Setting,
    ) -> Option<(Assertion, Option<usize>)> {
        let failures = self.diagnostics.failures;
        let span = written.span;
        let (mut automaton, pattern, template) = match &written.demand {
            Demand::Never(pattern) => {
                let block = self.pattern_block(&written.name, pattern);
                let automaton = self.automaton_of_pattern(&block);
                (automaton.map_err(|error| self.report(*error)).ok()?, Some(block), None)
            }
            Demand::Phrase => {
                let (id, texts) = self.fitting(templates, span)?;
                let chart = &templates[id].written;
                let given = chart.parameters.iter().enumerate().map(|(place, parameter)| {
                    self.given(
                        parameter,
                        texts.iter().find(|(at, _)| *at == place).map(|(_, text)| *text),
                    )
                });
                let given = Vec::from_iter(given);
                if self.diagnostics.failures != failures {
                    return None;
                }
                let automaton = self.automaton_of_chart(chart, &given, setting);
                self.review(&automaton, span, setting);
                (automaton, None, Some(id))
            }
        };
        if self.diagnostics.failures != failures {
            return None;
        }
        let scenarios = written
            .scenarios
            .iter()
            .filter_map(|scenario| self.scenario(scenario, &mut automaton, setting));
        let scenarios = scenarios.collect();
        let name = written.name.text.clone();
        let text = mbtgen_core::lexer::one_line(self.sources.text(span));
        let automaton = Arc::new(automaton);
        let span = written.name.span;
        Some((Assertion { name, span, text, automaton, pattern, scenarios }, template))
    }

    /// The chart that the text means, and the text of each argument. The longest phrase wins.
    fn fitting(
        &mut self,
        templates: &[Template],
        span: Span,
    ) -> Option<(usize, Vec<(usize, Span)>)> {
        let wording = Wording::new(self.sources, span);
        let named =
            |name| templates.iter().position(|template| &*template.written.name.text == name);
        if let Some((name, arguments)) = wording.as_call() {
            let Some(id) = named(name) else {
                let error = Diagnostic::error(
                    span,
                    format!("there is no assertion chart `{name}`"),
                )
                .help("a condition on the state is an `invariant`, or a `property` with `always`")
                .suggest(name, templates.iter().map(|template| &*template.written.name.text));
                self.report_unknown(&ast::Ident { text: name.into(), span }, error);
                return None;
            };
            let parameters = &templates[id].written.parameters;
            if parameters
                .get(arguments.len()..)
                .is_none_or(|rest| rest.iter().any(|parameter| parameter.value.is_none()))
            {
                let names =
                    Vec::from_iter(parameters.iter().map(|parameter| &*parameter.name.text));
                self.require_arity(
                    &ast::Ident { text: name.into(), span },
                    &names,
                    arguments.len(),
                );
                return None;
            }
            return Some((id, arguments.into_iter().enumerate().collect()));
        }
        let all = templates
            .iter()
            .enumerate()
            .flat_map(|(id, own)| own.phrases.iter().map(move |phrase| (id, phrase)));
        let fits = all
            .clone()
            .filter_map(|(id, (phrase, _))| Some((id, phrase.words(), phrase.fit(&wording)?)));
        if let Some((id, _, texts)) = fits
            .min_by_key(|(id, words, _)| (templates[*id].is_built_in, std::cmp::Reverse(*words)))
        {
            return Some((id, texts));
        }
        let likeness = |phrase: &Phrase| phrase.likeness(&wording);
        let most = all.clone().map(|(_, phrase)| likeness(&phrase.0)).max();
        let near = all
            .filter(|(_, phrase)| Some(likeness(&phrase.0)) == most)
            .map(|(_, phrase)| format!("\n  {}", phrase.1.text));
        let near = Vec::from_iter(near);
        let help = format!(
            "write `never` and a pattern, or {}:{}",
            if near.len() == 1 { "this" } else { "one of these" },
            near.concat()
        );
        self.report(Diagnostic::error(span, "this is no phrase of an assertion").help(help));
        None
    }

    fn given(&mut self, parameter: &ast::Binding, text: Option<Span>) -> Given {
        let sort = sort_of(parameter);
        let name = &parameter.name.text;
        if sort == Sort::Value {
            let domain = self.annotated(parameter);
            let written = match text {
                Some(text) => self.diagnostics.accept(syntax::parse_value(self.sources, text)),
                None => parameter.value.clone(),
            };
            let value = written.and_then(|written| {
                let value = self.constant_value(&written, &Type::of(&domain))?;
                self.require_within(&value, &domain, &format!("`{name}`"), written.span)
                    .then_some(value)
            });
            return Given::Value(domain, value);
        }
        let Some(text) = text else { return self.unknown_argument(parameter) };
        let row = self.diagnostics.accept(syntax::parse_events(self.sources, text));
        if sort == Sort::Event && row.len() > 1 {
            let message =
                format!("one event stands here, and these are {}", counted(row.len(), "event"));
            let help = "for sequences, write `whenever a ; b happens then c ; d follows`";
            self.report(Diagnostic::error(text, message).help(help));
        }
        Given::Events(row)
    }

    fn unknown_argument(&mut self, parameter: &ast::Binding) -> Given {
        match sort_of(parameter) {
            Sort::Value => Given::Value(self.annotated(parameter), None),
            Sort::Event | Sort::Events => Given::Events(vec![Vec::new()]),
        }
    }

    /// What only the arguments of a chart can make wrong.
    fn review(&mut self, automaton: &Automaton, span: Span, setting: Setting) {
        for act in automaton.edges().flat_map(|edge| &edge.acts) {
            let Act::Start(_, delay) = act else { continue };
            if matches!(&delay.kind, ExprKind::Constant(Value::Integer(ms)) if *ms < 0.into()) {
                self.report(
                    Diagnostic::error(span, "this assertion has a negative delay")
                        .help("give it 0 or more"),
                );
            }
            if setting == Setting::Spec {
                self.timing.mention(span);
            }
        }
        if let Some(key) =
            automaton.key.first().filter(|_| events::fails_without_its_key(automaton))
        {
            let name = &key.name;
            let message = format!(
                "this is about every value of `{name}`, so it can fail for one that never occurs"
            );
            self.report(
                Diagnostic::warning(span, message)
                    .help("write `_` for an argument that may be anything"),
            );
        }
    }
}

fn automaton_items(chart: &ast::AssertionChart) -> impl Iterator<Item = &AutomatonItem> {
    chart
        .items
        .iter()
        .filter_map(|item| if let StateItem::Automaton(own) = item { Some(&**own) } else { None })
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
