//! A complete deterministic machine, whose first state is the initial one.

use std::collections::VecDeque;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Debug, Default)]
pub struct Mealy {
    /// By state and input: the next state and the output.
    pub rows: Vec<Vec<(usize, usize)>>,
}

/// For two states of a minimal machine, the length of a shortest sequence whose outputs differ.
pub struct Distances(Vec<Vec<u32>>);

impl Mealy {
    pub fn states(&self) -> usize {
        self.rows.len()
    }

    pub fn inputs(&self) -> usize {
        self.rows[0].len()
    }

    pub fn next(&self, state: usize, input: usize) -> usize {
        self.rows[state][input].0
    }

    pub fn differ(&self, [a, b]: [usize; 2], input: usize) -> bool {
        self.rows[a][input].1 != self.rows[b][input].1
    }

    /// By Moore's partition refinement. All states must be reachable. They keep their order.
    pub fn minimized(&self) -> Self {
        let (mut classes, mut count) = (vec![0; self.states()], 1);
        loop {
            let mut rows = IndexSet::<Vec<_>, FxBuildHasher>::default();
            let row = |edges: &Vec<(usize, usize)>| {
                edges.iter().map(|(to, output)| (classes[*to], *output)).collect()
            };
            classes = self.rows.iter().map(|edges| rows.insert_full(row(edges)).0).collect();
            if std::mem::replace(&mut count, rows.len()) == rows.len() {
                return Self { rows: rows.into_iter().collect() };
            }
        }
    }

    /// By state: the states and inputs that lead to it.
    pub fn arrivals(&self) -> Vec<Vec<(usize, usize)>> {
        let mut arrivals = vec![Vec::new(); self.states()];
        for (from, row) in self.rows.iter().enumerate() {
            row.iter().enumerate().for_each(|(input, (to, _))| arrivals[*to].push((from, input)));
        }
        arrivals
    }

    pub fn distances(&self) -> Distances {
        let count = self.states();
        let (mut lengths, mut pending) = (vec![vec![0; count]; count], VecDeque::new());
        for [a, b] in (0..count).flat_map(|a| (0..a).map(move |b| [a, b])) {
            if (0..self.inputs()).any(|input| self.differ([a, b], input)) {
                (lengths[a][b], lengths[b][a]) = (1, 1);
                pending.push_back([a, b]);
            }
        }
        let mut arrivals = self.arrivals();
        arrivals.iter_mut().for_each(|ways| ways.sort_by_key(|(_, input)| *input));
        while let Some([a, b]) = pending.pop_front() {
            for (first, input) in arrivals[a].iter().copied() {
                let alike = &arrivals[b][arrivals[b].partition_point(|way| way.1 < input)..];
                for (second, _) in alike.iter().copied().take_while(|way| way.1 == input) {
                    if lengths[first][second] == 0 {
                        let length = lengths[a][b] + 1;
                        (lengths[first][second], lengths[second][first]) = (length, length);
                        pending.push_back([first, second]);
                    }
                }
            }
        }
        Distances(lengths)
    }
}

impl Distances {
    /// It is 0 from a state to itself.
    pub fn between(&self, [a, b]: [usize; 2]) -> usize {
        self.0[a][b] as usize
    }

    /// Whether a shortest sequence that tells the two apart starts with the input.
    pub fn leads_apart(&self, machine: &Mealy, states: [usize; 2], input: usize) -> bool {
        let rest = self.between(states.map(|state| machine.next(state, input)));
        machine.differ(states, input) || rest > 0 && rest + 1 == self.between(states)
    }

    pub fn shortest(&self, machine: &Mealy, mut states: [usize; 2]) -> Vec<usize> {
        let inputs = (0..self.between(states)).map_while(|_| {
            let input =
                (0..machine.inputs()).find(|input| self.leads_apart(machine, states, *input))?;
            states = states.map(|state| machine.next(state, input));
            Some(input)
        });
        inputs.collect()
    }
}
