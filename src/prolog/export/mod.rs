//! The model as a stand-alone ISO Prolog program: its own clauses, and then a fixed part that gives
//! them their meaning. That part shares no code with the two evaluators, so it can check them.

mod code;
mod layout;
mod post;
mod tables;

use rustc_hash::FxHashMap;

use crate::Term;
use crate::facts::facts_with;
use code::Translator;
use mbtgen_core::model::{ClassId, LiteralId, Model, Name};
use mbtgen_core::source::Sources;

const MEANING: &str = concat!(
    include_str!("steps.pl"),
    include_str!("posts.pl"),
    include_str!("expressions.pl"),
    include_str!("events.pl"),
    include_str!("values.pl"),
);

/// The predicates that the model's facts belong to, by the section that they stand in.
const SIGNATURES: &[(&str, usize)] = &[
    ("operation", 2),
    ("query", 1),
    ("result", 2),
    ("sender", 2),
    ("sends", 2),
    ("message", 2),
    ("refusal", 2),
    ("actor", 2),
    ("constant", 2),
    ("enum", 2),
    ("type", 4),
];
const STATE: &[(&str, usize)] = &[("class", 3), ("initial", 1), ("invariant", 2)];
const FUNCTIONS: &[(&str, usize)] = &[("def", 2), ("library", 2), ("regex", 2), ("case", 5)];

pub fn program(model: &Model, sources: &Sources) -> String {
    let mut code = Translator::new(model, sources);
    let mut schemas = heading("Operations");
    for operation in &model.operations {
        let (head, body) = post::schema(&mut code, operation);
        schemas += "\n";
        schemas.extend(operation.documentation.description.as_deref().map(layout::comment));
        schemas += &clause(head, Some(body));
    }
    let facts = facts(code);
    let title =
        layout::comment(&format!("The model of {}, as mbtgen compiled it.", model.system_name()));
    let [signatures, state, functions] =
        [("Signatures", SIGNATURES), ("State", STATE), ("Functions", FUNCTIONS)]
            .map(|(title, predicates)| section(title, predicates, &facts));
    [&title, include_str!("usage.pl"), &signatures, &state, &schemas, &functions, "\n", MEANING]
        .concat()
}

fn facts(mut code: Translator<'_>) -> Vec<Term> {
    let model = code.model;
    let name = |name: &Name| Term::atom(name);
    let mut facts = facts_with(model, &mut |domain| code.domain(domain));
    for each in &model.enums {
        let literals = each.literals.clone().map(|id| name(&model[LiteralId(id)].name));
        facts.push(Term::new("enum", [name(&each.name), Term::list(literals)]));
    }
    for (id, class) in model.classes.iter().enumerate() {
        let bases =
            Term::list(model.lineage(ClassId(id)).skip(1).map(|base| name(&model[base].name)));
        let attributes = class.attributes.iter().map(|id| &model[*id]);
        let attributes = attributes.map(|attribute| {
            Term::new("-", [name(&attribute.name), code.domain(&attribute.domain)])
        });
        facts.push(Term::new("class", [name(&class.name), bases, Term::list(attributes)]));
    }
    let objects = model.initial.objects().map(|(id, object)| {
        let class = &model[object.class];
        let names = class.attributes.iter().map(|id| &model[*id].name);
        let fields =
            code::fields(names.zip(object.fields.iter().map(|field| code::value(model, field))));
        Term::new(
            "object",
            [code::identity(model, id), name(&class.name), Term::atom("alive"), fields],
        )
    });
    facts.push(Term::new("initial", [Term::list(objects)]));
    facts.extend(model.invariants.iter().filter_map(|each| post::invariant(&mut code, each)));
    facts.extend(code.types.into_values());
    facts.extend(code.defs.into_values().filter_map(|def| def.1));
    for ((_, parameters, body), name) in code.library {
        facts.push(Term::new("library", [Term::new(&name, parameters), body]));
    }
    facts.extend(code.tables.facts());
    facts
}

fn heading(title: &str) -> String {
    format!("\n{:-<99}\n", format!("% ---- {title} "))
}

/// A predicate without facts is declared, so that a call of it fails and raises no error.
fn section(title: &str, predicates: &[(&str, usize)], facts: &[Term]) -> String {
    let mut text = heading(title);
    let mut empty = String::new();
    for (name, arity) in predicates {
        let matching = facts.iter().filter(|fact| fact.parts().0 == *name);
        match matching.map(|fact| clause(fact.clone(), None)).collect::<String>() {
            none if none.is_empty() => empty += &format!(":- dynamic({name}/{arity}).\n"),
            clauses => text += &format!("\n{clauses}"),
        }
    }
    if empty.is_empty() { text } else { text + "\n" + &empty }
}

/// A variable that occurs once is marked, or Prolog would warn of it.
fn clause(mut head: Term, mut body: Option<Term>) -> String {
    let mut counts = FxHashMap::<Name, usize>::default();
    for part in std::iter::once(&head).chain(&body) {
        part.each_variable(&mut |name| *counts.entry(name.clone()).or_default() += 1);
    }
    let marked =
        |name: &Name| if counts[name] == 1 { format!("_{name}").into() } else { name.clone() };
    std::iter::once(&mut head).chain(&mut body).for_each(|part| part.rename(&marked));
    layout::clause(&head, body.as_ref())
}
