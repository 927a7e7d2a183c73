//! The grammar of assertions: their uses, their charts, and the scenarios beside them.

use chumsky::prelude::*;

use super::ast::{
    Assertion, AssertionChart, AutomatonItem, Binding, Call, Declaration, Demand, EventForm, Ident,
    Moment, Scenario, StateItem,
};
use super::expression::{Rules, typed};
use super::parser::{
    CONTINUATION, Grammar, Recovery, Rule, fixed, label, list, name, operation_name, word,
};
use super::pattern::pattern;
use mbtgen_core::lexer::Token;

/// `outer` starts a declaration of the spec.
pub fn declaration<'t>(
    rules: &Rules<'t>,
    recovery: &Recovery,
    outer: Rule<'t, ()>,
) -> Rule<'t, Declaration> {
    let parameters = list("(", with_default(rules), ")").or_not().map(Option::unwrap_or_default);
    let item =
        automaton_item(rules, recovery, outer.clone()).map(Box::new).map(StateItem::Automaton);
    let body = super::chart::body(rules, recovery, outer.clone(), Some(item.boxed()));
    let chart = word("chart")
        .ignore_then(name())
        .then(parameters)
        .then(body)
        .map(|((name, parameters), items)| AssertionChart { name, parameters, items });
    let never = word("never").ignore_then(pattern(rules, outer.clone())).map(Demand::Never);
    let demand = never.or(word("never").not().ignore_then(phrase(outer.clone())));
    let scenarios = scenarios(rules, recovery, outer).or(fixed("{").not().to(Vec::new()));
    let assertion = name()
        .then_ignore(fixed(":"))
        .then(demand.map_with(|demand, e| (demand, e.span())))
        .then(scenarios)
        .map(|((name, (demand, span)), scenarios)| Assertion { name, demand, span, scenarios });
    word("assertion")
        .ignore_then(
            chart.map(Declaration::AssertionChart).or(assertion.map(Declaration::Assertion)),
        )
        .boxed()
}

fn with_default<'t>(rules: &Rules<'t>) -> Rule<'t, Binding> {
    typed(&rules.annotation)
        .then(fixed("=").ignore_then(rules.expression.clone()).or_not())
        .map(|(binding, value)| Binding { value, ..binding })
        .boxed()
}

/// Only the checker knows the phrases, so this just finds the end of one.
fn phrase<'t>(outer: Rule<'t, ()>) -> Rule<'t, Demand> {
    let group = recursive(|group| {
        let is_bracket = |token: &Token| matches!(token, Token::Fixed("(" | ")" | "[" | "]"));
        let inside = any().filter(move |token| !is_bracket(token)).ignored().or(group).repeated();
        let round = inside.clone().delimited_by(fixed("("), fixed(")"));
        round.or(inside.delimited_by(fixed("["), fixed("]")))
    });
    let unit = choice((outer, fixed("{"), fixed("}"))).not().then(group.or(any().ignored()));
    unit.repeated().at_least(1).to(Demand::Phrase).labelled("an assertion").boxed()
}

fn automaton_item<'t>(
    rules: &Rules<'t>,
    recovery: &Recovery,
    outer: Rule<'t, ()>,
) -> Rule<'t, AutomatonItem> {
    let text = select! { Token::String(text) = e => Ident { text, span: e.span() } };
    let example = word("example")
        .ignore_then(phrase(outer.clone()).map_with(|demand, e| (demand, e.span())))
        .then(scenarios(rules, recovery, outer))
        .map(|((demand, span), scenarios)| Assertion {
            name: Ident { text: "example".into(), span },
            demand,
            span,
            scenarios,
        });
    choice((
        label("phrase")
            .then(fixed(":"))
            .ignore_then(text.labelled("a string"))
            .map(AutomatonItem::Phrase),
        label("trigger").then(fixed(":")).ignore_then(name()).map(AutomatonItem::Trigger),
        word("var").ignore_then(with_default(rules)).map(AutomatonItem::Variable),
        example.map(AutomatonItem::Example),
    ))
    .boxed()
}

fn scenarios<'t>(
    rules: &Rules<'t>,
    recovery: &Recovery,
    outer: Rule<'t, ()>,
) -> Rule<'t, Vec<Scenario>> {
    let start = name().then_ignore(fixed(":")).boxed();
    let negative = rules.additive.clone().labelled("a value");
    let event = event(rules)
        .then(word("returns").labelled(CONTINUATION).ignore_then(negative).or_not())
        .then(word("refused").labelled(CONTINUATION).or_not())
        .map(|((event, result), refused)| Moment::Event {
            event: Box::new(event),
            result,
            is_refused: refused.is_some(),
        });
    let moment = start.clone().not().ignore_then(event.or(rules.atom.clone().map(Moment::Wait)));
    let moments = moment.labelled("an event or a wait").separated_by(fixed(";")).at_least(1);
    let scenario = (start.clone())
        .then(moments.collect())
        .map_with(|(verdict, moments), e| Scenario { verdict, moments, span: e.span() });
    let all = recovery.block(scenario.boxed(), start.ignored().boxed(), outer);
    all.map(|all| all.into_iter().flatten().collect()).boxed()
}

fn event<'t>(rules: &Rules<'t>) -> Rule<'t, EventForm> {
    let arguments = list("(", rules.expression.clone(), ")").labelled(CONTINUATION).or_not();
    let after = |keyword| word(keyword).labelled(CONTINUATION);
    let guard = rules.expression.clone().delimited_by(fixed("["), fixed("]"));
    operation_name()
        .then(arguments)
        .then(after("except").ignore_then(list("(", operation_name(), ")")).or_not())
        .then(after("from").or(after("to")).ignore_then(name()).or_not())
        .then(guard.labelled(CONTINUATION).or_not())
        .map(|((((name, arguments), except), actor), guard)| EventForm {
            call: Call { name, arguments },
            except: except.unwrap_or_default(),
            actor,
            guard,
        })
        .labelled("an event")
        .boxed()
}

/// `a ; b | c`: events in a row, each with its alternatives.
pub struct Events;

impl Grammar for Events {
    type Tree = Vec<Vec<EventForm>>;

    fn rule<'t>(_: &Recovery) -> Rule<'t, Self::Tree> {
        let event = event(&Rules::new());
        let either = recursive(|either| {
            let one = event.map(|form| vec![form]).or(either.delimited_by(fixed("("), fixed(")")));
            let all = one.separated_by(fixed("|").labelled(CONTINUATION)).at_least(1);
            all.collect::<Vec<_>>().map(|all| all.concat())
        });
        let row = either.separated_by(fixed(";").labelled(CONTINUATION)).at_least(1).collect();
        let row = row.boxed();
        row.clone().then_ignore(end()).or(row.delimited_by(fixed("("), fixed(")"))).boxed()
    }
}
