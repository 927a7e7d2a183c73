//! The spec's signatures as facts, and its values and types as terms.

use indexmap::IndexSet;

use super::Term;
use mbtgen_core::model::{Domain, Kind, LiteralId, Model, Parameter, Post, SYSTEM, Value};

/// As atoms these mean something else, so a string that reads so is written `text(…)`.
const RESERVED: [&str; 5] = ["true", "false", "null", "invalid", "[]"];

/// Those of one predicate stand together.
pub fn facts(model: &Model) -> Vec<Term> {
    facts_with(model, &mut |domain| type_term(model, domain))
}

pub fn facts_with(model: &Model, type_term: &mut dyn FnMut(&Domain) -> Term) -> Vec<Term> {
    let fact = |predicate, name: &str, about| {
        Term::new(predicate, std::iter::once(Term::atom(name)).chain(about))
    };
    let mut facts = Vec::new();
    for operation in &model.operations {
        let mut sent = IndexSet::new();
        operation.post.walk(&mut |post| {
            if let Post::Send(send) = post {
                sent.insert(&model[send.message].name);
            }
        });
        let about = |predicate, about| fact(predicate, &operation.name, Some(about));
        let declared = parameters(&operation.parameters, type_term);
        facts.push(fact("operation", &operation.name, Some(declared)));
        if operation.is_query {
            facts.push(fact("query", &operation.name, None));
        }
        facts.extend(operation.result.iter().map(|each| about("result", type_term(each))));
        facts.extend(operation.actor.map(|class| about("sender", Term::atom(&model[class].name))));
        facts.extend(sent.into_iter().map(|message| about("sends", Term::atom(message))));
    }
    for each in &model.messages {
        let predicate = if each.is_reason { "refusal" } else { "message" };
        facts.push(fact(predicate, &each.name, Some(parameters(&each.parameters, type_term))));
    }
    for (id, object) in model.initial.objects() {
        if id != SYSTEM && model[object.class].is_actor {
            let name = &model.object_names[id.0];
            for class in model.lineage(object.class) {
                facts.push(fact("actor", name, Some(Term::atom(&model[class].name))));
            }
        }
    }
    let constants = model.constants.iter();
    facts.extend(
        constants.map(|(name, (_, constant))| fact("constant", name, Some(value(model, constant)))),
    );
    let predicates: IndexSet<_> = facts.iter().map(|fact| fact.parts().0.to_owned()).collect();
    facts.sort_by_key(|fact| predicates.get_index_of(fact.parts().0));
    facts
}

pub fn type_term(model: &Model, domain: &Domain) -> Term {
    type_with(model, domain, &mut |part| {
        let variants = part.variants()?;
        let variant = |literal| {
            let fields = variants.fields_of(model, literal).iter();
            let fields = fields.map(|(name, domain)| field(name, type_term(model, domain)));
            field(&model[literal].name, Term::list(fields))
        };
        Some(Term::new("variants", [Term::list(variants.literals(model).map(variant))]))
    })
}

/// `special` may write any part of the type in its own way.
pub fn type_with(
    model: &Model,
    domain: &Domain,
    special: &mut dyn FnMut(&Domain) -> Option<Term>,
) -> Term {
    if let Some(term) = special(domain) {
        return term;
    }
    let mut inner = |domain| type_with(model, domain, special);
    match domain {
        Domain::Unknown => Term::atom("any"),
        Domain::Boolean => Term::atom("boolean"),
        Domain::Integer => Term::atom("integer"),
        Domain::Range(low, high) => Term::new("range", [low, high].map(Term::number)),
        Domain::Real => Term::atom("real"),
        Domain::String => Term::atom("string"),
        Domain::Enum(id) => {
            let literals = model[*id].literals.clone().map(|id| text(&model[LiteralId(id)].name));
            Term::new("enum", [Term::list(literals)])
        }
        Domain::Class(id) => Term::new("class", [Term::atom(&model[*id].name)]),
        Domain::Optional(of) => Term::new("optional", [inner(of)]),
        Domain::Collection(Kind::Map, entry) => {
            Term::new("map", entry.parts().into_iter().map(inner))
        }
        Domain::Collection(kind, element) => Term::new(kind_name(*kind), [inner(element)]),
        Domain::Tuple(fields) => {
            let fields = fields.iter().map(|(name, domain)| field(name, inner(domain)));
            Term::new("tuple", [Term::list(fields)])
        }
        Domain::Named(named) => inner(&named.base),
    }
}

pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Set => "set",
        Kind::OrderedSet => "ordered_set",
        Kind::Bag => "bag",
        Kind::Sequence => "sequence",
        Kind::Map => "map",
    }
}

/// A string, or the name of an enum's literal.
pub fn text(text: &str) -> Term {
    if RESERVED.contains(&text) { Term::new("text", [Term::atom(text)]) } else { Term::atom(text) }
}

/// As it stands in an event.
pub fn value(model: &Model, given: &Value) -> Term {
    let inner = |part| value(model, part);
    match given {
        Value::Invalid(_) => Term::atom("invalid"),
        Value::Null => Term::atom("null"),
        Value::Boolean(holds) => Term::atom(&holds.to_string()),
        Value::Integer(number) => Term::number(number),
        Value::Fraction(number) => {
            Term::new("/", [Term::number(number.numerator()), Term::number(number.denominator())])
        }
        Value::String(string) => text(string),
        Value::Literal(id) => text(&model[*id].name),
        Value::Object(id) => {
            model.object_names.get(id.0).map_or(Term::number(id.0), |name| Term::atom(name))
        }
        Value::Tuple(_) if let Some(literal) = given.variant() => {
            let name = &model[literal].name;
            Term::new(name, given.field(name).map(inner))
        }
        Value::Tuple(fields) => Term::list(
            fields.iter().map(|(name, field)| Term::new("=", [Term::atom(name), inner(field)])),
        ),
        Value::Collection(all) if all.kind == Kind::Map => {
            Term::list(all.items.iter().map(|entry| {
                Term::new(
                    "-",
                    ["key", "value"].iter().filter_map(|name| entry.field(name)).map(inner),
                )
            }))
        }
        Value::Collection(all) => Term::list(all.items.iter().map(inner)),
    }
}

fn parameters(all: &[Parameter], type_term: &mut dyn FnMut(&Domain) -> Term) -> Term {
    Term::list(all.iter().map(|each| field(&each.name, type_term(&each.domain))))
}

fn field(name: &str, type_term: Term) -> Term {
    Term::new("-", [Term::atom(name), type_term])
}
