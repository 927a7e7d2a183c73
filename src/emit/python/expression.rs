//! The expressions of open steps as Python, over `bool`, `int`, `float` and `str`.

use super::text::{boolean_literal, integer_literal, string_literal};
use crate::code::{Binding, Code, operator, real_constant};
use crate::pattern::{Pattern, Ranges};
use mbtgen_suite::open::{Expr, Function};

pub fn render(expr: &Expr) -> Code {
    match expr {
        _ if let Some(value) = real_constant(expr) => Code::number(format!("{value:?}")),
        Expr::Boolean(value) => Code::atom(boolean_literal(*value)),
        Expr::Integer(value) => Code::number(integer_literal(value)),
        Expr::String(text) => Code::atom(string_literal(text)),
        Expr::Variable(name) => Code::atom(name.to_string()),
        Expr::Apply(function, operands) => apply(*function, operands),
    }
}

fn apply(function: Function, operands: &[Expr]) -> Code {
    use Function as F;
    let codes: Vec<_> = operands.iter().map(render).collect();
    let (call, method) = (|name| Code::call(name, &codes), |name| Code::method(name, &codes));
    match function {
        F::Equal | F::Differs | F::AtMost | F::Less | F::Add | F::Subtract | F::Multiply => {
            let (operator, binding) = operator(function);
            Code::infix(operator, binding, &codes)
        }
        F::Not => {
            let text = format!("not {}", codes[0].within(Binding::Sum));
            Code { text, binding: Binding::LooseNot }
        }
        F::And => Code::infix("and", Binding::And, &codes),
        F::Or => Code::infix("or", Binding::Or, &codes),
        F::If => {
            let [condition, then] = [0, 1].map(|place| codes[place].within(Binding::Or));
            let text = format!("{then} if {condition} else {}", codes[2].text);
            Code { text, binding: Binding::Conditional }
        }
        F::Divide if real_constant(&operands[1]).is_some_and(|divisor| divisor != 0.0) => {
            Code::infix("/", Binding::Product, &codes)
        }
        F::Divide => call("divide"),
        F::Div => call("div"),
        F::Floor => call("floor"),
        F::Real => call("real"),
        F::Concat => Code::infix("+", Binding::Sum, &codes),
        F::Size => call("len"),
        F::Substring => call("substring"),
        F::Find => method("find"),
        F::StartsWith => method("startswith"),
        F::EndsWith => method("endswith"),
        F::Matches => call("matches"),
        F::FromDigits => call("from_digits"),
        F::ToDigits => call("to_digits"),
        F::ToUpperCase => method("upper"),
        F::ToLowerCase => method("lower"),
    }
}

pub fn pattern(parsed: &Pattern) -> String {
    let list = |items: Vec<String>| format!("[{}]", items.join(", "));
    let class = |ranges: &Ranges| {
        list(ranges.iter().map(|(low, high)| string_literal(&format!("{low}{high}"))).collect())
    };
    let (kind, parts) = match parsed {
        Pattern::Class(ranges) => ("class", vec![class(ranges)]),
        Pattern::Edge(ranges, pairs) => {
            let pair = |&(a, b)| format!("({}, {})", boolean_literal(a), boolean_literal(b));
            ("edge", vec![class(ranges), list(pairs.iter().map(pair).collect())])
        }
        Pattern::Repeat(part, least, most) => {
            let most = most.map_or("None".to_owned(), |most| most.to_string());
            ("repeat", vec![pattern(part), least.to_string(), most])
        }
        Pattern::Chain(parts) => ("chain", parts.iter().map(pattern).collect()),
        Pattern::Choice(parts) => ("choice", parts.iter().map(pattern).collect()),
    };
    list([vec![string_literal(kind)], parts].concat())
}
