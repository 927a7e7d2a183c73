//! Reads a term as Scryer writes it without operators, which is how reports leave the child.

use std::str::Chars;

use super::Term;
use mbtgen_core::limits;

/// A compound whose arguments are being read.
struct Open {
    name: String,
    arguments: Vec<Term>,
    /// The cells of one list share an `Open`. This many closing brackets end it.
    cells: usize,
}

pub enum Unread {
    Malformed,
    TooDeep,
}

pub fn read(text: &str) -> Result<Term, Unread> {
    let mut rest = text.trim();
    let mut open = Vec::<Open>::new();
    loop {
        let (token, after) = token(rest).ok_or(Unread::Malformed)?;
        if let Some(inside) = after.strip_prefix('(') {
            let name = token.parts().0;
            match open.last_mut() {
                Some(list)
                    if name == "." && list.name == "." && list.arguments.len() == list.cells =>
                {
                    list.cells += 1
                }
                _ => open.push(Open { name: name.to_owned(), arguments: Vec::new(), cells: 1 }),
            }
            if open.len() > limits::PROLOG_DEPTH {
                return Err(Unread::TooDeep);
            }
            rest = inside;
            continue;
        }
        let mut term = if token.parts().0 == "[]" { Term::List(Vec::new()) } else { token };
        rest = after;
        loop {
            let Some(mut last) = open.pop() else {
                return if rest.is_empty() { Ok(term) } else { Err(Unread::Malformed) };
            };
            last.arguments.push(term);
            if let Some(next) = rest.strip_prefix(',') {
                rest = next;
                break open.push(last);
            }
            rest = rest.strip_prefix(&")".repeat(last.cells)).ok_or(Unread::Malformed)?;
            term = last.closed();
        }
    }
}

impl Open {
    fn closed(mut self) -> Term {
        match (&*self.name, &self.arguments[..]) {
            ("$VAR", [Term::Number(number)]) => Term::Variable(format!("_{number}").into()),
            ("rdiv", [Term::Number(_), Term::Number(_)]) => Term::new("/", self.arguments),
            (".", [.., Term::List(end)])
                if end.is_empty() && self.arguments.len() == self.cells + 1 =>
            {
                self.arguments.pop();
                Term::List(self.arguments)
            }
            // A list that does not end in `[]`.
            (".", [first, .., last]) => Term::new(".", [first.clone(), last.clone()]),
            _ => Term::new(&self.name, self.arguments),
        }
    }
}

/// An atom or a number, and the text after it.
fn token(text: &str) -> Option<(Term, &str)> {
    if let Some(inside) = text.strip_prefix('\'') {
        let mut name = String::new();
        let mut chars = inside.chars();
        loop {
            match chars.next()? {
                '\'' => return Some((Term::atom(&name), chars.as_str())),
                '\\' => name.push(unescaped(&mut chars)?),
                c => name.push(c),
            }
        }
    }
    let (word, rest) = text.split_at(text.find(['(', ',', ')']).unwrap_or(text.len()));
    let term = match word.trim() {
        "" => return None,
        word if !word
            .strip_prefix('-')
            .unwrap_or(word)
            .starts_with(|c: char| c.is_ascii_digit()) =>
        {
            Term::atom(word)
        }
        word if !word.contains(['.', 'e']) => Term::number(word),
        word => match word.parse::<f64>().ok()? {
            whole if whole.fract() == 0.0 => Term::number(format!("{whole}.0")),
            float => Term::number(float),
        },
    };
    Some((term, rest))
}

fn unescaped(chars: &mut Chars<'_>) -> Option<char> {
    Some(match chars.next()? {
        'x' => {
            let digits: String = chars.take_while(|c| *c != '\\').collect();
            char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
        }
        // These stand for the characters from the bell on.
        c if let Some(place) = "abtnvfr".find(c) => char::from(7 + place as u8),
        c => c,
    })
}
