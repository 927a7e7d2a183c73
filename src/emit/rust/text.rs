//! Makes any text of a spec fit to stand in Rust: as a name, a string or a comment.

use heck::ToUpperCamelCase;

use crate::code::doubled_braces;
use crate::repetition::Repetition;
use mbtgen_suite::names::{Namespace, snake};

/// rustfmt's default.
pub const LINE_WIDTH: usize = 100;

/// Those of every edition, since the tests join a crate whose edition is not known.
const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn",
    "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let",
    "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return",
    "static", "struct", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use",
    "virtual", "where", "while", "yield",
];
const NEVER_RAW: &[&str] = &["crate", "self", "super"];

/// The name of a method, a parameter or a field.
pub fn member_name(name: &str, taken: &mut Namespace) -> String {
    let name = taken.claim(words(name), "_");
    if KEYWORDS.contains(&&*name) {
        format!("r#{name}")
    } else if NEVER_RAW.contains(&&*name) {
        name + "_"
    } else {
        name
    }
}

/// The name of a type or a variant. One that is `reserved` gets a suffix.
pub fn type_name(name: &str, reserved: &[&str], taken: &mut Namespace) -> String {
    let name = words(name).to_upper_camel_case();
    taken
        .claim(if name == "Self" || reserved.contains(&&*name) { name + "Value" } else { name }, "")
}

pub fn constant_name(name: &str, taken: &mut Namespace) -> String {
    taken.claim(words(name).to_uppercase(), "_")
}

pub fn words(name: &str) -> String {
    match snake(name) {
        words if words.is_empty() => "unnamed".to_owned(),
        words if words.starts_with(unicode_ident::is_xid_start) => words,
        words => format!("n{words}"),
    }
}

/// Short enough for the name of a file.
pub fn file_words(name: &str) -> String {
    let mut words = words(name);
    words.truncate(words.floor_char_boundary(200));
    words
}

pub fn string_literal(text: &str) -> String {
    format!("{text:?}")
}

/// The code of a `String` that has a value between two texts.
pub fn formatted(before: &str, value: &str, after: &str) -> String {
    let template = format!("{}{{}}{}", doubled_braces(before), doubled_braces(after));
    format!("format!({}, {value})", string_literal(&template))
}

/// The code of a `String`.
pub fn repeated(Repetition { head, character, count, tail }: Repetition) -> String {
    let run = format!("{}.repeat({count})", string_literal(character));
    if head.is_empty() && tail.is_empty() { run } else { formatted(head, &run, tail) }
}

/// One line, without the invisible characters that could make code read as other than it is.
pub fn comment(text: &str) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        line.extend((!line.is_empty()).then_some(' '));
        for c in word.chars() {
            // A combining mark is visible, though `escape_debug` would hide it.
            if c.is_ascii_graphic() || unicode_normalization::char::is_combining_mark(c) {
                line.push(c)
            } else {
                line.extend(c.escape_debug())
            }
        }
    }
    line
}

/// The lines of a doc comment. None starts a list, a quote or a block of code.
pub fn paragraph(text: &str, indent: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in comment(text).split(' ').filter(|word| !word.is_empty()) {
        let may_lead = word.starts_with(char::is_alphabetic);
        match lines.last_mut() {
            Some(line)
                if !may_lead || indent + "/// ".len() + line.len() + word.len() < LINE_WIDTH =>
            {
                line.extend([" ", word])
            }
            _ if word.starts_with(|c: char| c.is_ascii_punctuation()) => {
                lines.push(format!("\\{word}"))
            }
            _ => lines.push(word.replacen('.', if may_lead { "." } else { "\\." }, 1)),
        }
    }
    lines
}

/// A method's signature and its ending, `;` or `{`, laid out as rustfmt does.
pub fn signature(name: &str, parameters: &[String], result: &str, ending: &str) -> String {
    let all: Vec<_> =
        std::iter::once("&mut self").chain(parameters.iter().map(String::as_str)).collect();
    let one_line = format!("fn {name}({}) -> {result}", all.join(", "));
    match (4 + one_line.len() + ending.len()).cmp(&LINE_WIDTH) {
        std::cmp::Ordering::Equal if ending == ";" => {
            format!("fn {name}({})\n    -> {result};", all.join(", "))
        }
        std::cmp::Ordering::Less | std::cmp::Ordering::Equal => one_line + ending,
        std::cmp::Ordering::Greater => {
            format!("fn {name}(\n        {},\n    ) -> {result}{ending}", all.join(",\n        "))
        }
    }
}
