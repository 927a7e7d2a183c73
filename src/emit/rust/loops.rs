//! Loops, and the values that count along in them, as Rust.
//!
//! `step!` reports a call by quoting its code, which in a loop would give `put(1 + i)`. So a call
//! that counts comes with a format string, which gives `put(17)` as the spelled-out step does.

use super::text::{formatted, string_literal};
use super::types::{RustType, Width};
use crate::code::{ROUND, doubled_braces, progression};
use mbtgen_suite::counter::Counter;
use mbtgen_suite::loops::Loop;

/// Stands on both sides of a formula within the text of a call. Literals escape this character, so
/// it stands nowhere else.
const FORMULA_MARK: char = '\0';

pub fn header(found: &Loop) -> String {
    if found.counts {
        // Without the suffix, a round that only Strings use would be an `i32`, which may overflow.
        format!("for {ROUND} in 0..{}_i64", found.rounds)
    } else {
        format!("for _ in 0..{}", found.rounds)
    }
}

/// The code that computes the counter's value in each round.
pub fn computed(ty: &RustType, counter: &Counter) -> String {
    let formula = formula(ty, counter);
    match ty {
        RustType::String => formatted(counter.prefix, &formula, counter.suffix),
        RustType::Integer(Width::Unbounded) => format!("BigInteger::from({formula})"),
        RustType::Machine(name) if formula == ROUND => format!("{ROUND} as {name}"),
        RustType::Machine(name) => format!("({formula}) as {name}"),
        RustType::Handle(_) => format!("Handle(({formula}) as usize)"),
        _ => formula,
    }
}

/// The literal that a spelled-out step has, with a marked formula in the place of the number.
/// That of a String is borrowed.
pub fn marked(ty: &RustType, counter: &Counter) -> String {
    let number = format!("{FORMULA_MARK}{}{FORMULA_MARK}", formula(ty, counter));
    match ty {
        RustType::String => {
            let [prefix, suffix] = [counter.prefix, counter.suffix].map(string_literal);
            // Each loses the quote that faces the number.
            format!("{}{number}{}", &prefix[..prefix.len() - 1], &suffix[1..])
        }
        RustType::Integer(Width::Unbounded) => format!("BigInteger(\"{number}\".into())"),
        RustType::Handle(_) => format!("Handle({number})"),
        _ => number,
    }
}

/// The arguments of a `format!` that fills in the marked formulas, if the call has any.
pub fn format_arguments(marked_call: &str) -> Option<String> {
    let mut template = String::new();
    let mut formulas = Vec::new();
    for (index, piece) in marked_call.split(FORMULA_MARK).enumerate() {
        if index % 2 == 0 {
            template += &doubled_braces(piece);
        } else {
            template += "{}";
            formulas.push(piece);
        }
    }
    (!formulas.is_empty())
        .then(|| format!("{}, {}", string_literal(&template), formulas.join(", ")))
}

fn formula(ty: &RustType, counter: &Counter) -> String {
    match ty {
        RustType::Integer(Width::I128 | Width::Unbounded) => {
            progression(counter, &format!("i128::from({ROUND})"))
        }
        RustType::Machine(name) if name == "u64" || name == "usize" => {
            progression(counter, &format!("i128::from({ROUND})"))
        }
        _ => progression(counter, ROUND),
    }
}
