//! What is done with the automata that assertions compile to.
//!
//! `runner` runs one on events, and is the reference. `weave` puts one into a copy of the model, where
//! the search and the prover can get at it. `timeline` and `validation` try one out by itself.

mod runner;
mod step;
pub mod timeline;
pub mod validation;
mod weave;

use crate::diagnostic::Diagnostic;
use crate::model::assertion::Source;
use crate::model::hypothesis::Oracle as Rules;
use crate::model::{Domain, LiteralId, Model, Value};
use crate::source::Span;
pub use runner::{End, Runner};
pub use step::Timing;
pub use weave::{Purpose, Woven};

pub const LIBRARY: &str = include_str!("library.spec");

const IGNORED: &str = "it watches a message that the `oracle` block ignores";

/// One for each assertion of the spec.
pub fn runners<'m>(model: &'m Model, rules: &Rules) -> Vec<Runner<'m>> {
    let runners = model.claims.assertions.iter().map(|assertion| {
        let mut runner = Runner::new(model, &assertion.automaton);
        if rules.ignored.iter().any(|id| runner.watches(Source::Message(*id))) {
            runner.give_up(IGNORED);
        }
        runner
    });
    runners.collect()
}

pub fn undefined(span: Span) -> Diagnostic {
    Diagnostic::error(
        span,
        "in an assertion, this can be undefined, outside its type, or a negative delay",
    )
    .help("rule the case out with a guard")
}

/// For an argument that does not matter.
pub fn plain_value(model: &Model, domain: &Domain) -> Value {
    nth_value(model, domain, 0)
}

/// Different counts give different values, as far as the type has any.
fn nth_value(model: &Model, domain: &Domain, count: usize) -> Value {
    match domain.bare() {
        Domain::Boolean => Value::Boolean(count == 0),
        Domain::Range(low, high) => Value::Integer((low + count).min(high.clone())),
        Domain::String => Value::string(char::from(b'a' + count as u8).to_string()),
        Domain::Enum(id) => {
            let mut literals = model[*id].literals.clone().take(count + 1);
            literals.next_back().map_or(Value::Null, |index| Value::Literal(LiteralId(index)))
        }
        Domain::Class(class) => {
            model.actors(*class).take(count + 1).last().map_or(Value::Null, Value::Object)
        }
        Domain::Collection(kind, element) => {
            Value::collection(*kind, (0..count).map(|index| nth_value(model, element, index)))
        }
        Domain::Tuple(_) if let Some(variants) = domain.variants() => {
            let literal =
                variants.literals(model).take(count + 1).last().expect("an enum has a literal");
            variants.value(model, literal, |payload| nth_value(model, payload, count))
        }
        Domain::Tuple(fields) => Value::tuple(
            fields.iter().map(|(name, field)| (name.clone(), nth_value(model, field, count))),
        ),
        Domain::Integer
        | Domain::Real
        | Domain::Unknown
        | Domain::Optional(_)
        | Domain::Named(_) => Value::integer(count + 1),
    }
}
