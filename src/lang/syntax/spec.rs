//! The grammar of a spec's declarations.

use chumsky::prelude::*;

use super::ast::{
    Binding, Call, Claim, Class, ClassKind, Clause, Declaration, Definition, Expr, Ident,
    Invariant, Literal, Method, NamedType, Object, Operation, Type, TypeKind,
};
use super::expression::{Rules, fields, typed, valued};
use super::net;
use super::parser::{
    CONTINUATION, Grammar, Recovery, Rule, fixed, label, list, name, string, word, word_among,
};
use super::pattern::pattern;
use mbtgen_core::lexer::Token;

const KEYWORDS: &[&str] = &[
    "system",
    "const",
    "enum",
    "type",
    "class",
    "actor",
    "association",
    "message",
    "def",
    "effect",
    "invariant",
    "operation",
    "query",
    "property",
    "statechart",
    "states",
    "signal",
    "channel",
    "assertion",
];

pub struct Spec;

#[derive(Clone)]
enum Feature {
    Attribute(Binding),
    Chosen(Binding, Option<Expr>),
    Place(Binding),
    Method(Method),
    Operation(Operation),
}

impl Grammar for Spec {
    type Tree = Vec<Declaration>;

    fn rule<'t>(recovery: &Recovery) -> Rule<'t, Self::Tree> {
        let rules = Rules::new();
        let declaration = choice((
            structure(&rules, recovery),
            definition(&rules),
            operation(&rules, recovery).map(Declaration::Operation),
            super::chart::declaration(&rules, recovery, declaration_start()),
            super::assertion::declaration(&rules, recovery, declaration_start()),
        ));
        let declarations = context(&rules).or(declaration.map(|one| vec![one]));
        recovery
            .items(declarations.boxed(), declaration_start(), end().boxed())
            .map(|all| readable(all).concat())
            .boxed()
    }
}

/// Keywords are names too, so the tokens after one tell whether a declaration starts.
fn declaration_start<'t>() -> Rule<'t, ()> {
    let typed = word_among(&[
        "const",
        "def",
        "invariant",
        "operation",
        "query",
        "property",
        "assertion",
        "refusal",
        "internal",
    ]);
    let clause = clause_start().or(word_among(&["with", "from", "returns", "refused"]).ignored());
    choice((
        typed.then(clause.not()).then(name()).ignored(),
        word_among(KEYWORDS).then(name()).then(fixed(":").not()).ignored(),
        word("external").then(word("signal")).then(name()).ignored(),
        word("context").then(name()).then(fixed("::").or(word("inv"))).ignored(),
        word("objects").then(fixed("{")).ignored(),
        word("import").then(string()).ignored(),
    ))
    .labelled(CONTINUATION)
    .boxed()
}

fn readable<T>(items: Vec<Option<T>>) -> Vec<T> {
    items.into_iter().flatten().collect()
}

fn parameters<'t>(rules: &Rules<'t>) -> Rule<'t, Vec<Binding>> {
    list("(", typed(&rules.annotation), ")").or_not().map(Option::unwrap_or_default).boxed()
}

fn structure<'t>(rules: &Rules<'t>, recovery: &Recovery) -> Rule<'t, Declaration> {
    let entry_start = name().then(fixed(":")).ignored().boxed();
    let attribute = typed(&rules.annotation)
        .then(fixed("=").ignore_then(rules.expression.clone()).or_not())
        .map(|(binding, value)| Binding { value, ..binding });
    let condition = fixed("where").labelled(CONTINUATION).ignore_then(rules.expression.clone());
    let chosen = typed(&rules.annotation)
        .then_ignore(fixed("="))
        .then_ignore(fixed("choose").labelled(CONTINUATION))
        .then(condition.or_not());
    let feature = choice((
        chosen.map(|(binding, condition)| Feature::Chosen(binding, condition)),
        attribute.clone().map(Feature::Attribute),
        net::place(rules).map(Feature::Place),
        operation(rules, recovery).labelled(CONTINUATION).map(Feature::Operation),
        net::method(rules, parameters(rules), (recovery, declaration_start())).map(Feature::Method),
    ));
    let feature_start =
        entry_start.clone().or(word_among(&["place", "method"]).then(name()).ignored());
    let features =
        recovery.block(feature.boxed(), feature_start.boxed(), declaration_start()).map(readable);
    let attributes =
        recovery.block(attribute.boxed(), entry_start.clone(), declaration_start()).map(readable);
    let kind = choice((
        word("system").to(ClassKind::System),
        word("class").to(ClassKind::Class),
        word("actor").to(ClassKind::Actor),
    ));
    let class =
        kind.then(name()).then(word("extends").ignore_then(name()).or_not()).then(features).map(
            |(((kind, name), base), features)| {
                let (attributes, places, chosen, methods, operations) = Default::default();
                let mut class =
                    Class { kind, name, base, attributes, places, chosen, methods, operations };
                for feature in features {
                    match feature {
                        Feature::Attribute(written) => class.attributes.push(written),
                        Feature::Chosen(written, condition) => {
                            class.chosen.push((written.name.clone(), condition));
                            class.attributes.push(written);
                        }
                        Feature::Place(written) => {
                            class.places.push(written.name.span);
                            class.attributes.push(written);
                        }
                        Feature::Method(written) => class.methods.push(written),
                        Feature::Operation(written) => class.operations.push(written),
                    }
                }
                class
            },
        );
    let payload = list("(", typed(&rules.annotation), ")").labelled(CONTINUATION).or_not();
    let literal = name()
        .then(payload)
        .map(|(name, payload)| Literal { name, payload: payload.unwrap_or_default() });
    let literals = literal.then_ignore(fixed(",").or(fixed(";")).or_not()).repeated().collect();
    let enumeration =
        word("enum").ignore_then(name()).then(literals.delimited_by(fixed("{"), fixed("}")));
    let object = name()
        .then_ignore(fixed(":"))
        .then(name())
        .then(fields(&rules.expression))
        .map(|((name, class), fields)| Object { name, class, fields });
    let objects = recovery.block(object.boxed(), entry_start, declaration_start()).map(readable);
    let association = word("association").ignore_then(name()).then(attributes);
    let message = word("message").ignore_then(name()).then(parameters(rules));
    let refusal = word("refusal").ignore_then(name()).then(parameters(rules));
    let is_external = word("external").labelled(CONTINUATION).or_not().map(|word| word.is_some());
    let signal = is_external.then_ignore(word("signal")).then(name()).then(parameters(rules));
    let channel = word("channel").ignore_then(name()).then(parameters(rules));
    let path = select! { Token::String(text) = e => Ident { text, span: e.span() } };
    choice((
        class.map(Declaration::Class),
        enumeration.map(|(name, literals)| Declaration::Enum { name, literals }),
        association.map(|(name, ends)| Declaration::Association { name, ends }),
        message.map(|(name, parameters)| Declaration::Message { name, parameters }),
        refusal.map(|(name, parameters)| Declaration::Refusal { name, parameters }),
        signal.map(|((is_external, name), parameters)| Declaration::Signal {
            name,
            parameters,
            is_external,
        }),
        channel.map(|(name, parameters)| Declaration::Channel { name, parameters }),
        word("objects").ignore_then(objects).map(Declaration::Objects),
        word("import").ignore_then(path.labelled("a path in quotes")).map(Declaration::Import),
    ))
    .boxed()
}

fn definition<'t>(rules: &Rules<'t>) -> Rule<'t, Declaration> {
    let expression = rules.expression.clone();
    let annotation = fixed(":").ignore_then(rules.annotation.clone()).map(Some).boxed();
    let define = |keyword, parameters: Rule<'t, Vec<Binding>>, annotation: Rule<'t, _>| {
        word(keyword)
            .ignore_then(name())
            .then(parameters)
            .then(annotation)
            .then_ignore(fixed("="))
            .then(expression.clone())
            .map(|(((name, parameters), annotation), body)| Definition {
                name,
                parameters,
                annotation,
                body,
            })
    };
    let named_type = word("type")
        .ignore_then(name())
        .then_ignore(fixed("="))
        .then(rules.annotation.clone())
        .then(fixed("where").ignore_then(expression.clone()).or_not())
        .map(|((name, base), predicate)| NamedType { name, base, predicate });
    let invariant = word("invariant")
        .ignore_then(name())
        .then(word("for").ignore_then(name()).or_not())
        .then_ignore(fixed(":"))
        .then(expression.clone())
        .map(|((name, class), condition)| Invariant { name, class, condition });
    let claim = choice((
        word("possibly").ignore_then(expression.clone()).map(Claim::Possibly),
        word("always").ignore_then(expression.clone()).map(Claim::Always),
        word("scenario").ignore_then(pattern(rules, declaration_start())).map(Claim::Scenario),
    ));
    let property = word("property").ignore_then(name()).then_ignore(fixed(":")).then(claim);
    choice((
        define("const", empty().to(Vec::new()).boxed(), annotation.clone())
            .map(Declaration::Constant),
        define("def", parameters(rules), annotation).map(Declaration::Def),
        define("effect", parameters(rules), empty().to(None).boxed()).map(Declaration::Effect),
        named_type.map(Declaration::Type),
        invariant.map(Declaration::Invariant),
        property.map(|(name, claim)| Declaration::Property { name, claim }),
    ))
    .boxed()
}

fn operation<'t>(rules: &Rules<'t>, recovery: &Recovery) -> Rule<'t, Operation> {
    let block = recovery.block(clause(rules), clause_start(), declaration_start()).map(|clauses| {
        clauses.into_iter().map(|clause| clause.unwrap_or(Clause::Unreadable)).collect()
    });
    let body =
        fixed("=").ignore_then(rules.expression.clone()).map(|body| vec![Clause::Body(body)]);
    let bare = fixed("{").or(fixed("=")).not().to(Vec::new());
    let internal = word("internal").labelled(CONTINUATION).to("internal");
    choice((word("operation").to("operation"), word("query").to("query"), internal))
        .then(operation_head(rules))
        .then(choice((block, body, bare)))
        .map(|((word, head), clauses)| Operation {
            is_query: word == "query",
            is_internal: word == "internal",
            clauses,
            ..head
        })
        .boxed()
}

/// From the name up to the clauses.
fn operation_head<'t>(rules: &Rules<'t>) -> Rule<'t, Operation> {
    let or_deleted =
        fixed("or").labelled(CONTINUATION).then(word("deleted")).map_with(|_, e| e.span());
    let parameter =
        typed(&rules.annotation).then(or_deleted.or_not()).map(|(mut parameter, or_deleted)| {
            if let Some(end) = or_deleted {
                parameter.annotation = parameter.annotation.map(|class| Type {
                    span: class.span.to(end),
                    kind: TypeKind::OrDeleted(class.into()),
                });
            }
            parameter
        });
    name()
        .then(list("(", parameter.boxed(), ")").or_not())
        .then(fixed(":").ignore_then(rules.annotation.clone()).or_not())
        .then(word("from").ignore_then(name()).or_not())
        .map(|(((name, parameters), result), actor)| Operation {
            is_query: false,
            is_internal: false,
            class: None,
            is_in_context: false,
            name,
            parameters: parameters.unwrap_or_default(),
            result,
            actor,
            clauses: Vec::new(),
        })
        .boxed()
}

/// OCL's own form of an operation of a class, or of its invariants. It has no braces.
fn context<'t>(rules: &Rules<'t>) -> Rule<'t, Vec<Declaration>> {
    let body = plain_label("body").ignore_then(rules.expression.clone()).map(Clause::Body);
    let clauses = clause(rules).or(body).labelled(CONTINUATION).repeated().collect::<Vec<_>>();
    let operation = fixed("::").ignore_then(operation_head(rules)).then(clauses);
    let inv = word("inv").map_with(|(), e| Ident { text: "".into(), span: e.span() });
    let invariant =
        inv.then(name().or_not()).then_ignore(fixed(":")).then(rules.expression.clone());
    let class = word("context").ignore_then(name());
    let operation = class.clone().then(operation).map(|(class, (head, clauses))| {
        let is_query = clauses.iter().any(|clause| matches!(clause, Clause::Body(_)));
        vec![Declaration::Operation(Operation {
            is_query,
            class: Some(class),
            is_in_context: true,
            clauses,
            ..head
        })]
    });
    let invariants =
        class.then(invariant.repeated().at_least(1).collect::<Vec<_>>()).map(|(class, all)| {
            let invariant = |((unnamed, name), condition): ((Ident, Option<Ident>), Expr)| {
                Declaration::Invariant(Invariant {
                    name: name.unwrap_or(unnamed),
                    class: Some(class.clone()),
                    condition,
                })
            };
            all.into_iter().map(invariant).collect()
        });
    operation.or(invariants).boxed()
}

fn plain_label<'t>(text: &'static str) -> Rule<'t, ()> {
    label(text).then_ignore(fixed(":")).boxed()
}

fn named_label<'t>(text: &'static str) -> Rule<'t, ()> {
    label(text).then_ignore(name().or_not()).then_ignore(fixed(":")).boxed()
}

fn use_cases_label<'t>() -> Rule<'t, ()> {
    label("use").labelled("`use cases`").ignore_then(plain_label("cases")).boxed()
}

fn clause_start<'t>() -> Rule<'t, ()> {
    choice((
        choice(["description", "requirements", "aliases", "messages", "sync"].map(plain_label)),
        choice(["assume", "pre", "post"].map(named_label)),
        use_cases_label(),
    ))
    .labelled(CONTINUATION)
    .boxed()
}

fn clause<'t>(rules: &Rules<'t>) -> Rule<'t, Clause> {
    let expression = rules.expression.clone();
    let arguments = list("(", expression.clone(), ")").labelled(CONTINUATION).or_not();
    let reason = fixed("else").labelled(CONTINUATION).ignore_then(name()).then(arguments);
    let reason = reason.map(|(name, arguments)| Call { name, arguments });
    let strings = string().separated_by(fixed(",")).at_least(1).collect::<Vec<_>>();
    let alias = clause_start().not().ignore_then(valued(&expression, &rules.annotation));
    let aliases = alias.separated_by(fixed(",").or(fixed(";")).or_not()).at_least(1).collect();
    let messages = clause_start().not().ignore_then(name()).separated_by(fixed(",")).collect();
    choice((
        plain_label("description").ignore_then(string()).map(Clause::Description),
        use_cases_label().ignore_then(strings.clone()).map(Clause::UseCases),
        plain_label("requirements").ignore_then(strings).map(Clause::Requirements),
        plain_label("aliases").ignore_then(aliases).map(Clause::Aliases),
        plain_label("messages").ignore_then(messages).map(Clause::Messages),
        named_label("assume").ignore_then(expression.clone()).map(Clause::Assume),
        named_label("pre")
            .ignore_then(expression.clone())
            .then(reason.or_not())
            .map(|(condition, reason)| Clause::Pre(condition, reason)),
        plain_label("sync").ignore_then(net::sync(rules, clause_start())).map(Clause::Sync),
        plain_label("within")
            .labelled(CONTINUATION)
            .ignore_then(expression.clone())
            .map(Clause::Within),
        named_label("post").ignore_then(expression).map(Clause::Post),
    ))
    .boxed()
}
