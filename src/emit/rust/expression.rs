//! The expressions of open steps as Rust, over `bool`, `i128`, `f64` and `&str`.

use dashu_base::{BitTest, UnsignedAbs};
use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::text::string_literal;
use crate::code::{Binding, Code, operator, real_constant};
use crate::pattern::Pattern;
use mbtgen_core::model::Name;
use mbtgen_suite::open::{Expr, Function};

/// The size of an Integer that may be any `i128`.
pub const ANY_SIZE: usize = 128;
pub const I64_SIZE: usize = 64;

/// The names of one test so far. An Integer has a size: its magnitude is below 2 to that power.
#[derive(Default)]
pub struct Scope {
    sizes: FxHashMap<Name, Option<usize>>,
    /// Whether counters are written for the report of a failure, and not as code that computes them.
    pub marks_counters: bool,
}

pub struct Rendered {
    pub code: Code,
    /// Only an Integer has one.
    pub size: Option<usize>,
    /// It is made of Integer literals alone, which Rust would take for `i32`s.
    lacks_a_type: bool,
}

impl Scope {
    pub fn marking_counters() -> Self {
        Self { marks_counters: true, ..Self::default() }
    }

    pub fn declare(&mut self, name: &Name, size: Option<usize>) {
        self.sizes.insert(name.clone(), size);
    }

    pub fn render(&self, expr: &Expr) -> Rendered {
        let typed = |code, size| Rendered { code, size, lacks_a_type: false };
        match expr {
            _ if let Some(value) = real_constant(expr) => {
                typed(Code::number(format!("{value:?}")), None)
            }
            Expr::Boolean(value) => typed(Code::atom(value.to_string()), None),
            Expr::Integer(value) if i128::try_from(value).is_err() => {
                typed(Code::atom(format!("parse(\"{value}\")?")), Some(ANY_SIZE))
            }
            Expr::Integer(value) => Rendered {
                code: Code::number(value.to_string()),
                size: Some(value.unsigned_abs().bit_len()),
                lacks_a_type: true,
            },
            Expr::String(text) => typed(Code::atom(string_literal(text)), None),
            Expr::Variable(name) => {
                typed(Code::atom(name.to_string()), self.sizes.get(name).copied().flatten())
            }
            Expr::Apply(function, operands) => self.apply(*function, operands),
        }
    }

    fn apply(&self, function: Function, operands: &[Expr]) -> Rendered {
        use Function as F;
        let rendered: Vec<_> = operands.iter().map(|operand| self.render(operand)).collect();
        let values = &rendered[usize::from(function == F::If)..];
        let lacks_a_type = values.iter().all(|value| value.lacks_a_type);
        let sizes: Option<Vec<_>> = values.iter().map(|value| value.size).collect();
        let largest = sizes.as_ref().and_then(|sizes| sizes.iter().copied().max());
        let mut codes: Vec<_> = rendered.into_iter().map(|each| each.code).collect();
        let plain = |code| Rendered { code, size: None, lacks_a_type: false };
        let integer = |code, size| Rendered { code, size: Some(size), lacks_a_type: false };
        let checked = |name| integer(Code::atom(Code::call(name, &codes).text + "?"), ANY_SIZE);
        let call = |name| Code::call(name, &codes);
        let (operator, binding) = operator(function);
        match function {
            F::Equal | F::Differs | F::AtMost | F::Less => {
                if lacks_a_type {
                    codes[0] = Code::call("integer", &codes[..1]);
                }
                plain(Code::infix(operator, binding, &codes))
            }
            F::Add | F::Subtract | F::Multiply => {
                let (name, size) = match function {
                    F::Multiply => ("multiply", sizes.map(|sizes| sizes.iter().sum())),
                    F::Add => ("add", largest.map(|size| size + 1)),
                    _ => ("subtract", largest.map(|size| size + 1)),
                };
                match size {
                    Some(ANY_SIZE..) => checked(name),
                    _ => Rendered {
                        code: Code::infix(operator, binding, &codes),
                        size,
                        lacks_a_type,
                    },
                }
            }
            F::Not => {
                let text = format!("!{}", codes[0].within(Binding::Prefix));
                plain(Code { text, binding: Binding::Prefix })
            }
            F::And => plain(Code::infix("&&", Binding::And, &codes)),
            F::Or => plain(Code::infix("||", Binding::Or, &codes)),
            F::If => Rendered { code: conditional(&codes), size: largest, lacks_a_type },
            F::Div if matches!(&operands[1], Expr::Integer(n) if *n > IBig::ZERO) => {
                let code = Code::infix("/", Binding::Product, &codes);
                Rendered { code, size: largest, lacks_a_type }
            }
            F::Div => checked("div"),
            F::Divide if real_constant(&operands[1]).is_some_and(|n| n != 0.0) => {
                plain(Code::infix("/", Binding::Product, &codes))
            }
            F::Divide => plain(call("divide")),
            F::Floor => checked("floor"),
            F::FromDigits => checked("from_digits"),
            F::Size => integer(call("size"), I64_SIZE),
            F::Find => integer(call("find"), I64_SIZE),
            F::StartsWith => plain(Code::method("starts_with", &codes)),
            F::EndsWith => plain(Code::method("ends_with", &codes)),
            F::Real => plain(call("real")),
            F::Concat => plain(call("concat")),
            F::Substring => plain(call("substring")),
            F::Matches => plain(call("matches")),
            F::ToDigits => plain(call("to_digits")),
            F::ToUpperCase => plain(call("to_upper_case")),
            F::ToLowerCase => plain(call("to_lower_case")),
        }
    }
}

fn conditional(codes: &[Code]) -> Code {
    let otherwise = match codes[2].binding {
        Binding::Conditional => codes[2].text.clone(),
        _ => format!("{{ {} }}", codes[2].text),
    };
    let text =
        format!("if {} {{ {} }} else {otherwise}", codes[0].within(Binding::Or), codes[1].text);
    Code { text, binding: Binding::Conditional }
}

pub fn pattern(parsed: &Pattern) -> String {
    let all = |parts: &[Pattern]| parts.iter().map(pattern).collect::<Vec<_>>().join(", ");
    match parsed {
        Pattern::Class(ranges) => format!("Class(&{ranges:?})"),
        Pattern::Edge(ranges, pairs) => format!("Edge(&{ranges:?}, &{pairs:?})"),
        Pattern::Repeat(part, least, most) => {
            format!("Repeat(&{}, {least}, {most:?})", pattern(part))
        }
        Pattern::Chain(parts) => format!("Chain(&[{}])", all(parts)),
        Pattern::Choice(parts) => format!("Choice(&[{}])", all(parts)),
    }
}
