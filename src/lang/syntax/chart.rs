//! The grammar of statecharts and of abstract states.

use chumsky::prelude::*;

use super::ast::{
    Chart, Declaration, Expr, Ident, State, StateItem, StateKind, Transition, Trigger,
};
use super::expression::Rules;
use super::parser::{
    CONTINUATION, Recovery, Rule, fixed, label, list, name, operation_name, string, word,
    word_among,
};

/// `outer` starts a declaration of the spec.
pub fn declaration<'t>(
    rules: &Rules<'t>,
    recovery: &Recovery,
    outer: Rule<'t, ()>,
) -> Rule<'t, Declaration> {
    let chart = word("statechart")
        .ignore_then(name())
        .then(word("for").ignore_then(name()).or_not())
        .then(body(rules, recovery, outer.clone(), None))
        .map(|((name, class), items)| Declaration::Chart(Chart { name, class, items }));
    let kind = word("final").then(name().rewind()).to(StateKind::Final).labelled(CONTINUATION);
    let label = kind.or(empty().to(StateKind::State)).then(name()).then_ignore(fixed(":")).boxed();
    let state = label.clone().then(rules.expression.clone());
    let state = state
        .map(|((kind, name), test)| State { kind, name, items: vec![StateItem::Invariant(test)] })
        .boxed();
    let states = word("states")
        .ignore_then(name())
        .then(recovery.block(state, label.ignored().boxed(), outer))
        .map(|(name, all)| Declaration::States {
            name,
            states: all.into_iter().flatten().collect(),
        });
    chart.or(states).boxed()
}

/// An assertion chart has the `further` items, and more kinds of states and triggers.
pub fn body<'t>(
    rules: &Rules<'t>,
    recovery: &Recovery,
    outer: Rule<'t, ()>,
    further: Option<Rule<'t, StateItem>>,
) -> Rule<'t, Vec<StateItem>> {
    let watches = further.is_some();
    recursive(|body| {
        let usual = [
            state(body.boxed(), watches).map(StateItem::State).boxed(),
            transition(rules, watches).map(Into::into).map(StateItem::Transition).boxed(),
            clause(rules),
        ];
        let item = choice(Vec::from_iter(usual.into_iter().chain(further)));
        let items = recovery.block(item.boxed(), item_start(watches), outer);
        items.map(|all| all.into_iter().map(|item| item.unwrap_or(StateItem::Unreadable)).collect())
    })
    .boxed()
}

fn item_start<'t>(watches: bool) -> Rule<'t, ()> {
    let named = word_among(&["state", "region", "final", "history", "deep", "on"]).then(name());
    let labels =
        ["entry", "exit", "invariant", "initial", "unhandled", "semantics", "requirements"];
    let mut all = vec![named.ignored().boxed(), word("always"), word("after"), word("step")];
    all.extend(labels.map(labelled));
    if watches {
        all.push(
            word_among(&["pending", "error", "var", "example"]).then(name()).ignored().boxed(),
        );
        all.extend(["phrase", "trigger"].map(labelled));
    }
    choice(all).labelled(CONTINUATION).boxed()
}

fn labelled<'t>(text: &'static str) -> Rule<'t, ()> {
    label(text).then_ignore(fixed(":")).boxed()
}

/// Several stand in different regions.
fn targets<'t>() -> Rule<'t, Vec<Ident>> {
    name().separated_by(fixed("and").labelled(CONTINUATION)).at_least(1).collect().boxed()
}

fn state<'t>(body: Rule<'t, Vec<StateItem>>, watches: bool) -> Rule<'t, State> {
    let mut kinds = vec![
        word("state").to(StateKind::State).boxed(),
        word("region").to(StateKind::Region).boxed(),
        word("final").to(StateKind::Final).boxed(),
    ];
    if watches {
        kinds.push(word("pending").then(word("state")).to(StateKind::Pending).boxed());
        kinds.push(word("error").to(StateKind::Error).boxed());
    }
    let kind = choice(kinds);
    let plain = kind.then(name()).then(body.or(fixed("{").not().to(Vec::new())));
    let history = (word("deep").or_not())
        .then_ignore(word("history"))
        .map(|deep| StateKind::History { is_deep: deep.is_some() });
    let default = fixed("->").ignore_then(targets()).map(StateItem::Initial).or_not();
    plain
        .or(history.then(name()).then(default.map(Vec::from_iter)))
        .map(|((kind, name), items)| State { kind, name, items })
        .boxed()
}

/// A name has no arguments here, and an `->` after it leads to the target.
fn delay<'t>(rules: &Rules<'t>) -> Rule<'t, Expr> {
    name().map(Expr::of_name).or(rules.atom.clone()).labelled("a delay").boxed()
}

fn transition<'t>(rules: &Rules<'t>, watches: bool) -> Rule<'t, Transition> {
    let unless = |start| fixed(start).not();
    let names = list("(", name(), ")").map(Some).or(unless("(").to(None));
    let values = list("(", rules.expression.clone(), ")").or(unless("(").to(Vec::new()));
    let marked =
        |mark| word("on").ignore_then(name()).then_ignore(fixed(mark).labelled(CONTINUATION));
    let trigger = choice((
        marked("!").then(values).map(|(name, values)| Trigger::Send(name, values)),
        marked("?").then(names.clone()).map(|(name, names)| Trigger::Receive(name, names)),
        word("on")
            .ignore_then(operation_name())
            .then(names)
            .map(|(name, names)| Trigger::On(name, names)),
        word("step").to(Trigger::Step),
        word("always").to(Trigger::Always),
        word("after").ignore_then(delay(rules)).map(Trigger::After),
    ));
    let place = rules.expression.clone().delimited_by(fixed("("), fixed(")"));
    let element = (word("on").ignore_then(name()))
        .then_ignore(fixed("->").then(word("at")).labelled(CONTINUATION))
        .then(place)
        .map(|(name, place)| Trigger::At(name, place));
    let trigger = if watches { element.or(trigger).boxed() } else { trigger.boxed() };
    let guard = rules.expression.clone().delimited_by(fixed("["), fixed("]"));
    let arrow = (word("local").labelled(CONTINUATION).or_not())
        .then_ignore(fixed("->"))
        .then(targets())
        .map_with(|(local, targets), e| (local.is_some(), targets, Some(e.span())));
    let post = fixed("/").ignore_then(rules.expression.clone());
    trigger
        .map_with(|trigger, e| (trigger, e.span()))
        .then(guard.map(Some).or(unless("[").to(None)))
        .then(arrow.or(unless("->").to((false, Vec::new(), None))))
        .then(post.map(Some).or(unless("/").to(None)))
        .map(|((((trigger, span), guard), (is_local, targets, arrow)), post)| Transition {
            trigger,
            span,
            guard,
            is_local,
            targets,
            arrow,
            post,
        })
        .boxed()
}

fn clause<'t>(rules: &Rules<'t>) -> Rule<'t, StateItem> {
    let expression = rules.expression.clone();
    let strings = string().separated_by(fixed(",")).at_least(1).collect();
    choice((
        labelled("entry").ignore_then(expression.clone()).map(StateItem::Entry),
        labelled("exit").ignore_then(expression.clone()).map(StateItem::Exit),
        labelled("invariant").ignore_then(expression).map(StateItem::Invariant),
        labelled("initial").ignore_then(targets()).map(StateItem::Initial),
        labelled("unhandled").ignore_then(name()).map(StateItem::Unhandled),
        labelled("semantics").ignore_then(name()).map(StateItem::Semantics),
        labelled("requirements").ignore_then(strings).map(StateItem::Requirements),
    ))
    .boxed()
}
