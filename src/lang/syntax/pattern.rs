//! The grammar of patterns, which hypotheses and scenarios share.

use chumsky::prelude::*;

use super::ast::{
    Call, Event, Expr, ExprKind, Messages, Observation, Pattern, PatternKind, UnaryOperator,
};
use super::expression::Rules;
use super::parser::{
    CONTINUATION, Grammar, Recovery, Rule, fixed, list, name, operation_name, word,
};
use mbtgen_core::source::Span;

/// A text that is one pattern.
pub struct Alone;

impl Grammar for Alone {
    type Tree = Option<Pattern>;

    fn rule<'t>(_: &Recovery) -> Rule<'t, Self::Tree> {
        pattern(&Rules::new(), end().boxed()).then_ignore(fixed(";").or_not()).map(Some).boxed()
    }
}

/// A `;` may also end what holds the pattern, so `outer` says what starts the next such thing.
pub fn pattern<'t>(rules: &Rules<'t>, outer: Rule<'t, ()>) -> Rule<'t, Pattern> {
    let event = outer.not().ignore_then(event(rules)).map(Box::new).map(PatternKind::Event);
    let guard = rules.expression.clone().map(Box::new).delimited_by(fixed("["), fixed("]"));
    let repetition = repetition(rules);
    recursive(|pattern| {
        let simple = event.or(guard.map(PatternKind::Guard));
        let primary = simple
            .map_with(|kind, e| Pattern { kind, span: e.span() })
            .or(pattern.delimited_by(fixed("("), fixed(")")));
        let repeated =
            primary.foldl_with(repetition.repeated(), |body, (least, most), e| Pattern {
                kind: PatternKind::Repeat { body: Box::new(body), least, most },
                span: e.span(),
            });
        let negated = fixed("not").repeated().foldr_with(repeated, |(), body, e| Pattern {
            kind: PatternKind::Not(Box::new(body)),
            span: e.span(),
        });
        let sequence = joined(negated.labelled("an event").boxed(), ";", PatternKind::Sequence);
        let both = joined(sequence, "and", PatternKind::Both);
        let race = joined(both, "&", PatternKind::Race);
        joined(joined(race, "||", PatternKind::Interleave), "|", PatternKind::Either)
    })
    .boxed()
}

fn joined<'t>(
    operand: Rule<'t, Pattern>,
    operator: &'static str,
    join: fn(Vec<Pattern>) -> PatternKind,
) -> Rule<'t, Pattern> {
    operand
        .separated_by(fixed(operator).labelled(CONTINUATION))
        .at_least(1)
        .collect::<Vec<_>>()
        .map_with(move |operands, e| match <[Pattern; 1]>::try_from(operands) {
            Ok([only]) => only,
            Err(operands) => Pattern { kind: join(operands), span: e.span() },
        })
        .boxed()
}

type Counts = (Box<Expr>, Option<Box<Expr>>);

fn repetition<'t>(rules: &Rules<'t>) -> Rule<'t, Counts> {
    let number =
        |count: u8, span: Span| Box::new(Expr { kind: ExprKind::Integer(count.into()), span });
    let count = rules.additive.clone().map(Box::new);
    let counted = count
        .clone()
        .then(fixed(",").ignore_then(count.or_not()).or_not())
        .map(|(least, most)| (least.clone(), most.unwrap_or(Some(least))))
        .delimited_by(fixed("{"), fixed("}"));
    choice((
        fixed("*").map_with(move |(), e| (number(0, e.span()), None)),
        fixed("+").map_with(move |(), e| (number(1, e.span()), None)),
        fixed("?").map_with(move |(), e| (number(0, e.span()), Some(number(1, e.span())))),
        counted,
    ))
    .labelled(CONTINUATION)
    .boxed()
}

fn event<'t>(rules: &Rules<'t>) -> Rule<'t, Event> {
    let arguments = list("(", rules.expression.clone(), ")").labelled(CONTINUATION).or_not();
    let call =
        operation_name().then(arguments).map(|(name, arguments)| Call { name, arguments }).boxed();
    let after = |keyword| word(keyword).labelled(CONTINUATION);
    let messages =
        list("[", call.clone(), "]").map(Messages::Exactly).or(call.clone().map(Messages::Among));
    let negative = fixed("-").ignore_then(rules.atom.clone()).map_with(|operand, e| Expr {
        kind: ExprKind::Unary(UnaryOperator::Minus, Box::new(operand)),
        span: e.span(),
    });
    let result = negative.or(rules.atom.clone()).labelled("a value").map(Box::new);
    let accepted = after("with")
        .ignore_then(messages)
        .or_not()
        .then(after("returns").ignore_then(result).or_not())
        .map(|(messages, result)| Observation::Accepted { messages, result });
    let refused = after("refused").ignore_then(after("with").ignore_then(call.clone()).or_not());
    let refused = refused.map(Observation::Refused);
    call.then(after("except").ignore_then(list("(", operation_name(), ")")).or_not())
        .then(after("from").ignore_then(name()).or_not())
        .then(refused.or(accepted))
        .map(|(((call, except), sender), observation)| Event {
            call,
            except: except.unwrap_or_default(),
            sender,
            observation,
        })
        .boxed()
}
