//! The timelines that an author writes beside an assertion.

use super::Setting;
use super::events::{fixed_value, places_in, source_named, values_of_event};
use crate::check::{Checker, ValueName};
use crate::lower::time::ELAPSE;
use crate::syntax::ast;
use mbtgen_core::model::assertion::{Automaton, Moment, Scenario, Source, Verdict};
use mbtgen_core::model::{Parameter, Value};

pub fn lower_scenario(
    checker: &mut Checker,
    written: &ast::Scenario,
    automaton: &mut Automaton,
    setting: Setting,
) -> Option<Scenario> {
    let expected = checker
        .diagnostics
        .one_of(&written.verdict, Verdict::ALL.map(|verdict| (verdict.name(), verdict)));
    let moments = Vec::from_iter(
        written.moments.iter().map(|moment| lower_moment(checker, moment, automaton, setting)),
    );
    Some(Scenario {
        span: written.span,
        expected,
        moments: moments.into_iter().collect::<Option<_>>()?,
    })
}

fn lower_moment(
    checker: &mut Checker,
    written: &ast::Moment,
    automaton: &mut Automaton,
    setting: Setting,
) -> Option<Moment> {
    let (event, result, is_refused) = match written {
        ast::Moment::Wait(time) => return lower_wait(checker, time),
        ast::Moment::Event { event, result, is_refused } => (event, result, *is_refused),
    };
    let name = &event.call.name;
    let is_event = checker.declared.operations.contains_key(&name.text)
        || checker.declared.messages.contains_key(&name.text);
    match (checker.declared.values.get(&name.text), event.call.arguments.as_deref()) {
        (Some((ValueName::Constant(_), _)), None)
            if !is_event && !automaton.symbols.contains(&name.text) =>
        {
            return lower_wait(checker, &ast::Expr::of_name(name.clone()));
        }
        (_, Some([time]))
            if &*name.text == ELAPSE && (!is_event || checker.model.clock.elapse.is_some()) =>
        {
            return lower_wait(checker, time);
        }
        _ => {}
    }
    if let Some(span) =
        event.guard.as_ref().map(|guard| guard.span).or(event.except.first().map(|name| name.span))
    {
        let message = "a scenario has events that happen, and no conditions";
        checker.error(span, message, "give the arguments their values");
    }
    // An example has the chart's own events, and those of the spec that the chart names.
    let known = is_event
        && !automaton.symbols.contains(&name.text)
        && automaton.forms().any(|(_, form)| !matches!(form.source, Source::Symbol(_)));
    let source =
        source_named(checker, name, automaton, if known { Setting::Spec } else { setting })?;
    let (parameters, actor) = values_of_event(checker.model, source);
    let plain = parameters
        .iter()
        .map(|parameter| mbtgen_core::assertion::plain_value(checker.model, &parameter.domain));
    let sender = match (source, actor) {
        (Source::Operation(_), Some(class)) => checker.model.actors(class).next(),
        _ => None,
    };
    let mut values = Vec::from_iter(plain.chain([sender.map_or(Value::Null, Value::Object)]));
    for (written, place, parameter) in places_in(checker, event, source) {
        if written.as_name().is_none_or(|name| &*name.text != "_") {
            values[place] = fixed_value(checker, &written, &parameter)?;
        }
    }
    let operation = if let Source::Operation(id) = source { Some(id) } else { None };
    let problem = match (result, operation.and_then(|id| checker.model[id].result.clone())) {
        (Some(value), Some(domain)) if !is_refused => {
            let result = fixed_value(checker, value, &Parameter { name: "result".into(), domain })?;
            return Some(Moment::Event(source, values, Some(result)));
        }
        (Some(_), _) => "has no result here",
        (None, _) if !is_refused => return Some(Moment::Event(source, values, None)),
        (None, _) if let Some(id) = operation => {
            return Some(Moment::Event(Source::Refusal(id), values, None));
        }
        (None, _) => "is no operation, so it is never refused",
    };
    checker.error(name.span, format!("`{}` {problem}", name.text), "leave that out");
    None
}

fn lower_wait(checker: &mut Checker, time: &ast::Expr) -> Option<Moment> {
    let ms = i64::try_from(checker.constant_integer(time)?).ok().filter(|ms| *ms > 0);
    if ms.is_none() {
        let help = "events that follow one another without a wait are at one instant";
        checker.error(time.span, "a wait is at least 1ms, and fits 64 bits", help);
    }
    Some(Moment::Wait(ms?.unsigned_abs()))
}
