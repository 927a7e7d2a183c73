//! The grammar of a hypothesis file.

use chumsky::prelude::*;

use super::ast::{
    BinaryOperator, Bound, Call, Hypothesis, Ident, NamedPattern, OracleClause, TestsClause,
};
use super::expression::{Rules, operator_among};
use super::parser::{CONTINUATION, Grammar, Recovery, Rule, fixed, label, list, name, word};
use super::pattern::pattern;
use mbtgen_core::lexer::Token;

pub struct Hypotheses;

impl Grammar for Hypotheses {
    type Tree = Vec<Hypothesis>;

    fn rule<'t>(recovery: &Recovery) -> Rule<'t, Self::Tree> {
        let rules = Rules::new();
        let named_pattern = word("pattern")
            .ignore_then(name())
            .then(list("(", name(), ")").or_not().map(Option::unwrap_or_default))
            .then_ignore(fixed("="))
            .then(pattern(&rules, hypothesis_start()))
            .map(|((name, parameters), body)| NamedPattern { name, parameters, body });
        let clause = clause(&rules).map_with(|clause, e| (e.span(), clause)).boxed();
        let clauses = recovery.block(clause, clause_start(), hypothesis_start());
        let tests = word("tests").ignore_then(name()).then(clauses).map(|(name, clauses)| {
            let unreadable = (name.span, TestsClause::Unreadable);
            let clauses = clauses.into_iter().map(|clause| clause.unwrap_or(unreadable.clone()));
            Hypothesis::Tests { name, clauses: clauses.collect() }
        });
        let clause = oracle_clause(&rules).map_with(|clause, e| (e.span(), clause)).boxed();
        let oracle = word("oracle")
            .map_with(|(), e| e.span())
            .then(recovery.block(clause, clause_start(), hypothesis_start()))
            .map(|(span, clauses)| Hypothesis::Oracle {
                span,
                clauses: clauses.into_iter().flatten().collect(),
            });
        let hypothesis = choice((tests, named_pattern.map(Hypothesis::Pattern), oracle));
        recovery
            .items(hypothesis.boxed(), hypothesis_start(), end().boxed())
            .map(|items| items.into_iter().flatten().collect())
            .boxed()
    }
}

fn hypothesis_start<'t>() -> Rule<'t, ()> {
    choice((
        word("pattern").then(name()).then(fixed("(").or(fixed("="))).ignored(),
        word("tests").then(name()).then(fixed("{")).ignored(),
        word("oracle").then(fixed("{")).ignored(),
    ))
    .labelled(CONTINUATION)
    .boxed()
}

fn clause_start<'t>() -> Rule<'t, ()> {
    let word = select! { Token::Name(_) => (), Token::Fixed("where") => () };
    word.then_ignore(fixed(":").labelled(CONTINUATION)).labelled(CONTINUATION).boxed()
}

fn oracle_clause<'t>(rules: &Rules<'t>) -> Rule<'t, OracleClause> {
    let labelled = |text| label(text).then(fixed(":"));
    let names = clause_start().not().ignore_then(name());
    let names = names.separated_by(fixed(",")).at_least(1).collect::<Vec<_>>();
    choice((
        labelled("timeout").ignore_then(rules.expression.clone()).map(OracleClause::Timeout),
        labelled("late").ignore_then(name()).map(OracleClause::Late),
        labelled("tolerance").ignore_then(rules.expression.clone()).map(OracleClause::Tolerance),
        labelled("order").ignore_then(name()).map(OracleClause::Order),
        labelled("reasons").ignore_then(name()).map(OracleClause::Reasons),
        labelled("ignore").ignore_then(names).map(OracleClause::Ignore),
        labelled("clock").ignore_then(name()).map(OracleClause::Clock),
        labelled("slack").ignore_then(rules.expression.clone()).map(OracleClause::Slack),
        labelled("delivery").ignore_then(rules.expression.clone()).map(OracleClause::Delivery),
        labelled("longest").ignore_then(rules.expression.clone()).map(OracleClause::Longest),
    ))
    .boxed()
}

fn clause<'t>(rules: &Rules<'t>) -> Rule<'t, TestsClause> {
    use BinaryOperator::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual};
    let labelled = |text| label(text).then(fixed(":"));
    let names = clause_start().not().ignore_then(name());
    let names = names.separated_by(fixed(",")).at_least(1).collect::<Vec<_>>();
    let counted = word("count")
        .ignore_then(super::parser::operation_name().delimited_by(fixed("("), fixed(")")));
    let bound = word("length")
        .to(None)
        .or(counted.map(Some))
        .then(operator_among(&[LessOrEqual, Less, Equal, GreaterOrEqual, Greater]))
        .then(rules.additive.clone())
        .map(|((operation, comparison), limit)| Bound { operation, comparison, limit });
    let bounds = bound.separated_by(fixed(",").or(fixed("and"))).at_least(1).collect();
    let constraint = fixed("where").or(label("where")).then(fixed(":"));
    let invalid =
        fixed("invalid").map_with(|(), e| Ident { text: "invalid".into(), span: e.span() });
    let goal = clause_start()
        .not()
        .ignore_then(name())
        .then(list("(", rules.expression.clone(), ")").or_not());
    let goals = goal
        .map(|(name, arguments)| Call { name, arguments })
        .separated_by(fixed(","))
        .at_least(1)
        .collect();
    choice((
        labelled("pattern").ignore_then(pattern(rules, clause_start())).map(TestsClause::Pattern),
        constraint.ignore_then(rules.expression.clone()).map(TestsClause::Where),
        labelled("regularity").ignore_then(bounds).map(TestsClause::Regularity),
        labelled("decompose").ignore_then(name()).map(TestsClause::Decompose),
        labelled("uniform").ignore_then(names.clone()).map(TestsClause::Uniform),
        labelled("exhaustive").ignore_then(names.clone()).map(TestsClause::Exhaustive),
        labelled("boundaries").ignore_then(names).map(TestsClause::Boundaries),
        labelled("select").ignore_then(invalid.or(name())).map(TestsClause::Select),
        labelled("observe").ignore_then(name()).map(TestsClause::Observe),
        labelled("values").ignore_then(name()).map(TestsClause::Values),
        labelled("cover").ignore_then(goals).map(TestsClause::Cover),
    ))
    .boxed()
}
