//! The grammar of a spec's declarations.

use chumsky::prelude::*;

use super::ast::{
    Binding, Claim, Class, ClassKind, Clause, Declaration, Definition, Ident, Invariant, Method,
    NamedType, Object, Operation,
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
    Place(Binding),
    Method(Method),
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
        recovery
            .items(declaration.boxed(), declaration_start(), end().boxed())
            .map(readable)
            .boxed()
    }
}

/// Keywords are names too, so the tokens after one tell whether a declaration starts.
fn declaration_start<'t>() -> Rule<'t, ()> {
    let typed =
        word_among(&["const", "def", "invariant", "operation", "query", "property", "assertion"]);
    let clause = clause_start().or(word_among(&["with", "from", "returns", "refused"]).ignored());
    choice((
        typed.then(clause.not()).then(name()).ignored(),
        word_among(KEYWORDS).then(name()).then(fixed(":").not()).ignored(),
        word("external").then(word("signal")).then(name()).ignored(),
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
    let feature = choice((
        attribute.clone().map(Feature::Attribute),
        net::place(rules).map(Feature::Place),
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
                let (attributes, places, methods) = Default::default();
                let mut class = Class { kind, name, base, attributes, places, methods };
                for feature in features {
                    match feature {
                        Feature::Attribute(written) => class.attributes.push(written),
                        Feature::Place(written) => {
                            class.places.push(written.name.span);
                            class.attributes.push(written);
                        }
                        Feature::Method(written) => class.methods.push(written),
                    }
                }
                class
            },
        );
    let literals = name().then_ignore(fixed(",").or(fixed(";")).or_not()).repeated().collect();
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
    let is_external = word("external").labelled(CONTINUATION).or_not().map(|word| word.is_some());
    let signal = is_external.then_ignore(word("signal")).then(name()).then(parameters(rules));
    let channel = word("channel").ignore_then(name()).then(parameters(rules));
    let path = select! { Token::String(text) = e => Ident { text, span: e.span() } };
    choice((
        class.map(Declaration::Class),
        enumeration.map(|(name, literals)| Declaration::Enum { name, literals }),
        association.map(|(name, ends)| Declaration::Association { name, ends }),
        message.map(|(name, parameters)| Declaration::Message { name, parameters }),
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
    word("operation")
        .to(false)
        .or(word("query").to(true))
        .then(name())
        .then(parameters(rules))
        .then(fixed(":").ignore_then(rules.annotation.clone()).or_not())
        .then(word("from").ignore_then(name()).or_not())
        .then(choice((block, body, bare)))
        .map(|(((((is_query, name), parameters), result), actor), clauses)| Operation {
            is_query,
            name,
            parameters,
            result,
            actor,
            clauses,
        })
        .boxed()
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
        named_label("pre").ignore_then(expression.clone()).map(Clause::Pre),
        plain_label("sync").ignore_then(net::sync(rules, clause_start())).map(Clause::Sync),
        named_label("post").ignore_then(expression).map(Clause::Post),
    ))
    .boxed()
}
