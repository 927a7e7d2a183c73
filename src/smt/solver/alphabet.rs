//! Fits Unicode's characters into Z3's, of which there are a sixth as many.
//!
//! The literals and classes of a question cut Unicode into runs, within which it tells characters
//! apart only by comparing strings. A comparison turns on two characters at most, so a long run can
//! do with fewer than it has. Each run gets codes of its own in Unicode's order, and each code stands
//! for a character. So the question has a solution in the codes just if it has one in Unicode.

use std::collections::BTreeSet;

use crate::term::{Node, Operator, Sort, Term, Terms};
use mbtgen_core::model::Value;
use mbtgen_core::regex::{Regular, regular};

/// Z3 has the codes up to U+2FFFF.
const CODES: u32 = 0x30000;
/// These are no characters, so a character's *rank* skips them.
const SURROGATES: std::ops::Range<u32> = 0xD800..0xE000;
/// These stay as they are, since Z3 knows the digits by their codes.
const ASCII: u32 = 128;

pub struct Alphabet {
    runs: Vec<CodeRange>,
}

/// The first so many characters from a rank have the codes from `code` on.
struct CodeRange {
    rank: u32,
    code: u32,
    codes: u32,
}

impl Alphabet {
    /// There is none if the facts tell too many characters apart.
    pub fn of(terms: &Terms, facts: &[Term]) -> Option<Self> {
        let mut borders = BTreeSet::from_iter((0..=ASCII).chain([rank(char::MAX) + 1]));
        let mut comparisons = 0;
        for part in terms.parts(facts) {
            match terms.node(part) {
                Node::Constant(Value::String(text)) => add_text(&mut borders, text),
                Node::Apply(Operator::Matches(regex), _) => {
                    if let Some(regex) = regular(&regex.syntax, true, true) {
                        add_regex(&mut borders, &regex);
                    }
                }
                Node::Apply(_, operands) if terms.sort(operands[0]) == Sort::String => {
                    comparisons += 1
                }
                _ => {}
            }
        }
        let borders = Vec::from_iter(borders);
        let lengths = Vec::from_iter(borders.windows(2).map(|pair| pair[1] - pair[0]));
        let (mut runs, mut code) = (Vec::new(), 0);
        for ((rank, length), codes) in borders.into_iter().zip(&lengths).zip(shares(&lengths)) {
            if codes < *length && codes <= 2 * comparisons {
                return None;
            }
            runs.push(CodeRange { rank, code, codes });
            code += codes;
        }
        Some(Self { runs })
    }

    /// For a character of a literal, or an end of a class's range.
    pub fn code(&self, character: char) -> u32 {
        let rank = rank(character);
        let run = &self.runs[self.runs.partition_point(|run| run.rank <= rank) - 1];
        run.code + (rank - run.rank).min(run.codes - 1)
    }

    pub fn character(&self, code: u32) -> Option<char> {
        let run = &self.runs[self.runs.partition_point(|run| run.code <= code) - 1];
        let rank = run.rank + code - run.code;
        char::from_u32(if rank < SURROGATES.start { rank } else { rank + SURROGATES.len() as u32 })
    }
}

fn rank(character: char) -> u32 {
    let number = u32::from(character);
    if number < SURROGATES.start { number } else { number - SURROGATES.len() as u32 }
}

/// Deals out all the codes. Short runs get one for each character, and the others share the rest.
fn shares(lengths: &[u32]) -> Vec<u32> {
    let mut shortest_first = Vec::from_iter(0..lengths.len());
    shortest_first.sort_by_key(|run| lengths[*run]);
    let mut shares = vec![0; lengths.len()];
    let mut left = CODES;
    for (served, run) in shortest_first.into_iter().enumerate() {
        shares[run] = lengths[run].min(left / (lengths.len() - served) as u32);
        left -= shares[run];
    }
    shares
}

fn add_range(borders: &mut BTreeSet<u32>, first: char, last: char) {
    borders.extend([rank(first), rank(last) + 1]);
}

fn add_text(borders: &mut BTreeSet<u32>, text: &str) {
    text.chars().for_each(|character| add_range(borders, character, character));
}

fn add_regex(borders: &mut BTreeSet<u32>, regex: &Regular) {
    match regex {
        Regular::Text(text) => add_text(borders, text),
        Regular::Ranges(ranges) => {
            ranges.iter().for_each(|(first, last)| add_range(borders, *first, *last))
        }
        Regular::Sequence(parts) | Regular::Either(parts) => {
            parts.iter().for_each(|part| add_regex(borders, part))
        }
        Regular::Repeat(body, ..) => add_regex(borders, body),
    }
}
