//! Sets clauses on lines, as a person would.

use crate::term::{ARGUMENT, Placed, Term, atom, escaped, priority};

const WIDTH: usize = 100;
/// Deeper code is not indented further, or its size would grow with the square of its depth.
const DEEPEST: usize = 60;

/// Pure ASCII, since a Prolog may read a file in any encoding.
pub fn clause(head: &Term, body: Option<&Term>) -> String {
    let mut text = laid(head, ARGUMENT, 0);
    if let Some(body) = body {
        text += &format!(" :-{}{}", line(4), laid(body, 1000, 4));
    }
    let each = |c: char| if c.is_ascii() { c.to_string() } else { escaped(c) };
    text.chars().map(each).collect::<String>() + ".\n"
}

pub fn comment(text: &str) -> String {
    let mut lines = vec![String::from("%")];
    for word in text.split(|c: char| c.is_whitespace() || c.is_control()) {
        match lines.last_mut() {
            _ if word.is_empty() => {}
            Some(last) if last.len() + word.len() < WIDTH => *last += &format!(" {word}"),
            _ => lines.push(format!("% {word}")),
        }
    }
    lines.join("\n") + "\n"
}

fn line(column: usize) -> String {
    format!("\n{}", " ".repeat(column.min(DEEPEST)))
}

fn is_control(term: &Term) -> bool {
    matches!(term.parts(), ("," | ";", [_, _]))
}

/// The operands of a chain of one operator that groups to the right.
fn chain<'a>(mut term: &'a Term, operator: &str) -> Vec<&'a Term> {
    let mut links = Vec::new();
    while let (name, [first, rest]) = term.parts()
        && name == operator
    {
        links.push(first);
        term = rest;
    }
    links.push(term);
    links
}

/// The text starts at this column, in a place that takes this priority at most.
fn laid(term: &Term, most: usize, column: usize) -> String {
    let (name, arguments) = term.parts();
    if !is_control(term) && !arguments.iter().any(is_control) {
        let flat = Placed(term, most).to_string();
        // What closes the term needs room too.
        if column.min(DEEPEST) + flat.len() + 3 <= WIDTH {
            return flat;
        }
    }
    let each = |parts: Vec<&Term>, most, column, separator: &str| {
        let parts: Vec<_> = parts.into_iter().map(|part| laid(part, most, column)).collect();
        parts.join(&format!("{separator}{}", line(column)))
    };
    match term {
        _ if is_control(term) && (name == ";" || most < 1000) => alternatives(term, column),
        _ if is_control(term) => each(chain(term, ","), ARGUMENT, column, ","),
        _ if priority(term) > most => format!("({})", laid(term, 1200, column + 1)),
        _ if let Some(infix) = term.as_infix() => {
            let [(left, left_most), (right, right_most)] = infix.operands;
            let spelling = infix.spelling();
            match infix.name {
                "and" | "or" => each(chain(term, name), left_most, column, spelling.trim_end()),
                "@" | ":" => format!(
                    "{}{spelling}{}",
                    laid(left, left_most, column),
                    Placed(right, right_most)
                ),
                _ => {
                    let left = laid(left, left_most, column);
                    let right = laid(right, right_most, column + 4);
                    format!("{left}{}{}{right}", spelling.trim_end(), line(column + 4))
                }
            }
        }
        _ if let Some((name, most, operand)) = term.as_prefix() => {
            format!("{name} {}", laid(operand, most, column + name.len() + 1))
        }
        Term::List(items) => format!("[{}]", filled(items, column + 1)),
        Term::Compound(..) if name.len() <= 9 => {
            format!("{}({})", atom(name), filled(arguments, column + atom(name).len() + 1))
        }
        Term::Compound(..) => {
            format!("{}({}{})", atom(name), line(column + 4), filled(arguments, column + 4))
        }
        _ => Placed(term, most).to_string(),
    }
}

/// As many on each line as fit.
fn filled(parts: &[Term], column: usize) -> String {
    let mut text = String::new();
    let mut end = WIDTH;
    for part in parts {
        let laid_part = laid(part, ARGUMENT, column);
        let width = if laid_part.contains('\n') { WIDTH } else { laid_part.len() };
        if end + width + 5 <= WIDTH {
            (text, end) = (text + ", ", end + 2);
        } else {
            text += &if text.is_empty() { String::new() } else { format!(",{}", line(column)) };
            end = column.min(DEEPEST);
        }
        (text, end) = (text + &laid_part, end + width);
    }
    text
}

fn alternatives(term: &Term, column: usize) -> String {
    let start = line(column);
    let goals = |goals| laid(goals, 1000, column + 4);
    let options = chain(term, ";").into_iter().map(|option| match option.parts() {
        ("->", [test, then]) => format!("{}{start}->  {}", goals(test), goals(then)),
        _ => goals(option),
    });
    format!("(   {}{start})", options.collect::<Vec<_>>().join(&format!("{start};   ")))
}
