//! State identifiers, by beam search: a few short sequences that together tell one state from all others.
//!
//! Each sequence past the first takes a new way to the state, so fewer is better than shorter.

use rustc_hash::{FxHashMap, FxHashSet};

use super::mealy::{Distances, Mealy};

/// The beam's width, times the square of the states, times the inputs.
const WORK: usize = 1_000_000;
const WIDEST: usize = 48;
/// So many first sequences are followed up, to see what the rest then costs.
const FOLLOWED: usize = 3;

pub struct Finder<'a> {
    machine: &'a Mealy,
    distances: &'a Distances,
    state: usize,
    /// What a further way to the state costs.
    restart: usize,
    known: FxHashMap<Vec<usize>, Vec<Vec<usize>>>,
}

/// The beginning of an identifying sequence.
#[derive(Clone)]
struct Prefix {
    inputs: Vec<usize>,
    at: usize,
    /// The other states that have answered alike, each with where it has come to.
    rivals: Vec<(usize, usize)>,
    /// Those that have come to the same state, which this sequence can no longer tell apart.
    lost: Vec<usize>,
}

impl<'a> Finder<'a> {
    pub fn identifier(
        machine: &'a Mealy,
        distances: &'a Distances,
        state: usize,
        restart: usize,
    ) -> Vec<Vec<usize>> {
        let others = (0..machine.states()).filter(|other| *other != state).collect();
        Self { machine, distances, state, restart, known: FxHashMap::default() }
            .cheapest(others, FOLLOWED)
    }

    fn cheapest(&mut self, others: Vec<usize>, followed: usize) -> Vec<Vec<usize>> {
        if others.is_empty() {
            return Vec::new();
        }
        if let Some(known) = self.known.get(&others) {
            return known.clone();
        }
        let starts = self.starts(&others);
        let restart = self.restart;
        let wholes = starts.into_iter().rev().take(followed).map(|start| {
            let mut left =
                Vec::from_iter(start.rivals.iter().map(|rival| rival.0).chain(start.lost));
            left.sort_unstable();
            [vec![start.inputs], self.cheapest(left, (followed - 1).max(1))].concat()
        });
        let best =
            wholes.min_by_key(|all| all.iter().map(|inputs| inputs.len() + restart).sum::<usize>());
        let best = best.expect("`starts` gives at least one sequence");
        self.known.entry(others).or_insert(best).clone()
    }

    /// By a beam search: ever longer sequences, each of which tells more states apart than the one before.
    fn starts(&self, others: &[usize]) -> Vec<Prefix> {
        let machine = self.machine;
        let width = (WORK / (machine.states().pow(2) * machine.inputs())).clamp(1, WIDEST);
        let rivals = others.iter().map(|other| (*other, *other)).collect();
        let mut beam =
            vec![Prefix { inputs: Vec::new(), at: self.state, rivals, lost: Vec::new() }];
        let mut found = Vec::<Prefix>::new();
        let mut fewest = others.len();
        let mut seen = FxHashSet::default();
        let nearest = |start: &Prefix| {
            start.rivals.iter().map(|rival| self.distances.between([start.at, rival.1])).min()
        };
        while !beam.is_empty() {
            let successors =
                |start| (0..machine.inputs()).map(move |input| self.after(start, input));
            let mut longer = Vec::from_iter(beam.iter().flat_map(successors));
            let left = |start: &Prefix| start.rivals.len() + start.lost.len();
            if let Some(best) =
                longer.iter().min_by_key(|start| left(start)).filter(|best| left(best) < fewest)
            {
                fewest = left(best);
                found.push(best.clone());
            }
            // A new sequence is better than a long wait for the next difference.
            let last = found.last().map(|last| last.inputs.len());
            let is_late = |start: &Prefix| {
                last.is_some_and(|last| {
                    start.inputs.len() + nearest(start).unwrap_or(0)
                        > last + self.restart + self.distances_of(start)
                })
            };
            longer.retain(|start| {
                !start.rivals.is_empty() && start.lost.len() < fewest && !is_late(start)
            });
            longer.sort_by_cached_key(|start| {
                (start.rivals.len() + 4 * start.lost.len(), nearest(start))
            });
            let new =
                longer.into_iter().filter(|start| seen.insert((start.at, start.rivals.clone())));
            beam = new.take(width).collect();
        }
        if found.is_empty() {
            let inputs = self.distances.shortest(machine, [self.state, others[0]]);
            let rivals = others.iter().map(|other| (*other, *other)).collect();
            let start = Prefix { inputs: Vec::new(), at: self.state, rivals, lost: Vec::new() };
            found.push(inputs.into_iter().fold(start, |start, input| self.after(&start, input)));
        }
        found
    }

    /// The longest that telling one of its rivals apart would take from the state itself.
    fn distances_of(&self, start: &Prefix) -> usize {
        let distance = |&(rival, _): &(usize, usize)| self.distances.between([self.state, rival]);
        start.rivals.iter().map(distance).max().unwrap_or(0)
    }

    fn after(&self, start: &Prefix, input: usize) -> Prefix {
        let machine = self.machine;
        let at = self.machine.next(start.at, input);
        let mut rivals = Vec::new();
        let mut lost = start.lost.clone();
        for &(other, state) in &start.rivals {
            if machine.differ([start.at, state], input) {
                continue;
            }
            match machine.next(state, input) {
                next if next == at => lost.push(other),
                next => rivals.push((other, next)),
            }
        }
        Prefix { inputs: [&start.inputs[..], &[input]].concat(), at, rivals, lost }
    }
}
