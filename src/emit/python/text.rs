//! Makes any text of a spec fit to stand in Python.

use crate::code::doubled_braces;
use crate::repetition::Repetition;
use mbtgen_suite::format::Json;

const KEYWORDS: &[&str] = &[
    "False",
    "None",
    "True",
    "__debug__",
    "and",
    "as",
    "assert",
    "async",
    "await",
    "break",
    "class",
    "continue",
    "def",
    "del",
    "elif",
    "else",
    "except",
    "finally",
    "for",
    "from",
    "global",
    "if",
    "import",
    "in",
    "is",
    "lambda",
    "nonlocal",
    "not",
    "or",
    "pass",
    "raise",
    "return",
    "try",
    "while",
    "with",
    "yield",
];

pub fn is_keyword(name: &str) -> bool {
    KEYWORDS.contains(&name)
}

/// Whether Python keeps the name as it is: it normalizes letters, and mangles `__x` in a class.
pub fn is_identifier(name: &str) -> bool {
    use unicode_ident::{is_xid_continue, is_xid_start};
    name.starts_with(is_xid_start)
        && name.chars().all(is_xid_continue)
        && unicode_normalization::is_nfkc(name)
        && !is_keyword(name)
}

/// In the quotes that ruff prefers.
pub fn string_literal(text: &str) -> String {
    let quote = if text.matches('"').count() > text.matches('\'').count() { '\'' } else { '"' };
    let mut literal = String::from(quote);
    for c in text.chars() {
        match c {
            _ if c == quote || c == '\\' => literal.extend(['\\', c]),
            '\n' | '\r' | '\t' => literal.extend(c.escape_debug()),
            _ if c.is_ascii_graphic() || c.escape_debug().len() == 1 => literal.push(c),
            ..='\u{ffff}' => literal += &format!("\\u{:04x}", u32::from(c)),
            _ => literal += &format!("\\U{:08x}", u32::from(c)),
        }
    }
    literal.push(quote);
    literal
}

/// An f-string that has a value between two texts. The value has no quote and no backslash.
pub fn formatted(before: &str, value: &str, after: &str) -> String {
    let template = format!("{}{{{value}}}{}", doubled_braces(before), doubled_braces(after));
    format!("f{}", string_literal(&template))
}

pub fn repeated(Repetition { head, character, count, tail }: Repetition) -> String {
    let unless_empty = |text: &str| (!text.is_empty()).then(|| string_literal(text));
    let run = format!("{} * {count}", string_literal(character));
    let parts = [unless_empty(head), Some(run), unless_empty(tail)];
    Vec::from_iter(parts.into_iter().flatten()).join(" + ")
}

/// Python refuses a very long decimal literal, but no hexadecimal one.
pub fn integer_literal(value: &dashu_int::IBig) -> String {
    Some(value.to_string()).filter(|digits| digits.len() <= 600).unwrap_or(format!("{value:#x}"))
}

/// So many levels of objects are spread over lines, for a value that starts at `indent`.
pub fn data(json: &Json, depth: usize, indent: usize) -> String {
    match json {
        Json::Null => "None".to_owned(),
        Json::Bool(value) => boolean_literal(*value),
        Json::Number(number) => number.to_string(),
        Json::String(text) => string_literal(text),
        Json::Array(items) => {
            format!("[{}]", items.iter().map(|it| data(it, 0, 0)).collect::<Vec<_>>().join(", "))
        }
        Json::Object(fields) => {
            let field = |(name, value): (&String, _)| {
                let value = data(value, depth.saturating_sub(1), indent + 4);
                format!("{}: {value}", string_literal(name))
            };
            let fields: Vec<_> = fields.iter().map(field).collect();
            if depth == 0 || fields.is_empty() {
                return format!("{{{}}}", fields.join(", "));
            }
            spread("{", &fields, "}", indent)
        }
    }
}

pub fn boolean_literal(value: bool) -> String {
    if value { "True" } else { "False" }.to_owned()
}

/// One part to a line. The last comma keeps a formatter from joining them.
pub fn spread(start: &str, parts: &[String], end: &str, indent: usize) -> String {
    let margin = " ".repeat(indent);
    let lines: String = parts.iter().map(|part| format!("{margin}    {part},\n")).collect();
    format!("{start}\n{lines}{margin}{end}")
}

/// On one line if that is no wider than `width`.
pub fn fitted(start: &str, parts: &[String], end: &str, indent: usize, width: usize) -> String {
    let line = format!("{start}{}{end}", parts.join(", "));
    if indent + line.len() <= width { line } else { spread(start, parts, end, indent) }
}
