//! The timelines that an author writes beside an assertion.

use super::Setting;
use crate::check::{Checker, ValueName};
use crate::lower::time::ELAPSE;
use crate::syntax::ast;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::assertion::{Automaton, Moment, Scenario, Source, Verdict};
use mbtgen_core::model::{Parameter, Value};

impl Checker<'_> {
    pub(super) fn scenario(
        &mut self,
        written: &ast::Scenario,
        automaton: &mut Automaton,
        setting: Setting,
    ) -> Option<Scenario> {
        let expected = self
            .diagnostics
            .one_of(&written.verdict, Verdict::ALL.map(|verdict| (verdict.name(), verdict)));
        let moments = Vec::from_iter(
            written.moments.iter().map(|moment| self.moment(moment, automaton, setting)),
        );
        Some(Scenario {
            span: written.span,
            expected,
            moments: moments.into_iter().collect::<Option<_>>()?,
        })
    }

    fn moment(
        &mut self,
        written: &ast::Moment,
        automaton: &mut Automaton,
        setting: Setting,
    ) -> Option<Moment> {
        let (event, result, is_refused) = match written {
            ast::Moment::Wait(time) => return self.wait(time),
            ast::Moment::Event { event, result, is_refused } => (event, result, *is_refused),
        };
        let name = &event.call.name;
        let is_event = self.declared.operations.contains_key(&name.text)
            || self.declared.messages.contains_key(&name.text);
        match (self.declared.values.get(&name.text), event.call.arguments.as_deref()) {
            (Some((ValueName::Constant(_), _)), None)
                if !is_event && !automaton.symbols.contains(&name.text) =>
            {
                return self.wait(&ast::Expr::of_name(name.clone()));
            }
            (_, Some([time]))
                if &*name.text == ELAPSE && (!is_event || self.model.clock.elapse.is_some()) =>
            {
                return self.wait(time);
            }
            _ => {}
        }
        if let Some(span) = event
            .guard
            .as_ref()
            .map(|guard| guard.span)
            .or(event.except.first().map(|name| name.span))
        {
            let error =
                Diagnostic::error(span, "a scenario has events that happen, and no conditions");
            self.report(error.help("give the arguments their values"));
        }
        // An example has the chart's own events, and those of the spec that the chart names.
        let known = is_event
            && !automaton.symbols.contains(&name.text)
            && automaton.forms().any(|(_, form)| !matches!(form.source, Source::Symbol(_)));
        let source =
            self.source_named(name, automaton, if known { Setting::Spec } else { setting })?;
        let (parameters, actor) = self.values_of(source);
        let plain = parameters
            .iter()
            .map(|parameter| mbtgen_core::assertion::plain_value(self.model, &parameter.domain));
        let sender = actor
            .filter(|_| matches!(source, Source::Operation(_)))
            .and_then(|class| self.model.actors(class).next());
        let mut values = Vec::from_iter(plain.chain([sender.map_or(Value::Null, Value::Object)]));
        for (written, place, parameter) in self.places_in(event, source) {
            if written.as_name().is_none_or(|name| &*name.text != "_") {
                values[place] = self.fixed_value(&written, &parameter)?;
            }
        }
        let operation = if let Source::Operation(id) = source { Some(id) } else { None };
        let problem = match (result, operation.and_then(|id| self.model[id].result.clone())) {
            (Some(value), Some(domain)) if !is_refused => {
                let result =
                    self.fixed_value(value, &Parameter { name: "result".into(), domain })?;
                return Some(Moment::Event(source, values, Some(result)));
            }
            (Some(_), _) => "has no result here",
            (None, _) if !is_refused => return Some(Moment::Event(source, values, None)),
            (None, _) if let Some(id) = operation => {
                return Some(Moment::Event(Source::Refusal(id), values, None));
            }
            (None, _) => "is no operation, so it is never refused",
        };
        self.report(
            Diagnostic::error(name.span, format!("`{}` {problem}", name.text))
                .help("leave that out"),
        );
        None
    }

    fn wait(&mut self, time: &ast::Expr) -> Option<Moment> {
        let ms = i64::try_from(self.constant_integer(time)?).ok().filter(|ms| *ms > 0);
        if ms.is_none() {
            let error = Diagnostic::error(time.span, "a wait is at least 1ms, and fits 64 bits");
            self.report(
                error.help("events that follow one another without a wait are at one instant"),
            );
        }
        Some(Moment::Wait(ms?.unsigned_abs()))
    }
}
