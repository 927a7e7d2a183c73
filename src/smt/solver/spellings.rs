//! Short, plain strings that are put together from the literals, patterns and lengths in some facts.
//! Z3 takes seconds to spell a string that one of these mostly fits.

use indexmap::IndexSet;

use crate::term::{Node, Operator, Term, Terms};
use mbtgen_core::regex::sample;

const PIECES: usize = 6;
const LONGEST: usize = 1_024;

/// The characters that tests use, from the plainest.
pub fn plain_characters() -> impl Iterator<Item = char> {
    let symbols = (' '..='~').filter(|c| !c.is_alphanumeric());
    ('a'..='z').chain('0'..='9').chain('A'..='Z').chain(symbols)
}

/// The shortest come first. They depend on the parts alone, and on no witness.
pub fn spellings(terms: &Terms, parts: &[Term]) -> Vec<String> {
    let (mut literals, mut samples, mut lengths) = (Vec::new(), Vec::new(), vec![0]);
    for part in parts {
        match terms.node(*part) {
            Node::Apply(Operator::Matches(regex), _) => samples.extend(sample(&regex.syntax)),
            Node::Apply(Operator::StartsWith | Operator::EndsWith | Operator::Find, operands) => {
                literals.extend(terms.as_constant(operands[1]).and_then(|known| known.as_str()));
            }
            Node::Apply(Operator::Equal | Operator::AtMost, sides)
                if sides
                    .iter()
                    .any(|side| terms.operands_of(*side, &Operator::Length).is_some()) =>
            {
                let border = sides.iter().find_map(|side| terms.as_constant(*side)?.as_integer());
                let border = border.and_then(|border| usize::try_from(border).ok());
                let near =
                    border.into_iter().flat_map(|at| at.saturating_sub(1)..=at.min(LONGEST) + 1);
                lengths.extend(near);
            }
            _ => {}
        }
    }
    let pieces: IndexSet<&str> =
        literals.into_iter().chain(samples.iter().map(String::as_str)).collect();
    let pieces = || std::iter::once("").chain(pieces.iter().copied().take(PIECES));
    lengths.truncate(3 * PIECES);
    let mut stems = IndexSet::new();
    for (start, end) in pieces().flat_map(|start| pieces().map(move |end| (start, end))) {
        for (length, filler) in lengths.iter().flat_map(|length| [(length, "a"), (length, "0")]) {
            let missing = length.saturating_sub(start.chars().count() + end.chars().count());
            stems.insert(format!("{start}{}{end}", filler.repeat(missing)));
        }
    }
    stems.sort_by_cached_key(|stem| stem.chars().count());
    // Inputs often must differ from each other, so each stem comes with its next few.
    let counted_on = |stem: &String| {
        let mut start = stem.clone();
        let last = start.pop();
        let following = plain_characters().skip_while(move |c| Some(*c) != last).take(10).skip(1);
        std::iter::once(stem.clone()).chain(following.map(move |c| format!("{start}{c}")))
    };
    stems.iter().filter(|stem| !stem.is_empty()).flat_map(counted_on).collect()
}
