//! Spells a string of a given length that meets several demands at once, by the product of their automata.
//!
//! For a length of 12, `.*[0-9].*`, `.*[A-Z].*` and not `startsWith('a')`, that is `baaaaaaaaa0A`.
//! Only printable ASCII and the line break are used, so that there is no string proves nothing.

use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use regex_automata::Anchored;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_syntax::hir::{Hir, Look};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// From the plainest.
const LETTERS: &[u8; 96] = b"abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\n";
/// Of one automaton, and of a product.
const MOST_STATES: usize = 2_000;
/// The states of a product, times the length.
const MOST_CELLS: usize = 4_000_000;

/// Near misses are made of so many parts of a string, among its first letters and its last.
const MOST_PARTS: usize = 6;
const LONGEST_EDITED: usize = 48;
const MOST_TOURED_STATES: usize = 14;

/// A deterministic finite automaton over the letters. It starts in its first state.
#[derive(Debug)]
pub struct Automaton {
    next: Vec<[u16; LETTERS.len()]>,
    accepts: Vec<bool>,
    /// By letter: the plainest letter that leads to the same state from every state.
    alike: [u8; LETTERS.len()],
}

/// An automaton, and whether it is to accept the string.
pub type Demand<'a> = (&'a Automaton, bool);

/// The states that all the automata can be in together.
struct Product {
    /// Letters that none of the automata tells apart.
    classes: Vec<Vec<u8>>,
    /// By state and class.
    next: Vec<Vec<usize>>,
    accepts: Vec<bool>,
}

impl Automaton {
    /// It accepts the strings that match as a whole. There is none if it would be too large.
    pub fn matching(syntax: &Hir) -> Option<Self> {
        let whole = Hir::concat(vec![syntax.clone(), Hir::look(Look::End)]);
        let plain = thompson::Config::new().which_captures(thompson::WhichCaptures::None);
        let nfa = thompson::Compiler::new().configure(plain).build_from_hir(&whole).ok()?;
        // Clearing the cache would give the states other names.
        let config = DFA::config()
            .match_kind(regex_automata::MatchKind::All)
            .unicode_word_boundary(true)
            .minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
        let cache = std::cell::RefCell::new(dfa.create_cache());
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let first = dfa.start_state(&mut cache.borrow_mut(), &anchored).ok()?;
        Self::explored(
            first,
            |state, letter| dfa.next_state(&mut cache.borrow_mut(), *state, letter).ok(),
            |state| {
                let end = dfa.next_eoi_state(&mut cache.borrow_mut(), *state);
                end.is_ok_and(|end| end.is_match())
            },
        )
    }

    pub fn starting_with(text: &str) -> Option<Self> {
        let text = text.as_bytes();
        let next = |read: &Option<usize>, letter| match read.map(|read| (read, text.get(read))) {
            Some((read, Some(wanted))) => Some((*wanted == letter).then_some(read + 1)),
            _ => Some(*read),
        };
        Self::explored(Some(0), next, |read| *read == Some(text.len()))
    }

    pub fn ending_with(text: &str) -> Option<Self> {
        let next = |read: &usize, letter| Some(overlap(text.as_bytes(), *read, letter));
        Self::explored(0, next, |read| *read == text.len())
    }

    pub fn containing(text: &str) -> Option<Self> {
        let next = |read: &usize, letter| {
            Some(if *read == text.len() { *read } else { overlap(text.as_bytes(), *read, letter) })
        };
        Self::explored(0, next, |read| *read == text.len())
    }

    /// The text first stands at this place, counted from 0.
    pub fn first_having(text: &str, place: usize) -> Option<Self> {
        let end = place + text.len();
        // The state is how many letters have been read, and how many of the text end them.
        let next = |state: &Option<(usize, usize)>, letter| {
            Some(state.and_then(|(count, read)| {
                if count == end {
                    return Some((count, read));
                }
                let read = overlap(text.as_bytes(), read, letter);
                ((read == text.len()) == (count + 1 == end)).then_some((count + 1, read))
            }))
        };
        let accepts = |state: &Option<(usize, usize)>| state.is_some_and(|(count, _)| count == end);
        Self::explored(Some((0, 0)), next, accepts)
    }

    /// It accepts the strings that stand in one of these orders to the text.
    pub fn comparing(text: &str, is_wanted: impl Fn(std::cmp::Ordering) -> bool) -> Option<Self> {
        let text = text.as_bytes();
        // The state is how much of the text has been read, until the order is settled.
        let next = |state: &Result<usize, std::cmp::Ordering>, letter: u8| {
            Some(state.and_then(|read| match Some(&letter).cmp(&text.get(read)) {
                std::cmp::Ordering::Equal => Ok(read + 1),
                order => Err(order),
            }))
        };
        Self::explored(Ok(0), next, |state| {
            is_wanted(state.map_or_else(|order| order, |read| read.cmp(&text.len())))
        })
    }

    pub fn accepts(&self, text: &str) -> bool {
        let end = text.bytes().try_fold(0, |state: usize, letter| {
            Some(self.next[state][LETTERS.iter().position(|each| *each == letter)?].into())
        });
        end.is_some_and(|end| self.accepts[end])
    }

    /// Strings that are one edit from an accepted one, at the ends of each of its parts. A part is a
    /// stretch in which the same letters may stand. Some are accepted too, and the others only just not.
    pub fn near_misses(&self, text: &str) -> Vec<String> {
        let bytes = text.as_bytes();
        let with = |place: usize, new: &[u8]| {
            String::from_utf8_lossy(&[&bytes[..place], new, &bytes[place + 1..]].concat())
                .into_owned()
        };
        let allowed_at = |place: usize| {
            let mut letters = LETTERS.to_vec();
            letters.retain(|letter| self.accepts(&with(place, &[*letter])));
            letters.sort_unstable();
            letters
        };
        let places =
            (0..bytes.len()).filter(|place| *place < LONGEST_EDITED || place + 1 == bytes.len());
        let places = Vec::from_iter(places.map(|place| (place, allowed_at(place))));
        let mut misses = IndexSet::new();
        for part in places.chunk_by(|a, b| a.1 == b.1).take(MOST_PARTS) {
            let ((first, allowed), (last, _)) = (&part[0], &part[part.len() - 1]);
            let (Some(low), Some(high)) = (allowed.first(), allowed.last()) else { continue };
            let stranger = b"a0A-".iter().copied().find(|letter| !allowed.contains(letter));
            let edits = [
                (first, Some(*low)),
                (last, Some(*high)),
                (first, Some(low - 1)),
                (last, Some(high + 1)),
                (last, stranger),
            ];
            for (place, letter) in edits {
                misses.extend(
                    letter
                        .filter(|letter| LETTERS.contains(letter))
                        .map(|letter| with(*place, &[letter])),
                );
            }
            misses.extend([with(*last, &[]), with(*last, &[bytes[*last]; 2])]);
        }
        // In many dialects, `$` also matches before a last line break.
        misses.extend([format!("{text}\n"), format!(" {text}")]);
        misses.extend(self.transition_tour(text));
        misses.shift_remove(text);
        misses.into_iter().collect()
    }

    /// For each state: a string that ends there, and one that leaves it by each class of letters. A letter
    /// after which nothing is accepted is the string's only flaw. They start like the text, as far as they can.
    fn transition_tour(&self, text: &str) -> Vec<String> {
        let mut classes = Vec::from_iter(self.alike.iter().map(|letter| usize::from(*letter)));
        classes.sort_unstable();
        classes.dedup();
        let endings = self.endings(&classes);
        // A state gets the longest start of the text that leads to it, since a length may have its own rule.
        let mut leads = IndexMap::from([(0, String::new())]);
        let mut state = 0;
        for (read, letter) in text.bytes().take(LONGEST_EDITED).enumerate() {
            let Some(letter) = LETTERS.iter().position(|each| *each == letter) else { break };
            state = self.next[state][letter].into();
            leads.insert(state, text[..=read].to_owned());
        }
        let mut tour = Vec::new();
        for place in 0..MOST_TOURED_STATES {
            let Some((&state, lead)) = leads.get_index(place) else { break };
            let (lead, Some(ending)) = (lead.clone(), &endings[state]) else { continue };
            for letter in &classes {
                let next = usize::from(self.next[state][*letter]);
                let longer = format!("{lead}{}", char::from(LETTERS[*letter]));
                match &endings[next] {
                    Some(ending) => {
                        tour.push(format!("{longer}{ending}"));
                        leads.entry(next).or_insert(longer);
                    }
                    None => tour.push(format!("{longer}{ending}")),
                }
            }
            tour.push(lead);
        }
        tour
    }

    /// By state: the shortest letters that lead from it to an accepted end.
    fn endings(&self, classes: &[usize]) -> Vec<Option<String>> {
        let mut endings =
            Vec::from_iter(self.accepts.iter().map(|accepts| accepts.then(String::new)));
        for _ in 0..LONGEST_EDITED {
            let shorter = endings.clone();
            for (ending, row) in
                endings.iter_mut().zip(&self.next).filter(|(ending, _)| ending.is_none())
            {
                *ending = classes.iter().find_map(|letter| {
                    let rest = shorter[usize::from(row[*letter])].as_ref()?;
                    Some(format!("{}{rest}", char::from(LETTERS[*letter])))
                });
            }
        }
        endings
    }

    fn explored<S: Hash + Eq + Clone>(
        first: S,
        step: impl Fn(&S, u8) -> Option<S>,
        accepts: impl Fn(&S) -> bool,
    ) -> Option<Self> {
        let mut states = IndexSet::<S, FxBuildHasher>::from_iter([first]);
        let mut next = Vec::new();
        while let Some(state) = states.get_index(next.len()).cloned() {
            let mut row = [0; LETTERS.len()];
            for (target, letter) in row.iter_mut().zip(LETTERS) {
                *target = states.insert_full(step(&state, *letter)?).0 as u16;
            }
            if states.len() > MOST_STATES {
                return None;
            }
            next.push(row);
        }
        let alike = std::array::from_fn(|letter| {
            let is_alike = |other: &usize| next.iter().all(|row| row[*other] == row[letter]);
            (0..letter).find(is_alike).unwrap_or(letter) as u8
        });
        Some(Self { accepts: states.iter().map(accepts).collect(), next, alike })
    }
}

/// The longest start of the text that ends its first `read` letters and one more.
fn overlap(text: &[u8], read: usize, letter: u8) -> usize {
    let fits =
        |length: &usize| text[length - 1] == letter && text[..read].ends_with(&text[..length - 1]);
    (1..=(read + 1).min(text.len())).rev().find(fits).unwrap_or(0)
}

/// The shortest string within the lengths. Where several letters are as plain, `choose` is told how
/// many, and gives the place of one.
pub fn spell(
    demands: &[Demand<'_>],
    lengths: std::ops::RangeInclusive<usize>,
    choose: &mut dyn FnMut(usize) -> usize,
) -> Option<String> {
    let product = Product::of(demands)?;
    // By a number of letters: the states from which so many can lead to an end.
    let mut ends = vec![product.accepts.clone()];
    let mut length = 0;
    while length < *lengths.start() || !ends[ends.len() - 1][0] {
        let last = &ends[ends.len() - 1];
        let earlier = Vec::from_iter(product.next.iter().map(|row| row.iter().any(|to| last[*to])));
        if earlier == *last {
            length = length.max(*lengths.start());
            break;
        }
        length += 1;
        let is_hopeless = length > lengths.start() + earlier.len();
        if length > *lengths.end() || is_hopeless || length * earlier.len() > MOST_CELLS {
            return None;
        }
        ends.push(earlier);
    }
    let mut text = String::with_capacity(length);
    let mut state = 0;
    for left in (0..length).rev() {
        let may_end = &ends[left.min(ends.len() - 1)];
        let class = product.next[state].iter().position(|to| may_end[*to])?;
        let letters = &product.classes[class];
        text.push(letters[choose(letters.len())].into());
        state = product.next[state][class];
    }
    product.accepts[state].then_some(text)
}

impl Product {
    fn of(demands: &[Demand<'_>]) -> Option<Self> {
        let mut classes =
            IndexMap::<SmallVec<[u8; 16]>, (usize, Vec<u8>), FxBuildHasher>::default();
        for (place, letter) in LETTERS.iter().enumerate() {
            let key = demands.iter().map(|(automaton, _)| automaton.alike[place]).collect();
            let (_, letters) = classes.entry(key).or_insert((place, Vec::new()));
            let is_as_plain = |first: &u8| {
                first.is_ascii_lowercase() && letter.is_ascii_lowercase()
                    || first.is_ascii_uppercase() && letter.is_ascii_uppercase()
                    || first.is_ascii_digit() && letter.is_ascii_digit()
            };
            if letters.first().is_none_or(is_as_plain) {
                letters.push(*letter);
            }
        }
        let first = SmallVec::<[u16; 8]>::from_elem(0, demands.len());
        let mut states = IndexSet::<_, FxBuildHasher>::from_iter([first]);
        let (mut next, mut accepts) = (Vec::new(), Vec::new());
        while let Some(state) = states.get_index(next.len()).cloned() {
            let each = || demands.iter().zip(state.iter().map(|state| usize::from(*state)));
            accepts.push(each().all(|((automaton, wanted), at)| automaton.accepts[at] == *wanted));
            let row = classes.values().map(|(place, _)| {
                let after = each().map(|((automaton, _), at)| automaton.next[at][*place]);
                states.insert_full(after.collect()).0
            });
            next.push(row.collect());
            if states.len() > MOST_STATES {
                return None;
            }
        }
        let classes = classes.into_values().map(|(_, letters)| letters).collect();
        Some(Self { classes, next, accepts })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matching(pattern: &str) -> Automaton {
        Automaton::matching(&regex_syntax::parse(pattern).unwrap()).unwrap()
    }

    #[test]
    fn meets_every_demand_at_the_length() {
        let [digit, capital] = [".*[0-9].*", ".*[A-Z].*"].map(matching);
        let start = Automaton::starting_with("a").unwrap();
        let demands = [(&digit, true), (&capital, true), (&start, false)];
        assert_eq!(spell(&demands, 12..=12, &mut |_| 0).unwrap(), "baaaaaaaaa0A");
        assert_eq!(spell(&demands, 0..=99, &mut |_| 0).unwrap(), "0A");
        assert_eq!(spell(&demands, 5_000..=5_000, &mut |_| 0).unwrap().len(), 5_000);
        assert_eq!(spell(&demands, 0..=1, &mut |_| 0), None);
    }

    #[test]
    fn near_misses_stand_on_both_sides_of_each_part() {
        let misses = matching("[a-f]-[0-9]{2}").near_misses("b-42");
        for expected in ["a-42", "g-42", "b42", "b--42", "b-/2", "b-49", "b-4a", "b-4", "b-42\n"] {
            assert!(misses.iter().any(|miss| miss == expected), "{expected:?} in {misses:?}");
        }
    }

    #[test]
    fn near_misses_reach_the_parts_that_the_example_lacks() {
        let misses = matching("[a-z]+(-[a-z]+)*\\.[a-z]{2,}").near_misses("b.org");
        for expected in ["b--a.aa", "b-.a.aa", "b-a.aa", "b.o"] {
            assert!(misses.iter().any(|miss| miss == expected), "{expected:?} in {misses:?}");
        }
    }

    #[test]
    fn joins_patterns_parts_and_orders() {
        let email = matching("[a-z]+@[a-z]+\\.[a-z]+");
        let end = Automaton::ending_with("@example.com").unwrap();
        let part = Automaton::containing("bab").unwrap();
        let demands = [(&email, true), (&end, true), (&part, true)];
        assert_eq!(spell(&demands, 0..=99, &mut |_| 0).unwrap(), "bab@example.com");
        let year = matching("[0-9]{4}");
        let later = Automaton::comparing("1999", |order| order.is_gt()).unwrap();
        assert_eq!(spell(&[(&year, true), (&later, true)], 0..=9, &mut |_| 0).unwrap(), "2000");
        assert_eq!(spell(&[(&year, true), (&email, true)], 0..=usize::MAX, &mut |_| 0), None);
    }
}
