//! The grammar of places, methods and synchronisations.

use chumsky::prelude::*;

use super::ast::{
    Binding, Ident, Joint, Method, MethodClause, Sync, SyncKind, TokenArc, Type, TypeKind,
};
use super::expression::{Rules, typed};
use super::parser::{CONTINUATION, Recovery, Rule, fixed, label, name, word};
use mbtgen_core::model::ArcKind;

const LABELS: [&str; 6] = ["take", "test", "put", "guard", "sync", "post"];

/// A place is an attribute that holds a Bag.
pub fn place<'t>(rules: &Rules<'t>) -> Rule<'t, Binding> {
    let as_bag = |token: Type| {
        let span = token.span;
        let text = "Bag".into();
        Type { kind: TypeKind::Applied(Ident { text, span }, vec![token]), span }
    };
    word("place")
        .ignore_then(typed(&rules.annotation))
        .then(fixed("=").ignore_then(rules.expression.clone()).or_not())
        .map(move |(place, value)| Binding {
            annotation: place.annotation.map(as_bag),
            value,
            ..place
        })
        .boxed()
}

pub fn method<'t>(
    rules: &Rules<'t>,
    parameters: Rule<'t, Vec<Binding>>,
    (recovery, outer): (&Recovery, Rule<'t, ()>),
) -> Rule<'t, Method> {
    let labelled = |text| label(text).then(fixed(":"));
    let start = choice(LABELS.map(labelled)).ignored().labelled(CONTINUATION).boxed();
    let token = rules.expression.clone().delimited_by(fixed("("), fixed(")"));
    let arcs = |text, kind| {
        let arc = start.clone().not().ignore_then(name()).then(token.clone());
        let arc =
            arc.map_with(move |(place, token), e| TokenArc { kind, place, token, span: e.span() });
        labelled(text)
            .ignore_then(arc.separated_by(fixed(",")).at_least(1).collect())
            .map(MethodClause::Arcs)
    };
    let clause = choice((
        arcs("take", ArcKind::Take),
        arcs("test", ArcKind::Test),
        arcs("put", ArcKind::Put),
        labelled("guard").ignore_then(rules.expression.clone()).map(MethodClause::Guard),
        labelled("sync").ignore_then(sync(rules, start.clone())).map(MethodClause::Sync),
        labelled("post").ignore_then(rules.expression.clone()).map(MethodClause::Post),
    ));
    word("method")
        .ignore_then(name())
        .then(parameters)
        .then(recovery.block(clause.boxed(), start, outer))
        .map(|((name, parameters), clauses)| {
            let is_whole = clauses.iter().all(Option::is_some);
            Method { name, parameters, clauses: clauses.into_iter().flatten().collect(), is_whole }
        })
        .boxed()
}

/// `next` starts the clause after it, which a `;` may go before.
pub fn sync<'t>(rules: &Rules<'t>, next: Rule<'t, ()>) -> Rule<'t, Sync> {
    recursive(|whole| {
        let goes_on = fixed(".").or(fixed("->")).or(fixed("^"));
        let group = whole.delimited_by(fixed("("), fixed(")")).then_ignore(goes_on.not());
        let guard = rules.expression.clone().delimited_by(fixed("["), fixed("]"));
        let plain = choice((
            guard.map(SyncKind::Guard),
            next.not().ignore_then(rules.additive.clone()).map(SyncKind::Call),
        ));
        let part = group
            .or(plain.map_with(|kind, e| Sync { kind, span: e.span() }))
            .labelled("a call of a method");
        let joints = [("&", Joint::Together), (";", Joint::InTurn), ("|", Joint::Either)];
        joints.into_iter().fold(part.boxed(), |part, (symbol, joint)| {
            let parts =
                part.separated_by(fixed(symbol).labelled(CONTINUATION)).at_least(1).collect();
            let joined = parts.map_with(move |mut parts: Vec<Sync>, e| match parts.len() {
                1 => parts.remove(0),
                _ => Sync { kind: SyncKind::Joined(joint, parts), span: e.span() },
            });
            joined.boxed()
        })
    })
    .boxed()
}
