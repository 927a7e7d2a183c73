//! What the languages share in writing the expressions of open steps and of loops.

use std::collections::BTreeSet;
use std::sync::Arc;

use dashu_ratio::RBig;
use rustc_hash::FxHashSet;

use crate::pattern::Pattern;
use mbtgen_suite::counter::Counter;
use mbtgen_suite::format::{Answer, Json, Step, Suite};
use mbtgen_suite::open::{Expr, Function};

/// The variable of a loop. The names of open steps end in a digit, so none clashes with it.
pub const ROUND: &str = "i";

/// An expression, and how tightly its outermost operator binds.
pub struct Code {
    pub text: String,
    pub binding: Binding,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Conditional,
    Or,
    And,
    /// Python's `not`.
    LooseNot,
    Comparison,
    Sum,
    Product,
    Prefix,
    Atom,
}

impl Code {
    pub fn atom(text: String) -> Self {
        Self { text, binding: Binding::Atom }
    }

    pub fn number(text: String) -> Self {
        Self { binding: if text.starts_with('-') { Binding::Prefix } else { Binding::Atom }, text }
    }

    pub fn call(function: &str, operands: &[Self]) -> Self {
        let operands: Vec<_> = operands.iter().map(|operand| &*operand.text).collect();
        Self::atom(format!("{function}({})", operands.join(", ")))
    }

    /// The first operand is the receiver.
    pub fn method(name: &str, operands: &[Self]) -> Self {
        Self::call(&format!("{}.{name}", operands[0].within(Binding::Atom)), &operands[1..])
    }

    /// Arithmetic groups to the left, and comparisons do not group at all.
    pub fn infix(operator: &str, binding: Binding, operands: &[Self]) -> Self {
        let parts = operands.iter().enumerate().map(|(index, operand)| {
            let may_chain = binding <= Binding::And || index == 0 && binding != Binding::Comparison;
            match operand.binding == binding && !may_chain {
                true => format!("({})", operand.text),
                false => operand.within(binding),
            }
        });
        Self { text: parts.collect::<Vec<_>>().join(&format!(" {operator} ")), binding }
    }

    /// Its text, at a place where only what binds so tightly may stand bare.
    pub fn within(&self, binding: Binding) -> String {
        if self.binding < binding { format!("({})", self.text) } else { self.text.clone() }
    }
}

/// Both languages spell comparisons, `+`, `-` and `*` alike.
pub fn operator(function: Function) -> (&'static str, Binding) {
    match function {
        Function::Equal => ("==", Binding::Comparison),
        Function::Differs => ("!=", Binding::Comparison),
        Function::AtMost => ("<=", Binding::Comparison),
        Function::Less => ("<", Binding::Comparison),
        Function::Add => ("+", Binding::Sum),
        Function::Subtract => ("-", Binding::Sum),
        _ => ("*", Binding::Product),
    }
}

/// The counter's number, as a formula of the round.
pub fn progression(counter: &Counter, round: &str) -> String {
    let distance = match counter.stride.unsigned_abs() {
        1 => round.to_owned(),
        stride => format!("{stride} * {round}"),
    };
    match (counter.first, counter.stride < 0) {
        (0, false) => distance,
        (0, true) => format!("-{distance}"),
        (first, false) => format!("{first} + {distance}"),
        (first, true) => format!("{first} - {distance}"),
    }
}

/// So text stays text in a format string of either language.
pub fn doubled_braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// The number nearest to a Real that is a constant.
pub fn real_constant(expr: &Expr) -> Option<f64> {
    fn exact(expr: &Expr) -> Option<RBig> {
        let Expr::Apply(function, operands) = expr else { return None };
        match (function, &operands[..]) {
            (Function::Real, [Expr::Integer(whole)]) => Some(whole.clone().into()),
            (Function::Divide, [a, b]) => {
                let divisor = exact(b).filter(|divisor| !divisor.is_zero())?;
                Some(exact(a)? / divisor)
            }
            _ => None,
        }
    }
    exact(expr).map(|value| value.to_f64().value()).filter(|nearest| nearest.is_finite())
}

pub fn hole(value: &Json) -> Option<Expr> {
    Expr::in_hole(value)?.ok()
}

fn distinct_steps(suite: &Suite) -> impl Iterator<Item = &Step> {
    let mut seen = FxHashSet::default();
    let steps = suite.tests.iter().flat_map(|test| &test.steps);
    steps.filter(move |step| seen.insert(Arc::as_ptr(step))).map(|step| &**step)
}

pub fn has_open_steps(suite: &Suite) -> bool {
    suite.tests.iter().any(crate::context::is_open)
}

/// Each regular expression in the suite, as a language writes its source and its parts.
pub fn patterns(
    suite: &Suite,
    string: fn(&str) -> String,
    pattern: fn(&Pattern) -> String,
) -> Vec<[String; 2]> {
    let mut found = BTreeSet::new();
    for step in distinct_steps(suite) {
        let Some(open) = &step.open else { continue };
        let definitions = open.before.iter().chain(&open.after).chain(&open.watch);
        let definitions = definitions.map(|each| &each.value);
        let conditions = step.allowed().filter_map(|answer| answer.condition).chain(&open.within);
        let mut expressions: Vec<_> =
            definitions.chain(&open.needs).chain(conditions).cloned().collect();
        let mut values: Vec<_> = step.args.values().collect();
        for answer in step.allowed() {
            if let Answer::Accepted { messages, result } = answer.expect {
                values.extend(messages.iter().flat_map(|sent| sent.args.values()).chain(result));
            }
        }
        while let Some(value) = values.pop() {
            expressions.extend(hole(value));
            values.extend(value.as_array().into_iter().flatten());
            values.extend(value.as_object().into_iter().flat_map(|fields| fields.values()));
        }
        while let Some(expr) = expressions.pop() {
            let Expr::Apply(function, operands) = expr else { continue };
            if let (Function::Matches, [_, Expr::String(source)]) = (function, &operands[..]) {
                found.insert(source.clone());
            }
            expressions.extend(operands);
        }
    }
    found.iter().map(|source| [string(source), pattern(&Pattern::parse(source))]).collect()
}
