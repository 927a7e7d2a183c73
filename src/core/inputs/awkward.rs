//! Values that a spec treats like any other, and that code often does not.

use dashu_int::IBig;

use crate::interpret::Response;
use crate::model::{Domain, Model, OperationId, State, Value};

/// Values that go wrong for one reason, so a driver that cannot carry one can hardly carry the others.
pub struct Class {
    pub name: &'static str,
    pub values: Vec<Value>,
}

/// The classes of a number or a string. A predicate of the type may still rule some values out.
pub fn classes(domain: &Domain) -> Vec<Class> {
    let mut classes = match domain.bare() {
        _ if domain.handle().is_some() => Vec::new(),
        Domain::Integer => integers(&i64::MIN.into(), &i64::MAX.into()),
        Domain::Range(low, high) => {
            let mut classes = integers(low, high);
            classes.insert(1, word_borders(low, high));
            classes
        }
        Domain::Real => vec![Class { name: SIGNS, values: [0, -1].map(Value::integer).into() }],
        Domain::String => strings(),
        Domain::Unknown
        | Domain::Boolean
        | Domain::Enum(_)
        | Domain::Class(_)
        | Domain::Optional(_)
        | Domain::Collection(..)
        | Domain::Tuple(_)
        | Domain::Named(_) => Vec::new(),
    };
    classes.retain(|class| !class.values.is_empty());
    classes
}

const SIGNS: &str = "zero and negatives";

fn integers(low: &IBig, high: &IBig) -> Vec<Class> {
    let both_sides = |bits: u32| [(1i128 << bits) - 1, 1 << bits];
    let below = |bits: u32| [-(1i128 << bits), -(1 << bits) - 1];
    let classes = [
        (SIGNS, vec![0, -1]),
        ("8 and 16 bits", [both_sides(7), both_sides(8), both_sides(16), below(7)].concat()),
        ("32 bits", [both_sides(31), both_sides(32), below(31)].concat()),
        // Binary64 holds 2^53 itself, and not the next.
        ("53 bits", vec![(1 << 53) - 1, (1 << 53) + 1]),
        ("64 bits", [both_sides(63), both_sides(64), below(63)].concat()),
    ];
    let class = |(name, numbers): (&'static str, Vec<i128>)| {
        within(name, numbers.into_iter().map(IBig::from), low, high)
    };
    classes.into_iter().map(class).collect()
}

/// Where a set of bits goes from one word to the next: at the first words, and at the last.
fn word_borders(low: &IBig, high: &IBig) -> Class {
    let mut starts = Vec::from([8, 32, 64].map(IBig::from));
    let last = high / 64u8 * 64u8;
    if last > IBig::from(256) && last < IBig::from(1u32 << 31) {
        starts.push(last);
    }
    within("word borders", starts.into_iter().flat_map(|start| [&start - 1u8, start]), low, high)
}

fn within(
    name: &'static str,
    numbers: impl Iterator<Item = IBig>,
    low: &IBig,
    high: &IBig,
) -> Class {
    let fitting = numbers.filter(|number| low <= number && number <= high);
    Class { name, values: fitting.map(Value::Integer).collect() }
}

/// No letter here changes its length, or depends on a locale, in another case.
fn strings() -> Vec<Class> {
    let long = "long".repeat(75);
    let classes: [(&str, &[&str]); 8] = [
        ("empty and blank text", &["", " ", " padded "]),
        ("letter case", &["case", "CASE"]),
        ("separators", &["a,b;c|d", "a/b.c:d=e&f"]),
        ("quotes", &["it's \"so\"", "a\\b %s {0} <i>"]),
        ("line breaks", &["one\ntwo", "a\tb\r\n"]),
        ("non-ASCII text", &["née", "日本"]),
        ("astral text", &["a😀b"]),
        ("long text", &[&long]),
    ];
    let class = |(name, texts): (&'static str, &[&str])| Class {
        name,
        values: texts.iter().map(|text| Value::string(*text)).collect(),
    };
    classes.into_iter().map(class).collect()
}

/// Whether the step answers and stores only what fits the 64 bits that a system has for a plain `Integer`.
pub fn fits_a_system(
    model: &Model,
    operation: OperationId,
    response: &Response,
    [before, after]: [&State; 2],
) -> bool {
    let Response::Accepted(output) = response else { return true };
    let mut result = output.result.iter().zip(&model[operation].result);
    let mut sent = output
        .messages
        .iter()
        .flat_map(|sent| sent.arguments.iter().zip(&model[sent.message].parameters));
    let stores_what_fits = |id| {
        let Some(object) = after.object(id) else { return true };
        let mut fields = object.fields.iter().zip(&model[object.class].attributes);
        fields.all(|(value, attribute)| match (value, model[*attribute].domain.bare()) {
            // The old elements were looked at by the steps that stored them.
            (Value::Collection(new), Domain::Collection(_, element)) => {
                let old = before.field(model, id, *attribute).map_or(&[][..], Value::items);
                new.items.new_since(old).iter().all(|item| fits_a_machine(item, element))
            }
            (_, domain) => fits_a_machine(value, domain),
        })
    };
    result.all(|(value, domain)| fits_a_machine(value, domain))
        && sent.all(|(value, parameter)| fits_a_machine(value, &parameter.domain))
        && before.unshared(after).into_iter().all(stores_what_fits)
}

fn fits_a_machine(value: &Value, domain: &Domain) -> bool {
    match (value, domain.bare()) {
        (Value::Integer(number), Domain::Integer) => i64::try_from(number).is_ok(),
        (Value::Tuple(_), Domain::Tuple(fields)) => fields.iter().all(|(name, domain)| {
            value.field(name).is_none_or(|field| fits_a_machine(field, domain))
        }),
        (Value::Collection(_), Domain::Collection(_, element)) => {
            !element.contains(&|part| *part == Domain::Integer)
                || value.items().iter().all(|item| fits_a_machine(item, element))
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(domain: &Domain) -> Vec<i128> {
        let values = classes(domain).into_iter().flat_map(|class| class.values);
        values.map(|value| value.as_integer().unwrap().try_into().unwrap()).collect()
    }

    #[test]
    fn a_range_keeps_only_the_borders_inside_it() {
        let expected = [0, 7, 8, 31, 32, 63, 64, 959, 960, 127, 128, 255, 256];
        assert_eq!(numbers(&Domain::Range(0.into(), 1000.into())), expected);
    }

    #[test]
    fn a_plain_integer_goes_to_the_ends_of_64_bits() {
        let all = numbers(&Domain::Integer);
        assert_eq!(all.iter().max(), Some(&i64::MAX.into()));
        assert_eq!(all.iter().min(), Some(&i64::MIN.into()));
    }
}
