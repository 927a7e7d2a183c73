//! A complete suite for a minimal machine of n states, after the SPY and H methods.
//!
//! A *class* is a set of sequences that lead to one state in every machine of at most n + k states that
//! passes the tests. What is tested after one member holds for all, so each check goes where it is cheapest.
//!
//! First a way to each state is told from the others. Then each transition in turn is verified: with `u` a
//! way through it and `v` the way to its target, the classes `uw` and `vw`, for all `w` of up to k inputs, are
//! told from all other states, and from those before them on `w`. If `u` and `v` still led to states that
//! differ, the shortest sequence to show it would be longer than k, and its first k + 1 pairs of states would
//! add k + 1 states to the n. So their classes are merged. Once all are, the machine is the model.

use rayon::prelude::*;

use super::identifiers::Finder;
use super::mealy::{Distances, Mealy};

/// The steps that the search for the cheapest way to tell two classes apart may take.
const PAIR_STEPS: usize = 1_000;

/// The first classes are those of the states, in their order. The others hang from those as trees.
struct Class {
    state: usize,
    next: Vec<Option<u32>>,
    /// The class before it and the input from there. A state's class has none.
    parent: Option<(usize, usize)>,
    /// The tests that end here and may go on.
    ends: Vec<usize>,
}

struct Builder<'a> {
    machine: &'a Mealy,
    distances: &'a Distances,
    identifiers: &'a [Vec<Vec<usize>>],
    arrivals: Vec<Vec<(usize, usize)>>,
    classes: Vec<Class>,
    tests: Vec<Vec<usize>>,
    chained: usize,
    /// So many states that are left to tell a class from are taken one by one.
    few: usize,
}

/// One of two classes, some inputs later: a class still, or else what the inputs so far would cost.
#[derive(Clone, Copy)]
enum Side {
    Within(usize),
    Beyond(usize),
}

/// The search for the cheapest sequence that tells two classes apart.
struct Pairing {
    inputs: Vec<usize>,
    best: (usize, Vec<usize>),
    steps: usize,
}

/// The states must be numbered breadth first. No test grows past `chained` steps to save some.
pub fn complete(machine: &Mealy, extra: usize, chained: usize) -> Vec<Vec<usize>> {
    let distances = &machine.distances();
    let arrivals = machine.arrivals();
    let mut depths = vec![0];
    (1..machine.states()).for_each(|state| depths.push(depths[arrivals[state][0].0] + 1));
    let identifiers = depths
        .par_iter()
        .enumerate()
        .map(|(state, depth)| Finder::identifier(machine, distances, state, depth + 1 + extra));
    let identifiers = &identifiers.collect::<Vec<_>>();
    let suites = [1, machine.states() / 4 + 2].into_par_iter().map(|few| {
        let classes = Vec::new();
        let tests = Vec::new();
        let arrivals = arrivals.clone();
        Builder { machine, distances, identifiers, arrivals, classes, tests, chained, few }
            .build(extra)
    });
    let shortest = suites.min_by_key(|tests| tests.iter().map(Vec::len).sum::<usize>());
    shortest.expect("two suites are built")
}

impl Builder<'_> {
    fn build(mut self, extra: usize) -> Vec<Vec<usize>> {
        let states = self.machine.states();
        let inputs = self.machine.inputs();
        (0..states).for_each(|state| _ = self.add_class(state, None));
        for state in 1..states {
            let (from, input) = self.arrivals[state][0];
            self.classes[from].next[input] = Some(state as u32);
        }
        let transitions = (0..states).flat_map(|from| (0..inputs).map(move |input| (from, input)));
        let mut open = Vec::from_iter(transitions);
        open.retain(|(state, input)| self.next(*state, *input).is_none());
        for state in (0..states).rev() {
            if self.classes[state].next.iter().all(Option::is_none) {
                self.add_test(state, &[]);
            }
        }
        (0..states).for_each(|state| self.identify(state));
        while let Some(place) = self.next_to_verify(&open) {
            let (state, input) = open.remove(place);
            self.verify(state, input, extra);
        }
        self.tests.sort();
        let is_needed = |at: &usize| {
            self.tests.get(at + 1).is_none_or(|next| !next.starts_with(&self.tests[*at]))
        };
        let needed = (0..self.tests.len()).filter(is_needed).map(|at| self.tests[at].clone());
        needed.filter(|test| !test.is_empty()).collect()
    }

    fn add_class(&mut self, state: usize, parent: Option<(usize, usize)>) -> usize {
        let next = vec![None; self.machine.inputs()];
        self.classes.push(Class { state, next, parent, ends: Vec::new() });
        self.classes.len() - 1
    }

    fn next(&self, class: usize, input: usize) -> Option<usize> {
        self.classes[class].next[input].map(|next| next as usize)
    }

    /// The index of the cheapest open transition: one that a test already takes, or else one near a test's end.
    fn next_to_verify(&self, open: &[(usize, usize)]) -> Option<usize> {
        let mut costs = vec![None; self.machine.states()];
        (0..open.len()).min_by_key(|index| {
            let (state, input) = open[*index];
            match self.next(state, input) {
                Some(_) => 0,
                None => 1 + *costs[state].get_or_insert_with(|| self.way_to(state, 1).1.len()),
            }
        })
    }

    fn verify(&mut self, state: usize, input: usize, extra: usize) {
        let target = self.machine.next(state, input);
        self.tell_apart_after([state, target], input, &mut Vec::new(), extra);
        self.tell_pairs_apart(self.next(state, input).into_iter().chain([target]).collect(), extra);
        if let Some(class) = self.classes[state].next[input].replace(target as u32) {
            self.merge(class as usize, target);
        }
    }

    /// The longest sequences go first, since they do much for the shorter ones.
    fn tell_apart_after(
        &mut self,
        [state, target]: [usize; 2],
        input: usize,
        inputs: &mut Vec<usize>,
        extra: usize,
    ) {
        if extra > 0 {
            for next in 0..self.machine.inputs() {
                inputs.push(next);
                self.tell_apart_after([state, target], input, inputs, extra - 1);
                inputs.pop();
            }
        }
        for (start, inputs) in [(state, [&[input], &inputs[..]].concat()), (target, inputs.clone())]
        {
            let class = self.extend(start, &inputs);
            if class >= self.machine.states() {
                self.identify(class);
            }
        }
    }

    /// The path has two classes for each of its beginnings.
    fn tell_pairs_apart(&mut self, path: Vec<usize>, extra: usize) {
        if extra == 0 {
            return;
        }
        for input in 0..self.machine.inputs() {
            let last = path[path.len() - 2..].iter();
            let next = Vec::from_iter(last.filter_map(|class| self.next(*class, input)));
            for (later, earlier) in
                next.iter().flat_map(|later| path.iter().map(move |earlier| (*later, *earlier)))
            {
                let are_open = later.min(earlier) >= self.machine.states();
                if are_open && self.classes[later].state != self.classes[earlier].state {
                    self.separate([later, earlier]);
                }
            }
            self.tell_pairs_apart([&path[..], &next].concat(), extra - 1);
        }
    }

    fn merge(&mut self, from: usize, into: usize) {
        let Class { next, ends, .. } = &mut self.classes[from];
        let (next, ends) = (std::mem::take(next), std::mem::take(ends));
        self.classes[into].ends.extend(ends);
        for (input, child) in next.into_iter().enumerate() {
            let Some(child) = child.map(|child| child as usize) else { continue };
            match self.next(into, input) {
                Some(known) => self.merge(child, known),
                None => {
                    self.classes[into].next[input] = Some(child as u32);
                    self.classes[child].parent = Some((into, input));
                }
            }
        }
    }

    /// Tells the class from those of all other states.
    fn identify(&mut self, class: usize) {
        let state = self.classes[class].state;
        let identifiers = self.identifiers;
        let mut left = Vec::from_iter((0..self.machine.states()).filter(|other| *other != state));
        self.drop_separated(class, &mut left);
        for inputs in &identifiers[state] {
            if left.len() <= self.few && self.classes[class].next.iter().any(Option::is_some) {
                break;
            }
            let mut needed = 0;
            for other in std::mem::take(&mut left) {
                let Some(length) = self.difference([state, other], inputs) else {
                    left.push(other);
                    continue;
                };
                self.extend(other, &inputs[..length]);
                needed = needed.max(length);
            }
            self.extend(class, &inputs[..needed]);
        }
        left.into_iter().for_each(|other| self.separate([class, other]));
    }

    /// The length of the first beginning of the inputs whose outputs differ.
    fn difference(&self, mut states: [usize; 2], inputs: &[usize]) -> Option<usize> {
        let differs = |input: &usize| {
            let before = states;
            states = before.map(|state| self.machine.next(state, *input));
            self.machine.differ(before, *input)
        };
        inputs.iter().position(differs).map(|at| at + 1)
    }

    /// Keeps the states that the tests do not tell from the class yet. No cycle may follow the class.
    fn drop_separated(&self, class: usize, others: &mut Vec<usize>) {
        let mut is_separated = vec![false; self.machine.states()];
        let mut pending =
            vec![(class, Vec::from_iter(others.iter().map(|other| (*other, *other))))];
        while let Some((current, rivals)) = pending.pop() {
            for input in 0..self.machine.inputs() {
                let Some(next) = self.next(current, input) else { continue };
                let mut alike = Vec::new();
                for (other, at) in rivals.iter().copied() {
                    if !is_separated[other]
                        && let Some(after) = self.next(at, input)
                    {
                        let states = [current, at].map(|class| self.classes[class].state);
                        if self.machine.differ(states, input) {
                            is_separated[other] = true;
                        } else if self.classes[after].state != self.classes[next].state {
                            alike.push((other, after));
                        }
                    }
                }
                if !alike.is_empty() {
                    pending.push((next, alike));
                }
            }
        }
        others.retain(|other| !is_separated[*other]);
    }

    fn separate(&mut self, classes: [usize; 2]) {
        let states = classes.map(|class| self.classes[class].state);
        let best = (usize::MAX, self.distances.shortest(self.machine, states));
        let mut pairing = Pairing { inputs: Vec::new(), best, steps: 0 };
        self.seek_separation(classes.map(Side::Within), states, &mut pairing);
        classes.into_iter().for_each(|class| _ = self.extend(class, &pairing.best.1));
    }

    fn seek_separation(&self, sides: [Side; 2], states: [usize; 2], pairing: &mut Pairing) {
        let machine = self.machine;
        let mut ways = [None; 2];
        let mut options = Vec::new();
        for input in 0..machine.inputs() {
            let next = states.map(|state| machine.next(state, input));
            let differs = machine.differ(states, input);
            let after = [0, 1].map(|at| match sides[at] {
                Side::Within(class) if let Some(next) = self.next(class, input) => {
                    Side::Within(next)
                }
                Side::Within(class) => {
                    Side::Beyond(1 + *ways[at].get_or_insert_with(|| self.way_to(class, 1).1.len()))
                }
                Side::Beyond(cost) => Side::Beyond(cost + 1),
            });
            let is_known = after
                .iter()
                .any(|side| matches!(side, Side::Within(class) if *class >= machine.states()));
            if differs
                || next[0] != next[1]
                    && (is_known || self.distances.leads_apart(machine, states, input))
            {
                let rest = if differs { 0 } else { self.distances.between(next) };
                let least =
                    after.map(|side| if let Side::Beyond(cost) = side { cost + rest } else { 0 });
                options.push((least[0] + least[1], rest, input, after, next));
            }
        }
        options.sort_by_key(|option| (option.0, option.1));
        for (least, rest, input, after, next) in options {
            pairing.steps += 1;
            if least >= pairing.best.0 || pairing.steps > PAIR_STEPS {
                return;
            }
            pairing.inputs.push(input);
            match rest {
                0 => pairing.best = (least, pairing.inputs.clone()),
                _ => self.seek_separation(after, next, pairing),
            }
            pairing.inputs.pop();
        }
    }

    /// Sees to it that some test takes the inputs after the class, and gives the class after them.
    fn extend(&mut self, mut class: usize, inputs: &[usize]) -> usize {
        for (at, input) in inputs.iter().enumerate() {
            match self.next(class, *input) {
                Some(next) => class = next,
                None => return self.add_test(class, &inputs[at..]),
            }
        }
        class
    }

    fn add_test(&mut self, mut class: usize, inputs: &[usize]) -> usize {
        let (start, way) = self.way_to(class, inputs.len());
        let test =
            start.and_then(|start| self.classes[start].ends.pop()).unwrap_or(self.tests.len());
        if test == self.tests.len() {
            self.tests.push(Vec::new());
        }
        self.tests[test].extend(way.iter().chain(inputs));
        for input in inputs.iter().copied() {
            let state = self.machine.next(self.classes[class].state, input);
            let next = self.add_class(state, Some((class, input)));
            self.classes[class].next[input] = Some(next as u32);
            class = next;
        }
        if self.tests[test].len() < self.chained {
            self.classes[class].ends.push(test);
        }
        class
    }

    /// The nearest class in which a test ends that has room for so many more steps after this class,
    /// or none for a new test; and the inputs from there.
    fn way_to(&self, mut class: usize, added: usize) -> (Option<usize>, Vec<usize>) {
        let has_end = |class: usize, distance: usize| {
            let last = self.classes[class].ends.last();
            last.is_some_and(|test| self.tests[*test].len() + distance + added <= self.chained)
        };
        let mut way = Vec::new();
        while !has_end(class, way.len())
            && let Some((parent, input)) = self.classes[class].parent
        {
            way.push(input);
            class = parent;
        }
        way.reverse();
        if has_end(class, way.len()) || class == 0 {
            return (has_end(class, way.len()).then_some(class), way);
        }
        let mut onward = vec![None; self.machine.states()];
        let mut level = vec![class];
        let mut distance = way.len();
        let start = loop {
            let with_end = level.iter().find(|state| has_end(**state, distance));
            if let Some(start) = with_end.or(level.iter().find(|state| **state == 0)) {
                break *start;
            }
            for to in std::mem::take(&mut level) {
                for (from, input) in self.arrivals[to].iter().copied() {
                    if onward[from].is_none() && from != class && self.next(from, input) == Some(to)
                    {
                        onward[from] = Some((input, to));
                        level.push(from);
                    }
                }
            }
            distance += 1;
        };
        let first = std::iter::successors(onward[start], |step| onward[step.1]).map(|step| step.0);
        (has_end(start, distance).then_some(start), first.chain(way).collect())
    }
}
