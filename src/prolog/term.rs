//! Prolog's terms, and how they are written so that any Prolog reads them back.

use std::fmt::{self, Display, Formatter, Write};

use mbtgen_core::model::Name;

/// The operators that are written as such. The last three are the exported program's own.
const INFIX: [(&str, usize, Grouping); 24] = [
    (";", 1100, Grouping::Right),
    ("->", 1050, Grouping::Right),
    (",", 1000, Grouping::Right),
    ("=", 700, Grouping::None),
    ("\\=", 700, Grouping::None),
    ("==", 700, Grouping::None),
    ("\\==", 700, Grouping::None),
    ("=:=", 700, Grouping::None),
    ("=\\=", 700, Grouping::None),
    ("<", 700, Grouping::None),
    (">", 700, Grouping::None),
    ("=<", 700, Grouping::None),
    (">=", 700, Grouping::None),
    (":", 200, Grouping::Right),
    ("+", 500, Grouping::Left),
    ("-", 500, Grouping::Left),
    ("*", 400, Grouping::Left),
    ("/", 400, Grouping::Left),
    ("//", 400, Grouping::Left),
    ("rem", 400, Grouping::Left),
    ("mod", 400, Grouping::Left),
    ("or", 730, Grouping::Right),
    ("and", 720, Grouping::Right),
    ("@", 150, Grouping::Left),
];
const PREFIX: [(&str, usize); 2] = [("\\+", 900), ("not", 710)];
/// The words that are operators in Scryer or SWI-Prolog, and so need brackets as operands.
const OTHER_OPERATORS: &str = "as discontiguous div divmod dynamic initialization is meta_predicate \
    module_transparent multifile non_counted_backtracking public rdiv table tdiv \
    thread_initialization thread_local tnot volatile xor";
/// The highest priority of an argument that needs no brackets.
pub const ARGUMENT: usize = 999;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Variable(Name),
    Atom(Name),
    /// Digits, with a sign and a fraction if it has them.
    Number(Name),
    List(Vec<Term>),
    Compound(Name, Vec<Term>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Grouping {
    Left,
    Right,
    None,
}

/// An operator between its operands, each with the highest priority that needs no brackets.
pub struct Infix<'a> {
    pub name: &'a str,
    pub priority: usize,
    pub operands: [(&'a Term, usize); 2],
}

/// A term in a place that takes this priority at most.
pub struct Placed<'a>(pub &'a Term, pub usize);

impl Term {
    pub fn atom(name: &str) -> Self {
        Self::Atom(name.into())
    }

    pub fn number(number: impl ToString) -> Self {
        Self::Number(number.to_string().into())
    }

    /// Without arguments it is an atom.
    pub fn new(name: &str, arguments: impl IntoIterator<Item = Self>) -> Self {
        let arguments: Vec<_> = arguments.into_iter().collect();
        if arguments.is_empty() { Self::atom(name) } else { Self::Compound(name.into(), arguments) }
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().collect())
    }

    /// The name and the arguments of an atom or a compound. Any other term has no name.
    pub fn parts(&self) -> (&str, &[Self]) {
        match self {
            Self::Atom(name) => (name, &[]),
            Self::Compound(name, arguments) => (name, arguments),
            _ => ("", &[]),
        }
    }

    pub fn is_callable(&self) -> bool {
        matches!(self, Self::Atom(_) | Self::Compound(..))
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn as_count(&self) -> Option<usize> {
        if let Self::Number(digits) = self { digits.parse().ok() } else { None }
    }

    pub fn as_infix(&self) -> Option<Infix<'_>> {
        let (name, [left, right]) = self.parts() else { return None };
        let (_, priority, grouping) = *INFIX.iter().find(|each| each.0 == name)?;
        let side = |wanted| priority - usize::from(grouping != wanted);
        let operands = [(left, side(Grouping::Left)), (right, side(Grouping::Right))];
        Some(Infix { name, priority, operands })
    }

    pub fn as_prefix(&self) -> Option<(&str, usize, &Self)> {
        let (name, [operand]) = self.parts() else { return None };
        PREFIX.iter().find(|each| each.0 == name).map(|each| (name, each.1, operand))
    }

    /// Calls `visit` on each occurrence of a variable, from left to right.
    pub fn each_variable<'a>(&'a self, visit: &mut impl FnMut(&'a Name)) {
        match self {
            Self::Variable(name) => visit(name),
            Self::List(parts) | Self::Compound(_, parts) => {
                parts.iter().for_each(|part| part.each_variable(visit))
            }
            Self::Atom(_) | Self::Number(_) => {}
        }
    }

    pub fn variables(&self) -> Vec<&Name> {
        let mut all = Vec::new();
        self.each_variable(&mut |name| all.push(name));
        all
    }

    pub fn rename(&mut self, new_name: &impl Fn(&Name) -> Name) {
        match self {
            Self::Variable(name) => *name = new_name(name),
            Self::List(parts) | Self::Compound(_, parts) => {
                parts.iter_mut().for_each(|part| part.rename(new_name))
            }
            Self::Atom(_) | Self::Number(_) => {}
        }
    }
}

impl Infix<'_> {
    /// With the spaces around it.
    pub fn spelling(&self) -> String {
        let is_wordy = |term: &Term| match term {
            Term::Atom(name) | Term::Compound(name, _) => {
                term.as_infix().is_none() && is_word(name)
            }
            other => !matches!(other, Term::Number(_)),
        };
        let is_pair = self.name == "-" && matches!(self.operands[0].0, Term::Atom(_));
        match self.name {
            "," => ", ".to_owned(),
            "@" | ":" => self.name.to_owned(),
            _ if is_pair && is_wordy(self.operands[1].0) => self.name.to_owned(),
            _ => format!(" {} ", self.name),
        }
    }
}

impl Display for Term {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        Placed(self, 1200).fmt(out)
    }
}

impl Display for Placed<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Self(term, most) = *self;
        let mut joined = |start: &str, parts: &[Term], end| {
            out.write_str(start)?;
            for (index, part) in parts.iter().enumerate() {
                write!(out, "{}{}", if index == 0 { "" } else { ", " }, Placed(part, ARGUMENT))?;
            }
            out.write_char(end)
        };
        match term {
            _ if priority(term) > most => write!(out, "({term})"),
            _ if let Some(infix) = term.as_infix() => {
                let [left, right] = infix.operands.map(|(term, most)| Placed(term, most));
                write!(out, "{left}{}{right}", infix.spelling())
            }
            _ if let Some((name, priority, operand)) = term.as_prefix() => {
                write!(out, "{name} {}", Placed(operand, priority))
            }
            Term::Variable(text) | Term::Number(text) => out.write_str(text),
            Term::Atom(name) => out.write_str(&atom(name)),
            _ if let (".", [first, rest]) = term.parts() => {
                write!(out, "[{}|{}]", Placed(first, ARGUMENT), Placed(rest, ARGUMENT))
            }
            Term::List(items) => joined("[", items, ']'),
            Term::Compound(name, arguments) => joined(&(atom(name) + "("), arguments, ')'),
        }
    }
}

pub fn priority(term: &Term) -> usize {
    let is_operator = |name: &str| {
        let mut all = INFIX.iter().map(|each| each.0).chain(PREFIX.map(|each| each.0));
        all.any(|each| each == name)
            || OTHER_OPERATORS.split_whitespace().any(|each| each == name)
            || !name.is_empty() && !name.contains(char::is_alphanumeric)
    };
    match term {
        // Systems differ on the priority of `:`.
        _ if let Some(infix) = term.as_infix() => {
            infix.priority.max(600 * usize::from(infix.name == ":"))
        }
        _ if let Some((_, priority, _)) = term.as_prefix() => priority,
        Term::Atom(name) if is_operator(name) => 1000,
        Term::Number(digits) if digits.starts_with('-') => 500,
        _ => 0,
    }
}

fn is_word(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn atom(name: &str) -> String {
    if is_word(name) { name.to_owned() } else { quoted(name, '\'') }
}

pub fn quoted(text: &str, quote: char) -> String {
    let mut quoted = String::from(quote);
    for c in text.chars() {
        match c {
            _ if c == quote || c == '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            ' '..='~' => quoted.push(c),
            _ if c.is_alphanumeric() => quoted.push(c),
            _ => quoted.push_str(&escaped(c)),
        }
    }
    quoted.push(quote);
    quoted
}

pub fn escaped(c: char) -> String {
    format!("\\x{:x}\\", c as u32)
}
