//! What ISO Prolog lacks for strings, as facts: regular expressions, and Unicode's cases.

use indexmap::IndexSet;

use crate::Term;
use mbtgen_core::model::Primitive;
use mbtgen_core::regex::{Regular, regular};

/// Holds only what some expression needs.
#[derive(Default)]
pub struct Tables {
    regexes: IndexSet<Term>,
    needs_upper: bool,
    needs_lower: bool,
}

/// Characters at even steps, which all change by the same offsets.
struct CaseRange {
    first: u32,
    last: u32,
    stride: u32,
    offsets: Vec<i64>,
}

impl Tables {
    pub fn note(&mut self, primitive: &Primitive) {
        match primitive {
            Primitive::ToUpperCase => self.needs_upper = true,
            Primitive::ToLowerCase => self.needs_lower = true,
            Primitive::Matches(regex) => {
                self.regexes.extend(regular(&regex.syntax, true, true).map(|pattern| {
                    Term::new("regex", [Term::atom(&regex.source), regex_term(&pattern)])
                }))
            }
            _ => {}
        }
    }

    pub fn facts(self) -> impl Iterator<Item = Term> {
        let upper = self.needs_upper.then(|| cases("upper", char::to_uppercase));
        let lower = self.needs_lower.then(|| cases("lower", char::to_lowercase));
        self.regexes.into_iter().chain(upper.into_iter().chain(lower).flatten())
    }
}

fn regex_term(regex: &Regular) -> Term {
    let of_all =
        |name, parts: &[Regular]| Term::new(name, [Term::list(parts.iter().map(regex_term))]);
    match regex {
        Regular::Text(text) => Term::new("text", [Term::atom(text)]),
        Regular::Ranges(ranges) => {
            let range = |(low, high): &(char, char)| {
                Term::new("-", [*low, *high].map(|c| Term::number(c as u32)))
            };
            Term::new("ranges", [Term::list(ranges.iter().map(range))])
        }
        Regular::Sequence(parts) => of_all("sequence", parts),
        Regular::Either(options) => of_all("either", options),
        Regular::Repeat(body, least, most) => Term::new(
            "repeat",
            [regex_term(body), Term::number(least), most.map_or(Term::atom("many"), Term::number)],
        ),
    }
}

fn cases<Changed: Iterator<Item = char>>(name: &str, change: fn(char) -> Changed) -> Vec<Term> {
    let mut runs = Vec::<CaseRange>::new();
    for c in ('\0'..=char::MAX).filter(|c| change(*c).ne([*c])) {
        let code = c as u32;
        let offsets: Vec<_> = change(c).map(|new| new as i64 - c as i64).collect();
        match runs.last_mut() {
            Some(run)
                if run.offsets == offsets
                    && (run.first == run.last || code - run.last == run.stride) =>
            {
                (run.stride, run.last) = (code - run.last, code);
            }
            _ => runs.push(CaseRange { first: code, last: code, stride: 1, offsets }),
        }
    }
    let fact = |run: CaseRange| {
        let [first, last, stride] = [run.first, run.last, run.stride].map(Term::number);
        let offsets = Term::list(run.offsets.iter().map(Term::number));
        Term::new("case", [Term::atom(name), first, last, stride, offsets])
    };
    runs.into_iter().map(fact).collect()
}
