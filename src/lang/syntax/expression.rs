//! The grammar of expressions and types. A post is an expression; the checker tells them apart.

use chumsky::pratt::{infix, left, prefix};
use chumsky::prelude::*;

use super::ast::{
    Arguments, BinaryOperator, Binders, Binding, Expr, ExprKind, Ident, Member, Type, TypeKind,
    UnaryOperator,
};
use super::parser::{CONTINUATION, Grammar, Recovery, Rule, fixed, list, name, word, word_among};
use mbtgen_core::lexer::Token;
use mbtgen_core::source::Span;

const COLLECTIONS: &[&str] = &["Set", "OrderedSet", "Bag", "Sequence"];
const TYPE_CONSTRUCTORS: &[&str] = &["Set", "OrderedSet", "Bag", "Sequence", "Map"];
const TAKE_A_TYPE: &[&str] =
    &["oclIsKindOf", "oclIsTypeOf", "oclAsType", "selectByKind", "selectByType"];

/// A text that is one expression.
pub struct Expression;

impl Grammar for Expression {
    type Tree = Option<Expr>;

    fn rule<'t>(_: &Recovery) -> Rule<'t, Option<Expr>> {
        Rules::new().expression.map(Some).boxed()
    }
}

/// The entry points that the other grammars use.
pub struct Rules<'t> {
    pub expression: Rule<'t, Expr>,
    pub additive: Rule<'t, Expr>,
    pub atom: Rule<'t, Expr>,
    pub annotation: Rule<'t, Type>,
}

impl Rules<'_> {
    pub fn new() -> Self {
        let expression = recursive(|expression| operators(additive(expression.boxed()))).boxed();
        let additive = additive(expression.clone());
        let annotation = annotation(additive.clone());
        let atom = atom(&expression, &annotation);
        Self { expression, additive, atom, annotation }
    }
}

/// `name : Type`
pub fn typed<'t>(annotation: &Rule<'t, Type>) -> Rule<'t, Binding> {
    name()
        .then_ignore(fixed(":"))
        .then(annotation.clone())
        .map(|(name, annotation)| Binding { name, annotation: Some(annotation), value: None })
        .boxed()
}

/// `name [: Type] = expr`
pub fn valued<'t>(expression: &Rule<'t, Expr>, annotation: &Rule<'t, Type>) -> Rule<'t, Binding> {
    variable(annotation)
        .then_ignore(fixed("="))
        .then(expression.clone())
        .map(|(binding, value)| Binding { value: Some(value), ..binding })
        .boxed()
}

/// `[(attribute = expr, …)]`
pub fn fields<'t>(expression: &Rule<'t, Expr>) -> Rule<'t, Vec<(Ident, Expr)>> {
    let field = name().then_ignore(fixed("=")).then(expression.clone()).boxed();
    list("(", field, ")").or_not().map(Option::unwrap_or_default).boxed()
}

pub fn operator_among<'t>(operators: &'static [BinaryOperator]) -> Rule<'t, BinaryOperator> {
    let rules = operators.iter().map(|operator| fixed(operator.spelling()).to(*operator));
    choice(rules.collect::<Vec<_>>()).boxed()
}

fn variable<'t>(annotation: &Rule<'t, Type>) -> Rule<'t, Binding> {
    name()
        .then(fixed(":").ignore_then(annotation.clone()).or_not())
        .map(|(name, annotation)| Binding { name, annotation, value: None })
        .boxed()
}

fn binary(left: Expr, operator: BinaryOperator, right: Expr) -> Expr {
    let span = left.span.to(right.span);
    Expr { kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)), span }
}

fn operators(additive: Rule<'_, Expr>) -> Rule<'_, Expr> {
    use BinaryOperator::*;
    let levels: [&[BinaryOperator]; 6] = [
        &[Implies],
        &[Xor],
        &[Or],
        &[And],
        &[Equal, NotEqual, AddTo, TakeFrom],
        &[Less, Greater, LessOrEqual, GreaterOrEqual],
    ];
    let levels = (1..).zip(levels).map(|(precedence, operators)| {
        let operator = operator_among(operators).labelled(CONTINUATION);
        infix(left(precedence), operator, |a, operator, b, _| binary(a, operator, b))
    });
    additive.pratt(levels.collect::<Vec<_>>()).boxed()
}

fn additive(expression: Rule<'_, Expr>) -> Rule<'_, Expr> {
    use BinaryOperator::{Div, Divide, Minus, Mod, Plus, Times};
    recursive(|additive| {
        let annotation = annotation(additive.boxed());
        let unary = choice((
            fixed("not").to(UnaryOperator::Not),
            fixed("-").to(UnaryOperator::Minus),
            fixed("+").to(UnaryOperator::Plus),
            fixed("delete").to(UnaryOperator::Delete),
        ));
        let unary = unary.map_with(|operator, e| (operator, e.span())).labelled("an expression");
        let products = operator_among(&[Times, Divide, Div, Mod]).labelled(CONTINUATION);
        let sums = operator_among(&[Plus, Minus]).labelled(CONTINUATION);
        postfix(&expression, &annotation).pratt((
            prefix(3, unary, |(operator, start): (UnaryOperator, Span), operand: Expr, _| Expr {
                span: start.to(operand.span),
                kind: ExprKind::Unary(operator, Box::new(operand)),
            }),
            infix(left(2), products, |a, operator, b, _| binary(a, operator, b)),
            infix(left(1), sums, |a, operator, b, _| binary(a, operator, b)),
        ))
    })
    .boxed()
}

#[derive(Clone)]
enum Suffix {
    Member(Box<Member>),
    Send(Ident, Vec<Expr>),
    AtPre,
}

fn postfix<'t>(expression: &Rule<'t, Expr>, annotation: &Rule<'t, Type>) -> Rule<'t, Expr> {
    // `div` and `mod` are reserved, and are methods too.
    let method = select! { Token::Fixed(text @ ("div" | "mod")) = e => Ident { text: text.into(), span: e.span() } };
    let selected = member(name().or(method).labelled("a name").boxed(), expression, annotation);
    let suffix = choice((
        fixed(".")
            .to(false)
            .or(fixed("->").to(true))
            .then(selected)
            .map(|(arrow, member)| Suffix::Member(Box::new(Member { arrow, ..member }))),
        send(expression).map(|(message, arguments)| Suffix::Send(message, arguments)),
        fixed("@pre").to(Suffix::AtPre),
    ));
    let suffixes = suffix.labelled(CONTINUATION).repeated();
    let attach = |source: Expr, suffix| match suffix {
        Suffix::Member(member) => {
            ExprKind::Member(Box::new(Member { source: Some(source), ..*member }))
        }
        Suffix::Send(message, arguments) => {
            ExprKind::Send { receiver: Some(Box::new(source)), message, arguments }
        }
        Suffix::AtPre => ExprKind::AtPre(Box::new(source)),
    };
    atom(expression, annotation)
        .foldl_with(suffixes, move |source, suffix, e| Expr {
            kind: attach(source, suffix),
            span: e.span(),
        })
        .boxed()
}

fn send<'t>(expression: &Rule<'t, Expr>) -> Rule<'t, (Ident, Vec<Expr>)> {
    let arguments = list("(", expression.clone(), ")").labelled(CONTINUATION).or_not();
    fixed("^").ignore_then(name()).then(arguments.map(Option::unwrap_or_default)).boxed()
}

fn member<'t>(
    name: Rule<'t, Ident>,
    expression: &Rule<'t, Expr>,
    annotation: &Rule<'t, Type>,
) -> Rule<'t, Member> {
    let values = expression.clone().separated_by(fixed(",")).collect();
    let arguments = binders(expression, annotation)
        .or_not()
        .then(values)
        .map(|(binders, values)| Arguments { binders: binders.unwrap_or_default(), values })
        .delimited_by(fixed("("), fixed(")"));
    let type_argument = annotation.clone().delimited_by(fixed("("), fixed(")")).map(|argument| {
        let value = Expr { span: argument.span, kind: ExprKind::Type(Box::new(argument)) };
        Some(Arguments { values: vec![value], ..Arguments::default() })
    });
    let at_pre = fixed("@pre").labelled(CONTINUATION).or_not().map(|found| found.is_some());
    let with_type = word_among(TAKE_A_TYPE).then(at_pre.clone()).then(type_argument);
    with_type
        .or(name.then(at_pre).then(arguments.labelled(CONTINUATION).or_not()))
        .labelled("a name")
        .map(|((name, at_pre), arguments)| Member {
            source: None,
            arrow: false,
            name,
            at_pre,
            arguments,
        })
        .boxed()
}

fn binders<'t>(expression: &Rule<'t, Expr>, annotation: &Rule<'t, Type>) -> Rule<'t, Binders> {
    let variables = variable(annotation).separated_by(fixed(",")).at_least(1).collect::<Vec<_>>();
    let map_value = fixed("<").then(fixed("-")).ignore_then(name());
    let accumulator = valued(expression, annotation).map(Box::new);
    // Only the `name :` tells an accumulator that stands alone from an equation.
    let alone = name().then(fixed(":")).rewind().ignore_then(accumulator.clone());
    let alone = alone.map(|found| Binders { accumulator: Some(found), ..Binders::default() });
    variables
        .then(map_value.or_not())
        .then(fixed(";").ignore_then(accumulator).or_not())
        .map(|((variables, map_value), accumulator)| Binders { variables, map_value, accumulator })
        .then_ignore(fixed("|"))
        .or(alone.then_ignore(fixed("|")))
        .labelled("an expression")
        .boxed()
}

fn atom<'t>(expression: &Rule<'t, Expr>, annotation: &Rule<'t, Type>) -> Rule<'t, Expr> {
    let literal = select! {
        Token::Integer(value) => ExprKind::Integer(value),
        Token::Real(value) => ExprKind::Real(value),
        Token::String(text) => ExprKind::String(text),
        Token::Fixed("true") => ExprKind::Boolean(true),
        Token::Fixed("false") => ExprKind::Boolean(false),
        Token::Fixed("null") => ExprKind::Null,
        Token::Fixed("invalid") => ExprKind::Invalid,
        Token::Fixed("self") => ExprKind::SelfValue,
        Token::Fixed("sender") => ExprKind::Sender,
        Token::Fixed("result") => ExprKind::Result,
    };
    let boxed = expression.clone().map(Box::new);
    let group = boxed.clone().delimited_by(fixed("("), fixed(")")).map(ExprKind::Group);
    let branch = expression.clone().then_ignore(fixed("then")).then(expression.clone());
    let conditional = fixed("if")
        .ignore_then(branch.separated_by(fixed("elsif")).at_least(1).collect())
        .then(fixed("else").ignore_then(boxed.clone()).or_not())
        .then_ignore(fixed("endif"))
        .map(|(branches, otherwise)| ExprKind::If { branches, otherwise });
    let bindings = valued(expression, annotation).separated_by(fixed(",")).at_least(1).collect();
    let binding = fixed("let").ignore_then(bindings).then_ignore(fixed("in")).then(boxed);
    let choose = fixed("choose")
        .ignore_then(typed(annotation))
        .then(fixed("where").ignore_then(expression.clone()).or_not())
        .then_ignore(fixed("in"))
        .then(expression.clone())
        .map(|((variable, condition), body)| super::ast::Choice { variable, condition, body });
    let creation = fixed("new").ignore_then(name()).then(fields(expression));
    let qualified = name().then_ignore(fixed("::").labelled(CONTINUATION)).then(name());
    let payload = list("(", expression.clone(), ")").labelled(CONTINUATION).or_not();
    choice((
        literal,
        group,
        conditional,
        binding.map(|(bindings, body)| ExprKind::Let(bindings, body)),
        choose.map(|choice| ExprKind::Choose(Box::new(choice))),
        creation.map(|(class, fields)| ExprKind::New { class, fields }),
        send(expression).map(|(message, arguments)| ExprKind::Send {
            receiver: None,
            message,
            arguments,
        }),
        composite(expression, annotation),
        qualified.then(payload).map(|((enumeration, literal), payload)| match payload {
            Some(payload) => ExprKind::Variant(enumeration, literal, payload),
            None => ExprKind::EnumLiteral(enumeration, literal),
        }),
        member(name(), expression, annotation).map(|member| ExprKind::Member(Box::new(member))),
    ))
    .labelled("an expression")
    .map_with(|kind, e| Expr { kind, span: e.span() })
    .boxed()
}

fn composite<'t>(expression: &Rule<'t, Expr>, annotation: &Rule<'t, Type>) -> Rule<'t, ExprKind> {
    let item = expression.clone().then(fixed("..").ignore_then(expression.clone()).or_not());
    let element = annotation.clone().map(Box::new).delimited_by(fixed("("), fixed(")"));
    let collection = word_among(COLLECTIONS)
        .then(element.or_not())
        .then(list("{", item.boxed(), "}"))
        .map(|((kind, element), items)| ExprKind::Collection { kind, element, items });
    let entry = expression.clone().then_ignore(fixed("<-")).then(expression.clone()).boxed();
    let map = word("Map").ignore_then(list("{", entry, "}")).map(ExprKind::Map);
    let tuple = word("Tuple").ignore_then(list("{", valued(expression, annotation), "}"));
    choice((collection, map, tuple.map(ExprKind::Tuple))).boxed()
}

fn annotation(additive: Rule<'_, Expr>) -> Rule<'_, Type> {
    recursive(|annotation| {
        let annotation: Rule<'_, Type> = annotation.boxed();
        let applied = word_among(TYPE_CONSTRUCTORS).then(list("(", annotation.clone(), ")"));
        let bound = additive.map(Box::new);
        let range = bound.clone().then_ignore(fixed("..")).then(bound);
        // A name starts a range only where more of an expression follows it.
        let continues = select! { Token::Fixed(".." | "+" | "-" | "*" | "div" | "mod" | "(" | "." | "->") => () };
        let named = name().then_ignore(continues.not());
        let kind = choice((
            word("Tuple").ignore_then(list("(", typed(&annotation), ")")).map(TypeKind::Tuple),
            applied.map(|(constructor, arguments)| TypeKind::Applied(constructor, arguments)),
            named.map(TypeKind::Named),
            range.map(|(low, high)| TypeKind::Range(low, high)),
            annotation.delimited_by(fixed("("), fixed(")")).map(|inner| inner.kind),
        ));
        let count = select! { Token::Integer(count) => count }.labelled("a number");
        let most = count.map(Some).or(fixed("*").to(None));
        let multiplicity = choice((
            count.then(fixed("..").ignore_then(most).or_not()).map(|(least, most)| {
                (least.clone(), most.unwrap_or(Some(least)))
            }),
            fixed("*").to((0.into(), None)),
        ));
        let multiplicity = multiplicity.delimited_by(fixed("["), fixed("]")).labelled(CONTINUATION);
        kind.labelled("a type")
            .map_with(|kind, e| Type { kind, span: e.span() })
            .then(multiplicity.or_not())
            .map_with(|(element, multiplicity), e| match multiplicity {
                Some((least, most)) => Type {
                    kind: TypeKind::Counted { element: Box::new(element), least, most },
                    span: e.span(),
                },
                None => element,
            })
    })
    .boxed()
}
